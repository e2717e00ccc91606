//! What Kubernetes reckons an expression to cost on the largest value that its schema allows.
//!
//! Where the type check does not know a type, the cheapest that fits is assumed, so no rule that Kubernetes accepts is
//! refused. kube-cel's estimate is a rough one with sizes of its own, and errs both ways.

use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators as op};

use super::loops::{NO_KEY, is_loop};
use super::signatures::CelType;
use super::sizes::{ITEMS, KEYS, SizePath, Sizes};
use super::tree::name_of;
use super::types::Findings;
use crate::cel_cost::{NEW_LIST, NEW_MAP, ROUND, of_traversing, scaled};
use crate::crd::node::Node;

const UNBOUNDED: u64 = u64::MAX;

/// The cost of an expression whose loops are lowered.
pub(super) fn cost(tree: &IdedExpr, node: &Node, findings: &Findings) -> u64 {
    let mut estimator = Estimator { findings, sizes: Sizes::new(node), variables: Vec::new(), cost: 0 };
    estimator.visit(tree);
    estimator.cost
}

/// What is known of the value of an expression.
#[derive(Clone, Copy)]
struct EstimatedValue {
    kind: CelType,
    /// The kind of its items or values.
    held: CelType,
    path: SizePath,
    /// The most bytes, items or entries.
    size: Option<u64>,
    /// The size of an item or a value, if the rule itself made them.
    held_size: Option<u64>,
    /// The least size, which only a literal has.
    least: u64,
}

impl EstimatedValue {
    fn size(self) -> u64 {
        self.size.unwrap_or(UNBOUNDED)
    }

    /// The size as an operand of an operator, where a value of a type that is not known may be a number.
    fn compared_size(self) -> u64 {
        let is_small = |kind: CelType| kind.is_scalar() || kind == CelType::Dyn;
        let may_be_small = is_small(self.kind) || (self.kind == CelType::Optional && is_small(self.held));
        self.size.unwrap_or(if may_be_small { 1 } else { UNBOUNDED })
    }

    fn may_be_text(self) -> bool {
        matches!(self.kind, CelType::Str | CelType::Bytes) || (self.kind == CelType::Dyn && self.size.is_some())
    }
}

struct Estimator<'a> {
    findings: &'a Findings,
    sizes: Sizes<'a>,
    variables: Vec<(&'a str, SizePath)>,
    cost: u64,
}

impl<'a> Estimator<'a> {
    fn charge(&mut self, cost: u64) {
        self.cost = self.cost.saturating_add(cost);
    }

    /// Visits without charging, and returns the cost.
    fn apart(&mut self, tree: &'a IdedExpr) -> (EstimatedValue, u64) {
        let before = std::mem::take(&mut self.cost);
        (self.visit(tree), std::mem::replace(&mut self.cost, before))
    }

    fn visit(&mut self, tree: &'a IdedExpr) -> EstimatedValue {
        let (kind, held) = self.findings.kinds_of(tree);
        let mut value = EstimatedValue { kind, held, path: SizePath::NONE, size: None, held_size: None, least: 0 };
        match &tree.expr {
            Expr::Literal(literal) => {
                value.least = match literal {
                    LiteralValue::String(text) => text.chars().count() as u64,
                    LiteralValue::Bytes(bytes) => bytes.inner().len() as u64,
                    _ => 1,
                };
                value.size = Some(value.least);
            }
            Expr::Ident(name) => {
                self.charge(1);
                let bound = self.variables.iter().rfind(|(variable, _)| variable == name).map(|(_, path)| *path);
                value.path = bound.unwrap_or_else(|| self.sizes.step(SizePath::NONE, name));
            }
            Expr::Select(select) => {
                let object = self.visit(&select.operand);
                if !select.test {
                    self.charge(matches!(object.kind, CelType::Map | CelType::Object).into());
                    value.path = self.sizes.step(object.path, &select.field);
                }
            }
            Expr::List(list) => {
                self.charge(NEW_LIST);
                let longest = list.elements.iter().map(|item| self.visit(item).compared_size()).max();
                (value.size, value.held_size) = (Some(list.elements.len() as u64), longest.or(Some(0)));
            }
            Expr::Map(map) => {
                self.charge(NEW_MAP);
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.visit(&entry.key);
                        value.held_size = value.held_size.max(Some(self.visit(&entry.value).compared_size()));
                    }
                }
                value.size = Some(map.entries.len() as u64);
            }
            Expr::Call(call) if is_loop(call) => self.visit_loop(call, &mut value),
            Expr::Call(call) if call.func_name == op::CONDITIONAL => self.visit_choice(call, &mut value),
            Expr::Call(call) => self.visit_call(call, &mut value),
            _ => {}
        }
        value.size = value.size.or_else(|| self.sizes.at(value.path)).or(kind.is_scalar().then_some(1));
        value
    }

    fn visit_choice(&mut self, call: &'a CallExpr, value: &mut EstimatedValue) {
        let [condition, yes, no] = call.args.as_slice() else { return };
        self.visit(condition);
        let [(yes, yes_cost), (no, no_cost)] = [yes, no].map(|branch| self.apart(branch));
        self.charge(yes_cost.max(no_cost));
        value.size = Some(yes.compared_size().max(no.compared_size())).filter(|_| yes.size.or(no.size).is_some());
        value.held_size = yes.held_size.zip(no.held_size).map(|(yes, no)| yes.max(no));
    }

    /// The figures are those of the expressions that each macro stands for.
    fn visit_loop(&mut self, call: &'a CallExpr, value: &mut EstimatedValue) {
        let [range_tree, key, element, filter, body] = call.args.as_slice() else { return };
        let (key, element) = (name_of(key).unwrap_or(NO_KEY), name_of(element).unwrap_or(NO_KEY));
        let (range, range_cost) = self.apart(range_tree);
        let outer = self.variables.len();
        let mut bind = |name, step| self.variables.push((name, self.sizes.step(range.path, step)));
        match range.kind {
            CelType::Optional => self.variables.push((element, SizePath::NONE)),
            CelType::List if key == NO_KEY => bind(element, ITEMS),
            _ if key == NO_KEY => bind(element, KEYS),
            _ => [(key, KEYS), (element, ITEMS)].into_iter().for_each(|(name, step)| bind(name, step)),
        }
        let [(_, filter_cost), (result, body_cost)] = [filter, body].map(|part| self.apart(part));
        self.variables.truncate(outer);

        // Kubernetes asks for the size of the range only now, when the body may have changed its path.
        let rounds = match range_tree.expr {
            Expr::Ident(_) | Expr::Select(_) => self.sizes.at(range.path).unwrap_or(UNBOUNDED),
            _ => range.size(),
        };
        let (start, round, rounds) = match call.func_name.as_str() {
            "@all" => (1, ROUND, rounds),
            "@exists" => (1, ROUND + 1, rounds),
            "@existsOne" => (2, 2, rounds),
            "@transformList" => (NEW_LIST + 1, NEW_LIST + 2, rounds),
            "@transformMap" => (NEW_MAP + 1, 3, rounds),
            "@transformMapEntry" => (NEW_MAP + 1, 2, rounds),
            "@optMap" => (range_cost.saturating_add(NEW_LIST + 3), 0, 1),
            _ => (range_cost.saturating_add(NEW_LIST + 2), 0, 1),
        };
        let round = body_cost.saturating_add(filter_cost).saturating_add(round);
        self.charge(round.saturating_mul(rounds).saturating_add(range_cost).saturating_add(start));
        if matches!(value.kind, CelType::List | CelType::Map) {
            value.size = Some(rounds);
            value.held_size = (value.kind == CelType::List).then(|| result.compared_size());
        }
    }

    fn visit_call(&mut self, call: &'a CallExpr, value: &mut EstimatedValue) {
        // The receiver comes last, as in Kubernetes, where the order bears on paths.
        let mut operands: Vec<_> = call.args.iter().map(|argument| self.visit(argument)).collect();
        let receiver = call.target.as_deref().map(|receiver| self.visit(receiver));
        operands.splice(..0, receiver);
        let cost = match (call.func_name.as_str(), operands.as_slice()) {
            (op::LOGICAL_AND | op::LOGICAL_OR, _) => 0,
            ("dyn", [only]) => {
                (value.size, value.held_size) = (only.size, only.held_size);
                1
            }
            (op::INDEX, [container, _]) if container.kind != CelType::Optional => {
                (value.path, value.size) = (self.sizes.step(container.path, ITEMS), container.held_size);
                1
            }
            (op::EQUALS, [a, b]) if a.kind == b.kind && matches!(a.kind, CelType::Cidr | CelType::Ip) => 1,
            (op::EQUALS, [a, b]) if a.kind == b.kind && matches!(a.kind, CelType::Quantity | CelType::Semver) => 1,
            (op::EQUALS, [a, b]) if a.kind == b.kind && matches!(a.kind, CelType::Format | CelType::Url) => {
                of_traversing(if a.kind == CelType::Format { 64 } else { b.size.unwrap_or(1) })
            }
            (op::EQUALS | op::NOT_EQUALS, [a, b]) => of_traversing(a.compared_size().min(b.compared_size())),
            (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, [a, b])
                if a.may_be_text() && b.may_be_text() =>
            {
                of_traversing(a.size().min(b.size()))
            }
            (op::IN, [_, list]) if list.kind == CelType::List => list.size(),
            (op::ADD, [a, b]) if value.kind == CelType::List || (a.may_be_text() && b.may_be_text()) => {
                value.size = Some(a.size().saturating_add(b.size()));
                value.held_size = a.held_size.zip(b.held_size).map(|(a, b)| a.max(b));
                if value.kind == CelType::List { 1 } else { of_traversing(value.size()) }
            }
            (_, [first, rest @ ..]) => {
                let (cost, size) = self.function(call, *first, rest);
                value.size = size;
                cost
            }
            (_, []) => 1,
        };
        self.charge(cost);
    }

    /// The cost of a call of the library, and the size of its result.
    fn function(&self, call: &CallExpr, first: EstimatedValue, rest: &[EstimatedValue]) -> (u64, Option<u64>) {
        let (size, once, twice) = (first.size(), of_traversing(first.size()), scaled(first.size(), 0.2));
        let item_size = || self.sizes.of_items(first.path).unwrap_or(UNBOUNDED);
        let holds_texts = matches!(first.held, CelType::Str | CelType::Bytes);
        let searching = |pattern: &EstimatedValue| {
            of_traversing(size.saturating_add(1)).saturating_mul(scaled(pattern.size(), 0.25))
        };
        let of_text = |operand: &EstimatedValue| if operand.may_be_text() { of_traversing(operand.size()) } else { 0 };
        match (call.func_name.as_str(), rest) {
            ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", _) if first.kind == CelType::List => {
                (size.saturating_mul(if holds_texts { of_traversing(item_size()) + 1 } else { 1 }), None)
            }
            ("sets.contains" | "sets.intersects" | "sets.equivalent", [other]) => {
                let ways = if call.func_name == "sets.equivalent" { 2 } else { 1 };
                (size.saturating_mul(other.size()).saturating_mul(ways).saturating_add(1), None)
            }
            ("join", separator) => {
                let glue = separator.first().map_or(0, |glue| glue.size().saturating_mul(size.saturating_sub(1)));
                let joined = size.saturating_mul(item_size()).saturating_add(glue);
                (of_traversing(joined), Some(joined))
            }
            ("matches", [pattern]) if call.target.is_some() => (searching(pattern), None),
            ("find" | "findAll", [pattern, ..]) => (searching(pattern), Some(size)),
            ("contains", [part]) => (once.saturating_mul(of_traversing(part.size())), None),
            ("startsWith" | "endsWith", [part]) => (of_traversing(part.size()), None),
            ("lowerAscii" | "upperAscii" | "substring" | "trim" | "url", _) => (once, Some(size)),
            ("split", _) => match call.args.get(1).map(|limit| &limit.expr) {
                Some(Expr::Literal(LiteralValue::Int(limit))) => (twice, Some(*limit.inner() as u64)),
                _ => (twice, Some(size)),
            },
            ("replace", [from, to, ..]) => {
                let replaced = match from.least {
                    0 => size.saturating_add(1).saturating_mul(to.size()).saturating_add(size),
                    least if to.size() <= least => size,
                    least => size.div_ceil(least).saturating_mul(to.size()),
                };
                (twice, Some(replaced))
            }
            ("strings.quote", []) => (once, Some(size.saturating_add(1).saturating_mul(2))),
            ("bytes", []) if first.kind != CelType::Bytes => (once, Some(size.saturating_mul(4))),
            ("string", []) if first.kind != CelType::Str && first.may_be_text() => (once, Some(size)),
            ("ip", []) if first.kind == CelType::Cidr => (1, None),
            ("indexOf" | "lastIndexOf" | "format" | "quantity" | "isQuantity" | "semver" | "isSemver", _)
            | ("ip" | "isIP" | "cidr" | "isCIDR", _) => (once, None),
            ("ip.isCanonical", []) => (twice, None),
            ("containsIP", [address]) => (4 + of_text(address), None),
            ("containsCIDR", [range]) => (7 + of_text(range), None),
            ("validate", [text]) => (of_traversing(text.size()).saturating_mul(32), None),
            _ => (1, None),
        }
    }
}
