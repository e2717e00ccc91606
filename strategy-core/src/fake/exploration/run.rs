//! One run: the steps, and the disturbances that come between them.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use super::addresses::FreshAddresses;
use super::director::{Director, Hold, Outage, Stop};
use super::disturbance::Disturbance;
use super::gate::RequestGate;
use super::history::{Actor, Checkpoint, History, Life};
use super::pace::BURST;
use super::symptom::{Problem, Symptom};
use super::{Exploration, panics};
use crate::fake::display::describe;
use crate::fake::settle::{Alarm, Watchdog};
use crate::fake::stored::Stored;
use crate::fake::{Fault, Verb, lock};
use crate::json::{items, text};
use crate::order::InsertAll;
use crate::registry::RequestTarget;
use crate::storage::Encoded;

/// How long an outage outlasts each step.
const OUTAGE: Duration = Duration::from_secs(30);

/// A Deployment counts its deadline in whole seconds, and reports it after that.
const DEADLINE_SLACK: Duration = Duration::from_secs(5);

/// Quiet times after which a step, or the work that follows it, is taken to be endless.
const ENDLESS: u32 = 10;

/// Futures are large in a debug build.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub(super) enum RunPlan<'a> {
    /// Each number has its own seed.
    Undisturbed(u64),
    Disturbed(&'a str),
    /// Creates at once what the edit at this step leads to.
    Direct(usize),
}

pub(super) struct Run {
    /// With what `each_run` added.
    pub exploration: Exploration,
    pub history: History,
    /// What could have struck, after all that did.
    pub offered: Vec<Disturbance>,
    pub stop: Option<Stop>,
}

/// Plays it on a new thread, so that it shares no runtime and no thread-local.
pub(super) fn play(exploration: &Exploration, variant: RunPlan<'_>) -> Run {
    let name = if let RunPlan::Disturbed(name) = variant { name.replace('\0', "") } else { "undisturbed".into() };
    on_own_thread(name, || play_here(exploration, variant)).unwrap_or_else(|cause| Run {
        exploration: exploration.clone(),
        history: History::default(),
        offered: Vec::new(),
        stop: Some(Stop::Found(Symptom::new(Problem::Setup, cause))),
    })
}

pub(super) fn on_own_thread<T: Send>(
    name: String,
    work: impl FnOnce() -> Result<T, String> + Send,
) -> Result<T, String> {
    thread::scope(|scope| {
        let spawned = thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn_scoped(scope, work);
        spawned.map_err(|error| error.to_string())?.join().map_err(|panic| panics::message(&*panic).to_owned())?
    })
}

fn play_here(exploration: &Exploration, variant: RunPlan<'_>) -> Result<Run, String> {
    let number = if let RunPlan::Undisturbed(number) = variant { number } else { 0 };
    let seed = fastrand::Rng::with_seed(exploration.seed).u64(..) ^ number;
    fastrand::seed(seed);
    panics::listen();
    let gate = Arc::new(RequestGate::default());
    let (mut runtime, at_rest) = (tokio::runtime::Builder::new_current_thread(), gate.clone());
    runtime.enable_all().start_paused(true).on_thread_park(move || at_rest.admit_one());
    let runtime = runtime.build().map_err(|error| error.to_string())?;
    let run = runtime.block_on(async {
        let mut builder = (exploration.cluster)().for_exploration(seed, Arc::new(FreshAddresses::new(seed)));
        if exploration.replay.is_some() {
            builder = builder.settle_timeout(Duration::MAX);
        }
        let cluster = builder.try_build().map_err(|error| format!("cannot build the fake cluster: {error}"))?;
        let whole = exploration.additions.iter().fold(exploration.clone(), |whole, add| add(whole, &cluster));
        if whole.programs.is_empty() {
            return Err("the exploration has no controller".into());
        }
        let wanted = if let RunPlan::Disturbed(name) = variant { name } else { "" };
        let director = Director::new(cluster, whole, gate, wanted);
        director.cluster.controls.intercept_with(Arc::downgrade(&director) as _);
        let ended = tokio::select! {
            biased;
            stop = director.supervise() => Err(stop),
            ended = director.take_steps(variant, number) => ended,
        };
        let ended = director.check().and(ended);
        let progress = &mut *lock(&director.progress);
        let missed = (!progress.chooser.wanted.is_empty()).then(|| Stop::Skipped("it did not come up".into()));
        Ok(Run {
            exploration: director.exploration.clone(),
            history: std::mem::take(&mut progress.history),
            offered: std::mem::take(&mut progress.chooser.offered),
            stop: ended.err().or(missed),
        })
    });
    // A blocking task may never end.
    runtime.shutdown_background();
    run
}

impl Director {
    /// Returns when the run cannot go on.
    async fn supervise(&self) -> Stop {
        let controls = &*self.cluster.controls;
        let (mut watchdog, mut began, alarm) = (Watchdog::new(controls), Instant::now(), Alarm::new());
        let mut active = true;
        loop {
            let seen = controls.activity.count();
            if began.elapsed() >= BURST {
                (watchdog, began) = (Watchdog::new(controls), Instant::now());
            }
            if let Err(unsettled) = watchdog.check(active) {
                // A value that is cut short could show part of a Secret's, which would no longer be recognised.
                let has_secrets = !lock(&self.progress).history.secrets.is_empty();
                let text = if has_secrets { unsettled.without_values() } else { unsettled.to_string() };
                return Stop::Found(Symptom::new(Problem::Loop, text));
            }
            if let Err(stop) = self.check() {
                return stop;
            }
            active = tokio::select! {
                biased;
                () = controls.activity.after(seen) => true,
                () = alarm.ring() => false,
            };
        }
    }

    fn check(&self) -> Result<(), Stop> {
        let progress = &mut *lock(&self.progress);
        let panic = || Some(Stop::Found(Symptom::of_panic(&panics::take().filter(|_| !progress.crashed)?)));
        progress.stop.take().or_else(panic).map_or(Ok(()), Err)
    }

    async fn take_steps(&self, variant: RunPlan<'_>, number: u64) -> Result<(), Stop> {
        self.prepare(number).await;
        let (steps, quiet) = (&self.exploration.steps, self.exploration.quiet);
        let direct = if let RunPlan::Direct(step) = variant { Some(step) } else { None };
        for (index, step) in steps.iter().enumerate().take(direct.map_or(usize::MAX, |last| last + 1)) {
            if direct
                .and_then(|last| Some(steps[last].edit.as_ref()?.creation..last))
                .is_some_and(|it| it.contains(&index))
            {
                continue;
            }
            self.begin_step(index);
            let action = AssertUnwindSafe(async { (step.action)(self.cluster.clone()).await }).catch_unwind();
            match timeout(quiet.max(OUTAGE) * ENDLESS, action).await {
                Ok(Ok(done)) => done.map_err(|error| Stop::Skipped(error.to_string()))?,
                Ok(Err(panic)) => return Err(Stop::Skipped(panics::message(&*panic).to_owned())),
                Err(_) => return Err(Stop::Skipped("it does not return".into())),
            }
            if lock(&self.progress).outage.is_some() {
                self.rest(OUTAGE).await?;
                let progress = &mut *lock(&self.progress);
                progress.behind = true;
                match &progress.outage {
                    Some(outage) if outage.last_step > index => continue,
                    _ => self.end_outage(progress),
                }
            }
            loop {
                self.rest(quiet).await?;
                self.take_checkpoint()?;
                if !self.disturb_at_rest().await? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Notes the objects that the cluster starts with, and starts the controllers.
    async fn prepare(&self, number: u64) {
        // Each undisturbed run gets other resource versions, which shows their copies to be incidental.
        for padding in Encoded::new(json!({"metadata": {}})).iter().cycle().zip(0..number * 7) {
            let _ = self.cluster.registry.store().put(&format!("padding/{}", padding.1), None, padding.0.clone()).await;
        }
        let progress = &mut *lock(&self.progress);
        let (registry, catalogue) = (&self.cluster.registry, self.cluster.registry.catalogue());
        let mut seen = BTreeSet::new();
        for resource in catalogue.resources().iter().filter(|it| !it.is_definition() && seen.insert(&it.collection)) {
            for object in Stored::list(registry, &resource.collection, "").iter().filter(|it| !it.is_initial()) {
                progress.history.add(
                    &RequestTarget::object(resource, object.namespace(), object.name()),
                    object,
                    Actor::Test,
                );
            }
        }
        (0..self.exploration.programs.len()).for_each(|controller| self.start(progress, controller));
    }

    fn begin_step(&self, step: usize) {
        let progress = &mut *lock(&self.progress);
        progress.history.step = step;
        progress.pace.note_change();
        if let Some(outage) = &mut progress.outage {
            outage.hold.iter_mut().for_each(|hold| hold.requests = 0);
            return;
        }
        let steps = &self.exploration.steps;
        let ends: BTreeSet<_> = [step, (step + 1).min(steps.len() - 1), steps.len() - 1].into_iter().insert_all();
        for (controller, program) in self.exploration.programs.iter().enumerate() {
            let taps = self.cluster.controls.watches.open();
            let watches = taps.iter().map(|tap| &tap.asked).filter(|asked| asked.full_client() == program.name);
            let kinds: BTreeSet<_> =
                watches.filter_map(|asked| Some(&asked.target.as_ref()?.resource.kind)).insert_all();
            for &last_step in &ends {
                let through =
                    if last_step > step { format!(" through {}", steps[last_step].name) } else { String::new() };
                let mut offer =
                    |what: String| self.offer(progress, &(what + &self.whose(controller)), last_step - step + 1, "");
                if offer(format!("down{through}")) {
                    self.kill(progress, controller);
                    progress.outage = Some(Outage { controller, last_step, hold: None });
                    return;
                }
                let holds = kinds.iter().flat_map(|kind| [(kind, ""), (kind, ", then expired")]);
                let mut holds = holds.filter(|(_, ending)| last_step <= step + 1 || !ending.is_empty());
                if let Some((kind, ending)) =
                    holds.find(|(kind, end)| offer(format!("{kind} events held{through}{end}")))
                {
                    let aimed = |fault: Fault| fault.verb(Verb::Watch).kind(*kind).client(&program.name);
                    let expiry = (!ending.is_empty()).then(|| aimed(Fault::expire_watch()));
                    let hold = Hold { fault: self.cluster.inject(aimed(Fault::hold_events())), expiry, requests: 0 };
                    progress.outage = Some(Outage { controller, last_step, hold: Some(hold) });
                    return;
                }
            }
        }
    }

    /// Waits until nothing has changed for `quiet`.
    pub async fn rest(&self, quiet: Duration) -> Result<(), Stop> {
        self.cluster.controls.controllers.retry();
        self.cluster.wake_controllers();
        let (began, limit) = (Instant::now(), self.exploration.quiet.max(OUTAGE) * ENDLESS);
        loop {
            let last_active = lock(&self.progress).pace.last_active.max(began);
            let deadline = self.rollout_deadline(limit / 2).filter(|_| lock(&self.progress).outage.is_none());
            let quiet = quiet.max(deadline.map_or(BURST, |deadline| deadline + DEADLINE_SLACK));
            if last_active.elapsed() >= quiet {
                return Ok(());
            }
            if last_active - began > limit {
                let lines = &lock(&self.progress).history.lines;
                let last = lines.last().map_or("", |line| &line.text);
                let text = format!("the cluster still changes after {limit:?}, last by {last}");
                return Err(Stop::Found(Symptom::new(Problem::Loop, text)));
            }
            sleep_until(last_active + quiet).await;
        }
    }

    /// How long a Deployment that is stuck may take to say so. If a step ended before that, its state would depend on
    /// how much time a disturbance took.
    fn rollout_deadline(&self, longest: Duration) -> Option<Duration> {
        let is_under_way = |condition: &Value| {
            condition["type"] == "Progressing"
                && condition["status"] == "True"
                && condition["reason"] != "NewReplicaSetAvailable"
        };
        let deployments = Stored::list(&self.cluster.registry, "deployments.apps", "");
        let rolling = deployments.iter().filter(|it| items(&it["status"]["conditions"]).iter().any(is_under_way));
        let seconds = rolling.filter_map(|deployment| deployment["spec"]["progressDeadlineSeconds"].as_u64());
        seconds.map(Duration::from_secs).filter(|deadline| *deadline <= longest).max()
    }

    pub fn take_checkpoint(&self) -> Result<(), Stop> {
        let mut outside = Vec::new();
        for (name, read) in &self.exploration.outside {
            let failed =
                |cause: &str| Stop::Found(Symptom::new(Problem::Setup, format!("cannot read {name:?}: {cause}")));
            let value = catch_unwind(AssertUnwindSafe(&**read)).map_err(|panic| failed(panics::message(&*panic)))?;
            outside.push((name.clone(), value));
        }
        let progress = &mut *lock(&self.progress);
        let history = &mut progress.history;
        let objects = history.lives.iter().enumerate().filter_map(|(index, life)| Some((index, self.stored(life)?)));
        let checkpoint = Checkpoint { step: history.step, objects: objects.collect(), outside };
        let stuck = checkpoint.objects.iter().find_map(|(life, object)| self.stuck(&history.lives[*life], object));
        history.checkpoints.push(checkpoint);
        progress.behind = false;
        stuck.map_or(Ok(()), |stuck| Err(Stop::Found(stuck)))
    }

    pub fn stored(&self, life: &Life) -> Option<Stored> {
        let RequestTarget { namespace, name, .. } = &life.target;
        Stored::get(&self.cluster.registry, life.collection(), namespace, name).filter(|_| life.died.is_none())
    }

    fn stuck(&self, life: &Life, object: &Value) -> Option<Symptom> {
        let finalizers = items(&object["metadata"]["finalizers"]).iter().map(text);
        let finalizer = finalizers.filter(|_| life.terminating).find(|name| life.finalizers.contains(*name))?;
        let text = format!("the deletion of {} is stuck on the finalizer {finalizer:?}", describe(&life.target));
        let symptom = Symptom { problem: Problem::StuckDeletion, subject: finalizer.to_owned(), text };
        (!self.exploration.ignored.object(&life.target)).then_some(symptom)
    }
}
