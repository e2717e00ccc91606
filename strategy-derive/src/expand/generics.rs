//! The bounds that a generic type needs, and no others.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, LitStr, Token, Type, WherePredicate, parse::Parser, punctuated::Punctuated};

use crate::{
    ast::Role,
    attr::Holding,
    path::name_of,
    serde,
    types::{arguments, head},
    valid::Declaration,
};

pub fn bounded(Declaration { input, status, .. }: &Declaration) -> Generics {
    let mut generics = input.syntax.generics.clone();
    let parameters: Vec<_> = generics.type_params().map(|parameter| parameter.ident.clone()).collect();
    if parameters.is_empty() || input.broken {
        return generics;
    }
    let mut bounds = TokenStream::new();
    if let (Role::Remote, Some(remote)) = (&input.role, &input.options.remote) {
        bounds.extend(quote!(#remote: __rt::serde::Serialize,));
    }
    let stated = |attrs| serde::serializing(attrs, "bound").and_then(|text| text.parse::<TokenStream>().ok());
    for field in input.bodies().flat_map(|body| &body.fields) {
        let (ty, uses) = (&field.ty, held_parameters(&field.ty, &parameters));
        let is_custom = serde::is_custom(&field.attrs) || field.wire == serde::Wire::Skipped;
        match stated(&field.attrs).or_else(|| stated(&input.syntax.attrs)) {
            Some(stated) => bounds.extend(predicates(stated).iter().map(|bound| quote!(#bound,))),
            None if is_custom => {}
            None => bounds.extend(uses.iter().map(|used| quote!(#used: __rt::serde::Serialize,))),
        }
        if !uses.is_empty() && status.as_ref().is_some_and(|status| name_of(&field.member) == status.to_string()) {
            bounds.extend(quote!(#ty: ::core::clone::Clone + ::core::default::Default,));
        }
        if !uses.is_empty() && field.holding == Holding::Part {
            bounds.extend(quote!(#ty: __rt::Holder,));
        }
    }
    generics.make_where_clause().predicates.extend(predicates(bounds));
    generics
}

fn predicates(tokens: TokenStream) -> Punctuated<WherePredicate, Token![,]> {
    Punctuated::parse_terminated.parse2(tokens).unwrap_or_default()
}

/// Each type parameter, or associated type of one, that a value of this type holds.
fn held_parameters<'a>(ty: &'a Type, parameters: &[Ident]) -> Vec<&'a Type> {
    match ty {
        // `<T as Trait>::Item` says nothing about `T`, and neither does a macro.
        Type::Path(syn::TypePath { qself: Some(_), .. }) | Type::Macro(_) => {
            Vec::from_iter(Some(ty).filter(|ty| mentions(ty.to_token_stream(), parameters)))
        }
        Type::Path(path) if path.path.segments.first().is_some_and(|first| parameters.contains(&first.ident)) => {
            vec![ty]
        }
        _ if head(ty).is_some_and(|name| name == "PhantomData") => Vec::new(),
        _ => arguments(ty).into_iter().flat_map(|inner| held_parameters(inner, parameters)).collect(),
    }
}

fn mentions(tokens: TokenStream, names: &[Ident]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => names.contains(&name),
        TokenTree::Group(group) => mentions(group.stream(), names),
        _ => false,
    })
}

/// Whether the type can be named only inside an impl.
pub fn is_generic(ty: &Type, generics: &Generics) -> bool {
    let types =
        generics.type_params().map(|it| it.ident.clone()).chain(generics.const_params().map(|it| it.ident.clone()));
    let own = (!generics.params.is_empty()).then(|| Ident::new("Self", proc_macro2::Span::call_site()));
    let names: Vec<_> = types.chain(generics.lifetimes().map(|it| it.lifetime.ident.clone())).chain(own).collect();
    mentions(ty.to_token_stream(), &names)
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
