//! Puts webhooks on a port.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower::{BoxError, ServiceExt};

use super::Webhooks;
use crate::limits::{HEADER_BYTES, WEBHOOK_CONNECTIONS};

/// An API server gives up on a webhook after this long at most. It bounds a handshake, a request and the stop.
const PATIENCE: Duration = Duration::from_secs(30);

/// Longer than Go's 90 seconds, so that an API server never sends on a connection just as it is closed.
const IDLE: Duration = Duration::from_secs(120);

/// [`Webhooks`] on a port. Dropping it closes every connection at once.
#[derive(Debug)]
#[must_use = "the webhooks stop when this is dropped"]
pub struct Listening {
    address: SocketAddr,
    stop: watch::Sender<()>,
    task: JoinHandle<()>,
}

impl Webhooks {
    /// Serves over TLS, with the `tls.crt` and `tls.key` in `folder`, where a TLS Secret is mounted. Port 0 takes a free one.
    ///
    /// Each new connection gets the certificate that is in the folder then, or the last good one.
    ///
    /// # Errors
    ///
    /// If the address cannot be bound, the two files are no certificate with its key, or rustls has no crypto provider.
    pub async fn listen(self, address: impl Into<SocketAddr>, folder: impl AsRef<Path>) -> io::Result<Listening> {
        let (address, certificate) = (address.into(), MountedCertificate::read(folder.as_ref())?);
        let listener = TcpListener::bind(address)
            .await
            .map_err(|error| about(format_args!("cannot listen on {address}"), &error))?;
        let (address, (stop, stopping)) = (listener.local_addr()?, watch::channel(()));
        Ok(Listening { address, stop, task: tokio::spawn(accept(listener, certificate, self, stopping)) })
    }
}

impl Listening {
    /// Where it listens.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes the port, and lets the requests in flight finish, for 30 seconds at most.
    pub async fn stop(mut self) {
        self.stop.send_replace(());
        let _ = (&mut self.task).await;
    }

    /// Serves until the process gets TERM, with which Kubernetes stops a Pod, or Ctrl-C, and then [stops](Self::stop).
    ///
    /// # Errors
    ///
    /// If the signals cannot be listened for.
    pub async fn until_signal(self) -> io::Result<()> {
        #[cfg(unix)]
        {
            let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
            tokio::select! {
                _ = terminate.recv() => {}
                interrupted = tokio::signal::ctrl_c() => interrupted?,
            }
        }
        #[cfg(not(unix))]
        tokio::signal::ctrl_c().await?;
        self.stop().await;
        Ok(())
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(
    listener: TcpListener,
    mut certificate: MountedCertificate,
    webhooks: Webhooks,
    mut stop: watch::Receiver<()>,
) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            _ = stop.changed() => break,
            Some(closed) = connections.join_next() => if let Ok(Err(error)) = closed {
                tracing::debug!(%error, "a connection to the webhooks failed");
            },
            accepted = listener.accept(), if connections.len() < WEBHOOK_CONNECTIONS => match accepted {
                Ok((socket, _)) => drop(connections.spawn(serve(socket, certificate.renewed(), webhooks.clone(), stop.clone()))),
                Err(error) => {
                    // File descriptors have run out, most likely.
                    tracing::warn!(%error, "the webhooks cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    let _ = timeout(PATIENCE, async { while connections.join_next().await.is_some() {} }).await;
}

async fn serve(
    socket: TcpStream,
    tls: TlsAcceptor,
    webhooks: Webhooks,
    mut stop: watch::Receiver<()>,
) -> Result<(), BoxError> {
    socket.set_nodelay(true)?;
    let stream = tokio::select! {
        handshake = timeout(PATIENCE, tls.accept(socket)) => handshake??,
        _ = stop.changed() => return Ok(()),
    };
    let (begin, mut begun) = watch::channel(());
    let service = service_fn(|request: http::Request<Incoming>| {
        begin.send_replace(());
        let answer = timeout(PATIENCE, webhooks.clone().oneshot(request));
        async { answer.await.map(|Ok(answer)| answer) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(HEADER_BYTES);
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    loop {
        tokio::select! {
            result = &mut connection => return Ok(result?),
            _ = stop.changed() => break,
            // hyper has no limit for a client that does not read its answer.
            next = timeout(PATIENCE + IDLE, begun.changed()) => next??,
        }
    }
    connection.as_mut().graceful_shutdown();
    Ok(connection.await?)
}

struct MountedCertificate {
    folder: PathBuf,
    pem: [Vec<u8>; 2],
    acceptor: TlsAcceptor,
}

impl MountedCertificate {
    fn read(folder: &Path) -> io::Result<Self> {
        let pem = read_pem(folder)?;
        let acceptor = acceptor(&pem).map_err(|error| {
            let message = format!("cannot serve with the tls.crt and tls.key in {}: {error}", folder.display());
            io::Error::new(io::ErrorKind::InvalidData, message)
        })?;
        Ok(Self { folder: folder.to_owned(), pem, acceptor })
    }

    /// Compares the files and not their times, because a kubelet renews them by moving a link.
    fn renewed(&mut self) -> TlsAcceptor {
        if !read_pem(&self.folder).is_ok_and(|pem| pem == self.pem) {
            match Self::read(&self.folder) {
                Ok(renewed) => *self = renewed,
                Err(error) => tracing::warn!(%error, "the webhooks keep their earlier certificate"),
            }
        }
        self.acceptor.clone()
    }
}

fn read_pem(folder: &Path) -> io::Result<[Vec<u8>; 2]> {
    let [chain, key] = ["tls.crt", "tls.key"].map(|name| {
        let path = folder.join(name);
        std::fs::read(&path).map_err(|error| about(format_args!("cannot read {}", path.display()), &error))
    });
    Ok([chain?, key?])
}

fn acceptor([chain, key]: &[Vec<u8>; 2]) -> Result<TlsAcceptor, BoxError> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
    let config =
        ServerConfig::builder_with_provider(crate::crypto::provider()?).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_no_client_auth().with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?).into())
}

fn about(subject: std::fmt::Arguments<'_>, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{subject}: {error}"))
}
