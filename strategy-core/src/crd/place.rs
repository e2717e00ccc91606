//! A position in an object that costs nothing until an error names it.

use crate::FieldPath;

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Root,
    At(&'a FieldPath),
    Field(&'a Place<'a>, &'a str),
    Key(&'a Place<'a>, &'a str),
    Index(&'a Place<'a>, usize),
}

impl Place<'_> {
    pub(super) fn path(self) -> FieldPath {
        match self {
            Self::Root => FieldPath::default(),
            Self::At(path) => path.clone(),
            Self::Field(parent, name) => parent.path().field(name),
            Self::Key(parent, key) => parent.path().key(key),
            Self::Index(parent, index) => parent.path().index(index),
        }
    }
}

/// Kubernetes reports an error about the whole object under the field `<nil>`.
pub(super) fn or_nil(path: FieldPath) -> FieldPath {
    if path.as_str().is_empty() { "<nil>".into() } else { path }
}
