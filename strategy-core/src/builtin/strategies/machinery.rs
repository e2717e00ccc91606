//! Kinds that extend the API, or that controllers talk through.

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::{APIService, APIServiceCondition};

use super::COORDINATED_LEADER_ELECTION;
use crate::builtin::validation;
use crate::strategy::names;
use crate::{Context, Strategy};

/// The rules of a [`Lease`].
#[derive(Strategy)]
#[strategy(remote = Lease, __built_in, create_on_update)]
#[generation(none)]
#[strategy(gate(COORDINATED_LEADER_ELECTION, spec.strategy, spec.preferred_holder))]
#[strategy(min(spec.lease_duration_seconds) = 1, message = "must be greater than 0")]
#[strategy(min(spec.lease_transitions) = 0, message = "must be greater than or equal to 0")]
pub struct LeaseStrategy;

/// The rules of an [`Event`] of `events.k8s.io`.
#[derive(Strategy)]
#[strategy(remote = Event, __built_in, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::event::event, validate_update = validation::event::event_update)]
#[strategy(immutable(related, reason, type_, action, event_time, reporting_controller, reporting_instance))]
#[strategy(min(series.count) = 2, message = "should be at least 2")]
pub struct EventStrategy;

/// The rules of a [`CustomResourceDefinition`].
#[derive(Strategy)]
#[strategy(remote = CustomResourceDefinition, __built_in, cluster_scoped, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
pub struct CustomResourceDefinitionStrategy;

/// The rules of an [`APIService`].
#[derive(Strategy)]
#[strategy(remote = APIService, __built_in, cluster_scoped, status(status), validate_name = names::path_segment)]
#[generation(none)]
#[strategy(prepare_for_create = available_if_local)]
pub struct APIServiceStrategy;

fn available_if_local(service: &mut APIService, cx: &Context) {
    if service.spec.as_ref().is_none_or(|spec| spec.service.is_none()) {
        service.status.get_or_insert_default().conditions = Some(vec![APIServiceCondition {
            type_: "Available".into(),
            status: "True".into(),
            reason: Some("Local".into()),
            message: Some("Local APIServices are always available".into()),
            last_transition_time: Some(Time(cx.now())),
        }]);
    }
}
