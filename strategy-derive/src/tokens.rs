//! Cuts an attribute into options, so that a mistake in one does not hide the next.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use syn::{Attribute, LitStr, Meta};

/// `name`, `name(list)`, `name = value` or `name(list) = value`.
pub struct Setting {
    pub name: Ident,
    pub argument: Argument,
}

pub enum Argument {
    None,
    List(Group),
    Value(TokenStream),
    ListAndValue(Group, TokenStream),
    /// Anything else that follows the name.
    Stray(TokenStream),
}

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// Removes the invisible groups that `macro_rules!` puts around its fragments.
fn visible(tokens: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => visible(group.stream()),
        other => vec![other],
    };
    tokens.into_iter().flat_map(open).collect()
}

/// Splits at each comma that is not between angle brackets. No piece is empty.
pub fn split(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let (mut pieces, mut piece, mut depth) = (Vec::new(), Vec::new(), 0_usize);
    for token in visible(tokens) {
        if is_punct(&token, ',') && depth == 0 {
            pieces.push(std::mem::take(&mut piece));
            continue;
        }
        depth = (depth + usize::from(is_punct(&token, '<'))).saturating_sub(is_punct(&token, '>').into());
        piece.push(token);
    }
    pieces.push(piece);
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

impl Setting {
    pub fn read(piece: &[TokenTree]) -> Option<Self> {
        let [TokenTree::Ident(name), rest @ ..] = piece else { return None };
        let argument = match rest {
            [] => Argument::None,
            [TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => Argument::List(group.clone()),
            [equals, value @ ..] if is_punct(equals, '=') && !value.is_empty() => Argument::Value(stream(value)),
            [TokenTree::Group(group), equals, value @ ..]
                if group.delimiter() == Delimiter::Parenthesis && is_punct(equals, '=') && !value.is_empty() =>
            {
                Argument::ListAndValue(group.clone(), stream(value))
            }
            _ => Argument::Stray(stream(rest)),
        };
        Some(Self { name: name.clone(), argument })
    }

    pub fn list(tokens: TokenStream) -> impl Iterator<Item = Self> {
        split(tokens).into_iter().filter_map(|piece| Self::read(&piece))
    }

    /// The options of another macro's attribute. Its mistakes are that macro's to report.
    pub fn of_foreign<'a>(attrs: &'a [Attribute], name: &'a str) -> impl Iterator<Item = Self> + 'a {
        let lists = attrs.iter().filter_map(move |attr| match &attr.meta {
            Meta::List(list) if list.path.is_ident(name) => Some(list.tokens.clone()),
            _ => None,
        });
        lists.flat_map(Self::list)
    }

    pub fn string(&self) -> Option<LitStr> {
        let Argument::Value(value) = &self.argument else { return None };
        syn::parse2(value.clone()).ok()
    }
}
