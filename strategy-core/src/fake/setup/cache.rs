//! Reads and compiles each CRD once for the process, however many clusters start with it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

use super::{BuildError, DEFINITION, GivenObject, load};
use crate::fake::stored::key;
use crate::json::text;
use crate::limits::CACHED_DEFINITION_SOURCES;
use crate::manifest::{self, Files};
use crate::registry::definitions::Precompiled;
use crate::registry::{Config, Registry};
use crate::server::kubernetes_kinds;
use crate::storage::{MemoryStore, lock};

/// What the builder was given.
#[allow(clippy::large_enum_variant, reason = "one lives for a call, or in the cache behind an Arc")]
pub(in crate::fake) enum Source<'a> {
    Text(Cow<'a, str>),
    Files(Files),
    Definition(Cow<'a, CustomResourceDefinition>),
    /// Makes a type's CRD, or says why it cannot.
    Type(fn() -> Result<CustomResourceDefinition, String>),
}

/// A source is empty while one thread reads it, and the others wait.
type Slot = Arc<OnceLock<Result<Vec<Arc<GivenObject>>, BuildError>>>;

/// The one that was used last is at the front.
static CACHE: Mutex<VecDeque<(Arc<Source<'static>>, Slot)>> = Mutex::new(VecDeque::new());

pub(super) fn objects(source: Source<'_>) -> Result<Vec<Arc<GivenObject>>, BuildError> {
    let (source, slot) = {
        let mut cache = lock(&CACHE);
        let known = cache.iter().position(|(other, _)| source.is(other)).and_then(|at| cache.remove(at));
        let entry = known.unwrap_or_else(|| (Arc::new(source.into_owned()), Slot::default()));
        cache.push_front(entry.clone());
        cache.truncate(CACHED_DEFINITION_SOURCES);
        entry
    };
    let objects = slot.get_or_init(|| Ok(source.read()?.into_iter().map(with_precompiled).collect())).clone();
    if !objects.iter().flatten().any(|object| object.precompiled.is_some()) {
        lock(&CACHE).retain(|(_, other)| !Arc::ptr_eq(other, &slot));
    }
    objects
}

impl Source<'_> {
    fn is(&self, other: &Source<'_>) -> bool {
        match (self, other) {
            (Self::Text(this), Source::Text(other)) => this == other,
            (Self::Files(this), Source::Files(other)) => this == other,
            (Self::Definition(this), Source::Definition(other)) => this == other,
            // Functions at one address do the same. One function at two addresses is only read twice.
            (Self::Type(this), Source::Type(other)) => std::ptr::fn_addr_eq(*this, *other),
            _ => false,
        }
    }

    fn into_owned(self) -> Source<'static> {
        match self {
            Self::Text(text) => Source::Text(text.into_owned().into()),
            Self::Files(files) => Source::Files(files),
            Self::Definition(definition) => Source::Definition(Cow::Owned(definition.into_owned())),
            Self::Type(make) => Source::Type(make),
        }
    }

    fn read(&self) -> Result<Vec<GivenObject>, BuildError> {
        Ok(match self {
            Self::Text(text) => manifest::parse(text)?.into_iter().map(GivenObject::from).collect(),
            Self::Files(files) => files.parse()?.into_iter().map(GivenObject::from).collect(),
            Self::Definition(definition) => vec![GivenObject::typed(serde_json::to_value(definition))?],
            Self::Type(make) => vec![GivenObject::typed(serde_json::to_value(make().map_err(BuildError::Refused)?))?],
        })
    }
}

fn with_precompiled(object: GivenObject) -> Arc<GivenObject> {
    Arc::new(GivenObject { precompiled: precompile(&object).map(Arc::new), ..object })
}

/// Loads a CRD into a registry of its own. One that is refused there takes the usual way, which says why, and so does
/// one that the garbage collector has to hear of.
fn precompile(object: &GivenObject) -> Option<Precompiled> {
    let metadata = &object.value["metadata"];
    let is_usual = ["ownerReferences", "deletionTimestamp", "generateName"].iter().all(|it| metadata[it].is_null());
    if object.identity().kind != DEFINITION || !is_usual {
        return None;
    }
    // A time that no CRD mentions, and that sorts after those of saved `managedFields`.
    let time = Timestamp::constant(199_731_514_237, 0);
    let config = Config::new(Arc::new(MemoryStore::new()));
    let registry = Registry::new(Config { resources: kubernetes_kinds(), clock: Arc::new(move || time), ..config });
    load(&registry, object.value.clone(), object.unknown_fields()).ok()?;
    let key = key("customresourcedefinitions.apiextensions.k8s.io", "", object.identity().name);
    Precompiled::new(&registry.store().guess(&key)?, time, !text(&metadata["uid"]).is_empty())
}
