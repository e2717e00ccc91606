//! Tells the user of a tag that does nothing.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Display};
use std::io::Write;
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::FieldPath;

/// The macro names a constant of this, which is a compiler warning if the tag is idle.
pub struct Idle<const IS_IDLE: bool>;

impl Idle<true> {
    #[deprecated = "this field holds a root or a kube spec, whose own tags do nothing here; write `#[strategy(part)]` on \
                    the field to let them hold, or `#[strategy(opaque)]` to leave them out"]
    pub const EMBEDDED_TAGS: () = ();
    #[deprecated = "this `ignores` subtracts nothing, since nothing that it names is tracked; remove it"]
    pub const IGNORES: () = ();
}

impl Idle<false> {
    pub const EMBEDDED_TAGS: () = ();
    pub const IGNORES: () = ();
}

/// An idle tag that shows only at run time.
#[derive(Clone, PartialEq)]
pub(crate) struct IdleTag {
    pub(crate) field: FieldPath,
    pub(crate) cause: String,
    /// Tags that had no rules, keys or parts were once accepted as they are, and get only a warning.
    pub(crate) is_error: bool,
}

impl Display for IdleTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a tag at {} does nothing: {}", self.field, self.cause)
    }
}

/// # Panics
///
/// In a debug build, on an error. A release build goes on without the tag.
pub(super) fn report<'a>(tags: impl IntoIterator<Item = &'a IdleTag>) {
    for tag in tags {
        debug_assert!(!tag.is_error, "{tag}");
        warn(tag);
    }
}

/// Writes to standard error, once for each tag.
pub(crate) fn warn(tag: &IdleTag) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    // The field may hold an index or a user's key, and there is no end to those.
    if TOLD.lock().unwrap_or_else(PoisonError::into_inner).insert(tag.cause.clone()) {
        _ = writeln!(std::io::stderr(), "warning: {tag}");
    }
}

/// A derived type that has tags. Each registers itself, so that it is known where no derived holder leads to it.
pub struct TaggedType {
    /// The name of a type called `__Marker` in an unnamed constant beside it. A generic type has no name of its own.
    pub marker: fn() -> &'static str,
    pub name: &'static str,
    /// Their wire names.
    pub fields: &'static [&'static str],
    pub is_root: bool,
}

inventory::collect!(TaggedType);

/// A part that has all its fields among these. Serde hides the type of what it flattens, so this is only a sign.
pub(super) fn part_flattened_into(fields: &[String]) -> Option<&'static TaggedType> {
    let is_among = |name: &&str| fields.iter().any(|field| field == name);
    let parts = inventory::iter::<TaggedType>().filter(|it| !it.is_root && !it.fields.is_empty());
    parts.filter(|part| part.fields.iter().all(is_among)).max_by_key(|part| (part.fields.len(), part.name))
}

/// The tagged type that a type is, or holds in std's wrappers and collections.
pub(super) fn tagged_type_in(type_name: &str) -> Option<&'static TaggedType> {
    static BY_PATH: LazyLock<HashMap<String, &TaggedType>> = LazyLock::new(|| {
        let path = |it: &TaggedType| Some(format!("{}{}", (it.marker)().strip_suffix("_::__Marker")?, it.name));
        inventory::iter::<TaggedType>().filter_map(|it| Some((path(it)?, it))).collect()
    });
    // The arguments of any other type may be for show, as those of `PhantomData` are.
    let holds_its_arguments = |path: &str| {
        let is_standard = ["core::", "alloc::", "std::", "indexmap::"].iter().any(|name| path.starts_with(name));
        !path.contains("::") || (is_standard && !path.ends_with("PhantomData"))
    };
    let mut paths = type_name.split(['<', '>', ',', ' ', '&', '(', ')', '[', ']', ';']);
    BY_PATH.get(paths.find(|path| !holds_its_arguments(path))?).copied()
}
