//! Finds the largest groups where all are too many to hold, by counting a share of them at a time.

use super::output::Counter;
use super::table::{Groups, Share};
use crate::{Grouping, Progress, ReplyError};

/// With more shares than this, it is refused after all.
const MOST_SHARES: u64 = 256;

/// A counter that begins again, for fewer groups, whenever it has too many.
pub(super) struct InPasses<C: Counter, F> {
    grouping: Grouping,
    /// Makes the counter of a pass.
    begin: F,
    counter: C,
    /// That which it counts.
    share: Share,
    later: Vec<Share>,
    /// The largest of each finished pass. `None` while one pass may do.
    winners: Option<Groups<C::Totals>>,
    is_done: bool,
}

impl<C: Counter, F: Fn(Share) -> Option<C> + Send + 'static> InPasses<C, F> {
    pub fn new(grouping: &Grouping, counter: C, begin: F) -> Self {
        InPasses {
            grouping: grouping.clone(),
            begin,
            counter,
            share: Share::ALL,
            later: Vec::new(),
            winners: None,
            is_done: false,
        }
    }

    fn next_pass(&mut self) -> Result<Progress, ReplyError> {
        let Some(share) = self.later.pop() else {
            self.is_done = true;
            return Ok(Progress::Done);
        };
        self.share = share;
        self.counter =
            (self.begin)(share).ok_or(ReplyError::TooManyGroups(self.grouping.most_groups))?;
        Ok(Progress::More)
    }
}

impl<C: Counter, F: Fn(Share) -> Option<C> + Send + 'static> Counter for InPasses<C, F> {
    type Totals = C::Totals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        let Some(top) = self.grouping.top else {
            return self.counter.count();
        };
        match (self.counter.count(), &mut self.winners) {
            (Ok(Progress::Done), Some(winners)) => {
                winners.add_largest(self.counter.groups(), top)?;
                self.next_pass()
            }
            (Err(ReplyError::TooManyGroups(_)), winners) if self.share.among() < MOST_SHARES => {
                winners.get_or_insert_with(|| Groups::new(&self.grouping));
                self.later
                    .extend(self.share.quarters(self.counter.groups().widest_axis()));
                self.next_pass()
            }
            (outcome, _) => outcome,
        }
    }

    fn groups(&self) -> &Groups<C::Totals> {
        let winners = self.winners.as_ref().filter(|_| self.is_done);
        winners.unwrap_or(self.counter.groups())
    }
}
