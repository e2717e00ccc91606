//! The cryptography behind TLS, which is the program's choice and not this library's.
//!
//! No feature here switches on a provider of rustls. Features add up across a build, and beside the user's own choice
//! a second provider makes rustls panic wherever else in their program it is left to choose.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;

const NO_PROVIDER: &str = "rustls has no crypto provider: switch on exactly one of its features `ring` and \
    `aws-lc-rs`, as kube's features of those names do, or call `CryptoProvider::install_default` first";

/// The provider that kube's client uses: the one that the program installed, or else the only one that is built in.
pub(crate) fn provider() -> Result<Arc<CryptoProvider>, &'static str> {
    #[allow(deprecated, reason = "rustls has no other way to ask which provider is built in")]
    std::panic::catch_unwind(|| ServerConfig::builder().crypto_provider().clone()).map_err(|_| NO_PROVIDER)
}
