//! The one point that every request passes, before the cluster sees it and before its client gets the answer.

use std::future::pending;
use std::io;
use std::sync::{Arc, Weak};

use futures::future::BoxFuture;
use k8s_openapi::api::authentication::v1::UserInfo;

use super::activity::Unanswered;
use super::asked::Asked;
use super::fault::Effect;
use super::{Controls, FakeCluster};
use crate::registry::{ApiError, ObservedWrite};

/// Follows each request, and may strike it as a fault does.
pub(super) trait Interceptor: Send + Sync {
    fn before<'a>(&'a self, asked: &'a Asked) -> BoxFuture<'a, Option<Effect>>;

    fn observe(&self, write: &ObservedWrite);

    fn after(&self, asked: &Asked, code: u16) -> Option<Effect>;
}

impl Controls {
    /// A cluster has at most one, which holds the cluster.
    pub fn intercept_with(&self, interceptor: Weak<dyn Interceptor>) {
        self.interceptor.get_or_init(|| interceptor);
    }

    pub fn interceptor(&self) -> Option<Arc<dyn Interceptor>> {
        self.interceptor.get()?.upgrade()
    }
}

/// A request between the two halves of its interception. [`settle`](FakeCluster::settle) waits for it.
pub(super) struct Exchange<'a> {
    pub asked: Asked,
    cluster: &'a FakeCluster,
    unanswered: Option<Unanswered<'a>>,
}

impl<'a> Exchange<'a> {
    pub fn new(cluster: &'a FakeCluster, asked: Asked) -> Self {
        Self { asked, cluster, unanswered: Some(cluster.controls.activity.request()) }
    }

    /// Returns the refusal of a fault, which takes the place of the cluster's answer.
    pub async fn before(&mut self) -> Result<(), ApiError> {
        self.hang_if_cut_off().await;
        let controls = &self.cluster.controls;
        let mut effects = Vec::new();
        if let Some(interceptor) = controls.interceptor() {
            effects.extend(interceptor.before(&self.asked).await);
        }
        self.hang_if_cut_off().await;
        if effects.is_empty() {
            effects = controls.faults.strike_request(&self.asked);
        }
        for effect in effects {
            if let Effect::Delay(delay) = effect {
                tokio::time::sleep(delay).await;
            } else if effect.is_crash() {
                controls.cut_off(self.asked.full_client());
            }
            self.hang_if_cut_off().await;
            if let Some(error) = effect.refusal(&self.asked) {
                controls.log.refuse(&self.asked, &error);
                return Err(error);
            }
        }
        Ok(())
    }

    /// `answer` is the status code or the refusal. Returns the error of a connection that a fault has broken.
    pub async fn after(mut self, user: Option<Arc<UserInfo>>, answer: Result<u16, &ApiError>) -> io::Result<()> {
        let controls = &self.cluster.controls;
        let code = answer.unwrap_or_else(ApiError::code);
        let intercepted = controls.interceptor().and_then(|interceptor| interceptor.after(&self.asked, code));
        let effect = intercepted.or_else(|| controls.faults.strike_answer(&self.asked, code < 300));
        if effect.is_some_and(Effect::is_crash) {
            controls.cut_off(self.asked.full_client());
        }
        let lost = effect.is_some();
        controls.requests.record(self.asked.clone(), user, answer, lost);
        self.cluster.wake_controllers();
        self.hang_if_cut_off().await;
        if lost {
            Err(io::Error::new(io::ErrorKind::ConnectionReset, "an injected fault lost the answer"))
        } else {
            Ok(())
        }
    }

    async fn hang_if_cut_off(&mut self) {
        if self.asked.is_cut_off() {
            self.unanswered = None;
            pending::<()>().await;
        }
    }
}
