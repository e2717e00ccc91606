//! The controls of the fake cluster.

mod clock;
mod faults;
mod garbage;
mod log;
mod loops;
mod ready;
mod settle;
mod setup;
mod support;
mod watch_faults;
