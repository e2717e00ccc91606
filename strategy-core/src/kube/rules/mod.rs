//! A strategy's tags as list keys and CEL rules in a CRD.

mod builder;
mod cost;
mod equality;
mod error;
mod expression;
mod guard;
mod placement;
mod predicate;
mod probe;
pub(crate) mod sample;
pub(crate) mod schema;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResourceExt, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::builder::CrdBuilder;
pub use self::error::{Caveat, CaveatKind, CrdError};
use crate::{Context, Tracked};

/// kube's CRD of a type, plus the list keys and CEL rules with which the API server itself enforces its tags.
///
/// The rules give the strategy's verdict, so `1Gi` may become `1024Mi` in an immutable field. Rules that the type
/// already has stay. [`CrdBuilder`] helps where this fails, and lists the exceptions.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use strategy_core::prelude::*;
///
/// #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Disk", namespaced)]
/// struct DiskSpec {
///     #[strategy(immutable)]
///     zone: String,
/// }
///
/// let crd = strategy_core::kube::crd::<Disk>()?;
/// assert!(serde_json::to_string(&crd)?.contains(r#""rule":"self == oldSelf""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If CEL cannot say what the strategy says about a field, or only at a cost that an API server refuses, or if a tag
/// does nothing.
pub fn crd<S>() -> Result<CustomResourceDefinition, CrdError>
where
    S: Tracked<Object: CustomResourceExt + Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
{
    CrdBuilder::<S>::new().build()
}

/// The CRD of [`crd`], which also refuses new use of the gates that are off in `cx`.
///
/// A CRD cannot drop a field, so the writer gets an error that names the gate. An object that uses a gate already keeps
/// the use of all its fields.
///
/// # Errors
///
/// As [`crd`].
pub fn crd_with<S>(cx: &Context) -> Result<CustomResourceDefinition, CrdError>
where
    S: Tracked<Object: CustomResourceExt + Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
{
    CrdBuilder::<S>::new().gates(cx).build()
}

/// Adds the rules of [`crd`] to a definition of your own, such as one with several versions.
///
/// They go into the version of the strategy's type, so call it once for each served version. An `example` is needed
/// only if a field takes less than its schema says, such as a string that must parse as a socket address.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// # use strategy_core::{kube::add_immutability_rules, prelude::*};
/// # use kube::CustomResourceExt;
/// # #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
/// # #[kube(group = "example.com", version = "v1", kind = "Disk", namespaced)]
/// # struct DiskSpec {
/// #     #[strategy(immutable)]
/// #     zone: String,
/// # }
/// let mut crd = Disk::crd();
/// crd.spec.names.short_names = Some(vec!["dk".into()]);
/// let crd = add_immutability_rules::<Disk>(crd, None)?;
/// assert!(serde_json::to_string(&crd)?.contains("oldSelf"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`crd`], or if the definition lacks the type's version.
pub fn add_immutability_rules<S>(
    crd: CustomResourceDefinition,
    example: Option<&S::Object>,
) -> Result<CustomResourceDefinition, CrdError>
where
    S: Tracked<Object: Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
{
    example.into_iter().fold(CrdBuilder::<S>::from_definition(crd), CrdBuilder::example).build()
}
