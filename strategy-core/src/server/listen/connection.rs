//! Serves one connection, and closes it if its client is too slow.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower::BoxError;

use super::pace::{Client, ConnectionActivity, Streams};
use crate::limits::{HEADER_BYTES, HEADERS};
use crate::server::access::PeerCertificates;
use crate::server::service::Stopping;
use crate::server::{Body, Server};

/// Kubernetes' figure. An aggregator sends all its watches through a few connections.
const STREAMS: u32 = 1000;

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
    let http = auto::Builder::new(Streams);
    let mut http = if session.alpn_protocol() == Some(b"h2") { http.http2_only() } else { http.http1_only() };
    http.http1().max_buf_size(HEADER_BYTES).max_headers(HEADERS);
    http.http2().max_concurrent_streams(STREAMS).max_header_list_size(HEADER_BYTES as u32);

    let activity = ConnectionActivity::new();
    let service = service_fn(|request: http::Request<Incoming>| {
        let mut request = request.map(Body::new);
        request.extensions_mut().insert(stopping.clone());
        if let Some(peer) = &peer {
            request.extensions_mut().insert(peer.clone());
        }
        let (exchange, answer) = (activity.begin(), server.clone().answer(request));
        // Not a `BoxError`: rustc cannot show that a future which holds one among its bounds is `Send`.
        Box::pin(
            async move { io::Result::Ok(answer.await.map_err(io::Error::other)?.map(|body| exchange.answer(body))) },
        )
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
            () = sleep(patience / 4) => match activity.check(patience) {
                Client::Deaf => return Err("the client does not read".into()),
                // The second half is for the end of the last answer, which may still be in a buffer.
                Client::IdleFor(time) if time / 2 > patience => return Err("the client sends no request".into()),
                Client::IdleFor(time) if time > patience => connection.as_mut().graceful_shutdown(),
                _ => {}
            },
        }
    }
}
