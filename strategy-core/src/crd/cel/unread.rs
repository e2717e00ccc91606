//! Puts the fields that an expression never names out of the interpreter's reach.
//!
//! The interpreter copies every list that it loops over and every item that it visits, and the meter charges for that.
//! Kubernetes copies nothing. So the fields that cannot be read go into one opaque value, which is shared.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube_cel::cel::Value;
use kube_cel::cel::common::ast::{Expr, IdedExpr, LiteralValue};
use kube_cel::cel::objects::{Key, Map, Opaque};

use super::loops::is_loop;
use super::meter;
use super::tree::operands;
use crate::crd::node::Node;

/// The names of the fields that an expression may read.
///
/// `None` if nothing is to be hidden: without a loop little is copied, and `dyn` opens a struct as a map.
pub(super) fn named_fields(tree: &mut IdedExpr) -> Option<HashSet<String>> {
    let (mut named, mut has_loop, mut pending) = (HashSet::new(), false, vec![tree]);
    while let Some(tree) = pending.pop() {
        match &tree.expr {
            Expr::Call(call) if call.func_name == "dyn" => return None,
            Expr::Call(call) => has_loop |= is_loop(call),
            Expr::Select(select) => drop(named.insert(select.field.clone())),
            // The field of `a.?b` is a literal.
            Expr::Literal(LiteralValue::String(text)) => drop(named.insert(text.inner().to_owned())),
            _ => {}
        }
        pending.extend(operands(tree));
    }
    has_loop.then_some(named)
}

/// `visited` counts the work.
pub(super) fn hide_others(named: &HashSet<String>, node: &Node, value: &Value, visited: &mut u64) -> Value {
    *visited += 1;
    match (value, node.items.as_deref()) {
        (Value::List(items), Some(item)) => {
            Value::List(Arc::new(items.iter().map(|value| hide_others(named, item, value, visited)).collect()))
        }
        (Value::Map(map), _) if node.entries().is_some() || node.is_struct() => {
            let (mut shown, mut hidden) = (HashMap::new(), HashMap::new());
            for (key, value) in map.map.iter() {
                let Key::String(name) = key else { continue };
                if node.is_struct() && !named.contains(name.as_str()) {
                    *visited += 1;
                    hidden.insert(key.clone(), value.clone());
                } else {
                    let child = node.child(name).or_else(|| node.escaped_property(name));
                    let value = child.map_or_else(|| value.clone(), |it| hide_others(named, it, value, visited));
                    shown.insert(key.clone(), value);
                }
            }
            if !hidden.is_empty() {
                let hidden = Hidden(Value::Map(Map { map: Arc::new(hidden) }));
                shown.insert("@".into(), Value::Opaque(Arc::new(hidden)));
            }
            Value::Map(Map { map: Arc::new(shown) })
        }
        _ => value.clone(),
    }
}

/// Fields that count only when two structs are compared.
#[derive(Debug)]
struct Hidden(Value);

impl PartialEq for Hidden {
    fn eq(&self, other: &Self) -> bool {
        meter::charge_for_copying(&self.0).is_ok() && self.0 == other.0
    }
}

impl Eq for Hidden {}

impl Opaque for Hidden {
    fn runtime_type_name(&self) -> &str {
        "hidden"
    }
}
