//! A user's own kind: a CRD's description, with a strategy behind it.

use std::fmt;
use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::family::CustomResourceVersion;
use super::{Conversion, Family, resources};
use crate::crd::definition;
use crate::registry::{ConversionWebhooks, Resource, typed};
use crate::{Context, FieldError, StatusRules, Strategy};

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
    spec: Value,
    version: CustomResourceVersion,
}

/// Why a definition cannot describe an [`OwnKind`]: it has no version, or a cluster would refuse its schema.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot serve the kind {kind}: {cause}")]
pub struct DefinitionError {
    kind: String,
    cause: String,
}

/// A strategy with its type erased.
#[derive(Clone, Copy)]
pub(super) struct OwnRules {
    pub run: typed::StepRunner,
    pub grace_period: fn(&Value, Option<i64>) -> Option<i64>,
    pub status: Option<StatusRules>,
    pub create_on_update: bool,
    pub unconditional_update: bool,
}

/// What the tags of a kind's other versions have against a write, given the new object and the stored one.
pub(crate) type OtherRules = Arc<dyn Fn(&Value, Option<&Value>, &Context) -> Vec<FieldError> + Send + Sync>;

impl OwnKind {
    /// The kind that `#[derive(CustomResource)]` describes.
    ///
    /// # Panics
    ///
    /// If a cluster would refuse the type's schema. [`described_by`](Self::described_by) returns that as an error.
    #[must_use]
    #[track_caller]
    pub fn of<S>() -> Self
    where
        S: Strategy<Object: CustomResourceExt + Clone + Serialize + DeserializeOwned>,
    {
        match Self::described_by::<S>(&S::Object::crd()) {
            Ok(kind) => kind,
            Err(error) => panic!("{error}"),
        }
    }

    /// A kind whose type has no CRD of its own. `definition` describes it, in its first version.
    ///
    /// # Errors
    ///
    /// If there is no version, or a cluster would refuse its schema. The error names each faulty place.
    pub fn described_by<S>(definition: &CustomResourceDefinition) -> Result<Self, DefinitionError>
    where
        S: Strategy<Object: Clone + Serialize + DeserializeOwned>,
    {
        let rules = OwnRules {
            run: typed::run_own::<S>,
            grace_period: |object, requested| S::grace_period(&typed::read(object).ok()?, requested),
            status: S::STATUS,
            create_on_update: S::CREATE_ON_UPDATE,
            unconditional_update: S::UNCONDITIONAL_UPDATE,
        };
        Self::new(definition, S::NAMESPACED, rules)
    }

    fn new(crd: &CustomResourceDefinition, namespaced: bool, rules: OwnRules) -> Result<Self, DefinitionError> {
        let refused = |cause: String| DefinitionError { kind: crd.spec.names.kind.clone(), cause };
        let mut json = json!(crd);
        definition::prune(&mut json).map_err(refused)?;
        definition::default(&mut json);
        let mut spec = json["spec"].take();
        spec["scope"] = json!(if namespaced { "Namespaced" } else { "Cluster" });
        let versions = spec["versions"].take();
        let first = versions.get(0).ok_or_else(|| refused("its definition has no version".into()))?;
        let faults: Vec<_> = definition::validate_schema(first).iter().map(ToString::to_string).collect();
        if !faults.is_empty() {
            return Err(refused(faults.join(", ")));
        }
        let version =
            CustomResourceVersion::new(&crd.spec.group, first, Some(rules)).map_err(|why| refused(why.to_string()))?;
        Ok(Self { spec, version })
    }

    #[cfg(feature = "kube")]
    pub(crate) fn held_to(mut self, other_rules: OtherRules) -> Self {
        self.version.other_rules = Some(other_rules);
        self
    }

    /// If the CRD is that of one of `kinds`, adds its other versions, which are served as any custom resource is.
    #[cfg(feature = "fake")]
    pub(crate) fn add_other_versions(kinds: &mut Vec<Self>, crd: &Value) {
        if !kinds.iter().any(|kind| kind.name() == (&crd["spec"]["group"], &crd["spec"]["names"]["plural"])) {
            return;
        }
        let mut crd = crd.clone();
        // A malformed definition is refused when it is loaded.
        let Ok(_) = definition::prune(&mut crd) else { return };
        definition::default(&mut crd);
        let (given, group) = (&crd["spec"], crate::json::text(&crd["spec"]["group"]));
        let name = (&given["group"], &given["names"]["plural"]);
        let Some(first) = kinds.iter_mut().find(|kind| kind.name() == name) else { return };
        first.spec["conversion"] = given["conversion"].clone();
        let spec = first.spec.clone();
        for version in crate::json::items(&given["versions"])
            .iter()
            .filter_map(|it| CustomResourceVersion::new(group, it, None).ok())
        {
            if !kinds.iter().any(|kind| kind.name() == name && kind.version.api_version == version.api_version) {
                kinds.push(Self { spec: spec.clone(), version });
            }
        }
    }

    fn name(&self) -> (&Value, &Value) {
        (&self.spec["group"], &self.spec["names"]["plural"])
    }

    pub(in crate::registry) fn resources(
        mut kinds: Vec<Self>,
        conversions: &[Conversion],
        webhooks: Option<&ConversionWebhooks>,
    ) -> Vec<Resource> {
        let mut all = Vec::new();
        while let Some(first) = kinds.first().cloned() {
            let versions = kinds.extract_if(.., |kind| kind.name() == first.name()).map(|kind| kind.version);
            let spec = &first.spec;
            let family = Family::new(spec, versions.collect(), 0, conversions);
            let webhook =
                webhooks.filter(|_| family.needs_webhook()).map(|webhook_of| webhook_of(&json!({"spec": spec})));
            all.extend(
                resources(family, spec, &spec["names"])
                    .into_iter()
                    .map(|it| Resource { webhook: webhook.clone(), ..it }),
            );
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
