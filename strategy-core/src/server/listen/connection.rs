//! Serves one connection, and closes it if its client is too slow.

use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower::BoxError;

use crate::server::access::PeerCertificates;
use crate::server::service::Stopping;
use crate::server::{Body, Server, response};

/// Kubernetes' figure. An aggregator sends all its watches through a few connections.
const STREAMS: u32 = 1000;

/// An HTTP/2 request's headers and URL. hyper's 16 KiB is too little for a user with many groups.
const HEADER_BYTES: u32 = 256 * 1024;

pub(super) async fn serve(
    socket: TcpStream,
    tls: TlsAcceptor,
    server: Server,
    stopping: Stopping,
) -> Result<(), BoxError> {
    let patience = server.bounds().slow_client;
    let mut stop = pin!(stopping.clone().wait());
    socket.set_nodelay(true)?;
    let stream = tokio::select! {
        handshake = timeout(patience, tls.accept(socket)) => handshake??,
        () = &mut stop => return Ok(()),
    };
    let session = stream.get_ref().1;
    let peer = session.peer_certificates().map(|chain| Arc::new(PeerCertificates::new(chain)));
    let http = auto::Builder::new(TokioExecutor::new());
    let mut http = if session.alpn_protocol() == Some(b"h2") { http.http2_only() } else { http.http1_only() };
    http.http2().max_concurrent_streams(STREAMS).max_header_list_size(HEADER_BYTES);

    let activity = Mutex::new(Activity { exchanges: Vec::new(), last_busy: Instant::now() });
    let service = service_fn(|request: http::Request<Incoming>| {
        let mut request = request.map(response::boxed);
        request.extensions_mut().insert(stopping.clone());
        if let Some(peer) = &peer {
            request.extensions_mut().insert(peer.clone());
        }
        let (exchange, answer) = (lock(&activity).begin(), server.clone().answer(request));
        // Not a `BoxError`: rustc cannot show that a future which holds one among its bounds is `Send`.
        Box::pin(async move {
            io::Result::Ok(answer.await.map_err(io::Error::other)?.map(|body| Paced::new(body, exchange)))
        })
    });
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let mut stopped = false;
    loop {
        tokio::select! {
            result = &mut connection => return result,
            () = &mut stop, if !stopped => {
                stopped = true;
                connection.as_mut().graceful_shutdown();
            }
            () = sleep(patience / 4) => match lock(&activity).check() {
                Waiting::ForReader(time) if time > patience => return Err("the client does not read".into()),
                // The second half is for the end of the last answer, which may still be in a buffer.
                Waiting::ForRequest(time) if time / 2 > patience => return Err("the client sends no request".into()),
                Waiting::ForRequest(time) if time > patience => connection.as_mut().graceful_shutdown(),
                _ => {}
            },
        }
    }
}

/// One request and its answer. It holds the time since which it has been the client's turn to read, if it is.
type Exchange = Mutex<Option<Instant>>;

struct Activity {
    exchanges: Vec<Weak<Exchange>>,
    last_busy: Instant,
}

enum Waiting {
    ForRequest(Duration),
    ForReader(Duration),
}

impl Activity {
    fn begin(&mut self) -> Arc<Exchange> {
        let exchange = Arc::default();
        if self.exchanges.len() == self.exchanges.capacity() {
            self.exchanges.retain(|exchange| exchange.strong_count() > 0);
        }
        self.exchanges.push(Arc::downgrade(&exchange));
        exchange
    }

    fn check(&mut self) -> Waiting {
        if self.exchanges.is_empty() {
            return Waiting::ForRequest(self.last_busy.elapsed());
        }
        self.last_busy = Instant::now();
        self.exchanges.retain(|exchange| exchange.strong_count() > 0);
        let since = self.exchanges.iter().filter_map(|exchange| *lock(&*exchange.upgrade()?)).min();
        Waiting::ForReader(since.map(|since| since.elapsed()).unwrap_or_default())
    }
}

/// hyper asks a body for more only while the client keeps up, so the gap between its calls is the client's delay.
struct Paced {
    body: Body,
    exchange: Arc<Exchange>,
}

impl Paced {
    fn new(body: Body, exchange: Arc<Exchange>) -> Self {
        *lock(&exchange) = Some(Instant::now());
        Self { body, exchange }
    }
}

impl http_body::Body for Paced {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        *lock(&self.exchange) = frame.is_ready().then(Instant::now);
        frame.map_err(io::Error::other)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
