//! The operators and functions that Kubernetes declares for a new rule, with their types.

use kube_cel::cel::common::ast::{Expr, IdedExpr};

use self::CelType::*;
use super::tree::{name_of, operands};

/// A type, without the types of what it holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CelType {
    /// It may be any other.
    Dyn,
    Bool,
    Bytes,
    Cidr,
    Double,
    Duration,
    Format,
    Int,
    Ip,
    List,
    Map,
    Null,
    Object,
    Optional,
    Quantity,
    Semver,
    Str,
    Timestamp,
    Uint,
    Url,
}

impl CelType {
    pub(super) fn name(self) -> String {
        if self == Str { "string".into() } else { format!("{self:?}").to_lowercase() }
    }

    /// Whether all its values have one size.
    pub(super) fn is_scalar(self) -> bool {
        matches!(self, Bool | Double | Duration | Int | Timestamp | Uint)
    }

    pub(super) fn fits(self, other: Self) -> bool {
        match (self, other) {
            (Dyn, _) | (_, Dyn) => true,
            // Even a field that is `nullable` cannot be compared with null.
            (Null, kind) | (kind, Null) => !matches!(kind, Bool | Bytes | Double | Int | List | Map | Str | Uint),
            _ => self == other,
        }
    }
}

/// Names, the kinds that each operand may have, and the result. A method has a dot first, and its receiver is the
/// first operand.
pub(super) type Signature = (&'static [&'static str], &'static [&'static [CelType]], CelType);

const ORDERS: &[&str] = &["_<_", "_<=_", "_>_", "_>=_"];
const ARITHMETIC: &[&str] = &["_+_", "_-_", "_*_", "_/_"];
const CLOCK: &[&str] = &[".getHours", ".getMinutes", ".getSeconds", ".getMilliseconds"];
const CALENDAR: &[&str] =
    &[".getFullYear", ".getMonth", ".getDayOfYear", ".getDayOfMonth", ".getDate", ".getDayOfWeek"];
const NUMBER: &[CelType] = &[Double, Int, Uint];

pub(super) const SIGNATURES: &[Signature] = &[
    // Operators.
    (&["_==_", "_!=_"], &[&[Dyn], &[Dyn]], Bool),
    (&["_?_:_"], &[&[Bool], &[Dyn], &[Dyn]], Dyn),
    (&["_&&_", "_||_"], &[&[Bool], &[Bool]], Bool),
    (&["!_"], &[&[Bool]], Bool),
    (&["-_"], &[&[Double]], Double),
    (&["-_"], &[&[Int]], Int),
    (&["@in"], &[&[Dyn], &[List, Map]], Bool),
    (&["_[_]"], &[&[List], &[Int]], Dyn),
    (&["_[_]"], &[&[Map], &[Dyn]], Dyn),
    (&["_[_]"], &[&[Optional], &[Dyn]], Optional),
    (&["_[?_]"], &[&[List, Map, Optional], &[Dyn]], Optional),
    (&["_?._"], &[&[Map, Object, Optional], &[Str]], Optional),
    (ORDERS, &[NUMBER, NUMBER], Bool),
    (ORDERS, &[&[Bool], &[Bool]], Bool),
    (ORDERS, &[&[Bytes], &[Bytes]], Bool),
    (ORDERS, &[&[Duration], &[Duration]], Bool),
    (ORDERS, &[&[Str], &[Str]], Bool),
    (ORDERS, &[&[Timestamp], &[Timestamp]], Bool),
    (ARITHMETIC, &[&[Double], &[Double]], Double),
    (ARITHMETIC, &[&[Int], &[Int]], Int),
    (ARITHMETIC, &[&[Uint], &[Uint]], Uint),
    (&["_%_"], &[&[Int], &[Int]], Int),
    (&["_%_"], &[&[Uint], &[Uint]], Uint),
    (&["_+_"], &[&[Bytes], &[Bytes]], Bytes),
    (&["_+_"], &[&[List], &[List]], List),
    (&["_+_"], &[&[Str], &[Str]], Str),
    (&["_+_"], &[&[Duration], &[Timestamp]], Timestamp),
    (&["_+_", "_-_"], &[&[Duration], &[Duration]], Duration),
    (&["_+_", "_-_"], &[&[Timestamp], &[Duration]], Timestamp),
    (&["_-_"], &[&[Timestamp], &[Timestamp]], Duration),
    // Conversions.
    (&["bool"], &[&[Bool, Str]], Bool),
    (&["bytes"], &[&[Bytes, Str]], Bytes),
    (&["double"], &[&[Double, Int, Str, Uint]], Double),
    (&["duration"], &[&[Duration, Int, Str]], Duration),
    (&["dyn", "type"], &[&[Dyn]], Dyn),
    (&["int"], &[&[Double, Duration, Int, Str, Timestamp, Uint]], Int),
    (&["string"], &[&[Bool, Bytes, Cidr, Double, Duration, Int, Ip, Str, Timestamp, Uint]], Str),
    (&["timestamp"], &[&[Int, Str, Timestamp]], Timestamp),
    (&["uint"], &[&[Double, Int, Str, Uint]], Uint),
    // Strings.
    (&["size", ".size"], &[&[Bytes, List, Map, Str]], Int),
    (&["matches", ".matches", ".contains", ".startsWith", ".endsWith"], &[&[Str], &[Str]], Bool),
    (&[".lowerAscii", ".upperAscii", ".trim", "strings.quote"], &[&[Str]], Str),
    (&[".charAt", ".substring"], &[&[Str], &[Int]], Str),
    (&[".substring"], &[&[Str], &[Int], &[Int]], Str),
    (&[".indexOf", ".lastIndexOf"], &[&[Str], &[Str]], Int),
    (&[".indexOf", ".lastIndexOf"], &[&[Str], &[Str], &[Int]], Int),
    (&[".replace"], &[&[Str], &[Str], &[Str]], Str),
    (&[".replace"], &[&[Str], &[Str], &[Str], &[Int]], Str),
    (&[".find"], &[&[Str], &[Str]], Str),
    (&[".findAll", ".split"], &[&[Str], &[Str]], List),
    (&[".findAll", ".split"], &[&[Str], &[Str], &[Int]], List),
    (&[".format"], &[&[Str], &[List]], Str),
    // Lists.
    (&[".indexOf", ".lastIndexOf"], &[&[List], &[Dyn]], Int),
    (&[".isSorted"], &[&[List]], Bool),
    (&[".join"], &[&[List]], Str),
    (&[".join"], &[&[List], &[Str]], Str),
    (&[".max", ".min", ".sum"], &[&[List]], Dyn),
    (&["sets.contains", "sets.equivalent", "sets.intersects"], &[&[List], &[List]], Bool),
    // Optional values.
    (&[".first", ".last"], &[&[List]], Optional),
    (&[".hasValue"], &[&[Optional]], Bool),
    (&[".or"], &[&[Optional], &[Optional]], Optional),
    (&[".orValue"], &[&[Optional], &[Dyn]], Dyn),
    (&[".value"], &[&[Optional]], Dyn),
    (&["optional.none"], &[], Optional),
    (&["optional.of", "optional.ofNonZeroValue"], &[&[Dyn]], Optional),
    (&["optional.unwrap", ".unwrapOpt"], &[&[List]], List),
    // Times.
    (CALENDAR, &[&[Timestamp]], Int),
    (CALENDAR, &[&[Timestamp], &[Str]], Int),
    (CLOCK, &[&[Duration, Timestamp]], Int),
    (CLOCK, &[&[Timestamp], &[Str]], Int),
    // URLs and addresses.
    (&["isURL", "isIP", "isCIDR", "ip.isCanonical"], &[&[Str]], Bool),
    (&["url"], &[&[Str]], Url),
    (&[".getScheme", ".getHost", ".getHostname", ".getPort", ".getEscapedPath"], &[&[Url]], Str),
    (&[".getQuery"], &[&[Url]], Map),
    (&["ip"], &[&[Str]], Ip),
    (&[".family"], &[&[Ip]], Int),
    (&[".isUnspecified", ".isLoopback", ".isGlobalUnicast"], &[&[Ip]], Bool),
    (&[".isLinkLocalMulticast", ".isLinkLocalUnicast"], &[&[Ip]], Bool),
    (&["cidr"], &[&[Str]], Cidr),
    (&[".containsCIDR"], &[&[Cidr], &[Cidr, Str]], Bool),
    (&[".containsIP"], &[&[Cidr], &[Ip, Str]], Bool),
    (&[".ip"], &[&[Cidr]], Ip),
    (&[".masked"], &[&[Cidr]], Cidr),
    (&[".prefixLength"], &[&[Cidr]], Int),
    // Quantities and versions.
    (&["isQuantity", "isSemver"], &[&[Str]], Bool),
    (&["quantity"], &[&[Str]], Quantity),
    (&[".add", ".sub"], &[&[Quantity], &[Int, Quantity]], Quantity),
    (&[".asApproximateFloat"], &[&[Quantity]], Double),
    (&[".asInteger", "sign"], &[&[Quantity]], Int),
    (&[".isInteger"], &[&[Quantity]], Bool),
    (&[".compareTo"], &[&[Quantity], &[Quantity]], Int),
    (&[".isLessThan", ".isGreaterThan"], &[&[Quantity], &[Quantity]], Bool),
    (&["isSemver"], &[&[Str], &[Bool]], Bool),
    (&["semver"], &[&[Str]], Semver),
    (&["semver"], &[&[Str], &[Bool]], Semver),
    (&[".major", ".minor", ".patch"], &[&[Semver]], Int),
    (&[".compareTo"], &[&[Semver], &[Semver]], Int),
    (&[".isLessThan", ".isGreaterThan"], &[&[Semver], &[Semver]], Bool),
    // Named formats.
    (&["format.byte", "format.date", "format.datetime", "format.uri", "format.uuid"], &[], Format),
    (&["format.dns1035Label", "format.dns1123Label", "format.dns1123Subdomain"], &[], Format),
    (&["format.dns1035LabelPrefix", "format.dns1123LabelPrefix", "format.dns1123SubdomainPrefix"], &[], Format),
    (&["format.labelValue", "format.qualifiedName"], &[], Format),
    (&["format.named"], &[&[Str]], Optional),
    (&[".validate"], &[&[Format], &[Str]], Optional),
];

fn named(name: &str) -> impl Iterator<Item = &'static Signature> {
    SIGNATURES.iter().filter(move |(names, ..)| names.contains(&name))
}

/// The parser takes `sets.contains(a, b)` for a method of a variable. This makes it one function with a dotted name.
pub(super) fn join_names(tree: &mut IdedExpr) {
    if let Expr::Call(call) = &mut tree.expr
        && let Some(prefix) = call.target.as_deref().and_then(name_of)
        && let name = format!("{prefix}.{}", call.func_name)
        && named(&name).next().is_some()
    {
        (call.target, call.func_name) = (None, name);
    }
    operands(tree).into_iter().for_each(join_names);
}

/// The kind of a call's result.
pub(super) fn result(name: &str, operands: &[CelType]) -> Result<CelType, String> {
    let takes = |(_, taken, _): &&Signature| {
        taken.len() == operands.len()
            && taken.iter().zip(operands).all(|(kinds, it)| kinds.iter().any(|kind| kind.fits(*it)))
    };
    let results = named(name).filter(takes).map(|(.., result)| *result);
    results.reduce(|one, other| if one == other { one } else { Dyn }).ok_or_else(|| {
        let bare = name.trim_start_matches('.');
        let is_declared = named(bare).chain(named(&format!(".{bare}"))).next().is_some();
        if is_declared { no_overload(bare, operands) } else { format!("undeclared reference to '{bare}'") }
    })
}

pub(super) fn no_overload(name: &str, operands: &[CelType]) -> String {
    let kinds: Vec<_> = operands.iter().map(|kind| kind.name()).collect();
    format!("found no matching overload for '{name}' applied to '({})'", kinds.join(", "))
}
