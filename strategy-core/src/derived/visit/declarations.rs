//! The tags of a root and of all its parts, at their places on the wire.

use std::ops::Range;

use super::declare::declare;
use crate::Gate;
use crate::derived::idle::IdleTag;
use crate::derived::model::{Representation, Tracking, Variant};
use crate::derived::probe::Identity;
use crate::derived::resolve::{Certainty, Flattened, Resolved};
use crate::derived::summary::Summary;
use crate::derived::tracked::{Declared, TrackedByDefault};
use crate::derived::trail::{Name, Step, Trail};
use crate::equality::{Pairing, Selection, WireStep};
use crate::rules::tags::{Reads, RuleTag, SHORT_QUANTITY};
use crate::rules::{Content, KeyedList, Operand, Rule, Scope, VariantTest};

/// Which tags are collected, beside keys.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Purpose {
    /// What is tracked in one object.
    #[default]
    Selection,
    /// What is tracked in any object, for people to read.
    Overview,
    Rules,
    Gates,
}

impl Purpose {
    pub(super) fn is_tracking(self) -> bool {
        matches!(self, Self::Selection | Self::Overview)
    }

    pub(super) fn tags(self) -> u8 {
        Summary::KEYS
            | match self {
                Self::Selection | Self::Overview => Summary::TRACKS | Summary::IGNORES,
                Self::Rules => Summary::RULES_ON_CHANGES | Summary::RULES_ON_VALUES,
                Self::Gates => Summary::GATES,
            }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Selects {
    Tracks,
    /// A part leaves a field out by tracking others.
    LeavesOut,
    Ignores,
    Status,
}

/// The fields of one `gate` attribute.
pub(crate) struct GatedField {
    pub(crate) gate: Gate,
    pub(crate) paths: Vec<Vec<WireStep>>,
    attribute: (usize, Vec<WireStep>),
}

pub(super) struct PartType {
    pub(super) name: &'static str,
    pub(super) required: Option<&'static [&'static str]>,
    pub(super) varies: bool,
    pub(super) is_spec: bool,
}

/// The type whose tags are being collected.
#[derive(Default)]
struct Owner {
    type_name: &'static str,
    /// Whether it is the root or its kube spec.
    is_root: bool,
    /// The lengths of the scope's path and tests outside the variant at hand.
    outside_variant: (usize, usize),
    /// What the untagged variants so far require. Serde takes the first that fits.
    earlier_variants: Vec<&'static [&'static str]>,
    tracked_paths: Vec<Vec<WireStep>>,
}

#[derive(Default)]
pub(crate) struct Declarations {
    pub(super) purpose: Purpose,
    scope: Scope,
    owners: Vec<Owner>,

    /// What is tracked, or what the rules read.
    pub(crate) selection: Selection,
    /// What is tracked, and what is subtracted from that. Only in an overview.
    pub(in crate::derived) overview: [Vec<Vec<WireStep>>; 2],
    pub(crate) keyed: Vec<KeyedList>,
    /// The keyed lists of the samples, with their keys.
    pub(super) keyed_samples: Vec<(Identity, Selection)>,
    /// The lists and sets that a tag steps into, and whether it does so by a path.
    lists: Vec<(Vec<WireStep>, Content, bool)>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) gated: Vec<GatedField>,

    pub(crate) idle: Vec<IdleTag>,
    /// Other samples could give other declarations.
    pub(crate) depends_on_samples: bool,
    /// A field that no sample has, so that its tag is missing or incomplete.
    pub(crate) unnamed: Option<Vec<WireStep>>,
}

/// Whether `path` leads to or into a value at `start`.
fn passes(path: &[WireStep], start: &[WireStep]) -> bool {
    path.len() >= start.len() && path.iter().zip(start).all(|(a, b)| a.meets(b))
}

impl Declarations {
    pub(crate) fn of<S: Declared + ?Sized>(purpose: Purpose, samples: &[&S::Object]) -> Self {
        let mut declarations = Self::new(purpose, S::BY_DEFAULT);
        if !(purpose.is_tracking() && matches!(S::BY_DEFAULT, TrackedByDefault::Never)) {
            declare::<S::Tagged>(samples, &mut declarations);
        }
        declarations.finish();
        declarations
    }

    fn new(purpose: Purpose, by_default: TrackedByDefault) -> Self {
        let mut declarations =
            Self { purpose, owners: vec![Owner { is_root: true, ..Owner::default() }], ..Self::default() };
        if let (true, TrackedByDefault::AllBut(fields)) = (purpose.is_tracking(), by_default) {
            declarations.selection.set(&[], true, 0);
            fields.iter().for_each(|field| declarations.selection.set(&[WireStep::Field((*field).into())], false, 0));
        }
        declarations
    }

    pub(super) fn is_at_root(&self) -> bool {
        self.owners.len() == 1
    }

    fn absolute(&self, path: &[WireStep]) -> Vec<WireStep> {
        [&self.scope.path, path].concat()
    }

    fn add_idle(&mut self, field: &[WireStep], is_error: bool, cause: String) {
        self.idle.push(IdleTag { field: WireStep::spell(field), cause, is_error });
    }

    /// Resolves some steps of a tag's path, and notes how sure that is.
    fn resolve(&mut self, trail: &Trail, steps: Range<usize>, end: Flattened, is_error: bool) -> Resolved {
        let resolved = trail.resolve(steps, end);
        self.depends_on_samples |= resolved.certainty != Certainty::Always;
        if resolved.paths.is_empty() {
            let field = self.absolute(&trail.guess(0..trail.steps.len()));
            if let Certainty::NeverWritten(_) = resolved.certainty {
                let name = trail.guess(0..trail.steps.len());
                let cause =
                    format!("serde does not write {}; remove the tag, or the `#[serde(skip)]`", WireStep::spell(&name));
                self.add_idle(&field, is_error, cause);
            }
            self.unnamed.get_or_insert(field);
        }
        resolved
    }

    fn note_lists(&mut self, trail: &Trail, is_path: bool) {
        for (list, content) in trail.lists() {
            self.lists.push((self.absolute(&list), content, is_path));
        }
    }

    /// Calls `declare` for the parts at the end of a link, with the range of the samples that it is for.
    pub(super) fn in_parts(
        &mut self,
        trail: &Trail,
        part: &PartType,
        samples: usize,
        declare: &dyn Fn(Range<usize>, &mut Self),
    ) {
        self.note_lists(trail, false);
        let is_flattened = trail.steps.first() == Some(&Step::Field(Name::Flattened));
        let has_items = trail.steps.iter().any(|step| matches!(step, Step::Each(_)));
        let is_recursive = self.owners.iter().any(|owner| owner.type_name == part.name);
        let scopes = if has_items && (is_flattened || (part.varies && self.purpose == Purpose::Selection)) {
            self.depends_on_samples = true;
            (0..samples).filter_map(|index| Some((trail.path_of(index)?, index..index + 1))).collect()
        } else if is_recursive && samples == 0 {
            self.depends_on_samples = true;
            Vec::new()
        } else {
            vec![(trail.resolve(0..trail.steps.len(), Flattened::ItsHolder).paths.concat(), 0..samples)]
        };
        for (path, samples) in scopes {
            let outside = (self.scope.path.len(), self.scope.variants.len());
            self.scope.path.extend(path);
            if let Some(required) = part.required.filter(|_| is_flattened && trail.passes_option && !has_items) {
                self.add_test(VariantTest::HasAll(required));
            }
            self.owners.push(Owner {
                type_name: part.name,
                is_root: part.is_spec && self.is_at_root(),
                ..Owner::default()
            });
            declare(samples, self);
            self.owners.pop();
            self.return_to(outside);
        }
    }

    fn add_test(&mut self, test: VariantTest) {
        self.scope.variants.push((self.scope.path.len(), test));
    }

    fn return_to(&mut self, (steps, tests): (usize, usize)) {
        self.scope.path.truncate(steps);
        self.scope.variants.truncate(tests);
    }

    pub(super) fn enter(&mut self, Variant { name, representation }: Variant, is_sampled: bool) -> bool {
        if self.purpose == Purpose::Selection && !matches!(representation, Representation::External) {
            self.depends_on_samples = true;
            if !is_sampled {
                return false;
            }
        }
        let Some(owner) = self.owners.last_mut() else { return false };
        owner.outside_variant = (self.scope.path.len(), self.scope.variants.len());
        match representation {
            Representation::External => self.scope.path.push(WireStep::Field(name.into())),
            Representation::Internal { tag } => self.add_test(VariantTest::Tagged { tag, variant: name }),
            Representation::Adjacent { tag, content } => {
                self.add_test(VariantTest::Tagged { tag, variant: name });
                self.scope.path.push(WireStep::Field(content.into()));
            }
            Representation::Untagged { required } => {
                let earlier = owner.earlier_variants.iter().copied().map(VariantTest::LacksOne);
                let tests: Vec<_> = earlier.chain(required.map(VariantTest::HasAll)).collect();
                owner.earlier_variants.extend(required.filter(|names| !names.is_empty()));
                tests.into_iter().for_each(|test| self.add_test(test));
            }
        }
        true
    }

    pub(super) fn leave(&mut self) {
        if let Some(outside) = self.owners.last().map(|owner| owner.outside_variant) {
            self.return_to(outside);
        }
    }

    /// What a field's own tag says comes before the tags of the parts in it, which refine that.
    pub(super) fn before_parts(&mut self, tracking: Tracking, field: Option<&Trail>) {
        match (tracking, field) {
            (Tracking::Tracked, Some(field)) => self.select(Selects::Tracks, field),
            // A root that tracks named fields starts from none.
            (Tracking::Untracked, Some(field)) if !self.is_in_root() => self.select(Selects::LeavesOut, field),
            _ => {}
        }
    }

    /// But `ignores` overrules them.
    pub(super) fn after_parts(&mut self, tracking: Tracking, field: Option<&Trail>) {
        if let (Tracking::Ignored, Some(field)) = (tracking, field) {
            self.select(Selects::Ignores, field);
        }
    }

    fn is_in_root(&self) -> bool {
        self.owners.last().is_some_and(|owner| owner.is_root)
    }

    pub(super) fn select(&mut self, selects: Selects, trail: &Trail) {
        let is_selected = selects == Selects::Tracks;
        let Resolved { paths, certainty } = self.resolve(trail, 0..trail.steps.len(), Flattened::ItsKeys, false);
        // A part counts for being there if its holder tracks it. What a path only passes through does not.
        let kept = if self.is_in_root() { 0 } else { self.scope.path.len() + 1 };
        let written = || self.absolute(&trail.guess(0..trail.steps.len()));
        let (overview, field) = (self.purpose == Purpose::Overview && selects != Selects::Status, written());
        match certainty {
            Certainty::Always => {}
            Certainty::InSamples(parent) | Certainty::NeverWritten(parent) => {
                self.selection.set_unnamed_field(&self.absolute(&parent), is_selected, kept);
            }
            // Err on the side of seeing a change.
            Certainty::Within if is_selected => {}
            Certainty::Within => {
                let name = WireStep::spell(&trail.guess(0..trail.steps.len()));
                let cause = format!("custom serialization hides where {name} is written, so it stays tracked");
                return self.add_idle(&field, false, cause);
            }
        }
        if overview && (is_selected || (selects == Selects::Ignores && self.selection.reaches(&field))) {
            self.overview[usize::from(!is_selected)].push(field);
        }
        self.note_lists(trail, true);
        for path in paths {
            self.set(self.absolute(&path), selects, kept);
        }
    }

    fn set(&mut self, path: Vec<WireStep>, selects: Selects, kept: usize) {
        self.selection.set(&path, selects == Selects::Tracks, kept);
        // The members of a set may come in another order when only what is left out changes.
        for (set, content, is_path) in &mut self.lists {
            *is_path |= *content == Content::Set && path.len() > set.len() && passes(&path, set);
        }
        let holders = self.owners.len().saturating_sub(usize::from(selects != Selects::LeavesOut));
        match selects {
            Selects::Tracks => {
                self.owners.last_mut().into_iter().for_each(|owner| owner.tracked_paths.push(path.clone()))
            }
            _ if self.is_in_root() => {}
            // A part never untracks a field that its holder names.
            _ => {
                let named = self.owners[..holders].iter().flat_map(|owner| &owner.tracked_paths);
                for tracked in named.filter(|tracked| tracked.len() > self.scope.path.len() && passes(tracked, &path)) {
                    self.selection.set(&[&path, &tracked[path.len()..]].concat(), true, usize::MAX);
                }
            }
        }
    }

    pub(super) fn key(&mut self, fields: &[Trail], message: Option<&'static str>) {
        let Some(first) = fields.first() else { return };
        let mut key = Vec::new();
        for trail in fields {
            key.extend(self.resolve(trail, trail.mark + 1..trail.steps.len(), Flattened::ItsKeys, true).paths);
        }
        let samples = first.samples.get(first.mark).into_iter().flatten().filter_map(|sample| sample.identities.last());
        self.keyed_samples.extend(samples.map(|list| (*list, Selection::of(key.iter().map(Vec::as_slice)))));
        for path in self.resolve(first, 0..first.mark, Flattened::ItsHolder, true).paths {
            let scope = Scope { path: self.absolute(&path), ..self.scope.clone() };
            self.keyed.push(KeyedList { scope, key: key.clone(), message });
        }
    }

    pub(super) fn rule(&mut self, tag: RuleTag, operands: &[(Trail, Content)], message: Option<&'static str>) {
        let Some((first, _)) = operands.first() else { return };
        let is_error = tag.reads != Reads::EachField || !self.is_in_root();
        self.note_lists(first, true);
        let mut read = |(trail, content): &(Trail, Content)| {
            let steps = trail.mark..trail.steps.len();
            let paths = self.resolve(trail, steps.clone(), Flattened::ItsKeys, is_error).paths;
            let name = match &paths[..] {
                [_, _, ..] => paths.iter().map(|path| WireStep::spell(path).to_string()).collect::<Vec<_>>().join("|"),
                _ => WireStep::spell(&trail.guess(steps)).to_string(),
            };
            Operand { paths, name, content: *content }
        };
        let operands: Vec<_> = operands.iter().map(&mut read).collect();
        for start in self.resolve(first, 0..first.mark, Flattened::ItsHolder, is_error).paths {
            if tag.reads == Reads::EachField {
                for (operand, path) in
                    operands.iter().flat_map(|operand| operand.paths.iter().map(move |it| (operand, it)))
                {
                    self.add_rule(tag, &start, vec![Operand { paths: vec![path.clone()], ..operand.clone() }], message);
                }
            } else {
                self.add_rule(tag, &start, operands.clone(), message);
            }
            let quantities = operands.iter().filter(|it| it.content == Content::Quantity && tag.reads == Reads::Values);
            for (operand, path) in quantities.flat_map(|operand| operand.paths.iter().map(move |it| (operand, it))) {
                let whole = Operand { paths: vec![Vec::new()], ..operand.clone() };
                self.add_rule(SHORT_QUANTITY, &[&start[..], path].concat(), vec![whole], None);
            }
        }
    }

    fn add_rule(&mut self, tag: RuleTag, start: &[WireStep], operands: Vec<Operand>, message: Option<&'static str>) {
        let mut demand = (tag.demand)(&operands, tag.constant);
        demand.message = message.map_or(demand.message, str::to_owned);
        let (scope, through) = if tag.is_on_changes {
            (self.scope.clone(), start.to_vec())
        } else {
            (Scope { path: self.absolute(start), ..self.scope.clone() }, Vec::new())
        };
        self.rules.push(Rule {
            tag: tag.name,
            scope,
            through,
            operands,
            blames_operand: tag.reads != Reads::Choice,
            demand,
        });
    }

    pub(super) fn gate(&mut self, gate: Gate, attribute: usize, trail: &Trail) {
        let paths = self.resolve(trail, 0..trail.steps.len(), Flattened::ItsKeys, false).paths;
        let (paths, attribute) =
            (paths.iter().map(|path| self.absolute(path)).collect(), (attribute, self.scope.path.clone()));
        match self.gated.last_mut().filter(|last| last.attribute == attribute && last.gate == gate) {
            Some(last) => last.paths.extend(paths),
            None => self.gated.push(GatedField { gate, paths, attribute }),
        }
    }

    pub(crate) fn key_of(&self, list: &[WireStep]) -> Option<&KeyedList> {
        self.keyed.iter().find(|keyed| keyed.scope.path.len() == list.len() && passes(&keyed.scope.path, list))
    }

    /// The lists without a key that a tag's path steps into, whose items it pairs by position.
    #[cfg(all(feature = "kube", feature = "server"))]
    pub(crate) fn paired_by_position(&self) -> impl Iterator<Item = &Vec<WireStep>> {
        let stepped = self.lists.iter().filter(|(_, content, is_path)| *is_path && *content == Content::List);
        stepped.map(|(list, ..)| list).filter(|list| self.key_of(list).is_none())
    }

    fn finish(&mut self) {
        if self.purpose == Purpose::Rules {
            self.select_what_rules_read();
            self.check_pairing();
        }
        for (set, ..) in self.lists.iter().filter(|(_, content, is_path)| *content == Content::Set && *is_path) {
            self.selection.pair(set, &Pairing::ByValue);
        }
        // A holder's key comes first in the list, and so last here.
        for list in self.keyed.iter().rev() {
            let key = Selection::of(list.key.iter().map(Vec::as_slice));
            self.selection.pair(&list.scope.path, &Pairing::ByKey(Box::new(key)));
        }
    }

    fn select_what_rules_read(&mut self) {
        let tested = |scope: &Scope| scope.variants.first().map(|(steps, _)| scope.path[..*steps].to_vec());
        for list in &self.keyed {
            self.selection.reveal_lists(&tested(&list.scope).unwrap_or_else(|| list.scope.path.clone()));
        }
        for rule in &self.rules {
            let start = [&rule.scope.path[..], &rule.through].concat();
            // The scope counts even if none of its operands is there.
            self.selection.keep(&start);
            for operand in &rule.operands {
                for path in operand.paths.iter().map(|path| [&start[..], path].concat()) {
                    self.selection.reveal_lists(&tested(&rule.scope).unwrap_or_else(|| path.clone()));
                    self.lists.extend((operand.content == Content::Set).then_some((path, Content::Set, true)));
                }
            }
        }
    }

    fn check_pairing(&mut self) {
        let mut found = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.demand.stays.is_none()) {
            let is_inside = |list: &[WireStep]| rule.scope.path.len() > list.len() && passes(&rule.scope.path, list);
            if let Some((list, ..)) =
                self.lists.iter().find(|(list, ..)| is_inside(list) && self.key_of(list).is_none())
            {
                let list = WireStep::spell(list);
                let cause = format!(
                    "`{}` compares an item of {list} with its stored counterpart, which only a key can find; write \
                     `#[strategy(key(field))]` on the list",
                    rule.tag
                );
                found.push((rule.field(), cause));
            }
        }
        for list in &self.keyed {
            if self
                .key_of(&list.scope.path)
                .is_some_and(|first| first.key != list.key && first.scope.variants == list.scope.variants)
            {
                let cause = format!("{} has two different keys; remove one", WireStep::spell(&list.scope.path));
                found.push((list.scope.path.clone(), cause));
            }
        }
        found.into_iter().for_each(|(field, cause)| self.add_idle(&field, true, cause));
    }
}
