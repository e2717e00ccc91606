//! Immutable fields as CEL transition rules in a CRD.

mod cost;
mod expression;
mod probe;
pub(crate) mod sample;
pub(crate) mod schema;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps as Schema, ValidationRule,
};
use kube::{CustomResourceExt, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::expression::Comparison;
#[cfg(feature = "server")]
pub(crate) use self::expression::field_path;
use self::probe::Probe;
use crate::equality::WireStep;
use crate::limits::{CEL_RULE_ESTIMATE, CEL_SCHEMA_ESTIMATE};
use crate::{FieldPath, Tracked, derived};

/// Why a CRD cannot enforce a strategy's immutable fields.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CrdError {
    /// CEL cannot say what the strategy says about a field, or not at a cost that an API server accepts.
    #[error("the CRD cannot keep {field} immutable: {cause}; the admission webhook can (strategy_core::kube::Webhook)")]
    #[non_exhaustive]
    Inexpressible {
        /// The immutable field.
        field: FieldPath,
        /// What stands in the way.
        cause: String,
    },
    /// The schema was not enough to make up an object, from which the wire names of its fields are learnt.
    #[error(
        "{cause}; pass strategy_core::kube::add_immutability_rules an example in which the immutable fields are set"
    )]
    #[non_exhaustive]
    NeedsExample {
        /// What could not be made up.
        cause: String,
    },
    /// The definition has no schema for the version of the Rust type.
    #[error("the CRD has no schema for version {version}")]
    #[non_exhaustive]
    NoSchema {
        /// The version, such as `v1`.
        version: String,
    },
}

/// kube's CRD of a type, plus CEL rules with which the API server itself refuses changes to the immutable fields.
///
/// The rules compare as the strategy does, so `1Gi` may become `1024Mi`, and they refuse setting or clearing an optional
/// field. Rules that the type already has stay.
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
/// If CEL cannot say what the strategy says about a field, or only at a cost that an API server may refuse.
pub fn crd<S>() -> Result<CustomResourceDefinition, CrdError>
where
    S: Tracked<Object: CustomResourceExt + Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
{
    add_immutability_rules::<S>(S::Object::crd(), None)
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
    mut crd: CustomResourceDefinition,
    example: Option<&S::Object>,
) -> Result<CustomResourceDefinition, CrdError>
where
    S: Tracked<Object: Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
{
    let name = S::Object::version(&());
    let version = crd.spec.versions.iter_mut().find(|version| version.name == name);
    let schema = version.and_then(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    let schema = schema.ok_or_else(|| CrdError::NoSchema { version: name.into() })?;

    let (root, example) = (schema.clone(), serde_json::to_value(example).unwrap_or_default());
    let probe = Probe { root: &root, example: &example, equal: equal::<S> };
    let mut total_cost = 0;
    for path in immutable_paths::<S>(&root, &example)? {
        let refuse = |cause| CrdError::Inexpressible { field: expression::field_path(&path), cause };
        let Comparison { anchor, rule, field_path, cost } = expression::compare(&probe, &path).map_err(refuse)?;
        total_cost += cost.min(CEL_SCHEMA_ESTIMATE);
        if cost > CEL_RULE_ESTIMATE || total_cost > CEL_SCHEMA_ESTIMATE {
            let cause = "an API server may refuse the cost of the rule, unless the strings, lists and maps in the \
                         field get a low maxLength, maxItems and maxProperties";
            return Err(refuse(cause.into()));
        }
        if rule.len() > cost::RULE_LENGTH {
            return Err(refuse("the rule is too long for an API server".into()));
        }
        let rule =
            ValidationRule { rule, field_path, message: Some("field is immutable".into()), ..Default::default() };
        let host = anchor.iter().try_fold(&mut *schema, |parent, name| parent.properties.as_mut()?.get_mut(name));
        let rules = host.map(|host| host.x_kubernetes_validations.get_or_insert_default());
        if let Some(rules) = rules.filter(|rules| !rules.contains(&rule)) {
            rules.push(rule);
        }
    }
    Ok(crd)
}

fn equal<S: Tracked<Object: DeserializeOwned>>(objects: [Value; 2]) -> Option<bool> {
    let [new, old] = objects.map(|object| serde_json::from_value(object).ok());
    Some(derived::immutable_errors::<S>(&new?, &old?, Vec::new()).is_empty())
}

/// Only serde knows the wire names of nested fields, and only of those that a value has.
fn immutable_paths<S>(schema: &Schema, example: &Value) -> Result<Vec<Vec<WireStep>>, CrdError>
where
    S: Tracked<Object: DeserializeOwned>,
{
    let sample::Samples { objects, left_out } = sample::full::<S::Object>(schema, example);
    let paths = derived::immutable_paths::<S>(&objects.iter().collect::<Vec<_>>());
    let cannot_probe = objects.is_empty() && !paths.included.is_empty();
    match left_out {
        Some(cause) if cannot_probe || paths.depends_on_samples => Err(CrdError::NeedsExample { cause }),
        _ if paths.has_unnamed => {
            Err(CrdError::NeedsExample { cause: "serde did not write an immutable field".into() })
        }
        _ => Ok(paths.included),
    }
}
