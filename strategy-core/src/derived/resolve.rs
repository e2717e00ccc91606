//! Turns a path of Rust names into wire names, from what a cursor saw.

use std::collections::{BTreeSet, HashSet};

use super::{
    cursor::{Name, Place, Step, Trail},
    probe::Shape,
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
    AmongStandIns(Vec<&'a str>),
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
            Answer::AmongStandIns(names) => {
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
    let keys: BTreeSet<_> = flattened.iter().flat_map(|place| place.shape.keys()).collect();
    let spread = |rests: &[Vec<WireStep>]| {
        keys.iter().flat_map(|key| rests.iter().map(|rest| joined(&parent, key, rest))).collect()
    };
    match rest {
        Resolved::At(rest) => Resolved::InSamples { paths: spread(&[rest]), parent },
        Resolved::InSamples { paths, .. } => Resolved::InSamples { paths: spread(&paths), parent },
        Resolved::Within(paths) => Resolved::Within(spread(&paths)),
    }
}

/// The first sample that has the field decides.
fn ask<'a>(parents: &'a [Place], places: &'a [Place], rust_name: &str) -> Answer<'a> {
    let answers = places.iter().filter_map(|place| Some(ask_one(&parents.get(place.parent)?.shape, place, rust_name)));
    answers.into_iter().find(|answer| !matches!(answer, Answer::Absent)).unwrap_or(Answer::Absent)
}

fn ask_one<'a>(parent: &'a Shape, field: &Place, rust_name: &str) -> Answer<'a> {
    let entries = match parent {
        Shape::Entries(entries) => entries,
        Shape::Zero => return Answer::Absent,
        Shape::Variant(_) | Shape::Other => return Answer::ParentIsOpaque,
    };
    let is_zero = matches!(field.shape, Shape::Zero);
    let by_address = entries.iter().find(|(_, identity)| field.identities.contains(identity));
    let by_name =
        || entries.iter().find(|(name, seen)| (seen.is_stand_in() || !is_zero) && spelt_alike(name, rust_name));
    if let Some((name, _)) = by_address.or_else(by_name) {
        return Answer::Named(name);
    }
    if is_zero {
        return Answer::Absent;
    }
    let (own_keys, parent_keys): (_, HashSet<_>) = (field.shape.keys(), parent.keys().into_iter().collect());
    if !own_keys.is_empty() && own_keys.iter().all(|key| parent_keys.contains(key)) {
        return Answer::Flattened;
    }
    let stand_ins: Vec<_> = entries.iter().filter(|(_, seen)| seen.is_stand_in()).map(|(name, _)| &**name).collect();
    if stand_ins.is_empty() { Answer::Absent } else { Answer::AmongStandIns(stand_ins) }
}

/// Whether a `rename_all` could have made one name from the other.
fn spelt_alike(a: &str, b: &str) -> bool {
    let letters = |name| str::chars(name).filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    letters(a).eq(letters(b))
}
