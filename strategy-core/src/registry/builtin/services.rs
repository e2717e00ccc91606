//! Shares out cluster IPs and node ports.

use k8s_openapi::api::core::v1::ServiceSpec;
use serde_json::Value;

use super::codec;
use crate::Error;
use crate::builtin::{allocation::Allocated, service::HEADLESS};
use crate::registry::allocation::{Allocator, Holdings};
use crate::registry::{Quirks, json};

pub(super) const QUIRKS: Quirks = Quirks {
    shown: Some(without_traffic_policy),
    allocator: Some(Allocator { needs_peers, empty: || Box::<Allocated>::default() }),
    ..Quirks::BUILTIN
};

fn needs_peers(new: &Value, old: Option<&Value>) -> bool {
    match new["spec"]["type"].as_str() {
        Some("ExternalName") => false,
        Some("NodePort" | "LoadBalancer") => true,
        _ => new["spec"]["clusterIP"] != HEADLESS && old.is_none_or(|old| old["spec"]["clusterIP"].is_null()),
    }
}

fn spec_of(service: &Value) -> Option<ServiceSpec> {
    codec::read(service.get("spec")?).ok()
}

impl Holdings for Allocated {
    fn hold(&mut self, service: &Value) {
        spec_of(service).inspect(|spec| self.add(spec));
    }

    fn release(&mut self, service: &Value) {
        spec_of(service).inspect(|spec| self.remove(spec));
    }

    fn allocate(&self, new: &mut Value, old: Option<&Value>) -> Result<(), Error> {
        let Some(mut spec) = spec_of(new) else { return Ok(()) };
        Allocated::allocate(self, &mut spec, old.and_then(spec_of).as_ref())
            .map_err(|errors| Error::Invalid { name: json::meta_str(new, "name").to_owned(), errors })?;
        crate::equality::rewrite(json::map_at(new, "spec"), &spec);
        Ok(())
    }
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
