//! Lists whose items pair by key.

use k8s_openapi::api::core::v1::{Container, ServicePort};
use strategy_core::before_create;

use crate::support::*;

const WIDE: Gate = Gate::off("Wide");

#[derive(Serialize, Deserialize, Clone)]
struct Item {
    name: Option<String>,
    class: Option<String>,
    wide: Option<bool>,
}

#[derive(Strategy, Deserialize)]
#[strategy(key(container.env[..].name))]
struct Lists {
    metadata: ObjectMeta,
    #[strategy(key(name), immutable([..].class), gate(WIDE, [..].wide))]
    #[serde(default)]
    disks: Vec<Item>,
    #[strategy(key(port, protocol), message = "a port is listed once")]
    ports: Option<Vec<ServicePort>>,
    container: Option<Container>,
}

fn disks(items: &[(&str, &str)]) -> Value {
    json!({"disks": items.iter().map(|(name, class)| json!({"name": name, "class": class})).collect::<Value>()})
}

#[test]
fn a_rule_pairs_items_by_key() {
    let base = disks(&[("a", "ssd"), ("b", "hdd")]);
    assert_eq!(refused::<Lists>(&base, disks(&[("a", "ssd"), ("b", "hdd"), ("c", "ssd")])), "");
    assert_eq!(refused::<Lists>(&base, disks(&[("b", "hdd"), ("a", "ssd")])), "");
    assert_eq!(refused::<Lists>(&base, disks(&[("b", "hdd")])), "");
    assert_eq!(refused::<Lists>(&base, disks(&[("b", "ssd"), ("a", "hdd")])), "disks[0].class, disks[1].class");
}

#[test]
fn order_is_no_change_and_a_change_names_its_item_by_key() {
    let base = disks(&[("a", "ssd"), ("b", "hdd")]);
    assert_eq!(raised::<Lists>(&base, disks(&[("b", "hdd"), ("a", "ssd")])), "");
    assert_eq!(raised::<Lists>(&base, disks(&[("b", "ssd"), ("a", "ssd")])), "disks[name=b].class");
    assert_eq!(raised::<Lists>(&base, disks(&[("b", "hdd")])), "disks[name=a].class, disks[name=a].name");

    let ports =
        |name| json!({"ports": [{"port": 53, "protocol": "TCP"}, {"port": 53, "protocol": "UDP", "name": name}]});
    assert_eq!(raised::<Lists>(&ports("a"), ports("b")), "ports[port=53,protocol=UDP].name");
}

#[test]
fn a_key_that_could_be_misread_is_quoted() {
    let odd = |class| disks(&[("a],b=\n", class)]);
    assert_eq!(raised::<Lists>(&odd("ssd"), odd("hdd")), r#"disks[name="a],b=\n"].class"#);
}

#[test]
fn a_list_inside_a_foreign_type_takes_a_key() {
    let env = |all: Value| json!({"container": {"name": "c", "env": all}});
    let base = env(json!([{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]));
    assert_eq!(raised::<Lists>(&base, env(json!([{"name": "B", "value": "2"}, {"name": "A", "value": "1"}]))), "");
    assert_eq!(
        raised::<Lists>(&base, env(json!([{"name": "B", "value": "3"}, {"name": "A", "value": "1"}]))),
        "container.env[name=B].value"
    );
}

#[test]
fn keys_are_unique_and_an_absent_one_is_a_key_too() {
    let refusal = |fields| before_create::<Lists>(&mut object(&[&fields]), &Context::default()).unwrap_err();
    assert_eq!(error_paths(&refusal(disks(&[("a", "ssd"), ("b", "ssd"), ("a", "hdd")]))), "disks[2]");
    assert_eq!(error_paths(&refusal(json!({"disks": [{"class": "ssd"}, {}]}))), "disks[1]");
    let message = refusal(json!({"ports": [{"port": 1}, {"port": 1}]})).to_string();
    assert!(message.ends_with(r#"ports[1]: Duplicate value: {"port":1}: a port is listed once"#), "{message}");
}

#[test]
fn stored_duplicates_do_not_block_a_write() {
    let base = disks(&[("a", "ssd"), ("a", "hdd")]);
    assert_eq!(refused::<Lists>(&base, json!({"ports": [{"port": 1}]})), "");
    assert_eq!(raised::<Lists>(&base, json!({"metadata": {"labels": {"a": "1"}}})), "");
    assert_eq!(refused::<Lists>(&base, disks(&[("a", "ssd")])), "");
}

#[test]
fn a_gated_field_is_dropped_from_a_moved_item() {
    let sent = json!({"disks": [{"name": "b", "class": "hdd", "wide": true}, {"name": "a", "class": "ssd"}]});
    assert_eq!(raised::<Lists>(&disks(&[("a", "ssd"), ("b", "hdd")]), sent), "");
}

#[test]
fn a_gate_finds_the_stored_parent_of_a_moved_part() {
    #[derive(Strategy, Serialize, Deserialize)]
    struct Disk {
        name: String,
        tuning: Option<Tuning>,
    }

    #[derive(Strategy, Serialize, Deserialize)]
    struct Tuning {
        #[strategy(gate(WIDE))]
        wide: Option<bool>,
    }

    #[derive(Strategy, Deserialize)]
    struct Machine {
        metadata: ObjectMeta,
        #[strategy(key(name))]
        disks: Vec<Disk>,
    }

    let stored = json!({"disks": [{"name": "a", "tuning": {}}, {"name": "b"}]});
    let sent = json!({"disks": [{"name": "b", "tuning": {"wide": true}}, {"name": "a", "tuning": {"wide": true}}]});
    assert_eq!(raised::<Machine>(&stored, sent), "");
}
