//! The tower service.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use k8s_openapi::api::admissionregistration::v1::{ServiceReference, WebhookClientConfig};
use serde_json::{Value, json};
use strategy_core::Context;
use strategy_core::kube::Webhook;
use tower::ServiceExt;

use super::{Engine, engine, request};

async fn send(method: &str, path: &str, body: impl Into<Bytes>) -> (u16, Value) {
    let request = http::Request::builder().method(method).uri(path).body(Full::new(body.into())).unwrap();
    let (head, body) = Webhook::<Engine>::new(Context::default()).oneshot(request).await.unwrap().into_parts();
    (head.status.as_u16(), serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap())
}

fn review() -> Value {
    let request = request(&engine(json!({"turbo": "on", "power": -1})), None);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

#[tokio::test]
async fn the_path_chooses_the_step() {
    let (code, answer) = send("POST", "/engines/mutate?timeout=10s", review().to_string()).await;
    assert_eq!((code, &answer["apiVersion"], &answer["kind"]), (200, &review()["apiVersion"], &review()["kind"]));
    assert_eq!([&answer["response"]["uid"], &answer["response"]["patchType"]], ["42", "JSONPatch"]);

    let (code, answer) = send("POST", "/validate", review().to_string()).await;
    assert_eq!((code, &answer["response"]["status"]["code"]), (200, &json!(422)));
}

#[tokio::test]
async fn a_malformed_review_is_refused_with_a_reason() {
    let deep = format!("{}1{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000));
    for (method, path, body, code, reason) in [
        ("POST", "/other", review().to_string(), 404, "/mutate or /validate"),
        ("GET", "/mutate", String::new(), 405, "POST"),
        ("POST", "/mutate", String::new(), 400, "EOF"),
        ("POST", "/mutate", review().to_string().replace("AdmissionReview", "Pod"), 400, "its kind is \"Pod\""),
        ("POST", "/mutate", review().to_string().replace("\"request\"", "\"other\""), 400, "no request"),
        ("POST", "/mutate", review().to_string().replace("CREATE", "MAKE"), 400, "MAKE"),
        ("POST", "/mutate", review().to_string().replace("\"on\"", &deep), 400, "recursion limit"),
        ("POST", "/mutate", " ".repeat(10 << 20), 413, "larger than"),
    ] {
        let (status, answer) = send(method, path, body).await;
        let message = answer["response"]["status"]["message"].as_str().unwrap();
        assert!(status == code && answer["response"]["allowed"] == false && message.contains(reason), "{answer}");
    }
}

#[tokio::test]
async fn a_damaged_review_always_gets_an_answer() {
    let (mut random, mut answered) = (fastrand::Rng::with_seed(6), [0; 2]);
    for _ in 0..2000 {
        let mut body = review().to_string().into_bytes();
        let at = random.usize(..body.len());
        body[at] = random.choice(*b"{}[]\",:0a-\xff").unwrap();
        let (code, answer) = send("POST", random.choice(["/mutate", "/validate"]).unwrap(), body).await;
        assert!(answer["response"]["allowed"].is_boolean() && [200, 400].contains(&code), "{answer}");
        answered[usize::from(code == 200)] += 1;
    }
    assert!(answered.iter().all(|count| *count > 100), "{answered:?}");
}

#[test]
fn the_configurations_name_the_kind_its_status_and_the_paths() {
    let service = ServiceReference { path: Some("/engines/".into()), ..ServiceReference::default() };
    let client = WebhookClientConfig { service: Some(service), ..WebhookClientConfig::default() };
    let (mutating, validating) = Webhook::<Engine>::configurations("engines.hooks.example.com", &client);
    for (configuration, path) in [(json!(mutating), "/engines/mutate"), (json!(validating), "/engines/validate")] {
        let webhook = &configuration["webhooks"][0];
        assert_eq!(webhook["clientConfig"]["service"]["path"], path);
        assert_eq!(webhook["rules"][0]["resources"], json!(["engines", "engines/status"]));
    }
}
