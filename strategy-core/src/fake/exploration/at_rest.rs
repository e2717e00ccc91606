//! The disturbances that strike when a step is done: a restart, and the deletion of an object.

use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::api::api;
use super::director::{DISTURBER, Director, Stop};
use super::history::{Actor, Life, Loss};
use crate::fake::display::describe;
use crate::fake::lock;
use crate::fake::stored::Stored;
use crate::json::{items, text};
use crate::order::Order;
use crate::registry::RequestTarget;

impl Director {
    /// Returns whether something struck.
    pub async fn disturb_at_rest(&self) -> Result<bool, Stop> {
        let ((target, again), applier) = {
            let progress = &mut *lock(&self.progress);
            for controller in 0..self.exploration.programs.len() {
                if self.offer(progress, &format!("restart at rest{}", self.whose(controller)), 0, "") {
                    self.restart(progress, controller);
                    return Ok(true);
                }
            }
            let lives = progress.history.lives.iter().enumerate();
            let mut victims: Vec<_> = lives.filter_map(|(index, life)| Some((index, self.victim(life)?))).collect();
            victims.order_by_key(|(_, (target, _))| describe(target));
            let chosen = victims.into_iter().find(|(_, (target, again))| {
                let kind = progress.chooser.numbered(progress.history.step, target.resource.kind.clone());
                let what = if again.is_some() { "{} deleted and made again" } else { "child {} deleted" };
                self.offer(progress, &what.replace("{}", &kind), 0, &describe(target))
            });
            let Some((life, victim)) = chosen else { return Ok(false) };
            progress.history.losses.push(Loss { life, checkpoint: progress.history.checkpoints.len() });
            (victim, progress.history.lives[life].applier.clone())
        };
        self.delete(&target, again, applier).await.map(|()| true)
    }

    /// A child, or an object of the test's together with what to create in its place. Once a step has edited an
    /// object, a new one would rightly lack the traces of its past.
    fn victim(&self, life: &Life) -> Option<(RequestTarget, Option<Value>)> {
        let resource = &life.target.resource;
        let spared = life.terminating || self.exploration.ignored.object(&life.target);
        let object = self.stored(life).filter(|_| !spared && !resource.is_namespace() && !resource.is_definition())?;
        if let Actor::Controller(_) = life.maker {
            return Some((life.target.clone(), None));
        }
        let taps = self.cluster.controls.watches.open();
        let mut watched = taps.iter().filter_map(|tap| tap.asked.target.as_ref());
        let metadata = &object["metadata"];
        let is_held = items(&metadata["finalizers"]).iter().any(|name| !life.finalizers.contains(text(name)));
        let is_watched = watched.any(|target| target.resource.collection == resource.collection);
        let was_living = life.born == 0 && !object["status"].is_null() && resource.definition.is_none();
        if life.maker != Actor::Test || life.edited || is_held || !is_watched || was_living {
            return None;
        }
        let mut again = Value::clone(&object);
        again.as_object_mut()?.remove("status");
        again["metadata"] = json!({"name": life.target.name, "ownerReferences": items(&metadata["ownerReferences"])});
        for map in ["labels", "annotations"] {
            let notes = metadata[map].as_object().into_iter().flatten();
            let own = notes.filter(|(key, _)| !life.notes.contains(&(map, (*key).clone())));
            again["metadata"][map] = own.map(|(key, value)| (key.clone(), value.clone())).collect();
        }
        // It is stored in one version, and may have been written in another.
        let stored = self.cluster.registry.catalogue().find_kind(text(&again["apiVersion"]), &resource.kind)?.clone();
        Some((RequestTarget { resource: stored, ..life.target.clone() }, Some(again)))
    }

    async fn delete(&self, target: &RequestTarget, again: Option<Value>, applier: Option<String>) -> Result<(), Stop> {
        let refused = |error: kube::Error| Stop::Skipped(error.to_string());
        let (resource, api) = (&target.resource, api(self.cluster.client_as(DISTURBER), target));
        api.delete(&target.name, &DeleteParams::background()).await.map_err(refused)?;
        let Some(again) = again else { return Ok(()) };
        let gone = async {
            let activity = &self.cluster.controls.activity;
            while Stored::get(&self.cluster.registry, &resource.collection, &target.namespace, &target.name).is_some() {
                activity.after(activity.count()).await;
            }
        };
        tokio::select! {
            biased;
            () = gone => {}
            rested = self.rest(self.exploration.quiet) => rested.and_then(|()| self.take_checkpoint())?,
        }
        let again: DynamicObject = serde_json::from_value(again).map_err(kube::Error::SerdeError).map_err(refused)?;
        // A later apply removes a field only if its manager owns that alone.
        let made = match applier {
            Some(manager) => api.patch(&target.name, &PatchParams::apply(&manager), &Patch::Apply(again)).await,
            None => api.create(&PostParams::default(), &again).await,
        };
        made.map(drop).map_err(refused)
    }
}
