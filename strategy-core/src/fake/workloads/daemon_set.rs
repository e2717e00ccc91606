//! Keeps a Pod on each Node.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Kind;
use super::children::{new_pod, push};
use super::object::{Object, Round, count, has_ended, share};
use super::pass::{Pass, Synced};
use super::pod::{is_available, is_ready};
use super::revisions::{REVISION_LABEL, RevisionHistory};
use super::selector::{REQUIRED, untolerated, wants_node};
use crate::builtin::prepare::TEMPLATE_GENERATION;
use crate::json::{items, text};
use crate::order::Order;

/// A Node, and the set's Pods on it.
struct Post {
    node: String,
    is_wanted: bool,
    /// A taint may keep new Pods away, and let those that are there stay.
    may_stay: bool,
    /// The oldest first.
    pods: Vec<Object>,
}

struct Daemons<'a> {
    pass: &'a Pass<'a>,
    set: &'a Object,
    /// The Pod that each Node gets, not yet tied to one.
    pod: Value,
    hash: &'a str,
    posts: Vec<Post>,
}

pub(super) async fn sync(pass: &Pass<'_>, set: &Object) -> Synced {
    if set.is_deleted() {
        return Ok(());
    }
    let mut pods = pass.claim(set, Kind::Pod).await?;
    pods.order_by(|a, b| a.age().cmp(&b.age()));
    let Some(history) = RevisionHistory::record(pass, set, REVISION_LABEL).await? else { return Ok(()) };
    let hash = history.newest.label(REVISION_LABEL);
    let pod = daemon_pod(set, hash);
    let daemons = Daemons { pass, set, posts: posts(pass, &pod["spec"], &pods), pod, hash };
    let moved = daemons.advance().await;
    pass.set_status(set, daemons.status(history.collisions)).await?;
    moved?;
    history.trim(pass, set, &|it| pods.iter().any(|pod| pod.label(REVISION_LABEL) == it.label(REVISION_LABEL))).await
}

fn daemon_pod(set: &Object, hash: &str) -> Value {
    let mut pod = new_pod(set, &set["spec"]["template"]);
    pod["metadata"]["labels"][REVISION_LABEL] = hash.into();
    pod["metadata"]["labels"]["pod-template-generation"] = set.annotation(TEMPLATE_GENERATION).into();
    let on_host = (pod["spec"]["hostNetwork"] == true).then_some("network-unavailable");
    let troubles = ["not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];
    for trouble in troubles.into_iter().chain(on_host) {
        let effect = if matches!(trouble, "not-ready" | "unreachable") { "NoExecute" } else { "NoSchedule" };
        let new = json!({"key": format!("node.kubernetes.io/{trouble}"), "operator": "Exists", "effect": effect});
        let tolerations = &mut pod["spec"]["tolerations"];
        let is_alike = |old: &Value| ["key", "operator", "effect"].iter().all(|field| old[field] == new[field]);
        match items(tolerations).iter().position(is_alike) {
            Some(place) => tolerations[place] = new,
            None => push(tolerations, new),
        }
    }
    pod
}

fn posts(pass: &Pass<'_>, spec: &Value, pods: &[Object]) -> Vec<Post> {
    let mut by_node = BTreeMap::<&str, Vec<Object>>::new();
    for pod in pods {
        let pinned = &pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchFields"][0];
        let node = pod["spec"]["nodeName"].as_str().unwrap_or(text(&pinned["values"][0]));
        by_node.entry(node).or_default().push(pod.clone());
    }
    let mut posts = Vec::new();
    for node in pass.all(Kind::Node) {
        let fits = wants_node(spec, &node) && spec["nodeName"].as_str().is_none_or(|name| name == node.name());
        let may_stay = fits && untolerated(spec, &node, &["NoExecute"]).is_none();
        let is_wanted = may_stay && untolerated(spec, &node, &["NoSchedule"]).is_none();
        let pods = by_node.remove(node.name()).unwrap_or_default();
        posts.push(Post { node: node.name().into(), is_wanted, may_stay, pods });
    }
    let lost = |(node, pods): (&str, _)| Post { node: node.into(), is_wanted: false, may_stay: false, pods };
    posts.into_iter().chain(by_node.into_iter().map(lost)).collect()
}

impl Daemons<'_> {
    fn is_new(&self, pod: &Object) -> bool {
        pod.label(REVISION_LABEL) == self.hash
    }

    fn serves(&self, pod: &Object) -> bool {
        !pod.is_deleted() && is_available(self.pass, pod, self.set)
    }

    fn wanted(&self) -> impl Iterator<Item = &Post> {
        self.posts.iter().filter(|post| post.is_wanted)
    }

    async fn advance(&self) -> Synced {
        let strategy = &self.set["spec"]["updateStrategy"];
        let bound = |field: &str| share(&strategy["rollingUpdate"][field], count(self.wanted()), Round::Up);
        let is_rolling = strategy["type"] != "OnDelete";
        let max_surge = if is_rolling { bound("maxSurge") } else { 0 };
        if self.staff(max_surge > 0).await? || !is_rolling {
            Ok(())
        } else if max_surge > 0 {
            self.surge(max_surge).await
        } else {
            self.replace(bound("maxUnavailable").max(1)).await
        }
    }

    /// Gives each Node one Pod or none, or an old and a new one under `surge`. Returns whether anything had to change.
    async fn staff(&self, surge: bool) -> Synced<bool> {
        let mut changed = false;
        for post in &self.posts {
            if post.is_wanted && post.pods.is_empty() {
                self.create(post).await?;
                changed = true;
            }
            let mut kept = Vec::new();
            for pod in &post.pods {
                let role = surge && self.is_new(pod);
                if pod.is_deleted() {
                } else if post.may_stay && !has_ended(pod) && !kept.contains(&role) {
                    kept.push(role);
                } else {
                    self.pass.delete(pod).await?;
                    changed = true;
                }
            }
        }
        Ok(changed)
    }

    /// Deletes old Pods, whose Nodes then get new ones.
    async fn replace(&self, max_unavailable: i64) -> Synced {
        let mut room = max_unavailable - count(self.wanted().filter(|it| !it.pods.iter().any(|pod| self.serves(pod))));
        let pods: Vec<_> = self.wanted().flat_map(|post| &post.pods).collect();
        for pod in pods {
            if !pod.is_deleted() && !self.is_new(pod) && (room > 0 || !self.serves(pod)) {
                room -= i64::from(self.serves(pod));
                self.pass.delete(pod).await?;
            }
        }
        Ok(())
    }

    /// Starts a new Pod beside an old one, which goes once the new one is available.
    async fn surge(&self, max_surge: i64) -> Synced {
        let mut pairs = Vec::new();
        for post in self.wanted() {
            let find = |new: bool| post.pods.iter().find(|pod| !pod.is_deleted() && self.is_new(pod) == new);
            pairs.extend(find(false).map(|old| (post, old, find(true))));
        }
        let mut room = max_surge - count(pairs.iter().filter(|(.., new)| new.is_some()));
        for (post, old, new) in pairs {
            match new {
                Some(new) if self.serves(new) || !is_ready(old) => self.pass.delete(old).await?,
                None if room > 0 || !self.serves(old) => {
                    room -= i64::from(self.serves(old));
                    self.create(post).await?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn create(&self, post: &Post) -> Synced {
        let mut pod = self.pod.clone();
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [post.node]}]});
        pod["spec"]["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": [term]});
        self.pass.create_pod(self.set, pod).await.map(drop)
    }

    fn status(&self, collisions: i64) -> Value {
        let oldest = || self.wanted().filter_map(|post| post.pods.iter().find(|pod| !pod.is_deleted()));
        let (desired, available) = (count(self.wanted()), count(oldest().filter(|pod| self.serves(pod))));
        let is_astray = |post: &&Post| !post.is_wanted && post.pods.iter().any(|pod| !pod.is_deleted());
        json!({
            "observedGeneration": self.set["metadata"]["generation"],
            "desiredNumberScheduled": desired,
            "currentNumberScheduled": count(oldest()),
            "updatedNumberScheduled": count(oldest().filter(|pod| self.is_new(pod))),
            "numberMisscheduled": count(self.posts.iter().filter(is_astray)),
            "numberReady": count(oldest().filter(|pod| is_ready(pod))),
            "numberAvailable": available,
            "numberUnavailable": desired - available,
            "collisionCount": (collisions > 0).then_some(collisions),
            "conditions": self.set["status"]["conditions"],
        })
    }
}
