//! The way of a request: named clients, cutting one off, and the log of requests.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
use kube::api::{ObjectMeta, PostParams};
use kube::runtime::controller::Action;
use kube::{Api, ResourceExt};
use serde_json::json;
use strategy_core::fake::{FakeCluster, Fault, Outcome, Verb};
use strategy_core::limits::{REQUEST_LOG_REQUESTS, REQUEST_LOG_TEXT_BYTES};
use strategy_core::registry::Hook;
use tokio::time::timeout;

use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);

fn maps_as(cluster: &FakeCluster, name: &str) -> Api<ConfigMap> {
    Api::default_namespaced(cluster.client_as(name))
}

#[tokio::test]
async fn the_log_has_reads_and_writes_and_tells_replicas_apart() {
    let cluster = FakeCluster::new();
    let [a, b] = ["operator/a", "operator/b"].map(|name| maps_as(&cluster, name));
    a.create(&PostParams::default(), &map("tea")).await.unwrap();
    b.create(&PostParams::default(), &map("tea")).await.unwrap_err();
    cluster.inject(Fault::error(403).verb(Verb::List).client("operator/b").always());
    for _ in 0..2 {
        a.list(&Default::default()).await.unwrap();
        b.list(&Default::default()).await.unwrap_err();
    }
    cluster.inject(Fault::lost_answer().client("operator"));
    put(&b, "tea", "green").await.unwrap_err();
    api::<Pod>(&cluster).logs("web", &Default::default()).await.unwrap_err();
    api::<Widget>(&cluster).list(&Default::default()).await.unwrap_err();

    let requests = cluster.requests();
    let expected = r#"
#  TIMES  CLIENT      VERB    OBJECT                                           ANSWER
1  1      operator/a  create  ConfigMap default/tea                            201
2  1      operator/b  create  ConfigMap default/tea                            409 AlreadyExists: configmaps "tea" already exists
3  2      operator/a  list    ConfigMap in default                             200
4  2      operator/b  list    ConfigMap in default                             403 Forbidden: an injected fault
7  1      operator/b  patch   ConfigMap default/tea                            200 (lost)
8  1      unknown     get     Pod default/web (log)                            404
9  1      unknown     list    /apis/example.com/v1/namespaces/default/widgets  404
"#;
    assert_eq!(requests.to_string(), expected[1..], "\n{requests}");
    assert_eq!((requests.client("operator").len(), requests.client("operator/a").len()), (7, 3));
    assert_eq!(requests.of::<ConfigMap>().verb(Verb::List).refused().len(), 2);
    let logs = &requests[7];
    assert_eq!(
        [logs.kind(), logs.namespace(), logs.name(), logs.subresource()],
        ["Pod", "default", "web", "log"].map(Some)
    );
    assert_eq!(cluster.writes()[0].manager(), "operator");

    cluster.clear_requests();
    assert_eq!(cluster.requests().to_string(), "(no requests)\n");
}

#[tokio::test]
async fn a_generated_name_is_logged_and_so_is_the_user_of_a_control_plane() {
    let cluster = FakeCluster::builder().control_plane(true).build();
    let wanted = typed(json!({"metadata": {"generateName": "tea-"}}));
    let created = api::<ConfigMap>(&cluster).create(&PostParams::default(), &wanted).await.unwrap();
    let request = &cluster.requests().of::<ConfigMap>()[0];
    assert_eq!(request.name(), created.metadata.name.as_deref());
    assert_eq!(request.user().unwrap().username.as_deref(), Some("admin"));
}

#[tokio::test(start_paused = true)]
async fn an_object_that_stops_a_watcher_is_found() {
    #[derive(kube::Resource, serde::Deserialize, Clone, Debug)]
    #[resource(inherit = ConfigMap)]
    struct Counts {
        metadata: ObjectMeta,
        #[expect(dead_code, reason = "it is only decoded")]
        data: Option<std::collections::BTreeMap<String, u8>>,
    }
    let bad: ConfigMap = typed(json!({"metadata": {"name": "bad"}, "data": {"cups": "many"}}));
    let cluster = with_widget().object(&map("good")).object(&bad).build();
    control(&cluster, "healthy", async |_, _| Ok(Action::await_change()));
    let counts = Api::<Counts>::default_namespaced(cluster.client_as("stuck"));
    tokio::spawn(kube::runtime::watcher(counts, Default::default()).take(8).count()).await.unwrap();
    cluster.settle().await;

    let table = cluster.requests().to_string();
    assert_says(&table, &[r#""stuck" keeps listing ConfigMap and never watches it"#, "undecodable::<ConfigMap>"]);
    assert!(!cluster.requests().client("healthy").to_string().contains("never watches"));
    let faults = cluster.undecodable::<Counts>().await.unwrap();
    assert_eq!(faults, [r#"ConfigMap default/bad: data.cups: invalid type: string "many", expected u8"#]);
    assert_eq!(cluster.undecodable::<Widget>().await.unwrap(), [""; 0]);
    assert_eq!(status_of(FakeCluster::new().undecodable::<Widget>().await).code, 404);
}

#[tokio::test]
async fn the_log_is_bounded_and_quotes_no_secret() {
    let quoting = Hook::validating(|secret: &Secret, _| Err(format!("{:?} hunter2", secret.name_any())));
    let cluster = FakeCluster::builder().hook(quoting).build();
    api::<Secret>(&cluster)
        .create(&PostParams::default(), &typed(json!({"metadata": {"name": "key"}})))
        .await
        .unwrap_err();
    assert_eq!(cluster.requests()[0].refusal(), Some("403 Forbidden: (hidden)"));

    let maps = api::<ConfigMap>(&cluster);
    maps.create(&PostParams::default(), &map(&"é\n".repeat(100_000))).await.unwrap_err();
    let requests = cluster.requests();
    assert!(requests[1].name().unwrap().len() <= REQUEST_LOG_TEXT_BYTES);
    assert_eq!(requests.to_string().lines().count(), 3);

    for _ in 0..REQUEST_LOG_REQUESTS {
        maps.get("tea").await.unwrap_err();
    }
    let requests = cluster.requests();
    assert_eq!((requests.len(), requests.forgotten()), (REQUEST_LOG_REQUESTS, 2));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_is_cut_off_is_heard_no_more_and_its_successor_is() {
    let cluster = FakeCluster::builder().object(&map("tea")).build();
    let [crashed, other] = ["operator/a", "operator/b"].map(|name| maps_as(&cluster, name));
    let watch = tokio::spawn(crashed.watch(&Default::default(), "0").await.unwrap().count());
    cluster.inject(Fault::delay(MINUTE).verb(Verb::Patch));
    let delayed = tokio::spawn({
        let crashed = crashed.clone();
        async move { put(&crashed, "tea", "late").await }
    });
    cluster.advance(MINUTE / 2).await;

    cluster.cut_off("operator/a");
    timeout(MINUTE, watch).await.expect("the watch ends").unwrap();
    assert!(timeout(MINUTE, put(&crashed, "tea", "dead")).await.is_err());
    cluster.settle().await;
    assert!(!delayed.is_finished());
    assert!(cluster.writes().is_empty());

    put(&other, "tea", "green").await.unwrap();
    put(&maps_as(&cluster, "operator/a"), "tea", "black").await.unwrap();
    assert_says(&panic_of(async { cluster.cut_off("operatr") }).await, &["no client", "operatr"]);
}

#[tokio::test(start_paused = true)]
async fn the_collector_meets_only_the_faults_that_name_it() {
    let child = json!({"metadata": {"name": "cup", "ownerReferences": [
        {"apiVersion": "example.com/v1", "kind": "Widget", "name": "gear", "uid": ""},
    ]}});
    let cluster = with_widget().object(&typed::<ConfigMap>(child)).build();
    let for_others = cluster.inject(Fault::error(500).of::<ConfigMap>().always());
    let named = cluster.inject(Fault::error(503).client("kube-controller-manager").verb(Verb::Delete).always());
    api::<Widget>(&cluster).delete("gear", &Default::default()).await.unwrap();
    cluster.settle().await;
    named.lift();
    cluster.settle().await;

    assert_eq!(for_others.fired(), 0);
    assert_eq!(cluster.writes().of::<ConfigMap>().outcomes(), [Outcome::Refused, Outcome::Written]);
    let codes: Vec<_> = cluster.requests().client("kube-controller-manager").iter().map(|it| it.code()).collect();
    assert_eq!(codes, [503, 200]);
}
