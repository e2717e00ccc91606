//! `PodSecurity`: the labels of a namespace choose a standard for its Pods.

mod standards;

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use self::standards::{Violation, containers, violations};
use super::forbidden;
use crate::FieldError;
use crate::fake::stored::Stored;
use crate::json::text;
use crate::registry::{ApiError, Attributes};

/// The kinds that hold a template of a Pod.
pub(super) const WORKLOADS: [&str; 8] = [
    "cronjobs.batch",
    "daemonsets.apps",
    "deployments.apps",
    "jobs.batch",
    "podtemplates",
    "replicasets.apps",
    "replicationcontrollers",
    "statefulsets.apps",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SecurityLevel {
    Privileged,
    Baseline,
    Restricted,
}

impl SecurityLevel {
    fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Standard {
    level: SecurityLevel,
    /// The version of Kubernetes whose controls hold. `None` is the latest.
    minor: Option<u32>,
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.minor.map_or("latest".into(), |minor| format!("v1.{minor}"));
        write!(f, "\"{}:{version}\"", self.level.name())
    }
}

/// What the labels of a namespace ask for.
struct Modes {
    enforce: Standard,
    warn: Standard,
    errors: Vec<FieldError>,
}

impl Modes {
    fn of(namespace: &Value) -> Self {
        let mut errors = Vec::new();
        let mut read = |mode: &str, if_malformed| {
            let [level, version] = ["", "-version"].map(|suffix| {
                let key = format!("pod-security.kubernetes.io/{mode}{suffix}");
                Some((namespace["metadata"]["labels"][&key].as_str()?, format!("metadata.labels[{key}]")))
            });
            let mut refuse = |path: &str, value, detail| errors.push(FieldError::invalid(path, value, detail));
            let level = level.map(|(name, path)| {
                let known = [SecurityLevel::Privileged, SecurityLevel::Baseline, SecurityLevel::Restricted];
                known.into_iter().find(|level| level.name() == name).unwrap_or_else(|| {
                    refuse(&path, name, "must be one of privileged, baseline, restricted");
                    if_malformed
                })
            });
            let minor = version.map(|(name, path)| {
                let minor = name.strip_prefix("v1.").and_then(|it| it.parse::<u32>().ok());
                let minor = minor.filter(|minor| name == format!("v1.{minor}"));
                if minor.is_none() && name != "latest" {
                    refuse(&path, name, r#"must be "latest" or "v1.x""#);
                }
                minor
            });
            (level, minor)
        };
        let (level, minor) = read("enforce", SecurityLevel::Restricted);
        let enforce = Standard { level: level.unwrap_or(SecurityLevel::Privileged), minor: minor.flatten() };
        read("audit", SecurityLevel::Privileged);
        let warn = match read("warn", SecurityLevel::Privileged) {
            (Some(level), minor) => Standard { level, minor: minor.flatten() },
            (None, minor) => Standard { minor: minor.unwrap_or(enforce.minor), ..enforce },
        };
        Self { enforce, warn, errors }
    }

    fn around(request: &Attributes<'_>) -> Self {
        let namespace = Stored::get(request.registry, "namespaces", "", &request.target.namespace);
        Self::of(namespace.as_deref().unwrap_or(&Value::Null))
    }
}

pub(super) fn check_pod(request: &Attributes<'_>, pod: &Value) -> Result<(), ApiError> {
    // A Pod from before the standard must stay open to its labels and finalizers.
    let runs_the_same = |old: &Value| images(old).eq(images(pod));
    if request.old.is_some_and(runs_the_same) {
        return Ok(());
    }
    let Modes { enforce, warn, .. } = Modes::around(request);
    if let Some(faults) = describe(pod, enforce) {
        return Err(forbidden(request, format_args!("violates {faults}")));
    }
    warn_about(request, pod, warn);
    Ok(())
}

fn images(pod: &Value) -> impl Iterator<Item = &Value> {
    containers(&pod["spec"]).map(|container| &container["image"])
}

/// A workload is never refused: its Pods will be.
pub(super) fn check_workload(request: &Attributes<'_>, workload: &Value) -> Result<(), ApiError> {
    let places = ["/spec/template", "/spec/jobTemplate/spec/template", "/template"];
    if let Some(template) = places.into_iter().find_map(|place| workload.pointer(place)) {
        warn_about(request, template, Modes::around(request).warn);
    }
    Ok(())
}

fn warn_about(request: &Attributes<'_>, pod: &Value, standard: Standard) {
    if let Some(faults) = describe(pod, standard) {
        request.warn(format!("would violate {faults}"));
    }
}

fn describe(pod: &Value, standard: Standard) -> Option<String> {
    let describe = |Violation { control, faults }| format!("{control} ({})", faults.join("; "));
    let failed = Vec::from_iter(violations(pod, standard).into_iter().map(describe));
    (!failed.is_empty()).then(|| format!("PodSecurity {standard}: {}", failed.join(", ")))
}

/// Refuses malformed labels, and warns of the Pods that a stricter standard would not have let in.
pub(super) fn check_namespace(request: &Attributes<'_>, namespace: &Value) -> Result<(), ApiError> {
    let (Modes { enforce, errors, .. }, old) = (Modes::of(namespace), Modes::of(request.old.unwrap_or(&Value::Null)));
    if !errors.is_empty() && errors != old.errors {
        return Err(ApiError::invalid("", "Namespace", request.name, errors));
    }
    if request.old.is_none() || (enforce.minor == old.enforce.minor && enforce.level <= old.enforce.level) {
        return Ok(());
    }
    let mut failing = BTreeMap::<_, Vec<_>>::new();
    for pod in Stored::list(request.registry, "pods", text(&namespace["metadata"]["name"])) {
        let controls = Vec::from_iter(violations(&pod, enforce).iter().map(|violation| violation.control));
        if !controls.is_empty() {
            failing.entry(controls).or_default().push(pod.name().to_owned());
        }
    }
    if !failing.is_empty() {
        let name = request.name;
        request
            .warn(format!("existing pods in namespace {name:?} violate the new PodSecurity enforce level {enforce}"));
    }
    failing
        .into_iter()
        .for_each(|(controls, pods)| request.warn(format!("{}: {}", pods.join(", "), controls.join(", "))));
    Ok(())
}
