use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use etcd_client::{Certificate, ConnectOptions, Identity, TlsOptions};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::cluster::{EtcdCluster, EtcdMember, describe};
use super::recent::Recent;
use super::watch::EtcdWatches;
use super::{EtcdStore, OwnedTask};
use crate::storage::history::DEFAULT_CHANGES;

const DEFAULT_PREFIX: &str = "/strategy";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_COMPACTION: Duration = Duration::from_secs(5 * 60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// By default etcd hangs up on a client that pings more often than every five seconds.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(5);

/// The settings of an [`EtcdStore`].
#[derive(Clone)]
#[must_use]
pub struct EtcdBuilder {
    endpoints: Vec<String>,
    prefix: String,
    authority: Option<Certificate>,
    identity: Option<(Certificate, Vec<u8>)>,
    timeout: Duration,
    compaction: Option<Duration>,
    history: usize,
}

/// Why an [`EtcdStore`] could not start: a wrong setting, or no answer from etcd.
#[derive(Debug, thiserror::Error)]
#[error("cannot connect to etcd: {0}")]
pub struct EtcdConnectError(String);

impl EtcdBuilder {
    pub(super) fn new(endpoints: Vec<String>) -> Self {
        Self {
            endpoints,
            prefix: DEFAULT_PREFIX.into(),
            authority: None,
            identity: None,
            timeout: DEFAULT_TIMEOUT,
            compaction: Some(DEFAULT_COMPACTION),
            history: DEFAULT_CHANGES,
        }
    }

    /// Keeps every key under this prefix and a slash. The default is `/strategy`.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Trusts the members whose certificates this authority signed, given as PEM. `https` needs it.
    pub fn ca_certificate(self, pem: impl AsRef<[u8]>) -> Self {
        Self { authority: Some(Certificate::from_pem(pem)), ..self }
    }

    /// Proves who the store is with this certificate and its private key, both as PEM.
    pub fn client_certificate(self, certificate: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        Self { identity: Some((Certificate::from_pem(certificate), key.as_ref().into())), ..self }
    }

    /// How long one request to etcd may take, retries included. The default is five seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often to discard the etcd history that is older than this same interval. The default is
    /// five minutes.
    ///
    /// Compaction covers the whole of etcd, whatever the prefix. Pass `None` where something else
    /// does it.
    pub fn compaction(self, interval: Option<Duration>) -> Self {
        Self { compaction: interval, ..self }
    }

    /// How many changes a watcher may fall behind before it is closed. The default is 10,000.
    pub fn history(self, changes: usize) -> Self {
        Self { history: changes, ..self }
    }

    /// Connects, and waits for one answer so that a wrong address or certificate shows at once.
    ///
    /// # Errors
    ///
    /// If a setting is wrong, or no member answers within the [timeout](Self::timeout).
    pub async fn connect(self) -> Result<EtcdStore, EtcdConnectError> {
        if self.endpoints.is_empty() {
            return Err(EtcdConnectError("no endpoint was given".into()));
        }
        if self.compaction == Some(Duration::ZERO) {
            return Err(EtcdConnectError("the compaction interval is zero; `None` turns compaction off".into()));
        }
        let mut members = Vec::new();
        for endpoint in &self.endpoints {
            members
                .push(self.member(endpoint).await.map_err(|cause| EtcdConnectError(format!("{endpoint}: {cause}")))?);
        }
        let cluster =
            Arc::new(EtcdCluster::new(members, format!("{}/", self.prefix.trim_end_matches('/')), self.timeout));
        cluster.revision().await.map_err(|error| EtcdConnectError(error.to_string()))?;

        let recent = Arc::new(Recent::default());
        Ok(EtcdStore {
            watches: EtcdWatches::new(cluster.clone(), recent.clone(), self.history),
            _compactor: self.compaction.map(|interval| OwnedTask(tokio::spawn(compact(cluster.clone(), interval)))),
            cluster,
            recent,
        })
    }

    async fn member(&self, endpoint: &str) -> Result<EtcdMember, String> {
        // A member that is cut off from its leader then ends our watches, which would otherwise go quiet.
        let options = ConnectOptions::new()
            .with_require_leader(true)
            .with_connect_timeout(CONNECT_TIMEOUT)
            .with_keep_alive(PING_INTERVAL, PING_TIMEOUT)
            .with_keep_alive_while_idle(false);
        let options = match (endpoint.split_once("://"), &self.authority, &self.identity) {
            (Some(("http", _)), None, None) => options,
            (Some(("http", _)), ..) => {
                return Err("certificates were given, so the URL must start with https://".into());
            }
            (Some(("https", _)), None, _) => return Err("an https URL needs a CA certificate".into()),
            (Some(("https", _)), Some(authority), identity) => {
                crate::crypto::provider()?;
                let mut tls = TlsOptions::new().ca_certificate(checked("CA", authority)?);
                if let Some((certificate, key)) = identity {
                    tls = tls.identity(Identity::from_pem(checked("client", certificate)?, key));
                }
                options.with_tls(tls)
            }
            _ => return Err("the URL must start with http:// or https://".into()),
        };
        EtcdMember::connect(endpoint, options).await.map_err(|error| describe(&error))
    }
}

impl fmt::Debug for EtcdBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { endpoints, prefix, .. } = self;
        f.debug_struct("EtcdBuilder").field("endpoints", endpoints).field("prefix", prefix).finish_non_exhaustive()
    }
}

/// The TLS library takes text with no certificate in it for an empty list, and fails only later.
fn checked(role: &str, pem: &Certificate) -> Result<Certificate, String> {
    CertificateDer::from_pem_slice(pem.as_ref())
        .map_err(|error| format!("the {role} certificate is not PEM: {error}"))?;
    Ok(pem.clone())
}

/// Replicas need not agree on who compacts: each leaves at least one interval of history.
async fn compact(cluster: Arc<EtcdCluster>, interval: Duration) {
    loop {
        let revision = cluster.revision().await;
        tokio::time::sleep(interval).await;
        if let Err(error) = async { cluster.compact(revision?).await }.await {
            tracing::warn!(%error, "etcd was not compacted");
        }
    }
}
