//! A custom resource in two versions, with each way of merging, defaults, validation, status and scale.

use serde_json::{Value, json};

use super::draw::Draw;
use super::sequence::Subject;

pub const SUBJECT: Subject = Subject {
    kind: "Widget",
    plural: "widgets",
    api_versions: &["@GROUP@/v1", "@GROUP@/v1", "@GROUP@/v2"],
    crd: Some(crd),
    payload,
    status: Some(status),
    scale: true,
};

fn crd(group: &str) -> Value {
    let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let keyed = |key: &str, properties: Value| {
        let items = json!({"type": "object", "required": [key], "properties": properties});
        json!({"type": "array", "items": items, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]})
    };
    let spec = object(json!({
        "count": integer,
        "size": {"type": "integer", "maximum": 9},
        "ratio": {"type": "number"},
        "mode": {"type": "string", "enum": ["auto", "manual"], "default": "auto"},
        "note": {"type": "string", "nullable": true},
        "class": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
        "args": {"type": "array", "items": string},
        "tags": {"type": "array", "items": string, "x-kubernetes-list-type": "set"},
        "ports": keyed("name", json!({"name": string, "port": integer, "protocol": {"type": "string", "default": "TCP"}})),
        "env": {"type": "object", "additionalProperties": string},
        "selector": {"type": "object", "additionalProperties": string, "x-kubernetes-map-type": "atomic"},
        "disk": object(json!({"name": string, "limits": object(json!({"read": integer, "write": integer}))})),
        "config": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }));
    let conditions = keyed("type", json!({"type": string, "status": string, "reason": string}));
    let status = object(json!({"phase": string, "count": integer, "selector": string, "conditions": conditions}));
    let scale = json!({
        "specReplicasPath": ".spec.count", "statusReplicasPath": ".status.count", "labelSelectorPath": ".status.selector",
    });
    let version = |name: &str| {
        json!({
            "name": name, "served": true, "storage": name == "v1",
            "schema": {"openAPIV3Schema": object(json!({"spec": spec, "status": status}))},
            "subresources": {"status": {}, "scale": scale},
        })
    };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [version("v1"), version("v2")],
        },
    })
}

fn payload(draw: &mut Draw) -> Value {
    let port = |draw: &mut Draw, name: &str| {
        let optional = json!({"port": draw.pick(&[80, 81]), "protocol": draw.pick(&["TCP", "UDP"])});
        draw.fields(json!({"name": name}), 60, optional)
    };
    let limits = json!({"read": draw.below(2), "write": draw.below(2)});
    let disk = json!({"name": draw.pick(&["ssd", "hdd"]), "limits": draw.fields(json!({}), 70, limits)});
    let optional = json!({
        "count": draw.below(3),
        "size": draw.pick(&[1, 1, 1, 2, 2, 2, 3, 3, 10]),
        "ratio": draw.one(json!([1, 1.5, 2])),
        "mode": draw.pick(&["auto", "manual"]),
        "note": draw.one(json!(["x", "y", null])),
        "class": draw.pick(&["fast", "fast", "fast", "slow"]),
        "args": draw.one(json!([["a"], ["a", "b"], []])),
        "tags": draw.some(&["a", "b", "c"]),
        "ports": draw.list(&["web", "dns", "ssh"], port),
        "env": draw.string_map(&["A", "B", "C"]),
        "selector": draw.string_map(&["a", "b"]),
        "disk": draw.fields(json!({}), 70, disk),
        "config": draw.one(json!([{"a": 1}, {"a": {"b": 1}}, {"a": {"c": [1]}, "d": "x"}, {"a": [1, 2]}, {}])),
    });
    let spec = draw.fields(json!({}), 25, optional);
    let odd = json!({"unknown": 1, "size": "big", "tags": draw.one(json!([[], ["a", "a"]])), "env": {}, "ports": []});
    let odd = if draw.applying { odd } else { draw.fields(odd, 100, json!({"ratio": 1.0, "mode": null})) };
    json!({"spec": draw.fields(spec, 2, odd)})
}

fn status(draw: &mut Draw) -> Value {
    let condition = |draw: &mut Draw, name: &str| {
        let optional = json!({"status": draw.pick(&["True", "False"]), "reason": "Because"});
        draw.fields(json!({"type": name}), 70, optional)
    };
    let optional = json!({
        "phase": draw.pick(&["New", "Ready"]),
        "count": draw.below(3),
        "selector": "app=x",
        "conditions": draw.list(&["Ready", "Synced"], condition),
    });
    draw.fields(json!({}), 50, optional)
}
