//! A made-up Internet table, the same on every run.
//!
//! Prefix lengths, AS paths and communities follow the proportions of the real table. There is one
//! attribute set for about six prefixes: a few sets are used very often, and neighbours often share one.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use fastrand::Rng;
use rib::attrs::wire::{Attribute, code, flag};
use rib::{Afi, PathKey, PeerId, PeerState, PerAfi, Prefix, Rib, ViewId};

/// How many prefixes the table has.
pub const PREFIXES: PerAfi<usize> = PerAfi([1_000_000, 230_000]);

const SEED: u64 = 0x7269_6273;
const PEER: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const PEER_V6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1);
const PEER_AS: u32 = 64_496;
const PREFIXES_PER_SET: usize = 6;
const TRANSITS: u64 = 1500;

/// Prefix lengths and their weights.
const IPV4_LENGTHS: &[(u32, u32)] = &[
    (24, 6200),
    (23, 1050),
    (22, 1150),
    (21, 520),
    (20, 460),
    (19, 250),
    (18, 135),
    (17, 82),
    (16, 135),
    (15, 12),
    (14, 6),
];
const IPV6_LENGTHS: &[(u32, u32)] =
    &[(48, 46), (47, 4), (46, 3), (44, 10), (40, 10), (36, 4), (34, 3), (33, 3), (32, 12), (29, 3), (28, 2)];

fn weighted(rng: &mut Rng, choices: &[(u32, u32)]) -> u32 {
    let mut left = rng.u32(..choices.iter().map(|(_, weight)| weight).sum::<u32>());
    choices
        .iter()
        .find(|&&(_, weight)| left.checked_sub(weight).map(|rest| left = rest).is_none())
        .map_or(0, |choice| choice.0)
}

/// A generator of its own for each thing, so that the thing can be made again and need not be kept.
fn rng_for(kind: u64, number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(SEED ^ kind << 48 ^ number).u64(..))
}

fn public_asn(mut rng: Rng) -> u32 {
    let range = [1..23_000, 24_000..64_000, 131_072..400_000][rng.usize(..3)].clone();
    rng.u32(range)
}

/// Distinct prefixes in descending order, each as its top 56 bits and its length.
fn networks(afi: Afi, count: usize) -> Vec<u64> {
    let mut rng = rng_for(0, afi.code().into());
    let mut networks = Vec::with_capacity(count);
    while networks.len() < count {
        let (address, length) = match afi {
            Afi::Ipv4 => (rng.u64(1 << 56..224 << 56), weighted(&mut rng, IPV4_LENGTHS)),
            Afi::Ipv6 => {
                let mut block = rng_for(1, rng.u64(..=count as u64 / 4));
                let top = (0x240 + 0x20 * block.u64(..5)) << 20 | block.u64(..1 << 20);
                (top << 32 | rng.u64(..1 << 32), weighted(&mut rng, IPV6_LENGTHS))
            }
        };
        if afi == Afi::Ipv6 || !matches!(address >> 56, 10 | 100 | 127 | 169 | 172 | 192 | 198 | 203) {
            networks.push(address & !(u64::MAX >> length) | u64::from(length));
        }
        if networks.len() == count {
            networks.sort_by(|a, b| b.cmp(a));
            networks.dedup();
        }
    }
    networks
}

fn attribute_set(afi: Afi, number: usize, sets: usize) -> Vec<u8> {
    let mut rng = rng_for(1 + u64::from(afi.code()), number as u64);
    let mut out = Vec::new();
    let mut put = |flags: u8, code: u8, head: &[u8], words: &[u32]| {
        let value: Vec<u8> = head.iter().copied().chain(words.iter().flat_map(|word| word.to_be_bytes())).collect();
        Attribute { flags, code, value: &value }.write(&mut out);
    };
    let (known, optional, carried) = (flag::TRANSITIVE, flag::OPTIONAL, flag::OPTIONAL | flag::TRANSITIVE);

    let origin = public_asn(rng_for(4, rng.u64(..=sets as u64 / 2)));
    let mut path = vec![PEER_AS];
    for _ in 0..weighted(&mut rng, &[(0, 5), (1, 30), (2, 38), (3, 19), (4, 8)]) {
        path.push(public_asn(rng_for(5, rng.u64(..TRANSITS))));
    }
    path.extend(std::iter::repeat_n(origin, if rng.f32() < 0.15 { rng.usize(2..6) } else { 1 }));
    put(known, code::ORIGIN, &[if rng.f32() < 0.1 { 2 } else { 0 }], &[]);
    put(known, code::AS_PATH, &[2, path.len() as u8], &path);
    match afi {
        Afi::Ipv4 => put(known, code::NEXT_HOP, &PEER.octets(), &[]),
        Afi::Ipv6 => put(optional, code::MP_REACH, &[&[16], &PEER_V6.octets()[..]].concat(), &[]),
    }
    if rng.f32() < 0.3 {
        put(optional, code::MED, &[], &[rng.u32(..2000)]);
    }
    if rng.f32() < 0.05 {
        put(known, code::ATOMIC_AGGREGATE, &[], &[]);
    }
    if rng.f32() < 0.1 {
        put(carried, code::AGGREGATOR, &[], &[origin, rng.u32(1 << 24..223 << 24)]);
    }
    let owners: Vec<u32> = path.iter().copied().filter(|&asn| asn < 65_536).collect();
    let count = weighted(&mut rng, &[(0, 15), (1, 10), (2, 20), (4, 25), (7, 20), (12, 9), (30, 1)]);
    let mut communities: Vec<u32> =
        (0..count).map(|_| owners[rng.usize(..owners.len())] << 16 | (rng.u32(1..60) * 50)).collect();
    communities.sort_unstable();
    communities.dedup();
    if !communities.is_empty() {
        put(carried, code::COMMUNITIES, &[], &communities);
    }
    if rng.f32() < 0.03 {
        put(carried, code::EXTENDED_COMMUNITIES, &[], &[2 << 16 | PEER_AS, rng.u32(..1000)]);
    }
    if rng.f32() < 0.15 {
        let large: Vec<u32> =
            (0..rng.u32(1..4)).flat_map(|nth| [path[1], nth * 7 + rng.u32(..7), rng.u32(..300)]).collect();
        put(carried, code::LARGE_COMMUNITIES, &[], &large);
    }
    out
}

/// The routes of one family that are still to be announced.
struct Remaining {
    afi: Afi,
    networks: Vec<u64>,
    sets: usize,
}

/// Announces the table in steps, so that the caller can let go of the table between them.
pub struct Demo {
    rng: Rng,
    families: [Remaining; 2],
}

impl Demo {
    /// Draws this many prefixes.
    pub fn new(prefixes: PerAfi<usize>) -> Demo {
        let remaining =
            |afi| Remaining { afi, networks: networks(afi, prefixes[afi]), sets: prefixes[afi] / PREFIXES_PER_SET + 1 };
        Demo { rng: rng_for(6, 0), families: Afi::ALL.map(remaining) }
    }

    /// Announces some more routes into the default view. Returns `false` when there were none left.
    pub fn step(&mut self, rib: &mut Rib, now: u32) -> Result<bool, crate::DecodeError> {
        const RUNS: usize = 500;
        const MONTH: u32 = 30 * 86_400;
        let Some(family) = self.families.iter_mut().find(|family| !family.networks.is_empty()) else {
            return Ok(false);
        };
        let (peer, rng) = (demo_peer(rib)?, &mut self.rng);
        for _ in 0..RUNS {
            // Most runs of neighbours take any set; the rest draw from a long tail of popular ones.
            let popular = (20.0 * (family.sets as f64 / 20.0 + 1.0).powf(rng.f64())) as usize - 20;
            let number = if rng.f32() < 0.75 { rng.usize(..family.sets) } else { popular };
            let attrs = rib.attrs.intern(&attribute_set(family.afi, number, family.sets))?;
            let updated = now.saturating_sub(rng.u32(..MONTH));
            while let Some(network) = family.networks.pop() {
                if let Some(prefix) = Prefix::new(family.afi, u128::from(network) << 64, network as u8) {
                    rib.announce(ViewId::DEFAULT, PathKey { prefix, peer, path_id: 0 }, attrs, updated);
                }
                if rng.bool() {
                    break;
                }
            }
            rib.attrs.release(attrs);
        }
        Ok(true)
    }
}

fn demo_peer(rib: &mut Rib) -> Result<PeerId, rib::TooManyPeers> {
    let id = rib.add_peer(ViewId::DEFAULT, IpAddr::V4(PEER))?;
    let peer = rib.peer_mut(ViewId::DEFAULT, id);
    (peer.asn, peer.router_id) = (PEER_AS, PEER);
    peer.session.enter_untimed(PeerState::Established);
    Ok(id)
}
