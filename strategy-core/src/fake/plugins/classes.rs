//! `DefaultStorageClass`, `DefaultIngressClass` and `PersistentVolumeClaimResize`.

use std::cmp::Reverse;

use serde_json::Value;

use super::forbidden;
use crate::equality::quantity::Amount;
use crate::fake::stored::Stored;
use crate::json::text;
use crate::registry::{ApiError, Attributes};

/// How the objects of one kind name their class.
struct Classes {
    collection: &'static str,
    field: &'static str,
    /// The older way to name one, which wins over the field.
    annotation: &'static str,
    /// Any of these annotations makes a class the default.
    marks: &'static [&'static str],
}

const STORAGE: Classes = Classes {
    collection: "storageclasses.storage.k8s.io",
    field: "storageClassName",
    annotation: "volume.beta.kubernetes.io/storage-class",
    marks: &["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"],
};

const INGRESS: Classes = Classes {
    collection: "ingressclasses.networking.k8s.io",
    field: "ingressClassName",
    annotation: "kubernetes.io/ingress.class",
    marks: &["ingressclass.kubernetes.io/is-default-class"],
};

impl Classes {
    fn named_by<'a>(&self, object: &'a Value) -> Option<&'a str> {
        object["metadata"]["annotations"][self.annotation].as_str().or(object["spec"][self.field].as_str())
    }

    /// The newest default wins, and of those from one second the first by name.
    fn fill(&self, request: &Attributes<'_>, object: &mut Value) -> bool {
        if self.named_by(object).is_some() {
            return false;
        }
        let classes = Stored::list(request.registry, self.collection, "");
        let is_default =
            |class: &&Stored| self.marks.iter().any(|mark| class["metadata"]["annotations"][mark] == "true");
        let newest =
            classes.iter().filter(is_default).min_by_key(|it| Reverse(text(&it["metadata"]["creationTimestamp"])));
        newest.inspect(|class| object["spec"][self.field] = class.name().into()).is_some()
    }
}

pub(super) fn default_storage_class(request: &Attributes<'_>, claim: &mut Value) -> Result<bool, ApiError> {
    Ok(STORAGE.fill(request, claim))
}

pub(super) fn default_ingress_class(request: &Attributes<'_>, ingress: &mut Value) -> Result<bool, ApiError> {
    Ok(INGRESS.fill(request, ingress))
}

/// Validation has already refused to resize a claim that is not bound.
pub(super) fn check_resize(request: &Attributes<'_>, claim: &Value) -> Result<(), ApiError> {
    let size = |claim: &Value| Amount::parse(text(&claim["spec"]["resources"]["requests"]["storage"]));
    let Some(old) = request.old.filter(|old| size(claim) > size(old)) else { return Ok(()) };
    let name = STORAGE.named_by(claim).filter(|name| STORAGE.named_by(old) == Some(name));
    let class = name.and_then(|name| Stored::get(request.registry, STORAGE.collection, "", name));
    if class.is_some_and(|class| class["allowVolumeExpansion"] == true) {
        return Ok(());
    }
    Err(forbidden(request, "a claim can be resized only if its StorageClass exists and has allowVolumeExpansion"))
}
