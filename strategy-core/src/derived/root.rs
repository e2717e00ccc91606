//! What a root object, its metadata and its status must be, with errors that say so.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Serializer, ser::Error};

/// Stands in where serde refuses an attribute and so derives nothing, which keeps serde's error the only one.
pub trait TwinFallback {
    fn serialize<O, Z: Serializer>(_: &O, _: Z) -> Result<Z::Ok, Z::Error> {
        Err(Z::Error::custom("serde refused the struct"))
    }
}

#[diagnostic::on_unimplemented(
    message = "`metadata` must be k8s-openapi's `ObjectMeta`, but it is `{Self}`",
    label = "write `metadata: ObjectMeta`, or `#[strategy(part)]` on the struct if it is no root"
)]
pub trait Metadata {
    fn meta(&self) -> &ObjectMeta;
    fn meta_mut(&mut self) -> &mut ObjectMeta;
}

impl Metadata for ObjectMeta {
    #[inline]
    fn meta(&self) -> &ObjectMeta {
        self
    }

    #[inline]
    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self
    }
}

/// Nothing implements this. A part has the traits of a root only under this bound, so that its use as one gets this error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `metadata: ObjectMeta`, so it is a part of other objects and no strategy of its own",
    label = "name the root that holds `{Self}`",
    note = "to make it a root, add a field `metadata: ObjectMeta`, derive kube's `CustomResource` too, or write \
            `#[strategy(remote = Type)]`"
)]
pub trait HasMetadata {
    fn never() -> !;
}
