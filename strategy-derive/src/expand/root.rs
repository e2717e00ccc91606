//! The traits of a root.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::generics::{is_generic, replace_self};
use super::model::{Model, RootFacts};
use super::route::{Access, Start};
use super::{hooks, located};
use crate::{
    ast::{Input, Role},
    attr::Holding,
    keyword::{Flag, Hook, Keyword},
    path::{Path, Step, name_of},
    serde::{self, Wire, renamed},
    valid::Declaration,
};

pub fn facts(Declaration { input, status, .. }: &Declaration) -> RootFacts {
    let (options, is_remote) = (&input.options, matches!(input.role, Role::Remote));
    let tracks_rest = !options.is_selective() && !options.tracks_nothing();
    // Naming an absent field of a foreign type would cost a question to serde on every write.
    let is_held = |status: &Path| {
        (tracks_rest && (matches!(input.role, Role::Root) || status.to_string() != "status"))
            || (!is_remote && status.steps.len() > 1)
            || input.body.tags.tracks.iter().any(|path| path.contains(status))
    };
    let own_status = status.as_ref().filter(|path| path.steps.len() == 1).map(Path::to_string);
    RootFacts {
        reserved: own_status.into_iter().chain(["metadata".to_owned()]).collect(),
        status: status.clone(),
        excludes_status: status.as_ref().is_some_and(is_held),
        tracks_unlisted: is_remote && tracks_rest,
        is_built_in: options.has_flag(Flag::BuiltIn),
        ..RootFacts::default()
    }
}

pub fn expand(declaration: &Declaration, model: &Model) -> TokenStream {
    let (input, implementor) = (&declaration.input, &model.implementor);
    let (parameters, _, bounds) = model.generics.split_for_impl();
    let ([get, get_mut], raised_by) = (metadata(input), raised_by(input));
    let impls = required_impls(&model.subject, [get, get_mut, create(input), update(input)]).into_iter().chain([
        (quote!(Strategy), strategy(declaration)),
        (quote!(derived::Declared), declared(declaration, model)),
        (quote!(Tracked), quote!(const RAISED_BY: &'static str = #raised_by;)),
    ]);
    let impls = impls.map(|(name, items)| quote!(#[automatically_derived] impl #parameters __core::#name for #implementor #bounds { #items }));
    let is_checked_now = model.generics.params.is_empty() && !matches!(input.role, Role::Remote);
    let paired = is_checked_now.then(|| {
        quote_spanned!(located(input.syntax.ident.span())=> const _: () = __rt::summary_of::<#implementor>().assert_paired();)
    });
    quote!(#(#impls)* #paired)
}

/// The three traits that `Strategy` builds on, each with its items.
pub fn required_impls(
    object: &TokenStream,
    [get, get_mut, create, update]: [TokenStream; 4],
) -> [(TokenStream, TokenStream); 3] {
    let target = quote! {
        type Object = #object;
        #[inline]
        fn object_meta(__object: &Self::Object) -> &__rt::ObjectMeta { #get }
        #[inline]
        fn object_meta_mut(__object: &mut Self::Object) -> &mut __rt::ObjectMeta { #get_mut }
    };
    let create = quote! {
        fn prepare_for_create(__new: &mut Self::Object, __cx: &__core::Context) -> __rt::List<__core::Dropped> { #create }
    };
    let update = quote! {
        #[inline]
        fn prepare_for_update(__new: &mut Self::Object, __old: &Self::Object, __cx: &__core::Context) -> __rt::List<__core::Dropped> {
            #update
        }
    };
    [(quote!(Target), target), (quote!(PrepareForCreate), create), (quote!(PrepareForUpdate), update)]
}

fn metadata(input: &Input) -> [TokenStream; 2] {
    let span = match (&input.role, input.body.field("metadata"), &input.options.remote) {
        (Role::Root, Some(field), _) => field.member.span(),
        (Role::Remote, _, Some(remote)) => remote.span(),
        _ => Span::call_site(),
    };
    let (metadata, object) = (Ident::new("metadata", span), quote_spanned!(located(span)=> (*__object)));
    // Both calls fail alike for a wrong type, so that rustc reports it once.
    [
        quote_spanned!(located(span)=> __rt::Metadata::meta(&#object.#metadata)),
        quote_spanned!(located(span)=> __rt::Metadata::meta_mut(&mut #object.#metadata)),
    ]
}

/// Status first, then gates, then the user's hook, and the generation last, so that it counts only what is stored.
fn prepare(
    status: &TokenStream,
    old: &TokenStream,
    hook: Option<TokenStream>,
    generation: Option<TokenStream>,
) -> TokenStream {
    let generation =
        generation.map(|value| quote!(<Self as __core::Target>::object_meta_mut(__new).generation = #value;));
    quote! {
        __rt::Status::#status;
        let __dropped = <Self as __core::Strategy>::drop_gated(__new, #old, __cx);
        #hook
        #generation
        __dropped
    }
}

fn status_path() -> TokenStream {
    quote!(&<Self as __rt::Declared>::status_path())
}

fn create(Input { options, .. }: &Input) -> TokenStream {
    let (status, starts_at_one) =
        (status_path(), !options.has_flag(Flag::NoGeneration) && !options.has_flag(Flag::StartsUnset));
    prepare(
        &quote!(prepare_for_create(#status, __new)),
        &quote!(::core::option::Option::None),
        hooks::call(options, Hook::PrepareForCreate, &quote!(__new, __cx)),
        starts_at_one.then(|| quote!(__rt::some(1))),
    )
}

fn update(Input { options, .. }: &Input) -> TokenStream {
    let status = status_path();
    prepare(
        &quote!(prepare_for_update(#status, __new, __old)),
        &quote!(__rt::some(__old)),
        hooks::call(options, Hook::PrepareForUpdate, &quote!(__new, __old, __cx)),
        Some(quote!(__rt::next_generation::<Self>(__new, __old))),
    )
}

fn strategy(Declaration { input, status, .. }: &Declaration) -> TokenStream {
    let options = &input.options;
    let namespaced =
        if let Role::Spec(kube) = &input.role { kube.namespaced } else { !options.has_flag(Flag::ClusterScoped) };
    let [create_on_update, unconditional_update, is_built_in] =
        [Flag::CreateOnUpdate, Flag::UnconditionalUpdate, Flag::BuiltIn].map(|it| options.has_flag(it));
    let status = status.as_ref().map(|status| {
        let (path, status) = (status.steps.iter().filter_map(wire_name), status_path());
        let writes = options.status_writes.iter().filter_map(|path| wire_name(path.steps.last()?));
        let on_create = options.keeps_status_on_create.then(|| quote!(.keeping_on_create()));
        let on_update = options.keeps_status_on_update.then(|| quote!(.keeping_on_update()));
        quote! {
            const STATUS: ::core::option::Option<__core::StatusRules> = ::core::option::Option::Some(
                __core::StatusRules::at(&[#(#path),*]) #on_create #on_update .writing_metadata(&[#(#writes),*]),
            );
            const SWAPS_STATUS: bool = true;
            fn swap_status(__a: &mut Self::Object, __b: &mut Self::Object) {
                __rt::Status::swap(#status, __a, __b);
            }
        }
    });
    let (hooks, validates_name) = (hooks::strategy_methods(options), options.has(Keyword::Hook(Hook::ValidateName)));
    let (object, old, errors) =
        (quote!(&Self::Object), quote!(::core::option::Option<&Self::Object>), quote!(__rt::List<__core::FieldError>));
    quote! {
        const NAMESPACED: bool = #namespaced;
        const CREATE_ON_UPDATE: bool = #create_on_update;
        const UNCONDITIONAL_UPDATE: bool = #unconditional_update;
        const VALIDATES_NAME: bool = #validates_name;
        const IS_BUILT_IN: bool = #is_built_in;
        const GATES: &'static [__core::Gate] = __rt::summary_of::<Self>().gates();
        #status
        #hooks
        #[inline]
        fn drop_gated(__new: &mut Self::Object, __old: #old, __cx: &__core::Context) -> __rt::List<__core::Dropped> {
            __rt::drop_gated::<Self>(__new, __old, __cx)
        }
        #[inline]
        fn check_rules(__new: #object, __old: #old) -> #errors {
            __rt::check_rules::<Self>(__new, __old)
        }
        #[inline]
        fn check_immutable(__new: #object, __old: #object) -> #errors {
            __rt::check_transitions::<Self>(__new, __old)
        }
        #[inline]
        fn changes(__new: #object, __old: #object) -> __rt::List<__core::Change> {
            __rt::changes::<Self>(__new, __old)
        }
        #[inline]
        fn duplicate(__object: #object) -> ::core::option::Option<Self::Object> {
            <__rt::Type<Self::Object>>::NEW.cloner().map(|__clone| __clone(__object))
        }
        #[inline]
        fn same_but_for_metadata(__a: #object, __b: #object) -> bool {
            __rt::same_but_for_metadata::<Self>(__a, __b)
        }
    }
}

/// A constant cannot ask serde, so a field that is out of sight is taken to follow Kubernetes' convention.
fn wire_name(step: &Step) -> Option<String> {
    match step {
        Step::Field(_, Wire::Named(name)) => Some(name.clone()),
        Step::Field(name, _) => Some(renamed(&name_of(name), "camelCase")),
        Step::Key(..) | Step::Each(_) => None,
    }
}

fn declared(Declaration { input, status, .. }: &Declaration, model: &Model) -> TokenStream {
    let (options, exact, serialize) = (&input.options, input.options.has_flag(Flag::Exact), serialize(input, model));
    let by_default = match (&input.role, input.body.field("metadata").map(|field| &field.wire)) {
        _ if options.tracks_nothing() => quote!(Never),
        _ if options.is_selective() => quote!(Nothing),
        (Role::Root, wire) => {
            let metadata = if let Some(Wire::Named(name)) = wire { name } else { "metadata" };
            // They come from a flattened `TypeMeta`, unless they are the struct's own fields.
            let is_own = |name: &str| input.body.fields.iter().any(|field| field.wire == Wire::Named(name.to_owned()));
            let type_meta = ["apiVersion", "kind"].into_iter().filter(|name| !is_own(name));
            quote!(AllBut(&[#metadata #(, #type_meta)*]))
        }
        _ => quote!(AllBut(&["apiVersion", "kind", "metadata", "status"])),
    };
    // All instances of a generic type share one static.
    let cache = match input
        .body
        .fields
        .iter()
        .any(|field| field.holding == Holding::Part && is_generic(&field.ty, model.generics))
    {
        true => quote!(::core::option::Option::None),
        false => quote! { static __CACHE: __rt::Cache = __rt::Cache::new(); __rt::some(&__CACHE) },
    };
    let status = status.as_ref().map(|status| {
        let path = Start { subject: "Object", ..model.start(None) }.path(&status.steps, Access::Status, 0);
        let cleared = (!options.keeps_status_on_create).then(|| quote_spanned!(located(status.span())=> .cleared()));
        let carried = (!options.keeps_status_on_update).then(|| quote_spanned!(located(status.span())=> .carried()));
        quote! {
            #[inline]
            fn status_path() -> impl __rt::Status<Self::Object> {
                #path.status(|__type| __type.taper(), |__type| __type.default_value()) #cleared #carried
            }
        }
    });
    quote! {
        type Tagged = Self;
        const EXACT: bool = #exact;
        const BY_DEFAULT: __rt::TrackedByDefault = __rt::TrackedByDefault::#by_default;
        #status
        #[inline]
        fn declaration_cache() -> ::core::option::Option<&'static __rt::Cache> { #cache }
        #[inline]
        fn serialize_object<__Z: __rt::serde::Serializer>(__object: &Self::Object, __serializer: __Z) -> ::core::result::Result<__Z::Ok, __Z::Error> {
            #serialize
        }
    }
}

fn raised_by(input: &Input) -> String {
    if input.options.tracks_nothing() {
        return "nothing".to_owned();
    }
    let list = |first: Option<&str>, of: fn(&crate::attr::Tags) -> &Vec<Path>| {
        let in_variants = input
            .variants
            .iter()
            .flat_map(|it| of(&it.body.tags).iter().map(|path| format!("spec.{}.{path}", it.syntax.ident)));
        let paths = of(&input.body.tags).iter().map(Path::to_string).chain(in_variants);
        first.map(str::to_owned).into_iter().chain(paths).collect::<Vec<_>>().join(", ")
    };
    let tracked =
        list((!input.options.is_selective()).then_some("everything but metadata and status"), |tags| &tags.tracks);
    Some(list(None, |tags| &tags.ignores))
        .filter(|ignored| !ignored.is_empty())
        .map_or(tracked.clone(), |ignored| format!("{tracked}, except {ignored}"))
}

/// For a root struct of the user's, serde derives the serialization of a twin that has the same attributes.
fn serialize(input: &Input, Model { implementor, generics, .. }: &Model) -> TokenStream {
    if !matches!(input.role, Role::Root) {
        let span = input.options.remote.as_ref().map_or_else(Span::call_site, Spanned::span);
        return quote_spanned!(located(span)=> __rt::serde::Serialize::serialize(__object, __serializer));
    }
    let name = input.syntax.ident.to_string();
    let rename_all = serde::serializing(&input.syntax.attrs, "rename_all").map(|rule| quote!(rename_all = #rule));
    let fields = input.body.fields.iter().map(|field| {
        let attrs = field.attrs.iter().filter(|attr| attr.path().is_ident("serde"));
        let attrs = attrs.map(|attr| replace_self(attr.to_token_stream(), &input.syntax.ident.to_token_stream()));
        let (name, ty) = (&field.member, replace_self(field.ty.to_token_stream(), implementor));
        quote!(#(#attrs)* #name: #ty)
    });
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[derive(__rt::serde::Serialize)]
        #[serde(crate = "__rt::serde", remote = #name, bound = "", #rename_all)]
        #[allow(non_snake_case, clippy::pedantic)]
        struct __Twin #generics #bounds { #(#fields),* }
        impl #parameters __rt::TwinFallback for __Twin #arguments #bounds {}
        use __rt::TwinFallback as _;
        <__Twin #arguments>::serialize(__object, __serializer)
    }
}
