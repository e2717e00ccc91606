//! The types that every resource shares.

use std::sync::LazyLock;

use super::{Builder, ListKind, ListSchema, Schema, SchemaField, Struct, TypeId};

pub(super) static DEDUCED: LazyLock<Schema> = LazyLock::new(|| {
    let mut builder = Builder::new();
    let fields = resource_fields(builder.object_meta());
    let root = builder.add(Struct::new(fields, Some(TypeId::DEDUCED), false));
    builder.finish(root)
});

#[cfg(feature = "server")]
pub(super) static SCALE: LazyLock<Schema> = LazyLock::new(|| {
    let mut builder = Builder::new();
    let spec = builder.add(Struct::new(fields(TypeId::NUMBER, ["replicas"]), None, false));
    let status = [fields(TypeId::NUMBER, ["replicas"]), fields(TypeId::STRING, ["selector"])].concat();
    let status = builder.add(Struct::new(status, None, false));
    let mut root = resource_fields(builder.object_meta());
    root.extend([SchemaField::new("spec", spec), SchemaField::new("status", status)]);
    let root = builder.add(Struct::new(root, None, false));
    builder.finish(root)
});

/// `apiVersion`, `kind` and `metadata`.
pub(super) fn resource_fields(object_meta: TypeId) -> Vec<SchemaField> {
    [fields(TypeId::STRING, ["apiVersion", "kind"]), fields(object_meta, ["metadata"])].concat()
}

fn fields<const N: usize>(ty: TypeId, names: [&str; N]) -> Vec<SchemaField> {
    names.into_iter().map(|name| SchemaField::new(name, ty)).collect()
}

impl Builder {
    /// Adds `ObjectMeta`.
    pub(crate) fn object_meta(&mut self) -> TypeId {
        let owner = [
            fields(TypeId::STRING, ["apiVersion", "kind", "name"]),
            fields(TypeId::BOOLEAN, ["blockOwnerDeletion", "controller"]),
            vec![SchemaField { default: Some("".into()), ..SchemaField::new("uid", TypeId::STRING) }],
        ];
        let owner = self.add(Struct::new(owner.concat(), None, true));
        let owners = ListSchema { item: owner, kind: ListKind::Map(vec!["uid".to_owned()]) };
        let meta = [
            fields(TypeId::STRING, ["generateName", "name", "namespace", "resourceVersion", "selfLink", "uid"]),
            fields(TypeId::NUMBER, ["deletionGracePeriodSeconds", "generation"]),
            fields(TypeId::SCALAR, ["creationTimestamp", "deletionTimestamp"]),
            fields(self.add(Struct::new(Vec::new(), Some(TypeId::STRING), false)), ["annotations", "labels"]),
            fields(self.add(ListSchema { item: TypeId::STRING, kind: ListKind::Set }), ["finalizers"]),
            fields(self.add(ListSchema { item: TypeId::OPAQUE, kind: ListKind::Atomic }), ["managedFields"]),
            fields(self.add(owners), ["ownerReferences"]),
        ];
        self.add(Struct::new(meta.concat(), None, false))
    }
}
