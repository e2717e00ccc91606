//! A parsed value, and where it was written.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

/// Where a value starts, and where its entries do. List items are keyed by their index.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines {
    pub(super) first: Option<usize>,
    pub(super) children: BTreeMap<String, Lines>,
    /// The bytes that spell it.
    pub(super) source: Range<usize>,
    /// An earlier key of the same map came to the same text, as `yes` and `on` do.
    pub(super) replaces_another: bool,
}

impl Lines {
    pub(super) fn at(first: Option<usize>) -> Self {
        Self { first, ..Self::default() }
    }

    pub(super) fn shift(&mut self, by: usize) {
        self.first = self.first.map(|line| line + by);
        self.children.values_mut().for_each(|child| child.shift(by));
    }
}

pub(super) struct LocatedValue {
    pub(super) value: Value,
    pub(super) lines: Lines,
}
