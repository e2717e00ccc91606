//! A path as a chain of method calls, in each of the three ways that it is walked.
//!
//! A step has the same span in all three, and fails with the same words, so rustc reports a wrong one once.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::{ext::IdentExt, spanned::Spanned};

use super::located;
use crate::{
    path::{Path, Step},
    serde::Wire,
};

/// Twice, for `Option<Box<T>>` and `Box<Option<T>>`.
fn peel() -> TokenStream {
    quote!(.peel().peel())
}

fn getter(name: &Ident) -> TokenStream {
    quote!(|__parent| &(*__parent).#name)
}

/// An expression for the path's trail through `__samples`.
pub fn trail(path: &Path) -> TokenStream {
    let peel = peel();
    let steps = path.steps.iter().map(|step| match step {
        Step::Field(name, wire) => {
            let (getter, rust_name) = (getter(name), name.unraw().to_string());
            let wire = match wire {
                Wire::Named(wire) => quote!(Known(#wire)),
                Wire::Flattened => quote!(Flattened),
                Wire::Skipped | Wire::Unknown => quote!(Ask(#rust_name)),
            };
            quote!(.field(__rt::Name::#wire, #getter))
        }
        Step::Key(key, span) => quote_spanned!(located(*span)=> .key(__rt::key(#key))),
        Step::Each(span) => quote_spanned!(located(*span)=> .each(__rt::each())),
    });
    quote!(__rt::Cursor::new(__samples).inspect() #(#steps #peel .inspect())* .end())
}

/// An expression for whether `==` shows that `__new` and `__old` agree on the path. A list is compared whole.
pub fn surely_same(path: &Path) -> TokenStream {
    let peel = peel();
    let steps = path.steps.iter().map_while(|step| match step {
        Step::Field(name, _) => {
            let getter = getter(name);
            Some(quote!(.field(#getter)))
        }
        Step::Key(key, span) => Some(quote_spanned!(located(*span)=> .key(__rt::key(#key)))),
        Step::Each(_) => None,
    });
    quote!(__rt::Pair::new(__new, __old) #(#peel #steps)* .surely_same())
}

/// A statement that removes the path from `__new`.
pub fn removal(path: &Path) -> TokenStream {
    let (mut chain, steps) = match &path.steps[..] {
        [steps @ .., Step::Key(key, span)] => {
            (peeled(&quote_spanned!(located(*span)=> __spot.remove_key(__rt::key(#key)))), steps)
        }
        steps => (quote_spanned!(located(last_token(path))=> __spot.remove()), steps),
    };
    for step in steps.iter().rev() {
        chain = peeled(&match step {
            Step::Field(name, _) => {
                let getter = getter(name);
                quote!({
                    let __spot = __spot.field(|__parent| &mut (*__parent).#name, #getter);
                    #chain
                })
            }
            Step::Key(key, span) => quote_spanned!(located(*span)=> __spot.key(__rt::key(#key), |__spot| #chain)),
            Step::Each(span) => quote_spanned!(located(*span)=> __spot.each(__rt::each(), |__spot| #chain)),
        });
    }
    quote! {
        let __spot = __rt::Spot::new(__new, __old);
        #chain;
    }
}

fn peeled(then: &TokenStream) -> TokenStream {
    quote!(__spot.peel(|__spot| __spot.peel(|__spot| #then)))
}

fn last_token(path: &Path) -> proc_macro2::Span {
    path.steps.last().map_or_else(|| path.span(), Step::span)
}
