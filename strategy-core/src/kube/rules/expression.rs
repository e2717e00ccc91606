//! The CEL that says "this field is as it was", and an upper bound of what an API server will estimate it to cost.
//!
//! CEL's `==` is stricter than a strategy: it tells null from absent, absent from empty, and `1Gi` from `1024Mi`. It is
//! used where the strategy agrees with it, which is found out by showing the strategy pairs of values.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde_json::{Value, json};

use super::sample::{self, child, requires};
use crate::equality::WireStep;
use crate::limits::REQUEST_BODY_BYTES;
use crate::{FieldPath, cel_name};

/// Whether two values at a path are the same to the strategy. `None` is absent, and no answer if one is not valid.
pub(super) type Oracle<'a> = &'a dyn Fn(&[WireStep], [Option<Value>; 2]) -> Option<bool>;

pub(super) struct Comparison {
    /// The fields that lead to the schema which gets the rule.
    pub(super) anchor: Vec<String>,
    pub(super) rule: String,
    pub(super) field_path: Option<String>,
    pub(super) cost: u64,
}

/// A transition rule runs only where both objects have a value, so it goes on the last field that is always there.
pub(super) fn compare(root: &Schema, path: &[WireStep], oracle: Oracle<'_>) -> Result<Comparison, String> {
    if matches!(path.first(), Some(WireStep::Field(name)) if name == "metadata") {
        return Err("rules cannot read metadata".into());
    }
    let (mut schema, mut anchor) = (root, Vec::new());
    for step in path {
        match (step, child(schema, step)) {
            (WireStep::Field(name), Some(field)) if is_certain(schema, name, field) && is_typed(field) => {
                anchor.push(name.clone());
                schema = field;
            }
            _ => break,
        }
    }
    let (above, below) = path.split_at(anchor.len());
    let sides = ["self", "oldSelf"].map(|name| Operand { guards: Vec::new(), value: name.into() });
    let test = Writer { oracle, at: above.to_vec() }.along(schema, below, &sides);
    if let Some(cause) = test.obstacle {
        return Err(cause);
    }
    let steps = below.iter().map_while(|step| match step {
        WireStep::Field(name) if name.chars().all(char::is_alphanumeric) => Some(format!(".{name}")),
        WireStep::Field(name) | WireStep::Key(name) => {
            (!name.contains(['\'', '\\', '\n', '\r'])).then(|| format!("['{name}']"))
        }
        WireStep::Each => None,
    });
    let field_path = Some(steps.collect::<String>()).filter(|steps| !steps.is_empty());
    Ok(Comparison { anchor, field_path, cost: test.total_cost(), rule: test.text })
}

pub(super) fn field_path(steps: &[WireStep]) -> FieldPath {
    steps.iter().fold(FieldPath::default(), |path, step| match step {
        WireStep::Field(name) => path.field(name),
        WireStep::Key(key) => path.key(key),
        WireStep::Each => path.key(".."),
    })
}

fn is_certain(parent: &Schema, name: &str, field: &Schema) -> bool {
    (requires(parent, name) || field.default.is_some()) && field.nullable != Some(true)
}

fn is_typed(schema: &Schema) -> bool {
    schema.x_kubernetes_int_or_string == Some(true)
        || (schema.type_.is_some() && sample::element(schema).is_none_or(is_typed))
}

/// A value in the new or the old object, which is there if all guards hold.
#[derive(Clone)]
struct Operand {
    guards: Vec<String>,
    value: String,
}

impl Operand {
    fn step(&self, guard: Option<String>, value: String) -> Self {
        Self { guards: self.guards.iter().cloned().chain(guard).collect(), value }
    }

    fn is_there(&self) -> String {
        match self.guards.as_slice() {
            [] => "true".into(),
            [only] if only.starts_with("has(") => only.clone(),
            all => format!("({})", all.join(" && ")),
        }
    }

    fn bare(&self) -> Self {
        Self { guards: Vec::new(), value: self.value.clone() }
    }
}

/// The new side and the old.
type Sides = [Operand; 2];

#[derive(Default)]
struct Test {
    text: String,
    /// What grows with the size of the values.
    cost: u64,
    /// `==` on an enclosing value would say the same.
    is_plain: bool,
    /// Why `text` cannot be used.
    obstacle: Option<String>,
}

impl Test {
    fn new(text: String, cost: u64) -> Self {
        Self { text, cost, ..Self::default() }
    }

    /// No other operation costs more than one unit, or takes less than two characters.
    fn total_cost(&self) -> u64 {
        self.cost.saturating_add(self.text.len() as u64 / 2)
    }

    fn all(tests: Vec<Self>) -> Self {
        let texts: Vec<_> = tests.iter().map(|test| test.text.as_str()).collect();
        Self {
            text: if texts.is_empty() { "true".into() } else { texts.join(" && ") },
            cost: tests.iter().fold(0, |sum, test| sum.saturating_add(test.cost)),
            is_plain: tests.iter().all(|test| test.is_plain),
            obstacle: tests.into_iter().find_map(|test| test.obstacle),
        }
    }

    /// This test for each element of a list or a map. `head` opens the loop.
    fn repeated(self, schema: &Schema, head: &str) -> Self {
        let cost = self.total_cost().saturating_add(10).saturating_mul(max_size(schema));
        Self { text: format!("{head}{})", self.text), cost, is_plain: false, obstacle: self.obstacle }
    }
}

/// The most bytes, items or entries that an API server reckons with.
fn max_size(schema: &Schema) -> u64 {
    let declared =
        schema.max_length.map(|length| length.saturating_mul(4)).or(schema.max_items).or(schema.max_properties);
    let longest_choice = schema.enum_.iter().flatten().map(|choice| choice.0.to_string().len()).max();
    let implied = match (schema.type_.as_deref(), schema.format.as_deref()) {
        (Some("boolean" | "integer" | "number"), _) => 0,
        (Some("string"), Some("date" | "date-time")) => 64,
        (Some("string"), _) => longest_choice.unwrap_or(REQUEST_BODY_BYTES),
        (Some("object"), _) if sample::element(schema).is_none() => 0,
        (Some(_), _) => REQUEST_BODY_BYTES / 2,
        // An int-or-string, whose maxLength is not counted on.
        (None, _) => return REQUEST_BODY_BYTES as u64,
    };
    declared.and_then(|size| size.try_into().ok()).unwrap_or(implied as u64)
}

fn reading_cost(schema: &Schema) -> u64 {
    max_size(schema).div_ceil(10)
}

struct Writer<'a> {
    oracle: Oracle<'a>,
    /// The path of the value that is being compared.
    at: Vec<WireStep>,
}

impl Writer<'_> {
    fn same_to_strategy(&self, a: Option<Value>, b: Value) -> Option<bool> {
        (self.oracle)(&self.at, [a, Some(b)])
    }

    fn blocked(&self, cause: &str) -> Test {
        Test { obstacle: Some(format!("{} {cause}", field_path(&self.at))), ..Test::default() }
    }

    fn below<T>(&mut self, step: &WireStep, write: impl FnOnce(&mut Self) -> T) -> T {
        self.at.push(step.clone());
        let written = write(self);
        self.at.pop();
        written
    }

    /// Compares what lies at `path` below two values of `schema`.
    fn along(&mut self, schema: &Schema, path: &[WireStep], sides: &Sides) -> Test {
        let Some((step, rest)) = path.split_first() else { return self.optional(schema, sides) };
        self.below(step, |writer| {
            let Some(inner) = child(schema, step) else { return writer.blocked("is not in the schema") };
            match step {
                WireStep::Field(name) => {
                    let escaped = cel_name::escape(name);
                    let sides = sides.each_ref().map(|side| {
                        let value = format!("{}.{}", side.value, escaped.as_deref().unwrap_or_default());
                        side.step((!is_certain(schema, name, inner)).then(|| format!("has({value})")), value)
                    });
                    let test = writer.along(inner, rest, &sides);
                    let unreachable = escaped.is_none().then(|| writer.blocked("has a name that CEL cannot spell"));
                    Test { obstacle: unreachable.and_then(|it| it.obstacle).or(test.obstacle), ..test }
                }
                WireStep::Key(key) => {
                    let sides = sides.each_ref().map(|side| element(schema, side, &json!(key).to_string()));
                    writer.along(inner, rest, &sides)
                }
                WireStep::Each => writer.each(schema, inner, rest, sides),
            }
        })
    }

    /// Compares what lies at `rest` in each element of either side with the same index or key of the other.
    fn each(&mut self, schema: &Schema, inner: &Schema, rest: &[WireStep], [new, old]: &Sides) -> Test {
        let mut one_way = |this: &Operand, other: &Operand| {
            let (head, key, item) = self.open_loop(schema, &this.value);
            let test = self.along(inner, rest, &[item, element(schema, other, &key)]).repeated(schema, &head);
            let text =
                if this.guards.is_empty() { test.text } else { format!("(!{} || {})", this.is_there(), test.text) };
            Test { text, ..test }
        };
        Test::all(vec![one_way(new, old), one_way(old, new)])
    }

    /// The start of a loop over `range`, the name of its index or key, and its element.
    fn open_loop(&self, schema: &Schema, range: &str) -> (String, String, Operand) {
        let depth = self.at.len();
        let (key, item) = (format!("{}{depth}", if schema.items.is_some() { 'i' } else { 'k' }), format!("v{depth}"));
        (format!("{range}.all({key}, {item}, "), key, Operand { guards: Vec::new(), value: item })
    }

    /// Compares two values that may be absent.
    fn optional(&mut self, schema: &Schema, sides @ [new, old]: &Sides) -> Test {
        let bare = sides.each_ref().map(Operand::bare);
        if new.guards.is_empty() && old.guards.is_empty() {
            return self.present(schema, &bare);
        }
        let (zero, is_zero) = match schema.type_.as_deref() {
            Some("array") => (json!([]), ".size() == 0"),
            Some("object") => (json!({}), ".size() == 0"),
            Some("boolean") => (json!(false), " == false"),
            Some("integer") => (json!(0), " == 0"),
            Some("number") => (json!(0), " == 0.0"),
            _ => (json!(""), " == ''"),
        };
        let absent_is_zero = self.same_to_strategy(None, zero) == Some(true);
        if absent_is_zero && schema.type_.as_deref() == Some("object") && sample::element(schema).is_none() {
            return Test { is_plain: false, ..self.fields(schema, sides) };
        }
        let test = self.present(schema, &bare);
        let (has_new, has_old, same) = (new.is_there(), old.is_there(), &test.text);
        let text = if absent_is_zero {
            let is_blank = |side: &Operand| format!("(!{} || {}{is_zero})", side.is_there(), side.value);
            format!("({has_new} && {has_old} ? {same} : {} && {})", is_blank(new), is_blank(old))
        } else if new.guards.is_empty() {
            format!("{has_old} && {same}")
        } else {
            format!("({has_new} ? {has_old} && {same} : !{has_old})")
        };
        Test { text, is_plain: test.is_plain && !absent_is_zero && schema.nullable != Some(true), ..test }
    }

    /// Compares two values that are both there.
    fn present(&mut self, schema: &Schema, sides @ [new, old]: &Sides) -> Test {
        let (new, old) = (&new.value, &old.value);
        let plain = Test { is_plain: true, ..Test::new(format!("{new} == {old}"), reading_cost(schema)) };
        if !is_typed(schema) {
            return Test { is_plain: true, ..self.blocked("holds values without a type, which CEL cannot read") };
        }
        match (schema.type_.as_deref(), sample::element(schema)) {
            (_, Some(inner)) => self.collection(schema, inner, sides, plain),
            (Some("object"), _) => Some(self.fields(schema, sides)).filter(|test| !test.is_plain).unwrap_or(plain),
            (None, _) => match self.same_to_strategy(Some("1Gi".into()), "1024Mi".into()) {
                Some(false) => plain,
                Some(true) => {
                    let [a, b] = [new, old]
                        .map(|it| format!("(type({it}) == int ? quantity('0').add(int({it})) : quantity({it}))"));
                    Test::new(format!("({} || {a}.compareTo({b}) == 0)", plain.text), 3 * plain.cost)
                }
                None => self.blocked("may or may not be a quantity"),
            },
            _ if schema.format.as_deref() == Some("date-time") => {
                let [whole, fraction] = ["2020-01-01T00:00:00Z", "2020-01-01T00:00:00.5Z"].map(Value::from);
                let in_seconds = self.same_to_strategy(Some(whole), fraction) == Some(true);
                if in_seconds { Test::new(format!("int({new}) == int({old})"), 0) } else { plain }
            }
            _ => plain,
        }
    }

    fn fields(&mut self, schema: &Schema, sides: &Sides) -> Test {
        let names = schema.properties.iter().flatten().map(|(name, _)| WireStep::Field(name.clone()));
        let mut test = Test::all(names.map(|step| self.along(schema, &[step], sides)).collect());
        if schema.x_kubernetes_preserve_unknown_fields == Some(true) {
            test.obstacle = self.blocked("keeps unknown fields, which CEL cannot read").obstacle;
        }
        test
    }

    fn collection(&mut self, schema: &Schema, inner: &Schema, [new, old]: &Sides, plain: Test) -> Test {
        let (head, key, item) = self.open_loop(schema, &new.value);
        let counterpart = element(schema, old, &key);
        let mut test = self.below(&WireStep::Each, |writer| writer.present(inner, &[item, counterpart.bare()]));
        let twice = |count| Value::Array(vec![sample::least(inner); count]);
        let is_set = schema.items.is_some() && self.same_to_strategy(Some(twice(1)), twice(2)) == Some(true);
        let cel_ignores_order = matches!(schema.x_kubernetes_list_type.as_deref(), Some("set" | "map"));
        if test.is_plain && is_set == cel_ignores_order {
            return plain;
        }
        if is_set && test.is_plain {
            let cost = max_size(schema).saturating_pow(2).saturating_mul(2);
            return Test::new(format!("sets.equivalent({}, {})", new.value, old.value), cost);
        }
        if is_set || inner.nullable == Some(true) {
            return self.blocked("has items that CEL cannot pair up");
        }
        if schema.items.is_none() {
            test.text = format!("{} && {}", counterpart.is_there(), test.text);
        }
        let test = test.repeated(schema, &head);
        Test { text: format!("{}.size() == {}.size() && {}", new.value, old.value, test.text), ..test }
    }
}

/// The element of a list or a map whose index or key is the expression `key`.
fn element(schema: &Schema, of: &Operand, key: &str) -> Operand {
    let range = &of.value;
    let guard = if schema.items.is_some() { format!("{key} < {range}.size()") } else { format!("{key} in {range}") };
    of.step(Some(guard), format!("{range}[{key}]"))
}
