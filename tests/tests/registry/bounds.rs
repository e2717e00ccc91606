//! No schema, rule or pattern makes a write take unbounded time, memory or stack.

use kube::Client;
use serde_json::{Value, json};
use strategy_core::limits;
use strategy_tests::scenario::Reply;

use crate::support::{CRDS, bare, get, send};

const BAGS: &str = "/apis/example.com/v1/bags";

async fn define(spec: Value) -> (Client, Reply) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let crd = json!({
        "metadata": {"name": "bags.example.com"},
        "spec": {
            "group": "example.com", "scope": "Cluster", "names": {"kind": "Bag", "plural": "bags"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    let client = bare().build().client();
    let reply = send(&client, &format!("POST {CRDS}"), "json", &crd).await;
    (client, reply)
}

/// The answer to a bag with this spec, under that schema for it. A refused bag must not be stored.
async fn write(schema: Value, spec: Value) -> Reply {
    let (client, defined) = define(schema).await;
    assert_eq!(defined.code, 201, "{:.600}", defined.body.to_string());
    let bag = json!({"apiVersion": "example.com/v1", "kind": "Bag", "metadata": {"name": "a"}, "spec": spec});
    let reply = send(&client, &format!("POST {BAGS}"), "json", &bag).await;
    assert_eq!(get(&client, &format!("{BAGS}/a")).await.code, if reply.code == 201 { 200 } else { 404 });
    reply
}

#[track_caller]
fn assert_refused(reply: &Reply, code: u16, cause: &str) {
    let message = reply.body["message"].as_str().unwrap_or_default();
    assert!(reply.code == code && message.contains(cause), "{} {message:.600}", reply.code);
}

fn list_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn with_rule(mut schema: Value, rule: &str) -> Value {
    schema["x-kubernetes-validations"] = json!([{"rule": rule}]);
    schema
}

#[tokio::test]
async fn a_schema_as_deep_as_a_body_may_be_is_served() {
    let nest =
        |innermost: Value, wrap: fn(Value) -> Value| (0..limits::OBJECT_DEPTH - 12).fold(innermost, |it, _| wrap(it));
    let schema = nest(with_rule(json!({"type": "integer"}), "self > 0"), list_of);
    assert_eq!(write(schema.clone(), nest(json!(1), |item| json!([item]))).await.code, 201);
    assert_refused(&write(schema, nest(json!(0), |item| json!([item]))).await, 422, "self > 0");
}

#[tokio::test]
async fn defaults_cannot_multiply() {
    let tenfold = |inner: Value| {
        let mut list = list_of(json!({"type": "object", "properties": {"more": inner}}));
        list["default"] = json!(vec![json!({}); 10]);
        list
    };
    let nested = (0..20).fold(json!({"type": "string", "default": "x".repeat(1000)}), |inner, _| tenfold(inner));
    assert_refused(&write(nested, json!([{}])).await, 400, "defaults");

    let large =
        list_of(json!({"type": "object", "properties": {"text": {"type": "string", "default": "x".repeat(100_000)}}}));
    assert_eq!(write(large.clone(), json!([{}, {}])).await.code, 201);
    assert_refused(&write(large, json!(vec![json!({}); 10_000])).await, 400, "defaults");
}

#[tokio::test]
async fn a_large_schema_times_a_large_object_is_refused() {
    let alternatives = list_of(json!({"type": "string", "allOf": vec![json!({"minLength": 1}); 2000]}));
    let text = "x".repeat(100_000);
    assert_eq!(write(alternatives.clone(), json!(["a", "b"])).await.code, 201);
    assert_refused(&write(alternatives, json!(vec![text; 10])).await, 422, "steps");
}

#[tokio::test]
async fn only_so_many_faults_are_listed() {
    let reply = write(list_of(json!({"type": "string"})), json!(vec![0; 20_000])).await;
    assert_eq!(reply.body["details"]["causes"].as_array().map(Vec::len), Some(limits::SCHEMA_ERRORS));

    let reply = write(list_of(with_rule(json!({"type": "integer"}), "self > 0")), json!(vec![0; 20_000])).await;
    assert_eq!(reply.body["details"]["causes"].as_array().map(Vec::len), Some(limits::SCHEMA_ERRORS));
}

#[tokio::test]
async fn a_pattern_matches_in_linear_time_or_is_refused_when_defined() {
    let backtracking = json!({"type": "string", "pattern": "^(a+)+$"});
    assert_refused(&write(backtracking, json!("a".repeat(10_000) + "b")).await, 422, "should match");

    for pattern in ["((a{1000}){1000}){1000}".to_owned(), "(".repeat(100_000) + &")".repeat(100_000)] {
        assert_refused(&define(json!({"type": "string", "pattern": pattern})).await.1, 422, "regular expression");
    }
}

#[tokio::test]
async fn a_pattern_that_is_slow_to_read_is_refused_unread() {
    let defined = async |pattern: &str| define(json!({"type": "string", "pattern": pattern})).await.1;
    assert_refused(&defined(&r"\pL".repeat(500_000)).await, 422, "longer than");
    for class in [r"\p{Any}", r"[\S]", r"[[:^alpha:]]", r"[\x00-\x{10FFFF}]", "[a-\u{10FFFF}]"] {
        let pattern = format!("(?si){}", class.repeat(limits::PATTERN_FOLDED_CLASSES + 1));
        assert_refused(&defined(&pattern).await, 422, "ignores case");
        let rule = with_rule(json!({"type": "string"}), &format!("self.matches(r'{pattern}')"));
        assert_refused(&define(rule).await.1, 422, "invalid matches argument");
    }
    assert_eq!(defined(&format!(r"(?i)\pL{}", r"[a-zà-ÿ]\S".repeat(20))).await.code, 201);
}

#[tokio::test]
async fn a_rule_that_is_too_long_or_too_deep_is_refused_when_defined() {
    let rules = [
        format!("self == '{}'", "x".repeat(100_000)),
        format!("{}true{}", "(".repeat(5000), ")".repeat(5000)),
        format!("{}{} == []", "[".repeat(5000), "]".repeat(5000)),
        format!("'''it's''' != '' && {}true{}", "(".repeat(40), ")".repeat(40)),
        format!("{}self == ''", "self+".repeat(1000)),
    ];
    for rule in rules {
        assert_refused(&define(with_rule(json!({"type": "string"}), &rule)).await.1, 422, "compilation failed");
    }
}

#[tokio::test]
async fn nested_double_negations_compile_in_linear_time() {
    let nested = |opening: &str| {
        format!("{}self{}", opening.repeat(limits::CEL_BRACKETS - 1), ")".repeat(limits::CEL_BRACKETS - 1))
    };
    assert_eq!(write(with_rule(json!({"type": "boolean"}), &nested("!!(")), json!(true)).await.code, 201);
    for opening in ["true in !!(", "1in--("] {
        let (_, defined) = define(with_rule(json!({"type": "boolean"}), &nested(opening))).await;
        assert!(matches!(defined.code, 201 | 422), "{}", defined.body);
    }
}

#[tokio::test]
async fn a_rule_stops_when_its_budget_is_spent() {
    let doubling = (0..40).fold("[t]".to_owned(), |rule, _| rule + ".map(s, s + s)") + ".size() > 0";
    let rules = [
        &doubling,
        "t.replace('x', t).size() > 0",
        "[url('/?' + t)].all(u, t.split('').all(c, u.getScheme() == ''))",
        "sets.contains(t.split(''), t.split(''))",
        "t.split('').all(a, t.split('').all(b, a == b))",
        "t.split('').all(c, self.one == self.other)",
    ];
    let text = json!({"type": "object", "properties": {"text": {"type": "string"}, "unread": {"type": "string"}}});
    let schema = json!({"type": "object", "properties": {"one": text, "other": text}});
    let long = json!({"text": "x".repeat(20_000), "unread": "x".repeat(20_000)});
    for rule in rules {
        // The estimate takes an item of a literal for as small as `self`, and so lets each of them in.
        let rule = format!("[self.one.text].all(t, {rule})");
        let reply = write(with_rule(schema.clone(), &rule), json!({"one": long, "other": long})).await;
        assert_refused(&reply, 422, "cost budget");
    }
}

#[tokio::test]
async fn a_rule_that_overflows_is_a_refusal() {
    let rules = [
        "self + 9223372036854775807 > 0",
        "1 / (self - 1) > 0",
        "[1][self + 5] > 0",
        "timestamp('9999-12-31T00:00:00Z') + duration('2000000h') > timestamp('2000-01-01T00:00:00Z')",
        "'abc'.substring(self + 9) == ''",
    ];
    for rule in rules {
        assert_refused(&write(with_rule(json!({"type": "integer"}), rule), json!(1)).await, 422, "evaluating rule");
    }
}

#[tokio::test]
async fn a_selector_has_a_longest_length() {
    let client = bare().build().client();
    for (length, code) in [(limits::SELECTOR_BYTES, 200), (limits::SELECTOR_BYTES + 2, 400)] {
        let selector = "a,".repeat(length / 2 - 1) + "bb";
        assert_eq!(get(&client, &format!("/api/v1/configmaps?labelSelector={selector}")).await.code, code);
    }
}
