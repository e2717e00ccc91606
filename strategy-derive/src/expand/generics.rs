//! The bounds that a generic root needs, and no others.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, LitStr, Token, WherePredicate, parse::Parser, punctuated::Punctuated};

use crate::{ast::Root, serde, tokens::is_punct, valid::Declaration};

pub fn bounded(Declaration { input, status }: &Declaration) -> Generics {
    let mut generics = input.syntax.generics.clone();
    let parameters: Vec<_> = generics.type_params().map(|parameter| parameter.ident.clone()).collect();
    if parameters.is_empty() || input.broken {
        return generics;
    }
    let mut bounds = TokenStream::new();
    if let (Root::Remote, Some(remote)) = (&input.root, &input.tags.remote) {
        bounds.extend(quote!(#remote: __rt::serde::Serialize,));
    }
    let stated = |attrs| serde::serializing(attrs, "bound").and_then(|text| text.parse::<TokenStream>().ok());
    for field in &input.fields {
        let ty = &field.syntax.ty;
        let uses = uses(ty.to_token_stream(), &parameters);
        let is_custom = serde::has_any(&field.syntax.attrs, &["skip", "skip_serializing", "serialize_with", "with"]);
        match stated(&field.syntax.attrs).or_else(|| stated(&input.syntax.attrs)) {
            Some(stated) => bounds.extend(predicates(stated).iter().map(|bound| quote!(#bound,))),
            None if is_custom => {}
            None => bounds.extend(uses.iter().map(|used| quote!(#used: __rt::serde::Serialize,))),
        }
        if !uses.is_empty() && status.as_ref().is_some_and(|status| *field.name == status.to_string()) {
            bounds.extend(quote!(#ty: ::core::clone::Clone + ::core::default::Default,));
        }
    }
    generics.make_where_clause().predicates.extend(predicates(bounds));
    generics
}

fn predicates(tokens: TokenStream) -> Punctuated<WherePredicate, Token![,]> {
    Punctuated::parse_terminated.parse2(tokens).unwrap_or_default()
}

/// Each type parameter, or associated type of one, that a value of this type holds.
fn uses(ty: TokenStream, parameters: &[Ident]) -> Vec<TokenStream> {
    let tokens = Vec::from_iter(ty);
    // `<T as Trait>::Item` says nothing about `T`.
    if tokens.iter().any(|token| matches!(token, TokenTree::Ident(word) if word == "as")) {
        return vec![tokens.into_iter().collect()];
    }
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match (token, &tokens[index + 1..]) {
            (TokenTree::Ident(name), _) if name == "PhantomData" => break,
            (TokenTree::Group(group), _) => found.append(&mut uses(group.stream(), parameters)),
            (TokenTree::Ident(name), [colon, _, associated, ..])
                if parameters.contains(name) && is_punct(colon, ':') =>
            {
                found.push(quote!(#name::#associated));
            }
            (TokenTree::Ident(name), _) if parameters.contains(name) => found.push(quote!(#name)),
            _ => {}
        }
    }
    found
}

pub fn replace_self(tokens: TokenStream, with: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(name) if name == "Self" => with.clone(),
        TokenTree::Group(group) => {
            let mut replaced = Group::new(group.delimiter(), replace_self(group.stream(), with));
            replaced.set_span(group.span());
            replaced.into_token_stream()
        }
        // serde takes the paths of functions as strings.
        TokenTree::Literal(text) => match text.to_string().strip_prefix("\"Self::") {
            Some(rest) => {
                LitStr::new(&format!("{with}::{}", rest.trim_end_matches('"')), text.span()).into_token_stream()
            }
            None => text.into_token_stream(),
        },
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}
