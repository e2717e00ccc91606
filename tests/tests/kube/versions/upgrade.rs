//! The example kind goes from one version to two, with the same answers wherever it is served.

use std::sync::Arc;

use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::kube::{WebhookAddress, Webhooks};
use strategy_examples::share::{self, v1, v1alpha1};
use strategy_tests::reference::Reference;

use crate::cluster::{Cluster, eventually, object, refusal};
use crate::webhook::listen::Mounted;

/// The shares of a namespace, through one version.
struct Shares {
    api: Api<DynamicObject>,
    api_version: String,
}

impl Shares {
    fn of<K: Resource<DynamicType = ()>>(cluster: &Cluster) -> Self {
        Self { api: cluster.untyped::<K>(), api_version: K::api_version(&()).into() }
    }

    async fn apply(&self, manager: &str, spec: Value) -> kube::Result<Value> {
        Ok(self.apply_with(&PatchParams::apply(manager), spec).await?.data["spec"].take())
    }

    async fn apply_with(&self, params: &PatchParams, spec: Value) -> kube::Result<DynamicObject> {
        let share = json!({"apiVersion": self.api_version, "kind": "Share", "metadata": {"name": "a"}, "spec": spec});
        self.api.patch("a", params, &Patch::Apply(share)).await
    }

    async fn merge(&self, patch: Value) -> kube::Result<DynamicObject> {
        self.api.patch("a", &PatchParams::default(), &Patch::Merge(patch)).await
    }

    async fn get(&self) -> DynamicObject {
        self.api.get("a").await.unwrap()
    }
}

fn first_spec() -> Value {
    json!({"server": "nas:2049", "size": "1Gi", "readOnly": true, "description": "Photos"})
}

/// The share that `first_spec` has made is applied and changed through both versions.
async fn live_in_both_versions(cluster: &Cluster) {
    let (old, new) = (Shares::of::<v1alpha1::Share>(cluster), Shares::of::<v1::Share>(cluster));
    let server = json!({"host": "nas", "port": 2049});
    let whole = json!({"server": server, "capacity": "1Gi", "access": "ReadOnly", "description": "Photos"});
    assert_eq!(new.api.list(&Default::default()).await.unwrap().items[0].data["spec"], whole);

    // A second manager in the new version makes each apply in the old one convert parts, and the other way round.
    assert_eq!(new.apply("quota", json!({"capacity": "1Gi"})).await.unwrap(), whole);
    let given_up = old.apply("owner", json!({"server": "nas:2049", "description": "Photos"})).await.unwrap();
    assert_eq!(given_up, json!({"server": "nas:2049", "size": "1Gi", "readOnly": false, "description": "Photos"}));
    let conflict = refusal(old.apply("owner", json!({"server": "nas:2049", "size": "2Gi"})).await);
    assert!(conflict.code == 409 && conflict.message.contains("quota"), "{conflict:?}");
    let incomplete = refusal(old.apply("owner", json!({"description": "Photos"})).await);
    assert!(incomplete.code == 422 && incomplete.message.contains("server"), "{incomplete:?}");

    let moved = new.apply("owner", json!({"server": server})).await.unwrap();
    assert_eq!(moved, json!({"server": server, "capacity": "1Gi", "access": "ReadWrite"}));
    let owned = |share: DynamicObject, manager| {
        let entry = share.managed_fields().iter().find(|it| it.manager.as_deref() == Some(manager)).cloned().unwrap();
        (entry.api_version.unwrap(), entry.fields_v1.unwrap().0["f:spec"].clone())
    };
    assert_eq!(
        owned(old.get().await, "owner"),
        ("example.com/v1".into(), json!({"f:server": {"f:host": {}, "f:port": {}}}))
    );
    new.apply("quota", json!({"capacity": "2Gi"})).await.unwrap();

    // Only v1 has these rules.
    for (change, field) in [
        (json!({"server": "other:2049"}), "spec.server.host"),
        (json!({"size": "2047Mi"}), "spec.capacity"),
        (json!({"server": "nas"}), "HOST:PORT"),
    ] {
        let refused = refusal(old.merge(json!({"spec": change})).await);
        assert!(refused.code == 422 && refused.message.contains(field), "{refused:?}");
    }
    let forced = PatchParams::apply("quota").force();
    let shrunk = refusal(old.apply_with(&forced, json!({"size": "1Gi"})).await);
    assert!(shrunk.code == 422 && shrunk.message.contains("(as example.com/v1)"), "{shrunk:?}");
    old.merge(json!({"spec": {"server": "nas:111"}})).await.unwrap();
    old.api.patch_status("a", &Default::default(), &Patch::Merge(json!({"status": {"mounts": 2}}))).await.unwrap();
    let spec = json!({"server": {"host": "nas", "port": 111}, "capacity": "2Gi", "access": "ReadWrite"});
    assert_eq!(new.get().await.data, json!({"spec": spec, "status": {"mounts": 2}}));
}

fn webhooks() -> Webhooks {
    Webhooks::default().versions(&share::versions())
}

async fn upgrade(cluster: &Cluster, address: &WebhookAddress) {
    cluster.install::<v1alpha1::Share>(&strategy_core::kube::crd::<v1alpha1::Share>().unwrap()).await;
    let old = Shares::of::<v1alpha1::Share>(cluster);
    old.apply("owner", first_spec()).await.unwrap();

    cluster.install::<v1::Share>(&share::versions().crd(address).unwrap()).await;
    cluster.register(&webhooks(), address).await;
    let dry_run = PostParams { dry_run: true, field_manager: None };
    let portless = object::<v1alpha1::Share>("b", json!({"server": "nas", "size": "1Gi"}));
    let is_validated = async || {
        matches!(old.api.create(&dry_run, &portless).await, Err(kube::Error::Api(it)) if it.code == 422).then_some(())
    };
    eventually("the webhook validates", is_validated).await;
    live_in_both_versions(cluster).await;
}

/// Three managers apply random fields through both versions. Returns each answer.
async fn random_applies(cluster: &Cluster) -> Vec<Value> {
    let both = [Shares::of::<v1alpha1::Share>(cluster), Shares::of::<v1::Share>(cluster)];
    let (mut random, mut answers) = (fastrand::Rng::with_seed(16), Vec::new());
    for step in 0..200 {
        if step % 20 == 0 {
            both[0].api.delete("a", &Default::default()).await.unwrap();
            both[0].apply("m0", first_spec()).await.unwrap();
        }
        let (version, manager, force) = (random.usize(..2), format!("m{}", random.u8(..3)), random.bool());
        let (port, size, read_only) = (random.u16(110..112), format!("{}Gi", step + 1), random.bool());
        let mut spec = if version == 0 {
            json!({"server": format!("nas:{port}"), "size": size, "readOnly": read_only, "description": "Films"})
        } else {
            let server = [json!({"host": "nas"}), json!({"port": port}), json!({"host": "nas", "port": port})];
            let access = if read_only { "ReadOnly" } else { "ReadWrite" };
            json!({"server": server[random.usize(..3)], "capacity": size, "access": access, "description": "Music"})
        };
        spec.as_object_mut().unwrap().retain(|_, _| random.bool());
        let params = PatchParams { force, ..PatchParams::apply(&manager) };
        answers.push(match both[version].apply_with(&params, spec.clone()).await {
            Ok(share) => {
                let mut with_applied = share.data["spec"].clone();
                json_patch::merge(&mut with_applied, &spec);
                assert_eq!(with_applied, share.data["spec"], "step {step} lost a field of {spec}");
                let owners = share
                    .managed_fields()
                    .iter()
                    .map(|it| (it.manager.clone().unwrap(), json!([it.api_version, it.fields_v1])));
                json!([share.data, Value::from_iter(owners)])
            }
            refused => json!(refusal(refused).code),
        });
        let stored = both[0].get().await.data["spec"].take();
        let [server, size] = ["server", "size"].map(|field| stored[field].as_str().unwrap());
        assert!(
            ["nas:2049", "nas:110", "nas:111"].contains(&server) && size.ends_with("Gi"),
            "step {step} invented {stored}"
        );
    }
    let count = |code: u16| answers.iter().filter(|answer| **answer == code).count();
    assert!(count(409) > 10 && count(422) > 10 && count(409) + count(422) < 150 && count(500) == 0, "{answers:?}");
    answers
}

async fn upgraded_fake() -> Cluster {
    let (cluster, address) = Cluster::fake_with(webhooks()).await;
    upgrade(&cluster, &address).await;
    cluster
}

#[tokio::test]
async fn on_the_fake() {
    random_applies(&upgraded_fake().await).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn on_a_real_server() {
    // A CRD cannot go back to one version, so no other test may have used the server.
    let reference = Arc::new(Reference::start(&[]));
    let mounted = Mounted::serve(&webhooks()).await;
    let cluster = Cluster::new(reference.client().await, Some(reference)).await;
    upgrade(&cluster, &mounted.address()).await;
    let (real, fake) = (random_applies(&cluster).await, random_applies(&upgraded_fake().await).await);
    for (step, (real, fake)) in real.iter().zip(&fake).enumerate() {
        assert_eq!(real, fake, "step {step}");
    }
}

#[tokio::test]
async fn on_our_server() {
    let cluster = Cluster::new(FakeCluster::builder().versions(&share::versions()).build().client(), None).await;
    Shares::of::<v1alpha1::Share>(&cluster).apply("owner", first_spec()).await.unwrap();
    live_in_both_versions(&cluster).await;

    // The written version decides the generation, and only v1 ignores the description.
    let (old, new) = (Shares::of::<v1alpha1::Share>(&cluster), Shares::of::<v1::Share>(&cluster));
    let before = old.get().await.metadata.generation.unwrap();
    for (shares, description, generation) in [(new, "Films", before), (old, "Music", before + 1)] {
        let described = shares.merge(json!({"spec": {"description": description}})).await.unwrap();
        assert_eq!(described.metadata.generation, Some(generation));
    }
    random_applies(&cluster).await;
}

#[tokio::test]
async fn a_strategy_for_one_version_leaves_the_others_of_its_definition_served() {
    let mut crd = share::versions().crd(&WebhookAddress::service("default", "unused", 443)).unwrap();
    crd.spec.conversion = None;
    let cluster =
        Cluster::new(FakeCluster::builder().definition(&crd).strategy::<v1::Share>().build().client(), None).await;
    let (old, new) = (Shares::of::<v1alpha1::Share>(&cluster), Shares::of::<v1::Share>(&cluster));
    new.apply("owner", json!({"server": {"host": "nas", "port": 1}, "capacity": "1Gi"})).await.unwrap();
    assert_eq!(new.merge(json!({"spec": {"description": "Films"}})).await.unwrap().metadata.generation, Some(1));
    assert_eq!(old.get().await.data["spec"]["description"], "Films");
}
