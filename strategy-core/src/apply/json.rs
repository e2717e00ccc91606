//! JSON as field ownership sees it: keys in order, and numbers by value.

use std::{cmp::Ordering, fmt::Write, iter, vec};

use serde_json::{Number, Value};

use crate::json::Sorted;
pub(super) use crate::json::{items, sorted};

pub(super) use crate::json::JsonMap;

/// The entries of `value` by key. Anything but a map has none.
pub(super) fn entries(value: &Value) -> Sorted<'_> {
    value.as_object().map_or_else(|| Sorted::Copied(vec::IntoIter::default()), sorted)
}

pub(super) fn has_entries(value: &Value) -> bool {
    value.as_object().is_some_and(|object| !object.is_empty())
}

/// Pairs up two sequences that are sorted by key.
pub(super) fn join<'a, L, R>(
    mut left: impl Iterator<Item = (&'a str, L)>,
    mut right: impl Iterator<Item = (&'a str, R)>,
) -> impl Iterator<Item = (&'a str, Option<L>, Option<R>)> {
    let (mut next_left, mut next_right) = (left.next(), right.next());
    iter::from_fn(move || {
        let (key, order) = match (&next_left, &next_right) {
            (Some((a, _)), Some((b, _))) => match a.cmp(b) {
                Ordering::Greater => (*b, Ordering::Greater),
                order => (*a, order),
            },
            (Some((key, _)), None) => (*key, Ordering::Less),
            (None, Some((key, _))) => (*key, Ordering::Greater),
            (None, None) => return None,
        };
        let from_left = if order.is_le() { std::mem::replace(&mut next_left, left.next()) } else { None };
        let from_right = if order.is_ge() { std::mem::replace(&mut next_right, right.next()) } else { None };
        Some((key, from_left.map(|(_, value)| value), from_right.map(|(_, value)| value)))
    })
}

/// Like `==`, except that `1` equals `1.0`.
pub(super) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a == b,
        (Value::Number(a), Value::Number(b)) => a == b || ((a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && iter::zip(a, b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && iter::zip(sorted(a), sorted(b)).all(|(a, b)| a.0 == b.0 && equal(a.1, b.1))
        }
        _ => a == b,
    }
}

/// Appends `value` in the one spelling that Kubernetes gives it, which serde_json's differs from in numbers and escapes.
pub(super) fn write_canonical(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Number(number) => write_number(out, number),
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                write_canonical(out, item);
            }
            out.push(']');
        }
        Value::Object(object) => write_object(out, sorted(object)),
    }
}

pub(super) fn write_object<'a>(out: &mut String, entries: impl Iterator<Item = (&'a str, &'a Value)>) {
    out.push('{');
    for (index, (key, value)) in entries.enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_string(out, key);
        out.push(':');
        write_canonical(out, value);
    }
    out.push('}');
}

fn write_number(out: &mut String, number: &Number) {
    // Writing to a `String` cannot fail.
    let _ = match number.as_f64().filter(|_| number.is_f64()) {
        None => write!(out, "{number}"),
        Some(0.0) => write!(out, "0"),
        Some(float) if !(1e-6..1e21).contains(&float.abs()) => {
            let text = format!("{float:e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            write!(out, "{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
        }
        Some(float) => write!(out, "{float}"),
    };
}

fn write_string(out: &mut String, text: &str) {
    out.push('"');
    if text.bytes().all(is_plain) {
        out.push_str(text);
    } else {
        for character in text.chars() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
                '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                    let _ = write!(out, "\\u{:04x}", u32::from(character));
                }
                _ => out.push(character),
            }
        }
    }
    out.push('"');
}

/// Whether a byte stands for itself in a canonical string.
fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&')
}

/// Recognises, without parsing it, the usual canonical object: sorted keys with plain strings or small whole numbers.
pub(super) fn is_plain_object(text: &str) -> bool {
    let Some(entries) = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) else { return false };
    let mut previous = None;
    entries.as_bytes().split(|&byte| byte == b',').all(|entry| {
        let Some(colon) = entry.iter().position(|&byte| byte == b':') else { return false };
        let (name, value) = (plain_string(&entry[..colon]), &entry[colon + 1..]);
        let is_number = matches!(value, [b'1'..=b'9', ..]) && value.len() < 16 && value.iter().all(u8::is_ascii_digit);
        std::mem::replace(&mut previous, name) < name && (is_number || plain_string(value).is_some())
    })
}

fn plain_string(quoted: &[u8]) -> Option<&[u8]> {
    quoted.strip_prefix(b"\"")?.strip_suffix(b"\"").filter(|text| text.iter().copied().all(is_plain))
}
