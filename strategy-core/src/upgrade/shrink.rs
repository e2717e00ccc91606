//! Makes an object that shows a fault as small as it can be.

use serde_json::Value;

use super::valid::is_resource_field;

/// How many smaller objects are tried for one.
const TRIES: usize = 2000;

pub(super) fn shrink(object: Value, still_shows: &dyn Fn(&Value) -> bool) -> Value {
    let mut shrinker = Shrinker { object, still_shows, tries: 0 };
    loop {
        let before = shrinker.object.clone();
        shrinker.shrink("");
        if shrinker.object == before {
            return before;
        }
    }
}

struct Shrinker<'a> {
    object: Value,
    still_shows: &'a dyn Fn(&Value) -> bool,
    tries: usize,
}

impl Shrinker<'_> {
    fn shrink(&mut self, pointer: &str) {
        match self.object.pointer(pointer).cloned().unwrap_or_default() {
            Value::Object(fields) => {
                for key in fields.keys().filter(|key| !(pointer.is_empty() && is_resource_field(key))) {
                    if !self.keeps(pointer, |value| value.as_object_mut().into_iter().for_each(|o| drop(o.remove(key))))
                    {
                        self.shrink(&format!("{pointer}{}", self::pointer(&[key])));
                    }
                }
            }
            Value::Array(items) => {
                for index in (0..items.len()).rev() {
                    if !self
                        .keeps(pointer, |value| value.as_array_mut().into_iter().for_each(|a| drop(a.remove(index))))
                    {
                        self.shrink(&format!("{pointer}/{index}"));
                    }
                }
            }
            scalar => {
                simpler(&scalar).into_iter().any(|simple| self.keeps(pointer, |value| *value = simple));
            }
        }
    }

    /// Makes the edit if the fault still shows after it.
    fn keeps(&mut self, pointer: &str, edit: impl FnOnce(&mut Value)) -> bool {
        self.tries += 1;
        if self.tries > TRIES {
            return false;
        }
        let mut edited = self.object.clone();
        edited.pointer_mut(pointer).map(edit);
        let shows = (self.still_shows)(&edited);
        if shows {
            self.object = edited;
        }
        shows
    }
}

/// The JSON Pointer that these keys and indices make.
pub(super) fn pointer(keys: &[impl AsRef<str>]) -> String {
    keys.iter().flat_map(|key| ["/".to_owned(), key.as_ref().replace('~', "~0").replace('/', "~1")]).collect()
}

fn simpler(scalar: &Value) -> Vec<Value> {
    if let Some(number) = scalar.as_i64() {
        let nearer_zero = [0, 1, number / 2, number - number.signum()].into_iter();
        return nearer_zero.filter(|other| other.unsigned_abs() < number.unsigned_abs()).map(Value::from).collect();
    }
    let characters: Vec<_> = scalar.as_str().unwrap_or_default().chars().collect();
    let (start, end) = characters.split_at(characters.len() / 2);
    let shorter = [&['a'], start, end].into_iter().filter(|part| (1..characters.len()).contains(&part.len()));
    shorter.map(|part| String::from_iter(part).into()).collect()
}
