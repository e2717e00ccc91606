//! Compare-and-swap stores.
