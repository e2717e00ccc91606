//! Kinds that decide who may do what.

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
    ValidatingWebhookConfiguration,
};
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::api::flowcontrol::v1::{FlowSchema, PriorityLevelConfiguration};
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};

use crate::Strategy;
use crate::builtin::{prepare, validation};
use crate::strategy::names;

/// The rules of a [`MutatingWebhookConfiguration`].
#[derive(Strategy)]
#[strategy(remote = MutatingWebhookConfiguration, __built_in, cluster_scoped, validate = validation::webhook::mutating)]
#[generation(exact, tracks(webhooks))]
#[strategy(
    min(webhooks[..].timeout_seconds) = 1,
    max(webhooks[..].timeout_seconds) = 30,
    message = "must be between 1 and 30, inclusive"
)]
pub struct MutatingWebhookConfigurationStrategy;

/// The rules of a [`ValidatingAdmissionPolicy`].
#[derive(Strategy)]
#[strategy(remote = ValidatingAdmissionPolicy, __built_in, cluster_scoped, status(status))]
#[generation(tracks(spec))]
#[strategy(validate_status = validation::conditions::of_admission_policy)]
pub struct ValidatingAdmissionPolicyStrategy;

/// The rules of a [`ValidatingAdmissionPolicyBinding`].
#[derive(Strategy)]
#[strategy(remote = ValidatingAdmissionPolicyBinding, __built_in, cluster_scoped)]
#[generation(tracks(spec))]
pub struct ValidatingAdmissionPolicyBindingStrategy;

/// The rules of a [`ValidatingWebhookConfiguration`].
#[derive(Strategy)]
#[strategy(remote = ValidatingWebhookConfiguration, __built_in)]
#[strategy(cluster_scoped, validate = validation::webhook::validating)]
#[generation(exact, tracks(webhooks))]
#[strategy(
    min(webhooks[..].timeout_seconds) = 1,
    max(webhooks[..].timeout_seconds) = 30,
    message = "must be between 1 and 30, inclusive"
)]
pub struct ValidatingWebhookConfigurationStrategy;

/// The rules of a [`CertificateSigningRequest`].
#[derive(Strategy)]
#[strategy(remote = CertificateSigningRequest, __built_in, cluster_scoped, unconditional_update, status(status))]
#[generation(none)]
#[strategy(status_writes(metadata))]
#[strategy(prepare_for_update = prepare::signing_request_update, validate = validation::metadata)]
#[strategy(validate_name = names::path_segment)]
pub struct CertificateSigningRequestStrategy;

/// The rules of a [`FlowSchema`].
#[derive(Strategy)]
#[strategy(remote = FlowSchema, __built_in)]
#[strategy(cluster_scoped, unconditional_update, status(status), validate = validation::metadata)]
#[generation(tracks(spec))]
pub struct FlowSchemaStrategy;

/// The rules of a [`PriorityLevelConfiguration`].
#[derive(Strategy)]
#[strategy(remote = PriorityLevelConfiguration, __built_in, cluster_scoped, unconditional_update, status(status))]
#[generation(tracks(spec))]
#[strategy(validate = validation::metadata)]
pub struct PriorityLevelConfigurationStrategy;

/// The rules of a [`ClusterRole`].
#[derive(Strategy)]
#[strategy(remote = ClusterRole, __built_in, cluster_scoped, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::access::cluster_role, validate_name = names::path_segment)]
pub struct ClusterRoleStrategy;

/// The rules of a [`ClusterRoleBinding`].
#[derive(Strategy)]
#[strategy(remote = ClusterRoleBinding, __built_in)]
#[strategy(cluster_scoped, create_on_update, unconditional_update, immutable(role_ref))]
#[generation(none)]
#[strategy(validate = validation::access::cluster_role_binding, validate_name = names::path_segment)]
pub struct ClusterRoleBindingStrategy;

/// The rules of a [`Role`].
#[derive(Strategy)]
#[strategy(remote = Role, __built_in, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::access::role, validate_name = names::path_segment)]
pub struct RoleStrategy;

/// The rules of a [`RoleBinding`].
#[derive(Strategy)]
#[strategy(remote = RoleBinding, __built_in, create_on_update, unconditional_update, immutable(role_ref))]
#[generation(none)]
#[strategy(validate = validation::access::role_binding, validate_name = names::path_segment)]
pub struct RoleBindingStrategy;
