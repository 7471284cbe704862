//! Draws prefixes and attribute sets.
//!
//! Prefix lengths, AS paths and communities follow the proportions of the real table. There is one
//! attribute set for about six prefixes: a few sets are used very often, and neighbours often share one.

use std::net::{Ipv4Addr, Ipv6Addr};

use fastrand::Rng;
use rib::Afi;
use rib::attrs::wire::{Attribute, code, flag};

const SEED: u64 = 0x7269_6273;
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
const IPV6_LENGTHS: &[(u32, u32)] = &[
    (48, 46),
    (47, 4),
    (46, 3),
    (44, 10),
    (40, 10),
    (36, 4),
    (34, 3),
    (33, 3),
    (32, 12),
    (29, 3),
    (28, 2),
];

/// The address and AS of a peer. The first has the whole table.
pub fn peer(number: u8) -> (Ipv4Addr, u32) {
    (
        Ipv4Addr::new(198, 18, 0, 1 + number),
        64_496 + u32::from(number),
    )
}

fn weighted(rng: &mut Rng, choices: &[(u32, u32)]) -> u32 {
    let mut left = rng.u32(..choices.iter().map(|(_, weight)| weight).sum::<u32>());
    choices
        .iter()
        .find(|&&(_, weight)| left.checked_sub(weight).map(|rest| left = rest).is_none())
        .map_or(0, |choice| choice.0)
}

/// A generator of its own for each thing, so that the thing can be made again and need not be kept.
pub fn rng_for(kind: u64, number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(SEED ^ kind << 48 ^ number).u64(..))
}

fn public_asn(mut rng: Rng) -> u32 {
    let range = [1..23_000, 24_000..64_000, 131_072..400_000][rng.usize(..3)].clone();
    rng.u32(range)
}

/// Distinct prefixes in descending order, each as its top 56 bits and its length.
pub fn networks(afi: Afi, count: usize) -> Vec<u64> {
    let mut rng = rng_for(0, afi.code().into());
    let mut networks = Vec::with_capacity(count);
    while networks.len() < count {
        let (address, length) = match afi {
            Afi::Ipv4 => (
                rng.u64(1 << 56..224 << 56),
                weighted(&mut rng, IPV4_LENGTHS),
            ),
            Afi::Ipv6 => {
                let mut block = rng_for(1, rng.u64(..=count as u64 / 4));
                let top = (0x240 + 0x20 * block.u64(..5)) << 20 | block.u64(..1 << 20);
                (
                    top << 32 | rng.u64(..1 << 32),
                    weighted(&mut rng, IPV6_LENGTHS),
                )
            }
        };
        if afi == Afi::Ipv6
            || !matches!(address >> 56, 10 | 100 | 127 | 169 | 172 | 192 | 198 | 203)
        {
            networks.push(address & !(u64::MAX >> length) | u64::from(length));
        }
        if networks.len() == count {
            networks.sort_by(|a, b| b.cmp(a));
            networks.dedup();
        }
    }
    networks
}

/// The AS that the routes with a set begin in.
pub fn origin(afi: Afi, number: usize, sets: usize) -> u32 {
    public_asn(rng_for(
        4,
        rng_for(6 + u64::from(afi.code()), number as u64).u64(..=sets as u64 / 2),
    ))
}

/// One of `sets` sets, as a peer has it. Each `detour` is another way to the same origin.
pub fn attribute_set(afi: Afi, (number, sets): (usize, usize), from: u8, detour: u8) -> Vec<u8> {
    let mut rng = rng_for(
        1 + u64::from(afi.code()),
        number as u64 | u64::from(from) << 32 | u64::from(detour) << 40,
    );
    let ((address, asn), address_v6) = (
        peer(from),
        Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1 + u16::from(from)),
    );
    let mut out = Vec::new();
    let mut put = |flags: u8, code: u8, head: &[u8], words: &[u32]| {
        let value: Vec<u8> = head
            .iter()
            .copied()
            .chain(words.iter().flat_map(|word| word.to_be_bytes()))
            .collect();
        Attribute {
            flags,
            code,
            value: &value,
        }
        .write(&mut out);
    };
    let (known, optional, carried) = (
        flag::TRANSITIVE,
        flag::OPTIONAL,
        flag::OPTIONAL | flag::TRANSITIVE,
    );

    let origin = origin(afi, number, sets);
    let mut path = vec![asn];
    for _ in 0..weighted(&mut rng, &[(0, 5), (1, 30), (2, 38), (3, 19), (4, 8)]) {
        path.push(public_asn(rng_for(5, rng.u64(..TRANSITS))));
    }
    // An origin has few providers, so its paths meet before it.
    if let [_, .., provider] = &mut path[..] {
        *provider = public_asn(rng_for(5, (u64::from(origin) + rng.u64(..2)) % TRANSITS));
    }
    path.extend(std::iter::repeat_n(
        origin,
        if rng.f32() < 0.15 { rng.usize(2..6) } else { 1 },
    ));
    put(
        known,
        code::ORIGIN,
        &[if rng.f32() < 0.1 { 2 } else { 0 }],
        &[],
    );
    put(known, code::AS_PATH, &[2, path.len() as u8], &path);
    match afi {
        Afi::Ipv4 => put(known, code::NEXT_HOP, &address.octets(), &[]),
        Afi::Ipv6 => put(
            optional,
            code::MP_REACH,
            &[&[16], &address_v6.octets()[..]].concat(),
            &[],
        ),
    }
    if rng.f32() < 0.3 {
        put(optional, code::MED, &[], &[rng.u32(..2000)]);
    }
    if rng.f32() < 0.05 {
        put(known, code::ATOMIC_AGGREGATE, &[], &[]);
    }
    if rng.f32() < 0.1 {
        put(
            carried,
            code::AGGREGATOR,
            &[],
            &[origin, rng.u32(1 << 24..223 << 24)],
        );
    }
    let owners: Vec<u32> = path.iter().copied().filter(|&asn| asn < 65_536).collect();
    let count = weighted(
        &mut rng,
        &[
            (0, 15),
            (1, 10),
            (2, 20),
            (4, 25),
            (7, 20),
            (12, 9),
            (30, 1),
        ],
    );
    let mut communities: Vec<u32> = (0..count)
        .map(|_| owners[rng.usize(..owners.len())] << 16 | (rng.u32(1..60) * 50))
        .collect();
    communities.sort_unstable();
    communities.dedup();
    if !communities.is_empty() {
        put(carried, code::COMMUNITIES, &[], &communities);
    }
    if rng.f32() < 0.03 {
        put(
            carried,
            code::EXTENDED_COMMUNITIES,
            &[],
            &[2 << 16 | asn, rng.u32(..1000)],
        );
    }
    if rng.f32() < 0.15 {
        let large: Vec<u32> = (0..rng.u32(1..4))
            .flat_map(|nth| [path[1], nth * 7 + rng.u32(..7), rng.u32(..300)])
            .collect();
        put(carried, code::LARGE_COMMUNITIES, &[], &large);
    }
    out
}
