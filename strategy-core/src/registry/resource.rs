//! One served version of a kind: its names, what it offers, and its rules.

use std::sync::Arc;

use serde_json::Value;

use super::{ConversionWebhook, KindRules, Quirks, ServedVersions, Subresource};

pub(crate) struct Resource {
    /// Empty for the core group.
    pub group: String,
    pub version: String,
    pub api_version: String,
    pub kind: String,
    pub list_kind: String,
    pub plural: String,
    pub singular: String,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    pub namespaced: bool,
    /// Holds `Scale` only together with `scale`.
    pub subresources: Vec<Subresource>,
    pub scale: Option<ScalePaths>,
    /// Names the objects in the store, as `plural.group`. Resources with the same collection serve the same objects.
    pub collection: String,
    /// Without them, reads decode nothing.
    pub versions: Option<Arc<dyn ServedVersions>>,
    /// Converts in place of `versions`.
    pub webhook: Option<Arc<dyn ConversionWebhook>>,
    pub origin: Origin,
    /// This version's entry in the `spec.versions` of a CRD, with its schema and printer columns.
    pub definition: Option<Arc<Value>>,
    /// A warning for every request, if the version is deprecated.
    pub deprecation: Option<String>,
    /// Whether it is only ever created, and then answered instead of stored.
    pub is_review: bool,
    pub create_on_update: bool,
    pub unconditional_update: bool,
    pub delete_collection: bool,
    /// Whether a finished deletion answers with the object rather than a `Status`.
    pub returns_deleted_object: bool,
    /// Whether `Format::strategic_merge` is there.
    pub strategic_merge: bool,
    pub dependents: Dependents,
    pub quirks: Quirks,
    pub rules: Box<dyn KindRules>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Builtin,
    /// A CustomResourceDefinition in the store.
    Custom,
    /// A user's strategy.
    Strategy,
}

/// What becomes of an object's dependents when it is deleted with no propagation policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dependents {
    Deleted,
    Orphaned,
    /// The kind can own nothing, and a policy is ignored.
    Unsupported,
}

/// Where `/scale` finds its values, each spelled as a CRD does: `.spec.replicas`.
#[derive(Clone, Debug)]
pub(crate) struct ScalePaths {
    pub spec_replicas: String,
    pub status_replicas: String,
    /// A string, a `LabelSelector` or a map of labels.
    pub selector: Option<String>,
}

/// `name.group`, or the name alone in the core group.
pub(super) fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { [name, ".", group].concat() }
}

impl Resource {
    /// A built-in resource with no subresource and the most common answers. Set the rest with `..Resource::new(..)`.
    pub fn new(group: &str, version: &str, kind: &str, plural: &str, rules: Box<dyn KindRules>) -> Self {
        Self {
            group: group.to_owned(),
            version: version.to_owned(),
            api_version: if group.is_empty() { version.to_owned() } else { [group, "/", version].concat() },
            kind: kind.to_owned(),
            list_kind: [kind, "List"].concat(),
            plural: plural.to_owned(),
            singular: kind.to_ascii_lowercase(),
            short_names: Vec::new(),
            categories: Vec::new(),
            namespaced: true,
            subresources: Vec::new(),
            scale: None,
            collection: qualified(plural, group),
            versions: None,
            webhook: None,
            origin: Origin::Builtin,
            definition: None,
            deprecation: None,
            is_review: false,
            create_on_update: false,
            unconditional_update: false,
            delete_collection: true,
            returns_deleted_object: false,
            strategic_merge: false,
            dependents: Dependents::Deleted,
            quirks: Quirks::BUILTIN,
            rules,
        }
    }

    pub fn subresource(&self, name: &str) -> Option<Subresource> {
        self.subresources.iter().copied().find(|subresource| subresource.name() == name)
    }

    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.plural == "namespaces"
    }

    pub fn is_definition(&self) -> bool {
        self.group == "apiextensions.k8s.io" && self.plural == "customresourcedefinitions"
    }
}
