//! Calls to the user's own functions.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::{
    attr::Options,
    keyword::{Hook, Keyword},
};

/// A method's parameters after the names `__a`, `__b` and `__c`, and its result.
struct Signature(Vec<TokenStream>, TokenStream);

fn signature(hook: Hook) -> Signature {
    let (object, object_mut, cx) = (quote!(&Self::Object), quote!(&mut Self::Object), quote!(&__core::Context));
    let (errors, seconds) = (quote!(__rt::List<__core::FieldError>), quote!(::core::option::Option<i64>));
    match hook {
        Hook::PrepareForCreate => Signature(vec![object_mut, cx], quote!(())),
        Hook::PrepareForUpdate | Hook::PrepareForStatus => Signature(vec![object_mut, object, cx], quote!(())),
        Hook::Validate => Signature(vec![object, cx], errors),
        Hook::ValidateUpdate | Hook::ValidateStatus => Signature(vec![object.clone(), object, cx], errors),
        Hook::ValidateName => Signature(vec![quote!(&str)], quote!(__rt::NameCheck)),
        Hook::GenerateName => Signature(vec![quote!(&str), cx], quote!(__rt::Text)),
        Hook::Warnings => {
            Signature(vec![object.clone(), quote!(::core::option::Option<#object>), cx], quote!(__rt::List<__rt::Text>))
        }
        Hook::GracePeriod => Signature(vec![object, seconds.clone()], seconds),
        Hook::Canonicalize => Signature(vec![object_mut], quote!(())),
    }
}

/// Goes through a function pointer, so that a wrong signature is one error which shows the right one.
pub fn call(options: &Options, hook: Hook, arguments: &TokenStream) -> Option<TokenStream> {
    let (function, Signature(types, result)) = (options.hooks.get(&hook)?, signature(hook));
    Some(quote!({
        let __hook: fn(#(#types),*) -> #result = #function;
        __hook(#arguments)
    }))
}

/// The methods of `Strategy` that a hook overrides, and those that check the rules on changes.
pub fn strategy_methods(options: &Options) -> TokenStream {
    const CHECK_TRANSITIONS: [Hook; 2] = [Hook::ValidateUpdate, Hook::ValidateStatus];
    let is_other = |hook: &Hook| {
        !matches!(hook, Hook::PrepareForCreate | Hook::PrepareForUpdate) && !CHECK_TRANSITIONS.contains(hook)
    };
    let method = |hook: Hook| {
        let Signature(types, result) = signature(hook);
        let parameters = &[quote!(__a), quote!(__b), quote!(__c)][..types.len()];
        let mut body = call(options, hook, &quote!(#(#parameters),*));
        if CHECK_TRANSITIONS.contains(&hook) {
            let errors = quote!(__rt::check_transitions::<Self>(__a, __b));
            body = Some(body.map_or_else(|| errors.clone(), |own| quote!([#errors, #own].concat())));
        }
        let name = Ident::new(Keyword::Hook(hook).name(), Span::call_site());
        quote!(fn #name(#(#parameters: #types),*) -> #result { #body })
    };
    options.hooks.keys().copied().filter(is_other).chain(CHECK_TRANSITIONS).map(method).collect()
}
