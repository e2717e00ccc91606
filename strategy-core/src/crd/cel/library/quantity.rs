//! `quantity` and its arithmetic.

use kube_cel::cel::extractors::This;
use kube_cel::cel::objects::Opaque;
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use super::values::{CelString, unwrap, wrap};
use crate::equality::quantity::{Amount, NANO};

#[derive(Clone, Copy, Debug, Eq)]
pub(super) struct Quantity {
    pub(super) amount: Amount,
    /// Kubernetes counts in units of ten to this power, which follows from the spelling. It takes a count of fractions
    /// for no integer, so `1000m` and `1.5Gi` are none.
    unit: i64,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.amount == other.amount
    }
}

impl Opaque for Quantity {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

impl Quantity {
    fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &unsigned[..unsigned.len() - suffix.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = whole.trim_start_matches('0').len().max(1) + fraction.len();
        let one = Amount::parse(format!("1{suffix}"))?;
        // What may not fit 64 bits, by a rough count, is counted in the smallest unit.
        let unit = match suffix.strip_suffix('i') {
            Some(letter) => (fraction.is_empty() && digits + 3 * "KMGTPE".find(letter)? < 12).then_some(0),
            None => (digits <= 18).then(|| one.exponent - fraction.len() as i64),
        };
        Some(Self { amount: Amount::parse_as_cel(text)?, unit: unit.unwrap_or(NANO).max(NANO) })
    }

    /// The value in units of ten to the `power`, if that is a whole number that fits.
    fn count(self, power: i64) -> Option<i128> {
        let Amount { negative, digits, exponent } = self.amount;
        let factor = if digits == 0 { 0 } else { 10_i128.checked_pow((exponent - power).try_into().ok()?)? };
        i128::try_from(digits).ok()?.checked_mul(if negative { -factor } else { factor })
    }

    fn integer(self) -> Option<i64> {
        self.count(0).filter(|_| self.unit >= 0)?.try_into().ok()
    }

    /// The count and the unit are rounded apart, so `700m` is not quite 0.7.
    fn float(self) -> f64 {
        let Amount { negative, digits, exponent } = self.amount;
        let scaled = |digits: u128, power: i64| format!("{digits}e{power}").parse().unwrap_or(f64::NAN);
        scaled(digits, exponent - self.unit) * scaled(1, self.unit) * if negative { -1.0 } else { 1.0 }
    }

    fn plus(self, other: Self, sign: i128) -> Option<Self> {
        let power = self.amount.exponent.min(other.amount.exponent);
        let sum = self.count(power)?.checked_add(sign * other.count(power)?)?;
        let unit = [self, other].iter().filter(|term| term.amount.digits != 0).map(|term| term.unit).min();
        Some(Self { amount: Amount::parse(format!("{sum}e{power}"))?, unit: unit.unwrap_or(self.unit) })
    }
}

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("isQuantity", |text: CelString| Quantity::parse(&text).is_some());
    library.add_function("quantity", |text: CelString| {
        Quantity::parse(&text)
            .map(wrap)
            .ok_or_else(|| ExecutionError::function_error("quantity", "the text is no quantity"))
    });
    let mut add = |name, get: fn(Quantity) -> ResolveResult| {
        library.add_function(name, move |This(quantity): This<Value>| get(*unwrap(&quantity)?));
    };
    add("asApproximateFloat", |it| Ok(it.float().into()));
    add("asInteger", |it| {
        it.integer()
            .map(Value::Int)
            .ok_or_else(|| ExecutionError::function_error("asInteger", "cannot convert value to integer"))
    });
    add("isInteger", |it| Ok(it.integer().is_some().into()));
    add("sign", |it| Ok(Value::Int(if it.amount.negative { -1 } else { (it.amount.digits != 0).into() })));
    for (name, sign) in [("add", 1), ("sub", -1)] {
        library.add_function(name, move |This(left): This<Value>, right: Value| {
            let right = match right {
                Value::Int(number) => Amount::parse(number.to_string()).map(|amount| Quantity { amount, unit: 0 }),
                other => Some(*unwrap(&other)?),
            };
            let left = unwrap::<Quantity>(&left)?;
            let sum = right.and_then(|right| left.plus(right, sign));
            sum.map(wrap).ok_or_else(|| ExecutionError::function_error(name, "the result has too many digits"))
        });
    }
}
