//! A place in an object, at which errors are reported. Its path is spelled out only when there is one.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Serialize;
use serde_json::Value;

use super::forms::{legacy_ip, port_name};
use crate::equality::rewrite;
use crate::lifecycle::FieldErrors;
use crate::lifecycle::metadata::{validate_annotations, validate_labels};
use crate::place::Place;
use crate::{Context, FieldError, FieldErrorKind, FieldPath};

/// Says what is wrong with a name.
pub(super) type NameForm = fn(&str) -> Result<(), String>;

#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    errors: &'a RefCell<FieldErrors>,
    place: Place<'a>,
    cx: &'a Context,
}

/// Collects what `checks` reports, starting from the root of the object.
pub(crate) fn report(checks: impl FnOnce(At<'_>)) -> Vec<FieldError> {
    report_in(&Context::default(), checks)
}

/// As `report`, for checks that ask about the circumstances of the write.
pub(super) fn report_in(cx: &Context, checks: impl FnOnce(At<'_>)) -> Vec<FieldError> {
    let errors = RefCell::default();
    checks(At { errors: &errors, cx, place: Place::Root });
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
        Self { place: Place::Field(&self.place, name), ..*self }
    }

    pub fn item(&'a self, name: &'a str, index: usize) -> Self {
        Self { place: Place::IndexOf(&self.place, name, index), ..*self }
    }

    pub fn entry(&'a self, name: &'a str, key: &'a str) -> Self {
        Self { place: Place::KeyOf(&self.place, name, key), ..*self }
    }

    pub fn items<'t, T>(&'a self, name: &'a str, items: &'t [T]) -> impl Iterator<Item = (Self, &'t T)> {
        items.iter().enumerate().map(move |(index, item)| (self.item(name, index), item))
    }

    pub fn path(&self) -> FieldPath {
        self.place.path()
    }

    pub fn cx(&self) -> &'a Context {
        self.cx
    }

    /// What a server was sent here, with its defaults, and null for nothing. `None` without a server.
    pub fn sent(&self) -> Option<&'a Value> {
        Some(self.place.find(self.cx.sent()?))
    }

    pub fn push(&self, error: FieldError) {
        self.errors.borrow_mut().push(error);
    }

    /// Returns whether `checks` reported nothing.
    pub fn passes(&self, checks: impl FnOnce()) -> bool {
        let before = self.errors.borrow().count();
        checks();
        self.errors.borrow().count() == before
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

    pub fn form(&self, text: &str, form: NameForm) {
        if let Err(why) = form(text) {
            self.invalid(text, &why);
        }
    }

    pub fn required_form(&self, text: &str, form: NameForm) {
        if self.non_empty(text) {
            self.form(text, form);
        }
    }

    pub fn optional_form(&self, text: &str, form: NameForm) {
        if !text.is_empty() {
            self.form(text, form);
        }
    }

    /// For a field in which Go tells an empty text from none.
    pub fn given_form(&self, text: &Option<String>, form: NameForm) {
        text.iter().for_each(|text| self.form(text, form));
    }

    /// Only a well-formed name counts as a repetition.
    pub fn unique_form<'t>(&self, text: &'t str, form: NameForm, seen: &mut HashSet<&'t str>) {
        match form(text) {
            Ok(()) => self.unique(text, seen),
            Err(why) => self.invalid(text, &why),
        }
    }

    pub fn required_one_of(&self, value: &str, supported: &[&str]) {
        if self.non_empty(value) {
            self.one_of(Some(value), supported);
        }
    }

    /// Returns whether a text is there that k8s-openapi reads as empty when it is not.
    pub fn is_sent(&self, text: &str) -> bool {
        self.require(!text.is_empty() || self.sent().is_some_and(Value::is_string), "")
    }

    pub fn found(&self, found: bool, name: &str, detail: &str) {
        if !found {
            self.push(FieldError::new(FieldErrorKind::NotFound, self.path(), detail).with_value(name));
        }
    }

    pub fn duplicate(&self, value: impl Serialize) {
        self.push(FieldError::duplicate(self.path(), value));
    }

    pub fn one_of(&self, value: Option<&str>, supported: &[&str]) {
        if let Some(value) = value.filter(|value| !supported.contains(value)) {
            self.push(FieldError::not_supported(self.path(), value, supported));
        }
    }

    pub fn protocol(&self, protocol: &Option<String>) {
        self.one_of(protocol.as_deref(), &["SCTP", "TCP", "UDP"]);
    }

    pub fn unique<'t, T: Eq + Hash + Serialize + ?Sized>(&self, value: &'t T, seen: &mut HashSet<&'t T>) {
        if !seen.insert(value) {
            self.duplicate(value);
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

    /// Returns the number, whether it counts pods or per cent. Text that is no number counts as zero.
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
                percent.or(text.parse().ok()).or(Some(0))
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

    pub fn annotations(&self, annotations: &Option<BTreeMap<String, String>>) {
        if let Some(annotations) = annotations {
            self.run(|path, errors| validate_annotations(path, annotations, errors));
        }
    }

    pub fn labels(&self, labels: &Option<BTreeMap<String, String>>) {
        if let Some(labels) = labels {
            self.run(|path, errors| validate_labels(path, labels, errors));
        }
    }
}
