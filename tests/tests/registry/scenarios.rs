//! The recorded scenarios, but for those of the built-in kinds. `SCENARIO=patch/json` runs instead all whose
//! name has that.

use strategy_tests::reference::Reference;
use strategy_tests::scenario;

use crate::support::bare;

#[tokio::test(start_paused = true)]
async fn every_scenario_matches_in_process() {
    let scenarios = scenario::matching(|name| !name.starts_with("builtin-") || std::env::var("SCENARIO").is_ok());
    scenario::assert_all(&scenarios, 1, || bare().build().client()).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn the_replayer_agrees_with_the_recordings_on_a_real_server() {
    let reference = Reference::shared();
    let client = reference.client().await;
    scenario::assert_all(&scenario::in_folders(&["read", "patch"]), 8, || client.clone()).await;
}
