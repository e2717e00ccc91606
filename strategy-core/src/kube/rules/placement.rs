//! Where in the schema a rule goes, and how it ratchets there.

use super::expression::{Reference, Sides, Test, Writer};
use super::guard::map_keys;
use super::schema::{self, Schema, child, is_certain, is_typed};
use crate::equality::WireStep;
use crate::rules::{Rule, RuleField, VariantTest};

pub(super) struct Placed {
    /// The path of the schema that gets the rules.
    pub(super) anchor: Vec<WireStep>,
    pub(super) field_path: Option<String>,
    pub(super) rules: Vec<CelRule>,
}

pub(super) struct CelRule {
    pub(super) text: String,
    /// `optionalOldSelf`
    pub(super) runs_on_create: bool,
    pub(super) cost: u64,
}

impl CelRule {
    fn new(test: Test, runs_on_create: bool) -> Result<Self, String> {
        let cost = test.total_cost();
        test.obstacle.map_or(Ok(Self { text: test.text, runs_on_create, cost }), Err)
    }
}

pub(super) fn is_in_metadata(path: &[WireStep]) -> bool {
    matches!(path.first(), Some(WireStep::Field(name)) if name == "metadata")
}

const METADATA: &str = "rules cannot read metadata";

pub(super) fn rule(writer: &mut Writer<'_>, rule: &Rule) -> Result<Placed, String> {
    let start = [&rule.scope.path[..], &rule.through].concat();
    if rule.operands.iter().flat_map(|it| &it.paths).any(|path| is_in_metadata(&[&start[..], path].concat())) {
        return Err(METADATA.into());
    }
    let (mut scope, mut through, mut operands) = (rule.scope.path.clone(), rule.through.clone(), rule.operands.clone());
    let is_on_changes = rule.demand.stays.is_none();
    if is_on_changes {
        if let [RuleField { paths, .. }] = &mut operands[..]
            && let [only] = &mut paths[..]
        {
            through.append(only);
        }
        // In a keyed list a rule compares the items that both objects have, which the server finds by itself.
        let is_keyed =
            |at: &usize| through[*at] == WireStep::Each && writer.key_of(&[&scope, &through[..*at]].concat()).is_some();
        let paired = (0..through.len()).rfind(is_keyed).map_or(0, |at| at + 1);
        scope.extend(through.drain(..paired));
    }

    // A test of a variant above a list is left out. The rule then also holds for a variant that has the same list.
    let tests: Vec<_> =
        rule.scope.variants.iter().filter(|(at, _)| !scope[*at..].contains(&WireStep::Each)).copied().collect();
    let first_entry = scope.iter().position(|step| matches!(step, WireStep::Key(_)));
    let mut anchor = scope[..tests.iter().map(|(at, _)| *at).chain(first_entry).min().unwrap_or(scope.len())].to_vec();
    let mut schema = writer.schema_at(&anchor)?;
    // A transition rule runs only where both objects have a value, so it goes on the last field that is always there.
    while let (true, Some(step @ WireStep::Field(name))) = (anchor == scope && tests.is_empty(), through.first())
        && let Some(field) = child(schema, step).filter(|field| is_certain(schema, name, field) && is_typed(field))
    {
        scope.push(through.remove(0));
        (anchor, schema) = (scope.clone(), field);
    }
    if !is_typed(schema) {
        return Err(format!(
            "{} holds values without a type, which CEL cannot read; give them a schema",
            WireStep::spell(&anchor)
        ));
    }
    let unpaired = unpaired_list(writer, &anchor);
    let in_scope = |writer: &mut Writer<'_>, old: &str, write: &dyn Fn(&mut Writer<'_>, &Schema, &Sides) -> Test| {
        writer.at.clone_from(&anchor);
        enter_scope(writer, schema, &scope, &tests, &["self", old].map(Reference::certain), write)
    };

    let blamed = if is_on_changes { &through[..] } else { rule.blamed() };
    let field_path = field_path(&[&scope[anchor.len()..], blamed].concat());
    let rules = match (&rule.demand.stays, unpaired) {
        (None, Some(cause)) => return Err(cause),
        (None, None) => {
            let leaf = |writer: &mut Writer<'_>, schema: &Schema, sides: &Sides| {
                writer.predicate(&rule.demand.holds, &operands, true, schema, sides)
            };
            let ([new, old], test) =
                in_scope(writer, "oldSelf", &|writer, schema, sides| writer.along(schema, &through, sides, &leaf));
            vec![CelRule::new(Test::any(vec![Test::all(vec![new, old]).not(), test]), false)?]
        }
        (Some(stays), unpaired) => {
            let mut write = |predicate, old| {
                in_scope(writer, old, &|writer, schema, sides| {
                    writer.predicate(predicate, &operands, false, schema, sides)
                })
            };
            let ([is_in_scope, _], holds) = write(&rule.demand.holds, "oldSelf");
            let holds = Test::any(vec![is_in_scope.not(), holds]);
            match unpaired {
                // The server ratchets it while the list is unchanged.
                Some(_) => vec![CelRule::new(holds, false)?],
                None => ratcheted(holds, &mut |old| {
                    let ([_, was_in_scope], stays) = write(stays, old);
                    Test::all(vec![was_in_scope, stays])
                })?,
            }
        }
    };
    Ok(Placed { anchor, field_path, rules })
}

/// Goes from the anchor down to the scope. Returns whether each side is in scope, and what `write` says there.
fn enter_scope(
    writer: &mut Writer<'_>,
    mut schema: &Schema,
    scope: &[WireStep],
    tests: &[(usize, VariantTest)],
    sides: &Sides,
    write: &dyn Fn(&mut Writer<'_>, &Schema, &Sides) -> Test,
) -> ([Test; 2], Test) {
    let (mut sides, mut in_scope) = (sides.clone(), [Vec::new(), Vec::new()]);
    loop {
        let depth = writer.at.len();
        for (side, checks) in sides.iter_mut().zip(&mut in_scope) {
            checks.push(Test::new(side.is_there(), 0));
            *side = side.bare();
            let own = tests.iter().filter(|(at, _)| *at == depth);
            checks.extend(own.map(|(_, test)| writer.is_variant(schema, side, *test)));
        }
        let Some(step) = scope.get(depth) else { return (in_scope.map(Test::all), write(writer, schema, &sides)) };
        writer.at.push(step.clone());
        match writer.guarded_step(schema, step, &sides) {
            Ok(below) => (schema, sides) = below,
            Err(blocked) => return (in_scope.map(Test::all), blocked),
        }
    }
}

/// The server ratchets no rule when a sibling changes, so the rule says itself what may stay.
fn ratcheted(holds: Test, stays: &mut dyn FnMut(&'static str) -> Test) -> Result<Vec<CelRule>, String> {
    let is_update = || Test::new("oldSelf.hasValue()".into(), 0);
    let on_update = stays("oldSelf");
    if on_update.cost == 0 && !on_update.text.contains("oldSelf.") && !on_update.text.contains("in oldSelf") {
        let stays = Test::all(vec![is_update(), stays("oldSelf.value()")]);
        return Ok(vec![CelRule::new(Test::any(vec![holds, stays]), true)?]);
    }
    // Under `optionalOldSelf` the server reads the stored value without its schema: it has no size for the estimate, a
    // null field counts as set, and no name is escaped. So all but a number is read by a rule of its own.
    Ok(vec![
        CelRule::new(Test::any(vec![is_update(), holds.clone()]), true)?,
        CelRule::new(Test::any(vec![holds, on_update]), false)?,
    ])
}

/// Why the server finds no stored counterpart at `anchor`.
fn unpaired_list(writer: &Writer<'_>, anchor: &[WireStep]) -> Option<String> {
    (0..anchor.len()).filter(|at| anchor[*at] == WireStep::Each).find_map(|at| {
        let list = schema::at(writer.probe.root, &anchor[..at]).filter(|list| list.items.is_some())?;
        let cause = match writer.key_of(&anchor[..at]) {
            _ if list.x_kubernetes_list_type.as_deref() == Some("map") => return None,
            Some(key) => map_keys(list, key).err().unwrap_or_else(|| "its key is left to the webhook".into()),
            None => "it has no key; give it one".to_owned(),
        };
        Some(format!("the server cannot pair the items of {}, since {cause}", WireStep::spell(&anchor[..at])))
    })
}

/// A field may be used if the stored object uses any of `all`, which are the fields of its gate.
pub(super) fn gate(writer: &mut Writer<'_>, path: &[WireStep], all: &[&[WireStep]]) -> Result<Placed, String> {
    if is_in_metadata(path) {
        return Err(METADATA.into());
    }
    let is_shared = |at: &usize| {
        matches!(path[*at], WireStep::Field(_)) && all.iter().all(|it| it.len() > at + 1 && it[*at] == path[*at])
    };
    let anchor = path[..(0..path.len()).take_while(is_shared).count()].to_vec();
    let schema = writer.schema_at(&anchor)?;
    writer.at.clone_from(&anchor);
    let mut uses = |path: &[WireStep], object| writer.uses(schema, &path[anchor.len()..], &Reference::certain(object));
    let is_unused = uses(path, "self").not();
    let rules = ratcheted(is_unused, &mut |old| Test::any(all.iter().map(|path| uses(path, old)).collect()))?;
    Ok(Placed { field_path: field_path(&path[anchor.len()..]), anchor, rules })
}

/// As much of the way from a rule to its field as `fieldPath` can say.
fn field_path(below: &[WireStep]) -> Option<String> {
    let steps = below.iter().map_while(|step| match step {
        WireStep::Field(name) if name.chars().all(char::is_alphanumeric) => Some(format!(".{name}")),
        WireStep::Field(name) | WireStep::Key(name) => {
            (!name.contains(['\'', '\\', '\n', '\r'])).then(|| format!("['{name}']"))
        }
        WireStep::Each => None,
    });
    Some(steps.collect::<String>()).filter(|steps| !steps.is_empty())
}
