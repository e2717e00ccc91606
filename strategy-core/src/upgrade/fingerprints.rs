//! Sample objects with the fingerprints that a release gave them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::conversions::converted;
use super::readable::TypedVersion;
use super::report::Finding;
use super::version::differences;
use crate::FieldPath;
use crate::kube::Versions;
use crate::kube::rules::sample;

pub(super) const SAMPLE_KIND: &str = "FingerprintSample";

/// How many drawn objects join the least and the full ones.
const DRAWN: u64 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct FingerprintSample {
    fingerprint: String,
    object: Value,
    /// What went into the fingerprint. It serves only to name the field that changed one.
    tracked: Value,
}

impl TypedVersion<'_> {
    /// The samples as the items of a manifest.
    pub(super) fn samples(&self) -> Vec<Value> {
        let version = self.version;
        let full = sample::variations(version.schema, &Value::Null).filter_map(|full| version.object(full, None));
        let least = version.least(&[]).and_then(|least| version.object(least, None));
        let objects = least.into_iter().chain(full).chain((0..DRAWN).filter_map(|seed| version.drawn(&[], seed)));
        let item = |object| {
            let object = version.write(&self.readable(object)?, None).ok()?;
            let (fingerprint, tracked) = (self.ty.fingerprint)(&object).ok()?;
            let mut item = json!(FingerprintSample { fingerprint: fingerprint.to_string(), object, tracked });
            (item["apiVersion"], item["kind"]) = ("strategy-core/v1".into(), SAMPLE_KIND.into());
            Some(item)
        };
        objects.filter_map(item).collect()
    }

    /// `conversions` bring a sample of another version to this one.
    pub(super) fn changed_fingerprints(
        &self,
        samples: &[FingerprintSample],
        conversions: Option<&Versions>,
    ) -> Vec<Finding> {
        let mut findings = BTreeMap::new();
        for sample in samples {
            for (field, reason) in self.changes(sample, conversions) {
                findings.entry(field).or_insert_with_key(|field| {
                    let remedy = "leave a new field out while it has its default, with `skip_serializing_if` or an \
                                  `Option`, or accept that what depends on the fingerprint restarts once";
                    let finding = Finding::new("fingerprint", &self.version.subject(), field.clone(), reason, remedy);
                    finding.shown_by(sample.object.clone())
                });
            }
        }
        findings.into_values().collect()
    }

    fn changes(&self, sample: &FingerprintSample, conversions: Option<&Versions>) -> Vec<(FieldPath, String)> {
        let object = match conversions.filter(|_| sample.object["apiVersion"] != self.version.api_version()) {
            Some(conversions) => converted(conversions, sample.object.clone(), self.version),
            None => Ok(self.version.shaped(&sample.object).unwrap_or_else(|_| sample.object.clone())),
        };
        let whole = |reason| vec![(FieldPath::default(), reason)];
        let (fingerprint, tracked) =
            match object.and_then(|it| (self.ty.fingerprint)(&it).map_err(|why| why.to_string())) {
                Ok((fingerprint, tracked)) => (fingerprint.to_string(), tracked),
                Err(why) => return whole(format!("an object of the release has no fingerprint any more: {why}")),
            };
        if fingerprint == sample.fingerprint {
            return Vec::new();
        }
        let changed = "the fingerprint of an untouched object changes";
        let fields = differences(self.version.schema, [&sample.tracked, &tracked]);
        if fields.is_empty() {
            return whole(format!(
                "{changed} from {} to {fingerprint}, since a type or `exact` did",
                sample.fingerprint
            ));
        }
        let counted = |value: &Value| if value.is_null() { "nothing".to_owned() } else { value.to_string() };
        let reason =
            |[was, now]: [&Value; 2]| format!("{changed}: {} counted, and now {} does", counted(was), counted(now));
        fields.into_iter().map(|(field, values)| (field, reason(values))).collect()
    }
}
