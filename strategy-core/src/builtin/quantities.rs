//! Arithmetic on quantities, and what the containers of a pod need together.

use std::collections::BTreeMap;

use crate::equality::quantity::{self, Amount, NANO};

/// One whole unit, in what `nanos` counts.
pub(super) const UNIT: i128 = 1_000_000_000;

pub(super) const HUGE_PAGES: &str = "hugepages-";

/// A quantity in billionths, the finest step that Kubernetes keeps. Text that is no quantity counts as zero.
pub(super) fn nanos(text: &str) -> i128 {
    let Some(Amount { negative, digits, exponent }) = Amount::parse(text) else { return 0 };
    let scale = 10_i128.saturating_pow(u32::try_from(exponent - NANO).unwrap_or(u32::MAX));
    let size = i128::try_from(digits).unwrap_or(i128::MAX).saturating_mul(scale);
    if negative { -size } else { size }
}

/// Whether a pod as a whole can be given this resource.
pub(super) fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || name.starts_with(HUGE_PAGES)
}

/// What one container asks of one resource.
pub(super) struct Claimed<'a> {
    pub name: &'a str,
    pub quantity: &'a str,
    /// An init container that is no sidecar ends before the next one starts.
    pub ends_early: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Total {
    pub nanos: i128,
    is_binary: bool,
}

impl Total {
    pub fn text(self) -> Option<String> {
        let kibibyte = 1024 * UNIT;
        quantity::canonical(&if self.is_binary && self.nanos % kibibyte == 0 {
            format!("{}Ki", self.nanos / kibibyte)
        } else {
            format!("{}n", self.nanos)
        })
    }
}

/// The most of each resource that is needed at one time. `claims` are in the order in which the containers start.
pub(super) fn totals<'a>(claims: impl Iterator<Item = Claimed<'a>>) -> BTreeMap<&'a str, Total> {
    let (mut running, mut peaks) = (BTreeMap::<_, Total>::new(), BTreeMap::<_, Total>::new());
    for Claimed { name, quantity, ends_early } in claims {
        let own = Total { nanos: nanos(quantity), is_binary: quantity.ends_with('i') };
        let now = running.get(name).map_or(own, |sum| Total { nanos: sum.nanos.saturating_add(own.nanos), ..*sum });
        if !ends_early {
            running.insert(name, now);
        }
        if peaks.get(name).is_none_or(|peak| peak.nanos < now.nanos) {
            peaks.insert(name, now);
        }
    }
    peaks
}
