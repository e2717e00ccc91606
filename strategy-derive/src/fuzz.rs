//! Feeds the macro attributes put together at random from the words of its grammar.

use syn::DeriveInput;

const OPTIONS: &str = "tracks ignores immutable status gate remote crate keep_status status_writes none constant \
                       starts_unset exact validate warnings cluster_scoped namespaced trakcs key part opaque message set_once \
                       grows append_only min max one_of requires";
const PIECES: &str = r#"spec metadata status size r#type labels generation GATE create Self crate _ . . . , , , .. [..]
                        ["k"] [] [0] "text" "" "1Gi" [KEY] - 1.5 = < > :: () (a) {} 'a é"#;
const ITEMS: [&str; 7] = [
    "#[kube(kind = \"A\", status = \"S\")] struct Spec { @ size: u8, r#type: u8 }",
    "struct A<T> { metadata: M, @ spec: T, #[serde(skip)] size: u8, status: Option<T> }",
    "#[strategy(remote = A)] struct Marker;",
    "struct A(@ u8);",
    "enum A { @ B }",
    "#[serde(untagged)] enum A { B { @ size: u8, spec: u8 }, C(@ Vec<u8>) }",
    "struct A<T> { @ spec: Vec<T>, size: u8 }",
];

fn attribute(rng: &mut fastrand::Rng) -> String {
    let (options, pieces): (Vec<_>, Vec<_>) =
        (OPTIONS.split_whitespace().collect(), PIECES.split_whitespace().collect());
    let argument: Vec<_> = (0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
    let (open, close) = [("(", ")"), ("(", ")"), ("= ", ""), ("", "")][rng.usize(..4)];
    let name = ["generation", "strategy"][rng.usize(..2)];
    format!("#[{name}({} {open}{}{close})]", options[rng.usize(..options.len())], argument.join(" "))
}

#[test]
fn any_attribute_gives_errors_or_code_but_no_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..5_000 {
        let item = ITEMS[rng.usize(..ITEMS.len())];
        let source = match rng.bool() {
            true => format!("{} {}", attribute(&mut rng), item.replace('@', "")),
            false => item.replace('@', &attribute(&mut rng)),
        };
        let input: DeriveInput = syn::parse_str(&source).unwrap();
        let output = crate::derive(&input).to_string();
        *if output.contains("compile_error") { &mut refused } else { &mut accepted } += 1;
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
