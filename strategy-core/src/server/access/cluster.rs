//! What an aggregated server asks its cluster. No verdict is cached, so a revoked right ends with the next request.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::request::Parts;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::Client;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tower::BoxError;

use super::front_proxy::Trust;
use crate::registry::{Admitted, ApiError, Attributes, Operation, Plugin, RequestTarget, namespaces};
use crate::server::Error;
use crate::server::route::{Query, RequestVerb, ResourceRoute, decoded_path};
use crate::storage::lock;
use crate::strategy::names;

const TRUST: &str = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";

/// How soon a change to the cluster's authorities is seen.
const TRUST_LIFE: Duration = Duration::from_secs(30);

/// Tokens that the cluster is asked about at once. They come from strangers, who hold no seat of the server's yet.
const TOKEN_REVIEWS: usize = 32;

/// How long the cluster may take over one question.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct HostCluster {
    client: Client,
    trust: Mutex<(Arc<Trust>, Instant)>,
    token_reviews: Semaphore,
}

impl HostCluster {
    pub async fn connect(client: Client) -> Result<Self, Error> {
        let trust = read_trust(&client).await.map_err(|error| Error::Aggregation { cause: error.to_string() })?;
        if trust.front_proxy.is_none() {
            let cause = "kube-apiserver runs without --requestheader-client-ca-file".into();
            return Err(Error::Aggregation { cause });
        }
        Ok(Self {
            client,
            trust: Mutex::new((Arc::new(trust), Instant::now())),
            token_reviews: Semaphore::new(TOKEN_REVIEWS),
        })
    }

    /// The request that finds it old reads it again, and the others go on with what there is.
    pub async fn trust(&self) -> Arc<Trust> {
        let is_old = {
            let read_at = &mut lock(&self.trust).1;
            (read_at.elapsed() > TRUST_LIFE).then(|| *read_at = Instant::now()).is_some()
        };
        if is_old {
            match read_trust(&self.client).await {
                Ok(trust) => lock(&self.trust).0 = Arc::new(trust),
                Err(error) => tracing::warn!(%error, "cannot read the cluster's authorities again"),
            }
        }
        lock(&self.trust).0.clone()
    }

    pub async fn review_token(&self, token: &str) -> Result<Option<UserInfo>, ApiError> {
        let _turn = self.token_reviews.acquire().await.map_err(ApiError::internal)?;
        let status = self.review("authentication.k8s.io/v1", "TokenReview", json!({"token": token})).await?;
        Ok(serde_json::from_value(status["user"].clone()).ok().filter(|_| status["authenticated"] == true))
    }

    pub async fn authorize_request(
        &self,
        user: &UserInfo,
        head: &Parts,
        route: Option<&ResourceRoute>,
    ) -> Result<(), ApiError> {
        let Some(route) = route else {
            let (verb, path) = (head.method.as_str().to_ascii_lowercase(), decoded_path(&head.uri));
            let attributes = json!({"nonResourceAttributes": {"verb": verb, "path": path}});
            return self.authorize(user, attributes, &format!("{verb} path {path:?}")).await;
        };
        let query = Query::of(&head.uri);
        match route.selected_name(&query).map(str::to_owned) {
            Some(name) => self.authorize_route(user, &ResourceRoute { name, ..route.clone() }, Some(&query)).await,
            None => self.authorize_route(user, route, Some(&query)).await,
        }
    }

    async fn authorize_route(
        &self,
        user: &UserInfo,
        route: &ResourceRoute,
        query: Option<&Query<'_>>,
    ) -> Result<(), ApiError> {
        let ResourceRoute { verb, group, version, plural, namespace, name, subresource } = route;
        let mut attributes = json!({"resourceAttributes": {
            "verb": verb.name(), "group": group, "version": version, "resource": plural,
            "namespace": namespace, "name": name, "subresource": subresource,
        }});
        let query =
            query.filter(|_| matches!(verb, RequestVerb::List | RequestVerb::Watch | RequestVerb::DeleteCollection));
        for key in ["fieldSelector", "labelSelector"] {
            if let Some(selector) = query.and_then(|query| query.get(key)).filter(|selector| !selector.is_empty()) {
                attributes["resourceAttributes"][key] = json!({"rawSelector": selector});
            }
        }
        let resource = if subresource.is_empty() { plural.clone() } else { format!("{plural}/{subresource}") };
        let scope = if namespace.is_empty() {
            "at the cluster scope".into()
        } else {
            format!("in the namespace {namespace:?}")
        };
        self.authorize(
            user,
            attributes,
            &format!("{} resource {resource:?} in API group {group:?} {scope}", verb.name()),
        )
        .await
    }

    async fn authorize(&self, user: &UserInfo, mut spec: Value, action: &str) -> Result<(), ApiError> {
        let name = user.username.as_deref().unwrap_or_default();
        (spec["user"], spec["uid"]) = (name.into(), json!(user.uid));
        (spec["groups"], spec["extra"]) = (json!(user.groups), json!(user.extra));
        let status = self.review("authorization.k8s.io/v1", "SubjectAccessReview", spec).await?;
        if status["allowed"] == true {
            return Ok(());
        }
        let reason = status["reason"].as_str().map(|reason| format!(": {reason}")).unwrap_or_default();
        Err(ApiError::new(403, "Forbidden", format_args!("forbidden: User {name:?} cannot {action}{reason}")))
    }

    /// Returns the review's status.
    async fn review(&self, api_version: &str, kind: &str, spec: Value) -> Result<Value, ApiError> {
        let body = json!({"apiVersion": api_version, "kind": kind, "spec": spec}).to_string();
        let request = http::Request::post(format!("/apis/{api_version}/{}s", kind.to_ascii_lowercase()));
        let answer = ask(&self.client, request.header("content-type", "application/json"), body.into()).await;
        Ok(answer.map_err(|error| unanswered(kind, &error))?.get_mut("status").map(Value::take).unwrap_or_default())
    }

    async fn admit_to_namespace(&self, target: &RequestTarget) -> Result<(), ApiError> {
        let name = &target.namespace;
        let missing = || ApiError::new(404, "NotFound", format_args!("namespaces {name:?} not found"));
        if names::dns_label(name).is_err() {
            return Err(missing());
        }
        match ask(&self.client, http::Request::get(format!("/api/v1/namespaces/{name}")), Vec::new()).await {
            Ok(found) if found["status"]["phase"] == "Terminating" => {
                Err(namespaces::terminating(target, &target.name))
            }
            Ok(_) => Ok(()),
            Err(error) if matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 404) => {
                Err(missing())
            }
            Err(error) => Err(unanswered("request for the namespace", &error)),
        }
    }
}

impl Plugin for HostCluster {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        request.operation == Operation::Create
    }

    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, _: &'a mut Value) -> Admitted<'a, bool> {
        let Attributes { target, caller, .. } = *request;
        Box::pin(async move {
            // An apply or a PUT that creates was authorised only to patch or update.
            if let Some(user) = caller.user.as_ref().filter(|_| !target.name.is_empty()) {
                let resource = &target.resource;
                let [group, version, plural, namespace, name] =
                    [&resource.group, &resource.version, &resource.plural, &target.namespace, &target.name]
                        .map(String::clone);
                let route = ResourceRoute {
                    verb: RequestVerb::Create,
                    group,
                    version,
                    plural,
                    namespace,
                    name,
                    subresource: String::new(),
                };
                self.authorize_route(user, &route, None).await?;
            }
            if target.namespace.is_empty() { Ok(false) } else { self.admit_to_namespace(target).await.map(|()| false) }
        })
    }
}

async fn ask(client: &Client, request: http::request::Builder, body: Vec<u8>) -> Result<Value, BoxError> {
    Ok(tokio::time::timeout(PATIENCE, client.request(request.body(body)?)).await??)
}

async fn read_trust(client: &Client) -> Result<Trust, BoxError> {
    let map = ask(client, http::Request::get(TRUST), Vec::new()).await?;
    Ok(Trust::from_data(&serde_json::from_value::<Option<_>>(map["data"].clone())?.unwrap_or_default())?)
}

/// The cause may describe the cluster, so it goes to the log alone.
fn unanswered(question: &str, error: &BoxError) -> ApiError {
    tracing::warn!(%error, "the cluster did not answer a {question}");
    ApiError::internal(format_args!("the request is refused because the cluster did not answer a {question}"))
}
