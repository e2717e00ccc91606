//! Compare and swap: plan a write from the stored object, and plan again if that has changed meanwhile.

use std::sync::Arc;

use serde_json::Value;

use super::{PendingWrite, Proposal};
use crate::registry::{ApiError, ParsedBody, Served, WriteOutcome, json};
use crate::storage::{self, Encoded, Entry};

/// Names tried for one `generateName`.
const NAME_ATTEMPTS: usize = 8;

/// What to do to the store.
pub(super) enum Plan {
    Put(Put),
    /// Holds the answer, if it is not the stored object.
    Remove(Option<Value>),
}

pub(super) struct Put {
    pub object: Encoded,
    /// For a grace period of zero: watchers see the object marked, and then gone.
    pub then_remove: bool,
    /// Keeps what the object has taken from its peers until it is stored.
    pub reservation: Option<Arc<Value>>,
}

pub(super) struct Done {
    pub outcome: WriteOutcome,
    pub object: Served,
    /// Whether the object was removed, or would have been but for a dry run.
    pub gone: bool,
}

/// How an attempt ended, if not in a refusal.
enum Attempt {
    Done(Done),
    /// The store holds this instead of what the plan was made from.
    Lost(Option<Entry>),
    /// The store may have taken the write, so planning again could make the change twice.
    Unknown(ApiError),
}

impl PendingWrite<'_> {
    pub(super) async fn create(&mut self, body: ParsedBody) -> Result<Done, ApiError> {
        let mut proposal = self.creation(body).await?;
        self.mutate(&mut proposal.object, Some(&proposal.managed), None).await?;
        let generated = json::meta_str(&proposal.object, "name").is_empty();
        let earned = self.warnings.len();
        for _ in 1..if generated { NAME_ATTEMPTS } else { 0 } {
            let put = self.plan_create(proposal.clone()).await?;
            match self.insert(put).await {
                Err(error) if error.code() == 409 => self.warnings.truncate(earned),
                result => return result,
            }
        }
        let versioned =
            json::meta_str(&proposal.object, "resourceVersion").parse::<u64>().is_ok_and(|number| number > 0);
        let put = self.plan_create(proposal).await?;
        if versioned && !self.dry_run {
            return Err(ApiError::unclassified("resourceVersion should not be set on objects to be created"));
        }
        self.insert(put).await
    }

    pub(super) async fn insert(&mut self, put: Put) -> Result<Done, ApiError> {
        let key = self.target.key(&self.name);
        let found = if self.dry_run { self.registry.store().get(&key).await? } else { None };
        let holder = match found {
            Some(holder) => Some(holder),
            None => match self.execute(&key, None, Plan::Put(put)).await? {
                Attempt::Done(done) => return Ok(done),
                Attempt::Lost(holder) => holder,
                Attempt::Unknown(error) => return Err(error),
            },
        };
        let mut error = ApiError::already_exists(self.resource, &self.name);
        let holder = holder.as_ref().and_then(|holder| holder.content().ok());
        if holder.is_some_and(|holder| !json::meta_str(holder, "deletionTimestamp").is_empty()) {
            error.status.message.insert_str(0, "object is being deleted: ");
        }
        Err(error)
    }

    pub(super) async fn commit(&mut self, mut change: Proposal<'_>) -> Result<Done, ApiError> {
        let (store, key) = (self.registry.store(), self.target.key(&self.name));
        let mut current = store.guess(&key);
        let mut guessed = current.is_some();
        if !guessed {
            current = store.get(&key).await?;
        }
        let earned = self.warnings.len();
        loop {
            current = match self.attempt(&key, current.as_ref(), &mut change).await {
                Ok(Attempt::Lost(actual)) => actual,
                Ok(Attempt::Unknown(error)) => return Err(error),
                Ok(Attempt::Done(done))
                    if !guessed || matches!(done.outcome, WriteOutcome::Written | WriteOutcome::Removed) =>
                {
                    return Ok(done);
                }
                // A store that is away cannot check a guess.
                Err(error) if !guessed || error.code() == 503 => return Err(error),
                // Only a write that succeeds proves a guess right.
                unproven => {
                    let actual = store.get(&key).await?;
                    let was_right = actual.as_ref().map(Entry::revision) == current.as_ref().map(Entry::revision);
                    match unproven {
                        Ok(Attempt::Done(done)) if was_right => return Ok(done),
                        Err(error) if was_right => return Err(error),
                        _ => actual,
                    }
                }
            };
            guessed = false;
            self.warnings.truncate(earned);
        }
    }

    async fn attempt(
        &mut self,
        key: &str,
        entry: Option<&Entry>,
        change: &mut Proposal<'_>,
    ) -> Result<Attempt, ApiError> {
        self.old = match entry {
            Some(entry) => Some(Served::read(self.resource, entry).await?),
            None => None,
        };
        let plan = self.plan(change).await?;
        self.execute(key, entry, plan).await
    }

    async fn execute(&self, key: &str, entry: Option<&Entry>, plan: Plan) -> Result<Attempt, ApiError> {
        let put = match plan {
            Plan::Put(put) => put,
            Plan::Remove(answer) => {
                let entry = entry.ok_or_else(|| ApiError::not_found(self.resource, &self.name))?;
                return self.remove(entry, answer).await;
            }
        };
        let done = |outcome, object| Ok(Attempt::Done(Done { outcome, object, gone: put.then_remove }));
        if self.dry_run {
            return done(WriteOutcome::DryRun, Box::pin(self.resource.to_served(put.object.object())).await?.into());
        }
        if let (Some(entry), Some(old)) = (entry, &self.old)
            && entry.bytes() == put.object.bytes()
        {
            return done(WriteOutcome::NoOp, old.clone());
        }
        let written = self.registry.store().put(key, entry.map(Entry::revision), put.object).await;
        drop(put.reservation);
        match written {
            Ok(entry) if put.then_remove => self.remove(&entry, None).await,
            Ok(entry) => done(WriteOutcome::Written, Served::read(self.resource, &entry).await?),
            Err(error) => lost(error),
        }
    }

    async fn remove(&self, entry: &Entry, answer: Option<Value>) -> Result<Attempt, ApiError> {
        let (outcome, revision) = if self.dry_run {
            (WriteOutcome::DryRun, entry.revision())
        } else {
            match self.registry.store().delete(entry.key(), entry.revision()).await {
                Ok(revision) => (WriteOutcome::Removed, revision),
                Err(error) => return lost(error),
            }
        };
        let object = match answer {
            Some(answer) => answer.into(),
            None => Served::read(self.resource, &entry.at(revision)).await?,
        };
        Ok(Attempt::Done(Done { outcome, object, gone: true }))
    }
}

fn lost(error: storage::Error) -> Result<Attempt, ApiError> {
    match error {
        storage::Error::Conflict { current } => Ok(Attempt::Lost(current)),
        storage::Error::Failed(_) => Ok(Attempt::Unknown(error.into())),
        error => Err(error.into()),
    }
}
