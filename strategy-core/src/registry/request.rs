//! What a client asks of the registry, and what it gets back. Nothing here knows HTTP.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use serde_json::Value;

use super::{ApiError, Resource, Served};
use crate::apply::ManagedFields;
use crate::strategy::names;

/// The object or collection that a request is about.
#[derive(Clone)]
pub(crate) struct RequestTarget {
    pub resource: Arc<Resource>,
    /// Empty for a cluster-scoped kind, and for a collection across all namespaces.
    pub namespace: String,
    /// Empty for a collection, which is also where an object is created.
    pub name: String,
    /// One of `resource.subresources`.
    pub subresource: Option<Subresource>,
}

impl RequestTarget {
    pub fn collection(resource: &Arc<Resource>, namespace: &str) -> Self {
        Self::object(resource, namespace, "")
    }

    pub fn object(resource: &Arc<Resource>, namespace: &str, name: &str) -> Self {
        let namespace = if resource.namespaced { namespace } else { "" };
        Self { resource: resource.clone(), namespace: namespace.to_owned(), name: name.to_owned(), subresource: None }
    }

    pub fn subresource(self, subresource: Subresource) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    /// The subresource as the kind's rules see it: to them a write to `/scale` is one to the object.
    pub(super) fn part(&self) -> Option<Subresource> {
        self.subresource.filter(|subresource| *subresource != Subresource::Scale)
    }

    /// The store's key for `name` in this namespace. With an empty name it is the prefix of them all.
    pub(super) fn key(&self, name: &str) -> String {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        [&self.resource.collection, "/", &self.namespace, separator, name].concat()
    }

    /// Refuses what would reach another object's key.
    pub(super) fn check_segments(&self) -> Result<(), ApiError> {
        for (parameter, value) in [("Namespace", &self.namespace), ("Name", &self.name)] {
            if !value.is_empty() {
                let refuse =
                    |why| ApiError::bad_request(format_args!("{parameter} parameter invalid: {value:?}: {why}"));
                names::path_segment(value).map_err(refuse)?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subresource {
    Status,
    Scale,
    /// Takes and answers the whole object, as `status` does, under the kind's own rules: `finalize`, `resize`.
    /// Only `binding` and `eviction` do neither.
    #[cfg_attr(not(feature = "builtin"), allow(dead_code))]
    Other(&'static str),
}

impl Subresource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::Scale => "scale",
            Self::Other(name) => name,
        }
    }
}

/// A parsed request body.
#[derive(Clone, Debug)]
pub(crate) struct ParsedBody {
    pub value: Value,
    /// Paths of the keys that the text repeated, which `fieldValidation` decides on.
    pub duplicate_fields: Vec<String>,
    /// The `managedFields` of an update, if they repeat stored ones to the byte. In `value` they are null.
    pub echoed: Option<ManagedFields>,
}

impl From<Value> for ParsedBody {
    fn from(value: Value) -> Self {
        Self { value, duplicate_fields: Vec::new(), echoed: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PatchType {
    Json,
    Merge,
    /// Only where `resource.strategic_merge` is set.
    Strategic,
    Apply,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum FieldValidation {
    Ignore,
    #[default]
    Warn,
    Strict,
}

/// Who sent a request.
#[derive(Clone, Debug, Default)]
pub(crate) struct Caller {
    /// The whole `User-Agent` header. It names the manager when `fieldManager` does not.
    pub user_agent: String,
    pub user: Option<Arc<UserInfo>>,
    /// The write is a step of another request, which no webhook hears of.
    #[cfg_attr(not(feature = "fake"), allow(dead_code))]
    pub within_server: bool,
}

impl Caller {
    pub(super) fn server() -> Self {
        Self { user_agent: "kube-apiserver".into(), user: None, within_server: true }
    }
}

/// Options of create, update and patch. The registry checks `field_manager` and `force`.
#[derive(Clone, Debug, Default)]
pub(crate) struct WriteOptions {
    pub caller: Caller,
    pub dry_run: bool,
    /// Empty if none was given.
    pub field_manager: String,
    pub field_validation: FieldValidation,
    pub force: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DeleteOptions {
    pub caller: Caller,
    /// As the client sent them. The registry checks them.
    pub options: meta::DeleteOptions,
}

/// Options of list, watch and delete-collection, as the query spelled them. The registry parses and checks them.
/// A string is empty if it was not given.
#[derive(Clone, Debug, Default)]
pub(crate) struct ListOptions {
    pub label_selector: String,
    pub field_selector: String,
    pub resource_version: String,
    pub resource_version_match: String,
    /// Zero for no limit.
    pub limit: usize,
    pub continue_token: String,
    pub allow_watch_bookmarks: bool,
    pub send_initial_events: Option<bool>,
    /// When a watch ends by itself.
    pub timeout: Option<Duration>,
}

/// The answer to a write that succeeded.
#[derive(Clone, Debug)]
pub(crate) struct WriteResponse {
    /// The object, a `Scale`, or the `Status` of a finished deletion.
    pub object: Served,
    /// 200, 201 for a new object, or 202.
    pub code: u16,
    pub warnings: Vec<String>,
}

/// One page of a list. Each item carries its `apiVersion` and `kind`.
#[derive(Clone, Debug, Default)]
pub(crate) struct ListPage {
    pub items: Vec<Served>,
    pub resource_version: String,
    pub continue_token: Option<String>,
    pub remaining_item_count: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) enum WatchEvent {
    Added(Served),
    Modified(Served),
    Deleted(Served),
    /// An object with only `apiVersion`, `kind` and `metadata`.
    Bookmark(Served),
    /// The last event of its stream.
    Error(ApiError),
}

pub(crate) type WatchStream = BoxStream<'static, WatchEvent>;
