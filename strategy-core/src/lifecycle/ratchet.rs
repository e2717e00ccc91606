//! Keeps an object that is older than its strategy from getting stuck.

use std::collections::HashSet;

use crate::{Context, FieldError, Strategy};

/// All that the strategy has against a write. `old` is `None` on create.
pub(super) fn errors<S: Strategy>(new: &S::Object, old: Option<&S::Object>, cx: &Context) -> Vec<FieldError> {
    let mut errors = unratcheted::<S>(new, old, cx);
    let Some(old) = old.filter(|_| S::RATCHETS && !errors.is_empty()) else { return errors };

    // The writer is not to blame for what a write of the stored object itself would be refused for.
    let rewritten = rewritten::<S>(old, cx);
    let rewritten = rewritten.as_ref().unwrap_or(old);
    let excused = if S::same_but_for_metadata(new, old) || S::same_but_for_metadata(new, rewritten) {
        unratcheted::<S>(rewritten, Some(old), cx)
    } else {
        S::check_immutable(rewritten, old)
    };
    let excused: HashSet<_> = excused.iter().map(FieldError::to_string).collect();
    errors.retain(|error| !excused.contains(&error.to_string()));
    errors
}

/// The stored object as the prepare hooks would leave it.
pub(crate) fn rewritten<S: Strategy>(old: &S::Object, cx: &Context) -> Option<S::Object> {
    let mut rewritten = S::duplicate(old)?;
    S::prepare_for_update(&mut rewritten, old, cx);
    Some(rewritten)
}

fn unratcheted<S: Strategy>(new: &S::Object, old: Option<&S::Object>, cx: &Context) -> Vec<FieldError> {
    let mut errors = S::check_rules(new, old);
    errors.append(&mut S::validate(new, cx));
    if let Some(old) = old {
        errors.append(&mut S::validate_update(new, old, cx));
    }
    errors
}
