//! The plain scalars that Kubernetes and our YAML parser read differently.

use serde_json::Value;

use super::yaml::Lines;

/// Corrects each of them in `value`, which was parsed from `text`.
pub(super) fn reread(value: &mut Value, lines: &Lines, text: &str) {
    let inside = |key: &str, child: &mut Value| lines.children.get(key).map(|lines| reread(child, lines, text));
    let spelled = text.get(lines.source.clone()).unwrap_or_default();
    let is_tagged = || text[..lines.source.start].trim_end().ends_with("!!str");
    match value {
        Value::Object(entries) => entries.iter_mut().for_each(|(key, entry)| _ = inside(key, entry)),
        Value::Array(items) => (0..).zip(items).for_each(|(index, item)| _ = inside(&index.to_string(), item)),
        Value::Bool(_) | Value::Null if has_odd_case(spelled) => *value = spelled.into(),
        Value::String(read) if !read.is_empty() && read == spelled && !is_tagged() => {
            if let Some(number) = number(spelled) {
                *value = number;
            }
        }
        _ => {}
    }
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
