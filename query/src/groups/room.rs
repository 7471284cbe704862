//! The limit on groups, for one reply and for all together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::ReplyError;

/// What the replies of the process hold.
static HELD: AtomicUsize = AtomicUsize::new(0);

/// They may hold this many times as much as one.
const SHARES: usize = 2;

/// The groups that one reply holds.
pub(super) struct Room {
    most: usize,
    held: usize,
}

impl Room {
    pub fn new(most: usize) -> Room {
        Room { most, held: 0 }
    }

    /// Fails unless it may hold so many.
    pub fn grow_to(&mut self, groups: usize) -> Result<(), ReplyError> {
        if groups > self.most {
            return Err(ReplyError::TooManyGroups(self.most));
        }
        let Some(more @ 1..) = groups.checked_sub(self.held) else {
            return Ok(());
        };
        let raised = |all: usize| Some(all + more).filter(|&all| all <= SHARES * self.most);
        HELD.fetch_update(Relaxed, Relaxed, raised)
            .map_err(|_| ReplyError::GroupsElsewhere)?;
        self.held = groups;
        Ok(())
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        HELD.fetch_sub(self.held, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_share_twice_the_limit_of_one_and_give_it_back() {
        let [mut first, mut second, mut third] = [(); 3].map(|()| Room::new(10));
        assert_eq!(first.grow_to(11), Err(ReplyError::TooManyGroups(10)));
        assert_eq!([first.grow_to(10), second.grow_to(10)], [Ok(()), Ok(())]);
        assert_eq!(third.grow_to(1), Err(ReplyError::GroupsElsewhere));
        drop(first);
        assert_eq!(third.grow_to(10), Ok(()));
    }
}
