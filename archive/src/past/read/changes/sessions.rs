//! The times that sessions came and went, from the journals alone.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use query::history::{SessionChange, Sessions, Transition};
use rib::{Family, Peer, PeerState, Time};

use super::super::periods::Period;
use super::Changes;
use crate::past::ArchiveError;
use crate::past::file::StoredFile;
use crate::past::journal::{Counter, Event, PeerName, PeerRecord, Shifts};

/// A view whose sessions are told.
#[derive(Clone)]
struct Named {
    view: String,
    router: Option<String>,
}

/// A file, with the views of its period by their numbers.
struct Step {
    period: Arc<Period>,
    file: Arc<StoredFile>,
    views: Arc<HashMap<u32, Named>>,
}

#[derive(Default)]
struct Reader {
    /// By view and peer, whether the session was up when it was last heard of.
    is_up: HashMap<(String, PeerName), bool>,
    /// The counters of the period, as far as it is read.
    counts: HashMap<Counter, i64>,
}

impl Reader {
    fn paths(&self, view: u32, peer: PeerName) -> u64 {
        let counters = Family::ALL.into_iter().flat_map(|family| {
            [false, true].map(|is_stale| Counter::paths(view, family, peer, is_stale))
        });
        counters
            .filter_map(|counter| self.counts.get(&counter))
            .sum::<i64>()
            .max(0)
            .cast_unsigned()
    }

    /// Notes the state of a session. Says whether it is up, if that is news. One that was never up has not gone down.
    fn note(&mut self, named: &Named, record: &PeerRecord) -> Option<bool> {
        let is_up = record.state.0 == PeerState::Established;
        let is_stand_in = record.name.0.is_unspecified() || record.name.0 == Peer::UNKNOWN;
        let was_up = self
            .is_up
            .insert((named.view.clone(), record.name), is_up)
            .unwrap_or(false);
        (is_up != was_up && !is_stand_in).then_some(is_up)
    }

    fn read(
        &mut self,
        Step {
            period,
            file,
            views,
        }: &Step,
        [from, until]: [Time; 2],
    ) -> Result<Vec<SessionChange>, ArchiveError> {
        let journal = file.journal()?;
        let is_table = file.name.is_table();
        // The first table tells how things stood, and not when they came to.
        let is_start = is_table && self.is_up.is_empty();
        if is_table {
            self.counts.clear();
        }
        let stored = if is_table { Vec::new() } else { file.shifts()? };
        let mut shifts = Shifts::new(&stored).peekable();
        let mut unshifted: Vec<i64> = journal.counters.iter().map(|&(_, sum)| sum).collect();
        let mut changes = Vec::new();
        for (time, event) in journal.events() {
            let Event::Peer(view, _, _, record) = event else {
                continue;
            };
            let Some((named, is_up)) = views
                .get(view)
                .and_then(|named| Some((named, self.note(named, record)?)))
            else {
                continue;
            };
            while let Some((_, number, by)) = shifts.next_if(|&(at, ..)| at < time) {
                if let Some(&(counter, _)) = journal.counters.get(number) {
                    *self.counts.entry(counter).or_default() += by;
                    unshifted[number] -= by;
                }
            }
            let paths =
                (period.table.is_some() && !is_table).then(|| self.paths(*view, record.name));
            let transition = if is_up {
                Transition::Up
            } else {
                Transition::Down {
                    reason: record.last_reset.clone(),
                    paths,
                }
            };
            if !is_start && (from..=until).contains(&time) {
                let Named { view, router } = named.clone();
                changes.push(SessionChange {
                    time,
                    router,
                    view,
                    peer: record.name.0,
                    peer_as: record.asn,
                    transition,
                });
            }
        }
        for (&(counter, _), rest) in journal.counters.iter().zip(unshifted) {
            *self.counts.entry(counter).or_default() += rest;
        }
        Ok(changes)
    }
}

impl Changes {
    /// What happened to the sessions of its views.
    pub fn sessions(self: &Arc<Changes>) -> Sessions {
        let mut periods = BTreeMap::<Time, (Arc<Period>, HashMap<u32, Named>)>::new();
        for followed in self.views.values() {
            let router = followed
                .info
                .monitored
                .as_ref()
                .map(|source| source.router.clone());
            let named = Named {
                view: followed.info.name.clone(),
                router,
            };
            for (period, parts) in &followed.periods {
                let (_, views) = periods
                    .entry(period.times[0])
                    .or_insert_with(|| (period.clone(), HashMap::new()));
                views.insert(parts.view, named.clone());
            }
        }
        let steps = periods.into_values().flat_map(|(period, views)| {
            let views = Arc::new(views);
            let files = period.table.iter().chain(&period.files).cloned();
            Vec::from_iter(files.map(|file| Step {
                period: period.clone(),
                file,
                views: views.clone(),
            }))
        });
        // It holds its place among the replies about the past.
        let all = self.clone();
        let mut reader = Reader::default();
        Sessions(Box::new(
            steps.map(move |step| Ok(reader.read(&step, all.times)?)),
        ))
    }
}
