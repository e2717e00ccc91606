//! A Deployment's status, and its progress deadline.

use serde_json::{Value, json};

use super::{REVISION, Rollout};
use crate::condition::{drop_condition, set_condition};
use crate::fake::workloads::object::{Object, condition, later, number, stamp, time};
use crate::fake::workloads::pass::{Pass, Synced};
use crate::fake::workloads::replica_set::FAILURE;
use crate::json::text;
use crate::order::Order;
use crate::registry::ApiError;

const PROGRESSING: &str = "Progressing";
const COMPLETE: &str = "NewReplicaSetAvailable";
const PAUSED: &str = "DeploymentPaused";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// The status, while a pass makes it.
pub(super) struct StatusDraft<'a> {
    pass: &'a Pass<'a>,
    deployment: &'a Object,
    status: Value,
}

impl<'a> StatusDraft<'a> {
    pub fn new(pass: &'a Pass<'a>, deployment: &'a Object) -> Self {
        Self { pass, deployment, status: deployment["status"].clone() }
    }

    pub fn collisions(&self) -> Option<i64> {
        self.status["collisionCount"].as_i64()
    }

    pub fn note_collision(&mut self) {
        self.status["collisionCount"] = (number(&self.status["collisionCount"]) + 1).into();
    }

    pub fn note_pause(&mut self, paused: bool) {
        match (self.reason(), paused) {
            (TIMED_OUT, _) | (PAUSED, true) => {}
            (_, true) => self.progress("Unknown", PAUSED, "Deployment is paused"),
            (PAUSED, false) => self.progress("Unknown", "DeploymentResumed", "Deployment is resumed"),
            (_, false) => {}
        }
    }

    pub fn note_creation(&mut self, name: &str) {
        self.progress("True", "NewReplicaSetCreated", &format!("Created new replica set {name:?}"));
    }

    pub fn note_refusal(&mut self, name: &str, error: &ApiError) {
        const REASON: &str = "ReplicaSetCreateError";
        if self.reason() != REASON {
            self.progress("False", REASON, &format!("Failed to create new replica set {name:?}: {error}"));
        }
    }

    pub fn note_progress(&mut self, rollout: &Rollout<'_>) {
        let (replicas, updated, deployment) = (rollout.counted("replicas"), rollout.updated(), self.deployment);
        let subject = match rollout.new_set() {
            Some(set) => format!("ReplicaSet {:?}", set.name()),
            None => format!("Deployment {:?}", deployment.name()),
        };
        if let Some(set) = rollout.new_set().filter(|_| self.reason().is_empty()) {
            self.progress("True", "FoundNewReplicaSet", &format!("Found new replica set {:?}", set.name()));
        }
        let has_moved = updated > deployment.status("updatedReplicas")
            || replicas - updated < deployment.status("replicas") - deployment.status("updatedReplicas")
            || ["readyReplicas", "availableReplicas"].iter().any(|it| rollout.counted(it) > deployment.status(it));
        if self.reason() == COMPLETE && replicas == updated {
            // Pods that fail after a rollout do not start another.
        } else if rollout.is_complete() {
            self.progress("True", COMPLETE, &format!("{subject} has successfully progressed."));
        } else if has_moved {
            self.progress("True", "ReplicaSetUpdated", &format!("{subject} is progressing."));
        }
        let last_move = time(&condition(&self.status, PROGRESSING)["lastUpdateTime"]);
        // That time was rounded down, and the deadline must not come early.
        let deadline = last_move.map(|time| later(time, deployment.spec("progressDeadlineSeconds") + 1));
        if ![COMPLETE, TIMED_OUT].contains(&self.reason()) && deadline.is_some_and(|time| self.pass.has_come(time)) {
            self.progress("False", TIMED_OUT, &format!("{subject} has timed out progressing."));
        }
    }

    pub async fn send(&self, rollout: &Rollout<'_>) -> Synced {
        let mut report = Self { status: self.status.clone(), ..*self };
        let available = rollout.counted("availableReplicas");
        let (holds, reason, message) = if available >= rollout.replicas - rollout.max_unavailable {
            ("True", "MinimumReplicasAvailable", "Deployment has minimum availability.")
        } else {
            ("False", "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
        };
        report.set_if_new("Available", holds, reason, message);
        let sets = rollout.new_set().into_iter().chain(&rollout.sets);
        match sets.map(|set| condition(&set["status"], FAILURE)).find(|failure| !failure.is_null()) {
            Some(failure) => report.set_if_new(FAILURE, "True", text(&failure["reason"]), text(&failure["message"])),
            None => drop_condition(&mut report.status, FAILURE),
        }

        let mut status = report.status;
        if !self.has_deadline() {
            drop_condition(&mut status, PROGRESSING);
        }
        for field in ["replicas", "readyReplicas", "availableReplicas"] {
            status[field] = rollout.counted(field).into();
        }
        status["updatedReplicas"] = rollout.updated().into();
        status["unavailableReplicas"] = (rollout.asked_for() - available).max(0).into();
        status["observedGeneration"] = self.deployment["metadata"]["generation"].clone();
        let mut annotations = self.deployment["metadata"]["annotations"].clone();
        if let Some(revision) = rollout.new_set().map(|set| set.annotation(REVISION)).filter(|it| !it.is_empty()) {
            annotations[REVISION] = revision.into();
        }
        self.pass.set_annotated_status(self.deployment, status, &annotations).await
    }

    /// The largest number stands for none.
    fn has_deadline(&self) -> bool {
        self.deployment.spec("progressDeadlineSeconds") != i64::from(i32::MAX)
    }

    fn reason(&self) -> &str {
        text(&condition(&self.status, PROGRESSING)["reason"])
    }

    fn progress(&mut self, holds: &str, reason: &str, message: &str) {
        if self.has_deadline() {
            self.set(PROGRESSING, holds, reason, message);
        }
    }

    fn set_if_new(&mut self, name: &str, holds: &str, reason: &str, message: &str) {
        let stored = condition(&self.status, name);
        if stored["status"] != holds || stored["reason"] != reason {
            self.set(name, holds, reason, message);
        }
    }

    /// The condition that was set last stands last.
    fn set(&mut self, name: &str, holds: &str, reason: &str, message: &str) {
        let now = self.pass.now;
        let new =
            json!({"type": name, "status": holds, "reason": reason, "message": message, "lastUpdateTime": stamp(now)});
        set_condition(&mut self.status, new, &["lastTransitionTime"], now);
        if let Some(conditions) = self.status["conditions"].as_array_mut() {
            conditions.order_by_key(|condition| condition["type"] == name);
        }
    }
}
