//! The versions of a kind, declared once.

use std::fmt::{self, Display};
use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceConversion, CustomResourceDefinition, WebhookConversion,
};
use kube::core::crd::merge_crds;
use kube::{CustomResourceExt, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::webhook::{Admission, WebhookAddress};
use super::{CrdBuilder, CrdError};
use crate::conversion::{ConversionFunction, Routes};
use crate::lifecycle::ratchet;
use crate::overlay::fit::{JsonWrite, TypedWrite};
#[cfg(feature = "server")]
use crate::registry::{Config, Conversion, DefinitionError, OwnKind};
use crate::{Context, FieldError, Tracked};

/// The Rust type of one version: any kube custom resource that derives `Strategy`.
pub trait Versioned:
    Tracked<Object = Self> + CustomResourceExt + Resource<DynamicType = ()> + Clone + Serialize + DeserializeOwned + 'static
{
}

impl<K> Versioned for K where
    K: Tracked<Object = K>
        + CustomResourceExt
        + Resource<DynamicType = ()>
        + Clone
        + Serialize
        + DeserializeOwned
        + 'static
{
}

/// The versions of a kind, and the functions that convert between them.
///
/// From it come the [CRD](Self::crd), the [webhooks](super::Webhooks::versions), and the same kind on the fake cluster
/// and on a server of your own. Those last three hold each write to the tags of every version, so an old version is no
/// way around a new rule. Only the version that is written runs its hooks.
///
/// ```
/// # use kube::CustomResource;
/// # use schemars::JsonSchema;
/// # use serde::{Deserialize, Serialize};
/// use serde_json::json;
/// use strategy_core::{kube::Versions, prelude::*};
///
/// #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Timer", root = "Old")]
/// struct OldSpec { seconds: u32 }
///
/// #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
/// #[kube(group = "example.com", version = "v2", kind = "Timer", root = "New")]
/// struct NewSpec { duration: String }
///
/// let versions = Versions::stored::<New>().served(
///     |old: Old| Ok(New { metadata: old.metadata, spec: NewSpec { duration: format!("{}s", old.spec.seconds) } }),
///     |new: New| {
///         let seconds = new.spec.duration.trim_end_matches('s').parse();
///         seconds.map(|seconds| Old { metadata: new.metadata, spec: OldSpec { seconds } })
///     },
/// );
/// let old = json!({"apiVersion": "example.com/v1", "kind": "Timer", "spec": {"seconds": 90}});
/// assert_eq!(versions.convert(old, "example.com/v2")?["spec"], json!({"duration": "90s"}));
/// # Ok::<(), strategy_core::kube::ConversionError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Versions {
    /// The stored one is the first.
    all: Vec<ErasedVersion>,
    ways: Vec<ConversionFunction>,
    examples: Vec<Value>,
    /// kube's CRDs of them all, merged.
    merged: CustomResourceDefinition,
}

type AddRules = dyn Fn(CustomResourceDefinition) -> Result<CustomResourceDefinition, CrdError> + Send + Sync;

/// The Rust type of one version, erased.
#[derive(Clone)]
pub(crate) struct ErasedVersion {
    pub(crate) api_version: String,
    schema: Value,
    pub(super) admission: Admission,
    add_rules: Arc<AddRules>,
    /// What the tags have against a write. It runs no hook.
    pub(crate) check: fn(&Value, Option<&Value>, &Context) -> Vec<FieldError>,
    /// A stored object as the prepare hooks would leave it.
    rewritten: fn(&Value, &Context) -> Option<Value>,
    #[cfg(feature = "server")]
    own_kind: fn(&AddRules) -> Result<OwnKind, DefinitionError>,
    #[cfg(feature = "server")]
    pub(crate) ty: super::VersionType,
}

/// Why an object could not be converted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConversionError(String);

impl ErasedVersion {
    fn of<K: Versioned>() -> Self {
        Self {
            api_version: K::api_version(&()).into(),
            schema: json!(K::crd().spec.versions)[0]["schema"]["openAPIV3Schema"].take(),
            admission: Admission::of::<K, K>(),
            add_rules: Arc::new(|crd| CrdBuilder::<K>::from_definition(crd).build()),
            check: check::<K>,
            rewritten: |old, cx| serde_json::to_value(ratchet::rewritten::<K>(&K::deserialize(old).ok()?, cx)?).ok(),
            // The strategy enforces also what no CRD can say.
            #[cfg(feature = "server")]
            own_kind: |add_rules| OwnKind::described_by::<K>(&add_rules(K::crd()).unwrap_or_else(|_| K::crd())),
            #[cfg(feature = "server")]
            ty: super::VersionType::of::<K>(),
        }
    }
}

fn check<K: Versioned>(new: &Value, old: Option<&Value>, cx: &Context) -> Vec<FieldError> {
    // The written version has decided what becomes of the status.
    let TypedWrite { mut new, old, .. } = match (JsonWrite { new, old, status: None, is_status: false }).read::<K>() {
        Ok(Some(typed)) => typed,
        Ok(None) => return Vec::new(),
        // It was stored without a field that it now needs, and the written version has judged what it lacks.
        Err(_) if old.is_some_and(|old| K::deserialize(old).is_err()) => return Vec::new(),
        Err(error) => return vec![*error],
    };
    let mut errors = K::check_rules(&new, old.as_ref());
    errors.extend(old.iter().flat_map(|old| K::check_immutable(&new, old)));
    let gated = K::drop_gated(&mut new, old.as_ref(), cx).into_iter();
    errors
        .extend(gated.map(|it| FieldError::forbidden(it.path, format!("the feature gate {} is off", it.gate.name()))));
    errors
}

impl Versions {
    /// Starts with the version in which objects are stored.
    pub fn stored<K: Versioned>() -> Self {
        Self { all: vec![ErasedVersion::of::<K>()], ways: Vec::new(), examples: Vec::new(), merged: K::crd() }
    }

    /// Adds the version `A`, with the functions between it and a version `B` that is declared already.
    ///
    /// They are given whole objects, and may fail. Of the metadata they may change only labels and annotations.
    ///
    /// # Panics
    ///
    /// If `A` is declared already or is another kind, or if `B` is not declared.
    #[track_caller]
    pub fn served<A: Versioned, B: Versioned, E: Display>(
        mut self,
        there: impl Fn(A) -> Result<B, E> + Send + Sync + 'static,
        back: impl Fn(B) -> Result<A, E> + Send + Sync + 'static,
    ) -> Self {
        let (added, known) = (A::api_version(&()), B::api_version(&()));
        assert!(
            self.version(&added).is_none() && self.version(&known).is_some(),
            "the first function must lead from a new version to a declared one, but leads from {added} to {known} of {self:?}"
        );
        let of_each = |version| {
            let mut crd = self.merged.clone();
            crd.spec.versions = vec![version];
            crd
        };
        let crds = self.merged.spec.versions.iter().cloned().map(of_each).chain([A::crd()]).collect();
        match merge_crds(crds, &self.merged.spec.versions[0].name) {
            Ok(merged) if merged.metadata.name.as_deref() == Some(A::crd_name()) => self.merged = merged,
            Ok(_) => panic!("{added} has another plural than {self:?}"),
            Err(error) => panic!("{added} cannot be a version of {self:?}: {error}"),
        }
        self.all.push(ErasedVersion::of::<A>());
        self.ways.extend([ConversionFunction::new(there), ConversionFunction::new(back)]);
        self
    }

    /// Adds an object, of any version, from which to fill the gaps of a partial one.
    ///
    /// Values made up from the schemas do for most functions. If [`convert`](Self::convert) says that they do not, give
    /// two examples that differ in each required field.
    pub fn example<K: Versioned>(mut self, object: &K) -> Self {
        self.examples.extend(serde_json::to_value(object));
        self
    }

    /// Makes the choices of a [`CrdBuilder`] for the version `K`, such as a bound or the gates that the CRD refuses. A
    /// later call for `K` replaces an earlier one.
    ///
    /// # Panics
    ///
    /// If `K` is not declared.
    #[track_caller]
    pub fn configure_crd<K: Versioned>(
        mut self,
        configure: impl Fn(CrdBuilder<K>) -> CrdBuilder<K> + Send + Sync + 'static,
    ) -> Self {
        let api_version = K::api_version(&());
        match self.all.iter_mut().find(|version| version.api_version == api_version) {
            Some(version) => {
                version.add_rules = Arc::new(move |crd| configure(CrdBuilder::from_definition(crd)).build())
            }
            None => panic!("{api_version} is not among {self:?}"),
        }
        self
    }

    /// The CRD with every version and its rules, which has the API server convert through the webhooks at `address`.
    ///
    /// # Errors
    ///
    /// As [`crd`](super::crd()), for any version. [`configure_crd`](Self::configure_crd) reaches its builder.
    pub fn crd(&self, address: &WebhookAddress) -> Result<CustomResourceDefinition, CrdError> {
        let mut crd = self.definition()?;
        address.annotate(&mut crd.metadata);
        let webhook = WebhookConversion {
            client_config: Some(address.for_conversion()),
            conversion_review_versions: vec!["v1".into()],
        };
        crd.spec.conversion = Some(CustomResourceConversion { strategy: "Webhook".into(), webhook: Some(webhook) });
        Ok(crd)
    }

    /// Converts an object to `api_version`, such as `example.com/v2`, as the webhook does.
    ///
    /// During an apply an API server also sends parts of objects, which lack required fields or those with a default.
    /// The functions then run several times, with different stand-ins for those, and what comes from a stand-in is left
    /// out of the result.
    ///
    /// # Errors
    ///
    /// If either version is not declared, a value does not fit its type, or a function fails.
    pub fn convert(&self, object: Value, api_version: &str) -> Result<Value, ConversionError> {
        let from = object["apiVersion"].as_str().unwrap_or_default();
        if let Some(unknown) = [from, api_version].into_iter().find(|it| self.version(it).is_none()) {
            return Err(ConversionError(format!("{unknown:?} is not among {self:?}")));
        }
        let schemas = self.all.iter().map(|version| (&*version.api_version, &version.schema)).collect();
        let routes = Routes { ways: &self.ways, schemas, examples: &self.examples, takes_parts: true };
        routes.convert(object, api_version).map_err(ConversionError)
    }

    /// The CRD without its conversion.
    pub(crate) fn definition(&self) -> Result<CustomResourceDefinition, CrdError> {
        self.all.iter().try_fold(self.merged.clone(), |crd, version| (version.add_rules)(crd))
    }

    /// Has a server or a fake cluster serve the kind.
    #[cfg(feature = "server")]
    pub(crate) fn add_to(&self, config: &mut Config) -> Result<(), DefinitionError> {
        let (spec, versions) = (&self.merged.spec, self.clone());
        let other_rules =
            Arc::new(move |new: &Value, old: Option<&Value>, cx: &Context| versions.check_others(new, old, cx));
        for version in &self.all {
            config.own_kinds.push((version.own_kind)(&*version.add_rules)?.held_to(other_rules.clone()));
        }
        config.conversions.push(Conversion::new(
            &spec.group,
            &spec.names.kind,
            self.ways.clone(),
            self.examples.clone(),
        ));
        Ok(())
    }

    pub(crate) fn all(&self) -> &[ErasedVersion] {
        &self.all
    }

    fn version(&self, api_version: &str) -> Option<&ErasedVersion> {
        self.all.iter().find(|version| version.api_version == api_version)
    }

    /// What the other versions have against a write that its own version has prepared and passed.
    pub(crate) fn check_others(&self, new: &Value, old: Option<&Value>, cx: &Context) -> Vec<FieldError> {
        let Some(written) = new["apiVersion"].as_str().and_then(|it| self.version(it)) else { return Vec::new() };
        let mut all = Vec::new();
        for other in self.all.iter().filter(|other| other.api_version != written.api_version) {
            let convert = |object: &Value| self.convert(object.clone(), &other.api_version);
            let stored = old.map(convert).transpose();
            let check = |new: &Value| match (convert(new), &stored) {
                (Ok(new), stored) => (other.check)(&new, stored.iter().flatten().next(), cx),
                (Err(_), Err(_)) => Vec::new(),
                // Stored, it would fail every list in that version.
                (Err(error), Ok(_)) => vec![FieldError::forbidden("", error.to_string())],
            };
            let mut errors = check(new);
            if let Some(rewritten) = old.filter(|_| !errors.is_empty()).and_then(|old| (written.rewritten)(old, cx)) {
                ratchet::remove(&mut errors, &check(&rewritten));
            }
            for error in errors.iter_mut().filter(|error| !error.path.as_str().is_empty()) {
                error.detail = format!("{} (as {})", error.detail, other.api_version).trim_start().to_owned();
            }
            all.append(&mut errors);
        }
        all
    }
}

impl fmt::Debug for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.all.iter().map(|version| &*version.api_version));
        write!(f, "Versions({}: {})", self.merged.spec.names.kind, names.join(", "))
    }
}
