use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::api::{Api, Patch};
use serde_json::json;

use crate::support::status_of;
use crate::workloads::world::{World, claim, mounting_data, pod};

const DATA: &str = "PersistentVolumeClaim/data";
const STATE: &str = "status.phase status.capacity.storage";

pub async fn a_claim_is_bound_grown_and_kept_while_in_use(world: World) {
    world.create(DATA, claim("1Gi")).await;
    world.create("Pod/user", pod("v1", mounting_data())).await;
    world.expect("Pod", "status.phase", &["Running"]).await;
    let volume = format!("PersistentVolume/{}", world.rows(DATA, "spec.volumeName").await[0]);
    let annotations = "metadata.annotations.bind-completed metadata.annotations.bound-by-controller";
    world.expect(DATA, annotations, &["yes yes"]).await;
    let provisioner = world.rows("StorageClass/standard", "provisioner").await;
    assert_eq!(world.rows(DATA, "metadata.annotations.storage-provisioner").await, provisioner);
    world.set_spec(DATA, json!({"resources": {"requests": {"storage": "4294967296"}}})).await;
    world.expect(DATA, STATE, &["Bound 4294967296"]).await;
    world.expect(&volume, "status.phase spec.capacity.storage spec.claimRef.name", &["Bound 4294967296 data"]).await;
    world.delete(DATA).await;
    world.expect(DATA, "metadata.finalizers.*", &["kubernetes.io/pvc-protection"]).await;
    world.delete("Pod/user").await;
    world.expect(DATA, STATE, &[]).await;
    world.expect(&volume, "status.phase", &[]).await;
}

pub async fn a_pod_waits_for_its_claim_and_the_claim_for_a_volume(world: World) {
    const WHY: &str = "status.phase status.conditions.PodScheduled.reason";
    let says = async |part: &str| {
        world.expect("Pod", WHY, &["Pending Unschedulable"]).await;
        let message = world.rows("Pod", "status.conditions.PodScheduled.message").await.remove(0);
        assert!(message.starts_with(&format!("0/1 nodes are available: {part}.")), "{message}");
    };
    world.create("Pod/user", pod("v1", mounting_data())).await;
    says(r#"persistentvolumeclaim "data" not found"#).await;
    let mut manual = claim("2Gi");
    manual["spec"]["storageClassName"] = json!(world.namespace);
    world.create(DATA, manual).await;
    world.expect(DATA, STATE, &["Pending -"]).await;
    let claims = Api::<PersistentVolumeClaim>::namespaced(world.client.clone(), &world.namespace);
    let larger = Patch::Merge(json!({"spec": {"resources": {"requests": {"storage": "4Gi"}}}}));
    assert_eq!(status_of(claims.patch("data", &Default::default(), &larger).await).code, 422);

    let [small, large] = ["small", "large"].map(|size| format!("PersistentVolume/{}-{size}", world.namespace));
    for (volume, size) in [(&small, "1Gi"), (&large, "3Gi")] {
        let spec = json!({
            "capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "storageClassName": world.namespace,
            "csi": {"driver": "example.com", "volumeHandle": size},
        });
        world.create(volume, json!({"spec": spec})).await;
    }
    world.expect(DATA, STATE, &["Bound 3Gi"]).await;
    world.expect("Pod", WHY, &["Running -"]).await;
    world.delete("Pod/user").await;
    world.delete(DATA).await;
    world.expect(&large, "status.phase", &["Released"]).await;
    world.expect(&small, "status.phase", &["Available"]).await;
}
