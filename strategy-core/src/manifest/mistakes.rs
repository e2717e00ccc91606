//! What goes wrong when manifests are typed, pasted or joined.

use serde_json::Value;

use super::error::Error;
use super::node::Lines;
use super::scalars::is_plain;

const NO_BREAK_SPACE: char = '\u{a0}';
const NOT_A_SPACE: &str = "the line has a no-break space (U+00A0) where YAML needs a plain one";
pub(super) const NOT_A_COMMENT: &str = "JSON has no comments, and those of YAML start with `#`";

pub(super) fn starts_foreign_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*")
}

/// Adds the likely cause to a complaint of the parser.
pub(super) fn with_hint(mut error: Error, text: &str) -> Error {
    let Some(number) = error.line else { return error };
    let line = |number: usize| number.checked_sub(1).and_then(|index| text.lines().nth(index)).unwrap_or_default();
    // The parser takes such lines for the start of a long text, and fails further on.
    if starts_foreign_comment(text.trim_start()) {
        let first = text.lines().position(|line| !line.trim().is_empty());
        return Error::at(first.map(|index| index + 1), NOT_A_COMMENT);
    }
    if let Some(number) = [number.saturating_sub(1), number].into_iter().find(|number| has_false_space(line(*number))) {
        return Error::at(Some(number), NOT_A_SPACE);
    }
    let hints = [
        ("```", "remove the Markdown fence"),
        ("<<<<<<<", "resolve the merge conflict"),
        ("//", "a comment starts with `#`"),
        ("{{", "is this a template that was not rendered?"),
        ("apiVersion:", "is a `---` missing before this line?"),
    ];
    if let Some((_, hint)) = hints.iter().find(|(start, _)| line(number).trim_start().starts_with(start)) {
        error.cause = format!("{}; {hint}", error.cause);
    }
    error
}

/// Refuses what is valid YAML, but cannot be what its author meant.
pub(super) fn refuse_misreads(value: &Value, lines: &Lines, text: &str) -> Result<(), Error> {
    if value.as_str().is_some_and(|read| has_false_space(read) && is_plain(lines, text)) {
        return Err(Error::at(lines.first, NOT_A_SPACE));
    }
    lines.children.iter().try_for_each(|(key, lines)| {
        if lines.replaces_another {
            return Err(Error::at(
                lines.first,
                format_args!("duplicate key: two keys are read as `{key}`; quote them"),
            ));
        }
        if key.starts_with(NO_BREAK_SPACE) {
            return Err(Error::at(lines.first, NOT_A_SPACE));
        }
        let child = value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
        child.map_or(Ok(()), |child| refuse_misreads(child, lines, text))
    })
}

/// Whether a no-break space stands in the indentation, or after the first word's colon or dash.
fn has_false_space(line: &str) -> bool {
    let word = line.trim_start_matches([' ', '-']).split(' ').next().unwrap_or_default();
    word.split_once(NO_BREAK_SPACE).is_some_and(|(before, _)| before.is_empty() || before.ends_with(':'))
}
