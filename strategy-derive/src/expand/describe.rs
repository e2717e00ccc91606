//! The calls that show a visitor the fields and tags of a type.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Attribute, Type, spanned::Spanned};

use super::located;
use super::model::{Model, is_plain, option};
use super::route::{self, Access, Start, operand};
use crate::{
    ast::{Body, Field, Variant},
    attr::Holding,
    path::{Path, Step, name_of},
    serde::{self, Representation, Wire},
    types::{arguments, head},
};

impl Model<'_> {
    pub fn description(&self) -> TokenStream {
        let variants = self.variants.iter().zip(1..).map(|(variant, index)| self.describe_variant(variant, index));
        [self.describe(&self.body, None, 0)].into_iter().chain(variants).collect()
    }

    fn describe_variant(&self, Variant { syntax, body }: &Variant, index: usize) -> TokenStream {
        let (ident, name) = (&syntax.ident, serde::variant_name(self.attrs, syntax));
        let representation = match Representation::of(self.attrs, syntax) {
            Representation::External => quote!(External),
            Representation::Internal(tag) => quote!(Internal { tag: #tag }),
            Representation::Adjacent(tag, content) => quote!(Adjacent { tag: #tag, content: #content }),
            Representation::Untagged => {
                let required = match &body.fields[..] {
                    [Field { wire: Wire::Transparent, ty, .. }] => quote!(<__rt::Held<#ty>>::REQUIRED),
                    _ if matches!(syntax.fields, syn::Fields::Named(_)) => required(body, &[]),
                    _ => option(None::<TokenStream>),
                };
                quote!(Untagged { required: #required })
            }
        };
        let calls = self.describe(body, Some(ident), index);
        quote! {
            let __variant = __rt::Variant { name: #name, representation: __rt::Representation::#representation };
            if __rt::Visitor::enter(__visitor, __variant, |__value| ::core::matches!(__value, Self::#ident { .. })) {
                #calls
                __rt::Visitor::leave(__visitor);
            }
        }
    }

    /// Whether a field states the tag on this path itself.
    fn is_stated_by_field(&self, body: &Body, path: &Path) -> bool {
        let states = |field: &Field| field.is_whole(path) && field.wire != Wire::Unknown && !self.is_reserved(field);
        body.fields.iter().any(states)
    }

    fn is_reserved(&self, field: &Field) -> bool {
        self.root.reserved.contains(&name_of(&field.member))
    }

    /// `index` is the body's place among `bodies`.
    fn describe(&self, body: &Body, variant: Option<&syn::Ident>, index: usize) -> TokenStream {
        let (start, tags) = (self.start(variant), &body.tags);
        let show = |method: TokenStream, path: &[Step]| {
            let operand = operand(&start.path(path, Access::Read, 0), false);
            quote!(__rt::Visitor::#method(__visitor, #operand);)
        };
        let keys = tags.keys.iter().map(|key| {
            let path = |path: &Path| start.path(&path.steps, Access::Key, path.last_each().unwrap_or(0));
            let (fields, message) =
                (key.fields.iter().map(|it| operand(&path(it), true)), option(key.message.as_ref()));
            quote!(__rt::Visitor::key(__visitor, &[#(#fields),*], #message);)
        });
        let is_path = |path: &&Path| !self.is_stated_by_field(body, path);
        let unlisted = self.root.tracks_unlisted.then(|| show(quote!(tracks_unlisted), &[]));
        let tracks = tags.tracks.iter().filter(is_path).map(|path| show(quote!(tracks), &path.steps));
        let fields =
            body.fields.iter().filter(|field| field.wire != Wire::Skipped).map(|field| self.field(start, body, field));
        let ignores = tags.ignores.iter().filter(is_path).map(|path| show(quote!(ignores), &path.steps));
        let status = self
            .root
            .status
            .as_ref()
            .filter(|_| self.root.excludes_status)
            .map(|path| show(quote!(status), &path.steps));
        let rules = (!tags.rules.is_empty()).then(|| {
            quote!(if const { <__V as __rt::Visitor<Self::Subject>>::READS_RULES } {
                <Self as __rt::Model>::rules(#index, &mut |__tag, __operands, __message| {
                    __rt::Visitor::rule(__visitor, __tag, __operands, __message);
                });
            })
        });
        let gates = (!tags.gates.is_empty()).then(|| {
            quote!(if const { <__V as __rt::Visitor<Self::Subject>>::READS_GATES } {
                <Self as __rt::Model>::gates(#index, &mut |__gate, __attribute, __path| {
                    __rt::Visitor::gate(__visitor, __gate, __attribute, __path);
                });
            })
        });
        quote!(#(#keys)* #unlisted #(#tracks)* #(#fields)* #(#ignores)* #status #rules #gates)
    }

    fn field(&self, start: Start, body: &Body, field: &Field) -> TokenStream {
        let Field { member, wire, ty, attrs, holding } = field;
        let is_tagged =
            |paths: &[Path]| paths.iter().any(|path| field.is_whole(path) && self.is_stated_by_field(body, path));
        let tracking = match () {
            () if is_tagged(&body.tags.ignores) => quote!(Ignored),
            () if is_tagged(&body.tags.tracks) => quote!(Tracked),
            () if self.is_selective => quote!(Untracked),
            () => quote!(AsHolder),
        };
        let skips_one_value = |function: syn::ExprPath| {
            function.path.segments.last().is_some_and(|last| last.ident == "is_none" || last.ident == "is_empty")
        };
        let is_faithful = !field.is_hidden()
            && *wire != Wire::Flattened
            && serde::function(attrs, "skip_serializing_if").is_none_or(skips_one_value)
            && !body.tags.ignores.iter().chain(&self.root.status).any(|path| field.starts(path));
        let (is_reserved, is_spec) = (self.is_reserved(field), self.root.has_spec && name_of(member) == "spec");
        let (is_adopted, is_opaque) = (*holding == Holding::Part, *holding == Holding::Opaque);

        let (route, of_type) = (start.field(member, wire, field.is_linked()), quote!(<__rt::Type<#ty>>::NEW));
        // One more, for an alias.
        let equality = route::equality(&of_type, depth(ty) + usize::from(!is_plain(ty)));
        let taper = (!field.is_hidden()).then(|| quote!(.or_by(#of_type.taper())));
        let link = match () {
            () if !field.is_linked() => quote!(__rt::no_part()),
            () if is_adopted => quote_spanned!(located(ty.span())=> #of_type.adopted()),
            () => quote!(#of_type.link()),
        };
        quote! {
            let __field = __rt::Field {
                tracking: __rt::Tracking::#tracking,
                is_faithful: #is_faithful,
                is_reserved: #is_reserved,
                is_spec: #is_spec,
                is_adopted: #is_adopted,
                is_opaque: #is_opaque,
            };
            __rt::Visitor::field(__visitor, __field, #route, #equality #taper, #link);
        }
    }
}

fn depth(ty: &Type) -> usize {
    arguments(ty).into_iter().map(|inner| depth(inner) + 1).max().unwrap_or(0)
}

/// The wire names of the fields that serde cannot do without.
pub fn required(body: &Body, container: &[Attribute]) -> TokenStream {
    let is_required = |field: &&Field| {
        let has_default =
            serde::has_any(container, &["default"]) || serde::has_any(&field.attrs, &["default", "skip_deserializing"]);
        !has_default && head(&field.ty).is_none_or(|name| name != "Option")
    };
    let names = body
        .fields
        .iter()
        .filter(is_required)
        .filter_map(|it| if let Wire::Named(name) = &it.wire { Some(name) } else { None });
    let is_object = !body.fields.iter().any(|field| matches!(field.wire, Wire::Transparent | Wire::Position(_)));
    option(is_object.then(|| quote!(&[#(#names),*])))
}
