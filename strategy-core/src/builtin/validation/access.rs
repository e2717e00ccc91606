//! Roles and their bindings.

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};

use super::{At, check, list, present, selector, text};
use crate::strategy::names;
use crate::{Context, FieldError};

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn role(role: &Role, cx: &Context) -> Vec<FieldError> {
    check(&role.metadata, cx, |root| rules(root, list(&role.rules), true))
}

pub fn cluster_role(role: &ClusterRole, cx: &Context) -> Vec<FieldError> {
    check(&role.metadata, cx, |root| {
        rules(root, list(&role.rules), false);
        let (Some(rule), at) = (&role.aggregation_rule, root.field("aggregationRule")) else { return };
        let selectors = list(&rule.cluster_role_selectors);
        at.field("clusterRoleSelectors").require(!selectors.is_empty(), "at least one selector is required");
        for (at, chosen) in at.items("clusterRoleSelectors", selectors) {
            at.ensure(selector::check(at, Some(chosen)), chosen, "invalid label selector");
        }
    })
}

fn rules(root: At<'_>, rules: &[PolicyRule], namespaced: bool) {
    for (at, rule) in root.items("rules", rules) {
        at.field("verbs").require(!rule.verbs.is_empty(), "verbs must contain at least one value");
        let (groups, resources, urls) = (list(&rule.api_groups), list(&rule.resources), list(&rule.non_resource_urls));
        if urls.is_empty() {
            at.field("apiGroups").require(!groups.is_empty(), "resource rules must supply at least one api group");
            at.field("resources").require(!resources.is_empty(), "resource rules must supply at least one resource");
        } else {
            let at = at.field("nonResourceURLs");
            at.ensure(!namespaced, urls, "namespaced rules cannot apply to non-resource URLs");
            let only_urls = groups.is_empty() && resources.is_empty() && list(&rule.resource_names).is_empty();
            at.ensure(only_urls, urls, "rules cannot apply to both regular resources and non-resource URLs");
        }
    }
}

pub fn role_binding(object: &RoleBinding, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| binding(root, &object.role_ref, list(&object.subjects), true))
}

pub fn cluster_role_binding(object: &ClusterRoleBinding, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| binding(root, &object.role_ref, list(&object.subjects), false))
}

fn binding(root: At<'_>, role: &RoleRef, subjects: &[Subject], namespaced: bool) {
    let group = present::<String>(&role.api_group).map(String::as_str).filter(|group| !group.is_empty());
    root.field("roleRef.apiGroup").one_of(group, &[GROUP]);
    root.field("roleRef.kind")
        .one_of(Some(&role.kind), if namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    root.field("roleRef.name").required_form(&role.name, names::path_segment);
    for (at, subject) in root.items("subjects", subjects) {
        at.field("name").non_empty(&subject.name);
        match subject.kind.as_str() {
            "ServiceAccount" => {
                at.field("name").optional_form(&subject.name, names::dns_subdomain);
                at.field("apiGroup").one_of(subject.api_group.as_deref(), &[""]);
                at.field("namespace").require(namespaced || !text(&subject.namespace).is_empty(), "");
            }
            "User" | "Group" => at.field("apiGroup").one_of(subject.api_group.as_deref(), &[GROUP]),
            other => at.field("kind").one_of(Some(other), &["ServiceAccount", "User", "Group"]),
        }
    }
}
