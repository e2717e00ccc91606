//! The `#[derive(Strategy)]` macro. Use it through `strategy-core`.
//!
//! The stages: `attr` reads the tags, `ast` finds out what the type is and lists its fields, `valid` checks the one against the
//! other, and `expand` writes calls into `strategy_core::derived`.

mod ast;
mod attr;
mod errors;
mod expand;
#[cfg(test)]
mod fuzz;
mod keyword;
mod kube;
mod path;
mod rule;
mod serde;
mod tokens;
mod types;
mod valid;

use proc_macro2::TokenStream;
use syn::DeriveInput;

/// Writes a kind's create and update rules from tags on its fields.
///
/// It goes on a kube `CustomResource` spec, on a struct with a `metadata` field, or on a unit struct with
/// `#[strategy(remote = Type)]`. Any other struct or enum becomes a part, whose tags hold wherever it is used.
#[proc_macro_derive(Strategy, attributes(generation, strategy, serde))]
pub fn derive_strategy(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    derive(&syn::parse_macro_input!(input)).into()
}

/// Expands whatever is valid even after an error, so that rustc adds its own findings and no follow-on ones.
fn derive(input: &DeriveInput) -> TokenStream {
    let errors = errors::Errors::default();
    let declaration = valid::check(ast::Input::read(input, &errors), &errors);
    let mut output = errors.into_tokens();
    output.extend(expand::expand(&declaration));
    output
}
