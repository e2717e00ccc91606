//! Whom a cluster tells its extension servers to trust.

use std::collections::BTreeMap;

use http::HeaderMap;
use k8s_openapi::api::authentication::v1::UserInfo;

use super::authenticated;
use super::x509::{Authority, PeerCertificates};

/// The content of the ConfigMap `extension-apiserver-authentication`.
pub(super) struct Trust {
    pub front_proxy: Option<FrontProxy>,
    clients: Option<Authority>,
}

pub(super) struct FrontProxy {
    authority: Authority,
    /// If there are none, every certificate from the authority is the proxy's.
    allowed_names: Vec<String>,
    name_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

impl Trust {
    pub fn from_data(data: &BTreeMap<String, String>) -> Result<Self, String> {
        let value = |key: &str| data.get(key).filter(|text| !text.is_empty());
        let authority = |key| {
            value(key).map(|pem| Authority::from_pem(pem.as_bytes())).transpose().map_err(|e| format!("{key}: {e}"))
        };
        let list = |key| {
            let list = value(key).map_or(Ok(None), |json| serde_json::from_str::<Option<Vec<String>>>(json));
            list.map(Option::unwrap_or_default).map_err(|error| format!("{key}: {error}"))
        };
        let front_proxy = match authority("requestheader-client-ca-file")? {
            None => None,
            Some(authority) => Some(FrontProxy {
                authority,
                allowed_names: list("requestheader-allowed-names")?,
                name_headers: list("requestheader-username-headers")?,
                uid_headers: list("requestheader-uid-headers")?,
                group_headers: list("requestheader-group-headers")?,
                extra_prefixes: list("requestheader-extra-headers-prefix")?,
            }),
        };
        Ok(Self { front_proxy, clients: authority("client-ca-file")? })
    }

    pub fn user(&self, peer: &PeerCertificates, headers: &HeaderMap) -> Option<UserInfo> {
        let forwarded = self.front_proxy.as_ref().and_then(|proxy| proxy.forwarded_user(peer, headers));
        forwarded.or_else(|| peer.user(self.clients.as_ref()?))
    }
}

impl FrontProxy {
    fn forwarded_user(&self, peer: &PeerCertificates, headers: &HeaderMap) -> Option<UserInfo> {
        let proxy = peer.user(&self.authority)?.username?;
        if !self.allowed_names.is_empty() && !self.allowed_names.contains(&proxy) {
            return None;
        }
        let values = |names: &[String]| -> Vec<String> {
            let values = names.iter().flat_map(|name| headers.get_all(name.as_str())).filter(|value| !value.is_empty());
            values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
        };
        let mut extra = BTreeMap::new();
        for prefix in self.extra_prefixes.iter().map(|prefix| prefix.to_ascii_lowercase()) {
            for (name, key) in headers.keys().filter_map(|name| Some((name, name.as_str().strip_prefix(&prefix)?))) {
                let key = percent_encoding::percent_decode_str(key).decode_utf8_lossy().into_owned();
                extra.insert(key, values(&[name.to_string()]));
            }
        }
        let user = authenticated(values(&self.name_headers).into_iter().next()?, values(&self.group_headers));
        Some(UserInfo { uid: values(&self.uid_headers).into_iter().next(), extra: Some(extra), ..user })
    }
}
