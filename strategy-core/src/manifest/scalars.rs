//! The plain scalars that Kubernetes and our YAML parser read differently.

use serde_json::Value;

use super::error::Error;
use super::node::{Lines, LocatedValue};

/// Corrects each of them in a node that was parsed from `text`.
pub(super) fn reread(mut node: LocatedValue, text: &str) -> Result<LocatedValue, Error> {
    correct(&mut node.value, &node.lines, text).map(|()| node)
}

fn correct(value: &mut Value, lines: &Lines, text: &str) -> Result<(), Error> {
    let inside = |key: &str, child: &mut Value| lines.children.get(key).map_or(Ok(()), |it| correct(child, it, text));
    let spelled = text.get(lines.source.clone()).unwrap_or_default();
    match value {
        Value::Object(entries) => entries.iter_mut().try_for_each(|(key, entry)| inside(key, entry))?,
        Value::Array(items) => (0..).zip(items).try_for_each(|(index, item)| inside(&index.to_string(), item))?,
        Value::Bool(_) | Value::Null if has_odd_case(spelled) => *value = spelled.into(),
        Value::String(_) if !is_plain(lines, text) => {}
        Value::String(read) if [".inf", "-.inf", ".nan"].contains(&read.as_str()) => {
            // What is too large for a number, such as the commit `123e4567`, is text.
            if !spelled.contains(|c: char| c.is_ascii_digit()) {
                return Err(Error::at(lines.first, format_args!("{spelled} is not a finite number")));
            }
            *value = spelled.into();
        }
        Value::String(read) if read == spelled => {
            if let Some(number) = number(spelled) {
                *value = number;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether a scalar was written with no quotes, no `!!str`, and no `|` or `>`.
pub(super) fn is_plain(lines: &Lines, text: &str) -> bool {
    let Some((before, spelled)) = text.get(..lines.source.start).zip(text.get(lines.source.clone())) else {
        return false;
    };
    let is_block =
        before.trim_end().trim_end_matches(|c: char| "+-".contains(c) || c.is_ascii_digit()).ends_with(['|', '>']);
    !spelled.is_empty()
        && !spelled.starts_with(['"', '\'', '|', '>'])
        && !before.trim_end().ends_with("!!str")
        && !is_block
}

/// `yes`, `Yes` and `YES` are keywords, but `yEs` is text.
fn has_odd_case(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphabetic())
        && word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
        && word.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Kubernetes drops every underscore from a number, and takes a base's letter in either case.
fn number(word: &str) -> Option<Value> {
    word.strip_prefix(['+', '-']).unwrap_or(word).chars().next().filter(char::is_ascii_digit)?;
    let bare = word.replace('_', "").to_ascii_lowercase();
    for (prefix, base) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if bare.trim_start_matches(['+', '-']).starts_with(prefix) {
            return i64::from_str_radix(&bare.replacen(prefix, "", 1), base).ok().map(Value::from);
        }
    }
    let float = || bare.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::from);
    bare.parse::<i64>().ok().map(Value::from).or_else(float)
}
