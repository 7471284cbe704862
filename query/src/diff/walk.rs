//! The merge of two sides, which gives each difference to a layout.

use rib::Destination;

use super::pairs::{self, Found, Pair, Pairing};
use super::{Diff, Op};
use crate::paths::{Merged, Next};
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};

/// Two paths that are not alike, or one that the other side lacks.
pub struct Difference<'a> {
    /// Which of those.
    pub op: Op,
    /// Their destination.
    pub prefix: Destination,
    /// The path here, and that there.
    pub sides: [Option<Found<'a>>; 2],
}

/// One way to write differences.
pub trait Layout: Send + 'static {
    /// Writes one.
    fn difference(
        &mut self,
        out: &mut Vec<u8>,
        difference: &Difference<'_>,
    ) -> Result<(), ReplyError>;

    /// `next_after` is the last prefix of the page, if another follows.
    fn end(&mut self, _out: &mut Vec<u8>, _next_after: Option<Destination>) {}
}

/// The reply that gives the differences to a layout.
pub struct Walk<L> {
    diff: Diff,
    pub(super) layout: L,
    /// How many prefixes it has listed, and the last of them.
    listed: u64,
    last: Option<Destination>,
    /// Once a limit has ended it before the last difference, the prefix that the next page comes after.
    next_after: Option<Destination>,
}

impl<L: Layout> Walk<L> {
    /// One before the first difference.
    pub fn new(diff: Diff, layout: L) -> Walk<L> {
        Walk {
            diff,
            layout,
            listed: 0,
            last: None,
            next_after: None,
        }
    }

    /// Compares prefixes until a side has no more rows. It is `Done` at the end of the family, or of the page.
    fn merge(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let Diff {
            tables,
            comparer,
            left_out,
            limit,
            pairing,
            ..
        } = &mut self.diff;
        let Some([here, there]) = tables.last_mut() else {
            return Ok(Progress::Done);
        };
        while out.len() < CHUNK_BYTES {
            let prefix = match here.next().min(there.next()) {
                Next::Unknown => break,
                Next::At(prefix) => prefix,
                Next::End => return Ok(Progress::Done),
            };
            let is_full = *limit == Some(self.listed);
            let mut differs = false;
            let mut compare = |sides: Pair<'_>| {
                let op = match sides {
                    [Some(here), Some(there)]
                        if left_out.contains(&Op::Different)
                            || comparer.are_alike([here, there]) =>
                    {
                        return Ok(());
                    }
                    [Some(_), Some(_)] => Op::Different,
                    [Some(_), None] => Op::OnlyHere,
                    [None, _] => Op::OnlyThere,
                };
                let is_listed = !left_out.contains(&op);
                differs |= is_listed;
                if is_listed && !is_full {
                    self.layout
                        .difference(out, &Difference { op, prefix, sides })
                } else {
                    Ok(())
                }
            };
            match pairing {
                Pairing::Preferred => compare([
                    pairs::preferred(here, prefix),
                    pairs::preferred(there, prefix),
                ])?,
                Pairing::ByPath => pairs::by_path([here, there], prefix).try_for_each(compare)?,
            }
            if differs && is_full {
                self.next_after = self.last;
                return Ok(Progress::Done);
            }
            if differs {
                self.listed += 1;
                self.last = Some(prefix);
            }
            here.consume(prefix);
            there.consume(prefix);
        }
        Ok(Progress::More)
    }

    fn sides(&mut self) -> impl Iterator<Item = &mut Merged> {
        self.diff.tables.last_mut().into_iter().flatten()
    }

    /// As [`Reply::fill`], for the present family.
    fn fill_family(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        self.sides().try_for_each(Merged::resume)?;
        while self.merge(out)? == Progress::More {
            if out.len() >= CHUNK_BYTES || slice.is_over() {
                self.sides().for_each(Merged::pause);
                return Ok(Progress::More);
            }
            self.sides().try_for_each(Merged::step)?;
        }
        Ok(Progress::Done)
    }
}

impl<L: Layout> Reply for Walk<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if self.fill_family(out)? == Progress::More {
            return Ok(Progress::More);
        }
        self.diff.tables.pop();
        if !self.diff.tables.is_empty() && self.next_after.is_none() {
            return Ok(Progress::More);
        }
        self.layout.end(out, self.next_after);
        Ok(Progress::Done)
    }
}

/// The layout that writes nothing.
struct Skipped;

impl Layout for Skipped {
    fn difference(&mut self, _: &mut Vec<u8>, _: &Difference<'_>) -> Result<(), ReplyError> {
        Ok(())
    }
}

/// Finds what a page holds, before it is written.
pub struct PageSearch(Walk<Skipped>);

impl PageSearch {
    /// One before the first difference.
    pub fn new(diff: Diff) -> PageSearch {
        PageSearch(Walk::new(diff, Skipped))
    }

    /// Goes on for about a millisecond.
    pub fn step(&mut self) -> Result<Progress, ReplyError> {
        self.0.fill(&mut Vec::new())
    }

    /// Whether it has found a difference so far.
    pub fn has_found(&self) -> bool {
        self.0.listed > 0
    }

    /// Once it is done, the `after` of the next page, if there is one.
    pub fn next_after(&self) -> Option<Destination> {
        self.0.next_after
    }
}
