//! Keeps somebody's copy of one table up to date, round by round, with no queue.

use std::time::{Duration, Instant};

use crate::{
    Change, Changes, Cursor, Destination, Family, Filter, QueryError, Row, Scope, Snapshot,
};

/// A walk lets go of the present table this often.
const SLICE: Duration = Duration::from_millis(10);

/// All rows of a range of prefixes. The ranges of a round follow each other, and cover the table.
pub struct Stretch<'a> {
    /// The last prefix before it. `None` for the first.
    pub after: Option<Destination>,
    /// It ends with the last of these.
    pub rows: &'a [Row],
    /// Whether it goes on to the end of the table.
    pub is_last: bool,
}

/// One step of a round.
pub enum News<'a> {
    /// The round tells the whole table, and this is the next of it.
    Table(Stretch<'a>),
    /// It tells the net changes since the last round, and these are the next.
    Changes(&'a [Change]),
}

/// Why a round did not reach its end. The next tells the whole table, which mends whatever was left out.
#[derive(Debug, thiserror::Error)]
pub enum FollowError {
    /// The snapshot is not of the view that was followed, or that has begun anew.
    #[error("the view is another one now")]
    OtherView,
    /// The table could not be read.
    #[error(transparent)]
    Query(#[from] QueryError),
}

/// The paths of one family that match a filter, as they were last told.
pub struct Follower {
    family: Family,
    filter: Filter,
    /// `None` until a round is whole.
    told: Option<Snapshot>,
}

impl Follower {
    /// One whose first round tells the whole table.
    pub fn new(family: Family, filter: Filter) -> Follower {
        Follower {
            family,
            filter,
            told: None,
        }
    }

    /// Has the next round tell the whole table.
    pub fn start_over(&mut self) {
        self.told = None;
    }

    /// Whether walking all is less work than finding what changed, which costs ten times as much for each prefix.
    fn has_changed_much(&self, old: &Snapshot, present: &Snapshot) -> bool {
        let [old, present] = [old, present].map(|snapshot| snapshot.table(self.family));
        old.paths().abs_diff(present.paths()) > present.prefixes().max(old.prefixes()) / 10
    }

    /// Tells what leads from the last round to `present`. A path that becomes stale or fresh is announced again.
    ///
    /// `tell` also gets the snapshot that has the attributes of the rows that are announced.
    pub fn round(
        &mut self,
        present: &Snapshot,
        tell: impl FnMut(&Snapshot, News<'_>),
    ) -> Result<(), FollowError> {
        let mut present = present.clone();
        present.keep_only(self.family);
        match self.told.take() {
            Some(old) if old.id() != present.id() => return Err(FollowError::OtherView),
            Some(old) if !self.has_changed_much(&old, &present) => {
                self.tell_changes(old, present.clone(), tell)?
            }
            _ => self.tell_table(present.clone(), tell)?,
        }
        self.told = Some(present);
        Ok(())
    }

    fn tell_table(
        &self,
        mut present: Snapshot,
        mut tell: impl FnMut(&Snapshot, News<'_>),
    ) -> Result<(), QueryError> {
        let mut cursor = Cursor::new(&present, Scope::all(self.family), self.filter.clone());
        let mut slice = Instant::now();
        let mut after = None;
        while !cursor.is_finished() {
            cursor.step(&mut present)?;
            let rows = cursor.rows();
            tell(
                &present,
                News::Table(Stretch {
                    after,
                    rows,
                    is_last: false,
                }),
            );
            after = rows.last().map(|row| row.path.prefix).or(after);
            cursor.consume(cursor.rows().len());
            if slice.elapsed() > SLICE {
                cursor.pause(&mut present);
                slice = Instant::now();
            }
        }
        tell(
            &present,
            News::Table(Stretch {
                after,
                rows: &[],
                is_last: true,
            }),
        );
        Ok(())
    }

    fn tell_changes(
        &self,
        mut old: Snapshot,
        mut present: Snapshot,
        mut tell: impl FnMut(&Snapshot, News<'_>),
    ) -> Result<(), FollowError> {
        let changes = Changes::new(
            [&old, &present],
            Scope::all(self.family),
            self.filter.clone(),
        );
        let mut changes = changes.map_err(|_| FollowError::OtherView)?;
        let mut slice = Instant::now();
        changes.tells_stale = true;
        while !changes.is_finished() {
            changes.step([&mut old, &mut present])?;
            if !changes.found().is_empty() {
                tell(&present, News::Changes(changes.found()));
            }
            changes.consume(changes.found().len());
            if slice.elapsed() > SLICE {
                changes.pause([&mut old, &mut present]);
                slice = Instant::now();
            }
        }
        Ok(())
    }
}
