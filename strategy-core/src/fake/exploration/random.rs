//! Fields that differ between undisturbed runs, and so say nothing about a disturbed one.

use serde_json::Value;

use super::state::{Key, State};
use crate::FieldPath;
use crate::fake::log::differences;

/// A shorter text may be part of another by chance.
const SHORTEST_COPY: usize = 4;

/// A field whose value is random.
pub(super) struct RandomField {
    pub key: Key,
    pub path: FieldPath,
    pointer: String,
    /// The bytes at its start and its end that are the same in each run.
    margins: (usize, usize),
}

impl RandomField {
    pub fn value<'a>(&self, state: &'a State) -> Option<&'a Value> {
        state.get(&self.key)?.value.pointer(&self.pointer)
    }

    pub fn covers(&self, key: &Key, pointer: &str) -> bool {
        let rest = pointer.strip_prefix(&self.pointer);
        self.key == *key && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Whether `other` holds a copy of the random part of this one. `None` if either is not there.
    pub fn is_copied_to(&self, other: &Self, state: &State) -> Option<bool> {
        let (text, (start, end)) = (as_text(self.value(state)?), self.margins);
        let random = text.get(start..text.len().checked_sub(end)?).filter(|random| random.len() >= SHORTEST_COPY)?;
        Some(as_text(other.value(state)?).contains(random))
    }
}

/// `states` are those of the undisturbed runs after one step.
pub(super) fn fields(states: &[State]) -> Vec<RandomField> {
    let Some((first, others)) = states.split_first() else { return Vec::new() };
    let mut fields = Vec::<RandomField>::new();
    for (key, object) in first {
        let others = others.iter().filter_map(|state| state.get(key));
        for difference in others.flat_map(|other| differences(&object.value, &other.value)) {
            // A field that one run lacks may be a random key of a map.
            let difference =
                if difference.old.and(difference.new).is_some() { difference } else { difference.parent() };
            let pointer = difference.pointer();
            if !fields.iter().any(|field| field.covers(key, &pointer)) {
                let field = RandomField { key: key.clone(), path: difference.path(), pointer, margins: (0, 0) };
                let texts: Vec<_> = states.iter().filter_map(|state| field.value(state)).map(as_text).collect();
                fields.push(RandomField { margins: margins(&texts), ..field });
            }
        }
    }
    fields
}

/// They end at a sign, since letters and digits next to the random part may agree by chance.
fn margins(texts: &[String]) -> (usize, usize) {
    fn shared(a: impl Iterator<Item = u8>, b: impl Iterator<Item = u8>) -> usize {
        let same = a.zip(b).take_while(|(a, b)| a == b).zip(1..);
        same.filter(|((byte, _), _)| byte.is_ascii() && !byte.is_ascii_alphanumeric()).last().map_or(0, |(_, at)| at)
    }
    let starts = texts.windows(2).map(|pair| shared(pair[0].bytes(), pair[1].bytes()));
    let ends = texts.windows(2).map(|pair| shared(pair[0].bytes().rev(), pair[1].bytes().rev()));
    (starts.min().unwrap_or(0), ends.min().unwrap_or(0))
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
