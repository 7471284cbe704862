//! Figures about a whole table, gathered without ranking a path.

use crate::{Afi, AttrId, Prefix, Snapshot};

/// Adds up what a walk finds.
pub trait Tally {
    /// Whether it reads the attributes of the paths.
    const READS_ATTRIBUTES: bool;

    /// Prefixes come in order, and once each.
    fn add_prefix(&mut self, prefix: Prefix);
    /// Paths with one set of attributes, which come in any order.
    fn add_paths(&mut self, snapshot: &Snapshot, attrs: AttrId, paths: u64);
}

/// How many there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Count {
    pub prefixes: u64,
    pub paths: u64,
}

impl Tally for Count {
    const READS_ATTRIBUTES: bool = false;

    #[inline]
    fn add_prefix(&mut self, _: Prefix) {
        self.prefixes += 1;
    }

    #[inline]
    fn add_paths(&mut self, _: &Snapshot, _: AttrId, paths: u64) {
        self.paths += paths;
    }
}

/// What `show bgp statistics` reports.
#[derive(Clone, Debug)]
pub struct Statistics {
    /// All paths.
    pub paths: u64,
    /// How many prefixes there are of each length.
    pub by_length: [u64; 129],
    /// Prefixes inside no other, the default route aside.
    pub outermost: u64,
    /// The addresses in those.
    pub address_space: f64,
    /// Paths with ATOMIC_AGGREGATE.
    pub aggregates: u64,
    /// The most hops in an AS path.
    pub longest_as_path: u64,
    /// The hops in all AS paths.
    pub total_hops: u64,
    /// The most bytes in an AS path.
    pub largest_as_path: u64,
    /// The bytes in all AS paths.
    pub total_as_path_bytes: u64,
    /// The highest AS number that is not for private use.
    pub highest_public_asn: u32,
    /// The last outermost prefix.
    enclosing: Option<Prefix>,
}

impl Default for Statistics {
    fn default() -> Self {
        Statistics {
            paths: 0,
            by_length: [0; 129],
            outermost: 0,
            address_space: 0.0,
            aggregates: 0,
            longest_as_path: 0,
            total_hops: 0,
            largest_as_path: 0,
            total_as_path_bytes: 0,
            highest_public_asn: 0,
            enclosing: None,
        }
    }
}

impl Tally for Statistics {
    const READS_ATTRIBUTES: bool = true;

    #[inline]
    fn add_prefix(&mut self, prefix: Prefix) {
        self.by_length[usize::from(prefix.length())] += 1;
        if !self.enclosing.is_some_and(|outer| outer.contains(prefix)) {
            self.outermost += 1;
            self.address_space += 2f64.powi((prefix.afi().bits() - prefix.length()).into());
            self.enclosing = Some(prefix).filter(|prefix| prefix.length() > 0);
        }
    }

    #[inline(always)]
    fn add_paths(&mut self, snapshot: &Snapshot, attrs: AttrId, paths: u64) {
        let attrs = snapshot.attrs(attrs);
        let (hops, as_path) = (u64::from(attrs.hops()), attrs.as_path());
        let bytes = as_path.0.len() as u64;
        self.paths += paths;
        self.aggregates += paths * u64::from(attrs.is_atomic_aggregate());
        self.longest_as_path = self.longest_as_path.max(hops);
        self.total_hops += paths * hops;
        self.largest_as_path = self.largest_as_path.max(bytes);
        self.total_as_path_bytes += paths * bytes;
        for segment in as_path.segments() {
            for asn in segment.asns() {
                if asn > self.highest_public_asn && !matches!(asn, 64_512..=65_535 | 4_200_000_000..) {
                    self.highest_public_asn = asn;
                }
            }
        }
    }
}

impl Statistics {
    /// All prefixes.
    pub fn prefixes(&self) -> u64 {
        self.by_length.iter().sum()
    }

    /// The address space, in prefixes of this length.
    pub fn space_in(&self, afi: Afi, length: u8) -> f64 {
        self.address_space / 2f64.powi((afi.bits() - length).into())
    }

    /// The sum of the prefixes' lengths.
    pub fn total_length(&self) -> u64 {
        self.by_length.iter().zip(0..).map(|(count, length)| count * length).sum()
    }
}
