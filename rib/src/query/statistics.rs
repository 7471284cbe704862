//! Figures about a whole table, gathered without ranking a path.

use crate::{Afi, AsPath, AttrId, Attrs, Destination, Snapshot};

/// Adds up what a walk finds.
pub trait Tally: Sized {
    /// Whether it reads the attributes of the paths.
    const READS_ATTRIBUTES: bool;
    /// Adds one of other prefixes to it. `None` if it depends on the order of prefixes.
    const ADD: Option<fn(&mut Self, &Self)> = None;

    /// Prefixes come in order, and once each.
    fn add_prefix(&mut self, prefix: Destination);
    /// The same for several at once, which `each` gives if they are asked for.
    #[inline(always)]
    fn add_prefixes(&mut self, _count: usize, each: impl Iterator<Item = Destination>) {
        each.for_each(|prefix| self.add_prefix(prefix));
    }
    /// Paths with one set of attributes, which come in any order.
    fn add_paths(&mut self, snapshot: &Snapshot, attrs: AttrId, paths: u64);

    /// Shows it a set that is yet to come, so that fewer others are remarkable.
    fn preview(&mut self, _attrs: Attrs<'_>) {}

    /// Whether paths with this set would add more than [`add_plain_paths`](Self::add_plain_paths) does, now or later.
    ///
    /// It is asked about each part as a set of its own, and a set is remarkable if either is.
    fn is_remarkable(&self, _attrs: Attrs<'_>) -> bool {
        true
    }

    /// Paths whose sets were not remarkable, and whose AS paths are one sequence each.
    fn add_plain_paths(&mut self, _paths: PlainPaths) {}
}

/// Some paths of which only the lengths of their AS paths are known.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct PlainPaths {
    pub paths: u64,
    pub total_hops: u64,
    pub most_hops: u64,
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
    const ADD: Option<fn(&mut Count, &Count)> = Some(|count, other| {
        count.prefixes += other.prefixes;
        count.paths += other.paths;
    });

    fn add_prefix(&mut self, _: Destination) {
        self.prefixes += 1;
    }

    #[inline(always)]
    fn add_prefixes(&mut self, count: usize, _: impl Iterator<Item = Destination>) {
        self.prefixes += count as u64;
    }

    #[inline(always)]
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
    enclosing: Option<Destination>,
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

    fn add_prefix(&mut self, prefix: Destination) {
        if let Some(route) = prefix.evpn() {
            // Such a route covers no other, and no address space.
            self.by_length[route.ip().map_or(0, |ip| ip.length().into())] += 1;
            self.outermost += 1;
            return;
        }
        let ip = prefix.ip();
        self.by_length[usize::from(ip.length())] += 1;
        if !self.enclosing.is_some_and(|outer| outer.contains(prefix)) {
            self.outermost += 1;
            self.address_space += 2f64.powi((ip.afi().bits() - ip.length()).into());
            self.enclosing = Some(prefix).filter(|_| ip.length() > 0);
        }
    }

    #[inline(always)]
    fn add_paths(&mut self, snapshot: &Snapshot, attrs: AttrId, paths: u64) {
        let attrs = snapshot.attrs(attrs);
        let (hops, as_path) = (u64::from(attrs.hops()), attrs.as_path());
        let bytes = as_path.wire_length() as u64;
        self.paths += paths;
        self.aggregates += paths * u64::from(attrs.is_atomic_aggregate());
        self.longest_as_path = self.longest_as_path.max(hops);
        self.total_hops += paths * hops;
        self.largest_as_path = self.largest_as_path.max(bytes);
        self.total_as_path_bytes += paths * bytes;
        self.preview(attrs);
    }

    fn preview(&mut self, attrs: Attrs<'_>) {
        self.highest_public_asn = self
            .highest_public_asn
            .max(highest_public_asn(attrs.as_path()));
    }

    #[inline(always)]
    fn is_remarkable(&self, attrs: Attrs<'_>) -> bool {
        let as_path = attrs.as_path();
        attrs.is_atomic_aggregate()
            || !as_path.is_one_sequence()
            || highest_public_asn(as_path) > self.highest_public_asn
    }

    fn add_plain_paths(
        &mut self,
        PlainPaths {
            paths,
            total_hops,
            most_hops,
        }: PlainPaths,
    ) {
        self.paths += paths;
        self.total_hops += total_hops;
        self.total_as_path_bytes += sequence_bytes(paths, total_hops);
        self.longest_as_path = self.longest_as_path.max(most_hops);
        self.largest_as_path = self
            .largest_as_path
            .max(sequence_bytes(paths.min(1), most_hops));
    }
}

/// The size of some AS_SEQUENCE segments with this many AS numbers in all.
#[inline(always)]
fn sequence_bytes(segments: u64, hops: u64) -> u64 {
    2 * segments + 4 * hops
}

/// 0 if it has none.
#[inline(always)]
fn highest_public_asn(path: AsPath<'_>) -> u32 {
    let mut highest = 0;
    for segment in path.segments() {
        for asn in segment.asns() {
            highest = highest.max(if matches!(asn, 64_512..=65_535 | 4_200_000_000..) {
                0
            } else {
                asn
            });
        }
    }
    highest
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
        self.by_length
            .iter()
            .zip(0..)
            .map(|(count, length)| count * length)
            .sum()
    }
}
