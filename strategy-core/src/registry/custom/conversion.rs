//! A user's way between two versions of a kind.

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::sync::Arc;

use kube::Resource;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::registry::{json, typed};

type Convert = Arc<dyn Fn(&Value) -> Result<Value, String> + Send + Sync>;

/// Converts between two versions of a kind, where a cluster would call a conversion webhook.
///
/// Versions that no conversion joins directly are reached through others. Of the metadata a conversion may change only
/// labels and annotations. A kind with no conversion shows the same fields in every version.
///
/// An apply also converts parts of an object, to follow their ownership. Required fields that a part lacks arrive as
/// zero or empty, as they do in a webhook written in Go, and should not make a conversion fail.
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
    ways: [Way; 2],
}

#[derive(Clone)]
pub(super) struct Way {
    pub from: String,
    pub to: String,
    convert: Convert,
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
        Self { group: A::group(&()).into(), kind: A::kind(&()).into(), ways: [Way::new(forward), Way::new(backward)] }
    }

    pub(super) fn ways_of(all: &[Self], group: &str, kind: &str) -> Vec<Way> {
        all.iter().filter(|it| it.group == group && it.kind == kind).flat_map(|it| it.ways.clone()).collect()
    }
}

impl fmt::Debug for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Conversion({} between {} and {})", self.kind, self.ways[0].from, self.ways[0].to)
    }
}

impl Way {
    fn new<A, B, E: Display>(convert: impl Fn(A) -> Result<B, E> + Send + Sync + 'static) -> Self
    where
        A: Resource<DynamicType = ()> + DeserializeOwned,
        B: Resource<DynamicType = ()> + Serialize,
    {
        let convert = move |object: &Value| {
            let converted = convert(typed::read(object).map_err(|error| error.to_string())?);
            serde_json::to_value(converted.map_err(|error| error.to_string())?).map_err(|error| error.to_string())
        };
        Self { from: A::api_version(&()).into(), to: B::api_version(&()).into(), convert: Arc::new(convert) }
    }

    pub fn follow(&self, mut object: Value) -> Result<Value, String> {
        let mut metadata = json::map_at(&mut object, "metadata").clone();
        let failed = |why| format!("conversion from {} to {} failed: {why}", self.from, self.to);
        let mut converted = (self.convert)(&object).map_err(failed)?;
        for field in ["labels", "annotations"] {
            json::set(&mut metadata, field, json::remove_meta(&mut converted, field));
        }
        *json::map_at(&mut converted, "metadata") = metadata;
        converted["apiVersion"] = self.to.as_str().into();
        converted["kind"] = object["kind"].take();
        Ok(converted)
    }

    /// The fewest ways that lead from one version to another.
    pub fn route<'a>(ways: &'a [Self], from: &'a str, to: &str) -> Option<Vec<&'a Self>> {
        let mut reached = vec![(from, Vec::new())];
        for index in 0.. {
            let (here, route) = reached.get(index)?.clone();
            if here == to {
                return Some(route);
            }
            for way in ways.iter().filter(|way| way.from == here) {
                if reached.iter().all(|(known, _)| *known != way.to) {
                    reached.push((&way.to, [route.as_slice(), &[way]].concat()));
                }
            }
        }
        None
    }
}
