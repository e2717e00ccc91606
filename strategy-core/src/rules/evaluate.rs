//! Checks rules on an object and on the one that it replaces.

use std::cmp::Ordering;

use super::node::{Location, Pair, Reading, RuleValue, with_roots};
use super::number::{Measure, QUANTITY_LENGTH};
use super::{Content, KeyedList, Predicate, Rule, Scope, Side, Term};
use crate::equality::WireStep;
use crate::order::Order;
use crate::{FieldError, FieldErrorKind, FieldPath};

/// The errors of the rules on changes, ordered by path.
pub(crate) fn broken_by_change(rules: &[Rule], new: &Reading, old: &Reading) -> Vec<FieldError> {
    let mut errors = Vec::new();
    with_roots(new, Some(old), &mut |roots| {
        for rule in rules.iter().filter(|rule| rule.demand.stays.is_none()) {
            each_in_scope(&rule.scope, roots, &mut |scope, _, at| {
                if scope.old.is_there() {
                    scope.each_at(&rule.through, &mut at.clone(), &mut |pair, at| {
                        if !holds(&rule.demand.holds, rule, pair) {
                            errors.push(error(rule, pair, at));
                        }
                    });
                }
            });
        }
    });
    in_order(errors)
}

/// The errors of keys, and those of the rules on values ordered by path, but for what is as it was stored.
pub(crate) fn broken_by_value(
    rules: &[Rule],
    keyed: &[KeyedList],
    new: &Reading,
    old: Option<&Reading>,
) -> Vec<FieldError> {
    let mut errors = Vec::new();
    with_roots(new, old, &mut |roots| {
        for rule in rules {
            let Some(stays) = rule.demand.stays.as_ref().filter(|_| !plainly_holds(rule, roots)) else { continue };
            each_in_scope(&rule.scope, roots, &mut |pair, is_in_unchanged_list, at| {
                let is_stored = || is_in_unchanged_list || (pair.old.is_there() && holds(stays, rule, pair));
                if !holds(&rule.demand.holds, rule, pair) && !is_stored() {
                    errors.push(error(rule, pair, at));
                }
            });
        }
    });
    let mut all = if keyed.is_empty() { Vec::new() } else { duplicate_keys(keyed, new, old) };
    all.append(&mut in_order(errors));
    all
}

/// Most rules are on one field that is absent or in order. To find that out takes no `Location`, which allocates.
fn plainly_holds(rule: &Rule, roots: Pair) -> bool {
    let path = &rule.scope.path;
    let fields = path.iter().take_while(|step| matches!(step, WireStep::Field(_))).count();
    let pair = Pair { new: roots.new.at(&path[..fields]), old: RuleValue::default() };
    !pair.new.is_there() || (fields == path.len() && holds(&rule.demand.holds, rule, pair))
}

/// An error for each item whose key an earlier one has. As in Kubernetes, an object that has such an item is not asked.
fn duplicate_keys(lists: &[KeyedList], new: &Reading, old: Option<&Reading>) -> Vec<FieldError> {
    let of = |object| {
        let mut errors = Vec::new();
        with_roots(object, None, &mut |roots| {
            for list in lists {
                each_in_scope(&list.scope, roots, &mut |pair, _, at| {
                    errors.extend(pair.new.repeated_keys().into_iter().map(|(index, key)| {
                        let message = list.message.unwrap_or_default();
                        FieldError::new(FieldErrorKind::Duplicate, at.path().index(index), message).with_value(key)
                    }));
                });
            }
        });
        errors
    };
    let errors = of(new);
    if errors.is_empty() || old.is_some_and(|old| !of(old).is_empty()) { Vec::new() } else { errors }
}

/// Where two readings differ at any of `paths`, in order.
pub(crate) fn differing(paths: &[Vec<WireStep>], new: &Reading, old: &Reading) -> Vec<FieldPath> {
    let mut found = Vec::new();
    with_roots(new, Some(old), &mut |roots| {
        for path in paths {
            roots.each_at(path, &mut Location::default(), &mut |pair, at| {
                found.extend((!pair.is_unchanged()).then(|| at.clone()));
            });
        }
    });
    found.order();
    found.iter().map(Location::path).collect()
}

type InScope<'v, 'a> = &'v mut dyn FnMut(Pair<'a>, bool, &Location);

/// Visits each value of the new object in `scope`, with its counterpart as CEL finds it. Inside a list without a key
/// there is none, and the visitor is told instead whether that list is unchanged.
fn each_in_scope<'a>(scope: &Scope, roots: Pair<'a>, visit: InScope<'_, 'a>) {
    fn descend<'a>(
        scope: &Scope,
        mut pair: Pair<'a>,
        is_in_unchanged_list: bool,
        at: &mut Location,
        visit: InScope<'_, 'a>,
    ) {
        let depth = at.0.len();
        let tests = || scope.variants.iter().filter(move |(steps, _)| *steps == depth);
        let is_in_scope = |node: RuleValue| node.is_there() && tests().all(|(_, test)| node.passes(*test));
        if !is_in_scope(pair.new) {
            return;
        }
        if !is_in_scope(pair.old) {
            pair.old = RuleValue::default();
        }
        let Some(step) = scope.path.get(depth) else { return visit(pair, is_in_unchanged_list, at) };
        let ends_pairing = *step == WireStep::Each && pair.lacks_key();
        let is_in_unchanged_list = is_in_unchanged_list || (ends_pairing && pair.is_written_alike());
        if ends_pairing {
            pair.old = RuleValue::default();
        }
        for (subscript, child) in pair.children(step, &[]) {
            at.below(subscript, |at| descend(scope, child, is_in_unchanged_list, at, visit));
        }
    }
    descend(scope, roots, false, &mut Location::default(), visit);
}

fn holds(predicate: &Predicate, rule: &Rule, pair: Pair) -> bool {
    let values =
        |operand: usize| rule.operands.get(operand).into_iter().flat_map(|it| &it.paths).map(|path| pair.at(path));
    let nodes = |side, operand| values(operand).map(move |pair| if side == Side::New { pair.new } else { pair.old });
    let content = rule.operands.first().map_or(Content::Other, |operand| operand.content);
    let measure = |term| match term {
        Term::Field(side, operand) => Measure::of(&nodes(side, operand).next()?.json()?, content),
        Term::Constant(text) => Measure::parse(text, content),
    };
    let inner = |predicate: &Predicate| holds(predicate, rule, pair);
    match predicate {
        Predicate::IsSet(side, operand) => nodes(*side, *operand).any(RuleValue::is_set),
        Predicate::IsMeasurable(side, operand) => measure(Term::Field(*side, *operand)).is_some(),
        Predicate::IsShort(operand) => (values(*operand).filter(|pair| !pair.is_written_alike()))
            .filter_map(|pair| pair.new.json())
            .all(|value| value.as_str().is_none_or(|text| text.chars().count() <= QUANTITY_LENGTH)),
        Predicate::IsUnchanged(operand) => values(*operand).all(Pair::is_unchanged),
        Predicate::KeepsItems(operand) => values(*operand).all(|pair| !pair.old.is_set() || pair.keeps_items()),
        Predicate::IsAtMost(low, high) => {
            measure(*low).zip(measure(*high)).and_then(|(low, high)| low.compare(high)).is_some_and(Ordering::is_le)
        }
        Predicate::Not(predicate) => !inner(predicate),
        Predicate::Agree(both) => inner(&both[0]) == inner(&both[1]),
        Predicate::All(all) => all.iter().all(inner),
        Predicate::Any(all) => all.iter().any(inner),
        Predicate::AtMostOne(all) => all.iter().filter(|predicate| inner(predicate)).count() <= 1,
    }
}

fn error(rule: &Rule, pair: Pair, at: &Location) -> (Location, FieldError) {
    let (mut blamed, mut value) = (at.clone(), None);
    pair.each_at(rule.blamed(), &mut at.clone(), &mut |pair, at| (blamed, value) = (at.clone(), pair.new.json()));
    let error = FieldError::new(FieldErrorKind::Invalid, blamed.path(), &rule.demand.message);
    // The value that holds a choice may be the whole spec.
    (blamed, if rule.blames_operand { error.with_value(value) } else { error })
}

/// A field inside another that is refused in the same words adds nothing.
fn in_order(mut errors: Vec<(Location, FieldError)>) -> Vec<FieldError> {
    errors.order_by(|(a, _), (b, _)| a.cmp(b));
    errors.dedup_by(|(at, error), (outer, first)| {
        error.detail == first.detail && at.0.starts_with(&outer.0) && (at == outer || first.value.is_some())
    });
    errors.into_iter().map(|(_, error)| error).collect()
}
