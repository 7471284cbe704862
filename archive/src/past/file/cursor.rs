//! A place in a file. It holds one row group, and the index tells which.

use std::ops::Range;
use std::sync::Arc;

use super::{Group, Key, Rows, StoredFile};
use crate::past::ArchiveError;

pub struct FileCursor {
    pub file: Arc<StoredFile>,
    /// With its number.
    group: Option<(usize, Group)>,
    /// That of the last key that was found in it.
    place: usize,
}

impl FileCursor {
    pub fn new(file: Arc<StoredFile>) -> FileCursor {
        FileCursor {
            file,
            group: None,
            place: 0,
        }
    }

    /// The first group with a key from this one on.
    fn first_group(&self, key: Key) -> Result<usize, ArchiveError> {
        let groups = &self.file.index()?.groups;
        let is_it = |&number: &usize| groups[number].first < key && key <= groups[number].last;
        let held = self.group.as_ref().map(|(number, _)| *number).filter(is_it);
        Ok(held.unwrap_or_else(|| groups.partition_point(|group| group.last < key)))
    }

    /// Goes to the first key from this one on in a group.
    fn enter(&mut self, number: usize, key: Key) -> Result<(), ArchiveError> {
        self.group.take_if(|(held, _)| *held != number);
        let (_, group) = match &mut self.group {
            Some(held) => held,
            missing => missing.insert((number, self.file.group(number)?)),
        };
        let keys = group.keys();
        // Most walks want the same key again, or the next.
        self.place = match keys.get(self.place..) {
            Some([(same, _), ..]) if *same == key => self.place,
            Some([(before, _), (next, _), ..]) if *before < key && key <= *next => self.place + 1,
            _ => keys.partition_point(|(other, _)| *other < key),
        };
        Ok(())
    }

    /// Its first key from `from` through `last`.
    pub fn seek(&mut self, from: Key, last: Key) -> Result<Option<Key>, ArchiveError> {
        let number = self.first_group(from)?;
        let Some(entry) = self
            .file
            .index()?
            .groups
            .get(number)
            .filter(|_| from <= last)
        else {
            return Ok(None);
        };
        if entry.first >= from {
            return Ok(Some(entry.first).filter(|&first| first <= last));
        }
        self.enter(number, from)?;
        let found = self
            .group
            .as_ref()
            .and_then(|(_, group)| group.keys().get(self.place));
        Ok(found.map(|&(key, _)| key).filter(|&key| key <= last))
    }

    /// The groups that may have rows of a key, in order of time. It is one, unless the prefix is very large.
    pub fn groups_of(&self, key: Key) -> Result<Range<usize>, ArchiveError> {
        let first = self.first_group(key)?;
        Ok(first
            ..first
                + self.file.index()?.groups[first..]
                    .iter()
                    .take_while(|group| group.first <= key)
                    .count())
    }

    /// The rows of a key in one of those groups. `None` if it has none.
    pub fn rows_of(
        &mut self,
        key: Key,
        number: usize,
    ) -> Result<Option<(&Rows, Range<usize>)>, ArchiveError> {
        self.enter(number, key)?;
        let has_key = |group: &Group| {
            group
                .keys()
                .get(self.place)
                .is_some_and(|(found, _)| *found == key)
        };
        let Some((_, group)) = self.group.as_mut().filter(|(_, group)| has_key(group)) else {
            return Ok(None);
        };
        let range = group.range(self.place);
        Ok(Some((
            group.rows().map_err(|cause| self.file.damaged(cause))?,
            range,
        )))
    }
}
