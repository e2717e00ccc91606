//! Users, service accounts, and the impersonation of either.

use std::collections::BTreeMap;

use http::HeaderMap;
use k8s_openapi::api::authentication::v1::UserInfo;
use percent_encoding::percent_decode_str;

use super::permissions::Need;
use super::rule::Grant;
use crate::registry::ApiError;
use crate::server::authenticated;
use crate::strategy::names;

/// Its members may do everything, whatever the roles say.
pub(super) const MASTERS: &str = "system:masters";
pub(super) const AUTHENTICATION: &str = "authentication.k8s.io";
const ANONYMOUS: &str = "system:anonymous";
const STRANGERS: &str = "system:unauthenticated";
const ACCOUNT_PREFIX: &str = "system:serviceaccount:";

pub(super) fn username(user: &UserInfo) -> &str {
    user.username.as_deref().unwrap_or_default()
}

pub(super) fn is_in(user: &UserInfo, group: &str) -> bool {
    user.groups.iter().flatten().any(|name| name == group)
}

pub(super) fn anonymous() -> UserInfo {
    authenticated(ANONYMOUS.into(), vec![STRANGERS.into()])
}

pub(super) fn service_account(namespace: &str, name: &str) -> UserInfo {
    let groups = vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
    authenticated(format!("{ACCOUNT_PREFIX}{namespace}:{name}"), groups)
}

/// The namespace and the name, if this is the user of a service account.
pub(super) fn service_account_of(username: &str) -> Option<(&str, &str)> {
    let (namespace, name) = username.strip_prefix(ACCOUNT_PREFIX)?.split_once(':')?;
    (names::dns_label(namespace).is_ok() && names::dns_subdomain(name).is_ok()).then_some((namespace, name))
}

/// The user that a request asks to be taken for, if any, and what its sender needs for that.
pub(super) fn impersonated(headers: &HeaderMap) -> Result<Option<(UserInfo, Vec<Need>)>, ApiError> {
    let (mut name, mut uid, mut groups, mut extra) = (None, None, Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (header, value) in headers {
        let value = || String::from_utf8_lossy(value.as_bytes()).into_owned();
        match header.as_str().strip_prefix("impersonate-") {
            Some("user") => name = name.or(Some(value())),
            Some("uid") => uid = uid.or(Some(value())),
            Some("group") => groups.push(value()),
            Some(other) if let Some(key) = other.strip_prefix("extra-") => {
                extra.entry(percent_decode_str(key).decode_utf8_lossy().into_owned()).or_default().push(value());
            }
            _ => {}
        }
    }
    let uid = uid.filter(|uid| !uid.is_empty());
    let Some(name) = name.filter(|name| !name.is_empty()) else {
        let asks = uid.is_some() || !groups.is_empty() || !extra.is_empty();
        return if asks {
            Err(ApiError::internal("impersonation needs the header Impersonate-User"))
        } else {
            Ok(None)
        };
    };

    let need = |namespace: &str, group: &str, resource: &str, name: &str| {
        Need::new(namespace, Grant::new("impersonate", group, resource, Some(name)))
    };
    let account = service_account_of(&name);
    let mut needs = vec![match account {
        Some((namespace, name)) => need(namespace, "", "serviceaccounts", name),
        None => need("", "", "users", &name),
    }];
    needs.extend(groups.iter().map(|group| need("", "", "groups", group)));
    for (key, values) in &extra {
        needs.extend(values.iter().map(|value| need("", AUTHENTICATION, &format!("userextras/{key}"), value)));
    }
    needs.extend(uid.iter().map(|uid| need("", AUTHENTICATION, "uids", uid)));

    if name == ANONYMOUS && !groups.iter().any(|group| group == STRANGERS) {
        groups.push(STRANGERS.into());
    }
    let user = match account {
        Some((namespace, name)) if groups.is_empty() => service_account(namespace, name),
        _ => authenticated(name, groups),
    };
    Ok(Some((UserInfo { uid, extra: Some(extra).filter(|extra| !extra.is_empty()), ..user }, needs)))
}
