//! What `tracks`, `ignores` and the other options of `#[generation]` select.

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};

use crate::support::*;

fn deployment() -> Value {
    let containers = json!([{"name": "a", "image": "a:1"}, {"name": "b", "image": "b:1"}]);
    json!({"spec": {"replicas": 1, "selector": {}, "template": {"spec": {"containers": containers}}}})
}

fn containers(list: Value) -> Value {
    json!({"spec": {"template": {"spec": {"containers": list}}}})
}

#[test]
fn create_clears_status_and_starts_at_one() {
    let mut db = database(json!({"status": {"observedGeneration": 3}}));
    Database::prepare_for_create(&mut db, &Context::default());
    assert_eq!((db.metadata.generation, db.status), (Some(1), None));
}

#[test]
fn update_takes_generation_and_status_from_the_stored_object() {
    let old = database(json!({"status": {"observedGeneration": 6}}));
    let update = |patch| {
        let mut new = database(patch);
        Database::prepare_for_update(&mut new, &old, &Context::default());
        assert_eq!(new.status, old.status);
        new.metadata.generation
    };
    assert_eq!(update(json!({"metadata": {"generation": 99}, "status": {"observedGeneration": 1}})), Some(7));
    assert_eq!(update(json!({"metadata": {"generation": null}, "spec": {"description": "untracked"}})), Some(7));
    assert_eq!(update(json!({"metadata": {"generation": 99}, "spec": {"size": "2Gi", "storageClass": "x"}})), Some(8));
}

#[test]
fn the_largest_generation_stays() {
    let old = database(json!({"metadata": {"generation": i64::MAX}}));
    let mut new = database(json!({"spec": {"size": "2Gi"}}));
    Database::prepare_for_update(&mut new, &old, &Context::default());
    assert_eq!(new.metadata.generation, Some(i64::MAX));
}

#[test]
fn one_key_of_metadata_is_tracked_alone() {
    let base = json!({"spec": {"size": "1Gi", "storageClass": "fast"}});
    let annotate =
        |key: &str, value: &str| raised::<Database>(&base, json!({"metadata": {"annotations": {key: value}}}));
    assert_eq!(annotate("example.com/restart", "now"), "metadata.annotations[example.com/restart]");
    assert_eq!(annotate("example.com/restart", ""), "metadata.annotations[example.com/restart]");
    assert_eq!(annotate("example.com/other", "now"), "");
}

#[test]
fn whole_metadata_is_what_a_client_can_write() {
    #[derive(Strategy)]
    #[strategy(remote = Service)]
    #[generation(tracks(metadata), ignores(metadata.labels["noise"]))]
    struct Rules;
    let meta = |patch| raised::<Rules>(&json!({}), json!({"metadata": patch}));
    assert_eq!(meta(json!({"labels": {"a": "b"}, "finalizers": ["x"]})), "metadata.finalizers[0], metadata.labels[a]");
    assert_eq!(meta(json!({"resourceVersion": "2", "managedFields": [{}], "labels": {"noise": "1"}})), "");
}

#[test]
fn the_default_is_all_but_metadata_and_status() {
    #[derive(Strategy)]
    #[strategy(remote = Deployment)]
    struct Rules;
    let rest = json!({"metadata": {"labels": {"a": "b"}}, "status": {"replicas": 1}});
    assert_eq!(raised::<Rules>(&deployment(), rest), "");
    assert_eq!(raised::<Rules>(&deployment(), json!({"spec": {"paused": true}})), "spec.paused");
    assert_eq!(Rules::RAISED_BY, "everything but metadata and status");
}

#[test]
fn rest_adds_the_default_to_named_paths() {
    let base = json!({"addressType": "IPv4", "endpoints": []});
    assert_eq!(raised::<Slices>(&base, json!({"metadata": {"labels": {"a": "b"}}})), "metadata.labels[a]");
    assert_eq!(raised::<Slices>(&base, json!({"metadata": {"annotations": {"a": "b"}}})), "");
    assert_eq!(raised::<Slices>(&base, json!({"ports": [{"port": 80}]})), "ports[0].port");
}

#[test]
fn ignores_subtracts_at_any_depth() {
    #[derive(Strategy)]
    #[strategy(remote = Deployment)]
    #[generation(ignores(spec.replicas, spec.template.spec.containers[..].image, spec.strategy.type_))]
    struct Rules;
    let change = |patch| raised::<Rules>(&deployment(), patch);
    assert_eq!(change(json!({"spec": {"replicas": 5}})), "");
    assert_eq!(change(json!({"spec": {"replicas": null}})), "");
    assert_eq!(change(json!({"spec": {"strategy": {"type": "Recreate"}}})), "");
    assert_eq!(change(containers(json!([{"name": "a", "image": "a:2"}, {"name": "b"}]))), "");
    assert_eq!(change(containers(json!([{"name": "a"}, {"name": "c"}]))), "spec.template.spec.containers[1].name");
    assert_eq!(change(containers(json!([{"name": "a"}]))), "spec.template.spec.containers[1].name");
}

#[test]
fn a_path_through_a_list_tracks_that_field_of_each_item() {
    #[derive(Strategy)]
    #[strategy(remote = Deployment)]
    #[generation(tracks(spec.template.spec.containers[..].image))]
    struct Rules;
    let change = |list| raised::<Rules>(&deployment(), containers(list));
    let image = |index| format!("spec.template.spec.containers[{index}].image");
    let (a, b) = (json!({"name": "x", "image": "a:1"}), json!({"name": "y", "image": "b:1"}));
    assert_eq!(change(json!([a, b])), "");
    assert_eq!(change(json!([a, b, {"name": "no image"}])), "");
    assert_eq!(change(json!([a])), image(1));
    assert_eq!(change(json!([b, a])), format!("{}, {}", image(0), image(1)));
}

#[test]
fn a_path_on_a_field_continues_from_it() {
    use std::collections::BTreeMap;

    #[derive(Serialize, Deserialize)]
    struct Pair {
        a: Option<u8>,
        b: Option<u8>,
    }
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        #[generation(tracks(a))]
        one: Option<Pair>,
        #[generation(tracks([..].b))]
        list: Option<Vec<Pair>>,
        #[generation(tracks(["k"]))]
        map: Option<BTreeMap<String, u8>>,
        #[generation(tracks, ignores([..].a))]
        pairs: Option<BTreeMap<String, Pair>>,
    }
    let all = json!({"one": {"a": 1, "b": 1}, "list": [{"a": 1, "b": 1}], "map": {"j": 1, "k": 1}, "pairs": {"p": {}}});
    assert_eq!(raised::<Root>(&json!({}), all.clone()), "list[0].b, map[k], one.a, pairs[p]");
    assert_eq!(raised::<Root>(&all, json!({"one": {"b": 2}, "map": {"j": 2}, "pairs": {"p": {"a": 2}}})), "");
    assert_eq!(raised::<Root>(&all, json!({"pairs": {"p": {"b": 2}}})), "pairs[p].b");
}

#[test]
fn the_odd_rules_of_built_in_kinds_can_be_declared() {
    #[derive(Strategy)]
    #[strategy(remote = Service)]
    #[generation(none)]
    struct Never;
    #[derive(Strategy)]
    #[strategy(remote = Service)]
    #[generation(constant)]
    struct Constant;
    #[derive(Strategy)]
    #[strategy(remote = Service)]
    #[generation(starts_unset)]
    struct Late;

    fn generations<S: Strategy<Object = Service>>() -> [Option<i64>; 2] {
        let (mut old, cx) = (Service::default(), Context::default());
        S::prepare_for_create(&mut old, &cx);
        let mut new = object(&[&json!({"spec": {"type": "NodePort"}})]);
        S::prepare_for_update(&mut new, &old, &cx);
        [old.metadata.generation, new.metadata.generation]
    }
    assert_eq!(generations::<Never>(), [None, None]);
    assert_eq!(generations::<Constant>(), [Some(1), Some(1)]);
    assert_eq!(generations::<Late>(), [None, Some(1)]);
}

#[test]
fn an_update_that_changes_nothing_allocates_nothing() {
    #[derive(Strategy)]
    #[strategy(remote = Deployment, status(status))]
    #[generation(tracks(spec, metadata.annotations))]
    struct Named;
    #[derive(Strategy)]
    #[strategy(remote = Deployment, status(status))]
    struct Rest;

    fn allocations<S: Strategy<Object: Clone>>(old: &S::Object, warm: bool) -> u64 {
        let (mut new, cx) = (old.clone(), Context::default());
        if warm {
            S::prepare_for_update(&mut new, old, &cx);
        }
        allocation_counter::measure(|| drop(S::prepare_for_update(&mut new, old, &cx))).count_total
    }
    let old = object(&[&deployment()]);
    assert_eq!(allocations::<Named>(&old, false), 0);
    assert_eq!(allocations::<Rest>(&old, true), 0);
    assert_eq!(allocations::<Database>(&database(json!({})), true), 0);
}
