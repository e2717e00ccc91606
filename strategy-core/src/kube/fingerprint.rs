//! A stable hash of the tracked fields.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};
use twox_hash::XxHash3_128;

use crate::{Tracked, derived::tracked_tape};

/// Names the encoding and the hash, which `docs/fingerprint.md` fixes.
const VERSION: &str = "v1";

/// What [`fingerprint`] returns. It displays and serializes as `v1-` and 32 hex digits, which is a valid label value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(u128);

/// A hash of the tracked fields, the same for any two objects that the strategy calls equal.
///
/// It does not depend on the process, the platform, the compiler, the release of this crate or the order of a struct's
/// fields, and an absent field adds nothing to it. So it can be kept in status, or in a pod template's annotation to
/// restart pods. It is no cryptographic hash: it neither hides a secret nor resists a forger.
///
/// ```
/// use k8s_openapi::{api::core::v1::ResourceQuota, apimachinery::pkg::api::resource::Quantity};
/// use strategy_core::{kube::fingerprint, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = ResourceQuota)]
/// #[generation(tracks(spec.hard))]
/// struct Limits;
///
/// let of = |memory: &str| {
///     let mut quota = ResourceQuota::default();
///     quota.spec.get_or_insert_default().hard = Some([("memory".into(), Quantity(memory.into()))].into());
///     fingerprint::<Limits>(&quota)
/// };
/// assert_eq!(of("1Gi"), of("1024Mi"));
/// assert_ne!(of("1Gi"), of("2Gi"));
/// ```
#[must_use]
pub fn fingerprint<S: Tracked>(object: &S::Object) -> Fingerprint {
    Fingerprint(XxHash3_128::oneshot(tracked_tape::<S>(object).bytes()))
}

impl Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{VERSION}-{:032x}", self.0)
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Serialize for Fingerprint {
    fn serialize<Z: Serializer>(&self, serializer: Z) -> Result<Z::Ok, Z::Error> {
        serializer.collect_str(self)
    }
}
