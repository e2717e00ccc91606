//! Objects on their way to another version and back.

use std::collections::BTreeMap;

use serde_json::Value;

use super::readable::TypedVersion;
use super::report::Finding;
use super::shrink::shrink;
use super::version::{CrdVersion, differences};
use crate::FieldPath;
use crate::kube::Versions;
use crate::order::InsertAll;

/// How many objects make the trip between two versions.
const OBJECTS: u64 = 200;

pub(super) struct RoundTrip<'a> {
    pub(super) from: &'a TypedVersion<'a>,
    pub(super) to: &'a CrdVersion<'a>,
    pub(super) conversions: &'a Versions,
}

/// The check and the field, with the reason.
type Mishaps = BTreeMap<(&'static str, FieldPath), String>;

impl RoundTrip<'_> {
    pub(super) fn findings(&self, seed: u64) -> Vec<Finding> {
        let (version, subject) = (self.from.version, self.from.version.subject_towards(self.to));
        let mut seeds = fastrand::Rng::with_seed(seed);
        let drawn = (0..OBJECTS).filter_map(|_| self.from.readable(version.drawn(&[], seeds.u64(..))?));
        let (mut findings, mut tried) = (BTreeMap::new(), 0);
        for object in drawn {
            tried += 1;
            for place in self.mishaps(&object).into_keys() {
                findings.entry(place).or_insert_with_key(|place @ (check, field)| {
                    let object = shrink(object.clone(), &|object| self.mishaps(object).contains_key(place));
                    let reason = self.mishaps(&object).remove(place).unwrap_or_default();
                    let reason = format!("{reason} (seed {seed})");
                    Finding::new(check, &subject, field.clone(), reason, remedy(check)).shown_by(object)
                });
            }
        }
        if tried == 0 {
            let reason = "no object was found that both the CRD and the type take, so none was converted".into();
            return vec![Finding::new("untested", &subject, FieldPath::default(), reason, remedy("untested"))];
        }
        findings.into_values().collect()
    }

    fn mishaps(&self, object: &Value) -> Mishaps {
        let (from, to) = (self.from.version, self.to);
        let Some((stored, before)) = from.write(object, None).ok().and_then(|it| Some((it.clone(), self.seen(&it)?)))
        else {
            return Mishaps::new();
        };
        let failed =
            |reason| std::iter::once((("conversion-fails", FieldPath::default()), reason)).insert_all::<Mishaps>();
        let there = match converted(self.conversions, stored, to) {
            Ok(there) => there,
            Err(why) => return failed(why),
        };
        let mut mishaps = Mishaps::new();
        for error in to.write(&there, None).err().unwrap_or_default() {
            let reason = format!("it converts to an object that {} refuses: {error}", to.name());
            // This one only says that the other errors kept the rules from running.
            if !error.detail.starts_with("some validation rules were not checked") {
                mishaps.insert(("converts-to-invalid", any_item(&error.path)), reason);
            }
        }
        let back = match converted(self.conversions, there, from) {
            Ok(back) => self.seen(&back).unwrap_or(back),
            Err(why) => return mishaps.into_iter().chain(failed(why)).insert_all(),
        };
        for (field, [was, now]) in differences(from.schema, [&before, &back]) {
            // A conversion may leave notes to itself in the metadata.
            if !field.as_str().starts_with("metadata") {
                let reason = format!("{was} comes back from {} as {now}", to.name());
                mishaps.insert(("round-trip", field), reason);
            }
        }
        mishaps
    }

    /// The object as its own type sees it, which may spell a value in another way.
    fn seen(&self, object: &Value) -> Option<Value> {
        (self.from.ty.rewrite)(object).ok()
    }
}

/// What a cluster has after it called the webhook.
pub(super) fn converted(conversions: &Versions, object: Value, to: &CrdVersion<'_>) -> Result<Value, String> {
    let object = conversions.convert(object, &to.api_version()).map_err(|error| error.to_string())?;
    Ok(to.shaped(&object).unwrap_or(object))
}

/// A validation error's path with `[..]` for each index and key, so that one fault has one name.
fn any_item(path: &FieldPath) -> FieldPath {
    let parts = path.as_str().split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
    if *path == "<nil>" { FieldPath::default() } else { Vec::from_iter(parts).join("[..]").into() }
}

fn remedy(check: &str) -> &'static str {
    match check {
        "round-trip" => "give the other version a field for it, or carry it in an annotation",
        "converts-to-invalid" => "give both versions the same limits, or convert to a value that is allowed",
        "conversion-fails" => "convert every valid object, or make the schema refuse this one: it fails every list",
        _ => {
            "loosen the rule or the type that no made-up object passes, or accept this and test the conversion yourself"
        }
    }
}
