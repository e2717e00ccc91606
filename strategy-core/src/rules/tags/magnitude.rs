//! The types that `grows`, `min` and `max` put in order.

use std::marker::PhantomData;
use std::num::NonZero;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::{Reads, RuleTag};
use crate::rules::{Content, Demand, Predicate, QUANTITY_LENGTH};

/// Comes with each rule that reads a quantity. A CRD says it with `maxLength`.
pub(crate) const SHORT_QUANTITY: RuleTag = RuleTag::on_values("maxLength", Reads::Presence, |_, _| Demand {
    holds: Predicate::IsShort(0),
    stays: Some(Predicate::IsShort(0)),
    message: format!("must be a quantity of at most {QUANTITY_LENGTH} characters"),
});

#[diagnostic::on_unimplemented(
    message = "this rule needs a number or a `Quantity`, but the field is `{Self}`",
    label = "only numbers and quantities have an order",
    note = "bound the length of a string or a list with `#[schemars(length(..))]`"
)]
pub trait Magnitude {
    /// What it can be compared with.
    type Scale;
    const CONTENT: Content;
}

pub struct Number;

#[diagnostic::do_not_recommend]
impl Magnitude for Quantity {
    type Scale = Self;
    const CONTENT: Content = Content::Quantity;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Magnitude for $type {
            type Scale = Number;
            const CONTENT: Content = Content::Number;
        }
    )*};
}

macro_rules! integers {
    ($($type:ty),*) => { numbers!($($type, NonZero<$type>),*); };
}

numbers!(f32, f64);
integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

#[diagnostic::on_unimplemented(
    message = "this bound cannot be compared with the field",
    label = "a number's bound is a number without quotes, and a sibling must be a number or a quantity as the field is"
)]
pub trait Bound<Scale> {
    fn constant(&self) -> &'static str;
}

pub struct NumberLiteral(pub &'static str);
pub struct QuantityLiteral(pub &'static str);

#[diagnostic::do_not_recommend]
impl<Scale> Bound<Scale> for NumberLiteral {
    fn constant(&self) -> &'static str {
        self.0
    }
}

#[diagnostic::do_not_recommend]
impl Bound<Quantity> for QuantityLiteral {
    fn constant(&self) -> &'static str {
        self.0
    }
}

/// A sibling field.
#[diagnostic::do_not_recommend]
impl<Scale, T: Magnitude<Scale = Scale> + ?Sized> Bound<Scale> for PhantomData<T> {
    fn constant(&self) -> &'static str {
        ""
    }
}
