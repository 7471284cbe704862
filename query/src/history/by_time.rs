//! Changes in the order in which they happened.
//!
//! They are stored by prefix. So each pass over them keeps the earliest that are not sent yet, as many as fit a
//! bounded memory, and then sends those.

use rib::Detail;
use std::collections::BinaryHeap;

use rib::{PastChange, Time};

use super::{Layout, ViewHistories, Walk};
use crate::paths::Context;
use crate::{CHUNK_BYTES, Progress, Reply, ReplyError, Selection};

/// What one pass keeps.
const MOST_BYTES: usize = 8 << 20;

/// The time of a change, and its place in a pass. The place orders those of one instant.
type Rank = (Time, u64);

/// The earliest of the changes after one, as they are written.
#[derive(Default)]
struct Earliest {
    sent: Option<Rank>,
    kept: BinaryHeap<(Rank, Box<[u8]>)>,
    bytes: usize,
    /// The earliest that did not fit.
    dropped: Option<Rank>,
}

impl Earliest {
    fn wants(&self, rank: Rank) -> bool {
        Some(rank) > self.sent && self.dropped.is_none_or(|dropped| rank < dropped)
    }

    /// It always has room for one.
    fn keep(&mut self, rank: Rank, written: &[u8], most_bytes: usize) {
        let cost = |written: &[u8]| written.len() + size_of::<(Rank, Box<[u8]>)>();
        self.bytes += cost(written);
        self.kept.push((rank, written.into()));
        while self.bytes > most_bytes
            && self.kept.len() > 1
            && let Some((latest, written)) = self.kept.pop()
        {
            self.bytes -= cost(&written);
            self.dropped = Some(latest);
        }
    }
}

struct Pass<L> {
    layout: L,
    earliest: Earliest,
    seen: u64,
    scratch: Vec<u8>,
}

impl<L: Layout> Layout for Pass<L> {
    fn detail(&self) -> Detail {
        self.layout.detail()
    }

    fn change(
        &mut self,
        _: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        self.seen += 1;
        let rank = (change.time, self.seen);
        if self.earliest.wants(rank) {
            self.scratch.clear();
            self.layout.change(&mut self.scratch, context, change)?;
            self.earliest.keep(rank, &self.scratch, MOST_BYTES);
        }
        Ok(())
    }
}

enum Stage {
    New,
    Reading,
    /// With what the pass has kept, and whether that is all.
    Sending(std::vec::IntoIter<(Rank, Box<[u8]>)>, Progress),
}

/// The reply that gives changes to a layout in order of time. What that writes of one must not depend on the others.
pub(super) struct ByTime<L> {
    walk: Walk<Pass<L>>,
    open: Box<dyn Fn() -> ViewHistories + Send>,
    stage: Stage,
    limit: u64,
    written: u64,
}

impl<L: Layout> ByTime<L> {
    pub fn new(
        layout: L,
        selection: &Selection,
        open: Box<dyn Fn() -> ViewHistories + Send>,
    ) -> ByTime<L> {
        let pass = Pass {
            layout,
            earliest: Earliest::default(),
            seen: 0,
            scratch: Vec::new(),
        };
        let walk = Walk {
            limit: None,
            ..Walk::new(pass, selection, open())
        };
        ByTime {
            walk,
            open,
            stage: Stage::New,
            limit: selection.query.limit.unwrap_or(u64::MAX),
            written: 0,
        }
    }
}

impl<L: Layout> Reply for ByTime<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        match &mut self.stage {
            Stage::New => {
                self.walk.layout.layout.begin(out);
                self.stage = Stage::Reading;
            }
            Stage::Reading => {
                if self.walk.fill(&mut Vec::new())? == Progress::Done {
                    let Earliest { kept, dropped, .. } =
                        std::mem::take(&mut self.walk.layout.earliest);
                    let rest = if dropped.is_some() {
                        Progress::More
                    } else {
                        Progress::Done
                    };
                    self.stage = Stage::Sending(kept.into_sorted_vec().into_iter(), rest);
                }
            }
            Stage::Sending(kept, rest) => {
                let pass = &mut self.walk.layout;
                while self.written < self.limit
                    && let Some((rank, written)) = kept.next()
                {
                    out.extend_from_slice(if self.written > 0 { L::SEPARATOR } else { b"" });
                    out.extend_from_slice(&written);
                    pass.earliest.sent = Some(rank);
                    self.written += 1;
                    if out.len() >= CHUNK_BYTES {
                        return Ok(Progress::More);
                    }
                }
                if *rest == Progress::Done || self.written == self.limit {
                    pass.layout.end(out, self.written, None);
                    return Ok(Progress::Done);
                }
                pass.seen = 0;
                self.walk.views = (self.open)();
                self.stage = Stage::Reading;
            }
        }
        Ok(Progress::More)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_that_each_keep_a_few_give_all_in_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut ranks = Vec::from_iter((0..500).map(|place| (Time(rng.u64(..40)), place)));
        let mut sent: Vec<Rank> = Vec::new();
        let mut passes = 0;
        loop {
            let mut earliest = Earliest {
                sent: sent.last().copied(),
                ..Earliest::default()
            };
            for &rank in &ranks {
                if earliest.wants(rank) {
                    earliest.keep(rank, &vec![0; rng.usize(..1200)], 1000);
                }
            }
            passes += 1;
            sent.extend(
                earliest
                    .kept
                    .into_sorted_vec()
                    .into_iter()
                    .map(|(rank, _)| rank),
            );
            if earliest.dropped.is_none() {
                break;
            }
        }
        ranks.sort();
        assert!(sent == ranks && passes > 100, "{passes}");
    }
}
