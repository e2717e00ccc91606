//! Code that the examples and their tests share.

pub mod cluster;
pub mod cluster_operator;
pub mod database;
pub mod operator;
pub mod share;
pub mod signal;
