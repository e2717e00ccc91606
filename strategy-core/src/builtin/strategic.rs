//! Strategic merge patch: a merge patch that merges lists by key, and obeys directives.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use serde_json::Value;

use crate::go_types::table::{GoField, GoScalar, GoType};
use crate::json::JsonMap;
use crate::order::Order;

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList";

/// Why a strategic merge patch cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StrategicMergeError {
    /// The patch or one of its directives is not well formed. An API server answers 400.
    #[error("{0}")]
    Malformed(String),
    /// The patch does not fit the object, as when a list item lacks its merge key. An API server answers 500.
    #[error("{0}")]
    Mismatched(String),
}

use StrategicMergeError::{Malformed, Mismatched};

type MergeResult<T = ()> = Result<T, StrategicMergeError>;

/// On an error `object` is left half patched.
pub(super) fn merge(object: &mut Value, patch: Value, shape: &GoType) -> MergeResult {
    match (object, patch) {
        (Value::Object(object), Value::Object(patch)) => merge_object(object, patch, shape),
        _ => Err(Malformed("a strategic merge patch and its target must be JSON objects".into())),
    }
}

/// What the table knows of one member of an object.
#[derive(Clone, Copy)]
struct PatchMetadata<'a> {
    name: &'a str,
    shape: &'a GoType,
    field: Option<&'a GoField>,
}

impl<'a> PatchMetadata<'a> {
    fn of(parent: &'a GoType, name: &'a str) -> Self {
        let field = if let GoType::Struct(parent) = parent { parent.field(name) } else { None };
        let shape = match (field, parent) {
            (Some(field), _) => &field.shape,
            (None, GoType::Map(value)) => value,
            (None, _) => &GoType::Leaf(GoScalar::Any),
        };
        Self { name, shape, field }
    }

    fn has_strategy(self, wanted: &str) -> bool {
        self.field.and_then(|field| field.patch_strategy).is_some_and(|all| all.split(',').any(|one| one == wanted))
    }

    fn merge_key(self) -> Option<&'a str> {
        self.field?.patch_key
    }

    /// What tells an item of this list from the others: its merge key, or else the item itself.
    fn identity(self, item: &Value) -> MergeResult<Value> {
        let Some(key) = self.merge_key() else { return Ok(item.clone()) };
        let missing = || Mismatched(format!("an item of {} does not contain declared merge key: {key}", self.name));
        item.get(key).cloned().ok_or_else(missing)
    }

    fn identities(self, items: &[Value]) -> MergeResult<Vec<Value>> {
        items.iter().map(|item| self.identity(item)).collect()
    }
}

fn merge_object(object: &mut JsonMap, mut patch: JsonMap, shape: &GoType) -> MergeResult {
    if let Some(directive) = patch.remove(PATCH) {
        match directive.as_str() {
            Some("replace") => *object = patch,
            Some("delete") => object.clear(),
            _ => return Err(unknown_directive(&directive)),
        }
        return Ok(());
    }
    if let Some(retained) = patch.remove(RETAIN_KEYS) {
        retain_keys(object, &retained, &patch)?;
    }
    for (name, order) in take_directives(&mut patch, SET_ORDER)? {
        merge_in_order(object, patch.remove(&name), &order, PatchMetadata::of(shape, &name))?;
    }
    let deletions = take_directives(&mut patch, DELETE_FROM_LIST)?;
    for (name, value) in patch {
        merge_member(object, value, PatchMetadata::of(shape, &name))?;
    }
    for (name, unwanted) in deletions {
        if let (Some(Value::Array(items)), Value::Array(unwanted)) = (object.get_mut(&name), unwanted) {
            let unwanted: HashSet<Value> = unwanted.into_iter().collect();
            items.retain(|item| !unwanted.contains(item));
        }
    }
    Ok(())
}

fn unknown_directive(directive: &Value) -> StrategicMergeError {
    Mismatched(format!("unknown patch type: {directive}; {PATCH} is \"replace\" or \"delete\""))
}

/// Removes each `DIRECTIVE/name` from the patch, and returns the names with their values.
fn take_directives(patch: &mut JsonMap, directive: &str) -> MergeResult<Vec<(String, Value)>> {
    let keys: Vec<String> = patch.keys().filter(|key| key.starts_with(directive)).cloned().collect();
    let take_one = |key: String| match key[directive.len()..].strip_prefix('/') {
        Some(name) => Ok((name.to_owned(), patch.remove(&key).unwrap_or_default())),
        None => Err(Malformed(format!("invalid patch format: {key:?} is not {directive}/FIELD"))),
    };
    keys.into_iter().map(take_one).collect()
}

fn retain_keys(object: &mut JsonMap, retained: &Value, patch: &JsonMap) -> MergeResult {
    let retained = retained.as_array().ok_or_else(|| Malformed(format!("{RETAIN_KEYS} must be a list")))?;
    let retained: HashSet<&str> = retained.iter().filter_map(Value::as_str).collect();
    let is_directive = |key: &str| key.starts_with(SET_ORDER) || key.starts_with(DELETE_FROM_LIST);
    for (key, value) in patch {
        if !value.is_null() && !is_directive(key) && !retained.contains(key.as_str()) {
            return Err(Malformed(format!("the patch sets {key:?}, which its {RETAIN_KEYS} does not list")));
        }
    }
    object.retain(|key, _| retained.contains(key.as_str()));
    Ok(())
}

fn merge_member(object: &mut JsonMap, patch: Value, member: PatchMetadata<'_>) -> MergeResult {
    match (object.get_mut(member.name), patch) {
        (Some(Value::Object(old)), Value::Object(patch)) if member.has_strategy("replace") => *old = patch,
        (Some(Value::Object(old)), Value::Object(patch)) => merge_object(old, patch, member.shape)?,
        (Some(Value::Array(old)), Value::Array(patch)) => _ = merge_list(old, patch, member)?,
        (_, mut new) => {
            if is_content(&mut new) && !new.is_null() {
                object.insert(member.name.to_owned(), new);
            } else {
                object.remove(member.name);
            }
        }
    }
    Ok(())
}

/// Cleans a part of the patch that has nothing to merge with: nulls and `$patch` directives there act on nothing.
fn is_content(value: &mut Value) -> bool {
    match value {
        Value::Object(object) => {
            object.retain(|_, member| !member.is_null() && is_content(member));
            return !object.contains_key(PATCH);
        }
        Value::Array(items) => items.retain_mut(is_content),
        _ => {}
    }
    true
}

/// Returns the identities of the merged items as they stood before sorting: survivors first, then additions.
fn merge_list(
    items: &mut Vec<Value>,
    mut patch: Vec<Value>,
    list: PatchMetadata<'_>,
) -> MergeResult<Option<Vec<Value>>> {
    let (GoType::List(item_shape), true) = (list.shape, list.has_strategy("merge")) else {
        *items = patch;
        return Ok(None);
    };
    if list.merge_key().is_some() {
        obey_list_directives(items, &mut patch, list)?;
    } else {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.clone()));
    }
    let (mut identities, patched) = (list.identities(items)?, list.identities(&patch)?);
    let survivors = identities.len();
    let mut places = positions(&identities).into_iter().map(|(id, at)| (id.clone(), at)).collect::<HashMap<_, _>>();
    for (identity, new) in patched.iter().zip(patch) {
        match (places.get(identity).map(|&place| &mut items[place]), new) {
            (Some(Value::Object(old)), Value::Object(new)) => merge_object(old, new, item_shape)?,
            (Some(_), _) => {}
            (None, new) => {
                places.insert(identity.clone(), items.len());
                identities.push(identity.clone());
                items.push(new);
            }
        }
    }
    sort(items, &patched, &identities[..survivors], list)?;
    Ok(Some(identities))
}

/// Carries out the items of `patch` that hold a `$patch`, and leaves the others.
fn obey_list_directives(items: &mut Vec<Value>, patch: &mut Vec<Value>, list: PatchMetadata<'_>) -> MergeResult {
    let (mut deleted, mut replace) = (HashSet::new(), false);
    for item in take(patch) {
        match item.get(PATCH) {
            None => patch.push(item),
            Some(directive) if directive == "delete" => _ = deleted.insert(list.identity(&item)?),
            Some(directive) if directive == "replace" => replace = true,
            Some(directive) => return Err(unknown_directive(directive)),
        }
    }
    if replace {
        *items = take(patch);
    } else if !deleted.is_empty() {
        items.retain(|item| !list.identity(item).is_ok_and(|identity| deleted.contains(&identity)));
    }
    Ok(())
}

/// Merges a list for which the patch has a `$setElementOrder`.
fn merge_in_order(object: &mut JsonMap, patch: Option<Value>, order: &Value, list: PatchMetadata<'_>) -> MergeResult {
    let not_a_list = || Mismatched(format!("{SET_ORDER}/{0} and the field {0} must be lists", list.name));
    let (GoType::List(_), Value::Array(order)) = (list.shape, order) else { return Err(not_a_list()) };
    let order = list.identities(order)?;
    let patch = match patch {
        Some(Value::Array(patch)) => Some(patch),
        Some(_) => return Err(not_a_list()),
        None => None,
    };
    check_order(patch.as_deref().unwrap_or_default(), &order, list)?;
    match (object.get_mut(list.name), patch) {
        (Some(Value::Array(items)), patch) => {
            let mut before = list.identities(items)?;
            let length = before.len();
            let deletes_only = |patch: &Vec<Value>| !patch.iter().any(|item| item[PATCH] == "replace");
            let in_place = patch.as_ref().is_some_and(deletes_only);
            if let Some(patch) = patch
                && let Some(merged) = merge_list(items, patch, list)?
                && in_place
            {
                // Kubernetes merges in place, so an addition that fills a deleted item's room ranks as an old item.
                before = merged;
                before.truncate(length);
            }
            sort(items, &order, &before, list)
        }
        (Some(_), _) => Err(not_a_list()),
        (None, Some(mut items)) => {
            items.retain_mut(is_content);
            sort(&mut items, &order, &[], list)?;
            object.insert(list.name.to_owned(), items.into());
            Ok(())
        }
        (None, None) => Ok(()),
    }
}

/// The patch's items must come in the order that its directive gives.
fn check_order(patch: &[Value], order: &[Value], list: PatchMetadata<'_>) -> MergeResult {
    let mut remaining = order.iter();
    for item in patch.iter().filter(|item| !order.is_empty() && item[PATCH] != "delete") {
        // Kubernetes passes over another directive only while some of the order is left.
        let identity = item.get(PATCH).is_none().then(|| list.identity(item)).transpose()?;
        if !identity.map_or(remaining.len() > 0, |identity| remaining.any(|listed| *listed == identity)) {
            let name = list.name;
            return Err(Mismatched(format!("the order in patch list {name} doesn't match {SET_ORDER}/{name}")));
        }
    }
    Ok(())
}

/// Where each identity first occurs.
fn positions(identities: &[Value]) -> HashMap<&Value, usize> {
    identities.iter().enumerate().rev().map(|(position, identity)| (identity, position)).collect()
}

/// Puts the items named in `order` in that order. Each other item goes ahead of those that it preceded `before`.
fn sort(items: &mut Vec<Value>, order: &[Value], before: &[Value], list: PatchMetadata<'_>) -> MergeResult {
    let (order, before) = (positions(order), positions(before));
    let (mut named, mut others) = (Vec::new(), Vec::new());
    for item in take(items) {
        let identity = list.identity(&item)?;
        let was = before.get(&identity).copied();
        match order.get(&identity) {
            Some(&wanted) => named.push((wanted, was, item)),
            None => others.push((was.unwrap_or(usize::MAX), item)),
        }
    }
    named.order_by_key(|(wanted, ..)| *wanted);
    others.order_by_key(|(was, _)| *was);
    let mut others = others.into_iter().peekable();
    for (_, was, item) in named {
        while let Some((_, other)) = others.next_if(|(other_was, _)| was.is_some_and(|was| *other_was < was)) {
            items.push(other);
        }
        items.push(item);
    }
    items.extend(others.map(|(_, item)| item));
    Ok(())
}
