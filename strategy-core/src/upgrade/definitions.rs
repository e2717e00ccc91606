//! The old CRD against the new one.

use std::collections::HashSet;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionVersion,
};
use kube::core::Version;

use super::constraints::Breach;
use super::report::Finding;
use super::schemas::{self, PRUNING, REMOVED_FIELD};
use super::texts::TextFinder;
use super::version::{CrdVersion, is_stored};
use super::witness::WitnessSearch;
use crate::FieldPath;
use crate::equality::WireStep;
use crate::limits::UPGRADE_EXAMPLES;

pub(super) fn removed(old: &CustomResourceDefinition) -> Finding {
    let reason =
        format!("the CRD {}.{} is gone, and deleting it deletes its objects", old.spec.names.plural, old.spec.group);
    let remedy = "keep its group and its plural, or migrate the objects before it is deleted";
    Finding::new("removed-kind", &old.spec.names.kind, FieldPath::default(), reason, remedy)
}

pub(super) fn compare(
    old: &CustomResourceDefinition,
    new: &CustomResourceDefinition,
    texts: &TextFinder,
) -> Vec<Finding> {
    let mut findings = whole_kind(old, new);
    let [olds, news] = [old, new].map(|crd| CrdVersion::in_use(crd, texts));
    let mut breaches = Vec::new();
    for was in &olds {
        findings.extend(whole_version(was, new));
        if let Some(now) = news.iter().find(|now| now.name() == was.name()) {
            breaches.extend(schemas::compare(was, now).into_iter().map(|breach| ([was, now], breach)));
        }
    }
    // A gap between two versions is news only once: not if it was released, nor if it is one version's own change.
    let place = |(path, breach): &(Vec<WireStep>, Breach<'_>)| (breach.check, WireStep::spell(path));
    let own: HashSet<_> = breaches.iter().map(|(_, breach)| place(breach)).collect();
    let released: HashSet<_> = gaps(&olds).map(|([a, b], breach)| (a.name(), b.name(), place(&breach))).collect();
    breaches.extend(gaps(&news).filter(|([a, b], breach)| {
        !own.contains(&place(breach)) && !released.contains(&(a.name(), b.name(), place(breach)))
    }));
    for (index, ([old, new], (path, breach))) in breaches.into_iter().enumerate() {
        let Breach { check, mut reason, mut remedy, lead } = breach;
        if old.name() != new.name() {
            reason = format!("nothing converts {} to {}, in which {reason}", old.name(), new.name());
            remedy = "give both versions the same schema, or convert between them with a webhook";
        }
        let mut finding = Finding::new(check, &old.subject_towards(new), WireStep::spell(&path), reason, remedy);
        if index < UPGRADE_EXAMPLES {
            WitnessSearch { old, new, path: &path }.show(lead, &mut finding);
        }
        findings.push(finding);
    }
    findings
}

fn whole_kind(old: &CustomResourceDefinition, new: &CustomResourceDefinition) -> Vec<Finding> {
    let (was, now) = (&old.spec, &new.spec);
    let finding = |check, reason, remedy| Finding::new(check, &was.names.kind, FieldPath::default(), reason, remedy);
    let mut findings = Vec::new();
    for (check, was, now) in [("scope", &was.scope, &now.scope), ("kind", &was.names.kind, &now.names.kind)] {
        if was != now {
            let reason = format!("its {check} was {was} and is now {now}, and a cluster refuses to change that");
            findings.push(finding(check, reason, "keep it, or make a new CRD with another name"));
        }
    }
    if was.preserve_unknown_fields == Some(true) && now.preserve_unknown_fields != Some(true) {
        let reason = "it kept fields that its schema does not name, and now they are dropped".into();
        findings.push(finding(PRUNING, reason, "accept this once the schema names every stored field"));
    }
    let declared = |name: &&String| was.versions.iter().chain(&now.versions).any(|version| version.name == **name);
    for name in old.status.iter().flat_map(|it| it.stored_versions.iter().flatten()).filter(|name| !declared(name)) {
        findings.push(removed_stored_version(&format!("{}:{name}", was.names.kind)));
    }
    findings
}

fn removed_stored_version(subject: &str) -> Finding {
    let reason = "objects may be stored in this version, so a cluster refuses a CRD without it".into();
    let remedy = "keep it until every object is stored in another version and `status.storedVersions` says so";
    Finding::new("removed-stored-version", subject, FieldPath::default(), reason, remedy)
}

fn whole_version(old: &CrdVersion<'_>, new: &CustomResourceDefinition) -> Vec<Finding> {
    let finding = |check, reason: &str, remedy| {
        Finding::new(check, &old.subject(), FieldPath::default(), reason.to_owned(), remedy)
    };
    let (was, now) = (old.declared, new.spec.versions.iter().find(|version| version.name == old.name()));
    if now.is_none() && is_stored(old.crd, was) {
        return vec![removed_stored_version(&old.subject())];
    }
    if !was.served {
        return Vec::new();
    }
    let Some(now) = now.filter(|now| now.served) else {
        let remedy = "serve it with `deprecated: true` until its clients have moved, and then accept this";
        return vec![finding("removed-version", "it is no longer served, so its clients get 404", remedy)];
    };
    let has_status = |it: &CustomResourceDefinitionVersion| it.subresources.iter().any(|it| it.status.is_some());
    let has_status_field = old.schema.properties.as_ref().is_some_and(|fields| fields.contains_key("status"));
    let mut findings = Vec::new();
    match (has_status(was), has_status(now)) {
        (true, false) => findings.push(finding("status", "`/status` is gone, so writes to it get 404", "keep it")),
        (false, true) if has_status_field => {
            let reason = "`/status` is new, so a write to the object no longer changes its status";
            findings.push(finding("status", reason, "accept this once every writer of the status uses `/status`"));
        }
        _ => {}
    }
    let scale = |it: &CustomResourceDefinitionVersion| it.subresources.as_ref()?.scale.clone();
    let keeps_scale = scale(was).is_none_or(|was| {
        scale(now).is_some_and(|mut now| {
            now.label_selector_path.take_if(|_| was.label_selector_path.is_none());
            now == was
        })
    });
    if !keeps_scale {
        findings.push(finding("scale", "`/scale` is gone or means other fields, and autoscalers use it", "keep it"));
    }
    let is_kept = |field: &_| now.selectable_fields.as_ref().is_some_and(|fields| fields.contains(field));
    findings.extend(was.selectable_fields.iter().flatten().filter(|field| !is_kept(field)).map(|field| {
        let reason = "it is no longer selectable, so a list or a watch that selects by it gets 400".into();
        let field = field.json_path.trim_start_matches('.').into();
        Finding::new("selectable-field", &old.subject(), field, reason, "keep it in `selectableFields`")
    }));
    findings
}

type BreachBetween<'a, 'v> = ([&'v CrdVersion<'a>; 2], (Vec<WireStep>, Breach<'a>));

/// Without a webhook all versions show the same fields. Then each must take what an earlier one takes, and the stored
/// one must keep the fields of all.
fn gaps<'a, 'v>(versions: &'v [CrdVersion<'a>]) -> impl Iterator<Item = BreachBetween<'a, 'v>> {
    let is_converted = |it: &CrdVersion<'_>| it.crd.spec.conversion.as_ref().is_some_and(|it| it.strategy == "Webhook");
    let versions = versions.iter().filter(move |it| !is_converted(it) && (it.declared.served || it.declared.storage));
    let pairs = versions.clone().flat_map(move |from| versions.clone().map(move |to| [from, to]));
    pairs.filter(|[from, to]| from.name() != to.name()).flat_map(|[from, to]| {
        let [from_age, to_age] = [from, to].map(|version| Version::parse(version.name()).generation());
        let is_earlier = from_age < to_age;
        let mut breaches = if is_earlier || to.declared.storage { schemas::compare(from, to) } else { Vec::new() };
        breaches.retain(|(_, breach)| is_earlier || [REMOVED_FIELD, PRUNING].contains(&breach.check));
        breaches.into_iter().map(move |breach| ([from, to], breach))
    })
}
