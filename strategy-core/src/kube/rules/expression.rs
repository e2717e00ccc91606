//! Pieces of CEL with their costs, and the steps from one value to another.

use serde_json::json;

use super::cost::{self, max_size};
use super::probe::Probe;
use super::schema::{self, Schema, child, is_certain};
use crate::cel_name;
use crate::equality::WireStep;
use crate::rules::KeyedList;

/// A value in the new or the old object, which is there if all guards hold.
#[derive(Clone)]
pub(super) struct Reference {
    pub(super) guards: Vec<String>,
    pub(super) value: String,
    /// The length of the path to what the last guard looks for.
    pub(super) gap: usize,
}

impl Reference {
    pub(super) fn certain(value: impl Into<String>) -> Self {
        Self { guards: Vec::new(), value: value.into(), gap: 0 }
    }

    /// The value at `path`, one step below this one.
    fn step(&self, path: &[WireStep], guard: Option<String>, value: String) -> Self {
        let gap = if guard.is_some() { path.len() } else { self.gap };
        Self { guards: self.guards.iter().cloned().chain(guard).collect(), value, gap }
    }

    fn field(&self, path: &[WireStep], escaped: &str, is_guarded: bool) -> Self {
        let value = format!("{}.{escaped}", self.value);
        self.step(path, is_guarded.then(|| format!("has({value})")), value)
    }

    /// The element at `path`, whose index or key in this list or map is the expression `key`.
    pub(super) fn element(&self, path: &[WireStep], schema: &Schema, key: &str) -> Self {
        let range = &self.value;
        let guard =
            if schema.items.is_some() { format!("{key} < {range}.size()") } else { format!("{key} in {range}") };
        self.step(path, Some(guard), format!("{range}[{key}]"))
    }

    pub(super) fn is_there(&self) -> String {
        match self.guards.as_slice() {
            [] => "true".into(),
            [only] if only.starts_with("has(") => only.clone(),
            all => format!("({})", all.join(" && ")),
        }
    }

    pub(super) fn bare(&self) -> Self {
        Self::certain(&self.value)
    }
}

/// The new side and the old.
pub(super) type Sides = [Reference; 2];

#[derive(Clone, Default)]
pub(super) struct Test {
    /// It can stand beside `&&` without brackets.
    pub(super) text: String,
    /// What grows with the size of the values.
    pub(super) cost: u64,
    /// `==` on an enclosing value would say the same.
    pub(super) is_plain: bool,
    /// Why `text` cannot be used.
    pub(super) obstacle: Option<String>,
}

impl Test {
    pub(super) fn new(text: String, cost: u64) -> Self {
        Self { text, cost, ..Self::default() }
    }

    pub(super) fn total_cost(&self) -> u64 {
        self.cost.saturating_add(cost::of_text(&self.text))
    }

    /// Puts the texts of `tests` together.
    pub(super) fn combined(tests: Vec<Self>, text: impl FnOnce(Vec<&str>) -> String) -> Self {
        Self {
            text: text(tests.iter().map(|test| test.text.as_str()).collect()),
            cost: tests.iter().fold(0, |sum, test| sum.saturating_add(test.cost)),
            is_plain: tests.iter().all(|test| test.is_plain),
            obstacle: tests.into_iter().find_map(|test| test.obstacle),
        }
    }

    pub(super) fn all(tests: Vec<Self>) -> Self {
        Self::combined(tests, |mut texts| {
            texts.retain(|text| *text != "true");
            texts.dedup();
            if texts.is_empty() { "true".into() } else { texts.join(" && ") }
        })
    }

    pub(super) fn any(tests: Vec<Self>) -> Self {
        Self::combined(tests, |mut texts| {
            texts.retain(|text| *text != "false");
            match texts[..] {
                [] => "false".into(),
                [only] => only.into(),
                _ => format!("({})", texts.join(" || ")),
            }
        })
    }

    pub(super) fn not(self) -> Self {
        let text = match self.text.as_str() {
            "true" => "false".into(),
            "false" => "true".into(),
            call if !call.contains(' ') => format!("!{call}"),
            other => format!("!({other})"),
        };
        Self { text, is_plain: false, ..self }
    }

    /// This test for each element of a list or a map. `head` opens the loop.
    pub(super) fn repeated(self, schema: &Schema, head: &str) -> Self {
        // `exists` also negates what it has so far.
        let round = cost::ROUND + u64::from(!head.contains(".all("));
        let cost = self.total_cost().saturating_add(round).saturating_mul(max_size(schema));
        Self { text: format!("{head}{})", self.text), cost, is_plain: false, obstacle: self.obstacle }
    }
}

/// How two values are compared, from the most wanted way to the cheapest.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// A required field that an older object lacks may be added, in any struct outside a list or map.
    Mendable,
    /// With `==` wherever that agrees with the strategy.
    Exact,
    /// With `==` wherever that is no looser.
    Plain,
}

pub(super) struct Writer<'a> {
    pub(super) probe: Probe<'a>,
    keyed: &'a [KeyedList],
    pub(super) style: Style,
    /// The path of the value at hand.
    pub(super) at: Vec<WireStep>,
}

/// Writes the test at the end of a path.
pub(super) type Leaf<'a> = &'a dyn Fn(&mut Writer<'_>, &Schema, &Sides) -> Test;

impl<'a> Writer<'a> {
    pub(super) fn new(probe: Probe<'a>, keyed: &'a [KeyedList], style: Style) -> Self {
        Self { probe, keyed, style, at: Vec::new() }
    }

    /// Lets `write` ask the strategy about the value at hand as a whole.
    pub(super) fn about_here(&self, write: impl FnOnce(&mut Writer<'_>) -> Test) -> Test {
        write(&mut Writer {
            probe: self.probe.about(&self.at),
            keyed: self.keyed,
            style: self.style,
            at: self.at.clone(),
        })
    }

    pub(super) fn key_of(&self, list: &[WireStep]) -> Option<&'a [Vec<WireStep>]> {
        self.keyed.iter().find(|keyed| keyed.scope.path == list).map(|keyed| &keyed.key[..])
    }

    pub(super) fn schema_at(&self, path: &[WireStep]) -> Result<&'a Schema, String> {
        schema::at(self.probe.root, path).ok_or_else(|| format!("{} {NO_SCHEMA}", WireStep::spell(path)))
    }

    pub(super) fn blocked(&self, cause: &str) -> Test {
        Test { obstacle: Some(format!("{} {cause}", WireStep::spell(&self.at))), ..Test::default() }
    }

    pub(super) fn below<T>(&mut self, step: &WireStep, write: impl FnOnce(&mut Self) -> T) -> T {
        self.at.push(step.clone());
        let written = write(self);
        self.at.pop();
        written
    }

    /// Takes the step that `at` ends in. Even a required field is guarded, since an older object may lack it.
    pub(super) fn guarded_step<'s>(
        &self,
        schema: &'s Schema,
        step: &WireStep,
        sides: &Sides,
    ) -> Result<(&'s Schema, Sides), Test> {
        let inner = child(schema, step).ok_or_else(|| self.blocked(NO_SCHEMA))?;
        if !schema::is_typed(inner) {
            return Err(self.blocked(UNTYPED));
        }
        let sides = match step {
            WireStep::Field(name) => {
                let escaped = cel_name::escape(name).ok_or_else(|| self.blocked(UNSPELLABLE))?;
                let is_defaulted = inner.default.is_some() && is_certain(schema, name, inner);
                sides.each_ref().map(|side| side.field(&self.at, &escaped, !is_defaulted))
            }
            _ if inner.nullable == Some(true) => return Err(self.blocked(NULLABLE)),
            WireStep::Key(key) if schema.items.is_none() => {
                sides.each_ref().map(|side| side.element(&self.at, schema, &json!(key).to_string()))
            }
            WireStep::Key(_) | WireStep::Each => {
                return Err(self
                    .blocked("lies in one entry of a map or tuple, which has no schema of its own; tag all entries"));
            }
        };
        Ok((inner, sides))
    }

    /// Writes `leaf` for the values at a path that has no `[..]`.
    pub(super) fn guarded(&mut self, schema: &Schema, path: &[WireStep], sides: &Sides, leaf: Leaf<'_>) -> Test {
        let Some((step, rest)) = path.split_first() else { return leaf(self, schema, sides) };
        self.below(step, |writer| match writer.guarded_step(schema, step, sides) {
            Ok((inner, sides)) => writer.guarded(inner, rest, &sides, leaf),
            Err(blocked) => blocked,
        })
    }

    /// Writes `leaf` for each pair of values at `path`. A required field that the stored object lacks may become anything.
    pub(super) fn along(&mut self, schema: &Schema, path: &[WireStep], sides: &Sides, leaf: Leaf<'_>) -> Test {
        let Some((step, rest)) = path.split_first() else { return leaf(self, schema, sides) };
        self.below(step, |writer| match (step, child(schema, step)) {
            (_, None) => writer.blocked(NO_SCHEMA),
            (WireStep::Field(name), Some(inner)) => {
                let (escaped, is_certain) = (cel_name::escape(name), is_certain(schema, name, inner));
                let field = |side: &Reference, is_guarded| {
                    side.field(&writer.at, escaped.as_deref().unwrap_or_default(), is_guarded)
                };
                let (below, was_there) =
                    (sides.each_ref().map(|side| field(side, !is_certain)), field(&sides[1].bare(), true));
                let mut test = writer.along(inner, rest, &below, leaf);
                // `==` on the parent takes a name with `__` for an escaped one, and then does not find the field.
                let mut is_plain = test.is_plain && !name.contains("__");
                if is_certain && inner.default.is_none() {
                    let was_missing =
                        Test::all(vec![Test::new(sides[1].is_there(), 0), Test::new(was_there.is_there(), 0).not()]);
                    test = Test::any(vec![was_missing, test]);
                    is_plain &= writer.style != Style::Mendable;
                }
                Test { is_plain, ..if escaped.is_some() { test } else { writer.blocked(UNSPELLABLE) } }
            }
            (WireStep::Each, Some(inner)) if inner.nullable != Some(true) => {
                writer.each(schema, inner, rest, sides, leaf)
            }
            _ => match writer.guarded_step(schema, step, sides) {
                Ok((inner, sides)) => writer.along(inner, rest, &sides, leaf),
                Err(blocked) => blocked,
            },
        })
    }

    /// Pairs each element of either side with the one at the same index or key of the other.
    fn each(&mut self, schema: &Schema, inner: &Schema, rest: &[WireStep], sides: &Sides, leaf: Leaf<'_>) -> Test {
        let list = &self.at[..self.at.len() - 1];
        if schema.items.is_some() && self.probe.about(list).is_set(list, schema, inner) == Some(true) {
            return self.blocked("lies in a set, whose members have no counterparts; give it a key");
        }
        let mut one_way = |this: usize| {
            let (head, key, item) = self.open_loop(schema, &sides[this].value, "all");
            let mut pair = [item, sides[1 - this].element(&self.at, schema, &key)];
            pair.swap(0, this);
            let test = self.along(inner, rest, &pair, leaf).repeated(schema, &head);
            Test::any(vec![Test::new(sides[this].is_there(), 0).not(), test])
        };
        Test::all(vec![one_way(0), one_way(1)])
    }

    /// The start of a loop over `range`, the name of its index or key, and its element.
    pub(super) fn open_loop(&self, schema: &Schema, range: &str, quantifier: &str) -> (String, String, Reference) {
        let suffix = format!("{}{}", self.at.len(), if quantifier == "all" { "" } else { "x" });
        let (key, item) = (format!("{}{suffix}", if schema.items.is_some() { 'i' } else { 'k' }), format!("v{suffix}"));
        (format!("{range}.{quantifier}({key}, {item}, "), key, Reference::certain(item))
    }
}

const NO_SCHEMA: &str = "is not in the schema; make `JsonSchema` describe what serde writes";
const UNSPELLABLE: &str = "has a name that CEL cannot spell; rename it";
const NULLABLE: &str = "may be null, which CEL cannot pair with absent; take the `Option` off the items";
pub(super) const UNTYPED: &str = "holds values without a type, which CEL cannot read; give them a schema";
