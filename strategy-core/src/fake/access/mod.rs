//! RBAC: who may do what in a cluster with a control plane, and what a client turned out to need.

mod aggregation;
mod authorizer;
mod clients;
mod identity;
mod permissions;
mod policy;
mod reviews;
mod rule;
mod tokens;
mod writes;

use std::sync::Arc;

use http::request::Parts;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;

pub(super) use self::aggregation::Aggregation;
pub(super) use self::authorizer::Authorizer;
pub use self::permissions::Permissions;
pub use self::rule::Grant;
use super::{FakeCluster, plugins};
use crate::registry::{ApiError, Plugin};
use crate::server::ControlPlane;

/// The plugins of a control plane: those before the webhooks and hooks, and those after them.
pub(super) fn admission(authorizer: &Arc<Authorizer>, owner_references: bool) -> [Vec<Arc<dyn Plugin>>; 2] {
    let mut ahead: Vec<Arc<dyn Plugin>> = vec![Arc::new(writes::Creation(authorizer.clone()))];
    ahead.extend(plugins::defaults());
    if owner_references {
        ahead.push(Arc::new(writes::OwnerReferences(authorizer.clone())));
    }
    [ahead, vec![Arc::new(writes::Escalation(authorizer.clone())), Arc::new(reviews::Reviews(authorizer.clone()))]]
}

impl ControlPlane for FakeCluster {
    fn bearer_of(&self, token: &str) -> Option<UserInfo> {
        self.controls.authorizer.tokens.verify(&self.registry, token, &Value::Null).ok().map(|(user, _)| user)
    }

    fn authorize_path(&self, head: &mut Parts) -> Result<(), ApiError> {
        self.controls.authorizer.authorize(&self.registry, head, None)
    }
}
