//! Sets of paths.

use std::{fmt, sync::Arc};

use super::{
    json::join,
    path::{FIELD, Path, sort_by_step},
};
use crate::order::Order;

/// A set of [`Path`]s, such as the fields that one manager owns. It serializes as `FieldsV1`.
///
/// Holding a path says nothing about the paths inside it.
///
/// ```
/// use serde_json::json;
/// use strategy_core::apply::{FieldSet, Path};
///
/// let owned = FieldSet::from_fields_v1(&json!({"f:spec": {"f:color": {}, "f:size": {}}}))?;
/// let rest = owned.difference(&FieldSet::from_iter([Path::of(["spec", "size"])]));
/// assert_eq!(rest.to_string(), ".spec.color");
/// assert_eq!(rest.to_fields_v1(), json!({"f:spec": {"f:color": {}}}));
/// # Ok::<(), strategy_core::apply::Error>(())
/// ```
// A trie, flattened depth first with siblings sorted. A subtree is one run of nodes and one of text, with no absolute
// offsets, so set operations copy or skip it whole and a set of any size takes two allocations.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct FieldSet {
    nodes: Vec<FieldSetNode>,
    text: String,
}

/// A node is a member, has descendants, or both.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FieldSetNode {
    step_bytes: usize,
    descendant_bytes: usize,
    descendants: usize,
    member: bool,
}

impl FieldSet {
    /// Whether the set has no path.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Whether exactly this path is in the set.
    pub fn contains(&self, path: &Path) -> bool {
        self.find(&path.steps).is_some_and(|branch| branch.member)
    }

    /// The paths, with those of one level before those further down.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = Path> + use<> {
        fn visit(level: Level<'_>, steps: &mut Vec<Arc<str>>, paths: &mut Vec<Path>) {
            for (step, _) in level.filter(|(_, branch)| branch.member) {
                paths.push(Path { steps: steps.iter().cloned().chain([step.into()]).collect() });
            }
            for (step, branch) in level.filter(|(_, branch)| !branch.children.is_empty()) {
                steps.push(step.into());
                visit(branch.children, steps, paths);
                steps.pop();
            }
        }
        let mut paths = Vec::new();
        visit(self.top(), &mut Vec::new(), &mut paths);
        paths.into_iter()
    }

    /// The paths that are in either set.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        self.combine(other, Operator::Union)
    }

    /// The paths that are in this set and not in `other`.
    #[must_use]
    pub fn difference(&self, other: &Self) -> Self {
        self.combine(other, Operator::Difference)
    }

    /// The paths that are in both sets.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, Operator::Intersection)
    }

    /// The paths that are neither in `other` nor inside one of its paths.
    pub(super) fn outside(&self, other: &Self) -> Self {
        self.combine(other, Operator::Outside)
    }

    pub(super) fn top(&self) -> Level<'_> {
        Level { nodes: &self.nodes, text: &self.text }
    }

    pub(super) fn find(&self, steps: &[Arc<str>]) -> Option<Branch<'_>> {
        let root = Branch { member: false, children: self.top() };
        steps.iter().try_fold(root, |mut branch, step| branch.children.seek(step))
    }

    fn combine(&self, other: &Self, operator: Operator) -> Self {
        let mut out = Self::default();
        match operator {
            // An applier mostly sends the fields that it sent before.
            Operator::Difference if self == other => return out,
            Operator::Intersection => {}
            _ => {
                out.nodes.reserve_exact(self.nodes.len());
                out.text.reserve_exact(self.text.len());
            }
        }
        out.push_combined(self.top(), other.top(), operator);
        out
    }

    fn push_combined(&mut self, left: Level<'_>, right: Level<'_>, operator: Operator) {
        let keeps_left = operator != Operator::Intersection;
        let keeps_right = operator == Operator::Union;
        if left.is_empty() || right.is_empty() {
            if keeps_left {
                self.push_level(left);
            }
            if keeps_right {
                self.push_level(right);
            }
            return;
        }
        for (step, left, right) in join(left, right) {
            match (left, right) {
                (Some(_), Some(right)) if operator == Operator::Outside && right.member => {}
                (Some(left), Some(right)) => {
                    let member = match operator {
                        Operator::Union => left.member || right.member,
                        Operator::Intersection => left.member && right.member,
                        Operator::Difference | Operator::Outside => left.member && !right.member,
                    };
                    if member || !left.children.is_empty() || keeps_right {
                        let node = self.open(step);
                        self.push_combined(left.children, right.children, operator);
                        self.close(node, member);
                    }
                }
                (Some(only), None) if keeps_left => self.push_branch(step, only),
                (None, Some(only)) if keeps_right => self.push_branch(step, only),
                _ => {}
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Union,
    Intersection,
    Difference,
    Outside,
}

/// A node that is still receiving its children.
#[must_use]
pub(super) struct OpenNode {
    index: usize,
    text_start: usize,
}

/// The end of a set at some moment while it is built.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    nodes: usize,
    text: usize,
}

/// Building. Siblings must be opened in the order of their steps, or be sorted afterwards.
impl FieldSet {
    /// Room for the fields of a typical object.
    pub(super) fn roomy() -> Self {
        Self { nodes: Vec::with_capacity(30), text: String::with_capacity(512) }
    }

    pub(super) fn open(&mut self, step: &str) -> OpenNode {
        self.open_with(|text| text.push_str(step))
    }

    pub(super) fn open_field(&mut self, name: &str) -> OpenNode {
        self.open_with(|text| text.extend([FIELD, name]))
    }

    #[inline]
    pub(super) fn open_with(&mut self, write_step: impl FnOnce(&mut String)) -> OpenNode {
        let text_start = self.text.len();
        write_step(&mut self.text);
        let step_bytes = self.text.len() - text_start;
        self.nodes.push(FieldSetNode { step_bytes, descendant_bytes: 0, descendants: 0, member: false });
        OpenNode { index: self.nodes.len() - 1, text_start }
    }

    /// Ends a node. It is dropped if it leads to no member.
    pub(super) fn close(&mut self, OpenNode { index, text_start }: OpenNode, member: bool) {
        let descendants = self.nodes.len() - index - 1;
        if member || descendants > 0 {
            let node = &mut self.nodes[index];
            *node = FieldSetNode {
                descendant_bytes: self.text.len() - text_start - node.step_bytes,
                descendants,
                member,
                ..*node
            };
        } else {
            self.nodes.pop();
            self.text.truncate(text_start);
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { nodes: self.nodes.len(), text: self.text.len() }
    }

    /// Sorts the siblings that came after `mark`, and returns whether any shared a step. Those become one bare member.
    ///
    /// Items are best visited in list order and sorted here, where they are small: a long list outgrows the cache.
    pub(super) fn sort_since(&mut self, mark: Mark) -> bool {
        let added = Level { nodes: &self.nodes[mark.nodes..], text: &self.text[mark.text..] };
        if added.is_sorted_by(|a, b| a.0 < b.0) {
            return false;
        }
        let added = Self { nodes: self.nodes.split_off(mark.nodes), text: self.text.split_off(mark.text) };
        let mut siblings: Vec<_> = added.top().collect();
        sort_by_step(&mut siblings, |(step, _)| step);
        let mut has_duplicates = false;
        for group in siblings.chunk_by(|a, b| a.0 == b.0) {
            let (step, branch) = group[0];
            if group.len() == 1 {
                self.push_branch(step, branch)
            } else {
                self.push_member(step)
            }
            has_duplicates |= group.len() > 1;
        }
        has_duplicates
    }

    pub(super) fn push_member(&mut self, step: &str) {
        self.push_branch(step, Branch { member: true, children: Level::default() });
    }

    fn push_branch(&mut self, step: &str, branch: Branch<'_>) {
        let node = self.open(step);
        self.push_level(branch.children);
        self.close(node, branch.member);
    }

    fn push_level(&mut self, level: Level<'_>) {
        if !level.is_empty() {
            self.nodes.extend_from_slice(level.nodes);
            self.text.push_str(level.text);
        }
    }
}

/// The children of one node, in the order of their steps.
#[derive(Clone, Copy, Default)]
pub(super) struct Level<'a> {
    nodes: &'a [FieldSetNode],
    text: &'a str,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Branch<'a> {
    pub(super) member: bool,
    pub(super) children: Level<'a>,
}

impl<'a> Level<'a> {
    pub(super) fn is_empty(self) -> bool {
        self.nodes.is_empty()
    }

    /// The children that are fields or map entries, by name.
    pub(super) fn fields(self) -> impl Iterator<Item = (&'a str, Branch<'a>)> {
        self.map_while(|(step, branch)| Some((step.strip_prefix(FIELD)?, branch)))
    }

    /// Finds a step, and drops the steps before it.
    pub(super) fn seek(&mut self, wanted: &str) -> Option<Branch<'a>> {
        loop {
            let mut ahead = *self;
            let (step, branch) = ahead.next()?;
            match step.cmp(wanted) {
                std::cmp::Ordering::Less => *self = ahead,
                std::cmp::Ordering::Equal => return Some(branch),
                std::cmp::Ordering::Greater => return None,
            }
        }
    }
}

impl<'a> Iterator for Level<'a> {
    type Item = (&'a str, Branch<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (node, nodes) = self.nodes.split_first()?;
        let (step, text) = self.text.split_at(node.step_bytes);
        let (inner_nodes, nodes) = nodes.split_at(node.descendants);
        let (inner_text, text) = text.split_at(node.descendant_bytes);
        *self = Level { nodes, text };
        Some((step, Branch { member: node.member, children: Level { nodes: inner_nodes, text: inner_text } }))
    }
}

impl FromIterator<Path> for FieldSet {
    fn from_iter<I: IntoIterator<Item = Path>>(paths: I) -> Self {
        fn push(set: &mut FieldSet, sorted: &[Path], depth: usize) {
            for group in sorted.chunk_by(|a, b| a.steps.get(depth) == b.steps.get(depth)) {
                if let Some(step) = group[0].steps.get(depth) {
                    let node = set.open(step);
                    push(set, group, depth + 1);
                    set.close(node, group[0].steps.len() == depth + 1);
                }
            }
        }
        let mut paths: Vec<_> = paths.into_iter().collect();
        paths.order();
        let mut set = Self::default();
        push(&mut set, &paths, 0);
        set
    }
}

/// The paths, separated by commas.
impl fmt::Display for FieldSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.paths().enumerate().try_for_each(|(index, path)| write!(f, "{}{path}", if index == 0 { "" } else { ", " }))
    }
}

impl fmt::Debug for FieldSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.paths()).finish()
    }
}
