//! What happens to a field that its applier stops sending: for each sort of field, depth, and mix of versions.

use serde_json::{Value, json};

use crate::widget::{Stored, V1, V2, V3, VERSIONS};

/// What is sent first, and what is sent next.
fn optional() -> Vec<(Value, Value)> {
    let (a, b) = (json!({"name": "a"}), json!({"name": "b", "field_v1": "x"}));
    vec![
        (json!({"field_v1": "x"}), json!({})),
        (json!({"struct_v1": {"a_v1": "x", "b": "y"}}), json!({})),
        (json!({"struct_v1": {"a_v1": "x", "b": "y"}}), json!({"struct_v1": {"b": "y"}})),
        (json!({"items_v1": [a, b]}), json!({"items_v1": [a]})),
        (json!({"items_v1": [a, b]}), json!({})),
        (json!({"set_v1": ["a", "b"]}), json!({"set_v1": ["a"]})),
        (json!({"map_v1": {"a": "x", "b": "y"}}), json!({"map_v1": {"a": "x"}})),
        (json!({"map_v1": {"a": "x"}}), json!({})),
        (json!({"args_v1": ["a"], "selector_v1": {"a": "x"}}), json!({})),
        (json!({"free_v1": {"a": {"b": 1, "c": [2]}}}), json!({"free_v1": {"a": {"b": 1}}})),
    ]
}

fn defaulted() -> (Value, Value) {
    (json!({"tuned_v1": {"level_v1": 5, "note": "n"}}), json!({"tuned_v1": {"note": "n"}}))
}

fn required() -> (Value, Value) {
    (json!({"sized_v1": {"size_v1": 5, "note": "n"}}), json!({"sized_v1": {"note": "n"}}))
}

#[derive(Clone, Copy, Debug)]
struct Setting {
    /// How many of a list item, a struct and a map entry lie around the field.
    depth: usize,
    /// The versions of the first apply, of the other managers, and of the apply that omits.
    first: &'static str,
    others: &'static str,
    next: &'static str,
    /// Whether one more manager owns a field beside the omitted one.
    bystander: bool,
}

fn settings() -> Vec<Setting> {
    let mut settings = Vec::new();
    for depth in 0..4 {
        // The versions differ only in their names, so the first may as well be v1.
        for (others, next) in [(V1, V1), (V1, V2), (V2, V1), (V2, V2), (V2, V3)] {
            settings.extend([false, true].map(|bystander| Setting { depth, first: V1, others, next, bystander }));
        }
        settings.push(Setting { depth, first: V3, others: V2, next: V1, bystander: true });
    }
    settings
}

impl Setting {
    fn place(self, fields: &Value) -> Value {
        let mut node = fields.clone();
        node["name"] = json!("n");
        (0..self.depth).fold(node, |node, level| match level {
            0 => json!({"items_v1": [node]}),
            1 => json!({"child_v1": node}),
            _ => json!({"nodes_v1": {"key": node}}),
        })
    }

    /// Alice applies `with` and then `without`. The object must be left with `expected`, and the others with their fields.
    fn check(self, mut stored: Stored, (with, without): &(Value, Value), expected: &Value) {
        let mut expected = expected.clone();
        stored.apply("alice", self.first, &self.place(with));
        if self.bystander {
            stored.apply("carol", self.others, &self.place(&json!({"other": "z"})));
            expected["other"] = json!("z");
        }
        let others = |stored: &Stored| ["bob", "carol"].map(|name| stored.owned_by(name));
        let before = others(&stored);

        stored.apply("alice", self.next, &self.place(without));

        let case = format!("{with} to {without}, {self:?}");
        let afresh = Stored::default().apply("alice", self.next, &self.place(without)).owned_by("alice");
        assert_eq!(stored.spec(), self.place(&expected), "{case}");
        assert_eq!(stored.owned_by("alice"), afresh, "{case}");
        assert_eq!(others(&stored), before, "{case}");
    }
}

#[test]
fn a_field_that_another_owns_too_stays() {
    for setting in settings() {
        for case in optional().into_iter().chain([defaulted(), required()]) {
            let with = setting.place(&case.0);
            setting.check(Stored::default().apply("bob", setting.others, &with).clone(), &case, &case.0);
            setting.check(Stored::default().update("bob", setting.others, &with).clone(), &case, &case.0);
        }
    }
}

#[test]
fn an_optional_field_with_one_owner_is_removed() {
    for setting in settings() {
        optional().iter().for_each(|case| setting.check(Stored::default(), case, &case.1));
    }
}

#[test]
fn a_defaulted_field_with_one_owner_returns_to_its_default() {
    for setting in settings() {
        setting.check(Stored::default(), &defaulted(), &json!({"tuned_v1": {"level_v1": 1, "note": "n"}}));
    }
}

/// The scenario `omitting-a-required-field-is-rejected` shows the refusal that follows in a server.
#[test]
fn a_required_field_with_one_owner_is_removed_for_validation_to_find() {
    for setting in settings() {
        setting.check(Stored::default(), &required(), &required().1);
    }
}

#[test]
fn a_field_with_three_owners_goes_with_the_last() {
    for versions in [[V1; 3], VERSIONS] {
        for (with, without) in optional() {
            let [with, without] = [with, without].map(|spec| json!({"name": "n", "child_v1": spec}));
            let without = if without["child_v1"] == json!({}) { json!({"name": "n"}) } else { without };
            let (mut stored, names) = (Stored::default(), ["alice", "bob", "carol"]);
            for (name, version) in names.into_iter().zip(versions) {
                stored.apply(name, version, &with);
            }
            for (name, version) in names.into_iter().zip(versions.into_iter().cycle().skip(1)) {
                assert_eq!(stored.spec(), with, "before {name} omits it");
                stored.apply(name, version, &without);
            }
            assert_eq!(stored.spec(), without);
        }
    }
}

#[test]
fn an_item_takes_an_updaters_fields_and_unowned_defaults_with_it() {
    for [first, editor, next] in [[V1; 3], VERSIONS] {
        let mut stored = Stored::default();
        stored.apply("alice", first, &json!({"ports_v1": [{"port": 1}, {"port": 2}]}));
        stored.update("editor", editor, &json!({"ports_v1": [{"port": 1, "field_v1": "x"}, {"port": 2}]}));
        assert_ne!(stored.owned_by("editor"), "");

        stored.apply("alice", next, &json!({"ports_v1": [{"port": 2}]}));
        assert_eq!(stored.spec(), json!({"ports_v1": [{"port": 2, "protocol": "TCP"}]}));
        assert_eq!(stored.owned_by("editor"), "");
    }
}

#[test]
fn a_field_stays_when_its_owner_and_its_items_owner_use_different_versions() {
    let item = |fields: Value| json!({"items_v1": [fields]});
    let with = item(json!({"name": "a", "field_v1": "x"}));
    for (editor, next) in [(V2, V3), (V3, V2)] {
        let mut stored = Stored::default();
        stored
            .apply("alice", V1, &item(json!({"name": "a"})))
            .update("editor", editor, &with)
            .apply("alice", V1, &with);
        assert_eq!(stored.apply("alice", next, &item(json!({"name": "a"}))).spec(), with, "{editor}");
    }
}
