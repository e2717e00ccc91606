//! Rules at their places on the wire.

use super::{Declarations, passes};
use crate::derived::recording::Recording;
use crate::derived::resolve::Flattened;
use crate::equality::WireStep;
use crate::rules::tags::{Reads, RuleTag, SHORT_QUANTITY};
use crate::rules::{Content, Rule, RuleField, Scope};

impl Declarations {
    pub(in crate::derived::visit) fn rule(
        &mut self,
        tag: RuleTag,
        operands: &[(Recording, Content)],
        message: Option<&'static str>,
    ) {
        let Some((first, _)) = operands.first() else { return };
        let is_error = tag.reads != Reads::EachField || !self.is_in_root();
        self.note_lists(first, true);
        let mut read = |(recording, content): &(Recording, Content)| {
            let steps = recording.mark..recording.steps.len();
            let paths = self.resolve(recording, steps.clone(), Flattened::ItsKeys, is_error).paths;
            let name = match &paths[..] {
                [_, _, ..] => paths.iter().map(|path| WireStep::spell(path).to_string()).collect::<Vec<_>>().join("|"),
                _ => WireStep::spell(&recording.guess(steps)).to_string(),
            };
            RuleField { paths, name, content: *content }
        };
        let operands: Vec<_> = operands.iter().map(&mut read).collect();
        for start in self.resolve(first, 0..first.mark, Flattened::ItsHolder, is_error).paths {
            if tag.reads == Reads::EachField {
                for (operand, path) in
                    operands.iter().flat_map(|operand| operand.paths.iter().map(move |it| (operand, it)))
                {
                    self.add_rule(
                        tag,
                        &start,
                        vec![RuleField { paths: vec![path.clone()], ..operand.clone() }],
                        message,
                    );
                }
            } else {
                self.add_rule(tag, &start, operands.clone(), message);
            }
            let quantities = operands.iter().filter(|it| it.content == Content::Quantity && tag.reads == Reads::Values);
            for (operand, path) in quantities.flat_map(|operand| operand.paths.iter().map(move |it| (operand, it))) {
                let whole = RuleField { paths: vec![Vec::new()], ..operand.clone() };
                self.add_rule(SHORT_QUANTITY, &[&start[..], path].concat(), vec![whole], None);
            }
        }
    }

    fn add_rule(&mut self, tag: RuleTag, start: &[WireStep], operands: Vec<RuleField>, message: Option<&'static str>) {
        let mut demand = (tag.demand)(&operands, tag.constant);
        demand.message = message.map_or(demand.message, str::to_owned);
        let (scope, through) = if tag.is_on_changes {
            (self.scope.clone(), start.to_vec())
        } else {
            (Scope { path: self.absolute(start), ..self.scope.clone() }, Vec::new())
        };
        self.rules.push(Rule {
            tag: tag.name,
            scope,
            through,
            operands,
            blames_operand: tag.reads != Reads::Choice,
            demand,
        });
    }

    pub(super) fn select_what_rules_read(&mut self) {
        let tested = |scope: &Scope| scope.variants.first().map(|(steps, _)| scope.path[..*steps].to_vec());
        for list in &self.keyed {
            self.selection.reveal_lists(&tested(&list.scope).unwrap_or_else(|| list.scope.path.clone()));
        }
        for rule in &self.rules {
            let start = [&rule.scope.path[..], &rule.through].concat();
            // The scope counts even if none of its operands is there.
            self.selection.keep(&start);
            for operand in &rule.operands {
                for path in operand.paths.iter().map(|path| [&start[..], path].concat()) {
                    self.selection.reveal_lists(&tested(&rule.scope).unwrap_or_else(|| path.clone()));
                    self.lists.extend((operand.content == Content::Set).then_some((path, Content::Set, true)));
                }
            }
        }
    }

    pub(super) fn check_pairing(&mut self) {
        let mut found = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.demand.stays.is_none()) {
            let is_inside = |list: &[WireStep]| rule.scope.path.len() > list.len() && passes(&rule.scope.path, list);
            if let Some((list, ..)) =
                self.lists.iter().find(|(list, ..)| is_inside(list) && self.key_of(list).is_none())
            {
                let list = WireStep::spell(list);
                let cause = format!(
                    "`{}` compares an item of {list} with its stored counterpart, which only a key can find; write \
                     `#[strategy(key(field))]` on the list",
                    rule.tag
                );
                found.push((rule.field(), cause));
            }
        }
        for list in &self.keyed {
            if self
                .key_of(&list.scope.path)
                .is_some_and(|first| first.key != list.key && first.scope.variants == list.scope.variants)
            {
                let cause = format!("{} has two different keys; remove one", WireStep::spell(&list.scope.path));
                found.push((list.scope.path.clone(), cause));
            }
        }
        found.into_iter().for_each(|(field, cause)| self.add_idle(&field, true, cause));
    }
}
