//! The literal arguments that Kubernetes reads when a rule is defined, such as the one in `duration('1d')`.

use kube_cel::cel::common::ast::{CallExpr, Expr, IdedExpr, LiteralValue};

use super::library::template::{self, Piece};
use super::signatures::CelType;
use super::{library, tree};
use crate::crd::pattern;

fn text_of(tree: &IdedExpr) -> Option<&str> {
    let Expr::Literal(LiteralValue::String(text)) = &tree.expr else { return None };
    Some(text.inner())
}

/// Checks conversions and patterns.
pub(super) fn check(call: &CallExpr) -> Result<(), String> {
    let name = call.func_name.as_str();
    match (name, call.args.as_slice()) {
        (
            "bool" | "double" | "duration" | "int" | "string" | "timestamp" | "uint",
            [IdedExpr { expr: Expr::Literal(_), .. }],
        ) => library::evaluate(&tree::call(name, call.args.clone()))
            .map(drop)
            .map_err(|_| format!("invalid {name} argument")),
        ("matches", [.., source]) | ("find" | "findAll", [source, ..])
            if text_of(source).is_some_and(pattern::is_malformed) =>
        {
            Err(format!("invalid {name} argument"))
        }
        _ => Ok(()),
    }
}

/// Checks that a literal template has a clause for each of the `values` in a literal list.
pub(super) fn check_template(template: &IdedExpr, values: &[CelType]) -> Result<(), String> {
    use CelType::*;
    let Some(template) = text_of(template) else { return Ok(()) };
    let mut values = values.iter();
    for piece in template::pieces(template)? {
        let Piece::Clause { verb, .. } = piece else { continue };
        let taken: &[CelType] = match verb {
            's' => &[Bool, Bytes, Double, Duration, Int, List, Map, Null, Str, Timestamp, Uint],
            'e' | 'f' => &[Double, Str],
            'b' => &[Bool, Int, Uint],
            'x' | 'X' => &[Bytes, Int, Str, Uint],
            _ => &[Int, Uint],
        };
        let value = values.next().ok_or("format has too few values")?;
        if *value != Dyn && !taken.contains(value) {
            return Err(format!("%{verb} takes no {}", value.name()));
        }
    }
    values.next().map_or(Ok(()), |_| Err("format has too many values".into()))
}
