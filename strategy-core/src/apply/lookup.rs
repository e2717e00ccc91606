//! A field set prepared for many questions.

use super::{FieldSet, field_set::Level};

/// A [`FieldSet`] can only be read from its start. Held against each of many managers, that would be quadratic.
pub(super) struct FieldIndex<'a>(Vec<Child<'a>>);

struct Child<'a> {
    step: &'a str,
    member: bool,
    inside: FieldIndex<'a>,
}

impl<'a> FieldIndex<'a> {
    pub(super) fn new(set: &'a FieldSet) -> Self {
        Self::of(set.top())
    }

    fn of(level: Level<'a>) -> Self {
        let children =
            level.map(|(step, branch)| Child { step, member: branch.member, inside: Self::of(branch.children) });
        Self(children.collect())
    }

    /// Costs what `other` holds, however large this set is.
    pub(super) fn intersection(&self, other: &FieldSet) -> FieldSet {
        let mut shared = FieldSet::default();
        self.push_shared(other.top(), &mut shared);
        shared
    }

    fn push_shared(&self, other: Level<'_>, shared: &mut FieldSet) {
        if self.0.is_empty() {
            return;
        }
        for (step, branch) in other {
            if let Ok(position) = self.0.binary_search_by_key(&step, |child| child.step) {
                let (child, node) = (&self.0[position], shared.open(step));
                child.inside.push_shared(branch.children, shared);
                shared.close(node, child.member && branch.member);
            }
        }
    }
}
