//! The value behind the text of a Kubernetes quantity.

use std::cmp::Ordering;

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Kubernetes rounds anything finer away from zero.
const NANO: i64 = -9;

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
    fn parse(text: &str) -> Option<Self> {
        if let Some((_, exponent)) = DECIMAL_SUFFIXES.iter().zip((NANO..).step_by(3)).find(|(s, _)| **s == text) {
            return Some(Self::Decimal(exponent));
        }
        if let Some(power) = BINARY_SUFFIXES.iter().position(|suffix| *suffix == text) {
            return Some(Self::Binary(power));
        }
        Some(Self::Exponent(text.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()))
    }
}

struct Spelling<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    suffix: Suffix,
}

impl<'a> Spelling<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let split_digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let whole = whole.trim_start_matches('0');
        Some(Self { negative: text.starts_with('-'), whole, fraction, suffix: Suffix::parse(rest)? })
    }

    fn amount(&self) -> Option<Amount> {
        let fraction = self.fraction.trim_end_matches('0');
        let whole = if fraction.is_empty() { self.whole.trim_end_matches('0') } else { self.whole };
        let mut exponent = i64::try_from(self.whole.len() - whole.len()).ok()? - i64::try_from(fraction.len()).ok()?;
        let push = |digits: u128, digit: u8| digits.checked_mul(10)?.checked_add((digit - b'0').into());
        let mut digits = whole.bytes().chain(fraction.bytes()).try_fold(0, push)?;
        match self.suffix {
            Suffix::Decimal(shift) | Suffix::Exponent(shift) => exponent += shift,
            Suffix::Binary(power) => digits = digits.checked_mul(1 << (10 * power))?,
        }
        if exponent < NANO {
            digits = power_of_ten(NANO - exponent).map_or(digits.min(1), |unit| digits.div_ceil(unit));
            exponent = NANO;
        }
        let mut size = Amount::new(digits, exponent);
        if matches!(self.suffix, Suffix::Binary(_)) {
            size = size.min(Amount::new(i64::MAX.unsigned_abs().into(), 0));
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
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Spelling::parse(text.trim())?.amount()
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
#[cfg(feature = "builtin")]
pub(crate) fn canonical(text: &str) -> Option<String> {
    let text = text.trim();
    let spelling = Spelling::parse(text)?;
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
#[cfg(feature = "builtin")]
fn is_stored_as_written(Spelling { whole, fraction, suffix, .. }: &Spelling) -> bool {
    match *suffix {
        Suffix::Binary(power) => {
            fraction.is_empty() && whole.len() + 3 * power < 15 && whole.parse::<u64>().is_ok_and(|n| n % 8 != 0)
        }
        Suffix::Decimal(shift) | Suffix::Exponent(shift) => {
            let digits = [*whole, *fraction].concat();
            let exponent = shift.saturating_sub_unsigned(fraction.len() as u64);
            !whole.is_empty() && digits.len() <= 18 && exponent >= NANO && exponent % 3 == 0 && !digits.ends_with("000")
        }
    }
}
