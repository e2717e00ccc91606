//! The choices about a CRD that tags cannot make.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResourceExt, Resource};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::error::{Caveat, CaveatKind, CrdError};
use super::guard::Guard;
use super::probe::Probe;
use super::sample::{self, Samples};
use super::schema;
use crate::derived::{Declarations, IdleTag, Purpose, Wire, unlinked_part, warn};
use crate::equality::{Form, Selection, Tape, WireStep};
use crate::{Context, Tracked};

/// Builds the CRD of [`crd`](super::crd) where that needs help, and lists where it differs from the strategy.
///
/// Fields are given as errors spell them, in the names of the wire.
///
/// ```
/// use k8s_openapi::api::core::v1::EnvVar;
/// use serde::{Deserialize, Serialize};
/// use strategy_core::kube::{CaveatKind, CrdBuilder};
/// use strategy_core::prelude::*;
///
/// #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Task", namespaced)]
/// #[strategy(immutable(metadata.labels["team"]))]
/// struct TaskSpec {
///     #[strategy(key(name), immutable([..].value))]
///     env: Vec<EnvVar>,
/// }
///
/// let builder = CrdBuilder::<Task>::new()
///     .bound("spec.env", 64)
///     .bound("spec.env[..].value", 4096)
///     .leave_to_webhook("metadata.labels[team]");
/// assert!(serde_json::to_string(&builder.build()?)?.contains(r#""maxItems":64"#));
/// assert_eq!(builder.caveats()?[0].kind, CaveatKind::LeftToWebhook);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct CrdBuilder<S> {
    choices: Choices,
    strategy: std::marker::PhantomData<fn() -> S>,
}

/// Apart from the builder, so that what reads it is compiled once.
#[derive(Clone, Debug)]
struct Choices {
    definition: CustomResourceDefinition,
    example: Value,
    gates: Option<Context>,
    bounds: Vec<(String, u32)>,
    left_to_webhook: Vec<String>,
}

impl<S> std::fmt::Debug for CrdBuilder<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CrdBuilder").field(&self.choices).finish()
    }
}

impl<S: Tracked<Object: CustomResourceExt + Resource<DynamicType = ()> + Serialize + DeserializeOwned>> Default
    for CrdBuilder<S>
{
    fn default() -> Self {
        Self::new()
    }
}

impl<S: Tracked<Object: Resource<DynamicType = ()> + Serialize + DeserializeOwned>> CrdBuilder<S> {
    /// Starts from kube's CRD of the type.
    pub fn new() -> Self
    where
        S::Object: CustomResourceExt,
    {
        Self::from_definition(S::Object::crd())
    }

    /// Starts from a definition of your own. The rules go into the version of the strategy's type.
    pub fn from_definition(definition: CustomResourceDefinition) -> Self {
        let choices =
            Choices { definition, example: Value::Null, gates: None, bounds: Vec::new(), left_to_webhook: Vec::new() };
        Self { choices, strategy: std::marker::PhantomData }
    }

    /// Needed only if a field takes less than its schema says, such as a string that must parse as a socket address.
    pub fn example(mut self, example: &S::Object) -> Self {
        self.choices.example = serde_json::to_value(example).unwrap_or_default();
        self
    }

    /// Refuses new use of the gates that are off in `cx`, as [`crd_with`](super::crd_with) does.
    pub fn gates(mut self, cx: &Context) -> Self {
        self.choices.gates = Some(cx.clone());
        self
    }

    /// Sets the `maxItems`, `maxProperties` or `maxLength` of a field, also inside a type of another crate.
    pub fn bound(mut self, field: &str, most: u32) -> Self {
        self.choices.bounds.push((field.to_owned(), most));
        self
    }

    /// Writes no rule for a field that the CRD cannot guard.
    pub fn leave_to_webhook(mut self, field: &str) -> Self {
        self.choices.left_to_webhook.push(field.to_owned());
        self
    }

    /// The CRD with its rules.
    ///
    /// # Errors
    ///
    /// If CEL cannot say what a tag says, or only at a cost that an API server refuses, or if a tag does nothing.
    pub fn build(&self) -> Result<CustomResourceDefinition, CrdError> {
        self.guard().map(|(crd, _)| crd)
    }

    /// Each place where the CRD does not give the strategy's verdict.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build).
    pub fn caveats(&self) -> Result<Vec<Caveat>, CrdError> {
        self.guard().map(|(_, caveats)| caveats)
    }

    fn guard(&self) -> Result<(CustomResourceDefinition, Vec<Caveat>), CrdError> {
        self.choices.guard(&S::Object::version(&()), read::<S>, round_trip::<S::Object>, &|root| {
            // Only serde knows the wire names inside types that do not derive, and only those that a value has.
            let Samples { objects, left_out } = sample::full::<S::Object>(root, &self.choices.example);
            let samples: Vec<_> = objects.iter().collect();
            let [rules, gates, tracking] =
                [Purpose::Rules, Purpose::Gates, Purpose::Overview].map(|it| Declarations::of::<S>(it, &samples));
            let unlinked = objects.iter().filter_map(unlinked_part::<S::Tagged>);
            let idle = unlinked.chain(tracking.idle).chain(gates.idle.iter().cloned()).collect();
            Sampled { rules, gates, idle, left_out, has_objects: !objects.is_empty() }
        })
    }
}

fn read<S: Tracked<Object: DeserializeOwned>>(object: Value, path: &[WireStep]) -> Option<Vec<u8>> {
    let object = serde_json::from_value(object).ok()?;
    Some(Tape::of(&Wire::<S>(&object), &Selection::of([path]), Form::comparing(S::EXACT)).bytes().to_vec())
}

fn round_trip<T: Serialize + DeserializeOwned>(object: Value) -> Option<Value> {
    serde_json::to_value(serde_json::from_value::<T>(object).ok()?).ok()
}

/// What objects made up from the schema showed.
struct Sampled {
    rules: Declarations,
    gates: Declarations,
    idle: Vec<IdleTag>,
    left_out: Option<String>,
    has_objects: bool,
}

impl Sampled {
    fn check(&self, declarations: &Declarations) -> Result<(), CrdError> {
        let has_tags = !(declarations.rules.is_empty() && declarations.gated.is_empty());
        match (self.left_out.clone(), &declarations.unnamed) {
            (Some(cause), _) if declarations.depends_on_samples || (has_tags && !self.has_objects) => {
                Err(CrdError::NeedsExample { cause })
            }
            (_, Some(field)) => {
                Err(CrdError::NeedsExample { cause: format!("serde did not write {}", WireStep::spell(field)) })
            }
            _ => Ok(()),
        }
    }
}

impl Choices {
    fn guard(
        &self,
        version: &str,
        read: fn(Value, &[WireStep]) -> Option<Vec<u8>>,
        round_trip: fn(Value) -> Option<Value>,
        sample: &dyn Fn(&schema::Schema) -> Sampled,
    ) -> Result<(CustomResourceDefinition, Vec<Caveat>), CrdError> {
        let mut crd = self.definition.clone();
        let own = crd.spec.versions.iter_mut().find(|it| it.name == version);
        let root = own.and_then(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
        let root = root.ok_or_else(|| CrdError::NoSchema { version: version.into() })?;
        for (field, most) in &self.bounds {
            if !schema::bound(root, field, (*most).into()) {
                return Err(CrdError::UnknownField {
                    field: field.clone(),
                    cause: "is no list, map or string of the schema",
                });
            }
        }

        let sampled = sample(root);
        if let Some(IdleTag { field, cause, .. }) =
            sampled.rules.idle.iter().chain(sampled.idle.iter().filter(|it| it.is_error)).next()
        {
            return Err(CrdError::IdleTag { field: field.clone(), cause: cause.clone() });
        }
        sampled.check(&sampled.rules)?;

        let mut guard = Guard::new(root, &sampled.rules, &self.left_to_webhook);
        guard.add_keys_and_lengths()?;
        let shaped = guard.schema().clone();
        let probe = Probe { root: &shaped, example: &self.example, read, round_trip, subject: &[] };
        guard.add_rules(probe)?;
        if let Some(cx) = self.gates.as_ref().filter(|cx| sampled.gates.gated.iter().any(|it| !cx.is_enabled(it.gate)))
        {
            sampled.check(&sampled.gates)?;
            guard.add_gates(probe, &sampled.gates.gated, cx)?;
        }
        let mut caveats = guard.finish()?;
        for tag in &sampled.idle {
            warn(tag);
            let caveat = Caveat { kind: CaveatKind::IdleTag, field: tag.field.clone(), detail: tag.cause.clone() };
            if !caveats.contains(&caveat) {
                caveats.push(caveat);
            }
        }
        Ok((crd, caveats))
    }
}
