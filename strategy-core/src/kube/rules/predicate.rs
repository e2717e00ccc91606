//! The predicates of rules, and the use of gated fields, in CEL.

use serde_json::{Value, json};

use super::cost::{self, max_size};
use super::equality::{as_quantity, blank_candidates, is_blank};
use super::expression::{Leaf, Reference, Sides, Test, Writer};
use super::schema::{self, Schema, child};
use crate::equality::WireStep;
use crate::rules::{Content, Predicate, RuleField, Term, VariantTest};

/// A number or quantity in CEL.
struct Measured {
    is_measurable: Test,
    value: Test,
    is_fraction: bool,
}

impl Writer<'_> {
    pub(super) fn predicate(
        &mut self,
        predicate: &Predicate,
        operands: &[RuleField],
        is_on_changes: bool,
        schema: &Schema,
        sides: &Sides,
    ) -> Test {
        let mut inner = |all: &[Predicate]| {
            all.iter().map(|it| self.predicate(it, operands, is_on_changes, schema, sides)).collect::<Vec<_>>()
        };
        let paths = |operand: usize| operands.get(operand).map_or(&[][..], |operand| &operand.paths);
        let content = operands.first().map_or(Content::Other, |operand| operand.content);
        match predicate {
            Predicate::Not(predicate) => Test::all(inner(std::slice::from_ref(predicate))).not(),
            Predicate::Agree(both) => Test::combined(inner(&both[..]), |texts| format!("({})", texts.join(") == ("))),
            Predicate::All(all) => Test::all(inner(all)),
            Predicate::Any(all) => Test::any(inner(all)),
            Predicate::AtMostOne(all) => {
                Test::combined(inner(all), |texts| format!("({} ? 1 : 0) <= 1", texts.join(" ? 1 : 0) + (")))
            }
            Predicate::IsSet(side, operand) => {
                let leaf = |writer: &mut Writer<'_>, schema: &Schema, sides: &Sides| {
                    writer.is_given(schema, &sides[*side as usize])
                };
                Test::any(paths(*operand).iter().map(|path| self.guarded(schema, path, sides, &leaf)).collect())
            }
            Predicate::IsUnchanged(operand) | Predicate::KeepsItems(operand) => {
                let leaf: Leaf<'_> = match predicate {
                    Predicate::KeepsItems(_) => {
                        &|writer, schema, sides| writer.about_here(|writer| writer.keeps_items(schema, sides))
                    }
                    _ => &|writer, schema, sides| writer.unchanged(schema, sides),
                };
                let follow = if is_on_changes { Self::along } else { Self::guarded };
                Test::all(paths(*operand).iter().map(|path| follow(self, schema, path, sides, leaf)).collect())
            }
            Predicate::IsMeasurable(side, operand) => {
                self.measure(Term::Field(*side, *operand), operands, schema, sides).is_measurable
            }
            Predicate::IsAtMost(low, high) => {
                let [low, high] = [low, high].map(|term| self.measure(*term, operands, schema, sides));
                let widened = [!low.is_fraction && high.is_fraction, low.is_fraction && !high.is_fraction];
                let in_order = Test::combined(vec![low.value, high.value], |values| {
                    let [low, high] = [0, 1]
                        .map(|at| if widened[at] { format!("double({})", values[at]) } else { values[at].to_owned() });
                    if content == Content::Quantity {
                        format!("{low}.compareTo({high}) <= 0")
                    } else {
                        format!("{low} <= {high}")
                    }
                });
                Test::all(vec![low.is_measurable, high.is_measurable, in_order])
            }
            // The schema says it, with `maxLength`.
            Predicate::IsShort(_) => Test::all(Vec::new()),
        }
    }

    fn measure(&mut self, term: Term, operands: &[RuleField], schema: &Schema, sides: &Sides) -> Measured {
        let is_quantity = operands.first().is_some_and(|operand| operand.content == Content::Quantity);
        let (side, path) = match term {
            Term::Field(side, operand) => {
                (side as usize, operands.get(operand).and_then(|it| it.paths.first()).map_or(&[][..], Vec::as_slice))
            }
            Term::Constant(text) => {
                let value = if is_quantity {
                    Test::new(format!("quantity('{text}')"), cost::of_reading(text))
                } else {
                    Test::new(text.to_owned(), 0)
                };
                return Measured {
                    is_measurable: Test::all(Vec::new()),
                    value,
                    is_fraction: !is_quantity && text.contains(['.', 'e']),
                };
            }
        };
        let mut write = |part: usize| {
            self.guarded(schema, path, sides, &|writer, schema, sides| {
                let (value, is_number) = (&sides[side], matches!(schema.type_.as_deref(), Some("integer" | "number")));
                let read = match (is_quantity, is_number) {
                    (true, false) => {
                        as_quantity(schema, &value.value, false).map(|text| Test::new(text, cost::of_comparing(schema)))
                    }
                    (false, true) => [Test::all(Vec::new()), Test::new(value.value.clone(), 0)],
                    _ => return writer.blocked("has another type in the schema than in Rust"),
                };
                let [is_well_formed, read] = read;
                if part == 0 { Test::all(vec![writer.is_given(schema, value), is_well_formed]) } else { read }
            })
        };
        let is_fraction = schema::at(schema, path).is_some_and(|field| field.type_.as_deref() == Some("number"));
        Measured { is_measurable: write(0), value: write(1), is_fraction }
    }

    /// Whether the strategy finds the value set. Serde may leave out one that the server stores.
    fn is_given(&self, schema: &Schema, value: &Reference) -> Test {
        let is_collection = schema::element(schema).is_some();
        let is_unset = |blank: &Value| is_collection || self.probe.about(&self.at).is_unset(blank) == Some(true);
        let mut tests = vec![Test::new(value.is_there(), 0)];
        for blank in blank_candidates(schema).into_iter().filter(is_unset) {
            if blank.is_object() && !is_collection {
                return self
                    .blocked("counts as set only if serde writes it, which CEL cannot tell; make it an `Option`");
            }
            tests.push(differs_from(schema, value, &blank));
        }
        Test::all(tests)
    }

    fn keeps_items(&mut self, schema: &Schema, [new, old]: &Sides) -> Test {
        let Some(inner) = schema::element(schema) else { return self.blocked("is no list or map in the schema") };
        let (head, key, item) = self.open_loop(schema, &old.value, "all");
        let counterpart = new.bare().element(&self.at, schema, &key);
        let keeps = match self.is_set(schema, inner) {
            _ if schema.items.is_none() => Test::new(counterpart.is_there(), 0).repeated(schema, &head),
            _ if self.key_of(&self.at).is_some() => {
                self.for_each_key(schema, [old, new], 0, &|_, _| Test::all(Vec::new()))
            }
            _ if inner.nullable == Some(true) => self.blocked("has items that may be null; take the `Option` off them"),
            Err(blocked) => blocked,
            Ok(true) => match self.elements(inner, &[item.clone(), item]) {
                Test { is_plain: true, .. } => Test::new(
                    format!("sets.contains({}, {})", new.value, old.value),
                    max_size(schema).saturating_pow(2),
                ),
                _ => self.blocked("has members that CEL cannot pair up; give it a key"),
            },
            Ok(false) => {
                let same = self.elements(inner, &[counterpart.bare(), item]).repeated(schema, &head);
                Test::all(vec![Test::new(format!("{}.size() >= {}.size()", new.value, old.value), 0), same])
            }
        };
        Test::any(vec![self.is_given(schema, old).not(), Test::all(vec![Test::new(new.is_there(), 0), keeps])])
    }

    pub(super) fn is_variant(&mut self, schema: &Schema, value: &Reference, test: VariantTest) -> Test {
        let sides = [value.clone(), value.clone()];
        let mut field = |name: &str, more: &dyn Fn(&Reference) -> String| {
            self.guarded(schema, &[WireStep::Field(name.into())], &sides, &|_, _, [field, _]| {
                Test::new(format!("{}{}", field.is_there(), more(field)), 0)
            })
        };
        match test {
            VariantTest::Tagged { tag, variant } => Test {
                cost: cost::of_reading(variant),
                ..field(tag, &|field| format!(" && {} == {}", field.value, json!(variant)))
            },
            VariantTest::HasAll(names) => Test::all(names.iter().map(|name| field(name, &|_| String::new())).collect()),
            VariantTest::LacksOne(names) => {
                Test::all(names.iter().map(|name| field(name, &|_| String::new())).collect()).not()
            }
        }
    }

    /// Whether anything at `path` is set to other than its default.
    pub(super) fn uses(&mut self, schema: &Schema, path: &[WireStep], value: &Reference) -> Test {
        let (sides, list) = ([value.clone(), value.clone()], path.iter().position(|step| *step == WireStep::Each));
        self.guarded(schema, &path[..list.unwrap_or(path.len())], &sides, &|writer, schema, [value, _]| {
            let is_there = Test::new(value.is_there(), 0);
            match (list, child(schema, &WireStep::Each), schema.default.as_ref().map(|default| &default.0)) {
                (Some(at), Some(inner), _) if inner.nullable != Some(true) => {
                    let (head, _, item) = writer.open_loop(schema, &value.value, "exists");
                    let in_item = writer.below(&WireStep::Each, |writer| writer.uses(inner, &path[at + 1..], &item));
                    Test::all(vec![is_there, in_item.repeated(schema, &head)])
                }
                (Some(_), ..) => writer.blocked("is no list or map whose items CEL can read"),
                // An entry is in use whatever its value.
                _ if matches!(path.last(), Some(WireStep::Key(_))) => is_there,
                (_, _, None | Some(Value::Null)) => writer.is_given(schema, value),
                (_, element, Some(default))
                    if schema::is_read_as_written(element.unwrap_or(schema)) || default.is_number() =>
                {
                    Test::all(vec![writer.is_given(schema, value), differs_from(schema, value, default)])
                }
                (_, Some(_), Some(default)) if *default == json!([]) || *default == json!({}) => {
                    writer.is_given(schema, value)
                }
                _ => writer.blocked("has a default that CEL cannot spell; remove the default"),
            }
        })
    }
}

fn differs_from(schema: &Schema, value: &Reference, blank: &Value) -> Test {
    let comparison = is_blank(schema, blank);
    // `of_text` counts one unit, which is enough for a short literal.
    Test::new(format!("{}{}", value.value, comparison.replacen("==", "!=", 1)), comparison.len() as u64 / 14)
}
