//! A CRD that is checked and compiled once, and then installed in any number of registries.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::Value;

use super::{COLLECTION, source};
use crate::json::text;
use crate::order::Order;
use crate::registry::custom::Family;
use crate::registry::{ApiError, Registry, RequestTarget, json};
use crate::storage::{Encoded, Entry};

/// The write that creates a CRD, and the one that establishes it.
const WRITES: usize = 2;

pub(crate) struct Precompiled {
    /// The established CRD less its versions, which are nearly all of it.
    outline: Value,
    family: Family,
    stored: Bytes,
    /// Where `stored` has what each registry decides for itself, in order.
    blanks: Vec<(std::ops::Range<usize>, Blank)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Blank {
    Uid,
    Time,
}

impl Precompiled {
    /// `entry` is an established CRD, which was written at `time` and holds that time for no other reason.
    pub fn new(entry: &Entry, time: Timestamp, has_own_uid: bool) -> Option<Self> {
        let mut outline = entry.content().ok()?.clone();
        let family = Family::of_definition(&outline, &[]).ok()?;
        outline["spec"].as_object_mut()?.remove("versions");
        let (stored, time) = (str::from_utf8(entry.bytes()).ok()?, time.to_string());
        let uid = (!has_own_uid).then(|| (json::meta_str(&outline, "uid"), Blank::Uid));
        let mut blanks = Vec::new();
        for (value, blank) in uid.into_iter().chain([(&*time, Blank::Time)]) {
            blanks.extend(stored.match_indices(value).map(|(at, _)| (at..at + value.len(), blank)));
        }
        blanks.order_by_key(|(place, _)| place.start);
        Some(Self { outline, family, stored: entry.bytes().clone(), blanks })
    }

    /// Whether each would be established beside the others as it was alone.
    pub fn are_compatible(all: &[&Self]) -> bool {
        let mut taken = HashSet::new();
        all.iter().all(|it| it.names().into_iter().all(|name| taken.insert((text(&it.outline["spec"]["group"]), name))))
    }

    fn names(&self) -> BTreeSet<&str> {
        let names = &self.outline["spec"]["names"];
        let single = ["plural", "singular", "kind", "listKind"].map(|field| &names[field]);
        single.into_iter().chain(json::items(&names["shortNames"])).map(text).collect()
    }

    fn filled_in(&self, uid: &str, time: &str) -> Bytes {
        let (mut bytes, mut copied) = (Vec::with_capacity(self.stored.len()), 0);
        for (place, blank) in &self.blanks {
            bytes.extend_from_slice(&self.stored[copied..place.start]);
            bytes.extend_from_slice(if *blank == Blank::Uid { uid } else { time }.as_bytes());
            copied = place.end;
        }
        bytes.extend_from_slice(&self.stored[copied..]);
        bytes.into()
    }
}

impl Registry {
    /// Has the effect of [loading](Self::load) each, in a registry that has no CRD yet. The observer hears nothing.
    pub async fn install(&self, all: &[&Precompiled]) -> Result<(), ApiError> {
        let Some(resource) = self.catalogue().versions(COLLECTION).first().cloned() else { return Ok(()) };
        let mut known = self.0.definitions.lock().await;
        for definition in all {
            let mut outline = definition.outline.clone();
            let name = json::meta_str(&definition.outline, "name");
            let target = RequestTarget::collection(&resource, "");
            let (key, mut cx) = (target.key(name), self.context(&target, self.now()));
            if let Some(seeds) = &self.0.seeds {
                cx = cx.with_seed(seeds.next(&key));
            }
            if definition.blanks.iter().any(|(_, blank)| *blank == Blank::Uid) {
                json::set_meta(&mut outline, "uid", Some(cx.new_uid()));
            }
            let stored = definition.filled_in(json::meta_str(&outline, "uid"), &cx.now().to_string());
            let mut revision = None;
            for _ in 0..WRITES {
                revision = Some(self.store().put(&key, revision, Encoded::verbatim(stored.clone())).await?.revision());
            }
            // The first write to any CRD reads the stored ones, and keeps what is compiled here.
            if self.is_left_to_definition(name) {
                let family = definition.family.converted_by(&outline["spec"], &self.0.conversions);
                let resources = self.resources_of(&outline, family);
                self.0.catalogue.send_modify(|all| resources.iter().for_each(|it| Arc::make_mut(all).insert(it)));
                known.compiled.insert(name.to_owned(), (source(&outline), resources));
            }
        }
        Ok(())
    }
}
