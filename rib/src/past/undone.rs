//! Reads one table as it was at a version: the present table, with the changes since undone.
//!
//! It holds the present table only during a step. So a reader that waits for its client makes the
//! writer copy nothing, and costs the undo records of what it has yet to read and no more.

use super::Lost;
use super::changed::Changed;
use super::window::{self, Window};
use crate::attrs::AttrPages;
use crate::history::Log;
use crate::table::{Sighting, Stretch, Table, Tables};
use crate::{AttrId, Attrs, Destination, Family, Path, Span};

/// After this many searches of the log for one prefix each, a [`Changed`] pays for itself.
const MOST_PROBES: usize = 256;

/// A table as it is now.
pub(crate) struct Present {
    pub tables: Tables,
    /// `None` if nothing has changed since the reader's version.
    pub log: Option<Log>,
}

pub(crate) struct Undone {
    family: Family,
    version: u64,
    /// `None` between steps.
    present: Option<Present>,
    window: Window,
    /// The window has the changes up to this version.
    seen: u64,
    probes: usize,
    changed: Option<Changed>,
}

impl Undone {
    /// `number` is 0 for a view, and 1 for its companion.
    pub fn new(family: Family, version: u64, number: u32) -> Undone {
        Undone {
            family,
            version,
            present: None,
            window: Window::new(number),
            seen: version,
            probes: 0,
            changed: None,
        }
    }

    /// Begins a step. Says whether the table has changed since the last, which voids the handles that it gave.
    pub fn resume(&mut self, present: Present, pages: &AttrPages) -> Result<bool, Lost> {
        let present = self.present.insert(present);
        let Some(log) = present.log.as_ref().filter(|log| log.version > self.seen) else {
            return Ok(false);
        };
        if let Some(span) = self.window.span {
            self.window.add((log, pages), self.seen, span, 2)?;
        }
        if self.window.is_overgrown() {
            self.window.clear();
        }
        self.seen = log.version;
        Ok(true)
    }

    /// Ends a step. Says whether the handles that it gave are void.
    pub fn pause(&mut self) -> bool {
        self.present = None;
        let was_loaded = self.window.span.is_some();
        self.window.shrink();
        was_loaded && self.window.span.is_none()
    }

    /// The set behind a handle, if it is one of its copies.
    pub fn copied_attrs(&self, id: AttrId) -> Option<Attrs<'_>> {
        self.window.owns(id).then(|| self.window.attrs(id))
    }

    pub fn table(&self) -> Option<&dyn Table> {
        self.present
            .as_ref()
            .map(|present| present.tables.get(self.family))
    }

    /// Makes ready to read the start of `span`, and returns that part of it. Earlier handles may become void.
    pub fn prepare(&mut self, span: Span, pages: &AttrPages) -> Result<Span, Lost> {
        let Some(Present { log: Some(log), .. }) = &self.present else {
            return Ok(span);
        };
        if !self
            .window
            .span
            .is_some_and(|loaded| loaded.contains(span.first))
        {
            self.window.clear();
            if span.first == span.last && self.probes >= MOST_PROBES {
                let changed = self
                    .changed
                    .get_or_insert_with(|| Changed::since(self.version));
                changed.update(log, self.family)?;
                if !changed.may_have(span.first) {
                    return Ok(span);
                }
            }
            self.probes += usize::from(span.first == span.last);
            let is_little = log.undos_since(self.version) < window::ROOM;
            self.window.add(
                (log, pages),
                self.version,
                if is_little {
                    Span::all(self.family)
                } else {
                    span
                },
                1,
            )?;
            // Large sets can fill it before it gets there.
            if !self
                .window
                .span
                .is_some_and(|loaded| loaded.contains(span.first))
            {
                self.window.clear();
                self.window.add((log, pages), self.version, span, 1)?;
            }
        }
        Ok(Span {
            last: self
                .window
                .span
                .map_or(span.last, |loaded| loaded.last.min(span.last)),
            ..span
        })
    }

    /// Makes ready for [`may_have_changed`](Self::may_have_changed), unless the lookups so far are too few for that to pay.
    pub fn learn_changes(&mut self, lookups: usize) -> Result<bool, Lost> {
        let Some(Present { log: Some(log), .. }) = &self.present else {
            return Ok(true);
        };
        self.probes += lookups;
        if self.probes >= MOST_PROBES {
            let changed = self
                .changed
                .get_or_insert_with(|| Changed::since(self.version));
            changed.update(log, self.family)?;
        }
        Ok(self.probes >= MOST_PROBES)
    }

    /// Whether a prefix may have changed that contains `target`, and is at least so long.
    pub fn may_have_changed(&self, target: Destination, least: u8) -> bool {
        let has_log = self
            .present
            .as_ref()
            .is_none_or(|present| present.log.is_some());
        has_log
            && self
                .changed
                .as_ref()
                .is_none_or(|changed| changed.may_cover(target, least))
    }

    /// The first prefix of a prepared span that has changed.
    pub fn first_changed(&self, span: Span) -> Option<Destination> {
        self.window
            .from(span.first)
            .first()
            .map(|undo| undo.old.prefix)
            .filter(|&prefix| prefix <= span.last)
    }

    /// The first prefixes of a prepared span, if they have paths and have not changed.
    pub fn unchanged_stretch(&self, span: Span) -> Option<Stretch<'_>> {
        let mut stretch = self.table()?.stretch(span)?;
        if let Some(changed) = self.first_changed(Span {
            last: stretch.span().last,
            ..span
        }) {
            stretch.slots &= stretch.keys.before(changed);
        }
        (!stretch.slots.is_empty()).then_some(stretch)
    }

    /// Appends the paths of whole prefixes from the start of a prepared span, about `enough`. Returns what is left of it.
    pub fn read(&self, span: Span, enough: usize, paths: &mut Vec<Path>) -> Span {
        let (mut rest, end) = (span, paths.len() + enough);
        while !rest.is_empty() && paths.len() < end {
            rest = self.read_some(rest, end - paths.len(), paths);
        }
        rest
    }

    fn read_some(&self, span: Span, enough: usize, paths: &mut Vec<Path>) -> Span {
        if let Some(stretch) = self.unchanged_stretch(span) {
            let stretch = stretch.limited(enough);
            stretch.slots.for_each(|slot| stretch.read(slot, paths));
            return span.after(stretch.span().last);
        }
        let (Some(prefix), Some(table)) = (self.first_changed(span), self.table()) else {
            return span.after(span.last);
        };
        let (start, later) = (paths.len(), self.window.from(prefix));
        table.read_prefix(prefix, paths);
        window::undo(
            paths,
            start,
            &later[..later.partition_point(|undo| undo.old.prefix == prefix)],
        );
        span.after(prefix)
    }

    /// Looks for the first prefix of a prepared span that matches. One that has changed is found whether it does or not.
    pub fn search(&self, span: Span, in_table: impl Fn(&dyn Table, Span) -> Sighting) -> Sighting {
        let changed = self.first_changed(span);
        let unchanged = Span {
            last: changed.unwrap_or(span.last),
            ..span
        };
        let in_table = self
            .table()
            .map_or(Sighting::Nothing, |table| in_table(table, unchanged));
        changed
            .map_or(Sighting::Nothing, Sighting::Found)
            .earlier(in_table)
    }

    /// The longest prefix with a path that contains `target`. Earlier handles may become void.
    pub fn longest_match(
        &mut self,
        target: Destination,
        pages: &AttrPages,
    ) -> Result<Option<Destination>, Lost> {
        let Some(present) = &self.present else {
            return Ok(None);
        };
        let mut longest_now = present.tables.get(self.family).longest_match(target);
        if present.log.is_none() {
            return Ok(longest_now);
        }
        let mut paths = Vec::new();
        for prefix in (0..=target.ip().length())
            .rev()
            .map(|length| target.shortened(length))
        {
            let span = self.prepare(Span::only(prefix), pages)?;
            if self.first_changed(span).is_none() && longest_now != Some(prefix) {
                continue;
            }
            self.read(span, 1, &mut paths);
            if !paths.is_empty() {
                return Ok(Some(prefix));
            }
            let shorter = prefix
                .ip()
                .length()
                .checked_sub(1)
                .map(|length| prefix.shortened(length));
            longest_now = shorter.and_then(|shorter| self.table()?.longest_match(shorter));
        }
        Ok(None)
    }
}
