//! Says what a fake cluster serves and starts with.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::{self, Aggregation};
use super::clock::Clock;
use super::collector::Collector;
use super::controller::{Controller, Controllers};
use super::log::{Recorder, WriteFilter};
use super::plugins::Protection;
use super::settle::Patience;
use super::setup::{Setup, Source};
use super::webhook::{WebhookAdmission, conversion_webhooks};
use super::workloads::Workloads;
use super::{BuildError, Controls, FakeCluster, Write, initial};
use crate::manifest;
use crate::registry::{Config, Conversion, Hook, OwnKind, Plugin, Registry, review};
use crate::server::kubernetes_kinds;
use crate::storage::MemoryStore;
use crate::{Context, Strategy};

/// 2025-01-01T00:00:00Z.
const SEEDED_TIME: Timestamp = Timestamp::constant(1_735_689_600, 0);

/// Made by [`FakeCluster::builder`]. The order of its calls does not matter, except among hooks.
#[must_use]
pub struct FakeClusterBuilder {
    config: Config,
    setup: Setup,
    control_plane: bool,
    workloads: bool,
    owner_references: bool,
    controllers: bool,
    client_retries: bool,
    time: Option<Timestamp>,
    patience: Patience,
    ignored_writes: Vec<WriteFilter>,
}

impl FakeCluster {
    /// Starts with the built-in kinds and the usual namespaces. It needs no runtime.
    ///
    /// ```
    /// use strategy_core::fake::FakeCluster;
    ///
    /// let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}";
    /// let cluster = FakeCluster::builder().yaml(settings).seed(7).build();
    /// ```
    pub fn builder() -> FakeClusterBuilder {
        FakeClusterBuilder {
            config: Config::new(Arc::new(MemoryStore::new())),
            setup: Setup::default(),
            control_plane: false,
            workloads: false,
            owner_references: false,
            controllers: true,
            client_retries: false,
            time: None,
            patience: Patience::default(),
            ignored_writes: Vec::new(),
        }
    }
}

impl FakeClusterBuilder {
    /// Installs a type's CRD with the rules of its tags, as [`kube::crd`](crate::kube::crd) gives it. It needs the
    /// feature `kube`.
    ///
    /// As on a real cluster, no Rust runs: any change outside metadata and status raises the generation, whatever
    /// `#[generation]` says, and hooks and gates are left to a webhook.
    #[cfg(feature = "kube")]
    pub fn tagged_crd<S>(mut self) -> Self
    where
        S: crate::Tracked<Object: CustomResourceExt + kube::Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
    {
        let make = || crate::kube::crd::<S>().map_err(|error| format!("{}: {error}", S::Object::crd_name()));
        self.setup.add(Source::Type(make));
        self
    }

    /// Installs kube's plain CRD of a type, which enforces none of its tags. `tagged_crd` installs one that does.
    pub fn crd<K: CustomResourceExt>(mut self) -> Self {
        self.setup.add(Source::Type(|| Ok(K::crd())));
        self
    }

    /// Installs a CRD, such as one that has several versions or rules of your own.
    pub fn definition(mut self, definition: &CustomResourceDefinition) -> Self {
        self.setup.add(Source::Definition(Cow::Borrowed(definition)));
        self
    }

    /// Starts with an object, as if it had been living in the cluster.
    ///
    /// It keeps the status, uid, generation, `managedFields` and `deletionTimestamp` that it has. It is defaulted and
    /// validated, and passes no hook. Its namespace is created, and is `default` if it names none.
    ///
    /// An owner reference may leave out the uid of an owner that the cluster also starts with. Any other owner counts
    /// as alive, so that an object which was saved without its owner is not collected.
    pub fn object<K: kube::Resource + Serialize>(mut self, object: &K) -> Self {
        self.setup.add_typed(serde_json::to_value(object));
        self
    }

    /// Starts with each of these as an [`object`](Self::object).
    pub fn objects<'a, K: kube::Resource + Serialize + 'a>(self, objects: impl IntoIterator<Item = &'a K>) -> Self {
        objects.into_iter().fold(self, Self::object)
    }

    /// Starts with each CRD and [`object`](Self::object) in a YAML or JSON text, such as `kubectl get -o yaml` prints.
    /// An unknown field is an error, as it is for kubectl.
    pub fn yaml(mut self, text: &str) -> Self {
        self.setup.add(Source::Text(text.into()));
        self
    }

    /// As [`yaml`](Self::yaml), for a file or the [manifests of a folder](manifest::read).
    pub fn manifests(mut self, path: impl AsRef<Path>) -> Self {
        match manifest::Files::read(path.as_ref()) {
            Ok(files) => self.setup.add(Source::Files(files)),
            Err(error) => self.setup.fail(error.into()),
        }
        self
    }

    /// Serves a kind as an API server of your own would: its strategy runs on each write and decides the generation.
    ///
    /// If the kind's [`definition`](Self::definition) is given too, its other versions are served, with no strategy.
    pub fn strategy<S: Strategy<Object: CustomResourceExt + Clone + Serialize + DeserializeOwned>>(mut self) -> Self {
        match OwnKind::described_by::<S>(&S::Object::crd()) {
            Ok(kind) => self.config.own_kinds.push(kind),
            Err(error) => self.setup.fail(BuildError::Refused(error.to_string())),
        }
        self
    }

    /// Serves every version of a kind under its [`strategy`](Self::strategy), and holds each write to the tags of all.
    #[cfg(feature = "kube")]
    pub fn versions(mut self, versions: &crate::kube::Versions) -> Self {
        if let Err(error) = versions.add_to(&mut self.config) {
            self.setup.fail(BuildError::Refused(error.to_string()));
        }
        self
    }

    /// Serves a kind under its strategy, when it is described in another way.
    pub fn kind(mut self, kind: OwnKind) -> Self {
        self.config.own_kinds.push(kind);
        self
    }

    /// Converts between two versions of a kind, as a conversion webhook would.
    pub fn conversion(mut self, conversion: Conversion) -> Self {
        self.config.conversions.push(conversion);
        self
    }

    /// Adds an admission hook. Hooks run in the order that they were added.
    pub fn hook(mut self, hook: Hook) -> Self {
        self.config.plugins.push(Arc::new(hook));
        self
    }

    /// The feature gates that strategies see, the built-in ones included.
    pub fn context(mut self, context: Context) -> Self {
        self.config.context = context;
        self
    }

    /// Whether the cluster is all that a new kube-apiserver is: it has that server's objects, RBAC, reviews and default
    /// admission plugins, and calls the webhooks that are registered. It is off by default.
    ///
    /// Its [controllers](Self::controllers) then also aggregate ClusterRoles and remove protection finalizers.
    pub fn control_plane(mut self, run: bool) -> Self {
        self.control_plane = run;
        self
    }

    /// Whether workloads run: their controllers make Pods, which are placed on a Node and become Ready, and claims get
    /// volumes. It implies the [control plane](Self::control_plane), and needs the [controllers](Self::controllers).
    ///
    /// No container runs. [`run_pods`](FakeCluster::run_pods) decides how they fare.
    pub fn workloads(mut self, run: bool) -> Self {
        self.workloads = run;
        self
    }

    /// Whether the plugin `OwnerReferencesPermissionEnforcement` runs, as it does on OpenShift. It implies the
    /// [control plane](Self::control_plane).
    ///
    /// To set `blockOwnerDeletion` then needs `update` on the owner's `finalizers`, and to change the owners of an
    /// existing object needs `delete` on it.
    pub fn enforce_owner_references(mut self, enforce: bool) -> Self {
        self.owner_references = enforce;
        self
    }

    /// Whether garbage is collected and deleted namespaces are emptied, as they are by default. With `false` the
    /// cluster is an API server alone.
    pub fn controllers(mut self, run: bool) -> Self {
        self.controllers = run;
        self
    }

    /// Whether the cluster's [clients](FakeCluster::client) retry after 429, 503 and 504 with kube's own policy, as a
    /// client from `Client::try_default` does. By default they do not, so that each such [`Fault`](super::Fault)
    /// reaches the code under test.
    ///
    /// The pauses between tries are timers of random length: pause time, and [`advance`](FakeCluster::advance) it.
    pub fn client_retries(mut self, retry: bool) -> Self {
        self.client_retries = retry;
        self
    }

    /// Makes uids and generated names the same in each run, and sets the [`time`](Self::time) to the start of 2025
    /// unless it is given.
    pub fn seed(mut self, seed: u64) -> Self {
        self.config.seed = Some(seed);
        self.time.get_or_insert(SEEDED_TIME);
        self
    }

    /// [Sets the clock](FakeCluster::set_time) from the start.
    pub fn time(mut self, time: Timestamp) -> Self {
        self.time = Some(time);
        self
    }

    /// How long nothing must happen before [`settle`](FakeCluster::settle) returns: 5 ms unless it is given. Make it
    /// longer than a debounce, or than outside I/O, that `settle` should wait for.
    pub fn settle_quiet(mut self, quiet: Duration) -> Self {
        self.patience.quiet = quiet;
        self
    }

    /// How many changes to one object [`settle`](FakeCluster::settle) takes for a loop: 200 unless it is given. Fifty
    /// times as many new objects of one kind are a loop too.
    pub fn settle_writes(mut self, writes: usize) -> Self {
        self.patience.writes = writes;
        self
    }

    /// After how much real time [`settle`](FakeCluster::settle) gives up: 30 seconds unless it is given.
    pub fn settle_timeout(mut self, timeout: Duration) -> Self {
        self.patience.timeout = timeout;
        self
    }

    /// Has [`settle`](FakeCluster::settle) and [`assert_idempotent`](FakeCluster::assert_idempotent) overlook these
    /// writes, as they do those to Leases and Events. The log keeps them only while it has room.
    pub fn ignore_writes(mut self, ignores: impl Fn(&Write) -> bool + Send + Sync + 'static) -> Self {
        self.ignored_writes.push(Box::new(ignores));
        self
    }

    /// Unlike `seed` it leaves the clock at the time of day, which a controller may read from the system.
    pub(super) fn for_exploration(mut self, seed: u64, plugin: Arc<dyn Plugin>) -> Self {
        self.config.seed = Some(seed);
        self.config.plugins.push(plugin);
        self
    }

    /// The cluster.
    ///
    /// # Panics
    ///
    /// Where [`try_build`](Self::try_build) fails.
    #[must_use]
    #[track_caller]
    pub fn build(self) -> FakeCluster {
        match self.try_build() {
            Ok(cluster) => cluster,
            Err(error) => panic!("cannot build the fake cluster: {error}"),
        }
    }

    /// The cluster.
    ///
    /// # Errors
    ///
    /// If a manifest cannot be read, or a real cluster could not hold a CRD or an object.
    pub fn try_build(mut self) -> Result<FakeCluster, BuildError> {
        self.setup.definitions().for_each(|crd| OwnKind::add_other_versions(&mut self.config.own_kinds, crd));
        let (clock, seed) = (Arc::new(Clock::new(self.time)), self.config.seed);
        let collector = Arc::new(Collector::default());
        let mut controllers: Vec<Arc<dyn Controller>> = vec![collector.clone()];
        let authorizer = Arc::default();
        self.control_plane |= self.owner_references || self.workloads;
        let workloads = (self.workloads && self.controllers).then(|| Arc::new(Workloads::new(clock.clone())));
        controllers.extend(workloads.clone().map(|workloads| workloads as _));
        // The plugins before the webhooks and hooks, and those after them.
        let [ahead, behind] = if self.control_plane {
            self.config.store = Arc::new(initial::store(self.controllers));
            self.config.resources = review::with_builtin_kinds();
            controllers.extend([Arc::new(Aggregation::default()) as _, Arc::new(Protection::default()) as _]);
            access::admission(&authorizer, self.owner_references)
        } else {
            self.config.resources = kubernetes_kinds();
            Default::default()
        };
        let controls = Arc::new(Controls {
            activity: Default::default(),
            authorizer,
            client_retries: self.client_retries,
            clock: clock.clone(),
            connections: Default::default(),
            control_plane: self.control_plane,
            controllers: Controllers::new(if self.controllers { controllers } else { Vec::new() }),
            faults: Default::default(),
            interceptor: Default::default(),
            log: Recorder::ignoring(self.ignored_writes),
            patience: self.patience,
            requests: Default::default(),
            watches: Default::default(),
            webhooks: Default::default(),
            workloads,
        });
        let webhooks = Arc::new(WebhookAdmission { controls: controls.clone(), ahead: ahead.clone() });
        let config = Config {
            conversion_webhooks: Some(conversion_webhooks(controls.clone())),
            clock: Arc::new(move || clock.now()),
            observer: Some(controls.clone()),
            plugins: [ahead, vec![webhooks as _], self.config.plugins, behind].concat(),
            ..self.config
        };
        let cluster = FakeCluster { registry: Registry::new(config), controls };
        collector.assume_alive(self.setup.load(&cluster.registry, seed)?);
        cluster.controls.workloads.iter().try_for_each(|workloads| workloads.furnish(&cluster.registry))?;
        cluster.clear_writes();
        Ok(cluster)
    }
}

impl fmt::Debug for FakeClusterBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeClusterBuilder").finish_non_exhaustive()
    }
}
