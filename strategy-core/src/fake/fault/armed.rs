//! The faults that a cluster has been given, and what became of them.

use std::fmt::{self, Write as _};
use std::sync::{Arc, Mutex};

use super::effect::Stage;
use super::{Asked, Effect, Fault};
use crate::fake::asked::Sender;
use crate::fake::lock;

/// Different requests that are remembered, to show what a fault that never fired has missed.
const MISSES: usize = 12;

/// Those that may yet fire, and those that never have.
#[derive(Default)]
pub(in crate::fake) struct Faults(Mutex<Vec<Arc<Armed>>>);

impl Faults {
    /// `meet_open_watches` runs for a fault of watches, while no watch can open.
    pub fn arm(&self, fault: Fault, meet_open_watches: impl FnOnce(&Arc<Armed>)) -> Arc<Armed> {
        let armed = Arc::new(Armed { fault, tally: Mutex::default() });
        let mut faults = lock(&self.0);
        if armed.effect().stage() == Stage::Events {
            meet_open_watches(&armed);
        }
        faults.push(armed.clone());
        armed
    }

    /// `release_watches` runs for a fault that holds events back, while no watch can open.
    pub fn lift(&self, armed: &Armed, release_watches: impl FnOnce()) {
        let _faults = lock(&self.0);
        lock(&armed.tally).lifted = true;
        if armed.effect() == Effect::HoldEvents {
            release_watches();
        }
    }

    pub fn waiting(&self) -> Vec<Arc<Armed>> {
        lock(&self.0).clone()
    }

    pub fn any_armed(&self) -> bool {
        let mut faults = lock(&self.0);
        faults.retain(|armed| !armed.is_done());
        !faults.is_empty()
    }

    pub fn strike_request(&self, asked: &Asked) -> Vec<Effect> {
        strike(&lock(&self.0), asked, Stage::Request).iter().map(|armed| armed.effect()).collect()
    }

    pub fn strike_answer(&self, asked: &Asked, succeeded: bool) -> Option<Effect> {
        let faults = lock(&self.0);
        if succeeded {
            return strike(&faults, asked, Stage::Answer).first().map(|armed| armed.effect());
        }
        // Those that wait for an answer can then tell why they missed this one.
        for armed in facing(&faults, asked, Stage::Answer) {
            lock(&armed.tally).miss(format_args!("{asked}, which the cluster refused"));
        }
        None
    }

    /// `register` runs under the same lock, so that a fault which is injected meanwhile meets the watch just once.
    pub fn strike_new_watch(&self, asked: &Asked, register: impl FnOnce(Vec<&Arc<Armed>>)) {
        register(strike(&lock(&self.0), asked, Stage::Events));
    }
}

fn facing<'a>(faults: &'a [Arc<Armed>], asked: &Asked, stage: Stage) -> impl Iterator<Item = &'a Arc<Armed>> {
    let may_meet = |fault: &Fault| {
        !matches!(asked.sender, Sender::Own) || fault.client.as_ref().is_some_and(|client| asked.is_from(client))
    };
    faults.iter().filter(move |armed| armed.effect().stage() == stage && may_meet(&armed.fault))
}

fn strike<'a>(faults: &'a [Arc<Armed>], asked: &Asked, stage: Stage) -> Vec<&'a Arc<Armed>> {
    let mut struck = Vec::new();
    for armed in facing(faults, asked, stage) {
        if armed.strikes(asked, armed.limit()) {
            struck.push(armed);
            if !armed.effect().leaves_room() {
                break;
            }
        }
    }
    struck
}

pub(in crate::fake) struct Armed {
    pub fault: Fault,
    tally: Mutex<FaultCounts>,
}

#[derive(Default)]
struct FaultCounts {
    passed: usize,
    fired: usize,
    lifted: bool,
    misses: Vec<String>,
}

impl FaultCounts {
    fn miss(&mut self, request: impl fmt::Display) {
        if self.fired == 0 && !self.lifted && self.misses.len() < MISSES {
            let miss = Some(request.to_string()).filter(|miss| !self.misses.contains(miss));
            self.misses.extend(miss);
        }
    }
}

impl Armed {
    pub fn effect(&self) -> Effect {
        self.fault.effect
    }

    pub fn fired(&self) -> usize {
        lock(&self.tally).fired
    }

    pub fn strikes_open_watch(&self, asked: &Asked) -> bool {
        self.strikes(asked, self.fault.times.unwrap_or(usize::MAX))
    }

    fn limit(&self) -> usize {
        self.fault.times.unwrap_or(1)
    }

    fn is_done(&self) -> bool {
        let tally = lock(&self.tally);
        tally.fired > 0 && (tally.lifted || tally.fired >= self.limit())
    }

    fn strikes(&self, asked: &Asked, limit: usize) -> bool {
        let mut tally = lock(&self.tally);
        if tally.lifted || tally.fired >= limit {
            return false;
        }
        if self.fault.fits(asked) {
            if tally.passed == self.fault.after {
                tally.fired += 1;
                return true;
            }
            tally.passed += 1;
        }
        tally.miss(asked);
        false
    }

    #[track_caller]
    pub fn assert_fired(&self) {
        let tally = lock(&self.tally);
        if tally.fired > 0 {
            return;
        }
        let mut message = format!("this fault never fired: {}\n", self.fault);
        let what = if self.effect().stage() == Stage::Events { "watches" } else { "requests" };
        let _ = match tally.misses.join("\n  ") {
            misses if misses.is_empty() => write!(message, "no {what} came while it was armed"),
            misses => write!(message, "{} of the {what} fitted it; it let these pass:\n  {misses}", tally.passed),
        };
        drop(tally);
        panic!("{message}");
    }
}
