//! A kind in two versions: a folder on a file server.

use strategy_core::kube::Versions;

/// The first version, which is still served.
pub mod v1alpha1 {
    use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
    use kube::CustomResource;
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};
    use strategy_core::prelude::*;

    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1alpha1", kind = "Share", namespaced, status = "super::ShareStatus")]
    #[serde(rename_all = "camelCase")]
    pub struct ShareSpec {
        /// `HOST:PORT`.
        pub server: String,
        pub size: Quantity,
        #[serde(default)]
        pub read_only: bool,
        pub description: Option<String>,
    }
}

/// The version that is stored.
pub mod v1 {
    use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
    use kube::CustomResource;
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};
    use strategy_core::prelude::*;

    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Share", namespaced, status = "super::ShareStatus")]
    pub struct ShareSpec {
        #[strategy(immutable(host))]
        pub server: Server,
        #[strategy(grows)]
        pub capacity: Quantity,
        #[serde(default)]
        pub access: Access,
        #[generation(ignores)]
        pub description: Option<String>,
    }

    #[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
    pub struct Server {
        pub host: String,
        pub port: u16,
    }

    #[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, JsonSchema)]
    pub enum Access {
        #[default]
        ReadWrite,
        ReadOnly,
    }
}

#[derive(serde::Serialize, serde::Deserialize, Clone, Debug, schemars::JsonSchema)]
pub struct ShareStatus {
    #[schemars(range(max = 65535))]
    pub mounts: u32,
}

/// Both versions, and the way between them.
pub fn versions() -> Versions {
    Versions::stored::<v1::Share>().served(to_v1, to_v1alpha1)
}

fn to_v1(v1alpha1::Share { metadata, spec, status }: v1alpha1::Share) -> Result<v1::Share, String> {
    let server = spec
        .server
        .rsplit_once(':')
        .and_then(|(host, port)| Some(v1::Server { host: host.into(), port: port.parse().ok()? }));
    let server = server.ok_or_else(|| format!("spec.server must be HOST:PORT, and is {:?}", spec.server))?;
    let access = if spec.read_only { v1::Access::ReadOnly } else { v1::Access::ReadWrite };
    let spec = v1::ShareSpec { server, capacity: spec.size, access, description: spec.description };
    Ok(v1::Share { metadata, spec, status })
}

fn to_v1alpha1(v1::Share { metadata, spec, status }: v1::Share) -> Result<v1alpha1::Share, String> {
    let spec = v1alpha1::ShareSpec {
        server: format!("{}:{}", spec.server.host, spec.server.port),
        size: spec.capacity,
        read_only: spec.access == v1::Access::ReadOnly,
        description: spec.description,
    };
    Ok(v1alpha1::Share { metadata, spec, status })
}
