//! The webhooks of several kinds as one service.

use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::task::{self, Poll};

use futures::future::BoxFuture;
use http::{Request, Response, StatusCode};
use http_body::Body;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, RuleWithOperations, ValidatingWebhookConfiguration,
};
use kube::Resource;
use kube::core::admission::{AdmissionRequest, AdmissionResponse};
use kube::core::conversion::{ConversionRequest, ConversionResponse, ConversionReview};
use kube::core::{DynamicObject, Status, TypeMeta};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::service::{self, AdmissionStep, CONVERT, HEALTH};
use super::{Webhook, WebhookAddress, configuration};
use crate::kube::{CrdError, Versions};
use crate::limits::CONVERSION_REVIEW_BYTES;
use crate::{Context, Strategy};

/// The admission and conversion webhooks of all your kinds.
///
/// [`listen`](Self::listen) serves them on one port, and [`manifests`](Self::manifests) tells a cluster of them. It is
/// also a tower service, to which a test can route on the fake cluster. Its paths are `/mutate`, `/validate`, `/convert`
/// and `/healthz`.
///
/// ```no_run
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// use strategy_core::{kube::Webhooks, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = ConfigMap, immutable(data["owner"]))]
/// struct Settings;
///
/// # async fn serve() -> std::io::Result<()> {
/// let webhooks = Webhooks::default().strategy::<Settings>();
/// webhooks.listen(([0, 0, 0, 0], 8443), "/tls").await?.until_signal().await
/// # }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Webhooks {
    cx: Context,
    kinds: Vec<Arc<HookedVersion>>,
    versions: Vec<Arc<Versions>>,
}

struct HookedVersion {
    admission: Admission,
    versions: Option<Arc<Versions>>,
}

/// A [`Webhook`] with its strategy erased.
#[derive(Clone)]
pub(in crate::kube) struct Admission {
    types: TypeMeta,
    rule: RuleWithOperations,
    decide: Decide,
}

type Decide = fn(AdmissionStep, &AdmissionRequest<DynamicObject>, Context, Option<Arc<Versions>>) -> AdmissionResponse;

impl Admission {
    pub(in crate::kube) fn of<S, K>() -> Self
    where
        S: Strategy<Object = K>,
        K: Resource<DynamicType = ()> + Clone + Serialize + DeserializeOwned,
    {
        Self {
            types: TypeMeta::resource::<K>(),
            rule: configuration::rule::<S, K>(),
            decide: |step, request, cx, versions| Webhook::<S> { versions, ..Webhook::new(cx) }.decide(step, request),
        }
    }
}

impl Webhooks {
    /// No webhooks yet. Those that are added run with the gates of `cx`.
    pub fn new(cx: Context) -> Self {
        Self { cx, ..Self::default() }
    }

    /// Adds the admission of a kind that has one version, as [`Webhook`] does it.
    ///
    /// # Panics
    ///
    /// If that version of the kind has been added already.
    #[track_caller]
    pub fn strategy<S>(self) -> Self
    where
        S: Strategy<Object: Resource<DynamicType = ()> + Clone + Serialize + DeserializeOwned>,
    {
        self.with(Admission::of::<S, _>(), None)
    }

    /// Adds the conversion of a kind, and the admission of each of its versions.
    ///
    /// # Panics
    ///
    /// If one of the versions has been added already.
    #[track_caller]
    pub fn versions(mut self, versions: &Versions) -> Self {
        let shared = Arc::new(versions.clone());
        for version in versions.all() {
            self = self.with(version.admission.clone(), Some(shared.clone()));
        }
        self.versions.push(shared);
        self
    }

    #[track_caller]
    fn with(mut self, admission: Admission, versions: Option<Arc<Versions>>) -> Self {
        let TypeMeta { api_version, kind } = &admission.types;
        assert!(self.find(api_version, kind).is_err(), "there is a webhook for {api_version} {kind} already");
        self.kinds.push(Arc::new(HookedVersion { admission, versions }));
        self
    }

    /// The configurations that send each kind's creates and updates to `address`. Writes fail while nothing answers.
    ///
    /// `name` is a domain of at least three parts.
    #[must_use]
    pub fn configurations(
        &self,
        name: &str,
        address: &WebhookAddress,
    ) -> (MutatingWebhookConfiguration, ValidatingWebhookConfiguration) {
        let rules = self.kinds.iter().map(|kind| kind.admission.rule.clone()).collect();
        let (mut mutating, mut validating) = configuration::for_rules(name, &address.client, rules);
        address.annotate(&mut mutating.metadata);
        address.annotate(&mut validating.metadata);
        (mutating, validating)
    }

    /// The [configurations](Self::configurations) and the [CRD](Versions::crd) of each kind that was added with its
    /// versions, as a JSON `List` for `kubectl apply`.
    ///
    /// # Errors
    ///
    /// If a CRD cannot hold its rules.
    pub fn manifests(&self, name: &str, address: &WebhookAddress) -> Result<String, CrdError> {
        let crds = self.versions.iter().map(|versions| Ok(json!(versions.crd(address)?)));
        let (mutating, validating) = self.configurations(name, address);
        let items: Vec<_> = crds.chain([Ok(json!(mutating)), Ok(json!(validating))]).collect::<Result<_, _>>()?;
        Ok(format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": items})))
    }

    fn find(&self, api_version: &str, kind: &str) -> Result<&HookedVersion, String> {
        let found = self
            .kinds
            .iter()
            .find(|it| it.admission.types.api_version == api_version && it.admission.types.kind == kind);
        found.map(Arc::as_ref).ok_or_else(|| format!("there is no webhook for {api_version} {kind}"))
    }

    fn admit(&self, step: AdmissionStep, request: &AdmissionRequest<DynamicObject>) -> AdmissionResponse {
        match self.find(&request.kind.api_version(), &request.kind.kind) {
            Ok(kind) => (kind.admission.decide)(step, request, self.cx.clone(), kind.versions.clone()),
            Err(why) => AdmissionResponse::from(request).deny(why),
        }
    }

    fn convert(&self, mut request: ConversionRequest) -> ConversionResponse {
        let convert = |object: Value| {
            let [kind, name] =
                [&object["kind"], &object["metadata"]["name"]].map(|it| it.as_str().unwrap_or_default().to_owned());
            let versions = self.find(&request.desired_api_version, &kind)?.versions.as_ref();
            let versions = versions.ok_or_else(|| format!("{kind} was not added with its versions"))?;
            versions.convert(object, &request.desired_api_version).map_err(|error| format!("{kind} {name:?}: {error}"))
        };
        let converted: Result<_, String> = request.objects.drain(..).map(convert).collect();
        match converted {
            Ok(objects) => ConversionResponse::from(request).success(objects),
            Err(why) => ConversionResponse::from(request).failure(Status::failure(&why, "ConversionFailed")),
        }
    }
}

impl<B> tower::Service<Request<B>> for Webhooks
where
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    type Response = Response<String>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let webhooks = self.clone();
        Box::pin(async move {
            Ok(match request.uri().path() {
                path if path.ends_with(HEALTH) => Response::new("ok".to_owned()),
                path if path.ends_with(CONVERT) => {
                    let sent = service::read_body(request, CONVERSION_REVIEW_BYTES).await.and_then(|body| {
                        let review = serde_json::from_slice::<ConversionReview>(&body).map_err(|it| it.to_string());
                        let request =
                            review.and_then(|it| ConversionRequest::try_from(it).map_err(|it| it.to_string()));
                        request.map_err(|why| {
                            (StatusCode::BAD_REQUEST, format!("the body is not a ConversionReview: {why}"))
                        })
                    });
                    let (code, answer) = match sent {
                        Ok(request) => (StatusCode::OK, webhooks.convert(request)),
                        Err((code, why)) => (code, ConversionResponse::invalid(Status::failure(&why, "BadRequest"))),
                    };
                    service::respond(code, &answer.into_review())
                }
                _ => service::admit(request, |step, request| webhooks.admit(step, request)).await,
            })
        })
    }
}

impl fmt::Debug for Webhooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = Vec::from_iter(self.kinds.iter().map(|kind| &kind.admission.types));
        f.debug_struct("Webhooks").field("cx", &self.cx).field("kinds", &kinds).finish()
    }
}
