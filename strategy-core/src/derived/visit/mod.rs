//! The visitors of a model.

mod compare;
mod declarations;
mod declare;
mod gates;
mod unlinked;

pub(super) use compare::{compare_tracked, is_surely_allowed};
#[cfg(feature = "kube")]
pub(crate) use declarations::GatedField;
pub(crate) use declarations::{Declarations, Purpose};
pub use gates::drop_gated;
pub(super) use unlinked::report_unlinked;
#[cfg(feature = "kube")]
pub(crate) use unlinked::unlinked_part;

use super::model::{Field, Model};
use super::summary::summary_of;

/// Whether a field leads to a part that may have any of these tags.
#[inline]
fn leads_to<M: Model, const TAGS: u8>(field: Field) -> bool {
    (const { summary_of::<M>().may_have(TAGS) }) && M::ROLE.is_linked(field.is_adopted)
}
