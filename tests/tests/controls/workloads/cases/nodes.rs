//! These add Nodes, so on a real cluster they run one at a time.

use serde_json::{Value, json};

use crate::workloads::world::{World, claim, mounting_data, pod, workload};

const SECOND: &str = "Node/node-2";
const PLACES: &str = "metadata.name spec.nodeName status.conditions.PodScheduled.reason";

async fn add_second(world: &World, spec: Value) {
    let labels = json!({"kubernetes.io/hostname": "node-2", "cores": "8"});
    world.create(SECOND, json!({"metadata": {"labels": labels}, "spec": spec})).await;
    world.expect(SECOND, "status.conditions.Ready.status", &["True"]).await;
}

pub async fn pods_are_placed_by_name_selector_affinity_taint_and_cordon(world: World) {
    add_second(&world, json!({"taints": [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]})).await;
    world.expect(SECOND, "spec.taints.*.key", &["gpu"]).await;
    let terms = json!([{"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["4"]}]}]);
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    let tolerant = json!({"affinity": affinity, "tolerations": [{"key": "gpu", "value": "yes"}]});
    world.create("Pod/affine", pod("v1", tolerant)).await;
    world.create("Pod/named", pod("v1", json!({"nodeName": "node-2"}))).await;
    world.create("Pod/plain", pod("v1", json!({"nodeSelector": {"beta.kubernetes.io/os": "linux"}}))).await;
    world.create("Pod/selective", pod("v1", json!({"nodeSelector": {"cores": "8"}}))).await;
    world
        .expect("Pod", PLACES, &["affine node-2 -", "named node-2 -", "plain node-1 -", "selective - Unschedulable"])
        .await;
    let why = "0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, \
        1 node(s) had untolerated taint";
    let message = world.rows("Pod/selective", "status.conditions.PodScheduled.message").await.remove(0);
    assert!(message.starts_with(why), "{message}");

    world.set_spec(SECOND, json!({"taints": null, "unschedulable": true})).await;
    world.expect(SECOND, "spec.taints.*.key", &["node.kubernetes.io/unschedulable"]).await;
    world.expect("Pod/selective", PLACES, &["selective - Unschedulable"]).await;
    world.set_spec(SECOND, json!({"unschedulable": false})).await;
    world.expect("Pod/selective", PLACES, &["selective node-2 -"]).await;
    world.set_spec(SECOND, json!({"taints": [{"key": "gpu", "value": "yes", "effect": "NoExecute"}]})).await;
    world.expect("Pod", PLACES, &["affine node-2 -", "plain node-1 -"]).await;
    world.delete("Pod/affine").await;
    world.expect("Pod", PLACES, &["plain node-1 -"]).await;
    world.delete(SECOND).await;
}

pub async fn a_pod_goes_where_its_local_volume_is(world: World) {
    const CLAIM: &str = "PersistentVolumeClaim/data";
    let says = async |why: &str| {
        world.expect("Pod/user", PLACES, &["user - Unschedulable"]).await;
        let message = world.rows("Pod/user", "status.conditions.PodScheduled.message").await.remove(0);
        assert!(message.contains(why), "{message}");
    };
    add_second(&world, json!({})).await;
    world.expect(SECOND, "spec.taints", &["-"]).await;
    let class = json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
    world.create("StorageClass/local", class).await;
    let mut local = claim("1Gi");
    local["spec"]["storageClassName"] = "local".into();
    world.create(CLAIM, local).await;
    world.expect(CLAIM, "status.phase", &["Pending"]).await;
    world.create("Pod/user", pod("v1", mounting_data())).await;
    says("2 node(s) didn't find available persistent volumes to bind").await;

    // A Pod that names its Node passes the scheduler by, so nothing binds its claim.
    world.delete("Pod/user").await;
    let mut named = mounting_data();
    named["nodeName"] = "node-2".into();
    world.create("Pod/named", pod("v1", named)).await;
    for (name, size) in [("node-2", "2Gi"), ("node-3", "1Gi")] {
        let host = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [name]});
        let spec = json!({
            "capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "storageClassName": "local",
            "local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [host]}]}},
        });
        world.create(&format!("PersistentVolume/{name}"), json!({"spec": spec})).await;
    }
    let state = "status.phase metadata.annotations.bound-by-controller";
    world.expect("PersistentVolume/node-2", state, &["Available -"]).await;
    world.delete("Pod/named").await;
    world.create("Pod/user", pod("v1", mounting_data())).await;
    world.expect("Pod", PLACES, &["user node-2 -"]).await;
    world.expect("PersistentVolume/node-2", state, &["Bound yes"]).await;

    world.delete("Pod/user").await;
    world.set_spec(SECOND, json!({"unschedulable": true})).await;
    world.expect("Pod", PLACES, &[]).await;
    world.create("Pod/user", pod("v1", mounting_data())).await;
    says("1 node(s) didn't match PersistentVolume's node affinity").await;
    world.delete("Pod/user").await;
    world.delete(SECOND).await;
}

pub async fn a_daemon_set_follows_the_nodes_and_rolls(world: World) {
    const AGENT: &str = "DaemonSet/agent";
    let counts = "status.desiredNumberScheduled status.updatedNumberScheduled status.numberAvailable \
        status.numberUnavailable status.numberMisscheduled";
    world.create(AGENT, workload("v1", json!({}))).await;
    world.expect(AGENT, counts, &["1 1 1 - 0"]).await;
    add_second(&world, json!({"unschedulable": true})).await;
    world.expect(AGENT, counts, &["2 2 2 - 0"]).await;
    let pinned = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.0\
        .matchFields.0.values.0 spec.nodeName metadata.labels.pod-template-generation spec.tolerations.*.effect";
    let effects = "NoExecute,NoExecute,NoSchedule,NoSchedule,NoSchedule,NoSchedule";
    world.expect("Pod", pinned, &[&format!("node-1 node-1 1 {effects}"), &format!("node-2 node-2 1 {effects}")]).await;

    world.set_image(AGENT, "unready").await;
    world.expect("Pod", "image", &["unready", "v1"]).await;
    world.expect(AGENT, counts, &["2 1 1 1 0"]).await;
    world.set_image(AGENT, "v2").await;
    world.expect("Pod", "image status.phase", &["v2 Running"; 2]).await;
    world.set_spec(AGENT, json!({"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}})).await;
    world.set_image(AGENT, "unready").await;
    world.expect("Pod", "image", &["unready", "v2", "v2"]).await;
    world.set_spec(AGENT, json!({"template": {"spec": {"nodeSelector": {"cores": "8"}, "containers": [{"name": "main", "image": "v3"}]}}})).await;
    world.expect("Pod", "image spec.nodeName", &["v3 node-2"]).await;
    world.expect("ControllerRevision", "revision", &["1", "3", "4", "5"]).await;
    world.delete(AGENT).await;
    world.expect("Pod", "image", &[]).await;
    world.delete(SECOND).await;
}

pub async fn the_pods_of_a_failed_node_are_replaced_elsewhere(world: World) {
    add_second(&world, json!({})).await;
    world.expect(SECOND, "spec.taints", &["-"]).await;
    world.set_spec("Node/node-1", json!({"unschedulable": true})).await;
    world.expect("Node/node-1", "spec.taints.*.effect", &["NoSchedule"]).await;
    let brief = json!({"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30});
    world.create("Deployment/web", workload("v1", json!({"template": {"spec": {"tolerations": [brief]}}}))).await;
    let state = "spec.nodeName status.conditions.Ready.status metadata.deletionGracePeriodSeconds";
    world.expect("Pod", state, &["node-2 True -"]).await;
    world.set_spec("Node/node-1", json!({"unschedulable": false})).await;

    world.fail_node("node-2").await;
    world.expect("Pod", state, &["node-2 False -"]).await;
    world.expect(SECOND, "spec.taints.*.effect", &["NoExecute,NoSchedule"]).await;
    world.let_pass(30).await;
    world.expect("Pod", state, &["node-1 True -", "node-2 False 30"]).await;
    world.delete(SECOND).await;
    world.let_pass(40).await;
    world.expect("Pod", state, &["node-1 True -"]).await;
}
