//! A client's way to objects of any kind.

use kube::api::{Api, ApiResource, DynamicObject};
use kube::core::GroupVersionKind;

use crate::registry::RequestTarget;

/// For the kind and the namespace of `target`.
pub(super) fn api(
    client: kube::Client,
    RequestTarget { resource, namespace, .. }: &RequestTarget,
) -> Api<DynamicObject> {
    let kind = GroupVersionKind::gvk(&resource.group, &resource.version, &resource.kind);
    let kind = ApiResource::from_gvk_with_plural(&kind, &resource.plural);
    if resource.namespaced { Api::namespaced_with(client, namespace, &kind) } else { Api::all_with(client, &kind) }
}
