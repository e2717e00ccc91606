//! The path grammar: `field ( .field | [..] | ["key"] | [CONSTANT] )*`.

use std::fmt::{self, Display};

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{ExprPath, LitStr, Member, ext::IdentExt, spanned::Spanned};

use crate::{
    errors::Errors,
    serde::Wire,
    tokens::{is_punct, stream},
};

#[derive(Clone)]
pub enum Step {
    Field(Member, Wire),
    /// A string literal, or the path of a constant.
    Key(TokenStream, Span),
    Each(Span),
}

#[derive(Clone)]
pub struct Path {
    /// From the root object, or from the part.
    pub steps: Vec<Step>,
    /// What the user wrote, for errors to point at: the path, or the option if it has none.
    pub tokens: TokenStream,
}

pub fn name_of(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

fn key_text(key: &TokenStream) -> String {
    syn::parse2::<LitStr>(key.clone())
        .map_or_else(|_| key.to_string().replace(' ', ""), |text| format!("{:?}", text.value()))
}

impl Step {
    pub fn field(name: &Ident) -> Self {
        Self::Field(name.clone().into(), Wire::Unknown)
    }

    pub fn is_field(&self, wanted: &str) -> bool {
        matches!(self, Self::Field(name, _) if name_of(name) == wanted)
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Field(name, _) => name.span(),
            Self::Key(_, span) | Self::Each(span) => *span,
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Field(a, _), Self::Field(b, _)) => name_of(a) == name_of(b),
            (Self::Key(a, _), Self::Key(b, _)) => key_text(a) == key_text(b),
            (Self::Each(_), Self::Each(_)) => true,
            _ => false,
        }
    }

    fn covers(&self, other: &Self) -> bool {
        self.is(other) || matches!((self, other), (Self::Each(_), Self::Key(..)))
    }

    /// Two constants may be one key.
    fn may_meet(&self, other: &Self) -> bool {
        let is_literal = |step: &Self| matches!(step, Self::Key(key, _) if key_text(key).starts_with('"'));
        let is_field = matches!(self, Self::Field(..)) || matches!(other, Self::Field(..));
        self.is(other) || !(is_field || (is_literal(self) && is_literal(other)))
    }

    fn bracket(group: &Group, errors: &Errors) -> Option<Self> {
        if is_rest(&Vec::from_iter(group.stream())) {
            return Some(Self::Each(group.span()));
        }
        if syn::parse2::<LitStr>(group.stream()).is_ok() || syn::parse2::<ExprPath>(group.stream()).is_ok() {
            return Some(Self::Key(group.stream(), group.span()));
        }
        errors.fail(group, "write `[..]` for every item, or `[\"key\"]` or `[CONSTANT]` for one entry of a map")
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

    pub fn may_overlap(&self, other: &Self) -> bool {
        self.steps.iter().zip(&other.steps).all(|(a, b)| a.may_meet(b))
    }

    pub fn parent(&self) -> &[Step] {
        self.steps.split_last().map_or(&[], |(_, parent)| parent)
    }

    pub fn last_each(&self) -> Option<usize> {
        self.steps.iter().rposition(|step| matches!(step, Step::Each(_)))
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
            Step::Field(name, _) => write!(f, "{}{}", if index == 0 { "" } else { "." }, name_of(name)),
            Step::Key(key, _) => write!(f, "[{}]", key_text(key)),
            Step::Each(_) => f.write_str("[..]"),
        })
    }
}
