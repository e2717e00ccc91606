//! One container of a Pod, from one state to the next.

use std::time::Duration;

use serde_json::{Value, json};

use super::needs;
use crate::fake::lock;
use crate::fake::workloads::behavior::{Course, Script};
use crate::fake::workloads::object::{Object, item, number, stamp};
use crate::fake::workloads::pass::Pass;
use crate::json::{items, text};

/// The wait before the second restart, which doubles from then on, and the longest.
const FIRST_BACK_OFF: Duration = Duration::from_secs(10);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(300);

/// The fields of a Pod's spec and of its status, for init containers and for the others.
pub(super) const LISTS: [[&str; 2]; 2] =
    [["initContainers", "initContainerStatuses"], ["containers", "containerStatuses"]];

pub(super) struct Container<'a> {
    pass: &'a Pass<'a>,
    pod: &'a Object,
    spec: &'a Value,
    pub is_init: bool,
    pub script: Script,
    pub status: Value,
}

impl<'a> Container<'a> {
    /// Init containers come first.
    pub fn all(pass: &'a Pass<'a>, pod: &'a Object) -> Vec<Self> {
        let mut all = Vec::new();
        for ([specs, statuses], is_init) in LISTS.into_iter().zip([true, false]) {
            for spec in items(&pod["spec"][specs]) {
                let status = match item(&pod["status"][statuses], "name", text(&spec["name"])) {
                    Value::Null => {
                        json!({"name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0})
                    }
                    stored => stored.clone(),
                };
                let script = lock(&pass.workloads.behaviors).script(pod, spec, is_init);
                all.push(Self { pass, pod, spec, is_init, script, status });
            }
        }
        all
    }

    pub fn name(&self) -> &'a str {
        text(&self.spec["name"])
    }

    pub fn is_sidecar(&self) -> bool {
        self.is_init && self.spec["restartPolicy"] == "Always"
    }

    pub fn is_running(&self) -> bool {
        self.status["state"]["running"].is_object()
    }

    pub fn has_run(&self) -> bool {
        self.is_running() || self.exit_code().is_some() || self.status["lastState"]["terminated"].is_object()
    }

    pub fn exit_code(&self) -> Option<i64> {
        self.status["state"]["terminated"]["exitCode"].as_i64()
    }

    /// The code with which it has ended for good.
    pub fn final_code(&self) -> Option<i64> {
        self.exit_code().filter(|code| !self.restarts_after(*code))
    }

    /// Whether an init container lets the next one start.
    pub fn has_made_way(&self) -> bool {
        if self.is_sidecar() { self.status["started"] == true } else { self.exit_code() == Some(0) }
    }

    pub fn restarts_after(&self, code: i64) -> bool {
        match text(&self.pod["spec"]["restartPolicy"]) {
            _ if self.is_sidecar() => true,
            "Never" => false,
            "Always" if !self.is_init => true,
            _ => code != 0,
        }
    }

    /// Moves on by one state, so that a watcher sees each.
    pub fn step(&mut self) {
        if self.is_running() {
            self.run();
        } else if self.final_code().is_none() {
            if self.exit_code().is_some() {
                self.status["lastState"] = self.status["state"].take();
            }
            self.start();
        }
    }

    fn run(&mut self) {
        match self.script.course {
            _ if self.status["image"] != self.spec["image"] && self.restarts_after(0) => self.end(0),
            Course::Exits(code) => self.end(code.into()),
            Course::Usual | Course::PullFailure if !self.restarts_after(0) => self.end(0),
            _ => self.probe(),
        }
    }

    fn probe(&mut self) {
        let survives = !matches!(self.script.course, Course::Exits(_));
        let serves = (!self.is_init || self.is_sidecar()) && self.script.course != Course::NeverReady;
        (self.status["started"], self.status["ready"]) = (survives.into(), (survives && serves).into());
    }

    fn start(&mut self) {
        let (name, image, restarts) = (self.name(), &self.spec["image"], number(&self.status["restartCount"]));
        let has_lasted = |state, time| self.pass.has_lasted(self.pod, format_args!("{name} {restarts} {state}"), time);
        let back_off = (1..restarts.min(8)).fold(FIRST_BACK_OFF, |time, _| (time * 2).min(LONGEST_BACK_OFF));
        if self.script.course == Course::PullFailure {
            if has_lasted("pulls", FIRST_BACK_OFF) {
                self.wait("ImagePullBackOff", Some(format!("Back-off pulling image {image}")));
            } else {
                self.wait("ErrImagePull", Some(format!("failed to pull and unpack image {image}: not found")));
            }
        } else if let Some(why) = needs::of_environment(self.pass, self.pod, self.spec) {
            self.wait("CreateContainerConfigError", Some(why));
        } else if !self.has_run() && !has_lasted("starts", self.script.starts_after) {
            self.wait_for_pod();
        } else if matches!(self.script.course, Course::Exits(_)) && restarts > 0 && !has_lasted("rests", back_off) {
            let (minutes, seconds) = (back_off.as_secs() / 60, back_off.as_secs() % 60);
            let time = if minutes > 0 { format!("{minutes}m{seconds}s") } else { format!("{seconds}s") };
            let pod = format!("{}_{}({})", self.pod.name(), self.pod.namespace(), self.pod.uid());
            let message = format!("back-off {time} restarting failed container={name} pod={pod}");
            self.wait("CrashLoopBackOff", Some(message));
        } else {
            self.status["restartCount"] = (restarts + i64::from(self.has_run())).into();
            (self.status["image"], self.status["resources"]) = (image.clone(), self.spec["resources"].clone());
            self.status["state"] = json!({"running": {"startedAt": stamp(self.pass.now)}});
            self.probe();
        }
    }

    /// Waits for volumes or init containers, unless it is past that.
    pub fn wait_for_pod(&mut self) {
        if !self.has_run() {
            let has_init = !items(&self.pod["spec"]["initContainers"]).is_empty();
            self.wait(if has_init { "PodInitializing" } else { "ContainerCreating" }, None);
        }
    }

    fn wait(&mut self, reason: &str, message: Option<String>) {
        self.status["state"] = json!({"waiting": {"reason": reason, "message": message}});
        (self.status["started"], self.status["ready"]) = (false.into(), false.into());
    }

    pub fn end(&mut self, code: i64) {
        let ended = json!({
            "exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": self.status["state"]["running"]["startedAt"], "finishedAt": stamp(self.pass.now),
        });
        self.status["state"] = json!({"terminated": ended});
        self.status["started"] = false.into();
        self.status["ready"] = (self.is_init && !self.is_sidecar() && code == 0).into();
    }
}
