//! The string formats that Kubernetes enforces. It ignores any other.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::Date;

use super::pattern::Pattern;
use super::url::Url;

/// Whether `$text` matches a pattern that is compiled once.
macro_rules! fits {
    ($text:expr, $pattern:expr) => {{
        static PATTERN: LazyLock<Pattern> = LazyLock::new(|| Pattern::new($pattern));
        PATTERN.is_match($text)
    }};
}

#[derive(Debug)]
pub(super) struct StringFormat {
    name: String,
    accepts: fn(&str) -> bool,
}

impl StringFormat {
    pub(super) fn named(name: &str) -> Option<Self> {
        let accepts: fn(&str) -> bool = match name.replace('-', "").as_str() {
            "bsonobjectid" => |text| is_hex(text, 24),
            "byte" => is_base64,
            "cidr" => is_cidr,
            "creditcard" => is_credit_card,
            "date" => is_date,
            "datetime" => is_date_time,
            "duration" => |text| duration(text).is_some(),
            "email" => is_email,
            "hexcolor" => |text| [3, 6].into_iter().any(|size| is_hex(text.strip_prefix('#').unwrap_or(text), size)),
            "hostname" => is_hostname,
            "ipv4" => |text| text.contains('.') && lenient_ip(text).is_some(),
            "ipv6" => |text| text.parse::<Ipv6Addr>().is_ok(),
            "isbn" => |text| is_isbn10(text) || is_isbn13(text),
            "isbn10" => is_isbn10,
            "isbn13" => is_isbn13,
            "mac" => is_mac,
            "password" => |_| true,
            "rgbcolor" => is_rgb_color,
            "ssn" => |text| fits!(text, r"^\d{3}[- ]\d{2}[- ]\d{4}$"),
            "uri" => |text| Url::of_request(text).is_some(),
            "uuid" => |text| uuid_version_and_variant(text).is_some(),
            "uuid3" => |text| matches!(uuid_version_and_variant(text), Some((3, _))),
            "uuid4" => |text| matches!(uuid_version_and_variant(text), Some((4, 8..=11))),
            "uuid5" => |text| matches!(uuid_version_and_variant(text), Some((5, 8..=11))),
            _ => return None,
        };
        Some(Self { name: name.to_owned(), accepts })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn accepts(&self, text: &str) -> bool {
        (self.accepts)(text)
    }
}

fn is_hex(text: &str, size: usize) -> bool {
    text.len() == size && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn decimal<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
}

/// An address in which, as in old Go, an octet may have leading zeros.
fn lenient_ip(text: &str) -> Option<IpAddr> {
    let octets = || text.split('.').map(decimal).collect::<Option<Vec<u8>>>()?.try_into().ok();
    text.parse().ok().or_else(|| octets().map(|octets: [u8; 4]| octets.into()))
}

fn is_cidr(text: &str) -> bool {
    let parts = text.split_once('/').and_then(|(address, bits)| lenient_ip(address).zip(decimal::<u8>(bits)));
    parts.is_some_and(|(address, bits)| bits <= if address.is_ipv4() { 32 } else { 128 })
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, size)| {
        let groups = text.split(separator);
        [12, 16, 40].contains(&(groups.clone().count() * size)) && groups.into_iter().all(|group| is_hex(group, size))
    })
}

fn is_date(text: &str) -> bool {
    let date = || {
        let (year, month, day) =
            (text.get(..4)?, text.get(4..7)?.strip_prefix('-')?, text.get(7..)?.strip_prefix('-')?);
        Date::new(decimal(year)?, decimal(month)?, decimal(day)?).ok()
    };
    text.len() == 10 && date().is_some()
}

fn is_date_time(text: &str) -> bool {
    let pair = |digits: Option<&str>, max: u8| digits.and_then(decimal::<u8>).is_some_and(|number| number <= max);
    let clock = |text: &str, hours, minutes| {
        text.get(2..3) == Some(":") && pair(text.get(..2), hours) && pair(text.get(3..5), minutes)
    };
    let is_zone = |zone: &str| {
        zone.eq_ignore_ascii_case("z")
            || (zone.len() == 6 && zone.strip_prefix(['+', '-']).is_some_and(|z| clock(z, 99, 99)))
    };
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    let Some(rest) = time.get(8..) else { return false };
    let fraction = rest.strip_prefix(|_| true).filter(|digits| digits.starts_with(|c: char| c.is_ascii_digit()));
    is_date(date)
        && clock(time, 23, 59)
        && time.get(3..).is_some_and(|minutes| clock(minutes, 59, 59))
        && (is_zone(rest)
            || fraction.is_some_and(|digits| is_zone(digits.trim_start_matches(|c: char| c.is_ascii_digit()))))
}

pub(super) fn is_go_duration(text: &str) -> bool {
    fits!(text, r"^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$")
}

/// A duration in Go's spelling (`1h30m`) or in words (`3 days`).
pub(super) fn duration(text: &str) -> Option<SignedDuration> {
    const UNITS: [(&[&str], &str, f64); 8] = [
        (&["ns"], "nano", 1e-9),
        (&["us", "µs", "μs"], "micro", 1e-6),
        (&["ms"], "milli", 1e-3),
        (&["s"], "sec", 1.0),
        (&["m"], "min", 60.0),
        (&["h", "hr"], "hour", 3600.0),
        (&["d"], "day", 86_400.0),
        (&["w", "wk"], "week", 604_800.0),
    ];
    static GO_TERM: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(r"([\d.]+)([a-zµμ]+)"));
    static WORDY_TERM: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(r"(\d+)\s*([A-Za-zµ]+)"));
    if matches!(text, "0" | "+0" | "-0") {
        return Some(SignedDuration::ZERO);
    }
    let is_go = is_go_duration(text);
    let terms = if is_go { &GO_TERM } else { &WORDY_TERM }.regex().ok()?.captures_iter(text).filter_map(|term| {
        let unit = term[2].to_lowercase();
        let (.., seconds) = UNITS.iter().find(|(short, long, _)| short.contains(&&*unit) || unit.starts_with(long))?;
        SignedDuration::try_from_secs_f64(term[1].parse::<f64>().ok()? * seconds).ok()
    });
    let total = terms.reduce(SignedDuration::saturating_add)?;
    Some(if is_go && text.starts_with('-') { -total } else { total })
}

/// An address, alone or in angle brackets after a name.
fn is_email(text: &str) -> bool {
    let text = text.trim();
    let address = text.strip_suffix('>').and_then(|named| named.rsplit_once('<')).map_or(text, |(_, address)| address);
    let is_atom = |atom: &str| !atom.is_empty() && !atom.contains(|c: char| c <= ' ' || r#"()<>[]:;@\,""#.contains(c));
    let enclosed = |text: &str, open, close| text.len() > 2 && text.starts_with(open) && text.ends_with(close);
    address.rsplit_once('@').is_some_and(|(local, domain)| {
        (local.split('.').all(is_atom) || enclosed(local, '"', '"'))
            && (domain.split('.').all(is_atom) || enclosed(domain, '[', ']'))
    })
}

fn is_hostname(text: &str) -> bool {
    let is_label =
        |label: &str| label.len() <= 63 && fits!(label, r"^[0-9\p{S}\p{L}]([-0-9\p{S}\p{L}]*[0-9\p{S}\p{L}])?$");
    text.len() <= 255
        && match text.rsplit_once('.') {
            Some((labels, top)) => labels.split('.').all(is_label) && top.len() <= 63 && fits!(top, r"^\p{L}\p{L}+$"),
            // Kubernetes lets a name without dots have a dash in second place only.
            None => text.len() <= 63 && fits!(text, r"^[0-9\p{S}\p{L}]-?[0-9\p{S}\p{L}]*$"),
        }
}

fn uuid_version_and_variant(text: &str) -> Option<(u32, u32)> {
    let (mut rest, mut leading) = (text, Vec::new());
    for size in [8, 4, 4, 4, 12] {
        let group = if leading.is_empty() { rest } else { rest.strip_prefix('-').unwrap_or(rest) };
        let (digits, after) = group.split_at_checked(size).filter(|(digits, _)| is_hex(digits, size))?;
        leading.push(digits.chars().next()?.to_digit(16)?);
        rest = after;
    }
    rest.is_empty().then(|| (leading[2], leading[3]))
}

fn is_rgb_color(text: &str) -> bool {
    let channels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    let is_channel =
        |channel: &str| channel.trim().parse::<u8>().is_ok_and(|level| level.to_string() == channel.trim());
    channels.is_some_and(|channels| channels.split(',').count() == 3 && channels.split(',').all(is_channel))
}

/// The digits of an ISBN, where a final `X` is ten.
fn isbn_digits(text: &str, count: usize) -> Option<Vec<u32>> {
    let digit = |(index, c): (usize, char)| if (c, index, count) == ('X', 9, 10) { Some(10) } else { c.to_digit(10) };
    let digits: Option<Vec<_>> =
        text.chars().filter(|c| *c != '-' && !c.is_whitespace()).enumerate().map(digit).collect();
    digits.filter(|digits| digits.len() == count)
}

fn is_isbn10(text: &str) -> bool {
    isbn_digits(text, 10)
        .is_some_and(|digits| digits.iter().zip(1..).map(|(d, weight)| d * weight).sum::<u32>() % 11 == 0)
}

fn is_isbn13(text: &str) -> bool {
    let weighted =
        |digits: Vec<u32>| digits.iter().zip([1, 3].iter().cycle()).map(|(d, weight)| d * weight).sum::<u32>();
    isbn_digits(text, 13).is_some_and(|digits| weighted(digits) % 10 == 0)
}

fn is_credit_card(text: &str) -> bool {
    /// The prefixes of an issuer's numbers, and their length.
    const ISSUERS: [(&[&str], usize); 4] = [
        (&["4"], 13),
        (&["300", "301", "302", "303", "304", "305", "36", "38"], 14),
        (&["34", "37", "1800", "2131"], 15),
        (&["35", "4", "51", "52", "53", "54", "55", "6011", "65"], 16),
    ];
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let luhn = number.bytes().rev().zip([1, 2].iter().cycle()).map(|(digit, weight)| u32::from(digit - b'0') * weight);
    ISSUERS.iter().any(|(prefixes, size)| number.len() == *size && prefixes.iter().any(|p| number.starts_with(p)))
        && luhn.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
}
