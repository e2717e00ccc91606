//! Cases that the fake and a real control plane both pass.

pub mod deployments;
pub mod jobs;
pub mod nodes;
pub mod services;
pub mod stateful_sets;
pub mod storage;
