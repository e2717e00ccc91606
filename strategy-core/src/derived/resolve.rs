//! Turns a path of Rust names into wire names, from what a cursor saw.

use std::collections::{BTreeSet, HashSet};

use super::{
    cursor::{Name, Place, Step, Trail},
    probe::{Identity, Shape},
};
use crate::equality::WireStep;

/// Where a declared path lies on the wire.
pub(super) enum Resolved {
    /// Here, in every object.
    At(Vec<WireStep>),
    /// At `paths` in these samples. There are none if the field is absent from all of them, and several if it is
    /// flattened into `parent`.
    InSamples { parent: Vec<WireStep>, paths: Vec<Vec<WireStep>> },
    /// Somewhere inside these, behind custom serialization.
    Within(Vec<Vec<WireStep>>),
}

enum Answer<'a> {
    Named(&'a str),
    Flattened,
    Absent,
    Among(Vec<&'a str>),
    ParentIsOpaque,
}

pub(super) fn resolve(trail: &Trail) -> Resolved {
    resolve_steps(&trail.steps, &trail.places)
}

fn resolve_steps(steps: &[Step], levels: &[Vec<Place>]) -> Resolved {
    let mut path = Vec::new();
    // The places of a flattened field that the path has not yet gone into.
    let mut flattened: Option<&[Place]> = None;
    for (index, step) in steps.iter().enumerate() {
        let (parents, places) = (&levels[index], &levels[index + 1]);
        let answer = match (*step, flattened.take()) {
            (Step::Key(key), _) => {
                path.push(WireStep::Key(key.to_owned()));
                continue;
            }
            (Step::Each, None) => {
                path.push(WireStep::Each);
                continue;
            }
            (Step::Each, Some(maps)) => {
                return under_each_key(path, maps, resolve_steps(&steps[index + 1..], &levels[index + 1..]));
            }
            (Step::Field(Name::Known(name)), _) => Answer::Named(name),
            (Step::Field(Name::Flattened), _) => Answer::Flattened,
            (Step::Field(Name::Ask(rust_name)), _) => ask(parents, places, rust_name),
        };
        match answer {
            Answer::Named(name) => path.push(WireStep::Field(name.to_owned())),
            Answer::Flattened => flattened = Some(places),
            Answer::Absent => return Resolved::InSamples { parent: path, paths: Vec::new() },
            Answer::Among(names) => {
                return Resolved::Within(names.iter().map(|n| joined(&path, n, &[])).collect());
            }
            Answer::ParentIsOpaque => return Resolved::Within(vec![path]),
        }
    }
    match flattened {
        Some(places) => under_each_key(path, places, Resolved::At(Vec::new())),
        None => Resolved::At(path),
    }
}

fn joined(parent: &[WireStep], name: &str, rest: &[WireStep]) -> Vec<WireStep> {
    [parent, &[WireStep::Field(name.to_owned())], rest].concat()
}

fn under_each_key(parent: Vec<WireStep>, flattened: &[Place], rest: Resolved) -> Resolved {
    // In the order that a `Selection` keeps, so that each is added at its end.
    let keys: BTreeSet<_> = flattened.iter().flat_map(|place| place.shape.keys()).map(|key| (key.len(), key)).collect();
    let spread = |rests: &[Vec<WireStep>]| {
        keys.iter().flat_map(|(_, key)| rests.iter().map(|rest| joined(&parent, key, rest))).collect()
    };
    match rest {
        Resolved::At(rest) => Resolved::InSamples { paths: spread(&[rest]), parent },
        Resolved::InSamples { paths, .. } => Resolved::InSamples { paths: spread(&paths), parent },
        Resolved::Within(paths) => Resolved::Within(spread(&paths)),
    }
}

/// The first sample that has the field decides.
fn ask<'a>(parents: &'a [Place], places: &'a [Place], rust_name: &str) -> Answer<'a> {
    let answers = places.iter().filter_map(|place| Some(ask_one(parents.get(place.parent)?, place, rust_name)));
    answers.into_iter().find(|answer| !matches!(answer, Answer::Absent)).unwrap_or(Answer::Absent)
}

/// From the surest sign to the weakest. A name comes late, since the keys of a flattened map are the client's to choose.
fn ask_one<'a>(parent: &'a Place, field: &Place, rust_name: &str) -> Answer<'a> {
    let entries = match &parent.shape {
        Shape::Entries(entries) => entries,
        Shape::Zero => return Answer::Absent,
        Shape::Variant(_) | Shape::Other => return Answer::ParentIsOpaque,
    };
    let names = |matches: &dyn Fn(&str, Identity) -> bool| -> Vec<&'a str> {
        entries.iter().filter(|(name, seen)| matches(name, *seen)).map(|(name, _)| name.as_str()).collect()
    };
    let lies_in = |place: &Place, seen| place.identities.iter().any(|whole| whole.holds(seen));

    let is_field = |name: &str, seen: Identity| {
        field.identities.contains(&seen) || (seen.is_stand_in() && spelt_alike(name, rust_name))
    };
    if let [name, ..] = names(&is_field)[..] {
        return Answer::Named(name);
    }
    let (own_keys, is_some) = (field.shape.keys(), field.identities.len() > 1);
    if !is_some && own_keys.is_empty() && !matches!(field.shape, Shape::Other) {
        return Answer::Absent;
    }
    let parent_keys: HashSet<_> = parent.shape.keys().into_iter().collect();
    if !own_keys.is_empty() && own_keys.iter().all(|key| parent_keys.contains(key)) {
        return Answer::Flattened;
    }
    let renamed_parts = names(&|_, seen| lies_in(field, seen));
    if !renamed_parts.is_empty() {
        return Answer::Among(renamed_parts);
    }
    if matches!(&field.shape, Shape::Entries(own) if own.is_empty()) {
        return Answer::Absent;
    }
    if let [name, ..] = names(&|name, _| spelt_alike(name, rust_name))[..] {
        return Answer::Named(name);
    }
    match names(&|_, seen| seen.is_stand_in()) {
        stand_ins if !stand_ins.is_empty() => Answer::Among(stand_ins),
        // serde was handed a copy of the parent, as by `into`. Otherwise it skips this field.
        _ if !entries.is_empty() && names(&|_, seen| lies_in(parent, seen)).is_empty() => Answer::ParentIsOpaque,
        _ => Answer::Absent,
    }
}

/// Whether a `rename_all` could have made one name from the other.
fn spelt_alike(a: &str, b: &str) -> bool {
    let letters = |name| str::chars(name).filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    letters(a).eq(letters(b))
}
