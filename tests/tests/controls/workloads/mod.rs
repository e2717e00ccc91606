//! Workloads that run.

mod behaviors;
mod cases;
mod controls;
mod world;

use std::path::Path;
use std::process::{Command, Stdio};

use futures::FutureExt;
use futures::future::BoxFuture;
use strategy_tests::reference::{self, Process, Reference};

use self::world::World;
use crate::support::on_each_runtime;

type Case = (&'static str, fn(World) -> BoxFuture<'static, ()>);

macro_rules! on_both {
    ($($list:ident: [$($module:ident::$case:ident,)*],)*) => {$(
        $(async fn $case() {
            cases::$module::$case(World::fake().await).await;
        })*
        on_each_runtime!($($case),*);

        const $list: &[Case] = &[$((stringify!($case), |world| cases::$module::$case(world).boxed())),*];
    )*};
}

on_both!(
    TOGETHER: [
        deployments::a_deployment_rolls_out_and_back,
        deployments::a_bad_template_stops_within_the_bounds_and_times_out,
        deployments::a_rollout_that_is_half_done_scales_in_proportion,
        deployments::a_paused_deployment_scales_and_does_not_roll,
        deployments::recreate_stops_every_old_pod_first,
        deployments::a_pod_is_available_after_min_ready_seconds,
        deployments::a_new_deployment_adopts_what_the_last_left,
        deployments::a_replica_set_adopts_releases_and_drops_the_unready_first,
        deployments::a_pod_that_admission_refuses_shows_in_the_conditions,
        stateful_sets::a_stateful_set_gives_each_pod_a_name_and_a_claim,
        stateful_sets::only_a_parallel_set_passes_a_pod_that_is_not_ready,
        stateful_sets::a_stateful_set_rolls_down_to_its_partition,
        stateful_sets::an_ordered_set_stays_stuck_until_its_bad_pod_is_deleted,
        stateful_sets::on_delete_leaves_the_current_revision_behind,
        stateful_sets::claims_go_as_the_retention_policy_says,
        stateful_sets::a_set_that_is_made_again_adopts_its_pods_unharmed,
        stateful_sets::an_adopted_pod_that_lacks_a_claim_stops_the_set,
        jobs::a_job_runs_its_completions,
        jobs::an_indexed_job_tells_each_pod_its_index,
        jobs::a_suspended_job_stops_its_pods_and_counts_no_failure,
        jobs::a_job_fails_past_its_back_off_limit,
        jobs::a_deleted_pod_counts_as_a_failure,
        jobs::a_failure_policy_ends_a_job_at_once,
        jobs::each_index_has_its_own_back_off_limit,
        jobs::too_many_failed_indexes_end_a_job,
        jobs::a_success_policy_ends_a_job_early,
        jobs::a_job_ends_at_its_deadline_and_goes_after_its_ttl,
        storage::a_claim_is_bound_grown_and_kept_while_in_use,
        storage::a_pod_waits_for_its_claim_and_the_claim_for_a_volume,
        services::a_service_lists_its_pods_in_a_slice,
        services::a_budget_counts_pods_and_evictions_spend_it,
        services::a_budget_cannot_count_the_pods_of_a_job,
        services::a_namespace_keeps_its_account_and_root_certificate,
    ],
    ALONE: [
        nodes::pods_are_placed_by_name_selector_affinity_taint_and_cordon,
        nodes::a_pod_goes_where_its_local_volume_is,
        nodes::a_daemon_set_follows_the_nodes_and_rolls,
        nodes::the_pods_of_a_failed_node_are_replaced_elsewhere,
    ],
);

#[tokio::test]
#[ignore = "needs kube-apiserver, kube-controller-manager and kube-scheduler"]
async fn a_real_control_plane_passes_the_same_cases() {
    // Never the shared server, whose other users count on having no controllers.
    let server = Reference::start(&[]);
    let _programs = ["kube-controller-manager", "kube-scheduler"].map(|name| {
        let mut command = Command::new(reference::program(name));
        command.arg("--kubeconfig").arg(server.kubeconfig()).stderr(Stdio::null());
        Process::spawn(command.args(["--leader-elect=false", "--secure-port=0", "--kube-api-qps=200"]))
    });
    let stand_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("conformance/stand-in-node");
    let _node = Process::spawn_until_ready(Command::new(stand_in).arg(server.kubeconfig()));

    let mut failed = Vec::new();
    for batch in [TOGETHER].into_iter().chain(ALONE.chunks(1)) {
        let mut runs = Vec::new();
        for (name, case) in batch {
            runs.push((name, tokio::spawn(case(World::real(server.client().await).await))));
        }
        for (name, run) in runs {
            failed.extend(run.await.is_err().then_some(*name));
        }
    }
    assert_eq!(failed, [""; 0]);
}
