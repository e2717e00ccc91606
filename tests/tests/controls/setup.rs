//! What a cluster starts with. The files in `saved` are what kubectl printed of a real cluster.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod, Service};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::{Api, CustomResourceExt, ResourceExt};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::{Context, manifest};
use strategy_examples::database::{BACKUPS, Database, DatabaseStatus};

use crate::support::*;

const SAVED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/controls/saved");
const BAKERY: &str = include_str!("saved/bakery.yaml");

fn from_json(objects: Value) -> FakeCluster {
    FakeCluster::builder().yaml(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).build()
}

async fn assert_holds_as_saved(cluster: &FakeCluster, documents: Vec<manifest::Document>) {
    for mut saved in documents.into_iter().map(manifest::Document::into_value) {
        let object: kube::api::DynamicObject = typed(saved.clone());
        let resource = kube::api::ApiResource::from_gvk(&object.types.clone().unwrap().try_into().unwrap());
        let api: Api<kube::api::DynamicObject> = match object.namespace() {
            Some(namespace) => Api::namespaced_with(cluster.client(), &namespace, &resource),
            None => Api::all_with(cluster.client(), &resource),
        };
        let held = json!(api.get(&object.name_any()).await.unwrap());
        saved["metadata"]["resourceVersion"] = held["metadata"]["resourceVersion"].clone();
        assert_eq!(held, saved);
    }
}

#[tokio::test]
async fn saved_objects_come_back_as_they_were() {
    let cluster = FakeCluster::builder().manifests(SAVED).build();
    cluster.settle().await;
    assert_holds_as_saved(&cluster, manifest::read(SAVED).unwrap()).await;
    assert!(cluster.writes().is_empty(), "{}", cluster.writes());
}

#[tokio::test]
async fn a_file_from_windows_reads_like_a_clean_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!("\u{feff}# saved\n---\n{BAKERY}---\n").replace('\n', "\r\n");
    std::fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert_holds_as_saved(&FakeCluster::builder().manifests(&file).build(), manifest::parse(BAKERY).unwrap()).await;
}

#[tokio::test]
async fn saved_owners_and_a_deletion_under_way_keep_working() {
    let cluster = FakeCluster::builder().manifests(SAVED).build();
    let released = Patch::Merge(json!({"metadata": {"finalizers": null}}));
    Api::<Pod>::namespaced(cluster.client(), "bakery")
        .patch("bake-x", &PatchParams::default(), &released)
        .await
        .unwrap();
    Api::<Deployment>::namespaced(cluster.client(), "bakery").delete("web", &DeleteParams::default()).await.unwrap();
    cluster.settle().await;
    let mut removed: Vec<_> =
        cluster.writes().filter(|it| it.removed()).iter().map(|it| it.kind().to_owned()).collect();
    removed.sort();
    assert_eq!(removed, ["ConfigMap", "Deployment", "Job", "Pod"], "{}", cluster.writes());
}

#[tokio::test]
async fn a_saved_service_keeps_an_address_from_another_range() {
    let address = manifest::parse(BAKERY).unwrap().pop().unwrap().into_value()["spec"]["clusterIP"].take();
    let cluster = FakeCluster::builder().yaml(&BAKERY.replace(address.as_str().unwrap(), "172.20.0.9")).build();
    let label = Patch::Merge(json!({"metadata": {"labels": {"seen": "yes"}}}));
    let services = Api::<Service>::namespaced(cluster.client(), "bakery");
    let service = services.patch("web", &PatchParams::default(), &label).await.unwrap();
    assert_eq!(service.spec.unwrap().cluster_ip.unwrap(), "172.20.0.9");
}

#[tokio::test]
async fn typed_objects_keep_their_status_and_get_a_namespace() {
    let metadata = json!({"name": "orders", "namespace": "shop", "generation": 4});
    let mut orders: Database = typed(json!({"metadata": metadata, "spec": {"size": "1Gi", "storageClass": "fast"}}));
    orders.status = Some(DatabaseStatus { observed_generation: Some(3), ..Default::default() });
    let start = || FakeCluster::builder().object(&orders);
    for cluster in [start().crd::<Database>().build(), start().strategy::<Database>().build()] {
        let databases = Api::<Database>::namespaced(cluster.client(), "shop");
        let held = databases.get("orders").await.unwrap();
        assert_eq!((held.metadata.generation, &held.status), (Some(4), &orders.status));
        assert!(held.uid().is_some() && held.creation_timestamp().is_some());
        databases.create(&Default::default(), &Database::new("other", held.spec)).await.unwrap();
    }
}

#[tokio::test]
async fn an_owner_and_a_reference_get_the_uid_that_they_lack() {
    let owned = |name: &str, owner: &str, uid: Option<&str>| {
        let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": uid});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "ownerReferences": [reference]}})
    };
    let cluster = from_json(json!([
        owned("d", "a", None),
        owned("c", "b", None),
        owned("b", "a", Some("1")),
        owned("a", "c", None)
    ]));
    let maps = api::<ConfigMap>(&cluster);
    cluster.settle().await;
    assert_eq!(maps.list(&Default::default()).await.unwrap().items.len(), 4);
    assert_eq!(maps.get("a").await.unwrap().uid().unwrap(), "1");

    maps.delete("b", &DeleteParams::default()).await.unwrap();
    cluster.settle().await;
    assert_eq!(maps.list(&Default::default()).await.unwrap().items, []);
}

#[tokio::test]
async fn an_object_that_was_saved_without_its_owner_stays() {
    let cluster = from_json(json!([manifest::parse(BAKERY).unwrap()[0].value()]));
    cluster.settle().await;
    let recipe = Api::<ConfigMap>::namespaced(cluster.client(), "bakery").get("recipe").await.unwrap();
    assert_eq!(recipe.owner_references()[0].name, "web");
}

#[tokio::test]
async fn a_namespace_may_start_terminating_and_a_usual_one_may_be_given() {
    let leaving = json!({"name": "old", "deletionTimestamp": "2024-01-01T00:00:00Z"});
    let cluster = from_json(json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tea", "namespace": "old"}},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": leaving, "status": {"phase": "Terminating"}},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": {"ours": "yes"}}},
    ]));
    cluster.settle().await;
    let namespaces = Api::<Namespace>::all(cluster.client()).list(&Default::default()).await.unwrap().items;
    let names: Vec<_> = namespaces.iter().map(ResourceExt::name_any).collect();
    assert_eq!(names, ["default", "kube-node-lease", "kube-public", "kube-system"]);
    assert_eq!(namespaces[0].labels()["ours"], "yes");
}

#[tokio::test]
async fn what_generators_leave_in_a_manifest_means_nothing() {
    let mut crd = json!(Widget::crd());
    crd["status"] = json!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": [], "storedVersions": []});
    let spec = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "sh"}]});
    let cluster = from_json(json!([
        Widget::new("gear", WidgetSpec::default()),
        crd,
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "creationTimestamp": null}, "spec": spec, "status": {}},
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "once", "uid": "1"}, "spec": {"template": {"spec": spec}}},
    ]));
    api::<Widget>(&cluster).get("gear").await.unwrap();
    let pod = api::<Pod>(&cluster).get("web").await.unwrap();
    assert!(pod.creation_timestamp().is_some() && pod.status.unwrap().phase.unwrap() == "Pending");
    let job = json!(api::<Job>(&cluster).get("once").await.unwrap());
    assert_eq!(job["spec"]["selector"]["matchLabels"]["batch.kubernetes.io/controller-uid"], "1");
}

#[test]
fn a_refusal_names_the_line_the_object_and_the_cause() {
    let tea = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tea}\n";
    let map = |rest: &str| format!("{{apiVersion: v1, kind: ConfigMap, {rest}}}");
    for (second, cause) in [
        (tea.into(), "ConfigMap \"tea\": configmaps \"tea\" already exists"),
        ("{apiVersion: example.com/v1, kind: Widget}".into(), "is its CRD missing?"),
        (map("metadata: {name: milk}, dta: {}"), "unknown field \"dta\""),
        (map("metadata: {name: Milk}"), "metadata.name: Invalid value"),
        (
            map("metadata: {name: Milk, resourceVersion: '9', creationTimestamp: '2024-01-01T00:00:00Z'}"),
            "metadata.name",
        ),
        (map("metadata: {resourceVersion: '9', creationTimestamp: '2024-01-01T00:00:00Z'}"), "metadata.name"),
        (map("metadata: 3"), "metadata"),
        (map("metadata: {name: milk, namespace: No Such}"), "No Such"),
        (map("metadata: {name: milk, deletionTimestamp: '2024-01-01T00:00:00Z'}"), "no finalizer"),
        (
            map("metadata: {name: milk, ownerReferences: [{apiVersion: v1, kind: Pod, name: cow}]}"),
            "\"cow\" has no uid",
        ),
        (map("metadata: {name: milk, ownerReferences: [3]}"), "has no uid"),
    ] {
        let error = FakeCluster::builder().yaml(&format!("{tea}---\n{second}")).try_build().unwrap_err().to_string();
        assert_says(&error, &["line 5: ", cause]);
    }
}

#[test]
#[should_panic(expected = "cannot build the fake cluster: no-such-file.yaml: ")]
fn a_missing_file_is_named() {
    let _ = FakeCluster::builder().manifests("no-such-file.yaml").build();
}

#[tokio::test]
async fn a_namesake_of_an_absent_owner_does_not_get_its_dependent_collected() {
    let map = |metadata: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "absent"}]);
    for namesake in [json!({"name": "owner"}), json!({"name": "owner", "namespace": "shop", "uid": "other"})] {
        let dependent = map(json!({"name": "dependent", "namespace": "shop", "ownerReferences": owners}));
        let cluster = from_json(json!([map(namesake), dependent]));
        cluster.settle().await;
        Api::<ConfigMap>::namespaced(cluster.client(), "shop").get("dependent").await.unwrap();
    }
}

/// `object` takes the whole write path each time, and `definition` only the first.
#[tokio::test]
async fn a_crd_that_is_compiled_once_is_stored_as_any_other() {
    let mut rival = Widget::crd();
    (rival.metadata.name, rival.spec.names.plural) = (Some("gadgets.example.com".into()), "gadgets".into());
    let mut saved = Widget::crd();
    saved.metadata.uid = Some("its-own".into());
    let sets = [vec![Widget::crd(), Database::crd()], vec![Widget::crd(), rival], vec![saved]];
    for (seed, crds) in (0..6).zip(sets.iter().cycle()) {
        let builder = || FakeCluster::builder().seed(seed).time(jiff::Timestamp::constant(seed as i64 * 999, 5));
        let cached = crds.iter().fold(builder(), |builder, crd| builder.definition(crd));
        let mut held = Vec::new();
        for builder in [cached, builder().objects(crds)] {
            let cluster = builder.object(&Widget::new("gear", WidgetSpec::default())).build();
            let definitions = Api::<CustomResourceDefinition>::all(cluster.client());
            let before = definitions.list(&Default::default()).await.unwrap();
            let label = Patch::Merge(json!({"metadata": {"labels": {"a": "b"}}}));
            let labelled = definitions.patch(Widget::crd_name(), &Default::default(), &label).await.unwrap();
            held.push(json!([before, labelled, api::<Widget>(&cluster).get("gear").await.unwrap()]));
        }
        assert_eq!(held[0], held[1]);
    }
}

#[tokio::test]
async fn a_file_that_has_changed_is_read_again() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (crd, serves_widgets) in [(Widget::crd(), true), (Database::crd(), false), (Widget::crd(), true)] {
        std::fs::write(&file, json!(crd).to_string()).unwrap();
        let cluster = FakeCluster::builder().manifests(&file).build();
        assert_eq!(api::<Widget>(&cluster).list(&Default::default()).await.is_ok(), serves_widgets);
    }
}

#[tokio::test]
async fn a_stored_field_outlasts_its_gate() {
    let database = |name: &str| -> Database {
        let spec = json!({"size": "1Gi", "storageClass": "fast", "backupSchedule": "@daily"});
        typed(json!({"metadata": {"name": name}, "spec": spec}))
    };
    let open = Context::default().with_gate(BACKUPS, true);
    let cluster = FakeCluster::builder().strategy::<Database>().context(open).object(&database("old")).build();
    cluster.set_gate(BACKUPS, false);

    let (databases, grow) = (api::<Database>(&cluster), Patch::Merge(json!({"spec": {"size": "2Gi"}})));
    let old = databases.patch("old", &Default::default(), &grow).await.unwrap();
    let new = databases.create(&Default::default(), &database("new")).await.unwrap();
    assert_eq!([old.spec.backup_schedule, new.spec.backup_schedule], [Some("@daily".into()), None]);
}
