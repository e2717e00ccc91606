//! What the user has asked to leave out.

use crate::FieldPath;
use crate::fake::log::is_background;
use crate::registry::RequestTarget;

/// Patterns, in which `*` stands for anything.
#[derive(Clone, Default)]
pub(super) struct Ignored {
    /// Each with its kind.
    pub fields: Vec<(String, String)>,
    pub objects: Vec<(String, String)>,
    pub disturbances: Vec<String>,
}

impl Ignored {
    pub fn field(&self, kind: &str, path: &FieldPath) -> bool {
        let mut patterns = self.fields.iter().filter(|(pattern, _)| fits(pattern, kind));
        patterns.any(|(_, start)| ["", ".*", "[*"].iter().any(|rest| fits(&format!("{start}{rest}"), path.as_str())))
    }

    pub fn object(&self, target: &RequestTarget) -> bool {
        is_background(&target.resource)
            || self.objects.iter().any(|(kind, name)| fits(kind, &target.resource.kind) && fits(name, &target.name))
    }

    pub fn disturbance(&self, name: &str) -> bool {
        self.disturbances.iter().any(|pattern| fits(pattern, name))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |text, part| Some(text.split_once(part)?.1))).is_some()
}
