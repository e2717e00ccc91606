//! An API server for your own kinds: the one place in production where a strategy decides `metadata.generation`.
//!
//! A [`Server`] is a tower service that speaks the Kubernetes HTTP API. It stands alone, or behind an `APIService` of a
//! cluster; [`Access`] says which, and who gets in.
//!
//! ```
//! use kube::CustomResource;
//! use schemars::JsonSchema;
//! use serde::{Deserialize, Serialize};
//! use strategy_core::prelude::*;
//! use strategy_core::server::{Access, Certificate, Server};
//!
//! #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
//! #[kube(group = "example.com", version = "v1", kind = "Queue", namespaced)]
//! struct QueueSpec {
//!     #[generation(tracks)]
//!     partitions: i32,
//!     description: Option<String>,
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let token = "a long random text";
//! let server = Server::builder().strategy::<Queue>().access(Access::standalone().token(token, "admin")).build();
//! let serving = server.listen("127.0.0.1:0".parse()?, &Certificate::self_signed(&["localhost"])?).await?;
//! println!("serving at {}", serving.address());
//! serving.stop().await;
//! # Ok(()) }
//! ```

mod access;
mod api;
mod body;
mod bounds;
mod builder;
mod error;
mod lanes;
mod listen;
mod metrics;
pub(crate) mod response;
pub(crate) mod route;
mod service;

pub use self::access::Access;
#[cfg(feature = "fake")]
pub(crate) use self::access::{ControlPlane, authenticated};
pub(crate) use self::api::Api;
#[cfg(feature = "fake")]
pub(crate) use self::api::Created;
pub use self::body::Body;
pub use self::bounds::Bounds;
pub use self::builder::ServerBuilder;
#[cfg(feature = "fake")]
pub(crate) use self::builder::kubernetes_kinds;
pub use self::error::Error;
pub use self::listen::{Certificate, Serving};
pub use self::service::Server;
