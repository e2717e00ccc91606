//! Who owns whom, and which objects need a look.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::object::{Meta, ObjectKey};

#[derive(Default)]
pub(super) struct Graph {
    /// By uid, for as long as an object names it.
    owners: HashMap<String, OwnerNode>,
    /// The uids that each dependent names.
    dependents: HashMap<ObjectKey, Vec<String>>,
    /// The objects in foreground deletion, by uid.
    waiting: HashMap<String, ObjectKey>,
    /// With the objects in each that have changed since its last look.
    deleted_namespaces: HashMap<String, BTreeSet<ObjectKey>>,
    queue: VecDeque<ObjectKey>,
    queued: HashSet<ObjectKey>,
    postponed: BTreeSet<ObjectKey>,
}

#[derive(Default)]
struct OwnerNode {
    /// Whether each blocks the owner's deletion.
    dependents: BTreeMap<ObjectKey, bool>,
    blockers: usize,
    /// Dependents that came while it was waiting for the others.
    latecomers: BTreeSet<ObjectKey>,
    fate: Option<Fate>,
}

/// What is known of an owner without asking for it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Assumed,
    /// Its CRD may have gone with it.
    Removed,
}

impl Graph {
    /// An object's owners have changed, or it is being deleted.
    pub fn written(&mut self, key: ObjectKey, meta: &Meta) {
        self.record(&key, meta);
        let owners = &meta.owner_references;
        if meta.is_deleted() || owners.is_empty() || !owners.iter().all(|owner| self.waiting.contains_key(&owner.uid)) {
            return self.enqueue(key);
        }
        // As in Kubernetes, it is left alone until one of its owners gets another look.
        for reference in owners {
            self.owners.entry(reference.uid.clone()).and_modify(|owner| _ = owner.latecomers.insert(key.clone()));
        }
    }

    /// Takes note of what an object is now.
    pub fn record(&mut self, key: &ObjectKey, meta: &Meta) {
        let mut named = BTreeMap::<&str, bool>::new();
        for reference in &meta.owner_references {
            *named.entry(&reference.uid).or_default() |= reference.block_owner_deletion == Some(true);
        }
        let earlier = self.dependents.remove(key).unwrap_or_default();
        earlier.iter().filter(|uid| !named.contains_key(uid.as_str())).for_each(|uid| self.link(key, uid, None));
        named.iter().for_each(|(uid, blocks)| self.link(key, uid, Some(*blocks)));
        if !named.is_empty() {
            self.dependents.insert(key.clone(), named.into_keys().map(str::to_owned).collect());
        }

        if !meta.waits_for_dependents() {
            self.waiting.remove(&meta.uid);
        } else if self.waiting.insert(meta.uid.clone(), key.clone()).is_none() {
            self.enqueue_dependents(&meta.uid);
        }
        if key.is_namespace() && meta.is_deleted() {
            self.deleted_namespaces.entry(key.name.clone()).or_default();
        }
        self.enqueue_deleted_namespace(key);
    }

    pub fn removed(&mut self, key: &ObjectKey, uid: &str) {
        self.waiting.remove(uid);
        if let Some(owner) = self.owners.get_mut(uid) {
            owner.fate = Some(Fate::Removed);
            self.enqueue_dependents(uid);
        }
        // Another object may have taken the name already, so the store decides what is forgotten.
        if self.dependents.contains_key(key) || key.is_namespace() {
            self.enqueue(key.clone());
        }
        self.postponed.remove(key);
        self.enqueue_deleted_namespace(key);
    }

    /// Nothing is stored under `key`.
    pub fn forget(&mut self, key: &ObjectKey) {
        self.dependents.remove(key).into_iter().flatten().for_each(|uid| self.link(key, &uid, None));
        if key.is_namespace() {
            self.deleted_namespaces.remove(&key.name);
        }
    }

    /// Sets whether `key` blocks the owner `uid`, or with `None` that it no longer names it.
    fn link(&mut self, key: &ObjectKey, uid: &str, blocks: Option<bool>) {
        let owner = self.owners.entry(uid.to_owned()).or_default();
        let blocked = match blocks {
            Some(blocks) => owner.dependents.insert(key.clone(), blocks),
            None => owner.dependents.remove(key),
        };
        owner.blockers = owner.blockers + usize::from(blocks == Some(true)) - usize::from(blocked == Some(true));
        let released = blocks.is_none() || (blocked, blocks) == (Some(true), Some(false));
        if owner.dependents.is_empty() {
            self.owners.remove(uid);
        }
        if let Some(waiting) = self.waiting.get(uid).filter(|_| released) {
            self.enqueue(waiting.clone());
        }
    }

    pub fn assume_alive(&mut self, uids: Vec<String>) {
        for uid in uids {
            self.owners.entry(uid).and_modify(|owner| owner.fate = Some(Fate::Assumed));
        }
    }

    pub fn fate(&self, uid: &str) -> Option<Fate> {
        self.owners.get(uid)?.fate
    }

    pub fn dependents_of(&self, uid: &str) -> Vec<ObjectKey> {
        self.owners.get(uid).into_iter().flat_map(|owner| owner.dependents.keys()).cloned().collect()
    }

    pub fn is_blocked(&self, uid: &str) -> bool {
        self.owners.get(uid).is_some_and(|owner| owner.blockers > 0)
    }

    pub fn enqueue_late_blockers(&mut self, uid: &str) {
        let Some(owner) = self.owners.get_mut(uid) else { return };
        let mut late = std::mem::take(&mut owner.latecomers);
        late.retain(|key| owner.dependents.get(key) == Some(&true));
        late.into_iter().for_each(|key| self.enqueue(key));
    }

    pub fn enqueue(&mut self, key: ObjectKey) {
        if self.queued.insert(key.clone()) {
            self.queue.push_back(key);
        }
    }

    fn enqueue_dependents(&mut self, uid: &str) {
        self.dependents_of(uid).into_iter().for_each(|key| self.enqueue(key));
    }

    fn enqueue_deleted_namespace(&mut self, content: &ObjectKey) {
        if let Some(changed) = self.deleted_namespaces.get_mut(&content.namespace) {
            changed.insert(content.clone());
            self.enqueue(ObjectKey::of_namespace(&content.namespace));
        }
    }

    pub fn take_changed_in(&mut self, deleted_namespace: &str) -> BTreeSet<ObjectKey> {
        self.deleted_namespaces.get_mut(deleted_namespace).map(std::mem::take).unwrap_or_default()
    }

    pub fn postpone(&mut self, key: ObjectKey) {
        self.postponed.insert(key);
    }

    pub fn retry(&mut self) {
        std::mem::take(&mut self.postponed).into_iter().for_each(|key| self.enqueue(key));
    }

    pub fn has_work(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn next(&mut self) -> Option<ObjectKey> {
        self.queue.pop_front().inspect(|key| _ = self.queued.remove(key))
    }
}
