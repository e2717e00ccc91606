//! Reads `#[generation(..)]` and `#[strategy(..)]`, without yet asking whether they make sense together.

use std::collections::BTreeMap;

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, ExprPath, LitStr, Meta, Type, parse::Parse};

use crate::{
    errors::Errors,
    keyword::{Flag, Hook, Keyword, RuleForm},
    path::{Path, Step, is_rest},
    rule::{Key, Rule},
    tokens::{Argument, Setting, split, stream},
};

#[derive(Clone)]
pub struct Gated {
    pub gate: ExprPath,
    /// Counts the `gate` options of a type.
    pub attribute: usize,
    pub path: Path,
}

/// The tags of a struct or a variant, and of its fields.
#[derive(Clone, Default)]
pub struct Tags {
    pub tracks: Vec<Path>,
    pub ignores: Vec<Path>,
    pub keys: Vec<Key>,
    pub rules: Vec<Rule>,
    pub gates: Vec<Gated>,
}

/// What is said about the type as a whole.
#[derive(Default)]
pub struct Options {
    /// The first use of each option, even a malformed one.
    pub given: BTreeMap<Keyword, Ident>,
    pub tracks_rest: bool,
    pub is_part: bool,
    pub status: Vec<Path>,
    pub status_writes: Vec<Path>,
    pub keeps_status_on_create: bool,
    pub keeps_status_on_update: bool,
    pub hooks: BTreeMap<Hook, ExprPath>,
    pub remote: Option<Type>,
    pub crate_path: Option<syn::Path>,
}

/// What a field says about the part that it may hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Holding {
    #[default]
    Unsaid,
    Part,
    Opaque,
}

pub fn is_ours(attr: &Attribute) -> bool {
    attr.path().is_ident("generation") || attr.path().is_ident("strategy")
}

impl Options {
    pub fn has(&self, keyword: Keyword) -> bool {
        self.given.contains_key(&keyword)
    }

    pub fn has_flag(&self, flag: Flag) -> bool {
        self.has(Keyword::Flag(flag))
    }

    /// Whether only what `tracks` names is tracked.
    pub fn is_selective(&self) -> bool {
        self.has(Keyword::Tracks) && !self.tracks_rest
    }

    pub fn tracks_nothing(&self) -> bool {
        self.has_flag(Flag::NoGeneration) || self.has_flag(Flag::Constant)
    }
}

pub struct Reader<'a> {
    pub options: &'a mut Options,
    pub tags: &'a mut Tags,
    /// The field whose attributes are read. Empty for a struct or a variant.
    pub base: &'a [Step],
    pub errors: &'a Errors,
}

/// What the options so far have said, beside tags.
#[derive(Default)]
struct Said {
    holding: Holding,
    message: Option<LitStr>,
}

impl Reader<'_> {
    pub fn read<'a>(mut self, attrs: impl IntoIterator<Item = &'a Attribute>) -> Holding {
        let mut said = Said::default();
        for attr in attrs.into_iter().filter(|attr| is_ours(attr)) {
            let (attribute, example) = match (attr.path().is_ident("generation"), self.base.is_empty()) {
                (true, true) => ("generation", "tracks(spec)"),
                (true, false) => ("generation", "tracks"),
                (false, true) => ("strategy", "immutable(spec.field)"),
                (false, false) => ("strategy", "immutable"),
            };
            let pieces = if let Meta::List(list) = &attr.meta { split(list.tokens.clone()) } else { Vec::new() };
            if pieces.is_empty() {
                self.errors.add(&attr.meta, format!("give an option in parentheses, like `#[{attribute}({example})]`"));
            }
            let before = (self.tags.rules.len(), self.tags.keys.len(), self.errors.count());
            for piece in pieces {
                match Setting::read(&piece) {
                    Some(setting) => self.read_option(attribute, &setting, &mut said),
                    None => {
                        self.errors.add(stream(&piece), format!("expected an option, like `#[{attribute}({example})]`"))
                    }
                }
            }
            if let Some(message) = said.message.take() {
                self.give_message(&message, before);
            }
        }
        said.holding
    }

    /// To the rules and keys that came after the first ones.
    fn give_message(&mut self, message: &LitStr, (rules, keys, errors): (usize, usize, usize)) {
        let rules = self.tags.rules[rules..].iter_mut().map(|rule| &mut rule.message);
        let mut places = rules.chain(self.tags.keys[keys..].iter_mut().map(|key| &mut key.message)).peekable();
        if places.peek().is_none() && self.errors.count() == errors {
            self.errors.add(message, "`message` is the text of the rules in its own attribute, and this has none; write `#[strategy(immutable, message = \"..\")]`");
        }
        places.for_each(|place| *place = Some(message.clone()));
    }

    fn read_option(&mut self, attribute: &str, setting: &Setting, said: &mut Said) {
        let (word, on_field) = (&setting.name, !self.base.is_empty());
        let Some(keyword) = Keyword::look_up(attribute, word, on_field, self.errors) else { return };
        let is_repeated = match keyword {
            Keyword::Message => said.message.is_some(),
            _ => self.options.has(keyword) && !keyword.goes_on_fields(),
        };
        if is_repeated {
            return self.errors.add(word, format!("`{word}` is given twice; remove one"));
        }
        self.options.given.entry(keyword).or_insert_with(|| word.clone());
        if let Err(at) = self.read_argument(keyword, setting, said) {
            self.errors.add(at, format!("write {}", keyword.example(word, on_field)));
        }
    }

    /// Fails with the tokens that do not fit the option's form.
    fn read_argument(&mut self, keyword: Keyword, setting: &Setting, said: &mut Said) -> Result<(), TokenStream> {
        let (word, base, errors) = (&setting.name, self.base, self.errors);
        let read = |base, pieces: &[Vec<TokenTree>]| {
            pieces.iter().filter_map(|it| Path::read(base, it, errors)).collect::<Vec<_>>()
        };
        let this_field = || match base {
            [] => Err(setting.misfit()),
            steps => Ok(Path { steps: steps.to_vec(), tokens: word.to_token_stream() }),
        };
        let paths = || match &setting.argument {
            Argument::None => Ok(vec![this_field()?]),
            _ => Ok::<_, TokenStream>(read(base, &setting.pieces()?)),
        };
        match keyword {
            Keyword::Tracks if base.is_empty() => {
                let mut pieces = setting.pieces()?;
                self.options.tracks_rest |= pieces.extract_if(.., |piece| is_rest(piece)).count() > 0;
                self.tags.tracks.extend(read(base, &pieces));
            }
            Keyword::Tracks => self.tags.tracks.extend(paths()?),
            Keyword::Ignores => self.tags.ignores.extend(paths()?),
            Keyword::Status => self.options.status.extend(paths()?),
            Keyword::StatusWrites => self.options.status_writes.extend(paths()?),
            Keyword::Key => self.tags.keys.extend(Key::group(base, read(base, &setting.pieces()?), errors)),
            Keyword::Rule(form @ (RuleForm::Unchanging | RuleForm::OnChange)) => {
                self.tags.rules.extend(paths()?.into_iter().map(|path| Rule::new(word, form, vec![path])));
            }
            Keyword::Rule(RuleForm::Bound) => {
                let (paths, value) = match &setting.argument {
                    Argument::ListAndValue(list, value) => (read(base, &non_empty(list)?), value),
                    _ => (vec![this_field()?], setting.value()?),
                };
                self.tags.rules.extend(paths.into_iter().filter_map(|path| Rule::bound(word, path, value, errors)));
            }
            Keyword::Rule(form @ RuleForm::Choice) => {
                self.tags.rules.push(Rule::new(word, form, read(base, &setting.pieces()?)))
            }
            Keyword::Rule(form @ RuleForm::Siblings) => {
                let field = this_field()?;
                let siblings = read(field.parent(), &setting.pieces()?);
                self.tags.rules.extend(siblings.into_iter().map(|it| Rule::new(word, form, vec![field.clone(), it])));
            }
            Keyword::Gate => {
                let pieces = setting.pieces()?;
                let gate: ExprPath = parse(&stream(&pieces[0]))?;
                let paths = if pieces.len() == 1 { vec![this_field()?] } else { read(base, &pieces[1..]) };
                let attribute = self.tags.gates.last().map_or(0, |last| last.attribute + 1);
                self.tags.gates.extend(paths.into_iter().map(|path| Gated { gate: gate.clone(), attribute, path }));
            }
            Keyword::Message => {
                // Kubernetes takes no other.
                let is_one_line =
                    |text: &LitStr| !text.value().trim().is_empty() && !text.value().contains(['\n', '\r']);
                said.message = Some(parse(setting.value()?).ok().filter(is_one_line).ok_or_else(|| setting.misfit())?);
            }
            Keyword::Part | Keyword::Opaque => {
                setting.alone()?;
                if said.holding != Holding::Unsaid {
                    errors.add(word, "a field is either a `part` or `opaque`; remove one");
                }
                said.holding = if keyword == Keyword::Part { Holding::Part } else { Holding::Opaque };
            }
            Keyword::Flag(_) => setting.alone()?,
            Keyword::KeepStatus => {
                for piece in setting.pieces()? {
                    match stream(&piece).to_string().as_str() {
                        "create" => self.options.keeps_status_on_create = true,
                        "update" => self.options.keeps_status_on_update = true,
                        _ => return Err(stream(&piece)),
                    }
                }
            }
            Keyword::Hook(hook) => drop(self.options.hooks.insert(hook, parse(setting.value()?)?)),
            Keyword::Remote => {
                // With quotes it is still clear what was meant, which saves the user a second round of errors.
                self.options.remote = parse_maybe_quoted(setting.value()?).ok();
                parse::<Type>(setting.value()?)?;
            }
            Keyword::Crate => self.options.crate_path = Some(parse_maybe_quoted(setting.value()?)?),
        }
        Ok(())
    }
}

/// Each fails with the tokens that stand in place of what it wants.
impl Setting {
    fn misfit(&self) -> TokenStream {
        let word = &self.name;
        match &self.argument {
            Argument::None => word.to_token_stream(),
            Argument::List(list) => list.to_token_stream(),
            Argument::Value(value) => quote!(#word = #value),
            Argument::ListAndValue(list, value) => quote!(#list = #value),
            Argument::Stray(tokens) => tokens.clone(),
        }
    }

    fn alone(&self) -> Result<(), TokenStream> {
        if let Argument::None = self.argument { Ok(()) } else { Err(self.misfit()) }
    }

    fn value(&self) -> Result<&TokenStream, TokenStream> {
        if let Argument::Value(value) = &self.argument { Ok(value) } else { Err(self.misfit()) }
    }

    fn pieces(&self) -> Result<Vec<Vec<TokenTree>>, TokenStream> {
        if let Argument::List(list) = &self.argument { non_empty(list) } else { Err(self.misfit()) }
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
