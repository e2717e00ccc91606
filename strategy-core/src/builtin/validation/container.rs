//! Containers.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Container, EnvFromSource, EnvVar, Probe, ResourceRequirements};

use super::config::key_form;
use super::report::port_name;
use super::{At, list, text};
use crate::equality::quantity::Amount;
use crate::strategy::names;
use crate::{FieldError, FieldErrorKind};

/// `volumes` are the names that may be mounted.
pub(super) fn check(at: At<'_>, container: &Container, volumes: &HashSet<&str>) {
    at.field("name").required_form(&container.name, names::dns_label);
    at.field("image").non_empty(text(&container.image));
    at.field("imagePullPolicy").one_of(container.image_pull_policy.as_deref(), &["Always", "IfNotPresent", "Never"]);
    let policy = container.termination_message_policy.as_deref();
    at.field("terminationMessagePolicy").one_of(policy, &["File", "FallbackToLogsOnError"]);
    ports(at, container);
    mounts(at, container, volumes);
    at.items("env", list(&container.env)).for_each(|(at, variable)| env(at, variable));
    list(&container.env_from).iter().enumerate().for_each(|(index, source)| env_from(at, index, source));
    resources(at.field("resources"), container.resources.as_ref());
    probe(at.field("livenessProbe"), container.liveness_probe.as_ref(), true);
    probe(at.field("startupProbe"), container.startup_probe.as_ref(), true);
    probe(at.field("readinessProbe"), container.readiness_probe.as_ref(), false);
}

fn ports(at: At<'_>, container: &Container) {
    let mut seen = HashSet::new();
    for (at, port) in at.items("ports", list(&container.ports)) {
        match text(&port.name) {
            "" => {}
            name if port_name(name).is_ok() => at.field("name").unique(name, &mut seen),
            name => at.field("name").form(name, port_name),
        }
        if at.field("containerPort").require(port.container_port != 0, "") {
            at.field("containerPort").port(port.container_port);
        }
        if let Some(number) = port.host_port.filter(|number| *number != 0) {
            at.field("hostPort").port(number);
        }
        at.field("protocol").protocol(&port.protocol);
    }
}

fn mounts(at: At<'_>, container: &Container, volumes: &HashSet<&str>) {
    let mut paths = HashSet::new();
    for (at, mount) in at.items("volumeMounts", list(&container.volume_mounts)) {
        at.field("name").non_empty(&mount.name);
        if !volumes.contains(mount.name.as_str()) {
            at.push(FieldError::new(FieldErrorKind::NotFound, at.field("name").path(), "").with_value(&mount.name));
        }
        at.field("mountPath").non_empty(&mount.mount_path);
        at.field("mountPath").ensure(paths.insert(&mount.mount_path), &mount.mount_path, "must be unique");
    }
}

fn env_name(name: &str) -> Result<(), String> {
    let allowed = name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=');
    if allowed { Ok(()) } else { Err("must consist only of printable ASCII characters other than '='".into()) }
}

fn env(at: At<'_>, variable: &EnvVar) {
    at.field("name").required_form(&variable.name, env_name);
    let Some(source) = &variable.value_from else { return };
    let at = at.field("valueFrom");
    let keys = [
        source.config_map_key_ref.as_ref().map(|from| ("configMapKeyRef", &from.name, &from.key)),
        source.secret_key_ref.as_ref().map(|from| ("secretKeyRef", &from.name, &from.key)),
    ];
    for (field, name, key) in keys.into_iter().flatten() {
        at.field(field).field("name").form(name, names::dns_subdomain);
        at.field(field).field("key").required_form(key, key_form);
    }
    let sources = keys.iter().flatten().count()
        + usize::from(source.field_ref.is_some())
        + usize::from(source.resource_field_ref.is_some());
    if *source == Default::default() {
        at.invalid("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`");
    } else if !text(&variable.value).is_empty() {
        at.invalid("", "may not be specified when `value` is not empty");
    } else {
        at.ensure(sources <= 1, "", "may not have more than one field specified at a time");
    }
}

fn env_from(container: At<'_>, index: usize, source: &EnvFromSource) {
    let at = container.item("envFrom", index);
    let sources = [
        source.config_map_ref.as_ref().map(|from| ("configMapRef.name", &from.name)),
        source.secret_ref.as_ref().map(|from| ("secretRef.name", &from.name)),
    ];
    for (field, name) in sources.into_iter().flatten() {
        at.field(field).required_form(name, names::dns_subdomain);
    }
    let one = sources.iter().flatten().count() == 1;
    container.field("envFrom").ensure(one, "", "must specify exactly one of: `configMapRef` or `secretRef`");
}

fn resources(at: At<'_>, resources: Option<&ResourceRequirements>) {
    let Some(ResourceRequirements { limits, requests, .. }) = resources else { return };
    for (field, quantities) in [("limits", limits), ("requests", requests)] {
        for (name, quantity) in quantities.iter().flatten() {
            let at = at.entry(field, name);
            let standard =
                matches!(name.as_str(), "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
            at.ensure(standard || name.contains('/'), name, "must be a standard resource type or fully qualified");
            let negative = Amount::parse(&quantity.0).is_some_and(|amount| amount.negative);
            at.ensure(!negative, &quantity.0, "must be greater than or equal to 0");
        }
    }
    for (name, request) in requests.iter().flatten() {
        if let Some(limit) = limits.as_ref().and_then(|limits| limits.get(name))
            && Amount::parse(&request.0) > Amount::parse(&limit.0)
        {
            at.field("requests")
                .invalid(&request.0, &format!("must be less than or equal to {name} limit of {}", limit.0));
        }
    }
}

fn probe(at: At<'_>, probe: Option<&Probe>, one_success: bool) {
    let Some(probe) = probe else { return };
    let handlers = [
        probe.exec.as_ref().map(|_| ("exec", None)),
        probe.http_get.as_ref().map(|get| ("httpGet", Some(&get.port))),
        probe.tcp_socket.as_ref().map(|socket| ("tcpSocket", Some(&socket.port))),
        probe.grpc.as_ref().map(|_| ("grpc", None)),
    ];
    let mut handlers = handlers.into_iter().flatten();
    match handlers.next() {
        Some((name, Some(port))) => at.field(name).field("port").port_or_name(port),
        first => _ = at.require(first.is_some(), "must specify a handler type"),
    }
    handlers.for_each(|(name, _)| at.field(name).forbid(true, "may not specify more than 1 handler type"));
    at.field("initialDelaySeconds").non_negative(probe.initial_delay_seconds);
    at.field("timeoutSeconds").non_negative(probe.timeout_seconds);
    at.field("periodSeconds").non_negative(probe.period_seconds);
    at.field("failureThreshold").non_negative(probe.failure_threshold);
    let successes = probe.success_threshold.unwrap_or(1);
    at.field("successThreshold").ensure(!one_success || successes == 1, successes, "must be 1");
}
