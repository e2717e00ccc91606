//! Cluster IPs and node ports, whose values a recording cannot hold.

use std::collections::HashSet;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Service;
use kube::Api;
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;

fn service(name: &str, ports: Value) -> Service {
    serde_json::from_value(json!({"metadata": {"name": name}, "spec": {"type": "NodePort", "ports": ports}})).unwrap()
}

fn node_ports(service: &Service) -> Vec<i32> {
    service.spec.iter().flat_map(|spec| spec.ports.iter().flatten()).map(|port| port.node_port.unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn services_created_at_once_share_nothing() {
    let services: Api<Service> = Api::default_namespaced(FakeCluster::new().client());
    let creates = (0..40).map(|index| {
        let (services, service) = (services.clone(), service(&format!("s{index}"), json!([{"port": 80}])));
        tokio::spawn(async move { services.create(&Default::default(), &service).await.unwrap() })
    });
    let created = try_join_all(creates).await.unwrap();
    let addresses: HashSet<_> =
        created.iter().map(|service| service.spec.clone().unwrap().cluster_ip.unwrap()).collect();
    let ports: HashSet<_> = created.iter().flat_map(node_ports).collect();
    assert_eq!((addresses.len(), ports.len()), (40, 40));
    assert!(addresses.iter().all(|address| address.starts_with("10.0.")));
}

#[tokio::test]
async fn a_node_port_is_held_until_its_service_goes() {
    let services: Api<Service> = Api::default_namespaced(FakeCluster::new().client());
    let both = json!([{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}]);
    let held = node_ports(&services.create(&Default::default(), &service("dns", both)).await.unwrap());
    assert_eq!(held[0], held[1]);

    let rival = service("rival", json!([{"port": 80, "nodePort": held[0]}]));
    let refusal = services.create(&Default::default(), &rival).await.unwrap_err().to_string();
    assert!(refusal.contains("already allocated"), "{refusal}");

    services.delete("dns", &Default::default()).await.unwrap();
    assert_eq!(node_ports(&services.create(&Default::default(), &rival).await.unwrap()), [held[0]]);
}

#[tokio::test]
async fn what_is_given_up_is_given_out_again_from_the_top() {
    let services: Api<Service> = Api::default_namespaced(FakeCluster::new().client());
    let create = async |name: &str, ports: Value| {
        let created = services.create(&Default::default(), &service(name, ports)).await.unwrap();
        (node_ports(&created), created.spec.unwrap().cluster_ip.unwrap())
    };
    assert_eq!(create("a", json!([{"port": 80}])).await, (vec![32767], "10.0.255.254".into()));
    assert_eq!(create("b", json!([{"port": 80, "nodePort": 32765}])).await, (vec![32765], "10.0.255.253".into()));
    assert_eq!(create("c", json!([{"port": 80}])).await, (vec![32766], "10.0.255.252".into()));
    services.delete("a", &Default::default()).await.unwrap();
    let three =
        json!([{"name": "x", "port": 1}, {"name": "y", "port": 2}, {"name": "z", "port": 3, "nodePort": 32764}]);
    assert_eq!(create("d", three).await, (vec![32767, 32763, 32764], "10.0.255.254".into()));

    let internal = json!({"spec": {"type": "ClusterIP", "ports": [{"port": 80}]}});
    services.patch("c", &Default::default(), &kube::api::Patch::Merge(internal)).await.unwrap();
    assert_eq!(create("e", json!([{"port": 80}])).await, (vec![32766], "10.0.255.251".into()));
}
