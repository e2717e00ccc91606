//! The gated fields of a pod's spec, said once for the nine kinds that hold one.

/// Derives the strategy that follows the path of its `PodSpec`, with the gates that every version of k8s-openapi has.
macro_rules! with_older_pod_gates {
    ($($pod:ident).+ => $($declaration:tt)*) => {
        #[derive(Strategy)]
        #[strategy(gate(super::CLUSTER_TRUST_BUNDLE_PROJECTION, $($pod).+.volumes[..].projected.sources[..].cluster_trust_bundle))]
        #[strategy(gate(super::CONTAINER_RESTART_RULES, $($pod).+.containers[..].restart_policy))]
        #[strategy(gate(
            super::CONTAINER_STOP_SIGNALS,
            $($pod).+.containers[..].lifecycle.stop_signal,
            $($pod).+.init_containers[..].lifecycle.stop_signal,
            $($pod).+.ephemeral_containers[..].lifecycle.stop_signal
        ))]
        $($declaration)*
    };
}

/// The same, with the fields that 1.34 added.
#[allow(unused_macros)]
macro_rules! with_all_pod_gates {
    ($($pod:ident).+ => $($declaration:tt)*) => {
        super::pod_gates::with_older_pod_gates! { $($pod).+ =>
            #[strategy(gate(super::HOSTNAME_OVERRIDE, $($pod).+.hostname_override))]
            #[strategy(gate(super::POD_CERTIFICATE_REQUEST, $($pod).+.volumes[..].projected.sources[..].pod_certificate))]
            #[strategy(gate(
                super::CONTAINER_RESTART_RULES,
                $($pod).+.containers[..].restart_policy_rules,
                $($pod).+.init_containers[..].restart_policy_rules,
                $($pod).+.ephemeral_containers[..].restart_policy_rules
            ))]
            #[strategy(gate(
                super::ENV_FILES,
                $($pod).+.containers[..].env[..].value_from.file_key_ref,
                $($pod).+.init_containers[..].env[..].value_from.file_key_ref,
                $($pod).+.ephemeral_containers[..].env[..].value_from.file_key_ref
            ))]
            $($declaration)*
        }
    };
}

k8s_openapi::k8s_if_le_1_33! {
    pub(super) use with_older_pod_gates as with_pod_gates;
}

k8s_openapi::k8s_if_ge_1_34! {
    pub(super) use {with_all_pod_gates as with_pod_gates, with_older_pod_gates};
}
