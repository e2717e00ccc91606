//! The controls of the Pod Security Standards, in each version up to 1.34.

use serde_json::Value;

use super::{SecurityLevel, Standard};
use crate::json::{items, text};

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// Each with the minor version that first allows it.
const SYSCTLS: [(&str, u32); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

/// As `SYSCTLS`.
const SELINUX_TYPES: [(&str, u32); 5] =
    [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

const CONFINED: [&str; 2] = ["RuntimeDefault", "Localhost"];

/// A control that a Pod fails.
pub(super) struct Violation {
    /// Kubernetes' name for it.
    pub control: &'static str,
    pub faults: Vec<String>,
}

/// `pod` is a Pod or a template of one. The order is that of Kubernetes.
pub(super) fn violations(pod: &Value, Standard { level, minor }: Standard) -> Vec<Violation> {
    let minor = minor.unwrap_or(u32::MAX);
    let pod = Examined { annotations: &pod["metadata"]["annotations"], spec: &pod["spec"], minor };
    let baseline = level >= SecurityLevel::Baseline;
    let restricted = |since| level == SecurityLevel::Restricted && minor >= since;
    let for_linux = |since| restricted(since) && (minor < 25 || pod.spec["os"]["name"] != "windows");
    type PodCheck<'a> = fn(&Examined<'a>) -> Vec<String>;
    // A restricted control takes the place of its baseline form.
    let controls: [(_, _, PodCheck<'_>); 19] = [
        (baseline, "forbidden AppArmor profile", Examined::app_armor),
        (baseline && !restricted(22), "non-default capabilities", |pod| pod.added_beyond(&BASELINE_CAPABILITIES)),
        (baseline, "host namespaces", Examined::host_namespaces),
        (baseline && !restricted(0), "hostPath volumes", |pod| pod.volumes(|source| source == "hostPath")),
        (baseline, "hostPort", Examined::host_ports),
        (baseline && minor >= 34, "probe or lifecycle host", Examined::probe_hosts),
        (baseline, "privileged", |pod| pod.forbid("privileged", |it| *it == true)),
        (baseline, "procMount", |pod| pod.forbid("procMount", |it| it != "Default")),
        (baseline, "seLinuxOptions", Examined::se_linux),
        (baseline && minor < 19, "seccompProfile", Examined::seccomp_annotations),
        (baseline && minor >= 19 && !restricted(19), "seccompProfile", |pod| pod.unconfined("seccompProfile.type")),
        (baseline, "forbidden sysctls", Examined::sysctls),
        (baseline, "hostProcess", |pod| pod.forbid("windowsOptions.hostProcess", |it| *it == true)),
        (for_linux(8), "allowPrivilegeEscalation != false", Examined::privilege_escalation),
        (for_linux(22), "unrestricted capabilities", Examined::restricted_capabilities),
        (restricted(0), "restricted volume types", |pod| pod.volumes(|source| !RESTRICTED_VOLUMES.contains(&source))),
        (restricted(0), "runAsNonRoot != true", Examined::non_root),
        (restricted(23), "runAsUser=0", |pod| pod.forbid("runAsUser", |it| *it == 0)),
        (for_linux(19), "seccompProfile", Examined::restricted_seccomp),
    ];
    let applied = controls.into_iter().filter(|(applies, ..)| *applies);
    let results = applied.map(|(_, control, check)| Violation { control, faults: check(&pod) });
    results.filter(|violation| !violation.faults.is_empty()).collect()
}

pub(super) fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(|list| items(&spec[list]))
}

struct Examined<'a> {
    annotations: &'a Value,
    spec: &'a Value,
    minor: u32,
}

/// The value at a dotted path in the `securityContext` of a Pod's spec or of a container.
fn setting<'a>(holder: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(&holder["securityContext"], |value, field| &value[field])
}

fn blame(holder: &Value, fault: impl std::fmt::Display) -> String {
    holder.get("name").map_or_else(|| format!("pod {fault}"), |name| format!("container {name} {fault}"))
}

impl Examined<'_> {
    fn forbid(&self, path: &str, is_bad: impl Fn(&Value) -> bool) -> Vec<String> {
        let settings = [self.spec].into_iter().chain(containers(self.spec)).map(|it| (it, setting(it, path)));
        let bad = settings.filter(|(_, value)| !value.is_null() && is_bad(value));
        bad.map(|(holder, value)| blame(holder, format_args!("must not set securityContext.{path}={value}"))).collect()
    }

    /// Blames each container that lacks a setting, unless the Pod has it for all.
    fn require(&self, path: &str, wanted: &str) -> impl Iterator<Item = String> {
        let lacking =
            containers(self.spec).filter(|it| setting(it, path).is_null() && setting(self.spec, path).is_null());
        lacking.map(move |it| format!("pod or {}", blame(it, format_args!("must set securityContext.{path}{wanted}"))))
    }

    fn unconfined(&self, path: &str) -> Vec<String> {
        self.forbid(path, |profile| !CONFINED.contains(&text(profile)))
    }

    fn allows(&self, allowed: &[(&str, u32)], name: &Value) -> bool {
        allowed.iter().any(|(known, since)| *known == text(name) && self.minor >= *since)
    }

    /// Blames the annotations that name a profile other than these or a local one.
    fn annotated(&self, is_profile: impl Fn(&str) -> bool, allowed: &[&str]) -> Vec<String> {
        let profiles = self.annotations.as_object().into_iter().flatten().filter(|(key, _)| is_profile(key));
        let bad = profiles.filter(|(_, it)| !allowed.contains(&text(it)) && !text(it).starts_with("localhost/"));
        bad.map(|(key, profile)| format!("forbidden annotation {key}={profile}")).collect()
    }

    fn app_armor(&self) -> Vec<String> {
        let is_profile = |key: &str| key.starts_with("container.apparmor.security.beta.kubernetes.io/");
        [self.unconfined("appArmorProfile.type"), self.annotated(is_profile, &["", "runtime/default"])].concat()
    }

    fn seccomp_annotations(&self) -> Vec<String> {
        let is_profile = |key: &str| match key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/") {
            Some(name) => containers(self.spec).any(|container| container["name"] == name),
            None => key == "seccomp.security.alpha.kubernetes.io/pod",
        };
        self.annotated(is_profile, &["runtime/default", "docker/default"])
    }

    fn added_beyond(&self, allowed: &[&str]) -> Vec<String> {
        let added = containers(self.spec)
            .flat_map(|it| items(setting(it, "capabilities.add")).iter().map(move |capability| (it, capability)));
        let bad = added.filter(|(_, capability)| !allowed.contains(&text(capability)));
        bad.map(|(it, name)| blame(it, format_args!("must not include {name} in securityContext.capabilities.add")))
            .collect()
    }

    fn host_namespaces(&self) -> Vec<String> {
        let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|field| self.spec[field] == true);
        shared.map(|field| format!("{field}=true")).collect()
    }

    fn volumes(&self, is_bad: impl Fn(&str) -> bool) -> Vec<String> {
        let fault = |volume: &Value| {
            let source = volume.as_object()?.keys().find(|field| *field != "name" && is_bad(field))?;
            Some(format!("volume {} is of the type {source:?}", volume["name"]))
        };
        items(&self.spec["volumes"]).iter().filter_map(fault).collect()
    }

    fn host_ports(&self) -> Vec<String> {
        let ports = containers(self.spec).flat_map(|it| items(&it["ports"]).iter().map(move |port| (it, port)));
        ports
            .filter_map(|(it, port)| Some(blame(it, format_args!("uses hostPort {}", port.get("hostPort")?))))
            .collect()
    }

    fn probe_hosts(&self) -> Vec<String> {
        let faults = containers(self.spec).flat_map(|it| {
            let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|probe| &it[probe]);
            let handlers = probes.into_iter().chain(["postStart", "preStop"].map(|hook| &it["lifecycle"][hook]));
            let hosts = handlers.flat_map(|handler| ["httpGet", "tcpSocket"].map(|action| handler[action].get("host")));
            hosts.flatten().map(|host| blame(it, format_args!("uses probe or lifecycle host {host}")))
        });
        faults.collect()
    }

    fn se_linux(&self) -> Vec<String> {
        let of_type = self.forbid("seLinuxOptions.type", |name| !self.allows(&SELINUX_TYPES, name));
        [of_type, self.forbid("seLinuxOptions.user", |_| true), self.forbid("seLinuxOptions.role", |_| true)].concat()
    }

    fn sysctls(&self) -> Vec<String> {
        let names = items(setting(self.spec, "sysctls")).iter().map(|sysctl| &sysctl["name"]);
        names.filter(|name| !self.allows(&SYSCTLS, name)).map(|name| text(name).to_owned()).collect()
    }

    fn privilege_escalation(&self) -> Vec<String> {
        let open = containers(self.spec).filter(|it| *setting(it, "allowPrivilegeEscalation") != false);
        open.map(|it| blame(it, "must set securityContext.allowPrivilegeEscalation=false")).collect()
    }

    fn restricted_capabilities(&self) -> Vec<String> {
        let keeping =
            containers(self.spec).filter(|it| !items(setting(it, "capabilities.drop")).contains(&"ALL".into()));
        let faults = keeping.map(|it| blame(it, r#"must set securityContext.capabilities.drop=["ALL"]"#));
        faults.chain(self.added_beyond(&["NET_BIND_SERVICE"])).collect()
    }

    fn non_root(&self) -> Vec<String> {
        let faults = self.forbid("runAsNonRoot", |it| *it == false);
        faults.into_iter().chain(self.require("runAsNonRoot", "=true")).collect()
    }

    fn restricted_seccomp(&self) -> Vec<String> {
        let missing = self.require("seccompProfile.type", r#" to "RuntimeDefault" or "Localhost""#);
        self.unconfined("seccompProfile.type").into_iter().chain(missing).collect()
    }
}
