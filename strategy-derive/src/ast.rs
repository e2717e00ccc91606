//! Finds out what the derive stands on: which type is the root object, and which fields are in sight.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Fields};

use crate::{
    attr::{Tags, is_ours},
    errors::Errors,
    kube::Kube,
    path::Step,
    serde::{self, Wire},
};

pub enum Root {
    /// The struct is the spec of a root that kube generates.
    Kube(Kube),
    /// The struct is the root.
    Own,
    /// The struct is a marker for another type.
    Remote,
}

pub struct Field<'a> {
    pub name: &'a Ident,
    pub wire: Wire,
    pub syntax: &'a syn::Field,
}

pub struct Input<'a> {
    pub syntax: &'a DeriveInput,
    pub root: Root,
    pub fields: Vec<Field<'a>>,
    pub tags: Tags,
    /// There is no root object to generate code for, and an error says why.
    pub broken: bool,
}

impl<'a> Input<'a> {
    pub fn read(syntax: &'a DeriveInput, errors: &Errors) -> Self {
        let mut tags = Tags::default();
        tags.read(&syntax.attrs, &[], errors);
        let root = match (Kube::read(&syntax.attrs), tags.given.get("remote")) {
            (Some(kube), remote) => {
                if let Some(remote) = remote {
                    errors.add(
                        remote,
                        "remove `remote`: on a `CustomResource` spec the strategy is for kube's root struct",
                    );
                }
                Root::Kube(kube)
            }
            (None, Some(_)) => Root::Remote,
            (None, None) => Root::Own,
        };
        let mut input = Self { syntax, root, fields: Vec::new(), tags, broken: false };
        input.broken = input.read_fields(errors).is_none();
        input
    }

    fn read_fields(&mut self, errors: &Errors) -> Option<()> {
        const NOT_A_STRUCT: &str = "derive `Strategy` on the struct that holds this type as a field";
        let fields = match &self.syntax.data {
            Data::Struct(data) => &data.fields,
            Data::Enum(data) => {
                return errors.fail(data.enum_token, format!("an enum has no fields to tag; {NOT_A_STRUCT}"));
            }
            Data::Union(data) => {
                return errors.fail(data.union_token, format!("a union has no fields to tag; {NOT_A_STRUCT}"));
            }
        };
        if let Root::Remote = self.root {
            // Unnamed fields are let through, for the `PhantomData` of a generic marker.
            if fields.iter().any(|field| field.ident.is_some() || field.attrs.iter().any(is_ours)) {
                errors.add(
                    fields,
                    "remove the fields of this `remote` marker, and name them on it: `tracks(spec.field)`",
                );
            }
            return self.tags.remote.as_ref().map(drop);
        }
        if let Fields::Unnamed(fields) = fields {
            return errors
                .fail(fields, "give the fields names, or write `#[strategy(remote = Type)]` on a unit struct");
        }
        for (name, syntax) in fields.iter().filter_map(|field| Some((field.ident.as_ref()?, field))) {
            let is_spec = matches!(self.root, Root::Kube(_));
            let spec = is_spec.then(|| Step::field(&Ident::new("spec", name.span())));
            self.tags.read(&syntax.attrs, &Vec::from_iter(spec.into_iter().chain([Step::field(name)])), errors);
            self.fields.push(Field {
                name,
                wire: serde::wire(&self.syntax.attrs, &syntax.attrs, name, is_spec),
                syntax,
            });
        }
        match &self.root {
            Root::Kube(kube) => kube.root.as_ref().map(drop),
            _ if self.field("metadata").is_some() => Some(()),
            _ => errors.fail(
                &self.syntax.ident,
                "no metadata: add a field `metadata: ObjectMeta`, derive kube's `CustomResource` too, or write \
                 `#[strategy(remote = Type)]`; a nested struct needs no derive, as paths reach into it",
            ),
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| Step::field(field.name).is_field(name))
    }

    /// The type that implements the traits. `None` if kube will not generate it.
    pub fn implementor(&self) -> Option<TokenStream> {
        let (name, (_, generics, _)) = (&self.syntax.ident, self.syntax.generics.split_for_impl());
        match &self.root {
            Root::Kube(kube) => kube.root.as_ref().map(ToTokens::to_token_stream),
            Root::Own | Root::Remote => Some(quote!(#name #generics)),
        }
    }
}
