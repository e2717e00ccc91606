//! Binds claims to volumes, and makes, grows and removes the volumes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Kind;
use super::object::{Object, stamp};
use super::pass::{Pass, Synced};
use super::selector::selects;
use crate::equality::quantity::Amount;
use crate::fake::stored::Stored;
use crate::json::{items, text};
use crate::registry::Registry;

const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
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

/// Whether the claim gets its volume only once a Pod that uses it has a Node.
pub(super) fn waits_for_pod(pass: &Pass<'_>, claim: &Object) -> bool {
    class_of(pass, claim).is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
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
    if volume["spec"]["claimRef"]["uid"].is_null() {
        bound["spec"]["claimRef"] = claim.reference();
    }
    if is_bound(claim) && amount(request(claim)) > amount(&volume["spec"]["capacity"]["storage"]) {
        bound["spec"]["capacity"]["storage"] = request(claim).clone();
    }
    let volume = pass.update(&volume, bound).await?;
    let mut bound = Value::clone(claim);
    if named.is_none() {
        bound["spec"]["volumeName"] = volume.name().into();
        bound["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes".into();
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
    if waits_for_pod(pass, claim) && !has_placed_user(pass, claim) {
        return Ok(None);
    }
    let seeker = claim.clone();
    let found = pass.select(Kind::Volume, "", Arc::new(move |it| is_kept_for(it, &seeker) || suits(it, &seeker)));
    let rank = |volume: &Object| (!is_kept_for(volume, claim), amount(&volume["spec"]["capacity"]["storage"]));
    if let Some(volume) = found.into_iter().min_by_key(rank) {
        return Ok(Some(volume));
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
    let Some(class) = class_of(pass, claim).filter(|it| it["provisioner"] != NO_PROVISIONER) else { return Ok(None) };
    let name = format!("pvc-{}", claim.uid());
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

fn has_placed_user(pass: &Pass<'_>, claim: &Object) -> bool {
    let name = Some(claim.name().to_owned());
    let uses = move |pod: &Value| {
        !pod["spec"]["nodeName"].is_null()
            && items(&pod["spec"]["volumes"]).iter().any(|it| claim_name(pod, it) == name)
    };
    !pass.select(Kind::Pod, claim.namespace(), Arc::new(uses)).is_empty()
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
