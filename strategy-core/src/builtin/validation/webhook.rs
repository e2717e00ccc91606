//! The configurations of admission webhooks.

use std::collections::HashSet;

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, RuleWithOperations, ValidatingWebhookConfiguration, WebhookClientConfig,
};

use super::{At, list, report, selector};
use crate::strategy::names;
use crate::{Context, FieldError};

/// The two types of webhook share their fields, and no trait.
macro_rules! webhooks {
    ($name:ident, $configuration:ty) => {
        pub fn $name(object: &$configuration, _: &Context) -> Vec<FieldError> {
            report(|root| {
                let mut seen = HashSet::new();
                for (at, hook) in root.items("webhooks", list(&object.webhooks)) {
                    at.field("name").required_form(&hook.name, name);
                    at.field("name").unique(&hook.name, &mut seen);
                    at.field("failurePolicy").one_of(hook.failure_policy.as_deref(), &["Fail", "Ignore"]);
                    at.field("matchPolicy").one_of(hook.match_policy.as_deref(), &["Equivalent", "Exact"]);
                    if at.field("sideEffects").non_empty(&hook.side_effects) {
                        at.field("sideEffects").one_of(Some(&hook.side_effects), &["None", "NoneOnDryRun"]);
                    }
                    at.field("timeoutSeconds").within(hook.timeout_seconds, 1..=30);
                    selector::check(at.field("namespaceSelector"), hook.namespace_selector.as_ref());
                    selector::check(at.field("objectSelector"), hook.object_selector.as_ref());
                    review_versions(at.field("admissionReviewVersions"), &hook.admission_review_versions);
                    client(at.field("clientConfig"), &hook.client_config);
                    at.items("rules", list(&hook.rules)).for_each(|(at, one)| rule(at, one));
                }
            })
        }
    };
}

webhooks!(mutating, MutatingWebhookConfiguration);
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
}

fn client(at: At<'_>, config: &WebhookClientConfig) {
    match (&config.url, &config.service) {
        (Some(url), None) => {
            at.field("url").ensure(url.starts_with("https://"), url, "'https' is the only allowed scheme")
        }
        (None, Some(service)) => {
            // Kubernetes reports each of the two under the other's name.
            at.field("service.namespace").require(!service.name.is_empty(), "service name is required");
            at.field("service.name").require(!service.namespace.is_empty(), "service namespace is required");
            service.port.iter().for_each(|port| at.field("service.port").port(*port));
            let rooted = service.path.as_ref().is_none_or(|path| path.is_empty() || path.starts_with('/'));
            at.field("service.path").ensure(rooted, &service.path, "must start with a '/'");
        }
        _ => _ = at.require(false, "exactly one of url or service is required"),
    }
}

fn rule(at: At<'_>, rule: &RuleWithOperations) {
    at.field("resources").require(!list(&rule.resources).is_empty(), "");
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
