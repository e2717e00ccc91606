//! Removes what an applier has stopped sending.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::Value;

use super::{
    Entry, Error, FieldSet,
    cut::{excerpt, remove},
    fields::{Claim, with_declared_parents},
    merge::Merged,
    versions::{VersionedObject, WriteVersions},
};

/// The entries that decide what stays.
#[derive(Clone, Copy)]
pub(super) struct Owners<'a> {
    /// The applier's entry before this apply.
    pub(super) previous: &'a Entry,
    /// Its entry from now on.
    pub(super) current: &'a Entry,
    pub(super) others: &'a [Entry],
}

/// Removes from `merged` what the applier held and nobody holds now.
pub(super) fn prune(versions: WriteVersions<'_>, mut merged: Merged, owners: Owners<'_>) -> Result<Merged, Error> {
    let Owners { previous, current, others } = owners;
    let (schema, home) = (versions.schema, previous.api_version());

    // What is sent again is safe, so as a rule only a small part of the object is in question, or none of it.
    if home == versions.api_version && !merged.filled_a_blank {
        let omitted = previous.fields.difference(&current.fields);
        if omitted.is_empty() {
            return Ok(merged);
        }
        if others.iter().all(|entry| entry.api_version() == home) {
            let in_question =
                with_declared_parents(schema, &omitted).difference(&with_declared_parents(schema, &current.fields));
            let part = versions.current(Cow::Owned(excerpt(schema, &merged.object, &in_question)));
            remove(schema, &mut merged.object, &given_up(versions, &part, owners)?.intersection(&in_question));
            return Ok(Merged { is_live: false, ..merged });
        }
    }

    let mut at_home = versions.convert(versions.current(Cow::Owned(merged.object)), home)?;
    let unwanted = given_up(versions, &at_home, owners)?;
    remove(at_home.schema, at_home.object.to_mut(), &unwanted);
    let object = versions.convert(at_home, versions.api_version)?.object.into_owned();
    Ok(Merged { object, is_live: false, ..merged })
}

/// The fields to remove from `merged`, which is in the version of the applier's previous entry.
///
/// Sets from different versions cannot be compared, so the question is put to the object. It is cut down to what the
/// applier never claimed, and regains what is owned, one version at a time. What the applier held and is still missing
/// then is given up. Declared parents count as held, so they go with their last owned field.
fn given_up(versions: WriteVersions<'_>, merged: &VersionedObject<'_>, owners: Owners<'_>) -> Result<FieldSet, Error> {
    let held = with_declared_parents(merged.schema, owners.previous.fields());
    let mut owned = BTreeMap::<_, Vec<_>>::new();
    for entry in owners.others.iter().chain([owners.current]) {
        owned.entry(entry.api_version()).or_default().push(entry.fields());
    }

    let home = OwnedInVersion::new(merged.borrowed(), &owned.remove(merged.api_version).unwrap_or_default());
    let view =
        |(version, sets): (_, Vec<_>)| Ok(OwnedInVersion::new(versions.convert(merged.borrowed(), version)?, &sets));
    let abroad = owned.into_iter().map(view).collect::<Result<Vec<_>, Error>>()?;

    let mut kept = without(merged, &held);
    if !home.owned.is_empty() {
        kept = home.regain(&kept);
    }
    let mut in_kept = present(&kept);
    // A field comes back only after the item that holds it, which may be owned in a version further down the list.
    // Kubernetes makes one pass in random order. Going on until nothing comes back is the best of its outcomes.
    for _ in 0..abroad.len() {
        for view in &abroad {
            kept = view.regain(&versions.convert(kept, view.whole.api_version)?);
        }
        kept = versions.convert(kept, merged.api_version)?;
        if std::mem::replace(&mut in_kept, present(&kept)) == in_kept {
            break;
        }
    }
    Ok(home.present.intersection(&held).difference(&in_kept))
}

/// The merged object in one version, and what is owned in that version.
struct OwnedInVersion<'a> {
    whole: VersionedObject<'a>,
    present: FieldSet,
    owned: FieldSet,
}

impl<'a> OwnedInVersion<'a> {
    fn new(whole: VersionedObject<'a>, sets: &[&FieldSet]) -> Self {
        Self { present: present(&whole), owned: with_declared_parents(whole.schema, &union_of(sets)), whole }
    }

    /// The part of the whole that is in `kept` or is owned.
    fn regain(&self, kept: &VersionedObject<'_>) -> VersionedObject<'a> {
        without(&self.whole, &self.present.difference(&self.owned).difference(&present(kept)))
    }
}

/// By halves, so that many managers cost little more than their fields.
fn union_of<'a>(sets: &[&'a FieldSet]) -> Cow<'a, FieldSet> {
    match sets {
        [] => Cow::default(),
        [only] => Cow::Borrowed(only),
        _ => {
            let (left, right) = sets.split_at(sets.len() / 2);
            Cow::Owned(union_of(left).union(&union_of(right)))
        }
    }
}

fn present(versioned: &VersionedObject<'_>) -> FieldSet {
    with_declared_parents(versioned.schema, &Claim::of(versioned.schema, &versioned.object).fields)
}

fn without<'a>(versioned: &VersionedObject<'a>, unwanted: &FieldSet) -> VersionedObject<'a> {
    let mut object = Value::clone(&versioned.object);
    remove(versioned.schema, &mut object, unwanted);
    VersionedObject { object: Cow::Owned(object), ..*versioned }
}
