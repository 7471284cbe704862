//! Pages of prefixes. With several views, a page has each of its prefixes in all of them.

use std::marker::PhantomData;

use rib::{Destination, Prefix, Reach, Row, Snapshots};

use crate::cells::{Line, Syntax};
use crate::paths::{Columns, Context, Merged, Next, Source};
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use crate::{Refusal, Selection};

/// The walk over one page of one family.
pub(crate) struct Page {
    tables: Merged,
    /// How many more prefixes it takes.
    room: u64,
    last: Option<Destination>,
    /// The first prefix beyond it, once that is found.
    beyond: Option<Destination>,
}

impl Page {
    pub fn new(selection: &Selection, snapshots: Snapshots) -> Result<Page, Refusal> {
        let tables = selection.open_merged(snapshots)?.swap_remove(0);
        Ok(Page {
            tables,
            room: selection.query.limit.unwrap_or(u64::MAX),
            last: None,
            beyond: None,
        })
    }

    /// Gives rows to `visit` for about a millisecond, or until that has had enough for now.
    fn visit(
        &mut self,
        mut visit: impl FnMut(&Context, &Row) -> bool,
    ) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        self.tables.resume()?;
        loop {
            self.tables.step()?;
            while let Next::At(prefix) = self.tables.next() {
                if self.last != Some(prefix) {
                    if self.room == 0 {
                        self.beyond = Some(prefix);
                        return Ok(Progress::Done);
                    }
                    self.room -= 1;
                    self.last = Some(prefix);
                }
                if !self.visit_prefix(prefix, &mut visit) {
                    self.tables.pause();
                    return Ok(Progress::More);
                }
            }
            if self.tables.next() == Next::End {
                return Ok(Progress::Done);
            }
            if slice.is_over() {
                self.tables.pause();
                return Ok(Progress::More);
            }
        }
    }

    /// Returns `false` once `visit` has had enough.
    fn visit_prefix(
        &mut self,
        prefix: Destination,
        visit: &mut impl FnMut(&Context, &Row) -> bool,
    ) -> bool {
        for Source {
            cursor, context, ..
        } in &mut self.tables.sources
        {
            while let Some(row) = cursor
                .rows()
                .first()
                .filter(|row| row.path.prefix == prefix)
            {
                let wants_more = visit(context, row);
                cursor.consume(1);
                if !wants_more {
                    return false;
                }
            }
        }
        true
    }

    /// The reply that has a line for each of its rows.
    pub fn listed<S: Syntax>(mut self, columns: Columns) -> Box<dyn Reply> {
        self.tables.ignore_ranks(columns.shows_best());
        Box::new(Listing {
            page: self,
            columns,
            syntax: PhantomData::<S>,
        })
    }
}

struct Listing<S> {
    page: Page,
    columns: Columns,
    syntax: PhantomData<S>,
}

impl<S: Syntax> Reply for Listing<S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.page.visit(|context, row| {
            let mut line = Line::<S>::begin(out);
            self.columns.write(&mut line, context, row);
            line.end();
            out.len() < CHUNK_BYTES
        })
    }
}

/// What a page holds, found ahead so that a header can name the next one.
pub struct PageSearch {
    page: Page,
    /// Its prefixes. `None` for a page that is too long to list, or has distinguishers.
    listed: Option<Vec<Prefix>>,
}

impl PageSearch {
    /// A search for the page of a selection that has a limit and one family.
    pub fn new(selection: &Selection, snapshots: Snapshots) -> Result<PageSearch, Refusal> {
        const MOST_LISTED: u64 = 2000;
        let page = Page::new(selection, snapshots)?;
        let is_listed =
            page.room <= MOST_LISTED && !selection.families.list()[0].has_distinguishers();
        Ok(PageSearch {
            page,
            listed: is_listed.then(Vec::new),
        })
    }

    /// Goes on for about a millisecond.
    pub fn step(&mut self) -> Result<Progress, ReplyError> {
        self.page.visit(|_, row| {
            if let Some(listed) = self
                .listed
                .as_mut()
                .filter(|listed| listed.last() != Some(&row.path.prefix.ip()))
            {
                listed.push(row.path.prefix.ip());
            }
            true
        })
    }

    /// Once the search is over, the `after` of the next page, if there is one.
    pub fn next_after(&self) -> Option<Destination> {
        self.page.beyond.and(self.page.last)
    }

    /// Spares the request a second scan for what the finished search has found.
    pub fn narrow(self, selection: &mut Selection) {
        // A prefix that is the longest match in one view may be none in another.
        let is_by_view = selection.views.are_several()
            && matches!(selection.query.prefixes, Some((Reach::Longest, _)));
        if let Some(mut listed) = self.listed.filter(|_| !is_by_view) {
            // The page itself must see that another follows.
            listed.extend(self.page.beyond.map(Destination::ip));
            selection.query.prefixes = Some((Reach::Exact, listed));
        }
    }
}
