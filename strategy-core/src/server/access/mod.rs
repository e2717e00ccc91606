//! Who a request is from, and whether they may make it.

mod cluster;
mod front_proxy;
mod x509;

use std::fmt;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::request::Parts;
use k8s_openapi::api::authentication::v1::UserInfo;
use subtle::ConstantTimeEq;

use self::cluster::HostCluster;
use self::x509::Authority;
pub(super) use self::x509::PeerCertificates;
use super::Error;
use super::route::ResourceRoute;
use super::service::METRICS_PATH;
use crate::registry::{ApiError, Plugin};

/// Who gets into a [`Server`](super::Server). Only `/livez`, `/readyz` and `/healthz` are open to all.
///
/// ```
/// use strategy_core::server::{Access, Error};
///
/// fn alone(token: &str, authority_pem: &[u8]) -> Result<Access, Error> {
///     Access::standalone().token(token, "admin").client_certificates(authority_pem)
/// }
///
/// async fn in_a_cluster(client: kube::Client) -> Result<Access, Error> {
///     Access::aggregated(client).await
/// }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Access {
    tokens: Vec<(String, Arc<UserInfo>)>,
    authorities: Vec<Authority>,
    cluster: Option<Arc<HostCluster>>,
    control_plane: Option<Arc<dyn ControlPlane>>,
}

/// An API that issues tokens, and authorises each request that it is given.
pub(crate) trait ControlPlane: Send + Sync {
    fn bearer_of(&self, token: &str) -> Option<UserInfo>;

    /// For a request that the server answers itself. Its user is among the extensions of `head`.
    fn authorize_path(&self, head: &mut Parts) -> Result<(), ApiError>;
}

impl Access {
    /// Lets nobody in until a token or an authority is added. Whoever gets in may do everything, in any namespace.
    pub fn standalone() -> Self {
        Self { tokens: Vec::new(), authorities: Vec::new(), cluster: None, control_plane: None }
    }

    #[cfg(feature = "fake")]
    pub(crate) fn left_to(control_plane: Arc<dyn ControlPlane>) -> Self {
        Self { control_plane: Some(control_plane), ..Self::standalone() }
    }

    /// For a server behind an `APIService` of the cluster that `client` talks to.
    ///
    /// Identity headers count only on a connection with the front proxy's certificate. The cluster's own client
    /// certificates and tokens work too. Each request is authorised by a `SubjectAccessReview`, and is refused if the
    /// cluster does not answer. Objects can be created only in the cluster's active namespaces.
    ///
    /// # Errors
    ///
    /// If the ConfigMap `kube-system/extension-apiserver-authentication` cannot be read or names no front proxy.
    pub async fn aggregated(client: kube::Client) -> Result<Self, Error> {
        Ok(Self { cluster: Some(Arc::new(HostCluster::connect(client).await?)), ..Self::standalone() })
    }

    /// Lets in the bearer of `token` as `user`. White space around it is dropped, and an empty one lets nobody in.
    pub fn token(mut self, token: &str, user: &str) -> Self {
        self.tokens.push((token.trim().to_owned(), authenticated(user.to_owned(), Vec::new()).into()));
        self
    }

    /// Lets in `admin`, who has all rights also where there are roles.
    pub(super) fn administrator(mut self, token: &str) -> Self {
        let groups = Vec::from_iter(self.control_plane.is_some().then(|| "system:masters".to_owned()));
        self.tokens.push((token.to_owned(), authenticated("admin".to_owned(), groups).into()));
        self
    }

    /// Lets in clients with a certificate from these authorities, which are in PEM form.
    /// The common name is the user, and the organisations are the groups. It must be of X.509 version 3.
    ///
    /// # Errors
    ///
    /// If the text holds no usable certificate.
    pub fn client_certificates(mut self, authorities: impl AsRef<[u8]>) -> Result<Self, Error> {
        let authority = Authority::from_pem(authorities.as_ref());
        self.authorities.push(authority.map_err(|error| Error::certificate("the client authority", error))?);
        Ok(self)
    }

    pub(super) fn plugin(&self) -> Option<Arc<dyn Plugin>> {
        self.cluster.clone().map(|cluster| cluster as _)
    }

    pub(super) async fn authenticate(&self, head: &Parts) -> Result<Arc<UserInfo>, ApiError> {
        let peer = head.extensions.get::<Arc<PeerCertificates>>();
        if let (Some(cluster), Some(peer)) = (&self.cluster, peer)
            && let Some(user) = cluster.trust().await.user(peer, &head.headers)
        {
            return Ok(user.into());
        }
        if let Some(user) = peer.and_then(|peer| self.authorities.iter().find_map(|authority| peer.user(authority))) {
            return Ok(user.into());
        }
        if let Some(sent) = bearer_token(head) {
            let known = self.tokens.iter().find(|(token, _)| token.as_bytes().ct_eq(sent.as_bytes()).into());
            if let Some((_, user)) = known {
                return Ok(user.clone());
            }
            if let Some(user) = self.control_plane.as_ref().and_then(|plane| plane.bearer_of(sent)) {
                return Ok(user.into());
            }
            if let Some(cluster) = &self.cluster
                && let Some(user) = cluster.review_token(sent).await?
            {
                return Ok(user.into());
            }
        }
        Err(ApiError::new(401, "Unauthorized", "Unauthorized"))
    }

    pub(super) async fn authorize(
        &self,
        user: &UserInfo,
        head: &mut Parts,
        route: Option<&ResourceRoute>,
    ) -> Result<(), ApiError> {
        if let Some(plane) = &self.control_plane {
            return if head.uri.path() == METRICS_PATH { plane.authorize_path(head) } else { Ok(()) };
        }
        // To pass over it would run the request with the rights that its sender meant to give up.
        if head.headers.contains_key("impersonate-user") {
            return Err(ApiError::new(403, "Forbidden", "this server does not support impersonation"));
        }
        match &self.cluster {
            Some(cluster) => cluster.authorize_request(user, head, route).await,
            None => Ok(()),
        }
    }
}

// Tokens stay out of logs.
impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").field("aggregated", &self.cluster.is_some()).finish_non_exhaustive()
    }
}

fn bearer_token(head: &Parts) -> Option<&str> {
    let (scheme, token) = head.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}

/// Adds the group that Kubernetes gives to everyone who is not anonymous.
pub(crate) fn authenticated(name: String, mut groups: Vec<String>) -> UserInfo {
    let placed = groups.iter().any(|group| group == "system:authenticated" || group == "system:unauthenticated");
    if !placed && name != "system:anonymous" {
        groups.push("system:authenticated".to_owned());
    }
    UserInfo { username: Some(name), groups: Some(groups), ..UserInfo::default() }
}
