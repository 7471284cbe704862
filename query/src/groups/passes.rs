//! Finds the largest groups where all are too many to hold, in several passes.
//!
//! With one axis, a survey adds the groups up in buckets, and the next pass counts only those of the largest buckets.
//! No other group can be larger than its bucket, which mostly settles it. Else all are counted, a share at a time.

use std::cmp::Reverse;

use super::output::Counter;
use super::share::{Choice, Share, bucket_in};
use super::table::{Groups, Totals};
use crate::{Grouping, Progress, ReplyError};

/// With more shares than this, it is refused after all.
const MOST_SHARES: u64 = 256;
/// More would not fit the processor's cache.
const MOST_BUCKETS: usize = 1 << 16;
/// The pass after a survey counts one bucket in so many.
const BUCKETS_PER_LARGE_ONE: usize = 32;

/// What the present pass counts.
enum Pass<T> {
    All,
    /// So many buckets.
    Survey(usize),
    /// The groups of the largest buckets. No other bucket is larger than `ceiling`.
    Likely {
        ceiling: u64,
    },
    Shares {
        present: Share,
        later: Vec<Share>,
        /// The largest of the finished passes.
        winners: Box<Groups<T>>,
    },
    /// All shares are counted.
    Over(Box<Groups<T>>),
}

/// A counter that begins again, for fewer groups, whenever it has too many.
pub(super) struct InPasses<C: Counter, F> {
    grouping: Grouping,
    /// Makes the counter of a pass.
    begin: F,
    counter: C,
    pass: Pass<C::Totals>,
}

/// Marks the largest buckets of a survey, and gives the size of the largest other.
fn largest_buckets<T: Totals>(survey: &Groups<T>, buckets: usize) -> (Choice, u64) {
    let sizes = survey.totals.iter().map(Totals::size);
    let mut sizes = Vec::from_iter(sizes.map(Reverse).zip(0..));
    sizes.sort_unstable();
    let (large, others) = sizes.split_at(sizes.len() / BUCKETS_PER_LARGE_ONE);
    let mut marks = vec![false; buckets];
    for &(_, number) in large {
        marks[bucket_in(survey.axes[0].values.get(number))] = true;
    }
    let ceiling = others.first().map_or(0, |&(Reverse(size), _)| size);
    (Choice::InBuckets(marks.into()), ceiling)
}

impl<C: Counter, F: Fn(Share) -> Option<C> + Send + 'static> InPasses<C, F> {
    pub fn new(grouping: &Grouping, counter: C, begin: F) -> Self {
        InPasses {
            grouping: grouping.clone(),
            begin,
            counter,
            pass: Pass::All,
        }
    }

    fn begin_pass(&mut self, pass: Pass<C::Totals>, share: Share) -> Result<Progress, ReplyError> {
        self.pass = pass;
        self.counter =
            (self.begin)(share).ok_or(ReplyError::TooManyGroups(self.grouping.most_groups))?;
        Ok(Progress::More)
    }

    fn next_share(
        &mut self,
        mut later: Vec<Share>,
        winners: Box<Groups<C::Totals>>,
    ) -> Result<Progress, ReplyError> {
        let Some(share) = later.pop() else {
            self.pass = Pass::Over(winners);
            return Ok(Progress::Done);
        };
        let pass = Pass::Shares {
            present: share.clone(),
            later,
            winners,
        };
        self.begin_pass(pass, share)
    }

    /// They are at most twice the limit of the reply, and so need no bound or turn of their own.
    fn no_winners(&self) -> Box<Groups<C::Totals>> {
        let grouping = Grouping {
            most_groups: usize::MAX,
            ..self.grouping.clone()
        };
        Box::new(Groups::new(&grouping))
    }

    fn begin_shares(&mut self) -> Result<Progress, ReplyError> {
        let quarters = Share::ALL.quarters(self.counter.groups().widest_axis());
        self.next_share(quarters.into(), self.no_winners())
    }

    fn after_whole_pass(&mut self, top: u64) -> Result<Progress, ReplyError> {
        let groups = self.counter.groups();
        match std::mem::replace(&mut self.pass, Pass::All) {
            Pass::All | Pass::Over(_) => Ok(Progress::Done),
            Pass::Survey(buckets) => {
                let (choice, ceiling) = largest_buckets(groups, buckets);
                self.begin_pass(Pass::Likely { ceiling }, Share::of_first_axis(choice))
            }
            Pass::Likely { ceiling } => {
                let sure = groups.totals.iter().filter(|one| one.size() > ceiling);
                if sure.count() as u64 >= top {
                    Ok(Progress::Done)
                } else {
                    self.begin_shares()
                }
            }
            Pass::Shares {
                later, mut winners, ..
            } => {
                winners.add_largest(groups, top)?;
                let mut kept = self.no_winners();
                kept.add_largest(&winners, top)?;
                self.next_share(later, kept)
            }
        }
    }

    fn after_too_many(&mut self) -> Result<Progress, ReplyError> {
        match std::mem::replace(&mut self.pass, Pass::All) {
            Pass::All if self.grouping.dimensions.len() == 1 => {
                let buckets = self.grouping.most_groups.clamp(1, MOST_BUCKETS);
                let share = Share::of_first_axis(Choice::AsBuckets(buckets));
                self.begin_pass(Pass::Survey(buckets), share)
            }
            Pass::All | Pass::Survey(_) | Pass::Likely { .. } => self.begin_shares(),
            Pass::Shares {
                present,
                mut later,
                winners,
            } if present.among() < MOST_SHARES => {
                later.extend(present.quarters(self.counter.groups().widest_axis()));
                self.next_share(later, winners)
            }
            Pass::Shares { .. } | Pass::Over(_) => {
                Err(ReplyError::TooManyGroups(self.grouping.most_groups))
            }
        }
    }
}

impl<C: Counter, F: Fn(Share) -> Option<C> + Send + 'static> Counter for InPasses<C, F> {
    type Totals = C::Totals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        match (self.counter.count(), self.grouping.top) {
            (Ok(Progress::Done), Some(top)) => self.after_whole_pass(top),
            (Err(ReplyError::TooManyGroups(most)), Some(top)) if top <= most as u64 => {
                self.after_too_many()
            }
            (outcome, _) => outcome,
        }
    }

    fn groups(&self) -> &Groups<C::Totals> {
        match &self.pass {
            Pass::Over(winners) => winners,
            _ => self.counter.groups(),
        }
    }
}
