//! Manifests, patches and custom resource definitions.

mod manifest;
