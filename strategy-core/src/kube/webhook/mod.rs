//! A strategy as an admission webhook.

mod address;
mod configuration;
mod listen;
mod mutation;
mod service;
mod several;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use kube::Resource;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, Operation};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::address::WebhookAddress;
pub use self::listen::Listening;
use self::service::AdmissionStep;
pub(super) use self::several::Admission;
pub use self::several::Webhooks;
use super::Versions;
use crate::lifecycle::{Rules, Static};
use crate::overlay::fit::{self, JsonWrite, TypedWrite};
use crate::{Context, Dropped, Error, FieldError, FieldPath, StatusOf, Strategy};

/// Runs a strategy for a real API server: its gates and prepare hooks as a mutating webhook, and its validation and
/// warnings as a validating one.
///
/// Call [`mutate`](Self::mutate) and [`validate`](Self::validate) from your own handlers, or serve the webhook as a
/// tower service, alone or among other [`Webhooks`]. [`configurations`](Self::configurations) registers it. It has no side effects, so a dry run gets the
/// same answer.
///
/// ```
/// use k8s_openapi::api::core::v1::ConfigMap;
/// use serde_json::json;
/// use strategy_core::{kube::Webhook, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = ConfigMap, immutable(data["owner"]))]
/// struct Settings;
///
/// let map = |owner| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}, "data": {"owner": owner}});
/// let request = serde_json::from_value(json!({
///     "uid": "1", "operation": "UPDATE", "userInfo": {}, "name": "settings",
///     "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
///     "resource": {"group": "", "version": "v1", "resource": "configmaps"},
///     "oldObject": map("ann"), "object": map("bob"),
/// }))?;
/// let response = Webhook::<Settings>::default().validate(&request);
/// assert!(!response.allowed && response.result.message.contains("data[owner]"));
/// # Ok::<(), serde_json::Error>(())
/// ```
pub struct Webhook<S> {
    cx: Context,
    /// The other versions of the kind, whose rules hold too.
    versions: Option<Arc<Versions>>,
    strategy: PhantomData<fn() -> S>,
}

/// Each gate is at its default.
impl<S> Default for Webhook<S> {
    fn default() -> Self {
        Self { cx: Context::default(), versions: None, strategy: PhantomData }
    }
}

impl<S> Clone for Webhook<S> {
    fn clone(&self) -> Self {
        Self { cx: self.cx.clone(), versions: self.versions.clone(), strategy: PhantomData }
    }
}

impl<S> fmt::Debug for Webhook<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").field("cx", &self.cx).finish()
    }
}

/// A create or an update, with its objects as the API server sent them.
struct ReviewedWrite {
    new: Value,
    old: Option<Value>,
    is_status: bool,
    cx: Context,
}

impl<S, K> Webhook<S>
where
    S: Strategy<Object = K>,
    K: Resource<DynamicType = ()> + Clone + Serialize + DeserializeOwned,
{
    /// A webhook that runs the strategy with the gates of `cx`.
    #[must_use]
    pub fn new(cx: Context) -> Self {
        Self { cx, ..Self::default() }
    }

    /// Drops gated fields, with a warning for each, and runs the prepare hooks.
    ///
    /// The patch leaves alone the fields that the Rust type does not know, and the generation and the reset of status,
    /// which are the API server's. An object that does not fit the type is refused.
    ///
    /// An API server may call it twice for one write, so a hook must leave its own result as it is. On create the object
    /// has no uid yet, and under `generateName` no name.
    #[must_use]
    pub fn mutate(&self, request: &AdmissionRequest<DynamicObject>) -> AdmissionResponse {
        self.answer(request, |write, response| {
            let Some(typed) = write.read::<S>()? else { return Ok(response) };
            let (patch, dropped) = if write.is_status {
                mutation::patch::<StatusOf<S>>(&write, S::STATUS, typed)?
            } else {
                mutation::patch::<S>(&write, S::STATUS, typed)?
            };
            let response = with_warnings(response, dropped.iter().map(Dropped::to_string).collect());
            if patch.is_empty() { Ok(response) } else { response.with_patch(patch).map_err(bad_request) }
        })
    }

    /// Refuses an invalid object with all its field errors, and passes a valid one with the strategy's warnings.
    ///
    /// An object that was stored before the webhook may not fit the Rust type. It can still be mended, finalized and
    /// given a status, with a warning about what was not compared.
    #[must_use]
    pub fn validate(&self, request: &AdmissionRequest<DynamicObject>) -> AdmissionResponse {
        self.answer(request, |write, response| {
            let write = &ReviewedWrite { new: write.of::<S>().effective(), ..write };
            let Some(TypedWrite { new, old, mended, .. }) = write.read::<S>()? else {
                return Ok(with_warnings(response, vec![fit::not_compared(&FieldPath::default())]));
            };
            let (mut errors, mut warnings) = if write.is_status {
                check::<StatusOf<S>>(&new, old.as_ref(), &write.cx)
            } else {
                check::<S>(&new, old.as_ref(), &write.cx)
            };
            let name = write.name();
            if S::VALIDATES_NAME && write.old.is_none() && !name.is_empty() {
                errors.extend(S::validate_name(name).err().map(|why| FieldError::invalid("metadata.name", name, why)));
            }
            if let Some(versions) = self.versions.as_ref().filter(|_| errors.is_empty()) {
                errors = versions.check_others(&write.new, write.old.as_ref(), &write.cx);
            }
            warnings.extend(mended.iter().map(fit::not_compared));
            if errors.is_empty() { Ok(with_warnings(response, warnings)) } else { Err(write.invalid(errors)) }
        })
    }

    fn decide(&self, step: AdmissionStep, request: &AdmissionRequest<DynamicObject>) -> AdmissionResponse {
        match step {
            AdmissionStep::Mutate => self.mutate(request),
            AdmissionStep::Validate => self.validate(request),
        }
    }

    fn answer(
        &self,
        request: &AdmissionRequest<DynamicObject>,
        decide: impl FnOnce(ReviewedWrite, AdmissionResponse) -> Result<AdmissionResponse, Error>,
    ) -> AdmissionResponse {
        let mut response = AdmissionResponse::from(request);
        let outcome = self.write_of(request).and_then(|write| write.map(|it| decide(it, response.clone())).transpose());
        match outcome {
            Ok(decided) => decided.unwrap_or(response),
            Err(error) => {
                let status = json!(error.to_status(&K::group(&()), &K::kind(&())));
                response.result = serde_json::from_value(status).unwrap_or_default();
                response.allowed = false;
                response
            }
        }
    }

    /// `None` for the requests that a strategy has no say in: deletes, and subresources other than status.
    fn write_of(&self, request: &AdmissionRequest<DynamicObject>) -> Result<Option<ReviewedWrite>, Error> {
        let subresource = request.sub_resource.as_deref().unwrap_or_default();
        if matches!(request.operation, Operation::Delete | Operation::Connect) || !["", "status"].contains(&subresource)
        {
            return Ok(None);
        }
        let (sent, own) = (format!("{} {}", request.kind.api_version(), request.kind.kind), Self::type_name());
        if sent != own {
            return Err(bad_request(format_args!("this webhook is for {own}, not {sent}")));
        }
        let given = |object: &Option<DynamicObject>, field| {
            to_json(object.as_ref().ok_or_else(|| bad_request(format_args!("the request has no {field}")))?)
        };
        let is_update = request.operation == Operation::Update;
        Ok(Some(ReviewedWrite {
            new: given(&request.object, "object")?,
            old: is_update.then(|| given(&request.old_object, "oldObject")).transpose()?,
            is_status: subresource == "status",
            cx: self.cx.clone().with_namespace(request.namespace.clone().unwrap_or_default()),
        }))
    }

    fn type_name() -> String {
        format!("{} {}", K::api_version(&()), K::kind(&()))
    }
}

impl ReviewedWrite {
    fn read<S: Strategy<Object: DeserializeOwned>>(&self) -> Result<Option<TypedWrite<S::Object>>, Error> {
        self.of::<S>().read().map_err(|error| self.invalid(vec![*error]))
    }

    fn of<S: Strategy>(&self) -> JsonWrite<'_> {
        JsonWrite { new: &self.new, old: self.old.as_ref(), status: S::STATUS, is_status: self.is_status }
    }

    fn name(&self) -> &str {
        self.new["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn invalid(&self, errors: Vec<FieldError>) -> Error {
        Error::invalid(self.name(), errors)
    }
}

fn check<S: Strategy>(new: &S::Object, old: Option<&S::Object>, cx: &Context) -> (Vec<FieldError>, Vec<String>) {
    let mut errors = Static::<S>::RULES.validate(new, old, cx);
    if let Some(old) = old {
        Static::<S>::RULES.excuse(&mut errors, new, old, cx);
    }
    let warnings = if errors.is_empty() { S::warnings(new, old, cx) } else { Vec::new() };
    (errors, warnings)
}

fn to_json(object: &impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(object).map_err(bad_request)
}

fn bad_request(cause: impl fmt::Display) -> Error {
    Error::BadRequest(cause.to_string())
}

fn with_warnings(mut response: AdmissionResponse, warnings: Vec<String>) -> AdmissionResponse {
    // The API server puts each in a header, and drops one that has a control character.
    let warnings: Vec<_> = warnings.iter().map(|warning| warning.replace(char::is_control, " ")).collect();
    response.warnings = Some(warnings).filter(|warnings| !warnings.is_empty());
    response
}
