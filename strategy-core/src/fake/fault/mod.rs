//! Failures on request.

mod armed;
mod effect;

use std::fmt;
use std::time::Duration;

pub(super) use self::armed::{Armed, Faults};
pub(super) use self::effect::Effect;
use super::Verb;
use super::asked::{Asked, Sender};

/// Something that goes wrong, and the requests that it happens to. [`inject`](super::FakeCluster::inject) arms it.
///
/// It strikes the next request that fits all of its choices, once unless [`times`](Self::times) or
/// [`always`](Self::always) says otherwise. A fault of watches strikes all that fit and are open, or else the next.
/// The cluster's own controllers meet only the faults that name their [`client`](Self::client),
/// `kube-controller-manager`.
///
/// ```
/// use k8s_openapi::api::core::v1::ConfigMap;
/// use strategy_core::fake::{FakeCluster, Fault, Verb};
///
/// # #[tokio::main] async fn main() {
/// let cluster = FakeCluster::new();
/// let maps = kube::Api::<ConfigMap>::default_namespaced(cluster.client());
/// let fault = cluster.inject(Fault::error(503).verb(Verb::List).of::<ConfigMap>());
///
/// assert!(maps.list(&Default::default()).await.is_err());
/// assert!(maps.list(&Default::default()).await.is_ok());
/// fault.assert_fired();
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a fault does nothing until it is injected"]
pub struct Fault {
    effect: Effect,
    verbs: Vec<Verb>,
    group: Option<String>,
    kind: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    subresource: Option<String>,
    client: Option<String>,
    after: usize,
    times: Option<usize>,
}

impl Fault {
    /// The request is refused with this status code and its usual reason. Nothing is written.
    ///
    /// kube's usual client retries 429, 503 and 504 by itself, and the fake's only [if asked
    /// to](super::FakeClusterBuilder::client_retries).
    ///
    /// # Panics
    ///
    /// Unless the code is from 400 to 599.
    #[track_caller]
    pub fn error(code: u16) -> Self {
        assert!((400..600).contains(&code), "an error's code is from 400 to 599, not {code}");
        Self::new(Effect::Error(code))
    }

    /// An update, patch or delete is refused with 409, as if someone else had just changed the object.
    pub fn conflict() -> Self {
        Self::new(Effect::Conflict)
    }

    /// The request waits this long, by tokio's clock, before the cluster sees it.
    pub fn delay(delay: Duration) -> Self {
        Self::new(Effect::Delay(delay))
    }

    /// A write succeeds, and the client gets a broken connection for an answer. A write that is refused does not count.
    pub fn lost_answer() -> Self {
        Self::new(Effect::LostAnswer)
    }

    /// The client dies before the cluster sees the request: it is [cut off](super::FakeCluster::cut_off), with all the
    /// tasks that use it. Start the controller again with a new client.
    ///
    /// It strikes only a client that was [given a name](super::FakeCluster::client_as).
    pub fn crash() -> Self {
        Self::new(Effect::Crash)
    }

    /// As [`crash`](Self::crash), once a write has succeeded and before the client hears of that.
    pub fn crash_after_write() -> Self {
        Self::new(Effect::CrashAfterWrite)
    }

    /// A watch's connection is cut. kube's watcher resumes at once, from the last version that it saw.
    pub fn drop_watch() -> Self {
        Self::new(Effect::DropWatch)
    }

    /// A watch ends with 410. kube's watcher reports an error and lists again, in a `Controller` after a back-off.
    pub fn expire_watch() -> Self {
        Self::new(Effect::ExpireWatch)
    }

    /// Watches, open and new, deliver nothing until the fault is [lifted](super::InjectedFault::lift), so caches go stale.
    pub fn hold_events() -> Self {
        Self::new(Effect::HoldEvents).always()
    }

    fn new(effect: Effect) -> Self {
        Self {
            effect,
            verbs: Vec::new(),
            group: None,
            kind: None,
            namespace: None,
            name: None,
            subresource: None,
            client: None,
            after: 0,
            times: None,
        }
    }

    /// Only requests with this verb. Call it again to add another.
    pub fn verb(mut self, verb: Verb) -> Self {
        self.verbs.push(verb);
        self
    }

    /// Only requests for the kind `K`, in any version.
    pub fn of<K: kube::Resource<DynamicType = ()>>(self) -> Self {
        Self { group: Some(K::group(&()).into()), kind: Some(K::kind(&()).into()), ..self }
    }

    /// Only requests for a kind of this name, such as `Deployment`, in any group.
    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { group: None, kind: Some(kind.into()), ..self }
    }

    /// Only requests in this namespace. A list or watch of all namespaces is in none.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Only requests for an object of this name: also its creation, and a list or watch that selects it by name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only requests for this subresource, such as `status`. The empty text stands for the object itself.
    pub fn subresource(self, subresource: impl Into<String>) -> Self {
        Self { subresource: Some(subresource.into()), ..self }
    }

    /// Only the requests of [`client_as(name)`](super::FakeCluster::client_as), or of a program whose `User-Agent` is
    /// `name` up to its first slash. So `operator` takes in the replicas `operator/a` and `operator/b`.
    pub fn client(self, name: impl Into<String>) -> Self {
        Self { client: Some(name.into()), ..self }
    }

    /// Lets this many requests that fit pass first.
    pub fn after(self, requests: usize) -> Self {
        Self { after: requests, ..self }
    }

    /// Strikes this many requests.
    pub fn times(self, requests: usize) -> Self {
        Self { times: Some(requests), ..self }
    }

    /// Strikes each request that fits, until it is [lifted](super::InjectedFault::lift).
    pub fn always(self) -> Self {
        self.times(usize::MAX)
    }

    fn fits(&self, asked: &Asked) -> bool {
        let is = |wanted: &Option<String>, actual: Option<&str>| wanted.is_none() || wanted.as_deref() == actual;
        let target = asked.target.as_ref();
        self.effect.can_strike(asked.verb)
            && (!self.effect.is_crash() || matches!(asked.sender, Sender::Named(_)))
            && (self.verbs.is_empty() || self.verbs.iter().any(|verb| verb.covers(asked.verb)))
            && self.client.as_ref().is_none_or(|client| asked.is_from(client))
            && is(&self.group, target.map(|target| &*target.resource.group))
            && is(&self.kind, target.map(|target| &*target.resource.kind))
            && is(&self.namespace, target.map(|target| &*target.namespace))
            && is(&self.name, target.map(|target| &*target.name))
            && is(&self.subresource, target.map(|_| &*asked.subresource))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.effect)?;
        self.verbs.iter().try_for_each(|verb| write!(f, ", verb {verb}"))?;
        let choices = [
            ("kind", &self.kind),
            ("namespace", &self.namespace),
            ("name", &self.name),
            ("subresource", &self.subresource),
            ("client", &self.client),
        ];
        for (label, choice) in choices {
            choice.iter().try_for_each(|choice| write!(f, ", {label} {choice:?}"))?;
        }
        if self.after > 0 { write!(f, ", after {}", self.after) } else { Ok(()) }
    }
}
