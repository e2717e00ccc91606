//! Finds out what the derive stands on, and which fields are in sight.

use proc_macro2::Ident;
use syn::{Attribute, Data, DeriveInput, Fields, Member, ext::IdentExt};

use crate::{
    attr::{Holding, Options, Reader, Tags, is_ours},
    errors::Errors,
    keyword::Keyword,
    kube::Kube,
    path::{Step, name_of},
    serde::{self, Layout, Wire},
    types::head,
};

pub enum Role {
    /// The spec of a root that kube generates.
    Spec(Box<Kube>),
    Root,
    /// A marker for another type, which is the root.
    Remote,
    Part,
}

#[derive(Clone)]
pub struct Field {
    pub member: Member,
    pub wire: Wire,
    pub ty: syn::Type,
    pub attrs: Vec<Attribute>,
    pub holding: Holding,
}

/// A struct, or one variant of an enum.
#[derive(Clone, Default)]
pub struct Body {
    pub fields: Vec<Field>,
    pub tags: Tags,
}

pub struct Variant<'a> {
    pub syntax: &'a syn::Variant,
    pub body: Body,
}

pub struct Input<'a> {
    pub syntax: &'a DeriveInput,
    pub role: Role,
    pub options: Options,
    /// The paths of a spec's tags start at the root.
    pub body: Body,
    pub variants: Vec<Variant<'a>>,
    /// There is nothing to generate code for, and an error says why.
    pub broken: bool,
}

impl Body {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| name_of(&field.member) == name)
    }
}

impl<'a> Input<'a> {
    pub fn read(syntax: &'a DeriveInput, errors: &Errors) -> Self {
        let (mut options, mut body) = (Options::default(), Body::default());
        let holding = Reader { options: &mut options, tags: &mut body.tags, base: &[], errors }.read(&syntax.attrs);
        options.is_part = holding == Holding::Part;
        let role = match (Kube::read(&syntax.attrs), &syntax.data) {
            (Some(kube), _) => Role::Spec(Box::new(kube)),
            _ if options.is_part => Role::Part,
            _ if options.has(Keyword::Remote) => Role::Remote,
            (_, Data::Struct(data)) if data.fields.iter().any(is_metadata) => Role::Root,
            _ => Role::Part,
        };
        let mut input = Self { syntax, role, options, body, variants: Vec::new(), broken: false };
        input.broken = input.read_data(errors).is_none();
        input
    }

    fn read_data(&mut self, errors: &Errors) -> Option<()> {
        let (syntax, is_spec) = (self.syntax, matches!(self.role, Role::Spec(_)));
        match (&syntax.data, &self.role) {
            (Data::Union(data), _) => {
                return errors.fail(
                    data.union_token,
                    "a union has no fields to tag; derive `Strategy` on the struct that holds this type as a field",
                );
            }
            (Data::Enum(data), Role::Remote) => {
                return errors.fail(data.enum_token, "a `remote` marker is a unit struct");
            }
            (Data::Struct(data), Role::Remote) => {
                // Unnamed fields are let through, for the `PhantomData` of a generic marker.
                if data.fields.iter().any(|field| field.ident.is_some() || field.attrs.iter().any(is_ours)) {
                    errors.add(
                        &data.fields,
                        "remove the fields of this `remote` marker, and name them on it: `tracks(spec.field)`",
                    );
                }
                self.options.remote.as_ref()?;
            }
            (Data::Struct(data), _) => {
                let layout = Layout::of_struct(&syntax.attrs, &data.fields, matches!(self.role, Role::Root));
                self.body.fields =
                    read_fields(&data.fields, &[], &layout, is_spec, &mut self.options, &mut self.body.tags, errors);
            }
            (Data::Enum(data), _) => {
                for variant in &data.variants {
                    let body = read_variant(syntax, variant, &mut self.options, errors);
                    self.variants.push(Variant { syntax: variant, body });
                }
            }
        }
        if let Role::Spec(kube) = &self.role {
            kube.root.as_ref()?;
        }
        Some(())
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        [&self.body].into_iter().chain(self.variants.iter().map(|variant| &variant.body))
    }
}

/// A template has `metadata` too, but as an `Option` or a map. Any other name may be an alias of `ObjectMeta`.
fn is_metadata(field: &syn::Field) -> bool {
    let is_named = field.ident.as_ref().is_some_and(|name| name.unraw() == "metadata");
    is_named && !head(&field.ty).is_some_and(|name| ["Option", "BTreeMap", "HashMap"].iter().any(|it| name == it))
}

fn read_variant(container: &DeriveInput, variant: &syn::Variant, options: &mut Options, errors: &Errors) -> Body {
    let (mut tags, layout) = (Tags::default(), Layout::of_variant(&container.attrs, variant));
    // The tags of a newtype variant are those of its one field.
    let is_newtype = matches!(&variant.fields, Fields::Unnamed(fields) if fields.unnamed.len() == 1);
    match variant.attrs.iter().find(|attr| is_ours(attr)) {
        Some(attr) if variant.fields.is_empty() => {
            errors.add(attr, "this variant has no field to tag; tag the field that holds the enum")
        }
        Some(_) if !is_newtype => _ = Reader { options, tags: &mut tags, base: &[], errors }.read(&variant.attrs),
        _ => {}
    }
    let shared = if is_newtype { &variant.attrs[..] } else { &[] };
    Body { fields: read_fields(&variant.fields, shared, &layout, false, options, &mut tags, errors), tags }
}

fn read_fields(
    fields: &Fields,
    shared: &[Attribute],
    layout: &Layout,
    is_spec: bool,
    options: &mut Options,
    tags: &mut Tags,
    errors: &Errors,
) -> Vec<Field> {
    let read = |(syntax, member): (&syn::Field, Member)| {
        let own = Step::Field(member.clone(), Wire::Unknown);
        let spec = is_spec.then(|| Step::field(&Ident::new("spec", own.span())));
        let base = Vec::from_iter(spec.into_iter().chain([own]));
        let holding = Reader { options, tags, base: &base, errors }.read(shared.iter().chain(&syntax.attrs));
        Field {
            wire: serde::wire(layout, &syntax.attrs, &member),
            member,
            ty: syntax.ty.clone(),
            attrs: syntax.attrs.clone(),
            holding,
        }
    };
    fields.iter().zip(fields.members()).map(read).collect()
}
