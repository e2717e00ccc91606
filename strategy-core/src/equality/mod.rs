//! Comparison of any two values that serde can serialize.
//!
//! Each side is written to a [`Tape`] in a canonical form, so that equal values have equal bytes. Equality compares
//! tapes, the fingerprint hashes one, and [`diff`] reads them back to say where they differ.

mod buffer;
mod collections;
mod diff;
mod encoder;
pub(crate) mod quantity;
#[cfg(feature = "builtin")]
mod rewrite;
mod selection;
mod tape;
mod tree;

pub use diff::Change;
pub(crate) use diff::diff;
pub use quantity::compare_quantities;
#[cfg(feature = "builtin")]
pub(crate) use rewrite::rewrite;
pub(crate) use selection::{Pairing, Selection, WireStep};
pub(crate) use tape::{Form, Tape};
pub(crate) use tree::{Tree, numbered};

/// Semantic equality of two whole values.
#[cfg(feature = "builtin")]
pub(crate) fn equal<T: serde::Serialize + ?Sized>(a: &T, b: &T) -> bool {
    let form = Form::comparing(false);
    Tape::of(a, Selection::ALL, form).equals(&Tape::of(b, Selection::ALL, form))
}
