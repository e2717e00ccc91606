//! Tokens of service accounts. They read as JWTs, but only the cluster that issued one can verify it.

use std::collections::HashMap;
use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::{Value, json};
use uuid::Uuid;

use super::identity::{self, AUTHENTICATION, username};
use crate::FieldError;
use crate::fake::stored::Stored;
use crate::json::{items, text};
use crate::order::InsertAll;
use crate::registry::{ApiError, Registry, RequestTarget};
use crate::storage::lock;

/// The issuer, which is also the audience that the API itself accepts.
const ISSUER: &str = "https://kubernetes.default.svc.cluster.local";
const LIFETIMES: std::ops::RangeInclusive<i64> = 600..=1 << 32;
const DEFAULT_LIFETIME: i64 = 3600;
/// How long a token outlives its expiry, or the deletion of its objects, for the sake of clocks that differ.
const LEEWAY: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub(super) struct AccountTokens(Mutex<HashMap<String, Issued>>);

struct Issued {
    user: UserInfo,
    audiences: Vec<Value>,
    expires: Timestamp,
    /// The account and the object that the token is bound to, with their collections. It dies with either.
    holders: Vec<(&'static str, Stored)>,
}

impl AccountTokens {
    /// Completes a TokenRequest for the account at `target`.
    pub fn issue(&self, registry: &Registry, target: &RequestTarget, request: &mut Value) -> Result<(), ApiError> {
        let RequestTarget { resource, namespace, name, .. } = target;
        let account = Stored::get(registry, "serviceaccounts", namespace, name);
        let account = account.ok_or_else(|| ApiError::not_found(resource, name))?;
        let lifetime = request["spec"]["expirationSeconds"].as_i64().unwrap_or(DEFAULT_LIFETIME);
        let fault = if !["", name].contains(&text(&request["metadata"]["name"])) {
            let detail = "must match the service account name if specified";
            Some(FieldError::invalid("metadata.name", &request["metadata"]["name"], detail))
        } else {
            let detail = "must lie between 10 minutes and 2^32 seconds";
            (!LIFETIMES.contains(&lifetime)).then(|| FieldError::invalid("spec.expirationSeconds", lifetime, detail))
        };
        if let Some(fault) = fault {
            return Err(ApiError::invalid(AUTHENTICATION, "TokenRequest", name, vec![fault]));
        }
        let bound = bound_object(registry, &account, &request["spec"]["boundObjectRef"])?;

        let (id, now, uid) = (Uuid::new_v4().to_string(), registry.now(), &account["metadata"]["uid"]);
        let expires = now.checked_add(SignedDuration::from_secs(lifetime)).unwrap_or(Timestamp::MAX);
        let audiences = or_the_api(&request["spec"]["audiences"]);
        let mut user = UserInfo { uid: Some(text(uid).into()), ..identity::service_account(namespace, name) };
        let mut claims = json!({
            "aud": audiences, "iss": ISSUER, "jti": id, "sub": username(&user),
            "iat": now.as_second(), "nbf": now.as_second(), "exp": expires.as_second(),
            "kubernetes.io": {"namespace": namespace, "serviceaccount": {"name": name, "uid": uid}},
        });
        let mut extra = vec![("credential-id".to_owned(), format!("JTI={id}"))];
        if let Some((_, object)) = &bound {
            let (kind, uid) = (text(&object["kind"]).to_lowercase(), text(&object["metadata"]["uid"]));
            claims["kubernetes.io"][&kind] = json!({"name": object.name(), "uid": uid});
            if kind != "secret" {
                extra.extend([(format!("{kind}-name"), object.name().into()), (format!("{kind}-uid"), uid.into())]);
            }
        }
        let extra = extra.into_iter().map(|(key, value)| (format!("authentication.kubernetes.io/{key}"), vec![value]));
        user.extra = Some(extra.insert_all());
        // A random secret stands where the signature would.
        let parts = [r#"{"alg":"HS256"}"#.to_owned(), claims.to_string(), Uuid::new_v4().simple().to_string()];
        let token = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");

        for (field, value) in [("name", &**name), ("namespace", namespace), ("uid", text(uid))] {
            request["metadata"][field] = value.into();
        }
        request["metadata"]["creationTimestamp"] = format!("{now:.0}").into();
        (request["spec"]["audiences"], request["spec"]["expirationSeconds"]) = (json!(audiences), lifetime.into());
        request["status"] = json!({"token": token, "expirationTimestamp": format!("{expires:.0}")});
        let holders = [("serviceaccounts", account)].into_iter().chain(bound).collect();
        lock(&self.0).insert(token, Issued { user, audiences, expires, holders });
        Ok(())
    }

    /// The bearer, and those of `audiences` that the token is for. With none it must be for the API.
    pub fn verify(
        &self,
        registry: &Registry,
        token: &str,
        audiences: &Value,
    ) -> Result<(UserInfo, Vec<Value>), String> {
        let tokens = lock(&self.0);
        let issued = tokens.get(token).ok_or("invalid bearer token")?;
        let is_past = |time: Timestamp| registry.now().duration_since(time) > LEEWAY;
        if is_past(issued.expires) {
            return Err("service account token has expired".into());
        }
        for (collection, holder) in &issued.holders {
            let lives = Stored::get(registry, collection, holder.namespace(), holder.name()).is_some_and(|now| {
                let deleted = text(&now["metadata"]["deletionTimestamp"]).parse().is_ok_and(is_past);
                now["metadata"]["uid"] == holder["metadata"]["uid"] && !deleted
            });
            if !lives {
                return Err(format!("the {} {:?} of the token is deleted", text(&holder["kind"]), holder.name()));
            }
        }
        let wanted = or_the_api(audiences);
        let shared = Vec::from_iter(issued.audiences.iter().filter(|audience| wanted.contains(audience)).cloned());
        if shared.is_empty() {
            return Err(format!("the token is for {}, and not for {}", json!(issued.audiences), json!(wanted)));
        }
        Ok((issued.user.clone(), shared))
    }
}

fn or_the_api(audiences: &Value) -> Vec<Value> {
    if items(audiences).is_empty() { vec![ISSUER.into()] } else { items(audiences).to_vec() }
}

fn bound_object(
    registry: &Registry,
    account: &Stored,
    reference: &Value,
) -> Result<Option<(&'static str, Stored)>, ApiError> {
    let (kind, name, uid) = (text(&reference["kind"]), text(&reference["name"]), text(&reference["uid"]));
    let (collection, namespace) = match kind {
        _ if reference.is_null() => return Ok(None),
        "Pod" => ("pods", account.namespace()),
        "Secret" => ("secrets", account.namespace()),
        "Node" => ("nodes", ""),
        _ => return Err(ApiError::bad_request(format_args!("cannot bind a token to an object of the kind {kind:?}"))),
    };
    let missing = || ApiError::new(404, "NotFound", format_args!("{collection} {name:?} not found"));
    let object = Stored::get(registry, collection, namespace, name).ok_or_else(missing)?;
    if kind == "Pod" && object["spec"]["serviceAccountName"] != account.name() {
        return Err(ApiError::bad_request(format_args!("the Pod {name:?} does not run as {:?}", account.name())));
    }
    if !uid.is_empty() && object["metadata"]["uid"] != uid {
        return Err(ApiError::new(409, "Conflict", format_args!("the {kind} {name:?} does not have the uid {uid:?}")));
    }
    Ok(Some((collection, object)))
}
