//! Finds the files that the table at a time is made of, and what they lack.

use std::sync::Arc;

use rib::{Caveat, Completeness, Reason, Roas, Status, Stored, Time};

use super::Listing;
use super::table::Tables;
use crate::past::file::StoredFile;
use crate::past::journal::{Outline, Shifts};
use crate::past::{Archive, ArchiveError};

/// A whole table and the changes after it.
struct Chain {
    files: Vec<Arc<StoredFile>>,
    /// Why they may not make the table that there was.
    doubt: Option<Status>,
}

impl Listing {
    fn chain(&self, time: Time) -> Result<Chain, ArchiveError> {
        let begins = self.start()?;
        if time < begins {
            return Err(ArchiveError::Before {
                asked: time,
                begins,
            });
        }
        let mut tables = self
            .files
            .iter()
            .rev()
            .filter(|file| file.name.is_table() && file.name.start <= time);
        let damage = tables.clone().next().and_then(|latest| latest.damage());
        let Some(table) = tables.find(|table| table.damage().is_none()) else {
            return Err(ArchiveError::NoTable(
                time,
                damage.map_or(String::new(), |damage| format!(": {damage}")),
            ));
        };
        let (mut files, mut end, mut lack) = (vec![table.clone()], table.name.start, None);
        let follows = |file: &&Arc<StoredFile>| {
            file.name > table.name && file.name.start <= time && !file.name.is_table()
        };
        for file in self
            .files
            .iter()
            .filter(follows)
            .filter(|file| file.name.run == table.name.run)
        {
            let [start, next] = [file.name.start, file.name.end()];
            lack = lack.or((start > end).then(|| {
                (
                    end,
                    format!("the changes from {end} to {start} are gone from the archive"),
                )
            }));
            match file.damage() {
                Some(damage) => {
                    lack = lack.or(Some((
                        start,
                        format!("the changes from {start} to {next} are missing, since {damage}"),
                    )))
                }
                None => files.push(file.clone()),
            }
            end = next;
        }
        let gap = |state, since: Time, text: String| {
            Status::new(
                state,
                since.seconds(),
                Reason::doubt(Caveat::ArchiveGap, text),
            )
        };
        let incomplete = lack.map(|(since, text)| gap(Completeness::Incomplete, since, text));
        let stale = (time >= end).then(|| {
            let cause = damage.map_or_else(
                || self.why_nothing_at(time, end),
                |damage| damage.to_string(),
            );
            gap(
                Completeness::Stale,
                end,
                format!(
                    "{cause}; this is the table as it was at {}",
                    end - Time::TICK
                ),
            )
        });
        Ok(Chain {
            files,
            doubt: incomplete.or(stale),
        })
    }

    /// Why no chain reaches a time, although one reaches `end`.
    fn why_nothing_at(&self, time: Time, end: Time) -> String {
        match self.hole_from(end) {
            (Some(next), _) if next <= time => {
                format!("no whole table could be written after {next}")
            }
            (Some(next), cause) => format!("there is a gap until {next}, since {cause}"),
            (None, cause) => cause,
        }
    }
}

impl Chain {
    fn outline(&self, time: Time) -> Result<Outline, ArchiveError> {
        let mut outline = Outline::default();
        for file in &self.files {
            let journal = file.journal()?;
            journal
                .events()
                .take_while(|&(at, _)| at <= time)
                .for_each(|(at, event)| outline.apply(at, event));
            if file.name.end() <= time {
                journal
                    .counters
                    .iter()
                    .for_each(|&(counter, by)| outline.shift(counter, by));
                continue;
            }
            let mut sums = vec![0i64; journal.counters.len()];
            for (_, number, by) in Shifts::new(&file.shifts()?).take_while(|&(at, ..)| at <= time) {
                sums.get_mut(number)
                    .into_iter()
                    .for_each(|sum| *sum = sum.wrapping_add(by));
            }
            journal
                .counters
                .iter()
                .zip(sums)
                .filter(|&(_, sum)| sum != 0)
                .for_each(|(&(counter, _), sum)| outline.shift(counter, sum));
        }
        Ok(outline)
    }
}

impl Archive {
    /// Every view after each change up to and including a time.
    pub fn at(&self, time: Time, roas: Option<Arc<Roas>>) -> Result<Stored, ArchiveError> {
        let (outline, Chain { files, doubt }) = self.plan([time; 2], |listing| {
            let chain = listing.chain(time)?;
            Ok((chain.outline(time)?, chain))
        })?;
        let catalog = outline.catalog(time, doubt.as_ref());
        let tables = Tables {
            files,
            time,
            numbers: outline.numbers(),
            outline: Arc::new(outline),
            catalog: catalog.clone(),
        };
        Ok(Stored {
            catalog,
            tables: Box::new(tables),
            roas,
        })
    }
}
