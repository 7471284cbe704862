//! The demo's last hour: the usual trickle, a session that flaps, and a hijack that comes and goes three times.

use rib::attrs::wire::{Attribute, code, flag};
use rib::{
    Afi, Batch, Event, Family, Fate, Outlet, PathKey, PeerEvent, PeerState, Prefix, Time, ViewId,
};

use super::{Demo, draw};
use crate::DecodeError;

/// How far the made-up past reaches back.
pub const PAST_SECONDS: u32 = 3600;

/// The minutes at which the second transit goes down, and comes back.
const FLAP: [u32; 2] = [20, 22];
const TRANSIT: u8 = 1;
/// Those at which the customer announces a prefix of another, for two minutes each time.
const HIJACKS: [u32; 3] = [40, 44, 48];
const CUSTOMER: u8 = 3;
/// One that is kept for documentation (RFC 5398).
const HIJACKER: u32 = 64_511;

/// What to look at.
#[derive(Clone, Copy)]
pub struct Hijack {
    /// The prefix.
    pub prefix: Prefix,
    /// A time at which it led to the wrong AS.
    pub during: Time,
}

/// Its preference makes it the best path, as a customer's is.
fn false_attributes() -> Vec<u8> {
    const PREFERENCE: u32 = 200;
    let ((address, asn), mut out) = (draw::peer(CUSTOMER), Vec::new());
    let path = [&[2, 2][..], &asn.to_be_bytes(), &HIJACKER.to_be_bytes()].concat();
    for (code, value) in [
        (code::ORIGIN, &[0][..]),
        (code::AS_PATH, &path),
        (code::NEXT_HOP, &address.octets()),
        (code::LOCAL_PREF, &PREFERENCE.to_be_bytes()),
    ] {
        Attribute {
            flags: flag::TRANSITIVE,
            code,
            value,
        }
        .write(&mut out);
    }
    out
}

impl Demo {
    fn drop_transit(&self, batch: &mut Batch, now: u32) {
        let peer = self.peers[usize::from(TRANSIT)];
        batch.peer(
            ViewId::DEFAULT,
            peer,
            PeerEvent::Reset("the hold timer expired".into()),
        );
        batch.peer(
            ViewId::DEFAULT,
            peer,
            PeerEvent::Enter(PeerState::Idle, Some(now)),
        );
        Family::UNICAST
            .into_iter()
            .for_each(|family| batch.strike(ViewId::DEFAULT, peer, family, Fate::DropAll));
    }

    fn restore_transit(&self, batch: &mut Batch, now: u32) -> Result<(), DecodeError> {
        batch.peer(
            ViewId::DEFAULT,
            self.peers[usize::from(TRANSIT)],
            PeerEvent::Enter(PeerState::Established, Some(now)),
        );
        (0..self.shared.len()).try_for_each(|at| self.announce_shared(batch, at, (TRANSIT, 0), now))
    }

    /// Plays the hour that begins at `start`, with the time of each change. `None` if the table is too small for a hijack.
    pub fn play_past(
        &mut self,
        out: &mut Outlet<'_>,
        start: u32,
    ) -> Result<Option<Hijack>, DecodeError> {
        let is_fit =
            |&(prefix, _): &(Prefix, usize)| prefix.afi() == Afi::Ipv4 && prefix.length() == 24;
        let Some(victim) = self.shared.iter().rposition(is_fit) else {
            return Ok(None);
        };
        let prefix = self.shared[victim].0;
        for second in 1..PAST_SECONDS {
            let (now, minute) = (start + second, (second % 60 == 0).then_some(second / 60));
            out.batch().push(Event::Clock(Time::of_seconds(now)));
            match minute {
                Some(minute) if minute == FLAP[0] => self.drop_transit(out.batch(), now),
                Some(minute) if minute == FLAP[1] => self.restore_transit(out.batch(), now)?,
                Some(minute) if HIJACKS.contains(&minute) => {
                    let key = PathKey {
                        prefix: prefix.into(),
                        peer: self.peers[usize::from(CUSTOMER)],
                        path_id: 0,
                    };
                    let set = out.batch().add_set(&false_attributes())?;
                    out.batch().announce(ViewId::DEFAULT, key, set, now);
                }
                Some(minute) if HIJACKS.map(|first| first + 2).contains(&minute) => {
                    self.announce_shared(out.batch(), victim, (CUSTOMER, 0), now)?
                }
                _ if (FLAP[0]..FLAP[1]).contains(&(second / 60)) => {}
                _ => self.churn(out, now)?,
            }
            out.send();
        }
        Ok(Some(Hijack {
            prefix,
            during: Time::of_seconds(start + 60 * (HIJACKS[0] + 1)),
        }))
    }
}
