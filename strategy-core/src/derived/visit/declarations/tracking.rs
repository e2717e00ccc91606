//! How the `tracks` and `ignores` of a root and its parts add up.

use super::{Declarations, Purpose, Selects, passes};
use crate::derived::model::Tracking;
use crate::derived::recording::Recording;
use crate::derived::resolve::{Certainty, Flattened, Resolved};
use crate::equality::WireStep;
use crate::rules::Content;

impl Declarations {
    /// What a field's own tag says comes before the tags of the parts in it, which refine that.
    pub(in crate::derived::visit) fn before_parts(&mut self, tracking: Tracking, field: Option<&Recording>) {
        match (tracking, field) {
            (Tracking::Tracked, Some(field)) => self.select(Selects::Tracks, field),
            // A root that tracks named fields starts from none.
            (Tracking::Untracked, Some(field)) if !self.is_in_root() => self.select(Selects::LeavesOut, field),
            _ => {}
        }
    }

    /// But `ignores` overrules them.
    pub(in crate::derived::visit) fn after_parts(&mut self, tracking: Tracking, field: Option<&Recording>) {
        if let (Tracking::Ignored, Some(field)) = (tracking, field) {
            self.select(Selects::Ignores, field);
        }
    }

    pub(in crate::derived::visit) fn select(&mut self, selects: Selects, recording: &Recording) {
        let is_selected = selects == Selects::Tracks;
        let Resolved { paths, certainty } =
            self.resolve(recording, 0..recording.steps.len(), Flattened::ItsKeys, false);
        // A part counts for being there if its holder tracks it. What a path only passes through does not.
        let kept = if self.is_in_root() { 0 } else { self.scope.path.len() + 1 };
        let written = || self.absolute(&recording.guess(0..recording.steps.len()));
        let (overview, field) = (self.purpose == Purpose::Overview && selects != Selects::Status, written());
        match certainty {
            Certainty::Always => {}
            Certainty::InSamples(parent) | Certainty::NeverWritten(parent) => {
                self.selection.set_unnamed_field(&self.absolute(&parent), is_selected, kept);
            }
            // Err on the side of seeing a change.
            Certainty::Within if is_selected => {}
            Certainty::Within => {
                let name = WireStep::spell(&recording.guess(0..recording.steps.len()));
                let cause = format!("custom serialization hides where {name} is written, so it stays tracked");
                return self.add_idle(&field, false, cause);
            }
        }
        self.note_lists(recording, true);
        // Also while the field is absent, or the order of a set would change with it.
        self.sort_sets_around(&field);
        if overview && (is_selected || (selects == Selects::Ignores && self.selection.reaches(&field))) {
            self.overview[usize::from(!is_selected)].push(field);
        }
        for path in paths {
            self.set(self.absolute(&path), selects, kept);
        }
    }

    /// The members of a set may come in another order when only what is left out changes.
    fn sort_sets_around(&mut self, path: &[WireStep]) {
        for (set, content, is_path) in &mut self.lists {
            *is_path |= *content == Content::Set && path.len() > set.len() && passes(path, set);
        }
    }

    fn set(&mut self, path: Vec<WireStep>, selects: Selects, kept: usize) {
        self.selection.set(&path, selects == Selects::Tracks, kept);
        self.sort_sets_around(&path);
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
}
