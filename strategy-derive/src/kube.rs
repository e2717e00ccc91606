//! What `#[kube(..)]` says about the root struct that kube generates.

use proc_macro2::Ident;
use syn::Attribute;

use crate::tokens::{Argument, Setting};

#[derive(Default)]
pub struct Kube {
    /// `None` if the attribute is incomplete, which kube reports.
    pub root: Option<Ident>,
    pub namespaced: bool,
    pub has_status: bool,
    pub status: Option<syn::Type>,
    /// The spec's fields are at the top level on the wire.
    pub no_spec: bool,
}

impl Kube {
    pub fn read(attrs: &[Attribute]) -> Option<Self> {
        attrs.iter().find(|attr| attr.path().is_ident("kube"))?;
        let mut kube = Self::default();
        let mut kind = None;
        for setting in Setting::of_foreign(attrs, "kube") {
            let type_name = || setting.string()?.parse().ok();
            let is_on = !matches!(&setting.argument, Argument::Value(value) if value.to_string().contains("false"));
            match setting.name.to_string().as_str() {
                "kind" => kind = type_name(),
                "root" => kube.root = type_name(),
                "namespaced" => kube.namespaced = is_on,
                "no_spec" => kube.no_spec = is_on,
                "status" => {
                    kube.has_status = true;
                    kube.status = match (setting.string(), &setting.argument) {
                        (Some(text), _) => text.parse().ok(),
                        (None, Argument::Value(value)) => syn::parse2(value.clone()).ok(),
                        _ => None,
                    };
                }
                _ => {}
            }
        }
        kube.root = kube.root.or(kind);
        Some(kube)
    }
}
