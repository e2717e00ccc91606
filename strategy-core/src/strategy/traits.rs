//! The traits that `#[derive(Strategy)]` writes, and that can be written by hand.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::status::DEFAULT_SWAP_RAN;
use super::{Context, Dropped, FieldError, Gate, StatusRules, names};
use crate::Change;

/// The kind of object that a strategy is for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no strategy",
    label = "this needs `#[derive(Strategy)]` on a root",
    note = "on a kube spec the derive is for the root that kube generates: name `Foo`, not `FooSpec`"
)]
pub trait Target {
    /// The whole object, with its metadata. For all but a `remote` marker this is `Self`.
    type Object;

    /// The object's metadata.
    fn object_meta(object: &Self::Object) -> &ObjectMeta;

    /// The object's metadata, to change.
    fn object_meta_mut(object: &mut Self::Object) -> &mut ObjectMeta;
}

/// Makes a new object fit to be stored.
pub trait PrepareForCreate: Target {
    /// Clears the status, drops gated fields and sets the first generation. Returns what was dropped.
    fn prepare_for_create(object: &mut Self::Object, cx: &Context) -> Vec<Dropped>;
}

/// Makes an updated object fit to replace the stored one.
pub trait PrepareForUpdate: Target {
    /// Carries the stored status over, drops gated fields, and sets the generation to the stored one, plus one if a
    /// tracked field differs. Returns what was dropped.
    fn prepare_for_update(new: &mut Self::Object, old: &Self::Object, cx: &Context) -> Vec<Dropped>;
}

/// All that is particular to writing one kind. [`before_create`](crate::before_create),
/// [`before_update`](crate::before_update) and [`before_delete`](crate::before_delete) call it in Kubernetes' order.
///
/// Usually derived. Every item has a default, so by hand it takes no more than this:
///
/// ```
/// use strategy_core::prelude::*;
/// use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
///
/// struct CountEveryWrite;
///
/// impl Target for CountEveryWrite {
///     type Object = ConfigMap;
///     fn object_meta(object: &ConfigMap) -> &ObjectMeta { &object.metadata }
///     fn object_meta_mut(object: &mut ConfigMap) -> &mut ObjectMeta { &mut object.metadata }
/// }
///
/// impl PrepareForCreate for CountEveryWrite {
///     fn prepare_for_create(object: &mut ConfigMap, _: &Context) -> Vec<Dropped> {
///         object.metadata.generation = Some(1);
///         Vec::new()
///     }
/// }
///
/// impl PrepareForUpdate for CountEveryWrite {
///     fn prepare_for_update(new: &mut ConfigMap, old: &ConfigMap, _: &Context) -> Vec<Dropped> {
///         new.metadata.generation = old.metadata.generation.map(|generation| generation + 1);
///         Vec::new()
///     }
/// }
///
/// impl Strategy for CountEveryWrite {}
/// ```
#[allow(unused_variables)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no strategy",
    label = "this needs `#[derive(Strategy)]` on a root",
    note = "on a kube spec the derive is for the root that kube generates: name `Foo`, not `FooSpec`"
)]
pub trait Strategy: PrepareForCreate + PrepareForUpdate {
    /// Whether objects live in a namespace.
    const NAMESPACED: bool = true;

    /// Whether a PUT to a missing name creates the object.
    const CREATE_ON_UPDATE: bool = false;

    /// Whether a PUT may leave out `resourceVersion`.
    const UNCONDITIONAL_UPDATE: bool = false;

    /// The status subresource, if there is one. Whoever sets this also writes [`swap_status`](Self::swap_status), without
    /// which each write to the status is refused.
    const STATUS: Option<StatusRules> = None;

    /// Set by the derive, so that no write has to find out whether there is a `swap_status`.
    #[doc(hidden)]
    const SWAPS_STATUS: bool = false;

    /// The gates that the strategy consults.
    const GATES: &'static [Gate] = &[];

    /// Whether [`validate_name`](Self::validate_name) is the strategy's own word on names. If not, a webhook leaves
    /// names to the API server, which knows the rule of each kind.
    const VALIDATES_NAME: bool = true;

    /// Kubernetes' own kinds excuse no fault of the stored object, and make some checks only on create.
    #[doc(hidden)]
    const IS_BUILT_IN: bool = false;

    /// Makes a name from `metadata.generateName`.
    #[must_use]
    fn generate_name(prefix: &str, cx: &Context) -> String {
        names::generate(prefix, cx)
    }

    /// Checks a new object's name. By default it must be a DNS subdomain.
    ///
    /// # Errors
    ///
    /// The rule that the name breaks.
    fn validate_name(name: &str) -> Result<(), String> {
        names::dns_subdomain(name)
    }

    /// Checks a prepared object, on create and on update.
    fn validate(object: &Self::Object, cx: &Context) -> Vec<FieldError> {
        Vec::new()
    }

    /// Checks an update against the stored object.
    fn validate_update(new: &Self::Object, old: &Self::Object, cx: &Context) -> Vec<FieldError> {
        Vec::new()
    }

    /// Checks a write to the status subresource, in place of the two checks above.
    fn validate_status(new: &Self::Object, old: &Self::Object, cx: &Context) -> Vec<FieldError> {
        Vec::new()
    }

    /// Checks the rules that tags declare, such as `grows` and `min`, on every write. `old` is `None` on create.
    ///
    /// A value that `old` has already may stay, although it breaks a rule. `immutable` is checked by
    /// [`validate_update`](Self::validate_update) and [`validate_status`](Self::validate_status).
    fn check_rules(new: &Self::Object, old: Option<&Self::Object>) -> Vec<FieldError> {
        Vec::new()
    }

    /// The errors of `immutable` alone, for holding a write to the rules of a version whose hooks do not run.
    #[doc(hidden)]
    fn check_immutable(new: &Self::Object, old: &Self::Object) -> Vec<FieldError> {
        Vec::new()
    }

    /// A copy of the object, if its type can be cloned.
    #[doc(hidden)]
    fn duplicate(object: &Self::Object) -> Option<Self::Object> {
        None
    }

    /// Whether two prepared objects differ in nothing but metadata. By hand, the generation is all that tells.
    #[doc(hidden)]
    fn same_but_for_metadata(a: &Self::Object, b: &Self::Object) -> bool {
        Self::object_meta(a).generation == Self::object_meta(b).generation
    }

    /// Advice for the writer of a valid object. `old` is `None` on create.
    fn warnings(new: &Self::Object, old: Option<&Self::Object>, cx: &Context) -> Vec<String> {
        Vec::new()
    }

    /// Puts a valid object into the form in which it is stored.
    fn canonicalize(object: &mut Self::Object) {}

    /// The seconds that an object gets to shut down, given those that a delete asks for. `None` deletes at once.
    fn grace_period(object: &Self::Object, requested: Option<i64>) -> Option<i64> {
        None
    }

    /// Why the generation rises: the tracked leaves that differ, ordered by path. Call it after
    /// [`prepare_for_update`](PrepareForUpdate::prepare_for_update), which may drop some of what the client changed.
    ///
    /// For a derived strategy the list is empty exactly when the generation stays. A hand-written one explains
    /// nothing unless it overrides this.
    fn changes(new: &Self::Object, old: &Self::Object) -> Vec<Change> {
        Vec::new()
    }

    /// Adjusts a write to the status subresource, once the status is taken and gated fields are dropped.
    fn prepare_for_status(new: &mut Self::Object, old: &Self::Object, cx: &Context) {}

    /// Exchanges the statuses of two objects, which is how [`StatusOf`](crate::StatusOf) takes one from a request.
    fn swap_status(a: &mut Self::Object, b: &mut Self::Object) {
        DEFAULT_SWAP_RAN.set(true);
    }

    /// Removes the fields whose gate is off and that `old` does not use. Part of each `prepare` step.
    fn drop_gated(new: &mut Self::Object, old: Option<&Self::Object>, cx: &Context) -> Vec<Dropped> {
        Vec::new()
    }
}
