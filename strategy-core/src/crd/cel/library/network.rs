//! Reads networks, for kube-cel's functions on them. Its own parser takes leading zeros, and not every IPv6 address.

use std::net::IpAddr;

use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use super::stock::stock;
use super::values::CelString;

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("cidr", read);
    library.add_function("isCIDR", |text: CelString| read(text).is_ok());
    library.add_function("containsCIDR", |This(outer): This<Value>, inner: Value| {
        stock("containsCIDR", Some(outer), if let Value::String(text) = inner { read(text)? } else { inner })
    });
}

fn read(text: CelString) -> ResolveResult {
    let plain = text.split_once('/').and_then(|(address, length)| {
        let bits = length.parse::<u8>().ok().filter(|bits| bits.to_string() == length)?;
        Some(format!("{}/{bits}", address.parse::<IpAddr>().ok()?))
    });
    let plain = plain.ok_or_else(|| ExecutionError::function_error("cidr", "the text is no network address"))?;
    stock("cidr", None, plain.into())
}
