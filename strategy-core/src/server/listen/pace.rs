//! Notices a client that is idle, or that does not read its answers.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{AbortHandle, abortable};
use http_body::{Frame, SizeHint};
use tokio::time::Instant;

use crate::server::Body;
use crate::storage::lock;

tokio::task_local! {
    /// Resets the HTTP/2 stream that this task serves.
    static STREAM: AbortHandle;
}

/// Runs each HTTP/2 stream as a task that can be ended alone.
///
/// A cluster sends all its users through one connection, and one who stops reading must not cut off the others.
#[derive(Clone)]
pub(super) struct Streams;

impl<F: Future + Send + 'static> hyper::rt::Executor<F> for Streams {
    fn execute(&self, stream: F) {
        let (stream, handle) = abortable(stream.map(drop));
        tokio::spawn(STREAM.scope(handle, stream));
    }
}

/// The requests of one connection.
pub(super) struct ConnectionActivity(Mutex<Exchanges>);

struct Exchanges {
    begun: Vec<Weak<Mutex<Turn>>>,
    last_busy: Instant,
}

/// One request and its answer.
pub(super) struct RequestInFlight(Arc<Mutex<Turn>>);

#[derive(Default)]
struct Turn {
    /// Set while it is the client's turn to read.
    unread_since: Option<Instant>,
    stream: Option<AbortHandle>,
}

pub(super) enum Client {
    Busy,
    IdleFor(Duration),
    /// It has left an HTTP/1.1 answer unread, which only closing the connection can end.
    Deaf,
}

impl ConnectionActivity {
    pub fn new() -> Self {
        Self(Mutex::new(Exchanges { begun: Vec::new(), last_busy: Instant::now() }))
    }

    pub fn begin(&self) -> RequestInFlight {
        let (begun, turn) = (&mut lock(&self.0).begun, Arc::default());
        if begun.len() == begun.capacity() {
            begun.retain(|turn| turn.strong_count() > 0);
        }
        begun.push(Arc::downgrade(&turn));
        RequestInFlight(turn)
    }

    /// Resets the streams that have been unread for longer than `patience`.
    pub fn check(&self, patience: Duration) -> Client {
        let Exchanges { begun, last_busy } = &mut *lock(&self.0);
        if begun.is_empty() {
            return Client::IdleFor(last_busy.elapsed());
        }
        *last_busy = Instant::now();
        begun.retain(|turn| turn.strong_count() > 0);
        for turn in begun.iter().filter_map(Weak::upgrade) {
            let Turn { unread_since, stream } = &*lock(&turn);
            if unread_since.is_some_and(|since| since.elapsed() > patience) {
                let Some(stream) = stream else { return Client::Deaf };
                stream.abort();
            }
        }
        Client::Busy
    }
}

impl RequestInFlight {
    /// Must be called in the task that will send `body`.
    pub fn answer(self, body: Body) -> Paced {
        *lock(&self.0) = Turn { unread_since: Some(Instant::now()), stream: STREAM.try_with(Clone::clone).ok() };
        Paced { body, exchange: self }
    }
}

/// hyper asks a body for more only while the client keeps up, so the gap between its calls is the client's delay.
pub(super) struct Paced {
    body: Body,
    exchange: RequestInFlight,
}

impl http_body::Body for Paced {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        lock(&self.exchange.0).unread_since = frame.is_ready().then(Instant::now);
        frame.map_err(io::Error::other)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
