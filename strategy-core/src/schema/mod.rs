//! What server-side apply needs to know about a type: which parts are replaced whole, and what identifies a list item.

mod defaults;
mod graph;
mod meta;
mod openapi;

use std::{fmt, sync::Arc};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::Value;

pub(crate) use graph::{
    Builder, ListKind, ListSchema, ScalarType, SchemaField, SchemaType, Struct, TypeId, ValueSchema,
};

/// The merge rules of one version of one kind. Cloning is cheap.
///
/// ```
/// use kube::{CustomResource, CustomResourceExt};
/// use strategy_core::schema::Schema;
///
/// #[derive(CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
/// struct WidgetSpec {
///     color: String,
/// }
///
/// let schema = Schema::from_crd(&Widget::crd(), "v1")?;
/// # Ok::<(), strategy_core::schema::Error>(())
/// ```
#[derive(Clone)]
pub struct Schema {
    types: Arc<[SchemaType]>,
    /// By type: whether a default may lie anywhere inside it.
    holds_defaults: Arc<[bool]>,
    root: TypeId,
}

impl Schema {
    /// The schema of one version of a CRD. `version` is its name, such as `v1`.
    pub fn from_crd(crd: &CustomResourceDefinition, version: &str) -> Result<Self, Error> {
        let found = crd.spec.versions.iter().find(|candidate| candidate.name == version);
        let found =
            found.ok_or_else(|| Error::new(format!("no version is named {version:?}")).under("spec.versions"))?;
        match found.schema.as_ref().and_then(|schema| schema.open_api_v3_schema.as_ref()) {
            Some(schema) => Self::from_openapi(&serde_json::to_value(schema).map_err(Error::new)?),
            None => Ok(Self::deduced()),
        }
    }

    /// The schema of a resource from its `openAPIV3Schema`. `apiVersion`, `kind` and `metadata` are added.
    ///
    /// Unlike a CRD, the document may use `$ref` to point into itself, which allows recursive types.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::schema::Schema;
    ///
    /// let tags = json!({"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "bag"});
    /// let error = Schema::from_openapi(&json!({"type": "object", "properties": {"tags": tags}})).unwrap_err();
    /// assert_eq!(error.path(), "properties.tags.x-kubernetes-list-type");
    /// ```
    pub fn from_openapi(document: &Value) -> Result<Self, Error> {
        openapi::read(document)
    }

    /// The schema of a resource of which only `metadata` is known: maps merge by key, and lists are replaced whole.
    pub fn deduced() -> Self {
        meta::DEDUCED.clone()
    }

    /// The schema of `autoscaling/v1` `Scale`.
    #[cfg(feature = "server")]
    pub(crate) fn scale() -> Self {
        meta::SCALE.clone()
    }

    pub(crate) fn root(&self) -> TypeId {
        self.root
    }

    pub(crate) fn get(&self, id: TypeId) -> &SchemaType {
        &self.types[id.index()]
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema").field("root", self.get(self.root)).finish_non_exhaustive()
    }
}

/// A malformed schema, and where the fault is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", if path.is_empty() { "schema" } else { path })]
pub struct Error {
    path: String,
    message: String,
}

impl Error {
    /// The place of the fault in the schema document, such as `properties.spec.type`.
    pub fn path(&self) -> &str {
        &self.path
    }

    fn new(message: impl ToString) -> Self {
        Self { path: String::new(), message: message.to_string() }
    }

    fn under(mut self, parent: &str) -> Self {
        self.path = if self.path.is_empty() { parent.to_owned() } else { format!("{parent}.{}", self.path) };
        self
    }
}
