//! The faults of `cel` and kube-cel that this module works around. When one is mended, its workaround can go.

use std::collections::HashMap;
use std::panic::catch_unwind;

use kube_cel::KubeCelExt;
use kube_cel::cel::parser::Parser;
use kube_cel::cel::{Context, ResolveResult, Value};

use super::library;
use super::signatures::{CelType, SIGNATURES};
use super::source::plain;
use crate::crd::node::Node;
use crate::crd::rule::CelProgram;
use crate::limits::CEL_CALL_COST;

/// Where the workaround is, and an expression that is true in Kubernetes.
const TRUE: &[(&str, &str)] = &[
    ("source", "!!true"),
    ("source", "--(1) == 1"),
    ("source", r#"'\"' == '"'"#),
    ("source", r"r'\' == '\\'"),
    ("source", r"b'\n' == b'\x0a'"),
    ("loops", "[5].all(index, item, index == 0 && item == 5)"),
    ("loops", "optional.of(1).optMap(x, x + 1).value() == 2"),
    ("loops", "[0, 1].exists(x, 1 / x == 1)"),
    ("overloads: @equal", "optional.of(1) == optional.of(1)"),
    ("overloads: @equal", "dyn(1) == 1.0"),
    ("overloads: HAS", "has(optional.of({'a': 1}).a)"),
    ("meter: select_by_index", "!{'a': 1}.?b.hasValue()"),
    ("meter: select_by_index", "optional.of({'a': 1}).a.hasValue()"),
    ("library: constants", "[int].size() == 1"),
    ("library/conversions: bool", "bool('true')"),
    ("library/conversions: bytes", "bytes(b'a') == b'a'"),
    ("library/conversions: dyn", "dyn(true) == true"),
    ("library/conversions: int", "int(timestamp('1970-01-01T00:00:01Z')) == 1"),
    ("library/conversions: string", "string(1e6) == '1e+06'"),
    ("library/conversions: type", "[type(1)].size() == 1"),
    ("library/network", "!isCIDR('10.0.0.0/08')"),
    (
        "library/operators: add",
        "duration('1s') + timestamp('2020-01-01T00:00:00Z') == timestamp('2020-01-01T00:00:01Z')",
    ),
    ("library/operators: sum", "[duration('1s'), duration('1s')].sum() == duration('2s')"),
    ("library/optional: or", "optional.of(1).or(optional.of(1 / 0)).value() == 1"),
    ("library/optional: orValue", "optional.of(1).orValue(1 / 0) == 1"),
    ("library/optional: unwrap", "optional.unwrap([optional.none()]).size() == 0"),
    ("library/semver", "semver('1.0.0+a') == semver('1.0.0+b')"),
    ("library/strings: lastIndexOf", "'a'.lastIndexOf('', 9) == 9"),
    ("library/strings: matches", r"!'٣'.matches('\\d')"),
    ("library/strings: replace", "'aa'.replace('a', 'b', -1) == 'bb'"),
    ("library/strings: size", "size('é') == 1"),
    ("library/strings: split", "'ab'.split('') == ['a', 'b']"),
    ("library/time: getHours", "timestamp('2020-01-01T01:00:00+02:00').getHours() == 23"),
    ("library/time: timestamp", "timestamp(1) == timestamp('1970-01-01T00:00:01Z')"),
];

/// Where the workaround is, and an expression that ends in an error in Kubernetes.
const FAILING: &[(&str, &str)] = &[
    ("library/operators: negate", "-(-9223372036854775807 - 1)"),
    ("library/operators: in_range", "duration('2562047h') + duration('2562047h')"),
    ("library/operators: in_range", "timestamp('9999-01-01T00:00:00Z') - timestamp('0001-01-01T00:00:00Z')"),
    ("library/strings: contains", "[b'a'].map(x, x.contains(b''))"),
    ("library/time: duration", "duration('1e3s'.trim())"),
    ("types", "true || 1 + 'a' == 2"),
];

fn compile(source: &str) -> Result<CelProgram, String> {
    CelProgram::compile(source, &Node::default(), false, CelType::Dyn)
}

fn run(program: &CelProgram, subject: Value) -> ResolveResult {
    program.run(&library::scope(subject, None), CEL_CALL_COST).0
}

fn ours(source: &str) -> Result<Value, String> {
    run(&compile(source)?, Value::Null).map_err(|error| error.to_string())
}

/// `None` if it panics.
fn stock(source: &str) -> Option<Result<Value, String>> {
    let evaluate = || {
        let tree = Parser::new().enable_optional_syntax(true).parse(source).map_err(|error| error.to_string())?;
        let mut context = Context::default().with_all();
        // It has no `dyn`, which must not hide the other faults.
        if !source.starts_with("dyn(true)") {
            context.add_function("dyn", |value: Value| -> ResolveResult { Ok(value) });
        }
        context.resolve(&tree).map_err(|error| error.to_string())
    };
    // The parser's frames are large.
    let thread = std::thread::Builder::new().stack_size(32 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, evaluate).unwrap().join().ok())
}

#[test]
fn each_wrong_answer_is_still_given_and_still_mended() {
    let mut needless = Vec::new();
    for (workaround, source) in TRUE {
        assert_eq!(ours(source), Ok(true.into()), "{source}");
        needless.extend((stock(source) == Some(Ok(true.into()))).then_some((workaround, source)));
    }
    for (workaround, source) in FAILING {
        assert!(ours(source).is_err(), "{source}");
        needless.extend(matches!(stock(source), Some(Err(_))).then_some((workaround, source)));
    }
    assert!(needless.is_empty(), "these workarounds can go: {needless:#?}");
}

#[test]
fn the_interpreter_still_has_no_budget() {
    let doubled = (0..24).fold("['a']".to_owned(), |list, _| list + ".map(x, x + x)") + ".size()";
    assert!(ours(&doubled).unwrap_err().contains("cost limit"));
    assert_eq!(stock(&doubled), Some(Ok(1.into())), "`meter` can go");
}

#[test]
fn the_parser_still_takes_brackets_that_we_limit() {
    let nested = "(".repeat(33) + "1" + &")".repeat(33);
    assert!(plain(&nested).is_err());
    assert_eq!(stock(&nested), Some(Ok(1.into())), "`source` need no longer count brackets");
}

#[test]
fn the_interpreter_still_copies_what_it_does_not_read() {
    for (workaround, source) in [
        ("unread", "self.items.all(item, has(item.name))"),
        ("meter: COUNT", "size(self.items)"),
        ("meter: HAS_KEY and select_by_index", "'name' in self.items[0]"),
    ] {
        let large = 1 << 20;
        let item = HashMap::from([("name", String::new()), ("unread", "x".repeat(large))]);
        let mut context = Context::default();
        context.add_variable_from_value("self", HashMap::from([("items", vec![item])]));
        let tree = Parser::new().parse(source).unwrap();
        let copied = allocation_counter::measure(|| drop(context.resolve(&tree).unwrap())).bytes_total;
        assert!(copied >= large as u64, "{workaround} can go");
    }
}

/// Values at the edges of each type.
const EDGES: &str = "
    null; true; 0; -1; 1; 9223372036854775807; -9223372036854775807 - 1; 0u; 18446744073709551615u; 0.0 / 0.0; -1e308;
    ''; 'é'; '%.255f %s'; '-2147483648:-2147483648'; '9e999999999'; '::/0'; b''; b'\\xff'; []; {}; {1: 'a'};
    [9223372036854775807, 1]; [0.0 / 0.0, 1.0]; [duration('2562047h'), duration('2562047h')]; [dyn(''), dyn([])];
    duration('2562047h'); duration('-2562047h47m16.854775808s'); timestamp('0001-01-01T00:00:00Z');
    timestamp('9999-12-31T23:59:59+23:59'); optional.none(); url('/'); ip('::'); cidr('0.0.0.0/0'); quantity('9e99');
    quantity('-1n'); semver('18446744073709551615.0.0'); format.uri()";

/// No panic is caught while a rule runs, so that a program with `panic = "abort"` behaves the same.
#[test]
fn no_operator_or_function_panics() {
    let edges = Vec::from_iter(EDGES.split(';').map(|source| ours(source).expect(source)));
    let calls = SIGNATURES.iter().flat_map(|(names, operands, _)| names.iter().map(|name| (*name, operands.len())));
    let (mut random, mut panics) = (fastrand::Rng::with_seed(1), Vec::new());
    for (name, count) in std::collections::BTreeSet::from_iter(calls) {
        let operands = Vec::from_iter((0..count).map(|index| format!("self[{index}]")));
        let source = match name {
            "@in" => operands.join(" in "),
            "_?._" => "self[0].?a".into(),
            _ if name.contains('_') => operands.iter().fold(name.into(), |text: String, it| text.replacen('_', it, 1)),
            _ if name.starts_with('.') => format!("{}{name}({})", operands[0], operands[1..].join(", ")),
            _ => format!("{name}({})", operands.join(", ")),
        };
        let program = compile(&source).expect(&source);
        // The first two operands take every pair of values.
        for pair in 0..edges.len().pow(count.min(2) as u32) {
            let chosen =
                [pair % edges.len(), pair / edges.len(), random.usize(..edges.len()), random.usize(..edges.len())];
            let values = Value::from(Vec::from_iter(chosen[..count].iter().map(|index| edges[*index].clone())));
            if catch_unwind(std::panic::AssertUnwindSafe(|| run(&program, values.clone()))).is_err() {
                panics.push(format!("{source} on {values:?}"));
            }
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
}

#[test]
fn no_typing_mistake_panics_the_parser() {
    let marks = Vec::from_iter(r#"()[]{}.,?:!-'"\`é0xb "#.chars());
    let mut random = fastrand::Rng::with_seed(1);
    for (_, source) in TRUE.iter().cycle().take(10 * TRUE.len()) {
        let mut chars = Vec::from_iter(source.chars());
        let start = random.usize(..chars.len());
        let end = chars.len().min(start + random.usize(..3));
        chars.splice(start..end, random.choice(&marks).copied());
        let source = String::from_iter(chars);
        assert!(!ours(&source).is_err_and(|why| why.contains("could not run")), "{source}");
    }
}
