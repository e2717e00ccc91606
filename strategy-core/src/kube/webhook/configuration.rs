//! The objects that make an API server call the webhook.

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhook, MutatingWebhookConfiguration, RuleWithOperations, ValidatingWebhook,
    ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;

use super::Webhook;
use super::address::at;
use super::service::{MUTATE, VALIDATE};
use crate::Strategy;

impl<S: Strategy<Object = K>, K: Resource<DynamicType = ()>> Webhook<S> {
    /// The configurations that send the kind's creates and updates to the webhook, ready to create or apply.
    ///
    /// `name` is a domain of at least three parts. `client` says where the tower service is, and gets `/mutate` or
    /// `/validate` added to its path. Writes fail while the webhook is down. Deletes are not sent to it.
    ///
    /// ```
    /// use k8s_openapi::api::{admissionregistration::v1::WebhookClientConfig, core::v1::ConfigMap};
    /// use strategy_core::{kube::Webhook, prelude::*};
    ///
    /// #[derive(Strategy)]
    /// #[strategy(remote = ConfigMap)]
    /// struct Settings;
    ///
    /// let client = WebhookClientConfig { url: Some("https://hooks.example.com".into()), ..Default::default() };
    /// let (mutating, _) = Webhook::<Settings>::configurations("settings.example.com", &client);
    /// assert_eq!(mutating.webhooks.unwrap()[0].client_config.url.as_deref(), Some("https://hooks.example.com/mutate"));
    /// ```
    #[must_use]
    pub fn configurations(
        name: &str,
        client: &WebhookClientConfig,
    ) -> (MutatingWebhookConfiguration, ValidatingWebhookConfiguration) {
        for_rules(name, client, vec![rule::<S, K>()])
    }
}

pub(super) fn rule<S: Strategy, K: Resource<DynamicType = ()>>() -> RuleWithOperations {
    let plural = K::plural(&());
    let status = S::STATUS.map(|_| format!("{plural}/status"));
    RuleWithOperations {
        api_groups: Some(vec![K::group(&()).into()]),
        api_versions: Some(vec![K::version(&()).into()]),
        operations: Some(vec!["CREATE".into(), "UPDATE".into()]),
        resources: Some([plural.into()].into_iter().chain(status).collect()),
        scope: None,
    }
}

pub(super) fn for_rules(
    name: &str,
    client: &WebhookClientConfig,
    rules: Vec<RuleWithOperations>,
) -> (MutatingWebhookConfiguration, ValidatingWebhookConfiguration) {
    let mutating = MutatingWebhook {
        name: name.into(),
        admission_review_versions: vec!["v1".into()],
        client_config: at(MUTATE, client),
        // A later webhook could put a gated field back.
        reinvocation_policy: Some("IfNeeded".into()),
        rules: Some(rules.clone()),
        side_effects: "None".into(),
        ..Default::default()
    };
    let validating = ValidatingWebhook {
        name: name.into(),
        admission_review_versions: vec!["v1".into()],
        client_config: at(VALIDATE, client),
        rules: Some(rules),
        side_effects: "None".into(),
        ..Default::default()
    };
    let metadata = ObjectMeta { name: Some(name.into()), ..Default::default() };
    (
        MutatingWebhookConfiguration { metadata: metadata.clone(), webhooks: Some(vec![mutating]) },
        ValidatingWebhookConfiguration { metadata, webhooks: Some(vec![validating]) },
    )
}
