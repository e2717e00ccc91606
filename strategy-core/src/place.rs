//! A position in an object that costs nothing until an error names it.

use crate::FieldPath;

/// Bytes of a key that a path shows. No key that Kubernetes takes in metadata is longer.
const SHOWN_KEY: usize = 320;

/// Each step borrows its parent from the stack of the walk that is under way.
#[derive(Clone, Copy)]
#[cfg_attr(not(all(feature = "builtin", feature = "server")), allow(dead_code))]
pub(crate) enum Place<'a> {
    Root,
    At(&'a FieldPath),
    Field(&'a Place<'a>, &'a str),
    Key(&'a Place<'a>, &'a str),
    Index(&'a Place<'a>, usize),
    /// A field and then a key, for a walk that does not stop at the map. With no name, the key alone.
    KeyOf(&'a Place<'a>, &'a str, &'a str),
    /// A field and then an index.
    IndexOf(&'a Place<'a>, &'a str, usize),
}

impl Place<'_> {
    pub(crate) fn path(self) -> FieldPath {
        match self {
            Self::Root => FieldPath::default(),
            Self::At(path) => path.clone(),
            Self::Field(parent, name) => parent.path().field(shown(name)),
            Self::Key(parent, key) => parent.path().key(shown(key)),
            Self::Index(parent, index) => parent.path().index(index),
            Self::KeyOf(parent, "", key) => Self::Key(parent, key).path(),
            Self::IndexOf(parent, "", index) => Self::Index(parent, index).path(),
            Self::KeyOf(parent, name, key) => parent.path().field(name).key(shown(key)),
            Self::IndexOf(parent, name, index) => parent.path().field(name).index(index),
        }
    }

    /// What `root` holds here, and null for nothing. A field's name may be several, joined by dots.
    #[cfg(feature = "builtin")]
    pub(crate) fn find(self, root: &serde_json::Value) -> &serde_json::Value {
        let field =
            |parent: &Self, name: &str| name.split_terminator('.').fold(parent.find(root), |it, name| &it[name]);
        match self {
            Self::Root | Self::At(_) => root,
            Self::Field(parent, name) => field(parent, name),
            Self::Key(parent, key) => &parent.find(root)[key],
            Self::Index(parent, index) => &parent.find(root)[index],
            Self::KeyOf(parent, name, key) => &field(parent, name)[key],
            Self::IndexOf(parent, name, index) => &field(parent, name)[index],
        }
    }
}

/// A long key would be copied into the path of everything below it.
pub(crate) fn shown(key: &str) -> &str {
    &key[..key.floor_char_boundary(SHOWN_KEY)]
}
