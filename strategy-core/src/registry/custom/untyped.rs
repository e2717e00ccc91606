//! The steps before a write, for a kind that has no Rust type.

use std::borrow::Cow;
use std::cell::Cell;
use std::marker::PhantomData;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::crd::Validation;
use crate::lifecycle::{self, Rules};
use crate::registry::json;
use crate::strategy::names;
use crate::{Context, Dropped, Error, FieldError};

/// Rules on JSON. `old` is `None` on create.
pub(in crate::registry) trait JsonRules {
    fn namespaced(&self) -> bool;
    /// Of the metadata it may change only the generation.
    fn prepare(&self, new: &mut Value, old: Option<&Value>);
    fn validate(&self, new: &Value, old: Option<&Value>) -> Validation;
}

/// Leaves the rest of the metadata as it is spelled, for Kubernetes compares a custom resource before it tidies that.
pub(in crate::registry) fn before_write(
    rules: &dyn JsonRules,
    object: &mut Value,
    old: Option<&Value>,
    cx: &Context,
) -> Result<Vec<String>, Error> {
    let meta = json::object_meta(object).map_err(Error::BadRequest)?;
    let owners = meta.owner_references.as_ref().map(Vec::len);
    let mut new = UntypedObject { meta, value: Cow::Owned(object.take()) };
    let rules = Adapter { rules, warnings: Cell::default(), objects: PhantomData };
    let warnings = match old {
        Some(old) => {
            let old =
                UntypedObject { meta: json::object_meta(old).map_err(Error::BadRequest)?, value: Cow::Borrowed(old) };
            lifecycle::update(&rules, &mut new, &old, cx)
        }
        None => lifecycle::create(&rules, &mut new, cx),
    };
    *object = new.value.into_owned();
    json::set_system_fields(object, &new.meta);
    if new.meta.owner_references.as_ref().map(Vec::len) != owners {
        json::set_meta(object, "ownerReferences", new.meta.owner_references);
    }
    warnings
}

struct UntypedObject<'a> {
    meta: ObjectMeta,
    value: Cow<'a, Value>,
}

struct Adapter<'r, 'a> {
    rules: &'r dyn JsonRules,
    /// Found by validation, and asked for afterwards.
    warnings: Cell<Vec<String>>,
    objects: PhantomData<UntypedObject<'a>>,
}

impl<'a> Rules for Adapter<'_, 'a> {
    type Object = UntypedObject<'a>;

    fn meta<'o>(object: &'o UntypedObject<'a>) -> &'o ObjectMeta {
        &object.meta
    }

    fn meta_mut<'o>(object: &'o mut UntypedObject<'a>) -> &'o mut ObjectMeta {
        &mut object.meta
    }

    fn namespaced(&self) -> bool {
        self.rules.namespaced()
    }

    fn generate_name(&self, prefix: &str, cx: &Context) -> String {
        names::generate(prefix, cx)
    }

    fn validate_name(&self, name: &str) -> Result<(), String> {
        names::dns_subdomain(name)
    }

    fn prepare(&self, new: &mut UntypedObject<'a>, old: Option<&UntypedObject<'a>>, _: &Context) -> Vec<Dropped> {
        let value = new.value.to_mut();
        json::set_meta(value, "name", new.meta.name.as_ref());
        json::set_meta(value, "generation", new.meta.generation);
        self.rules.prepare(value, old.map(|old| &*old.value));
        new.meta.generation = value["metadata"]["generation"].as_i64();
        Vec::new()
    }

    fn validate(&self, new: &UntypedObject<'a>, old: Option<&UntypedObject<'a>>, _: &Context) -> Vec<FieldError> {
        let verdict = self.rules.validate(&new.value, old.map(|old| &*old.value));
        self.warnings.set(verdict.warnings);
        verdict.errors
    }

    fn warnings(&self, _: &UntypedObject<'a>, _: Option<&UntypedObject<'a>>, _: &Context) -> Vec<String> {
        self.warnings.take()
    }

    fn canonicalize(&self, _: &mut UntypedObject<'a>) {}
}
