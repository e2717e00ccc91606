//! The README and the manual, so that their code is compiled and run.

macro_rules! pages {
    ($($(#[$condition:meta])? $name:ident: $path:literal,)*) => {$(
        $(#[$condition])?
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    access: "docs/access.md",
    apply: "docs/apply.md",
    attributes: "docs/attributes.md",
    built_in_kinds: "docs/built-in-kinds.md",
    crd_rules: "docs/crd-rules.md",
    #[cfg(feature = "etcd")]
    etcd: "docs/etcd.md",
    exploration: "docs/exploration.md",
    limits: "docs/limits.md",
    real_clusters: "docs/real-clusters.md",
    server: "docs/server.md",
    testing: "docs/testing.md",
    upgrade_check: "docs/upgrade-check.md",
    versions: "docs/versions.md",
    workloads: "docs/workloads.md",
}
