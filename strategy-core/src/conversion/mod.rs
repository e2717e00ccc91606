//! Leads an object, or a part of one, from one version of its kind to another through the user's Rust functions.

mod holes;
mod partial;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use kube::Resource;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::overlay::{copy, drop_null_fields};

type UserFunction = dyn Fn(&Value) -> Result<Value, String> + Send + Sync;

/// One of the user's functions.
#[derive(Clone)]
pub(crate) struct ConversionFunction {
    pub(crate) from: String,
    pub(crate) to: String,
    convert: Arc<UserFunction>,
}

/// All that is known about the versions of one kind.
pub(crate) struct Routes<'a> {
    pub(crate) ways: &'a [ConversionFunction],
    /// The `openAPIV3Schema` of each `apiVersion`.
    pub(crate) schemas: Vec<(&'a str, &'a Value)>,
    /// Whole objects, of any version, that the functions are known to take.
    pub(crate) examples: &'a [Value],
    /// Whether an object may lack required fields. If not, that is an error.
    pub(crate) takes_parts: bool,
}

impl ConversionFunction {
    pub(crate) fn new<A, B, E: Display>(convert: impl Fn(A) -> Result<B, E> + Send + Sync + 'static) -> Self
    where
        A: Resource<DynamicType = ()> + DeserializeOwned,
        B: Resource<DynamicType = ()> + Serialize,
    {
        let convert = move |object: &Value| {
            let converted = convert(serde_path_to_error::deserialize(object).map_err(|error| error.to_string())?);
            serde_json::to_value(converted.map_err(|error| error.to_string())?).map_err(|error| error.to_string())
        };
        Self { from: A::api_version(&()).into(), to: B::api_version(&()).into(), convert: Arc::new(convert) }
    }

    /// A function that was written for valid objects may panic on a made-up one.
    fn run(&self, object: &Value) -> Result<Value, String> {
        catch_unwind(AssertUnwindSafe(|| (self.convert)(object))).unwrap_or_else(|_| Err("it panicked".into()))
    }
}

impl Routes<'_> {
    /// Of the metadata only labels and annotations can change. Prunes nothing.
    pub(crate) fn convert(&self, object: Value, to: &str) -> Result<Value, String> {
        let from = object["apiVersion"].as_str().unwrap_or_default().to_owned();
        let route = self.route(&from, to).ok_or_else(|| format!("no Conversion leads from {from} to {to}"))?;
        route.into_iter().try_fold(object, |object, way| self.follow(way, object))
    }

    fn follow(&self, way: &ConversionFunction, mut object: Value) -> Result<Value, String> {
        if !object["metadata"].is_object() {
            object["metadata"] = json!({});
        }
        let converted = if self.takes_parts { partial::convert(self, way, &object) } else { self.run(way, &object) };
        let mut converted =
            converted.map_err(|why| format!("conversion from {} to {} failed: {why}", way.from, way.to))?;
        for field in ["labels", "annotations"] {
            copy(&mut object, &converted, &["metadata", field]);
        }
        let fields = converted.as_object_mut().ok_or("a conversion must give an object")?;
        fields.insert("apiVersion".into(), way.to.as_str().into());
        fields.extend(["kind", "metadata"].map(|field| (field.to_owned(), object[field].take())));
        Ok(converted)
    }

    /// The function's result, with no null where Rust has `None`.
    fn run(&self, way: &ConversionFunction, object: &Value) -> Result<Value, String> {
        let mut converted = way.run(object)?;
        drop_null_fields(&mut converted, self.schema(&way.to));
        Ok(converted)
    }

    fn schema(&self, api_version: &str) -> &Value {
        self.schemas.iter().find(|(known, _)| *known == api_version).map_or(&Value::Null, |(_, schema)| schema)
    }

    /// The fewest ways that lead from one version to another.
    fn route(&self, from: &str, to: &str) -> Option<Vec<&ConversionFunction>> {
        let mut reached = vec![(from, Vec::new())];
        for index in 0.. {
            let (here, route) = reached.get(index)?.clone();
            if here == to {
                return Some(route);
            }
            for way in self.ways.iter().filter(|way| way.from == here) {
                if reached.iter().all(|(known, _)| *known != way.to) {
                    reached.push((&way.to, [route.as_slice(), &[way]].concat()));
                }
            }
        }
        None
    }
}
