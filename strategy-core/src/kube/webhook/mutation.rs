//! The patch that does to a request's JSON what the strategy does to its Rust value.

use std::collections::BTreeSet;

use json_patch::{Patch, PatchOperation};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ReviewedWrite, to_json};
use crate::lifecycle::{Rules, Static, ratchet};
use crate::order::InsertAll;
use crate::overlay::fit::TypedWrite;
use crate::overlay::{self, JsonEdit, copy};
use crate::{Dropped, Error, StatusRules, Strategy};

/// `S` is the strategy of the subresource that is written.
pub(super) fn patch<S: Strategy<Object: Serialize + DeserializeOwned>>(
    write: &ReviewedWrite,
    status: Option<StatusRules>,
    TypedWrite { mut new, old, .. }: TypedWrite<S::Object>,
) -> Result<(Patch, Vec<Dropped>), Error> {
    let before = to_json(&new)?;
    let dropped = Static::<S>::RULES.prepare(&mut new, old.as_ref(), &write.cx);
    let mut prepared = to_json(&new)?;
    if let Some(old) = old.filter(|old| !S::check_immutable(&new, old).is_empty()) {
        spare_immutable_fields::<S>(&mut prepared, &before, &old, write)?;
    }
    let (mut after, status_from) =
        if write.is_status { (before.clone(), &prepared) } else { (prepared.clone(), &before) };
    copy(&mut after, &before, &["metadata", "generation"]);
    if let Some(status) = status {
        copy(&mut after, status_from, status.path);
    }
    let stored = write.old.as_ref().unwrap_or(&Value::Null);
    let mut changed = write.new.clone();
    overlay::carry(&mut changed, JsonEdit { before: &before, after: &after, stored }, &dropped);
    Ok((json_patch::diff(&write.new, &changed), dropped))
}

/// Undoes what the hooks would do to an immutable field on any write, such as a default that the stored object lacks.
/// The rule in the CRD cannot tell that from the writer's change, and would refuse every write.
fn spare_immutable_fields<S: Strategy<Object: Serialize + DeserializeOwned>>(
    prepared: &mut Value,
    before: &Value,
    old: &S::Object,
    write: &ReviewedWrite,
) -> Result<(), Error> {
    let Some(rewritten) = ratchet::rewritten::<S>(old, &write.cx) else { return Ok(()) };
    let stored = to_json(old)?;
    let hooks = json_patch::diff(&stored, &to_json(&rewritten)?);
    let changes_immutable = |field: &String| {
        let of_field = Vec::from_iter(hooks.iter().filter(|change| field_of(change) == *field).cloned());
        let mut tried = stored.clone();
        json_patch::patch(&mut tried, &of_field).is_ok()
            && serde_json::from_value(tried).is_ok_and(|tried| !S::check_immutable(&tried, old).is_empty())
    };
    let mut fields: BTreeSet<_> = hooks.iter().map(field_of).insert_all();
    fields.retain(changes_immutable);
    let mut undo = json_patch::diff(prepared, before).0;
    undo.retain(|change| fields.contains(&field_of(change)));
    // A patch that fails changes nothing, and validation has the last word.
    let _ = json_patch::patch(prepared, &undo);
    Ok(())
}

/// The path of a change without its indices, so that a field costs one trial however many items have it.
fn field_of(change: &PatchOperation) -> String {
    change.path().as_str().split('/').filter(|step| step.parse::<usize>().is_err()).collect::<Vec<_>>().join("/")
}
