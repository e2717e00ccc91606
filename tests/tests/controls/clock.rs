//! The clock and the seed.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::runtime::controller::Action;
use serde_json::json;
use strategy_core::fake::FakeCluster;

use crate::support::*;

on_each_runtime!(objects_get_the_time_that_was_set_and_advanced, a_seed_makes_objects_repeat);

const HOUR: Duration = Duration::from_secs(3600);

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

async fn objects_get_the_time_that_was_set_and_advanced() {
    let cluster = FakeCluster::new();
    cluster.set_time(time("2001-02-03T04:05:06Z"));
    std::thread::sleep(Duration::from_millis(2));
    cluster.advance(HOUR).await;
    assert_eq!(cluster.now(), time("2001-02-03T05:05:06Z"));

    let created = api::<ConfigMap>(&cluster).create(&Default::default(), &map("tea")).await.unwrap();
    assert_eq!(created.creation_timestamp().unwrap().0, cluster.now());
}

async fn a_seed_makes_objects_repeat() {
    let run = async |seed, prefixes: [&str; 3]| {
        let cluster = FakeCluster::builder().seed(seed).build();
        let maps = api::<ConfigMap>(&cluster);
        for prefix in prefixes {
            maps.create(&Default::default(), &typed(json!({"metadata": {"generateName": prefix}}))).await.unwrap();
        }
        maps.list(&Default::default()).await.unwrap().items
    };
    let identities = |maps: Vec<ConfigMap>| Vec::from_iter(maps.iter().map(|map| (map.name_any(), map.uid())));
    let first = run(7, ["a-", "a-", "b-"]).await;
    assert_eq!(first, run(7, ["a-", "a-", "b-"]).await);

    let first = identities(first);
    assert_eq!(first, identities(run(7, ["b-", "a-", "a-"]).await), "the order of creation does not matter");
    let other = identities(run(8, ["a-", "a-", "b-"]).await);
    assert!(first.iter().zip(other).all(|(one, other)| one.0 != other.0 && one.1 != other.1));
}

#[tokio::test]
async fn a_clock_that_was_never_set_tells_the_time_of_day() {
    let before = Timestamp::now();
    let cluster = FakeCluster::new();
    std::thread::sleep(Duration::from_millis(20));
    assert!(cluster.now() >= before + SignedDuration::from_millis(20));
    assert!(cluster.now() < Timestamp::now() + SignedDuration::from_secs(1));
}

#[test]
fn a_cluster_from_outside_a_runtime_follows_its_paused_time() {
    let cluster = FakeCluster::builder().time(time("2030-01-01T00:00:00Z")).build();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let start = cluster.now();
        tokio::time::advance(HOUR).await;
        tokio::time::sleep(HOUR).await;
        assert_eq!(cluster.now(), start + 2 * HOUR);
    });
}

#[tokio::test(start_paused = true)]
async fn each_requeue_on_the_way_runs_and_is_no_loop() {
    let cluster = with_widget().settle_writes(10).build();
    let (clock, start) = (cluster.clone(), cluster.now());
    control(&cluster, "ticker", move |widgets, widget| {
        let minutes = clock.now().duration_since(start).as_mins();
        async move {
            set_status(&widgets, &widget, json!({"count": minutes})).await?;
            Ok(Action::requeue(Duration::from_secs(60)))
        }
    });
    cluster.advance(HOUR).await;
    cluster.settle().await;
    assert_eq!(cluster.writes().outcome(strategy_core::fake::Outcome::Written).len(), 61);
}

#[tokio::test]
async fn the_clock_stops_at_the_end_of_time() {
    let cluster = FakeCluster::new();
    cluster.advance(Duration::MAX).await;
    assert_eq!(cluster.now(), Timestamp::MAX);
}
