//! Faults of watches, as kube's watcher meets them.

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use strategy_core::fake::{FakeCluster, Fault, Verb};

use crate::support::*;

on_each_runtime!(
    a_dropped_watch_resumes_and_misses_nothing,
    an_expired_watch_lists_again,
    held_events_come_when_the_fault_is_lifted,
    a_deletion_is_missed_if_its_held_watch_expires,
    a_fault_waits_for_a_watch_or_strikes_all_that_are_open,
);

struct Watched {
    cluster: FakeCluster,
    maps: Api<ConfigMap>,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Watched {
    async fn start() -> Self {
        let cluster = FakeCluster::builder().object(&map("tea")).build();
        let watched = Self { maps: api(&cluster), cluster, seen: Arc::default() };
        watched.add_watcher();
        assert_eq!(watched.news().await, "listed tea");
        watched
    }

    fn add_watcher(&self) {
        let seen = self.seen.clone();
        tokio::spawn(watcher::watcher(self.maps.clone(), Default::default()).for_each(move |event| {
            seen.lock().unwrap().extend(match event {
                Ok(Event::InitApply(map)) => Some(format!("listed {}", map.name_any())),
                Ok(Event::Apply(map)) => Some(map.data.unwrap()["key"].clone()),
                Ok(Event::Delete(_)) => Some("deleted".into()),
                Ok(Event::Init | Event::InitDone) => None,
                Err(watcher::Error::WatchError(status)) => Some(status.code.to_string()),
                Err(error) => Some(error.to_string()),
            });
            async {}
        }));
    }

    async fn news(&self) -> String {
        self.cluster.settle().await;
        std::mem::take(&mut *self.seen.lock().unwrap()).join(", ")
    }
}

async fn a_dropped_watch_resumes_and_misses_nothing() {
    let watched = Watched::start().await;
    let reconnected = watched.cluster.inject(Fault::delay(std::time::Duration::from_millis(20)).verb(Verb::Watch));
    watched.cluster.inject(Fault::drop_watch());
    put(&watched.maps, "tea", "green").await.unwrap();
    assert_eq!(watched.news().await, "green");
    reconnected.assert_fired();
}

async fn an_expired_watch_lists_again() {
    let watched = Watched::start().await;
    watched.cluster.inject(Fault::expire_watch().of::<Secret>());
    assert_eq!(watched.news().await, "");
    watched.cluster.inject(Fault::expire_watch().of::<ConfigMap>());
    assert_eq!(watched.news().await, "410, listed tea");
}

async fn held_events_come_when_the_fault_is_lifted() {
    let watched = Watched::start().await;
    let held = watched.cluster.inject(Fault::hold_events());
    put(&watched.maps, "tea", "green").await.unwrap();
    watched.cluster.inject(Fault::drop_watch());
    put(&watched.maps, "tea", "black").await.unwrap();
    assert_eq!((watched.news().await, held.fired()), (String::new(), 2), "the new watch is held too");
    held.lift();
    assert_eq!(watched.news().await, "green, black");
}

async fn a_deletion_is_missed_if_its_held_watch_expires() {
    let watched = Watched::start().await;
    watched.cluster.inject(Fault::hold_events().times(1));
    watched.maps.delete("tea", &Default::default()).await.unwrap();
    watched.cluster.inject(Fault::expire_watch());
    assert_eq!(watched.news().await, "410");
}

async fn a_fault_waits_for_a_watch_or_strikes_all_that_are_open() {
    let cluster = FakeCluster::new();
    let watched = Watched { maps: api(&cluster), cluster: cluster.clone(), seen: Arc::default() };
    cluster.inject(Fault::expire_watch());
    watched.add_watcher();
    watched.add_watcher();
    assert_eq!(watched.news().await, "410");
    cluster.inject(Fault::expire_watch());
    assert_eq!(watched.news().await, "410, 410");
    cluster.inject(Fault::expire_watch().times(3));
    assert_eq!(watched.news().await, "410, 410, 410");
}
