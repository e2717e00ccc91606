//! Kubernetes' own types as Go has them: a generated table of their fields, and what decoding into them does to JSON.

// Without the built-in kinds only metadata and options are read, and nothing is defaulted or merged.
#![cfg_attr(not(feature = "builtin"), allow(dead_code))]

pub(crate) mod decode;
pub(crate) mod table;
pub(crate) mod time;

#[cfg(feature = "server")]
pub(crate) use self::decode::{OBJECT_META, clean, clean_metadata, drop_fractions};
