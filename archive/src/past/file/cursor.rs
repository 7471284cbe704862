//! A place in a file. It holds one row group, and the index tells which.

use std::ops::Range;
use std::sync::Arc;

use super::Key;
use super::group_reader::Group;
use super::index::GroupEntry;
use super::keys::KeyRows;
use super::stored::StoredFile;
use crate::past::ArchiveError;

pub struct FileCursor {
    pub file: Arc<StoredFile>,
    group: Option<Group>,
    /// What was last looked for in it, and the first key from there on.
    place: Option<(Key, KeyRows)>,
}

impl FileCursor {
    pub fn new(file: Arc<StoredFile>) -> FileCursor {
        FileCursor {
            file,
            group: None,
            place: None,
        }
    }

    /// The first group with a key from this one on, and its number.
    #[inline]
    pub fn first_group(&self, key: Key) -> Result<Option<(usize, &GroupEntry)>, ArchiveError> {
        let groups = &self.file.index()?.groups;
        let is_it = |&number: &usize| groups[number].first < key && key <= groups[number].last;
        let held = self.group.as_ref().map(|group| group.number).filter(is_it);
        let number = held.unwrap_or_else(|| groups.partition_point(|group| group.last < key));
        Ok(groups.get(number).map(|entry| (number, entry)))
    }

    /// Holds a group from now on.
    #[inline]
    pub fn group(&mut self, number: usize) -> Result<&Group, ArchiveError> {
        if self.group.take_if(|group| group.number != number).is_some() {
            self.place = None;
        }
        match &mut self.group {
            Some(held) => Ok(held),
            missing => Ok(missing.insert(Group::read(&self.file, number)?)),
        }
    }

    /// Goes to the first key from this one on in a group, which the index must say that it has.
    #[inline]
    pub fn enter(&mut self, number: usize, key: Key) -> Result<(&Group, KeyRows), ArchiveError> {
        self.group(number)?;
        let group = self.group.as_ref().ok_or(ArchiveError::Empty)?;
        let (_, found) = match self.place.take() {
            Some((sought, found)) if sought <= key && key <= found.key => {
                self.place.insert((sought, found))
            }
            other => {
                let earlier = other
                    .map(|(_, found)| found)
                    .filter(|found| found.key < key);
                let found = group
                    .keys()?
                    .first_from(key, earlier.as_ref())
                    .map_err(|cause| group.damaged(cause))?;
                self.place.insert((key, found))
            }
        };
        Ok((group, found.clone()))
    }

    /// Goes to the key of a row of a group. Rows before `first` have other keys.
    #[inline]
    pub fn enter_row(
        &mut self,
        number: usize,
        row: usize,
        first: usize,
    ) -> Result<Key, ArchiveError> {
        let group = self.group(number)?;
        let found = group
            .keys()?
            .around(row, first)
            .map_err(|cause| group.damaged(cause))?;
        Ok(self.place.insert((found.key, found)).0)
    }

    /// Its first key from `from` through `last`.
    pub fn seek(&mut self, from: Key, last: Key) -> Result<Option<Key>, ArchiveError> {
        let found = match self.first_group(from)?.filter(|_| from <= last) {
            None => return Ok(None),
            Some((_, entry)) if entry.first >= from => entry.first,
            Some((number, _)) => self.enter(number, from)?.1.key,
        };
        Ok(Some(found).filter(|&key| key <= last))
    }

    /// The groups that may have rows of a key, in order of time. It is one, unless the prefix is very large.
    #[inline]
    pub fn groups_of(&self, key: Key) -> Result<Range<usize>, ArchiveError> {
        let Some((first, _)) = self.first_group(key)? else {
            return Ok(0..0);
        };
        Ok(first
            ..first
                + self.file.index()?.groups[first..]
                    .iter()
                    .take_while(|group| group.first <= key)
                    .count())
    }

    /// The rows of a key in one of those groups. `None` if it has none.
    #[inline]
    pub fn rows_of(
        &mut self,
        key: Key,
        number: usize,
    ) -> Result<Option<(&Group, Range<usize>)>, ArchiveError> {
        let (group, found) = self.enter(number, key)?;
        Ok((found.key == key).then_some((group, found.rows)))
    }
}
