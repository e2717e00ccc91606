//! An object as rules read it, and how its values find their stored counterparts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::VariantTest;
use crate::FieldPath;
use crate::equality::{Form, Tape, Tree, WireStep, numbered};
use crate::order::{InsertAll, Order};

/// An object as the strategy compares it, and as it was written. Both keep the order of every list.
pub(crate) struct Reading([Tape; 2]);

impl Reading {
    pub(crate) fn forms(exact: bool) -> [Form; 2] {
        [exact, true].map(|exact| Form { keeps_order: true, ..Form::comparing(exact) })
    }

    /// Takes a tape in each of the [`forms`](Self::forms).
    pub(crate) fn new(compared: Tape, written: Tape) -> Self {
        Self([compared, written])
    }
}

/// Calls `then` with the roots of the two objects.
pub(super) fn with_roots(new: &Reading, old: Option<&Reading>, then: &mut dyn FnMut(Pair)) {
    let (new, old) = (Trees::of(new), old.map(Trees::of));
    then(Pair { new: new.root(), old: old.as_ref().map(Trees::root).unwrap_or_default() })
}

struct Trees<'a> {
    /// Unless it is as written.
    compared: Option<Option<Tree<'a>>>,
    written: Option<Tree<'a>>,
}

impl<'a> Trees<'a> {
    fn of(Reading([compared, written]): &'a Reading) -> Self {
        Self { compared: (!compared.equals(written)).then(|| compared.tree()), written: written.tree() }
    }

    fn root(&self) -> RuleValue<'_> {
        RuleValue { compared: self.compared.as_ref().unwrap_or(&self.written).as_ref(), written: self.written.as_ref() }
    }
}

/// One value of an object, which may be absent.
#[derive(Clone, Copy, Default)]
pub(super) struct RuleValue<'a> {
    compared: Option<&'a Tree<'a>>,
    written: Option<&'a Tree<'a>>,
}

impl<'a> RuleValue<'a> {
    fn follow(self, step: impl Fn(&'a Tree<'a>) -> Option<&'a Tree<'a>>) -> Self {
        Self { compared: self.compared.and_then(&step), written: self.written.and_then(&step) }
    }

    fn entry(self, name: &str) -> Self {
        self.follow(|tree| tree.entries()?.get(name))
    }

    /// A null item is as good as none, unlike a key whose value is null.
    fn item(self, index: Option<usize>) -> Self {
        self.follow(|tree| tree.item(index?).filter(|item| !item.is_null()))
    }

    fn length(self) -> usize {
        self.written.map_or(0, Tree::length)
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        self.written.and_then(Tree::entries).into_iter().flat_map(|entries| entries.keys().copied())
    }

    /// The value at a path that has no `[..]`.
    pub(super) fn at(self, path: &[WireStep]) -> Self {
        path.iter().fold(self, |node, step| match step {
            WireStep::Field(name) | WireStep::Key(name) if node.length() > 0 => node.item(name.parse().ok()),
            WireStep::Field(name) | WireStep::Key(name) => node.entry(name),
            WireStep::Each => Self::default(),
        })
    }

    pub(super) fn is_there(self) -> bool {
        self.written.is_some_and(|tree| !tree.is_null())
    }

    pub(super) fn is_set(self) -> bool {
        match self.written {
            Some(Tree::List(_) | Tree::Set(_) | Tree::Keyed(_)) => self.length() > 0,
            Some(Tree::Map(entries)) => !entries.is_empty(),
            _ => self.is_there(),
        }
    }

    pub(super) fn json(self) -> Option<Value> {
        self.written.map(Tree::json)
    }

    pub(super) fn passes(self, test: VariantTest) -> bool {
        let has_all = |names: &[&str]| names.iter().all(|name| self.entry(name).is_there());
        match test {
            VariantTest::Tagged { tag, variant } => self.entry(tag).json().is_some_and(|name| name == variant),
            VariantTest::HasAll(names) => matches!(self.written, Some(Tree::Struct(_))) && has_all(names),
            VariantTest::LacksOne(names) => !has_all(names),
        }
    }

    /// The index and the key of each item of a keyed list whose key an earlier item has.
    pub(super) fn repeated_keys(self) -> Vec<(usize, Value)> {
        let items = self.written.map(Tree::by_key).unwrap_or_default().into_iter();
        let mut repeated: Vec<_> =
            items.filter(|((_, earlier), _)| *earlier > 0).map(|((key, _), at)| (at, key.json())).collect();
        repeated.order_by_key(|(index, _)| *index);
        repeated
    }

    /// All that lies at `path`, in a form that is equal for equal values.
    fn contents(self, path: &[WireStep]) -> Vec<Tree<'a>> {
        let mut found = Vec::new();
        Pair { new: self, old: self }.each_at(path, &mut Location::default(), &mut |pair, _| {
            found.extend(pair.new.compared.map(Tree::sorted));
        });
        found
    }
}

/// One step to a value. They sort as the values stand in a sorted object.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subscript {
    Index(usize),
    Field(String),
    Key(String),
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location(pub(super) Vec<Subscript>);

impl Location {
    pub(super) fn path(&self) -> FieldPath {
        self.0.iter().fold(FieldPath::default(), |path, subscript| match subscript {
            Subscript::Index(index) => path.index(*index),
            Subscript::Field(name) => path.field(name),
            Subscript::Key(key) => path.key(key),
        })
    }

    pub(super) fn below(&mut self, subscript: Subscript, then: impl FnOnce(&mut Self)) {
        self.0.push(subscript);
        then(self);
        self.0.pop();
    }
}

/// A value of the new object, and its stored counterpart.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) new: RuleValue<'a>,
    pub(super) old: RuleValue<'a>,
}

impl<'a> Pair<'a> {
    pub(super) fn at(self, path: &[WireStep]) -> Self {
        Self { new: self.new.at(path), old: self.old.at(path) }
    }

    fn either(self) -> Option<&'a Tree<'a>> {
        [self.new, self.old].into_iter().find(|node| node.is_there())?.written
    }

    pub(super) fn is_unchanged(self) -> bool {
        let (new, old) = (self.new.compared, self.old.compared);
        new == old || new.map(Tree::sorted) == old.map(Tree::sorted)
    }

    pub(super) fn is_written_alike(self) -> bool {
        self.new.written.map(Tree::sorted) == self.old.written.map(Tree::sorted)
    }

    /// Whether it is a list whose items have no key.
    pub(super) fn lacks_key(self) -> bool {
        matches!(self.either(), Some(Tree::List(_) | Tree::Set(_)))
    }

    pub(super) fn keeps_items(self) -> bool {
        match (self.new.compared, self.old.compared) {
            (Some(Tree::List(new)), Some(Tree::List(old))) => {
                new.len() >= old.len() && new.iter().zip(old).all(|(new, old)| new.sorted() == old.sorted())
            }
            (Some(Tree::Set(new)), Some(Tree::Set(old))) => {
                let members: BTreeSet<_> = new.iter().map(Tree::sorted).insert_all();
                old.iter().all(|member| members.contains(&member.sorted()))
            }
            (Some(Tree::Keyed(new)), Some(Tree::Keyed(old))) => {
                let keys: BTreeSet<_> = new.iter().map(|(key, _)| key).insert_all();
                old.iter().all(|(key, _)| keys.contains(key))
            }
            (Some(Tree::Map(new) | Tree::Struct(new)), Some(Tree::Map(old) | Tree::Struct(old))) => {
                old.keys().all(|key| new.contains_key(key))
            }
            _ => false,
        }
    }

    /// The values that one step leads to, on either side. The members of a set pair up by what they hold at `rest`.
    pub(super) fn children(self, step: &WireStep, rest: &[WireStep]) -> Vec<(Subscript, Self)> {
        let entry = |name: &str| {
            let is_key = self.either().map_or(matches!(step, WireStep::Key(_)), |tree| matches!(tree, Tree::Map(_)));
            let subscript = if is_key { Subscript::Key } else { Subscript::Field };
            (subscript(name.to_owned()), Self { new: self.new.entry(name), old: self.old.entry(name) })
        };
        let item = |[new, old]: [Option<usize>; 2]| {
            (Subscript::Index(new.or(old).unwrap_or(0)), Self { new: self.new.item(new), old: self.old.item(old) })
        };
        let sides = [self.new, self.old];
        match (step, self.either()) {
            (WireStep::Key(index), Some(Tree::List(_))) => vec![item([index.parse().ok(); 2])],
            (WireStep::Field(name) | WireStep::Key(name), _) => vec![entry(name)],
            (WireStep::Each, Some(Tree::Keyed(_))) => {
                let [new, old] = sides.map(|side| side.written.map(Tree::by_key).unwrap_or_default());
                let by_index: BTreeMap<_, _> =
                    new.iter().map(|(key, index)| (*index, old.get(key).copied())).insert_all();
                by_index.into_iter().map(|(new, old)| item([Some(new), old])).collect()
            }
            (WireStep::Each, Some(Tree::Set(_))) => {
                let contents =
                    |side: RuleValue<'a>| (0..side.length()).map(move |at| side.item(Some(at)).contents(rest));
                let indexes = sides.map(|side| numbered(contents(side)));
                let all: BTreeSet<_> = indexes.iter().flat_map(BTreeMap::keys).insert_all();
                all.into_iter().map(|held| item(indexes.each_ref().map(|side| side.get(held).copied()))).collect()
            }
            (WireStep::Each, Some(Tree::List(_))) => {
                (0..self.new.length().max(self.old.length())).map(|index| item([Some(index); 2])).collect()
            }
            (WireStep::Each, _) => sides
                .into_iter()
                .flat_map(RuleValue::names)
                .insert_all::<BTreeSet<_>>()
                .into_iter()
                .map(entry)
                .collect(),
        }
    }

    /// Visits the values at a path, absent ones too. In a keyed list it visits the items that both sides have: to add or
    /// remove one changes no item.
    pub(super) fn each_at(self, path: &[WireStep], at: &mut Location, visit: &mut dyn FnMut(Self, &Location)) {
        let Some((step, rest)) = path.split_first() else { return visit(self, at) };
        let is_keyed = matches!(self.either(), Some(Tree::Keyed(_)));
        for (subscript, child) in self.children(step, rest) {
            if !is_keyed || child.old.is_there() {
                at.below(subscript, |at| child.each_at(rest, at, visit));
            }
        }
    }
}
