//! A kube spec has two models: its own, and that of the root which kube generates around it.

use proc_macro2::{Ident, Span};
use quote::{ToTokens, quote};

use super::generics::replace_self;
use super::model::{Model, RootFacts};
use super::root;
use crate::{
    ast::{Body, Field},
    attr::{Holding, Tags},
    kube::Kube,
    path::Path,
    serde::Wire,
    valid::Declaration,
};

/// The spec gets the tags whose paths go into its fields, so that they hold also where it is a part of another kind.
pub fn split<'a>(declaration: &Declaration, kube: &Kube, mut spec: Model<'a>) -> [Model<'a>; 2] {
    let (root_name, spec_name) = (kube.root.to_token_stream(), &declaration.input.syntax.ident);
    let mut rest = std::mem::take(&mut spec.body.tags);
    for gated in &mut rest.gates {
        // In a tag, `Self` is the type that has the strategy.
        gated.gate =
            syn::parse2(replace_self(gated.gate.to_token_stream(), &root_name)).unwrap_or_else(|_| gated.gate.clone());
    }
    let gates = rest.gates.iter().map(|gated| gated.gate.to_token_stream()).collect();
    spec.body.tags = Tags {
        tracks: take_inside(&mut rest.tracks, std::slice::from_mut),
        ignores: take_inside(&mut rest.ignores, std::slice::from_mut),
        keys: take_inside(&mut rest.keys, |key| &mut key.fields),
        rules: take_inside(&mut rest.rules, |rule| &mut rule.operands),
        gates: take_inside(&mut rest.gates, |gated| std::slice::from_mut(&mut gated.path)),
    };
    let is_selective = spec.is_selective;
    let names_fields =
        [&spec.body].into_iter().chain(spec.variants.iter().map(|it| &it.body)).any(|it| !it.tags.tracks.is_empty());
    spec.is_selective &= names_fields && !rest.tracks.iter().any(|path| path.starts_with("spec"));

    let field = |name: &str, wire, ty, holding| Field {
        member: Ident::new(name, Span::call_site()).into(),
        wire,
        ty,
        attrs: Vec::new(),
        holding,
    };
    let wire = if kube.no_spec { Wire::Flattened } else { Wire::Named("spec".into()) };
    let status = kube.status.as_ref().map(|status| {
        field(
            "status",
            Wire::Named("status".into()),
            syn::parse_quote!(::core::option::Option<#status>),
            Holding::Unsaid,
        )
    });
    let fields =
        [field("spec", wire, syn::parse_quote!(#spec_name), Holding::Part)].into_iter().chain(status).collect();
    let root = Model {
        name: root_name.to_string(),
        implementor: root_name,
        subject: quote!(Self),
        role: quote!(Root),
        generics: spec.generics,
        attrs: &[],
        body: Body { fields, tags: rest },
        variants: &[],
        is_selective,
        declares_names: true,
        root: RootFacts { has_spec: true, gates, ..root::facts(declaration) },
    };
    [spec, root]
}

/// Takes out the tags whose paths all go into the spec, and makes those start there.
fn take_inside<T>(tags: &mut Vec<T>, paths: fn(&mut T) -> &mut [Path]) -> Vec<T> {
    let is_inside = |tag: &mut T| paths(tag).iter().all(|path| path.starts_with("spec") && path.steps.len() > 1);
    let mut inside: Vec<_> = tags.extract_if(.., is_inside).collect();
    inside.iter_mut().flat_map(paths).for_each(|path| drop(path.steps.remove(0)));
    inside
}
