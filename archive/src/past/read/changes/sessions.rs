//! The times that sessions came and went, from the journals alone.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use query::history::{SessionChange, Sessions, Transition};
use rib::{Family, Peer, PeerState, Session, Time};

use super::Changes;
use crate::past::ArchiveError;
use crate::past::file::StoredFile;
use crate::past::journal::{Counter, Event, PeerName, PeerRecord, Section, Shifts};
use crate::past::name::RunId;
use crate::past::read::periods::Period;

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
    views: Arc<BTreeMap<u32, Named>>,
}

/// A session's paths are removed a moment before it is recorded as down. That takes no longer than this.
const LONGEST_REMOVAL: Duration = Duration::from_secs(2);

/// The fresh and the stale paths of a peer count as one, since paths move between them as a session ends.
fn either(counter: Counter) -> Counter {
    match counter {
        Counter::Stale(view, family, peer) => Counter::Fresh(view, family, peer),
        other => other,
    }
}

/// One counter, as far as it is read.
#[derive(Clone, Copy, Default)]
struct Count {
    value: i64,
    /// When it last moved, and what it was until then.
    moved: Time,
    before: i64,
}

impl Count {
    fn shift(&mut self, time: Time, by: i64) {
        if std::mem::replace(&mut self.moved, time) != time {
            self.before = self.value;
        }
        self.value += by;
    }

    /// What it was until a loss that is recorded at a time.
    fn until(self, loss: Time) -> i64 {
        if self.value == 0 && self.moved + LONGEST_REMOVAL >= loss {
            self.before
        } else {
            self.value
        }
    }
}

/// A session that was up when it was last heard of.
struct Established {
    /// The run that heard that.
    run: RunId,
    since: Option<u32>,
}

#[derive(Default)]
struct Reader {
    has_begun: bool,
    /// By view and peer.
    established: HashMap<(String, PeerName), Established>,
    /// The counters of the period, as far as it is read.
    counts: HashMap<Counter, Count>,
}

impl Reader {
    fn paths(&self, view: u32, peer: PeerName, loss: Time) -> u64 {
        let counters = Family::ALL
            .into_iter()
            .map(|family| Counter::paths(view, family, peer, false));
        counters
            .filter_map(|counter| self.counts.get(&counter))
            .map(|count| count.until(loss))
            .sum::<i64>()
            .max(0)
            .cast_unsigned()
    }

    /// Notes the state of a session. Says whether it is up, if that is news.
    fn note(&mut self, named: &Named, record: &PeerRecord, run: RunId) -> Option<bool> {
        if record.name.0.is_unspecified() || record.name.0 == Peer::UNKNOWN {
            return None;
        }
        let key = (named.view.clone(), record.name);
        if record.state.0 == PeerState::Established {
            let before = self.established.insert(
                key,
                Established {
                    run,
                    since: record.since,
                },
            );
            let is_same =
                before.is_some_and(|before| before.run == run || before.since == record.since);
            return (!is_same).then_some(true);
        }
        // A new run has a peer as down until it hears of it, and so has seen no loss.
        self.established
            .get(&key)
            .filter(|before| before.run == run)?;
        self.established.remove(&key);
        (record.last_reset.as_deref() != Some(Session::ROUTER_GONE)).then_some(false)
    }

    /// What happened to the sessions of one view in one file.
    fn read_view(
        &mut self,
        step: &Step,
        named: &Named,
        section: &Section,
        shifts: &[u8],
    ) -> Vec<SessionChange> {
        let is_table = step.file.name.is_table();
        let mut shifts = Shifts::new(shifts).peekable();
        let mut shift_until = |counts: &mut HashMap<Counter, Count>, end: Time| {
            while let Some((time, number, by)) = shifts.next_if(|&(time, ..)| time < end) {
                if let Some(&(counter, _)) = section.counters.get(number) {
                    counts.entry(either(counter)).or_default().shift(time, by);
                }
            }
        };
        let mut changes = Vec::new();
        for dated in &section.events {
            let Event::Peer(number, _, _, record) = &dated.2 else {
                continue;
            };
            let Some(is_up) = self.note(named, record, step.file.name.run) else {
                continue;
            };
            let time = dated.time();
            shift_until(&mut self.counts, time);
            let paths = (step.period.table.is_some() && !is_table)
                .then(|| self.paths(*number, record.name, time));
            let transition = if is_up {
                Transition::Up
            } else {
                Transition::Down {
                    reason: record.last_reset.clone(),
                    paths,
                }
            };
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
        shift_until(&mut self.counts, Time(u64::MAX));
        changes
    }

    fn read(
        &mut self,
        step: &Step,
        [from, until]: [Time; 2],
    ) -> Result<Vec<SessionChange>, ArchiveError> {
        let mut journal = step.file.journal()?;
        let is_table = step.file.name.is_table();
        if is_table {
            self.counts.clear();
        }
        let mut changes = Vec::new();
        for (&view, named) in &*step.views {
            changes.extend(self.read_view(
                step,
                named,
                &journal.section(view)?,
                &journal.shifts(view)?,
            ));
        }
        // The first table tells how things stood, and not when they came to.
        let is_start = is_table && !self.has_begun;
        self.has_begun = true;
        changes.retain(|change| !is_start && (from..=until).contains(&change.time));
        changes.sort_by_key(|change| change.time);
        Ok(changes)
    }
}

impl Changes {
    /// What happened to the sessions of its views.
    pub fn sessions(&self) -> Sessions {
        let mut periods = BTreeMap::<Time, (Arc<Period>, BTreeMap<u32, Named>)>::new();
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
                    .or_insert_with(|| (period.clone(), BTreeMap::new()));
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
        let times = self.times;
        let mut reader = Reader::default();
        Sessions(Box::new(
            steps.map(move |step| Ok(reader.read(&step, times)?)),
        ))
    }
}
