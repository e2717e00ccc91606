//! One suite of webhook tests, for the fake and for a real server.

mod admission;
mod bench;
mod conversion;
mod fake_only;
mod matching;

use strategy_tests::reference::Reference;

use self::bench::Bench;

macro_rules! suite {
    ($($module:ident::$test:ident),* $(,)?) => {
        mod in_process {$(
            #[tokio::test(start_paused = true)]
            async fn $test() {
                super::$module::$test(super::Bench::routed().await).await;
            }
        )*}

        mod over_tls {$(
            #[tokio::test]
            async fn $test() {
                let cluster = crate::support::bare().control_plane(true).build();
                super::$module::$test(super::Bench::over_tls(cluster.client()).await).await;
            }
        )*}

        #[tokio::test]
        #[ignore = "needs kube-apiserver"]
        async fn a_real_server_passes_the_same_suite() {
            let reference = Reference::shared();
            let mut failed = Vec::new();
            $(
                let test = tokio::spawn($module::$test(Bench::over_tls(reference.client().await).await));
                failed.extend(test.await.is_err().then_some(stringify!($test)));
            )*
            assert_eq!(failed, [""; 0]);
        }
    };
}

suite! {
    admission::a_review_describes_each_write,
    admission::a_patch_is_defaulted_at_once_and_pruned_when_stored,
    admission::a_change_that_is_undone_writes_nothing,
    admission::mutating_webhooks_run_in_order_and_again_if_needed,
    admission::refusals_and_warnings_reach_the_writer,
    admission::the_failure_policy_decides_on_a_call_that_fails,
    admission::a_patch_that_does_not_apply_fails_under_either_policy,
    admission::scale_and_eviction_send_their_own_kinds,
    admission::a_webhook_can_write_while_it_is_called,
    admission::the_webhook_of_this_library_is_called,
    matching::rules_choose_resources_and_subresources,
    matching::selectors_choose_objects_and_namespaces,
    matching::conditions_choose_requests,
    conversion::objects_are_converted_for_writes_reads_and_watches,
    conversion::an_apply_across_versions_keeps_each_managers_fields,
    conversion::a_converter_may_change_only_labels_and_annotations,
    conversion::an_equivalent_webhook_gets_its_own_version,
}
