//! Keeps a Pod for each ordinal, in order.

mod claims;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::{Value, json};

use super::Kind;
use super::children::new_pod;
use super::object::{Object, count, has_ended, number};
use super::pass::{Pass, Synced};
use super::pod::{is_available, is_ready};
use super::revisions::{REVISION_LABEL, RevisionHistory};
use crate::order::InsertAll;
use crate::registry::builtin::codec;

struct Members<'a> {
    pass: &'a Pass<'a>,
    set: &'a Object,
    pods: BTreeMap<i64, Object>,
    wanted: Range<i64>,
    /// The revision that was last rolled out in full, and that of the template.
    current: &'a Object,
    update: &'a Object,
}

pub(super) async fn sync(pass: &Pass<'_>, set: &Object) -> Synced {
    let pods = pass.claim_if(set, Kind::Pod, |set, pod| ordinal(set, pod).is_some()).await?;
    let Some(history) = RevisionHistory::record(pass, set, "controller.kubernetes.io/hash").await? else {
        return Ok(());
    };
    // No server checks the data of a revision.
    let is_sound = |revision: &&Object| codec::read::<PodTemplateSpec>(&revision["data"]["spec"]["template"]).is_ok();
    let current = history.earlier.iter().find(|it| set["status"]["currentRevision"] == it.name()).filter(is_sound);
    let start = number(&set["spec"]["ordinals"]["start"]);
    let mut members = Members {
        pass,
        set,
        pods: pods.into_iter().filter_map(|pod| Some((ordinal(set, &pod)?, pod))).insert_all(),
        wanted: start..start + set.spec("replicas"),
        current: current.unwrap_or(&history.newest),
        update: &history.newest,
    };
    let moved = if set.is_deleted() { Ok(()) } else { members.advance().await };
    pass.set_status(set, members.status(history.collisions)).await?;
    moved?;
    let in_use: HashSet<_> = members.pods.values().map(|pod| pod.label(REVISION_LABEL)).collect();
    history.trim(pass, set, &|it| it.name() == members.current.name() || in_use.contains(it.name())).await
}

fn ordinal(set: &Object, pod: &Object) -> Option<i64> {
    let digits = pod.name().strip_prefix(set.name())?.strip_prefix('-')?;
    digits.parse::<u32>().ok().filter(|number| number.to_string() == digits).map(i64::from)
}

impl Members<'_> {
    async fn advance(&mut self) -> Synced {
        claims::tend(self.pass, self.set, &self.pods, &self.wanted).await?;
        if self.fill().await? && self.shed().await? && self.is_rolling() {
            self.replace_one().await?;
        }
        Ok(())
    }

    fn is_ordered(&self) -> bool {
        self.set["spec"]["podManagementPolicy"] != "Parallel"
    }

    fn is_rolling(&self) -> bool {
        self.set["spec"]["updateStrategy"]["type"] != "OnDelete"
    }

    fn is_healthy(&self, pod: &Object) -> bool {
        !pod.is_deleted() && is_available(self.pass, pod, self.set)
    }

    fn partition(&self) -> Option<i64> {
        self.set["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_i64()
    }

    /// Makes the Pods that are missing. Returns whether the order lets the set go on.
    async fn fill(&mut self) -> Synced<bool> {
        for ordinal in self.wanted.clone() {
            match self.pods.get(&ordinal) {
                Some(pod) if self.is_healthy(pod) => {
                    claims::remount(self.pass, self.set, ordinal, pod).await?;
                    continue;
                }
                Some(pod) if has_ended(pod) && !pod.is_deleted() => self.delete(ordinal).await?,
                Some(pod) if pod["status"]["phase"] == "Pending" && !pod.is_deleted() => {
                    claims::provide(self.pass, self.set, ordinal).await?;
                }
                Some(_) => {}
                None if claims::provide(self.pass, self.set, ordinal).await? => {
                    let pod = self.pass.create_pod(self.set, self.new_pod(ordinal)).await?;
                    self.pods.insert(ordinal, pod);
                }
                None => {}
            }
            if self.is_ordered() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Deletes the Pods that are too many, the highest first. Returns whether the order lets the set go on.
    async fn shed(&mut self) -> Synced<bool> {
        let extra: Vec<_> = self.pods.keys().rev().copied().filter(|ordinal| !self.wanted.contains(ordinal)).collect();
        let first_unhealthy = self.pods.iter().find(|(_, pod)| !self.is_healthy(pod)).map(|(ordinal, _)| *ordinal);
        for ordinal in extra {
            let pod = &self.pods[&ordinal];
            if !pod.is_deleted() && (!self.is_ordered() || self.is_healthy(pod) || first_unhealthy == Some(ordinal)) {
                self.delete(ordinal).await?;
            }
            if self.is_ordered() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Deletes the highest Pod of another revision, once all above it are well.
    async fn replace_one(&mut self) -> Synced {
        for ordinal in (self.wanted.start + self.partition().unwrap_or(0)..self.wanted.end).rev() {
            match self.pods.get(&ordinal) {
                Some(pod) if !pod.is_deleted() && pod.label(REVISION_LABEL) != self.update.name() => {
                    return self.delete(ordinal).await;
                }
                Some(pod) if self.is_healthy(pod) => {}
                _ => break,
            }
        }
        Ok(())
    }

    async fn delete(&mut self, ordinal: i64) -> Synced {
        let Some(pod) = self.pods.remove(&ordinal) else { return Ok(()) };
        let deleted = self.pass.delete(&pod).await;
        self.pods.extend(self.pass.peek(Kind::Pod, pod.namespace(), pod.name()).map(|left| (ordinal, left)));
        deleted
    }

    fn new_pod(&self, ordinal: i64) -> Value {
        let unchanged = self.partition().unwrap_or(self.set.status("currentReplicas"));
        let is_behind = self.is_rolling() && ordinal < self.wanted.start + unchanged;
        let revision = if is_behind { self.current } else { self.update };
        let name = format!("{}-{ordinal}", self.set.name());
        let mut pod = new_pod(self.set, &revision["data"]["spec"]["template"]);
        let labels = &mut pod["metadata"]["labels"];
        labels[REVISION_LABEL] = revision.name().into();
        labels["statefulset.kubernetes.io/pod-name"] = json!(name);
        labels["apps.kubernetes.io/pod-index"] = ordinal.to_string().into();
        (pod["metadata"]["name"], pod["spec"]["hostname"]) = (json!(name), json!(name));
        pod["spec"]["subdomain"] = self.set["spec"]["serviceName"].clone();
        claims::mount(self.set, ordinal, &mut pod["spec"]["volumes"]);
        pod
    }

    fn status(&self, collisions: i64) -> Value {
        let pods = || self.pods.values();
        let of = |revision: &Object| {
            count(pods().filter(|pod| !pod.is_deleted() && pod.label(REVISION_LABEL) == revision.name()))
        };
        let ready = count(pods().filter(|pod| is_ready(pod)));
        let is_done = self.is_rolling() && [count(pods()), ready, of(self.update)] == [self.set.spec("replicas"); 3];
        let current = if is_done { self.update } else { self.current };
        json!({
            "observedGeneration": self.set["metadata"]["generation"],
            "replicas": self.pods.len(),
            "readyReplicas": ready,
            "availableReplicas": count(pods().filter(|pod| is_available(self.pass, pod, self.set))),
            "currentRevision": current.name(),
            "currentReplicas": of(current),
            "updateRevision": self.update.name(),
            "updatedReplicas": of(self.update),
            "collisionCount": collisions,
            "conditions": self.set["status"]["conditions"],
        })
    }
}
