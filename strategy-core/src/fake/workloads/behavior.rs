//! How Pods fare, as the test has decided.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Kind;
use super::agenda::Task;
use super::object::Object;
use crate::fake::stored::Stored;
use crate::fake::{FakeCluster, lock};
use crate::json::text;

/// What the containers of some Pods do, for [`FakeCluster::run_pods`].
///
/// Without one, a container starts at once and is ready. It keeps running if it is to be restarted always, and succeeds
/// otherwise. A behavior is for all Pods until it is narrowed, and for init containers only if it names their
/// [`image`](Self::image) or [`container`](Self::container).
#[derive(Clone, Debug)]
#[must_use = "a behavior does nothing until it is given to `run_pods`"]
pub struct PodBehavior {
    effect: PodEffect,
    namespace: Option<String>,
    name: Option<String>,
    labels: Vec<(String, String)>,
    image: Option<String>,
    container: Option<String>,
    after: usize,
    times: usize,
}

#[derive(Clone, Debug)]
enum PodEffect {
    Course(Course),
    StartsAfter(Duration),
    StopsAfter(Duration),
    Logs(Arc<str>),
}

/// What becomes of a container.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Course {
    #[default]
    Usual,
    NeverReady,
    PullFailure,
    Exits(i32),
    KeepsRunning,
}

/// All that holds for one container.
#[derive(Default)]
pub(super) struct Script {
    pub course: Course,
    pub starts_after: Duration,
    pub stops_after: Duration,
    pub log: Arc<str>,
}

impl PodBehavior {
    /// The container stays in `ContainerCreating` for this long.
    pub fn starts_after(delay: Duration) -> Self {
        Self::new(PodEffect::StartsAfter(delay))
    }

    /// A deleted Pod stays Terminating for this long, or to the end of its grace period.
    pub fn stops_after(delay: Duration) -> Self {
        Self::new(PodEffect::StopsAfter(delay))
    }

    /// The container runs, and fails its readiness probe.
    pub fn never_ready() -> Self {
        Self::new(PodEffect::Course(Course::NeverReady))
    }

    /// The container [exits](Self::exits) with 1 each time that it has started.
    pub fn crash_loop() -> Self {
        Self::exits(1)
    }

    /// A container that has not started waits with `ErrImagePull`, and then with `ImagePullBackOff`.
    pub fn pull_failure() -> Self {
        Self::new(PodEffect::Course(Course::PullFailure))
    }

    /// The container exits with this code. If its policy restarts it, that happens at once, and from then on after
    /// `CrashLoopBackOff` of ten seconds, which double up to five minutes.
    pub fn exits(code: i32) -> Self {
        Self::new(PodEffect::Course(Course::Exits(code)))
    }

    /// A container that would succeed, such as a Job's, runs until this is lifted or a later behavior ends it.
    pub fn keeps_running() -> Self {
        Self::new(PodEffect::Course(Course::KeepsRunning))
    }

    /// The container's log is this text.
    pub fn logs(text: impl Into<String>) -> Self {
        Self::new(PodEffect::Logs(text.into().into()))
    }

    fn new(effect: PodEffect) -> Self {
        let (namespace, name, labels, image, container) = Default::default();
        Self { effect, namespace, name, labels, image, container, after: 0, times: usize::MAX }
    }

    /// Only for Pods in this namespace.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Only for Pods of this name. A `*` at its end stands for any rest, as in `web-*`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only for Pods with this label, and with each other that is given.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push((key.into(), value.into()));
        self
    }

    /// Only for containers with this image. A `*` at its end stands for any rest, as in `postgres:*`.
    pub fn image(self, image: impl Into<String>) -> Self {
        Self { image: Some(image.into()), ..self }
    }

    /// Only for containers of this name.
    pub fn container(self, name: impl Into<String>) -> Self {
        Self { container: Some(name.into()), ..self }
    }

    /// Spares the first Pods that it would be for, which holds a rollout half done.
    pub fn after(self, pods: usize) -> Self {
        Self { after: pods, ..self }
    }

    /// Only for this many Pods. One that replaces another is a new Pod, whatever its name.
    pub fn times(self, pods: usize) -> Self {
        Self { times: pods, ..self }
    }

    fn fits(&self, pod: &Object, container: &Value, is_init: bool) -> bool {
        let allows = |pattern: &Option<String>, value: &str| {
            pattern.as_ref().is_none_or(|it| it.strip_suffix('*').map_or(it == value, |start| value.starts_with(start)))
        };
        allows(&self.namespace, pod.namespace())
            && allows(&self.name, pod.name())
            && allows(&self.image, text(&container["image"]))
            && allows(&self.container, text(&container["name"]))
            && self.labels.iter().all(|(key, value)| pod["metadata"]["labels"][key] == **value)
            && (!is_init || self.image.is_some() || self.container.is_some())
    }
}

/// The oldest first.
#[derive(Default)]
pub(super) struct Behaviors(Vec<ArmedBehavior>);

struct ArmedBehavior {
    behavior: PodBehavior,
    is_lifted: bool,
    /// For the uid of each Pod that it fits, how many came before.
    met: HashMap<String, usize>,
}

impl Behaviors {
    pub fn script(&mut self, pod: &Object, container: &Value, is_init: bool) -> Script {
        let mut script = Script::default();
        for ArmedBehavior { behavior, met, .. } in self.0.iter_mut().filter(|rule| !rule.is_lifted) {
            if !behavior.fits(pod, container, is_init) {
                continue;
            }
            let next = met.len();
            let place = *met.entry(pod.uid().into()).or_insert(next);
            match &behavior.effect {
                _ if place < behavior.after || place - behavior.after >= behavior.times => {}
                PodEffect::Course(course) => script.course = *course,
                PodEffect::StartsAfter(delay) => script.starts_after = *delay,
                PodEffect::StopsAfter(delay) => script.stops_after = *delay,
                PodEffect::Logs(log) => script.log = log.clone(),
            }
        }
        script
    }
}

impl FakeCluster {
    /// Decides how Pods fare, those that run already and those to come. Where behaviors disagree, the latest holds.
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::Pod;
    /// use strategy_core::fake::{FakeCluster, PodBehavior};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), kube::Error> {
    /// let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: nginx}]}}";
    /// let cluster = FakeCluster::builder().workloads(true).yaml(pod).build();
    /// let outage = cluster.run_pods(PodBehavior::pull_failure().image("nginx"));
    /// let pods = kube::Api::<Pod>::default_namespaced(cluster.client());
    /// let phase = async || pods.get("web").await.map(|pod| pod.status.and_then(|status| status.phase));
    /// cluster.settle().await;
    /// assert_eq!(phase().await?.as_deref(), Some("Pending"));
    ///
    /// outage.lift();
    /// cluster.settle().await;
    /// assert_eq!(phase().await?.as_deref(), Some("Running"));
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    ///
    /// If the cluster runs no [workloads](super::super::FakeClusterBuilder::workloads).
    #[track_caller]
    pub fn run_pods(&self, behavior: PodBehavior) -> AppliedBehavior {
        let mut behaviors = lock(&self.workloads().behaviors);
        behaviors.0.push(ArmedBehavior { behavior, is_lifted: false, met: HashMap::new() });
        let place = behaviors.0.len() - 1;
        drop(behaviors);
        self.revisit_pods();
        AppliedBehavior { cluster: self.clone(), place }
    }

    fn revisit_pods(&self) {
        let pods = Stored::list(&self.registry, Kind::Pod.collection(), "");
        lock(&self.workloads().agenda).extend(pods.iter().map(|pod| Task::new(Kind::Pod, pod.namespace(), pod.name())));
        self.wake_controllers();
    }
}

/// A behavior that was given to [`run_pods`](FakeCluster::run_pods). Dropping this leaves it in force.
#[derive(Clone)]
pub struct AppliedBehavior {
    cluster: FakeCluster,
    place: usize,
}

impl AppliedBehavior {
    /// How many Pods it has been for. A test whose behavior met none has shown nothing.
    #[must_use]
    pub fn pods(&self) -> usize {
        let ArmedBehavior { behavior, met, .. } = &lock(&self.cluster.workloads().behaviors).0[self.place];
        met.len().saturating_sub(behavior.after).min(behavior.times)
    }

    /// Ends the behavior. Its containers go on as usual at once, with no back-off to wait for.
    pub fn lift(&self) {
        lock(&self.cluster.workloads().behaviors).0[self.place].is_lifted = true;
        self.cluster.revisit_pods();
    }
}

impl fmt::Debug for AppliedBehavior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let behavior = lock(&self.cluster.workloads().behaviors).0[self.place].behavior.clone();
        f.debug_tuple("AppliedBehavior").field(&behavior).finish()
    }
}
