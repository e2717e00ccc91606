//! Moves a Deployment's replicas from its old ReplicaSets to the one that has its template.

mod scaling;
mod status;

use serde_json::{Value, json};

use self::status::StatusDraft;
use super::Kind;
use super::hash::{hash, hashed_name};
use super::object::{Object, Round, at_most, count, entries, has_ended, share};
use super::pass::{Pass, Synced};
use crate::order::Order;

const HASH_LABEL: &str = "pod-template-hash";
const REVISION: &str = "deployment.kubernetes.io/revision";
const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The oldest numbers leave the annotation when it gets longer.
const REVISION_HISTORY_BYTES: usize = 2000;

struct Rollout<'a> {
    pass: &'a Pass<'a>,
    deployment: &'a Object,
    /// The oldest first.
    sets: Vec<Object>,
    /// The place of the set that has the Deployment's template.
    new: Option<usize>,
    replicas: i64,
    max_surge: i64,
    max_unavailable: i64,
}

pub(super) async fn sync(pass: &Pass<'_>, deployment: &Object) -> Synced {
    let mut rollout = Rollout::new(pass, deployment, pass.claim(deployment, Kind::ReplicaSet).await?);
    let mut report = StatusDraft::new(pass, deployment);
    if deployment.is_deleted() {
        return report.send(&rollout).await;
    }
    let paused = deployment["spec"]["paused"] == true;
    report.note_pause(paused);
    rollout.renew().await?;
    if paused || rollout.was_scaled() {
        rollout.scale().await?;
    } else {
        if rollout.is_rolling() || rollout.stop_old().await? {
            rollout.create_new(&mut report).await?;
            rollout.roll().await?;
        }
        report.note_progress(&rollout);
    }
    if paused || rollout.is_complete() {
        rollout.trim_history().await?;
    }
    report.send(&rollout).await
}

impl<'a> Rollout<'a> {
    fn new(pass: &'a Pass<'a>, deployment: &'a Object, mut sets: Vec<Object>) -> Self {
        sets.order_by(|a, b| (a.age().0, revision(a)).cmp(&(b.age().0, revision(b))));
        let template = without_hash(&deployment["spec"]["template"]);
        let new = sets.iter().position(|set| without_hash(&set["spec"]["template"]) == template);
        let (replicas, bounds) = (deployment.spec("replicas"), &deployment["spec"]["strategy"]["rollingUpdate"]);
        let max_surge = share(&bounds["maxSurge"], replicas, Round::Up);
        // Percentages may both round to nothing, and the rollout has to move.
        let least = i64::from(max_surge == 0 && !bounds.is_null());
        let max_unavailable = share(&bounds["maxUnavailable"], replicas, Round::Down).max(least).min(replicas);
        Self { pass, deployment, sets, new, replicas, max_surge, max_unavailable }
    }

    fn is_rolling(&self) -> bool {
        self.deployment["spec"]["strategy"]["type"] != "Recreate"
    }

    fn new_set(&self) -> Option<&Object> {
        self.sets.get(self.new?)
    }

    fn old(&self) -> Vec<usize> {
        (0..self.sets.len()).filter(|place| Some(*place) != self.new).collect()
    }

    fn asked_for(&self) -> i64 {
        self.sets.iter().map(|set| set.spec("replicas")).sum()
    }

    fn counted(&self, field: &str) -> i64 {
        self.sets.iter().map(|set| set.status(field)).sum()
    }

    fn updated(&self) -> i64 {
        self.new_set().map_or(0, |set| set.status("replicas"))
    }

    fn is_complete(&self) -> bool {
        [self.updated(), self.counted("replicas"), self.counted("availableReplicas")] == [self.replicas; 3]
    }

    /// Gives the new set, which may be an old one come back, the highest revision and the Deployment's annotations.
    async fn renew(&mut self) -> Synced {
        let Some(place) = self.new else { return Ok(()) };
        let mut set = Value::clone(&self.sets[place]);
        self.annotate(&mut set);
        if self.sets[place].spec("minReadySeconds") != self.deployment.spec("minReadySeconds") {
            set["spec"]["minReadySeconds"] = self.deployment.spec("minReadySeconds").into();
        }
        self.sets[place] = self.pass.update(&self.sets[place], set).await?;
        Ok(())
    }

    fn annotate(&self, set: &mut Value) {
        let annotations = &mut set["metadata"]["annotations"];
        for (key, value) in entries(&self.deployment["metadata"]["annotations"]) {
            if ![LAST_APPLIED, REVISION, REVISION_HISTORY, DESIRED_REPLICAS, MAX_REPLICAS].contains(&&**key) {
                annotations[key] = value.clone();
            }
        }
        let next = self.old().into_iter().map(|old| revision(&self.sets[old])).max().unwrap_or(0).saturating_add(1);
        let own = self.new_set().map_or(0, revision);
        if own < next {
            annotations[REVISION] = next.to_string().into();
        }
        if let Some(set) = self.new_set().filter(|_| (1..next).contains(&own)) {
            let history = format!("{},{own}", set.annotation(REVISION_HISTORY));
            let mut history = history.trim_start_matches(',');
            while let Some((_, rest)) = history.split_once(',').filter(|_| history.len() > REVISION_HISTORY_BYTES) {
                history = rest;
            }
            annotations[REVISION_HISTORY] = history.into();
        }
    }

    async fn create_new(&mut self, report: &mut StatusDraft<'_>) -> Synced {
        let Self { pass, deployment, .. } = *self;
        if self.new.is_some() {
            return Ok(());
        }
        let (hash, name) = loop {
            let hash = hash(&deployment["spec"]["template"], report.collisions());
            let name = hashed_name(deployment, &hash);
            if pass.peek(Kind::ReplicaSet, deployment.namespace(), &name).is_none() {
                break (hash, name);
            }
            report.note_collision();
        };
        let spec = &deployment["spec"];
        let mut spec = json!({"selector": spec["selector"], "template": spec["template"], "minReadySeconds": spec["minReadySeconds"]});
        spec["selector"]["matchLabels"][HASH_LABEL] = json!(hash);
        spec["template"]["metadata"]["labels"][HASH_LABEL] = json!(hash);
        let labels = &spec["template"]["metadata"]["labels"];
        let metadata = json!({"name": name, "labels": labels, "ownerReferences": [deployment.as_controller()]});
        let mut set = json!({"metadata": metadata, "spec": spec});
        self.annotate(&mut set);
        self.set_replicas(&mut set, self.room_for_new());
        match pass.create(Kind::ReplicaSet, deployment.namespace(), set).await {
            Ok(set) => {
                report.note_creation(&name);
                self.new = Some(self.sets.len());
                self.sets.push(set);
                Ok(())
            }
            Err(error) => {
                report.note_refusal(&name, &error);
                report.send(self).await.and(Err(error))
            }
        }
    }

    /// The first half of `Recreate`. Returns whether the old Pods are gone.
    async fn stop_old(&mut self) -> Synced<bool> {
        let mut stopped = true;
        for place in self.old() {
            stopped &= !self.resize(place, 0).await?
                && self.pass.controlled(&self.sets[place], Kind::Pod).iter().all(|pod| has_ended(pod));
        }
        Ok(stopped)
    }

    async fn trim_history(&self) -> Synced {
        let mut old: Vec<_> = self.old().into_iter().map(|old| &self.sets[old]).filter(|it| !it.is_deleted()).collect();
        old.order_by_key(|set| revision(set));
        old.truncate(at_most(count(old.iter()) - self.deployment.spec("revisionHistoryLimit")));
        for set in old {
            if set.spec("replicas") == 0 && set.status("replicas") == 0 {
                self.pass.delete(set).await?;
            }
        }
        Ok(())
    }
}

fn revision(set: &Object) -> i64 {
    set.annotation(REVISION).parse().unwrap_or(0)
}

fn without_hash(template: &Value) -> Value {
    let mut template = template.clone();
    template["metadata"]["labels"][HASH_LABEL] = Value::Null;
    template
}
