//! A namespace of its own on the fake or on a real server, so that one test can run on both.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams, PostParams};
use kube::discovery::ApiResource;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::kube::{WebhookAddress, Webhooks};
use strategy_tests::reference::Reference;

pub struct Cluster {
    pub client: Client,
    pub namespace: String,
    pub reference: Option<Arc<Reference>>,
}

impl Cluster {
    pub async fn fake() -> Self {
        Self::new(FakeCluster::builder().controllers(false).build().client(), None).await
    }

    /// A fake that calls `webhooks`, and their address.
    pub async fn fake_with(webhooks: Webhooks) -> (Self, WebhookAddress) {
        let fake = FakeCluster::builder().control_plane(true).controllers(false).build();
        fake.route("default", "webhooks", webhooks);
        (Self::new(fake.client(), None).await, WebhookAddress::service("default", "webhooks", 443))
    }

    /// Tests that run at the same time share one server.
    pub async fn real() -> Self {
        static RUNNING: Mutex<Weak<Reference>> = Mutex::new(Weak::new());
        let reference = {
            let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
            let reference = running.upgrade().unwrap_or_else(|| Arc::new(Reference::shared()));
            *running = Arc::downgrade(&reference);
            reference
        };
        Self::new(reference.client().await, Some(reference)).await
    }

    pub async fn new(client: Client, reference: Option<Arc<Reference>>) -> Self {
        let metadata = ObjectMeta { generate_name: Some("kube-test-".into()), ..ObjectMeta::default() };
        let namespace = Namespace { metadata, ..Namespace::default() };
        let namespace = Api::all(client.clone()).create(&PostParams::default(), &namespace).await.unwrap().name_any();
        Self { client, namespace, reference }
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    /// For objects that the Rust type would write in another way.
    pub fn untyped<K: Resource<DynamicType = ()>>(&self) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), &self.namespace, &ApiResource::erase::<K>(&()))
    }

    /// Has the webhooks called for this namespace alone.
    pub async fn register(&self, webhooks: &Webhooks, address: &WebhookAddress) {
        let name = format!("{}.hooks.example.com", self.namespace);
        let (mut mutating, mut validating) = webhooks.configurations(&name, address);
        let label = ("kubernetes.io/metadata.name".to_owned(), self.namespace.clone());
        let selector = LabelSelector { match_labels: Some([label].into()), ..LabelSelector::default() };
        mutating.webhooks.as_mut().unwrap()[0].namespace_selector = Some(selector.clone());
        validating.webhooks.as_mut().unwrap()[0].namespace_selector = Some(selector);
        Api::all(self.client.clone()).create(&PostParams::default(), &mutating).await.unwrap();
        Api::all(self.client.clone()).create(&PostParams::default(), &validating).await.unwrap();
    }

    /// Applies the CRD of `K`, and waits until it is served.
    pub async fn install<K: Resource<DynamicType = ()>>(&self, crd: &CustomResourceDefinition) {
        let definitions = Api::<CustomResourceDefinition>::all(self.client.clone());
        let options = PatchParams::apply("test").force();
        definitions.patch(&crd.name_any(), &options, &Patch::Apply(crd)).await.unwrap();
        eventually("the CRD is served", async || self.untyped::<K>().list(&Default::default()).await.ok()).await;
    }
}

pub fn object<K: Resource<DynamicType = ()>>(name: &str, spec: Value) -> DynamicObject {
    DynamicObject::new(name, &ApiResource::erase::<K>(&())).data(json!({"spec": spec}))
}

pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(found) = check().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it never came true that {what}")
}

pub fn refusal<T: std::fmt::Debug>(outcome: kube::Result<T>) -> kube::core::Status {
    match outcome {
        Err(kube::Error::Api(status)) => *status,
        other => panic!("not refused: {other:?}"),
    }
}

/// Makes a module of two tests from an `async fn(Cluster)`.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test(start_paused = true)]
            async fn fake() {
                super::$test($crate::cluster::Cluster::fake().await).await;
            }

            #[tokio::test]
            #[ignore = "needs kube-apiserver"]
            async fn real() {
                super::$test($crate::cluster::Cluster::real().await).await;
            }
        }
    )*};
}
pub(crate) use on_both;
