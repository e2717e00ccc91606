//! Keeps an object that is older than its strategy from getting stuck.

use std::collections::HashSet;

use super::{Rules, Static};
use crate::{Context, FieldError, Strategy};

/// Takes from the `errors` of an update those for which a write of the stored object itself would be refused.
pub(super) fn excuse<S: Strategy>(errors: &mut Vec<FieldError>, new: &S::Object, old: &S::Object, cx: &Context) {
    if errors.is_empty() {
        return;
    }
    let rewritten = rewritten::<S>(old, cx);
    let rewritten = rewritten.as_ref().unwrap_or(old);
    let excused = if S::same_but_for_metadata(new, old) || S::same_but_for_metadata(new, rewritten) {
        Static::<S>::RULES.validate(rewritten, Some(old), cx)
    } else {
        S::check_immutable(rewritten, old)
    };
    remove(errors, &excused);
}

pub(crate) fn remove(errors: &mut Vec<FieldError>, excused: &[FieldError]) {
    let excused: HashSet<_> = excused.iter().map(FieldError::to_string).collect();
    errors.retain(|error| !excused.contains(&error.to_string()));
}

/// The stored object as the prepare hooks would leave it.
pub(crate) fn rewritten<S: Strategy>(old: &S::Object, cx: &Context) -> Option<S::Object> {
    let mut rewritten = S::duplicate(old)?;
    S::prepare_for_update(&mut rewritten, old, cx);
    Some(rewritten)
}
