//! The forms of text that several kinds share. Each check says what is wrong.

use std::net::IpAddr;

use crate::strategy::names;

/// Reads an address as the older fields do: IPv4 may have leading zeros, or be mapped into IPv6.
pub(crate) fn legacy_ip(text: &str) -> Option<IpAddr> {
    let octet = |digits: &str| digits.parse::<u8>().ok().filter(|_| !digits.starts_with('+'));
    let padded = || <[u8; 4]>::try_from(text.split('.').map(octet).collect::<Option<Vec<_>>>()?).ok();
    text.parse().ok().or_else(|| padded().map(IpAddr::from)).map(|address: IpAddr| address.to_canonical())
}

/// A range of addresses. IPv4 is held as it is mapped into IPv6.
#[derive(Clone, Copy)]
pub(super) struct Cidr {
    address: u128,
    prefix: u32,
}

impl Cidr {
    pub fn parse(text: &str) -> Option<Self> {
        let (address, bits) = text.split_once('/').filter(|(_, bits)| !bits.starts_with('+'))?;
        let prefix = u32::from(bits.parse::<u8>().ok()?) + if address.contains(':') { 0 } else { 96 };
        let address = match legacy_ip(address)? {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        (prefix <= 128).then(|| Self { address: address.to_bits(), prefix })
    }

    pub fn is_strictly_within(self, outer: Self) -> bool {
        self.prefix > outer.prefix && (self.address ^ outer.address).leading_zeros() >= outer.prefix
    }
}

pub(super) fn cidr(text: &str) -> Result<(), String> {
    Cidr::parse(text).map(drop).ok_or_else(|| "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)".into())
}

/// An IANA service name.
pub(super) fn port_name(name: &str) -> Result<(), String> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    if name.len() > 15 {
        Err("must be no more than 15 characters".into())
    } else if !name.split('-').all(is_word) || !name.bytes().any(|byte| byte.is_ascii_lowercase()) {
        Err("must be a-z, 0-9 and single inner hyphens, with at least one letter".into())
    } else {
        Ok(())
    }
}

/// The name of a controller.
pub(super) fn domain_prefixed_path(text: &str) -> Result<(), String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
    match text.split_once('/') {
        Some((domain, path)) if !path.is_empty() && path.bytes().all(is_allowed) => names::dns_subdomain(domain),
        _ => Err(r#"must be a domain-prefixed path (such as "acme.io/foo")"#.into()),
    }
}
