//! What is needed to tell the faults of a stored object from those of a write.

use super::{Declared, declared::Wire};

pub struct Original<'a, T>(pub &'a T);

impl<T: Clone> Original<'_, T> {
    pub fn duplicate(self) -> Option<T> {
        Some(self.0.clone())
    }
}

pub trait OriginalFallback<T>: Sized {
    fn duplicate(self) -> Option<T> {
        None
    }
}

impl<T> OriginalFallback<T> for Original<'_, T> {}

pub fn same_but_for_metadata<S: Declared>(a: &S::Object, b: &S::Object) -> bool {
    let [a, b] = [a, b].map(|object| {
        let mut json = serde_json::to_value(Wire::<S>(object)).ok()?;
        json.as_object_mut()?.remove("metadata");
        Some(json)
    });
    a.is_some() && a == b
}
