//! A namespace of its own on the fake or on a real cluster, and a short way to say what is in it.

use std::time::{Duration, Instant};

use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, Client};
use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, PodBehavior};

use crate::support::{new_namespace, patient, typed};

/// An object is named as `Kind/name`, and all of a kind as `Kind`.
pub struct World {
    pub client: Client,
    pub namespace: String,
    fake: Option<FakeCluster>,
}

impl World {
    pub async fn real(client: Client) -> Self {
        Self { namespace: new_namespace(&client).await, client, fake: None }
    }

    /// Three images fare as they do under `stand-in-node`.
    pub async fn fake() -> Self {
        let cluster = patient().workloads(true).build();
        cluster.run_pods(PodBehavior::never_ready().image("unready"));
        cluster.run_pods(PodBehavior::exits(3).image("failing"));
        cluster.run_pods(PodBehavior::keeps_running().image("endless"));
        Self { fake: Some(cluster.clone()), ..Self::real(cluster.client()).await }
    }

    pub fn cluster(&self) -> &FakeCluster {
        self.fake.as_ref().unwrap()
    }

    fn api<'a>(&self, object: &'a str) -> (Api<DynamicObject>, ApiResource, &'a str) {
        let (kind, name) = object.split_once('/').unwrap_or((object, ""));
        let group = match kind {
            "ControllerRevision" | "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet" => "apps",
            "CronJob" | "Job" => "batch",
            "EndpointSlice" => "discovery.k8s.io",
            "PodDisruptionBudget" => "policy",
            "StorageClass" => "storage.k8s.io",
            _ => "",
        };
        let (client, resource) =
            (self.client.clone(), ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind)));
        let api = match kind {
            "Namespace" | "Node" | "PersistentVolume" | "StorageClass" => Api::all_with(client, &resource),
            _ => Api::namespaced_with(client, &self.namespace, &resource),
        };
        (api, resource, name)
    }

    pub async fn create(&self, object: &str, mut body: Value) {
        let (api, resource, name) = self.api(object);
        (body["apiVersion"], body["kind"]) = (json!(resource.api_version), json!(resource.kind));
        body["metadata"]["name"] = name.into();
        api.create(&Default::default(), &typed(body)).await.unwrap();
    }

    pub async fn patch(&self, object: &str, patch: Value) {
        let (api, _, name) = self.api(object);
        api.patch(name, &PatchParams::default(), &Patch::Strategic(patch)).await.unwrap();
    }

    pub async fn set_spec(&self, object: &str, spec: Value) {
        self.patch(object, json!({"spec": spec})).await;
    }

    pub async fn set_image(&self, object: &str, image: &str) {
        self.set_spec(object, json!({"template": {"spec": {"containers": [{"name": "main", "image": image}]}}})).await;
    }

    pub async fn delete(&self, object: &str) {
        self.delete_with(object, DeleteParams::background()).await;
    }

    pub async fn delete_with(&self, object: &str, params: DeleteParams) {
        let (api, _, name) = self.api(object);
        api.delete(name, &params).await.unwrap();
    }

    pub async fn fail_node(&self, name: &str) {
        if let Some(fake) = &self.fake {
            return fake.fail_node(name).await.unwrap();
        }
        // The controller manager marks Pods as not ready only if it is the one to find the Node silent.
        self.patch(&format!("Node/{name}"), json!({"metadata": {"annotations": {"example.com/silent": ""}}})).await;
    }

    /// A sorted row for each object, with the value at each of the `fields` and `-` for an absent one.
    ///
    /// In a field, an item of a list goes by its place, type or name, and `*` is each. A key of a map may be given by
    /// what follows its slash. `image` is the first container's.
    pub async fn rows(&self, objects: &str, fields: &str) -> Vec<String> {
        let (api, _, name) = self.api(objects);
        let all = api.list(&Default::default()).await.unwrap().into_iter().map(|object| json!(object));
        let row = |object: Value| {
            let spec = if object["spec"]["template"].is_null() { "spec" } else { "spec.template.spec" };
            let fields = fields.replace("image", &format!("{spec}.containers.0.image"));
            fields.split(' ').map(|field| show(&object, field)).collect::<Vec<_>>().join(" ")
        };
        let mut rows: Vec<_> = all.filter(|it| name.is_empty() || it["metadata"]["name"] == name).map(row).collect();
        rows.sort();
        rows
    }

    /// A real cluster cannot say when it is done, so there the rows have to be reached and then to last.
    pub async fn expect(&self, objects: &str, fields: &str, expected: &[&str]) {
        if let Some(fake) = &self.fake {
            fake.settle().await;
            let rows = self.rows(objects, fields).await;
            return assert_eq!(rows, expected, "{objects}: {fields}\n{}", fake.workload_writes());
        }
        let deadline = Instant::now() + Duration::from_secs(120);
        let mut held = 0;
        while held < 3 {
            tokio::time::sleep(Duration::from_millis(700)).await;
            let rows = self.rows(objects, fields).await;
            held = if rows == expected { held + 1 } else { 0 };
            assert!(Instant::now() < deadline || held > 0, "{objects}: {fields}\n{rows:?} should be\n{expected:?}");
        }
    }

    /// A real cluster needs no help with that.
    pub async fn let_pass(&self, seconds: u64) {
        if let Some(fake) = &self.fake {
            fake.settle().await;
            fake.advance(Duration::from_secs(seconds)).await;
        }
    }
}

fn show(value: &Value, path: &str) -> String {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let next = match value {
        Value::Null => return "-".into(),
        Value::String(text) if path.is_empty() => return text.clone(),
        _ if path.is_empty() => return value.to_string(),
        Value::Array(items) if step == "*" => {
            let mut shown: Vec<_> = items.iter().map(|item| show(item, rest)).collect();
            shown.sort();
            return shown.join(",");
        }
        Value::Array(items) if let Ok(place) = step.parse::<usize>() => items.get(place),
        Value::Array(items) => items.iter().find(|item| item["type"] == step || item["name"] == step),
        Value::Object(map) => map.iter().find(|(key, _)| key.rsplit('/').next() == Some(step)).map(|(_, value)| value),
        _ => None,
    };
    show(next.unwrap_or(&Value::Null), rest)
}

/// An object with the spec of a Pod. `more` is merged into it.
pub fn pod(image: &str, more: Value) -> Value {
    let mut spec = json!({"containers": [{"name": "main", "image": image}]});
    json_patch::merge(&mut spec, &more);
    json!({"metadata": {"labels": {"app": "shop"}}, "spec": spec})
}

/// A Deployment, ReplicaSet, StatefulSet or DaemonSet.
pub fn workload(image: &str, more: Value) -> Value {
    let mut spec = json!({"selector": {"matchLabels": {"app": "shop"}}, "template": pod(image, json!({}))});
    json_patch::merge(&mut spec, &more);
    json!({"spec": spec})
}

pub fn job(image: &str, more: Value) -> Value {
    let mut spec = json!({"template": pod(image, json!({"restartPolicy": "Never"}))});
    json_patch::merge(&mut spec, &more);
    json!({"spec": spec})
}

pub fn claim(size: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    json!({"metadata": {"name": "data"}, "spec": spec})
}

pub fn mounting_data() -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]})
}
