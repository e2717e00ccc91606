//! Input past the limits is refused, the server lives on, and the object is unchanged.

use std::process::Command;
use std::time::Instant;

use kube::Client;
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::limits;
use strategy_tests::reference::{Process, example};

use crate::support::{Kubeconfig, create, get, send};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const BAGS: &str = "/apis/example.com/v1/bags";

/// A kind that takes any content, so that only a limit can refuse it.
fn bags() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "metadata": {"name": "bags.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Bag", "plural": "bags"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn bag(name: &str, spec: &str) -> String {
    format!(r#"{{"apiVersion": "example.com/v1", "kind": "Bag", "metadata": {{"name": "{name}"}}, "spec": {spec}}}"#)
}

fn yaml_bag(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Bag\nmetadata: {{name: a}}\nspec:\n{spec}\n")
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}1{}", open.repeat(depth), close.repeat(depth))
}

/// What it is, the content type of the patch, its body, and the code that refuses it.
fn patches() -> Vec<(&'static str, &'static str, String, u16)> {
    let deep = 100_000;
    let level = |n| format!("  l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 10].join(", "));
    let laughs = format!("  l0: &l0 ha\n{}", (1..12).map(level).collect::<String>());
    let long_aliases = format!("  text: &t {}\n  copies: [{}]", "x".repeat(1 << 20), ["*t"; 10_000].join(","));
    let operations = |operation: Value, count| json!(vec![operation; count]).to_string();
    let test = json!({"op": "test", "path": "/kind", "value": "Bag"});
    let double = json!({"op": "copy", "from": "/spec/items", "path": "/spec/items/-"});
    let wrap = [
        json!({"op": "add", "path": "/outer", "value": {}}),
        json!({"op": "move", "from": "/spec", "path": "/outer/inner"}),
        json!({"op": "move", "from": "/outer", "path": "/spec"}),
    ];
    let wraps = json!(wrap.iter().cycle().take(9999).collect::<Vec<_>>()).to_string();
    let embedded = r#"{"$serde_json::private::RawValue": "[[1]]"}"#;
    vec![
        ("an oversized body", "merge", bag("a", &format!("\"{}\"", "x".repeat(limits::REQUEST_BODY_BYTES))), 413),
        ("deep JSON lists", "merge", bag("a", &nested("[", "]", deep)), 400),
        ("deep JSON maps", "merge", bag("a", &nested("{\"a\":", "}", deep)), 400),
        ("deep JSON as YAML", "apply", bag("a", &nested("[", "]", deep)), 400),
        ("deep YAML maps", "apply", yaml_bag(&format!("  {}", nested("{a: ", "}", deep))), 400),
        ("deep YAML blocks", "apply", yaml_bag(&nested("- ", "", deep)), 400),
        ("aliases of aliases", "apply", yaml_bag(&laughs), 400),
        ("aliases of a long text", "apply", yaml_bag(&long_aliases), 400),
        ("too many operations", "jsonpatch", operations(test, limits::JSON_PATCH_OPERATIONS + 1), 413),
        ("growth through copy", "jsonpatch", operations(double, 64), 422),
        ("depth through move", "jsonpatch", wraps, 422),
        ("serde_json's reserved key", "merge", bag("a", embedded), 400),
        ("serde_json's reserved key as YAML", "apply", yaml_bag(&format!("  {embedded}")), 400),
        ("serde_json's reserved key in JSON as YAML", "apply", bag("a", embedded), 400),
    ]
}

async fn schemas_are_bounded(client: &Client) {
    let define = async |spec: Value| {
        let mut crd: Value = bags().to_string().replace("example.com", "example.org").parse().unwrap();
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] = spec;
        send(client, &format!("POST {CRDS}"), "json", crd).await
    };
    let list = |rule: &str| json!({"type": "array", "maxItems": 1000, "items": {"type": "integer"}, "x-kubernetes-validations": [{"rule": rule}]});
    for (what, spec) in [
        ("an exploding pattern", json!({"type": "string", "pattern": "((a{1000}){1000}){1000}"})),
        ("a long rule", list(&format!("'{}' != ''", "a".repeat(limits::CEL_EXPRESSION_BYTES)))),
        ("a deep rule", list(&format!("{} == 1", nested("(", ")", 5000)))),
        ("a long chain", list(&format!("{}1 > 0", "1+".repeat(4 * limits::CEL_DEPTH)))),
    ] {
        let started = Instant::now();
        let reply = define(spec).await;
        println!("{what}: {:.0?}", started.elapsed());
        assert_eq!(reply.code, 422, "{what}: {:.300}", reply.body.to_string());
    }

    // A billion steps. The estimate takes `x[0]` for an item of `self`, so the rule is stopped when it runs.
    let hidden = "[[self]].all(x, x[0].all(a, x[0].all(b, x[0].all(c, a == c))))";
    assert_eq!(define(list(hidden)).await.code, 201);
    let (started, bag) = (Instant::now(), bag("a", &json!(vec![1; 1000]).to_string()));
    let reply = send(client, "POST /apis/example.org/v1/bags", "json", bag.replace(".com", ".org")).await;
    println!("a costly rule: {:.0?}", started.elapsed());
    assert!(reply.code == 422 && reply.body["message"].to_string().contains("cost"), "{}", reply.body);
}

async fn withstands(kubeconfig: &Kubeconfig) {
    let client = kubeconfig.client().await;
    create(&client, CRDS, bags()).await;
    let stored = create(&client, BAGS, bag("a", r#"{"items": ["some text"]}"#).parse().unwrap()).await;
    for (what, content_type, body, code) in patches() {
        let started = Instant::now();
        let reply = send(&client, &format!("PATCH {BAGS}/a?fieldManager=test"), content_type, body).await;
        println!("{what}: {:.0?}", started.elapsed());
        assert_eq!(reply.code, code, "{what}: {:.300}", reply.body.to_string());
        assert_eq!(get(&client, &format!("{BAGS}/a")).await.body, stored, "{what}");
    }

    let selector = "a,".repeat(limits::SELECTOR_BYTES / 2) + "a";
    assert_eq!(get(&client, &format!("{BAGS}?labelSelector={selector}")).await.code, 400);

    let mut raw = kubeconfig.raw().await;
    raw.write(format!("GET /apis HTTP/1.1\r\nLong: {}", "a".repeat(limits::HEADER_BYTES - 26)).as_bytes()).await;
    assert_eq!(raw.code().await, 431);

    schemas_are_bounded(&client).await;

    // This client reads nothing until it has sent far more than the sockets' buffers hold.
    let (mut raw, body) = (kubeconfig.raw().await, vec![b' '; 10 * limits::REQUEST_BODY_BYTES]);
    raw.begin(&format!("PUT {BAGS}/a"), body.len()).await;
    raw.write(&body).await;
    assert_eq!(raw.code().await, 413);

    // And this one never sends what it announced.
    let mut raw = kubeconfig.raw().await;
    raw.begin(&format!("PUT {BAGS}/a"), 1 << 40).await;
    raw.write(&body[..=limits::REQUEST_BODY_BYTES]).await;
    assert_eq!(raw.code().await, 413);
    assert_eq!(get(&client, &format!("{BAGS}/a")).await.body, stored);
}

#[tokio::test(flavor = "multi_thread")]
async fn input_past_a_limit_is_refused() {
    let kubeconfig = Kubeconfig::reserve();
    let _serving = FakeCluster::new().serve(&kubeconfig.path).await.unwrap();
    withstands(&kubeconfig).await;
}

#[tokio::test]
#[ignore = "needs cargo to build the examples, and Linux"]
async fn input_past_a_limit_is_refused_within_256_mib() {
    let kubeconfig = Kubeconfig::reserve();
    let mut capped = Command::new("sh");
    capped.args(["-c", r#"ulimit -d 262144 && exec "$0" --kubeconfig "$1""#]).env("TOKIO_WORKER_THREADS", "2");
    let mut server = Process::spawn_until_ready(capped.arg(example("fake-cluster")).arg(&kubeconfig.path));
    withstands(&kubeconfig).await;
    assert!(server.stop().unwrap().success());
}

/// On a worker thread, whose stack is the smallest that the server meets.
#[tokio::test(flavor = "multi_thread")]
async fn input_at_a_limit_is_taken() {
    let kubeconfig = Kubeconfig::reserve();
    let _serving = FakeCluster::new().serve(&kubeconfig.path).await.unwrap();
    let client = kubeconfig.client().await;
    create(&client, CRDS, bags()).await;

    let mut padded = bag("a", "{}");
    padded += &" ".repeat(limits::REQUEST_BODY_BYTES - padded.len());
    assert_eq!(send(&client, &format!("POST {BAGS}"), "json", padded).await.code, 201);
    let tests = json!(vec![json!({"op": "test", "path": "/kind", "value": "Bag"}); limits::JSON_PATCH_OPERATIONS]);
    assert_eq!(send(&client, &format!("PATCH {BAGS}/a"), "jsonpatch", tests).await.code, 200);

    // Whatever is stored can be listed by a client that has the same limit on depth.
    let mut taken = 0;
    for depth in 100..=limits::NESTING_DEPTH {
        let body = bag("a", &nested("{\"a\":", "}", depth));
        let reply = send(&client, &format!("PATCH {BAGS}/a?fieldManager=test&force=true"), "apply", body).await;
        assert!(reply.code < 500, "{depth}: {}", reply.body);
        taken += usize::from(reply.code == 200);
        assert!(get(&client, BAGS).await.body["items"].is_array(), "{depth}");
    }
    assert!(taken > 0);
}

#[tokio::test]
async fn patches_cannot_grow_an_object_without_end() {
    let client = FakeCluster::new().client();
    create(&client, CRDS, bags()).await;
    create(&client, BAGS, bag("a", "{}").parse().unwrap()).await;
    for (key, code) in [("a", 200), ("b", 200), ("c", 413)] {
        let patch = format!(r#"{{"spec": {{"{key}": "{}"}}}}"#, "x".repeat(limits::OBJECT_BYTES / 3));
        assert_eq!(send(&client, &format!("PATCH {BAGS}/a"), "merge", patch).await.code, code);
    }
}

#[test]
fn the_manual_names_every_limit() {
    let (source, page) =
        (include_str!("../../../strategy-core/src/limits.rs"), include_str!("../../../docs/limits.md"));
    let names = source.lines().filter_map(|line| Some(line.strip_prefix("pub const ")?.split_once(':')?.0));
    assert_eq!(names.filter(|name| !page.contains(&format!("`{name}`"))).collect::<Vec<_>>(), [""; 0]);
}
