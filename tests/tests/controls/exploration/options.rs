//! What a user can add to an exploration, and leave out of it.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Api, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::{Client, Resource, ResourceExt};
use serde_json::json;
use strategy_core::fake::{Exploration, FakeCluster, Problem, Report};
use strategy_core::kube::{Observed, TrackedController};

use super::assert_clean;
use super::operator::*;
use crate::support::{assert_says, typed};

fn correct() -> Operator {
    operator(false, &["ConfigMap"], async |turn| {
        turn.apply("ConfigMap", "shop", json!({"data": {"image": turn.app.spec.image}})).await.map(drop)
    })
}

#[track_caller]
fn assert_only(report: &Report, problem: Problem, says: &[&str]) {
    assert_eq!(Vec::from_iter(report.findings().iter().map(|finding| finding.problem())), [problem], "{report}");
    assert_says(&report.to_string(), says);
}

fn bare() -> Exploration {
    Exploration::new(FakeCluster::builder)
}

#[test]
fn an_exploration_that_can_show_nothing_says_so() {
    assert_only(&bare().run(), Problem::Setup, &["no controller"]);
    let idle = || bare().controller(|_| pending());
    assert_only(&idle().create(json!({})).run(), Problem::Setup, &["\"create\"", "the step failed", "404"]);
    assert_only(&idle().step("wait", async |_| pending().await).run(), Problem::Setup, &["does not return"]);
    assert_only(&idle().replay("start: typo").run(), Problem::Setup, &["cannot replay \"start: typo\""]);
    assert_only(&idle().edits(&app(json!({})), &app(json!({}))).run(), Problem::Setup, &["is its CRD missing?"]);
    let broken = Exploration::new(|| FakeCluster::builder().yaml("kind: Pod")).controller(|_| pending());
    assert_only(&broken.run(), Problem::Setup, &["cannot build the fake cluster"]);
}

#[tokio::test]
async fn an_exit_and_a_panic_are_found_also_from_inside_a_runtime() {
    assert_only(&bare().controller(async |_| {}).run(), Problem::Exit, &["with no disturbance", "returned"]);
    let lists_in_a_task = async |client: Client| {
        tokio::spawn(async move { children(&client, "Pod").list(&Default::default()).await.expect("the Pods") });
        pending().await
    };
    assert_only(&bare().controller(lists_in_a_task).run(), Problem::Panic, &["start: error on list Pod", "options.rs"]);
}

#[test]
fn loops_that_change_nothing_or_change_slowly_are_found() {
    let spinning = Operator { after_success: kube::runtime::controller::Action::requeue(Duration::ZERO), ..correct() };
    let exploration = Exploration::new(|| FakeCluster::builder().crd::<App>().settle_writes(10));
    assert_only(
        &exploration.controller(spinning.main()).create(json!({})).run(),
        Problem::Loop,
        &["times in a second"],
    );

    let counting = operator(true, &[], async |turn| {
        tokio::time::sleep(Duration::from_secs(100)).await;
        turn.set_status(json!({"done": format!("{}+", turn.done())})).await
    });
    let exploration = counting.explored().create(json!({})).budget(0);
    assert_only(&exploration.clone().run(), Problem::Loop, &["still changes", "status.done"]);
    assert_clean(&exploration.ignore_field("App", "status.done").run());
}

#[test]
fn an_invariant_is_checked_after_every_write() {
    let replaces = operator(true, &[], async |turn| {
        unless_gone(turn.delete("ConfigMap", "shop").await)?;
        turn.create("ConfigMap", "shop", json!({})).await?;
        turn.set_status(json!({"done": "yes"})).await
    });
    let explore = |operator: Operator| {
        let exploration = operator.explored().create(json!({})).invariant("what is done has its map", |objects| {
            objects
                .list::<App>()
                .iter()
                .all(|app| app.status.is_none() || objects.get::<ConfigMap>("default", "shop").is_some())
        });
        exploration.run()
    };
    assert_only(
        &explore(replaces),
        Problem::BrokenInvariant,
        &["what is done has its map", "delete ConfigMap default/shop"],
    );

    let report = explore(operator(false, &["ConfigMap"], async |turn| {
        turn.apply("ConfigMap", "shop", json!({})).await?;
        turn.set_status(json!({"done": "yes"})).await
    }));
    assert_clean(&report);
    assert_says(&report.to_string(), &["1 skipped", "child ConfigMap deleted: in \"create\", by the deletion"]);
}

#[test]
fn revisions_can_be_ignored() {
    let keeps_revisions = operator(false, &[], async |turn| {
        turn.apply("ConfigMap", &turn.app.spec.image.replace(':', "-"), json!({})).await.map(drop)
    });
    let exploration = keeps_revisions.explored().create(json!({})).change("upgrade", json!({"image": "shop:2"}));
    let exploration = exploration.replay("create: down through upgrade");
    assert_only(&exploration.clone().run(), Problem::Difference, &["ConfigMap default/shop-1 is missing"]);
    assert_clean(&exploration.ignore_objects("ConfigMap", "shop-*").run());
}

#[test]
fn names_that_the_controller_draws_are_told_apart_from_extra_objects() {
    let explore = |bug| {
        let operator = operator(bug, &["ConfigMap"], async |turn| {
            let mut found =
                if turn.bug && turn.done().is_empty() { Vec::new() } else { turn.list("ConfigMap").await? };
            let map = match found.pop() {
                Some(map) => map,
                None => turn.create("ConfigMap", &format!("shop-{}", password().to_lowercase()), json!({})).await?,
            };
            turn.set_status(json!({"done": map.name_any(), "checked": map.resource_version()})).await
        });
        operator.explored().create(json!({})).replay("create: crash after create ConfigMap").run()
    };
    assert_only(&explore(true), Problem::Difference, &["ConfigMap default/shop-* #2 is there"]);
    assert_clean(&explore(false));
}

#[test]
fn a_step_that_needs_a_child_too_early_is_skipped() {
    let deploys = operator(false, &["Deployment"], async |turn| {
        let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": turn.app.spec.image}]}});
        turn.apply(
            "Deployment",
            "shop",
            json!({"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template}}),
        )
        .await
        .map(drop)
    });
    let exploration = deploys.explored().create(json!({})).change("upgrade", json!({"image": "shop:2"}));
    let report = exploration
        .step("ready", async |cluster| cluster.mark_ready::<Deployment>("default", "shop").await.map(drop))
        .ignore_disturbances("crash")
        .ignore_disturbances("error")
        .run();
    assert_clean(&report);
    assert_says(&report.to_string(), &["create: down through ready: in \"ready\"", "not found"]);
    assert!(report.skipped() >= 4, "{report}");
}

#[test]
fn a_budget_is_kept_and_pairs_find_what_no_single_disturbance_does() {
    let tries_twice = async |client: Client| {
        let map = typed(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hello"}}));
        for _ in 0..2 {
            if children(&client, "ConfigMap").create(&Default::default(), &map).await.is_ok() {
                break;
            }
        }
        pending().await
    };
    let exploration = bare().controller(tries_twice).ignore_disturbances("deleted");
    let singles = exploration.clone().run();
    assert_clean(&singles);
    let few = exploration.clone().budget(2).run();
    assert_eq!((few.runs(), few.left_out()), (4, singles.runs() - 4));

    let pair = "start: error on create ConfigMap + start: error on create ConfigMap #2";
    let [all, again] = [(); 2].map(|()| exploration.clone().pairs(100).run());
    assert_eq!((all.findings()[0].disturbance(), all.left_out()), (Some(pair), 0), "{all}");
    assert_eq!(all.to_string(), again.to_string());
    assert_eq!(exploration.replay(pair).run().findings().len(), 1);
}

/// Waits for the Lease, and keeps it in a task of its own.
async fn lead(cluster: FakeCluster, client: Client) {
    let (leases, me) = (children(&client, "Lease"), password());
    let renew = move || {
        let (leases, me, now) = (leases.clone(), me.clone(), cluster.now());
        async move {
            let spec = json!({"holderIdentity": me, "renewTime": MicroTime(now)});
            let Some(mut lease) = leases.get_opt("shop").await? else {
                let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "shop"}, "spec": spec});
                return leases.create(&Default::default(), &typed(lease)).await.map(|_| true);
            };
            let held = std::mem::replace(&mut lease.data["spec"], spec);
            let renewed: MicroTime = typed(held["renewTime"].clone());
            if held["holderIdentity"] != me && now.duration_since(renewed.0).as_secs() < 50 {
                return Ok(false);
            }
            leases.replace("shop", &Default::default(), &lease).await.map(|_| true)
        }
    };
    let pause = || tokio::time::sleep(Duration::from_secs(20));
    while !renew().await.unwrap_or(false) {
        pause().await;
    }
    tokio::spawn(async move {
        loop {
            pause().await;
            let _ = renew().await;
        }
    });
}

/// Two replicas both see no child and make one, unless they elect a leader.
fn replicas(bug: bool) -> Exploration {
    let exploration = Exploration::new(|| FakeCluster::builder().crd::<App>()).create(json!({}));
    let exploration = exploration.invariant("one child", |objects| objects.list::<ConfigMap>().len() < 2);
    exploration.quiet(Duration::from_secs(90)).each_run(move |exploration, cluster| {
        ["shop/a", "shop/b"].into_iter().fold(exploration, |exploration, name| {
            let cluster = cluster.clone();
            let operator = operator(bug, &["ConfigMap"], async |turn| {
                if turn.list("ConfigMap").await?.is_empty() {
                    turn.create("ConfigMap", "shop-", json!({})).await?;
                }
                Ok(())
            });
            exploration.controller_as(name, move |client| {
                let (cluster, operator) = (cluster.clone(), operator.clone());
                async move {
                    if !bug {
                        lead(cluster, client.clone()).await;
                    }
                    operator.run(client).await;
                }
            })
        })
    })
}

super::planted_bugs! {
    replicas: None, BrokenInvariant, "shop/b: create ConfigMap";
}

#[test]
fn edits_go_as_far_as_the_rules_allow() {
    let to = app(json!({"class": "fast", "replicas": 3, "motto": "fresh"}));
    let exploration = correct().explored().edits(&app(json!({})), &to);
    assert_says(&format!("{exploration:?}"), &[r#"["start", "create App", "edit spec.motto", "edit spec.replicas"]"#]);
    let report = exploration.budget(0).run();
    assert_clean(&report);
    assert_says(&report.to_string(), &["spec.class is not edited", "immutable"]);
}

#[test]
fn a_struct_with_required_fields_comes_and_goes_whole() {
    let (without, with) = (app(json!({})), app(json!({"mirror": {"host": "eu", "port": 80}})));
    let steps = |from, to| format!("{:?}", correct().explored().edits(from, to));
    assert_says(&steps(&without, &with), &[r#""create App", "edit spec.mirror.host and spec.mirror.port"]"#]);
    assert_says(&steps(&with, &without), &[r#""create App", "edit spec.mirror"]"#]);
}

#[test]
fn an_applied_object_is_made_again_as_it_was() {
    let exploration = correct().explored().edits(&app(json!({"motto": "fresh"})), &app(json!({})));
    assert_clean(&exploration.replay("create App: App deleted and made again").run());
}

#[test]
fn the_edits_of_two_objects_are_judged_apart() {
    let named = |name: &str, changes| App::new(name, app(changes).spec);
    let exploration = Exploration::new(|| FakeCluster::builder().crd::<App>()).controller(|_| pending());
    let exploration = ["shop", "till"].into_iter().fold(exploration, |exploration, name| {
        exploration.edits(&named(name, json!({})), &named(name, json!({"replicas": 2})))
    });
    assert_clean(&exploration.budget(0).run());
}

impl Observed for App {}

/// kube's plain `Controller` would pause all its watches while one backs off, and so end the fight.
#[test]
fn a_fight_with_the_collector_leaves_time_to_renew_an_expired_watch() {
    async fn reconcile(app: Arc<App>, maps: Arc<Api<ConfigMap>>) -> kube::Result<Action> {
        let map: ConfigMap = typed(json!({"metadata": {"name": "shop", "ownerReferences": [app.owner_ref(&())]}}));
        maps.patch("shop", &PatchParams::apply("shop"), &Patch::Apply(map)).await.map(|_| Action::await_change())
    }

    let main = async |client: Client| {
        let maps = Api::<ConfigMap>::default_namespaced(client.clone());
        TrackedController::<App>::new(Api::default_namespaced(client), Default::default())
            .owns(maps.clone(), Default::default(), |_| ())
            .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(maps))
            .for_each(async |_| ())
            .await;
    };
    let exploration = Exploration::new(|| FakeCluster::builder().crd::<App>()).controller(main);
    assert_clean(&exploration.create(json!({})).delete().replay("delete: App events held, then expired").run());
}
