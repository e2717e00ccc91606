//! Names that differ between undisturbed runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::history::{History, Life};
use crate::order::InsertAll;

/// The names that the cluster or a controller draws by chance, by collection.
pub(super) struct RandomNames {
    fixed: HashMap<String, BTreeSet<String>>,
    prefixes: HashMap<String, BTreeSet<String>>,
}

impl RandomNames {
    pub fn learn(runs: &[&History]) -> Self {
        let mut seen = BTreeMap::<(&str, &str), BTreeSet<usize>>::new();
        for (run, life) in runs.iter().enumerate().flat_map(|(run, it)| it.lives.iter().map(move |life| (run, life))) {
            seen.entry((life.collection(), &life.target.name)).or_default().insert(run);
        }
        let (fixed, drawn): (Vec<_>, Vec<_>) = seen.into_iter().partition(|(_, seen_in)| seen_in.len() == runs.len());
        let mut names = Self { fixed: HashMap::new(), prefixes: HashMap::new() };
        for ((collection, name), _) in fixed {
            names.fixed.entry(collection.to_owned()).or_default().insert(name.to_owned());
        }
        for ((collection, name), _) in &drawn {
            // The longest run of whole words with which every run has drawn a name.
            let is_shared = |prefix: &&str| {
                let alike = drawn.iter().filter(|((other, name), _)| other == collection && name.starts_with(prefix));
                alike.flat_map(|(_, seen_in)| seen_in).insert_all::<BTreeSet<_>>().len() == runs.len()
            };
            let prefix = name.rmatch_indices(['-', '.']).map(|(at, _)| &name[..=at]).chain([""]).find(is_shared);
            names.prefixes.entry((*collection).to_owned()).or_default().extend(prefix.map(str::to_owned));
        }
        names
    }

    /// `web-*`, if the name is random.
    pub fn alias(&self, life: &Life) -> Option<String> {
        let name = &life.target.name;
        if self.fixed.get(life.collection()).is_some_and(|fixed| fixed.contains(name)) {
            return None;
        }
        let mut learnt = self.prefixes.get(life.collection()).into_iter().flatten();
        let prefix = learnt.rfind(|prefix| name.starts_with(*prefix));
        Some(format!("{}*", prefix.or(Some(&life.prefix).filter(|prefix| !prefix.is_empty()))?))
    }
}
