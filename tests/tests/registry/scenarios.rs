//! The recorded scenarios, but for those of the built-in kinds. `SCENARIO=patch/json` runs instead all whose
//! name has that.

use strategy_tests::reference::Reference;
use strategy_tests::scenario;

use crate::support::bare;

const WITH_CONTROL_PLANE: [&str; 4] = ["access", "admission", "clients", "edges"];

#[tokio::test(start_paused = true)]
async fn every_scenario_matches_in_process() {
    let scenarios = scenario::matching(|name| !name.starts_with("builtin-") || std::env::var("SCENARIO").is_ok());
    for together in scenarios.chunk_by(|a, b| a.folder() == b.folder()) {
        let folder = together[0].folder();
        let builder = || bare().control_plane(WITH_CONTROL_PLANE.contains(&folder));
        let connect = || builder().enforce_owner_references(folder == "owner-references-plugin").build().client();
        scenario::assert_all(together, 1, connect).await;
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn the_replayer_agrees_with_the_recordings_on_a_real_server() {
    let reference = Reference::shared();
    let client = reference.client().await;
    scenario::assert_all(&scenario::in_folders(&["read", "patch"]), 8, || client.clone()).await;
}
