//! A user's way between two versions of a kind.

use std::convert::Infallible;
use std::fmt::{self, Display};

use kube::Resource;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::conversion::ConversionFunction;

/// Converts between two versions of a kind, where a cluster would call a conversion webhook.
///
/// Versions that no conversion joins directly are reached through others. Of the metadata a conversion may change only
/// labels and annotations. A kind with no conversion shows the same fields in every version.
///
/// An apply also converts parts of an object, to follow their ownership. The functions then run several times, with
/// stand-ins for the required fields that a part lacks, and what comes from those is left out. A webhook that you write
/// yourself gets the parts as they are, so test that one by routing to it.
///
/// ```
/// # use kube::CustomResource;
/// # use schemars::JsonSchema;
/// # use serde::{Deserialize, Serialize};
/// use strategy_core::registry::Conversion;
///
/// #[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Timer", root = "Old")]
/// struct OldSpec { seconds: u64 }
///
/// #[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
/// #[kube(group = "example.com", version = "v2", kind = "Timer", root = "New")]
/// struct NewSpec { millis: u64 }
///
/// let conversion = Conversion::between(
///     |old: Old| New { metadata: old.metadata, spec: NewSpec { millis: old.spec.seconds * 1000 } },
///     |new: New| Old { metadata: new.metadata, spec: OldSpec { seconds: new.spec.millis / 1000 } },
/// );
/// ```
#[derive(Clone)]
pub struct Conversion {
    group: String,
    kind: String,
    ways: Vec<ConversionFunction>,
    examples: Vec<Value>,
}

impl Conversion {
    /// A conversion that cannot fail.
    pub fn between<A, B>(
        forward: impl Fn(A) -> B + Send + Sync + 'static,
        backward: impl Fn(B) -> A + Send + Sync + 'static,
    ) -> Self
    where
        A: Resource<DynamicType = ()> + Serialize + DeserializeOwned,
        B: Resource<DynamicType = ()> + Serialize + DeserializeOwned,
    {
        Self::try_between::<A, B, Infallible>(move |a| Ok(forward(a)), move |b| Ok(backward(b)))
    }

    /// A conversion that may fail. The request that needed it then answers 500 with the error's text.
    pub fn try_between<A, B, E: Display>(
        forward: impl Fn(A) -> Result<B, E> + Send + Sync + 'static,
        backward: impl Fn(B) -> Result<A, E> + Send + Sync + 'static,
    ) -> Self
    where
        A: Resource<DynamicType = ()> + Serialize + DeserializeOwned,
        B: Resource<DynamicType = ()> + Serialize + DeserializeOwned,
    {
        Self::new(
            &A::group(&()),
            &A::kind(&()),
            vec![ConversionFunction::new(forward), ConversionFunction::new(backward)],
            Vec::new(),
        )
    }

    pub(crate) fn new(group: &str, kind: &str, ways: Vec<ConversionFunction>, examples: Vec<Value>) -> Self {
        Self { group: group.into(), kind: kind.into(), ways, examples }
    }

    /// The ways and the examples of one kind.
    pub(super) fn of_kind(all: &[Self], group: &str, kind: &str) -> (Vec<ConversionFunction>, Vec<Value>) {
        let own = all.iter().filter(|it| it.group == group && it.kind == kind);
        (own.clone().flat_map(|it| it.ways.clone()).collect(), own.flat_map(|it| it.examples.clone()).collect())
    }
}

impl fmt::Debug for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions = Vec::from_iter(self.ways.iter().map(|way| &*way.from));
        write!(f, "Conversion({} between {})", self.kind, versions.join(" and "))
    }
}
