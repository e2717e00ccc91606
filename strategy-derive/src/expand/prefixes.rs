//! The steps that the paths of rules and gates share.
//!
//! As one chain, each path would be a type of its own that names all its steps, and rustc's work on it would grow with
//! the square of its length. So each step is a route apart, and holds the rest of the path as a trait object.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::route::{Start, chain};

/// The steps from one struct or variant, but for the last of each path. As tokens, the statements that build them.
pub struct Prefixes<'a> {
    pub start: Start<'a>,
    /// By the step before and the text of the calls.
    variables: HashMap<(Option<Ident>, String), Ident>,
    statements: TokenStream,
}

pub struct SplitPath {
    prefix: Vec<Ident>,
    /// A `Path` of the last step alone.
    pub last: TokenStream,
}

impl<'a> Prefixes<'a> {
    pub fn new(start: Start<'a>) -> Self {
        Self { start, variables: HashMap::new(), statements: TokenStream::new() }
    }

    /// Takes the calls for each step of a path.
    pub fn split(&mut self, mut steps: Vec<TokenStream>) -> SplitPath {
        let (last, start) = (steps.pop(), self.start);
        let after = |step: Option<&Ident>| step.map_or_else(|| start.begin(), |step| quote!(#step.onward()));
        let mut prefix = Vec::new();
        for calls in steps {
            let (before, unused) = (prefix.last(), format_ident!("__step{}", self.variables.len()));
            let variable = self.variables.entry((before.cloned(), calls.to_string())).or_insert_with(|| {
                let path = chain(&after(before), &calls);
                self.statements.extend(quote!(let #unused = #path;));
                unused
            });
            prefix.push(variable.clone());
        }
        SplitPath { last: chain(&after(prefix.last()), &last.unwrap_or_default()), prefix }
    }
}

impl ToTokens for Prefixes<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.statements.to_tokens(tokens);
    }
}

impl SplitPath {
    /// A reference to the whole path, given one to its end. `method` puts a step before the rest.
    pub fn join(&self, method: &TokenStream, end: TokenStream) -> TokenStream {
        self.prefix.iter().rfold(end, |rest, step| quote!(&#step.#method(#rest)))
    }
}
