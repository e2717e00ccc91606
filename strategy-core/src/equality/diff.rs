//! Reads tapes back, to say where two values differ.

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
    mem::discriminant,
};

use serde_json::Value;

use super::{Form, Tape, Tree};
use crate::FieldPath;
use crate::order::InsertAll;

/// One field that differs between the stored object and the new one. It displays as `spec.size: "1Gi" -> "2Gi"`, and
/// in a keyed list as `spec.disks[name=data].size: "1Gi" -> "2Gi"`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The field.
    pub path: FieldPath,
    /// Its stored value, or `None` if it was absent.
    pub old: Option<Value>,
    /// Its new value, or `None` if it is absent.
    pub new: Option<Value>,
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value: &Option<Value>| value.as_ref().map_or_else(|| "(absent)".to_owned(), Value::to_string);
        write!(f, "{}: {} -> {}", self.path, show(&self.old), show(&self.new))
    }
}

/// The leaves that differ between the new and the old tape, ordered by path. Empty exactly when the two are equal.
pub(crate) fn diff(tapes: &dyn Fn(Form) -> [Tape; 2], exact: bool) -> Vec<Change> {
    let compared = tapes(Form::comparing(exact));
    if compared[0].equals(&compared[1]) {
        return Vec::new();
    }
    // Values are shown as they were written, not in their canonical form.
    let written = tapes(Form::comparing(true));
    let trees = [&compared[0], &compared[1], &written[0], &written[1]].map(Tape::tree);
    let mut changes = Vec::new();
    descend(trees.each_ref().map(Option::as_ref), &FieldPath::default(), &mut changes);
    changes
}

/// Both sides as compared, then both as written.
type ComparedTrees<'a> = [Option<&'a Tree<'a>>; 4];

fn descend(sides: ComparedTrees, path: &FieldPath, changes: &mut Vec<Change>) {
    let [new, old, new_written, old_written] = sides;
    if new == old {
        return;
    }
    let before = changes.len();
    let [new, old] = [new, old].map(|side| side.filter(|tree| !tree.is_null()));
    let present = || [new, old].into_iter().flatten();
    match new.or(old).filter(|one| present().all(|other| discriminant(*one) == discriminant(other))) {
        Some(Tree::List(_) | Tree::Set(_)) => {
            for index in 0..present().map(Tree::length).max().unwrap_or(0) {
                descend(sides.map(|side| side?.item(index)), &path.index(index), changes);
            }
        }
        Some(Tree::Keyed(_)) => {
            let indexes = sides.map(|side| side.map(Tree::by_key).unwrap_or_default());
            let keys: BTreeSet<_> =
                indexes[..2].iter().flat_map(|all| all.keys()).map(|it| (label(it.0), it)).insert_all();
            for (label, key) in keys {
                let items = std::array::from_fn(|side| sides[side]?.item(*indexes[side].get(key)?));
                descend(items, &path.key(&label), changes);
            }
        }
        Some(tree @ (Tree::Struct(_) | Tree::Map(_))) => {
            let names: BTreeSet<_> = present().flat_map(Tree::entries).flat_map(|entries| entries.keys()).insert_all();
            for name in names {
                let path = if matches!(tree, Tree::Map(_)) { path.key(name) } else { path.field(name) };
                descend(sides.map(|side| side?.entries()?.get(name)), &path, changes);
            }
        }
        Some(Tree::Scalar(..) | Tree::Failed(_)) | None => {}
    }
    if changes.len() == before {
        changes.push(Change { path: path.clone(), old: old_written.map(Tree::json), new: new_written.map(Tree::json) });
    }
}

/// An item's key as a path shows it: `name=data`, or `port=80,protocol=TCP`. Text that could be misread is quoted.
fn label(key: &Tree) -> String {
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c));
    let fields = key.entries().into_iter().flatten().map(|(name, value)| match value.json() {
        Value::String(text) if is_plain(&text) => format!("{name}={text}"),
        other => format!("{name}={other}"),
    });
    fields.collect::<Vec<_>>().join(",")
}
