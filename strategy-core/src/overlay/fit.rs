//! Reads the objects of a write as their Rust type, although the parts that do not count may not fit it.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_path_to_error::Segment;

use super::copy;
use crate::{FieldError, FieldErrorKind, FieldPath, StatusRules};

/// How many faults of a stored object are mended one by one. Each costs a reading, so more go by whole top-level fields.
const SINGLE_MENDS: usize = 16;

type SerdeFault = serde_path_to_error::Error<serde_json::Error>;

/// A create or an update, as JSON.
#[derive(Clone, Copy)]
pub(crate) struct JsonWrite<'a> {
    pub(crate) new: &'a Value,
    pub(crate) old: Option<&'a Value>,
    pub(crate) status: Option<StatusRules>,
    pub(crate) is_status: bool,
}

/// The same, as the Rust type.
pub(crate) struct TypedWrite<K> {
    pub(crate) new: K,
    pub(crate) old: Option<K>,
    /// Where the stored object does not fit, and so `old` has what `new` has.
    pub(crate) mended: Vec<FieldPath>,
    /// The stored status does not fit and is not written, so both objects lack it.
    #[cfg_attr(not(feature = "server"), allow(dead_code))]
    pub(crate) lacks_status: bool,
}

impl JsonWrite<'_> {
    /// `None` if the stored object does not fit, and the write leaves the fault alone and changes only metadata or status.
    pub(crate) fn read<K: DeserializeOwned>(self) -> Result<Option<TypedWrite<K>>, Box<FieldError>> {
        if let (Ok(new), Ok(old)) = (K::deserialize(self.new), self.old.map(K::deserialize).transpose()) {
            return Ok(Some(TypedWrite { new, old, mended: Vec::new(), lacks_status: false }));
        }
        let (mut new, mut old) = (self.effective(), self.old.cloned());
        let mut typed = read::<K>(&new);
        let lacks_status = !self.writes_status() && typed.as_ref().is_err_and(|error| self.is_in_status(error));
        if let Some(status) = self.status.filter(|_| lacks_status) {
            old.iter_mut().chain([&mut new]).for_each(|object| copy(object, &Value::Null, status.path));
            typed = read(&new);
        }
        let typed = match (typed, &old) {
            (Ok(typed), _) => typed,
            (Err(error), Some(_)) if self.is_status && !self.is_in_status(&error) => return Ok(None),
            (Err(_), Some(old)) if same_but_for_metadata(old, &new) => return Ok(None),
            (Err(error), _) => return Err(unfit(&error)),
        };
        let mut mended = Vec::new();
        let old = old.map(|old| mend(old, &new, &mut mended)).transpose().map_err(|error| unfit(&error))?;
        Ok(Some(TypedWrite { new: typed, old, mended, lacks_status }))
    }

    /// The new object, with what the write cannot change as it is stored.
    pub(crate) fn effective(self) -> Value {
        match (self.status, self.old) {
            (Some(status), Some(old)) if self.is_status => {
                let mut effective = old.clone();
                copy(&mut effective, self.new, status.path);
                status.writes_metadata.iter().for_each(|field| copy(&mut effective, self.new, &["metadata", field]));
                effective
            }
            (Some(status), old) if !self.writes_status() => {
                let mut effective = self.new.clone();
                copy(&mut effective, old.unwrap_or(&Value::Null), status.path);
                effective
            }
            _ => self.new.clone(),
        }
    }

    fn writes_status(self) -> bool {
        let is_kept = |it: StatusRules| if self.old.is_some() { it.kept_on_update } else { it.kept_on_create };
        self.is_status || self.status.is_none_or(is_kept)
    }

    fn is_in_status(self, error: &SerdeFault) -> bool {
        let place = pointer_steps(error);
        self.status.is_some_and(|status| place.iter().take(status.path.len()).eq(status.path))
    }
}

fn read<K: DeserializeOwned>(object: &Value) -> Result<K, SerdeFault> {
    serde_path_to_error::deserialize(object)
}

fn unfit(error: &SerdeFault) -> Box<FieldError> {
    FieldError::new(FieldErrorKind::TypeInvalid, error.path().to_string(), error.inner().to_string()).into()
}

fn same_but_for_metadata(a: &Value, b: &Value) -> bool {
    let mut fields = [a, b].into_iter().flat_map(Value::as_object).flat_map(Map::keys);
    fields.all(|field| field == "metadata" || a[field] == b[field])
}

/// The steps to the fault, as far as serde knows them, and spelt for a JSON pointer.
fn pointer_steps(error: &SerdeFault) -> Vec<String> {
    let step = |segment: &Segment| match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
        Segment::Unknown => None,
    };
    let message = error.inner().to_string();
    let missing = message.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'));
    let steps = error.path().iter().map(step).chain([missing.map(str::to_owned)]).map_while(|step| step);
    steps.map(|step| step.replace('~', "~0").replace('/', "~1")).collect()
}

/// Puts into `old` as little of `new` as makes it fit, so that all the rest is still compared.
fn mend<K: DeserializeOwned>(mut old: Value, new: &Value, mended: &mut Vec<FieldPath>) -> Result<K, SerdeFault> {
    loop {
        let error = match read(&old) {
            Ok(typed) => return Ok(typed),
            Err(error) => error,
        };
        let mut steps = pointer_steps(&error);
        if mended.len() >= SINGLE_MENDS {
            steps.truncate(1);
        }
        let mut take = |steps: &[String]| {
            let (last, parents) = steps.split_last()?;
            let parent: String = parents.iter().flat_map(|step| ["/", step]).collect();
            let name = last.replace("~1", "/").replace("~0", "~");
            let (to, from) = (old.pointer_mut(&parent)?, new.pointer(&parent)?);
            (to.is_object() && from.is_object() && to.get(&name) != from.get(&name).filter(|it| !it.is_null()))
                .then(|| copy(to, from, &[&name]))
        };
        if let Some(length) = (1..=steps.len()).rev().find(|length| take(&steps[..*length]).is_some()) {
            mended.push(steps[..length].join(".").into());
        } else if same_but_for_metadata(&old, new) {
            return Err(error);
        } else {
            let metadata = json!({"metadata": old.get("metadata")});
            old.clone_from(new);
            copy(&mut old, &metadata, &["metadata"]);
            mended.push(FieldPath::default());
        }
    }
}

/// The warning for a place of [`TypedWrite::mended`].
pub(crate) fn not_compared(place: &FieldPath) -> String {
    let part = if place.as_str().is_empty() { String::new() } else { format!("{place} of ") };
    format!("{part}the stored object does not fit its type, so nothing was compared with it")
}
