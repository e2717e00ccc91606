//! How a report reads.

use base64::prelude::*;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use strategy_core::fake::{Exploration, FakeCluster};

use super::operator::*;
use crate::support::{api, assert_says, typed};

#[test]
fn findings_with_one_cause_are_one_and_lead_to_it() {
    let operator = operator(true, &[], async |turn| {
        if turn.get("ConfigMap", "first").await?.is_none() {
            turn.create("ConfigMap", "first", json!({})).await?;
            turn.create("ConfigMap", "second", json!({})).await?;
        }
        Ok(())
    });
    let report = operator.explored().create(json!({})).ignore_disturbances("child * deleted").run();
    assert_eq!(
        report.findings().iter().map(ToString::to_string).collect::<Vec<_>>().concat(),
        r#"create: crash after create ConfigMap
by the end of the step "create":
  ConfigMap default/second is missing
UNDISTURBED                                           DISTURBED
step: create App default/shop: created                step: create App default/shop: created
controller: create ConfigMap default/first: created   controller: create ConfigMap default/first: created
                                                      >>> crash after create ConfigMap: ConfigMap default/first
controller: create ConfigMap default/second: created
the same follows from:
  create: lost answer to create ConfigMap
  create: crash before create ConfigMap #2
  create: error on create ConfigMap #2
to run it alone, add .replay("create: crash after create ConfigMap")
"#
    );
}

#[test]
fn retries_take_one_row() {
    let operator = operator(true, &[], async |turn| {
        if turn.done().is_empty() {
            turn.create("ConfigMap", "shop", json!({})).await?;
        }
        turn.set_status(json!({"done": "yes"})).await
    });
    let report = operator.explored().create(json!({})).replay("create: crash after create ConfigMap").run().to_string();
    assert!(report.matches("409 AlreadyExists").count() == 1 && report.contains(" times)"), "{report}");
}

#[test]
fn no_value_of_a_secret_is_shown_wherever_it_is_copied() {
    let operator = operator(true, &[], async |turn| {
        let pin = if turn.get("ConfigMap", "marker").await?.is_some() { "hunter-late" } else { "hunter-early" };
        turn.apply("ConfigMap", "marker", json!({})).await?;
        turn.get_or_create("Secret", "shop", json!({"stringData": {"pin": pin}})).await?;
        let copies = json!({"data": {"url": format!("db://{pin}@shop"), "raw": BASE64_STANDARD.encode(pin)}});
        let made = turn.get_or_create("ConfigMap", "copies", copies).await;
        made.map(drop).map_err(|_| panic!("cannot store {pin}"))
    });
    let report = operator.explored().create(json!({})).ignore_disturbances("deleted").run().to_string();
    assert_says(&report, &["data.pin: \"(hidden)\" -> \"(hidden)\"", "db://(hidden)@shop", "cannot store (hidden)"]);
    assert!(!report.contains("hunter") && !report.contains("aHVudGVy"), "{report}");
}

#[test]
fn a_loop_shows_no_part_of_a_secret() {
    let operator = operator(true, &["ConfigMap"], async |turn| {
        let key = format!("hunter{}", password().repeat(20));
        turn.apply("ConfigMap", "shop", json!({"data": {"key": key}})).await?;
        turn.apply("Secret", "shop", json!({"stringData": {"key": key}})).await.map(drop)
    });
    let exploration = Exploration::new(|| FakeCluster::builder().crd::<App>().settle_writes(5));
    let report = exploration.controller(operator.main()).create(json!({})).run().to_string();
    assert!(report.contains("keeps changing data.key") && !report.contains("hunter"), "{report}");
}

#[test]
fn a_row_names_what_its_writer_changed_with_conditions_last() {
    use strategy_examples::{database::Database, operator};

    let set_size = |size| {
        async move |cluster: FakeCluster| {
            let spec = json!({"size": size, "storageClass": "fast"});
            let database = Database::new("orders", typed(spec));
            let (databases, params) = (api::<Database>(&cluster), PatchParams::apply("test"));
            databases.patch("orders", &params, &Patch::Apply(database)).await.map(drop)
        }
    };
    let report = Exploration::new(|| FakeCluster::builder().tagged_crd::<Database>())
        .controller(operator::run)
        .step("create", set_size("1Gi"))
        .step("grow", async move |cluster| {
            set_size("2Gi")(cluster.clone()).await?;
            cluster.settle().await;
            panic!("show the writes")
        })
        .run()
        .to_string();
    assert_says(&report, &["step: apply Database default/orders: spec.size\n", "(status): status.fingerprint"]);
}
