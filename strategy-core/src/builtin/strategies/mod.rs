//! One declaration for each built-in kind.

mod access;
mod core;
mod gates;
mod machinery;
mod networking;
mod pod_gates;
mod storage;
mod workloads;

pub use self::access::*;
pub use self::core::*;
pub use self::gates::*;
pub use self::machinery::*;
pub use self::networking::*;
pub use self::storage::*;
pub use self::workloads::*;

k8s_openapi::k8s_if_ge_1_34! {
    mod since_1_34;
    pub use self::since_1_34::*;
}
