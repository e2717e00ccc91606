//! Binds claims to volumes, and makes, grows and removes the volumes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Kind;
use super::object::{Object, stamp};
use super::pass::{Pass, Synced};
use super::selector::{allows_node, selects};
use crate::equality::quantity::Amount;
use crate::fake::stored::Stored;
use crate::json::{items, text};
use crate::order::Order;
use crate::registry::Registry;

const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const ASKED_OF: [&str; 2] =
    ["volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner"];
const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// It is the default, unless the builder was given one.
pub(super) fn standard_class(registry: &Registry) -> Value {
    let has_default = Stored::list(registry, Kind::StorageClass.collection(), "").iter().any(|class| is_default(class));
    json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
        "metadata": {"name": "standard", "annotations": {IS_DEFAULT: (!has_default).to_string()}},
        "provisioner": "fake.csi.example.com", "allowVolumeExpansion": true,
    })
}

fn is_default(class: &Value) -> bool {
    class["metadata"]["annotations"][IS_DEFAULT] == "true"
}

/// The name of the claim behind one of a Pod's volumes.
pub(super) fn claim_name(pod: &Value, volume: &Value) -> Option<String> {
    let own = || format!("{}-{}", text(&pod["metadata"]["name"]), text(&volume["name"]));
    let named = volume["persistentVolumeClaim"]["claimName"].as_str().map(str::to_owned);
    named.or_else(|| volume["ephemeral"].is_object().then(own))
}

pub(super) fn is_bound(claim: &Object) -> bool {
    claim["status"]["phase"] == "Bound"
}

fn class_of(pass: &Pass<'_>, claim: &Object) -> Option<Object> {
    pass.get(Kind::StorageClass, "", text(&claim["spec"]["storageClassName"]))
}

/// Whether the claim gets its volume only once the scheduler has chosen a Node for a Pod that uses it.
pub(super) fn waits_for_pod(pass: &Pass<'_>, claim: &Object) -> bool {
    class_of(pass, claim).is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
}

fn provisioned_name(claim: &Object) -> String {
    format!("pvc-{}", claim.uid())
}

fn request(claim: &Value) -> &Value {
    &claim["spec"]["resources"]["requests"]["storage"]
}

fn amount(quantity: &Value) -> Option<Amount> {
    Amount::parse(text(quantity))
}

/// A volume may be kept for a claim that does not exist yet, and then names no uid.
fn is_kept_for(volume: &Value, claim: &Object) -> bool {
    let kept = &volume["spec"]["claimRef"];
    kept["name"] == claim.name()
        && kept["namespace"] == claim.namespace()
        && kept["uid"].as_str().is_none_or(|uid| uid == claim.uid())
}

pub(super) async fn sync_claim(pass: &Pass<'_>, claim: &Object) -> Synced {
    let named = claim["spec"]["volumeName"].as_str();
    let volume = match named {
        Some(name) => pass.get(Kind::Volume, "", name).filter(|it| is_kept_for(it, claim) || suits(it, claim)),
        None if claim.is_deleted() => None,
        None => find_volume(pass, claim).await?,
    };
    let Some(volume) = volume else {
        // A claim that was saved from another cluster comes without its volume, and was never ours to lose.
        return Ok(());
    };

    let mut bound = Value::clone(&volume);
    keep_for(&mut bound, claim);
    if is_bound(claim) && amount(request(claim)) > amount(&volume["spec"]["capacity"]["storage"]) {
        bound["spec"]["capacity"]["storage"] = request(claim).clone();
    }
    let volume = pass.update(&volume, bound).await?;
    let mut bound = Value::clone(claim);
    if named.is_none() {
        bound["spec"]["volumeName"] = volume.name().into();
        bound["metadata"]["annotations"][BOUND_BY_CONTROLLER] = "yes".into();
        if volume.name() == provisioned_name(claim) {
            for key in ASKED_OF {
                bound["metadata"]["annotations"][key] = volume.annotation(PROVISIONED_BY).into();
            }
        }
    }
    bound["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes".into();
    let claim = pass.update(claim, bound).await?;
    let mut status = claim["status"].clone();
    status["phase"] = "Bound".into();
    ["accessModes", "capacity"].into_iter().for_each(|field| status[field] = volume["spec"][field].clone());
    pass.set_status(&claim, status).await
}

/// Whether a volume is free, and is what the claim asks for.
fn suits(volume: &Value, claim: &Value) -> bool {
    let (offer, wish) = (&volume["spec"], &claim["spec"]);
    offer["claimRef"].is_null()
        && volume["metadata"]["deletionTimestamp"].is_null()
        && ["storageClassName", "volumeMode"].iter().all(|field| text(&offer[field]) == text(&wish[field]))
        && items(&wish["accessModes"]).iter().all(|mode| items(&offer["accessModes"]).contains(mode))
        && (wish["selector"].is_null() || selects(&wish["selector"], volume))
        && amount(&offer["capacity"]["storage"]) >= amount(request(claim))
}

/// The volume that is kept for the claim, or the smallest that suits it, or a new one.
async fn find_volume(pass: &Pass<'_>, claim: &Object) -> Synced<Option<Object>> {
    let waits = waits_for_pod(pass, claim);
    let found = candidates(pass, claim).into_iter().find(|volume| !waits || is_kept_for(volume, claim));
    if found.is_some() || (waits && claim.annotation(SELECTED_NODE).is_empty()) {
        return Ok(found);
    }
    let spec = &claim["spec"];
    if spec["storageClassName"].is_null() {
        let defaults = pass.select(Kind::StorageClass, "", Arc::new(is_default));
        if let Some(class) = defaults.iter().max_by_key(|class| class.age()) {
            let mut classed = Value::clone(claim);
            classed["spec"]["storageClassName"] = class.name().into();
            pass.update(claim, classed).await?;
        }
        return Ok(None);
    }
    let Some(class) = provisioning_class(pass, claim) else { return Ok(None) };
    let name = provisioned_name(claim);
    let volume = json!({
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: class["provisioner"]}},
        "spec": {
            "capacity": {"storage": request(claim)}, "accessModes": spec["accessModes"], "volumeMode": spec["volumeMode"],
            "storageClassName": class.name(), "persistentVolumeReclaimPolicy": class["reclaimPolicy"],
            "csi": {"driver": "fake.csi.example.com", "volumeHandle": name}, "claimRef": claim.reference(),
        },
    });
    pass.create(Kind::Volume, "", volume).await.map(Some)
}

/// The volumes that the claim could have: one that is kept for it, and then the smallest first.
fn candidates(pass: &Pass<'_>, claim: &Object) -> Vec<Object> {
    let seeker = claim.clone();
    let mut found = pass.select(Kind::Volume, "", Arc::new(move |it| is_kept_for(it, &seeker) || suits(it, &seeker)));
    found.order_by_key(|volume| (!is_kept_for(volume, claim), amount(&volume["spec"]["capacity"]["storage"])));
    found
}

fn provisioning_class(pass: &Pass<'_>, claim: &Object) -> Option<Object> {
    class_of(pass, claim).filter(|class| class["provisioner"] != NO_PROVISIONER)
}

fn keep_for(volume: &mut Value, claim: &Object) {
    if volume["spec"]["claimRef"].is_null() {
        volume["metadata"]["annotations"][BOUND_BY_CONTROLLER] = "yes".into();
    }
    if volume["spec"]["claimRef"]["uid"].is_null() {
        volume["spec"]["claimRef"] = claim.reference();
    }
}

fn reaches(volume: &Value, node: &Value) -> bool {
    allows_node(&volume["spec"]["nodeAffinity"]["required"], node)
}

/// Why no Pod on this Node can use the claim, which is bound or waits for a Pod.
pub(super) fn objection_to_node(pass: &Pass<'_>, claim: &Object, node: &Value) -> Option<&'static str> {
    if is_bound(claim) {
        let volume = pass.get(Kind::Volume, "", text(&claim["spec"]["volumeName"]))?;
        return (!reaches(&volume, node)).then_some("didn't match PersistentVolume's node affinity");
    }
    let has_volume = || candidates(pass, claim).iter().any(|volume| reaches(volume, node));
    (provisioning_class(pass, claim).is_none() && !has_volume())
        .then_some("didn't find available persistent volumes to bind")
}

/// The scheduler's part for a claim that waits for a Pod: it keeps a volume on the Node for it, or asks for a new one.
pub(super) async fn reserve(pass: &Pass<'_>, claim: &Object, node: &Object) -> Synced {
    if let Some(volume) = candidates(pass, claim).into_iter().find(|volume| reaches(volume, node)) {
        let mut kept = Value::clone(&volume);
        keep_for(&mut kept, claim);
        return pass.update(&volume, kept).await.map(drop);
    }
    let mut placed = Value::clone(claim);
    placed["metadata"]["annotations"][SELECTED_NODE] = node.name().into();
    pass.update(claim, placed).await.map(drop)
}

pub(super) async fn sync_volume(pass: &Pass<'_>, volume: &Object) -> Synced {
    let kept = &volume["spec"]["claimRef"];
    let claim = || pass.get(Kind::Claim, text(&kept["namespace"]), text(&kept["name"]));
    let phase = match kept["uid"].as_str() {
        None => "Available",
        Some(uid) if claim().is_some_and(|claim| claim.uid() == uid) => "Bound",
        Some(_) => "Released",
    };
    if volume["status"]["phase"] != phase {
        pass.set_status(volume, json!({"phase": phase, "lastPhaseTransitionTime": stamp(pass.now)})).await
    } else if phase == "Released" && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete" && !volume.is_deleted()
    {
        pass.delete(volume).await
    } else {
        Ok(())
    }
}
