//! Puts keys and rules into a schema, within what an API server lets them cost.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::ValidationRule;

use super::cost;
use super::error::{Caveat, CaveatKind, CrdError};
use super::expression::{Style, Writer};
use super::placement::{self, Placed};
use super::probe::Probe;
use super::schema::{self, Schema, child, is_certain};
use crate::Context;
use crate::derived::{Declarations, GatedField};
use crate::equality::WireStep;
use crate::limits::{CEL_RULE_ESTIMATE, CEL_SCHEMA_ESTIMATE};
use crate::order::Order;
use crate::rules::tags::SHORT_QUANTITY;
use crate::rules::{KeyedList, QUANTITY_LENGTH};

pub(super) struct Guard<'a> {
    root: &'a mut Schema,
    declarations: &'a Declarations,
    left_to_webhook: &'a [String],
    caveats: Vec<Caveat>,
    total_cost: u64,
}

fn inexpressible(field: &[WireStep], tag: &'static str, cause: String) -> CrdError {
    CrdError::Inexpressible { field: WireStep::spell(field), tag, cause }
}

impl<'a> Guard<'a> {
    pub(super) fn new(root: &'a mut Schema, declarations: &'a Declarations, left_to_webhook: &'a [String]) -> Self {
        Self { root, declarations, left_to_webhook, caveats: Vec::new(), total_cost: 0 }
    }

    pub(super) fn schema(&self) -> &Schema {
        self.root
    }

    fn add_caveat(&mut self, kind: CaveatKind, field: &[WireStep], detail: String) {
        let caveat = Caveat { kind, field: WireStep::spell(field), detail };
        if !self.caveats.contains(&caveat) {
            self.caveats.push(caveat);
        }
    }

    fn leaves(&mut self, field: &[WireStep], tag: &str) -> bool {
        let is_left = self.left_to_webhook.iter().any(|left| WireStep::spell(field) == left.as_str());
        if is_left {
            self.add_caveat(CaveatKind::LeftToWebhook, field, format!("`{tag}`"));
        }
        is_left
    }

    /// These come before the rules, whose text and cost depend on them.
    pub(super) fn add_keys_and_lengths(&mut self) -> Result<(), CrdError> {
        for list in &self.declarations.keyed {
            if !self.leaves(&list.scope.path, "key") {
                self.add_key(list)?;
            }
        }
        for rule in self.declarations.rules.iter().filter(|rule| rule.tag == SHORT_QUANTITY.name) {
            if let Some(quantity) = schema::at_mut(self.root, &rule.field()) {
                quantity.max_length = Some(quantity.max_length.unwrap_or(i64::MAX).min(QUANTITY_LENGTH as i64));
            }
        }
        Ok(())
    }

    fn add_key(&mut self, KeyedList { scope, key, .. }: &KeyedList) -> Result<(), CrdError> {
        // One schema serves all entries of a map.
        let is_one_entry = scope.path.iter().any(|step| matches!(step, WireStep::Key(_)));
        let names = match schema::at(self.root, &scope.path).filter(|_| !is_one_entry) {
            Some(list) => map_keys(list, key),
            None => Err("the schema has no such list of its own".to_owned()),
        };
        let (names, list) = match (names, schema::at_mut(self.root, &scope.path)) {
            (Ok(names), Some(list)) => (names, list),
            (names, _) => {
                self.add_caveat(CaveatKind::UncheckedKey, &scope.path, names.err().unwrap_or_default());
                return Ok(());
            }
        };
        let is_same =
            |declared: &Vec<String>| declared.len() == names.len() && names.iter().all(|it| declared.contains(it));
        if list.x_kubernetes_list_type.as_deref() == Some("set")
            || !list.x_kubernetes_list_map_keys.as_ref().is_none_or(is_same)
        {
            return Err(inexpressible(
                &scope.path,
                "key",
                "the schema pairs its items in another way; remove that, or the tag".into(),
            ));
        }
        list.x_kubernetes_list_type = Some("map".into());
        list.x_kubernetes_list_map_keys.get_or_insert(names);
        Ok(())
    }

    pub(super) fn add_rules(&mut self, probe: Probe<'_>) -> Result<(), CrdError> {
        for rule in self.declarations.rules.iter().filter(|rule| rule.tag != SHORT_QUANTITY.name) {
            let field = rule.field();
            if self.leaves(&field, rule.tag) {
                continue;
            }
            let write = |style| placement::rule(&mut Writer::new(probe, &self.declarations.keyed, style), rule);
            let attempt = |style, budget| write(style).and_then(|placed| self.weigh(placed, budget, &field));
            // The first is a kindness, and must not use up what later rules need.
            let exact = attempt(Style::Mendable, CEL_SCHEMA_ESTIMATE / 4)
                .or_else(|_| attempt(Style::Exact, CEL_SCHEMA_ESTIMATE));
            let (placed, obstacle) = match exact {
                Ok(placed) => (placed, None),
                Err(cause) => match attempt(Style::Plain, CEL_SCHEMA_ESTIMATE) {
                    Ok(placed) => (placed, Some(cause)),
                    Err(_) => return Err(inexpressible(&field, rule.tag, cause)),
                },
            };
            if let Some(cause) = obstacle {
                self.add_caveat(CaveatKind::PlainComparison, &field, cause);
                self.prune_nulls_inside(&field, probe);
            }
            self.insert(placed, &rule.demand.message);
        }
        Ok(())
    }

    /// `==` tells null from absent. The server drops the null of a field that is not nullable.
    fn prune_nulls_inside(&mut self, field: &[WireStep], probe: Probe<'_>) {
        let Some(whole) = schema::at(probe.root, field) else { return };
        schema::walk(whole, &mut field.to_vec(), &mut |path, inner| {
            let is_needless = path.len() > field.len() && probe.is_needlessly_nullable(path, inner);
            if let Some(inner) = schema::at_mut(self.root, path).filter(|_| is_needless) {
                inner.nullable = None;
            }
        });
    }

    pub(super) fn add_gates(&mut self, probe: Probe<'_>, gated: &[GatedField], cx: &Context) -> Result<(), CrdError> {
        let is_readable = |path: &&Vec<WireStep>| !placement::is_in_metadata(path);
        for GatedField { gate, paths, .. } in gated.iter().filter(|field| !cx.is_enabled(field.gate)) {
            let of_gate = gated.iter().filter(|other| other.gate.name() == gate.name());
            let all: Vec<_> = of_gate.flat_map(|other| &other.paths).filter(is_readable).map(Vec::as_slice).collect();
            for path in paths {
                if !self.leaves(path, "gate") {
                    let placed = placement::gate(&mut Writer::new(probe, &[], Style::Exact), path, &all);
                    let placed = placed.and_then(|placed| self.weigh(placed, CEL_SCHEMA_ESTIMATE, path));
                    let message =
                        format!("may not be used while the feature gate {} is off", gate.name().escape_debug());
                    self.insert(placed.map_err(|cause| inexpressible(path, "gate", cause))?, &message);
                }
            }
        }
        Ok(())
    }

    /// Adds up what the rules cost in all the values that they run on.
    fn weigh(&self, placed: Placed, budget: u64, field: &[WireStep]) -> Result<(Placed, u64), String> {
        let times = cost::cardinality(self.root, &placed.anchor);
        let costs = || placed.rules.iter().map(|rule| rule.cost.saturating_mul(times));
        let cost = costs().fold(0, u64::saturating_add);
        if costs().any(|cost| cost > CEL_RULE_ESTIMATE) || self.total_cost.saturating_add(cost) > budget {
            return Err(too_costly(self.root, field));
        }
        if placed.rules.iter().any(|rule| rule.text.len() > cost::RULE_LENGTH) {
            return Err("the rule is too long for an API server; tag the fields inside it that matter".into());
        }
        Ok((placed, cost))
    }

    fn insert(&mut self, (Placed { anchor, field_path, rules }, cost): (Placed, u64), message: &str) {
        self.total_cost += cost;
        let Some(host) = schema::at_mut(self.root, &anchor) else { return };
        for rule in rules {
            let rule = ValidationRule {
                rule: rule.text,
                optional_old_self: rule.runs_on_create.then_some(true),
                field_path: field_path.clone(),
                message: Some(message.into()),
                ..Default::default()
            };
            let known = host.x_kubernetes_validations.get_or_insert_default();
            if !known.contains(&rule) {
                known.push(rule);
            }
        }
    }

    pub(super) fn finish(self) -> Result<Vec<Caveat>, CrdError> {
        let is_used = |field: &&String| {
            self.caveats.iter().any(|it| it.kind == CaveatKind::LeftToWebhook && it.field == field.as_str())
        };
        match self.left_to_webhook.iter().find(|field| !is_used(field)) {
            Some(field) => {
                Err(CrdError::UnknownField { field: field.clone(), cause: "has no rule to leave to the webhook" })
            }
            None => Ok(self.caveats),
        }
    }
}

/// The list's `x-kubernetes-list-map-keys`, or why Kubernetes cannot take this key.
pub(super) fn map_keys(list: &Schema, key: &[Vec<WireStep>]) -> Result<Vec<String>, String> {
    let item = schema::element(list).filter(|item| list.items.is_some() && item.nullable != Some(true));
    let item = item.ok_or("its items may be null")?;
    let name = |path: &Vec<WireStep>| match (&path[..], path.first().and_then(|step| child(item, step))) {
        ([WireStep::Field(name)], Some(field)) if matches!(field.type_.as_deref(), Some("object" | "array")) => {
            Err(format!("the key {name} is no scalar"))
        }
        ([WireStep::Field(name)], Some(field)) if is_certain(item, name, field) => Ok(name.clone()),
        ([WireStep::Field(name)], Some(_)) => {
            Err(format!("the key {name} is optional; Kubernetes needs it required, or with a default and not nullable"))
        }
        _ => Err(format!("the key {} is no field of the items themselves", WireStep::spell(path))),
    };
    key.iter().map(name).collect()
}

/// Names the first few bounds that are missing around and inside a field.
fn too_costly(root: &Schema, field: &[WireStep]) -> String {
    let mut unbounded = Vec::new();
    schema::walk(root, &mut Vec::new(), &mut |path, schema| {
        let is_near = path.iter().zip(field).all(|(a, b)| a.meets(b));
        let keyword = schema::missing_bound(schema).filter(|_| is_near);
        unbounded
            .extend(keyword.map(|keyword| (keyword == "maxLength", format!("{keyword} on {}", WireStep::spell(path)))));
    });
    unbounded.order_by_key(|(is_text, _)| *is_text);
    let named: Vec<_> = unbounded.iter().take(8).map(|(_, bound)| bound.as_str()).collect();
    let remedy = match unbounded.len() {
        0 => "lower the maxItems, maxProperties and maxLength around and inside it".to_owned(),
        1..=8 => format!("set {}", named.join(", ")),
        count => {
            format!("tag only the fields inside it that matter, or set {} and {} more", named.join(", "), count - 8)
        }
    };
    format!(
        "an API server would refuse the cost of the rule; {remedy}, with `#[schemars(length(max = ..))]` or CrdBuilder::bound"
    )
}
