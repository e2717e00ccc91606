//! The CEL that says "this field is as it was".
//!
//! CEL's `==` is stricter than a strategy: it tells null from absent, absent from empty, and `1Gi` from `1024Mi`. It is
//! used where the strategy agrees with it, which is found out by showing the strategy pairs of values.

use serde_json::{Value, json};

use super::cost::{self, max_size};
use super::expression::{Reference, Sides, Style, Test, UNTYPED, Writer};
use super::schema::{self, Schema, is_typed, requires};
use crate::equality::WireStep;

const NOON: &str = "2020-01-01T12:00:00Z";

/// The values that serde may leave out, or that may stand for none.
pub(super) fn blank_candidates(schema: &Schema) -> Vec<Value> {
    let mut candidates = match schema.type_.as_deref() {
        Some("array") => vec![json!([])],
        Some("object") => vec![json!({})],
        Some("boolean") => vec![json!(false), json!(true)],
        Some("integer" | "number") => vec![json!(0), json!(1)],
        _ if schema::is_parsed(schema) => return Vec::new(),
        _ => vec![json!("")],
    };
    let declared = schema.default.iter().chain(schema.enum_.iter().flatten()).map(|value| value.0.clone());
    candidates.extend(declared.filter(|value| value.is_string() || value.is_number()));
    candidates
}

/// What follows a value to say that it is `blank`.
pub(super) fn is_blank(schema: &Schema, blank: &Value) -> String {
    match blank {
        Value::Array(items) if items.is_empty() => ".size() == 0".to_owned(),
        Value::Object(entries) if entries.is_empty() => ".size() == 0".to_owned(),
        number if schema.type_.as_deref() == Some("number") => format!(" == double({number})"),
        other => format!(" == {other}"),
    }
}

/// Whether a value is a well-formed quantity, and the quantity.
pub(super) fn as_quantity(schema: &Schema, value: &str, trims: bool) -> [String; 2] {
    let text = if trims { format!("{value}.trim()") } else { value.to_owned() };
    match schema.type_ {
        Some(_) => [format!("isQuantity({text})"), format!("quantity({text})")],
        None => [
            format!("(type({value}) == int || isQuantity({text}))"),
            format!("(type({value}) == int ? quantity('0').add(int({value})) : quantity({text}))"),
        ],
    }
}

fn unchanged(writer: &mut Writer<'_>, schema: &Schema, sides: &Sides) -> Test {
    writer.optional(schema, sides)
}

impl Writer<'_> {
    /// Compares two values that may be absent.
    pub(super) fn unchanged(&self, schema: &Schema, sides: &Sides) -> Test {
        self.about_here(|writer| writer.optional(schema, sides))
    }

    fn optional(&mut self, schema: &Schema, sides @ [new, old]: &Sides) -> Test {
        let bare = sides.each_ref().map(Reference::bare);
        if new.guards.is_empty() && old.guards.is_empty() {
            return self.present(schema, &bare);
        }
        let gap = &self.at[..new.gap.max(old.gap)];
        let blank =
            blank_candidates(schema).into_iter().find(|it| self.probe.is_like_nothing(gap, &self.at, it) == Some(true));
        if blank == Some(json!({})) && schema::element(schema).is_none() {
            return Test { is_plain: false, ..self.fields(schema, sides) };
        }
        let test = self.present(schema, &bare);
        let (has_new, has_old, same) = (new.is_there(), old.is_there(), &test.text);
        let text = if let Some(blank) = &blank {
            let [new, old] =
                [new, old].map(|side| format!("(!{} || {}{})", side.is_there(), side.value, is_blank(schema, blank)));
            format!("({has_new} && {has_old} ? {same} : {new} && {old})")
        } else if new.guards.is_empty() {
            format!("{has_old} && {same}")
        } else {
            format!("({has_new} ? {has_old} && {same} : !{has_old})")
        };
        Test { text, is_plain: test.is_plain && blank.is_none() && schema.nullable != Some(true), ..test }
    }

    /// Compares two values that are both there.
    pub(super) fn present(&mut self, schema: &Schema, sides @ [new, old]: &Sides) -> Test {
        let (new, old) = (&new.value, &old.value);
        let plain = Test { is_plain: true, ..Test::new(format!("{new} == {old}"), cost::of_comparing(schema)) };
        if !is_typed(schema) {
            return self.blocked(UNTYPED);
        }
        if self.style == Style::Plain && self.allows_plain(schema) {
            return plain;
        }
        if let Some(inner) = schema::element(schema) {
            return self.collection(schema, inner, sides, plain);
        }
        let same = |a: &str, b: &str| self.probe.same(&self.at, [a, b]);
        match (schema.type_.as_deref(), schema.format.as_deref()) {
            (Some("object"), _) => Some(self.fields(schema, sides)).filter(|test| !test.is_plain).unwrap_or(plain),
            _ if let Some(cause) = self.parsed_by_cel_alone(schema) => self.blocked(cause),
            (_, Some("date-time")) if same(NOON, "2020-01-01T12:00:00.5Z") == Some(true) => {
                Test::new(format!("int({new}) == int({old})"), 0)
            }
            (None | Some("string"), None) if same("1Gi", "1024Mi") == Some(true) => {
                // Equality overlooks spaces around a quantity, as Kubernetes does. Only a short text can afford to.
                let is_short = schema.max_length.is_some();
                let [[is_a, a], [is_b, b]] = [new, old].map(|value| as_quantity(schema, value, is_short));
                // Without the checks a malformed quantity is refused all the same, but in the server's words.
                let (checks, reads) = if is_short { (format!("{is_a} && {is_b} && "), 9) } else { (String::new(), 3) };
                Test::new(
                    format!("({} || {checks}{a}.compareTo({b}) == 0)", plain.text),
                    plain.cost.saturating_mul(reads),
                )
            }
            _ => plain,
        }
    }

    /// Why `==` would let another text pass.
    fn parsed_by_cel_alone(&self, schema: &Schema) -> Option<&'static str> {
        let (spellings, cause) = match schema.format.as_deref()? {
            "date-time" => (
                [NOON, "2020-01-01T13:00:00+01:00"],
                "is text to the strategy, but an instant to CEL; use `Time`, or drop the format",
            ),
            "duration" => (["60s", "1m"], "is text to the strategy, but a duration to CEL; drop the format"),
            _ => return None,
        };
        (self.probe.same(&self.at, spellings) == Some(false)).then_some(cause)
    }

    fn fields(&mut self, schema: &Schema, sides: &Sides) -> Test {
        if schema.x_kubernetes_preserve_unknown_fields == Some(true) {
            // `==` does not help: it overlooks that one unknown field took the place of another.
            return self.blocked("keeps unknown fields, which CEL cannot read; tag its known fields instead");
        }
        let names = schema.properties.iter().flatten().map(|(name, _)| WireStep::Field(name.clone()));
        Test::all(names.map(|step| self.along(schema, &[step], sides, &unchanged)).collect())
    }

    /// Compares two elements that are both there.
    pub(super) fn elements(&mut self, inner: &Schema, sides: &Sides) -> Test {
        let style = self.style;
        // A loop costs far more than `==` on the whole.
        self.style = if style == Style::Mendable { Style::Exact } else { style };
        let test = self.below(&WireStep::Each, |writer| writer.present(inner, sides));
        self.style = style;
        test
    }

    /// Says that each item of the first list has one with its key in the second, and that `more` holds for the two.
    /// `old` is the index of the stored list.
    pub(super) fn for_each_key(
        &mut self,
        schema: &Schema,
        lists: [&Reference; 2],
        old: usize,
        more: &dyn Fn(&mut Self, &Sides) -> Test,
    ) -> Test {
        let (Some(key), Some(inner), Some("map")) =
            (self.key_of(&self.at), schema::element(schema), schema.x_kubernetes_list_type.as_deref())
        else {
            return self.blocked("has a key that Kubernetes cannot take; make the key required, or give it a default");
        };
        let ((all, _, item), (exists, _, other)) =
            (self.open_loop(schema, &lists[0].value, "all"), self.open_loop(schema, &lists[1].value, "exists"));
        let mut pair = [item, other];
        pair.swap(old, 1);
        let as_written = |_: &mut Writer<'_>, schema: &Schema, [new, old]: &Sides| {
            Test::new(format!("{} == {}", new.value, old.value), cost::of_comparing(schema))
        };
        let mut tests: Vec<_> = key
            .iter()
            .map(|field| self.below(&WireStep::Each, |it| it.along(inner, field, &pair, &as_written)))
            .collect();
        tests.push(more(self, &pair));
        Test::all(tests).repeated(schema, &exists).repeated(schema, &all)
    }

    /// Whether the list is a set to the Rust type. A map is none.
    pub(super) fn is_set(&self, schema: &Schema, inner: &Schema) -> Result<bool, Test> {
        let is_set = if schema.items.is_some() { self.probe.is_set(&self.at, schema, inner) } else { Some(false) };
        is_set.ok_or_else(|| self.blocked("may be a list or a set, and only an example with an item in it can tell"))
    }

    fn collection(&mut self, schema: &Schema, inner: &Schema, [new, old]: &Sides, plain: Test) -> Test {
        let is_keyed = self.key_of(&self.at).is_some();
        let is_set = match self.is_set(schema, inner) {
            Ok(is_set) => is_set || is_keyed,
            Err(blocked) => return blocked,
        };
        let (head, key, item) = self.open_loop(schema, &new.value, "all");
        let counterpart = old.element(&self.at, schema, &key);
        let mut test = self.elements(inner, &[item, counterpart.bare()]);
        if test.is_plain && equals_agrees(schema, inner, is_set) {
            return plain;
        }
        if test.is_plain && is_set && !is_keyed {
            let cost = max_size(schema).saturating_pow(2).saturating_mul(2);
            return Test::new(format!("sets.equivalent({}, {})", new.value, old.value), cost);
        }
        if is_keyed {
            test = self.for_each_key(schema, [new, old], 1, &|writer, pair| writer.elements(inner, pair));
        } else if test.obstacle.is_none() && (is_set || inner.nullable == Some(true)) {
            return self.blocked(
                "has items that CEL cannot pair up; use a `Vec` of items that are not optional, or give it a key",
            );
        } else {
            if schema.items.is_none() {
                test.text = format!("{} && {}", counterpart.is_there(), test.text);
            }
            test = test.repeated(schema, &head);
        }
        Test { text: format!("{}.size() == {}.size() && {}", new.value, old.value, test.text), ..test }
    }

    /// Whether `==` refuses all that the strategy refuses, and passes what the Rust type has read and sent back.
    fn allows_plain(&mut self, schema: &Schema) -> bool {
        if !is_typed(schema)
            || schema.x_kubernetes_preserve_unknown_fields == Some(true)
            || self.parsed_by_cel_alone(schema).is_some()
        {
            return false;
        }
        if let Some(inner) = schema::element(schema) {
            let is_keyed = self.key_of(&self.at).is_some() && schema.x_kubernetes_list_type.as_deref() == Some("map");
            return self.is_set(schema, inner).is_ok_and(|is_set| equals_agrees(schema, inner, is_set || is_keyed))
                && inner.nullable != Some(true)
                && self.below(&WireStep::Each, |writer| writer.allows_plain(inner));
        }
        schema.properties.iter().flatten().all(|(name, field)| {
            self.below(&WireStep::Field(name.clone()), |writer| {
                let is_optional = !requires(schema, name);
                let absent = (is_optional && field.default.is_none()).then_some(None);
                let mut spellings =
                    absent.into_iter().chain(blank_candidates(field).into_iter().filter(|_| is_optional).map(Some));
                (field.nullable != Some(true) || writer.probe.is_needlessly_nullable(&writer.at, field))
                    && !name.contains("__")
                    && spellings.all(|value| writer.probe.survives(&writer.at, value) != Some(false))
                    && writer.allows_plain(field)
            })
        })
    }
}

/// Whether `==` on a list or map of items that it can compare minds their order just when the strategy does.
fn equals_agrees(schema: &Schema, inner: &Schema, is_unordered: bool) -> bool {
    match schema.x_kubernetes_list_type.as_deref() {
        // On these two it ignores the order. In a set it finds only what CEL reads as it was written.
        Some("set") => is_unordered && schema::is_read_as_written(inner),
        Some("map") => is_unordered,
        _ => !is_unordered,
    }
}
