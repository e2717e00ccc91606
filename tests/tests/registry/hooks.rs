//! Admission hooks: when they run, what they see, and what becomes of their answer.

use std::sync::{Arc, Mutex};

use k8s_openapi::api::core::v1::{ConfigMap, Endpoints};
use kube::ResourceExt;
use kube::api::{Api, DeleteParams, ListParams, ObjectMeta, Patch, PatchParams};
use kube::core::PartialObjectMeta;
use serde_json::json;
use strategy_core::registry::{Hook, Operation};
use strategy_examples::database::Database;

use crate::support::{DATABASES, apply, bare, databases, invalid_fields, merge, merge_status, orders, refusal, send};

fn changing(change: impl Fn(&mut Database) + Send + Sync + 'static) -> Hook {
    Hook::mutating(move |database: &mut Database, _| {
        change(database);
        Ok(())
    })
}

fn appending(word: &'static str) -> Hook {
    changing(move |database| database.spec.description.get_or_insert_default().push_str(word))
}

#[tokio::test]
async fn mutating_hooks_run_in_order_and_nobody_owns_their_fields() {
    let api = databases(bare().crd::<Database>().hook(appending("a")).hook(appending("b")));
    let created = apply(&api, "alice", &orders(json!({}))).await.unwrap();
    assert_eq!(created.spec.description.as_deref(), Some("ab"));
    assert_eq!(json!(created.managed_fields()[0].fields_v1), json!({"f:spec": {"f:size": {}, "f:storageClass": {}}}));
}

#[tokio::test]
async fn the_strategy_judges_what_a_mutating_hook_leaves() {
    let follow_label = changing(|database| {
        if let Some(size) = database.labels().get("size").cloned() {
            database.spec.size.0 = size;
        }
        if let Some(class) = database.labels().get("class").cloned() {
            database.spec.storage_class = class;
        }
        database.spec.backup_schedule = Some("@daily".into());
    });
    let api = databases(bare().strategy::<Database>().hook(follow_label));
    assert_eq!(apply(&api, "alice", &orders(json!({}))).await.unwrap().spec.backup_schedule, None);

    let resized = merge(&api, "orders", json!({"metadata": {"labels": {"size": "2Gi"}}})).await.unwrap();
    assert_eq!(resized.metadata.generation, Some(2));
    let moved = merge(&api, "orders", json!({"metadata": {"labels": {"class": "slow"}}})).await;
    assert_eq!(invalid_fields(moved), ["spec.storageClass"]);
}

#[tokio::test]
async fn a_validating_hook_sees_each_write_as_it_would_be_stored() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let record = Hook::validating(move |new: &Database, review| {
        let old = review.old.as_ref().and_then(|old| old.metadata.generation);
        log.lock().unwrap().push((review.operation, old, new.metadata.generation, review.dry_run));
        Ok(())
    });
    let api = databases(bare().crd::<Database>().hook(record));
    let grow = Patch::Merge(json!({"spec": {"size": "2Gi"}}));

    apply(&api, "alice", &orders(json!({}))).await.unwrap();
    api.patch("orders", &PatchParams::default().dry_run(), &grow).await.unwrap();
    merge(&api, "orders", json!({})).await.unwrap();
    refusal(merge(&api, "orders", json!({"spec": {"storageClass": 1}})).await);
    api.delete("orders", &DeleteParams::default()).await.unwrap();

    let expected = [
        (Operation::Create, None, Some(1), false),
        (Operation::Update, Some(1), Some(2), true),
        (Operation::Update, Some(1), Some(1), false),
        (Operation::Delete, None, Some(1), false),
    ];
    assert_eq!(*seen.lock().unwrap(), expected);
}

#[tokio::test]
async fn a_refusal_is_a_403_with_the_message_and_stores_nothing() {
    let small = |database: &Database| if database.spec.size.0 == "1Gi" { Ok(()) } else { Err("too big".to_owned()) };
    for hook in
        [Hook::mutating(move |database, _| small(database)), Hook::validating(move |database, _| small(database))]
    {
        let api = databases(bare().crd::<Database>().hook(hook));
        let big = orders(json!({"spec": {"size": "9Gi"}}));
        assert_eq!(refusal(apply(&api, "alice", &big).await).code, 403);
        assert!(api.get_opt("orders").await.unwrap().is_none());

        let stored = apply(&api, "alice", &orders(json!({}))).await.unwrap();
        let status = refusal(apply(&api, "alice", &big).await);
        assert_eq!(status.message, r#"databases.example.com "orders" is forbidden: too big"#);
        assert_eq!(api.get("orders").await.unwrap().metadata, stored.metadata);
    }
}

#[tokio::test]
async fn a_hook_guards_both_ways_to_delete() {
    let keep = Hook::validating(|_: &Database, review| match review.operation {
        Operation::Delete => Err("it stays".into()),
        _ => Ok(()),
    });
    let api = databases(bare().crd::<Database>().hook(keep));
    apply(&api, "alice", &orders(json!({}))).await.unwrap();
    assert_eq!(refusal(api.delete("orders", &DeleteParams::default()).await).code, 403);
    assert_eq!(refusal(api.delete_collection(&DeleteParams::default(), &ListParams::default()).await).code, 403);
    assert_eq!(api.get("orders").await.unwrap().metadata.deletion_timestamp, None);
}

#[tokio::test]
async fn a_hook_sees_only_its_kind_and_subresource() {
    let stamp = changing(|database| database.status.get_or_insert_default().fingerprint = Some("hook".into()));
    let no_maps = Hook::validating(|_: &ConfigMap, _| Err("no maps".into()));
    let api =
        databases(bare().crd::<Database>().hook(appending("a")).hook(stamp.on_subresource("status")).hook(no_maps));
    assert_eq!(apply(&api, "alice", &orders(json!({}))).await.unwrap().status, None);

    let written = merge_status(&api, "orders", json!({"status": {"observedGeneration": 1}})).await.unwrap();
    assert_eq!(json!(written.status), json!({"observedGeneration": 1, "fingerprint": "hook"}));
    assert_eq!(written.spec.description.as_deref(), Some("a"));

    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
    assert_eq!(refusal(apply(&Api::<ConfigMap>::default_namespaced(api.into_client()), "alice", &map).await).code, 403);
}

#[tokio::test]
async fn fields_that_the_type_of_a_hook_lacks_survive_it() {
    let label = Hook::mutating(|object: &mut PartialObjectMeta<Database>, _| {
        object.labels_mut().insert("team".into(), "shop".into());
        Ok(())
    });
    let created = apply(&databases(bare().crd::<Database>().hook(label)), "alice", &orders(json!({}))).await.unwrap();
    assert_eq!((created.labels()["team"].as_str(), created.spec.storage_class.as_str()), ("shop", "fast"));
}

#[tokio::test]
async fn fields_that_the_type_of_a_hook_lacks_survive_in_the_items_of_a_list() {
    #[derive(kube::Resource, serde::Serialize, serde::Deserialize)]
    #[resource(inherit = Endpoints)]
    struct Ports {
        metadata: ObjectMeta,
        subsets: Vec<Subset>,
    }
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Subset {
        ports: Vec<Port>,
    }
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Port {
        port: u16,
    }
    let shift = Hook::mutating(|endpoints: &mut Ports, _| {
        endpoints.subsets[0].ports[0].port += 8000;
        Ok(())
    });
    let api = Api::<Endpoints>::default_namespaced(bare().hook(shift).build().client());
    let subsets = |port| json!([{"addresses": [{"ip": "10.0.0.1"}], "ports": [{"name": "dns", "port": port, "protocol": "UDP"}]}]);
    let sent = json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "a"}, "subsets": subsets(53)});
    assert_eq!(json!(apply(&api, "alice", &sent).await.unwrap().subsets), subsets(8053));
}

#[tokio::test]
async fn a_hook_cannot_move_an_object() {
    let moves: [fn(&mut Database); 2] = [
        |database| database.metadata.name = Some("other".into()),
        |database| database.metadata.namespace = Some("kube-system".into()),
    ];
    for relocate in moves {
        let when_asked = changing(move |database| {
            if database.spec.description.is_some() {
                relocate(database);
            }
        });
        let api = databases(bare().crd::<Database>().hook(when_asked));
        let asking = orders(json!({"spec": {"description": "move"}}));
        assert_eq!(refusal(apply(&api, "alice", &asking).await).code, 400);

        let stored = apply(&api, "alice", &orders(json!({}))).await.unwrap();
        assert!([400, 422].contains(&refusal(apply(&api, "alice", &asking).await).code));
        let all = Api::<Database>::all(api.into_client()).list(&ListParams::default()).await.unwrap();
        assert_eq!(all.into_iter().map(|database| database.metadata).collect::<Vec<_>>(), [stored.metadata]);
    }
}

#[tokio::test]
async fn an_object_that_breaks_the_schema_is_invalid_even_where_a_hook_cannot_read_it() {
    let api = databases(bare().crd::<Database>().hook(appending("a")));
    let mut object = orders(json!({}));
    object["spec"].as_object_mut().unwrap().remove("storageClass");
    assert_eq!(invalid_fields(apply(&api, "alice", &object).await), ["spec.storageClass"]);
}

#[tokio::test]
async fn a_hook_chooses_its_code_and_warns_either_way() {
    let hook = Hook::validating(|database: &Database, review| {
        review.warn("mind the size");
        if database.spec.size.0 == "1Gi" { Ok(()) } else { Err("too big".into()) }
    });
    let client = bare().crd::<Database>().hook(hook.code(422)).build().client();
    let post = async |object| send(&client, &format!("POST {DATABASES}"), "json", &object).await;

    let refused = post(orders(json!({"spec": {"size": "9Gi"}}))).await;
    assert_eq!((refused.code, &refused.body["reason"]), (422, &json!("Invalid")));
    assert_eq!(refused.body["message"], "too big");
    for reply in [refused, post(orders(json!({}))).await] {
        assert_eq!(reply.warnings, [r#"299 - "mind the size""#]);
    }
}
