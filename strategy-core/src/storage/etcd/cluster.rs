//! Requests to etcd: which member gets them, how long they may take, and when they are sent again.

use std::error::Error as StdError;
use std::io;
use std::iter::successors;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use etcd_client::{
    Client, ConnectOptions, Error as EtcdError, GetOptions, GetResponse, KeyValue, KvClient, ResponseHeader, Txn,
    TxnResponse, WatchClient, WatchOptions, WatchStream,
};
use tokio::time::{Instant, sleep, timeout};

use crate::storage::{Entry, Error, Revision};

/// The rest after every member has failed once.
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(100);

// etcd's errors share a few gRPC codes, so its own client also tells them apart by their text.
const COMPACTED: &str = "mvcc: required revision has been compacted";
const FUTURE_REVISION: &str = "mvcc: required revision is a future revision";
const NO_LEADER: &str = "etcdserver: no leader";
const TOO_LARGE: [&str; 2] = ["etcdserver: request is too large", "received message larger than max"];
const NEEDS_AN_OPERATOR: [&str; 3] =
    ["mvcc: database space exceeded", "etcdserver: permission denied", "etcdserver: user name is empty"];

pub(super) struct EtcdMember {
    endpoint: String,
    keys: KvClient,
    watches: WatchClient,
}

impl EtcdMember {
    pub(super) async fn connect(endpoint: &str, options: ConnectOptions) -> Result<Self, EtcdError> {
        let client = Client::connect([endpoint], Some(options)).await?;
        // A page of objects, or a batch of changes, passes gRPC's default limit of 4 MiB.
        Ok(Self {
            endpoint: endpoint.into(),
            keys: client.kv_client().max_decoding_message_size(usize::MAX),
            watches: client.watch_client().max_decoding_message_size(usize::MAX),
        })
    }
}

/// Requests go to one member until it fails, and then to the next.
pub(super) struct EtcdCluster {
    members: Vec<EtcdMember>,
    preferred: AtomicUsize,
    prefix: String,
    timeout: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Repeating {
    Harmless,
    /// A transaction that did run would conflict with itself, and the caller would then make its change a second time.
    Harmful,
}

/// Why a request has no response.
enum CallFailure {
    Compacted,
    FutureRevision,
    Other(Error),
}

impl From<CallFailure> for Error {
    fn from(failure: CallFailure) -> Self {
        match failure {
            CallFailure::Compacted => Self::Unavailable(COMPACTED.into()),
            CallFailure::FutureRevision => Self::Unavailable(FUTURE_REVISION.into()),
            CallFailure::Other(error) => error,
        }
    }
}

impl EtcdCluster {
    pub(super) fn new(members: Vec<EtcdMember>, prefix: String, timeout: Duration) -> Self {
        Self { members, preferred: AtomicUsize::new(0), prefix, timeout }
    }

    /// etcd's name for a key of the store.
    pub(super) fn path(&self, key: &str) -> Vec<u8> {
        [self.prefix.as_bytes(), key.as_bytes()].concat()
    }

    pub(super) fn entry(&self, pair: KeyValue) -> Entry {
        let revision = unsigned(pair.mod_revision());
        let (path, value) = pair.into_key_value();
        Entry::new(&String::from_utf8_lossy(path.get(self.prefix.len()..).unwrap_or_default()), value.into(), revision)
    }

    /// The current revision, as a quorum confirms it.
    pub(super) async fn revision(&self) -> Result<Revision, Error> {
        let read = |member: &EtcdMember| {
            let mut keys = member.keys.clone();
            async move { keys.get(self.path(""), None).await }
        };
        Ok(revision_of(self.send(read, Repeating::Harmless).await?.header()))
    }

    pub(super) async fn read(
        &self,
        path: &[u8],
        options: GetOptions,
        at: Option<Revision>,
    ) -> Result<GetResponse, Error> {
        let requested = at.unwrap_or(0);
        let options = options.with_revision(signed(requested));
        let read = |member: &EtcdMember| {
            let (mut keys, options) = (member.keys.clone(), options.clone());
            async move { keys.get(path, Some(options)).await }
        };
        match self.send(read, Repeating::Harmless).await {
            Ok(response) => Ok(response),
            // etcd does not say how far it has compacted.
            Err(CallFailure::Compacted) => Err(Error::Expired { requested, oldest: requested.saturating_add(1) }),
            Err(CallFailure::FutureRevision) => Err(Error::NotReached { requested, current: self.revision().await? }),
            Err(CallFailure::Other(error)) => Err(error),
        }
    }

    pub(super) async fn commit(&self, transaction: Txn) -> Result<TxnResponse, Error> {
        let commit = |member: &EtcdMember| {
            let (mut keys, transaction) = (member.keys.clone(), transaction.clone());
            async move { keys.txn(transaction).await }
        };
        Ok(self.send(commit, Repeating::Harmful).await?)
    }

    pub(super) async fn compact(&self, revision: Revision) -> Result<(), Error> {
        let compact = |member: &EtcdMember| {
            let mut keys = member.keys.clone();
            async move { keys.compact(signed(revision), None).await }
        };
        match self.send(compact, Repeating::Harmless).await {
            Ok(_) | Err(CallFailure::Compacted) => Ok(()),
            Err(failure) => Err(failure.into()),
        }
    }

    pub(super) async fn watch(&self, path: &[u8], options: WatchOptions) -> Result<WatchStream, Error> {
        let watch = |member: &EtcdMember| {
            let (mut watches, options) = (member.watches.clone(), options.clone());
            async move { watches.watch(path, Some(options)).await }
        };
        Ok(self.send(watch, Repeating::Harmless).await?)
    }

    async fn send<T, F: Future<Output = Result<T, EtcdError>>>(
        &self,
        request: impl Fn(&EtcdMember) -> F,
        repeating: Repeating,
    ) -> Result<T, CallFailure> {
        let (started, mut failures, mut cause) = (Instant::now(), 0, String::new());
        let time_left = || self.timeout.saturating_sub(started.elapsed());
        loop {
            let index = self.preferred.load(Ordering::Relaxed);
            let member = &self.members[index];
            let error = match timeout(time_left(), request(member)).await {
                Ok(Ok(response)) => return Ok(response),
                Ok(Err(error)) if let Some(refusal) = refusal(&error) => return Err(refusal),
                Ok(Err(error)) => Some(error),
                Err(_) => None,
            };
            // An earlier error says more than a silence.
            if error.is_some() || failures == 0 {
                cause = format!("{}: {}", member.endpoint, error.as_ref().map_or("timed out".into(), describe));
            }
            self.pass_over(index);
            if repeating == Repeating::Harmful && !error.as_ref().is_some_and(never_ran) {
                return Err(CallFailure::Other(Error::Failed(format!(
                    "the write may or may not have happened ({cause})"
                ))));
            }
            failures += 1;
            let pause = if failures % self.members.len() == 0 { RETRY_PAUSE } else { Duration::ZERO };
            // A try with no time to be refused would leave in doubt a write that is now known not to have run.
            if time_left() <= pause + RETRY_PAUSE {
                let silence = format!("no answer from etcd within {:?} ({cause})", self.timeout);
                return Err(CallFailure::Other(Error::Unavailable(silence)));
            }
            sleep(pause).await;
        }
    }

    /// Many requests see one member fail, and only the first moves on from it.
    fn pass_over(&self, failed: usize) {
        let next = (failed + 1) % self.members.len();
        let _ = self.preferred.compare_exchange(failed, next, Ordering::Relaxed, Ordering::Relaxed);
    }
}

/// An answer that every member would give.
fn refusal(error: &EtcdError) -> Option<CallFailure> {
    let EtcdError::GRpcStatus(status) = error else { return None };
    match status.message() {
        message if message.ends_with(COMPACTED) => Some(CallFailure::Compacted),
        message if message.ends_with(FUTURE_REVISION) => Some(CallFailure::FutureRevision),
        message if TOO_LARGE.iter().any(|text| message.contains(text)) => {
            let cause = "with the room that its deletion needs, it is larger than etcd's --max-request-bytes";
            Some(CallFailure::Other(Error::Unstorable(cause.into())))
        }
        message if NEEDS_AN_OPERATOR.iter().any(|text| message.ends_with(text)) => {
            Some(CallFailure::Other(Error::Failed(message.into())))
        }
        _ => None,
    }
}

fn never_ran(error: &EtcdError) -> bool {
    let is_refused = |cause: &(dyn StdError + 'static)| {
        cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    };
    matches!(error, EtcdError::GRpcStatus(status) if status.message() == NO_LEADER) || causes(error).any(is_refused)
}

fn causes(error: &EtcdError) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    let first = match error {
        EtcdError::GRpcStatus(status) => status.source(),
        EtcdError::TransportError(error) => error.source(),
        _ => None,
    };
    successors(first, |&cause| cause.source())
}

/// The innermost cause, which is the one that says "connection refused" or "unknown issuer".
pub(super) fn describe(error: &EtcdError) -> String {
    match (causes(error).last(), error) {
        (Some(cause), _) => cause.to_string(),
        (None, EtcdError::GRpcStatus(status)) => status.message().into(),
        (None, error) => error.to_string(),
    }
}

pub(super) fn revision_of(header: Option<&ResponseHeader>) -> Revision {
    header.map_or(0, |header| unsigned(header.revision()))
}

pub(super) fn signed(revision: Revision) -> i64 {
    revision.try_into().unwrap_or(i64::MAX)
}

pub(super) fn unsigned(revision: i64) -> Revision {
    revision.try_into().unwrap_or(0)
}
