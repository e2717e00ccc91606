//! A user's own kind: a CRD's description, with a strategy behind it.

use std::fmt;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Conversion, Family, resources};
use crate::registry::{Resource, json, typed};
use crate::{StatusRules, Strategy};

/// One version of a kind that is served by its [`Strategy`], as an API server of one's own would serve it.
///
/// Names, schema, printer columns, selectable fields and `/scale` come from a CRD, which is only read: it is not among
/// the cluster's objects. Generation, status, gates and the rest follow the strategy. Of several versions of one kind,
/// the first to be registered is stored, and a [`Conversion`] leads between them.
///
/// ```
/// # use kube::CustomResource;
/// # use schemars::JsonSchema;
/// # use serde::{Deserialize, Serialize};
/// use strategy_core::{prelude::*, registry::OwnKind};
///
/// #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Timer", namespaced)]
/// struct TimerSpec {
///     #[generation(tracks)]
///     seconds: u32,
///     note: Option<String>,
/// }
///
/// let kind = OwnKind::of::<Timer>();
/// ```
#[derive(Clone)]
pub struct OwnKind {
    definition: Value,
    rules: OwnRules,
}

/// A strategy with its type erased.
#[derive(Clone, Copy)]
pub(super) struct OwnRules {
    pub run: typed::Run,
    pub grace_period: fn(&Value, Option<i64>) -> Option<i64>,
    pub status: Option<StatusRules>,
    pub create_on_update: bool,
    pub unconditional_update: bool,
}

impl OwnKind {
    /// The kind that `#[derive(CustomResource)]` describes.
    #[must_use]
    pub fn of<S>() -> Self
    where
        S: Strategy<Object: CustomResourceExt + Clone + Serialize + DeserializeOwned>,
    {
        Self::described_by::<S>(&S::Object::crd())
    }

    /// A kind whose type has no CRD of its own. `definition` describes it, in its first version.
    #[must_use]
    pub fn described_by<S>(definition: &CustomResourceDefinition) -> Self
    where
        S: Strategy<Object: Clone + Serialize + DeserializeOwned>,
    {
        let mut definition = json!(definition);
        crate::crd::definition::default(&mut definition);
        definition["spec"]["scope"] = json!(if S::NAMESPACED { "Namespaced" } else { "Cluster" });
        let rules = OwnRules {
            run: typed::run::<S>,
            grace_period: |object, requested| S::grace_period(&typed::read(object).ok()?, requested),
            status: S::STATUS,
            create_on_update: S::CREATE_ON_UPDATE,
            unconditional_update: S::UNCONDITIONAL_UPDATE,
        };
        Self { definition, rules }
    }

    fn name(&self) -> (&Value, &Value) {
        (&self.definition["spec"]["group"], &self.definition["spec"]["names"]["plural"])
    }

    pub(in crate::registry) fn resources(mut kinds: Vec<Self>, conversions: &[Conversion]) -> Vec<Resource> {
        let mut all = Vec::new();
        while let Some(first) = kinds.first().cloned() {
            let versions = kinds.extract_if(.., |kind| kind.name() == first.name()).filter_map(|kind| {
                Some((json::items(&kind.definition["spec"]["versions"]).first()?.clone(), Some(kind.rules)))
            });
            let spec = &first.definition["spec"];
            all.extend(resources(Family::new(spec, versions.collect(), 0, conversions), spec, &spec["names"]));
        }
        all
    }
}

impl fmt::Debug for OwnKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (group, plural) = self.name();
        write!(f, "OwnKind({plural} of {group})")
    }
}
