//! Collects every error of a struct, and finds what a misspelt word was meant to be.

use std::{cell::RefCell, fmt::Display};

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub struct Errors(RefCell<Vec<syn::Error>>);

impl Errors {
    pub fn add(&self, at: impl ToTokens, message: impl Display) {
        self.0.borrow_mut().push(syn::Error::new_spanned(at, message));
    }

    /// Adds an error, for a function that gives up with `None`.
    pub fn fail<T>(&self, at: impl ToTokens, message: impl Display) -> Option<T> {
        self.add(at, message);
        None
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn into_tokens(self) -> TokenStream {
        self.0.into_inner().into_iter().map(syn::Error::into_compile_error).collect()
    }
}

/// "did you mean `x`?" if one of `known` is close to `word`, and else the list of them.
pub fn suggestion(word: &str, known: &[&str]) -> String {
    let letters = |word: &str| word.to_lowercase().chars().filter(|c| *c != '_').collect::<Vec<_>>();
    let word = letters(word);
    let closest = known.iter().map(|name| (distance(&word, &letters(name)), name)).min();
    match closest {
        Some((distance, name)) if distance <= word.len().div_ceil(3) => format!("did you mean `{name}`?"),
        Some(_) => format!("expected one of `{}`", known.join("`, `")),
        None => "there are none".to_owned(),
    }
}

/// How many letters must be added, removed or replaced to turn `a` into `b`.
fn distance(a: &[char], b: &[char]) -> usize {
    let mut row: Vec<_> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let best = (diagonal + usize::from(x != y)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}
