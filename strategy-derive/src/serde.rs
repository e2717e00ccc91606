//! What `#[serde(..)]` says about serializing a struct that the macro can see.

use syn::{Attribute, Fields, LitStr, Member, ext::IdentExt};

use crate::tokens::{Argument, Setting};

/// What is known about a field's name on the wire.
#[derive(Clone, PartialEq)]
pub enum Wire {
    Named(String),
    Flattened,
    /// Flattened through `serialize_with`, which may write any keys.
    FlattenedByFunction,
    /// It is written in place of its struct or variant.
    Transparent,
    Position(usize),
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

/// The value of a `name = ".."` that serde takes for a path.
pub fn function(attrs: &[Attribute], name: &str) -> Option<syn::ExprPath> {
    serializing(attrs, name)?.parse().ok()
}

/// Whether a function of the user's writes the field or variant.
pub fn is_custom(attrs: &[Attribute]) -> bool {
    has_any(attrs, &["serialize_with", "with"])
}

/// How serde writes the fields of a struct or a variant.
pub enum Layout {
    /// With this `rename_all`.
    Named(String),
    Tuple,
    /// Its one field stands for it.
    Newtype,
    /// The fields of its one field stand beside a tag.
    Merged,
    /// Something else is written in its place.
    Hidden,
}

impl Layout {
    /// A root is compared through a twin, which has only the attributes of its fields.
    pub fn of_struct(attrs: &[Attribute], fields: &Fields, is_root: bool) -> Self {
        match () {
            () if !is_root && has_any(attrs, &["into"]) => Self::Hidden,
            () if !is_root && has_any(attrs, &["transparent"]) => Self::Newtype,
            () => Self::of_fields(fields, serializing(attrs, "rename_all")),
        }
    }

    pub fn of_variant(container: &[Attribute], variant: &syn::Variant) -> Self {
        let rule = serializing(&variant.attrs, "rename_all").or_else(|| serializing(container, "rename_all_fields"));
        match (Self::of_fields(&variant.fields, rule), Representation::of(container, variant)) {
            _ if has_any(container, &["into"]) || is_custom(&variant.attrs) => Self::Hidden,
            (Self::Newtype, Representation::Internal(_)) => Self::Merged,
            (layout, _) => layout,
        }
    }

    fn of_fields(fields: &Fields, rule: Option<LitStr>) -> Self {
        match fields {
            Fields::Unnamed(_) if fields.len() == 1 => Self::Newtype,
            Fields::Unnamed(_) => Self::Tuple,
            Fields::Named(_) | Fields::Unit => Self::Named(rule.map(|rule| rule.value()).unwrap_or_default()),
        }
    }
}

pub enum Representation {
    External,
    Internal(LitStr),
    Adjacent(LitStr, LitStr),
    Untagged,
}

impl Representation {
    pub fn of(container: &[Attribute], variant: &syn::Variant) -> Self {
        match (serializing(container, "tag"), serializing(container, "content")) {
            _ if has_any(container, &["untagged", "into"]) || has_any(&variant.attrs, &["untagged"]) => Self::Untagged,
            (Some(tag), Some(content)) => Self::Adjacent(tag, content),
            (Some(tag), None) => Self::Internal(tag),
            (None, _) => Self::External,
        }
    }
}

pub fn wire(layout: &Layout, field: &[Attribute], member: &Member) -> Wire {
    match (layout, member) {
        _ if has_any(field, &["skip", "skip_serializing"]) => Wire::Skipped,
        (Layout::Hidden, _) => Wire::Unknown,
        _ if has_any(field, &["flatten"]) && is_custom(field) => Wire::FlattenedByFunction,
        _ if has_any(field, &["flatten"]) => Wire::Flattened,
        (Layout::Merged, _) => Wire::Flattened,
        (Layout::Named(rule), Member::Named(name)) => Wire::Named(
            serializing(field, "rename").map_or_else(|| renamed(&name.unraw().to_string(), rule), |it| it.value()),
        ),
        (Layout::Tuple, Member::Unnamed(index)) => Wire::Position(index.index as usize),
        _ => Wire::Transparent,
    }
}

pub fn variant_name(container: &[Attribute], variant: &syn::Variant) -> String {
    let name = variant.ident.unraw().to_string();
    let snake = || {
        let letters = name
            .char_indices()
            .flat_map(|(at, c)| [(at > 0 && c.is_uppercase()).then_some('_'), Some(c.to_ascii_lowercase())]);
        letters.flatten().collect::<String>()
    };
    match (
        serializing(&variant.attrs, "rename"),
        serializing(container, "rename_all").map(|rule| rule.value()).as_deref(),
    ) {
        (Some(own), _) => own.value(),
        (None, None | Some("PascalCase")) => name,
        (None, Some("lowercase")) => name.to_ascii_lowercase(),
        (None, Some("UPPERCASE")) => name.to_ascii_uppercase(),
        (None, Some("camelCase")) => with_first(&name, char::to_ascii_lowercase),
        (None, Some(rule)) => renamed(&snake(), rule),
    }
}

fn with_first(word: &str, change: fn(&char) -> char) -> String {
    let mut letters = word.chars();
    letters.next().iter().map(change).chain(letters).collect()
}

/// A field's name under a `rename_all` rule.
pub fn renamed(name: &str, rule: &str) -> String {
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
