//! Looks for an object that an old schema takes, and that a new one refuses or cuts.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{JSONSchemaProps as Schema, ValidationRule};
use serde_json::{Value, json};

use super::report::Finding;
use super::shrink::shrink;
use super::valid::is_resource_field;
use super::version::{CrdVersion, below};
use crate::FieldError;
use crate::equality::WireStep;
use crate::kube::rules::schema::{element, variants};
use crate::order::InsertAll;

/// How many values are drawn where nothing says which would show a breach.
const DRAWS: u64 = 8;

/// How many values of a field are tried.
const CANDIDATES: usize = 64;

/// The most items or entries in a value that is made to break a bound.
const MOST_ITEMS: i64 = 256;

/// What would show a breach.
pub(super) enum Lead<'a> {
    /// No single object does.
    None,
    /// Some value of the field.
    Search,
    /// Probably one of these values.
    Values(Vec<Value>),
    /// A list or map of this size.
    Count(i64),
    /// A list with the same item twice.
    Duplicates,
    /// An object without the field.
    Absent,
    /// This value or any, which is not refused but dropped.
    Lost(Option<Value>),
    /// A field that the schema does not name.
    UnknownField,
    Rule(&'a ValidationRule),
}

pub(super) struct WitnessSearch<'a> {
    pub(super) old: &'a CrdVersion<'a>,
    pub(super) new: &'a CrdVersion<'a>,
    pub(super) path: &'a [WireStep],
}

impl WitnessSearch<'_> {
    /// Gives the finding its object, if there is one to be found.
    pub(super) fn show(&self, lead: Lead<'_>, finding: &mut Finding) {
        let (old, path) = (self.old, self.path);
        finding.object = match lead {
            Lead::None => None,
            Lead::Search => self.refused(self.candidates(None), &|_| true).map(|object| self.shrunk(object)),
            Lead::Values(values) => self.refused(values.into_iter().chain(old.valid_edges(path)), &|_| true),
            Lead::Count(count) => self.refused(self.collection(count).into_iter(), &|_| true),
            Lead::Duplicates => {
                let twice = old.least(&below(path, WireStep::Each)).map(|item| json!([item, item]));
                self.refused(twice.into_iter(), &|_| true)
            }
            Lead::Absent => old.around(path, None).filter(|object| self.new.write(object, None).is_err()),
            Lead::Lost(value) => self.cut(value.or_else(|| old.least(path))),
            Lead::UnknownField => {
                let entry = old.least(&below(path, WireStep::Each)).unwrap_or("a".into());
                self.cut(old.least(path).filter(Value::is_object).map(|mut value| {
                    value["unknown"] = entry;
                    value
                }))
            }
            Lead::Rule(rule) => {
                let words = [rule.message.as_deref(), Some(&rule.rule)];
                let is_its = |error: &FieldError| words.iter().flatten().any(|it| error.detail.contains(it.trim()));
                if rule.rule.contains("oldSelf")
                    && let Some([stored, object]) = self.refused_update(rule, &is_its)
                {
                    finding.stored = Some(stored);
                    Some(object)
                } else {
                    self.refused(self.candidates(Some(rule)), &is_its)
                        .map(|found| shrink(found, &|object| self.is_refused(object, None, &is_its)))
                }
            }
        };
    }

    fn is_refused(&self, object: &Value, stored: Option<&Value>, why: &dyn Fn(&FieldError) -> bool) -> bool {
        self.new.write(object, stored).is_err_and(|errors| errors.iter().any(why))
            && self.old.write(object, stored).is_ok()
    }

    fn refused(&self, values: impl Iterator<Item = Value>, why: &dyn Fn(&FieldError) -> bool) -> Option<Value> {
        let refused = values.filter(|value| self.new.errors_at(self.path, value).iter().any(why));
        let mut objects = refused.filter_map(|value| self.old.around(self.path, Some(value)));
        objects.find(|object| self.is_refused(object, None, why))
    }

    /// Shrinks an object while the errors stay the same, so that it does not come to show another breach.
    fn shrunk(&self, object: Value) -> Value {
        let errors = |object: &Value| self.new.write(object, None).err();
        let found = errors(&object);
        shrink(object, &|object| errors(object) == found && self.old.write(object, None).is_ok())
    }

    fn refused_update(&self, rule: &ValidationRule, why: &dyn Fn(&FieldError) -> bool) -> Option<[Value; 2]> {
        let objects = self.candidates(Some(rule)).filter_map(|value| self.old.around(self.path, Some(value)));
        let objects: Vec<_> = objects.take(DRAWS as usize).collect();
        let mut pairs = objects.iter().flat_map(|stored| objects.iter().map(move |object| [stored, object]));
        pairs.find(|[stored, object]| self.is_refused(object, Some(stored), why)).map(|pair| pair.map(Value::clone))
    }

    fn cut(&self, value: Option<Value>) -> Option<Value> {
        let object = self.old.around(self.path, Some(value?))?;
        (self.new.write(&object, None) != self.old.write(&object, None)).then_some(object)
    }

    /// Values that the old schema takes, the plainest first. If a rule names fields, only those are varied.
    fn candidates(&self, rule: Option<&ValidationRule>) -> impl Iterator<Item = Value> {
        let (old, path) = (self.old, self.path);
        let schema = old.schema_at(path);
        let names = schema.iter().flat_map(|schema| schema.properties.iter().flatten()).map(|(name, _)| name);
        let names = names.filter(|name| !(path.is_empty() && is_resource_field(name)));
        let (named, others): (Vec<_>, _) = names.partition(|name| rule.is_some_and(|rule| rule.rule.contains(*name)));
        let names = if named.is_empty() { others } else { named };
        let least = old.least(path);
        let mut edited =
            rule.zip(least.as_ref()).map_or_else(Vec::new, |(rule, least)| self.with_quoted_texts(rule, least, &names));
        edited.extend(least.iter().flat_map(|least| old.edits(path, least, &names)).take(CANDIDATES));
        let all_named = least.clone().filter(Value::is_object).into_iter().flat_map(move |least| {
            let names = names.clone();
            (0..DRAWS).map(move |seed| {
                let mut value = least.clone();
                for (name, offset) in names.iter().zip(0..DRAWS) {
                    let drawn = old.drawn(&below(path, WireStep::Field((*name).clone())), seed * DRAWS + offset);
                    drawn.into_iter().for_each(|drawn| value[*name] = drawn);
                }
                value
            })
        });
        let has_many_shapes = schema.is_some_and(|schema| element(schema).or(variants(schema).next()).is_some());
        let drawn = (0..DRAWS).filter(move |_| has_many_shapes).filter_map(move |seed| old.drawn(path, seed));
        let of_items = schema.is_some_and(|schema| schema.items.is_some() && rule.is_some()).then(|| {
            let items = WitnessSearch { path: &below(path, WireStep::Each), ..*self };
            items
                .candidates(rule)
                .take(CANDIDATES / 2)
                .flat_map(|it| [json!([it]), json!([it, it])])
                .collect::<Vec<_>>()
        });
        let twice = drawn.clone().filter_map(|list| Some(json!([list.get(0)?, list.get(0)?])));
        let unnamed = schema.is_none().then(|| [json!("a"), json!(1)]).into_iter().flatten();
        let all =
            least.into_iter().chain(old.valid_edges(path)).chain(edited).chain(all_named).chain(drawn).chain(twice);
        all.chain(of_items.into_iter().flatten())
            .chain(unnamed)
            .filter(move |value| old.takes_at(path, value))
            .take(CANDIDATES)
    }

    /// Each text that the rule quotes: as the value, or in one of its fields, alone and with one more field set.
    fn with_quoted_texts(&self, rule: &ValidationRule, least: &Value, names: &[&String]) -> Vec<Value> {
        let texts = rule.rule.split(['\'', '"']).skip(1).step_by(2).take(CANDIDATES).map(Value::from);
        if !least.is_object() {
            return texts.filter(|_| least.is_string()).collect();
        }
        let at = |name: &str| below(self.path, WireStep::Field(name.to_owned()));
        let with = |value: &Value, name: &str, field: Value| {
            let mut value = value.clone();
            value[name] = field;
            value
        };
        let named = || names.iter().map(|name| name.as_str()).filter(|name| rule.rule.contains(name));
        let alone = named().flat_map(|name| texts.clone().map(move |text| (name, text)));
        let alone = alone.filter(|(name, text)| self.old.takes_at(&at(name), text));
        let alone: Vec<_> = alone.map(|(name, text)| with(least, name, text)).take(CANDIDATES / 4).collect();
        let pairs = alone.iter().flat_map(|value| named().map(move |name| (value, name)));
        let pairs = pairs.filter(|(value, name)| value.get(*name).is_none());
        let beside = pairs.filter_map(|(value, name)| Some(with(value, name, self.old.least(&at(name))?)));
        alone.iter().cloned().chain(beside).take(CANDIDATES / 4).collect()
    }

    /// A list, a map or an object of this size, whose items differ if they must.
    fn collection(&self, count: i64) -> Option<Value> {
        let schema = self.old.schema_at(self.path).filter(|_| count <= MOST_ITEMS)?;
        let Some(item) = self.old.least(&below(self.path, WireStep::Each)) else {
            return self.candidates(None).find(|value| value.as_object().is_some_and(|it| it.len() as i64 == count));
        };
        Some(match schema.items {
            Some(_) => (0..count).map(|index| numbered(schema, item.clone(), index)).collect(),
            None => Value::Object((0..count).map(|index| (format!("a{index}"), item.clone())).insert_all()),
        })
    }
}

fn numbered(list: &Schema, mut item: Value, index: i64) -> Value {
    let key = match (list.x_kubernetes_list_type.as_deref(), list.x_kubernetes_list_map_keys.as_deref()) {
        (Some("set"), _) => Some(&mut item),
        (_, Some([name, ..])) => item.get_mut(name),
        _ => None,
    };
    match key {
        Some(Value::String(text)) => *text += &index.to_string(),
        Some(number) => *number = number.as_i64().unwrap_or_default().saturating_add(index).into(),
        None => {}
    }
    item
}
