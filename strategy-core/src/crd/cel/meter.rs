//! A budget for evaluation, which the interpreter does not have.
//!
//! Calls that charge for work are written into the syntax tree. A unit is one step of a loop, or about ten bytes or
//! four values made, which is near what Kubernetes charges. Reading costs half of that, since Kubernetes charges for
//! only one side of a comparison.

use std::cell::Cell;
use std::mem;

use kube_cel::cel::common::ast::{Expr, IdedExpr, LiteralValue, operators};
use kube_cel::cel::common::types::{CelList, CelMap};
use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::{Context, ExecutionError, FunctionContext, ResolveResult, Value};

use super::loops::is_loop;
use super::tree::{call, literal, operands, variable};
use crate::crd::url::Url;

const WEIGH: &str = "@weigh";
const WEIGH_READ: &str = "@weighRead";
const WEIGH_RANGE: &str = "@weighRange";
const PREPAY: &str = "@prepay";

/// `size` of a list or a map, and `in` on a map. Neither copies it.
pub(super) const COUNT: &str = "@count";
pub(super) const HAS_KEY: &str = "@hasKey";

/// `+`, whose result may be large.
pub(super) const ADD: &str = "@add";

/// Functions whose work is not linear in their operands.
const COSTLY: [&str; 5] = ["replace", "join", "sets.contains", "sets.equivalent", "sets.intersects"];

const BYTES_PER_UNIT: usize = 10;
const BYTES_PER_VALUE: usize = 3;
pub(super) const VALUES_PER_UNIT: u64 = 4;

/// A copy that only the interpreter needs is charged no more than keeps it from running long.
const COPIED_BYTES_PER_UNIT: usize = 8 * BYTES_PER_UNIT;

thread_local! {
    /// What the running evaluation may still spend, or `None` once it has overspent.
    static BALANCE: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Runs `evaluate`, and returns its cost too if that is within `budget`.
pub(super) fn with_budget<T>(budget: u64, evaluate: impl FnOnce() -> T) -> (T, Option<u64>) {
    BALANCE.set(budget.checked_sub(1));
    (evaluate(), BALANCE.get().map(|left| budget - left))
}

pub(super) fn charge(units: usize) -> Result<(), ExecutionError> {
    BALANCE.set(BALANCE.get().and_then(|left| left.checked_sub(units as u64)));
    BALANCE.get().map(drop).ok_or_else(|| ExecutionError::function_error("rule", "the cost limit is exceeded"))
}

pub(super) fn charge_for_copying(value: &Value) -> Result<(), ExecutionError> {
    charge(bytes(value) / COPIED_BYTES_PER_UNIT)
}

pub(super) fn add_to(library: &mut Context<'_>) {
    for name in [WEIGH, WEIGH_READ, WEIGH_RANGE] {
        library.add_function(name, weigh);
    }
    library.add_function(PREPAY, prepay);
    library.add_function(COUNT, count);
    library.add_function(HAS_KEY, has_key);
}

pub(super) fn instrument(tree: &mut IdedExpr) {
    visit(tree, Position { in_loop: false, weigh_read: Some(WEIGH_READ) });
}

#[derive(Clone, Copy)]
struct Position {
    in_loop: bool,
    /// What charges for reading a value here, unless it is only looked into.
    weigh_read: Option<&'static str>,
}

fn visit(tree: &mut IdedExpr, position: Position) {
    select_by_index(tree);
    let (mut skip, mut selects, mut loops, mut computes, mut costly) = (0..0, false, false, false, false);
    let mut looked_into = None;
    match &tree.expr {
        Expr::Call(call) if is_loop(call) => (skip, loops) = (1..3, true),
        Expr::Call(call) => {
            let name = call.func_name.as_str();
            selects = name == operators::INDEX || name == operators::OPT_INDEX;
            looked_into = if name == HAS_KEY { Some(1) } else { (selects || name == COUNT).then_some(0) };
            computes = name == ADD || name.starts_with(char::is_alphabetic);
            costly = COSTLY.contains(&name);
        }
        Expr::Select(_) => looked_into = Some(0),
        _ => {}
    }
    let reads = selects || matches!(tree.expr, Expr::Ident(_));
    for (index, operand) in operands(tree).into_iter().enumerate().filter(|(index, _)| !skip.contains(index)) {
        let in_loop = position.in_loop || (loops && index > 0);
        let weigh_read = if loops && index == 0 { WEIGH_RANGE } else { WEIGH_READ };
        visit(operand, Position { in_loop, weigh_read: (looked_into != Some(index)).then_some(weigh_read) });
    }
    if costly {
        let mut args = Vec::new();
        for (index, operand) in operands(tree).into_iter().enumerate() {
            args.push(mem::replace(operand, variable(&format!("@{index}"))));
        }
        args.insert(0, mem::take(tree));
        *tree = call(PREPAY, args);
    }
    if let Some(weigh) = if computes { Some(WEIGH) } else { position.weigh_read.filter(|_| reads && position.in_loop) }
    {
        *tree = call(weigh, vec![mem::take(tree)]);
    }
}

/// The interpreter's selection copies the field, fails on `a.?b` where `b` is absent and does not carry on through an
/// optional. Its indexing has none of these faults.
fn select_by_index(tree: &mut IdedExpr) {
    match &mut tree.expr {
        Expr::Select(select) if !select.test => {
            let field = literal(LiteralValue::String(select.field.as_str().into()));
            *tree = call(operators::INDEX, vec![mem::take(&mut select.operand), field]);
        }
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => call.func_name = operators::OPT_INDEX.into(),
        _ => {}
    }
}

/// `@weigh(value)` charges for the size of the value, and gives it back.
fn weigh(call: &FunctionContext<'_, '_>) -> ResolveResult {
    charge(1)?;
    let value = call.ptx.resolve(call.args.first().ok_or(ExecutionError::NoSuchOverload)?)?;
    match call.name {
        WEIGH_RANGE => charge_for_copying(&value)?,
        WEIGH_READ => charge(bytes(&value) / (2 * BYTES_PER_UNIT))?,
        _ => charge(bytes(&value) / BYTES_PER_UNIT)?,
    }
    Ok(value)
}

fn count(call: &FunctionContext<'_, '_>) -> ResolveResult {
    let [collection] = call.args else { return Err(ExecutionError::NoSuchOverload) };
    charge(1)?;
    let collection = Value::resolve_val(collection, call.ptx)?;
    let items = collection.downcast_ref::<CelList>().map(|list| list.inner().len());
    let count = items.or_else(|| collection.downcast_ref::<CelMap>().map(|map| map.inner().len()));
    count.map(|count| Value::Int(count as i64)).ok_or(ExecutionError::NoSuchOverload)
}

fn has_key(call: &FunctionContext<'_, '_>) -> ResolveResult {
    let [key, map] = call.args else { return Err(ExecutionError::NoSuchOverload) };
    charge(1)?;
    let (key, map) = (Value::resolve_val(key, call.ptx)?, Value::resolve_val(map, call.ptx)?);
    map.as_container().ok_or(ExecutionError::NoSuchOverload)?.contains(key.as_ref()).map(Value::Bool)
}

/// `@prepay(call, operands...)` charges for a costly call before it is made. The call names its operands `@0`, `@1`...
fn prepay(call: &FunctionContext<'_, '_>) -> ResolveResult {
    let Some((inner @ IdedExpr { expr: Expr::Call(costly), .. }, operands)) = call.args.split_first() else {
        return Err(ExecutionError::NoSuchOverload);
    };
    let values = operands.iter().map(|operand| call.ptx.resolve(operand)).collect::<Result<Vec<_>, _>>()?;
    charge(match (costly.func_name.as_str(), values.as_slice()) {
        ("replace", [Value::String(text), Value::String(from), Value::String(to), ..]) => {
            text.matches(from.as_str()).count().saturating_mul(to.len()) / BYTES_PER_UNIT
        }
        ("join", [Value::List(items), Value::String(glue)]) => items.len().saturating_mul(glue.len()) / BYTES_PER_UNIT,
        (_, [Value::List(left), Value::List(right)]) => left.len().saturating_mul(right.len()),
        _ => 0,
    })?;
    let mut scope = call.ptx.new_inner_scope();
    for (index, value) in values.into_iter().enumerate() {
        scope.add_variable_from_value(format!("@{index}"), value);
    }
    scope.resolve(inner)
}

fn bytes(value: &Value) -> usize {
    BYTES_PER_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Bytes(data) => data.len(),
            Value::List(items) => items.iter().map(bytes).sum(),
            Value::Map(map) => map.map.iter().map(|(key, value)| bytes(&key.into()) + bytes(value)).sum(),
            Value::Opaque(opaque) if let Some(url) = opaque.downcast_ref::<Url>() => url.bytes(),
            Value::Opaque(opaque) => opaque.downcast_ref().and_then(OptionalValue::value).map_or(0, bytes),
            _ => 0,
        }
}
