//! Converters that fail, forget a version, or know what each version resets.

use std::error::Error as StdError;

use serde_json::{Value, json};
use strategy_core::apply::{Converter, Error, FieldManager, FieldSet, Path};
use strategy_core::schema::Schema;

use crate::widget::{RENAMER, Stored, V1, V2, manager, widget};

type Converted = Result<Value, Box<dyn StdError + Send + Sync>>;

struct Variant {
    gone: &'static str,
    convert: fn(Value, &str) -> Converted,
    reset: Option<FieldSet>,
}

const USUAL: Variant = Variant { gone: "", convert: |object, version| RENAMER.convert(object, version), reset: None };

impl Converter for Variant {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        RENAMER.schema(api_version).filter(|_| api_version != self.gone)
    }

    fn convert(&self, object: Value, api_version: &str) -> Converted {
        (self.convert)(object, api_version)
    }

    fn reset_fields(&self, _: &str) -> Option<&FieldSet> {
        self.reset.as_ref()
    }
}

/// Alice owns a field in v1, and the object is stored in v2.
fn owned_in_v1() -> Stored {
    Stored::default().apply("alice", V1, &json!({"field_v1": "a"})).apply("bob", V2, &json!({"name": "b"})).clone()
}

#[test]
fn a_version_that_is_gone_blocks_no_write_and_loses_its_entries() {
    let converter = Variant { gone: V1, ..USUAL };
    let [alice, bob] = ["alice", "bob"].map(|name| manager(name, V2).converter(&converter));
    let (stored, changed) = (owned_in_v1(), widget(V2, &json!({"field_v1": "b", "name": "b"})));
    let live = stored.live.as_ref();

    for written in [bob.apply(live, changed.clone()).unwrap(), bob.update(live, changed.clone()).unwrap()] {
        assert_eq!(written.object, changed);
        assert!(written.managed.iter().all(|entry| entry.manager() == "bob"));
    }
    // Nobody can tell any more what she applied, so it stays.
    let omitted = alice.apply(live, widget(V2, &json!({"other": "c"}))).unwrap();
    assert_eq!(omitted.object["spec"], json!({"field_v2": "a", "name": "b", "other": "c"}));
}

#[test]
fn a_converters_failure_and_its_misfit_result_are_reported() {
    let refusal = |convert| {
        let (converter, stored) = (Variant { convert, ..USUAL }, owned_in_v1());
        manager("bob", V2).converter(&converter).apply(stored.live.as_ref(), widget(V2, &json!({}))).unwrap_err()
    };
    let failed = refusal(|_, _| Err("the webhook is down".into()));
    assert_eq!(failed.to_string(), "failed to convert the object to example.com/v1: the webhook is down");

    let Error::Mismatch { role, problems, .. } = refusal(|object, _| Ok(object)) else { panic!("not a mismatch") };
    assert_eq!((role, problems[0].path.as_str()), ("converted", ".spec.field_v2"));
}

#[test]
fn a_reset_field_conflicts_in_another_version_unless_the_converter_knows_it() {
    let (stored, spec) = (owned_in_v1(), FieldSet::from_iter([Path::of(["spec"])]));
    let conflicts = |converter: &Variant| {
        let carol = manager("carol", V2).converter(converter).resetting(&spec);
        carol.preview(stored.live.as_ref(), widget(V2, &json!({"field_v1": "c"}))).unwrap().conflicts.len()
    };
    assert_eq!(conflicts(&USUAL), 1);
    assert_eq!(conflicts(&Variant { reset: Some(spec.clone()), ..USUAL }), 0);
}

#[test]
fn without_a_converter_versions_differ_only_in_name() {
    let schema = Schema::deduced();
    let [first, next] = [V1, V2].map(|version| FieldManager::new("alice", &schema, version));
    let live = first.apply(None, widget(V1, &json!({"a": 1, "b": 2}))).unwrap();
    assert_eq!(next.apply(Some(&live), widget(V2, &json!({"a": 1}))).unwrap().object, widget(V2, &json!({"a": 1})));
}
