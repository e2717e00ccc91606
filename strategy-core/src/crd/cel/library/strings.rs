//! Functions on strings. Sizes and positions are in code points.

use std::cell::RefCell;
use std::collections::HashMap;

use kube_cel::cel::extractors::{Arguments, This};
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};
use regex::Regex;

use super::values::CelString;
use crate::crd::cel::meter;
use crate::crd::pattern::Pattern;

/// Compiled patterns that a thread keeps.
const KEPT_PATTERNS: usize = 32;

pub(super) fn add_to(library: &mut Context<'_>) {
    // The stock one takes bytes too, and panics on empty ones.
    library.add_function("contains", |This(text): This<CelString>, part: CelString| text.contains(part.as_str()));
    library.add_function("find", find);
    library.add_function("findAll", find_all);
    library
        .add_function("indexOf", |This(whole): This<Value>, Arguments(rest): Arguments| position(&whole, &rest, false));
    library.add_function("lastIndexOf", |This(whole): This<Value>, Arguments(rest): Arguments| {
        position(&whole, &rest, true)
    });
    library.add_function("matches", matches);
    library.add_function("replace", replace);
    library.add_function("size", size);
    library.add_function("split", split);
}

/// Lists share these two names with strings.
fn position(whole: &Value, arguments: &[Value], last: bool) -> ResolveResult {
    let found = match (whole, arguments) {
        (Value::List(items), [item]) if last => items.iter().rposition(|it| it == item),
        (Value::List(items), [item]) => items.iter().position(|it| it == item),
        (Value::String(text), [Value::String(part)]) => {
            if last { text.rfind(part.as_str()) } else { text.find(part.as_str()) }.map(|at| text[..at].chars().count())
        }
        (Value::String(_), [Value::String(part), start @ Value::Int(_)]) if part.is_empty() => return Ok(start.clone()),
        (Value::String(text), [Value::String(part), Value::Int(start)]) => {
            let start = usize::try_from(*start)
                .map_err(|_| ExecutionError::function_error("indexOf", "the index is negative"))?;
            let at = text.char_indices().nth(start).and_then(|(from, _)| match last {
                true => text[..text.floor_char_boundary(from + part.len())].rfind(part.as_str()),
                false => text[from..].find(part.as_str()).map(|at| from + at),
            });
            at.map(|at| text[..at].chars().count())
        }
        _ => return Err(ExecutionError::NoSuchOverload),
    };
    Ok(Value::Int(found.map_or(-1, |index| index as i64)))
}

fn size(This(value): This<Value>) -> ResolveResult {
    let size = match &value {
        Value::String(text) => text.chars().count(),
        Value::Bytes(data) => data.len(),
        Value::List(items) => items.len(),
        Value::Map(map) => map.map.len(),
        _ => return Err(ExecutionError::NoSuchOverload),
    };
    Ok(Value::Int(size as i64))
}

/// An optional last argument, which sets no limit if it is negative.
fn limit(rest: &[Value]) -> Result<usize, ExecutionError> {
    match rest {
        [] => Ok(usize::MAX),
        [Value::Int(count)] => Ok(usize::try_from(*count).unwrap_or(usize::MAX)),
        _ => Err(ExecutionError::NoSuchOverload),
    }
}

fn replace(This(text): This<CelString>, Arguments(arguments): Arguments) -> ResolveResult {
    let [Value::String(from), Value::String(to), rest @ ..] = arguments.as_slice() else {
        return Err(ExecutionError::NoSuchOverload);
    };
    Ok(text.replacen(from.as_str(), to, limit(rest)?).into())
}

/// An empty separator lies between the characters, and not before the first or after the last.
fn split(This(text): This<CelString>, Arguments(arguments): Arguments) -> ResolveResult {
    let [Value::String(separator), rest @ ..] = arguments.as_slice() else {
        return Err(ExecutionError::NoSuchOverload);
    };
    let pieces: Vec<_> = if separator.is_empty() {
        let starts: Vec<_> = text.char_indices().map(|(start, _)| start).take(limit(rest)?).collect();
        let ends = starts.iter().copied().skip(1).chain([text.len()]);
        starts.iter().zip(ends).map(|(start, end)| &text[*start..end]).collect()
    } else {
        text.splitn(limit(rest)?, separator.as_str()).collect()
    };
    Ok(pieces.into())
}

fn matches(This(text): This<CelString>, source: CelString) -> ResolveResult {
    with_pattern(source, |regex| regex.is_match(&text).into())
}

fn find(This(text): This<CelString>, source: CelString) -> ResolveResult {
    with_pattern(source, |regex| regex.find(&text).map_or("", |found| found.as_str()).into())
}

fn find_all(This(text): This<CelString>, Arguments(arguments): Arguments) -> ResolveResult {
    let [Value::String(source), rest @ ..] = arguments.as_slice() else { return Err(ExecutionError::NoSuchOverload) };
    let most = limit(rest)?;
    with_pattern(source.clone(), |regex| {
        regex.find_iter(&text).take(most).map(|it| it.as_str()).collect::<Vec<_>>().into()
    })
}

/// Reads the pattern in Go's dialect, and does not compile it again for each item of a list.
fn with_pattern(source: CelString, search: impl FnOnce(&Regex) -> Value) -> ResolveResult {
    thread_local! {
        static PATTERNS: RefCell<HashMap<CelString, Pattern>> = RefCell::default();
    }
    PATTERNS.with_borrow_mut(|patterns| {
        if !patterns.contains_key(&source) {
            meter::charge(100 + source.len())?;
            if patterns.len() == KEPT_PATTERNS {
                patterns.clear();
            }
        }
        let pattern = patterns.entry(source).or_insert_with_key(|source| Pattern::new(source));
        pattern.regex().map(search).map_err(|why| ExecutionError::function_error("pattern", why))
    })
}
