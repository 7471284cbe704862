//! The demo's last hour: the usual trickle, a session that flaps, a leak, and a hijack that comes and goes three times.

use std::ops::Range;

use rib::{Batch, Event, Family, Fate, Outlet, PeerEvent, PeerState, Prefix, Time};

use super::network::{Network, attributes};
use super::{Demo, draw};
use crate::DecodeError;

/// How far the made-up past reaches back.
pub const PAST_SECONDS: u32 = 3600;

/// The minutes at which the second transit goes down, and comes back.
const FLAP: [u32; 2] = [20, 22];
const TRANSIT: u8 = 1;
/// Those at which the customer passes on routes of that transit, and stops.
const LEAK: [u32; 2] = [30, 34];
const LEAKED_PREFIXES: usize = 300;
/// Those at which it announces our prefix, for two minutes each time.
const HIJACKS: [u32; 3] = [40, 44, 48];
const CUSTOMER: u8 = 3;
/// One that is kept for documentation (RFC 5398).
const HIJACKER: u32 = 64_511;
/// It makes a customer's path the best.
const CUSTOMER_PREFERENCE: u32 = 200;

/// What to look at.
#[derive(Clone, Copy)]
pub struct Hijack {
    /// The prefix.
    pub prefix: Prefix,
    /// A time at which it led to the wrong AS.
    pub during: Time,
}

impl Network {
    /// The customer announces a route, which `edge1` prefers and passes on to `core`.
    fn spread(
        &self,
        batch: &mut Batch,
        prefix: Prefix,
        behind: &[u32],
        now: u32,
    ) -> Result<(), DecodeError> {
        let (address, asn) = draw::peer(CUSTOMER);
        let path = [&[asn], behind].concat();
        let set = batch.add_set(&attributes(
            prefix.afi(),
            address,
            &path,
            CUSTOMER_PREFERENCE,
        ))?;
        for session in [self.external[usize::from(CUSTOMER)], self.from_edges[0]] {
            session.announce(batch, prefix, set, now);
        }
        Ok(())
    }

    fn drop_transit(&self, batch: &mut Batch, now: u32) {
        let session = self.external[usize::from(TRANSIT)];
        session.tell(batch, PeerEvent::Reset("the hold timer expired".into()));
        session.tell(batch, PeerEvent::Enter(PeerState::Idle, Some(now)));
        for family in Family::UNICAST {
            batch.strike(session.view, session.peer, family, Fate::DropAll);
        }
    }
}

impl Demo {
    /// The places of the prefixes that are leaked, which are the calmest.
    fn leaked(&self) -> Range<usize> {
        self.shared.len().saturating_sub(LEAKED_PREFIXES)..self.shared.len()
    }

    fn play_minute(&self, batch: &mut Batch, minute: u32, now: u32) -> Result<(), DecodeError> {
        let network = &self.network;
        let victim = self.own[0];
        if minute == FLAP[0] {
            network.drop_transit(batch, now);
        } else if minute == FLAP[1] {
            network.external[usize::from(TRANSIT)]
                .tell(batch, PeerEvent::Enter(PeerState::Established, Some(now)));
            (0..self.shared.len())
                .try_for_each(|at| self.announce_shared(batch, at, (TRANSIT, 0), now))?;
        } else if minute == LEAK[0] {
            for &(prefix, number) in &self.shared[self.leaked()] {
                let origin = draw::origin(
                    prefix.afi(),
                    number,
                    self.families[prefix.afi() as usize].sets,
                );
                network.spread(batch, prefix, &[draw::peer(TRANSIT).1, origin], now)?;
            }
        } else if minute == LEAK[1] {
            for at in self.leaked() {
                self.announce_shared(batch, at, (CUSTOMER, 0), now)?;
                self.copy_to_core(batch, at, now)?;
            }
        } else if HIJACKS.contains(&minute) {
            network.spread(batch, victim, &[HIJACKER], now)?;
        } else if HIJACKS.map(|first| first + 2).contains(&minute) {
            network.external[usize::from(CUSTOMER)].withdraw(batch, victim);
            network.from_edges[0].withdraw(batch, victim);
        }
        Ok(())
    }

    /// Plays the hour that begins at `start`, with the time of each change.
    pub fn play_past(&mut self, out: &mut Outlet<'_>, start: u32) -> Result<Hijack, DecodeError> {
        for second in 1..PAST_SECONDS {
            let now = start + second;
            let minute = second / 60;
            out.batch().push(Event::Clock(Time::of_seconds(now)));
            if second % 60 == 0 {
                self.play_minute(out.batch(), minute, now)?;
            } else if !(FLAP[0]..FLAP[1]).contains(&minute) {
                self.churn(out, now)?;
            }
            out.send();
        }
        Ok(Hijack {
            prefix: self.own[0],
            during: Time::of_seconds(start + 60 * (HIJACKS[0] + 1)),
        })
    }
}
