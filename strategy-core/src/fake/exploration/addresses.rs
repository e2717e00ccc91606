//! Gives each Service an address that no earlier one had, as a real cluster almost always does. If one that is made
//! again got its old address, a stale copy of that would look right.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

use futures::FutureExt;
use futures::future::ok;
use serde_json::{Value, json};

use crate::json::text;
use crate::registry::{Admitted, Attributes, Operation, Plugin};

pub(super) struct FreshAddresses(AtomicU16);

impl FreshAddresses {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).u16(..10_000).into())
    }
}

impl Plugin for FreshAddresses {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        request.operation == Operation::Create && request.target.resource.collection == "services"
    }

    fn mutate<'a>(&'a self, _: &'a Attributes<'a>, service: &'a mut Value) -> Admitted<'a, bool> {
        let needs_one = |spec: &&mut Value| {
            spec.is_object() && spec["type"] != "ExternalName" && text(&spec["clusterIP"]).is_empty()
        };
        let Some(spec) = service.get_mut("spec").filter(needs_one) else { return ok(false).boxed() };
        // Three digits in each place, so that none is the start of another.
        let number = self.0.fetch_add(1, SeqCst);
        let address = Ipv4Addr::new(10, 0, 100 + (number / 150 % 150) as u8, 100 + (number % 150) as u8);
        (spec["clusterIP"], spec["clusterIPs"]) = (json!(address), json!([address]));
        ok(true).boxed()
    }
}
