//! Gives each namespace its default ServiceAccount and the cluster's root certificate.

use serde_json::{Value, json};

use super::Kind;
use super::object::Object;
use super::pass::{Pass, Synced};

const ACCOUNT: &str = "default";
const ROOT_CA: &str = "kube-root-ca.crt";

/// Well-formed, for programs that parse it. It has signed nothing, and its key was never kept.
const CERTIFICATE: &str = include_str!("root-ca.crt");

pub(super) async fn sync(pass: &Pass<'_>, namespace: &Object) -> Synced {
    if namespace.is_deleted() {
        return Ok(());
    }
    let name = namespace.name();
    if pass.get(Kind::ServiceAccount, name, ACCOUNT).is_none() {
        pass.create(Kind::ServiceAccount, name, json!({"metadata": {"name": ACCOUNT}})).await?;
    }
    let data = json!({"ca.crt": CERTIFICATE});
    match pass.get(Kind::ConfigMap, name, ROOT_CA) {
        Some(map) => {
            let mut restored = Value::clone(&map);
            restored["data"] = data;
            pass.update(&map, restored).await.map(drop)
        }
        None => {
            pass.create(Kind::ConfigMap, name, json!({"metadata": {"name": ROOT_CA}, "data": data})).await.map(drop)
        }
    }
}
