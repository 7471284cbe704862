//! A sorted map with any number of values for a key, which is cloned in constant time.
//!
//! It is an index of leaves. A change to a shared map copies the index and one leaf.
//!
//! What always holds:
//! - No leaf is empty, and all values of a key are in one leaf.
//! - `bytes` is the sum over the leaves.

use std::ops::{Bound, Range};

use triomphe::Arc;

use crate::cow_vec::{Retirement, make_mut};

/// A leaf is split when it has more values than this.
const MOST_VALUES: usize = 256;
/// A leaf grows by this many values. Doubling would waste a quarter of the memory.
const GROWTH: usize = 16;

struct Leaf<K, V> {
    /// One for each value.
    keys: Vec<K>,
    values: Vec<V>,
    retirement: Retirement,
}

/// Only a change clones a leaf, and leaves the original to the clones of the map.
impl<K: Copy + Ord, V: Clone> Clone for Leaf<K, V> {
    fn clone(&self) -> Self {
        self.retirement.begin(self.bytes());
        Leaf::new(self.keys.clone(), self.values.clone())
    }
}

impl<K: Copy + Ord, V: Clone> Leaf<K, V> {
    fn new(keys: Vec<K>, values: Vec<V>) -> Self {
        Leaf {
            keys,
            values,
            retirement: Retirement::default(),
        }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.keys.len() * (size_of::<K>() + size_of::<V>())
    }

    fn places_of(&self, key: K) -> Range<usize> {
        let start = self.keys.partition_point(|&other| other < key);
        start
            ..start
                + self.keys[start..]
                    .iter()
                    .take_while(|&&other| other == key)
                    .count()
    }

    fn set(&mut self, key: K, values: &[V]) {
        let places = self.places_of(key);
        let length = self.keys.len() - places.len() + values.len();
        if length > self.keys.capacity() {
            let more = length + GROWTH - self.keys.len();
            self.keys.reserve_exact(more);
            self.values.reserve_exact(more);
        }
        self.keys
            .splice(places.clone(), std::iter::repeat_n(key, values.len()));
        self.values.splice(places, values.iter().cloned());
        if length + 4 * GROWTH < self.keys.capacity() {
            self.shrink();
        }
    }

    fn shrink(&mut self) {
        self.keys.shrink_to_fit();
        self.values.shrink_to_fit();
    }

    /// Gives up about its second half. `None` if it has only one key.
    fn split(&mut self) -> Option<Self> {
        let middle = self.places_of(self.keys[self.keys.len() / 2]);
        let at = [middle.start, middle.end]
            .into_iter()
            .find(|&at| 0 < at && at < self.keys.len())?;
        let second = Leaf::new(self.keys.split_off(at), self.values.split_off(at));
        self.shrink();
        Some(second)
    }

    /// Each key from a place on, with its values.
    fn entries(&self, mut at: usize) -> impl Iterator<Item = (K, &[V])> {
        std::iter::from_fn(move || {
            let (key, start) = (*self.keys.get(at)?, at);
            at += self.keys[at..]
                .iter()
                .take_while(|&&other| other == key)
                .count();
            Some((key, &self.values[start..at]))
        })
    }
}

/// A leaf, and its first key.
type Branch<K, V> = (K, Arc<Leaf<K, V>>);

#[derive(Clone)]
pub(crate) struct Sorted<K, V> {
    index: Arc<Vec<Branch<K, V>>>,
    bytes: usize,
}

impl<K, V> Default for Sorted<K, V> {
    fn default() -> Self {
        Sorted {
            index: Arc::default(),
            bytes: 0,
        }
    }
}

impl<K: Copy + Ord, V: Clone> Sorted<K, V> {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The place of the leaf that has a key, or would get it.
    fn leaf_of(&self, key: K) -> usize {
        self.index
            .partition_point(|&(first, _)| first <= key)
            .saturating_sub(1)
    }

    pub fn get(&self, key: K) -> &[V] {
        self.index
            .get(self.leaf_of(key))
            .map_or(&[], |(_, leaf)| &leaf.values[leaf.places_of(key)])
    }

    /// Replaces the values of a key. With none, it is removed.
    pub fn set(&mut self, key: K, values: &[V]) {
        let at = self.leaf_of(key);
        let index = make_mut(&mut self.index);
        match index.get(at) {
            Some((_, leaf)) => self.bytes -= leaf.bytes(),
            None => index.push((key, Arc::new(Leaf::new(Vec::new(), Vec::new())))),
        }
        let (first, leaf) = &mut index[at];
        let leaf = make_mut(leaf);
        leaf.set(key, values);
        let Some(&lowest) = leaf.keys.first() else {
            index.remove(at);
            return;
        };
        *first = lowest;
        let second = if leaf.keys.len() > MOST_VALUES {
            leaf.split()
        } else {
            None
        };
        self.bytes += leaf.bytes();
        if let Some(second) = second {
            self.bytes += second.bytes();
            index.insert(at + 1, (second.keys[0], Arc::new(second)));
        }
    }

    /// The keys from a bound on, in order, each with its values.
    pub fn iter_from(&self, start: Bound<K>) -> impl Iterator<Item = (K, &[V])> {
        let is_before = move |key: &K| match start {
            Bound::Included(start) => *key < start,
            Bound::Excluded(start) => *key <= start,
            Bound::Unbounded => false,
        };
        let at = self
            .index
            .partition_point(|(first, _)| is_before(first))
            .saturating_sub(1);
        self.index[at..]
            .iter()
            .flat_map(move |(_, leaf)| leaf.entries(leaf.keys.partition_point(is_before)))
    }

    /// Counts all of it as held only by its clones, since its owner is about to drop it.
    pub fn retire(&self) {
        self.index
            .iter()
            .for_each(|(_, leaf)| leaf.retirement.begin(leaf.bytes()));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn assert_equal(map: &Sorted<u16, u8>, model: &BTreeMap<u16, Vec<u8>>, start: Bound<u16>) {
        let expected = model
            .range((start, Bound::Unbounded))
            .map(|(&key, values)| (key, values.as_slice()));
        assert!(map.iter_from(start).eq(expected));
        assert_eq!(
            map.bytes,
            map.index.iter().map(|(_, leaf)| leaf.bytes()).sum()
        );
    }

    #[test]
    fn it_equals_a_model_and_its_clones_never_change() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut map, mut model, mut clones) = (Sorted::default(), BTreeMap::new(), Vec::new());
        for step in 0..60_000 {
            let key = rng.u16(..2000);
            let is_draining = step / 15_000 % 2 == 1;
            let count = match rng.u16(..1000) {
                _ if is_draining => 0,
                0 => 3 * MOST_VALUES,
                _ => rng.usize(..3),
            };
            let values: Vec<u8> = (0..count).map(|_| rng.u8(..)).collect();
            assert_eq!(map.get(key), model.remove(&key).unwrap_or_default());
            map.set(key, &values);
            model.extend((count > 0).then_some((key, values)));
            if step % 1000 == 0 {
                clones.push((map.clone(), model.clone()));
            }
        }
        for (map, model) in &clones {
            for start in [
                Bound::Unbounded,
                Bound::Included(rng.u16(..2000)),
                Bound::Excluded(rng.u16(..2000)),
            ] {
                assert_equal(map, model, start);
            }
        }
    }
}
