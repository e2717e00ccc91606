//! Bad schemas, configurations and `managedFields` get an error with a path.

use serde_json::{Value, json};
use strategy_core::apply::{Error, FieldManager, ManagedObject};
use strategy_core::schema::Schema;

use crate::draw::{self, Draw};
use crate::widget::{Stored, V1, V2, manager, openapi, widget};

fn nested(levels: usize, wrap: fn(Value) -> Value) -> Value {
    (0..levels).fold(json!({}), |inner, _| wrap(inner))
}

fn under(key: &str, value: Value) -> Value {
    Value::from_iter([(key, value)])
}

#[test]
fn a_malformed_schema_is_located() {
    let list = |list_type| json!({"type": "array", "items": {}, "x-kubernetes-list-type": list_type});
    let endless = json!({"$ref": "#/properties/spec", "default": {}});
    let table = [
        (json!(7), ""),
        (json!({"type": "text"}), ".type"),
        (json!({"type": ["string"]}), ".type"),
        (json!({"type": "array"}), ".items"),
        (json!({"type": "array", "items": []}), ".items"),
        (list("bag"), ".x-kubernetes-list-type"),
        (list("map"), ".x-kubernetes-list-map-keys"),
        (json!({"type": "object", "x-kubernetes-map-type": "set"}), ".x-kubernetes-map-type"),
        (json!({"type": "object", "properties": []}), ".properties"),
        (json!({"type": "object", "additionalProperties": {"type": 1}}), ".additionalProperties.type"),
        (json!({"x-kubernetes-preserve-unknown-fields": "yes"}), ".x-kubernetes-preserve-unknown-fields"),
        (json!({"$ref": "#/missing"}), ".$ref"),
        (json!({"$ref": "#/properties/spec"}), ".$ref"),
        (json!({"type": "object", "properties": {"a": endless, "b": endless}}), ".properties.a.default"),
    ];
    for (spec, path) in table {
        let error = Schema::from_openapi(&json!({"properties": {"spec": spec}})).unwrap_err();
        assert_eq!(error.path(), format!("properties.spec{path}"), "{error}");
    }
    let deep = nested(200, |inner| under("properties", under("a", inner)));
    assert!(Schema::from_openapi(&deep).unwrap_err().to_string().ends_with("is nested more than 127 levels deep"));
}

#[test]
fn defaults_that_double_at_each_level_are_refused() {
    let level = |index: u32| {
        let next = json!({"$ref": format!("#/$defs/{}", index + 1), "default": {}});
        (index.to_string(), if index == 60 { json!({}) } else { json!({"properties": {"a": next, "b": next}}) })
    };
    let document =
        json!({"properties": {"spec": {"$ref": "#/$defs/0"}}, "$defs": (0..=60).map(level).collect::<Value>()});
    assert_eq!(Schema::from_openapi(&document).unwrap_err().path(), "$defs.0.properties.a.default");
}

#[test]
fn a_configuration_that_does_not_fit_is_located() {
    let table = [
        (json!({"typo": 1}), ".spec.typo: field not declared in schema"),
        (json!({"name": 1}), ".spec.name: expected string, got number"),
        (json!({"map_v1": []}), ".spec.map_v1: expected map, got list"),
        (json!({"args_v1": ["a", {}]}), ".spec.args_v1[1]: expected string, got map"),
        (
            json!({"items_v1": [{"name": "a", "set_v1": {}}]}),
            r#".spec.items_v1[name="a"].set_v1: expected list, got map"#,
        ),
        (json!({"items_v1": [{"name": ["a"]}]}), ".spec.items_v1[0].name: expected string, got list"),
        (json!({"items_v1": [{"other": "a"}]}), ".spec.items_v1: element 0: associative list with keys has an element"),
        (json!({"items_v1": [null]}), ".spec.items_v1: element 0: associative list with keys may not have a null"),
        (json!({"set_v1": ["a", "b", "a"]}), r#".spec.set_v1: duplicate entries for key [="a"]"#),
        (json!({"ports_v1": [{"port": 1}, {"port": 1, "protocol": "TCP"}]}), ".spec.ports_v1: duplicate entries"),
    ];
    for (spec, expected) in table {
        let error = Stored::default().try_apply("alice", V1, &spec, false).unwrap_err();
        let Error::Mismatch { problems, .. } = &error else { panic!("{error}") };
        assert!(problems.len() == 1 && problems[0].to_string().starts_with(expected), "{error}");
    }
    let deep = under("free_v1", nested(200, |inner| under("a", inner)));
    let error = Stored::default().try_apply("alice", V1, &deep, false).unwrap_err();
    assert!(error.to_string().ends_with(".a.a: is nested more than 127 levels deep"), "{error}");

    for configuration in [json!(null), json!([]), json!({}), widget(V2, &json!({}))] {
        assert!(matches!(manager("alice", V1).apply(None, configuration), Err(Error::BadConfiguration(_))));
    }
}

#[test]
fn malformed_managed_fields_are_located() {
    let table = [
        ("operation", json!("Patch"), ".operation"),
        ("apiVersion", json!(""), ".apiVersion"),
        ("manager", json!(1), ".manager"),
        ("fieldsType", json!("FieldsV2"), ".fieldsType"),
        ("time", json!("yesterday"), ".time"),
        ("fieldsV1", json!([]), ".fieldsV1"),
        ("fieldsV1", json!({"f:spec": {"size": {}}}), r#".fieldsV1["f:spec"]["size"]"#),
        ("fieldsV1", json!({"f:spec": true}), r#".fieldsV1["f:spec"]"#),
        ("fieldsV1", json!({"k:{": {}}), r#".fieldsV1["k:{"]"#),
        ("fieldsV1", json!({"k:1": {}}), r#".fieldsV1["k:1"]"#),
        ("fieldsV1", json!({"i:x": {}}), r#".fieldsV1["i:x"]"#),
        ("fieldsV1", nested(200, |inner| under("f:a", inner)), &format!(".fieldsV1{}", r#"["f:a"]"#.repeat(127))),
    ];
    for (key, value, path) in table {
        let mut object = Stored::default().apply("alice", V1, &json!({"name": "a"})).get().clone().into_value();
        object["metadata"]["managedFields"][0][key] = value;
        let Err(Error::ManagedFields(problem)) = ManagedObject::new(object) else { panic!("{path} was accepted") };
        assert_eq!(problem.path, format!("metadata.managedFields[0]{path}"));
    }
}

/// Damages the schema, the stored object with its entries, or the configuration, and calls every entry point.
#[test]
fn damaged_input_never_panics() {
    let (mut accepted, mut refused) = (0, 0);
    for mut draw in draw::seeded(600) {
        let stored = draw.history(2, &[V1, V2]);
        let mut parts = [openapi(), stored.get().clone().into_value(), widget(V1, &draw.spec())];
        for _ in 0..draw.rng.usize(1..3) {
            let part = draw.rng.usize(..3);
            draw.damage(&mut parts[part]);
        }
        *if use_all(&mut draw, parts).is_some() { &mut accepted } else { &mut refused } += 1;
    }
    assert!(accepted > 50 && refused > 50, "{accepted} accepted, {refused} refused");
}

fn use_all(draw: &mut Draw, [document, live, sent]: [Value; 3]) -> Option<()> {
    let (schema, live) = (Schema::from_openapi(&document).ok()?, ManagedObject::new(live).ok()?);
    let alice = if draw.rng.bool() { manager("alice", V1) } else { FieldManager::new("alice", &schema, V1) };
    let path = live.managed.first().and_then(|entry| entry.fields().paths().last()).unwrap_or_default();
    let outcomes = [
        alice.preview(Some(&live), sent.clone()).map(|preview| drop(preview.result.into_value())),
        alice.update(Some(&live), sent).map(|updated| drop(updated.into_value())),
        alice.extract(&live).map(drop),
        alice.owners(&live, &path).map(drop),
    ];
    let messages: Vec<_> = outcomes.iter().filter_map(|outcome| Some(outcome.as_ref().err()?.to_string())).collect();
    messages.is_empty().then_some(())
}
