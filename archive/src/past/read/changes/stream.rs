//! The changes that one period has of one stored view: prefix by prefix, and by time.

use std::collections::VecDeque;
use std::sync::Arc;

use rib::{Destination, Span, Time};

use super::paths::{Part, Paths, PeerNumbers, key_of};
use crate::past::ArchiveError;
use crate::past::extent::Extent;
use crate::past::file::{FileCursor, Group, Key};
use crate::past::read::logs::narrowed;
use crate::past::read::periods::Period;

pub struct Stream {
    view: u32,
    pub part: Part,
    /// The changes of any other peer are passed over.
    peers: Arc<PeerNumbers>,
    table: Option<FileCursor>,
    files: Vec<FileCursor>,
    /// The row groups that are left of the present prefix, each with the place of its file.
    groups: VecDeque<(usize, usize)>,
    /// The time and the row of each change that is left in the first of those, the next last.
    order: Vec<(Time, usize)>,
}

impl Stream {
    pub fn new(
        period: &Period,
        view: u32,
        part: Part,
        extent: &Extent,
        peers: Arc<PeerNumbers>,
    ) -> Result<Stream, ArchiveError> {
        Ok(Stream {
            view,
            part,
            peers,
            table: period.table.clone().map(FileCursor::new),
            files: narrowed(&period.files, view, extent)?
                .into_iter()
                .map(FileCursor::new)
                .collect(),
            groups: VecDeque::new(),
            order: Vec::new(),
        })
    }

    /// The first prefix of a span that has changes in a file that reaches a time.
    pub fn first_prefix(
        &mut self,
        span: Span,
        time: Time,
    ) -> Result<Option<Destination>, ArchiveError> {
        let mut first = None::<Key>;
        for cursor in self
            .files
            .iter_mut()
            .filter(|cursor| cursor.file.name.end() > time)
        {
            first = cursor
                .seek(
                    (self.view, span.first),
                    first.unwrap_or((self.view, span.last)),
                )?
                .or(first);
        }
        Ok(first.map(|(_, prefix)| prefix))
    }

    /// Goes to a prefix. Says whether that may have a change within the times.
    pub fn enter(
        &mut self,
        prefix: Destination,
        [from, until]: [Time; 2],
    ) -> Result<bool, ArchiveError> {
        let key = (self.view, prefix);
        let mut is_wanted = false;
        self.groups.clear();
        self.order.clear();
        for (place, cursor) in self.files.iter_mut().enumerate() {
            let numbers = cursor.groups_of(key)?;
            self.groups
                .extend(numbers.clone().map(|number| (place, number)));
            is_wanted |= numbers.len() > 1;
            if !is_wanted
                && !numbers.is_empty()
                && cursor.file.name.end() > from
                && let Some((group, mut range)) = cursor.rows_of(key, numbers.start)?
            {
                let owners = group.owners()?;
                is_wanted = range.any(|at| {
                    (from..=until).contains(&owners.time(at))
                        && key_of(owners, at, prefix, &self.peers).is_some()
                });
            }
        }
        Ok(is_wanted)
    }

    /// Adds the paths that the prefix has in the whole table.
    pub fn add_first_paths(&mut self, paths: &mut Paths) -> Result<(), ArchiveError> {
        let key = (self.view, paths.prefix);
        let Some(table) = &mut self.table else {
            return Ok(());
        };
        for number in table.groups_of(key)? {
            if let Some((group, range)) = table.rows_of(key, number)? {
                let rows = group.rows()?;
                for at in range {
                    key_of(rows.owners, at, paths.prefix, &self.peers)
                        .map(|key| paths.apply(rows, at, key.peer, self.part));
                }
            }
        }
        Ok(())
    }

    /// The time of the next change of the prefix that it has entered.
    pub fn next_time(&mut self, prefix: Destination) -> Result<Option<Time>, ArchiveError> {
        while let Some(&(place, number)) = self.groups.front().filter(|_| self.order.is_empty()) {
            match self.files[place].rows_of((self.view, prefix), number)? {
                Some((group, range)) if !range.is_empty() => {
                    group.owners()?.in_order(range, &mut self.order)
                }
                _ => _ = self.groups.pop_front(),
            }
            self.order.reverse();
        }
        Ok(self.order.last().map(|&(time, _)| time))
    }

    /// Takes that change. It is a row among some.
    pub fn take(
        &mut self,
        prefix: Destination,
    ) -> Result<Option<(&Group, usize, &PeerNumbers)>, ArchiveError> {
        let (Some(&(place, number)), Some((_, at))) = (self.groups.front(), self.order.pop())
        else {
            return Ok(None);
        };
        if self.order.is_empty() {
            self.groups.pop_front();
        }
        let found = self.files[place].rows_of((self.view, prefix), number)?;
        Ok(found.map(|(group, _)| (group, at, &*self.peers)))
    }
}
