//! The open watches: whether their readers keep up, and what faults do to them.

use std::collections::BTreeMap;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use bytes::Bytes;
use futures::task::AtomicWaker;
use http_body::Frame;
use serde_json::json;
use tower::BoxError;

use super::asked::Asked;
use super::fault::{Armed, Effect};
use super::{Controls, lock};
use crate::registry::ApiError;
use crate::server::{Body, response};

#[derive(Default)]
pub(super) struct Watches {
    open: Mutex<BTreeMap<u64, Arc<Tap>>>,
    opened: AtomicU64,
}

/// One open watch.
pub(super) struct Tap {
    pub asked: Asked,
    /// The reader has been woken or given something, and has not come back for more.
    behind: AtomicBool,
    reader: AtomicWaker,
    faults: Mutex<Vec<Arc<Armed>>>,
}

impl Watches {
    /// In the order that they were opened.
    pub fn open(&self) -> Vec<Arc<Tap>> {
        lock(&self.open).values().cloned().collect()
    }

    pub fn any_behind(&self) -> bool {
        lock(&self.open).values().any(|tap| tap.behind.load(SeqCst))
    }

    pub fn end_those_cut_off(&self) {
        self.open().iter().filter(|tap| tap.asked.is_cut_off()).for_each(|tap| tap.rouse());
    }

    /// Takes the readers that are behind for gone, until they read again.
    pub fn give_up_on_readers(&self) {
        lock(&self.open).values().for_each(|tap| tap.behind.store(false, SeqCst));
    }
}

impl Tap {
    pub fn afflict(&self, fault: Arc<Armed>) {
        lock(&self.faults).push(fault);
        self.rouse();
    }

    pub fn release(&self, fault: &Arc<Armed>) {
        let released = lock(&self.faults).extract_if(.., |other| Arc::ptr_eq(other, fault)).count();
        if released > 0 {
            self.rouse();
        }
    }

    fn rouse(&self) {
        if let Some(reader) = self.reader.take() {
            self.behind.store(true, SeqCst);
            reader.wake();
        }
    }

    /// A fault that ends the watch comes before one that holds it.
    fn effect(&self) -> Option<Effect> {
        lock(&self.faults).iter().map(|fault| fault.effect()).min_by_key(|effect| *effect == Effect::HoldEvents)
    }
}

impl Wake for Tap {
    fn wake(self: Arc<Self>) {
        self.rouse();
    }
}

/// Follows the body of a watch from here on.
pub(super) fn tap(controls: &Arc<Controls>, asked: Asked, events: Body) -> Body {
    let tap = Arc::new(Tap { asked, behind: false.into(), reader: AtomicWaker::new(), faults: Mutex::default() });
    let number = controls.watches.opened.fetch_add(1, SeqCst);
    controls.faults.strike_new_watch(&tap.asked, |struck| {
        struck.into_iter().for_each(|armed| tap.afflict(armed.clone()));
        lock(&controls.watches.open).insert(number, tap.clone());
    });
    Body::new(Tapped { events: Some(events), waker: tap.clone().into(), tap, number, controls: controls.clone() })
}

struct Tapped {
    /// `None` once it has ended.
    events: Option<Body>,
    tap: Arc<Tap>,
    /// Wakes the reader through `tap`.
    waker: Waker,
    number: u64,
    controls: Arc<Controls>,
}

impl Tapped {
    fn end(&mut self) {
        self.events = None;
        // Dropping a waker may drop a task, and with it another watch.
        let tap = lock(&self.controls.watches.open).remove(&self.number);
        drop(tap);
    }
}

impl http_body::Body for Tapped {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        let Some(events) = &mut this.events else { return Poll::Ready(None) };
        this.tap.behind.store(false, SeqCst);
        this.tap.reader.register(cx.waker());
        let effect = this.tap.effect();
        let frame = match effect {
            _ if this.tap.asked.is_cut_off() => None,
            Some(Effect::HoldEvents) => return Poll::Pending,
            Some(Effect::ExpireWatch) => Some(Ok(expiry())),
            Some(_) => {
                Some(Err(io::Error::new(io::ErrorKind::UnexpectedEof, "an injected fault cut the watch").into()))
            }
            None => std::task::ready!(Pin::new(events).poll_frame(&mut Context::from_waker(&this.waker))),
        };
        this.tap.behind.store(true, SeqCst);
        if effect.is_some() || frame.is_none() {
            this.end();
        }
        this.controls.activity.note();
        Poll::Ready(frame)
    }
}

impl Drop for Tapped {
    fn drop(&mut self) {
        self.end();
    }
}

fn expiry() -> Frame<Bytes> {
    let status = response::status(&ApiError::expired("too old resource version (an injected fault)"));
    Frame::data(format!("{}\n", json!({"type": "ERROR", "object": status})).into())
}
