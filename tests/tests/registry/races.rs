//! Writers on several threads lose no update.

use futures::future::join_all;
use kube::ResourceExt;
use kube::api::{Api, PostParams};
use serde_json::json;
use strategy_core::registry::Hook;
use strategy_examples::database::Database;

use crate::support::{apply, bare, databases, merge, orders, refusal};

const WRITERS: usize = 4;
const ROUNDS: usize = 10;

/// Its hook holds each write between the read and the swap, so that writes overlap.
fn slow_cluster() -> Api<Database> {
    let dawdle = Hook::validating(|_: &Database, _| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        Ok(())
    });
    databases(bare().crd::<Database>().hook(dawdle))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn patches_and_applies_start_again_when_they_lose_a_race() {
    let api = slow_cluster();
    let writers = (0..WRITERS).map(|writer| {
        let api = api.clone();
        tokio::spawn(async move {
            // The first of these to arrive creates the object.
            apply(&api, &format!("writer-{writer}"), &orders(json!({}))).await.unwrap();
            for round in 0..ROUNDS {
                let name = format!("{writer}-{round}");
                let patch = json!({"metadata": {"labels": {&name: ""}}, "spec": {"description": name}});
                merge(&api, "orders", patch).await.unwrap();
            }
        })
    });
    join_all(writers).await.into_iter().for_each(Result::unwrap);

    let stored = api.get("orders").await.unwrap();
    assert_eq!(stored.labels().len(), WRITERS * ROUNDS);
    assert_eq!(stored.metadata.generation, Some(1 + (WRITERS * ROUNDS) as i64));
    assert_eq!(stored.managed_fields().len(), WRITERS + 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn of_updates_from_one_revision_exactly_one_wins() {
    let api = slow_cluster();
    let mut stored = apply(&api, "alice", &orders(json!({}))).await.unwrap();
    for round in 0..ROUNDS {
        let writers = (0..WRITERS).map(|writer| {
            let (api, mut database) = (api.clone(), stored.clone());
            database.spec.description = Some(format!("{writer}-{round}"));
            tokio::spawn(async move { api.replace("orders", &PostParams::default(), &database).await })
        });
        let (won, lost): (Vec<_>, Vec<_>) =
            join_all(writers).await.into_iter().map(Result::unwrap).partition(Result::is_ok);
        assert_eq!(lost.into_iter().map(|answer| refusal(answer).code).collect::<Vec<_>>(), [409; WRITERS - 1]);
        stored = api.get("orders").await.unwrap();
        assert_eq!(stored.spec.description, won[0].as_ref().unwrap().spec.description);
    }
}
