//! The claims of a StatefulSet's Pods, and who owns them.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};

use crate::fake::workloads::Kind;
use crate::fake::workloads::object::{Object, controller_of, entries, item};
use crate::fake::workloads::pass::{Pass, Synced};
use crate::json::{items, text};

fn templates(set: &Object) -> &[Value] {
    items(&set["spec"]["volumeClaimTemplates"])
}

fn claim_name(set: &Object, template: &Value, ordinal: i64) -> String {
    format!("{}-{}-{ordinal}", text(&template["metadata"]["name"]), set.name())
}

fn deletes(set: &Object, when: &str) -> bool {
    set["spec"]["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
}

/// Puts the claims first among a Pod's volumes, in place of any that have their names.
pub(super) fn mount(set: &Object, ordinal: i64, volumes: &mut Value) {
    let volume = |template: &Value| {
        let source = json!({"claimName": claim_name(set, template, ordinal)});
        json!({"name": template["metadata"]["name"], "persistentVolumeClaim": source})
    };
    let claimed: Value = templates(set).iter().map(volume).collect();
    let others = items(volumes).iter().filter(|volume| item(&claimed, "name", text(&volume["name"])).is_null());
    *volumes = items(&claimed).iter().chain(others).cloned().collect();
}

/// Kubernetes tries to give a Pod that it has adopted the claims that it lacks. No Pod's volumes can change, so the set
/// gets no further until that Pod is deleted.
pub(super) async fn remount(pass: &Pass<'_>, set: &Object, ordinal: i64, pod: &Object) -> Synced {
    let is_mounted = |template: &Value| {
        let volume = item(&pod["spec"]["volumes"], "name", text(&template["metadata"]["name"]));
        volume["persistentVolumeClaim"]["claimName"] == claim_name(set, template, ordinal)
    };
    if templates(set).iter().all(is_mounted) {
        return Ok(());
    }
    provide(pass, set, ordinal).await?;
    let mut remounted = Value::clone(pod);
    mount(set, ordinal, &mut remounted["spec"]["volumes"]);
    let updated = pass.update(pod, remounted).await;
    if let Err(error) = &updated {
        let message = format!("update Pod {} in StatefulSet {} failed error: {error}", pod.name(), set.name());
        pass.warn(set, "FailedUpdate", &message).await;
    }
    updated.map(drop)
}

/// Creates the claims of one ordinal. Returns false while one from an earlier Pod is still on its way out.
pub(super) async fn provide(pass: &Pass<'_>, set: &Object, ordinal: i64) -> Synced<bool> {
    let mut usable = true;
    for template in templates(set) {
        let name = claim_name(set, template, ordinal);
        if let Some(claim) = pass.get(Kind::Claim, set.namespace(), &name) {
            usable &= !claim.is_deleted() && controller_of(&claim)["kind"] != "Pod";
            continue;
        }
        let mut claim = json!({"metadata": template["metadata"], "spec": template["spec"]});
        (claim["metadata"]["name"], claim["metadata"]["namespace"]) = (name.into(), set.namespace().into());
        for (key, value) in entries(&set["spec"]["selector"]["matchLabels"]) {
            claim["metadata"]["labels"][key] = value.clone();
        }
        if deletes(set, "whenDeleted") {
            claim["metadata"]["ownerReferences"] = json!([set.as_controller()]);
        }
        if let Err(error) = pass.create(Kind::Claim, set.namespace(), claim).await {
            pass.warn(set, "FailedCreate", &format!("Error creating a claim: {error}")).await;
            return Err(error);
        }
    }
    Ok(usable)
}

/// Gives each Pod's claims the owner with which the retention policy wants them to go.
pub(super) async fn tend(pass: &Pass<'_>, set: &Object, pods: &BTreeMap<i64, Object>, wanted: &Range<i64>) -> Synced {
    for (ordinal, pod) in pods {
        let is_scaled_away = !wanted.contains(ordinal) && deletes(set, "whenScaled");
        let owner = if is_scaled_away { Some(pod) } else { deletes(set, "whenDeleted").then_some(set) };
        let is_ours =
            |owner: &Value| [set, pod].iter().any(|it| owner["kind"] == it["kind"] && owner["name"] == it.name());
        for template in templates(set) {
            let Some(claim) = pass.peek(Kind::Claim, set.namespace(), &claim_name(set, template, *ordinal)) else {
                continue;
            };
            let (owners, controller) = (items(&claim["metadata"]["ownerReferences"]), controller_of(&claim));
            let reference = owner.filter(|_| controller.is_null() || is_ours(controller)).map(Object::as_controller);
            if !owners.iter().filter(|owner| is_ours(owner)).eq(&reference) {
                let owners = owners.iter().filter(|owner| !is_ours(owner)).chain(&reference).collect();
                pass.set_list(&claim, "ownerReferences", owners).await?;
            }
        }
    }
    Ok(())
}
