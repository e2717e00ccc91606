//! The way from the root to the part and the variant whose tags are being collected.

use std::ops::Range;

use super::{Declarations, Owner, PartType, Purpose};
use crate::derived::model::{Representation, Variant};
use crate::derived::recording::{Name, RecordedStep, Recording};
use crate::derived::resolve::Flattened;
use crate::equality::WireStep;
use crate::rules::VariantTest;

impl Declarations {
    /// Calls `declare` for the parts at the end of a link, with the range of the samples that it is for.
    pub(in crate::derived::visit) fn in_parts(
        &mut self,
        recording: &Recording,
        part: &PartType,
        samples: usize,
        declare: &dyn Fn(Range<usize>, &mut Self),
    ) {
        self.note_lists(recording, false);
        let is_flattened = recording.steps.first() == Some(&RecordedStep::Field(Name::Flattened));
        let has_items = recording.steps.iter().any(|step| matches!(step, RecordedStep::Each(_)));
        let is_recursive = self.owners.iter().any(|owner| owner.type_name == part.name);
        let scopes = if has_items && (is_flattened || (part.varies && self.purpose == Purpose::Selection)) {
            self.depends_on_samples = true;
            (0..samples).filter_map(|index| Some((recording.path_of(index)?, index..index + 1))).collect()
        } else if is_recursive && samples == 0 {
            self.depends_on_samples = true;
            Vec::new()
        } else {
            vec![(recording.resolve(0..recording.steps.len(), Flattened::ItsHolder).paths.concat(), 0..samples)]
        };
        for (path, samples) in scopes {
            let outside = (self.scope.path.len(), self.scope.variants.len());
            self.scope.path.extend(path);
            if let Some(required) = part.required.filter(|_| is_flattened && recording.passes_option && !has_items) {
                self.add_test(VariantTest::HasAll(required));
            }
            self.owners.push(Owner {
                type_name: part.name,
                is_root: part.is_spec && self.is_at_root(),
                ..Owner::default()
            });
            declare(samples, self);
            self.owners.pop();
            self.return_to(outside);
        }
    }

    fn add_test(&mut self, test: VariantTest) {
        self.scope.variants.push((self.scope.path.len(), test));
    }

    fn return_to(&mut self, (steps, tests): (usize, usize)) {
        self.scope.path.truncate(steps);
        self.scope.variants.truncate(tests);
    }

    pub(in crate::derived::visit) fn enter(
        &mut self,
        Variant { name, representation }: Variant,
        is_sampled: bool,
    ) -> bool {
        if self.purpose == Purpose::Selection && !matches!(representation, Representation::External) {
            self.depends_on_samples = true;
            if !is_sampled {
                return false;
            }
        }
        let Some(owner) = self.owners.last_mut() else { return false };
        owner.outside_variant = (self.scope.path.len(), self.scope.variants.len());
        match representation {
            Representation::External => self.scope.path.push(WireStep::Field(name.into())),
            Representation::Internal { tag } => self.add_test(VariantTest::Tagged { tag, variant: name }),
            Representation::Adjacent { tag, content } => {
                self.add_test(VariantTest::Tagged { tag, variant: name });
                self.scope.path.push(WireStep::Field(content.into()));
            }
            Representation::Untagged { required } => {
                let earlier = owner.earlier_variants.iter().copied().map(VariantTest::LacksOne);
                let tests: Vec<_> = earlier.chain(required.map(VariantTest::HasAll)).collect();
                owner.earlier_variants.extend(required.filter(|names| !names.is_empty()));
                tests.into_iter().for_each(|test| self.add_test(test));
            }
        }
        true
    }

    pub(in crate::derived::visit) fn leave(&mut self) {
        if let Some(outside) = self.owners.last().map(|owner| owner.outside_variant) {
            self.return_to(outside);
        }
    }
}
