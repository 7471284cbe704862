//! A made-up network of three routers, the same on every run, with an Internet table, ROAs, ASPAs, a last hour and a trickle of updates.

mod draw;
mod network;
mod past;

use fastrand::Rng;
pub use past::{Hijack, PAST_SECONDS};
use rib::{Afi, Aspa, Aspas, Batch, Counts, Outlet, PeerEvent, PerAfi, Prefix, Roas, ViewId, Vrp};

use self::network::{LOCAL_AS, Network, OWN_PREFIXES};
use crate::DecodeError;

/// How many prefixes the table has.
pub const PREFIXES: PerAfi<usize> = PerAfi([1_000_000, 230_000]);
const PREFIXES_PER_SET: usize = 6;
/// The numbers of the neighbours of `edge1` that have only the shared prefixes.
const LESSER_PEERS: std::ops::Range<u8> = 1..4;
/// That of the transit of `edge2`.
const OTHER_TRANSIT: u8 = 4;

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
    network: Network,
    own: Vec<Prefix>,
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
    /// Adds the routers, and draws this many prefixes for the full table.
    pub fn new(out: &mut Outlet<'_>, prefixes: PerAfi<usize>) -> Result<Demo, DecodeError> {
        let own: Vec<Prefix> = OWN_PREFIXES
            .iter()
            .filter_map(|text| text.parse().ok())
            .collect();
        let own_roa = |&prefix: &Prefix| Vrp::new(prefix, prefix.length(), LOCAL_AS, None);
        let remaining = |afi| Remaining {
            afi,
            networks: draw::networks(afi, prefixes[afi]),
            sets: prefixes[afi] / PREFIXES_PER_SET + 1,
        };
        Ok(Demo {
            rng: draw::rng_for(6, 0),
            families: Afi::ALL.map(remaining),
            shared: Vec::new(),
            vrps: own.iter().filter_map(own_roa).collect(),
            network: Network::add(out)?,
            own,
        })
    }

    /// That which has the full table.
    pub fn view(&self) -> ViewId {
        self.network.external[0].view
    }

    /// Announces some more routes. Returns `false` when there were none left.
    pub fn step(&mut self, out: &mut Outlet<'_>, now: u32) -> Result<bool, DecodeError> {
        const RUNS: usize = 500;
        const MONTH: u32 = 30 * 86_400;
        let transit = self.network.external[0];
        let Some(family) = self
            .families
            .iter_mut()
            .find(|family| !family.networks.is_empty())
        else {
            self.families
                .iter_mut()
                .for_each(|family| family.networks.shrink_to_fit());
            self.network.finish(out.batch(), &self.own, now)?;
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
                    && !self.own.iter().any(|own| own.contains(prefix))
                {
                    transit.announce(out.batch(), prefix, attrs, updated);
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
            for from in LESSER_PEERS.chain([OTHER_TRANSIT]) {
                self.announce_shared(out.batch(), at, (from, 0), updated)?;
            }
            self.copy_to_core(out.batch(), at, updated)?;
        }
        Ok(true)
    }

    /// The prefix at a place among the shared ones, and its set as a neighbour has it.
    fn shared_route(
        &self,
        batch: &mut Batch,
        at: usize,
        (from, detour): (u8, u8),
    ) -> Result<(Prefix, rib::SetId), DecodeError> {
        let (prefix, number) = self.shared[at];
        let sets = self.families[prefix.afi() as usize].sets;
        let set = batch.add_set(&draw::attribute_set(
            prefix.afi(),
            (number, sets),
            from,
            detour,
        ))?;
        Ok((prefix, set))
    }

    fn announce_shared(
        &self,
        batch: &mut Batch,
        at: usize,
        (from, detour): (u8, u8),
        updated: u32,
    ) -> Result<(), DecodeError> {
        let (prefix, set) = self.shared_route(batch, at, (from, detour))?;
        self.network.external[usize::from(from)].announce(batch, prefix, set, updated);
        Ok(())
    }

    /// Each edge gives `core` the route of its first transit.
    fn copy_to_core(&self, batch: &mut Batch, at: usize, updated: u32) -> Result<(), DecodeError> {
        for (session, from) in self.network.from_edges.into_iter().zip([0, OTHER_TRANSIT]) {
            let (prefix, set) = self.shared_route(batch, at, (from, 0))?;
            session.announce(batch, prefix, set, updated);
        }
        Ok(())
    }

    /// Those of the transits, which have no providers, and of the customer.
    pub fn aspas() -> Aspas {
        let asn = |number| draw::peer(number).1;
        let aspa = |number, providers| Aspa {
            customer: asn(number),
            providers,
            expires: u32::MAX,
        };
        let of_transits = [0, 1, OTHER_TRANSIT].map(|number| aspa(number, vec![0]));
        Aspas::new(of_transits.iter().chain([&aspa(3, vec![LOCAL_AS, asn(1)])]))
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
            let from = self.rng.u8(LESSER_PEERS);
            let detour = self.rng.u8(..5);
            let session = self.network.external[usize::from(from)];
            if detour == 4 {
                session.withdraw(out.batch(), self.shared[at].0);
            } else {
                self.announce_shared(out.batch(), at, (from, detour), now)?;
            }
            let counts = Counts {
                received: 1,
                updates: 1,
                ..Counts::default()
            };
            session.tell(out.batch(), PeerEvent::Count(counts));
        }
        Ok(())
    }
}
