//! A status write under a strategy that is written by hand is stored or refused, and never discarded.

use kube::Api;
use kube::api::{ObjectMeta, Patch};
use serde_json::json;
use strategy_core::fake::FakeCluster;
use strategy_core::kube::Webhooks;
use strategy_core::prelude::*;
use strategy_core::{StatusRules, before_update};
use strategy_examples::database::{Database, DatabaseStatus};

use crate::cluster::{Cluster, object, refusal};

macro_rules! by_hand {
    ($name:ident { $($items:item)* }) => {
        struct $name;

        impl Target for $name {
            type Object = Database;

            fn object_meta(object: &Database) -> &ObjectMeta {
                &object.metadata
            }

            fn object_meta_mut(object: &mut Database) -> &mut ObjectMeta {
                &mut object.metadata
            }
        }

        impl PrepareForCreate for $name {
            fn prepare_for_create(_: &mut Database, _: &Context) -> Vec<Dropped> {
                Vec::new()
            }
        }

        impl PrepareForUpdate for $name {
            fn prepare_for_update(_: &mut Database, _: &Database, _: &Context) -> Vec<Dropped> {
                Vec::new()
            }
        }

        impl Strategy for $name {
            const STATUS: Option<StatusRules> = Some(StatusRules::at(&["status"]));
            $($items)*
        }
    };
}

by_hand!(Forgetful {});
by_hand!(Complete {
    fn swap_status(a: &mut Database, b: &mut Database) {
        std::mem::swap(&mut a.status, &mut b.status);
    }
});

/// The observed generation after 7 is written to it: by `before_update`, on our server, and behind the webhook.
async fn report<S: Strategy<Object = Database> + 'static>() -> Vec<Result<Option<i64>, String>> {
    let created = object::<Database>("a", json!({"size": "1Gi", "storageClass": "fast"}));
    let status = DatabaseStatus { observed_generation: Some(7), ..DatabaseStatus::default() };
    let observed = |database: Database| database.status?.observed_generation;

    let old: Database = created.clone().try_parse().unwrap();
    let mut new = Database { status: Some(status.clone()), ..old.clone() };
    let verdict = before_update::<StatusOf<S>>(&mut new, &old, &Context::default());
    let mut outcomes = vec![verdict.map(|_| observed(new)).map_err(|error| error.to_string())];

    let own = Cluster::new(FakeCluster::builder().strategy::<S>().build().client(), None).await;
    let webhooks = Webhooks::default().strategy::<S>();
    let (hooked, address) = Cluster::fake_with(webhooks.clone()).await;
    hooked.install::<Database>(&strategy_core::kube::crd::<Database>().unwrap()).await;
    hooked.register(&webhooks, &address).await;
    for cluster in [own, hooked] {
        cluster.untyped::<Database>().create(&Default::default(), &created).await.unwrap();
        let databases: Api<Database> = cluster.api();
        outcomes.push(
            match databases.patch_status("a", &Default::default(), &Patch::Merge(json!({"status": status}))).await {
                Ok(database) => Ok(observed(database)),
                refused => Err(refusal(refused).message),
            },
        );
    }
    outcomes
}

#[tokio::test]
async fn a_status_without_swap_status_is_refused_with_the_cause() {
    for outcome in report::<Forgetful>().await {
        assert!(
            outcome.as_ref().is_err_and(|it| it.contains("Forgetful sets STATUS and has no swap_status")),
            "{outcome:?}"
        );
    }
    assert_eq!(report::<Complete>().await, vec![Ok(Some(7)); 3]);
}
