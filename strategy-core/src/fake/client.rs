//! The clients in the test's process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use http::HeaderValue;
use http::header::USER_AGENT;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::Client;
use kube::client::retry::RetryPolicy;
use tower::ServiceExt;
use tower::retry::Retry;

use super::asked::Sender;
use super::connection::{ADMIN, Connection};
use super::{Controls, FakeCluster, lock, service};
use crate::server::Body;

/// By name.
#[derive(Default)]
pub(super) struct Connections(Mutex<HashMap<String, Arc<Connection>>>);

impl Controls {
    /// Returns whether such a client was connected.
    pub fn cut_off(&self, name: &str) -> bool {
        let Some(connection) = lock(&self.connections.0).remove(name) else { return false };
        connection.cut_off();
        self.watches.end_those_cut_off();
        self.activity.note();
        true
    }
}

impl FakeCluster {
    /// A client that reaches the cluster with no socket. Its default namespace is `default`. Unlike kube's usual
    /// client it retries nothing, unless the builder [says so](super::FakeClusterBuilder::client_retries).
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, as every kube client does.
    #[must_use]
    pub fn client(&self) -> Client {
        self.connect("default", None, ADMIN.clone())
    }

    /// A [`client`](Self::client) with a `User-Agent`. Give it to the code under test: a [`Fault`](super::Fault) and
    /// the [log](Self::requests) can then tell its requests from those of the test, and its writes belong to the
    /// manager `name` unless they name another.
    ///
    /// A manager's name ends at the first slash, so `operator/a` and `operator/b` are two replicas of `operator`.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, or if `name` has a control character.
    #[must_use]
    #[track_caller]
    pub fn client_as(&self, name: &str) -> Client {
        self.connect("default", Some(name), ADMIN.clone())
    }

    /// Cuts off each client that was [given this name](Self::client_as) so far, as a crash of its process would: its
    /// watches end, and no request of its gets an answer any more. That also stops the tasks which a controller has
    /// spawned. A client that is made afterwards works, and stands for the restarted process.
    ///
    /// # Panics
    ///
    /// If no client of that name is connected, since the test would then show nothing.
    #[track_caller]
    pub fn cut_off(&self, name: &str) {
        assert!(self.controls.cut_off(name), "no client is connected as {name:?}");
    }

    #[track_caller]
    pub(super) fn connect(&self, namespace: &str, name: Option<&str>, user: Arc<UserInfo>) -> Client {
        let Ok(agent) = name.map(HeaderValue::from_str).transpose() else {
            panic!("{:?} cannot be a User-Agent", name.unwrap_or_default())
        };
        let sender = name.map_or(Sender::Unnamed, |name| {
            let new = || Arc::new(Connection::new(name));
            Sender::Named(lock(&self.controls.connections.0).entry(name.to_owned()).or_insert_with(new).clone())
        });
        let service =
            service::gateway(self, sender).map_request(move |mut request: http::Request<kube::client::Body>| {
                request.headers_mut().extend(agent.clone().map(|agent| (USER_AGENT, agent)));
                request.extensions_mut().insert(user.clone());
                request.map(Body::new)
            });
        if self.controls.client_retries {
            Client::new(Retry::new(RetryPolicy::server_retry(), service), namespace)
        } else {
            Client::new(service, namespace)
        }
    }
}
