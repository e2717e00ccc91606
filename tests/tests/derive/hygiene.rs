//! The derive's output in an unfriendly crate. Clippy checks this file for the lints.

#![deny(clippy::pedantic, clippy::nursery, unused_qualifications, unused_results, unreachable_pub)]

#[allow(dead_code, non_camel_case_types)]
mod shadowed {
    #![no_implicit_prelude]

    use ::k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
    use ::std::option::Option as Maybe;
    use ::strategy_core as renamed;

    struct Option;
    struct Some;
    struct None;
    struct Result;
    struct Ok;
    struct Err;
    struct Vec;
    struct String;
    struct Default;
    struct Context;
    mod core {}
    mod std {}
    mod serde {}
    mod strategy_core {}

    const GATE: renamed::Gate = renamed::Gate::off("Gate");

    #[derive(renamed::Strategy)]
    #[strategy(crate = renamed, validate = check, immutable(metadata.labels["a"]), status_writes(metadata))]
    #[generation(tracks(.., metadata.annotations))]
    pub(super) struct Root {
        pub(super) metadata: ObjectMeta,
        #[strategy(gate(GATE))]
        pub(super) gated: Maybe<f64>,
        pub(super) status: Maybe<u8>,
    }

    const fn check(_: &Root, _: &renamed::Context) -> ::std::vec::Vec<renamed::FieldError> {
        ::std::vec::Vec::new()
    }
}

mod on_a_spec {
    use k8s_openapi::api::core::v1::Container;
    use serde::{Deserialize, Serialize};
    use strategy_core::prelude::*;

    #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Linted", status = "u8")]
    #[allow(unreachable_pub, dead_code)]
    pub struct LintedSpec {
        #[generation(tracks([..].image))]
        #[strategy(immutable([..].name), gate(crate::support::BACKUPS, [..].resources.limits["gpu"]))]
        containers: Vec<Container>,
    }
}

#[test]
fn it_survives_a_renamed_dependency_and_shadowed_names() {
    use crate::support::{Context, ObjectMeta, PrepareForCreate};

    let mut root = shadowed::Root { metadata: ObjectMeta::default(), gated: Some(1.0), status: Some(1) };
    assert_eq!(shadowed::Root::prepare_for_create(&mut root, &Context::default()).len(), 1);
    assert_eq!((root.metadata.generation, root.gated, root.status), (Some(1), None, None));
}
