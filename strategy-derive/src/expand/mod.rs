//! Writes the trait impls. They only call into `strategy_core::derived`, where the logic is.

mod chain;
mod declared;
mod generics;
mod hooks;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{ext::IdentExt, spanned::Spanned};

use crate::{
    ast::Root,
    path::{Path, Step},
    serde::{Wire, renamed},
    valid::Declaration,
};

/// The items of each impl.
#[derive(Default)]
struct Impls {
    target: TokenStream,
    create: TokenStream,
    update: TokenStream,
    strategy: TokenStream,
    declared: TokenStream,
    raised_by: String,
}

/// For tokens that errors should locate at the user's code, and lints should still know as generated.
fn located(at: Span) -> Span {
    Span::call_site().located_at(at)
}

pub fn expand(declaration: &Declaration) -> TokenStream {
    let input = &declaration.input;
    let Some(implementor) = input.implementor() else { return TokenStream::new() };
    let core = input.tags.crate_path.as_ref().map_or_else(|| quote!(::strategy_core), ToTokens::to_token_stream);
    let object = match (&input.root, &input.tags.remote) {
        (Root::Remote, Some(remote)) => remote.to_token_stream(),
        _ => implementor.clone(),
    };
    let generics = generics::bounded(declaration);
    let (parameters, _, bounds) = generics.split_for_impl();
    let Impls { target, create, update, strategy, declared, raised_by } = if input.broken {
        stubs()
    } else {
        Impls {
            target: target(declaration),
            create: create(declaration),
            update: update(declaration),
            strategy: strategy(declaration),
            declared: declared::items(declaration, &generics),
            raised_by: declared::raised_by(declaration),
        }
    };
    let impls = [
        (quote!(Target), quote!(type Object = #object; #target)),
        (quote!(PrepareForCreate), quote! {
            fn prepare_for_create(__new: &mut Self::Object, __cx: &__core::Context) -> __rt::List<__core::Dropped> {
                #create
            }
        }),
        (quote!(PrepareForUpdate), quote! {
            #[inline]
            fn prepare_for_update(
                __new: &mut Self::Object,
                __old: &Self::Object,
                __cx: &__core::Context,
            ) -> __rt::List<__core::Dropped> {
                #update
            }
        }),
        (quote!(Strategy), strategy),
        (quote!(derived::Declared), declared),
        (quote!(Tracked), quote!(const RAISED_BY: &'static str = #raised_by;)),
    ]
    .map(|(name, items)| quote!(#[automatically_derived] impl #parameters __core::#name for #implementor #bounds { #items }));
    quote! {
        const _: () = {
            use #core as __core;
            use __core::derived::{self as __rt, CursorFallback as _, PairFallback as _, SightFallback as _, SpotFallback as _};
            #(#impls)*
        };
    }
}

/// Never run, as an error comes with them. They keep each use of the type from adding one more.
fn stubs() -> Impls {
    let never = quote!(::core::unreachable!());
    Impls {
        target: metadata_accessors(&never, &never),
        create: never.clone(),
        update: never.clone(),
        declared: declared::signatures(false, [(); 5].map(|()| never.clone())),
        ..Impls::default()
    }
}

fn metadata_accessors(get: &TokenStream, get_mut: &TokenStream) -> TokenStream {
    quote! {
        #[inline]
        fn object_meta(__object: &Self::Object) -> &__rt::ObjectMeta { #get }
        #[inline]
        fn object_meta_mut(__object: &mut Self::Object) -> &mut __rt::ObjectMeta { #get_mut }
    }
}

fn target(Declaration { input, .. }: &Declaration) -> TokenStream {
    let span = match (&input.root, input.field("metadata"), &input.tags.remote) {
        (Root::Own, Some(field), _) => field.name.span(),
        (Root::Remote, _, Some(remote)) => remote.span(),
        _ => Span::call_site(),
    };
    let metadata = Ident::new("metadata", span);
    // Both calls fail alike for a wrong type, so that rustc reports it once.
    let (get, get_mut) = (quote_spanned!(located(span)=> meta), quote_spanned!(located(span)=> meta_mut));
    let object = quote_spanned!(located(span)=> (*__object));
    metadata_accessors(
        &quote_spanned!(located(span)=> __rt::Metadata::#get(&#object.#metadata)),
        &quote_spanned!(located(span)=> __rt::Metadata::#get_mut(&mut #object.#metadata)),
    )
}

/// The status of `object`, which is a reference.
fn status_of(object: &TokenStream, status: &Path) -> TokenStream {
    let names = status.steps.iter().filter_map(|step| if let Step::Field(name, _) = step { Some(name) } else { None });
    quote_spanned!(located(status.span())=> (*#object) #(.#names)*)
}

/// Status first, then gates, then the user's hook, and the generation last, so that it counts only what is stored.
fn prepare(
    reset: Option<TokenStream>,
    old: TokenStream,
    hook: TokenStream,
    generation: Option<TokenStream>,
) -> TokenStream {
    let generation =
        generation.map(|value| quote!(<Self as __core::Target>::object_meta_mut(__new).generation = #value;));
    quote! {
        #reset
        let __dropped = <Self as __core::Strategy>::drop_gated(__new, #old, __cx);
        #hook
        #generation
        __dropped
    }
}

fn create(Declaration { input, status }: &Declaration) -> TokenStream {
    let tags = &input.tags;
    let reset = status.as_ref().filter(|_| !tags.keeps_status_on_create).map(|status| {
        let new = status_of(&quote!(__new), status);
        quote_spanned!(located(status.span())=> __rt::clear_status(&mut #new);)
    });
    let generation = (!tags.has("none") && !tags.has("starts_unset")).then(|| quote!(::core::option::Option::Some(1)));
    prepare(reset, quote!(::core::option::Option::None), hooks::prepare_for_create(tags), generation)
}

fn update(Declaration { input, status }: &Declaration) -> TokenStream {
    let reset = status.as_ref().filter(|_| !input.tags.keeps_status_on_update).map(|status| {
        let (new, old) = (status_of(&quote!(__new), status), status_of(&quote!(__old), status));
        quote_spanned!(located(status.span())=> __rt::carry_status(&mut #new, &#old);)
    });
    let generation = quote!(__rt::next_generation::<Self>(__new, __old));
    prepare(
        reset,
        quote!(::core::option::Option::Some(__old)),
        hooks::prepare_for_update(&input.tags),
        Some(generation),
    )
}

fn strategy(declaration: &Declaration) -> TokenStream {
    let Declaration { input, status } = declaration;
    let tags = &input.tags;
    let namespaced = if let Root::Kube(kube) = &input.root { kube.namespaced } else { !tags.has("cluster_scoped") };
    let (create_on_update, unconditional_update) = (tags.has("create_on_update"), tags.has("unconditional_update"));
    let status = status.as_ref().map(|status| {
        let path = status.steps.iter().filter_map(wire_name);
        let writes = tags.status_writes.iter().filter_map(|path| wire_name(path.steps.last()?));
        let on_create = tags.keeps_status_on_create.then(|| quote!(.keeping_on_create()));
        let on_update = tags.keeps_status_on_update.then(|| quote!(.keeping_on_update()));
        let (a, b) = (status_of(&quote!(__a), status), status_of(&quote!(__b), status));
        quote! {
            const STATUS: ::core::option::Option<__core::StatusRules> = ::core::option::Option::Some(
                __core::StatusRules::at(&[#(#path),*]) #on_create #on_update .writing_metadata(&[#(#writes),*]),
            );
            fn swap_status(__a: &mut Self::Object, __b: &mut Self::Object) {
                ::core::mem::swap(&mut #a, &mut #b);
            }
        }
    });
    let (gates, hooks) = (declared::gates(tags), hooks::strategy_methods(tags));
    let ratchets = std::env::var_os("CARGO_CRATE_NAME").is_none_or(|name| name != "strategy_core");
    let validates_name = tags.has("validate_name");
    quote! {
        const RATCHETS: bool = #ratchets;
        fn duplicate(__object: &Self::Object) -> ::core::option::Option<Self::Object> {
            use __rt::OriginalFallback as _;
            __rt::Original(__object).duplicate()
        }
        fn same_but_for_metadata(__a: &Self::Object, __b: &Self::Object) -> bool {
            __rt::same_but_for_metadata::<Self>(__a, __b)
        }
        const VALIDATES_NAME: bool = #validates_name;
        const NAMESPACED: bool = #namespaced;
        const CREATE_ON_UPDATE: bool = #create_on_update;
        const UNCONDITIONAL_UPDATE: bool = #unconditional_update;
        #status
        #gates
        #hooks
        fn check_immutable(__new: &Self::Object, __old: &Self::Object) -> __rt::List<__core::FieldError> {
            __rt::immutable_errors::<Self>(__new, __old, __rt::List::new())
        }
        fn changes(__new: &Self::Object, __old: &Self::Object) -> __rt::List<__core::Change> {
            __rt::changes::<Self>(__new, __old)
        }
    }
}

/// A constant cannot ask serde, so a field that is out of sight is taken to follow Kubernetes' convention.
fn wire_name(step: &Step) -> Option<String> {
    match step {
        Step::Field(_, Wire::Named(name)) => Some(name.clone()),
        Step::Field(name, _) => Some(renamed(&name.unraw().to_string(), "camelCase")),
        Step::Key(..) | Step::Each(_) => None,
    }
}
