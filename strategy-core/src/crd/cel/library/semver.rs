//! Reads semantic versions, for kube-cel's functions on them.

use kube_cel::cel::extractors::Arguments;
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use super::stock::stock;

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("isSemver", |Arguments(arguments): Arguments| read(&arguments).is_ok());
    library.add_function("semver", |Arguments(arguments): Arguments| read(&arguments));
}

fn read(arguments: &[Value]) -> ResolveResult {
    let text = match arguments {
        [Value::String(text)] | [Value::String(text), Value::Bool(false)] => text.to_string(),
        [Value::String(text), Value::Bool(true)] => normalized(text),
        _ => return Err(ExecutionError::NoSuchOverload),
    };
    let version = stock("semver", None, text.as_str().into())?;
    // Build metadata must be well formed, but counts in no comparison.
    text.split_once('+').map_or(Ok(version), |(release, _)| stock("semver", None, release.into()))
}

/// Without a `v` and leading zeros, and with three numbers. A short version with a suffix stays invalid.
fn normalized(text: &str) -> String {
    let text = text.strip_prefix('v').unwrap_or(text);
    let trim = |part: &str| match part.trim_start_matches('0') {
        rest if part.is_empty() || rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> = text.splitn(3, '.').map(trim).collect();
    parts.resize(3, "0".into());
    parts.join(".")
}
