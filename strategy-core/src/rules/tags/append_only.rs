//! `append_only`: no key, member or keyed item goes, and a plain list keeps its old items as its start.

use std::marker::PhantomData;

use super::{Reads, RuleTag};
use crate::rules::{Content, Demand, Predicate};

#[diagnostic::on_unimplemented(
    message = "`append_only` needs a list, a set or a map, but this is `{Self}`",
    label = "for a value that may be set and then not changed, write `set_once`"
)]
pub trait Collection {
    const CONTENT: Content;
}

#[inline]
#[must_use]
pub fn append_only<T: Collection + ?Sized>(_: PhantomData<T>) -> RuleTag {
    RuleTag::on_changes("append_only", Reads::Values, |operands, _| {
        let message = match operands.first().map(|operand| operand.content) {
            Some(Content::Map) => "keys may be added, but not removed",
            _ => "items may be appended, but the stored ones must stay",
        };
        Demand { holds: Predicate::KeepsItems(0), stays: None, message: message.into() }
    })
}
