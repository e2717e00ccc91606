//! The write path, reads and watches, through a fake cluster's client.

mod bounds;
mod controller;
mod conversion;
mod definitions;
mod differential;
mod fuzz;
mod growth;
mod hooks;
mod no_op;
mod own_kinds;
mod races;
mod refusals;
mod scenarios;
mod support;
mod watch;
mod webhooks;
