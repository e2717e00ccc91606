//! The recorded scenarios.

use strategy_core::fake::FakeCluster;
use strategy_tests::reference::Reference;
use strategy_tests::scenario;

#[tokio::test(start_paused = true)]
async fn every_scenario_matches_in_process() {
    scenario::assert_all(&scenario::all(), 1, || FakeCluster::builder().controllers(false).build().client()).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn the_replayer_agrees_with_the_recordings_on_a_real_server() {
    let reference = Reference::shared();
    let client = reference.client().await;
    scenario::assert_all(&scenario::in_folders(&["read", "patch"]), 8, || client.clone()).await;
}
