//! `url` and what it can be asked.

use std::collections::HashMap;

use kube_cel::cel::extractors::This;
use kube_cel::cel::objects::Opaque;
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use super::values::{CelString, unwrap, wrap};
use crate::crd::url::Url;

impl Opaque for Url {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.URL"
    }
}

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("isURL", |text: CelString| Url::of_request(&text).is_some());
    library.add_function("url", |text: CelString| {
        let url = Url::of_link(&text).map(wrap);
        url.ok_or_else(|| ExecutionError::function_error("url", "the text is no absolute URL or absolute path"))
    });
    let mut add = |name, get: fn(&Url) -> Value| {
        library.add_function(name, move |This(url): This<Value>| -> ResolveResult { unwrap(&url).map(get) });
    };
    add("getScheme", |url| url.scheme.as_str().into());
    add("getHost", |url| url.host.as_deref().unwrap_or_default().into());
    add("getHostname", |url| url.hostname_and_port().0.into());
    add("getPort", |url| url.hostname_and_port().1.into());
    add("getEscapedPath", |url| url.escaped_path.as_str().into());
    add("getQuery", query);
}

fn query(url: &Url) -> Value {
    let mut values = HashMap::<_, Vec<_>>::new();
    for (name, value) in url.parameters() {
        values.entry(name).or_default().push(value);
    }
    values.into()
}
