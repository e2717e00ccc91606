//! The recorded scenarios.

use strategy_tests::reference::Reference;
use strategy_tests::scenario;

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn the_replayer_agrees_with_the_recordings_on_a_real_server() {
    let reference = Reference::shared();
    let client = reference.client().await;
    scenario::assert_all(&scenario::in_folders(&["read", "patch"]), 8, || client.clone()).await;
}
