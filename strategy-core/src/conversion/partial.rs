//! Converts a part of an object with a function that takes only whole ones.
//!
//! To find what an applier gave up, an API server converts the object with fields taken out. A field that comes back
//! although it was not sent hides that removal, and one that does not come back is removed. So the holes are filled
//! with one stand-in after another, and what changes with the stand-ins is taken out of the result again.

use serde_json::value::Index;
use serde_json::{Value, json};

use super::holes::{Filling, Holes, StandIn, items};
use super::{ConversionFunction, Routes};

pub(super) fn convert(routes: &Routes<'_>, way: &ConversionFunction, given: &Value) -> Result<Value, String> {
    let schema = routes.schema(&way.from);
    let made_up = [0, 1, 2].map(|variation| StandIn { donor: &Value::Null, variation });
    let (filled, holes) = fill(given, schema, Filling::new(made_up[0]));
    if !holes.required && !holes.defaulted {
        return routes.run(way, &filled);
    }

    let donors = donors(routes, way, made_up);
    let stand_ins = donors.iter().enumerate().map(|(variation, donor)| StandIn { donor, variation });
    let stand_ins = Vec::from_iter(stand_ins.chain(made_up));
    let run = |object: &Value, filling| routes.run(way, &fill(object, schema, filling).0);
    let (mut results, mut failure) = (Vec::new(), String::new());
    for filling in stand_ins.iter().copied().map(Filling::new).take(if holes.required { usize::MAX } else { 1 }) {
        match run(given, filling) {
            Ok(result) => results.push((filling, result)),
            Err(why) => failure = why,
        }
    }
    if !holes.required && results.is_empty() {
        return Err(failure);
    }
    let ([(filling, converted), others @ ..], true) = (&results[..], !holes.required || results.len() > 1) else {
        return Err(format!(
            "{failure} (the object lacks required fields, for which stand-ins were tried; if they are the cause, give \
             Versions::example two objects that differ in each required field)"
        ));
    };

    let nothing = json!({"metadata": given["metadata"]});
    let alone = |filling| run(&nothing, filling).unwrap_or_default();
    let with_other_defaults = stand_ins.iter().filter(|_| holes.defaulted).filter_map(|stand_in| {
        let filling = Filling { defaulted: Some(*stand_in), ..*filling };
        Some([run(given, filling).ok()?, alone(filling)])
    });
    let (with_other_defaults, alone) = (Vec::from_iter(with_other_defaults), alone(*filling));
    let trials = Trials {
        given,
        alone: &alone,
        other_required: others.iter().map(|(_, result)| result).collect(),
        other_defaults: with_other_defaults.iter().map(<[Value; 2]>::each_ref).collect(),
    };
    let mut converted = converted.clone();
    // A spec that was not sent does not come back for the sake of a constant in it.
    for name in items(&schema["required"]).iter().filter_map(Value::as_str) {
        if let (true, Some(fields)) =
            (given[name].is_null() && converted[name] == alone[name], converted.as_object_mut())
        {
            fields.remove(name);
        }
    }
    trials.sift(&mut converted, routes.schema(&way.to));
    Ok(converted)
}

fn fill(object: &Value, schema: &Value, filling: Filling<'_>) -> (Value, Holes) {
    let (mut filled, mut holes) = (object.clone(), Holes::default());
    filling.fill(&mut filled, schema, &mut holes);
    (filled, holes)
}

/// Whole objects that the function is likely to take. The way back writes text in the form that the way there parses.
fn donors(routes: &Routes<'_>, way: &ConversionFunction, made_up: [StandIn<'_>; 3]) -> Vec<Value> {
    let examples_of =
        |api_version: &str| Vec::from_iter(routes.examples.iter().filter(|it| it["apiVersion"] == api_version));
    let mut donors: Vec<_> = examples_of(&way.from).into_iter().cloned().collect();
    for back in routes.ways.iter().filter(|back| back.from == way.to && back.to == way.from) {
        donors.extend(examples_of(&way.to).into_iter().filter_map(|example| routes.run(back, example).ok()));
        donors.extend(made_up.into_iter().filter_map(|stand_in| {
            [true, false].into_iter().find_map(|optional| {
                let filling = Filling { optional, ..Filling::new(stand_in) };
                routes.run(back, &fill(&json!({"metadata": {}}), routes.schema(&way.to), filling).0).ok()
            })
        }));
    }
    donors
}

/// One place in each of the results with which the chosen one is compared.
struct Trials<'a> {
    given: &'a Value,
    /// From the same stand-ins, with nothing given.
    alone: &'a Value,
    /// From other stand-ins for the required fields.
    other_required: Vec<&'a Value>,
    /// From stand-ins in place of the defaults: with what was given, and with nothing.
    other_defaults: Vec<[&'a Value; 2]>,
}

impl Trials<'_> {
    fn at(&self, step: impl Index + Copy) -> Self {
        Self {
            given: &self.given[step],
            alone: &self.alone[step],
            other_required: self.other_required.iter().map(|result| &result[step]).collect(),
            other_defaults: self.other_defaults.iter().map(|results| results.map(|result| &result[step])).collect(),
        }
    }

    fn results(&self) -> impl Iterator<Item = &Value> {
        self.other_required.iter().copied().chain(self.other_defaults.iter().map(|[result, _]| *result))
    }

    /// Removes what came from holes, and tells whether anything of `value` stays.
    fn sift(&self, value: &mut Value, schema: &Value) -> bool {
        if self.results().all(|other| other == value) {
            return true;
        }
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                fields.retain(|name, value| {
                    let (trials, declared) = (self.at(name.as_str()), schema["properties"].get(name));
                    // A map's key that no stand-in changes was given, although all of its value may be holes.
                    let is_given_key = declared.is_none() && trials.results().all(Value::is_object);
                    trials.sift(value, declared.unwrap_or(&schema["additionalProperties"])) || is_given_key
                });
                !fields.is_empty() || self.given.is_object()
            }
            Value::Array(items) if !items.is_empty() => {
                let mut indices = 0_usize..;
                items
                    .retain_mut(|item| indices.next().is_some_and(|index| self.at(index).sift(item, &schema["items"])));
                !items.is_empty()
            }
            // A value that joins a given field and a default, such as a host and its port, is true, and stays.
            _ => {
                let from_required = self.other_required.iter().any(|other| *other != value);
                let depends_on_given =
                    *self.alone != *value || self.other_defaults.iter().any(|[with, without]| with != without);
                !from_required && !self.alone.is_null() && depends_on_given
            }
        }
    }
}
