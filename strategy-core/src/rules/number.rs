//! The numbers and quantities that rules put in order.

use std::cmp::Ordering;

use serde_json::Value;

use super::Content;
use crate::equality::quantity::Amount;

/// The most characters of a quantity under a rule. Without a bound, CEL's estimate of reading one is too high for a list.
pub(crate) const QUANTITY_LENGTH: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Measure {
    Whole(i128),
    Fraction(f64),
    Amount(Amount),
}

impl Measure {
    pub(super) fn of(value: &Value, content: Content) -> Option<Self> {
        value.as_str().map_or_else(|| Self::parse(&value.to_string(), content), |text| Self::parse(text, content))
    }

    pub(super) fn parse(text: &str, content: Content) -> Option<Self> {
        if content == Content::Quantity {
            return Amount::parse_as_cel(text).map(Self::Amount);
        }
        text.parse().map(Self::Whole).ok().or_else(|| text.parse().map(Self::Fraction).ok())
    }

    pub(super) fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Some(a.cmp(&b)),
            (Self::Amount(a), Self::Amount(b)) => Some(a.cmp(&b)),
            (Self::Whole(a), Self::Fraction(b)) => (a as f64).partial_cmp(&b),
            (Self::Fraction(a), Self::Whole(b)) => a.partial_cmp(&(b as f64)),
            (Self::Fraction(a), Self::Fraction(b)) => a.partial_cmp(&b),
            (Self::Amount(_), _) | (_, Self::Amount(_)) => None,
        }
    }
}
