//! Reads the changes to one table: period by period, prefix by prefix, and by time.
//!
//! What a change replaced is not stored. It is what the whole table and the changes before it leave.
//!
//! A router shows two stored views as one table: its accepted paths, and the own routes of its Loc-RIB. Each has a
//! stream, and their changes are merged by time.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rib::{
    Destination, Detail, Excerpt, Label, Lost, Place, Searched, Span, StoredChange, StoredChanges,
    StoredPath, Time,
};

use super::paths::{Held, Part, Paths, PeerNumbers, key_of};
use super::stream::Stream;
use crate::past::ArchiveError;
use crate::past::extent::Extent;
use crate::past::read::periods::Period;

/// The paths of so many prefixes are carried from period to period, which spares reading each whole table.
const MOST_CARRIED: usize = 64;
/// One read applies at most this many changes of one prefix.
const CHANGES_PER_READ: usize = 4096;
/// It goes to no further prefix once it has found so many, or has been to so many.
const ENOUGH: usize = 512;

/// The stored views that make one table in a period, by their numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Parts {
    pub view: u32,
    /// The Loc-RIB whose own routes are shown with it.
    pub own_routes: Option<u32>,
}

/// The peers of each of those.
#[derive(Clone)]
pub struct Peers {
    pub of_view: Arc<PeerNumbers>,
    pub of_own_routes: Arc<PeerNumbers>,
}

/// The prefix that a walk is at.
struct Visit {
    paths: Paths,
    /// How many of its changes are applied.
    applied: u64,
}

struct OpenPeriod {
    period: Arc<Period>,
    parts: Parts,
    streams: Vec<Stream>,
    /// The place of the span that it is in, and the first prefix that it has yet to visit.
    span: usize,
    from: Option<Destination>,
}

pub struct Walk {
    periods: VecDeque<(Arc<Period>, Parts)>,
    open: Option<OpenPeriod>,
    visit: Option<Visit>,
    times: [Time; 2],
    /// Where the page before has ended, until the walk is beyond that.
    after: Option<Place>,
    searched: Searched,
    extent: Extent,
    peers: Peers,
    carried: HashMap<Destination, Vec<Held>>,
}

impl OpenPeriod {
    /// Whether the paths of a prefix must be followed. Only they tell which of a router's own routes are copies.
    fn needs_paths(&self, detail: Detail) -> bool {
        detail > Detail::Keys || self.streams.len() > 1
    }

    /// The next prefix with changes in a file that reaches a time.
    fn next_prefix(
        &mut self,
        searched: &Searched,
        time: Time,
    ) -> Result<Option<Destination>, ArchiveError> {
        while let Some(span) = searched.spans.get(self.span) {
            let first = self.from.map_or(span.first, |from| from.max(span.first));
            let mut next = None;
            for stream in &mut self.streams {
                next = stream
                    .first_prefix(
                        Span {
                            first,
                            last: next.unwrap_or(span.last),
                        },
                        time,
                    )?
                    .or(next);
            }
            if let Some(prefix) = next {
                self.from = Some(prefix.successor());
                return Ok(Some(prefix));
            }
            self.span += 1;
        }
        Ok(None)
    }

    /// The time of the next change of a prefix, and the place of the stream that has it.
    fn next_change(&mut self, prefix: Destination) -> Result<Option<(Time, usize)>, ArchiveError> {
        let mut next = None;
        for (place, stream) in self.streams.iter_mut().enumerate() {
            let own = stream.next_time(prefix)?.map(|time| (time, place));
            next = next.into_iter().chain(own).min();
        }
        Ok(next)
    }
}

impl Walk {
    pub fn new(
        periods: Vec<(Arc<Period>, Parts)>,
        times: [Time; 2],
        after: Option<Place>,
        searched: Searched,
        extent: Extent,
        peers: Peers,
    ) -> Walk {
        Walk {
            periods: periods.into(),
            open: None,
            visit: None,
            times,
            after,
            searched,
            extent,
            peers,
            carried: HashMap::new(),
        }
    }

    fn open_next_period(&mut self) -> Result<(), ArchiveError> {
        let last = self.open.take();
        let Some((period, parts)) = self.periods.pop_front() else {
            return Ok(());
        };
        let leads_here = |last: OpenPeriod| {
            last.period.leads_on && last.period.times[1] == period.times[0] && last.parts == parts
        };
        if !last.is_some_and(leads_here) {
            self.carried.clear();
        }
        self.after
            .take_if(|after| after.period[0] != period.times[0]);
        let mut streams = vec![Stream::new(
            &period,
            parts.view,
            Part::View,
            &self.extent,
            self.peers.of_view.clone(),
        )?];
        if let Some(view) = parts.own_routes {
            streams.push(Stream::new(
                &period,
                view,
                Part::OwnRoutes,
                &self.extent,
                self.peers.of_own_routes.clone(),
            )?);
        }
        self.open = Some(OpenPeriod {
            period,
            parts,
            streams,
            span: 0,
            from: self.after.map(|after| after.prefix),
        });
        Ok(())
    }

    /// Goes to the next prefix, or to the next period. It may find nothing to visit.
    fn advance(&mut self, detail: Detail) -> Result<(), ArchiveError> {
        let Some(open) = &mut self.open else {
            return Ok(());
        };
        let Some(prefix) = open.next_prefix(&self.searched, self.times[0])? else {
            self.open_next_period()?;
            return Ok(());
        };
        let mut is_wanted = false;
        for stream in open
            .streams
            .iter_mut()
            .filter(|_| self.searched.has(prefix))
        {
            is_wanted |= stream.enter(prefix, self.times)?;
        }
        if !is_wanted {
            return Ok(());
        }
        let mut paths = Paths {
            prefix,
            held: Vec::new(),
        };
        match self.carried.remove(&prefix) {
            _ if !open.needs_paths(detail) => {}
            Some(held) => paths.held = held,
            None => open
                .streams
                .iter_mut()
                .try_for_each(|stream| stream.add_first_paths(&mut paths))?,
        }
        self.visit = Some(Visit { paths, applied: 0 });
        Ok(())
    }

    /// Applies the next changes of a visit, and adds those that are asked for. Says whether it came to their end.
    fn apply(
        &mut self,
        visit: &mut Visit,
        detail: Detail,
        excerpt: &mut Excerpt,
        changes: &mut Vec<StoredChange>,
    ) -> Result<bool, ArchiveError> {
        let Visit { paths, applied } = visit;
        let prefix = paths.prefix;
        let Some(open) = &mut self.open else {
            return Ok(true);
        };
        let [start, end] = open.period.times;
        let period = [start, end.min(self.times[1] + Time::TICK)];
        let needs_paths = open.needs_paths(detail);
        let sent = self
            .after
            .filter(|after| after.prefix == prefix)
            .map_or(0, |after| after.changes);
        let mut rivals = None;
        let first = changes.len();
        paths.held.iter_mut().for_each(|held| held.attrs = None);
        for _ in 0..CHANGES_PER_READ {
            let Some((time, stream)) = open
                .next_change(prefix)?
                .filter(|&(time, _)| time <= self.times[1])
            else {
                return Ok(true);
            };
            let is_wanted = time >= self.times[0] && *applied >= sent;
            if is_wanted && detail == Detail::Rivals && changes.len() == first && rivals.is_none() {
                rivals = Some(paths.add_to(excerpt));
            }
            let part = open.streams[stream].part;
            let Some((group, at, peers)) = open.streams[stream].take(prefix)? else {
                continue;
            };
            let Some(key) = key_of(group.owners()?, at, prefix, peers) else {
                continue;
            };
            let mut old = None;
            if needs_paths {
                let Some(replaced) = paths.apply(group.rows()?, at, key.peer, part) else {
                    continue;
                };
                old = replaced;
            }
            *applied += 1;
            if !is_wanted {
                continue;
            }
            let new = match paths.held.last_mut() {
                _ if group.owners()?.is_withdrawal(at) => None,
                Some(held) => Some(held.path(prefix, excerpt)),
                None => Some(StoredPath {
                    key,
                    attrs: excerpt.add_set(&[]),
                    label: Label::NONE,
                    updated: 0,
                    is_stale: false,
                }),
            };
            let old = old.map(|mut old| old.path(prefix, excerpt));
            changes.push(StoredChange {
                time,
                key,
                old,
                new,
                place: Place {
                    period,
                    prefix,
                    changes: *applied,
                },
                rivals: rivals.take(),
            });
        }
        Ok(false)
    }
}

impl StoredChanges for Walk {
    fn read(
        &mut self,
        detail: Detail,
        excerpt: &mut Excerpt,
        changes: &mut Vec<StoredChange>,
    ) -> Result<bool, Lost> {
        if self.open.is_none() {
            self.open_next_period()?;
        }
        let later_periods = self.periods.len();
        for _ in 0..ENOUGH {
            if self.visit.is_none() {
                self.advance(detail)?;
            }
            if let Some(mut visit) = self.visit.take() {
                if !self.apply(&mut visit, detail, excerpt, changes)? {
                    self.visit = Some(visit);
                    break;
                }
                if self.carried.len() < MOST_CARRIED {
                    self.carried.insert(visit.paths.prefix, visit.paths.held);
                }
            }
            if self.open.is_none()
                || self.periods.len() < later_periods
                || changes.len() >= ENOUGH
                || excerpt.is_full()
            {
                break;
            }
        }
        Ok(self.open.is_some())
    }
}
