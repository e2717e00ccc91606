//! `'%s of %d'.format([...])`.

use std::sync::Arc;

use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use super::conversions::to_string;
use super::values::{CelString, type_name};
use crate::order::Order;

pub(in crate::crd::cel) enum Piece<'a> {
    Text(&'a str),
    Clause { verb: char, precision: u8 },
}

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("format", format);
}

pub(in crate::crd::cel) fn pieces(mut template: &str) -> Result<Vec<Piece<'_>>, &'static str> {
    let mut pieces = Vec::new();
    while let Some((text, clause)) = template.split_once('%') {
        let rest =
            clause.strip_prefix('.').map_or(clause, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let precision = clause.get(1..clause.len() - rest.len()).map_or(Ok(6), str::parse);
        let mut rest = rest.chars();
        pieces.push(Piece::Text(text));
        pieces.push(match (rest.next(), precision) {
            _ if clause.starts_with('%') => Piece::Text("%"),
            (Some(verb), Ok(precision)) if "sdfeboxX".contains(verb) => Piece::Clause { verb, precision },
            _ => return Err("a formatting clause is not one of %s, %d, %f, %.2f, %e, %b, %o, %x and %X"),
        });
        template = rest.as_str();
    }
    pieces.push(Piece::Text(template));
    Ok(pieces)
}

fn format(This(template): This<CelString>, values: Arc<Vec<Value>>) -> ResolveResult {
    let fault = |why| ExecutionError::function_error("format", why);
    let (mut out, mut values) = (String::new(), values.iter());
    for piece in pieces(&template).map_err(fault)? {
        match piece {
            Piece::Text(text) => out += text,
            Piece::Clause { verb, precision } => {
                out += &clause(verb, precision, values.next().ok_or_else(|| fault("there are too few values"))?)?;
            }
        }
    }
    Ok(out.into())
}

fn clause(verb: char, precision: u8, value: &Value) -> Result<String, ExecutionError> {
    let hex = |data: &[u8]| data.iter().map(|byte| format!("{byte:02x}")).collect();
    let integer = |sign: &str, size: u64| match verb {
        'b' => format!("{sign}{size:b}"),
        'o' => format!("{sign}{size:o}"),
        'd' => format!("{sign}{size}"),
        _ => format!("{sign}{size:x}"),
    };
    let text = match (verb, value) {
        ('s', _) => plain(value)?,
        ('f' | 'e', Value::Float(number)) if !number.is_finite() => number.to_string().replace("inf", "∞"),
        ('f', Value::Float(number)) => with_commas(*number, precision.into()),
        ('e', Value::Float(number)) => with_superscript(*number),
        ('b', Value::Bool(flag)) => integer("", (*flag).into()),
        ('b' | 'd' | 'o' | 'x' | 'X', Value::Int(it)) => integer(if *it < 0 { "-" } else { "" }, it.unsigned_abs()),
        ('b' | 'd' | 'o' | 'x' | 'X', Value::UInt(it)) => integer("", *it),
        ('x' | 'X', Value::String(text)) => hex(text.as_bytes()),
        ('x' | 'X', Value::Bytes(data)) => hex(data),
        _ => return Err(ExecutionError::function_error("format", format!("%{verb} takes no {}", value.type_of()))),
    };
    Ok(if verb == 'X' { text.to_uppercase() } else { text })
}

/// `-1,234.50`
fn with_commas(number: f64, precision: usize) -> String {
    let mut text = format!("{:.precision$}", number.abs());
    for at in (1..=text.find('.').unwrap_or(text.len())).rev().step_by(3).skip(1) {
        text.insert(at, ',');
    }
    if number < 0.0 { format!("-{text}") } else { text }
}

/// `1.234500×10⁰³`, whatever the precision.
fn with_superscript(number: f64) -> String {
    let text = format!("{number:.6e}");
    let (digits, power) = text.split_once('e').unwrap_or_default();
    let (sign, power) = power.strip_prefix('-').map_or(("", power), |size| ("⁻", size));
    let raise = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
    format!("{digits}×10{sign}{}", format!("{power:0>2}").chars().filter_map(raise).collect::<String>())
}

fn plain(value: &Value) -> Result<String, ExecutionError> {
    Ok(match value {
        Value::Null => "null".into(),
        Value::String(text) => type_name(text).unwrap_or(text).into(),
        Value::List(items) => format!("[{}]", items.iter().map(nested).collect::<Result<Vec<_>, _>>()?.join(", ")),
        Value::Map(map) => {
            let entries = map.map.iter().map(|(key, value)| Ok([nested(&key.into())?, nested(value)?]));
            let mut entries = entries.collect::<Result<Vec<_>, ExecutionError>>()?;
            entries.order();
            format!("{{{}}}", entries.iter().map(|entry| entry.join(":")).collect::<Vec<_>>().join(", "))
        }
        Value::Opaque(_) => return Err(ExecutionError::NoSuchOverload),
        scalar => to_string(scalar)?.to_string(),
    })
}

/// In a list or a map, a value is written much as a rule would write it.
fn nested(value: &Value) -> Result<String, ExecutionError> {
    let text = plain(value)?;
    Ok(match value {
        Value::Bytes(_) => format!("b{}", quoted(&text)),
        Value::Duration(_) | Value::Timestamp(_) => format!("{}({})", value.type_of(), quoted(&text)),
        Value::Float(number) if number.is_finite() => format!("{number:.6}"),
        Value::Float(_) => quoted(&text),
        Value::String(string) if type_name(string).is_none() => quoted(&text),
        _ => text,
    })
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        if c.is_ascii() && c != '\'' { out.extend((c as u8).escape_ascii().map(char::from)) } else { out.push(c) }
    }
    out + "\""
}
