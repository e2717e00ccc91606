//! Kubernetes' own kinds as resources.

use super::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
