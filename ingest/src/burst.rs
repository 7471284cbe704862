//! Tells when a table that has no End-of-RIB has arrived.
//!
//! A full feed never falls silent, but its churn replaces routes and hardly adds any. So what is
//! watched is the growth of the table, and the first burst is over when that has died down.

use std::collections::VecDeque;
use std::time::Duration;

/// How long growth must have been low.
pub(crate) const CALM_TIME: Duration = Duration::from_secs(10);
/// How often the size is looked at.
pub(crate) const SAMPLE_TIME: Duration = Duration::from_secs(1);
/// For this long after a burst seemed over, a sender may turn out only to have paused.
pub(crate) const PROBATION_TIME: Duration = Duration::from_secs(60);
/// Growth within [`CALM_TIME`] that is never a burst.
const TRICKLE: u64 = 20;
/// Growth within [`CALM_TIME`] that is one, unless it is under a hundredth of the burst so far.
const FLOOD: u64 = 1000;

/// The growth of some tables since they began.
pub(crate) struct Burst {
    /// The time and the total of each sample, back to one that is [`CALM_TIME`] old.
    samples: VecDeque<(Duration, u64)>,
    total: u64,
    /// The most growth between two samples.
    peak: u64,
}

impl Burst {
    pub fn begin(now: Duration) -> Burst {
        Burst {
            samples: [(now, 0)].into(),
            total: 0,
            peak: 0,
        }
    }

    /// The tables have grown by this many routes since the last call.
    pub fn grow(&mut self, now: Duration, routes: u64) {
        self.total += routes;
        let (last_time, last_total) = self.samples.back().copied().unwrap_or_default();
        self.peak = self.peak.max(self.total - last_total);
        if now >= last_time + SAMPLE_TIME {
            self.samples.push_back((now, self.total));
        }
        while self
            .samples
            .get(1)
            .is_some_and(|&(time, _)| now >= time + CALM_TIME)
        {
            self.samples.pop_front();
        }
    }

    /// Whether the last [`CALM_TIME`] brought less than the busiest second did, and little of the whole.
    pub fn is_over(&self, now: Duration) -> bool {
        let Some(&(_, earlier)) = self
            .samples
            .front()
            .filter(|&&(time, _)| now >= time + CALM_TIME)
        else {
            return false;
        };
        let growth = self.total - earlier;
        growth <= TRICKLE || growth <= self.peak && !is_flood(growth, self.total)
    }
}

/// Whether so much growth of a table of this size is more than churn.
pub(crate) fn is_flood(growth: u64, size: u64) -> bool {
    growth > FLOOD.max(size / 100)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first second at which a burst with this growth in each second is over.
    fn end_of(growth: impl Fn(u64) -> u64) -> Option<u64> {
        let mut burst = Burst::begin(Duration::ZERO);
        (1..300).find(|&second| {
            burst.grow(Duration::from_secs(second), growth(second));
            burst.is_over(Duration::from_secs(second))
        })
    }

    #[test]
    fn a_burst_ends_although_the_feed_goes_on() {
        assert_eq!(end_of(|_| 0), Some(10));
        assert_eq!(
            end_of(|second| if second <= 50 { 20_000 } else { 30 }),
            Some(60)
        );
        assert_eq!(end_of(|second| if second == 1 { 100 } else { 5 }), Some(11));
    }

    #[test]
    fn a_slow_load_is_not_taken_for_churn() {
        assert_eq!(end_of(|_| 10), None);
        assert_eq!(
            end_of(|second| if second == 1 { 200_000 } else { 5000 }),
            None
        );
        assert_eq!(
            end_of(|second| if second % 8 == 0 { 5000 } else { 0 }),
            None
        );
    }
}
