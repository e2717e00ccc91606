//! How the log reads.

use std::fmt::{self, Debug, Display};

use serde_json::Value;

use super::{Outcome, Write, WriteLog, is_reordering};
use crate::fake::display::{CELL_WIDTH, describe, one_line};
use crate::{Change, FieldPath};

const HEADINGS: [&str; 7] = ["#", "VERB", "OBJECT", "MANAGER", "OUTCOME", "GENERATION", "DETAIL"];

/// Fields that one row names.
const FIELDS: usize = 4;

/// Characters of a value.
const VALUE_WIDTH: usize = 100;

impl Display for WriteLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.forgotten > 0 {
            writeln!(f, "({} earlier writes are forgotten)", self.forgotten)?;
        }
        if self.is_empty() {
            return writeln!(f, "(no writes)");
        }
        print_table(f, HEADINGS, self.iter().map(Write::cells))
    }
}

pub(in crate::fake) fn print_table<const COLUMNS: usize>(
    f: &mut fmt::Formatter<'_>,
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> fmt::Result {
    let rows = rows.map(|row| row.map(|cell| one_line(&cell, CELL_WIDTH)));
    let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in rows {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        writeln!(f, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}

impl Debug for WriteLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [_, verb, object, manager, outcome, generation, detail] =
            self.cells().map(|cell| one_line(&cell, CELL_WIDTH));
        write!(f, "{verb} {object} by {manager}: {outcome}")?;
        if !generation.is_empty() {
            write!(f, ", generation {generation}")?;
        }
        if detail.is_empty() { Ok(()) } else { write!(f, ", {detail}") }
    }
}

impl Debug for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Write({self})")
    }
}

impl Write {
    fn cells(&self) -> [String; HEADINGS.len()] {
        let generation = match (self.generation_before(), self.generation_after()) {
            (Some(before), Some(after)) if before != after => format!("{before} -> {after}"),
            (before, after) => after.or(before).map(|number| number.to_string()).unwrap_or_default(),
        };
        let (number, verb, outcome) = (self.number.to_string(), self.verb().to_string(), self.outcome().to_string());
        [number, verb, describe(self.target()), self.manager().into(), outcome, generation, self.detail()]
    }

    fn detail(&self) -> String {
        match self.outcome() {
            Outcome::Refused => return self.refusal().unwrap_or_default(),
            Outcome::NoOp => return String::new(),
            _ if self.created() => return "created".into(),
            _ if self.removed() => return "removed".into(),
            _ => {}
        }
        let causes = self.generation_causes();
        let others = self.changes().into_iter().map(|change| change.path).filter(|path| !causes.contains(path));
        let others: Vec<_> = others.collect();
        let parts = [("raised by", causes), ("changed", others)].into_iter().filter(|(_, paths)| !paths.is_empty());
        parts.map(|(label, paths)| format!("{label} {}", list_paths(&paths))).collect::<Vec<_>>().join("; ")
    }
}

pub(in crate::fake) fn list_paths(paths: &[FieldPath]) -> String {
    let named = paths.iter().take(FIELDS).map(FieldPath::as_str).collect::<Vec<_>>().join(", ");
    if paths.len() > FIELDS { format!("{named} and {} more", paths.len() - FIELDS) } else { named }
}

/// A change on one line. Long values start shortly before they differ.
pub(in crate::fake) fn shorten(change: &Change) -> String {
    let text = |value: &Option<Value>| value.as_ref().map_or_else(|| "(absent)".to_owned(), Value::to_string);
    let (old, new) = (text(&change.old), text(&change.new));
    let shared = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let skipped = if shared > VALUE_WIDTH / 2 { shared - VALUE_WIDTH / 4 } else { 0 };
    let [old, new] = [old, new].map(|text| {
        let opening = if skipped > 0 { "..." } else { "" };
        one_line(&opening.chars().chain(text.chars().skip(skipped)).collect::<String>(), VALUE_WIDTH)
    });
    let note = if is_reordering(change) { " (the same items in another order)" } else { "" };
    format!("{}: {old} -> {new}{note}", one_line(change.path.as_str(), CELL_WIDTH))
}
