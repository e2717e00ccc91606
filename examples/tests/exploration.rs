//! Each example operator, under every disturbance.

use kube::Api;
use serde_json::json;
use strategy_core::fake::{Exploration, FakeCluster};
use strategy_examples::cluster::Cluster;
use strategy_examples::database::Database;
use strategy_examples::{cluster_operator, operator};

#[track_caller]
fn assert_passes(exploration: Exploration) {
    let report = exploration.run();
    println!("{report}");
    assert!(report.findings().is_empty() && report.skipped() == 0);
}

#[test]
fn the_database_operator_passes() {
    let orders = |spec| Database::new("orders", serde_json::from_value(spec).unwrap());
    let from = orders(json!({"size": "1Gi", "storageClass": "standard"}));
    let to = orders(json!({"size": "2Gi", "storageClass": "standard", "description": "all orders"}));
    let definition = operator::crd().unwrap();
    let exploration = Exploration::new(move || FakeCluster::builder().definition(&definition).workloads(true))
        .controller(operator::run)
        .edits(&from, &to)
        .step("delete", async |cluster| {
            Api::<Database>::default_namespaced(cluster.client()).delete("orders", &Default::default()).await.map(drop)
        });
    assert_passes(exploration);
}

#[test]
fn the_cluster_operator_passes() {
    let orders = |image: &str, size: &str| {
        let disks = json!([{"name": "data", "class": "standard", "size": size}]);
        let spec = json!({"image": image, "disks": disks, "minReplicas": 1, "maxReplicas": 3});
        Cluster::new("orders", serde_json::from_value(spec).unwrap())
    };
    let exploration = Exploration::new(|| FakeCluster::builder().tagged_crd::<Cluster>().workloads(true))
        .controller(cluster_operator::run)
        .edits(&orders("db:1", "1Gi"), &orders("db:2", "2Gi"))
        // The claims outlive their cluster, and one that is deleted before its new size was seen need not grow them.
        .ignore_disturbances("size: * through delete")
        .step("delete", async |cluster| {
            Api::<Cluster>::default_namespaced(cluster.client()).delete("orders", &Default::default()).await.map(drop)
        });
    assert_passes(exploration);
}
