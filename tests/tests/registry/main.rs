//! The write path, reads and watches, through a fake cluster's client.

mod differential;
mod scenarios;
mod support;
