//! The tags against the schema.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::ValidationRule;

use super::constraints::condition;
use super::readable::TypedVersion;
use super::report::Finding;
use super::version::CrdVersion;
use crate::FieldPath;
use crate::equality::WireStep;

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
            let host = WireStep::spell(&path);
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

    /// The lists that `other` keys, with their keys, and that take duplicates here.
    fn lacks_keys(&self, other: &Self) -> impl Iterator<Item = (FieldPath, String)> {
        other.version.fields().into_iter().filter_map(|(path, keyed)| {
            let (keys, own) = (keyed.x_kubernetes_list_map_keys.as_ref()?, self.version.schema_at(&path)?);
            let is_plain = own.items.is_some() && own.x_kubernetes_list_map_keys.is_none();
            is_plain.then(|| (WireStep::spell(&path), keys.join(" and ")))
        })
    }
}

/// A write is judged only by the rules of the version in which it is made.
pub(super) fn missing_rules(versions: &[CrdVersion<'_>]) -> Vec<Finding> {
    let served: Vec<_> = versions.iter().filter(|version| version.declared.served).map(VersionRules::of).collect();
    let mut findings = BTreeMap::new();
    for (lacking, having) in served.iter().flat_map(|lacking| served.iter().map(move |having| (lacking, having))) {
        let rules = lacking.lacks(having).map(|(field, rule)| {
            (
                field.clone(),
                format!("the rule `{}`", rule.message.as_ref().unwrap_or(&rule.rule)),
                Some(condition(rule)),
            )
        });
        let keys = lacking.lacks_keys(having).map(|(list, keys)| (list, format!("unique items by {keys}"), None));
        for (field, what, condition) in rules.chain(keys) {
            let (has, lacks) = (having.version.name(), lacking.version.name());
            let reason = format!("{has} has {what} and {lacks} does not, so a write as {lacks} gets around it");
            let remedy = if lacking.version.declared.subresources.as_ref().is_some_and(|it| it.scale.is_some()) {
                "put the same tag on this version, or accept this if the admission webhook is installed and the rule \
                 does not read the replicas: a write to `/scale` bypasses the webhook"
            } else {
                "put the same tag on this version, or accept this if the admission webhook is installed"
            };
            let finding = Finding::new("missing-rule", &lacking.version.subject(), field, reason, remedy);
            findings.entry((finding.name.clone(), condition)).or_insert(finding);
        }
    }
    findings.into_values().collect()
}

impl TypedVersion<'_> {
    /// An apply merges a keyed list by key and may reorder it, which such a tag takes for a change of each item.
    pub(super) fn keyed_lists_paired_by_position(&self) -> Vec<Finding> {
        let finding = |list: Vec<WireStep>| {
            let keys = self.version.schema_at(&list)?.x_kubernetes_list_map_keys.as_ref()?.join(" and ");
            let reason = format!(
                "the schema keys it by {keys}, but a tag pairs its items by position, so it takes a new order for a \
                 change, and does not notice items that trade their keys"
            );
            let remedy =
                "give the list `#[strategy(key(..))]` with the same fields, which changes its fingerprints once";
            Some(Finding::new("paired-by-position", &self.version.subject(), WireStep::spell(&list), reason, remedy))
        };
        (self.ty.lists_paired_by_position)(self.version.schema).into_iter().filter_map(finding).collect()
    }
}
