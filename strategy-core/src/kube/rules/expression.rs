//! The CEL that says "this field is as it was".
//!
//! CEL's `==` is stricter than a strategy: it tells null from absent, absent from empty, and `1Gi` from `1024Mi`. It is
//! used where the strategy agrees with it, which is found out by showing the strategy pairs of values.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde_json::{Value, json};

use super::cost::{self, max_size};
use super::probe::Probe;
use super::schema::{self, child, is_certain, is_typed};
use crate::equality::WireStep;
use crate::{FieldPath, cel_name};

const NOON: &str = "2020-01-01T12:00:00Z";

pub(super) struct Comparison {
    /// The fields that lead to the schema which gets the rule.
    pub(super) anchor: Vec<String>,
    pub(super) rule: String,
    pub(super) field_path: Option<String>,
    pub(super) cost: u64,
}

/// A transition rule runs only where both objects have a value, so it goes on the last field that is always there.
pub(super) fn compare(probe: &Probe<'_>, path: &[WireStep]) -> Result<Comparison, String> {
    if matches!(path.first(), Some(WireStep::Field(name)) if name == "metadata") {
        return Err("rules cannot read metadata".into());
    }
    let (mut schema, mut anchor) = (probe.root, Vec::new());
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
    let sides = ["self", "oldSelf"].map(Operand::certain);
    let test = Writer { probe, at: above.to_vec() }.along(schema, below, &sides);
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

pub(crate) fn field_path(steps: &[WireStep]) -> FieldPath {
    steps.iter().fold(FieldPath::default(), |path, step| match step {
        WireStep::Field(name) => path.field(name),
        WireStep::Key(key) => path.key(key),
        WireStep::Each => path.key(".."),
    })
}

/// A value in the new or the old object, which is there if all guards hold.
#[derive(Clone)]
struct Operand {
    guards: Vec<String>,
    value: String,
    /// The length of the path to what the last guard looks for.
    gap: usize,
}

impl Operand {
    fn certain(value: impl Into<String>) -> Self {
        Self { guards: Vec::new(), value: value.into(), gap: 0 }
    }

    /// The value at `path`, one step below this one.
    fn step(&self, path: &[WireStep], guard: Option<String>, value: String) -> Self {
        let gap = if guard.is_some() { path.len() } else { self.gap };
        Self { guards: self.guards.iter().cloned().chain(guard).collect(), value, gap }
    }

    /// The element at `path`, whose index or key in this list or map is the expression `key`.
    fn element(&self, path: &[WireStep], schema: &Schema, key: &str) -> Self {
        let range = &self.value;
        let guard =
            if schema.items.is_some() { format!("{key} < {range}.size()") } else { format!("{key} in {range}") };
        self.step(path, Some(guard), format!("{range}[{key}]"))
    }

    fn is_there(&self) -> String {
        match self.guards.as_slice() {
            [] => "true".into(),
            [only] if only.starts_with("has(") => only.clone(),
            all => format!("({})", all.join(" && ")),
        }
    }

    fn bare(&self) -> Self {
        Self::certain(&self.value)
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

    fn total_cost(&self) -> u64 {
        self.cost.saturating_add(cost::of_text(&self.text))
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
        let cost = self.total_cost().saturating_add(cost::ROUND).saturating_mul(max_size(schema));
        Self { text: format!("{head}{})", self.text), cost, is_plain: false, obstacle: self.obstacle }
    }
}

struct Writer<'a> {
    probe: &'a Probe<'a>,
    /// The path of the value that is being compared.
    at: Vec<WireStep>,
}

impl Writer<'_> {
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
                        side.step(
                            &writer.at,
                            (!is_certain(schema, name, inner)).then(|| format!("has({value})")),
                            value,
                        )
                    });
                    let test = writer.along(inner, rest, &sides);
                    // `==` on the parent takes a name with `__` for an escaped one, and then does not find the field.
                    let is_plain = test.is_plain && !name.contains("__");
                    let test =
                        if escaped.is_some() { test } else { writer.blocked("has a name that CEL cannot spell") };
                    Test { is_plain, ..test }
                }
                _ if inner.nullable == Some(true) => writer.blocked("may be null, which CEL cannot pair with absent"),
                WireStep::Key(key) => {
                    let sides = sides.each_ref().map(|side| side.element(&writer.at, schema, &json!(key).to_string()));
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
            let counterpart = other.element(&self.at, schema, &key);
            let test = self.along(inner, rest, &[item, counterpart]).repeated(schema, &head);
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
        (format!("{range}.all({key}, {item}, "), key, Operand::certain(item))
    }

    /// Compares two values that may be absent.
    fn optional(&mut self, schema: &Schema, sides @ [new, old]: &Sides) -> Test {
        let bare = sides.each_ref().map(Operand::bare);
        if new.guards.is_empty() && old.guards.is_empty() {
            return self.present(schema, &bare);
        }
        let blank = self.blank(schema, new.gap.max(old.gap));
        if blank == Some(json!({})) && schema::element(schema).is_none() {
            return Test { is_plain: false, ..self.fields(schema, sides) };
        }
        let test = self.present(schema, &bare);
        let (has_new, has_old, same) = (new.is_there(), old.is_there(), &test.text);
        let text = if let Some(blank) = &blank {
            let is_blank = match blank {
                Value::Array(_) | Value::Object(_) => ".size() == 0".to_owned(),
                number if schema.type_.as_deref() == Some("number") => format!(" == double({number})"),
                scalar => format!(" == {scalar}"),
            };
            let [new, old] = [new, old].map(|side| format!("(!{} || {}{is_blank})", side.is_there(), side.value));
            format!("({has_new} && {has_old} ? {same} : {new} && {old})")
        } else if new.guards.is_empty() {
            format!("{has_old} && {same}")
        } else {
            format!("({has_new} ? {has_old} && {same} : !{has_old})")
        };
        Test { text, is_plain: test.is_plain && blank.is_none() && schema.nullable != Some(true), ..test }
    }

    /// The value that the strategy does not tell from nothing at the first `gap` steps of the path.
    fn blank(&self, schema: &Schema, gap: usize) -> Option<Value> {
        let mut candidates = match schema.type_.as_deref() {
            Some("array") => vec![json!([])],
            Some("object") => vec![json!({})],
            Some("boolean") => vec![json!(false), json!(true)],
            Some("integer" | "number") => vec![json!(0), json!(1)],
            _ if schema::is_parsed(schema) => return None,
            _ => vec![json!("")],
        };
        let declared = schema.default.iter().chain(schema.enum_.iter().flatten()).map(|value| value.0.clone());
        candidates.extend(declared.filter(|value| value.is_string() || value.is_number()));
        candidates.into_iter().find(|value| self.probe.is_like_nothing(&self.at[..gap], &self.at, value) == Some(true))
    }

    /// Compares two values that are both there.
    fn present(&mut self, schema: &Schema, sides @ [new, old]: &Sides) -> Test {
        let (new, old) = (&new.value, &old.value);
        let plain = Test { is_plain: true, ..Test::new(format!("{new} == {old}"), cost::of_comparing(schema)) };
        if !is_typed(schema) {
            return self.blocked("holds values without a type, which CEL cannot read");
        }
        if let Some(inner) = schema::element(schema) {
            return self.collection(schema, inner, sides, plain);
        }
        let same = |a: &str, b: &str| self.probe.same(&self.at, [a, b]);
        match (schema.type_.as_deref(), schema.format.as_deref()) {
            (Some("object"), _) => Some(self.fields(schema, sides)).filter(|test| !test.is_plain).unwrap_or(plain),
            (_, Some("date-time")) if same(NOON, "2020-01-01T13:00:00+01:00") == Some(false) => {
                self.blocked("is text to the strategy, but an instant to CEL")
            }
            (_, Some("date-time")) if same(NOON, "2020-01-01T12:00:00.5Z") == Some(true) => {
                Test::new(format!("int({new}) == int({old})"), 0)
            }
            (_, Some("duration")) if same("60s", "1m") == Some(false) => {
                self.blocked("is text to the strategy, but a duration to CEL")
            }
            (None | Some("string"), None) if same("1Gi", "1024Mi") == Some(true) => {
                let [a, b] = [new, old].map(|it| match schema.type_ {
                    Some(_) => format!("quantity({it})"),
                    None => format!("(type({it}) == int ? quantity('0').add(int({it})) : quantity({it}))"),
                });
                Test::new(format!("({} || {a}.compareTo({b}) == 0)", plain.text), plain.cost.saturating_mul(3))
            }
            _ => plain,
        }
    }

    fn fields(&mut self, schema: &Schema, sides: &Sides) -> Test {
        if schema.x_kubernetes_preserve_unknown_fields == Some(true) {
            // `==` does not help: it overlooks that one unknown field took the place of another.
            return self.blocked("keeps unknown fields, which CEL cannot read");
        }
        let names = schema.properties.iter().flatten().map(|(name, _)| WireStep::Field(name.clone()));
        Test::all(names.map(|step| self.along(schema, &[step], sides)).collect())
    }

    fn collection(&mut self, schema: &Schema, inner: &Schema, [new, old]: &Sides, plain: Test) -> Test {
        let is_set = if schema.items.is_some() { self.probe.is_set(&self.at, schema, inner) } else { Some(false) };
        let Some(is_set) = is_set else {
            return self.blocked("may be a list or a set, and only an example with an item in it can tell");
        };
        let (head, key, item) = self.open_loop(schema, &new.value);
        let counterpart = old.element(&self.at, schema, &key);
        let mut test = self.below(&WireStep::Each, |writer| writer.present(inner, &[item, counterpart.bare()]));
        let equals_agrees = match schema.x_kubernetes_list_type.as_deref() {
            // On these two `==` ignores the order. In a set it finds only what CEL reads as it was written.
            Some("set") => is_set && schema::is_read_as_written(inner),
            Some("map") => is_set,
            _ => !is_set,
        };
        if test.is_plain && equals_agrees {
            return plain;
        }
        if test.is_plain && is_set {
            let cost = max_size(schema).saturating_pow(2).saturating_mul(2);
            return Test::new(format!("sets.equivalent({}, {})", new.value, old.value), cost);
        }
        if test.obstacle.is_none() && (is_set || inner.nullable == Some(true)) {
            return self.blocked("has items that CEL cannot pair up");
        }
        if schema.items.is_none() {
            test.text = format!("{} && {}", counterpart.is_there(), test.text);
        }
        let test = test.repeated(schema, &head);
        Test { text: format!("{}.size() == {}.size() && {}", new.value, old.value, test.text), ..test }
    }
}
