//! The tags of a root and of all its parts, at their places on the wire.

mod rules;
mod scope;
mod tracking;

use std::ops::Range;

use super::declare::declare;
use crate::Gate;
use crate::derived::idle::IdleTag;
use crate::derived::probe::Identity;
use crate::derived::recording::Recording;
use crate::derived::resolve::{Certainty, Flattened, Resolved};
use crate::derived::summary::Summary;
use crate::derived::tracked::{Declared, TrackedByDefault};
use crate::equality::{Pairing, Selection, WireStep};
use crate::rules::{Content, KeyedList, Rule, Scope};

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

    fn is_in_root(&self) -> bool {
        self.owners.last().is_some_and(|owner| owner.is_root)
    }

    fn absolute(&self, path: &[WireStep]) -> Vec<WireStep> {
        [&self.scope.path, path].concat()
    }

    fn add_idle(&mut self, field: &[WireStep], is_error: bool, cause: String) {
        self.idle.push(IdleTag { field: WireStep::spell(field), cause, is_error });
    }

    /// Resolves some steps of a tag's path, and notes how sure that is.
    fn resolve(&mut self, recording: &Recording, steps: Range<usize>, end: Flattened, is_error: bool) -> Resolved {
        let resolved = recording.resolve(steps, end);
        self.depends_on_samples |= resolved.certainty != Certainty::Always;
        if resolved.paths.is_empty() {
            let field = self.absolute(&recording.guess(0..recording.steps.len()));
            if let Certainty::NeverWritten(_) = resolved.certainty {
                let name = recording.guess(0..recording.steps.len());
                let cause =
                    format!("serde does not write {}; remove the tag, or the `#[serde(skip)]`", WireStep::spell(&name));
                self.add_idle(&field, is_error, cause);
            }
            self.unnamed.get_or_insert(field);
        }
        resolved
    }

    fn note_lists(&mut self, recording: &Recording, is_path: bool) {
        for (list, content) in recording.lists() {
            self.lists.push((self.absolute(&list), content, is_path));
        }
    }

    pub(super) fn key(&mut self, fields: &[(Recording, Content)], message: Option<&'static str>) {
        let Some((first, _)) = fields.first() else { return };
        let mut key = Vec::new();
        for (recording, _) in fields {
            key.extend(
                self.resolve(recording, recording.mark + 1..recording.steps.len(), Flattened::ItsKeys, true).paths,
            );
        }
        let samples = first.samples.get(first.mark).into_iter().flatten().filter_map(|sample| sample.identities.last());
        self.keyed_samples.extend(samples.map(|list| (*list, Selection::of(key.iter().map(Vec::as_slice)))));
        for path in self.resolve(first, 0..first.mark, Flattened::ItsHolder, true).paths {
            let scope = Scope { path: self.absolute(&path), ..self.scope.clone() };
            self.keyed.push(KeyedList { scope, key: key.clone(), message });
        }
    }

    pub(super) fn gate(&mut self, gate: Gate, attribute: usize, recording: &Recording) {
        let paths = self.resolve(recording, 0..recording.steps.len(), Flattened::ItsKeys, false).paths;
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
            self.selection.pair(set, &Pairing::Value);
        }
        // A holder's key comes first in the list, and so last here.
        for list in self.keyed.iter().rev() {
            let key = Selection::of(list.key.iter().map(Vec::as_slice));
            self.selection.pair(&list.scope.path, &Pairing::Key(Box::new(key)));
        }
    }
}
