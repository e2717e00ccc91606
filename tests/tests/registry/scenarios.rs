//! The recorded scenarios. On the fake, those of the built-in kinds have a test of their own. `SCENARIO=patch/json`
//! runs instead all whose name has that.

use strategy_tests::reference::Reference;
use strategy_tests::scenario::{self, Scenario};

use crate::support::bare;

const WITH_CONTROL_PLANE: [&str; 4] = ["access", "admission", "clients", "edges"];
const WITH_OWNER_PLUGIN: &str = "owner-references-plugin";
const KNOWN_TO_DIFFER: &str = "edges/a-stored-quantity-is-spelled-twice";

#[tokio::test(start_paused = true)]
async fn every_scenario_matches_in_process() {
    let belongs_here = |name: &str| !name.starts_with("builtin-") && name != KNOWN_TO_DIFFER;
    let scenarios = scenario::matching(|name| belongs_here(name) || std::env::var("SCENARIO").is_ok());
    for together in scenarios.chunk_by(|a, b| a.folder() == b.folder()) {
        let folder = together[0].folder();
        let builder = || bare().control_plane(WITH_CONTROL_PLANE.contains(&folder) || folder.starts_with("builtin-"));
        let connect = || builder().enforce_owner_references(folder == WITH_OWNER_PLUGIN).build().client();
        scenario::assert_all(together, 1, connect).await;
    }
}

/// `docs/differences.md` lists it.
#[tokio::test(start_paused = true)]
async fn the_fake_skips_a_write_that_only_respells_a_stored_quantity() {
    let scenario = Scenario::read(&scenario::root().join(format!("{KNOWN_TO_DIFFER}.json")));
    let difference = scenario.check(&bare().control_plane(true).build().client()).await.unwrap_err();
    let fields: Vec<_> = difference.lines().skip(1).map(str::trim).collect();
    assert_eq!(fields, [r#".body.metadata.resourceVersion: want "<resourceVersion 2>", got "<resourceVersion 1>""#]);
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn every_scenario_matches_on_a_real_server() {
    let (mut failures, all) = (Vec::new(), scenario::all());
    let plugin = ["--enable-admission-plugins", "OwnerReferencesPermissionEnforcement"];
    let (with_plugin, rest): (Vec<_>, _) = all.iter().cloned().partition(|it| it.folder() == WITH_OWNER_PLUGIN);
    let (admission, rest): (Vec<_>, _) = rest.into_iter().partition(|it| it.folder() == "admission");
    for (scenarios, flags, jobs) in [(rest, &[][..], 8), (admission, &[], 1), (with_plugin, &plugin, 1)] {
        let differing = {
            let reference = Reference::start(flags);
            let client = reference.client().await;
            scenario::failures(&scenarios, jobs, || client.clone()).await
        };
        if differing.is_empty() {
            continue;
        }
        // A real server's answer can depend on the turn of a second, or on a backlog of deleted CRDs. So one that
        // differs is asked for again, on a server with nothing else to do.
        let reference = Reference::start(flags);
        let client = reference.client().await;
        for (scenario, first) in differing {
            eprintln!("{} is played again after {first}", scenario.name);
            failures.extend(scenario.check(&client).await.err().map(|why| format!("FAIL {}: {why}", scenario.name)));
        }
    }
    assert!(failures.is_empty(), "{}\n{} of {} scenarios differ", failures.join("\n"), failures.len(), all.len());
}
