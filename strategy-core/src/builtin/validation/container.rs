//! Containers.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    Container, EnvFromSource, EnvVar, ExecAction, HTTPGetAction, LifecycleHandler, Probe, ResourceRequirements,
    SeccompProfile, SecurityContext, TCPSocketAction,
};

use super::config::key_form;
use super::report::port_name;
use super::{At, downward, list, text};
use crate::equality::quantity::Amount;
use crate::strategy::names;

/// `grace` is the pod's grace period, in seconds.
pub(super) fn check(at: At<'_>, container: &Container, grace: i64) {
    at.field("name").required_form(&container.name, names::dns_label);
    at.field("image").non_empty(text(&container.image));
    at.field("imagePullPolicy").one_of(container.image_pull_policy.as_deref(), &["Always", "IfNotPresent", "Never"]);
    let policy = container.termination_message_policy.as_deref();
    at.field("terminationMessagePolicy").one_of(policy, &["File", "FallbackToLogsOnError"]);
    ports(at, container);
    at.items("env", list(&container.env)).for_each(|(at, variable)| env(at, variable));
    list(&container.env_from).iter().enumerate().for_each(|(index, source)| env_from(at, index, source));
    resources(at.field("resources"), container.resources.as_ref());
    probe(at.field("livenessProbe"), container.liveness_probe.as_ref(), true);
    probe(at.field("startupProbe"), container.startup_probe.as_ref(), true);
    probe(at.field("readinessProbe"), container.readiness_probe.as_ref(), false);
    if let Some(lifecycle) = &container.lifecycle {
        hook(at.field("lifecycle.postStart"), lifecycle.post_start.as_ref(), grace);
        hook(at.field("lifecycle.preStop"), lifecycle.pre_stop.as_ref(), grace);
    }
    container.security_context.iter().for_each(|context| security_context(at.field("securityContext"), context));
}

/// Only a sidecar runs long enough for hooks and probes.
pub(super) fn init(at: At<'_>, container: &Container) {
    let given = [
        ("lifecycle", container.lifecycle.is_some()),
        ("livenessProbe", container.liveness_probe.is_some()),
        ("readinessProbe", container.readiness_probe.is_some()),
        ("startupProbe", container.startup_probe.is_some()),
    ];
    for (field, given) in given.into_iter().filter(|_| text(&container.restart_policy) != "Always") {
        at.field(field).forbid(given, "may not be set for init containers without restartPolicy=Always");
    }
}

fn security_context(at: At<'_>, context: &SecurityContext) {
    at.field("runAsGroup").id(context.run_as_group);
    at.field("runAsUser").id(context.run_as_user);
    seccomp(at.field("seccompProfile"), context.seccomp_profile.as_ref());
    let contradictory = context.allow_privilege_escalation == Some(false) && context.privileged == Some(true);
    at.ensure(!contradictory, "", "cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
    let added = context.capabilities.as_ref().map(|capabilities| list(&capabilities.add)).unwrap_or_default();
    let escalates = context.allow_privilege_escalation == Some(false) && added.iter().any(|one| one == "CAP_SYS_ADMIN");
    at.ensure(!escalates, "", "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN");
    at.field("procMount").one_of(context.proc_mount.as_deref(), &["Default", "Unmasked"]);
}

pub(super) fn seccomp(at: At<'_>, profile: Option<&SeccompProfile>) {
    if let Some(profile) = profile
        && at.field("type").non_empty(&profile.type_)
    {
        at.field("type").one_of(Some(&profile.type_), &["Localhost", "RuntimeDefault", "Unconfined"]);
    }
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
    downward::field(at.field("fieldRef"), source.field_ref.as_ref(), downward::IN_VARIABLES);
    downward::resource(at.field("resourceFieldRef"), source.resource_field_ref.as_ref());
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
            let device = name.contains('/') && !name.contains("kubernetes.io/");
            let fraction = Amount::parse(&quantity.0).is_some_and(|amount| amount.digits != 0 && amount.exponent < 0);
            at.ensure(!(device && fraction), &quantity.0, "must be an integer");
        }
    }
    let named = || limits.iter().chain(requests).flat_map(|quantities| quantities.keys());
    let has_huge_pages = named().any(|name| name.starts_with("hugepages-"));
    let has_base = named().any(|name| name == "cpu" || name == "memory");
    at.forbid(has_huge_pages && !has_base, "HugePages require cpu or memory");
    for (name, request) in requests.iter().flatten() {
        // Devices and huge pages cannot be overcommitted.
        let exact = name.starts_with("hugepages-") || (name.contains('/') && !name.contains("kubernetes.io/"));
        let Some(limit) = limits.as_ref().and_then(|limits| limits.get(name)) else {
            at.field("limits").require(!exact, "Limit must be set for non overcommitable resources");
            continue;
        };
        let (requested, allowed) = (Amount::parse(&request.0), Amount::parse(&limit.0));
        if requested > allowed || (exact && requested != allowed) {
            let relation = if exact { "equal to" } else { "less than or equal to" };
            at.field("requests").invalid(&request.0, &format!("must be {relation} {name} limit of {}", limit.0));
        }
    }
}

type Checks<'a> = &'a dyn Fn(At<'_>);

/// The one action of a probe or a hook. `other` is the action that only one of the two has, if it is given.
fn action(
    at: At<'_>,
    (exec, get, socket): (&Option<ExecAction>, &Option<HTTPGetAction>, &Option<TCPSocketAction>),
    other: Option<(&str, Checks<'_>)>,
) {
    match (exec, get, socket, other) {
        (Some(exec), ..) => _ = at.field("exec.command").require(!list(&exec.command).is_empty(), ""),
        (_, Some(get), ..) => {
            at.field("httpGet.port").port_or_name(&get.port);
            at.field("httpGet.scheme").one_of(get.scheme.as_deref(), &["HTTP", "HTTPS"]);
        }
        (.., Some(socket), _) => at.field("tcpSocket.port").port_or_name(&socket.port),
        (.., Some((name, check))) => check(at.field(name)),
        _ => _ = at.require(false, "must specify a handler type"),
    }
    let usual = [exec.as_ref().map(|_| "exec"), get.as_ref().map(|_| "httpGet"), socket.as_ref().map(|_| "tcpSocket")];
    for name in usual.into_iter().flatten().chain(other.map(|(name, _)| name)).skip(1) {
        at.field(name).forbid(true, "may not specify more than 1 handler type");
    }
}

fn hook(at: At<'_>, hook: Option<&LifecycleHandler>, grace: i64) {
    let Some(LifecycleHandler { exec, http_get, tcp_socket, sleep, .. }) = hook else { return };
    let check = |at: At<'_>| at.within(sleep.as_ref().map(|sleep| sleep.seconds), 0..=grace);
    action(at, (exec, http_get, tcp_socket), sleep.is_some().then_some(("sleep", &check)));
}

fn probe(at: At<'_>, probe: Option<&Probe>, one_success: bool) {
    let Some(probe @ Probe { exec, http_get, tcp_socket, grpc, .. }) = probe else { return };
    let check = |at: At<'_>| grpc.iter().for_each(|grpc| at.field("port").port(grpc.port));
    action(at, (exec, http_get, tcp_socket), grpc.is_some().then_some(("grpc", &check)));
    at.field("successThreshold").non_negative(probe.success_threshold);
    at.field("terminationGracePeriodSeconds").within(probe.termination_grace_period_seconds, 1..=i64::MAX);
    at.field("initialDelaySeconds").non_negative(probe.initial_delay_seconds);
    at.field("timeoutSeconds").non_negative(probe.timeout_seconds);
    at.field("periodSeconds").non_negative(probe.period_seconds);
    at.field("failureThreshold").non_negative(probe.failure_threshold);
    let successes = probe.success_threshold.unwrap_or(1);
    at.field("successThreshold").ensure(!one_success || successes == 1, successes, "must be 1");
}
