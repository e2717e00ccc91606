//! Merges a configuration with the live object.

use std::{iter, mem};

use serde_json::Value;

use super::{
    items::{self, Index},
    json::{JsonMap, join},
};
use crate::schema::{ListSchema, Schema, Struct, TypeId, ValueSchema};

pub(super) struct Merged {
    pub(super) object: Value,
    /// The object is known to be exactly the live one, as after most applies of a controller.
    pub(super) is_live: bool,
    /// An empty or null map or list of the configuration took on live content that it did not send.
    pub(super) filled_a_blank: bool,
}

/// The configuration grows into the result, so only what it lacks is copied from `live`.
pub(super) fn merge(schema: &Schema, live: &Value, mut configuration: Value) -> Merged {
    let mut merger = Merger { schema, is_live: true, filled_a_blank: false };
    merger.value(schema.root(), live, &mut configuration);
    Merged { object: configuration, is_live: merger.is_live, filled_a_blank: merger.filled_a_blank }
}

struct Merger<'a> {
    schema: &'a Schema,
    is_live: bool,
    filled_a_blank: bool,
}

impl Merger<'_> {
    fn value(&mut self, ty: TypeId, live: &Value, applied: &mut Value) {
        match (self.schema.get(ty).shape(applied), live, &mut *applied) {
            (shape, ..) if shape.is_atomic() => self.replace(live, applied),
            (ValueSchema::Map(map), Value::Object(live), Value::Object(applied)) if !applied.is_empty() => {
                self.map(map, live, applied);
            }
            (ValueSchema::List(list), Value::Array(live), Value::Array(applied)) if !applied.is_empty() => {
                self.list(list, live, applied);
            }
            (ValueSchema::Map(_), Value::Object(entries), _) if !entries.is_empty() => self.fill(live, applied),
            (ValueSchema::List(_), Value::Array(items), _) if !items.is_empty() => self.fill(live, applied),
            _ => self.replace(live, applied),
        }
    }

    fn replace(&mut self, live: &Value, applied: &Value) {
        self.is_live = self.is_live && live == applied;
    }

    fn fill(&mut self, live: &Value, blank: &mut Value) {
        self.filled_a_blank = true;
        *blank = live.clone();
    }

    fn map(&mut self, map: &Struct, live: &JsonMap, applied: &mut JsonMap) {
        let mut entry = |name: &str, live: &Value, applied: &mut Value| match live {
            Value::Object(_) | Value::Array(_) => {
                self.value(map.type_of(name).unwrap_or(TypeId::OPAQUE), live, applied)
            }
            _ => self.replace(live, applied),
        };
        // As long as both have the same keys, none needs looking up.
        let mut unread = live.iter().peekable();
        for (name, applied) in applied.iter_mut() {
            let Some((_, live)) = unread.next_if(|(other, _)| *other == name) else { break };
            entry(name, live, applied);
        }
        for (name, live) in unread {
            match applied.get_mut(name) {
                Some(applied) => entry(name, live, applied),
                None => _ = applied.insert(name.clone(), live.clone()),
            }
        }
        self.is_live &= applied.len() == live.len();
    }

    fn list(&mut self, list: &ListSchema, live: &[Value], applied: &mut Vec<Value>) {
        if live == applied {
            return;
        }
        if items::line_up(self.schema, list, live, applied) {
            return iter::zip(live, applied).for_each(|(live, applied)| self.value(list.item, live, applied));
        }
        let (live_index, applied_index) = (Index::new(self.schema, list, live), Index::new(self.schema, list, applied));
        let (mut counterparts, mut sources) = (vec![None; live.len()], vec![None; applied.len()]);
        for (_, in_live, in_applied) in join(live_index.groups(), applied_index.groups()) {
            let (Some(in_live), Some([counterpart])) = (in_live, in_applied) else { continue };
            in_live.iter().for_each(|slot| counterparts[slot.position] = Some(counterpart.position));
            // Live items that share a key are replaced, not merged.
            if let [only] = in_live {
                sources[counterpart.position] = Some(&live[only.position]);
            }
        }
        for (source, applied) in iter::zip(sources, applied.iter_mut()) {
            if let Some(live) = source {
                self.value(list.item, live, applied);
            }
        }
        *applied = interleave(live, &counterparts, mem::take(applied));
        self.is_live = self.is_live && live == applied;
    }
}

/// Places the items that only the live list has among the applied ones, which keep their order.
///
/// `counterparts` gives each live item's position in `applied`. The live list is read once. Before each applied item
/// it is read up to the next item that both lists have, passing over shared items that come too early.
fn interleave(live: &[Value], counterparts: &[Option<usize>], applied: Vec<Value>) -> Vec<Value> {
    let mut is_shared = vec![false; applied.len()];
    counterparts.iter().flatten().for_each(|&position| is_shared[position] = true);
    let mut shared = (0..applied.len()).filter(|&position| is_shared[position]).peekable();

    let mut merged = Vec::with_capacity(live.len() + applied.len());
    let mut unread = iter::zip(live, counterparts.iter().copied()).peekable();
    for (position, item) in applied.into_iter().enumerate() {
        let next_shared = shared.peek().copied();
        while let Some((live, counterpart)) = unread.next_if(|(_, other)| other.is_none() || *other != next_shared) {
            match counterpart {
                None => merged.push(live.clone()),
                Some(_) if next_shared.is_none() => break,
                Some(_) => {}
            }
        }
        if shared.next_if_eq(&position).is_some() {
            unread.next();
        }
        merged.push(item);
    }
    merged.extend(unread.filter(|(_, counterpart)| counterpart.is_none()).map(|(live, _)| live.clone()));
    merged
}
