//! The recorded scenarios of the built-in kinds. `SCENARIO=writes/apply` runs those whose name has that.

use strategy_core::fake::FakeCluster;
use strategy_tests::scenario;

#[tokio::test(start_paused = true)]
async fn every_scenario_matches_in_process() {
    let scenarios = scenario::matching(|name| name.starts_with("builtin-"));
    let connect = || FakeCluster::builder().control_plane(true).controllers(false).build().client();
    scenario::assert_all(&scenarios, 1, connect).await;
}
