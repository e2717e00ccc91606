//! Calls the admission and conversion webhooks that are registered in the cluster.

mod admission;
mod conversion;
mod matching;
mod registered;
mod transport;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use http::{Request, Response};
use tower::{BoxError, Service, ServiceExt};

pub(super) use self::admission::WebhookAdmission;
pub(super) use self::conversion::conversion_webhooks;
use self::registered::RegisteredCache;
use self::transport::Routed;
use super::{FakeCluster, lock};
use crate::registry::ObservedWrite;

#[derive(Default)]
pub(super) struct WebhookState {
    /// By the Service's namespace and name.
    routes: Mutex<HashMap<(String, String), Routed>>,
    registered: RegisteredCache,
}

impl WebhookState {
    pub fn observe(&self, write: &ObservedWrite) {
        self.registered.observe(write);
    }
}

impl FakeCluster {
    /// Has a tower service answer for the Service `namespace/name`, wherever a webhook configuration or a CRD's
    /// `conversion` names it, on any port. The Service itself need not exist, and there is no TLS.
    ///
    /// Such a webhook is called with or without a [control plane](super::FakeClusterBuilder::control_plane), and
    /// [`settle`](Self::settle) waits for the call. A later route to the same Service replaces this one.
    ///
    /// ```
    /// use std::convert::Infallible;
    ///
    /// use k8s_openapi::api::core::v1::ConfigMap;
    /// use serde_json::{Value, json};
    /// use strategy_core::fake::FakeCluster;
    ///
    /// const CONFIGURATION: &str = "
    /// apiVersion: admissionregistration.k8s.io/v1
    /// kind: ValidatingWebhookConfiguration
    /// metadata: {name: closed}
    /// webhooks:
    /// - name: closed.example.com
    ///   clientConfig: {service: {namespace: shop, name: hooks}}
    ///   rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [configmaps]}]
    ///   admissionReviewVersions: [v1]
    ///   sideEffects: None
    /// ";
    ///
    /// # #[tokio::main] async fn main() {
    /// let cluster = FakeCluster::builder().yaml(CONFIGURATION).build();
    /// cluster.route("shop", "hooks", tower::service_fn(async |request: http::Request<String>| {
    ///     let mut review: Value = serde_json::from_str(request.body()).unwrap();
    ///     review["response"] = json!({"uid": review["request"]["uid"], "allowed": false});
    ///     Ok::<_, Infallible>(http::Response::new(review.to_string()))
    /// }));
    ///
    /// let map = serde_json::from_value(json!({"metadata": {"name": "tea"}})).unwrap();
    /// let maps = kube::Api::<ConfigMap>::default_namespaced(cluster.client());
    /// let refusal = maps.create(&Default::default(), &map).await.unwrap_err();
    /// assert!(refusal.to_string().contains(r#"admission webhook "closed.example.com" denied the request"#));
    /// # }
    /// ```
    pub fn route<S, B>(&self, namespace: &str, name: &str, service: S)
    where
        S: Service<Request<String>, Response = Response<B>, Error: Into<BoxError>, Future: Send>,
        S: Clone + Send + Sync + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let routed: Routed = Arc::new(move |request| {
            let call = service.clone().oneshot(request);
            Box::pin(async move {
                let response = call.await.map_err(|error| error.into().to_string())?;
                transport::read(response).await
            })
        });
        lock(&self.controls.webhooks.routes).insert((namespace.to_owned(), name.to_owned()), routed);
    }
}
