//! `Webhooks` on a port.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use rcgen::{CertifiedKey, KeyPair};
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Value, json};
use strategy_core::kube::{Listening, WebhookAddress, Webhooks};
use strategy_core::limits::CONVERSION_REVIEW_BYTES;
use strategy_examples::share;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::{Engine, engine, request};

/// Webhooks on loopback, with their certificate in a folder.
pub struct Mounted {
    listening: Listening,
    folder: TempDir,
    issued: CertifiedKey<KeyPair>,
}

fn issue(folder: &Path) -> CertifiedKey<KeyPair> {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    std::fs::write(folder.join("tls.crt"), issued.cert.pem()).unwrap();
    std::fs::write(folder.join("tls.key"), issued.signing_key.serialize_pem()).unwrap();
    issued
}

impl Mounted {
    pub async fn serve(webhooks: &Webhooks) -> Self {
        let folder = TempDir::new().unwrap();
        let issued = issue(folder.path());
        Self { listening: webhooks.clone().listen((Ipv4Addr::LOCALHOST, 0), &folder).await.unwrap(), folder, issued }
    }

    pub fn address(&self) -> WebhookAddress {
        WebhookAddress::url(&format!("https://{}", self.listening.address())).ca_bundle(self.issued.cert.pem())
    }

    /// Trusts `issued` alone.
    async fn connect(&self) -> io::Result<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.issued.cert.der().clone()).unwrap();
        #[allow(deprecated, reason = "rustls has no other way to take the provider that is built in")]
        let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let socket = TcpStream::connect(self.listening.address()).await?;
        TlsConnector::from(Arc::new(config)).connect(Ipv4Addr::LOCALHOST.into(), socket).await
    }

    async fn send(&self, line: &str, length: usize, body: &str) -> String {
        let mut stream = self.connect().await.unwrap();
        let head = format!("{line} HTTP/1.1\r\nhost: a\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
        stream.write_all([&head, body].concat().as_bytes()).await.unwrap();
        answer(stream).await
    }
}

async fn answer(mut stream: TlsStream<TcpStream>) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

fn webhooks() -> Webhooks {
    Webhooks::default().strategy::<Engine>().versions(&share::versions())
}

fn review(request: Value) -> String {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string()
}

fn conversion(to: &str, object: Value) -> String {
    let request = json!({"uid": "7", "desiredAPIVersion": to, "objects": [object]});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request}).to_string()
}

#[tokio::test]
async fn one_port_answers_for_every_kind_and_names_what_it_cannot_do() {
    let mounted = Mounted::serve(&webhooks()).await;
    let invalid = request(&engine(json!({"power": -1, "turbo": "on"})), None);
    let share = |server| json!({"apiVersion": "example.com/v1alpha1", "kind": "Share", "spec": {"server": server, "size": "1"}});
    for (line, body, code, text) in [
        ("GET /healthz", String::new(), 200, "ok"),
        ("POST /mutate", review(invalid.clone()), 200, "Turbo is off"),
        ("POST /validate", review(invalid.clone()), 200, "must not be negative"),
        ("POST /validate", review(invalid).replace("Engine", "Pump"), 200, "no webhook for hooks.example.com/v1 Pump"),
        ("POST /convert", conversion("example.com/v1", share("nas:1")), 200, r#""host":"nas""#),
        ("POST /convert", conversion("example.com/v1", share("nas")), 200, "must be HOST:PORT"),
        ("POST /convert", conversion("example.com/v9", share("nas:1")), 200, "no webhook for example.com/v9 Share"),
        ("POST /convert", conversion("hooks.example.com/v1", engine(json!({}))), 200, "not added with its versions"),
        ("POST /convert", conversion("example.com/v1", json!({"kind": "Share"})), 200, "is not among"),
        ("POST /convert", conversion("example.com/v1", json!(1)), 200, "Failure"),
        ("POST /convert", "{}".to_owned(), 400, "not a ConversionReview"),
        ("GET /convert", String::new(), 405, "POST"),
        ("GET /", String::new(), 404, "/mutate"),
    ] {
        let answer = mounted.send(line, body.len(), &body).await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {code}")) && answer.contains(text), "{line} {body}: {answer}");
    }
    assert!(mounted.send("POST /convert", CONVERSION_REVIEW_BYTES + 1, "").await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn a_renewed_certificate_is_served_once_it_is_whole() {
    let mut mounted = Mounted::serve(&webhooks()).await;
    std::fs::write(mounted.folder.path().join("tls.key"), KeyPair::generate().unwrap().serialize_pem()).unwrap();
    mounted.connect().await.unwrap();

    let renewed = issue(mounted.folder.path());
    mounted.connect().await.unwrap_err();
    mounted.issued = renewed;
    assert!(mounted.send("GET /healthz", 0, "").await.ends_with("ok"));
}

#[tokio::test]
async fn a_folder_without_a_certificate_is_named() {
    let folder = TempDir::new().unwrap();
    let error = async || webhooks().listen((Ipv4Addr::LOCALHOST, 0), &folder).await.unwrap_err().to_string();
    assert!(error().await.starts_with(&format!("cannot read {}", folder.path().join("tls.crt").display())));
    issue(folder.path());
    std::fs::write(folder.path().join("tls.crt"), "").unwrap();
    assert!(error().await.contains(&format!("tls.crt and tls.key in {}", folder.path().display())));
}

#[tokio::test]
async fn a_stop_closes_the_port_and_lets_a_request_finish() {
    let mounted = Mounted::serve(&webhooks()).await;
    let (address, body) = (mounted.listening.address(), review(request(&engine(json!({})), None)));
    let (mut stream, _idle) = (mounted.connect().await.unwrap(), mounted.connect().await.unwrap());
    let head =
        format!("POST /validate HTTP/1.1\r\nhost: a\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n", body.len());
    stream.write_all(head.as_bytes()).await.unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();

    let stopping = tokio::spawn(mounted.listening.stop());
    crate::cluster::eventually("the port is closed", async || TcpStream::connect(address).await.err()).await;
    assert!(!stopping.is_finished());
    stream.write_all(body.as_bytes()).await.unwrap();
    assert!(answer(stream).await.contains(r#""allowed":true"#));
    stopping.await.unwrap();
}

#[test]
fn the_manifests_name_every_version_and_the_authority() {
    let service = WebhookAddress::service("operators", "hooks", 443);
    let items = |address| {
        let list: Value = serde_json::from_str(&webhooks().manifests("hooks.example.com", &address).unwrap()).unwrap();
        <[Value; 3]>::try_from(list["items"].as_array().unwrap().clone()).unwrap()
    };
    for item in items(service.clone().cert_manager("operators/hooks")) {
        assert_eq!(item["metadata"]["annotations"], json!({"cert-manager.io/inject-ca-from": "operators/hooks"}));
    }
    let [crd, mutating, validating] = items(service.ca_bundle("PEM"));
    let [mutating, validating] = [&mutating["webhooks"][0], &validating["webhooks"][0]];
    for (webhook, path) in
        [(&crd["spec"]["conversion"]["webhook"], "/convert"), (mutating, "/mutate"), (validating, "/validate")]
    {
        let service = json!({"namespace": "operators", "name": "hooks", "port": 443, "path": path});
        assert_eq!(webhook["clientConfig"], json!({"service": service, "caBundle": "UEVN"}));
    }
    let versions = validating["rules"].as_array().unwrap().iter().map(|rule| &rule["apiVersions"][0]);
    assert_eq!(Vec::from_iter(versions), ["v1", "v1", "v1alpha1"]);
}
