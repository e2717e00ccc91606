//! Containers.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    Container, EnvFromSource, EnvVar, EphemeralContainer, ExecAction, HTTPGetAction, LifecycleHandler, PodSpec, Probe,
    TCPSocketAction,
};

use super::config::key_form;
use super::forms::port_name;
use super::mount::{self, Mountable};
use super::{At, downward, list, resources, security, text};
use crate::strategy::names;

/// What the containers of a pod can refer to.
pub(super) struct Surroundings<'a> {
    pub spec: &'a PodSpec,
    pub volumes: Mountable<'a>,
    pub claims: HashSet<&'a str>,
}

pub(super) fn check_all(at: At<'_>, pod: &Surroundings<'_>) {
    let (spec, mut seen) = (pod.spec, HashSet::<&str>::new());
    let grace = spec.termination_grace_period_seconds.unwrap_or(30);
    for (at, container) in at.items("containers", &spec.containers) {
        common(at, container, pod);
        at.field("name").unique(container.name.as_str(), &mut seen);
        probes_and_hooks(at, container, grace);
    }
    for (at, container) in at.items("initContainers", list(&spec.init_containers)) {
        common(at, container, pod);
        at.field("name").unique(container.name.as_str(), &mut seen);
        if text(&container.restart_policy) == "Always" {
            probes_and_hooks(at, container, grace);
        } else {
            // Only a sidecar runs long enough for these.
            for (field, given) in supervision(container) {
                at.field(field).forbid(given, "may not be set for init containers without restartPolicy=Always");
            }
        }
    }
    let mut debugging = HashSet::new();
    for (at, container) in at.items("ephemeralContainers", list(&spec.ephemeral_containers)) {
        ephemeral(at, container, pod);
        if seen.contains(container.name.as_str()) || !debugging.insert(&container.name) {
            at.field("name").duplicate(&container.name);
        }
        let target = text(&container.target_container_name);
        at.field("targetContainerName").found(target.is_empty() || seen.contains(target), target, "");
    }
}

fn common(at: At<'_>, container: &Container, pod: &Surroundings<'_>) {
    at.field("name").required_form(&container.name, names::dns_label);
    at.field("image").non_empty(text(&container.image));
    at.field("imagePullPolicy").one_of(container.image_pull_policy.as_deref(), &["Always", "IfNotPresent", "Never"]);
    let policy = container.termination_message_policy.as_deref();
    at.field("terminationMessagePolicy").one_of(policy, &["File", "FallbackToLogsOnError"]);
    at.field("restartPolicy").one_of(container.restart_policy.as_deref(), &["Always", "Never", "OnFailure"]);
    ports(at, container);
    at.items("env", list(&container.env)).for_each(|(at, variable)| env(at, variable));
    list(&container.env_from).iter().enumerate().for_each(|(index, source)| env_from(at, index, source));
    resources::of_container(at.field("resources"), container.resources.as_ref(), &pod.claims);
    resources::resize_policy(at, container, text(&pod.spec.restart_policy));
    mount::check(at, container, &pod.volumes);
    let has_devices = !list(&container.volume_devices).is_empty();
    at.field("volumeDevices").forbid(has_devices && pod.spec.host_users == Some(false), "when `hostUsers` is false");
    if let Some(context) = &container.security_context {
        security::of_container(at.field("securityContext"), context, pod.spec);
    }
}

fn probes_and_hooks(at: At<'_>, container: &Container, grace: i64) {
    probe(at.field("livenessProbe"), container.liveness_probe.as_ref(), true);
    probe(at.field("startupProbe"), container.startup_probe.as_ref(), true);
    probe(at.field("readinessProbe"), container.readiness_probe.as_ref(), false);
    if let Some(lifecycle) = &container.lifecycle {
        hook(at.field("lifecycle.postStart"), lifecycle.post_start.as_ref(), grace);
        hook(at.field("lifecycle.preStop"), lifecycle.pre_stop.as_ref(), grace);
    }
}

fn supervision(container: &Container) -> [(&'static str, bool); 4] {
    [
        ("lifecycle", container.lifecycle.is_some()),
        ("livenessProbe", container.liveness_probe.is_some()),
        ("readinessProbe", container.readiness_probe.is_some()),
        ("startupProbe", container.startup_probe.is_some()),
    ]
}

fn ephemeral(at: At<'_>, ephemeral: &EphemeralContainer, pod: &Surroundings<'_>) {
    const DETAIL: &str = "cannot be set for an Ephemeral Container";
    macro_rules! with_fields {
        ($($field:ident),*) => { Container { $($field: ephemeral.$field.clone(),)* ..Container::default() } };
    }
    let container = with_fields! {
        name, image, image_pull_policy, termination_message_policy, ports, env, env_from, resources, resize_policy,
        volume_mounts, volume_devices, security_context, lifecycle, liveness_probe, readiness_probe, startup_probe
    };
    common(at, &container, pod);
    let guarantees = [
        ("ports", !list(&container.ports).is_empty()),
        ("resources", container.resources.as_ref().is_some_and(|resources| *resources != Default::default())),
        ("resizePolicy", !list(&container.resize_policy).is_empty()),
        ("restartPolicy", ephemeral.restart_policy.is_some()),
    ];
    supervision(&container)
        .into_iter()
        .chain(guarantees)
        .for_each(|(field, given)| at.field(field).forbid(given, DETAIL));
    for (at, mount) in at.items("volumeMounts", list(&container.volume_mounts)) {
        at.field("subPath").forbid(!text(&mount.sub_path).is_empty(), DETAIL);
        at.field("subPathExpr").forbid(!text(&mount.sub_path_expr).is_empty(), DETAIL);
    }
}

fn ports(at: At<'_>, container: &Container) {
    let mut seen = HashSet::new();
    for (at, port) in at.items("ports", list(&container.ports)) {
        if let Some(name) = port.name.as_deref().filter(|name| !name.is_empty()) {
            at.field("name").unique_form(name, port_name, &mut seen);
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
    let (at, empty) = (at.field("valueFrom"), Default::default());
    // A gate takes the emptied `valueFrom` along with its `fileKeyRef`. Kubernetes leaves it, and then refuses it.
    let emptied = || at.sent().is_some_and(|sent| !sent.is_null()).then_some(&empty);
    let Some(source) = variable.value_from.as_ref().or_else(emptied) else { return };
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
    if *source == empty {
        at.invalid("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`");
    } else if !text(&variable.value).is_empty() {
        at.invalid("", "may not be specified when `value` is not empty");
    } else {
        at.ensure(sources <= 1, "", "may not have more than one field specified at a time");
    }
}

fn env_from(container: At<'_>, index: usize, source: &EnvFromSource) {
    let at = container.item("envFrom", index);
    at.field("prefix").optional_form(text(&source.prefix), env_name);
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
            list(&get.http_headers)
                .iter()
                .for_each(|header| at.field("httpGet.httpHeaders").form(&header.name, header_name));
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

fn header_name(name: &str) -> Result<(), String> {
    let allowed = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if allowed { Ok(()) } else { Err("a valid HTTP header must consist of alphanumeric characters or '-'".into()) }
}

fn hook(at: At<'_>, hook: Option<&LifecycleHandler>, grace: i64) {
    let Some(LifecycleHandler { exec, http_get, tcp_socket, sleep, .. }) = hook else { return };
    let check = |at: At<'_>| at.within(sleep.as_ref().map(|sleep| sleep.seconds), 0..=grace);
    action(at, (exec, http_get, tcp_socket), sleep.is_some().then_some(("sleep", &check)));
}

/// `restarts` is whether a failure of the probe restarts the container.
fn probe(at: At<'_>, probe: Option<&Probe>, restarts: bool) {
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
    at.field("successThreshold").ensure(!restarts || successes == 1, successes, "must be 1");
    let grace = probe.termination_grace_period_seconds;
    at.field("terminationGracePeriodSeconds").ensure(
        restarts || grace.is_none(),
        grace,
        "must not be set for readinessProbes",
    );
}
