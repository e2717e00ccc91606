//! Calls to the user's own functions.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::attr::Tags;

/// A method's parameters after the names `__a`, `__b` and `__c`, and its result.
struct Signature(Vec<TokenStream>, TokenStream);

fn signature(name: &str) -> Signature {
    let (object, object_mut, cx) = (quote!(&Self::Object), quote!(&mut Self::Object), quote!(&__core::Context));
    let (errors, seconds) = (quote!(__rt::List<__core::FieldError>), quote!(::core::option::Option<i64>));
    match name {
        "prepare_for_create" => Signature(vec![object_mut, cx], quote!(())),
        "prepare_for_update" | "prepare_for_status" => Signature(vec![object_mut, object, cx], quote!(())),
        "validate" => Signature(vec![object, cx], errors),
        "validate_update" | "validate_status" => Signature(vec![object.clone(), object, cx], errors),
        "validate_name" => Signature(vec![quote!(&str)], quote!(__rt::NameCheck)),
        "generate_name" => Signature(vec![quote!(&str), cx], quote!(__rt::Text)),
        "warnings" => {
            Signature(vec![object.clone(), quote!(::core::option::Option<#object>), cx], quote!(__rt::List<__rt::Text>))
        }
        "grace_period" => Signature(vec![object, seconds.clone()], seconds),
        _ => Signature(vec![object_mut], quote!(())),
    }
}

/// Goes through a function pointer, so that a wrong signature is one error which shows the right one.
fn call(tags: &Tags, name: &str, arguments: &TokenStream) -> Option<TokenStream> {
    let (hook, Signature(types, result)) = (tags.hooks.get(name)?, signature(name));
    Some(quote!({
        let __hook: fn(#(#types),*) -> #result = #hook;
        __hook(#arguments)
    }))
}

pub fn prepare_for_create(tags: &Tags) -> TokenStream {
    call(tags, "prepare_for_create", &quote!(__new, __cx)).unwrap_or_default()
}

pub fn prepare_for_update(tags: &Tags) -> TokenStream {
    call(tags, "prepare_for_update", &quote!(__new, __old, __cx)).unwrap_or_default()
}

/// The methods of `Strategy` that a hook or an immutable field overrides.
pub fn strategy_methods(tags: &Tags) -> TokenStream {
    const CHECK_IMMUTABLE: [&str; 2] = ["validate_update", "validate_status"];
    let is_method = |name: &&str| !matches!(*name, "prepare_for_create" | "prepare_for_update");
    let mut names: Vec<_> = tags.hooks.keys().copied().filter(is_method).collect();
    if !tags.immutable.is_empty() {
        names.extend(CHECK_IMMUTABLE.iter().filter(|name| !tags.hooks.contains_key(*name)));
    }
    let method = |name: &str| {
        let Signature(types, result) = signature(name);
        let parameters = &[quote!(__a), quote!(__b), quote!(__c)][..types.len()];
        let mut body = call(tags, name, &quote!(#(#parameters),*)).unwrap_or_else(|| quote!(__rt::List::new()));
        if CHECK_IMMUTABLE.contains(&name) && !tags.immutable.is_empty() {
            body = quote!(__rt::immutable_errors::<Self>(__a, __b, #body));
        }
        let name = Ident::new(name, Span::call_site());
        quote!(fn #name(#(#parameters: #types),*) -> #result { #body })
    };
    names.into_iter().map(method).collect()
}
