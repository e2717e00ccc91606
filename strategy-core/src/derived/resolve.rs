//! Turns the steps of a recording into wire names. Serde is asked only about types that do not derive `Strategy`.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::names::spelt_alike;
use super::probe::{Identity, Shape};
use super::recording::{Name, RecordedStep, Recording, Sample};
use crate::equality::WireStep;
use crate::order::InsertAll;
use crate::rules::Content;

/// Where some steps lead on the wire.
pub(super) struct Resolved {
    /// None if the field is absent from all samples, and several if it is flattened.
    pub(super) paths: Vec<Vec<WireStep>>,
    pub(super) certainty: Certainty,
}

#[derive(PartialEq)]
pub(super) enum Certainty {
    /// That holds for every object.
    Always,
    /// That holds for these samples. The field lies in the struct at this path.
    InSamples(Vec<WireStep>),
    /// The field is somewhere inside the paths, behind custom serialization.
    Within,
    /// A sample has a value for a field of the struct at this path, and serde did not write it.
    NeverWritten(Vec<WireStep>),
}

/// What stands for a flattened field at the end of the steps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flattened {
    ItsKeys,
    ItsHolder,
}

enum SerdeName<'a> {
    Named(&'a str),
    Flattened,
    Absent,
    Skipped,
    Among(Vec<&'a str>),
    ParentIsOpaque,
}

impl Recording {
    pub(super) fn resolve(&self, steps: Range<usize>, end: Flattened) -> Resolved {
        let levels = self.samples.get(steps.start..).unwrap_or_default();
        resolve(self.steps.get(steps).unwrap_or_default(), levels, end)
    }

    /// The path of each list and set that the recording steps into.
    pub(super) fn lists(&self) -> impl Iterator<Item = (Vec<WireStep>, Content)> {
        let lists = self.steps.iter().enumerate().filter_map(|(index, step)| match step {
            RecordedStep::Each(content) if *content != Content::Map => Some((index, *content)),
            _ => None,
        });
        lists.flat_map(|(index, content)| {
            self.resolve(0..index, Flattened::ItsHolder).paths.into_iter().map(move |path| (path, content))
        })
    }

    /// The path of one sample at the end of a link, with its index or key in place of each `[..]`.
    pub(super) fn path_of(&self, mut index: usize) -> Option<Vec<WireStep>> {
        let mut path = Vec::new();
        for (level, step) in self.steps.iter().enumerate().rev() {
            let sample = self.samples.get(level + 1)?.get(index)?;
            index = sample.parent;
            path.extend(match (step, &self.samples.get(level)?.get(index)?.shape) {
                (RecordedStep::Each(Content::Map), Shape::Entries { written, .. }) => {
                    Some(WireStep::Key(written.get(sample.position)?.0.clone()))
                }
                (RecordedStep::Each(_), _) => Some(WireStep::Key(sample.position.to_string())),
                (step, _) => resolve(&[*step], &[], Flattened::ItsHolder).paths.concat().pop(),
            });
        }
        path.reverse();
        Some(path)
    }

    /// For people to read. A name that serde has not told is taken to follow Kubernetes' convention.
    pub(super) fn guess(&self, steps: Range<usize>) -> Vec<WireStep> {
        let guess = |step: &RecordedStep| match *step {
            RecordedStep::Field(Name::Ask(name)) => Some(WireStep::Field(camel_case(name))),
            step => resolve(&[step], &[], Flattened::ItsHolder).paths.concat().pop(),
        };
        match self.resolve(steps.clone(), Flattened::ItsKeys) {
            Resolved { mut paths, certainty: Certainty::Always } => paths.pop().unwrap_or_default(),
            _ => self.steps.get(steps).unwrap_or_default().iter().filter_map(guess).collect(),
        }
    }
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |mut name, word| {
        let mut letters = word.chars();
        name.extend(letters.next().map(|letter| letter.to_ascii_uppercase()).into_iter().chain(letters));
        name
    })
}

fn resolve(steps: &[RecordedStep], levels: &[Vec<Sample>], end: Flattened) -> Resolved {
    let level = |index: usize| levels.get(index).map_or(&[][..], Vec::as_slice);
    let (mut path, mut certainty) = (Vec::new(), Certainty::Always);
    // The samples of a flattened field that the path has not yet gone into.
    let mut flattened: Option<&[Sample]> = None;
    for (index, step) in steps.iter().enumerate() {
        let (parents, samples) = (level(index), level(index + 1));
        let (wire_step, answer) = match (*step, flattened) {
            (RecordedStep::Each(_), Some(maps)) => {
                let rest = resolve(&steps[index + 1..], levels.get(index + 1..).unwrap_or_default(), end);
                return under_each_key(path, maps, rest);
            }
            (RecordedStep::Each(_), None) => (Some(WireStep::Each), None),
            (RecordedStep::Key(key), _) => (Some(WireStep::Key(key.to_owned())), None),
            (RecordedStep::Field(Name::Position(index)), _) => (Some(WireStep::Key(index.to_string())), None),
            (RecordedStep::Field(Name::Transparent), _) => (None, None),
            (RecordedStep::Field(Name::Target), _) => {
                if samples.is_empty() {
                    certainty = Certainty::InSamples(path.clone());
                }
                (None, target(parents, samples).map(SerdeName::Named))
            }
            (RecordedStep::Field(Name::Known(name)), _) => (None, Some(SerdeName::Named(name))),
            (RecordedStep::Field(Name::Flattened), _) => (None, Some(SerdeName::Flattened)),
            (RecordedStep::Field(Name::Skipped), _) => (None, Some(SerdeName::Skipped)),
            (RecordedStep::Field(Name::Ask(rust_name)), _) => (None, Some(ask(parents, samples, rust_name))),
        };
        flattened = flattened.filter(|_| wire_step.is_none() && answer.is_none());
        path.extend(wire_step);
        let (paths, certainty) = match answer {
            None => continue,
            Some(SerdeName::Named(name)) => {
                path.push(WireStep::Field(name.to_owned()));
                continue;
            }
            Some(SerdeName::Flattened) => {
                flattened = Some(samples);
                continue;
            }
            Some(SerdeName::Absent) => (Vec::new(), Certainty::InSamples(path)),
            Some(SerdeName::Skipped) => (Vec::new(), Certainty::NeverWritten(path)),
            Some(SerdeName::Among(names)) => {
                (names.iter().map(|it| joined(&path, it, &[])).collect(), Certainty::Within)
            }
            Some(SerdeName::ParentIsOpaque) => (vec![path], Certainty::Within),
        };
        return Resolved { paths, certainty };
    }
    match flattened.filter(|_| end == Flattened::ItsKeys) {
        Some(samples) => under_each_key(path, samples, Resolved { paths: vec![Vec::new()], certainty }),
        None => Resolved { paths: vec![path], certainty },
    }
}

fn joined(parent: &[WireStep], name: &str, rest: &[WireStep]) -> Vec<WireStep> {
    [parent, &[WireStep::Field(name.to_owned())], rest].concat()
}

fn under_each_key(parent: Vec<WireStep>, flattened: &[Sample], rest: Resolved) -> Resolved {
    // In the order that a `Selection` keeps, so that each is added at its end.
    let keys: BTreeSet<_> = flattened.iter().flat_map(|it| it.shape.keys()).map(|key| (key.len(), key)).insert_all();
    let paths = keys.iter().flat_map(|(_, key)| rest.paths.iter().map(|rest| joined(&parent, key, rest))).collect();
    let certainty = match rest.certainty {
        Certainty::Always | Certainty::InSamples(_) => Certainty::InSamples(parent),
        Certainty::Within => Certainty::Within,
        Certainty::NeverWritten(_) => Certainty::NeverWritten(parent),
    };
    Resolved { paths, certainty }
}

/// The field that a struct dereferences to. A newtype has none on the wire.
fn target<'a>(parents: &'a [Sample], samples: &[Sample]) -> Option<&'a str> {
    samples.iter().find_map(|sample| {
        let Shape::Entries { written, skipped: Some(_) } = &parents.get(sample.parent)?.shape else { return None };
        written.iter().find(|(_, seen)| sample.identities.contains(seen)).map(|(name, _)| name.as_str())
    })
}

/// The first sample that has the field decides.
fn ask<'a>(parents: &'a [Sample], samples: &'a [Sample], rust_name: &str) -> SerdeName<'a> {
    let mut unwritten = SerdeName::Absent;
    for answer in samples.iter().filter_map(|sample| Some(ask_one(parents.get(sample.parent)?, sample, rust_name))) {
        match answer {
            SerdeName::Absent => {}
            SerdeName::Skipped => unwritten = answer,
            found => return found,
        }
    }
    unwritten
}

/// From the surest sign to the weakest. A name comes late, since the keys of a flattened map are the client's to choose.
fn ask_one<'a>(parent: &'a Sample, field: &Sample, rust_name: &str) -> SerdeName<'a> {
    let (entries, skipped) = match &parent.shape {
        Shape::Entries { written, skipped } => (written, skipped),
        Shape::Zero => return SerdeName::Absent,
        Shape::Variant(_) | Shape::Other => return SerdeName::ParentIsOpaque,
    };
    let names = |matches: &dyn Fn(&str, Identity) -> bool| -> Vec<&'a str> {
        entries.iter().filter(|(name, seen)| matches(name, *seen)).map(|(name, _)| name.as_str()).collect()
    };
    let lies_in = |sample: &Sample, seen| sample.identities.iter().any(|whole| whole.holds(seen));

    let is_field = |name: &str, seen: Identity| {
        field.identities.contains(&seen) || (seen.is_stand_in() && spelt_alike(name, rust_name))
    };
    if let [name, ..] = names(&is_field)[..] {
        return SerdeName::Named(name);
    }
    let (own_keys, is_some) = (field.shape.keys(), field.identities.len() > 1);
    if !is_some && own_keys.is_empty() && !matches!(field.shape, Shape::Other) {
        return SerdeName::Absent;
    }
    let parent_keys: HashSet<_> = parent.shape.keys().into_iter().collect();
    if !own_keys.is_empty() && own_keys.iter().all(|key| parent_keys.contains(key)) {
        return SerdeName::Flattened;
    }
    let renamed_parts = names(&|_, seen| lies_in(field, seen));
    if !renamed_parts.is_empty() {
        return SerdeName::Among(renamed_parts);
    }
    if matches!(&field.shape, Shape::Entries { written: own, .. } if own.is_empty()) {
        return SerdeName::Absent;
    }
    if let [name, ..] = names(&|name, _| spelt_alike(name, rust_name))[..] {
        return SerdeName::Named(name);
    }
    match names(&|_, seen| seen.is_stand_in()) {
        stand_ins if !stand_ins.is_empty() => SerdeName::Among(stand_ins),
        // serde was handed a copy of the parent, as by `into`.
        _ if !entries.is_empty() && names(&|_, seen| lies_in(parent, seen)).is_empty() => SerdeName::ParentIsOpaque,
        // Of a field that it leaves out only for this value, serde gives notice.
        _ if skipped.as_ref().is_some_and(|all| !all.iter().any(|name| spelt_alike(name, rust_name))) => {
            SerdeName::Skipped
        }
        _ => SerdeName::Absent,
    }
}
