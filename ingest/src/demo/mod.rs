//! A made-up Internet table, the same on every run, with ROAs, a last hour and a trickle of updates.

mod draw;
mod past;

use std::net::IpAddr;

use fastrand::Rng;
pub use past::{Hijack, PAST_SECONDS};
use rib::{
    Admission, Afi, Batch, Counts, Outlet, PathKey, PeerEvent, PeerId, PeerState, PerAfi, Prefix,
    Roas, ViewId, Vrp,
};

use crate::DecodeError;

/// How many prefixes the table has.
pub const PREFIXES: PerAfi<usize> = PerAfi([1_000_000, 230_000]);
const PREFIXES_PER_SET: usize = 6;
const DESCRIPTIONS: [&str; 4] = ["full table", "transit B", "route server", "customer"];

/// The routes of one family that are still to be announced.
struct Remaining {
    afi: Afi,
    networks: Vec<u64>,
    sets: usize,
}

/// Announces the table in steps, each of which is one batch.
pub struct Demo {
    rng: Rng,
    families: [Remaining; 2],
    /// The prefixes that every peer has, each with the number of its set.
    shared: Vec<(Prefix, usize)>,
    vrps: Vec<Vrp>,
    /// Those that have announced a route, by their number.
    peers: Vec<PeerId>,
}

/// Whether the lesser peers have it too: 8.0.0.0/6 and a part of 2400::/12.
fn is_shared(prefix: Prefix) -> bool {
    match prefix.afi() {
        Afi::Ipv4 => prefix.bits() >> 122 == 2,
        Afi::Ipv6 => prefix.bits() >> 112 == 0x2400,
    }
}

/// About half of the longest prefixes get a ROA, which now and then names another AS.
fn roa(rng: &mut Rng, prefix: Prefix, origin: u32) -> Option<Vrp> {
    let longest = if prefix.afi() == Afi::Ipv4 { 24 } else { 48 };
    let chance = if prefix.length() == longest {
        0.6
    } else if prefix.length() + 2 >= longest {
        0.05
    } else {
        0.0
    };
    let asn = origin + u32::from(rng.f32() < 0.01);
    Vrp::new(prefix, longest, asn, None).filter(|_| rng.f32() < chance)
}

impl Demo {
    /// Draws this many prefixes.
    pub fn new(prefixes: PerAfi<usize>) -> Demo {
        let remaining = |afi| Remaining {
            afi,
            networks: draw::networks(afi, prefixes[afi]),
            sets: prefixes[afi] / PREFIXES_PER_SET + 1,
        };
        Demo {
            rng: draw::rng_for(6, 0),
            families: Afi::ALL.map(remaining),
            shared: Vec::new(),
            vrps: Vec::new(),
            peers: Vec::new(),
        }
    }

    /// Announces some more routes into the default view. Returns `false` when there were none left.
    pub fn step(&mut self, out: &mut Outlet<'_>, now: u32) -> Result<bool, DecodeError> {
        const RUNS: usize = 500;
        const MONTH: u32 = 30 * 86_400;
        let peer = self.peer(out, 0)?;
        let Some(family) = self
            .families
            .iter_mut()
            .find(|family| !family.networks.is_empty())
        else {
            self.families
                .iter_mut()
                .for_each(|family| family.networks.shrink_to_fit());
            return Ok(false);
        };
        let (rng, known) = (&mut self.rng, self.shared.len());
        for _ in 0..RUNS {
            // Most runs of neighbours take any set; the rest draw from a long tail of popular ones.
            let popular = (20.0 * (family.sets as f64 / 20.0 + 1.0).powf(rng.f64())) as usize - 20;
            let number = if rng.f32() < 0.75 {
                rng.usize(..family.sets)
            } else {
                popular
            };
            let attrs = out.batch().add_set(&draw::attribute_set(
                family.afi,
                (number, family.sets),
                0,
                0,
            ))?;
            let (origin, updated) = (
                draw::origin(family.afi, number, family.sets),
                now.saturating_sub(rng.u32(..MONTH)),
            );
            while let Some(network) = family.networks.pop() {
                if let Some(prefix) =
                    Prefix::new(family.afi, u128::from(network) << 64, network as u8)
                {
                    out.batch().announce(
                        ViewId::DEFAULT,
                        PathKey {
                            prefix: prefix.into(),
                            peer,
                            path_id: 0,
                        },
                        attrs,
                        updated,
                    );
                    self.vrps.extend(roa(rng, prefix, origin));
                    self.shared
                        .extend(is_shared(prefix).then_some((prefix, number)));
                }
                if rng.bool() {
                    break;
                }
            }
        }
        for at in known..self.shared.len() {
            let updated = now.saturating_sub(self.rng.u32(..MONTH));
            for from in 1..DESCRIPTIONS.len() as u8 {
                self.peer(out, from)?;
                self.announce_shared(out.batch(), at, (from, 0), updated)?;
            }
        }
        Ok(true)
    }

    fn announce_shared(
        &self,
        batch: &mut Batch,
        at: usize,
        (from, detour): (u8, u8),
        updated: u32,
    ) -> Result<(), DecodeError> {
        let ((prefix, number), peer) = (self.shared[at], self.peers[usize::from(from)]);
        let sets = self.families[prefix.afi() as usize].sets;
        let attrs = batch.add_set(&draw::attribute_set(
            prefix.afi(),
            (number, sets),
            from,
            detour,
        ))?;
        batch.announce(
            ViewId::DEFAULT,
            PathKey {
                prefix: prefix.into(),
                peer,
                path_id: 0,
            },
            attrs,
            updated,
        );
        Ok(())
    }

    /// The ROAs of the routes that were announced. They are handed out once.
    pub fn take_roas(&mut self) -> Roas {
        Roas::new(std::mem::take(&mut self.vrps))
    }

    /// Makes a few updates from the lesser peers, so no prefix comes or goes.
    pub fn churn(&mut self, out: &mut Outlet<'_>, now: u32) -> Result<(), DecodeError> {
        for _ in 0..self.rng.usize(..6).min(self.shared.len()) {
            // The first prefixes are the most restless, so that one can be watched.
            let at = (self.rng.f64().powi(4) * self.shared.len() as f64) as usize;
            let (from, detour) = (self.rng.u8(1..DESCRIPTIONS.len() as u8), self.rng.u8(..5));
            let peer = self.peers[usize::from(from)];
            if detour == 4 {
                out.batch().withdraw(
                    ViewId::DEFAULT,
                    PathKey {
                        prefix: self.shared[at].0.into(),
                        peer,
                        path_id: 0,
                    },
                );
            } else {
                self.announce_shared(out.batch(), at, (from, detour), now)?;
            }
            out.batch().peer(
                ViewId::DEFAULT,
                peer,
                PeerEvent::Count(Counts {
                    received: 1,
                    updates: 1,
                    ..Counts::default()
                }),
            );
        }
        Ok(())
    }

    /// The peer of a number, which is added if it is the next.
    fn peer(&mut self, out: &mut Outlet<'_>, number: u8) -> Result<PeerId, rib::NoRoom> {
        if let Some(&id) = self.peers.get(usize::from(number)) {
            return Ok(id);
        }
        let (address, asn) = draw::peer(number);
        let id = out.add_peer(ViewId::DEFAULT, IpAddr::V4(address), Admission::FirstOrNew)?;
        let description = Some(DESCRIPTIONS[usize::from(number)].into());
        for event in [
            PeerEvent::Identify {
                asn,
                router_id: address,
            },
            PeerEvent::Configure {
                description,
                expected_routes: None,
            },
            PeerEvent::Enter(PeerState::Established, None),
        ] {
            out.batch().peer(ViewId::DEFAULT, id, event);
        }
        self.peers.push(id);
        Ok(id)
    }
}
