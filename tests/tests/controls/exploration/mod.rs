//! Explorations of small controllers.

mod operator;
mod options;
mod planted;
mod planted_in_workloads;
mod report;

use std::time::Instant;

use strategy_core::fake::{Exploration, Problem, Report};

/// Makes tests of each `fn(bug: bool) -> Exploration`, with the disturbance that shows the bug and what it shows.
macro_rules! planted_bugs {
    ($($case:ident: $disturbance:expr, $problem:ident, $says:literal;)*) => {$(
        mod $case {
            const PLANTED: crate::exploration::Planted = crate::exploration::Planted {
                explore: super::$case,
                disturbance: $disturbance,
                problem: strategy_core::fake::Problem::$problem,
                says: $says,
            };

            #[test]
            fn is_found_and_its_twin_passes() {
                PLANTED.check_quickly();
            }

            #[test]
            #[ignore = "takes seconds for each round"]
            fn in_whole_explorations() {
                PLANTED.check_fully();
            }
        }
    )*};
}
use planted_bugs;

/// Of the disturbances of a twin, in a quick test.
const SAMPLE: usize = 12;

/// Whole explorations of a bug and of its twin, unless `EXPLORATIONS` gives another number.
const ROUNDS: u64 = 1;

struct Planted {
    explore: fn(bool) -> Exploration,
    disturbance: Option<&'static str>,
    problem: Problem,
    says: &'static str,
}

impl Planted {
    /// Tries the one disturbance on both, and a sample of the others on the twin.
    fn check_quickly(&self) {
        let [buggy, twin] = [true, false].map(self.explore);
        if let Some(name) = self.disturbance {
            self.assert_found(&buggy.replay(name).run());
            assert_clean(&twin.clone().replay(name).run());
        } else {
            self.assert_found(&buggy.budget(0).run());
        }
        assert_clean(&twin.budget(SAMPLE).run());
    }

    fn check_fully(&self) {
        let rounds = std::env::var("EXPLORATIONS").map_or(ROUNDS, |rounds| rounds.parse().expect("a number"));
        for seed in 0..rounds {
            let started = Instant::now();
            let [buggy, twin] = [true, false].map(|bug| (self.explore)(bug).seed(seed).run());
            println!("{} runs in {:?}\n{buggy}\n{twin}", buggy.runs() + twin.runs(), started.elapsed());
            self.assert_found(&buggy);
            assert_clean(&twin);
        }
    }

    #[track_caller]
    fn assert_found(&self, report: &Report) {
        let Self { problem, says, .. } = *self;
        let found = report.findings().iter().any(|it| it.problem() == problem && it.to_string().contains(says));
        assert!(found, "no {problem:?} says {says:?} in {report}");
    }
}

#[track_caller]
fn assert_clean(report: &Report) {
    assert!(report.findings().is_empty(), "{report}");
}
