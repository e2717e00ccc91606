//! The README and the manual, so that their code is compiled and run.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    attributes: "docs/attributes.md",
    etcd: "docs/etcd.md",
}
