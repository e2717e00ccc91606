//! Names and texts on one line, for logs and reports.

use crate::registry::RequestTarget;

/// Characters of a cell in a table.
pub(super) const CELL_WIDTH: usize = 300;

/// `Deployment shop/web (status)`.
pub(super) fn describe(target: &RequestTarget) -> String {
    let place = [&*target.namespace, &*target.name].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>();
    let place = if target.name.is_empty() && !place.is_empty() { format!("in {}", place[0]) } else { place.join("/") };
    let subresource = target.subresource.map(|part| format!(" ({})", part.name())).unwrap_or_default();
    one_line(format!("{} {place}{subresource}", target.resource.kind).trim_end(), CELL_WIDTH)
}

/// A user's text cannot start a row of its own, or steer the terminal.
pub(super) fn one_line(text: &str, width: usize) -> String {
    let mut line = String::new();
    for (index, character) in text.chars().enumerate() {
        match character {
            _ if index == width => return line + "...",
            _ if character.is_control() => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line
}
