//! The HTTP API, in process and on a port.

mod access;
mod aggregation;
mod bounds;
mod fake;
mod fuzz;
mod go_programs;
mod hostile;
mod kubectl;
mod pki;
mod port;
mod protobuf;
mod representations;
mod support;
mod tables;
mod workloads;
