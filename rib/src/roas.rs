//! Route origin validation (RFC 6811).
//!
//! The payloads lie in one sorted array, and each points to the nearest earlier one that contains it.
//! All that cover a route are then on the chain from the last one at or before the route's prefix.

use crate::{Afi, AsPath, PerAfi, Prefix};

/// What the ROAs say of a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Validity {
    /// No ROAs are loaded, or the route began in a local AS that is not known.
    #[default]
    Unchecked,
    /// One allows its origin and length.
    Valid,
    /// Some cover it, and none allows it.
    Invalid,
    /// None covers it.
    NotFound,
}

impl Validity {
    /// Every state, in the order of their numbers.
    pub const ALL: [Validity; 4] = [Self::Unchecked, Self::Valid, Self::Invalid, Self::NotFound];
}

const NO_PARENT: u32 = u32::MAX;

/// One validated ROA payload, in 32 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Vrp {
    bits: u128,
    afi: Afi,
    length: u8,
    /// The longest prefix that it allows.
    pub max_length: u8,
    /// The origin that it allows. 0 allows none.
    pub asn: u32,
    /// When it ends, in seconds since 1970.
    pub expires: u32,
    parent: u32,
}

impl Vrp {
    /// `None` if `max_length` is shorter than the prefix, or longer than an address.
    pub fn new(prefix: Prefix, max_length: u8, asn: u32, expires: Option<u32>) -> Option<Vrp> {
        let (bits, afi, length, expires) = (
            prefix.bits(),
            prefix.afi(),
            prefix.length(),
            expires.unwrap_or(u32::MAX),
        );
        (length..=afi.bits()).contains(&max_length).then_some(Vrp {
            bits,
            afi,
            length,
            max_length,
            asn,
            expires,
            parent: NO_PARENT,
        })
    }

    /// The prefix that it covers.
    pub fn prefix(&self) -> Prefix {
        Prefix::from_parts(self.afi, self.bits, self.length)
    }

    /// What tells it from another, and orders it.
    pub fn key(&self) -> (Prefix, u8, u32) {
        (self.prefix(), self.max_length, self.asn)
    }
}

/// A set of payloads, which never changes.
pub struct Roas {
    vrps: Box<[Vrp]>,
    /// By the first 16 bits of an address, where the payloads that begin with them start.
    starts: PerAfi<Box<[u32]>>,
}

impl Roas {
    /// The set of these. Of repeats, the one that ends last is kept.
    pub fn new(mut vrps: Vec<Vrp>) -> Roas {
        vrps.sort_unstable_by_key(|vrp| (vrp.key(), std::cmp::Reverse(vrp.expires)));
        vrps.dedup_by_key(|vrp| vrp.key());
        for at in 0..vrps.len() {
            let mut parent = (at as u32).wrapping_sub(1);
            while let Some(earlier) = vrps
                .get(parent as usize)
                .filter(|one| !one.prefix().contains(vrps[at].prefix()))
            {
                parent = earlier.parent;
            }
            vrps[at].parent = parent;
        }
        let start =
            |afi, top| vrps.partition_point(|vrp| (vrp.afi, vrp.bits >> 112) < (afi, top)) as u32;
        let starts = PerAfi::from_fn(|afi| (0..=1 << 16).map(|top| start(afi, top)).collect());
        Roas {
            vrps: vrps.into(),
            starts,
        }
    }

    /// The payloads, in order.
    pub fn vrps(&self) -> &[Vrp] {
        &self.vrps
    }

    /// How many are of one family.
    pub fn count(&self, afi: Afi) -> usize {
        (self.starts[afi][1 << 16] - self.starts[afi][0]) as usize
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.vrps) + 2 * size_of_val(&*self.starts[Afi::Ipv4])
    }

    /// The payloads that cover a prefix, the most specific first.
    pub fn covering(&self, prefix: Prefix) -> impl Iterator<Item = &Vrp> {
        let (starts, top) = (&self.starts[prefix.afi()], (prefix.bits() >> 112) as usize);
        let (first, end) = (starts[top] as usize, starts[top + 1] as usize);
        let after = first
            + self.vrps[first..end]
                .partition_point(|vrp| (vrp.bits, vrp.length) <= (prefix.bits(), prefix.length()));
        let chain = std::iter::successors(self.vrps.get(after.wrapping_sub(1)), |vrp| {
            self.vrps.get(vrp.parent as usize)
        });
        chain.skip_while(move |vrp| !vrp.prefix().contains(prefix))
    }

    /// The state of a route at a router in `local_as`, which is 0 if it is not known.
    pub fn validate(&self, prefix: Prefix, path: AsPath<'_>, local_as: u32) -> Validity {
        let origin = path.origin(local_as);
        if origin.is_none() && path.began_locally() && self.covering(prefix).next().is_some() {
            return Validity::Unchecked;
        }
        self.validate_origin(prefix, origin)
    }

    /// That of a route with this origin, or with none.
    #[inline]
    pub fn validate_origin(&self, prefix: Prefix, origin: Option<u32>) -> Validity {
        let mut validity = Validity::NotFound;
        for vrp in self.covering(prefix) {
            if vrp.asn != 0 && Some(vrp.asn) == origin && prefix.length() <= vrp.max_length {
                return Validity::Valid;
            }
            validity = Validity::Invalid;
        }
        validity
    }

    /// The prefixes inside which the two sets can disagree, in order and apart. `None` if there are over `most`.
    pub(crate) fn differences(&self, other: &Roas, most: usize) -> Option<Vec<Prefix>> {
        let (mut ours, mut theirs, mut prefixes) =
            (self.vrps(), other.vrps(), Vec::<Prefix>::new());
        while prefixes.len() <= most {
            let heads = [ours, theirs].map(|list| list.first().map(Vrp::key));
            let Some(lowest) = heads.into_iter().flatten().min() else {
                return Some(prefixes);
            };
            if heads[0] != heads[1] && prefixes.last().is_none_or(|last| !last.contains(lowest.0)) {
                prefixes.push(lowest.0);
            }
            ours = &ours[usize::from(heads[0] == Some(lowest))..];
            theirs = &theirs[usize::from(heads[1] == Some(lowest))..];
        }
        None
    }
}
