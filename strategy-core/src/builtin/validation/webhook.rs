//! The configurations of admission webhooks.

use std::collections::HashSet;

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, MutatingWebhookConfiguration, RuleWithOperations, ValidatingWebhookConfiguration,
    WebhookClientConfig,
};

use super::{At, list, report_in, selector, service, text};
use crate::strategy::names;
use crate::{Context, FieldError};

/// The two types of webhook share their fields, and no trait.
macro_rules! webhooks {
    ($name:ident, $configuration:ty $(, $reinvocation:ident)?) => {
        pub fn $name(object: &$configuration, cx: &Context) -> Vec<FieldError> {
            report_in(cx, |root| {
                let mut seen = HashSet::new();
                for (at, hook) in root.items("webhooks", list(&object.webhooks)) {
                    at.field("name").required_form(&hook.name, name);
                    at.field("name").unique(&hook.name, &mut seen);
                    at.field("failurePolicy").one_of(hook.failure_policy.as_deref(), &["Fail", "Ignore"]);
                    at.field("matchPolicy").one_of(hook.match_policy.as_deref(), &["Equivalent", "Exact"]);
                    if at.field("sideEffects").is_sent(&hook.side_effects) {
                        at.field("sideEffects").one_of(Some(&hook.side_effects), &["None", "NoneOnDryRun"]);
                    }
                    selector::check(at.field("namespaceSelector"), hook.namespace_selector.as_ref());
                    selector::check(at.field("objectSelector"), hook.object_selector.as_ref());
                    review_versions(at.field("admissionReviewVersions"), &hook.admission_review_versions);
                    client(at.field("clientConfig"), &hook.client_config);
                    at.items("rules", list(&hook.rules)).for_each(|(at, one)| rule(at, one));
                    match_conditions(at, list(&hook.match_conditions));
                    $(at.field("reinvocationPolicy").one_of(hook.$reinvocation.as_deref(), &["IfNeeded", "Never"]);)?
                }
            })
        }
    };
}

webhooks!(mutating, MutatingWebhookConfiguration, reinvocation_policy);
webhooks!(validating, ValidatingWebhookConfiguration);

fn name(name: &str) -> Result<(), String> {
    names::dns_subdomain(name)?;
    if name.split('.').count() < 3 { Err("should be a domain with at least three segments".into()) } else { Ok(()) }
}

fn review_versions(at: At<'_>, versions: &[String]) {
    const DETAIL: &str = "must include at least one of v1, v1beta1";
    if at.require(!versions.is_empty(), DETAIL) {
        at.ensure(versions.iter().any(|version| version == "v1" || version == "v1beta1"), versions, DETAIL);
    }
    let mut seen = HashSet::new();
    for (at, version) in at.items("", versions) {
        at.form(version, service::name);
        at.ensure(seen.insert(version), version, "duplicate version");
    }
}

fn match_conditions(at: At<'_>, conditions: &[MatchCondition]) {
    at.field("matchConditions").at_most_items(conditions.len(), 64);
    let mut seen = HashSet::new();
    for (at, condition) in at.items("matchConditions", conditions) {
        at.field("expression").non_empty(condition.expression.trim());
        if at.field("name").non_empty(&condition.name) {
            at.field("name").form(&condition.name, names::qualified_name);
            at.field("name").unique(&condition.name, &mut seen);
        }
    }
}

fn url(url: &str) -> Result<(), String> {
    let rest = url.strip_prefix("https://").ok_or("'https' is the only allowed URL scheme")?;
    let host = rest.split('/').next().unwrap_or_default();
    if host.is_empty() || host.contains(['@', ' ']) || rest.trim_end_matches(['?', '#']).contains(['?', '#']) {
        return Err("must have a host, and no user, query or fragment".into());
    }
    Ok(())
}

fn service_path(path: &str) -> Result<(), String> {
    let steps = path.strip_prefix('/').ok_or("must start with a '/'")?;
    steps.split_terminator('/').try_for_each(names::dns_subdomain).map_err(|why| format!("each segment {why}"))
}

fn client(at: At<'_>, config: &WebhookClientConfig) {
    match (&config.url, &config.service) {
        (Some(address), None) => at.field("url").form(address, url),
        (None, Some(service)) => {
            // Kubernetes reports each of the two under the other's name.
            at.field("service.namespace").require(!service.name.is_empty(), "service name is required");
            at.field("service.name").require(!service.namespace.is_empty(), "service namespace is required");
            service.port.iter().for_each(|port| at.field("service.port").port(*port));
            at.field("service.path").optional_form(text(&service.path), service_path);
        }
        _ => _ = at.require(false, "exactly one of url or service is required"),
    }
}

fn rule(at: At<'_>, rule: &RuleWithOperations) {
    resources(at, list(&rule.resources));
    at.field("scope").one_of(rule.scope.as_deref(), &["*", "Cluster", "Namespaced"]);
    at.items("apiVersions", list(&rule.api_versions)).for_each(|(at, version)| _ = at.non_empty(version));
    for (field, values) in
        [("apiGroups", &rule.api_groups), ("apiVersions", &rule.api_versions), ("operations", &rule.operations)]
    {
        let values = list(values);
        at.field(field).require(!values.is_empty(), "");
        let alone = values.len() == 1 || !values.iter().any(|value| value == "*");
        at.field(field).ensure(alone, values, "if '*' is present, must not specify others");
    }
    for (at, operation) in at.items("operations", list(&rule.operations)) {
        at.one_of(Some(operation), &["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]);
    }
}

/// No resource may follow a wildcard that covers it.
fn resources(rule_at: At<'_>, resources: &[String]) {
    rule_at.field("resources").require(!resources.is_empty(), "");
    let mut seen = HashSet::new();
    for (at, resource) in rule_at.items("resources", resources) {
        if let (true, Some(parts @ (main, sub))) = (at.non_empty(resource), resource.split_once('/')) {
            let covered = seen.contains(&(main, "*")) || seen.contains(&("*", sub));
            at.ensure(!covered, resource, "is covered by an earlier wildcard");
            seen.insert(parts);
        }
    }
    let has = |wildcard: &str| resources.iter().any(|resource| resource == wildcard);
    let last_main = resources.iter().rfind(|resource| !resource.is_empty() && !resource.contains('/'));
    let overlaps = (has("*/*") && resources.len() > 1) || (has("*") && last_main.is_some_and(|last| last != "*"));
    rule_at.field("resources").ensure(!overlaps, resources, "a wildcard may not stand beside what it covers");
}
