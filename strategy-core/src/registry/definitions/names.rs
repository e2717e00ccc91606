//! Which CRDs have a name and which ask for it, so that one CRD is compared with its rivals alone.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::json::{items, text};

/// The CRDs that list each name of each group, under one field.
#[derive(Default)]
pub(super) struct NameIndex(HashMap<[String; 2], BTreeSet<String>>);

/// Every name that can be contested, of the kind and of the resource alike, with its group.
fn contested<'a>(crd: &'a Value, names: &'a Value) -> impl Iterator<Item = [String; 2]> {
    let single = ["plural", "singular", "kind", "listKind"].map(|field| &names[field]);
    let all = single.into_iter().chain(items(&names["shortNames"])).map(text).filter(|name| !name.is_empty());
    all.map(|name| [text(&crd["spec"]["group"]), name].map(str::to_owned))
}

impl NameIndex {
    /// `names` is a part of `crd`, here and below.
    pub fn insert(&mut self, crd: &Value, names: &Value) {
        for name in contested(crd, names) {
            self.0.entry(name).or_default().insert(text(&crd["metadata"]["name"]).to_owned());
        }
    }

    pub fn remove(&mut self, crd: &Value, names: &Value) {
        for name in contested(crd, names) {
            let Some(listing) = self.0.get_mut(&name) else { continue };
            listing.remove(text(&crd["metadata"]["name"]));
            if listing.is_empty() {
                self.0.remove(&name);
            }
        }
    }

    /// The CRDs that list any of `names`.
    pub fn sharing(&self, crd: &Value, names: &Value) -> BTreeSet<String> {
        contested(crd, names).filter_map(|name| self.0.get(&name)).flatten().cloned().collect()
    }
}
