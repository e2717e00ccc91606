//! Apply and update against Go's structured-merge-diff, and at ten times the size. Start it with `run`.
//!
//! Both sides start from decoded values and field sets, check the live and the sent object against the schema, and stop
//! before encoding. Each has one thread, and frees its garbage within its time. Time is CPU time, and of several
//! rounds the best counts.

mod against_go;
#[path = "../instructions.rs"]
mod instructions;
mod objects;
mod scaling;

use std::hint::black_box;
use std::process::ExitCode;

use cpu_time::ProcessTime;
use serde_json::Value;
use strategy_core::apply::{FieldManager, ManagedObject, Operation};
use strategy_core::schema::Schema;

const ROUNDS: usize = 15;
const ROUND_SECONDS: f64 = 0.02;

/// One write, to be repeated.
struct Job {
    schema: Schema,
    live: Option<ManagedObject>,
    manager: &'static str,
    operation: Operation,
    force: bool,
    sent: Value,
}

impl Job {
    fn write(&self, sent: Value) -> ManagedObject {
        let api_version = self.sent["apiVersion"].as_str().unwrap();
        let manager = FieldManager::new(self.manager, &self.schema, api_version).force(self.force);
        match self.operation {
            Operation::Apply => manager.apply(self.live.as_ref(), sent).unwrap(),
            Operation::Update => manager.update(self.live.as_ref(), sent).unwrap(),
        }
    }

    /// Seconds for each write. A write consumes what was sent, so the copy that stands for decoding it is not timed.
    fn time(&self, iterations: u32) -> f64 {
        let once = |_| {
            let sent = self.sent.clone();
            let start = ProcessTime::now();
            drop(black_box(self.write(sent)));
            start.elapsed().as_secs_f64()
        };
        (0..iterations).map(once).sum::<f64>() / f64::from(iterations)
    }
}

/// The microseconds of one write on each of two sides, which take a number of iterations and give the seconds of one.
///
/// The sides take turns, in rounds of equal length, so that other load on the machine hits both alike.
fn race(mut sides: [&mut dyn FnMut(u32) -> f64; 2]) -> [f64; 2] {
    let mut best = sides.each_mut().map(|time| time(3));
    let mut seconds = [f64::MAX; 2];
    for _ in 0..ROUNDS {
        let length = ROUND_SECONDS.max(best[0]).max(best[1]);
        for (side, time) in sides.iter_mut().enumerate() {
            seconds[side] = seconds[side].min(time((length / best[side]).round() as u32));
        }
        best = seconds;
    }
    seconds.map(|seconds| seconds * 1e6)
}

fn main() -> ExitCode {
    if instructions::are_being_counted() {
        scaling::write_each();
        return ExitCode::SUCCESS;
    }
    if against_go::compare() & scaling::compare() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
