//! Stands between the controllers under test and the cluster: it runs them, lets their requests in, and disturbs them.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::task::{self, AbortHandle};
use tokio::time::{Instant, sleep};

use super::disturbance::Chooser;
use super::gate::RequestGate;
use super::history::{Actor, History};
use super::pace::Pace;
use super::symptom::{Problem, Symptom};
use super::{Exploration, Objects, panics};
use crate::fake::asked::{Asked, Sender};
use crate::fake::fault::Effect;
use crate::fake::intercept::Interceptor;
use crate::fake::log::is_background;
use crate::fake::{FakeCluster, Fault, InjectedFault, Verb, lock};
use crate::registry::{ObservedWrite, WriteOutcome};

/// The client with which a disturbance deletes and creates.
pub(super) const DISTURBER: &str = "disturbance";

/// Requests in one step after which held events are delivered. Time stands still while a controller with a stale cache
/// fights the collector, so no timer would end that.
const STALE_REQUESTS: usize = 40;

/// If the watch then expires, the controller backs off before it lists again. To let that time pass, each of its requests
/// takes `LAG` for a while.
const LAG: Duration = Duration::from_millis(250);
const LAG_LASTS: Duration = Duration::from_secs(10);

/// Why a run ends early.
pub(super) enum Stop {
    Found(Symptom),
    /// A step cannot be taken as it was in the undisturbed run.
    Skipped(String),
}

/// A controller that is down or hears nothing of one kind, until a step is over.
pub(super) struct Outage {
    pub controller: usize,
    pub last_step: usize,
    pub hold: Option<Hold>,
}

pub(super) struct Hold {
    pub fault: InjectedFault,
    /// Strikes when the hold ends.
    pub expiry: Option<Fault>,
    pub requests: usize,
}

pub(super) struct Director {
    pub cluster: FakeCluster,
    pub exploration: Exploration,
    pub progress: Mutex<Progress>,
    gate: Arc<RequestGate>,
    this: Weak<Self>,
}

pub(super) struct Progress {
    pub chooser: Chooser,
    pub history: History,
    pub pace: Pace,
    pub outage: Option<Outage>,
    pub stop: Option<Stop>,
    /// Whether a disturbance may have kept the controllers from work that they had done by now in an undisturbed run.
    pub behind: bool,
    /// Tasks that outlive a crash may panic, since those that they talk to are gone.
    pub crashed: bool,
    processes: Vec<Option<AbortHandle>>,
    /// The controller whose requests [lag](LAG), and until when.
    lag: Option<(usize, Instant)>,
    under_way: Vec<UnderWay>,
    /// The periodic requests that have been offered for disturbance.
    offered: HashSet<String>,
}

/// A request between its admission and its answer. A write is observed on the task that asked for it.
struct UnderWay {
    task: Option<task::Id>,
    actor: Actor,
    /// How a disturbance names it. `None` if it only repeats an earlier one.
    name: Option<String>,
    written: bool,
}

impl Director {
    pub fn new(cluster: FakeCluster, exploration: Exploration, gate: Arc<RequestGate>, wanted: &str) -> Arc<Self> {
        let progress = Mutex::new(Progress {
            chooser: Chooser::new(wanted, exploration.ignored.clone()),
            history: History::default(),
            pace: Pace::new(),
            outage: None,
            stop: None,
            behind: false,
            crashed: false,
            processes: vec![None; exploration.programs.len()],
            lag: None,
            under_way: Vec::new(),
            offered: HashSet::new(),
        });
        Arc::new_cyclic(|this| Self { cluster, exploration, progress, gate, this: this.clone() })
    }

    pub fn start(&self, progress: &mut Progress, controller: usize) {
        let (program, this) = (self.exploration.programs[controller].clone(), self.this.clone());
        let client = self.cluster.client_as(&program.name);
        let process = tokio::spawn(async move {
            let ended = AssertUnwindSafe(async { (program.main)(client).await }).catch_unwind().await;
            let symptom = match ended {
                Ok(()) => Symptom::new(Problem::Exit, format!("{:?} returned", program.name)),
                Err(payload) => Symptom::of_panic(&panics::take().unwrap_or_else(|| panics::message(&*payload).into())),
            };
            this.upgrade().inspect(|this| this.stop(&mut lock(&this.progress), Stop::Found(symptom)));
        });
        progress.processes[controller] = Some(process.abort_handle());
    }

    pub fn kill(&self, progress: &mut Progress, controller: usize) {
        if let Some(process) = progress.processes[controller].take() {
            process.abort();
            self.cluster.controls.cut_off(&self.exploration.programs[controller].name);
            progress.crashed = true;
        }
    }

    pub fn restart(&self, progress: &mut Progress, controller: usize) {
        self.kill(progress, controller);
        self.start(progress, controller);
    }

    pub fn stop(&self, progress: &mut Progress, stop: Stop) {
        progress.stop.get_or_insert(stop);
        self.cluster.controls.activity.note();
    }

    /// Whether the disturbance `what` is to strike now. `detail` is for the report alone.
    pub fn offer(&self, progress: &mut Progress, what: &str, span: usize, detail: &str) -> bool {
        let name = format!("{}: {what}", self.exploration.steps[progress.history.step].name);
        let strikes = progress.chooser.offer(name, span);
        if strikes {
            progress
                .history
                .write_line(if detail.is_empty() { what.into() } else { format!("{what}: {detail}") }, true);
            progress.pace.note_change();
        }
        strikes
    }

    /// Ends the name of a disturbance, if there is more than one controller.
    pub fn whose(&self, controller: usize) -> String {
        let programs = &self.exploration.programs;
        if programs.len() > 1 { format!(" ({})", programs[controller].name) } else { String::new() }
    }

    pub fn end_outage(&self, progress: &mut Progress) {
        let Some(Outage { controller, hold, .. }) = progress.outage.take() else { return };
        let line = match hold {
            None => {
                self.start(progress, controller);
                "up again"
            }
            Some(Hold { fault, expiry, .. }) => {
                let expired = expiry.map(|expiry| self.cluster.inject(expiry));
                fault.lift();
                if expired.is_some() { "the watch expires" } else { "the events arrive" }
            }
        };
        progress.history.write_line(line.to_owned(), true);
        progress.pace.note_change();
    }

    fn actor(&self, asked: &Asked) -> Actor {
        let name = match &asked.sender {
            // A step may borrow the client of one of the cluster's own controllers, as `mark_ready` does.
            Sender::Own if task::try_id().is_some() => return Actor::Cluster,
            Sender::Own | Sender::Unnamed => return Actor::Test,
            Sender::Named(connection) => &connection.name,
        };
        match self.exploration.programs.iter().position(|program| program.name == *name) {
            Some(controller) => Actor::Controller(controller),
            None if name == DISTURBER => Actor::Disturbance,
            None => Actor::Test,
        }
    }

    /// Returns how a disturbance names the request, unless it only repeats an earlier one.
    fn admit(&self, progress: &mut Progress, controller: usize, asked: &Asked, request: &str) -> Option<String> {
        // The watchdog knows more about a loop that changes something, and so goes first.
        let count = progress.pace.count(request);
        if count > self.cluster.controls.patience.writes.saturating_mul(2) {
            let text = format!("{request} was sent {count} times in a second; is a reconcile repeated with no delay?");
            self.stop(progress, Stop::Found(Symptom::new(Problem::Loop, text)));
        }
        let resource = asked.target.as_ref().map(|target| &target.resource);
        let step = progress.history.step;
        let mut subject = format!("{} {}", asked.verb, resource.map_or(&asked.path, |resource| &resource.kind));
        if !asked.subresource.is_empty() {
            subject = format!("{subject}/{}", asked.subresource);
        }
        subject += &self.whose(controller);
        let is_new = if asked.verb == Verb::Watch {
            progress.offered.insert(request.to_owned())
        } else if resource.is_some_and(|resource| is_background(resource)) {
            progress.offered.insert(format!("{step} {subject}"))
        } else {
            self.count_stale_request(progress, controller);
            progress.pace.is_new(request)
        };
        is_new.then(|| progress.chooser.numbered(step, subject))
    }

    fn count_stale_request(&self, progress: &mut Progress, controller: usize) {
        let outage = progress.outage.as_mut().filter(|outage| outage.controller == controller);
        if let Some(hold) = outage.and_then(|outage| outage.hold.as_mut()) {
            hold.requests += 1;
            if hold.requests > STALE_REQUESTS {
                progress.lag = hold.expiry.is_some().then(|| (controller, Instant::now() + LAG_LASTS));
                self.end_outage(progress);
            }
        }
    }

    /// Offers each of `effects` for the request. A crash is carried out here, since the controller starts again.
    fn strike(
        &self,
        progress: &mut Progress,
        asked: &Asked,
        name: &str,
        effects: [(Effect, &str); 2],
    ) -> Option<Effect> {
        let subject = asked.subject();
        let mut possible = effects.into_iter().filter(|(effect, _)| asked.verb.is_write() || *effect == ERROR);
        let (effect, _) = possible.find(|(_, what)| self.offer(progress, &format!("{what} {name}"), 0, &subject))?;
        progress.behind = true;
        if let (Effect::Crash | Effect::CrashAfterWrite, Actor::Controller(controller)) = (effect, self.actor(asked)) {
            self.restart(progress, controller);
            return None;
        }
        Some(effect)
    }

    fn broken_invariant(&self) -> Option<Symptom> {
        self.exploration.invariants.iter().find_map(|(name, holds)| {
            let cause = match catch_unwind(AssertUnwindSafe(|| holds(&Objects(&self.cluster.registry)))) {
                Ok(true) => return None,
                Ok(false) => String::new(),
                Err(payload) => format!(": {}", panics::take().unwrap_or_else(|| panics::message(&*payload).into())),
            };
            let text = format!("the invariant {name:?} is broken{cause}");
            Some(Symptom { problem: Problem::BrokenInvariant, subject: name.clone(), text })
        })
    }
}

/// kube's usual client does not retry it.
const ERROR: Effect = Effect::Error(500);

impl Interceptor for Director {
    fn before<'a>(&'a self, asked: &'a Asked) -> BoxFuture<'a, Option<Effect>> {
        Box::pin(async move {
            let (actor, mut name, mut effect) = (self.actor(asked), None, None);
            if let Actor::Controller(controller) = actor {
                let lag = lock(&self.progress).lag;
                if lag.is_some_and(|(lagging, until)| lagging == controller && Instant::now() < until) {
                    sleep(LAG).await;
                }
                let request = asked.to_string();
                self.gate.pass(request.clone()).await;
                if asked.is_cut_off() {
                    return None;
                }
                let progress = &mut *lock(&self.progress);
                name = self.admit(progress, controller, asked, &request);
                let effects = [(Effect::Crash, "crash before"), (ERROR, "error on")];
                effect = name.as_ref().and_then(|name| self.strike(progress, asked, name, effects));
            }
            lock(&self.progress).under_way.push(UnderWay { task: task::try_id(), actor, name, written: false });
            effect
        })
    }

    fn after(&self, asked: &Asked, code: u16) -> Option<Effect> {
        let progress = &mut *lock(&self.progress);
        let index = progress.under_way.iter().rposition(|request| request.task == task::try_id())?;
        let UnderWay { actor, name, written, .. } = progress.under_way.remove(index);
        let is_ignored = asked.target.as_ref().is_some_and(|target| self.exploration.ignored.object(target));
        if code >= 400 && matches!(actor, Actor::Controller(_)) && !is_ignored {
            progress.pace.note_refusal(&asked.to_string(), code);
        }
        let effects = [(Effect::CrashAfterWrite, "crash after"), (Effect::LostAnswer, "lost answer to")];
        self.strike(progress, asked, &name.filter(|_| written)?, effects)
    }

    fn observe(&self, write: &ObservedWrite) {
        let written = matches!(write.outcome, WriteOutcome::Written | WriteOutcome::Removed);
        let broken = written.then(|| self.broken_invariant()).flatten();
        let progress = &mut *lock(&self.progress);
        let request = progress.under_way.iter_mut().rfind(|request| request.task == task::try_id());
        let actor = request.map_or(Actor::Cluster, |request| {
            request.written |= written;
            request.actor
        });
        let client = match actor {
            Actor::Controller(controller) => &self.exploration.programs[controller].name,
            Actor::Test => "step",
            Actor::Cluster => "cluster",
            Actor::Disturbance => DISTURBER,
        };
        let history = &mut progress.history;
        if history.record(write, actor, client, &self.exploration.ignored) {
            progress.pace.note_change();
        }
        let life = write.old.as_ref().and_then(|old| history.find(old.content()));
        let on_child = life.is_some_and(|life| history.lives[life].is_child());
        let by_loss = !history.losses.is_empty() && !matches!(actor, Actor::Controller(_));
        if actor == Actor::Test && on_child && progress.behind && Verb::of_write(write.verb) != Verb::Delete {
            self.stop(progress, Stop::Skipped("it changes a child that the controller has yet to catch up on".into()));
        }
        progress.behind |= actor == Actor::Test && !on_child && progress.outage.is_some();
        match broken {
            Some(broken) if by_loss => self.stop(progress, Stop::Skipped(format!("by the deletion, {}", broken.text))),
            Some(broken) => self.stop(progress, Stop::Found(broken)),
            None => {}
        }
    }
}
