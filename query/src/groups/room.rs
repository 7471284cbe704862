//! The limit on groups, and the turns of the replies that have many.
//!
//! Only a few replies may grow large at once. The others wait where they are, in the order in which they came to.
//! A reply whose client has stopped reading gives its turn up to them.

use std::collections::BTreeMap;
use std::sync::Weak;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::ReplyError;

/// The large replies of the process, by ticket. One that is being sent can be reached.
static LARGE: Mutex<BTreeMap<u64, Option<Weak<dyn Holder>>>> = Mutex::new(BTreeMap::new());
static NEXT_TICKET: AtomicU64 = AtomicU64::new(0);

/// How many of those go on at once.
const TURNS: usize = 2;
/// A reply is large once it has this part of the limit.
const LARGE_PART: usize = 64;

/// What holds the groups of a reply that is being sent.
pub(super) trait Holder: Send + Sync {
    /// Drops them, if its client has stopped reading.
    fn give_up_if_stalled(&self);
}

/// The groups that one reply may hold.
pub(super) struct Room {
    most: usize,
    /// `None` while it is small.
    ticket: Option<u64>,
}

impl Room {
    pub fn new(most: usize) -> Room {
        Room { most, ticket: None }
    }

    /// Fails unless it may hold so many.
    pub fn grow_to(&mut self, groups: usize) -> Result<(), ReplyError> {
        if groups > self.most {
            return Err(ReplyError::TooManyGroups(self.most));
        }
        if self.ticket.is_none() && groups > self.most / LARGE_PART {
            let mut large = LARGE.lock();
            large.insert(*self.ticket.insert(NEXT_TICKET.fetch_add(1, Relaxed)), None);
        }
        Ok(())
    }

    /// Lets the replies that wait reach this one.
    pub fn register(&self, holder: Weak<dyn Holder>) {
        if let Some(ticket) = self.ticket {
            LARGE.lock().insert(ticket, Some(holder));
        }
    }

    /// Takes the turns of the replies whose clients have stalled.
    pub fn evict_stalled() {
        let holders = Vec::from_iter(LARGE.lock().values().flatten().filter_map(Weak::upgrade));
        holders
            .iter()
            .for_each(|holder| holder.give_up_if_stalled());
    }

    /// Whether it may count on now.
    pub fn has_turn(&self) -> bool {
        self.ticket
            .is_none_or(|ticket| LARGE.lock().range(..ticket).nth(TURNS - 1).is_none())
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            LARGE.lock().remove(&ticket);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_large_replies_go_on_and_the_others_wait_in_order_but_not_a_small_one() {
        let [mut first, mut second, mut third, mut fourth, mut small] =
            [(); 5].map(|()| Room::new(640));
        assert_eq!(first.grow_to(641), Err(ReplyError::TooManyGroups(640)));
        for room in [&mut first, &mut second, &mut third, &mut fourth] {
            room.grow_to(11).unwrap();
        }
        small.grow_to(10).unwrap();
        assert_eq!(
            [&first, &second, &third, &fourth, &small].map(Room::has_turn),
            [true, true, false, false, true]
        );
        drop(second);
        assert_eq!(
            [&first, &third, &fourth].map(Room::has_turn),
            [true, true, false]
        );
    }
}
