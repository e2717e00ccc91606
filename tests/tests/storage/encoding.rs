use serde_json::{Value, json};
use strategy_core::limits::{DELETION_BYTES, OBJECT_BYTES, OBJECT_DEPTH};
use strategy_core::storage::{Encoded, Entry, Error};

fn reread(object: Value) -> Entry {
    Entry::new("a/x", Encoded::new(object).unwrap().bytes().clone(), 7)
}

#[test]
fn the_stored_format_is_as_documented() {
    let object = json!({
        "spec": {"size": "1Gi", "resourceVersion": "kept", "metadata": {"resourceVersion": "kept"}},
        "metadata": {"resourceVersion": "5", "name": "orders"},
        "apiVersion": "example.com/v1",
    });
    let expected = concat!(
        "strategy/1\n",
        r#"{"metadata":{"name":"orders"},"apiVersion":"example.com/v1","#,
        r#""spec":{"metadata":{"resourceVersion":"kept"},"resourceVersion":"kept","size":"1Gi"}}"#,
    );
    assert_eq!(Encoded::new(object).unwrap().bytes(), expected);
}

#[test]
fn the_revision_is_the_resource_version_in_both_forms() {
    for metadata in [json!({}), json!({"resourceVersion": "1"}), json!({"name": "\"}é\n"})] {
        let mut object = json!({"metadata": metadata, "numbers": [i64::MIN, 0.1, 1.0715660391465826e-75]});
        let entries = [reread(object.clone()), Encoded::new(object.clone()).unwrap().written("a/x", 7)];
        object["metadata"]["resourceVersion"] = json!("7");
        for entry in entries {
            assert_eq!(serde_json::from_slice::<Value>(&entry.json().unwrap()).unwrap(), object);
            assert_eq!(*entry.object().unwrap(), object);
        }
    }
}

#[test]
fn what_could_not_be_read_again_is_not_stored() {
    let nested = |depth| json!({"metadata": {}, "spec": (1..depth).fold(json!(0), |inner, _| json!([inner]))});
    assert!(reread(nested(OBJECT_DEPTH)).object().is_ok());
    let reserved = json!({"metadata": {}, "spec": {"$serde_json::private::RawValue": 1}});
    for object in [nested(OBJECT_DEPTH + 1), reserved, json!({}), json!({"metadata": null}), json!([]), json!(1)] {
        assert!(matches!(Encoded::new(object), Err(Error::Unstorable(_))));
    }
}

#[test]
fn the_largest_object_can_be_marked_as_deleted() {
    let encode = |metadata: &Value, size| Encoded::new(json!({"metadata": metadata, "data": "x".repeat(size)}));
    let (live, marked) = (json!({}), json!({"deletionTimestamp": "2030-01-01T00:00:00Z"}));
    let largest = OBJECT_BYTES - encode(&live, 0).unwrap().bytes().len();
    assert!(encode(&live, largest).is_ok() && encode(&marked, largest).is_ok());
    assert!(encode(&live, largest + 1).is_err() && encode(&marked, largest + DELETION_BYTES).is_err());
}

#[test]
fn a_damaged_value_is_reported_by_its_key() {
    let values: [&[u8]; 7] = [
        b"",
        br#"{"metadata":{}}"#,
        b"strategy/2\n{\"metadata\":{}}",
        b"strategy/1\n[]",
        b"strategy/1\n{\"metadata\":{",
        b"strategy/1\n{\"metadata\":{}} trailing",
        b"strategy/1\n{\"metadata\":{\"name\":\"\xff\"}}",
    ];
    for value in values {
        let entry = Entry::new("a/x", value.into(), 7);
        for error in [entry.json().unwrap_err(), entry.object().unwrap_err()] {
            assert!(matches!(&error, Error::Undecodable { key, .. } if key == "a/x"), "{error}");
        }
    }
}

#[test]
fn debug_output_holds_no_content() {
    let encoded = Encoded::new(json!({"metadata": {}, "data": "hunter2"})).unwrap();
    assert!(!format!("{encoded:?} {:?}", encoded.clone().written("a/x", 7)).contains("hunter2"));
}
