//! Runs Pods until enough have succeeded, or too many have failed.

mod ending;
mod indexes;
mod per_index;
mod tally;

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use serde_json::{Value, json};

pub(super) use self::ending::finished_at;
use self::ending::{FAILURE, SUCCESS, announced_end, back_off, ended_at};
use self::indexes::Indexes;
use self::tally::Tally;
pub(super) use self::tally::release_if_abandoned;
use super::Kind;
use super::children::{new_pod, push};
use super::object::{Object, at_most, condition, count, has_ended, later, number, stamp, time};
use super::pass::{Pass, Synced};
use super::pod::{container_statuses, is_active, is_ready};
use super::replica_set::sort_by_worth;
use crate::condition::set_condition;
use crate::json::{has_condition, items, text};
use crate::order::InsertAll;

struct JobSync<'a> {
    pass: &'a Pass<'a>,
    job: &'a Object,
    pods: &'a [Object],
    active: Vec<Object>,
    terminating: i64,
    tally: Tally,
    status: Value,
}

pub(super) async fn sync(pass: &Pass<'_>, job: &Object) -> Synced {
    if job.is_deleted() {
        return Ok(());
    }
    if let Some(finished) = finished_at(job) {
        if job["spec"]["ttlSecondsAfterFinished"].as_i64().is_some_and(|ttl| pass.has_come(later(finished, ttl))) {
            let options = DeleteOptions { propagation_policy: Some("Foreground".into()), ..Default::default() };
            pass.delete_with(job, options).await?;
        }
        return Ok(());
    }
    if job["spec"]["managedBy"].as_str().is_some_and(|manager| manager != "kubernetes.io/job-controller") {
        return Ok(());
    }
    let pods = pass.claim(job, Kind::Pod).await?;
    let mut status = job["status"].clone();
    let mut run = JobSync {
        pass,
        job,
        pods: &pods,
        active: pods.iter().filter(|pod| is_active(pod)).cloned().collect(),
        terminating: count(pods.iter().filter(|pod| pod.is_deleted() && !has_ended(pod))),
        tally: Tally::take(job, &pods, &mut status),
        status,
    };
    let moved = run.advance().await;
    let JobSync { mut status, active, terminating, tally, .. } = run;
    (status["active"], status["terminating"]) = (active.len().into(), terminating.into());
    status["ready"] = count(active.iter().filter(|pod| is_ready(pod))).into();
    pass.set_status(job, status).await?;
    tally.release(pass).await.and(moved)
}

impl JobSync<'_> {
    async fn advance(&mut self) -> Synced {
        if let Some([announced, end]) = announced_end(self.job) {
            return self.wind_up(announced, end).await;
        }
        let is_suspended = self.note_suspension();
        let completions = self.job["spec"]["completions"].as_i64();
        if let Some((reason, message)) = self.failure(is_suspended) {
            self.set(FAILURE[0], "True", reason, &message);
        } else if let Some(rule) = self.rule_of_success() {
            self.set(SUCCESS[0], "True", "SuccessPolicy", &format!("Matched rules at index {rule}"));
        } else if self.active.is_empty() && self.tally.succeeded >= completions.unwrap_or(1) {
            self.set(SUCCESS[0], "True", "CompletionsReached", "Reached expected number of succeeded pods");
        } else {
            let wanted = match completions {
                _ if is_suspended => 0,
                Some(completions) => self.job.spec("parallelism").min(completions - self.tally.succeeded),
                // One success says that the queue is empty, and the others are left to finish.
                None if self.tally.succeeded > 0 => count(self.active.iter()),
                None => self.job.spec("parallelism"),
            };
            self.shrink(at_most(wanted)).await?;
            self.grow(wanted).await?;
        }
        Ok(())
    }

    fn note_suspension(&mut self) -> bool {
        let (is_suspended, was) = (self.job["spec"]["suspend"] == true, has_condition(self.job, "Suspended"));
        match (is_suspended, was) {
            (true, false) => self.set("Suspended", "True", "JobSuspended", "Job suspended"),
            (false, true) => self.set("Suspended", "False", "JobResumed", "Job resumed"),
            _ => {}
        }
        if !is_suspended && (was || self.status["startTime"].is_null()) {
            self.status["startTime"] = stamp(self.pass.now);
        }
        is_suspended
    }

    /// The reason and the message.
    fn failure(&self, is_suspended: bool) -> Option<(&'static str, String)> {
        let limit = self.job.spec("backoffLimit");
        let statuses = self.active.iter().flat_map(|pod| container_statuses(pod));
        let restarts: i64 = statuses.map(|status| number(&status["restartCount"])).sum();
        let restarts_count = self.job["spec"]["template"]["spec"]["restartPolicy"] == "OnFailure";
        let deadline = time(&self.status["startTime"]).zip(self.job["spec"]["activeDeadlineSeconds"].as_i64());
        let failed_indexes = self.tally.per_index.as_ref().map_or(0, |per_index| per_index.failed.len());
        if let Some(message) = &self.tally.fatal {
            Some(("PodFailurePolicy", message.clone()))
        } else if self.tally.failed > limit || (restarts_count && restarts >= limit.max(1)) {
            Some(("BackoffLimitExceeded", "Job has reached the specified backoff limit".into()))
        } else if !is_suspended && deadline.is_some_and(|(start, seconds)| self.pass.has_come(later(start, seconds))) {
            Some(("DeadlineExceeded", "Job was active longer than specified deadline".into()))
        } else if self.job["spec"]["maxFailedIndexes"].as_i64().is_some_and(|most| failed_indexes > most) {
            Some(("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes".into()))
        } else if failed_indexes > 0 && failed_indexes + self.tally.succeeded >= self.job.spec("completions") {
            Some(("FailedIndexes", "Job has failed indexes".into()))
        } else {
            None
        }
    }

    /// The place of the first rule of `successPolicy` that is met.
    fn rule_of_success(&self) -> Option<usize> {
        let completed = &self.tally.completed;
        items(&self.job["spec"]["successPolicy"]["rules"]).iter().position(|rule| {
            let named = rule["succeededIndexes"].as_str().map(Indexes::parse);
            let needed = rule["succeededCount"].as_i64().or(named.as_ref().map(Indexes::len));
            needed.is_some_and(|needed| named.map_or(completed.len(), |named| named.overlap(completed)) >= needed)
        })
    }

    async fn wind_up(&mut self, announced: &str, end: &str) -> Synced {
        while let Some(pod) = self.active.pop() {
            if end == SUCCESS[1] {
                tally::release(self.pass, &pod).await?;
            }
            self.pass.delete(&pod).await?;
            self.terminating += 1;
        }
        if self.terminating == 0 && self.tally.is_settled {
            let announced = condition(&self.job["status"], announced);
            self.set(end, "True", text(&announced["reason"]), text(&announced["message"]));
            if self.status["startTime"].is_null() {
                self.status["startTime"] = stamp(self.pass.now);
            }
            if end == SUCCESS[1] {
                self.status["completionTime"] = stamp(self.pass.now);
            }
        }
        Ok(())
    }

    /// A Pod that the Job no longer needs is released first, so that it counts as no failure.
    async fn shrink(&mut self, wanted: usize) -> Synced {
        let (completions, mut seen) = (self.job.spec("completions"), BTreeSet::new());
        sort_by_worth(&mut self.active);
        for pod in std::mem::take(&mut self.active) {
            let has_place = || indexes::of(&pod).is_some_and(|index| index < completions && seen.insert(index));
            if self.active.len() < wanted && (!indexes::are_used(self.job) || { has_place }()) {
                self.active.push(pod);
            } else {
                tally::release(self.pass, &pod).await?;
                self.pass.delete(&pod).await?;
                self.terminating += 1;
            }
        }
        Ok(())
    }

    async fn grow(&mut self, wanted: i64) -> Synced {
        let waits = self.job["spec"]["podReplacementPolicy"] == "Failed";
        let missing = at_most(wanted - count(self.active.iter()) - if waits { self.terminating } else { 0 });
        let (pass, per_index) = (self.pass, self.tally.per_index.as_ref());
        let is_due = |time: Option<Timestamp>| time.is_none_or(|time| pass.has_come(time));
        if missing == 0 || (per_index.is_none() && !is_due(self.retry_time())) {
            return Ok(());
        }
        let running = self.pods.iter().filter(|pod| !has_ended(pod) && (waits || !pod.is_deleted()));
        let taken: BTreeSet<_> = running.filter_map(indexes::of).insert_all();
        let mut free = self
            .tally
            .completed
            .gaps(self.job.spec("completions"))
            .filter(|index| !taken.contains(index) && per_index.is_none_or(|it| !it.failed.contains(*index)));
        for _ in 0..missing {
            let mut pod = new_pod(self.job, &self.job["spec"]["template"]);
            push(&mut pod["metadata"]["finalizers"], tally::FINALIZER.into());
            if indexes::are_used(self.job) {
                let Some(index) = free.next() else { break };
                if let Some(per_index) = per_index {
                    // An index that rests keeps its place among those that run in parallel.
                    if !is_due(per_index.retry_time(index)) {
                        continue;
                    }
                    per_index.hand_over(&mut pod, index);
                }
                indexes::assign(&mut pod, self.job.name(), index);
            }
            self.active.push(self.pass.create_pod(self.job, pod).await?);
        }
        Ok(())
    }

    /// Only the failures since the last success count.
    fn retry_time(&self) -> Option<Timestamp> {
        let ends = |phase: &'static str| {
            self.pods
                .iter()
                .filter(move |pod| pod["status"]["phase"] == phase && !pod.is_deleted())
                .filter_map(ended_at)
        };
        let last_success = ends("Succeeded").max();
        let failures: Vec<_> = ends("Failed").filter(|end| Some(*end) >= last_success).collect();
        Some(back_off(*failures.iter().max()?, count(failures.iter())))
    }

    fn set(&mut self, name: &str, holds: &str, reason: &str, message: &str) {
        let condition = json!({"type": name, "status": holds, "reason": reason, "message": message});
        set_condition(&mut self.status, condition, &["lastProbeTime", "lastTransitionTime"], self.pass.now);
    }
}
