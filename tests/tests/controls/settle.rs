//! What `settle` waits for, and what it does not.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use serde_json::json;
use strategy_core::fake::{FakeCluster, Fault};

use crate::support::*;

on_each_runtime!(
    two_controllers_finish_a_chain_of_reconciles,
    a_reconciler_that_computes_is_waited_for,
    a_controller_in_the_same_task_is_waited_for,
    a_slow_reader_is_waited_for,
    a_delayed_request_is_waited_for,
    it_works_inside_a_spawned_task,
    a_longer_quiet_time_covers_a_timer,
    a_watch_that_nobody_reads_is_not_waited_for,
);

async fn count(cluster: &FakeCluster) -> i64 {
    api::<Widget>(cluster).get("gear").await.unwrap().status.unwrap_or_default().count
}

/// Of two controllers, each raises the count when it is its turn, up to the size.
fn count_in_turns(cluster: &FakeCluster) {
    for turn in [0, 1] {
        control(cluster, "counter", move |widgets, widget| async move {
            let count = widget.status.as_ref().map_or(0, |status| status.count);
            if count < widget.spec.size && count % 2 == turn {
                set_status(&widgets, &widget, json!({"count": count + 1})).await?;
            }
            Ok(Action::await_change())
        });
    }
}

async fn resize(cluster: &FakeCluster, size: i64) {
    let patch = Patch::Merge(json!({"spec": {"size": size}}));
    api::<Widget>(cluster).patch("gear", &PatchParams::default(), &patch).await.unwrap();
}

async fn two_controllers_finish_a_chain_of_reconciles() {
    let cluster = with_widget().build();
    count_in_turns(&cluster);
    for size in [3, 6, 9, 12] {
        resize(&cluster, size).await;
        cluster.settle().await;
        assert_eq!(count(&cluster).await, size);
    }
}

async fn a_reconciler_that_computes_is_waited_for() {
    let cluster = with_widget().build();
    control(&cluster, "thinker", |widgets, widget| async move {
        std::thread::sleep(Duration::from_millis(150));
        set_status(&widgets, &widget, json!({"count": 42})).await
    });
    cluster.settle().await;
    assert_eq!(count(&cluster).await, 42);
}

async fn a_controller_in_the_same_task_is_waited_for() {
    for slice in [Duration::from_micros(50), Duration::from_millis(5)] {
        let cluster = with_widget().build();
        let controller = async {
            let started = Instant::now();
            while started.elapsed() < Duration::from_millis(120) {
                std::thread::sleep(slice);
                tokio::task::yield_now().await;
            }
            set_status(&api(&cluster), &Widget::new("gear", WidgetSpec::default()), json!({"count": 7})).await.unwrap();
            std::future::pending().await
        };
        tokio::select! {
            () = controller => {}
            () = cluster.settle() => {}
        }
        assert_eq!(count(&cluster).await, 7);
    }
}

async fn blocking_work_is_waited_for() {
    let cluster = with_widget().seed(1).build();
    control(&cluster, "hasher", |widgets, widget| async move {
        if widget.status.is_none() {
            tokio::task::spawn_blocking(|| std::thread::sleep(Duration::from_millis(150))).await.unwrap();
        }
        set_status(&widgets, &widget, json!({"count": 42})).await
    });
    cluster.settle().await;
    assert_eq!(count(&cluster).await, 42);
}

#[tokio::test]
async fn blocking_work_is_waited_for_on_one_thread() {
    blocking_work_is_waited_for().await;
    // It panics if `settle` has left the clock paused.
    tokio::time::pause();
}

#[tokio::test(start_paused = true)]
async fn blocking_work_is_waited_for_under_paused_time() {
    blocking_work_is_waited_for().await;
}

/// The task ends when this is dropped.
fn idle_blocking_task() -> std::sync::mpsc::Sender<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    tokio::task::spawn_blocking(move || receiver.recv());
    sender
}

#[tokio::test]
async fn an_idle_blocking_task_is_outwaited() {
    let _idle = idle_blocking_task();
    patient().build().try_settle().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_idle_blocking_task_under_paused_time_is_named() {
    let (cluster, _idle) =
        (FakeCluster::builder().settle_timeout(Duration::from_millis(200)).build(), idle_blocking_task());
    assert_says(&cluster.try_settle().await.unwrap_err().to_string(), &["after 200ms", "spawn_blocking"]);
    assert_says(&panic_of(cluster.advance(Duration::from_secs(1))).await, &["spawn_blocking"]);
}

async fn a_slow_reader_is_waited_for() {
    let cluster = FakeCluster::builder().object(&map("tea")).build();
    let (maps, read) = (api::<ConfigMap>(&cluster), Arc::new(AtomicUsize::new(0)));
    let (events, counter) =
        (maps.watch(&kube::api::WatchParams::default().disable_bookmarks(), "0").await.unwrap(), read.clone());
    tokio::spawn(events.then(|_| tokio::time::sleep(Duration::from_millis(40))).for_each(move |()| {
        counter.fetch_add(1, SeqCst);
        async {}
    }));
    for sort in ["green", "black", "white"] {
        put(&maps, "tea", sort).await.unwrap();
    }
    cluster.settle().await;
    assert_eq!(read.load(SeqCst), 4);
}

async fn a_delayed_request_is_waited_for() {
    let cluster = with_widget().build();
    cluster.inject(Fault::delay(Duration::from_millis(250)).subresource("status"));
    control(
        &cluster,
        "late",
        |widgets, widget| async move { set_status(&widgets, &widget, json!({"count": 1})).await },
    );
    cluster.settle().await;
    assert_eq!(count(&cluster).await, 1);
}

async fn it_works_inside_a_spawned_task() {
    tokio::spawn(two_controllers_finish_a_chain_of_reconciles()).await.unwrap();
}

fn count_after(cluster: &FakeCluster, wait: Duration) {
    control(cluster, "waiter", move |widgets, widget| async move {
        tokio::time::sleep(wait).await;
        set_status(&widgets, &widget, json!({"count": 1})).await
    });
}

async fn a_longer_quiet_time_covers_a_timer() {
    let cluster = with_widget().settle_quiet(Duration::from_millis(200)).build();
    count_after(&cluster, Duration::from_millis(150));
    cluster.settle().await;
    assert_eq!(count(&cluster).await, 1);
}

async fn a_watch_that_nobody_reads_is_not_waited_for() {
    let cluster = FakeCluster::new();
    let maps = api::<ConfigMap>(&cluster);
    let mut unread = maps.watch(&kube::api::WatchParams::default().disable_bookmarks(), "0").await.unwrap().boxed();
    let mut abandoned = maps.watch(&kube::api::WatchParams::default().disable_bookmarks(), "0").await.unwrap().boxed();
    assert!(abandoned.next().now_or_never().is_none());
    maps.create(&Default::default(), &map("tea")).await.unwrap();
    cluster.settle().await;
    assert!(unread.next().await.is_some() && abandoned.next().await.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_timer_is_not_waited_for_and_little_time_passes() {
    let cluster = with_widget().build();
    count_after(&cluster, Duration::from_secs(1));
    let start = tokio::time::Instant::now();
    cluster.settle().await;
    assert_eq!((count(&cluster).await, start.elapsed()), (0, Duration::from_millis(10)));

    cluster.advance(Duration::from_secs(1)).await;
    assert_eq!(count(&cluster).await, 1);
}

#[tokio::test]
async fn time_may_be_paused_in_the_middle_of_a_test() {
    let cluster = with_widget().build();
    count_in_turns(&cluster);
    cluster.settle().await;
    tokio::time::pause();
    resize(&cluster, 20).await;
    cluster.settle().await;
    assert_eq!(count(&cluster).await, 20);
}

#[tokio::test]
async fn a_task_that_never_rests_ends_at_the_timeout() {
    let cluster = FakeCluster::builder().settle_timeout(Duration::from_millis(200)).build();
    let start = Instant::now();
    tokio::spawn(async move {
        while start.elapsed() < Duration::from_secs(60) {
            tokio::task::yield_now().await;
        }
    });
    assert_says(&cluster.try_settle().await.unwrap_err().to_string(), &["a task of the runtime keeps running"]);
}
