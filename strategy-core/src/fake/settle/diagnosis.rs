//! Names a loop, from its writes.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::fake::display::describe;
use crate::fake::log::{is_reordering, shorten};
use crate::fake::{Outcome, Write, WriteLog};
use crate::order::{InsertAll, Order};
use crate::registry::RequestTarget;
use crate::{Change, FieldPath};

/// The newest writes that are examined, and of those the ones that are shown.
const EXAMINED: usize = 50;
const SHOWN: usize = 6;

const FIELDS: usize = 5;

/// Starts each line that shows values.
const KEEPS_CHANGING: &str = "  keeps changing ";

/// `writes` are those to the object of `example`.
pub(super) fn of_object(example: &Write, what: &str, writes: &WriteLog) -> String {
    let writes = writes.newest(EXAMINED);
    let object = describe(&RequestTarget { subresource: None, ..example.target().clone() });
    let mut lines = vec![format!("{object} {what}, by {}", managers(writes.iter()))];

    let written = writes.outcome(Outcome::Written);
    let mut fields = BTreeMap::<FieldPath, Vec<(&Write, Change)>>::new();
    for write in written.iter() {
        write.changes().into_iter().for_each(|it| fields.entry(it.path.clone()).or_default().push((write, it)));
    }
    let mut fields: Vec<_> = fields.into_values().collect();
    fields.order_by_key(|changes| std::cmp::Reverse(changes.len()));
    // What changed only now and then is not what drives the loop.
    let most = fields.first().map_or(0, Vec::len);
    for changes in fields.iter().take(FIELDS).filter(|changes| changes.len() * 3 > most) {
        let Some((_, latest)) = changes.last() else { continue };
        lines.push(format!("{KEEPS_CHANGING}{}", shorten(latest)));
        lines.extend(hint(changes, latest).map(|hint| format!("    {hint}")));
    }
    if written.iter().filter(|write| write.removed()).count() > 1 {
        lines.push("  it is created and removed in turns; is an owner reference wrong?".into());
    } else if written.is_empty() {
        lines.push("  none of them changed it; is a reconcile repeated with no delay?".into());
    }
    format!("{}\n{}", lines.join("\n"), writes.newest(SHOWN))
}

pub(super) fn of_creations(example: &Write, count: usize, writes: &WriteLog) -> String {
    let (kind, managers) = (example.kind(), managers(writes.iter()));
    let hint = "does each reconcile miss what the last one created?";
    format!("{count} objects of the kind {kind} were created, by {managers}\n  {hint}\n{}", writes.newest(SHOWN))
}

pub(super) fn without_values(diagnosis: &str) -> String {
    let lines = diagnosis.lines().map(|line| match line.split_once(": ") {
        Some((field, _)) if line.starts_with(KEEPS_CHANGING) => field,
        _ => line,
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn hint(changes: &[(&Write, Change)], latest: &Change) -> Option<String> {
    let is_time = |text: &str| text.parse::<Timestamp>().is_ok();
    if changes.windows(2).filter(|pair| pair[0].0.manager() != pair[1].0.manager()).count() > 1 {
        let managers = managers(changes.iter().map(|(write, _)| *write));
        Some(format!("{managers} overwrite each other: leave the field to one of them"))
    } else if is_reordering(latest) {
        Some("sort the list, or build it from a BTreeMap: a HashMap has a new order each time".into())
    } else if latest.new.as_ref().and_then(|value| value.as_str()).is_some_and(is_time) {
        Some("each write of the time starts the next reconcile: write it only when something else changes".into())
    } else {
        None
    }
}

fn managers<'a>(writes: impl Iterator<Item = &'a Write>) -> String {
    let names: BTreeSet<_> = writes.map(Write::manager).insert_all();
    names.into_iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" and ")
}
