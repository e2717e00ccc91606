//! The CustomResourceDefinition as a kind.

use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

use crate::apply::{FieldSet, Path};
use crate::builtin::BuiltinKind;
use crate::crd::{Validation, definition};
use crate::registry::custom::untyped::{self, JsonRules};
use crate::registry::{ApiError, Format, KindRules, Quirks, Resource, Subresource, json};
use crate::schema::Schema;
use crate::{Context, Error};

const KIND: &str = "CustomResourceDefinition";

/// With it in a registry, CRDs can be created, changed and deleted.
pub(crate) fn resource() -> Option<Resource> {
    let table = BuiltinKind::find("apiextensions.k8s.io/v1", KIND)?;
    let rules = Box::new(Definition { table, status: false });
    Some(Resource {
        short_names: vec!["crd".into(), "crds".into()],
        categories: vec!["api-extensions".into()],
        namespaced: false,
        strategic_merge: true,
        subresources: vec![Subresource::Status],
        quirks: Quirks { saved_as_created: false, start_deletion: Some(super::mark_terminating), ..Quirks::BUILTIN },
        ..Resource::new("apiextensions.k8s.io", "v1", KIND, table.plural(), rules)
    })
}

struct Definition {
    table: &'static BuiltinKind,
    status: bool,
}

impl Format for Definition {
    fn decode(&self, object: &mut Value) -> Result<Vec<String>, String> {
        let unknown = definition::prune(object)?;
        definition::default(object);
        Ok(unknown)
    }

    fn schema(&self) -> &Schema {
        self.table.schema()
    }

    fn reset_fields(&self, subresource: Option<Subresource>) -> Option<&FieldSet> {
        static SETS: LazyLock<[FieldSet; 2]> =
            LazyLock::new(|| ["status", "spec"].map(|field| FieldSet::from_iter([Path::of([field])])));
        SETS.get(usize::from(subresource.is_some()))
    }

    fn empty(&self) -> Option<&Value> {
        static EMPTY: OnceLock<Value> = OnceLock::new();
        Some(EMPTY.get_or_init(|| self.table.empty()))
    }

    fn strategic_merge(&self, object: &mut Value, patch: Value) -> Result<(), ApiError> {
        Ok(self.table.strategic_merge(object, patch)?)
    }
}

impl KindRules for Definition {
    fn before_create(&self, object: &mut Value, cx: &Context) -> Result<Vec<String>, Error> {
        untyped::before_write(self, object, None, cx)
    }

    fn before_update(
        &self,
        new: &mut Value,
        old: &Value,
        subresource: Option<Subresource>,
        cx: &Context,
    ) -> Result<Vec<String>, Error> {
        untyped::before_write(&Self { status: subresource.is_some(), ..*self }, new, Some(old), cx)
    }

    fn raises_generation(&self, new: Value, old: &Value, _: &Context) -> bool {
        new["spec"] != old["spec"]
    }
}

impl JsonRules for Definition {
    fn namespaced(&self) -> bool {
        false
    }

    fn prepare(&self, new: &mut Value, old: Option<&Value>) {
        match old {
            Some(old) if self.status && new.get("spec") == old.get("spec") => {}
            Some(old) if self.status => json::set(new, "spec", old.get("spec").cloned()),
            Some(old) => definition::prepare_for_update(new, old),
            None => definition::prepare_for_create(new),
        }
    }

    fn validate(&self, new: &Value, old: Option<&Value>) -> Validation {
        let errors = if self.status { definition::validate_status(new) } else { definition::validate(new, old) };
        Validation { errors, ..Validation::default() }
    }
}
