//! A server behind the aggregation layer of a real kube-apiserver.

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::Client;
use serde_json::{Value, json};
use strategy_core::server::{Access, Serving};
use strategy_tests::reference::Reference;
use tempfile::TempDir;

use crate::pki::Authority;
use crate::support::{
    DATABASES, Kubeconfig, Kubectl, client_as, create, database, database_server, get, get_with, on_loopback, send,
};

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

/// The roles that `docs/server.md` gives to the server's account are all that it has here.
const ACCOUNT: &str = "database-server";

struct Aggregated {
    cluster: Reference,
    /// Leads straight to our server.
    direct: Kubeconfig,
    proxies: Authority,
    clients: Authority,
    _serving: Serving,
    _files: TempDir,
}

impl Aggregated {
    async fn start() -> Self {
        let (proxies, clients, files) = (Authority::new("proxies"), Authority::new("clients"), TempDir::new().unwrap());
        let proxy = proxies.client("front-proxy");
        let file_flag = |flag: &str, pem: String| {
            std::fs::write(files.path().join(flag), pem).unwrap();
            format!("--{flag}={}", files.path().join(flag).display())
        };
        let cluster = Reference::start(&[
            &file_flag("client-ca-file", clients.pem()),
            &file_flag("requestheader-client-ca-file", proxies.pem()),
            &file_flag("proxy-client-cert-file", proxy.certificate),
            &file_flag("proxy-client-key-file", proxy.key),
            "--requestheader-allowed-names=front-proxy",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        ]);
        let admin = cluster.client().await;
        let namespaces = json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]);
        grant(&admin, ACCOUNT, namespaces).await;
        bind(&admin, "clusterrolebindings", "ClusterRole", "system:auth-delegator", ACCOUNT).await;
        let reader = "extension-apiserver-authentication-reader";
        bind(&admin, "namespaces/kube-system/rolebindings", "Role", reader, ACCOUNT).await;

        let account = client_as(cluster.kubeconfig(), clients.client(ACCOUNT).user()).await;
        let access = until(async || Access::aggregated(account.clone()).await.ok()).await;
        let certificate =
            strategy_core::server::Certificate::self_signed(&["databases.default.svc", "localhost"]).unwrap();
        let serving =
            database_server().access(access).build().listen(([127, 0, 0, 1], 0).into(), &certificate).await.unwrap();
        let bundle = BASE64_STANDARD.encode(certificate.chain_pem());

        let service =
            json!({"metadata": {"name": "databases"}, "spec": {"type": "ExternalName", "externalName": "localhost"}});
        create(&admin, "/api/v1/namespaces/default/services", service).await;
        let spec = json!({
            "group": "example.com", "version": "v1", "groupPriorityMinimum": 1000, "versionPriority": 10,
            "service": {"namespace": "default", "name": "databases", "port": serving.address().port()},
            "caBundle": bundle,
        });
        let registration = json!({"metadata": {"name": "v1.example.com"}, "spec": spec});
        create(&admin, "/apis/apiregistration.k8s.io/v1/apiservices", registration).await;
        let discovered = async || {
            let form = json!({"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"});
            get(&admin, DATABASES).await.code == 200
                && get_with(&admin, "/apis", form).await.body.to_string().contains("\"databases\"")
                && get(&admin, "/openapi/v3/apis/example.com/v1").await.code == 200
        };
        until(async || discovered().await.then_some(())).await;

        let direct = Kubeconfig::reserve();
        let mut config: Value = serde_json::from_slice(&std::fs::read(cluster.kubeconfig()).unwrap()).unwrap();
        config["clusters"][0]["cluster"] = json!({"server": format!("https://localhost:{}", serving.address().port()), "certificate-authority-data": bundle});
        std::fs::write(&direct.path, config.to_string()).unwrap();
        Self { cluster, direct, proxies, clients, _serving: serving, _files: files }
    }
}

async fn until<T>(attempt: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..900 {
        if let Some(found) = attempt().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the cluster did not get there in 90 seconds");
}

async fn bind(admin: &Client, collection: &str, kind: &str, role: &str, user: &str) {
    let binding = json!({
        "metadata": {"generateName": "test-"},
        "roleRef": {"kind": kind, "name": role},
        "subjects": [{"kind": "User", "name": user}],
    });
    create(admin, &format!("{RBAC}/{collection}"), binding).await;
}

async fn grant(admin: &Client, user: &str, rules: Value) {
    create(admin, &format!("{RBAC}/clusterroles"), json!({"metadata": {"name": user}, "rules": rules})).await;
    bind(admin, "clusterrolebindings", "ClusterRole", user, user).await;
}

fn kubectl_sees_the_strategy(kubeconfig: &Path) {
    let kubectl = Kubectl(kubeconfig);
    let generation = || kubectl.run("get database orders -o jsonpath={.metadata.generation}");
    kubectl.feed("apply -f -", &database("orders").to_string());
    kubectl.run(r#"patch database orders --type=merge -p {"spec":{"description":"untracked"}}"#);
    assert_eq!(generation(), "1");
    kubectl.feed("apply -f -", &database("orders").to_string().replace("1Gi", "2Gi"));
    assert_eq!(generation(), "2");
    assert!(kubectl.run("get databases").starts_with("NAME"));
    let (_, _, refusal) = kubectl.attempt("get databases --as=stranger", "");
    assert!(refusal.contains("Forbidden"), "{refusal}");
}

async fn only_the_front_proxy_names_users(it: &Aggregated) {
    let as_master = || json!({"X-Remote-User": "root", "X-Remote-Group": "system:masters"});
    let proxy = it.proxies.client("front-proxy").user();
    for (who, credentials, headers, code) in [
        ("nobody", json!({}), as_master(), 401),
        ("a wrong token", json!({"token": "wrong"}), as_master(), 401),
        ("another authority", Authority::new("proxies").client("front-proxy").user(), as_master(), 401),
        ("a name that is not allowed", it.proxies.client("other").user(), as_master(), 401),
        ("a user with the proxy's name", it.clients.client("front-proxy").user(), as_master(), 403),
        ("the proxy for nobody", proxy.clone(), json!({}), 401),
        ("the proxy for a user without rights", proxy.clone(), json!({"X-Remote-User": "stranger"}), 403),
        ("the proxy for an administrator", proxy, as_master(), 200),
    ] {
        assert_eq!(get_with(&it.direct.client_as(credentials).await, DATABASES, headers).await.code, code, "{who}");
    }
    assert_eq!(get(&it.direct.client().await, "/metrics").await.code, 200, "the cluster's own token");
    assert_eq!(get(&it.direct.client_as(it.clients.client("stranger").user()).await, "/metrics").await.code, 403);
}

async fn rights_are_as_narrow_as_their_rule(it: &Aggregated) {
    let rule = json!({
        "apiGroups": ["example.com"], "resources": ["databases"], "resourceNames": ["orders", "new"],
        "verbs": ["list", "patch"],
    });
    grant(&it.cluster.client().await, "editor", json!([rule])).await;
    let editor = client_as(it.cluster.kubeconfig(), it.clients.client("editor").user()).await;
    let one = format!("{DATABASES}?fieldSelector=metadata.name%3Dorders");
    until(async || (get(&editor, &one).await.code == 200).then_some(())).await;
    assert_eq!(get(&editor, DATABASES).await.code, 403);
    for (name, code) in [("orders", 200), ("new", 403)] {
        let apply = format!("PATCH {DATABASES}/{name}?fieldManager=editor&force=true");
        assert_eq!(send(&editor, &apply, "apply", database(name)).await.code, code, "{name}");
    }
}

async fn namespaces_are_the_clusters(admin: &Client) {
    let post = "POST /apis/example.com/v1/namespaces/shop/databases";
    assert_eq!(send(admin, post, "json", database("a")).await.code, 404);
    create(admin, "/api/v1/namespaces", json!({"metadata": {"name": "shop"}})).await;
    assert_eq!(send(admin, post, "json", database("a")).await.code, 201);
    assert_eq!(send(admin, "DELETE /api/v1/namespaces/shop", "json", "{}").await.code, 200);
    let refused = send(admin, post, "json", database("b")).await;
    assert_eq!((refused.code, &refused.body["details"]["causes"][0]["reason"]), (403, &json!("NamespaceTerminating")));
    // This is how the cluster's namespace controller empties it.
    let emptied = send(admin, "DELETE /apis/example.com/v1/namespaces/shop/databases", "json", "{}").await;
    assert_eq!(emptied.body["items"][0]["metadata"]["name"], "a");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs kube-apiserver and kubectl"]
async fn a_cluster_serves_our_kind_under_its_own_rules() {
    let it = Aggregated::start().await;
    kubectl_sees_the_strategy(it.cluster.kubeconfig());
    only_the_front_proxy_names_users(&it).await;
    rights_are_as_narrow_as_their_rule(&it).await;
    namespaces_are_the_clusters(&it.cluster.client().await).await;

    let proxy = it.direct.client_as(it.proxies.client("front-proxy").user()).await;
    drop(it.cluster);
    let as_master = json!({"X-Remote-User": "root", "X-Remote-Group": "system:masters"});
    assert_eq!(get_with(&proxy, DATABASES, as_master).await.code, 500, "with no authoriser the answer is no");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs kubectl"]
async fn kubectl_uses_a_server_that_stands_alone() {
    let (_serving, kubeconfig) = on_loopback(database_server()).await;
    kubectl_sees_the_strategy(&kubeconfig.path);
}

#[tokio::test]
async fn a_cluster_without_a_front_proxy_is_refused() {
    let cluster = strategy_core::fake::FakeCluster::new().client();
    let refusal = async || Access::aggregated(cluster.clone()).await.err().unwrap().to_string();
    assert!(refusal().await.contains("not found"));
    let empty = json!({"metadata": {"name": "extension-apiserver-authentication"}});
    create(&cluster, "/api/v1/namespaces/kube-system/configmaps", empty).await;
    assert!(refusal().await.contains("--requestheader-client-ca-file"));
}
