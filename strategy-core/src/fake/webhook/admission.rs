//! Admission webhooks, as one link of the admission chain.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::join_all;
use kube::core::Status;
use kube::core::response::StatusSummary;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::registered::{AdmissionWebhook, GROUP};
use super::transport::{Endpoint, Unreachable};
use crate::fake::Controls;
use crate::fake::connection::ADMIN;
use crate::patch::JsonPatch;
use crate::registry::{Admitted, ApiError, Attributes, Plugin};

pub(in crate::fake) struct WebhookAdmission {
    pub controls: Arc<Controls>,
    /// The plugins before this one, which get another look at an object that a webhook has changed.
    pub ahead: Vec<Arc<dyn Plugin>>,
}

impl Plugin for WebhookAdmission {
    /// A webhook never guards the objects that register it, so a broken one can always be removed.
    fn handles(&self, request: &Attributes<'_>) -> bool {
        self.controls.webhooks.registered.may_have_any()
            && !request.caller.within_server
            && request.target.resource.group != GROUP
    }

    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a mut Value) -> Admitted<'a, bool> {
        Box::pin(async move {
            let webhooks = &self.controls.webhooks.registered.get(request.registry).await?.mutating;
            // Of those that may be called again: the ones that have seen the object as it is, and the ones that have not.
            let (mut current, mut behind) = (BTreeSet::new(), BTreeSet::new());
            let mut changed = false;
            for is_repeat in [false, true] {
                if is_repeat && changed && request.mutate(&self.ahead, object).await? {
                    behind.append(&mut current);
                }
                for (index, webhook) in webhooks.iter().enumerate() {
                    if is_repeat && !behind.contains(&index) {
                        continue;
                    }
                    let Some(call) = self.prepare(webhook, request, object).await? else { continue };
                    if let Some(patched) = call.mutate().await? {
                        request.take_over(patched, object).await?;
                        behind.append(&mut current);
                        changed = true;
                    }
                    current.extend(webhook.is_reinvoked.then_some(index));
                }
            }
            Ok(changed)
        })
    }

    fn validate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a Value) -> Admitted<'a, ()> {
        Box::pin(async move {
            let registered = self.controls.webhooks.registered.get(request.registry).await?;
            for policy in &registered.policies {
                let [constraints, binding] = &policy.criteria;
                if let (Ok(Some(_)), Ok(Some(_))) =
                    (constraints.select(request, object).await, binding.select(request, object).await)
                {
                    let name = &policy.name;
                    request.warn(format!(
                        "ValidatingAdmissionPolicy {name:?} matches and is not run: the fake runs no policy"
                    ));
                }
            }
            let mut calls = Vec::new();
            for webhook in &registered.validating {
                calls.extend(self.prepare(webhook, request, object).await?);
            }
            join_all(calls.iter().map(|call| call.send(false)))
                .await
                .into_iter()
                .try_for_each(|verdict| verdict.map(drop))
        })
    }
}

impl WebhookAdmission {
    /// `None` if the webhook is not to be called.
    async fn prepare<'a>(
        &'a self,
        webhook: &'a AdmissionWebhook,
        request: &'a Attributes<'a>,
        object: &Value,
    ) -> Result<Option<WebhookCall<'a>>, ApiError> {
        let endpoint = Endpoint::find(&self.controls, &webhook.client);
        let matched = match_request(webhook, request, object).await;
        match (endpoint, matched) {
            (_, Ok(None)) => Ok(None),
            (Ok(endpoint), Ok(Some(asked))) => Ok(Some(WebhookCall { webhook, request, endpoint, asked })),
            (Ok(_) | Err(Unreachable::Failed(_)), Err(error)) => Err(error),
            (Err(unreachable), _) => {
                let cause = unreachable.cause();
                request.warn(format!("webhook {:?} matches and is not run: {cause}", webhook.name));
                if matches!(unreachable, Unreachable::Off) { Ok(None) } else { fail(webhook, cause) }
            }
        }
    }
}

/// The `request` of the review, if the write is one for this webhook.
async fn match_request(
    webhook: &AdmissionWebhook,
    request: &Attributes<'_>,
    object: &Value,
) -> Result<Option<Value>, ApiError> {
    let Some(resource) = webhook.criteria.select(request, object).await? else { return Ok(None) };
    let mut asked = request.describe(&resource, object).await?;
    if request.caller.user.is_none() {
        asked["userInfo"] = json!(**ADMIN);
    }
    if webhook.conditions.is_empty() {
        return Ok(Some(asked));
    }
    let mut variables = json!({"object": asked["object"].take(), "oldObject": asked["oldObject"].take()});
    variables["request"] = asked.clone();
    let mut failures = Vec::new();
    for (name, condition) in &webhook.conditions {
        match condition.as_ref().map_err(String::clone).and_then(|condition| condition.holds(&variables)) {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(why) => failures.push(format!("match condition {name:?} of webhook {:?} failed: {why}", webhook.name)),
        }
        // Kubernetes would have refused to register it, or knows more than we do.
        if condition.is_err() {
            request
                .warn(format!("webhook {:?} is not run: its match condition {name:?} does not compile", webhook.name));
        }
    }
    if !failures.is_empty() {
        let refusal = ApiError::forbidden(&request.target.resource, request.name, failures.join(", "));
        return if webhook.fails_open { Ok(None) } else { Err(refusal) };
    }
    (asked["object"], asked["oldObject"]) = (variables["object"].take(), variables["oldObject"].take());
    Ok(Some(asked))
}

/// What the failure policy makes of a call that got no usable answer.
fn fail<T>(webhook: &AdmissionWebhook, cause: &str) -> Result<Option<T>, ApiError> {
    let failure = format!("failed calling webhook {:?}: {cause}", webhook.name);
    tracing::warn!(failure, ignored = webhook.fails_open);
    if webhook.fails_open { Ok(None) } else { Err(ApiError::internal(failure)) }
}

struct WebhookCall<'a> {
    webhook: &'a AdmissionWebhook,
    request: &'a Attributes<'a>,
    endpoint: Endpoint<'a>,
    /// The `request` of the review.
    asked: Value,
}

/// The `response` of a review. As in Go, a null is an absent field.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WebhookVerdict {
    uid: Option<String>,
    allowed: Option<bool>,
    status: Option<Map<String, Value>>,
    patch: Option<GoBytes>,
    patch_type: Option<String>,
    warnings: Option<Vec<String>>,
}

/// Go reads both. kube writes the second.
#[derive(Deserialize)]
#[serde(untagged, expecting = "the patch must be in base64")]
enum GoBytes {
    Base64(k8s_openapi::ByteString),
    List(Vec<u8>),
}

impl WebhookVerdict {
    fn patch(&self) -> Option<&[u8]> {
        let (GoBytes::Base64(k8s_openapi::ByteString(patch)) | GoBytes::List(patch)) = self.patch.as_ref()?;
        Some(&patch[..]).filter(|patch| !patch.is_empty())
    }
}

impl WebhookCall<'_> {
    /// Returns the object, if the webhook changed it.
    async fn mutate(&self) -> Result<Option<Value>, ApiError> {
        let Some(patch) = self.send(true).await? else { return Ok(None) };
        let operations = match serde_json::from_slice::<Option<Vec<Value>>>(&patch) {
            Ok(operations) => operations.unwrap_or_default(),
            Err(error) => {
                return fail(self.webhook, &format!("received undecodable patch in webhook response: {error}"));
            }
        };
        if operations.is_empty() {
            return Ok(None);
        }
        let object = &self.asked["object"];
        let unusable = |why: &dyn std::fmt::Display| {
            ApiError::internal(format_args!(
                "the patch of admission webhook {:?} does not apply: {why}",
                self.webhook.name
            ))
        };
        if object.is_null() {
            return Err(unusable(&"a deletion has no object to change"));
        }
        let patched = JsonPatch::parse(operations.into()).and_then(|patch| patch.apply(object.clone()));
        let patched = patched.map_err(|error| unusable(&error))?;
        if patched.is_object() {
            Ok((patched != *object).then_some(patched))
        } else {
            Err(unusable(&"it leaves no object"))
        }
    }

    /// Returns the patch of a webhook that allows the write.
    async fn send(&self, mutating: bool) -> Result<Option<Vec<u8>>, ApiError> {
        let uid = uuid::Uuid::new_v4().to_string();
        let mut review = json!({"apiVersion": self.webhook.review_version, "kind": "AdmissionReview"});
        review["request"] = self.asked.clone();
        review["request"]["uid"] = uid.as_str().into();
        let answer = self.endpoint.post(&review, self.webhook.timeout).await;
        let verdict = match answer.and_then(|answer| self.verify(&answer, &uid, mutating)) {
            Ok(verdict) => verdict,
            Err(cause) => return fail(self.webhook, &cause),
        };
        verdict.warnings.iter().flatten().for_each(|text| self.request.warn(text));
        if verdict.allowed != Some(true) {
            return Err(self.denial(verdict.status.unwrap_or_default()));
        }
        Ok(verdict.patch().map(<[u8]>::to_vec))
    }

    fn verify(&self, answer: &Value, uid: &str, mutating: bool) -> Result<WebhookVerdict, String> {
        let response = answer.get("response").filter(|it| !it.is_null()).ok_or("webhook response was absent")?;
        let verdict =
            WebhookVerdict::deserialize(response).map_err(|error| format!("its answer is malformed: {error}"))?;
        let version = &self.webhook.review_version;
        let (has_patch, patch_type) = (verdict.patch().is_some(), verdict.patch_type.as_deref());
        let fault = match () {
            () if version.ends_with("beta1") => return Ok(verdict),
            () if verdict.uid.as_deref() != Some(uid) => {
                format!("expected response.uid={uid:?}, got {}", response["uid"])
            }
            () if answer["apiVersion"] != *version || answer["kind"] != "AdmissionReview" => {
                format!("expected an AdmissionReview of {version}, got {} of {}", answer["kind"], answer["apiVersion"])
            }
            () if !mutating && (has_patch || patch_type.is_some()) => {
                "a validating webhook may not return a patch".into()
            }
            () if has_patch != patch_type.is_some() => "response.patch and response.patchType go together".into(),
            () if patch_type.is_some_and(|it| it != "JSONPatch") => "response.patchType must be JSONPatch".into(),
            () => return Ok(verdict),
        };
        Err(fault)
    }

    fn denial(&self, mut sent: Map<String, Value>) -> ApiError {
        sent.remove("status");
        let mut status = Status::deserialize(Value::from(sent)).unwrap_or_default();
        let denied = format!("admission webhook {:?} denied the request", self.webhook.name);
        status.message = match (&*status.message, &*status.reason) {
            ("", "") => format!("{denied} without explanation"),
            ("", why) | (why, _) => format!("{denied}: {why}"),
        };
        (status.code, status.status) = (status.code.max(400), Some(StatusSummary::Failure));
        status.metadata.get_or_insert_default();
        status.into()
    }
}
