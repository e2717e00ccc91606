//! What the macro declares about a root, and the comparisons that follow from it.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::{Serialize, Serializer};

use super::idle::report;
use super::model::Model;
use super::route::Verdict;
use super::status::Status;
use super::summary::{Summary, summary_of};
use super::visit::{Declarations, Purpose, compare_tracked, is_surely_allowed};
use crate::equality::{Form, Selection, Tape, WireStep, diff};
use crate::rules::{Reading, broken_by_change, broken_by_value};
use crate::{Change, FieldError, Strategy, Target};

/// What is tracked before any tag is read.
#[derive(Clone, Copy)]
pub enum TrackedByDefault {
    /// Nothing, and no tag changes that.
    Never,
    Nothing,
    /// The whole object but these top-level fields.
    AllBut(&'static [&'static str]),
}

/// The declarations of a root, once they hold for every object.
#[derive(Default)]
pub struct Cache([OnceLock<Declarations>; 2]);

impl Cache {
    #[must_use]
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; 2])
    }

    #[inline]
    fn slot(&self, purpose: Purpose) -> &OnceLock<Declarations> {
        &self.0[usize::from(purpose == Purpose::Rules)]
    }

    #[inline]
    fn get(cache: Option<&Self>, purpose: Purpose) -> Option<&Declarations> {
        cache?.slot(purpose).get()
    }

    fn offer(cache: Option<&'static Self>, purpose: Purpose, declarations: Declarations) -> Holding {
        report(&declarations.idle);
        match cache.filter(|_| !declarations.depends_on_samples) {
            Some(cache) => Holding::Always(cache.slot(purpose).get_or_init(|| declarations)),
            None => Holding::ForSamples(Box::new(declarations)),
        }
    }
}

/// Seals [`Tracked`].
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no derived strategy",
    label = "this needs `#[derive(Strategy)]` on a root",
    note = "on a kube spec the derive is for the root that kube generates: name `Foo`, not `FooSpec`",
    note = "a type without `metadata` is a part: name the root that holds it"
)]
pub trait Declared: Target {
    type Tagged: Model<Subject = Self::Object>;
    const EXACT: bool;
    const BY_DEFAULT: TrackedByDefault;

    /// A root struct need not be `Serialize` itself.
    fn serialize_object<Z: Serializer>(object: &Self::Object, serializer: Z) -> Result<Z::Ok, Z::Error>;

    /// There is none where the tags depend on a type parameter.
    fn declaration_cache() -> Option<&'static Cache>;

    #[inline]
    fn status_path() -> impl Status<Self::Object> {}
}

/// A strategy whose tracked fields are declared. It is sealed: only `#[derive(Strategy)]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no derived strategy",
    label = "this needs `#[derive(Strategy)]` on a root",
    note = "on a kube spec the derive is for the root that kube generates: name `Foo`, not `FooSpec`",
    note = "a type without `metadata` is a part: name the root that holds it"
)]
pub trait Tracked: Strategy + Declared {
    /// What the root's own tags track, in Rust's names: `spec, metadata.annotations`, or `nothing`.
    const RAISED_BY: &'static str;

    /// What raises the generation, for people to read, in the names of the wire and with the tags of all parts.
    ///
    /// Serde tells the names of the fields that `example` has. Any other field of a type that neither derives
    /// `Strategy` nor is k8s-openapi's is taken to be in camel case.
    fn raised_by(example: &Self::Object) -> String {
        overview(&Declarations::of::<Self>(Purpose::Overview, &[example]), Self::BY_DEFAULT)
    }

    /// Whether any tracked field differs. [`changes`](Strategy::changes) says which.
    #[inline]
    fn differs(new: &Self::Object, old: &Self::Object) -> bool {
        match compare::<Self>(new, old) {
            Verdict::Same => false,
            Verdict::Differs => true,
            Verdict::Unknown => tapes_differ::<Self>(new, old),
        }
    }
}

fn overview(declarations: &Declarations, by_default: TrackedByDefault) -> String {
    let [tracked, ignored] =
        declarations.overview.each_ref().map(|paths| paths.iter().map(|it| WireStep::spell(it).to_string()));
    let all =
        matches!(by_default, TrackedByDefault::AllBut(_)).then(|| "everything but metadata and status".to_owned());
    match [all.into_iter().chain(tracked).collect::<Vec<_>>(), ignored.collect()].map(|paths| paths.join(", ")) {
        [tracked, _] if tracked.is_empty() => "nothing".to_owned(),
        [tracked, ignored] if ignored.is_empty() => tracked,
        [tracked, ignored] => format!("{tracked}, except {ignored}"),
    }
}

pub(crate) struct Wire<'a, S: Target + ?Sized>(pub(crate) &'a S::Object);

impl<S: Declared + ?Sized> Serialize for Wire<'_, S> {
    #[inline]
    fn serialize<Z: Serializer>(&self, serializer: Z) -> Result<Z::Ok, Z::Error> {
        S::serialize_object(self.0, serializer)
    }
}

/// Declarations that hold for every object, or for some samples.
enum Holding {
    Always(&'static Declarations),
    ForSamples(Box<Declarations>),
}

impl Deref for Holding {
    type Target = Declarations;

    #[inline]
    fn deref(&self) -> &Declarations {
        match self {
            Self::Always(declarations) => declarations,
            Self::ForSamples(declarations) => declarations,
        }
    }
}

/// Declarations that hold for `samples` at least.
#[inline]
fn declarations<S: Declared + ?Sized>(purpose: Purpose, samples: &[&S::Object]) -> Holding {
    let cache = S::declaration_cache();
    match Cache::get(cache, purpose) {
        Some(declarations) => Holding::Always(declarations),
        None => Cache::offer(cache, purpose, Declarations::of::<S>(purpose, samples)),
    }
}

#[inline]
fn compare<S: Declared + ?Sized>(new: &S::Object, old: &S::Object) -> Verdict {
    match S::BY_DEFAULT {
        TrackedByDefault::Never => Verdict::Same,
        TrackedByDefault::Nothing => compare_tracked::<S::Tagged>(new, old, false, S::EXACT),
        TrackedByDefault::AllBut(_) => compare_tracked::<S::Tagged>(new, old, true, S::EXACT),
    }
}

/// Each object has a selection of its own, as it has for its fingerprint.
fn with_tapes<S: Declared + ?Sized, T>(
    new: &S::Object,
    old: &S::Object,
    then: fn(&dyn Fn(Form) -> [Tape; 2], bool) -> T,
) -> T {
    let (of_new, of_old) =
        (declarations::<S>(Purpose::Selection, &[new]), declarations::<S>(Purpose::Selection, &[old]));
    then(&|form| [tape::<S>(new, &of_new.selection, form), tape::<S>(old, &of_old.selection, form)], S::EXACT)
}

#[inline]
fn tape<S: Declared + ?Sized>(object: &S::Object, selection: &Selection, form: Form) -> Tape {
    Tape::of(&Wire::<S>(object), selection, form)
}

#[inline(never)]
fn tapes_differ<S: Declared + ?Sized>(new: &S::Object, old: &S::Object) -> bool {
    with_tapes::<S, _>(new, old, Tape::differ)
}

#[inline]
pub fn next_generation<S: Tracked>(new: &S::Object, old: &S::Object) -> Option<i64> {
    let stored = S::object_meta(old).generation;
    if S::differs(new, old) { Some(stored.unwrap_or(0).saturating_add(1)) } else { stored }
}

#[inline]
pub fn changes<S: Declared>(new: &S::Object, old: &S::Object) -> Vec<Change> {
    if compare::<S>(new, old) == Verdict::Same { Vec::new() } else { with_tapes::<S, _>(new, old, diff) }
}

#[cfg(feature = "kube")]
#[inline]
pub(crate) fn tracked_tape<S: Declared>(object: &S::Object) -> Tape {
    super::visit::report_unlinked::<S::Tagged>(object);
    let form = Form { sorted_fields: true, ..Form::comparing(S::EXACT) };
    tape::<S>(object, &declarations::<S>(Purpose::Selection, &[object]).selection, form)
}

/// The lists without a key whose items a tag's path pairs by position.
#[cfg(all(feature = "kube", feature = "server"))]
pub(crate) fn lists_paired_by_position<S: Declared>(samples: &[&S::Object]) -> Vec<Vec<WireStep>> {
    let all = [Purpose::Overview, Purpose::Rules].map(|purpose| Declarations::of::<S>(purpose, samples));
    let mut lists = Vec::new();
    for list in all.iter().flat_map(Declarations::paired_by_position) {
        lists.extend((!lists.contains(list)).then(|| list.clone()));
    }
    lists
}

/// Tells the faults of a stored object from those of a write.
pub fn same_but_for_metadata<S: Declared>(a: &S::Object, b: &S::Object) -> bool {
    let mut selection = Selection::ALL.clone();
    selection.set(&[WireStep::Field("metadata".into())], false, 0);
    tape::<S>(a, &selection, Form::comparing(true)).equals(&tape::<S>(b, &selection, Form::comparing(true)))
}

pub(super) fn read<S: Declared>(object: &S::Object, selection: &Selection, exact: bool) -> Reading {
    let [compared, written] = Reading::forms(exact);
    Reading::new(tape::<S>(object, selection, compared), tape::<S>(object, selection, written))
}

/// The errors of `immutable` and of the other rules on changes.
#[inline]
pub fn check_transitions<S: Declared>(new: &S::Object, old: &S::Object) -> Vec<FieldError> {
    if const { !summary_of::<S::Tagged>().may_have(Summary::RULES_ON_CHANGES) }
        || is_surely_allowed::<S::Tagged>(new, old)
    {
        return Vec::new();
    }
    let Declarations { rules, selection, .. } = &*declarations::<S>(Purpose::Rules, &[new, old]);
    broken_by_change(rules, &read::<S>(new, selection, S::EXACT), &read::<S>(old, selection, S::EXACT))
}

/// The errors of keys and of the rules on values.
#[inline]
pub fn check_rules<S: Declared>(new: &S::Object, old: Option<&S::Object>) -> Vec<FieldError> {
    if const { !summary_of::<S::Tagged>().may_have(Summary::RULES_ON_VALUES | Summary::KEYS) } {
        return Vec::new();
    }
    let Declarations { rules, keyed, selection, .. } = &*declarations::<S>(Purpose::Rules, &[new, old.unwrap_or(new)]);
    let new = read::<S>(new, selection, S::EXACT);
    match (broken_by_value(rules, keyed, &new, None), old) {
        // The stored object can only excuse.
        (errors, Some(old)) if !errors.is_empty() => {
            broken_by_value(rules, keyed, &new, Some(&read::<S>(old, selection, S::EXACT)))
        }
        (errors, _) => errors,
    }
}
