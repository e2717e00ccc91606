//! Merges a configuration with the live object.

use std::{iter, mem};

use serde_json::Value;

use super::{
    items::{self, Index},
    json::join,
};
use crate::schema::{List, Schema, Shape, TypeId};

pub(super) struct Merged {
    pub(super) object: Value,
    /// An empty or null map or list of the configuration took on live content that it did not send.
    pub(super) filled_a_blank: bool,
}

/// The configuration grows into the result, so only what it lacks is copied from `live`.
pub(super) fn merge(schema: &Schema, live: &Value, mut configuration: Value) -> Merged {
    let mut merger = Merger { schema, filled_a_blank: false };
    merger.value(schema.root(), live, &mut configuration);
    Merged { object: configuration, filled_a_blank: merger.filled_a_blank }
}

struct Merger<'a> {
    schema: &'a Schema,
    filled_a_blank: bool,
}

impl Merger<'_> {
    fn value(&mut self, ty: TypeId, live: &Value, applied: &mut Value) {
        match (self.schema.get(ty).shape(applied), live, &mut *applied) {
            (shape, ..) if shape.is_atomic() => {}
            (Shape::Map(map), Value::Object(live), Value::Object(applied)) if !applied.is_empty() => {
                for (name, live) in live {
                    match applied.get_mut(name) {
                        None => _ = applied.insert(name.clone(), live.clone()),
                        Some(applied) if live.is_object() || live.is_array() => {
                            self.value(map.type_of(name).unwrap_or(TypeId::OPAQUE), live, applied);
                        }
                        Some(_) => {}
                    }
                }
            }
            (Shape::List(list), Value::Array(live), Value::Array(applied)) if !applied.is_empty() => {
                self.list(list, live, applied);
            }
            (Shape::Map(_), Value::Object(entries), _) if !entries.is_empty() => self.fill(live, applied),
            (Shape::List(_), Value::Array(items), _) if !items.is_empty() => self.fill(live, applied),
            _ => {}
        }
    }

    fn fill(&mut self, live: &Value, blank: &mut Value) {
        self.filled_a_blank = true;
        *blank = live.clone();
    }

    fn list(&mut self, list: &List, live: &[Value], applied: &mut Vec<Value>) {
        if items::line_up(self.schema, list, live, applied) {
            return iter::zip(live, applied).for_each(|(live, applied)| self.value(list.item, live, applied));
        }
        let (live_index, applied_index) = (Index::new(self.schema, list, live), Index::new(self.schema, list, applied));
        let mut counterparts = vec![None; live.len()];
        for (_, in_live, in_applied) in join(live_index.groups(), applied_index.groups()) {
            let (Some(in_live), Some([counterpart])) = (in_live, in_applied) else { continue };
            in_live.iter().for_each(|slot| counterparts[slot.position] = Some(counterpart.position));
            // Live items that share a key are replaced, not merged.
            if let [only] = in_live {
                self.value(list.item, &live[only.position], &mut applied[counterpart.position]);
            }
        }
        *applied = interleave(live, &counterparts, mem::take(applied));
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
