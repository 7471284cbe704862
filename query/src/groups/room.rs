//! The limit on groups, and the turns of the replies that have many.
//!
//! Only a few replies may grow large at once. The others wait where they are, in the order in which they came to.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::ReplyError;

/// The tickets of the large replies of the process.
static LARGE: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
static NEXT_TICKET: AtomicU64 = AtomicU64::new(0);

/// How many of those go on at once.
const TURNS: usize = 2;
/// A reply is large once it has this part of the limit.
const LARGE_PART: usize = 64;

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
            large.insert(*self.ticket.insert(NEXT_TICKET.fetch_add(1, Relaxed)));
        }
        Ok(())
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
