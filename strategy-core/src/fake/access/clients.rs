//! Clients with less than all rights.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use futures::FutureExt;
use kube::Client;
use serde_json::json;

use super::identity::{self, username};
use super::permissions::Permissions;
use super::policy::{self, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES};
use super::rule::GROUP;
use crate::Context;
use crate::fake::FakeCluster;
use crate::fake::stored::{Stored, key};
use crate::server::authenticated;
use crate::storage::Encoded;

impl FakeCluster {
    /// A client that may do what this ClusterRole allows, in every namespace, and what any user may. It is
    /// [named](Self::client_as) after the role, and its user and its ClusterRoleBinding are `under-role:NAME`.
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::{Pod, Secret};
    /// use kube::Api;
    /// use strategy_core::fake::FakeCluster;
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let client = FakeCluster::builder().control_plane(true).build().client_under_role("view");
    /// assert!(Api::<Pod>::all(client.clone()).list(&Default::default()).await.is_ok());
    /// assert!(Api::<Secret>::all(client).list(&Default::default()).await.is_err());
    /// # }
    /// ```
    ///
    /// # Panics
    ///
    /// If the cluster has no [control plane](crate::fake::FakeClusterBuilder::control_plane) or no such ClusterRole,
    /// or outside a tokio runtime.
    #[must_use]
    #[track_caller]
    pub fn client_under_role(&self, cluster_role: &str) -> Client {
        self.assert_control_plane();
        let exists = Stored::get(&self.registry, CLUSTER_ROLES, "", cluster_role).is_some();
        assert!(exists, "the cluster has no ClusterRole {cluster_role:?}");
        let user = authenticated(format!("under-role:{cluster_role}"), Vec::new());
        self.bind(cluster_role, username(&user));
        self.connect("default", Some(cluster_role), user.into())
    }

    /// A client that may do what the cluster's bindings allow this service account. It is [named](Self::client_as)
    /// after the account, and its default namespace is the account's.
    ///
    /// # Panics
    ///
    /// If the cluster has no [control plane](crate::fake::FakeClusterBuilder::control_plane), or outside a tokio
    /// runtime. Also if it has no such account other than `default`, since no Pod could then run as it.
    #[must_use]
    #[track_caller]
    pub fn client_as_service_account(&self, namespace: &str, name: &str) -> Client {
        self.assert_control_plane();
        let exists = name == "default" || Stored::get(&self.registry, "serviceaccounts", namespace, name).is_some();
        assert!(exists, "the cluster has no ServiceAccount {name:?} in the namespace {namespace:?}");
        self.connect(namespace, Some(name), identity::service_account(namespace, name).into())
    }

    /// What the requests of the clients with this [name](Self::client_as) have needed so far, whatever their rights.
    /// A name ends at its first slash, so replicas count as one. What any user may do is left out.
    ///
    /// # Panics
    ///
    /// If the cluster has no [control plane](crate::fake::FakeClusterBuilder::control_plane), or no client of that name
    /// has sent a request.
    #[must_use]
    #[track_caller]
    pub fn permissions_used(&self, client: &str) -> Permissions {
        self.assert_control_plane();
        let Some(mut used) = self.controls.authorizer.recording(client) else {
            panic!("no client named {client:?} has sent a request")
        };
        let anyone = authenticated(String::new(), Vec::new());
        used.0.retain(|need| !policy::decide(&self.registry, &anyone, &need.namespace, &need.grant).allowed);
        used
    }

    #[track_caller]
    fn assert_control_plane(&self) {
        assert!(self.controls.control_plane, "roles count only in a cluster that is built with control_plane(true)");
    }

    /// It is part of the test's setting, so it passes no hook and shows in no log.
    fn bind(&self, cluster_role: &str, user: &str) {
        // The uid repeats from run to run, as those of a seeded cluster must.
        let seed = BuildHasherDefault::<DefaultHasher>::default().hash_one(user);
        let binding = json!({
            "apiVersion": format!("{GROUP}/v1"),
            "kind": "ClusterRoleBinding",
            "metadata": {
                "name": user, "uid": Context::default().with_seed(seed).new_uid(), "creationTimestamp": format!("{:.0}", self.now()),
            },
            "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": cluster_role},
            "subjects": [{"apiGroup": GROUP, "kind": "User", "name": user}],
        });
        let key = key(CLUSTER_ROLE_BINDINGS, "", user);
        // The store refuses it only if an earlier client has made it.
        let _ = Encoded::new(binding).map(|binding| self.registry.store().put(&key, None, binding).now_or_never());
    }
}
