//! Writes the trait impls. They only call into `strategy_core::derived`, where the logic is.

mod describe;
mod generics;
mod hooks;
mod model;
mod prefixes;
mod root;
mod route;
mod rules_and_gates;
mod spec;
mod summary;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Generics, spanned::Spanned};

use self::model::{Model, RootFacts};
use self::summary::warning;
use crate::{ast::Role, serde::Wire, valid::Declaration};

/// For tokens that errors should locate at the user's code, and lints should still know as generated.
fn located(at: Span) -> Span {
    Span::call_site().located_at(at)
}

pub fn expand(declaration: &Declaration) -> TokenStream {
    let input = &declaration.input;
    let generics = generics::bounded(declaration);
    let (name, (_, arguments, _)) = (&input.syntax.ident, generics.split_for_impl());
    let own = Model {
        implementor: quote!(#name #arguments),
        name: name.to_string(),
        subject: quote!(Self),
        role: quote!(Root),
        generics: &generics,
        attrs: &input.syntax.attrs,
        body: input.body.clone(),
        variants: &input.variants,
        is_selective: input.options.is_selective(),
        declares_names: true,
        root: RootFacts::default(),
    };
    let items = match &input.role {
        Role::Spec(kube) if kube.root.is_none() => return TokenStream::new(),
        _ if input.broken => stubs(&own.implementor, &generics, false),
        Role::Part => {
            let part = Model { role: quote!(Part), ..own };
            [held(&part, false), stubs(&part.implementor, &generics, true)].into_iter().collect()
        }
        Role::Root => {
            let model = Model { declares_names: false, root: root::facts(declaration), ..own };
            [held(&model, true), root::expand(declaration, &model)].into_iter().collect()
        }
        Role::Remote => {
            let subject = input.options.remote.to_token_stream();
            let marker = Model { subject, declares_names: false, root: root::facts(declaration), ..own };
            [marker.expand(), root::expand(declaration, &marker)].into_iter().collect()
        }
        Role::Spec(kube) => {
            let [spec, root] = spec::split(declaration, kube, own);
            [held(&spec, true), held(&root, true), root::expand(declaration, &root)].into_iter().collect()
        }
    };
    let core = input.options.crate_path.as_ref().map_or_else(|| quote!(::strategy_core), ToTokens::to_token_stream);
    let warnings = idle_ignores(declaration);
    quote! {
        const _: () = {
            use #core as __core;
            #[allow(unused_imports)]
            use __core::derived::{self as __rt, HeldFallback as _, PathFallback as _};
            #[allow(dead_code)]
            struct __Marker;
            #items
            #warnings
        };
    }
}

/// The model of a type that others can hold.
fn held(model: &Model, is_root: bool) -> TokenStream {
    let name = model.name.trim_start_matches("r#");
    let fields =
        model.body.fields.iter().filter_map(|it| if let Wire::Named(name) = &it.wire { Some(name) } else { None });
    let registration = model.has_tags().then(|| {
        quote!(__rt::inventory::submit!(__rt::TaggedType {
            marker: ::core::any::type_name::<__Marker>,
            name: #name,
            fields: &[#(#fields),*],
            is_root: #is_root,
        });)
    });
    [model.expand(), model.holder()].into_iter().chain(registration).collect()
}

fn idle_ignores(Declaration { input, idle_ignores, .. }: &Declaration) -> TokenStream {
    let name = input.syntax.ident.to_token_stream();
    let known = idle_ignores
        .iter()
        .filter(|(_, ty)| !ty.as_ref().is_some_and(|ty| generics::is_generic(ty, &input.syntax.generics)));
    let warn = |(path, ty): &(crate::path::Path, Option<syn::Type>)| {
        let condition = ty.as_ref().map_or_else(
            || quote!(true),
            |ty| {
                let ty = generics::replace_self(ty.to_token_stream(), &name);
                quote!(!<__rt::Held<#ty>>::SUMMARY.may_have(__rt::Summary::TRACKS))
            },
        );
        warning(path.span(), &quote!(IGNORES), &condition)
    };
    known.map(warn).collect()
}

/// The traits of a root, which never run. After an error they keep each use of the type from adding one more. For a part
/// they have a bound that never holds, and whose error says why.
fn stubs(implementor: &TokenStream, generics: &Generics, is_part: bool) -> TokenStream {
    let (mut generics, mut never) = (generics.clone(), quote!(::core::unreachable!()));
    if is_part {
        generics.make_where_clause().predicates.push(syn::parse_quote!(for<'__any> Self: __rt::HasMetadata));
        never = quote!(<Self as __rt::HasMetadata>::never());
    }
    let (parameters, _, bounds) = generics.split_for_impl();
    let impls = root::required_impls(&quote!(Self), [(); 4].map(|()| never.clone()));
    let impls = impls.into_iter().chain([(quote!(Strategy), TokenStream::new())]);
    impls.map(|(name, items)| quote!(#[automatically_derived] impl #parameters __core::#name for #implementor #bounds { #items })).collect()
}
