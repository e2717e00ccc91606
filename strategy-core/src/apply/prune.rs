//! Removes what an applier has stopped sending.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::Value;

use super::{
    Entry, Error, FieldSet,
    field_set::Level,
    fields::{Claim, with_declared_parents},
    items,
    json::{self, Object},
    path::FIELD,
    versions::{Versioned, Versions},
};
use crate::schema::{Schema, Shape, TypeId};

/// Removes from `merged` what `previous` held and no entry of `owners` holds. `owners` includes the applier's new entry.
///
/// Sets from different versions cannot be compared, so the question is put to the object. It is cut down to what the
/// applier never claimed, and regains what is owned, one version at a time. What `previous` held and is still missing
/// then is given up. Declared parents count as held, so they go with their last owned field.
pub(super) fn prune(versions: Versions<'_>, merged: Value, previous: &Entry, owners: &[Entry]) -> Result<Value, Error> {
    let home = previous.api_version();
    let merged = versions.convert(versions.current(Cow::Owned(merged)), home)?;
    let schema = merged.schema;
    let held = with_declared_parents(schema, previous.fields());
    let present = present(&merged);

    let mut owned = BTreeMap::<_, FieldSet>::new();
    for entry in owners {
        let fields = owned.entry(entry.api_version()).or_default();
        *fields = fields.union(entry.fields());
    }

    let mut kept = without(&merged, &held);
    if let Some(owned) = owned.remove(home) {
        kept = regain(&merged, &present, &kept, &owned);
    }
    for (version, owned) in owned {
        let whole = versions.convert(merged.borrowed(), version)?;
        kept = regain(&whole, &self::present(&whole), &versions.convert(kept, version)?, &owned);
    }

    let given_up = present.intersection(&held).difference(&self::present(&versions.convert(kept, home)?));
    let pruned = if given_up.is_empty() { merged } else { without(&merged, &given_up) };
    Ok(versions.convert(pruned, versions.api_version)?.object.into_owned())
}

fn present(versioned: &Versioned<'_>) -> FieldSet {
    with_declared_parents(versioned.schema, &Claim::of(versioned.schema, &versioned.object).fields)
}

/// The part of `whole` that is in `kept` or is `owned`.
fn regain<'a>(whole: &Versioned<'a>, in_whole: &FieldSet, kept: &Versioned<'_>, owned: &FieldSet) -> Versioned<'a> {
    let wanted = present(kept).union(&with_declared_parents(whole.schema, owned));
    without(whole, &in_whole.difference(&wanted))
}

fn without<'a>(versioned: &Versioned<'a>, unwanted: &FieldSet) -> Versioned<'a> {
    let object = copy_without(versioned.schema, versioned.schema.root(), &versioned.object, unwanted.top());
    Versioned { object: Cow::Owned(object), ..*versioned }
}

/// A map or list that loses all its content becomes null, as in Kubernetes.
fn copy_without(schema: &Schema, ty: TypeId, value: &Value, mut unwanted: Level<'_>) -> Value {
    if unwanted.is_empty() {
        return value.clone();
    }
    match schema.get(ty).shape(value) {
        Shape::Scalar(_) => value.clone(),
        shape if shape.is_atomic() => Value::Null,
        Shape::Map(map) => {
            let mut rest = Object::new();
            for (name, child) in json::entries(value) {
                let branch = unwanted.seek(FIELD, name).unwrap_or_default();
                if !branch.member {
                    let ty = map.type_of(name).unwrap_or(TypeId::OPAQUE);
                    rest.insert(name.to_owned(), copy_without(schema, ty, child, branch.children));
                }
            }
            if rest.is_empty() { Value::Null } else { Value::Object(rest) }
        }
        Shape::List(list) => {
            let items = json::items(value);
            let rest: Vec<_> = items::with_branches(schema, list, items, unwanted)
                .filter(|(_, branch)| !branch.member)
                .map(|(item, branch)| copy_without(schema, list.item, item, branch.children))
                .collect();
            if rest.is_empty() { Value::Null } else { Value::Array(rest) }
        }
    }
}
