//! Reads `#[generation(..)]` and `#[strategy(..)]`, without yet asking whether they make sense together.

use std::collections::BTreeMap;

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, ExprPath, LitStr, Meta, Type, parse::Parse};

use crate::{
    errors::{Errors, suggestion},
    path::{Path, Step, is_rest},
    tokens::{Argument, Setting, split, stream},
};

/// How an option is written.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Takes paths; on a field it may stand alone.
    Paths,
    Gate,
    Flag,
    Hook,
    Remote,
    Crate,
    Verbs,
    MetadataPaths,
}

const OPTIONS: &[(&str, &str, Form)] = &[
    ("generation", "tracks", Form::Paths),
    ("generation", "ignores", Form::Paths),
    ("generation", "exact", Form::Flag),
    ("generation", "none", Form::Flag),
    ("generation", "constant", Form::Flag),
    ("generation", "starts_unset", Form::Flag),
    ("strategy", "immutable", Form::Paths),
    ("strategy", "status", Form::Paths),
    ("strategy", "gate", Form::Gate),
    ("strategy", "remote", Form::Remote),
    ("strategy", "crate", Form::Crate),
    ("strategy", "cluster_scoped", Form::Flag),
    ("strategy", "create_on_update", Form::Flag),
    ("strategy", "unconditional_update", Form::Flag),
    ("strategy", "keep_status", Form::Verbs),
    ("strategy", "status_writes", Form::MetadataPaths),
    ("strategy", "prepare_for_create", Form::Hook),
    ("strategy", "prepare_for_update", Form::Hook),
    ("strategy", "prepare_for_status", Form::Hook),
    ("strategy", "validate", Form::Hook),
    ("strategy", "validate_update", Form::Hook),
    ("strategy", "validate_status", Form::Hook),
    ("strategy", "validate_name", Form::Hook),
    ("strategy", "generate_name", Form::Hook),
    ("strategy", "warnings", Form::Hook),
    ("strategy", "canonicalize", Form::Hook),
    ("strategy", "grace_period", Form::Hook),
];

impl Form {
    fn goes_on_fields(self) -> bool {
        matches!(self, Self::Paths | Self::Gate)
    }

    fn example(self, name: &str, on_field: bool) -> String {
        match self {
            Self::Paths if on_field => format!("`{name}` or `{name}(inner_field)`"),
            Self::Paths if name == "status" => "`status(field)`, or put `#[strategy(status)]` on the field".to_owned(),
            Self::Paths => format!("`{name}(spec.field, ...)`"),
            Self::Gate if on_field => "`gate(GATE)`, where `const GATE: Gate = Gate::off(\"Name\");`".to_owned(),
            Self::Gate => "`gate(GATE, spec.field, ...)`, where `const GATE: Gate = Gate::off(\"Name\");`".to_owned(),
            Self::Flag => format!("`{name}` alone"),
            Self::Hook => format!("`{name} = path::to::function`, without quotes"),
            Self::Remote => "`remote = Type`, without quotes".to_owned(),
            Self::Crate => "`crate = name_of_strategy_core`".to_owned(),
            Self::Verbs => format!("`{name}(create)`, `{name}(update)` or `{name}(create, update)`"),
            Self::MetadataPaths => format!("`{name}(metadata)` or `{name}(metadata.labels, ...)`"),
        }
    }
}

pub struct Gated {
    pub gate: ExprPath,
    pub paths: Vec<Path>,
}

/// The tags of the container and of all its fields.
#[derive(Default)]
pub struct Tags {
    /// The first use of each option, even a malformed one, by name.
    pub given: BTreeMap<&'static str, Ident>,
    pub tracks: Vec<Path>,
    pub tracks_rest: bool,
    pub ignores: Vec<Path>,
    pub immutable: Vec<Path>,
    pub status: Vec<Path>,
    pub gates: Vec<Gated>,
    pub status_writes: Vec<Path>,
    pub keeps_status_on_create: bool,
    pub keeps_status_on_update: bool,
    pub hooks: BTreeMap<&'static str, ExprPath>,
    pub remote: Option<Type>,
    pub crate_path: Option<syn::Path>,
}

pub fn is_ours(attr: &Attribute) -> bool {
    attr.path().is_ident("generation") || attr.path().is_ident("strategy")
}

impl Tags {
    pub fn has(&self, option: &str) -> bool {
        self.given.contains_key(option)
    }

    /// Reads the attributes of the field at `base`, or of the container if that is empty.
    pub fn read(&mut self, attrs: &[Attribute], base: &[Step], errors: &Errors) {
        for attr in attrs.iter().filter(|attr| is_ours(attr)) {
            let (attribute, example) = match (attr.path().is_ident("generation"), base.is_empty()) {
                (true, true) => ("generation", "tracks(spec)"),
                (true, false) => ("generation", "tracks"),
                (false, true) => ("strategy", "immutable(spec.field)"),
                (false, false) => ("strategy", "immutable"),
            };
            let pieces = if let Meta::List(list) = &attr.meta { split(list.tokens.clone()) } else { Vec::new() };
            if pieces.is_empty() {
                errors.add(&attr.meta, format!("give an option in parentheses, like `#[{attribute}({example})]`"));
            }
            for piece in pieces {
                match Setting::read(&piece) {
                    Some(setting) => self.read_option(attribute, &setting, base, errors),
                    None => errors.add(stream(&piece), format!("expected an option, like `#[{attribute}({example})]`")),
                }
            }
        }
    }

    fn read_option(&mut self, attribute: &str, setting: &Setting, base: &[Step], errors: &Errors) {
        let (word, on_field) = (&setting.name, !base.is_empty());
        let Some((name, form)) = look_up(attribute, word, on_field, errors) else { return };
        if self.has(name) && !form.goes_on_fields() {
            return errors.add(word, format!("`{name}` is given twice; remove one"));
        }
        self.given.entry(name).or_insert_with(|| word.clone());
        if let Err(at) = self.read_argument(name, form, setting, base, errors) {
            errors.add(at, format!("write {}", form.example(name, on_field)));
        }
    }

    /// Fails with the tokens that do not fit the option's form.
    fn read_argument(
        &mut self,
        name: &'static str,
        form: Form,
        Setting { name: word, argument }: &Setting,
        base: &[Step],
        errors: &Errors,
    ) -> Result<(), TokenStream> {
        let this_field = || Path { steps: base.to_vec(), tokens: word.to_token_stream() };
        let paths =
            |pieces: &[Vec<TokenTree>]| pieces.iter().filter_map(|p| Path::read(base, p, errors)).collect::<Vec<_>>();
        match (form, argument) {
            (Form::Flag, Argument::None) => {}
            (Form::Paths, Argument::None) if !base.is_empty() => self.paths_of(name).push(this_field()),
            (Form::Paths | Form::MetadataPaths, Argument::List(list)) => {
                let mut pieces = non_empty(list)?;
                if name == "tracks" && base.is_empty() {
                    self.tracks_rest |= pieces.extract_if(.., |piece| is_rest(piece)).count() > 0;
                }
                self.paths_of(name).extend(paths(&pieces));
            }
            (Form::Gate, Argument::List(list)) => {
                let pieces = non_empty(list)?;
                let (gate, pieces) = (parse(&stream(&pieces[0]))?, &pieces[1..]);
                let paths = match (pieces, base) {
                    ([], []) => return Err(list.to_token_stream()),
                    ([], _) => vec![this_field()],
                    _ => paths(pieces),
                };
                self.gates.push(Gated { gate, paths });
            }
            (Form::Verbs, Argument::List(list)) => {
                for piece in non_empty(list)? {
                    match stream(&piece).to_string().as_str() {
                        "create" => self.keeps_status_on_create = true,
                        "update" => self.keeps_status_on_update = true,
                        _ => return Err(stream(&piece)),
                    }
                }
            }
            (Form::Hook, Argument::Value(value)) => drop(self.hooks.insert(name, parse(value)?)),
            (Form::Remote, Argument::Value(value)) => {
                // With quotes it is still clear what was meant, which saves the user a second round of errors.
                self.remote = parse_maybe_quoted(value).ok();
                parse::<Type>(value)?;
            }
            (Form::Crate, Argument::Value(value)) => self.crate_path = Some(parse_maybe_quoted(value)?),
            (_, Argument::None) => return Err(word.to_token_stream()),
            (_, Argument::List(list)) => return Err(list.to_token_stream()),
            (_, Argument::Value(value)) => return Err(quote!(#word = #value)),
            (_, Argument::Stray(tokens)) => return Err(tokens.clone()),
        }
        Ok(())
    }

    fn paths_of(&mut self, option: &str) -> &mut Vec<Path> {
        match option {
            "tracks" => &mut self.tracks,
            "ignores" => &mut self.ignores,
            "immutable" => &mut self.immutable,
            "status" => &mut self.status,
            _ => &mut self.status_writes,
        }
    }
}

fn look_up(attribute: &str, word: &Ident, on_field: bool, errors: &Errors) -> Option<(&'static str, Form)> {
    let fits_here = |form: Form| !on_field || form.goes_on_fields();
    match OPTIONS.iter().find(|(_, name, _)| word == name) {
        Some((home, name, _)) if *home != attribute => {
            errors.fail(word, format!("`{name}` belongs in `#[{home}(...)]`"))
        }
        Some((_, name, form)) if !fits_here(*form) => {
            errors.fail(word, format!("`{name}` applies to the whole object; move it from this field to the struct"))
        }
        Some((_, name, form)) => Some((name, *form)),
        None if word == "namespaced" => {
            errors.fail(word, "remove `namespaced`: it is the default, and `#[strategy(cluster_scoped)]` its opposite")
        }
        None => {
            let known = OPTIONS.iter().filter(|(home, _, form)| *home == attribute && fits_here(*form));
            let hint = suggestion(&word.to_string(), &known.map(|(_, name, _)| *name).collect::<Vec<_>>());
            errors.fail(word, format!("unknown option `{word}` of `#[{attribute}]`; {hint}"))
        }
    }
}

fn non_empty(list: &Group) -> Result<Vec<Vec<TokenTree>>, TokenStream> {
    Some(split(list.stream())).filter(|pieces| !pieces.is_empty()).ok_or_else(|| list.to_token_stream())
}

fn parse<T: Parse>(tokens: &TokenStream) -> Result<T, TokenStream> {
    syn::parse2(tokens.clone()).map_err(|_| tokens.clone())
}

fn parse_maybe_quoted<T: Parse>(tokens: &TokenStream) -> Result<T, TokenStream> {
    parse::<LitStr>(tokens).map_or_else(|_| parse(tokens), |text| text.parse().map_err(|_| tokens.clone()))
}
