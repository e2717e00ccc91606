//! Reads the arguments of rules and keys.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{Lit, LitStr};

use crate::{
    errors::Errors,
    keyword::RuleForm,
    path::{Path, Step},
    tokens::{is_punct, stream},
};

#[derive(Clone)]
pub struct Rule {
    /// The tag as it was written, which is also the name of its function.
    pub word: Ident,
    pub form: RuleForm,
    pub operands: Vec<Path>,
    pub constant: Option<Constant>,
    pub message: Option<LitStr>,
}

#[derive(Clone)]
pub struct Constant {
    pub text: String,
    pub is_quantity: bool,
    pub tokens: TokenStream,
}

/// The fields that tell apart the items of one list. Their paths agree up to the last `[..]`.
#[derive(Clone)]
pub struct Key {
    pub fields: Vec<Path>,
    pub message: Option<LitStr>,
}

impl Rule {
    pub fn new(word: &Ident, form: RuleForm, operands: Vec<Path>) -> Self {
        Self { word: word.clone(), form, operands, constant: None, message: None }
    }

    /// `value` is what follows the `=`.
    pub fn bound(word: &Ident, path: Path, value: &TokenStream, errors: &Errors) -> Option<Self> {
        let tokens = Vec::from_iter(value.clone());
        let constant = |text, is_quantity| Some(Constant { text, is_quantity, tokens: value.clone() });
        let (sign, unsigned) = match &tokens[..] {
            [minus, rest @ ..] if is_punct(minus, '-') => ("-", rest),
            all => ("", all),
        };
        let constant = match (syn::parse2(stream(unsigned)), tokens.first()) {
            (Ok(Lit::Int(number)), _) if format!("{sign}{}", number.base10_digits()).parse::<i64>().is_ok() => {
                constant(format!("{sign}{}", number.base10_digits()), false)
            }
            (Ok(Lit::Float(number)), _) if number.base10_parse().is_ok_and(f64::is_finite) => {
                constant(format!("{sign}{:?}", number.base10_parse::<f64>().ok()?), false)
            }
            (Ok(Lit::Int(_) | Lit::Float(_)), _) => {
                return errors.fail(value, "a bound must fit 64 signed bits, as numbers do in Kubernetes");
            }
            (Ok(Lit::Str(text)), _) if sign.is_empty() && is_quantity(&text.value()) => constant(text.value(), true),
            (Ok(Lit::Str(_)), _) => {
                return errors.fail(
                    value,
                    "this is no quantity; write a number and a suffix, like \"500m\", \"10G\" or \"1.5Gi\"",
                );
            }
            (_, Some(TokenTree::Ident(_))) => {
                let sibling = Path::read(path.parent(), &tokens, errors)?;
                return Some(Self::new(word, RuleForm::Bound, vec![path, sibling]));
            }
            _ => return errors.fail(value, "write a number, a quantity in quotes, or the name of a sibling field"),
        };
        Some(Self { constant, ..Self::new(word, RuleForm::Bound, vec![path]) })
    }

    /// How many steps lead to the values that the operands are read from.
    pub fn shared_steps(&self) -> usize {
        let Some(first) = self.operands.first() else { return 0 };
        match self.form {
            RuleForm::Unchanging | RuleForm::OnChange => first.last_each().map_or(0, |each| each + 1),
            RuleForm::Bound if self.constant.is_some() => first.steps.len(),
            RuleForm::Bound | RuleForm::Choice | RuleForm::Siblings => {
                let common =
                    |other: &Path| first.parent().iter().zip(other.parent()).take_while(|(a, b)| a.is(b)).count();
                self.operands.iter().map(common).min().unwrap_or(0)
            }
        }
    }
}

impl Key {
    /// Groups `paths` by their lists. On a field, at `base`, a path without `[..]` starts at that field's items.
    pub fn group(base: &[Step], paths: Vec<Path>, errors: &Errors) -> Vec<Self> {
        let mut keys: Vec<Self> = Vec::new();
        for mut path in paths {
            if path.last_each().is_none() && !base.is_empty() {
                path.steps.insert(base.len(), Step::Each(path.steps[base.len()].span()));
            }
            if path.last_each().is_none_or(|each| each + 1 == path.steps.len()) {
                errors.add(&path, "name a field of the items, like `spec.list[..].name`");
                continue;
            }
            match keys.iter_mut().find(|key| key.is_for_list_of(&path)) {
                Some(key) => key.fields.push(path),
                None => keys.push(Self { fields: vec![path], message: None }),
            }
        }
        keys
    }

    pub fn is_for_list_of(&self, path: &Path) -> bool {
        let list = |path: &Path| path.steps[..path.last_each().unwrap_or(0)].to_vec();
        let (own, other) = (self.fields.first().map(list).unwrap_or_default(), list(path));
        own.len() == other.len() && own.iter().zip(&other).all(|(a, b)| a.is(b))
    }
}

/// Whether Kubernetes reads the text as a quantity, and the core can compare it.
fn is_quantity(text: &str) -> bool {
    const SUFFIXES: [&str; 16] = ["", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &unsigned[..unsigned.len() - suffix.len()];
    let is_exponent = suffix.strip_prefix(['e', 'E']).is_some_and(|power| power.parse::<i8>().is_ok());
    number.len() <= 20 && number.parse::<f64>().is_ok() && (is_exponent || SUFFIXES.contains(&suffix))
}
