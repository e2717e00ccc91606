//! Jobs and CronJobs.

use k8s_openapi::api::batch::v1::{CronJob, CronJobSpec, Job, JobSpec, JobStatus};

use super::workload::UNSELECTED;
use super::{At, check, list, pod, present, report, selector, text};
use crate::equality::equal;
use crate::{Context, FieldError};

fn job_spec(at: At<'_>, spec: &JobSpec) {
    at.field("parallelism").non_negative(spec.parallelism);
    at.field("completions").non_negative(spec.completions);
    at.field("backoffLimit").non_negative(spec.backoff_limit);
    at.field("activeDeadlineSeconds").non_negative(spec.active_deadline_seconds);
    at.field("ttlSecondsAfterFinished").non_negative(spec.ttl_seconds_after_finished);
    at.field("completionMode").one_of(spec.completion_mode.as_deref(), &["NonIndexed", "Indexed"]);
    if text(&spec.completion_mode) == "Indexed" {
        at.field("completions").require(spec.completions.is_some(), "when completion mode is Indexed");
    }
    failure_handling(at, spec);
    pod::template(at.field("template"), Some(&spec.template), &[]);
    let policy = spec.template.spec.as_ref().and_then(|pod| pod.restart_policy.as_deref());
    let (policy, at) = (policy.unwrap_or("Always"), at.field("template.spec.restartPolicy"));
    if at.require(policy != "Always", r#"valid values: "OnFailure", "Never""#) {
        at.one_of(Some(policy), &["OnFailure", "Never"]);
    }
}

fn failure_handling(at: At<'_>, spec: &JobSpec) {
    for (field, limit) in
        [("backoffLimitPerIndex", spec.backoff_limit_per_index), ("maxFailedIndexes", spec.max_failed_indexes)]
    {
        at.field(field).non_negative(limit);
        let fits = limit.is_none() || text(&spec.completion_mode) == "Indexed";
        at.field(field).ensure(fits, limit, "requires indexed completion mode");
    }
    if let Some(failed) = spec.max_failed_indexes {
        at.field("backoffLimitPerIndex")
            .require(spec.backoff_limit_per_index.is_some(), "when maxFailedIndexes is set");
        let fits = spec.completions.is_none_or(|completions| failed <= completions);
        at.field("maxFailedIndexes").ensure(fits, failed, "must be less than or equal to completions");
    }
    let policies: &[_] =
        if spec.pod_failure_policy.is_some() { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    at.field("podReplacementPolicy").one_of(spec.pod_replacement_policy.as_deref(), policies);
}

pub fn job(job: &Job, _: &Context) -> Vec<FieldError> {
    check(&job.metadata, |root| {
        let (at, empty) = (root.field("spec"), JobSpec::default());
        let spec = job.spec.as_ref().unwrap_or(&empty);
        job_spec(at, spec);
        at.field("selector").require(spec.selector.is_some(), "");
        selector::check(at.field("selector"), spec.selector.as_ref());
        let labels = spec.template.metadata.as_ref().and_then(|meta| meta.labels.as_ref());
        let selected = spec.selector.as_ref().is_some_and(|chosen| selector::matches(chosen, labels));
        at.field("template.metadata.labels").ensure(selected, labels, UNSELECTED);
    })
}

pub fn job_update(new: &Job, old: &Job, _: &Context) -> Vec<FieldError> {
    let (Some(spec), Some(before)) = (&new.spec, &old.spec) else { return Vec::new() };
    let mut template = spec.template.clone();
    // A Job that has never run may still be told where to.
    if before.suspend == Some(true) && old.status.as_ref().is_none_or(|status| status.start_time.is_none()) {
        template.metadata.clone_from(&before.template.metadata);
        if let (Some(pod), Some(before)) = (&mut template.spec, &before.template.spec) {
            pod.node_selector.clone_from(&before.node_selector);
            pod.affinity.clone_from(&before.affinity);
            pod.tolerations.clone_from(&before.tolerations);
            pod.scheduling_gates.clone_from(&before.scheduling_gates);
        }
    }
    report(|root| {
        root.field("spec.template").ensure(equal(&template, &before.template), &spec.template, "field is immutable");
        if spec.completions != before.completions {
            let elastic = text(&spec.completion_mode) == "Indexed" && spec.completions == spec.parallelism;
            let detail = "field is immutable, except in tandem with spec.parallelism in an Indexed Job";
            root.field("spec.completions").ensure(elastic, spec.completions, detail);
        }
    })
}

fn holds(status: &JobStatus, condition: &str) -> bool {
    list(&status.conditions).iter().any(|known| known.type_ == condition && known.status == "True")
}

/// What a test meets when it finishes a Job by hand.
pub fn job_status(new: &Job, old: &Job, _: &Context) -> Vec<FieldError> {
    let empty = JobStatus::default();
    let (status, before) = (new.status.as_ref().unwrap_or(&empty), old.status.as_ref().unwrap_or(&empty));
    let (complete, failed) = (holds(status, "Complete"), holds(status, "Failed"));
    report(|root| {
        let at = root.field("status");
        for (name, count) in [("active", status.active), ("succeeded", status.succeeded), ("failed", status.failed)] {
            at.field(name).non_negative(count);
        }
        for (name, count, was) in
            [("succeeded", status.succeeded, before.succeeded), ("failed", status.failed, before.failed)]
        {
            at.field(name).ensure(count.unwrap_or(0) >= was.unwrap_or(0), count, "cannot decrease the counter");
        }
        let conditions = |holds: bool, detail: &str| at.field("conditions").ensure(holds, &status.conditions, detail);
        conditions(!(complete && failed), "cannot set Complete=True and Failed=true conditions");
        conditions(!failed || holds(status, "FailureTarget"), "cannot set Failed=True without FailureTarget=True");
        conditions(
            !complete || holds(status, "SuccessCriteriaMet"),
            "cannot set Complete=True without SuccessCriteriaMet=True",
        );
        let reopened = (holds(before, "Complete") && !complete) || (holds(before, "Failed") && !failed);
        conditions(!reopened, "cannot disable a terminal condition");
        let (started, completed) = (&status.start_time, &status.completion_time);
        at.field("completionTime").require(!complete || completed.is_some(), "is required for Complete jobs");
        let detail = "cannot set completionTime when there is no Complete=True condition";
        at.field("completionTime").ensure(complete || completed.is_none(), completed, detail);
        if complete || failed {
            at.field("startTime").require(started.is_some(), "startTime is required for finished job");
            at.field("active").ensure(status.active.unwrap_or(0) == 0, status.active, "must be 0 for a finished job");
        }
        let fits = status.ready.unwrap_or(0) <= status.active.unwrap_or(0);
        at.field("ready").ensure(fits, status.ready, "cannot set more ready pods than active");
    })
}

pub fn cron_job(object: &CronJob, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        // The name of each Job is this one and eleven characters more.
        let name = text(&object.metadata.name);
        root.field("metadata.name").ensure(name.len() <= 52, name, "must be no more than 52 characters");
        let (at, empty) = (root.field("spec"), CronJobSpec::default());
        let spec = present(&object.spec).unwrap_or(&empty);
        at.field("schedule").required_form(&spec.schedule, schedule);
        at.field("concurrencyPolicy").one_of(spec.concurrency_policy.as_deref(), &["Allow", "Forbid", "Replace"]);
        at.field("startingDeadlineSeconds").non_negative(spec.starting_deadline_seconds);
        at.field("successfulJobsHistoryLimit").non_negative(spec.successful_jobs_history_limit);
        at.field("failedJobsHistoryLimit").non_negative(spec.failed_jobs_history_limit);
        job_spec(at.field("jobTemplate.spec"), spec.job_template.spec.as_ref().unwrap_or(&JobSpec::default()));
    })
}

fn schedule(text: &str) -> Result<(), String> {
    const MACROS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
    const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
    const FIELDS: [(usize, usize, &[&str]); 5] =
        [(0, 59, &[]), (0, 23, &[]), (1, 31, &[]), (1, 12, MONTHS), (0, 6, DAYS)];
    if let Some(period) = text.strip_prefix("@every ") {
        let mut units = period.split(|c: char| c.is_ascii_digit() || c == '.').filter(|unit| !unit.is_empty());
        let is_known = units.all(|unit| matches!(unit, "ns" | "us" | "µs" | "ms" | "s" | "m" | "h"));
        let fits = is_known && period.starts_with(|c: char| c.is_ascii_digit()) && period.ends_with(['s', 'm', 'h']);
        return if fits { Ok(()) } else { Err(format!("failed to parse duration {text}")) };
    }
    if MACROS.contains(&text) {
        return Ok(());
    }
    let fields: Vec<&str> = text.split_whitespace().collect();
    if fields.len() != FIELDS.len() {
        return Err(format!("expected exactly 5 fields, found {}", fields.len()));
    }
    for (field, (min, max, names)) in fields.into_iter().zip(FIELDS) {
        let number = |word: &str| {
            let named = names.iter().position(|name| name.eq_ignore_ascii_case(word)).map(|index| index + min);
            named.or(word.parse().ok()).filter(|number| (min..=max).contains(number))
        };
        for part in field.split(',').filter(|part| !part.is_empty()) {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let ordered = matches!(range, "*" | "?") || number(first).zip(number(last)).is_some_and(|(a, b)| a <= b);
            if !ordered || !step.parse::<u32>().is_ok_and(|step| step > 0) {
                return Err(format!("{part:?} is not a value, range or step within {min}-{max}"));
            }
        }
    }
    Ok(())
}
