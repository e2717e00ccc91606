//! Which runs are made, and what is concluded from them.

use std::collections::HashSet;
use std::io::{self, Write as _};
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::Exploration;
use super::director::Stop;
use super::disturbance::{AND, Disturbance};
use super::expectation::Expectation;
use super::report::{Finding, Report};
use super::run::{Run, RunPlan, play};
use super::secrets::Secrets;
use super::symptom::{Problem, Symptom};
use crate::order::Order;

const PROGRESS_EVERY: Duration = Duration::from_secs(10);

/// Two show what is random. Before anything is reported there are more, since two may agree by chance, or by being made
/// in the same second.
const UNDISTURBED: u64 = 2;
const UNDISTURBED_BEFORE_REPORTING: u64 = 6;

pub(super) fn explore(exploration: &Exploration) -> Report {
    let mut search = Search { exploration, undisturbed: Vec::new(), report: Report::default() };
    if let Err(finding) = search.all() {
        search.report.findings = vec![*finding];
    }
    search.report
}

struct Search<'a> {
    exploration: &'a Exploration,
    undisturbed: Vec<Run>,
    report: Report,
}

/// What became of a disturbed run.
enum RunOutcome {
    /// With what else could have struck in it.
    Passed(Vec<Disturbance>),
    Skipped(String),
    Suspect(Box<Run>),
}

impl Search<'_> {
    /// Fails if an undisturbed run does, since there is then nothing to compare with.
    fn all(&mut self) -> Result<(), Box<Finding>> {
        let exploration = self.exploration;
        let replayed = exploration.replay.as_ref().map(|name| (name, play(exploration, RunPlan::Disturbed(name))));
        let mut expectation = self.learn(UNDISTURBED)?;
        // Settings that were made in `each_run` count too.
        let Exploration { steps, notes, budget, pairs, .. } = self.undisturbed[0].exploration.clone();
        self.report.notes = notes;
        let (mut suspects, mut edits) = (Vec::new(), Vec::new());
        if let Some((name, run)) = replayed {
            self.report.runs += 1;
            if let Some(Stop::Skipped(why)) = &run.stop {
                let symptom = Symptom::new(Problem::Setup, format!("cannot replay {name:?}: {why}"));
                return Err(Box::new(Finding::of(&self.undisturbed[0], 0, vec![symptom])));
            }
            suspects.push((Disturbance { name: name.clone(), span: 0 }, run));
        } else {
            let singles = self.undisturbed[0].offered.clone();
            let mut candidates = self.try_each(singles, budget, &expectation, &mut suspects);
            let failed: HashSet<_> = suspects.iter().map(|(single, _)| single.name.clone()).collect();
            candidates.retain(|(_, second)| !failed.contains(&second.name));
            let pair = |(first, second): (Disturbance, Disturbance)| Disturbance {
                name: [first.name, second.name].join(AND),
                span: first.span + second.span,
            };
            self.try_each(candidates.into_iter().map(pair).collect(), pairs, &expectation, &mut suspects);
            edits = (0..steps.len()).filter(|&step| steps[step].edit.is_some()).collect();
        }
        let direct = self.in_parallel(&edits, |&step| (step, play(exploration, RunPlan::Direct(step))));
        if !suspects.is_empty() || !self.judge_edits(&direct, &expectation).is_empty() {
            expectation = self.learn(UNDISTURBED_BEFORE_REPORTING)?;
        }
        // The smallest of each cause is the one that is shown.
        suspects.order_by_key(|(disturbance, _)| (disturbance.name.matches(AND).count(), disturbance.span));
        let disturbed = suspects.iter().filter_map(|(it, run)| self.judge(&it.name, run, &expectation));
        let findings: Vec<_> = self.judge_edits(&direct, &expectation).into_iter().chain(disturbed).collect();
        findings.into_iter().for_each(|finding| self.report.add(finding));
        self.report.random = expectation.random_fields();
        Ok(())
    }

    fn learn(&mut self, runs: u64) -> Result<Expectation, Box<Finding>> {
        let (exploration, numbers) = (self.exploration, Vec::from_iter(self.undisturbed.len() as u64..runs));
        for run in self.in_parallel(&numbers, |&number| play(exploration, RunPlan::Undisturbed(number))) {
            match failure(&run) {
                Some(symptom) => {
                    return Err(Box::new(Finding::of(&run, run.history.step, vec![symptom]).with_writes(&run, None)));
                }
                None => self.undisturbed.push(run),
            }
        }
        let histories: Vec<_> = self.undisturbed.iter().map(|run| &run.history).collect();
        Ok(Expectation::learn(&histories, &self.undisturbed[0].exploration.ignored))
    }

    /// Returns the pairs that start with one that passed, if the user has asked for pairs.
    fn try_each(
        &mut self,
        mut disturbances: Vec<Disturbance>,
        budget: usize,
        expectation: &Expectation,
        suspects: &mut Vec<(Disturbance, Run)>,
    ) -> Vec<(Disturbance, Disturbance)> {
        let (exploration, wants_pairs) = (self.exploration, self.undisturbed[0].exploration.pairs > 0);
        if disturbances.len() > budget {
            self.report.left_out += disturbances.len() - budget;
            disturbances = fastrand::Rng::with_seed(exploration.seed).choose_multiple(disturbances, budget);
        }
        let verdicts = self.in_parallel(&disturbances, |disturbance| {
            let run = play(exploration, RunPlan::Disturbed(&disturbance.name));
            match &run.stop {
                _ if expectation.judge(&run.history).is_some() => RunOutcome::Suspect(run.into()),
                Some(Stop::Found(_)) => RunOutcome::Suspect(run.into()),
                Some(Stop::Skipped(why)) => {
                    let why = Secrets::new(&expectation.secrets, &run.history.secrets).hide(why);
                    RunOutcome::Skipped(format!("in {:?}, {why}", run.exploration.steps[run.history.step].name))
                }
                None if wants_pairs && !disturbance.name.contains(AND) => RunOutcome::Passed(run.offered),
                None => RunOutcome::Passed(Vec::new()),
            }
        });
        let mut pairs = Vec::new();
        for (disturbance, verdict) in disturbances.into_iter().zip(verdicts) {
            match verdict {
                RunOutcome::Passed(later) => {
                    pairs.extend(later.into_iter().map(|second| (disturbance.clone(), second)))
                }
                RunOutcome::Skipped(why) => self.report.skipped.push((disturbance.name, why)),
                RunOutcome::Suspect(run) => suspects.push((disturbance, *run)),
            }
        }
        pairs
    }

    fn judge(&self, name: &str, run: &Run, expectation: &Expectation) -> Option<Finding> {
        let (step, symptoms) = match (expectation.judge(&run.history), &run.stop) {
            // A deletion that is stuck explains what differs in its step.
            (Some(found), Some(Stop::Found(stuck)))
                if stuck.problem == Problem::StuckDeletion && found.checkpoint + 1 == run.history.checkpoints.len() =>
            {
                (run.history.step, [vec![stuck.clone()], found.symptoms].concat())
            }
            (Some(found), _) => (run.history.checkpoints[found.checkpoint].step, found.symptoms),
            (None, Some(Stop::Found(symptom))) => (run.history.step, vec![symptom.clone()]),
            (None, _) => return None,
        };
        Some(Finding::of(run, step, symptoms).with_writes(run, Some(&self.undisturbed[0])).under(name))
    }

    /// `direct` has a run for each step of the edits, which created that version of the object at once.
    fn judge_edits(&self, direct: &[(usize, Run)], expectation: &Expectation) -> Vec<Finding> {
        let (edited, mut findings, mut earlier) = (&self.undisturbed[0], Vec::new(), None);
        let mut explained = HashSet::new();
        for (step, run) in direct {
            let Some(edit) = &edited.exploration.steps[*step].edit else { continue };
            if let Some(symptom) = failure(run) {
                findings.push(Finding::of(run, *step, vec![symptom]).with_writes(run, None));
                earlier = None;
                continue;
            }
            let untracked = earlier.replace(&run.history).filter(|_| edit.untracked);
            let changed = untracked.map(|before| expectation.compare(*step, Some(before), &run.history));
            let mut symptoms: Vec<_> =
                changed.into_iter().flatten().filter(|(key, _)| key.kind != edit.kind).map(|(_, it)| it).collect();
            let heading = if symptoms.is_empty() {
                let differing = expectation.compare(*step, None, &run.history).into_iter().map(|(_, it)| it);
                symptoms = differing.filter(|symptom| !explained.contains(&symptom.subject)).collect();
                let Some(first) = symptoms.first() else { continue };
                let text = "creating the object so at once gives another state (edited -> created)".to_owned();
                Symptom { problem: Problem::Difference, subject: first.subject.clone(), text }
            } else {
                let text = format!("{} is not tracked, so the predicate skips it, but it changes this", edit.fields);
                Symptom { problem: Problem::UntrackedField, subject: edit.fields.clone(), text }
            };
            explained.extend(symptoms.iter().map(|symptom| symptom.subject.clone()));
            findings.push(Finding::of(edited, *step, [vec![heading], symptoms].concat()).with_writes(edited, None));
        }
        findings
    }

    /// Each job is one run. The results are in the order of the jobs.
    fn in_parallel<J: Sync, T: Send>(&mut self, jobs: &[J], work: impl Fn(&J) -> T + Sync) -> Vec<T> {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self.exploration.threads.unwrap_or_else(cores).max(1).min(jobs.len());
        let (next, (sender, receiver), mut done) = (AtomicUsize::new(0), mpsc::channel(), Vec::new());
        thread::scope(|scope| {
            for sender in vec![sender; threads] {
                let (next, work) = (&next, &work);
                scope.spawn(move || {
                    let taken = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
                    taken.map_while(|at| Some((at, work(jobs.get(at)?)))).try_for_each(|it| sender.send(it).ok())
                });
            }
            let mut due = Instant::now() + PROGRESS_EVERY;
            loop {
                match receiver.recv_timeout(due.saturating_duration_since(Instant::now())) {
                    Ok(result) => done.push(result),
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => {
                        // The test harness would hold back what `eprintln!` writes until the test is over.
                        let (test, made) = (thread::current(), self.report.runs);
                        let (made, planned) = (made + done.len(), made + jobs.len());
                        let _ = writeln!(
                            io::stderr(),
                            "{}: {made} of {planned} runs",
                            test.name().unwrap_or("exploration")
                        );
                        due = Instant::now() + PROGRESS_EVERY;
                    }
                }
            }
        });
        self.report.runs += jobs.len();
        done.order_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

/// Why a run that nothing disturbed did not get to its end.
fn failure(run: &Run) -> Option<Symptom> {
    Some(match run.stop.as_ref()? {
        Stop::Found(symptom) => symptom.clone(),
        Stop::Skipped(why) => Symptom::new(Problem::Setup, format!("the step failed: {why}")),
    })
}
