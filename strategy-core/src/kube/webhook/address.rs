//! Where an API server finds the webhooks, and whom it trusts for them.

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{ServiceReference, WebhookClientConfig};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as apiextensions;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::service::CONVERT;

/// Where an API server finds your [`Webhooks`](super::Webhooks), and which authority signed their certificate.
///
/// ```
/// use strategy_core::kube::WebhookAddress;
///
/// let address = WebhookAddress::service("operators", "webhooks", 443).cert_manager("operators/webhooks");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct WebhookAddress {
    pub(super) client: WebhookClientConfig,
    certificate: Option<String>,
}

impl WebhookAddress {
    /// A port of a Service. The certificate must be for `NAME.NAMESPACE.svc`.
    pub fn service(namespace: &str, name: &str, port: u16) -> Self {
        let service =
            ServiceReference { namespace: namespace.into(), name: name.into(), port: Some(port.into()), path: None };
        Self { client: WebhookClientConfig { service: Some(service), ..Default::default() }, certificate: None }
    }

    /// An `https` URL outside the cluster.
    pub fn url(url: &str) -> Self {
        Self { client: WebhookClientConfig { url: Some(url.into()), ..Default::default() }, certificate: None }
    }

    /// Trusts these authorities, in PEM form.
    pub fn ca_bundle(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.client.ca_bundle = Some(ByteString(pem.into()));
        self
    }

    /// Has cert-manager fill in the authority of a `Certificate`, which is given as `NAMESPACE/NAME`.
    pub fn cert_manager(self, certificate: &str) -> Self {
        Self { certificate: Some(certificate.into()), ..self }
    }

    pub(in crate::kube) fn annotate(&self, metadata: &mut ObjectMeta) {
        if let Some(certificate) = self.certificate.clone() {
            metadata.annotations.get_or_insert_default().insert("cert-manager.io/inject-ca-from".into(), certificate);
        }
    }

    pub(in crate::kube) fn for_conversion(&self) -> apiextensions::WebhookClientConfig {
        let WebhookClientConfig { ca_bundle, service, url } = at(CONVERT, &self.client);
        let service = service.map(|ServiceReference { name, namespace, path, port }| apiextensions::ServiceReference {
            name,
            namespace,
            path,
            port,
        });
        apiextensions::WebhookClientConfig { ca_bundle, service, url }
    }
}

pub(super) fn at(endpoint: &str, client: &WebhookClientConfig) -> WebhookClientConfig {
    let extended = |base: &str| format!("{}{endpoint}", base.trim_end_matches('/'));
    let mut client = client.clone();
    client.url = client.url.as_deref().map(extended);
    if let Some(service) = &mut client.service {
        service.path = Some(extended(service.path.as_deref().unwrap_or_default()));
    }
    client
}
