//! Conversion webhooks.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use serde::Deserialize;
use serde_json::{Value, json};

use super::registered::review_version;
use super::transport::Endpoint;
use crate::fake::Controls;
use crate::json::{items, text};
use crate::lifecycle::metadata::{validate_annotations, validate_labels};
use crate::registry::{ConversionWebhook, ConversionWebhooks};

const TIMEOUT: Duration = Duration::from_secs(30);
const KIND: &str = "ConversionReview";

pub(in crate::fake) fn conversion_webhooks(controls: Arc<Controls>) -> ConversionWebhooks {
    Box::new(move |crd| {
        let webhook = &crd["spec"]["conversion"]["webhook"];
        Arc::new(DefinedWebhook {
            controls: controls.clone(),
            client: WebhookClientConfig::deserialize(&webhook["clientConfig"]).unwrap_or_default(),
            review_version: format!("apiextensions.k8s.io/{}", review_version(&webhook["conversionReviewVersions"])),
        })
    })
}

struct DefinedWebhook {
    controls: Arc<Controls>,
    client: WebhookClientConfig,
    review_version: String,
}

impl ConversionWebhook for DefinedWebhook {
    fn convert<'a>(&'a self, mut object: Value, to: &'a str) -> BoxFuture<'a, Result<Value, String>> {
        Box::pin(async move {
            // What a create starts from has nothing to convert.
            if let Some(fields) =
                object.as_object_mut().filter(|it| it.keys().all(|key| key == "apiVersion" || key == "kind"))
            {
                fields.insert("apiVersion".into(), to.into());
                return Ok(object);
            }
            self.call(&object, to).await.map_err(|cause| {
                let [from, kind] = ["apiVersion", "kind"].map(|field| text(&object[field]));
                format!("conversion webhook for {from}, Kind={kind} failed: {cause}")
            })
        })
    }
}

impl DefinedWebhook {
    async fn call(&self, object: &Value, to: &str) -> Result<Value, String> {
        let endpoint = Endpoint::find(&self.controls, &self.client).map_err(|why| why.cause().to_owned())?;
        let (uid, version) = (uuid::Uuid::new_v4().to_string(), &self.review_version);
        let request = json!({"uid": uid, "desiredAPIVersion": to, "objects": [object]});
        let answer = endpoint.post(&json!({"apiVersion": version, "kind": KIND, "request": request}), TIMEOUT).await?;
        let response = answer.get("response").filter(|it| !it.is_null()).ok_or("no response provided")?;
        if !version.ends_with("beta1") {
            expect("apiVersion", &answer["apiVersion"], version)?;
            expect("kind", &answer["kind"], KIND)?;
            expect("response.uid", &response["uid"], &uid)?;
        }
        let result = &response["result"];
        if result["status"] != "Success" {
            let message = Some(text(&result["message"])).filter(|message| !message.is_empty());
            return Err(message.unwrap_or("response.result.status is not Success").to_owned());
        }
        match items(&response["convertedObjects"]) {
            [converted] => restore_metadata(object, converted.clone(), to),
            others => Err(format!("it returned {} objects, expected 1", others.len())),
        }
    }
}

/// Of the metadata only labels and annotations may change. A new identity is an error, and the rest is put back.
fn restore_metadata(original: &Value, mut converted: Value, to: &str) -> Result<Value, String> {
    expect("the object's apiVersion", &converted["apiVersion"], to)?;
    expect("the object's kind", &converted["kind"], text(&original["kind"]))?;
    for field in ["name", "namespace", "uid"] {
        expect(&format!("metadata.{field}"), &converted["metadata"][field], text(&original["metadata"][field]))?;
    }
    let sent = converted["metadata"].as_object().ok_or("missing metadata in converted object")?;
    let (mut metadata, mut errors) = (original["metadata"].as_object().cloned().unwrap_or_default(), Vec::new());
    for field in ["labels", "annotations"] {
        let Some(map) = sent.get(field).filter(|map| !map.is_null()) else {
            metadata.remove(field);
            continue;
        };
        if metadata.insert(field.into(), map.clone()).as_ref() != Some(map) {
            let (path, validate) =
                (format!("metadata.{field}"), if field == "labels" { validate_labels } else { validate_annotations });
            validate(&path, &Deserialize::deserialize(map).map_err(|error| format!("{path}: {error}"))?, &mut errors);
        }
    }
    converted["metadata"] = metadata.into();
    errors.first().map_or(Ok(converted), |error| Err(error.to_string()))
}

fn expect(what: &str, actual: &Value, expected: &str) -> Result<(), String> {
    if text(actual) == expected { Ok(()) } else { Err(format!("expected {what} to be {expected:?}, got {actual}")) }
}
