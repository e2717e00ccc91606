//! The same writes through `kube::Api`, once for each version of kube.

use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Create,
    Replace,
    Apply,
}

pub struct Elapsed {
    pub on_cpu: Duration,
    pub on_clock: Duration,
}

/// Makes so many writes, each of which changes the object, and returns the time of one.
pub type Writer<'a> = Box<dyn FnMut(Verb, u32) -> Elapsed + 'a>;

pub fn deployment() -> Value {
    let env = ["LEVEL", "REGION", "PEER"].map(|name| json!({"name": name, "value": "x"}));
    let container = json!({
        "name": "web",
        "image": "web:1",
        "env": env,
        "ports": [{"containerPort": 80}],
        "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}},
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"labels": {"app": "web"}},
        "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}},
        },
    })
}

pub fn widget() -> Value {
    json!({
        "apiVersion": "bench.example.com/v1",
        "kind": "Widget",
        "metadata": {"labels": {"app": "web"}},
        "spec": {"replicas": 1, "image": "web:1", "zones": ["a", "b", "c"], "settings": {"level": "x", "region": "y"}},
    })
}

macro_rules! for_version {
    ($module:ident, $kube:ident, $kube_core:literal, $k8s:ident, $k8s_path:literal) => {
        pub mod $module {
            use std::collections::BTreeMap;
            use std::fmt::Debug;
            use std::time::Instant;

            use ::$k8s::NamespaceResourceScope;
            use ::$k8s::api::apps::v1::Deployment;
            use ::$kube::api::{Api, Patch, PatchParams, PostParams};
            use ::$kube::{Client, CustomResource, Resource};
            use cpu_time::ProcessTime;
            use serde::{Deserialize, Serialize, de::DeserializeOwned};
            use tokio::runtime::Runtime;

            use super::{Elapsed, Verb, Writer};

            #[derive(CustomResource, Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
            #[kube(group = "bench.example.com", version = "v1", kind = "Widget", namespaced)]
            #[kube(crates(kube_core = $kube_core, k8s_openapi = $k8s_path))]
            pub struct WidgetSpec {
                replicas: i32,
                image: String,
                zones: Vec<String>,
                settings: BTreeMap<String, String>,
            }

            /// For a Deployment, and for a custom resource.
            pub fn writers(runtime: &Runtime, client: Client) -> [Writer<'_>; 2] {
                [
                    writer(runtime, client.clone(), super::deployment(), |object: &mut Deployment, replicas| {
                        object.spec.get_or_insert_default().replicas = Some(replicas);
                    }),
                    writer(runtime, client, super::widget(), |object: &mut Widget, replicas| {
                        object.spec.replicas = replicas;
                    }),
                ]
            }

            fn writer<K>(
                runtime: &Runtime,
                client: Client,
                manifest: serde_json::Value,
                scale: fn(&mut K, i32),
            ) -> Writer<'_>
            where
                K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + 'static,
                K: Clone + Debug + Serialize + DeserializeOwned,
            {
                let api: Api<K> = Api::default_namespaced(client);
                let mut object: K = serde_json::from_value(manifest).unwrap();
                let (post, apply, mut serial) = (PostParams::default(), PatchParams::apply("bench").force(), 0);
                Box::new(move |verb, count| {
                    runtime.block_on(async {
                        serial += 1;
                        let name = format!("first-{serial}");
                        object.meta_mut().name = Some(name.clone());
                        let mut stored = match verb {
                            Verb::Apply => api.patch(&name, &apply, &Patch::Apply(&object)).await.unwrap(),
                            _ => api.create(&post, &object).await.unwrap(),
                        };
                        let (cpu, clock) = (ProcessTime::now(), Instant::now());
                        for _ in 0..count {
                            serial += 1;
                            scale(&mut object, serial);
                            scale(&mut stored, serial);
                            stored = match verb {
                                Verb::Create => {
                                    object.meta_mut().name = Some(format!("next-{serial}"));
                                    api.create(&post, &object).await
                                }
                                Verb::Replace => api.replace(&name, &post, &stored).await,
                                Verb::Apply => api.patch(&name, &apply, &Patch::Apply(&object)).await,
                            }
                            .unwrap();
                        }
                        let time = Elapsed { on_cpu: cpu.elapsed() / count, on_clock: clock.elapsed() / count };
                        assert_eq!(serde_json::to_value(&stored).unwrap()["spec"]["replicas"], serial);
                        time
                    })
                })
            }
        }
    };
}

for_version!(current, kube, "::kube::core", k8s_openapi, "::k8s_openapi");
for_version!(old, kube_old, "::kube_old::core", k8s_openapi_old, "::k8s_openapi_old");
