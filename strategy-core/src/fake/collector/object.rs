//! Objects as the controllers read and write them.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::fake::controller::OwnClient;
use crate::json;
use crate::lifecycle::metadata::{FOREGROUND, ORPHAN};
use crate::registry::{ApiError, Catalogue, PatchType, RequestTarget, Resource, Served, Subresource};

const NAMESPACES: &str = "namespaces";

/// Names an object in any version of its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ObjectKey {
    pub collection: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectKey {
    pub fn of(target: &RequestTarget) -> Self {
        let RequestTarget { resource, namespace, name, .. } = target;
        Self { collection: resource.collection.clone(), namespace: namespace.clone(), name: name.clone() }
    }

    pub fn of_namespace(name: &str) -> Self {
        Self { collection: NAMESPACES.into(), namespace: String::new(), name: name.into() }
    }

    pub fn is_namespace(&self) -> bool {
        self.collection == NAMESPACES
    }
}

/// The part of `metadata` that decides an object's fate.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Meta {
    pub uid: String,
    resource_version: String,
    deletion_timestamp: Option<String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerLink>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct OwnerLink {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub block_owner_deletion: Option<bool>,
}

impl Meta {
    pub fn of(object: &Value) -> Self {
        let fields = object["metadata"].as_object().into_iter().flatten();
        // An apply can leave a null where a list was.
        let given = fields.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.as_str(), value));
        Self::deserialize(serde::de::value::MapDeserializer::<_, serde_json::Error>::new(given)).unwrap_or_default()
    }

    pub fn is_deleted(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn has(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|name| name == finalizer)
    }

    pub fn waits_for_dependents(&self) -> bool {
        self.is_deleted() && self.has(FOREGROUND)
    }

    pub fn orphans_dependents(&self) -> bool {
        self.is_deleted() && self.has(ORPHAN)
    }
}

/// An object as it was read. A write to it is refused if it has changed since.
pub(super) struct ObjectSnapshot<'a> {
    pub client: &'a OwnClient,
    pub target: RequestTarget,
    pub value: Served,
    pub meta: Meta,
}

impl<'a> ObjectSnapshot<'a> {
    pub fn new(client: &'a OwnClient, target: RequestTarget, value: Served) -> Self {
        Self { client, target, meta: Meta::of(value.content()), value }
    }

    pub async fn find(client: &'a OwnClient, key: &ObjectKey) -> Result<Option<Self>, ApiError> {
        let Some(resource) = resource_of(&client.catalogue(), &key.collection) else { return Ok(None) };
        Self::get(client, RequestTarget::object(&resource, &key.namespace, &key.name)).await
    }

    pub async fn get(client: &'a OwnClient, target: RequestTarget) -> Result<Option<Self>, ApiError> {
        match client.get(&target).await {
            Ok(value) => Ok(Some(Self::new(client, target, value))),
            // The second is a name that no object can have.
            Err(error) if [404, 400].contains(&error.code()) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn delete(&self, policy: &str) -> Result<(), ApiError> {
        let (uid, resource_version) = (Some(self.meta.uid.clone()), Some(self.meta.resource_version.clone()));
        let options = meta::DeleteOptions {
            propagation_policy: Some(policy.into()),
            preconditions: Some(meta::Preconditions { uid, resource_version }),
            ..Default::default()
        };
        self.client.delete(&self.target, options).await
    }

    /// Sends a merge patch, and returns the object as it is then.
    pub async fn patch(&self, subresource: Option<Subresource>, mut patch: Value) -> Result<Self, ApiError> {
        patch["metadata"]["resourceVersion"] = self.meta.resource_version.as_str().into();
        let target = RequestTarget { subresource, ..self.target.clone() };
        let answer = self.client.patch(&target, PatchType::Merge, patch).await?;
        Ok(Self::new(self.client, self.target.clone(), answer))
    }

    /// Puts each item of a list in `metadata` through `edit`, which may drop it.
    pub async fn edit_list(&self, field: &str, edit: impl FnMut(Value) -> Option<Value>) -> Result<Self, ApiError> {
        let items = json::items(&self.value["metadata"][field]).iter();
        let items = Some(items.cloned().filter_map(edit).collect::<Vec<_>>()).filter(|items| !items.is_empty());
        self.patch(None, json!({"metadata": {field: items}})).await
    }
}

/// Of the versions that serve a collection, one that needs no conversion if there is any.
pub(super) fn resource_of(catalogue: &Catalogue, collection: &str) -> Option<Arc<Resource>> {
    catalogue.versions(collection).iter().min_by_key(|resource| !resource.is_stored_version()).cloned()
}
