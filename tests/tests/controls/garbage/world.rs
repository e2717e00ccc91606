//! A namespace of its own on the fake or on a real cluster, and a short way to say what is in it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Event, Namespace, Pod};
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::api::{ApiResource, DeleteParams, DynamicObject, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;

use crate::support::{Widget, new_namespace, typed};

/// Each object's kind follows from its name: `role`, `pod`, `job`, `event`, `widget`, or else a ConfigMap.
pub struct World {
    client: Client,
    fake: Option<FakeCluster>,
    namespace: String,
    /// A reference to each object that was made.
    references: BTreeMap<&'static str, Value>,
}

impl World {
    pub async fn new(client: Client, fake: Option<FakeCluster>) -> Self {
        Self { namespace: new_namespace(&client).await, client, fake, references: BTreeMap::new() }
    }

    fn kind(name: &str) -> ApiResource {
        match name {
            "role" => ApiResource::erase::<ClusterRole>(&()),
            "pod" => ApiResource::erase::<Pod>(&()),
            "job" => ApiResource::erase::<Job>(&()),
            "event" => ApiResource::erase::<Event>(&()),
            "widget" => ApiResource::erase::<Widget>(&()),
            _ => ApiResource::erase::<ConfigMap>(&()),
        }
    }

    fn api(&self, name: &str) -> Api<DynamicObject> {
        match name {
            "role" => Api::all_with(self.client.clone(), &Self::kind(name)),
            "foreign" => Api::namespaced_with(self.client.clone(), "default", &Self::kind(name)),
            _ => Api::namespaced_with(self.client.clone(), &self.namespace, &Self::kind(name)),
        }
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}.{name}", self.namespace)
    }

    /// An owner with `!` after its name is blocked. One that was never made is of a kind that is not served.
    fn owners(&self, owners: &[&str]) -> Vec<Value> {
        let reference = |owner: &&str| {
            let name = owner.trim_end_matches('!');
            let unknown =
                json!({"apiVersion": "example.org/v1", "kind": "Unknown", "name": name, "uid": self.full_name(name)});
            let mut reference = self.references.get(name).cloned().unwrap_or(unknown);
            reference["blockOwnerDeletion"] = owner.ends_with('!').into();
            reference
        };
        owners.iter().map(reference).collect()
    }

    pub async fn create(&mut self, name: &'static str, owners: &[&str], finalizers: &[&str]) {
        let kind = Self::kind(name);
        let mut pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "sh"}]});
        let mut object = match name {
            "pod" => {
                (pod["nodeName"], pod["terminationGracePeriodSeconds"]) = ("node".into(), 1.into());
                json!({"spec": pod})
            }
            "job" => json!({"spec": {"template": {"spec": pod}}}),
            "event" => json!({"involvedObject": {"namespace": self.namespace}}),
            "widget" => json!({"spec": {"size": 1}}),
            _ => json!({}),
        };
        (object["apiVersion"], object["kind"]) = (json!(kind.api_version), json!(kind.kind));
        object["metadata"] =
            json!({"name": self.full_name(name), "ownerReferences": self.owners(owners), "finalizers": finalizers});
        let uid = self.api(name).create(&Default::default(), &typed(object)).await.unwrap().uid();
        let reference =
            json!({"apiVersion": kind.api_version, "kind": kind.kind, "name": self.full_name(name), "uid": uid});
        self.references.insert(name, reference);
    }

    async fn patch(&self, name: &str, metadata: Value) {
        let patch = Patch::Merge(json!({"metadata": metadata}));
        self.api(name).patch(&self.full_name(name), &PatchParams::default(), &patch).await.unwrap();
    }

    pub async fn set_owners(&self, name: &str, owners: &[&str]) {
        self.patch(name, json!({"ownerReferences": self.owners(owners)})).await;
    }

    pub async fn release(&self, name: &str) {
        self.patch(name, json!({"finalizers": null})).await;
    }

    pub async fn delete(&self, name: &str, params: DeleteParams) {
        self.api(name).delete(&self.full_name(name), &params).await.unwrap();
    }

    pub async fn delete_namespace(&self) {
        Api::<Namespace>::all(self.client.clone()).delete(&self.namespace, &Default::default()).await.unwrap();
    }

    /// Each object as `name<-owners [finalizers]`, with `-` first if it is being deleted; then how the namespace's
    /// deletion stands.
    async fn state(&self) -> String {
        let mut parts = Vec::new();
        for name in self.references.keys() {
            let Some(object) = self.api(name).get_opt(&self.full_name(name)).await.unwrap() else { continue };
            let mut part = format!("{}{name}", if object.metadata.deletion_timestamp.is_some() { "-" } else { "" });
            for owner in object.owner_references() {
                let blocked = if owner.block_owner_deletion == Some(true) { "!" } else { "" };
                part += &format!("<-{}{blocked}", owner.name.rsplit('.').next().unwrap());
            }
            object.finalizers().iter().for_each(|name| part += &format!(" [{}]", name.rsplit('/').next().unwrap()));
            parts.push(part);
        }
        match Api::<Namespace>::all(self.client.clone()).get_opt(&self.namespace).await.unwrap() {
            // Kubernetes reports a Pod as remaining during its grace period, and as a failure after it.
            Some(_) if self.references.contains_key("pod") => {}
            Some(namespace) => {
                let conditions = namespace.status.and_then(|status| status.conditions).unwrap_or_default();
                parts.extend(conditions.into_iter().filter(|it| it.status == "True").filter_map(|it| it.reason));
            }
            None => parts.push("no namespace".into()),
        }
        parts.join(", ")
    }

    /// A real cluster cannot say when it is done, so there the state has to be reached and then to last.
    pub async fn expect(&self, expected: &str) {
        if let Some(fake) = &self.fake {
            fake.settle().await;
            return assert_eq!(self.state().await, expected, "{}", fake.writes());
        }
        let deadline = Instant::now() + Duration::from_secs(120);
        while self.state().await != expected && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert_eq!(self.state().await, expected);
    }
}
