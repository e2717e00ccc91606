//! The names that a definition asks for, and whether it gets them.

use std::collections::HashSet;
use std::slice;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::approval;
use super::edit::{report_condition, set};
use super::errors::Errors;
use crate::FieldPath;
use crate::crd::invariants::{check_kind, check_label};
use crate::json::{has_condition, items, text};

const RESOURCE_NAMES: &[&str] = &["plural", "singular", "shortNames"];
const KIND_NAMES: &[&str] = &["kind", "listKind"];

/// Checks the form of the names that are given.
pub(super) fn check(names: &Value, path: &FieldPath, errors: &mut Errors) {
    for key in ["plural", "singular", "kind", "listKind"].into_iter().filter(|key| !text(&names[key]).is_empty()) {
        let check = if KIND_NAMES.contains(&key) { check_kind } else { check_label };
        errors.unless_well_formed(path.field(key), &names[key], check);
    }
    for key in ["shortNames", "categories"] {
        for (index, name) in items(&names[key]).iter().enumerate() {
            errors.unless_well_formed(path.field(key).index(index), name, check_label);
        }
    }
    if !text(&names["kind"]).is_empty() && names["kind"] == names["listKind"] {
        errors.invalid(path.field("listKind"), &names["listKind"], "kind and listKind may not be the same");
    }
}

/// Writes `acceptedNames` and the conditions as Kubernetes' controllers do, and tells whether the kind is served.
///
/// A name that one of `others` in the same group has is refused. A kind that is served stays so under its old names.
pub(crate) fn establish(crd: &mut Value, others: &[&Value], now: Timestamp) -> bool {
    let is_rival = |other: &&&Value| {
        other["spec"]["group"] == crd["spec"]["group"] && other["metadata"]["name"] != crd["metadata"]["name"]
    };
    let rivals: Vec<_> = others.iter().filter(is_rival).map(|other| &other["status"]["acceptedNames"]).collect();
    let mut accepted = json!({"plural": "", "kind": ""});
    let mut conflict = None;
    for (key, namespace, reason) in [
        ("plural", RESOURCE_NAMES, "PluralConflict"),
        ("singular", RESOURCE_NAMES, "SingularConflict"),
        ("shortNames", RESOURCE_NAMES, "ShortNamesConflict"),
        ("kind", KIND_NAMES, "KindConflict"),
        ("listKind", KIND_NAMES, "ListKindConflict"),
        ("categories", &[], ""),
    ] {
        let (wanted, held) = (&crd["spec"]["names"][key], &crd["status"]["acceptedNames"][key]);
        let mut theirs: HashSet<_> =
            rivals.iter().flat_map(|names| namespace.iter().flat_map(|key| each(&names[key]))).collect();
        each(held).iter().for_each(|name| _ = theirs.remove(name));
        let taken = each(wanted).iter().find(|name| theirs.contains(name));
        conflict = taken.map(|name| (reason, format!("{name} is already in use"))).or(conflict);
        let granted = if taken.is_some() { held } else { wanted };
        if !granted.is_null() {
            accepted[key] = granted.clone();
        }
    }
    set(crd, "/status/acceptedNames", accepted);

    let established = conflict.is_none() || is_established(crd);
    let (reason, message) = conflict.as_ref().map_or(("NoConflicts", "no conflicts found"), |(r, m)| (r, m));
    report_condition(crd, "NamesAccepted", conflict.is_none(), reason, message, now);
    if established {
        report_condition(crd, "Established", true, "InitialNamesAccepted", "the initial names have been accepted", now);
    } else {
        report_condition(crd, "Established", false, "NotAccepted", "not all names are accepted", now);
    }
    approval::report(crd, now);
    established
}

pub(super) fn is_established(crd: &Value) -> bool {
    has_condition(crd, "Established")
}

/// A name, or the names in a list.
fn each(names: &Value) -> &[Value] {
    if names.is_string() { slice::from_ref(names) } else { items(names) }
}
