//! JSON, where it is not YAML.

use std::fmt::Write;

use serde_json::value::RawValue;

use super::error::Error;
use super::mistakes::{NOT_A_COMMENT, starts_foreign_comment};

/// The objects of a JSON text, each as YAML and with the number of lines before it. `None` for any other text.
///
/// They may follow one another, as `jq` prints them and `kubectl` reads them.
pub(super) fn objects(text: &str) -> Result<Option<Vec<(usize, String)>>, Error> {
    if !text.trim_start().starts_with('{') {
        return Ok(None);
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let (mut objects, mut lines_before, mut counted) = (Vec::new(), 0, 0);
    while let Some(object) = stream.next() {
        let object = match object {
            Ok(object) => object.get(),
            // YAML would take the comment for part of a key or a value.
            Err(error) if is_at_comment(text, &error) => {
                return Err(Error::at(Some(error.line()), NOT_A_COMMENT));
            }
            Err(_) => return Ok(None),
        };
        let start = stream.byte_offset() - object.len();
        lines_before += text[counted..start].matches('\n').count();
        counted = start;
        objects.push((lines_before, as_yaml(object)));
    }
    Ok(Some(objects))
}

fn is_at_comment(text: &str, error: &serde_json::Error) -> bool {
    let line = text.lines().nth(error.line().saturating_sub(1));
    line.and_then(|line| line.get(error.column().saturating_sub(1)..)).is_some_and(starts_foreign_comment)
}

/// A JSON string may hold characters that YAML takes only as escapes.
fn as_yaml(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut yaml, c| {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => _ = write!(yaml, "\\u{:04x}", u32::from(c)),
            _ => yaml.push(c),
        }
        yaml
    })
}
