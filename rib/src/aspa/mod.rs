//! Verification of AS paths by ASPA (draft-ietf-sidrops-aspa-verification).
//!
//! A route may climb from customers to providers, cross at most one peering, and then only descend. The draft measures
//! the two ramps from both ends. That is the same as this one pass from the neighbour to the origin: a path has a valley
//! if a hop that was no descent lies nearer to us than a hop that was no climb.

mod pairs;

use std::fmt;

use pairs::Pairs;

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

/// AS 0, which is no provider.
const NOBODY: u32 = 0;

/// A set of ASPAs, which never changes.
#[derive(Debug, PartialEq, Eq)]
pub struct Aspas {
    /// Each customer with each of its providers, and with [`NOBODY`].
    pairs: Pairs,
    customers: usize,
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

/// Each pair of neighbours, as the hop from the farther to the nearer. A prepended AS counts once.
#[inline(always)]
fn hops(asns: impl Iterator<Item = u32>) -> impl Iterator<Item = AspaHop> {
    let mut last = None;
    asns.filter_map(move |customer| {
        let provider = last.replace(customer)?;
        (provider != customer).then_some(AspaHop { customer, provider })
    })
}

impl Aspas {
    /// The set of these. Several of one customer add up.
    pub fn new<'a>(aspas: impl IntoIterator<Item = &'a Aspa>) -> Aspas {
        let mut pairs = Vec::new();
        for aspa in aspas {
            let providers = aspa.providers.iter().chain([&NOBODY]);
            pairs.extend(providers.map(|&provider| [aspa.customer, provider]));
        }
        pairs.sort_unstable();
        pairs.dedup();
        Aspas {
            customers: pairs.iter().filter(|pair| pair[1] == NOBODY).count(),
            pairs: Pairs::new(&pairs),
        }
    }

    /// How many ASes have one.
    pub fn customers(&self) -> usize {
        self.customers
    }

    /// Whether the customer has named this provider.
    #[inline(always)]
    pub fn allow(&self, AspaHop { customer, provider }: AspaHop) -> bool {
        provider != NOBODY && self.pairs.contains([customer, provider])
    }

    #[inline(always)]
    fn attestation(&self, hop: AspaHop) -> Attestation {
        if self.allow(hop) {
            Attestation::Provider
        } else if self.pairs.contains([hop.customer, NOBODY]) {
            Attestation::NotProvider
        } else {
            Attestation::None
        }
    }

    /// Has the cache ready for a sequence that will be verified soon.
    #[inline(always)]
    pub fn foresee(&self, asns: impl Iterator<Item = u32>) {
        hops(asns).for_each(|hop| self.pairs.foresee([hop.customer, hop.provider]));
    }

    /// Whether a sequence has only climbed. It is then valid from any neighbour.
    #[inline(always)]
    pub fn only_climbs(&self, asns: impl Iterator<Item = u32>) -> bool {
        hops(asns).all(|hop| self.allow(hop))
    }

    /// Verifies a sequence from a customer, a peer or a route server. It begins with the nearest AS.
    #[inline(always)]
    pub fn verify_upstream(&self, asns: impl Iterator<Item = u32>) -> AspaVerdict {
        let mut verdict = AspaVerdict::Valid;
        for hop in hops(asns) {
            match self.attestation(hop) {
                Attestation::Provider => {}
                Attestation::None => verdict = AspaVerdict::Unattested(hop.customer),
                Attestation::NotProvider => return AspaVerdict::NoClimb(hop),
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
        for into in hops(asns) {
            match (self.attestation(into), out, silent) {
                (Attestation::NotProvider, Some(out), _) => {
                    return AspaVerdict::Valley { out, into };
                }
                (Attestation::NotProvider, None, Some(asn)) => {
                    verdict = AspaVerdict::Unattested(asn)
                }
                (Attestation::None, Some(_), _) | (Attestation::None, _, Some(_)) => {
                    verdict = AspaVerdict::Unattested(into.customer)
                }
                _ => {}
            }
            let descent = AspaHop {
                customer: into.provider,
                provider: into.customer,
            };
            match self.attestation(descent) {
                Attestation::Provider => {}
                Attestation::NotProvider => out = Some(descent),
                Attestation::None => silent = Some(descent.customer),
            }
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The longest and the shortest ramp from the start of a path, as the draft defines them.
    fn ramps(aspas: &[Aspa], path: &[u32]) -> [usize; 2] {
        let ramp = |is_silence_enough: bool| {
            let climbs = |pair: &&[u32]| {
                let mut own = aspas
                    .iter()
                    .filter(|aspa| aspa.customer == pair[0])
                    .peekable();
                let is_silent = own.peek().is_none();
                is_silent && is_silence_enough || own.any(|aspa| aspa.providers.contains(&pair[1]))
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
            let published = Vec::from_iter((0..7).map(aspa));
            let aspas = Aspas::new(&published);
            let prepended: Vec<u32> = (0..rng.u8(1..7)).map(|_| rng.u32(1..7)).collect();
            let mut path = prepended.clone();
            path.dedup();
            let down = ramps(&published, &path);
            path.reverse();
            let up = ramps(&published, &path);
            let both = [up[0] + down[0], up[1] + down[1]];
            let upstream = aspas.verify_upstream(prepended.iter().copied());
            let downstream = aspas.verify_downstream(prepended.iter().copied());
            let only_climbs = aspas.only_climbs(prepended.iter().copied());
            assert_eq!(only_climbs, upstream == AspaVerdict::Valid);
            assert_eq!(upstream.state(), state(up, path.len()));
            assert_eq!(downstream.state(), state(both, path.len()));
        }
    }
}
