//! The spec of a Job.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use k8s_openapi::api::batch::v1::{
    Job, JobSpec, PodFailurePolicyOnExitCodesRequirement, PodFailurePolicyRule, SuccessPolicy,
};
use k8s_openapi::api::core::v1::{Affinity, PodTemplateSpec};

use super::workload::UNSELECTED;
use super::{At, check, forms, list, pod, present, report, selector, text};
use crate::builtin::prepare::generated_job_labels;
use crate::equality::equal;
use crate::order::InsertAll;
use crate::strategy::names;
use crate::{Context, FieldError};

/// Past this many, indexes no longer fit in the status one by one.
const MANY_INDEXES: i32 = 100_000;

pub(super) fn is_indexed(spec: &JobSpec) -> bool {
    text(&spec.completion_mode) == "Indexed"
}

pub fn job(job: &Job, cx: &Context) -> Vec<FieldError> {
    check(&job.metadata, cx, |root| {
        let (at, empty) = (root.field("spec"), JobSpec::default());
        let spec = job.spec.as_ref().unwrap_or(&empty);
        job_spec(at, spec);
        at.field("selector").require(spec.selector.is_some(), "");
        let labels = spec.template.metadata.as_ref().and_then(|meta| meta.labels.as_ref());
        let is_sound = selector::check(at.field("selector"), spec.selector.as_ref());
        let selects = |labels| !is_sound || spec.selector.as_ref().is_some_and(|it| selector::matches(it, labels));
        at.field("template.metadata.labels").ensure(selects(labels), labels, UNSELECTED);
        let name = text(&job.metadata.name);
        let generated: BTreeMap<_, _> = generated_job_labels(&job.metadata).insert_all();
        if spec.manual_selector != Some(true) && spec.selector.is_some() && job.metadata.uid.is_some() {
            for (key, value) in &generated {
                let (at, detail) = (at.entry("template.metadata.labels", key), format!("must be '{value}'"));
                let given = labels.and_then(|labels| labels.get(key));
                at.require(given.is_some(), &detail);
                at.ensure(given.is_none_or(|given| given == value), given, &detail);
            }
            at.field("selector").ensure(selects(Some(&generated)), &spec.selector, "`selector` not auto-generated");
        }
        if let Some(completions @ 1..) = spec.completions.filter(|_| is_indexed(spec)) {
            let fits = names::dns_label(&format!("{name}-{}", completions - 1)).is_ok();
            root.field("metadata.name").ensure(
                fits,
                name,
                "must make a DNS label with each index, as a pod's hostname",
            );
        }
    })
}

pub(super) fn job_spec(at: At<'_>, spec: &JobSpec) {
    if let Some(manager) = &spec.managed_by {
        at.field("managedBy").required_form(manager, forms::domain_prefixed_path);
        at.field("managedBy").at_most_bytes(manager.len(), 63);
    }
    indexing(at, spec);
    let policies: &[_] =
        if spec.pod_failure_policy.is_some() { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    at.field("podReplacementPolicy").one_of(spec.pod_replacement_policy.as_deref(), policies);
    if let Some(policy) = &spec.pod_failure_policy {
        let pod = spec.template.spec.iter();
        let containers = pod.flat_map(|pod| pod.containers.iter().chain(list(&pod.init_containers)));
        let containers = containers.map(|container| container.name.as_str()).collect();
        at.field("podFailurePolicy.rules").at_most_items(policy.rules.len(), 20);
        at.items("podFailurePolicy.rules", &policy.rules)
            .for_each(|(at, rule)| failure_rule(at, rule, spec, &containers));
    }
    spec.success_policy.iter().for_each(|policy| success_policy(at.field("successPolicy"), policy, spec));
    pod::template(at.field("template"), Some(&spec.template), &[]);
    let policy = spec.template.spec.as_ref().and_then(|pod| pod.restart_policy.as_deref());
    let (policy, at) = (policy.unwrap_or("Always"), at.field("template.spec.restartPolicy"));
    if at.require(policy != "Always", r#"valid values: "OnFailure", "Never""#) {
        at.one_of(Some(policy), &["OnFailure", "Never"]);
        let fits = policy != "OnFailure" || spec.pod_failure_policy.is_none();
        at.ensure(fits, policy, r#"only "Never" is supported when podFailurePolicy is specified"#);
    }
}

fn indexing(at: At<'_>, spec: &JobSpec) {
    let mode = spec.completion_mode.as_deref();
    at.field("completionMode").one_of(mode, &["NonIndexed", "Indexed"]);
    let (per_index, failures) = (spec.backoff_limit_per_index, spec.max_failed_indexes);
    for (field, limit) in [("backoffLimitPerIndex", per_index), ("maxFailedIndexes", failures)] {
        let fits = limit.is_none() || mode.is_some_and(|mode| mode != "NonIndexed");
        at.field(field).ensure(fits, limit, "requires indexed completion mode");
    }
    at.field("backoffLimitPerIndex").require(failures.is_none() || per_index.is_some(), "when maxFailedIndexes is set");
    if !is_indexed(spec) {
        return;
    }
    at.field("completions").require(spec.completions.is_some(), "when completion mode is Indexed");
    let fits = spec.completions.is_none() || failures <= spec.completions;
    at.field("maxFailedIndexes").ensure(fits, failures, "must be less than or equal to completions");
    let is_huge = spec.completions > Some(MANY_INDEXES) && per_index.is_some();
    at.field("maxFailedIndexes").require(!is_huge || failures.is_some(), "when completions is above 100000");
    let most = if is_huge { MANY_INDEXES / 10 } else { MANY_INDEXES };
    for (field, count) in [("parallelism", spec.parallelism), ("maxFailedIndexes", failures)] {
        at.field(field).ensure(count <= Some(most), count, &format!("must be less than or equal to {most}"));
    }
}

fn failure_rule(at: At<'_>, rule: &PodFailurePolicyRule, spec: &JobSpec, containers: &HashSet<&str>) {
    at.field("action").required_one_of(&rule.action, &["Count", "FailIndex", "FailJob", "Ignore"]);
    let fits = rule.action != "FailIndex" || spec.backoff_limit_per_index.is_some();
    at.field("action").ensure(fits, &rule.action, "requires the backoffLimitPerIndex to be set");
    rule.on_exit_codes.iter().for_each(|codes| exit_codes(at.field("onExitCodes"), codes, containers));
    let conditions = list(&rule.on_pod_conditions);
    at.field("onPodConditions").at_most_items(conditions.len(), 20);
    for (at, pattern) in at.items("onPodConditions", conditions) {
        at.field("type").form(&pattern.type_, names::qualified_name);
        let status = present::<String>(&pattern.status).map(String::as_str).filter(|status| !status.is_empty());
        at.field("status").one_of(status, &["False", "True", "Unknown"]);
    }
    let one = rule.on_exit_codes.is_some() == conditions.is_empty();
    at.ensure(one, &rule.action, "must specify exactly one of `onExitCodes` and `onPodConditions`");
}

fn exit_codes(at: At<'_>, codes: &PodFailurePolicyOnExitCodesRequirement, containers: &HashSet<&str>) {
    at.field("operator").required_one_of(&codes.operator, &["In", "NotIn"]);
    let known = codes.container_name.as_deref().is_none_or(|name| containers.contains(name));
    at.field("containerName").ensure(known, &codes.container_name, "must name a container of the pod template");
    at.field("values").ensure(!codes.values.is_empty(), &codes.values, "at least one value is required");
    at.field("values").at_most_items(codes.values.len(), 255);
    at.field("values").ensure(codes.values.is_sorted(), &codes.values, "must be ordered");
    let mut seen = HashSet::new();
    for (at, code) in at.items("values", &codes.values) {
        at.ensure(*code != 0 || codes.operator != "In", code, "must not be 0 for the In operator");
        at.unique(code, &mut seen);
    }
}

fn success_policy(at: At<'_>, policy: &SuccessPolicy, spec: &JobSpec) {
    if !is_indexed(spec) {
        return at.invalid(policy, "requires indexed completion mode");
    }
    at.field("rules").require(!policy.rules.is_empty(), "at least one rule is required");
    at.field("rules").at_most_items(policy.rules.len(), 20);
    let completions = spec.completions.unwrap_or(i32::MAX);
    for (at, rule) in at.items("rules", &policy.rules) {
        let named = rule.succeeded_count.is_some() || rule.succeeded_indexes.is_some();
        at.require(named, "at least one of succeededCount or succeededIndexes must be specified");
        let listed = rule.succeeded_indexes.as_ref().map(|text| {
            at.field("succeededIndexes").at_most_bytes(text.len(), 64 * 1024);
            let ranges = indexes(at.field("succeededIndexes"), text, completions);
            ranges.iter().map(|range| range.end() - range.start() + 1).sum::<i32>()
        });
        let (at, count) = (at.field("succeededCount"), rule.succeeded_count);
        at.non_negative(count);
        let most = listed.unwrap_or(completions).min(completions);
        at.ensure(count <= Some(most), count, "must not be more than the completions, or than the indexes listed");
    }
}

/// Reads a list such as `1,3-5`. One that is refused reads as empty.
pub(super) fn indexes(at: At<'_>, text: &str, completions: i32) -> Vec<RangeInclusive<i32>> {
    let mut last = -1;
    let mut next = |number: &str| {
        last = number.parse::<i32>().ok().filter(|index| last < *index && *index < completions)?;
        Some(last)
    };
    let ranges = text.split(',').filter(|_| !text.is_empty()).map(|range| match range.split_once('-') {
        Some((start, end)) => Some(next(start)?..=next(end)?),
        None => next(range).map(|index| index..=index),
    });
    let ranges: Option<Vec<_>> = ranges.collect();
    at.ensure(ranges.is_some(), text, "must list rising indexes below `completions`, such as '1,3-5'");
    ranges.unwrap_or_default()
}

pub fn job_update(new: &Job, old: &Job, _: &Context) -> Vec<FieldError> {
    let (Some(spec), Some(before)) = (&new.spec, &old.spec) else { return Vec::new() };
    // A Job that has never run may still be told where to.
    let same = if before.suspend == Some(true) && old.status.as_ref().is_none_or(|status| status.start_time.is_none()) {
        equal(&without_placement(&spec.template), &without_placement(&before.template))
    } else {
        equal(&spec.template, &before.template)
    };
    report(|root| {
        root.field("spec.template").ensure(same, &spec.template, "field is immutable");
        if spec.completions != before.completions {
            let elastic = is_indexed(spec) && spec.completions == spec.parallelism;
            let detail = "field is immutable, except in tandem with spec.parallelism in an Indexed Job";
            root.field("spec.completions").ensure(elastic, spec.completions, detail);
        }
    })
}

fn without_placement(template: &PodTemplateSpec) -> PodTemplateSpec {
    let mut template = template.clone();
    let meta = template.metadata.get_or_insert_default();
    (meta.labels, meta.annotations) = (None, None);
    if let Some(pod) = &mut template.spec {
        (pod.node_selector, pod.tolerations, pod.scheduling_gates) = (None, None, None);
        pod.affinity = Some(Affinity { node_affinity: None, ..pod.affinity.take().unwrap_or_default() });
    }
    template
}
