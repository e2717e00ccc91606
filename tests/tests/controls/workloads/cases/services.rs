use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use serde_json::json;

use crate::support::status_of;
use crate::workloads::world::{World, job, pod, workload};

pub async fn a_service_lists_its_pods_in_a_slice(world: World) {
    let spec = json!({"selector": {"app": "shop"}, "clusterIP": "None", "ports": [{"port": 80, "targetPort": "http"}]});
    world.create("Service/peers", json!({"metadata": {"labels": {"tier": "front"}}, "spec": spec})).await;
    let fields =
        "metadata.labels.service-name metadata.labels.tier metadata.labels.headless addressType endpoints ports";
    world.expect("EndpointSlice", fields, &["peers front  IPv4 - -"]).await;
    for (name, image) in [("a", "v1"), ("b", "unready")] {
        let main = json!({"name": "main", "image": image, "ports": [{"name": "http", "containerPort": 8080}]});
        let spec = json!({"containers": [main], "hostname": name, "subdomain": "peers"});
        world.create(&format!("Pod/{name}"), pod(image, spec)).await;
    }
    let fields = "ports.*.port endpoints.*.hostname endpoints.*.targetRef.name endpoints.*.conditions.ready";
    world.expect("EndpointSlice", fields, &["8080 a,b a,b false,true"]).await;
    world.set_spec("Service/peers", json!({"publishNotReadyAddresses": true})).await;
    world.delete("Pod/a").await;
    world.expect("Pod", "metadata.name", &["b"]).await;
    world.expect("EndpointSlice", fields, &["8080 b b true"]).await;
    assert_eq!(world.rows("EndpointSlice", "endpoints.0.addresses.0").await, world.rows("Pod", "status.podIP").await);
    world.delete("Service/peers").await;
    world.expect("EndpointSlice", fields, &[]).await;
}

pub async fn a_budget_counts_pods_and_evictions_spend_it(world: World) {
    const BUDGET: &str = "PodDisruptionBudget/shop";
    let fields = "status.expectedPods status.desiredHealthy status.currentHealthy status.disruptionsAllowed \
        status.conditions.DisruptionAllowed.reason status.disruptedPods";
    world.create("Deployment/web", workload("v1", json!({"replicas": 3}))).await;
    world.create(BUDGET, json!({"spec": {"selector": {"matchLabels": {"app": "shop"}}, "minAvailable": "50%"}})).await;
    world.expect(BUDGET, fields, &["3 2 3 1 SufficientPods -"]).await;
    // Its new Pods fit no Node, so an evicted one is not made good.
    let set = format!("ReplicaSet/{}", world.rows("ReplicaSet", "metadata.name").await[0]);
    world.set_spec("Deployment/web", json!({"paused": true})).await;
    world.expect("Deployment", "status.conditions.Progressing.reason", &["DeploymentPaused"]).await;
    world.set_spec(&set, json!({"template": {"spec": {"nodeSelector": {"disk": "none"}}}})).await;
    world.expect(&set, "status.observedGeneration", &["2"]).await;

    let (pods, names) =
        (Api::<Pod>::namespaced(world.client.clone(), &world.namespace), world.rows("Pod", "metadata.name").await);
    pods.evict(&names[0], &Default::default()).await.unwrap();
    assert_eq!(status_of(pods.evict(&names[1], &Default::default()).await).code, 429);
    world.expect(BUDGET, fields, &["3 2 2 0 InsufficientPods -"]).await;
    world.set_spec(BUDGET, json!({"minAvailable": null, "maxUnavailable": 2})).await;
    world.expect(BUDGET, fields, &["3 1 2 1 SufficientPods -"]).await;
}

pub async fn a_budget_cannot_count_the_pods_of_a_job(world: World) {
    world.create("Job/task", job("endless", json!({}))).await;
    let spec = json!({"selector": {"matchLabels": {"app": "shop"}}, "maxUnavailable": 1});
    world.create("PodDisruptionBudget/shop", json!({"spec": spec})).await;
    let fields = "status.disruptionsAllowed status.conditions.DisruptionAllowed.message";
    world.expect("PodDisruptionBudget", fields, &["0 jobs.batch does not implement the scale subresource"]).await;
}

pub async fn a_namespace_keeps_its_account_and_root_certificate(world: World) {
    for object in ["ServiceAccount/default", "ConfigMap/kube-root-ca.crt"] {
        world.expect(object, "metadata.namespace", &[&world.namespace]).await;
        world.delete(object).await;
        world.expect(object, "metadata.namespace", &[&world.namespace]).await;
    }
    assert!(world.rows("ConfigMap", "data").await[0].starts_with(r#"{"ca.crt":"-----BEGIN CERTIFICATE-----"#));
    world.create("Deployment/web", workload("v1", json!({}))).await;
    world.expect("Pod", "status.phase", &["Running"]).await;
    let namespace = format!("Namespace/{}", world.namespace);
    world.delete(&namespace).await;
    world.expect(&namespace, "status.phase", &[]).await;
}
