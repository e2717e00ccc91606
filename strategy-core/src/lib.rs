//! Declare how a Kubernetes resource behaves on create and update, with [`#[derive(Strategy)]`](derive@Strategy).
//!
//! A real cluster runs no Rust strategy for a CRD: it raises the generation on any change outside metadata and status.
//! The features put a declaration to use. With none of them, this crate pulls in no async runtime, HTTP or TLS.
//!
//! | Feature | Modules | For |
//! | --- | --- | --- |
//! | `kube` | `kube` | A real cluster: watch predicate, fingerprint, CEL rules, admission webhook |
//! | `fake` | `fake` | Controller tests, on a cluster inside the test's process |
//! | `kube` and `fake` | `upgrade` | A test that new types do not break the CRD that was released |
//! | `server`, `etcd` | `server`, `registry`, `storage` | An API server of your own, which does run the strategy |
//! | `builtin` | `builtin` | The strategies of Kubernetes' own kinds |
//! | `apply` | `apply`, `schema` | Field ownership and server-side apply, without a server |
//! | `manifest` | `manifest` | Reading YAML and JSON files as kubectl does |

#![warn(missing_docs)]

extern crate self as strategy_core;

#[cfg(feature = "apply")]
pub mod apply;
#[cfg(feature = "builtin")]
pub mod builtin;
#[cfg(any(feature = "kube", feature = "server"))]
mod cel_cost;
#[cfg(any(feature = "kube", feature = "server"))]
mod cel_name;
#[cfg(feature = "server")]
mod condition;
#[cfg(any(feature = "kube", feature = "server"))]
mod conversion;
#[cfg(feature = "server")]
mod crd;
#[cfg(any(feature = "kube", feature = "server"))]
mod crypto;
#[doc(hidden)]
pub mod derived;
mod equality;
#[cfg(feature = "fake")]
pub mod fake;
#[cfg(any(feature = "builtin", feature = "server"))]
mod go_types;
#[cfg(feature = "apply")]
mod json;
#[cfg(feature = "kube")]
pub mod kube;
#[cfg(any(feature = "builtin", feature = "server"))]
mod labels;
mod lifecycle;
pub mod limits;
#[cfg(feature = "manifest")]
pub mod manifest;
mod order;
#[cfg(any(feature = "kube", feature = "server"))]
mod overlay;
#[cfg(feature = "server")]
mod patch;
mod path;
#[cfg(any(feature = "builtin", feature = "server"))]
mod place;
#[cfg(feature = "server")]
pub mod registry;
mod rules;
#[cfg(feature = "apply")]
pub mod schema;
#[cfg(feature = "server")]
pub mod server;
#[cfg(feature = "server")]
pub mod storage;
mod strategy;
#[cfg(all(feature = "kube", feature = "server"))]
pub mod upgrade;

#[doc(inline)]
pub use derived::Tracked;
pub use equality::{Change, compare_quantities};
pub use lifecycle::{Deletion, Error, before_create, before_delete, before_update};
pub use path::FieldPath;
pub use strategy::{
    Context, Dropped, FieldError, FieldErrorKind, Gate, GateError, PrepareForCreate, PrepareForUpdate, StatusOf,
    StatusRules, Strategy, Target,
};

///
/// ```
/// use k8s_openapi::apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta};
/// use strategy_core::prelude::*;
///
/// #[derive(Strategy, Clone, Default)]
/// struct Volume {
///     metadata: ObjectMeta,
///     #[generation(tracks)]
///     size: Quantity,
///     description: String,
/// }
///
/// let cx = Context::default();
/// let mut old = Volume { size: Quantity("1Gi".into()), ..Volume::default() };
/// Volume::prepare_for_create(&mut old, &cx);
///
/// let mut new = Volume { size: Quantity("1024Mi".into()), description: "Logs".into(), ..old.clone() };
/// Volume::prepare_for_update(&mut new, &old, &cx);
/// assert_eq!(new.metadata.generation, Some(1));
///
/// new.size = Quantity("2Gi".into());
/// Volume::prepare_for_update(&mut new, &old, &cx);
/// assert_eq!(new.metadata.generation, Some(2));
/// ```
///
/// A path is Rust field names, `[..]` and `["key"]`: `spec.containers[..].resources.limits["cpu"]`. On a root it
/// starts at the root object, and on a part at the part. On a field it continues from that field, and may be left out.
///
/// | Option | Meaning |
/// | --- | --- |
/// | `#[generation(tracks(PATHS))]` | Exactly these raise the generation. `..` is the default: all but metadata and status |
/// | `#[generation(ignores(PATHS))]` | These do not |
/// | `#[generation(exact)]` | `1Gi` differs from `1024Mi`, and an empty list from an absent one |
/// | `#[generation(none)]`, `constant`, `starts_unset` | No generation; always 1; unset on create, yet raised later |
/// | `#[strategy(immutable(PATHS))]` | An update may not change these |
/// | `#[strategy(set_once(PATHS))]`, `grows`, `append_only` | Once set, these may not change; not shrink; not lose an item |
/// | `#[strategy(min = X)]`, `max = X` | The field lies within a number, a quantity in quotes or a sibling field |
/// | `#[strategy(one_of(PATHS))]`, `at_most_one_of`, `at_least_one_of` | That many of these are set |
/// | `#[strategy(requires(PATHS))]` | If the field is set, these siblings are too |
/// | `#[strategy(message = "..")]` | The text of the rules in the same attribute |
/// | `#[strategy(key(FIELDS))]` | The items of the list pair by these fields, which are unique, and their order means nothing |
/// | `#[strategy(part)]`, `opaque` | The tags of a type parameter or of an embedded spec hold in this field; no tags inside it do |
/// | `#[strategy(gate(GATE, PATHS))]` | These are dropped while the [`Gate`] is off, unless the stored object uses it |
/// | `#[strategy(status(PATH))]` | Names the status, unless kube does or the field is called `status` |
/// | `#[strategy(remote = Type)]` | The strategy is for a type from another crate |
/// | `#[strategy(cluster_scoped)]`, `create_on_update`, `unconditional_update` | Set the constants of [`trait@Strategy`] |
/// | `#[strategy(keep_status(create, update))]`, `status_writes(PATHS)` | Set the [`StatusRules`] |
/// | `#[strategy(validate = function)]` | Your function for this or another method of [`trait@Strategy`] that judges or adjusts an object |
/// | `#[strategy(prepare_for_create = function)]`, `prepare_for_update` | Your function, run before the generation is set |
/// | `#[strategy(crate = path)]` | The path of this crate, if you renamed it |
///
/// `docs/attributes.md`, in the repository, is the full reference.
pub use strategy_derive::Strategy;

/// All that a declaration and its hooks need.
pub mod prelude {
    pub use crate::{
        Context, Dropped, FieldError, FieldPath, Gate, PrepareForCreate, PrepareForUpdate, StatusOf, Strategy, Target,
        Tracked,
    };
}
