//! Kinds that a CRD describes: custom resources, and a user's own kinds, whose strategy takes the place of the
//! generic rules.

mod conversion;
mod family;
mod own;
mod rules;
pub(super) mod untyped;

pub use self::conversion::Conversion;
pub(super) use self::family::{Family, resources};
pub use self::own::{DefinitionError, OwnKind};
