//! Timestamps, durations and their parts.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDateTime, TimeDelta, Timelike};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use kube_cel::cel::extractors::{Arguments, This};
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use crate::crd::cel::meter;
use crate::crd::format;

/// Finding a zone by its name may read a file.
const ZONE_COST: usize = 10;

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("duration", to_duration);
    library.add_function("timestamp", to_timestamp);
    let mut add = |name, of_time: fn(NaiveDateTime) -> i64, of_span: Option<fn(&TimeDelta) -> i64>| {
        library.add_function(name, move |This(value): This<Value>, Arguments(zone): Arguments| {
            match (value, zone.as_slice(), of_span) {
                (Value::Timestamp(time), [], _) => Ok(of_time(time.naive_utc())),
                (Value::Timestamp(time), [Value::String(zone)], _) => {
                    meter::charge(ZONE_COST)?;
                    local(time, zone)
                        .map(of_time)
                        .ok_or_else(|| ExecutionError::function_error(name, "unknown time zone"))
                }
                (Value::Duration(span), [], Some(of_span)) => Ok(of_span(&span)),
                _ => Err(ExecutionError::NoSuchOverload),
            }
        });
    };
    add("getFullYear", |time| time.year().into(), None);
    add("getMonth", |time| time.month0().into(), None);
    add("getDayOfYear", |time| time.ordinal0().into(), None);
    add("getDayOfMonth", |time| time.day0().into(), None);
    add("getDate", |time| time.day().into(), None);
    add("getDayOfWeek", |time| time.weekday().num_days_from_sunday().into(), None);
    add("getHours", |time| time.hour().into(), Some(TimeDelta::num_hours));
    add("getMinutes", |time| time.minute().into(), Some(TimeDelta::num_minutes));
    add("getSeconds", |time| time.second().into(), Some(TimeDelta::num_seconds));
    add("getMilliseconds", |time| (time.nanosecond() / 1_000_000).into(), Some(TimeDelta::num_milliseconds));
}

/// `zone` is a name such as `Asia/Tokyo`, or an offset such as `-02:30`.
fn local(time: DateTime<FixedOffset>, zone: &str) -> Option<NaiveDateTime> {
    let seconds_ahead = match zone.split_once(':') {
        Some((hours, minutes)) => {
            let [hours, minutes] = [hours, minutes].map(|part| part.parse::<i32>().ok().map(i64::from));
            3600 * hours? + if zone.starts_with('-') { -60 } else { 60 } * minutes?
        }
        None if matches!(zone, "" | "UTC" | "Local") => 0,
        None => {
            // jiff ignores case, and its range ends a day before CEL's.
            let rules = TimeZone::get(zone).ok().filter(|rules| rules.iana_name() == Some(zone))?;
            rules.to_offset(Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)).seconds().into()
        }
    };
    time.naive_utc().checked_add_signed(TimeDelta::try_seconds(seconds_ahead)?)
}

/// A duration is 64 bits of nanoseconds.
pub(in crate::crd::cel) fn duration(span: SignedDuration) -> Option<Value> {
    span.as_nanos().try_into().ok().map(TimeDelta::nanoseconds).map(Value::Duration)
}

fn to_duration(value: Value) -> ResolveResult {
    let span = match value {
        Value::Duration(_) => Some(value),
        Value::String(text) if format::is_go_duration(&text) => format::duration(&text).and_then(duration),
        _ => None,
    };
    span.ok_or_else(|| ExecutionError::function_error("duration", "the value is no duration such as '1h30m'"))
}

fn to_timestamp(value: Value) -> ResolveResult {
    let time = match value {
        Value::Timestamp(time) => Some(time),
        Value::Int(seconds) => DateTime::from_timestamp(seconds, 0).map(DateTime::into),
        Value::String(text) if !text.contains([' ', 't', 'z']) => {
            DateTime::parse_from_rfc3339(&text.replace(',', ".")).ok()
        }
        _ => None,
    };
    // chrono holds a leap second as an excess of nanoseconds.
    let time = time.filter(|time| is_in_range(time) && time.nanosecond() < 1_000_000_000);
    time.map(Value::Timestamp)
        .ok_or_else(|| ExecutionError::function_error("timestamp", "the value is no RFC 3339 time"))
}

pub(super) fn is_in_range(time: &DateTime<FixedOffset>) -> bool {
    (1..=9999).contains(&time.naive_utc().year())
}

/// RFC 3339, with no zeros at the end of a fraction.
pub(super) fn text(time: &DateTime<FixedOffset>) -> String {
    let fraction = format!(".{:09}", time.nanosecond());
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    let zone = time.offset().to_string().replace("+00:00", "Z");
    format!("{}T{:02}:{:02}:{:02}{fraction}{zone}", time.date_naive(), time.hour(), time.minute(), time.second())
}
