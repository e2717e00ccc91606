//! A strategy as a value, so that a kind known only at run time takes the same steps as a Rust type.

use std::marker::PhantomData;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::{Context, Dropped, FieldError, Strategy};

/// The items of [`Strategy`] that the steps call. `old` is `None` on create.
pub(crate) trait Rules {
    type Object;

    fn meta(object: &Self::Object) -> &ObjectMeta;
    fn meta_mut(object: &mut Self::Object) -> &mut ObjectMeta;
    fn namespaced(&self) -> bool;
    fn generate_name(&self, prefix: &str, cx: &Context) -> String;
    fn validate_name(&self, name: &str) -> Result<(), String>;
    fn prepare(&self, new: &mut Self::Object, old: Option<&Self::Object>, cx: &Context) -> Vec<Dropped>;
    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, cx: &Context) -> Vec<FieldError>;
    fn excuse(&self, _errors: &mut Vec<FieldError>, _new: &Self::Object, _old: &Self::Object, _cx: &Context) {}
    fn warnings(&self, new: &Self::Object, old: Option<&Self::Object>, cx: &Context) -> Vec<String>;
    fn canonicalize(&self, object: &mut Self::Object);
}

/// The rules of a [`Strategy`].
pub(crate) struct Static<S>(PhantomData<fn() -> S>);

impl<S> Static<S> {
    pub(crate) const RULES: Self = Self(PhantomData);
}

impl<S: Strategy> Rules for Static<S> {
    type Object = S::Object;

    fn meta(object: &S::Object) -> &ObjectMeta {
        S::object_meta(object)
    }

    fn meta_mut(object: &mut S::Object) -> &mut ObjectMeta {
        S::object_meta_mut(object)
    }

    fn namespaced(&self) -> bool {
        S::NAMESPACED
    }

    fn generate_name(&self, prefix: &str, cx: &Context) -> String {
        S::generate_name(prefix, cx)
    }

    fn validate_name(&self, name: &str) -> Result<(), String> {
        S::validate_name(name)
    }

    fn prepare(&self, new: &mut S::Object, old: Option<&S::Object>, cx: &Context) -> Vec<Dropped> {
        match old {
            Some(old) => S::prepare_for_update(new, old, cx),
            None => S::prepare_for_create(new, cx),
        }
    }

    fn validate(&self, new: &S::Object, old: Option<&S::Object>, cx: &Context) -> Vec<FieldError> {
        let mut errors = S::check_rules(new, old);
        #[cfg(feature = "builtin")]
        let cx = if S::IS_BUILT_IN && old.is_some() && !cx.is_update() { &cx.for_update() } else { cx };
        errors.append(&mut S::validate(new, cx));
        if let Some(old) = old {
            errors.append(&mut S::validate_update(new, old, cx));
        }
        errors
    }

    fn excuse(&self, errors: &mut Vec<FieldError>, new: &S::Object, old: &S::Object, cx: &Context) {
        if const { !S::IS_BUILT_IN } {
            super::ratchet::excuse::<S>(errors, new, old, cx);
        }
    }

    fn warnings(&self, new: &S::Object, old: Option<&S::Object>, cx: &Context) -> Vec<String> {
        S::warnings(new, old, cx)
    }

    fn canonicalize(&self, object: &mut S::Object) {
        S::canonicalize(object);
    }
}
