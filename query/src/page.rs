//! Finds the end of a page before it is written.

use rib::{Destination, Family, Prefix, Reach, Snapshot};

use crate::paths::Source;
use crate::reply::{Progress, ReplyError, TimeSlice};
use crate::{Refusal, Selection};

/// What a page holds, found ahead so that a header can name the next one.
pub struct PageSearch {
    source: Source,
    /// How many more prefixes the page takes.
    room: u64,
    /// Its prefixes and the first one beyond. `None` for a page that is too long to list, or has distinguishers.
    listed: Option<Vec<Prefix>>,
    last: Option<Destination>,
    /// Once the search is over, the `after` of the next page, if there is one.
    pub next_after: Option<Destination>,
}

impl PageSearch {
    /// A search for the page that a request with a limit asks for.
    pub fn new(
        selection: &Selection,
        snapshot: &Snapshot,
        family: Family,
    ) -> Result<PageSearch, Refusal> {
        const MOST_LISTED: u64 = 2000;
        let source = selection.open(snapshot.clone(), family, 0)?;
        let room = selection.query.limit.unwrap_or(u64::MAX);
        Ok(PageSearch {
            source,
            room,
            listed: (room <= MOST_LISTED && !family.has_distinguishers()).then(Vec::new),
            last: None,
            next_after: None,
        })
    }

    /// Goes on for about a millisecond.
    pub fn step(&mut self) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        while !self.source.cursor.is_finished() {
            if slice.is_over() {
                self.source.pause();
                return Ok(Progress::More);
            }
            let Source {
                context, cursor, ..
            } = &mut self.source;
            cursor.step(&mut context.snapshot)?;
            for row in cursor.rows().iter().filter(|row| row.opens) {
                self.listed
                    .iter_mut()
                    .for_each(|listed| listed.push(row.path.prefix.ip()));
                if self.room == 0 {
                    self.next_after = self.last;
                    return Ok(Progress::Done);
                }
                self.room -= 1;
                self.last = Some(row.path.prefix);
            }
            cursor.consume(cursor.rows().len());
        }
        Ok(Progress::Done)
    }

    /// Spares the request a second scan for what the finished search has found.
    pub fn narrow(self, selection: &mut Selection) {
        if let Some(listed) = self.listed {
            selection.query.prefixes = Some((Reach::Exact, listed));
        }
    }
}
