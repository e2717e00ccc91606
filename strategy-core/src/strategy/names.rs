//! The forms that Kubernetes allows for names. Each check says what is wrong, in words that follow the value.

use super::Context;

const MAX_LABEL: usize = 63;
const MAX_SUBDOMAIN: usize = 253;

fn at_most(limit: usize, text: &str) -> Result<(), String> {
    require(text.len() <= limit, || format!("must be no more than {limit} characters"))
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

/// Not empty, with `edge` characters at both ends and `punctuation` only between them.
fn is_word(text: &str, edge: fn(&u8) -> bool, punctuation: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || punctuation.contains(byte))
}

fn is_dns_word(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

/// An RFC 1123 label, such as a namespace.
pub(crate) fn dns_label(text: &str) -> Result<(), String> {
    at_most(MAX_LABEL, text)?;
    require(is_dns_word(text), || {
        "must be a lowercase RFC 1123 label: a-z, 0-9 and '-', starting and ending with a letter or digit \
         (e.g. 'my-name')"
            .to_owned()
    })
}

/// An RFC 1123 subdomain, such as the name of most objects.
pub(crate) fn dns_subdomain(text: &str) -> Result<(), String> {
    at_most(MAX_SUBDOMAIN, text)?;
    require(text.split('.').all(is_dns_word), || {
        "must be a lowercase RFC 1123 subdomain: a-z, 0-9, '-' and '.', each part starting and ending with a letter \
         or digit (e.g. 'example.com')"
            .to_owned()
    })
}

/// The key of a label or annotation, or a finalizer: `example.com/Name` or `Name`.
pub(crate) fn qualified_name(text: &str) -> Result<(), String> {
    let name = match text.split_once('/') {
        Some((prefix, name)) => dns_subdomain(prefix).map(|()| name).map_err(|why| format!("prefix part {why}"))?,
        None => text,
    };
    require(!name.is_empty(), || "must be non-empty".to_owned())
        .and_then(|()| label_value(name))
        .map_err(|why| format!("name part {why}"))
}

/// The value of a label.
pub(crate) fn label_value(text: &str) -> Result<(), String> {
    at_most(MAX_LABEL, text)?;
    require(text.is_empty() || is_word(text, u8::is_ascii_alphanumeric, b"-_."), || {
        "must consist of letters, digits, '-', '_' and '.', starting and ending with a letter or digit \
         (e.g. 'My_name.1')"
            .to_owned()
    })
}

/// What every name must be, to stand in a URL and in a storage key.
pub(crate) fn path_segment(text: &str) -> Result<(), String> {
    require(!matches!(text, "." | ".."), || format!("may not be '{text}'"))?;
    require(!text.contains(['/', '%']), || "may not contain '/' or '%'".to_owned())
}

/// `prefix` and five random characters, short enough for a label.
pub(crate) fn generate(prefix: &str, cx: &Context) -> String {
    // No vowels and no digits that look like them, so that a suffix never spells a word.
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    const SUFFIX: usize = 5;
    let mut rng = cx.rng();
    let suffix = (0..SUFFIX).map(|_| char::from(ALPHABET[rng.usize(..ALPHABET.len())]));
    prefix[..prefix.floor_char_boundary(MAX_LABEL - SUFFIX)].chars().chain(suffix).collect()
}
