//! Whether the keywords of one field take less than they did.

use std::collections::HashSet;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{JSONSchemaProps as Schema, ValidationRule};
use serde_json::{Value, json};

use super::texts::{TextFinder, TextQuery};
use super::valid::{is_resource_field, lengths};
use super::witness::Lead;
use crate::crd::drop_fractions;
use crate::crd::subschema::{holds_without, is_enforced_format};
use crate::order::Order;

pub(super) const KEEP_OR_NEW_VERSION: &str = "keep it as released, and make the change in a new version";

/// One keyword's change for the worse.
pub(super) struct Breach<'a> {
    pub(super) check: &'static str,
    pub(super) reason: String,
    pub(super) remedy: &'static str,
    pub(super) lead: Lead<'a>,
}

fn narrowed(check: &'static str, old: Option<String>, new: String, lead: Lead<'static>) -> Breach<'static> {
    let reason = match old {
        Some(old) => format!("{check} was {old} and is now {new}, so a write that passed may be refused"),
        None => format!("{check} {new} is new, so a write that passed may be refused"),
    };
    let remedy = "keep the released limit, or accept this if no manifest and no stored object breaks the new one";
    Breach { check, reason, remedy, lead }
}

/// A value in which `1.0` is `1`, as it is to Kubernetes.
pub(super) fn canonical(value: &Value) -> Value {
    let mut value = value.clone();
    drop_fractions(&mut value);
    value
}

/// The keywords that judge a value by itself, for two schemas of one type.
pub(super) fn on_values(old: &Schema, new: &Schema, texts: &TextFinder) -> Vec<Breach<'static>> {
    let is = |ty: &str| match old.type_.as_deref() {
        Some(own) => own == ty,
        None => old.x_kubernetes_int_or_string != Some(true) || matches!(ty, "integer" | "string"),
    };
    let mut breaches = Vec::from_iter(choices(old, new));
    if is("integer") || is("number") {
        breaches.extend(numbers(old, new, !is("number")));
    }
    if is("string") {
        breaches.extend(strings(old, new, texts));
    }
    if is("array") {
        let sizes = |schema: &Schema| [schema.min_items, schema.max_items];
        breaches.extend(counts(["minItems", "maxItems"], sizes(old), sizes(new), [0, i64::MAX]));
    }
    if is("object") {
        let most =
            if is_open(old) { i64::MAX } else { old.properties.as_ref().map_or(0, |fields| fields.len() as i64) };
        let least = old.required.as_ref().map_or(0, |names| names.len() as i64);
        let sizes = |schema: &Schema| [schema.min_properties, schema.max_properties];
        breaches.extend(counts(["minProperties", "maxProperties"], sizes(old), sizes(new), [least, most]));
    }
    breaches
}

fn is_open(object: &Schema) -> bool {
    object.additional_properties.is_some() || object.x_kubernetes_preserve_unknown_fields == Some(true)
}

fn prunes(object: &Schema, name: &str) -> bool {
    !is_open(object) && object.properties.as_ref().is_none_or(|fields| !fields.contains_key(name))
}

fn choices(old: &Schema, new: &Schema) -> Option<Breach<'static>> {
    let choices = |schema: &Schema| schema.enum_.iter().flatten().map(|it| canonical(&it.0)).collect::<Vec<_>>();
    let (was, now) = (choices(old), choices(new));
    if now.is_empty() {
        return None;
    }
    if was.is_empty() {
        return Some(narrowed("enum", None, json!(now).to_string(), Lead::Search));
    }
    let now: HashSet<_> = now.into_iter().collect();
    let gone: Vec<_> = was.into_iter().filter(|choice| !choice.is_null() && !now.contains(choice)).collect();
    (!gone.is_empty()).then(|| Breach {
        check: "enum",
        reason: format!("it no longer takes {}", json!(gone)),
        remedy: "keep the value, since stored objects may have it",
        lead: Lead::Values(gone),
    })
}

fn numbers(old: &Schema, new: &Schema, is_integer: bool) -> Vec<Breach<'static>> {
    let mut breaches = Vec::new();
    for (check, sign) in [("minimum", -1.0), ("maximum", 1.0)] {
        let bound = |schema: &Schema| match sign < 0.0 {
            true => schema.minimum.map(|limit| (limit, schema.exclusive_minimum == Some(true))),
            false => schema.maximum.map(|limit| (limit, schema.exclusive_maximum == Some(true))),
        };
        // The larger, the looser. Kubernetes cuts the fraction off the limit of an integer.
        let reach = |(limit, exclusive): (f64, bool)| match is_integer {
            true => ((sign * limit).trunc() - f64::from(u8::from(exclusive)), true),
            false => (sign * limit, !exclusive),
        };
        let widest = (if is_integer { i64::MAX as f64 } else { f64::INFINITY }, true);
        let Some(now) = bound(new).filter(|now| reach(*now) < bound(old).map_or(widest, reach)) else { continue };
        let show = |(limit, exclusive)| format!("{limit}{}", if exclusive { " (exclusive)" } else { "" });
        let outside = [now.0, now.0 + sign].into_iter().chain(bound(old).map(|was| was.0.midpoint(now.0)));
        let lead = Lead::Values(outside.map(|number| canonical(&number.into())).collect());
        breaches.push(narrowed(check, bound(old).map(show), show(now), lead));
    }
    let step = old.multiple_of.or(is_integer.then_some(1.0));
    let divides = |factor: f64| step.is_some_and(|step| (step / factor - (step / factor).round()).abs() < 1e-9);
    if let Some(factor) = new.multiple_of.filter(|factor| !divides(*factor)) {
        let was = old.multiple_of.map(|was| was.to_string());
        breaches.push(narrowed("multipleOf", was, factor.to_string(), Lead::Search));
    }
    if let Some((was, now)) = old.format.as_deref().zip(new.format.as_deref())
        && let Some(([low, high], [new_low, new_high])) = range_of_format(was).zip(range_of_format(now))
        && (low.max(old.minimum.unwrap_or(low)) < new_low || high.min(old.maximum.unwrap_or(high)) > new_high)
    {
        let reason = format!("format was {was} and is now {now}, which cannot hold every stored number");
        breaches.push(Breach { check: "format", reason, remedy: KEEP_OR_NEW_VERSION, lead: Lead::None });
    }
    breaches
}

/// The formats of OpenAPI and of schemars. A cluster stores no integer beyond 64 signed bits.
fn range_of_format(format: &str) -> Option<[f64; 2]> {
    let bits = |digits: &str| if digits.is_empty() { Some(64) } else { digits.parse::<i32>().ok() };
    let power = |bits: i32| 2_f64.powi(bits.min(63));
    match (format.strip_prefix("uint"), format.strip_prefix("int")) {
        (Some(digits), _) => bits(digits).map(|bits| [0.0, power(bits) - 1.0]),
        (_, Some(digits)) => bits(digits).map(|bits| power(bits.saturating_sub(1))).map(|half| [-half, half - 1.0]),
        _ if format == "float" => Some([f32::MIN.into(), f32::MAX.into()]),
        _ => (format == "double").then_some([f64::MIN, f64::MAX]),
    }
}

fn strings(old: &Schema, new: &Schema, texts: &TextFinder) -> Vec<Breach<'static>> {
    let (least, most) = lengths(old).into_inner();
    let (new_least, new_most) = lengths(new).into_inner();
    let mut breaches = Vec::new();
    let mut unless_no_text = |check, was: Option<String>, now: String, fails, length| {
        let lead = match texts.shortest(TextQuery { matches: old.pattern.clone(), fails, length }) {
            Ok(None) => return,
            Ok(Some(text)) => Lead::Values(vec![text.into()]),
            Err(_) => Lead::Search,
        };
        breaches.push(narrowed(check, was, now, lead));
    };
    let show = |bound: Option<i64>| bound.map(|bound| bound.to_string());
    if new_least > least {
        unless_no_text("minLength", show(old.min_length), new_least.to_string(), None, least..=most.min(new_least - 1));
    }
    if new_most < most {
        unless_no_text("maxLength", show(old.max_length), new_most.to_string(), None, least.max(new_most + 1)..=most);
    }
    if let Some(pattern) = new.pattern.as_ref().filter(|_| new.pattern != old.pattern) {
        let quoted = |pattern: &String| format!("`{pattern}`");
        unless_no_text("pattern", old.pattern.as_ref().map(quoted), quoted(pattern), new.pattern.clone(), least..=most);
    }
    let was = old.format.as_deref().unwrap_or_default().replace('-', "");
    let includes_old = |now: &str| match now.replace('-', "").as_str() {
        family @ ("uuid" | "isbn") => was.starts_with(family) && is_enforced_format(&was),
        now => now == was,
    };
    if let Some(now) = new.format.as_ref().filter(|now| is_enforced_format(now) && !includes_old(now)) {
        breaches.push(narrowed("format", old.format.clone(), now.clone(), Lead::Search));
    }
    breaches
}

/// `possible` is the fewest and the most that the old schema takes, apart from these bounds.
fn counts(
    checks: [&'static str; 2],
    old: [Option<i64>; 2],
    new: [Option<i64>; 2],
    possible: [i64; 2],
) -> impl Iterator<Item = Breach<'static>> {
    let too_few = new[0].filter(|now| *now > possible[0].max(old[0].unwrap_or(0))).map(|now| (0, now, now - 1));
    let too_many = new[1].filter(|now| *now < possible[1].min(old[1].unwrap_or(i64::MAX))).map(|now| (1, now, now + 1));
    too_few.into_iter().chain(too_many).map(move |(side, now, count)| {
        narrowed(checks[side], old[side].map(|was| was.to_string()), now.to_string(), Lead::Count(count))
    })
}

/// `allOf`, `anyOf`, `oneOf` and `not` count as narrower unless their alternatives show the opposite.
pub(super) fn on_combinations(old: &Schema, new: &Schema) -> impl Iterator<Item = Breach<'static>> {
    let set = |schemas: &Option<Vec<Schema>>| schemas.iter().flatten().map(meaning).collect::<HashSet<_>>();
    let adds_only_new_fields = |was: &HashSet<Value>| {
        let needs_new_field = |added: &Schema| added.required.iter().flatten().any(|name| prunes(old, name));
        new.one_of.iter().flatten().all(|it| was.contains(&meaning(it)) || needs_new_field(it))
    };
    let keeps_all = |was: &HashSet<Value>, now: &HashSet<Value>| !was.is_empty() && was.is_subset(now);
    let [any_was, any_now, one_was, one_now] = [&old.any_of, &new.any_of, &old.one_of, &new.one_of].map(set);
    // Under int-or-string, these alternatives only say the same again.
    let types = HashSet::from([json!({"type": "integer"}), json!({"type": "string"})]);
    let mut all_was = set(&old.all_of);
    all_was.insert(json!({"anyOf": [{"type": "integer"}, {"type": "string"}]}));
    let is_harmless = [
        ("allOf", set(&new.all_of).is_subset(&all_was)),
        ("anyOf", [&any_was, &one_was].iter().any(|was| keeps_all(was, &any_now)) || any_now.is_subset(&types)),
        ("oneOf", one_now.is_empty() || (keeps_all(&one_was, &one_now) && adds_only_new_fields(&one_was))),
        ("not", new.not.as_deref().is_none_or(|not| old.not.as_deref().map(meaning) == Some(meaning(not)))),
    ];
    is_harmless.into_iter().filter(|(_, is_harmless)| !is_harmless).map(|(check, _)| Breach {
        check,
        reason: format!("its {check} is new or changed, so a write that passed may be refused"),
        remedy: "keep every released alternative, or accept this if the new ones take all that those took",
        lead: Lead::Search,
    })
}

/// An alternative without its descriptions and its order.
fn meaning(alternative: &Schema) -> Value {
    fn tidy(schema: &mut Value) {
        let Some(keywords) = schema.as_object_mut() else { return };
        keywords.retain(|keyword, _| !matches!(keyword.as_str(), "description" | "title" | "example"));
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(fields)) => fields.values_mut().for_each(tidy),
                ("items" | "not", inner) => tidy(inner),
                (keyword, Value::Array(items)) => {
                    items.iter_mut().filter(|_| keyword != "enum").for_each(tidy);
                    items.order_by_key(Value::to_string);
                }
                _ => {}
            }
        }
    }
    let mut json = json!(alternative);
    tidy(&mut json);
    json
}

pub(super) fn on_rules<'a>(old: &Schema, new: &'a Schema) -> impl Iterator<Item = Breach<'a>> {
    let released: HashSet<_> = old.x_kubernetes_validations.iter().flatten().map(condition).collect();
    // A rule that only speaks of new fields refuses no object that lacks them.
    let is_absent =
        |(name, field): &(&String, &Schema)| field.default.is_none() && prunes(old, name) && !is_resource_field(name);
    let absent: Vec<_> = new.properties.iter().flatten().filter(is_absent).map(|(name, _)| name.as_str()).collect();
    let rules = new.x_kubernetes_validations.iter().flatten();
    let added = rules.filter(move |rule| !released.contains(&condition(rule)) && !holds_without(&rule.rule, &absent));
    added.map(|rule| Breach {
        check: "rule",
        reason: format!("the rule `{}` is new or changed", Vec::from_iter(rule.rule.split_whitespace()).join(" ")),
        remedy: "accept this if every write that the released CRD takes still passes, or should no longer pass",
        lead: Lead::Rule(rule),
    })
}

/// What a rule demands, whatever its message, its spacing and its kind of quotes.
pub(super) fn condition(rule: &ValidationRule) -> (String, bool) {
    let (mut text, mut quote, mut is_escaped) = (String::new(), None, false);
    for character in rule.rule.chars() {
        match quote {
            None if character.is_whitespace() => {}
            None if matches!(character, '"' | '\'') => {
                quote = Some(character);
                text.push('"');
            }
            Some(opening) if character == opening && !is_escaped => {
                quote = None;
                text.push('"');
            }
            _ => text.push(character),
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    (text, rule.optional_old_self == Some(true))
}
