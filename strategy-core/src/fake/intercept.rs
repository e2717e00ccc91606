//! The one point that every request passes, before the cluster sees it and before its client gets the answer.

use std::future::pending;
use std::io;
use std::sync::Arc;

use k8s_openapi::api::authentication::v1::UserInfo;

use super::FakeCluster;
use super::activity::Unanswered;
use super::asked::Asked;
use super::fault::Effect;
use crate::registry::ApiError;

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
        for effect in controls.faults.strike_request(&self.asked) {
            if let Effect::Delay(delay) = effect {
                tokio::time::sleep(delay).await;
                self.hang_if_cut_off().await;
            }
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
        let lost = controls.faults.loses_answer(&self.asked, answer.is_ok_and(|code| code < 300));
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
