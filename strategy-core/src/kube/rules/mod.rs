//! Immutable fields as CEL transition rules in a CRD.

mod expression;
mod sample;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps as Schema, ValidationRule,
};
use kube::{CustomResourceExt, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::expression::Comparison;
use crate::equality::WireStep;
use crate::{FieldPath, Tracked, derived};

/// What an API server lets the estimated cost of one rule be, and that of all rules of a schema.
const RULE_COST: u64 = 10_000_000;
const SCHEMA_COST: u64 = 100_000_000;

/// Why a CRD cannot enforce a strategy's immutable fields.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CrdError {
    /// CEL cannot say what the strategy says about a field, or not at a cost that an API server accepts.
    #[error("the CRD cannot keep {field} immutable: {cause}; strategy_core::kube::Webhook can")]
    Inexpressible {
        /// The immutable field.
        field: FieldPath,
        /// What stands in the way.
        cause: String,
    },
    /// The schema was not enough to make up an object, from which the wire names of its fields are learnt.
    #[error("{0}; pass strategy_core::kube::add_immutability_rules an example in which the immutable fields are set")]
    NeedsExample(String),
    /// The definition has no schema for the version of the Rust type.
    #[error("the CRD has no schema for version {0}")]
    NoSchema(String),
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
pub fn crd<S>() -> Result<CustomResourceDefinition, CrdError>
where
    S: Tracked<Object: CustomResourceExt + Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
{
    add_immutability_rules::<S>(S::Object::crd(), None)
}

/// Adds the rules of [`crd`] to a definition of your own, such as one with several versions.
///
/// They go into the version of the strategy's type. An `example` is needed only if a field takes less than its schema
/// says, such as a string that must parse as a URL.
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
    let schema = schema.ok_or_else(|| CrdError::NoSchema(name.into()))?;

    let example = serde_json::to_value(example).unwrap_or_default();
    let paths = immutable_paths::<S>(schema, &example)?;
    let mut total_cost = 0;
    for path in paths {
        let same_to_strategy = |at: &[WireStep], values: [Option<Value>; 2]| {
            let [new, old] =
                values.map(|value| serde_json::from_value(sample::around(schema, &example, at, value)).ok());
            Some(derived::immutable_errors::<S>(&new?, &old?, Vec::new()).is_empty())
        };
        let refuse = |cause| CrdError::Inexpressible { field: expression::field_path(&path), cause };
        let Comparison { anchor, rule, field_path, cost } =
            expression::compare(schema, &path, &same_to_strategy).map_err(refuse)?;
        total_cost += cost.min(SCHEMA_COST);
        if cost > RULE_COST || total_cost > SCHEMA_COST {
            let cause = "an API server would refuse the cost of the rule, unless the strings, lists and maps in the \
                         field get a lower maxLength, maxItems and maxProperties";
            return Err(refuse(cause.into()));
        }
        let rule =
            ValidationRule { rule, field_path, message: Some("field is immutable".into()), ..Default::default() };
        let host = anchor.iter().try_fold(&mut *schema, |parent, name| parent.properties.as_mut()?.get_mut(name));
        let rules = host.map(|host| host.x_kubernetes_validations.get_or_insert_default());
        rules.filter(|rules| !rules.contains(&rule)).into_iter().for_each(|rules| rules.push(rule.clone()));
    }
    Ok(crd)
}

fn immutable_paths<S>(schema: &Schema, example: &Value) -> Result<Vec<Vec<WireStep>>, CrdError>
where
    S: Tracked<Object: DeserializeOwned>,
{
    let full = sample::full::<S::Object>(schema, example).map_err(CrdError::NeedsExample)?;
    Ok(derived::immutable_paths::<S>(&[&full]))
}
