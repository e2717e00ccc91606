//! A place in an object, at which errors are reported. Its path is spelled out only when there is one.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::ops::RangeInclusive;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Serialize;

use crate::equality::rewrite;
use crate::lifecycle::FieldErrors;
use crate::lifecycle::metadata::validate_labels;
use crate::place::Place;
use crate::{FieldError, FieldErrorKind, FieldPath};

/// Says what is wrong with a name.
pub(super) type Form = fn(&str) -> Result<(), String>;

#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    errors: &'a RefCell<FieldErrors>,
    place: Place<'a>,
}

/// Collects what `checks` reports, starting from the root of the object.
pub(crate) fn report(checks: impl FnOnce(At<'_>)) -> Vec<FieldError> {
    let errors = RefCell::default();
    checks(At { errors: &errors, place: Place::Root });
    errors.into_inner().into()
}

/// Go does not tell an absent list from an empty one.
pub(crate) fn list<T>(items: &Option<Vec<T>>) -> &[T] {
    items.as_deref().unwrap_or_default()
}

/// Nor an absent string from an empty one.
pub(crate) fn text(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}

impl<'a> At<'a> {
    pub fn field(&'a self, name: &'a str) -> Self {
        Self { errors: self.errors, place: Place::Field(&self.place, name) }
    }

    pub fn item(&'a self, name: &'a str, index: usize) -> Self {
        Self { errors: self.errors, place: Place::IndexOf(&self.place, name, index) }
    }

    pub fn entry(&'a self, name: &'a str, key: &'a str) -> Self {
        Self { errors: self.errors, place: Place::KeyOf(&self.place, name, key) }
    }

    pub fn items<'t, T>(&'a self, name: &'a str, items: &'t [T]) -> impl Iterator<Item = (Self, &'t T)> {
        items.iter().enumerate().map(move |(index, item)| (self.item(name, index), item))
    }

    pub fn path(&self) -> FieldPath {
        self.place.path()
    }

    pub fn push(&self, error: FieldError) {
        self.errors.borrow_mut().push(error);
    }

    pub fn error_count(&self) -> usize {
        self.errors.borrow().count()
    }

    /// For a check that is shared with the rest of the crate.
    pub fn run(&self, check: impl FnOnce(&str, &mut Vec<FieldError>)) {
        let mut found = Vec::new();
        check(self.path().as_str(), &mut found);
        self.errors.borrow_mut().extend(found);
    }

    pub fn error(&self, kind: FieldErrorKind, detail: &str) {
        self.errors.borrow_mut().push_with(|| FieldError::new(kind, self.path(), detail));
    }

    pub fn invalid(&self, value: impl Serialize, detail: &str) {
        self.errors.borrow_mut().push_with(|| {
            let mut json = serde_json::Value::Null;
            rewrite(&mut json, &value);
            FieldError::invalid(self.path(), json, detail)
        });
    }

    pub fn ensure(&self, holds: bool, value: impl Serialize, detail: &str) {
        if !holds {
            self.invalid(value, detail);
        }
    }

    pub fn forbid(&self, broken: bool, detail: &str) {
        if broken {
            self.error(FieldErrorKind::Forbidden, detail);
        }
    }

    /// Returns `given`.
    pub fn require(&self, given: bool, detail: &str) -> bool {
        if !given {
            self.error(FieldErrorKind::Required, detail);
        }
        given
    }

    /// Returns whether the text is there.
    pub fn non_empty(&self, text: &str) -> bool {
        self.require(!text.is_empty(), "")
    }

    pub fn form(&self, text: &str, form: Form) {
        if let Err(why) = form(text) {
            self.invalid(text, &why);
        }
    }

    pub fn required_form(&self, text: &str, form: Form) {
        if self.non_empty(text) {
            self.form(text, form);
        }
    }

    pub fn optional_form(&self, text: &str, form: Form) {
        if !text.is_empty() {
            self.form(text, form);
        }
    }

    pub fn one_of(&self, value: Option<&str>, supported: &[&str]) {
        if let Some(value) = value.filter(|value| !supported.contains(value)) {
            self.push(FieldError::not_supported(self.path(), value, supported));
        }
    }

    pub fn protocol(&self, protocol: &Option<String>) {
        self.one_of(protocol.as_deref(), &["SCTP", "TCP", "UDP"]);
    }

    pub fn unique<'t>(&self, name: &'t str, seen: &mut HashSet<&'t str>) {
        if !seen.insert(name) {
            self.push(FieldError::duplicate(self.path(), name));
        }
    }

    pub fn non_negative(&self, number: Option<impl Into<i64>>) {
        if let Some(number @ ..0) = number.map(Into::into) {
            self.invalid(number, "must be greater than or equal to 0");
        }
    }

    pub fn within(&self, number: Option<impl Into<i64>>, range: RangeInclusive<i64>) {
        if let Some(number) = number.map(Into::into).filter(|number| !range.contains(number)) {
            self.invalid(number, &format!("must be between {} and {}, inclusive", range.start(), range.end()));
        }
    }

    /// Of a user or a group.
    pub fn id(&self, id: Option<i64>) {
        self.within(id, 0..=i32::MAX.into());
    }

    pub fn at_most_bytes(&self, length: usize, limit: usize) {
        if length > limit {
            self.error(FieldErrorKind::TooLong, &format!("may not be more than {limit} bytes"));
        }
    }

    /// Returns whether the count is within the limit.
    pub fn at_most_items(&self, count: usize, limit: usize) -> bool {
        if count > limit {
            self.error(FieldErrorKind::TooMany, &format!("must have at most {limit} items"));
        }
        count <= limit
    }

    pub fn port(&self, port: i32) {
        self.within(Some(port), 1..=65_535);
    }

    pub fn port_or_name(&self, port: &IntOrString) {
        match port {
            IntOrString::Int(number) => self.port(*number),
            IntOrString::String(name) => self.form(name, port_name),
        }
    }

    pub fn ip(&self, text: &str) -> Option<IpAddr> {
        let address = legacy_ip(text);
        self.ensure(address.is_some(), text, "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)");
        address
    }

    /// Returns the number, whether it counts pods or per cent.
    pub fn count_or_percent(&self, value: Option<&IntOrString>) -> Option<i32> {
        match value? {
            IntOrString::Int(count) => {
                self.non_negative(Some(*count));
                Some(*count)
            }
            IntOrString::String(text) => {
                let digits = text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
                let percent = digits.and_then(|digits| digits.parse().ok());
                self.ensure(percent.is_some(), text, "a valid percent string must be a numeric string followed by '%'");
                percent
            }
        }
    }

    /// As `count_or_percent`, for a part of a whole.
    pub fn share(&self, value: Option<&IntOrString>) -> Option<i32> {
        let number = self.count_or_percent(value);
        let over = matches!((value, number), (Some(IntOrString::String(_)), Some(101..)));
        self.ensure(!over, value, "must not be greater than 100%");
        number
    }

    pub fn labels(&self, labels: &Option<BTreeMap<String, String>>) {
        if let Some(labels) = labels {
            self.run(|path, errors| validate_labels(path, labels, errors));
        }
    }
}

/// Reads an address as the older fields do: IPv4 may have leading zeros, or be mapped into IPv6.
pub(crate) fn legacy_ip(text: &str) -> Option<IpAddr> {
    let octet = |digits: &str| digits.parse::<u8>().ok().filter(|_| !digits.starts_with('+'));
    let padded = || <[u8; 4]>::try_from(text.split('.').map(octet).collect::<Option<Vec<_>>>()?).ok();
    text.parse().ok().or_else(|| padded().map(IpAddr::from)).map(|address: IpAddr| address.to_canonical())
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
