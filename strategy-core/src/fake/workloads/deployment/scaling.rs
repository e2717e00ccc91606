//! How many replicas each ReplicaSet of a Deployment gets.

use std::cmp::Reverse;

use serde_json::Value;

use super::{DESIRED_REPLICAS, MAX_REPLICAS, Rollout};
use crate::fake::workloads::pass::Synced;
use crate::order::Order;

impl Rollout<'_> {
    /// The annotations tell a later pass for which size of the Deployment this was meant.
    pub(super) fn set_replicas(&self, set: &mut Value, replicas: i64) {
        set["spec"]["replicas"] = replicas.into();
        set["metadata"]["annotations"][DESIRED_REPLICAS] = self.replicas.to_string().into();
        set["metadata"]["annotations"][MAX_REPLICAS] = (self.replicas + self.max_surge).to_string().into();
    }

    /// Returns whether the size has changed.
    pub(super) async fn resize(&mut self, place: usize, replicas: i64) -> Synced<bool> {
        let before = self.sets[place].spec("replicas");
        if before > 0 || replicas > 0 {
            let mut set = Value::clone(&self.sets[place]);
            self.set_replicas(&mut set, replicas);
            self.sets[place] = self.pass.update(&self.sets[place], set).await?;
        }
        Ok(before != replicas)
    }

    fn size(&self, place: usize) -> i64 {
        self.sets[place].spec("replicas")
    }

    fn active(&self) -> Vec<usize> {
        (0..self.sets.len()).filter(|place| self.size(*place) > 0).collect()
    }

    /// The size to which the new set may grow now.
    pub(super) fn room_for_new(&self) -> i64 {
        let room = (self.replicas + self.max_surge - self.asked_for()).max(0);
        (self.new.map_or(0, |new| self.size(new)) + room).min(self.replicas)
    }

    /// One move of a rollout: the new set grows if it may, or else old ones shrink as far as availability allows.
    pub(super) async fn roll(&mut self) -> Synced {
        let Some(new) = self.new else { return Ok(()) };
        if self.resize(new, self.room_for_new()).await? {
            return Ok(());
        }
        let unavailable = |rollout: &Self, place| rollout.size(place) - rollout.sets[place].status("availableReplicas");
        let needed = self.replicas - self.max_unavailable;
        let mut spare = self.asked_for() - needed - unavailable(self, new);
        if spare <= 0 {
            return Ok(());
        }
        let mut surplus = self.counted("availableReplicas") - needed;
        for place in self.old() {
            // Pods that do not serve cost nothing to lose, and would otherwise block the way back from a bad template.
            let broken = unavailable(self, place).clamp(0, spare);
            let serving = (self.size(place) - broken).min(surplus).max(0);
            (spare, surplus) = (spare - broken, surplus - serving);
            self.resize(place, self.size(place) - broken - serving).await?;
        }
        Ok(())
    }

    pub(super) fn was_scaled(&self) -> bool {
        let meant_for = |place: usize| self.sets[place].annotation(DESIRED_REPLICAS).parse::<i64>().ok();
        self.active().into_iter().filter_map(meant_for).any(|replicas| replicas != self.replicas)
    }

    /// Follows a change of `replicas`, and takes a rollout no further.
    pub(super) async fn scale(&mut self) -> Synced {
        let active = self.active();
        let latest = self.new.or(self.sets.len().checked_sub(1));
        if let Some(only) = active.first().copied().or(latest).filter(|_| active.len() <= 1) {
            return self.resize(only, self.replicas).await.map(drop);
        }
        let is_full = self.new_set().is_some_and(|new| {
            [new.spec("replicas"), new.status("availableReplicas")] == [self.replicas; 2]
                && new.annotation(DESIRED_REPLICAS) == self.replicas.to_string()
        });
        let sizes = if is_full || !self.is_rolling() {
            active.into_iter().map(|place| (place, if Some(place) == self.new { self.replicas } else { 0 })).collect()
        } else {
            self.proportional(active)
        };
        for (place, size) in sizes {
            self.resize(place, size).await?;
        }
        Ok(())
    }

    /// Each set keeps its share, and the largest takes what rounding leaves over.
    fn proportional(&self, mut active: Vec<usize>) -> Vec<(usize, i64)> {
        let allowed = if self.replicas > 0 { self.replicas + self.max_surge } else { 0 };
        let mut left = allowed - self.asked_for();
        if left > 0 {
            active.reverse();
        }
        active.order_by_key(|place| Reverse(self.size(*place)));
        let mut sizes = Vec::new();
        for place in active {
            let before = self.sets[place].annotation(MAX_REPLICAS).parse::<i64>().ok().filter(|before| *before > 0);
            let (size, before) = (self.size(place), before.unwrap_or(self.asked_for()));
            let fair = size.saturating_mul(allowed).saturating_add(before / 2) / before - size;
            let change = if left > 0 {
                fair.min(left)
            } else if left < 0 {
                fair.max(left)
            } else {
                0
            };
            left -= change;
            sizes.push((place, size + change));
        }
        if let Some((_, largest)) = sizes.first_mut() {
            *largest = (*largest + left).max(0);
        }
        sizes
    }
}
