//! The user's own functions, and the order in which they run.

use std::cell::RefCell;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use strategy_core::{Deletion, before_create, before_delete, before_update};

use crate::support::*;

thread_local!(static CALLS: RefCell<Vec<&'static str>> = RefCell::default());

fn called(name: &'static str) {
    CALLS.with_borrow_mut(|calls| calls.push(name));
}

#[derive(Strategy, Deserialize, Clone, Debug, Default)]
#[strategy(prepare_for_create = Self::on_create, prepare_for_update = Self::on_update)]
#[strategy(validate = Self::check, validate_update = Self::check_update, validate_status = Self::check_status)]
#[strategy(prepare_for_status = Self::on_status, warnings = Self::advise, canonicalize = Self::tidy)]
#[strategy(validate_name = short, generate_name = numbered, grace_period = Self::grace)]
#[serde(default)]
struct Queue {
    metadata: ObjectMeta,
    workers: i32,
    #[strategy(immutable)]
    region: String,
    status: Option<i32>,
}

impl Queue {
    fn on_create(&mut self, _: &Context) {
        called("prepare");
        self.workers = self.workers.min(10);
    }

    fn on_update(&mut self, _: &Self, cx: &Context) {
        self.on_create(cx);
    }

    fn on_status(&mut self, old: &Self, _: &Context) {
        self.status = self.status.or(old.status);
    }

    fn check(&self, _: &Context) -> Vec<FieldError> {
        called("validate");
        Vec::from_iter((self.workers < 0).then(|| FieldError::invalid("workers", self.workers, "must not be negative")))
    }

    fn check_update(&self, old: &Self, _: &Context) -> Vec<FieldError> {
        called("validate update");
        Vec::from_iter((self.workers < old.workers).then(|| FieldError::forbidden("workers", "may only grow")))
    }

    fn check_status(&self, _: &Self, _: &Context) -> Vec<FieldError> {
        Vec::from_iter(self.status.is_none().then(|| FieldError::required("status", "")))
    }

    fn advise(&self, old: Option<&Self>, _: &Context) -> Vec<String> {
        called("warn");
        vec![format!("{} after {:?}", self.workers, old.map(|old| old.workers))]
    }

    fn tidy(&mut self) {
        called("canonicalize");
        self.region.make_ascii_lowercase();
    }

    fn grace(&self, requested: Option<i64>) -> Option<i64> {
        requested.or(Some(self.workers.into()))
    }
}

fn short(name: &str) -> Result<(), String> {
    if name.len() <= 3 { Ok(()) } else { Err("is too long".into()) }
}

fn numbered(prefix: &str, _: &Context) -> String {
    format!("{prefix}1")
}

fn queue(patch: Value) -> Queue {
    object(&[&patch])
}

#[test]
fn create_runs_them_in_order() {
    let mut new = queue(json!({"metadata": {"name": null, "generateName": "Q"}, "workers": 50, "region": "EU"}));
    assert_eq!(before_create::<Queue>(&mut new, &Context::default()).unwrap(), ["10 after None"]);
    assert_eq!(CALLS.take(), ["prepare", "validate", "warn", "canonicalize"]);
    assert_eq!((new.metadata.name.as_deref(), &*new.region), (Some("Q1"), "eu"));
    let error = before_create::<Queue>(&mut queue(json!({"metadata": {"name": "long"}})), &Context::default());
    assert_eq!(error_paths(&error.unwrap_err()), "metadata.name");
}

#[test]
fn a_change_that_the_hook_undoes_raises_nothing() {
    let (old, mut new) = (queue(json!({"workers": 10})), queue(json!({"workers": 50})));
    assert_eq!(before_update::<Queue>(&mut new, &old, &Context::default()).unwrap(), ["10 after Some(10)"]);
    assert_eq!(CALLS.take(), ["prepare", "validate", "validate update", "warn", "canonicalize"]);
    assert_eq!(new.metadata.generation, Some(7));
}

#[test]
fn errors_come_all_at_once_and_stop_the_later_steps() {
    let patch = json!({"metadata": {"labels": {"a": "not ok"}}, "workers": -1, "region": "us"});
    assert_eq!(refused::<Queue>(&json!({}), patch), "metadata.labels, workers, region, workers");
    assert_eq!(CALLS.take(), ["prepare", "validate", "validate update"]);
}

#[test]
fn the_status_has_hooks_of_its_own() {
    assert_eq!(refused::<StatusOf<Queue>>(&json!({"workers": -1}), json!({})), "status");
    assert_eq!(refused::<StatusOf<Queue>>(&json!({"status": 1}), json!({"status": null})), "");
}

#[test]
fn a_grace_period_holds_the_object_and_can_only_be_shortened() {
    let at = |second| Context::default().with_time(jiff::Timestamp::from_second(second).unwrap());
    let mut stored = queue(json!({"workers": 30}));
    let mut delete = |second, grace_period_seconds| {
        let options = DeleteOptions { grace_period_seconds, ..DeleteOptions::default() };
        let deletion = before_delete::<Queue>(&mut stored, &options, &at(second)).unwrap();
        (
            deletion,
            stored.metadata.deletion_timestamp.as_ref().map(|time| time.0.as_second()),
            stored.metadata.generation,
        )
    };
    assert_eq!(delete(100, None), (Deletion::Wait, Some(130), Some(8)));
    assert_eq!(delete(101, Some(60)), (Deletion::Wait, Some(130), Some(8)));
    assert_eq!(delete(102, Some(10)), (Deletion::Wait, Some(110), Some(8)));
    assert_eq!(delete(103, Some(0)).0, Deletion::Remove);
}
