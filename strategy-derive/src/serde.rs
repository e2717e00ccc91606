//! What `#[serde(..)]` says about serializing a struct that the macro can see.

use proc_macro2::Ident;
use syn::{Attribute, LitStr, ext::IdentExt};

use crate::tokens::{Argument, Setting};

/// What is known about a field's name on the wire.
#[derive(Clone, PartialEq)]
pub enum Wire {
    Named(String),
    Flattened,
    /// Flattened through `serialize_with`, which may write any keys.
    FlattenedByFunction,
    Skipped,
    /// It belongs to a type that the macro cannot see, so serde is asked at run time.
    Unknown,
}

/// The value of `name = ".."` or of `name(serialize = "..")`.
pub fn serializing(attrs: &[Attribute], name: &str) -> Option<LitStr> {
    Setting::of_foreign(attrs, "serde").filter(|setting| setting.name == name).find_map(|setting| {
        match &setting.argument {
            Argument::List(group) => Setting::list(group.stream()).find(|inner| inner.name == "serialize")?.string(),
            _ => setting.string(),
        }
    })
}

pub fn has_any(attrs: &[Attribute], names: &[&str]) -> bool {
    Setting::of_foreign(attrs, "serde").any(|setting| names.iter().any(|name| setting.name == name))
}

pub fn wire(container: &[Attribute], field: &[Attribute], name: &Ident, is_spec: bool) -> Wire {
    if has_any(field, &["skip", "skip_serializing"]) {
        return Wire::Skipped;
    }
    // A root struct is compared through a twin, which has no `into`.
    if is_spec && has_any(container, &["into"]) {
        return Wire::Unknown;
    }
    if has_any(field, &["flatten"]) && has_any(field, &["serialize_with", "with"]) {
        return Wire::FlattenedByFunction;
    }
    if has_any(field, &["flatten"]) || has_any(container, &["transparent"]) {
        return Wire::Flattened;
    }
    let by_rule = || {
        renamed(&name.unraw().to_string(), &serializing(container, "rename_all").map(|r| r.value()).unwrap_or_default())
    };
    Wire::Named(serializing(field, "rename").map_or_else(by_rule, |name| name.value()))
}

/// A field's name under a `rename_all` rule.
pub fn renamed(name: &str, rule: &str) -> String {
    let with_first = |word: &str, change: fn(&char) -> char| {
        let mut letters = word.chars();
        letters.next().iter().map(change).chain(letters).collect::<String>()
    };
    let pascal = || name.split('_').map(|word| with_first(word, char::to_ascii_uppercase)).collect::<String>();
    match rule {
        "PascalCase" => pascal(),
        "camelCase" => with_first(&pascal(), char::to_ascii_lowercase),
        "UPPERCASE" | "SCREAMING_SNAKE_CASE" => name.to_ascii_uppercase(),
        "kebab-case" => name.replace('_', "-"),
        "SCREAMING-KEBAB-CASE" => name.to_ascii_uppercase().replace('_', "-"),
        _ => name.to_owned(),
    }
}
