//! What the etcd store does beyond the contract.

use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::json;
use strategy_core::storage::{Encoded, Error, Range, Store};
use tokio::time::{sleep, timeout};

use super::Etcd;
use crate::support::{PATIENCE, contents, next, number, object, set, take};

const REQUESTS: &str = "grpc_server_started_total{";
const WATCHERS: &str = "etcd_debugging_mvcc_watcher_total ";

#[tokio::test]
#[ignore = "needs etcd"]
async fn values_lie_under_the_prefix_in_the_documented_format() {
    let etcd = Etcd::start(1);
    let one = etcd.builder().prefix("/one").connect().await.unwrap();
    let other = etcd.builder().prefix("/one-more/").connect().await.unwrap();
    set(&one, "a/n/x", 1).await;
    set(&other, "a/n/y", 2).await;

    assert_eq!(contents(&one.list(Range::prefix("a/")).await.unwrap()), [("a/n/x", 1)]);
    let stored = etcd.etcdctl(&["get", "--prefix", "/one-more"]);
    assert_eq!(stored, "/one-more/a/n/y\nstrategy/1\n{\"metadata\":{\"name\":\"it\"},\"number\":2}\n");
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn an_update_from_a_guess_is_one_request_and_a_stale_guess_is_caught() {
    let etcd = Etcd::start(1);
    let (store, other) = (etcd.builder().connect().await.unwrap(), etcd.builder().connect().await.unwrap());
    set(&store, "a/x", 1).await;
    let increment = async || {
        let guess = store.guess("a/x").unwrap();
        store.put("a/x", Some(guess.revision()), object(number(&guess) + 1)).await
    };
    let requests = || etcd.metric(0, REQUESTS);
    let before = requests();
    increment().await.unwrap();
    assert_eq!(requests() - before, 1);

    set(&other, "a/x", 10).await;
    assert!(matches!(increment().await, Err(Error::Conflict { .. })));
    assert_eq!(number(&increment().await.unwrap()), 11);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn all_watchers_of_a_collection_end_up_on_one_etcd_watch() {
    let etcd = Etcd::start(1);
    let store = etcd.builder().connect().await.unwrap();
    let early = store.revision().await.unwrap();
    let now = set(&store, "a/x", 1).await.revision();
    let mut watches: Vec<_> = join_all((0..50).map(|_| store.watch("a/", now))).await.into_iter().flatten().collect();
    assert_eq!(watches.len(), 50);
    let mut late = store.watch("a/", early).await.unwrap();
    assert_eq!(take(&mut late, 1).await, ["a/x >1"]);
    assert!(futures::poll!(late.next()).is_pending());
    watches.push(late);

    set(&store, "a/x", 2).await;
    for watch in &mut watches {
        assert_eq!(take(watch, 1).await, ["a/x 1>2"]);
    }
    let shared = async {
        while etcd.metric(0, WATCHERS) != 1 {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, shared).await.expect("one watcher in etcd");
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn changes_that_share_a_revision_are_all_reported() {
    let etcd = Etcd::start(1);
    let store = etcd.builder().connect().await.unwrap();
    set(&store, "a/x", 1).await;
    let mut watch = store.watch("a/", set(&store, "a/y", 2).await.revision()).await.unwrap();
    etcd.etcdctl(&["del", "--prefix", "/strategy/a/"]);
    assert_eq!(take(&mut watch, 2).await, ["a/x 1>", "a/y 2>"]);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn progress_follows_writes_to_other_collections() {
    let etcd = Etcd::start_with(1, "http", vec!["--experimental-watch-progress-notify-interval=200ms".into()]);
    let store = etcd.builder().connect().await.unwrap();
    let watch = store.watch("quiet/", 1).await.unwrap();
    let revision = set(&store, "busy/x", 1).await.revision();
    let advanced = async {
        while watch.progress() != revision {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, advanced).await.expect("progress");
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_list_longer_than_one_request_or_one_message_is_whole() {
    let etcd = Etcd::start(1);
    let store = etcd.builder().timeout(PATIENCE).connect().await.unwrap();
    let keys: Vec<_> = (0..2_100).map(|index| format!("a/{index:04}")).collect();
    let value = Encoded::new(json!({"metadata": {}, "data": "x".repeat(2_500)})).unwrap();
    let create = async |key: &String| drop(store.put(key, None, value.clone()).await.unwrap());
    stream::iter(&keys).for_each_concurrent(100, create).await;

    for (limit, listed) in [(0, 2_100), (2_000, 2_000), (2_050, 2_050), (usize::MAX, 2_100)] {
        let mut range = Range::prefix("a/");
        range.limit = limit;
        let page = store.list(range).await.unwrap();
        assert!(page.entries.iter().map(|entry| entry.key()).eq(&keys[..listed]));
        assert_eq!(page.remaining, keys.len() - listed);
    }
}

fn large_object() -> Encoded {
    Encoded::new(json!({"metadata": {}, "data": "x".repeat(200_000)})).unwrap()
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn large_objects_are_listed_in_shorter_pieces() {
    let etcd = Etcd::start(1);
    let (store, value) = (etcd.builder().timeout(PATIENCE).connect().await.unwrap(), large_object());
    for index in 0..200 {
        store.put(&format!("a/{index}"), None, value.clone()).await.unwrap();
    }
    let before = etcd.metric(0, REQUESTS);
    assert_eq!(store.list(Range::prefix("a/")).await.unwrap().entries.len(), 200);
    assert_eq!(etcd.metric(0, REQUESTS) - before, 3);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_full_quota_fails_writes_with_its_cause_and_reads_go_on() {
    let etcd = Etcd::start_with(1, "http", vec!["--quota-backend-bytes=100000".into()]);
    let store = etcd.builder().timeout(PATIENCE).connect().await.unwrap();
    set(&store, "a/x", 1).await;
    let error = store.put("a/y", None, large_object()).await.unwrap_err();
    assert!(matches!(&error, Error::Failed(cause) if cause.contains("database space exceeded")), "{error}");
    assert_eq!(contents(&store.list(Range::prefix("a/")).await.unwrap()), [("a/x", 1)]);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn an_object_that_etcd_finds_too_large_is_refused_as_such() {
    let etcd = Etcd::start(1);
    let store = etcd.builder().timeout(PATIENCE).connect().await.unwrap();
    let put = async |size| {
        store.put("a/x", None, Encoded::new(json!({"metadata": {}, "data": "x".repeat(size)})).unwrap()).await
    };
    // etcd and its gRPC server each have a limit.
    for size in [1_600_000, 3_000_000] {
        let error = put(size).await.unwrap_err();
        assert!(matches!(error, Error::Unstorable(_)), "{error}");
    }
    put(1_500_000).await.unwrap();
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_value_that_leaves_no_room_for_its_deletion_can_shrink_but_not_grow() {
    let etcd = Etcd::start_with(1, "http", vec!["--max-request-bytes=50000".into()]);
    let store = etcd.builder().timeout(PATIENCE).connect().await.unwrap();
    let sized = |size| Encoded::new(json!({"metadata": {}, "data": "x".repeat(size)})).unwrap();
    etcd.etcdctl(&["put", "/strategy/a/x", str::from_utf8(sized(49_800).bytes()).unwrap()]);
    let stored = Some(store.get("a/x").await.unwrap().unwrap().revision());
    assert!(matches!(store.put("a/x", stored, sized(49_801)).await, Err(Error::Unstorable(_))));
    store.put("a/x", stored, sized(49_799)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_revision_that_comes_in_fragments_is_reported_whole() {
    let etcd = Etcd::start(1);
    let store = etcd.builder().timeout(PATIENCE).connect().await.unwrap();
    let keys = Vec::from_iter((0..40).map(|index| format!("a/{index:02}")));
    for key in &keys {
        store.put(key, None, large_object()).await.unwrap();
    }
    let before = store.revision().await.unwrap();
    etcd.etcdctl(&["del", "--prefix", "/strategy/a/"]);
    // The second watcher starts before the shared watch, and moves to it as soon as it has nothing to read.
    let _shared = store.watch("a/", before + 1).await.unwrap();
    let mut late = store.watch("a/", before).await.unwrap();
    for key in &keys {
        assert_eq!(next(&mut late).await.unwrap().entry().key(), key);
    }
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_foreign_value_is_named_and_the_watch_goes_on() {
    let etcd = Etcd::start(1);
    let store = etcd.builder().connect().await.unwrap();
    let mut watch = store.watch("a/", 1).await.unwrap();
    etcd.etcdctl(&["put", "/strategy/a/x", "not ours"]);
    set(&store, "a/y", 1).await;

    let error = next(&mut watch).await.unwrap().entry().object().unwrap_err();
    assert!(matches!(error, Error::Undecodable { key, .. } if key == "a/x"));
    assert_eq!(take(&mut watch, 1).await, ["a/y >1"]);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn the_store_compacts_etcd() {
    let etcd = Etcd::start(1);
    let store = etcd.builder().compaction(Some(Duration::from_millis(100))).connect().await.unwrap();
    let mut range = Range::prefix("a/");
    range.revision = Some(set(&store, "a/x", 1).await.revision());
    set(&store, "a/x", 2).await;
    let expired = async {
        while !matches!(store.list(range).await, Err(Error::Expired { .. })) {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, expired).await.expect("compaction");
    assert_eq!(number(&store.get("a/x").await.unwrap().unwrap()), 2);
}
