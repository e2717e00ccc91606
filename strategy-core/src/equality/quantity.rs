//! The value behind the text of a Kubernetes quantity.

use std::cmp::Ordering;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Kubernetes rounds anything finer away from zero.
pub(crate) const NANO: i64 = -9;

/// Compares two quantities by their values. `None` if either is malformed, or has more than 38 significant digits.
///
/// ```
/// use std::cmp::Ordering;
/// use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
/// use strategy_core::compare_quantities;
///
/// let compare = |a: &str, b: &str| compare_quantities(&Quantity(a.into()), &Quantity(b.into()));
/// assert_eq!(compare("1Gi", "1024Mi"), Some(Ordering::Equal));
/// assert_eq!(compare("900m", "1"), Some(Ordering::Less));
/// assert_eq!(compare("1GB", "1Gi"), None);
/// ```
#[must_use]
pub fn compare_quantities(a: &Quantity, b: &Quantity) -> Option<Ordering> {
    Some(Amount::parse(&a.0)?.cmp(&Amount::parse(&b.0)?))
}

/// `digits` times ten to the `exponent`, with no trailing zero in `digits`, so that each value has one form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Amount {
    pub(crate) negative: bool,
    pub(crate) digits: u128,
    pub(crate) exponent: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Suffix {
    Decimal(i64),
    Exponent(i64),
    /// A power of 1024.
    Binary(usize),
}

impl Suffix {
    #[inline]
    fn parse(text: &[u8]) -> Option<Self> {
        let starts_with = |letter: &u8, suffix: &str| suffix.as_bytes().first() == Some(letter);
        match text {
            [] => Some(Self::Decimal(0)),
            [letter] => {
                let step = DECIMAL_SUFFIXES.iter().position(|suffix| starts_with(letter, suffix))?;
                Some(Self::Decimal(NANO + 3 * step as i64))
            }
            [letter, b'i'] => BINARY_SUFFIXES.iter().position(|suffix| starts_with(letter, suffix)).map(Self::Binary),
            [b'e' | b'E', power @ ..] => Some(Self::Exponent(str::from_utf8(power).ok()?.parse::<i32>().ok()?.into())),
            _ => None,
        }
    }
}

struct Spelling<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    suffix: Suffix,
}

fn split_while(text: &[u8], matches: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| matches(byte)).count())
}

fn without_last_zeros(mut digits: &[u8]) -> &[u8] {
    while let [rest @ .., b'0'] = digits {
        digits = rest;
    }
    digits
}

/// The number that `digits` makes when it is written after `number`.
fn extended(number: u128, digits: &[u8]) -> Option<u128> {
    let append = |number: u128, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
    digits.iter().try_fold(number, append)
}

impl<'a> Spelling<'a> {
    fn parse(text: &'a [u8]) -> Option<Self> {
        let unsigned = if let [b'+' | b'-', rest @ ..] = text { rest } else { text };
        let (whole, rest) = split_while(unsigned, u8::is_ascii_digit);
        let (fraction, rest) =
            rest.strip_prefix(b".").map_or((&[][..], rest), |rest| split_while(rest, u8::is_ascii_digit));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let (_, whole) = split_while(whole, |digit| *digit == b'0');
        Some(Self { negative: text.starts_with(b"-"), whole, fraction, suffix: Suffix::parse(rest)? })
    }

    fn amount(&self) -> Option<Amount> {
        let fraction = without_last_zeros(self.fraction);
        let whole = if fraction.is_empty() { without_last_zeros(self.whole) } else { self.whole };
        let mut exponent = i64::try_from(self.whole.len() - whole.len()).ok()? - i64::try_from(fraction.len()).ok()?;
        let mut digits = extended(extended(0, whole)?, fraction)?;
        match self.suffix {
            Suffix::Decimal(shift) | Suffix::Exponent(shift) => exponent += shift,
            Suffix::Binary(power) => digits = digits.checked_mul(1 << (10 * power))?,
        }
        if exponent < NANO {
            digits = power_of_ten(NANO - exponent).map_or(digits.min(1), |unit| digits.div_ceil(unit));
            exponent = NANO;
        }
        let mut size = Amount::new(digits, exponent);
        // Kubernetes caps a binary quantity at the largest `i64`.
        let largest = Amount { negative: false, digits: i64::MAX.unsigned_abs().into(), exponent: 0 };
        if matches!(self.suffix, Suffix::Binary(_)) && (digits > largest.digits || exponent > 0) {
            size = size.min(largest);
        }
        Some(Amount { negative: self.negative && digits != 0, ..size })
    }
}

fn power_of_ten(exponent: i64) -> Option<u128> {
    10_u128.checked_pow(exponent.try_into().ok()?)
}

impl Amount {
    fn new(mut digits: u128, mut exponent: i64) -> Self {
        while digits != 0 && digits.is_multiple_of(10) {
            digits /= 10;
            exponent += 1;
        }
        Self { negative: false, digits, exponent: if digits == 0 { 0 } else { exponent } }
    }

    /// `None` for text that is no quantity, or that has more than 38 significant digits.
    pub(crate) fn parse(text: impl AsRef<[u8]>) -> Option<Self> {
        let text = text.as_ref();
        Self::parse_short(text).or_else(|| Spelling::parse(text.trim_ascii())?.amount())
    }

    /// As CEL's `quantity` reads text: it takes no white space, and a suffix alone, such as `Gi`, for zero.
    pub(crate) fn parse_as_cel(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let is_bare = match Suffix::parse(unsigned.strip_prefix('.').unwrap_or(unsigned).as_bytes()) {
            Some(Suffix::Binary(power)) => power <= 4,
            other => other.is_some(),
        };
        let is_tight = !text.is_empty() && !text.contains(char::is_whitespace);
        Self::parse(if is_bare { "0" } else { text }).filter(|_| is_tight)
    }

    /// The usual few digits and a suffix, which need no rounding, cap or wide arithmetic.
    fn parse_short(text: &[u8]) -> Option<Self> {
        let (digits, suffix) = split_while(text, u8::is_ascii_digit);
        let number =
            (1..=6).contains(&digits.len()).then(|| digits.iter().fold(0, |n: u64, d| n * 10 + u64::from(d - b'0')));
        let (mut digits, mut exponent) = match (number.filter(|number| *number != 0)?, Suffix::parse(suffix)?) {
            (number, Suffix::Decimal(exponent)) => (number, exponent),
            (number, Suffix::Binary(power @ ..=4)) => (number << (10 * power), 0),
            _ => return None,
        };
        while digits.is_multiple_of(10) {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Some(Self { negative: false, digits: digits.into(), exponent })
    }

    /// The size in units of ten to the `exponent`, if that is a whole number that fits.
    fn scaled_to(self, exponent: i64) -> Option<u128> {
        if self.digits == 0 { Some(0) } else { self.digits.checked_mul(power_of_ten(self.exponent - exponent)?) }
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        let unit = self.exponent.min(other.exponent);
        let size = |amount: &Self| amount.scaled_to(unit).map_or((true, 0), |size| (false, size));
        let by_size = size(self).cmp(&size(other));
        other.negative.cmp(&self.negative).then(if self.negative { by_size.reverse() } else { by_size })
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The text that an API server stores for a quantity of a built-in kind: `1024Mi` becomes `1Gi`.
#[cfg(any(feature = "builtin", feature = "server"))]
pub(crate) fn canonical(text: &str) -> Option<String> {
    let text = text.trim_ascii();
    let spelling = Spelling::parse(text.as_bytes())?;
    let amount = spelling.amount()?;
    if is_stored_as_written(&spelling) {
        return Some(text.to_owned());
    }
    if amount.digits == 0 {
        return Some("0".to_owned());
    }
    let sign = if amount.negative { "-" } else { "" };
    if let (Suffix::Binary(_), Some(whole @ 1024..)) = (spelling.suffix, amount.scaled_to(0)) {
        let power = (whole.trailing_zeros() / 10).min(6);
        return Some(format!("{sign}{}{}", whole >> (10 * power), BINARY_SUFFIXES[power as usize]));
    }
    let exponent = amount.exponent - amount.exponent.rem_euclid(3);
    let number = format!("{sign}{}{}", amount.digits, "0".repeat((amount.exponent - exponent).try_into().ok()?));
    let suffix = DECIMAL_SUFFIXES.get(usize::try_from((exponent - NANO) / 3).ok()?);
    Some(match suffix.filter(|_| exponent == 0 || !matches!(spelling.suffix, Suffix::Exponent(_))) {
        Some(suffix) => number + suffix,
        None => format!("{number}e{exponent}"),
    })
}

/// Kubernetes leaves short text alone when a rough test takes it for canonical, so `1.500` and `+1` survive.
#[cfg(any(feature = "builtin", feature = "server"))]
fn is_stored_as_written(Spelling { whole, fraction, suffix, .. }: &Spelling) -> bool {
    match *suffix {
        Suffix::Binary(power) => {
            fraction.is_empty() && whole.len() + 3 * power < 15 && extended(0, whole).is_some_and(|n| n % 8 != 0)
        }
        Suffix::Decimal(shift) | Suffix::Exponent(shift) => {
            let digits = [*whole, *fraction].concat();
            let exponent = shift.saturating_sub_unsigned(fraction.len() as u64);
            !whole.is_empty()
                && digits.len() <= 18
                && exponent >= NANO
                && exponent % 3 == 0
                && !digits.ends_with(b"000")
        }
    }
}
