//! The HTTP API, in process and on a port.

mod scenarios;
