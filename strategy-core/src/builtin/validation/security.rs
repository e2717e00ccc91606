//! The security contexts of pods and containers, and what each operating system allows in them.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    AppArmorProfile, PodSecurityContext, PodSpec, SeccompProfile, SecurityContext, WindowsSecurityContextOptions,
};

use super::volume::descending;
use super::{At, list};
use crate::builtin::SELINUX_MOUNT;
use crate::strategy::names;

const PROFILES: [&str; 3] = ["Localhost", "RuntimeDefault", "Unconfined"];

fn runs_on(spec: &PodSpec, system: &str) -> bool {
    spec.os.as_ref().is_some_and(|os| os.name == system)
}

fn forbid_on(system: &str, at: At<'_>, spec: &PodSpec, fields: &[(&str, bool)]) {
    for (field, _) in fields.iter().filter(|(_, given)| *given && runs_on(spec, system)) {
        at.field(field).forbid(true, &format!("cannot be set for a {system} pod"));
    }
}

pub(super) fn of_pod(at: At<'_>, spec: &PodSpec) {
    if let Some(os) = spec.os.as_ref().filter(|os| at.field("os.name").non_empty(&os.name)) {
        at.field("os").one_of(Some(&os.name), &["linux", "windows"]);
    }
    let [network, pid, ipc] = [spec.host_network, spec.host_pid, spec.host_ipc].map(|shared| shared == Some(true));
    let detail = "ShareProcessNamespace and HostPID cannot both be enabled";
    at.field("securityContext.shareProcessNamespace").ensure(
        spec.share_process_namespace != Some(true) || !pid,
        true,
        detail,
    );
    for (field, shared) in [("hostNetwork", network), ("HostPID", pid), ("HostIPC", ipc)] {
        at.field(field).forbid(shared && spec.host_users == Some(false), "when `hostUsers` is false");
    }
    let namespaces = [
        ("hostUsers", spec.host_users.is_some()),
        ("hostPID", pid),
        ("hostIPC", ipc),
        ("shareProcessNamespace", spec.share_process_namespace.is_some()),
    ];
    forbid_on("windows", at, spec, &namespaces);
    host_processes(at, spec);
    spec.security_context.iter().for_each(|context| pod_context(at.field("securityContext"), context, spec));
}

fn pod_context(at: At<'_>, context: &PodSecurityContext, spec: &PodSpec) {
    at.field("fsGroup").id(context.fs_group);
    at.field("runAsGroup").id(context.run_as_group);
    at.field("runAsUser").id(context.run_as_user);
    at.items("supplementalGroups", list(&context.supplemental_groups)).for_each(|(at, group)| at.id(Some(*group)));
    at.field("supplementalGroupsPolicy").one_of(context.supplemental_groups_policy.as_deref(), &["Merge", "Strict"]);
    at.field("fsGroupChangePolicy").one_of(context.fs_group_change_policy.as_deref(), &["Always", "OnRootMismatch"]);
    let relabelling: &[_] =
        if at.cx().is_enabled(SELINUX_MOUNT) { &["MountOption", "Recursive"] } else { &["Recursive"] };
    at.field("seLinuxChangePolicy").one_of(context.se_linux_change_policy.as_deref(), relabelling);
    profiles(at, &context.seccomp_profile, &context.app_armor_profile, &context.windows_options);
    let mut seen = HashSet::new();
    for (at, sysctl) in at.items("sysctls", list(&context.sysctls)) {
        let (at, dotted) = (at.field("name"), sysctl.name.replace('/', "."));
        if at.non_empty(&sysctl.name) {
            at.unique_form(&sysctl.name, sysctl_name, &mut seen);
        }
        let of_ipc = ["kernel.sem", "kernel.shm", "kernel.msg", "fs.mqueue."].iter().any(|it| dotted.starts_with(it));
        let of_host = if dotted.starts_with("net.") { spec.host_network } else { spec.host_ipc.filter(|_| of_ipc) };
        at.ensure(of_host != Some(true), &sysctl.name, "may not be specified when its namespace is the host's");
    }
    forbid_on("linux", at, spec, &[("windowsOptions", context.windows_options.is_some())]);
    let of_linux = [
        ("appArmorProfile", context.app_armor_profile.is_some()),
        ("fsGroup", context.fs_group.is_some()),
        ("fsGroupChangePolicy", context.fs_group_change_policy.is_some()),
        ("runAsGroup", context.run_as_group.is_some()),
        ("runAsUser", context.run_as_user.is_some()),
        ("seLinuxChangePolicy", context.se_linux_change_policy.is_some()),
        ("seLinuxOptions", context.se_linux_options.is_some()),
        ("seccompProfile", context.seccomp_profile.is_some()),
        ("supplementalGroups", !list(&context.supplemental_groups).is_empty()),
        ("supplementalGroupsPolicy", context.supplemental_groups_policy.is_some()),
        ("sysctls", !list(&context.sysctls).is_empty()),
    ];
    forbid_on("windows", at, spec, &of_linux);
}

fn sysctl_name(name: &str) -> Result<(), String> {
    let is_segment = |segment: &str| {
        !segment.is_empty()
            && segment.trim_matches(['-', '_']) == segment
            && segment.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    if name.len() <= 253 && name.split(['.', '/']).all(is_segment) {
        Ok(())
    } else {
        Err("must be at most 253 characters, in segments of a-z, 0-9, '-' and '_' between '.' or '/'".into())
    }
}

pub(super) fn of_container(at: At<'_>, context: &SecurityContext, spec: &PodSpec) {
    at.field("runAsGroup").id(context.run_as_group);
    at.field("runAsUser").id(context.run_as_user);
    profiles(at, &context.seccomp_profile, &context.app_armor_profile, &context.windows_options);
    let contradictory = context.allow_privilege_escalation == Some(false) && context.privileged == Some(true);
    at.ensure(!contradictory, "", "cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
    let added = context.capabilities.as_ref().map(|capabilities| list(&capabilities.add)).unwrap_or_default();
    let escalates = context.allow_privilege_escalation == Some(false) && added.iter().any(|one| one == "CAP_SYS_ADMIN");
    at.ensure(!escalates, "", "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN");
    let mount = context.proc_mount.as_deref();
    at.field("procMount").one_of(mount, &["Default", "Unmasked"]);
    let contained = mount != Some("Unmasked") || spec.host_users == Some(false);
    at.field("procMount").ensure(contained, mount, "`hostUsers` must be false to use `Unmasked`");
    let own = host_process(&context.windows_options);
    let agrees = own.zip(pod_host_process(spec)).is_none_or(|(own, pod)| own == pod);
    at.field("windowsOptions.hostProcess").ensure(agrees, own, "must be the same as the pod's, if both are given");
    forbid_on("linux", at, spec, &[("windowsOptions", context.windows_options.is_some())]);
    let of_linux = [
        ("allowPrivilegeEscalation", context.allow_privilege_escalation.is_some()),
        ("appArmorProfile", context.app_armor_profile.is_some()),
        ("capabilities", context.capabilities.is_some()),
        ("privileged", context.privileged.is_some()),
        ("procMount", mount.is_some()),
        ("readOnlyRootFilesystem", context.read_only_root_filesystem.is_some()),
        ("runAsGroup", context.run_as_group.is_some()),
        ("runAsUser", context.run_as_user.is_some()),
        ("seLinuxOptions", context.se_linux_options.is_some()),
        ("seccompProfile", context.seccomp_profile.is_some()),
    ];
    forbid_on("windows", at, spec, &of_linux);
}

/// What the contexts of a pod and of a container have in common.
fn profiles(
    at: At<'_>,
    seccomp: &Option<SeccompProfile>,
    app_armor: &Option<AppArmorProfile>,
    windows: &Option<WindowsSecurityContextOptions>,
) {
    if let Some(SeccompProfile { type_, localhost_profile }) = seccomp {
        at.field("seccompProfile.type").required_one_of(type_, &PROFILES);
        let at = at.field("seccompProfile.localhostProfile");
        only_for_localhost(at, type_, localhost_profile.as_deref())
            .into_iter()
            .for_each(|path| at.form(path, descending));
    }
    if let Some(AppArmorProfile { type_, localhost_profile }) = app_armor {
        at.field("appArmorProfile.type").required_one_of(type_, &PROFILES);
        let at = at.field("appArmorProfile.localhostProfile");
        if PROFILES.contains(&type_.as_str())
            && let Some(name) = only_for_localhost(at, type_, localhost_profile.as_deref())
        {
            at.non_empty(name);
            at.ensure(name.trim() == name, name, "must not be padded with whitespace");
            at.at_most_bytes(name.len(), 4095);
        }
    }
    if let Some(options) = windows {
        let at = at.field("windowsOptions");
        at.field("gmsaCredentialSpecName").given_form(&options.gmsa_credential_spec_name, names::dns_subdomain);
        let sized = options.gmsa_credential_spec.as_ref().is_none_or(|spec| (1..=64 * 1024).contains(&spec.len()));
        at.field("gmsaCredentialSpec").ensure(sized, "", "must be neither empty nor over 64 KiB");
        at.field("runAsUserName").given_form(&options.run_as_user_name, windows_user);
    }
}

/// Returns the profile, if it is rightly given.
fn only_for_localhost<'a>(at: At<'_>, kind: &str, profile: Option<&'a str>) -> Option<&'a str> {
    let is_local = kind == "Localhost";
    at.require(!is_local || profile.is_some(), "must be set when the type is Localhost");
    at.ensure(is_local || profile.is_none(), profile, "can only be set when the type is Localhost");
    profile.filter(|_| is_local)
}

/// `DOMAIN\user` or `user`.
fn windows_user(name: &str) -> Result<(), String> {
    let (domain, user) = name.split_once('\\').unwrap_or(("", name));
    let is_reserved = |character: char| character.is_ascii_control() || r#""/\:;|=,+*?<>@[]"#.contains(character);
    if domain.len() > 255 || user.len() > 104 {
        Err("must have at most 255 characters of domain and 104 of user".into())
    } else if user.trim_matches(['.', ' ']).is_empty() || user.contains(is_reserved) {
        Err(r#"must name a user, without control characters or any of "/\:;|=,+*?<>@[]"#.into())
    } else {
        Ok(())
    }
}

fn host_process(options: &Option<WindowsSecurityContextOptions>) -> Option<bool> {
    options.as_ref()?.host_process
}

fn pod_host_process(spec: &PodSpec) -> Option<bool> {
    host_process(&spec.security_context.as_ref()?.windows_options)
}

fn host_processes(at: At<'_>, spec: &PodSpec) {
    let lasting = spec.containers.iter().chain(list(&spec.init_containers)).map(|one| &one.security_context);
    let contexts = lasting.chain(list(&spec.ephemeral_containers).iter().map(|one| &one.security_context));
    let mut on_host = contexts.map(|context| {
        context.as_ref().and_then(|own| host_process(&own.windows_options)).or(pod_host_process(spec)) == Some(true)
    });
    if on_host.clone().any(|on_host| on_host) {
        at.ensure(on_host.all(|on_host| on_host), "", "if any container is a hostProcess container, all must be");
        let detail = "hostNetwork must be true if pod contains any hostProcess containers";
        at.field("hostNetwork").ensure(spec.host_network == Some(true), false, detail);
    }
}
