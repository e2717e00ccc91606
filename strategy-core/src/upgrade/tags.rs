//! The tags against the schema.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::ValidationRule;

use super::constraints::condition;
use super::report::Finding;
use super::version::CrdVersion;
use crate::FieldPath;
use crate::kube::rules::field_path;

/// The CEL rules of one served version.
struct VersionRules<'a> {
    version: &'a CrdVersion<'a>,
    fields: HashSet<FieldPath>,
    /// Each with the field that it reports.
    rules: Vec<(FieldPath, &'a ValidationRule)>,
}

impl<'a> VersionRules<'a> {
    fn of(version: &'a CrdVersion<'a>) -> Self {
        let (mut fields, mut rules) = (HashSet::new(), Vec::new());
        for (path, schema) in version.fields() {
            let host = field_path(&path);
            for rule in schema.x_kubernetes_validations.iter().flatten() {
                let field = format!("{host}{}", rule.field_path.as_deref().unwrap_or_default());
                rules.push((field.trim_start_matches('.').into(), rule));
            }
            fields.insert(host);
        }
        Self { version, fields, rules }
    }

    /// The rules of `other` that have no counterpart here. A rule on a field of another type or name has another
    /// text, so the same message counts too.
    fn lacks<'o>(&self, other: &'o Self) -> impl Iterator<Item = &'o (FieldPath, &'a ValidationRule)> {
        let mut unmatched: Vec<_> = self.rules.iter().collect();
        other.rules.iter().filter(move |(field, rule)| {
            let counterpart = unmatched.iter().position(|(own_field, own)| {
                let is_renamed = || !self.fields.contains(field) && !other.fields.contains(own_field);
                (own_field == field || is_renamed())
                    && (condition(own) == condition(rule) || (own.message.is_some() && own.message == rule.message))
            });
            counterpart.map(|index| unmatched.remove(index)).is_none()
        })
    }
}

/// A write is judged only by the rules of the version in which it is made.
pub(super) fn missing_rules(versions: &[CrdVersion<'_>]) -> Vec<Finding> {
    let served: Vec<_> = versions.iter().filter(|version| version.declared.served).map(VersionRules::of).collect();
    let mut findings = BTreeMap::new();
    for (lacking, having) in served.iter().flat_map(|lacking| served.iter().map(move |having| (lacking, having))) {
        for (field, rule) in lacking.lacks(having) {
            let (text, has, lacks) =
                (rule.message.as_ref().unwrap_or(&rule.rule), having.version.name(), lacking.version.name());
            let reason =
                format!("{has} has the rule `{text}` and {lacks} does not, so a write as {lacks} gets around it");
            let remedy = "put the same tag on this version, or accept this if the admission webhook is installed";
            let finding = Finding::new("missing-rule", &lacking.version.subject(), field.clone(), reason, remedy);
            findings.entry((finding.name.clone(), condition(rule))).or_insert(finding);
        }
    }
    findings.into_values().collect()
}
