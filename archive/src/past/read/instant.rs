//! Finds the files that the table at a time is made of, and what they lack.

use std::sync::Arc;

use query::{Refusal, Request, Subject};
use rib::{
    Aspect, Catalog, Caveat, ChosenView, Completeness, Reason, Rpki, Snapshot, Snapshots, Status,
    Stored, Time, ViewId,
};

use super::restore::Restoring;
use super::{Listing, is_named, unless_unknown};
use crate::past::extent::Extent;
use crate::past::file::StoredFile;
use crate::past::journal::{Dated, Outline, Sections};
use crate::past::name::FileName;
use crate::past::read::table::{Helpers, Tables};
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
                format!("the whole table of {next} is missing")
            }
            (Some(next), cause) => format!("there is a gap until {next}, since {cause}"),
            (None, cause) => cause,
        }
    }
}

impl Chain {
    fn outline(&self, time: Time, sections: &Sections) -> Result<Outline, ArchiveError> {
        let mut outline = Outline::default();
        for file in &self.files {
            let mut journal = file.journal()?;
            let mut events = journal.directory()?;
            for view in journal.views(sections) {
                let mut section = journal.section(view)?;
                events.append(&mut section.events);
                if file.name.end() > time {
                    section.count_through(time, &journal.shifts(view)?);
                }
                section
                    .counters
                    .iter()
                    .for_each(|&(counter, by)| outline.shift(counter, by));
            }
            Dated::sort(&mut events);
            events
                .iter()
                .take_while(|dated| dated.time() <= time)
                .for_each(|dated| outline.apply(dated.time(), &dated.2));
        }
        Ok(outline)
    }

    fn choose(&self, request: &Request, catalog: &Catalog) -> Result<Vec<ChosenView>, Refusal> {
        let lack = self.doubt.as_ref().map(|doubt| &*doubt.reason.text);
        request
            .choose_views(catalog)
            .map_err(|refusal| unless_unknown(refusal, lack))
    }

    /// The outline of the views that a request is about. Other views have their names, and no peers.
    fn outline_for(&self, request: &Request, time: Time) -> Result<Outline, ArchiveError> {
        let lists_views = matches!(request.subject(), Some(Subject::Views | Subject::Vrfs));
        if lists_views || !is_named(&request.selection.views) {
            return self.outline(time, &Sections::All);
        }
        let outline = self.outline(time, &Sections::least())?;
        let catalog = outline.catalog(time, None);
        let sections = Sections::around(
            &self.choose(request, &catalog)?,
            &catalog,
            &outline.numbers(),
        );
        if sections == Sections::least() {
            Ok(outline)
        } else {
            self.outline(time, &sections)
        }
    }

    fn stored(&self, outline: Outline, time: Time, extent: Extent, rpki: Rpki) -> Stored {
        let catalog = outline.catalog(time, self.doubt.as_ref());
        let tables = Tables {
            files: self.files.clone(),
            time,
            extent,
            numbers: outline.numbers(),
            outline: Arc::new(outline),
            catalog: catalog.clone(),
            has_gap: self
                .doubt
                .as_ref()
                .is_some_and(|doubt| doubt.state == Completeness::Incomplete),
            helpers: Helpers::default(),
        };
        Stored {
            catalog,
            tables: Box::new(tables),
            rpki,
        }
    }
}

impl Archive {
    /// Every view after each change up to and including a time.
    pub(super) fn at(&self, time: Time, purpose: Restoring) -> Result<Stored, ArchiveError> {
        self.plan([time; 2], &Extent::Whole, |listing| {
            let mut chain = listing.chain(time)?;
            let mut outline = chain.outline(time, &Sections::All)?;
            // These doubts are of this time alone, and not of what is made of its table.
            if purpose == Restoring::ToGoOn {
                outline.unsettled_until = None;
                chain
                    .doubt
                    .take_if(|doubt| doubt.state == Completeness::Stale);
            }
            Ok(chain.stored(outline, time, Extent::Whole, Rpki::default()))
        })
    }

    /// The default view of one whole table, without the changes of its microsecond.
    pub(in crate::past) fn default_view_of(
        &self,
        table: FileName,
    ) -> Result<Snapshot, ArchiveError> {
        let file = self.inventory.lock().files.get(&table).cloned();
        let chain = Chain {
            files: vec![file.ok_or(ArchiveError::Missing(table.to_string()))?],
            doubt: None,
        };
        let stored = chain.stored(
            chain.outline(table.start, &Sections::least())?,
            table.start,
            Extent::Whole,
            Rpki::default(),
        );
        Ok(stored
            .snapshots(vec![ViewId::DEFAULT.into()], Aspect::Alone)
            .first())
    }

    /// The views of a request, after each change up to and including a time.
    pub fn snapshots(
        &self,
        request: &Request,
        time: Time,
        rpki: Rpki,
    ) -> Result<Snapshots, ArchiveError> {
        let extent = if request.walks() {
            Extent::of(&request.selection)
        } else {
            Extent::nothing()
        };
        self.plan([time; 2], &extent, |listing| {
            let chain = listing.chain(time)?;
            let stored = chain.stored(
                chain.outline_for(request, time)?,
                time,
                extent.clone(),
                rpki.clone(),
            );
            let chosen = chain.choose(request, &stored.catalog)?;
            Ok(stored.snapshots(chosen, request.aspect()))
        })
    }
}
