//! System metadata in `before_create`, `before_update` and `before_delete`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, Status};
use strategy_core::{Deletion, Error, before_create, before_delete, before_update};

use crate::support::*;

const THEN: &str = "2020-01-01T00:00:00Z";
const NOW: &str = "2030-01-01T00:00:00Z";

fn cx() -> Context {
    Context::default().with_time(NOW.parse().unwrap())
}

fn with_meta(metadata: Value) -> Database {
    database(json!({"metadata": metadata}))
}

fn create(metadata: Value, cx: &Context) -> Result<Value, Error> {
    let mut db = with_meta(metadata);
    before_create::<Database>(&mut db, cx).map(|_| json!(db.metadata))
}

#[test]
fn create_replaces_what_the_server_owns() {
    let sent =
        json!({"uid": "mine", "creationTimestamp": THEN, "deletionTimestamp": THEN, "deletionGracePeriodSeconds": 1});
    let meta = create(sent, &cx()).unwrap();
    assert_eq!(meta["uid"].as_str().unwrap().len(), 36);
    assert_eq!(meta, json!({"name": "it", "generation": 1, "uid": meta["uid"], "creationTimestamp": NOW}));
}

#[test]
fn the_namespace_is_the_requests_or_else_the_objects() {
    let namespace =
        |own: Option<&str>, cx| create(json!({"namespace": own}), &cx).map(|meta| meta["namespace"].clone());
    assert_eq!(namespace(Some("a"), cx()).unwrap(), "a");
    assert_eq!(namespace(None, cx().with_namespace("b")).unwrap(), "b");
    assert_eq!(Status::from(namespace(Some("a"), cx().with_namespace("b")).unwrap_err()).code, Some(400));

    #[derive(Strategy, Deserialize)]
    #[strategy(cluster_scoped)]
    struct Global {
        metadata: ObjectMeta,
    }
    let mut global: Global = object(&[&json!({"metadata": {"namespace": "a"}})]);
    before_create::<Global>(&mut global, &cx()).unwrap();
    assert_eq!(global.metadata.namespace, None);
}

#[test]
fn a_generated_name_fits_a_label_and_repeats_with_a_seed() {
    let name = |prefix: &str, seed| {
        let meta = create(json!({"name": null, "generateName": prefix}), &cx().with_seed(seed)).unwrap();
        meta["name"].as_str().unwrap().to_owned()
    };
    assert_eq!(name("db-", 1), name("db-", 1));
    assert_ne!(name("db-", 1), name("db-", 2));
    assert_eq!((name("db-", 1).len(), name(&"a".repeat(100), 1).len()), (8, 63));
    assert_eq!(create(json!({"generateName": "db-"}), &cx()).unwrap()["name"], "it");
}

#[test]
fn bad_metadata_is_refused_by_field() {
    let owner = |name| json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": name, "controller": true});
    for (metadata, paths) in [
        (json!({"name": null}), "metadata.name"),
        (json!({"name": "Upper", "namespace": "a.b"}), "metadata.name, metadata.namespace"),
        (json!({"name": null, "generateName": "é".repeat(40)}), "metadata.generateName, metadata.name"),
        (json!({"labels": {"a/b/c": "-"}}), "metadata.labels, metadata.labels"),
        (json!({"annotations": {"a": "x".repeat(256 * 1024)}}), "metadata.annotations"),
        (json!({"finalizers": ["orphan", "foregroundDeletion"]}), "metadata.finalizers"),
        (json!({"ownerReferences": [owner("a"), owner("b")]}), "metadata.ownerReferences"),
    ] {
        assert_eq!(error_paths(&create(metadata, &cx()).unwrap_err()), paths);
    }
}

#[test]
fn update_restores_system_fields_and_refuses_to_change_identity() {
    let system = json!({"namespace": "a", "uid": "1", "creationTimestamp": THEN, "deletionTimestamp": THEN});
    let (old, mut new) = (with_meta(system.clone()), with_meta(json!({"creationTimestamp": NOW})));
    before_update::<Database>(&mut new, &old, &cx()).unwrap();
    assert_eq!(new.metadata, old.metadata);

    let (base, refused) = (json!(old), refused::<Database>);
    let other = json!({"metadata": {"name": "other", "namespace": "b", "uid": "2", "finalizers": ["a.b/c"]}});
    assert_eq!(refused(&base, other), "metadata.name, metadata.namespace, metadata.uid, metadata.finalizers");
    let alive = json!(database(json!({})));
    assert_eq!(refused(&alive, json!({"metadata": {"deletionTimestamp": NOW}})), "metadata.deletionTimestamp");
}

#[test]
fn errors_convert_to_a_status() {
    let (old, mut new) = (database(json!({})), database(json!({"spec": {"storageClass": "slow"}})));
    let error = before_update::<Database>(&mut new, &old, &cx()).unwrap_err();
    let message = r#"Invalid value: "slow": field is immutable"#;
    let cause = json!({"field": "spec.storageClass", "reason": "FieldValueInvalid", "message": message});
    assert_eq!(
        json!(error.to_status("example.com", "Database")),
        json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure", "code": 422, "reason": "Invalid",
            "message": format!(r#"Database.example.com "it" is invalid: spec.storageClass: {message}"#),
            "details": {"group": "example.com", "kind": "Database", "name": "it", "causes": [cause]},
        })
    );
}

#[test]
fn delete_waits_for_finalizers_and_raises_the_generation_once() {
    let delete = |db: &mut Database, options: Value| {
        before_delete::<Database>(db, &serde_json::from_value::<DeleteOptions>(options).unwrap(), &cx())
    };
    let mut db = with_meta(json!({"uid": "1"}));
    assert_eq!(delete(&mut db.clone(), json!({"preconditions": {"uid": "1"}})), Ok(Deletion::Remove));
    assert!(matches!(delete(&mut db, json!({"preconditions": {"uid": "2"}})), Err(Error::Conflict(_))));
    assert_eq!(error_paths(&delete(&mut db, json!({"propagationPolicy": "Soon"})).unwrap_err()), "propagationPolicy");

    for (policy, finalizer) in [("Foreground", "foregroundDeletion"), ("Orphan", "orphan")] {
        assert_eq!(delete(&mut db, json!({"propagationPolicy": policy})), Ok(Deletion::Wait));
        let marked = json!({"uid": "1", "generation": 8, "deletionTimestamp": NOW, "deletionGracePeriodSeconds": 0});
        assert_eq!(db.metadata, ObjectMeta { finalizers: Some(vec![finalizer.into()]), ..with_meta(marked).metadata });
    }
    assert_eq!(delete(&mut db, json!({"propagationPolicy": "Background"})), Ok(Deletion::Remove));
}
