//! Who gets into a server that stands alone.

use std::path::Path;
use std::sync::{Arc, Mutex};

use kube::Client;
use rcgen::{DnType, ExtendedKeyUsagePurpose, date_time_ymd};
use serde_json::json;
use strategy_core::limits::HEADERS;
use strategy_core::registry::Hook;
use strategy_core::server::Access;
use strategy_examples::database::Database;
use strategy_tests::reference::Reference;

use crate::pki::{Authority, Credential};
use crate::support::{DATABASES, Kubeconfig, client_as, create, database, database_server, get, get_with, on_loopback};

#[tokio::test]
async fn by_default_only_health_is_open() {
    let client = Client::new(database_server().build(), "default");
    for path in [DATABASES, "/apis", "/version", "/metrics", "/openapi/v3", "/readyz/../apis", "/nothing"] {
        assert_eq!(get(&client, path).await.code, 401, "{path}");
    }
    for path in ["/livez", "/readyz"] {
        assert_eq!(get(&client, path).await.code, 200, "{path}");
    }
}

#[tokio::test]
async fn only_the_whole_token_gets_in() {
    let access = Access::standalone().token("secret\n", "ann").token("", "nobody");
    let client = Client::new(database_server().access(access).build(), "default");
    for (header, code) in [
        ("Bearer secret", 200),
        ("bearer secret", 200),
        ("Bearer secre", 401),
        ("Bearer secrets", 401),
        ("Bearer ", 401),
        ("Basic secret", 401),
    ] {
        assert_eq!(get_with(&client, DATABASES, json!({"Authorization": header})).await.code, code, "{header}");
    }
    let as_other = json!({"Authorization": "Bearer secret", "Impersonate-User": "bob"});
    assert_eq!(get_with(&client, DATABASES, as_other).await.code, 403);
}

#[test]
fn debug_output_holds_no_token() {
    let access = Access::standalone().token("hunter2", "ann");
    let builder = database_server().access(access.clone());
    let text = format!("{access:?} {builder:?}") + &format!("{:?}", builder.build());
    assert!(text.contains("databases") && !text.contains("hunter2"), "{text}");
}

#[tokio::test]
async fn a_certificate_must_be_valid_and_from_the_authority() {
    let (ours, namesake) = (Authority::new("ours"), Authority::new("ours"));
    let writer = Arc::new(Mutex::new(None));
    let seen = writer.clone();
    let hook = Hook::validating(move |_: &Database, review| {
        *seen.lock().unwrap() = review.user.clone();
        Ok(())
    });
    let access = Access::standalone().client_certificates(ours.pem().as_bytes()).unwrap();
    let (_serving, kubeconfig) = on_loopback(database_server().access(access).hook(hook)).await;

    let ann = ours.issue("ann", |it| it.distinguished_name.push(DnType::OrganizationName, "shop"));
    let anywhere = "/apis/example.com/v1/namespaces/any/databases";
    create(&kubeconfig.client_as(ann.user()).await, anywhere, database("orders")).await;
    let writer = json!(writer.lock().unwrap().as_deref());
    assert_eq!(writer, json!({"username": "ann", "groups": ["shop", "system:authenticated"]}));

    for (why, refused) in [
        ("another authority", namesake.client("ann")),
        ("expired", ours.issue("ann", |it| it.not_after = date_time_ymd(2001, 1, 1))),
        ("for servers", ours.issue("ann", |it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth])),
        ("nameless", ours.client("")),
    ] {
        assert_eq!(get(&kubeconfig.client_as(refused.user()).await, DATABASES).await.code, 401, "{why}");
    }
    assert_eq!(get(&kubeconfig.client_as(json!({})).await, DATABASES).await.code, 401);
    assert!(Access::standalone().client_certificates(b"not a certificate").is_err());
}

/// A bundle of authorities, and clients with the answer that each must get from a server that trusts it.
fn self_signed_clients() -> (String, Vec<(&'static str, Credential, u16)>) {
    use ExtendedKeyUsagePurpose::{Any, ServerAuth};
    let mut clients = vec![
        ("for clients", Credential::self_signed("ann", |_| {}), 200),
        ("with no usage", Credential::self_signed("bob", |it| it.extended_key_usages.clear()), 200),
        ("for any usage", Credential::self_signed("cat", |it| it.extended_key_usages = vec![Any]), 200),
        ("for servers", Credential::self_signed("dan", |it| it.extended_key_usages = vec![ServerAuth]), 401),
        ("expired", Credential::self_signed("eve", |it| it.not_after = date_time_ymd(2001, 1, 1)), 401),
        ("not valid yet", Credential::self_signed("fay", |it| it.not_before = date_time_ymd(3001, 1, 1)), 401),
    ];
    let bundle = clients.iter().map(|(_, client, _)| &client.certificate[..]).collect();
    clients.push(("a namesake", Credential::self_signed("ann", |_| {}), 401));
    (bundle, clients)
}

async fn assert_answers(kubeconfig: &Path, clients: Vec<(&str, Credential, u16)>) {
    for (what, client, code) in clients {
        assert_eq!(get(&client_as(kubeconfig, client.user()).await, "/apis").await.code, code, "{what}");
    }
}

#[tokio::test]
async fn a_certificate_in_the_bundle_vouches_for_itself() {
    let (bundle, clients) = self_signed_clients();
    let access = Access::standalone().client_certificates(bundle).unwrap();
    let (_serving, Kubeconfig { path, .. }) = &on_loopback(database_server().access(access)).await;
    assert_answers(path, clients).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn a_certificate_in_the_bundle_vouches_for_itself_on_a_real_server() {
    let ((bundle, clients), file) = (self_signed_clients(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, bundle).unwrap();
    let reference = Reference::start(&[&format!("--client-ca-file={}", file.path().display())]);
    assert_answers(reference.kubeconfig(), clients).await;
}

#[tokio::test]
async fn a_request_over_http_1_may_have_a_header_for_each_of_many_groups() {
    let (_serving, kubeconfig) = on_loopback(database_server()).await;
    for (groups, code) in [(150, 200), (HEADERS - 1, 200), (HEADERS, 431)] {
        let (mut raw, headers) = (kubeconfig.raw().await, "X-Remote-Group: group\r\n".repeat(groups));
        raw.write(format!("GET /livez HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n").as_bytes()).await;
        assert_eq!(raw.code().await, code, "{groups}");
    }
}
