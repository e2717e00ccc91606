//! Sorting and ordered collections at little cost to the build.
//!
//! The standard sort is 24 kB of code in a debug build, anew for each comparison that it is given, and collecting into a
//! `BTreeMap` runs it too. Only what sorts long lists on a write's way calls it directly.

use std::cmp::Ordering;

/// Stable sorts that share one instance of the standard sort.
pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Asks for each key once.
    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let sources = sources(self.len(), &|a, b| compare(&self[a], &self[b]));
        arrange(self, sources);
    }

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        let mut keys = Vec::with_capacity(self.len());
        for item in &*self {
            keys.push(key(item));
        }
        arrange(self, sources(keys.len(), &|a, b| keys[a].cmp(&keys[b])));
    }
}

/// For each place in the sorted order, the index of the item that belongs there. Empty if nothing has to move.
fn sources(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..count).all(|index| compare(index - 1, index).is_le()) {
        return Vec::new();
    }
    let mut sources: Vec<_> = (0..count).collect();
    sources.sort_by(|a, b| compare(*a, *b));
    sources
}

/// Follows each cycle of `sources` once.
fn arrange<T>(items: &mut [T], mut sources: Vec<usize>) {
    for first in 0..sources.len() {
        let mut place = first;
        while sources[place] != first {
            let source = std::mem::replace(&mut sources[place], place);
            items.swap(place, source);
            place = source;
        }
        sources[place] = place;
    }
}

pub(crate) trait InsertAll: Iterator + Sized {
    /// As `collect`, for a `BTreeMap`, a `BTreeSet` or a JSON object.
    fn insert_all<C: Default + Extend<Self::Item> + IntoIterator<Item = Self::Item>>(self) -> C {
        let mut collection = C::default();
        collection.extend(self);
        collection
    }
}

impl<I: Iterator> InsertAll for I {}

#[cfg(test)]
mod tests {
    use super::Order;

    #[test]
    fn orders_as_the_standard_sort_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in 0..60 {
            let mut expected: Vec<_> = (0..length).map(|index| (rng.u8(..8), index)).collect();
            let (mut by_comparison, mut by_key) = (expected.clone(), expected.clone());
            expected.sort_by_key(|(key, _)| *key);
            by_comparison.order_by(|a, b| a.0.cmp(&b.0));
            by_key.order_by_key(|(key, _)| *key);
            assert_eq!((&by_comparison, &by_key), (&expected, &expected));
        }
    }
}
