//! Puts a server on a port.

mod connection;
mod kubeconfig;
mod pace;
mod tls;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

pub use self::tls::Certificate;
use super::service::{Seats, Stopping};
use super::{Error, Server};

/// The wait after a failure to accept, which usually means that file descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A server on a port. Dropping it closes every connection at once.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct Serving {
    address: SocketAddr,
    stop: watch::Sender<bool>,
    task: JoinHandle<()>,
}

impl Serving {
    /// Where it listens.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes the port, ends the watches, and waits for the requests in flight, at most for
    /// [`stop_grace`](super::Bounds::stop_grace).
    pub async fn stop(mut self) {
        self.stop.send_replace(true);
        let _ = (&mut self.task).await;
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Server {
    /// Serves HTTP/1.1 and HTTP/2 over TLS. Port 0 takes a free one.
    ///
    /// # Errors
    ///
    /// If the address cannot be bound.
    pub async fn listen(self, address: SocketAddr, certificate: &Certificate) -> Result<Serving, Error> {
        let failed = |cause| Error::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let (stop, stopping) = watch::channel(false);
        let task = tokio::spawn(accept(listener, certificate.acceptor(), self, Stopping(stopping)));
        tracing::info!(%address, "listening");
        Ok(Serving { address, stop, task })
    }

    /// Serves on a free loopback port with a new certificate, and lets in the user `admin` by a random token.
    ///
    /// Once it is ready it writes the kubeconfig, as JSON, in one step and readable by its owner alone.
    ///
    /// # Errors
    ///
    /// If no port is free, or the file cannot be written.
    pub async fn listen_on_loopback(mut self, kubeconfig: impl AsRef<Path>) -> Result<Serving, Error> {
        let token = format!("{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple());
        self.access = Arc::new(Arc::unwrap_or_clone(self.access).administrator(&token));
        let certificate = Certificate::self_signed(&["localhost", "127.0.0.1"])?;
        let serving = self.listen((Ipv4Addr::LOCALHOST, 0).into(), &certificate).await?;
        let path = kubeconfig.as_ref();
        kubeconfig::write(path, serving.address, certificate.chain_pem(), &token)
            .map_err(|cause| Error::Kubeconfig { path: path.to_owned(), cause })?;
        Ok(serving)
    }
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, server: Server, stopping: Stopping) {
    let bounds = server.bounds();
    let seats = Seats::new(bounds.connections).free;
    let mut connections = JoinSet::new();
    let accepting = async {
        while let Ok(seat) = seats.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((socket, _)) => {
                    let serve = connection::serve(socket, tls.clone(), server.clone(), stopping.clone());
                    connections.spawn(async move {
                        if let Err(error) = serve.await {
                            tracing::debug!(%error, "connection closed");
                        }
                        drop(seat);
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
            while connections.try_join_next().is_some() {}
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stopping.clone().wait() => {}
    }
    drop(listener);
    if tokio::time::timeout(bounds.stop_grace, connections.join_all()).await.is_err() {
        tracing::warn!("stopped with requests still in flight");
    }
}
