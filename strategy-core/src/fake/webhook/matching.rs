//! Which writes a webhook or an admission policy is about.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::json::{items, text};
use crate::labels::selects;
use crate::registry::{ApiError, Attributes, Operation, RequestTarget, Resource, Subresource};

pub(super) struct Criteria {
    /// `None` takes in every write.
    rules: Option<Vec<Value>>,
    excluded: Vec<Value>,
    /// Whether a rule for one version of a kind also takes in the others.
    equivalent: bool,
    /// Both are `LabelSelector`s, and empty if none was given.
    namespaces: Value,
    objects: Value,
}

impl Criteria {
    pub fn of_webhook(webhook: &Value) -> Self {
        Self { rules: Some(items(&webhook["rules"]).to_vec()), ..Self::of_policy(webhook) }
    }

    pub fn of_policy(criteria: &Value) -> Self {
        let selector = |field: &str| Value::from(criteria[field].as_object().cloned().unwrap_or_default());
        Self {
            rules: Some(items(&criteria["resourceRules"]).to_vec()).filter(|rules| !rules.is_empty()),
            excluded: items(&criteria["excludeResourceRules"]).to_vec(),
            equivalent: criteria["matchPolicy"] != "Exact",
            namespaces: selector("namespaceSelector"),
            objects: selector("objectSelector"),
        }
    }

    /// The version of the kind in which the write matches, if it does.
    pub async fn select(&self, request: &Attributes<'_>, object: &Value) -> Result<Option<Arc<Resource>>, ApiError> {
        let resource = match &self.rules {
            _ if self.version_for(&self.excluded, request).is_some() => None,
            Some(rules) => self.version_for(rules, request),
            None => Some(request.target.resource.clone()),
        };
        let matches =
            resource.is_some() && self.takes_object(request, object) && self.takes_namespace(request, object).await?;
        Ok(resource.filter(|_| matches))
    }

    fn version_for(&self, rules: &[Value], request: &Attributes<'_>) -> Option<Arc<Resource>> {
        let RequestTarget { resource: asked, subresource, .. } = request.target;
        if rules.iter().any(|rule| covers(rule, asked, request)) {
            return Some(asked.clone());
        }
        if !self.equivalent || asked.versions.is_none() {
            return None;
        }
        let catalogue = request.registry.catalogue();
        let versions = catalogue.versions(&asked.collection).iter();
        let versions = versions.filter(|other| subresource.is_none_or(|part| other.subresources.contains(&part)));
        rules.iter().find_map(|rule| versions.clone().find(|other| covers(rule, other, request))).cloned()
    }

    fn takes_object(&self, request: &Attributes<'_>, object: &Value) -> bool {
        if request.target.subresource == Some(Subresource::Scale) {
            // A `Scale` has no labels.
            return selects(&self.objects, &Value::Null);
        }
        request.old.into_iter().chain([object]).any(|object| !object.is_null() && selects(&self.objects, object))
    }

    async fn takes_namespace(&self, request: &Attributes<'_>, object: &Value) -> Result<bool, ApiError> {
        let (target, catalogue) = (request.target, request.registry.catalogue());
        if target.resource.is_namespace() {
            let is_sent = target.subresource.is_none() && request.operation != Operation::Delete;
            return Ok(selects(&self.namespaces, request.old.filter(|_| !is_sent).unwrap_or(object)));
        }
        match catalogue.find("", "v1", "namespaces") {
            Some(namespaces) if !target.namespace.is_empty() && self.namespaces != json!({}) => {
                let namespace =
                    request.registry.get(&RequestTarget::object(namespaces, "", &target.namespace), "").await?;
                Ok(selects(&self.namespaces, namespace.content()))
            }
            _ => Ok(true),
        }
    }
}

fn covers(rule: &Value, resource: &Resource, request: &Attributes<'_>) -> bool {
    let fits = |pattern: &str, actual: &str| pattern == "*" || pattern == actual;
    let lists = |field: &str, actual: &str| items(&rule[field]).iter().any(|pattern| fits(text(pattern), actual));
    let subresource = request.target.subresource.map_or("", Subresource::name);
    let is_named = |pattern: &Value| {
        let (plural, part) = text(pattern).split_once('/').unwrap_or((text(pattern), ""));
        fits(plural, &resource.plural) && fits(part, subresource)
    };
    let names = items(&rule["resourceNames"]);
    lists("operations", request.operation.name())
        && lists("apiGroups", &resource.group)
        && lists("apiVersions", &resource.version)
        && items(&rule["resources"]).iter().any(is_named)
        && fits(rule["scope"].as_str().unwrap_or("*"), if resource.namespaced { "Namespaced" } else { "Cluster" })
        && (names.is_empty() || names.iter().any(|name| name == request.name))
}
