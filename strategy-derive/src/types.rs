//! What the spelling of a type tells.

use proc_macro2::Ident;
use syn::{GenericArgument, PathArguments, Type};

/// The types one level inside this one.
pub fn arguments(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Array(syn::TypeArray { elem, .. })
        | Type::Slice(syn::TypeSlice { elem, .. })
        | Type::Reference(syn::TypeReference { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. }) => vec![elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(path) => {
            let lists = path.path.segments.iter().filter_map(|segment| match &segment.arguments {
                PathArguments::AngleBracketed(list) => Some(&list.args),
                _ => None,
            });
            lists.flatten().filter_map(|it| if let GenericArgument::Type(ty) = it { Some(ty) } else { None }).collect()
        }
        _ => Vec::new(),
    }
}

/// The last name of a type's path, such as `Option`.
pub fn head(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Path(path) => path.path.segments.last().map(|segment| &segment.ident),
        Type::Group(group) => head(&group.elem),
        _ => None,
    }
}
