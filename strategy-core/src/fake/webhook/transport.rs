//! Takes a review to a webhook: to a service in this process, or over TLS to a port on loopback, and nowhere else.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Limited};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tower::BoxError;

use crate::fake::{Controls, lock};
use crate::limits::ADMISSION_REVIEW_BYTES;

const JSON: &str = "application/json";

/// Characters of an answer that an error quotes.
const QUOTED: usize = 200;

pub(super) type Routed =
    Arc<dyn Fn(Request<String>) -> BoxFuture<'static, Result<Response<Bytes>, String>> + Send + Sync>;

/// Why a webhook is not called.
pub(super) enum Unreachable {
    /// The cluster does as if it were not registered.
    Off,
    /// The call counts as failed.
    Failed(String),
}

impl Unreachable {
    pub fn cause(&self) -> &str {
        match self {
            Self::Off => "webhooks are not called without `control_plane(true)`, or a `route` to their service",
            Self::Failed(cause) => cause,
        }
    }
}

pub(super) struct Endpoint<'a> {
    controls: &'a Controls,
    /// The host and the port.
    authority: String,
    path: String,
    way: Transport<'a>,
}

enum Transport<'a> {
    Routed(Routed),
    Tls { host: String, addresses: Vec<SocketAddr>, authorities: &'a [u8] },
}

impl<'a> Endpoint<'a> {
    pub fn find(controls: &'a Controls, client: &'a WebhookClientConfig) -> Result<Self, Unreachable> {
        let failed = |cause: String| if controls.control_plane { Unreachable::Failed(cause) } else { Unreachable::Off };
        if let Some(service) = &client.service {
            let (namespace, name) = (&service.namespace, &service.name);
            let routed = lock(&controls.webhooks.routes).get(&(namespace.clone(), name.clone())).cloned();
            let unrouted =
                || format!("nothing answers for its service: see `cluster.route({namespace:?}, {name:?}, ..)`");
            let way = Transport::Routed(routed.ok_or_else(|| failed(unrouted()))?);
            let authority = format!("{name}.{namespace}.svc:{}", service.port.unwrap_or(443));
            return Ok(Self { controls, authority, path: service.path.clone().unwrap_or_default(), way });
        }
        if !controls.control_plane {
            return Err(Unreachable::Off);
        }
        let text = client.url.as_deref().unwrap_or_default();
        let url: Uri = text.parse().map_err(|error| failed(format!("its URL {text:?} is malformed: {error}")))?;
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let port = url.port_u16().unwrap_or(443);
        let addresses = loopback(&host).into_iter().map(|address| SocketAddr::new(address, port)).collect::<Vec<_>>();
        if addresses.is_empty() {
            return Err(failed(format!("the fake dials only loopback addresses, and {host:?} is none")));
        }
        let authorities = client.ca_bundle.as_ref().map_or(&[][..], |bundle| &bundle.0);
        let authority = url.authority().map(ToString::to_string).unwrap_or_default();
        Ok(Self {
            controls,
            authority,
            path: url.path().to_owned(),
            way: Transport::Tls { host, addresses, authorities },
        })
    }

    /// Returns the review that the webhook answers with.
    pub async fn post(&self, review: &Value, timeout: Duration) -> Result<Value, String> {
        // A watch converts its events outside any request.
        let _unanswered = self.controls.activity.request();
        let path = if self.path.is_empty() { "/" } else { &self.path };
        let request = Request::post(format!("{path}?timeout={}s", timeout.as_secs())).header(HOST, &self.authority);
        let request = request.header(CONTENT_TYPE, JSON).header(ACCEPT, JSON).body(review.to_string());
        let call = async {
            let request = request.map_err(|error| format!("its path is malformed: {error}"))?;
            match &self.way {
                Transport::Routed(service) => service(request).await,
                Transport::Tls { host, addresses, authorities } => {
                    let stream = connect(host, addresses, authorities).await;
                    exchange(stream.map_err(|error| format!("cannot reach {}: {error}", self.authority))?, request)
                        .await
                }
            }
        };
        let response = tokio::time::timeout(timeout, call).await.map_err(|_| format!("no answer in {timeout:?}"))??;
        if !response.status().is_success() {
            let body: String = String::from_utf8_lossy(response.body()).chars().take(QUOTED).collect();
            return Err(format!("it answered {}: {body:?}", response.status()));
        }
        serde_json::from_slice(response.body()).map_err(|error| format!("its answer is not JSON: {error}"))
    }
}

/// The addresses of a host that is on loopback, and none for any other. No name is looked up.
fn loopback(host: &str) -> Vec<IpAddr> {
    if host.eq_ignore_ascii_case("localhost") {
        return vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    }
    host.parse().into_iter().filter(IpAddr::is_loopback).collect()
}

type TlsStream = tokio_rustls::client::TlsStream<TcpStream>;

async fn connect(host: &str, addresses: &[SocketAddr], authorities: &[u8]) -> Result<TlsStream, BoxError> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(authorities).flatten());
    if roots.is_empty() {
        return Err("its caBundle holds no certificate in PEM form".into());
    }
    let config =
        ClientConfig::builder_with_provider(crate::crypto::provider()?).with_safe_default_protocol_versions()?;
    let connector = TlsConnector::from(Arc::new(config.with_root_certificates(roots).with_no_client_auth()));
    let (name, socket) = (ServerName::try_from(host.to_owned())?, TcpStream::connect(addresses).await?);
    socket.set_nodelay(true)?;
    Ok(connector.connect(name, socket).await?)
}

/// It follows no redirect, which could lead anywhere.
async fn exchange(stream: TlsStream, request: Request<String>) -> Result<Response<Bytes>, String> {
    let broken = |error: hyper::Error| format!("the connection broke: {error}");
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(broken)?;
    // The connection ends once its sender is dropped, and any failure of it reaches the request too.
    let answer = async move { read(sender.send_request(request).await.map_err(broken)?).await };
    let (answer, _) = tokio::join!(answer, connection);
    answer
}

pub(super) async fn read<B: http_body::Body<Error: Into<BoxError>>>(
    response: Response<B>,
) -> Result<Response<Bytes>, String> {
    let (head, body) = response.into_parts();
    let body = Limited::new(body, ADMISSION_REVIEW_BYTES).collect().await;
    Ok(Response::from_parts(head, body.map_err(|error| format!("cannot read its answer: {error}"))?.to_bytes()))
}

#[cfg(test)]
mod tests {
    use super::loopback;

    #[test]
    fn only_loopback_has_addresses() {
        for host in ["127.0.0.1", "127.8.9.10", "::1", "localhost", "LocalHost"] {
            let addresses = loopback(host);
            assert!(!addresses.is_empty() && addresses.iter().all(|address| address.is_loopback()), "{host}");
        }
        let elsewhere = ["", "0.0.0.0", "::", "192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1", "example.com"];
        let lookalikes = ["localhost.example.com", "127.0.0.1.example.com", "hooks.localhost", "2130706433", "127.1"];
        for host in elsewhere.into_iter().chain(lookalikes) {
            assert!(loopback(host).is_empty(), "{host}");
        }
    }
}
