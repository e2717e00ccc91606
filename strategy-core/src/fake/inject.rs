//! How a test arms a fault and follows it.

use std::fmt;
use std::sync::Arc;

use super::fault::Armed;
use super::{Controls, FakeCluster, Fault};

impl FakeCluster {
    /// Arms a [`Fault`]. Of several that would end one request, the earliest strikes and the others wait.
    pub fn inject(&self, fault: Fault) -> InjectedFault {
        let controls = self.controls.clone();
        let armed = controls.faults.arm(fault, |armed| {
            let open = controls.watches.open();
            open.iter().filter(|tap| armed.strikes_open_watch(&tap.asked)).for_each(|tap| tap.afflict(armed.clone()));
        });
        InjectedFault { armed, controls }
    }

    /// Checks that each fault has fired, since a test whose fault missed has shown nothing.
    ///
    /// # Panics
    ///
    /// As [`InjectedFault::assert_fired`] does, for the first that never fired.
    #[track_caller]
    pub fn assert_faults_fired(&self) {
        for armed in self.controls.faults.waiting() {
            armed.assert_fired();
        }
    }
}

/// A fault that was [injected](FakeCluster::inject). Dropping this leaves the fault armed.
#[derive(Clone)]
pub struct InjectedFault {
    armed: Arc<Armed>,
    controls: Arc<Controls>,
}

impl InjectedFault {
    /// How many requests or watches it has struck.
    #[must_use]
    pub fn fired(&self) -> usize {
        self.armed.fired()
    }

    /// Checks that it has fired.
    ///
    /// # Panics
    ///
    /// If it has not, with the requests that it let pass.
    #[track_caller]
    pub fn assert_fired(&self) {
        self.armed.assert_fired();
    }

    /// Ends the fault. Events that it held back are delivered.
    pub fn lift(&self) {
        let release = || self.controls.watches.open().iter().for_each(|tap| tap.release(&self.armed));
        self.controls.faults.lift(&self.armed, release);
    }
}

impl fmt::Debug for InjectedFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "InjectedFault({}; fired {})", self.armed.fault, self.fired())
    }
}
