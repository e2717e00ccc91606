//! The path grammar: `field ( .field | [..] | ["key"] )*`.

use std::fmt::{self, Display};

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{LitStr, ext::IdentExt};

use crate::{
    errors::Errors,
    serde::Wire,
    tokens::{is_punct, stream},
};

#[derive(Clone)]
pub enum Step {
    Field(Ident, Wire),
    Key(String, Span),
    Each(Span),
}

#[derive(Clone)]
pub struct Path {
    /// From the root object.
    pub steps: Vec<Step>,
    /// What the user wrote, for errors to point at: the path, or the option if it has none.
    pub tokens: TokenStream,
}

impl Step {
    pub fn field(name: &Ident) -> Self {
        Self::Field(name.clone(), Wire::Unknown)
    }

    pub fn is_field(&self, wanted: &str) -> bool {
        matches!(self, Self::Field(name, _) if name.unraw() == wanted)
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Field(name, _) => name.span(),
            Self::Key(_, span) | Self::Each(span) => *span,
        }
    }

    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Field(a, _), Self::Field(b, _)) => a.unraw() == b.unraw(),
            (Self::Key(a, _), Self::Key(b, _)) => a == b,
            (Self::Each(_), Self::Each(_) | Self::Key(..)) => true,
            _ => false,
        }
    }

    fn bracket(group: &Group, errors: &Errors) -> Option<Self> {
        if is_rest(&Vec::from_iter(group.stream())) {
            return Some(Self::Each(group.span()));
        }
        match syn::parse2::<LitStr>(group.stream()) {
            Ok(key) => Some(Self::Key(key.value(), group.span())),
            Err(_) => errors.fail(group, "write `[..]` for every item, or `[\"key\"]` for one entry of a map"),
        }
    }
}

/// Whether the tokens are `..`.
pub fn is_rest(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second] if is_punct(first, '.') && is_punct(second, '.'))
}

impl Path {
    /// Reads a path that continues from `base`, which is empty on the container.
    pub fn read(base: &[Step], tokens: &[TokenTree], errors: &Errors) -> Option<Self> {
        let mut steps = base.to_vec();
        let mut rest = tokens;
        match tokens {
            _ if is_rest(tokens) => {
                return errors
                    .fail(stream(tokens), "`..` belongs in `tracks(..)` on the struct; here, name the fields");
            }
            [TokenTree::Ident(name), tail @ ..] => {
                steps.push(Step::field(name));
                rest = tail;
            }
            [TokenTree::Literal(text), ..] if text.to_string().starts_with('"') => {
                return errors
                    .fail(text, "remove the quotes: a path is made of Rust field names, like `spec.storage_class`");
            }
            [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Bracket && !base.is_empty() => {}
            _ => return errors.fail(tokens.first(), "a path starts with the name of a field, like `spec.replicas`"),
        }
        loop {
            let (step, tail) = match rest {
                [] => return Some(Self { steps, tokens: stream(tokens) }),
                [dot, TokenTree::Ident(name), tail @ ..] if is_punct(dot, '.') => (Step::field(name), tail),
                [TokenTree::Group(group), tail @ ..] if group.delimiter() == Delimiter::Bracket => {
                    (Step::bracket(group, errors)?, tail)
                }
                [dot, tail @ ..] if is_punct(dot, '.') => {
                    return errors.fail(tail.first().unwrap_or(dot), "write the name of a field after `.`");
                }
                [other, ..] => {
                    return errors
                        .fail(other, "continue the path with `.field`, `[..]` or `[\"key\"]`, or end it with `,`");
                }
            };
            steps.push(step);
            rest = tail;
        }
    }

    /// Whether all of `other` lies inside this path.
    pub fn contains(&self, other: &Self) -> bool {
        self.steps.len() <= other.steps.len() && self.steps.iter().zip(&other.steps).all(|(a, b)| a.covers(b))
    }

    pub fn starts_with(&self, field: &str) -> bool {
        self.steps.first().is_some_and(|step| step.is_field(field))
    }
}

impl ToTokens for Path {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps.iter().enumerate().try_for_each(|(index, step)| match step {
            Step::Field(name, _) => write!(f, "{}{}", if index == 0 { "" } else { "." }, name.unraw()),
            Step::Key(key, _) => write!(f, "[{key:?}]"),
            Step::Each(_) => f.write_str("[..]"),
        })
    }
}
