//! The one write path, and the reads and watches beside it.
//!
//! A server or a fake cluster is given its kinds as [`OwnKind`]s, the ways between their versions as [`Conversion`]s,
//! and its admission rules as [`Hook`]s.

mod admission;
mod allocation;
#[cfg(feature = "builtin")]
pub(crate) mod builtin;
mod catalogue;
mod custom;
pub(crate) mod definitions;
mod error;
mod json;
mod kind;
mod mirror;
pub(crate) mod namespaces;
mod observer;
mod quirks;
mod read;
mod request;
mod resource;
#[cfg(feature = "fake")]
pub(crate) mod review;
mod seed;
mod selector;
mod served;
pub(crate) mod typed;
mod versions;
mod watch;
mod write;

use std::sync::{Arc, PoisonError, RwLock};

use jiff::Timestamp;

pub(crate) use self::admission::{Admitted, Attributes, Plugin};
pub use self::admission::{Hook, Operation, Review};
pub(crate) use self::catalogue::Catalogue;
pub use self::custom::{Conversion, DefinitionError, OwnKind};
use self::definitions::DefinitionLifecycle;
pub(crate) use self::error::ApiError;
pub(crate) use self::kind::{Format, KindRules};
use self::namespaces::NamespaceLifecycle;
pub(crate) use self::observer::{ObservedWrite, Observer, WriteOutcome, WriteVerb};
use self::quirks::Quirks;
pub(crate) use self::request::*;
pub(crate) use self::resource::{Dependents, Origin, Resource, ScalePaths};
pub(crate) use self::served::Served;
pub(crate) use self::versions::{ConversionWebhook, ConversionWebhooks, ServedVersions};
#[cfg(feature = "fake")]
pub(crate) use self::write::{change::MODIFIED, manager_of};
use crate::Context;
use crate::storage::Store;

pub(crate) type TimeSource = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// What a [`Registry`] is made from.
pub(crate) struct Config {
    pub store: Arc<dyn Store>,
    /// Without the `namespaces` resource, any namespace is accepted.
    pub resources: &'static [Arc<Resource>],
    /// Of several versions of one kind, the first is the one that is stored.
    pub own_kinds: Vec<OwnKind>,
    pub conversions: Vec<Conversion>,
    /// For the CRDs that name a webhook and have no `Conversion`.
    pub conversion_webhooks: Option<ConversionWebhooks>,
    /// The admission chain, after the plugins that every registry has.
    pub plugins: Vec<Arc<dyn Plugin>>,
    pub observer: Option<Arc<dyn Observer>>,
    /// The feature gates.
    pub context: Context,
    pub clock: TimeSource,
    /// Makes uids and generated names repeat.
    pub seed: Option<u64>,
}

impl Config {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            resources: &[],
            own_kinds: Vec::new(),
            conversions: Vec::new(),
            conversion_webhooks: None,
            plugins: Vec::new(),
            observer: None,
            context: Context::default(),
            clock: Arc::new(Timestamp::now),
            seed: None,
        }
    }
}

/// Every verb on every kind. All that it knows of objects is in the store, so replicas may share one.
#[derive(Clone)]
pub(crate) struct Registry(Arc<RegistryState>);

struct RegistryState {
    store: Arc<dyn Store>,
    catalogue: tokio::sync::watch::Sender<Arc<Catalogue>>,
    definitions: tokio::sync::Mutex<definitions::Definitions>,
    /// Shared by each task that will remove a deleted CRD.
    lingering: Arc<()>,
    allocations: allocation::Allocations,
    conversions: Arc<[Conversion]>,
    conversion_webhooks: Option<ConversionWebhooks>,
    plugins: Vec<Arc<dyn Plugin>>,
    observer: Option<Arc<dyn Observer>>,
    context: RwLock<Context>,
    clock: TimeSource,
    seeds: Option<seed::Seeds>,
}

impl Registry {
    pub fn new(config: Config) -> Self {
        let conversions = Arc::from(config.conversions);
        let own = OwnKind::resources(config.own_kinds, &conversions, config.conversion_webhooks.as_ref());
        let catalogue = Catalogue::new(own.into_iter().map(Arc::new).chain(config.resources.iter().cloned()));
        let lifecycles: [Arc<dyn Plugin>; 2] = [Arc::new(DefinitionLifecycle), Arc::new(NamespaceLifecycle)];
        Self(Arc::new(RegistryState {
            store: config.store,
            catalogue: tokio::sync::watch::Sender::new(Arc::new(catalogue)),
            definitions: Default::default(),
            lingering: Arc::default(),
            allocations: Default::default(),
            conversions,
            conversion_webhooks: config.conversion_webhooks,
            plugins: lifecycles.into_iter().chain(config.plugins).collect(),
            observer: config.observer,
            context: config.context.into(),
            clock: config.clock,
            seeds: config.seed.map(seed::Seeds::new),
        }))
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        self.0.catalogue.borrow().clone()
    }

    /// Wakes when a CRD changes what is served.
    pub fn catalogue_changes(&self) -> tokio::sync::watch::Receiver<Arc<Catalogue>> {
        self.0.catalogue.subscribe()
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.0.store
    }

    pub fn now(&self) -> Timestamp {
        (self.0.clock)()
    }

    #[cfg(feature = "fake")]
    pub fn set_gate(&self, gate: crate::Gate, enabled: bool) {
        let mut context = self.0.context.write().unwrap_or_else(PoisonError::into_inner);
        *context = context.clone().with_gate(gate, enabled);
    }

    fn context(&self, target: &RequestTarget, now: Timestamp) -> Context {
        let gates = self.0.context.read().unwrap_or_else(PoisonError::into_inner).clone();
        gates.with_namespace(&target.namespace).with_time(now)
    }
}
