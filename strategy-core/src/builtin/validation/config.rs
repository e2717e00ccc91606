//! ConfigMaps and Secrets.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::{Map, Value};

use super::{At, check, report, text};
use crate::{Context, FieldError};

const MAX_BYTES: usize = 1024 * 1024;

pub(super) fn key_form(key: &str) -> Result<(), String> {
    let allowed = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if !allowed || !(1..=253).contains(&key.len()) {
        Err("a valid config key must consist of at most 253 alphanumeric characters, '-', '_' or '.'".into())
    } else if key == "." || key.starts_with("..") {
        Err("must not be '.' or start with '..'".into())
    } else {
        Ok(())
    }
}

pub fn config_map(object: &ConfigMap, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let mut bytes = 0;
        for (key, value) in object.data.iter().flatten() {
            let at = root.entry("data", key);
            at.form(key, key_form);
            let repeated = object.binary_data.as_ref().is_some_and(|binary| binary.contains_key(key));
            at.ensure(!repeated, key, "duplicate of key present in binaryData");
            bytes += value.len();
        }
        for (key, value) in object.binary_data.iter().flatten() {
            root.entry("binaryData", key).form(key, key_form);
            bytes += value.0.len();
        }
        root.entry("", "").at_most_bytes(bytes, MAX_BYTES);
    })
}

fn differ<T: PartialEq>(new: &Option<BTreeMap<String, T>>, old: &Option<BTreeMap<String, T>>) -> bool {
    !new.iter().flatten().eq(old.iter().flatten())
}

/// Once `immutable` is set, neither it nor the data changes.
fn frozen(immutable: Option<bool>, was: Option<bool>, changed: &[(&str, bool)]) -> Vec<FieldError> {
    report(|root| {
        for (name, changed) in [("immutable", immutable != was)].iter().chain(changed) {
            root.field(name).forbid(was == Some(true) && *changed, "field is immutable when `immutable` is set");
        }
    })
}

pub fn config_map_update(new: &ConfigMap, old: &ConfigMap, _: &Context) -> Vec<FieldError> {
    let changed = [("data", differ(&new.data, &old.data)), ("binaryData", differ(&new.binary_data, &old.binary_data))];
    frozen(new.immutable, old.immutable, &changed)
}

pub fn secret_update(new: &Secret, old: &Secret, _: &Context) -> Vec<FieldError> {
    frozen(new.immutable, old.immutable, &[("data", differ(&new.data, &old.data))])
}

pub fn secret(object: &Secret, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let entries = object.data.iter().flatten();
        entries.clone().for_each(|(key, _)| root.entry("data", key).form(key, key_form));
        root.field("data").at_most_bytes(entries.map(|(_, value)| value.0.len()).sum(), MAX_BYTES);
        typed_secret(root, object);
    })
}

/// The entries that each of Kubernetes' own types of Secret needs.
fn typed_secret(root: At<'_>, secret: &Secret) {
    let entry = |key: &str| {
        let text = secret.string_data.as_ref().and_then(|data| data.get(key)).map(String::as_bytes);
        text.or_else(|| Some(&secret.data.as_ref()?.get(key)?.0))
    };
    let require = |key: &str| root.entry("data", key).require(entry(key).is_some(), "");
    let require_json = |key: &str| {
        if require(key) && serde_json::from_slice::<Map<String, Value>>(entry(key).unwrap_or_default()).is_err() {
            root.entry("data", key).invalid("<secret contents redacted>", "must be a JSON object");
        }
    };
    match text(&secret.type_) {
        "kubernetes.io/tls" => _ = ["tls.crt", "tls.key"].map(require),
        "kubernetes.io/ssh-auth" => _ = require("ssh-privatekey"),
        "kubernetes.io/basic-auth" if entry("username").or(entry("password")).is_none() => {
            _ = ["username", "password"].map(require);
        }
        "kubernetes.io/dockercfg" => require_json(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => require_json(".dockerconfigjson"),
        "kubernetes.io/service-account-token" => {
            const ACCOUNT: &str = "kubernetes.io/service-account.name";
            let account = secret.metadata.annotations.as_ref().and_then(|annotations| annotations.get(ACCOUNT));
            root.entry("metadata.annotations", ACCOUNT).non_empty(account.map_or("", String::as_str));
        }
        _ => {}
    }
}
