//! The comparisons that quantities and versions share.

use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, ResolveResult, Value};

use super::quantity::Quantity;
use super::stock::stock;
use super::values::unwrap;

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("compareTo", |This(left): This<Value>, right: Value| compare(left, right));
    for (name, sign) in [("isLessThan", -1), ("isGreaterThan", 1)] {
        library.add_function(name, move |This(left): This<Value>, right: Value| {
            compare(left, right).map(|order| order == Value::Int(sign))
        });
    }
}

fn compare(left: Value, right: Value) -> ResolveResult {
    match (unwrap::<Quantity>(&left), unwrap::<Quantity>(&right)) {
        (Ok(left), Ok(right)) => Ok(Value::Int(left.amount.cmp(&right.amount) as i64)),
        _ => stock("compareTo", Some(left), right),
    }
}
