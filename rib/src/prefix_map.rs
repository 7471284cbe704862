//! Values by prefix, for tables that have about one for each.

use std::ops::Bound;

use crate::sorted::Sorted;
use crate::table::{Ipv4Key, Ipv6Key, Key};
use crate::{Afi, Prefix};

/// Any number of values for each prefix of both families. A clone takes constant time, and never changes.
#[derive(Clone)]
pub struct PrefixMap<V> {
    ipv4: Sorted<Ipv4Key, V>,
    ipv6: Sorted<Ipv6Key, V>,
}

impl<V> Default for PrefixMap<V> {
    fn default() -> Self {
        PrefixMap {
            ipv4: Sorted::default(),
            ipv6: Sorted::default(),
        }
    }
}

fn entries<K: Key, V: Clone>(
    map: &Sorted<K, V>,
    first: Prefix,
) -> impl Iterator<Item = (Prefix, &[V])> {
    map.iter_from(Bound::Included(K::pack(first.into())))
        .map(|(key, values)| (key.unpack().ip(), values))
}

impl<V: Clone> PrefixMap<V> {
    /// The values of a prefix.
    pub fn get(&self, prefix: Prefix) -> &[V] {
        match prefix.afi() {
            Afi::Ipv4 => self.ipv4.get(Key::pack(prefix.into())),
            Afi::Ipv6 => self.ipv6.get(Key::pack(prefix.into())),
        }
    }

    /// Replaces them. With none, the prefix is removed.
    pub fn set(&mut self, prefix: Prefix, values: &[V]) {
        match prefix.afi() {
            Afi::Ipv4 => self.ipv4.set(Key::pack(prefix.into()), values),
            Afi::Ipv6 => self.ipv6.set(Key::pack(prefix.into()), values),
        }
    }

    /// The prefixes of one family from `first` on, in order.
    pub fn iter_from(&self, first: Prefix) -> impl Iterator<Item = (Prefix, &[V])> {
        let ipv4 = (first.afi() == Afi::Ipv4).then(|| entries(&self.ipv4, first));
        let ipv6 = (first.afi() == Afi::Ipv6).then(|| entries(&self.ipv6, first));
        ipv4.into_iter().flatten().chain(ipv6.into_iter().flatten())
    }

    /// The prefixes that contain `target`, the longest first.
    pub fn covering(&self, target: Prefix) -> impl Iterator<Item = (Prefix, &[V])> {
        let prefixes = (0..=target.length())
            .rev()
            .map(move |length| target.shortened(length));
        prefixes
            .map(|prefix| (prefix, self.get(prefix)))
            .filter(|(_, values)| !values.is_empty())
    }

    /// Its size in memory.
    pub fn bytes(&self) -> usize {
        self.ipv4.bytes() + self.ipv6.bytes()
    }

    pub(crate) fn retire(&self) {
        self.ipv4.retire();
        self.ipv6.retire();
    }
}
