//! Shares out cluster IPs and node ports. What is taken is read from the other Services, so nothing is ever released.

use k8s_openapi::api::core::v1::ServiceSpec;
use serde_json::Value;

use super::codec::Lean;
use crate::Error;
use crate::builtin::{allocation::Taken, service::HEADLESS};
use crate::registry::quirks::{Allocator, Quirks};
use crate::registry::typed::Codec;
use crate::registry::{Served, json};

pub(super) const QUIRKS: Quirks = Quirks {
    shown: Some(without_traffic_policy),
    allocator: Some(Allocator { needs_peers, allocate }),
    ..Quirks::BUILTIN
};

fn needs_peers(new: &Value, old: Option<&Value>) -> bool {
    match new["spec"]["type"].as_str() {
        Some("ExternalName") => false,
        Some("NodePort" | "LoadBalancer") => true,
        _ => new["spec"]["clusterIP"] != HEADLESS && old.is_none_or(|old| old["spec"]["clusterIP"].is_null()),
    }
}

fn allocate(new: &mut Value, old: Option<&Value>, peers: &[Served]) -> Result<(), Error> {
    let spec_of = |service: &Value| Lean::read::<ServiceSpec>(&service["spec"]).ok();
    let Some(mut spec) = spec_of(new) else { return Ok(()) };
    let mut taken = Taken::default();
    peers.iter().filter_map(|peer| spec_of(peer)).for_each(|other| taken.add(&other));
    taken
        .allocate(&mut spec, old.and_then(spec_of).as_ref())
        .map_err(|errors| Error::Invalid { name: json::meta_str(new, "name").to_owned(), errors })?;
    crate::equality::rewrite(json::map_at(new, "spec"), &spec);
    Ok(())
}

/// Kubernetes once gave this default to every type. It keeps it in the store, and hides it where it means nothing.
fn without_traffic_policy(service: &Value) -> Option<Value> {
    let spec = &service["spec"];
    (spec["type"] == "ExternalName" && spec.get("internalTrafficPolicy").is_some()).then(|| {
        let mut shown = service.clone();
        json::set(&mut shown["spec"], "internalTrafficPolicy", None);
        shown
    })
}
