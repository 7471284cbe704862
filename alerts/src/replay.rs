//! Runs the rules over a span of an archive.
//!
//! Each view gets a census at the start, and again wherever the recording began anew. Its changes are stored by prefix,
//! so they are first judged and added up by time. Then a monitor looks at each time at which something happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use query::history::{Gap, ViewHistories};
use query::{Families, Refusal, Request, Selection, Subject, Views};
use rib::{
    Aspect, Catalog, Caveat, Completeness, Destination, Detail, Family, Filter, QueryError, Reach,
    Replay, Rpki, Snapshots, Time, View,
};

use crate::monitor::Instant;
use crate::paths::{BestPaths, Census, Finding, Judge, Plan, Tally, has_best, plans};
use crate::site::{Counted, sites};
use crate::{MOST_OPEN, Monitor, Settings};

/// Changes that are no further apart are looked at together, as the daemon does with those of the present.
const STEP_MICROS: u64 = 100_000;
/// The counts of peers are read about so often, besides at each change of a session.
const READINGS: u32 = 720;
/// So many findings may change in the span, which take about 200 MB.
const MOST_CHANGES: usize = 500_000;
/// So many times it asks for best paths.
const MOST_LOOKUPS: usize = 2000;

/// What an archive has of a span of time, besides paths.
pub struct Timeline {
    /// Its first time and its last.
    pub times: [Time; 2],
    /// When a session or a router may have come or gone, or a table have become whole.
    pub events: Vec<Time>,
    /// When the recording began anew, so that the changes before do not lead to the table.
    pub restarts: Vec<Time>,
    /// The times of which changes may be missing.
    pub gaps: Vec<Gap>,
}

/// The past. It may wait for a disk or a network.
pub trait Archive {
    /// The views of a request at a time.
    fn snapshots(&self, request: &Request, time: Time) -> Result<Snapshots, Refusal>;

    /// The changes of a selection from one time through another.
    fn changes(&self, selection: &Selection, times: [Time; 2]) -> Result<ViewHistories, Refusal>;

    /// Whether nobody waits for the outcome any more.
    fn is_abandoned(&self) -> bool;
}

/// Why there is no outcome.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum ReplayError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Unreadable(#[from] QueryError),
    #[error(
        "more than {MOST_CHANGES} changes of that time concern the rules; ask for a shorter one"
    )]
    TooMuch,
    #[error("nobody waits for it")]
    Abandoned,
}

/// One view, from a census until the next restart.
struct Followed {
    plan: Plan,
    tally: Tally,
    /// By step, the time of the last change in it and what they all add.
    changes: BTreeMap<u64, (Time, Tally)>,
}

struct Replayer<'a> {
    archive: &'a dyn Archive,
    settings: &'a Arc<Settings>,
    rpki: &'a Rpki,
    /// By name.
    views: BTreeMap<String, Followed>,
    /// The times that it has yet to look at. It reads the catalog anew at those that are `true`.
    agenda: BTreeMap<Time, bool>,
    findings: usize,
    lookups: usize,
}

/// The paths of a view that can have a finding.
fn selection_of(name: &str, plan: &Plan) -> Selection {
    let scopes = plan.scopes();
    let is_unicast = scopes.iter().all(|scope| scope.family.is_unicast());
    let mut selection = Selection::new(if is_unicast {
        Families::Unicast
    } else {
        Families::Every
    });
    selection.views = Views::Named(name.into());
    if !plan.verifies() && plan.watches.is_empty() {
        selection.query.prefixes = Some((Reach::Longer, plan.settings.network.prefixes().into()));
    }
    selection
}

struct PastTables<'a> {
    archive: &'a dyn Archive,
    views: &'a BTreeMap<String, Followed>,
    time: Time,
    /// Whether any path has changed. Else the answers are as before.
    has_changes: bool,
    lookups: &'a mut usize,
}

impl BestPaths for PastTables<'_> {
    fn have(&mut self, site: &str, finding: &Finding, prefixes: &[Destination]) -> Option<bool> {
        if !self.has_changes || *self.lookups == MOST_LOOKUPS {
            return None;
        }
        *self.lookups += 1;
        let plan = self
            .views
            .values()
            .map(|followed| &followed.plan)
            .find(|plan| plan.site == site)?;
        let mut selection = Selection::new(Families::Unicast);
        selection.views = Views::Named(site.into());
        selection.query.prefixes = Some((
            Reach::Exact,
            prefixes.iter().map(|prefix| prefix.ip()).collect(),
        ));
        let snapshots = self.archive.snapshots(&selection.into(), self.time).ok()?;
        has_best(snapshots.first(), plan, finding, prefixes).ok()
    }
}

impl Replayer<'_> {
    fn check_awaited(&self) -> Result<(), ReplayError> {
        if self.archive.is_abandoned() {
            Err(ReplayError::Abandoned)
        } else {
            Ok(())
        }
    }

    fn census(&self, selection: Selection, plan: &Plan, time: Time) -> Result<Tally, ReplayError> {
        let snapshots = self.archive.snapshots(&selection.into(), time)?;
        let mut census = Census::new(snapshots.for_aspect(Aspect::Alone).first(), plan.clone());
        while census.step()? {
            self.check_awaited()?;
        }
        census.tally.has_route_news = true;
        Ok(census.tally)
    }

    fn add_up(
        &mut self,
        histories: ViewHistories,
        plan: &Plan,
    ) -> Result<BTreeMap<u64, (Time, Tally)>, ReplayError> {
        let mut changes = BTreeMap::<u64, (Time, Tally)>::new();
        let scopes = plan.scopes();
        let has_family = |family: Family| scopes.iter().any(|scope| scope.family == family);
        for mut history in histories.filter(|history| has_family(history.family)) {
            let mut judge = Judge::new(plan.clone(), history.snapshot.time());
            let mut replay = Replay::new(
                &history.snapshot,
                history.source,
                Filter::default(),
                Detail::Paths,
            );
            let mut change_of_one = Tally::default();
            while replay.step(&mut history.snapshot)? {
                self.check_awaited()?;
                judge.forget_sets();
                let snapshot = &history.snapshot;
                for change in replay.found().iter().filter(|change| change.is_known) {
                    let own = (change.row, if change.is_withdrawal { -1 } else { 1 });
                    for (row, paths) in change
                        .replaced
                        .map(|old| (old, -1))
                        .into_iter()
                        .chain([own])
                    {
                        judge.count(
                            snapshot,
                            (&row.path, snapshot.attrs(row.path.attrs)),
                            paths,
                            &mut change_of_one,
                        );
                    }
                    if change_of_one.size() == 0 {
                        continue;
                    }
                    let (last, tally) = changes.entry(change.time.0 / STEP_MICROS).or_default();
                    *last = change.time.max(*last);
                    self.findings -= tally.size();
                    tally.add(&std::mem::take(&mut change_of_one));
                    self.findings += tally.size();
                    if self.findings > MOST_CHANGES {
                        return Err(ReplayError::TooMuch);
                    }
                }
            }
        }
        Ok(changes)
    }

    /// Follows each view that is new, or has another plan, from `now` through `last`. Says whether there was one.
    fn follow(&mut self, catalog: &Catalog, [now, last]: [Time; 2]) -> Result<bool, ReplayError> {
        let mut earlier = std::mem::take(&mut self.views);
        let mut has_new = false;
        for (view, plan) in plans(catalog, self.settings) {
            let name = catalog.view(view).info().name.clone();
            if let Some(followed) = earlier
                .remove(&name)
                .filter(|followed| followed.plan.equals(&plan))
            {
                self.views.insert(name, followed);
                continue;
            }
            let selection = selection_of(&name, &plan);
            let tally = self.census(selection.clone(), &plan, now)?;
            let mut changes = BTreeMap::new();
            if now < last {
                let histories = self.archive.changes(&selection, [now + Time::TICK, last])?;
                changes = self.add_up(histories, &plan)?;
            }
            for (time, _) in changes.values() {
                self.agenda.entry(*time).or_default();
            }
            has_new = true;
            self.views.insert(
                name,
                Followed {
                    plan,
                    tally,
                    changes,
                },
            );
        }
        Ok(has_new)
    }

    fn last_change_in_step(&self, time: Time) -> Option<Time> {
        let step = time.0 / STEP_MICROS;
        let last = |followed: &Followed| Some(followed.changes.get(&step)?.0);
        self.views.values().filter_map(last).max()
    }

    /// Says whether there was any change up to this time.
    fn apply_changes(&mut self, now: Time) -> bool {
        let mut has_changes = false;
        for Followed { tally, changes, .. } in self.views.values_mut() {
            while let Some(step) = changes.first_entry().filter(|step| step.get().0 <= now) {
                tally.add(&step.remove().1);
                has_changes = true;
            }
        }
        has_changes
    }

    /// `None` if the archive does not know the table of that time.
    fn catalog_at(&self, time: Time) -> Result<Option<Catalog>, ReplayError> {
        let catalog = match self
            .archive
            .snapshots(&Request::new(Families::Every, Subject::Views), time)
        {
            Ok(snapshots) => snapshots.catalog().clone(),
            Err(Refusal::NotArchived(_)) => return Ok(None),
            Err(refusal) => return Err(refusal.into()),
        };
        // A table that is only incomplete, as that of updates without a dump, still has its changes.
        let is_in_gap = |view: &View| {
            view.caveats().contains(Caveat::ArchiveGap)
                && view.info().status.state == Completeness::Stale
        };
        let has_gap = catalog.views().any(|(_, view)| is_in_gap(view));
        Ok((!has_gap).then_some(catalog))
    }

    /// Looks at one stretch of the recording.
    fn run(&mut self, monitor: &mut Monitor, [first, last]: [Time; 2]) -> Result<(), ReplayError> {
        self.views.clear();
        monitor.restart(first);
        let mut catalog = None;
        while let Some(entry) = self
            .agenda
            .first_entry()
            .filter(|entry| *entry.key() <= last)
        {
            let (now, reads_catalog) = entry.remove_entry();
            self.check_awaited()?;
            // A table must not pass for whole while changes from before that are yet to be applied.
            if let Some(later) = self.last_change_in_step(now).filter(|&last| last > now) {
                *self.agenda.entry(later).or_default() |= reads_catalog;
                continue;
            }
            let mut has_changes = false;
            if reads_catalog {
                catalog = self.catalog_at(now)?;
                if let Some(catalog) = &catalog {
                    has_changes = self.follow(catalog, [now, last])?;
                }
            }
            has_changes |= self.apply_changes(now);
            let Some(catalog) = &catalog else {
                continue;
            };
            let counted = self.views.values().map(|followed| Counted {
                site: &followed.plan.site,
                tally: &followed.tally,
                epoch: 0,
                is_counted: true,
                is_current: true,
            });
            let instant = Instant {
                now,
                settings: self.settings,
                rpki: self.rpki,
                most_ended: MOST_OPEN,
            };
            let mut tables = PastTables {
                archive: self.archive,
                views: &self.views,
                time: now,
                has_changes,
                lookups: &mut self.lookups,
            };
            monitor.look(&instant, &mut sites(catalog, counted), &mut tables);
            self.views
                .values_mut()
                .for_each(|followed| followed.tally.mark_seen());
            if let Some(due) = monitor.next_due().filter(|&due| due > now) {
                self.agenda.entry(due).or_default();
            }
        }
        Ok(())
    }
}

/// What a monitor would have found that began with the timeline, with today's settings, ROAs and ASPAs.
pub fn replay(
    archive: &dyn Archive,
    timeline: &Timeline,
    settings: &Arc<Settings>,
    rpki: &Rpki,
) -> Result<Monitor, ReplayError> {
    let [from, until] = timeline.times;
    // The archive may begin much later than the span.
    let first = timeline
        .events
        .iter()
        .copied()
        .min()
        .unwrap_or(from)
        .max(from);
    let interval = (until.since(first) / READINGS).max(Duration::from_secs(1));
    let readings = (0..=READINGS).map(|number| first + interval * number);
    // A router that is away has that long until it is gone.
    let patience = settings.timing.router_gone_after;
    let edges = timeline
        .gaps
        .iter()
        .flat_map(|gap| [gap.from, gap.from + patience, gap.until]);
    let restarts = timeline
        .restarts
        .iter()
        .copied()
        .filter(|time| (from..=until).contains(time));
    let starts: BTreeSet<Time> = restarts.chain([from]).collect();
    let times = readings.chain(edges).chain(timeline.events.iter().copied());
    let times = times.chain(starts.iter().copied()).chain([until]);
    let mut replayer = Replayer {
        archive,
        settings,
        rpki,
        views: BTreeMap::new(),
        agenda: times
            .filter(|time| (from..=until).contains(time))
            .map(|time| (time, true))
            .collect(),
        findings: 0,
        lookups: 0,
    };
    let mut monitor = Monitor::default();
    let ends = starts
        .iter()
        .skip(1)
        .map(|&next| next - Time::TICK)
        .chain([until]);
    for (&first, last) in starts.iter().zip(ends) {
        replayer.run(&mut monitor, [first, last])?;
    }
    Ok(monitor)
}
