//! Work grows with the number of objects and no faster. It is counted in allocations, which no load on the machine moves.

use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;

use crate::support::{CRDS, create, get, send};

const NAMESPACE: &str = "/api/v1/namespaces/shop";
const HELD: [&str; 1] = ["example.com/held"];

/// Compares the second step from one size to the next with the first, so that what a cluster costs once drops out.
#[track_caller]
fn assert_linear(step: usize, job: impl AsyncFn(FakeCluster, usize)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let work = |size| {
        let cluster = FakeCluster::builder().yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}").build();
        allocation_counter::measure(|| runtime.block_on(job(cluster, size))).count_total as f64
    };
    // The first run builds the tables that all clusters share.
    let [_, one, two, three] = [2, step, 2 * step, 3 * step].map(work);
    let ratio = (three - two) / (two - one);
    assert!(ratio < 1.03, "the last {step} cost {ratio:.2} times the {step} before: {one}, {two}, {three}");
}

fn definition(number: usize) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    json!({
        "metadata": {"name": format!("bags{number}.example.com")},
        "spec": {
            "group": "example.com", "scope": "Namespaced",
            "names": {"kind": format!("Bag{number}"), "plural": format!("bags{number}")},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

async fn delete(cluster: &FakeCluster, path: &str) {
    assert_eq!(send(&cluster.client(), &format!("DELETE {path}"), "json", &json!({})).await.code, 200);
}

/// Fills a collection with held objects, deletes their holder, and lets them go one by one.
async fn release_one_by_one(cluster: &FakeCluster, holder: &str, collection: &str, mut object: Value, count: usize) {
    let client = cluster.client();
    for number in 0..count {
        object["metadata"] = json!({"name": format!("n{number}"), "finalizers": HELD});
        create(&client, collection, &object).await;
    }
    delete(cluster, holder).await;
    for number in 0..count {
        cluster.settle().await;
        assert_eq!(get(&client, holder).await.code, 200);
        let release = json!({"metadata": {"finalizers": null}});
        assert_eq!(send(&client, &format!("PATCH {collection}/n{number}"), "merge", &release).await.code, 200);
    }
    cluster.settle().await;
    assert_eq!(get(&client, holder).await.code, 404);
}

#[test]
fn services_are_created_changed_and_deleted() {
    assert_linear(30, async |cluster, count| {
        let (client, services) = (cluster.client(), format!("{NAMESPACE}/services"));
        for number in 0..count {
            let spec = json!({"type": "NodePort", "ports": [{"port": 80}]});
            create(&client, &services, &json!({"metadata": {"name": format!("n{number}")}, "spec": spec})).await;
        }
        for number in 0..count {
            let patch = json!({"spec": {"ports": [{"port": 81}]}});
            assert_eq!(send(&client, &format!("PATCH {services}/n{number}"), "merge", &patch).await.code, 200);
            delete(&cluster, &format!("{services}/n{number}")).await;
        }
    });
}

#[test]
fn definitions_are_created_and_deleted() {
    assert_linear(20, async |cluster, count| {
        for number in 0..count {
            create(&cluster.client(), CRDS, &definition(number)).await;
        }
        for number in 0..count {
            assert_eq!(get(&cluster.client(), &format!("/apis/example.com/v1/bags{number}")).await.code, 200);
            delete(&cluster, &format!("{CRDS}/bags{number}.example.com")).await;
            cluster.settle().await;
        }
        assert_eq!(get(&cluster.client(), CRDS).await.body["items"], json!([]));
    });
}

#[test]
fn a_deleted_namespace_loses_its_objects() {
    assert_linear(30, async |cluster, count| {
        release_one_by_one(&cluster, NAMESPACE, &format!("{NAMESPACE}/configmaps"), json!({}), count).await;
    });
}

#[test]
fn a_deleted_definition_loses_its_objects() {
    assert_linear(30, async |cluster, count| {
        create(&cluster.client(), CRDS, &definition(0)).await;
        let (holder, bag) =
            (format!("{CRDS}/bags0.example.com"), json!({"apiVersion": "example.com/v1", "kind": "Bag0"}));
        release_one_by_one(&cluster, &holder, "/apis/example.com/v1/namespaces/shop/bags0", bag, count).await;
    });
}

#[tokio::test(start_paused = true)]
async fn a_deleted_namespace_keeps_exact_count_of_what_holds_it() {
    let cluster = FakeCluster::builder().yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}").build();
    let client = cluster.client();
    for (plural, name, finalizers) in
        [("configmaps", "a", &["a.b/x", "a.b/y"][..]), ("configmaps", "b", &["a.b/x"]), ("secrets", "c", &["a.b/y"])]
    {
        create(
            &client,
            &format!("{NAMESPACE}/{plural}"),
            &json!({"metadata": {"name": name, "finalizers": finalizers}}),
        )
        .await;
    }
    delete(&cluster, NAMESPACE).await;
    let steps = [
        ("configmaps/a", json!(["a.b/x", "a.b/y"]), "configmaps. (2), secrets. (1)", "a.b/x (2), a.b/y (2)"),
        ("configmaps/a", json!(["a.b/x"]), "configmaps. (2), secrets. (1)", "a.b/x (2), a.b/y (1)"),
        ("secrets/c", json!([]), "configmaps. (2)", "a.b/x (2)"),
        ("configmaps/b", json!([]), "configmaps. (1)", "a.b/x (1)"),
    ];
    for (object, finalizers, objects, holders) in steps {
        cluster.settle().await;
        send(
            &client,
            &format!("PATCH {NAMESPACE}/{object}"),
            "merge",
            &json!({"metadata": {"finalizers": finalizers}}),
        )
        .await;
        cluster.settle().await;
        let conditions = &get(&client, NAMESPACE).await.body["status"]["conditions"];
        assert_eq!(conditions[3]["message"], format!("remaining: {objects}"));
        assert_eq!(conditions[4]["message"], format!("remaining: {holders}"));
    }
}
