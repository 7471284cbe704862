//! Verification of AS paths by ASPA (draft-ietf-sidrops-aspa-verification).
//!
//! A route may climb from customers to providers, cross at most one peering, and then only descend. The draft measures
//! the two ramps from both ends. That is the same as this one pass from the neighbour to the origin: a path has a valley
//! if a hop that was no descent lies nearer to us than a hop that was no climb.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::Range;

use foldhash::fast::RandomState;

/// One AS's list of its providers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aspa {
    /// The AS that made it.
    pub customer: u32,
    /// AS 0 alone says that it has none.
    pub providers: Vec<u32>,
    /// When it ends, in seconds since 1970.
    pub expires: u32,
}

/// A set of ASPAs, which never changes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Aspas {
    /// By customer, where its providers are.
    places: HashMap<u32, Range<u32>, RandomState>,
    /// Those of each customer are in order.
    providers: Vec<u32>,
}

/// What the ASPAs say of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AspaState {
    /// They show that it has no valley.
    Valid,
    /// They show that it has one, or it cannot be verified.
    Invalid,
    /// Too few of its ASes have an ASPA to tell.
    Unknown,
}

impl AspaState {
    /// Every state, in the order of their numbers.
    pub const ALL: [AspaState; 3] = [Self::Valid, Self::Invalid, Self::Unknown];

    /// The name in replies.
    pub fn name(self) -> &'static str {
        ["valid", "invalid", "unknown"][self as usize]
    }
}

/// Two neighbours on a path, of which the second would have to be a provider of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct AspaHop {
    pub customer: u32,
    pub provider: u32,
}

impl fmt::Display for AspaHop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let AspaHop { customer, provider } = self;
        write!(f, "AS{provider} is not a provider of AS{customer}")
    }
}

/// A state, with its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AspaVerdict {
    /// It has no valley.
    Valid,
    /// This AS has no ASPA.
    Unattested(u32),
    /// It should only have climbed, and this hop did not.
    NoClimb(AspaHop),
    /// It came from a provider, and has a valley.
    Valley {
        /// The hop out of the valley, which was no descent.
        out: AspaHop,
        /// The hop into it, which was no climb.
        into: AspaHop,
    },
    /// It has no AS.
    Empty,
    /// It has an AS_SET.
    HasSet,
    /// It does not begin with this AS, that of the neighbour.
    OtherFirstAs(u32),
}

impl AspaVerdict {
    /// The state alone.
    #[inline]
    pub fn state(self) -> AspaState {
        match self {
            AspaVerdict::Valid => AspaState::Valid,
            AspaVerdict::Unattested(_) => AspaState::Unknown,
            _ => AspaState::Invalid,
        }
    }
}

impl fmt::Display for AspaVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AspaVerdict::Valid => f.write_str("the ASPAs allow every hop"),
            AspaVerdict::Unattested(asn) => write!(f, "AS{asn} has no ASPA"),
            AspaVerdict::NoClimb(hop) => hop.fmt(f),
            AspaVerdict::Valley { out, into } => write!(f, "{into}, and {out}"),
            AspaVerdict::Empty => f.write_str("the AS path is empty"),
            AspaVerdict::HasSet => f.write_str("the AS path has an AS set"),
            AspaVerdict::OtherFirstAs(asn) => write!(f, "the AS path does not begin with AS{asn}"),
        }
    }
}

/// What one AS's ASPA says of another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Attestation {
    Provider,
    NotProvider,
    None,
}

/// An AS of a path, with the providers that it has named.
#[derive(Clone, Copy)]
struct Member<'a> {
    asn: u32,
    providers: Option<&'a [u32]>,
}

impl Member<'_> {
    #[inline(always)]
    fn says_of(self, other: Member<'_>) -> Attestation {
        match self.providers {
            None => Attestation::None,
            Some(providers) if providers.binary_search(&other.asn).is_ok() => Attestation::Provider,
            Some(_) => Attestation::NotProvider,
        }
    }

    fn hop_to(self, other: Member<'_>) -> AspaHop {
        AspaHop {
            customer: self.asn,
            provider: other.asn,
        }
    }
}

impl Aspas {
    /// The set of these. Several of one customer add up.
    pub fn new<'a>(aspas: impl IntoIterator<Item = &'a Aspa>) -> Aspas {
        let mut joined = BTreeMap::<u32, Vec<u32>>::new();
        for aspa in aspas {
            let providers = joined.entry(aspa.customer).or_default();
            providers.extend(aspa.providers.iter().filter(|&&asn| asn != 0));
        }
        let mut set = Aspas::default();
        for (customer, mut providers) in joined {
            providers.sort_unstable();
            providers.dedup();
            let start = set.providers.len() as u32;
            set.providers.extend(providers);
            let end = set.providers.len() as u32;
            set.places.insert(customer, start..end);
        }
        set
    }

    /// How many ASes have one.
    pub fn customers(&self) -> usize {
        self.places.len()
    }

    /// Those that an AS has named. `None` if it has no ASPA.
    #[inline(always)]
    pub fn providers_of(&self, customer: u32) -> Option<&[u32]> {
        let place = self.places.get(&customer)?;
        self.providers.get(place.start as usize..place.end as usize)
    }

    /// Each pair of neighbours, the nearer first. A prepended AS counts once.
    #[inline(always)]
    fn hops(&self, asns: impl Iterator<Item = u32>) -> impl Iterator<Item = [Member<'_>; 2]> {
        let mut last: Option<Member<'_>> = None;
        asns.filter_map(move |asn| {
            if last.is_some_and(|last| last.asn == asn) {
                return None;
            }
            let providers = self.providers_of(asn);
            let farther = Member { asn, providers };
            Some([last.replace(farther)?, farther])
        })
    }

    /// Verifies a sequence from a customer, a peer or a route server. It begins with the nearest AS.
    #[inline(always)]
    pub fn verify_upstream(&self, asns: impl Iterator<Item = u32>) -> AspaVerdict {
        let mut verdict = AspaVerdict::Valid;
        for [nearer, farther] in self.hops(asns) {
            match farther.says_of(nearer) {
                Attestation::Provider => {}
                Attestation::None => verdict = AspaVerdict::Unattested(farther.asn),
                Attestation::NotProvider => return AspaVerdict::NoClimb(farther.hop_to(nearer)),
            }
        }
        verdict
    }

    /// Verifies one from a provider.
    #[inline(always)]
    pub fn verify_downstream(&self, asns: impl Iterator<Item = u32>) -> AspaVerdict {
        let mut verdict = AspaVerdict::Valid;
        // Of the hops so far: the last that was no descent, and an AS that leaves it open whether one was.
        let mut out = None;
        let mut silent = None;
        for [nearer, farther] in self.hops(asns) {
            match (farther.says_of(nearer), out, silent) {
                (Attestation::NotProvider, Some(out), _) => {
                    let into = farther.hop_to(nearer);
                    return AspaVerdict::Valley { out, into };
                }
                (Attestation::NotProvider, None, Some(asn)) => {
                    verdict = AspaVerdict::Unattested(asn)
                }
                (Attestation::None, Some(_), _) | (Attestation::None, _, Some(_)) => {
                    verdict = AspaVerdict::Unattested(farther.asn)
                }
                _ => {}
            }
            match nearer.says_of(farther) {
                Attestation::Provider => {}
                Attestation::NotProvider => out = Some(nearer.hop_to(farther)),
                Attestation::None => silent = Some(nearer.asn),
            }
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The longest and the shortest ramp from the start of a path, as the draft defines them.
    fn ramps(aspas: &Aspas, path: &[u32]) -> [usize; 2] {
        let ramp = |is_silence_enough: bool| {
            let climbs = |pair: &&[u32]| {
                let providers = aspas.providers_of(pair[0]);
                providers.map_or(is_silence_enough, |named| named.contains(&pair[1]))
            };
            1 + path.windows(2).take_while(climbs).count()
        };
        [ramp(true), ramp(false)]
    }

    fn state([longest, shortest]: [usize; 2], length: usize) -> AspaState {
        match (longest < length, shortest < length) {
            (true, _) => AspaState::Invalid,
            (false, true) => AspaState::Unknown,
            (false, false) => AspaState::Valid,
        }
    }

    #[test]
    fn one_pass_equals_the_ramps_of_the_draft() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let aspa = |_| Aspa {
                customer: rng.u32(1..7),
                providers: (0..3).map(|_| rng.u32(..7)).collect(),
                expires: u32::MAX,
            };
            let aspas = Aspas::new(&Vec::from_iter((0..7).map(aspa)));
            let prepended: Vec<u32> = (0..rng.u8(1..7)).map(|_| rng.u32(1..7)).collect();
            let mut path = prepended.clone();
            path.dedup();
            let down = ramps(&aspas, &path);
            path.reverse();
            let up = ramps(&aspas, &path);
            let both = [up[0] + down[0], up[1] + down[1]];
            let upstream = aspas.verify_upstream(prepended.iter().copied());
            let downstream = aspas.verify_downstream(prepended.iter().copied());
            assert_eq!(upstream.state(), state(up, path.len()));
            assert_eq!(downstream.state(), state(both, path.len()));
        }
    }
}
