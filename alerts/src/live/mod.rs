//! Keeps a tally of each view of the present table, and shows them to a monitor.

mod sentry;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rib::{
    AspaState, Aspect, Catalog, Caveat, Destination, Family, PerAfi, Rib, Subscription, Time,
    ViewId, Wanted,
};

use self::sentry::Sentry;
use crate::paths::{BestPaths, Census, Delta, Finding, Plan, Tally, has_best, plans};
use crate::site::{Counted, sites};
use crate::{MOST_ENDED, Monitor, Notice, Settings, monitor};

/// A look asks for best paths for no longer than this.
const BEST_TIME: Duration = Duration::from_millis(10);

/// How right a tally is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    /// It lacks the paths that were there before it was followed, or has them by another plan.
    Uncounted,
    /// It is right by its plan, which is no longer the one that is wanted.
    Outdated,
    Current,
}

struct Followed {
    plan: Plan,
    tally: Tally,
    state: State,
    /// The number of its last census. The longest ago has the next.
    turn: u64,
    /// How many views had been followed with it.
    epoch: u64,
}

/// A census under way.
struct Recount {
    view: ViewId,
    census: Census,
    /// The changes since its snapshot.
    since: Delta,
    is_spoilt: bool,
}

/// The paths of one router in each ASPA state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AspaCounts {
    /// The router, or the daemon's own view.
    pub view: String,
    /// In the order of [`AspaState::ALL`].
    pub paths: PerAfi<[u64; 3]>,
}

/// The views and peers at the instant up to which the tallies go.
pub struct Look(Catalog);

/// See the module.
pub struct Live {
    rib: Rib,
    /// `None` while no view is followed, so that the feeds pay nothing.
    subscription: Option<Subscription<Sentry>>,
    views: BTreeMap<ViewId, Followed>,
    wanted: BTreeMap<ViewId, Plan>,
    recount: Option<Recount>,
    censuses: u64,
    epochs: u64,
}

struct PresentTables<'a> {
    rib: &'a Rib,
    views: &'a BTreeMap<ViewId, Followed>,
    deadline: Option<Instant>,
}

impl BestPaths for PresentTables<'_> {
    fn have(&mut self, site: &str, finding: &Finding, prefixes: &[Destination]) -> Option<bool> {
        if Instant::now()
            > *self
                .deadline
                .get_or_insert_with(|| Instant::now() + BEST_TIME)
        {
            return None;
        }
        let plan = self
            .views
            .values()
            .map(|followed| &followed.plan)
            .find(|plan| plan.site == site)?;
        let choose = |catalog: &Catalog| {
            crate::site::choose(catalog, site)
                .map(|chosen| vec![chosen])
                .ok_or(())
        };
        let snapshots = self
            .rib
            .snapshots(Aspect::Routes, Wanted::Paths(&Family::UNICAST), choose);
        has_best(snapshots.ok()?.first(), plan, finding, prefixes).ok()
    }
}

impl Live {
    /// One that follows nothing until it is [advanced](Self::advance).
    pub fn new(rib: Rib) -> Live {
        Live {
            rib,
            subscription: None,
            views: BTreeMap::new(),
            wanted: BTreeMap::new(),
            recount: None,
            censuses: 0,
            epochs: 0,
        }
    }

    /// Takes the changes that the sentry has seen.
    fn drain(&mut self) -> Catalog {
        let take = |sentry: &mut Sentry, catalog: &Catalog| {
            let of_view = |&view: &ViewId| {
                let post = sentry.post(view)?;
                Some((
                    std::mem::take(&mut post.delta),
                    std::mem::take(&mut post.is_spoilt),
                ))
            };
            (
                Vec::from_iter(self.views.keys().map(of_view)),
                catalog.clone(),
            )
        };
        let subscription = self.subscription.as_ref();
        let Some((taken, catalog)) = subscription.and_then(|own| own.with_tap_between_turns(take))
        else {
            return self.rib.shown();
        };
        let mut taken = taken.into_iter();
        self.views.retain(|&view, followed| {
            let Some((delta, is_spoilt)) = taken.next().flatten() else {
                self.recount.take_if(|recount| recount.view == view);
                return false;
            };
            followed.tally.apply(&delta);
            if is_spoilt {
                followed.state = State::Uncounted;
            }
            if let Some(recount) = self.recount.as_mut().filter(|recount| recount.view == view) {
                recount.since.append(&delta);
                recount.since.tally.mark_seen();
                recount.is_spoilt |= is_spoilt;
            }
            true
        });
        catalog
    }

    fn set_post(&mut self, view: ViewId, plan: Option<Plan>) {
        let subscription = self
            .subscription
            .get_or_insert_with(|| self.rib.subscribe_with(Sentry::default()));
        subscription.with_tap(|sentry, catalog| sentry.set_post(catalog, view, plan));
    }

    /// Begins and ends following views. A new one raises what comes from now on, while it waits for its census.
    fn follow_wanted(&mut self) {
        let unwanted = self
            .views
            .extract_if(.., |view, _| !self.wanted.contains_key(view));
        for (view, _) in Vec::from_iter(unwanted) {
            self.recount.take_if(|recount| recount.view == view);
            self.set_post(view, None);
        }
        let mut new = Vec::new();
        for (&view, plan) in &self.wanted {
            let followed = self.views.entry(view).or_insert_with(|| {
                new.push((view, plan.clone()));
                self.epochs += 1;
                Followed {
                    plan: plan.clone(),
                    tally: Tally::default(),
                    state: State::Uncounted,
                    turn: 0,
                    epoch: self.epochs,
                }
            });
            if followed.plan.site != plan.site {
                followed.plan.site.clone_from(&plan.site);
            }
            if !followed.plan.equals(plan) {
                followed.state = followed.state.min(State::Outdated);
            }
        }
        for (view, plan) in new {
            self.set_post(view, Some(plan));
        }
        self.subscription.take_if(|_| self.views.is_empty());
    }

    /// Brings the tallies up to the present, and notes which of them other settings, roles or ASPAs have outdated.
    pub fn advance(&mut self, settings: &Arc<Settings>) -> Look {
        let catalog = self.drain();
        self.wanted = plans(&catalog, settings);
        // A file's updates are of another time, and one census afterwards is less work.
        self.wanted
            .retain(|&view, _| !catalog.view(view).caveats().contains(Caveat::FilesLoading));
        self.follow_wanted();
        Look(catalog)
    }

    /// Has a monitor look at them.
    pub fn show(
        &mut self,
        Look(catalog): &Look,
        monitor: &mut Monitor,
        settings: &Settings,
        now: Time,
    ) -> Vec<Notice> {
        let counted = self.views.values().map(|followed| Counted {
            site: &followed.plan.site,
            tally: &followed.tally,
            epoch: followed.epoch,
            is_counted: followed.state > State::Uncounted,
            is_current: followed.state == State::Current,
        });
        let rpki = rib::Rpki {
            roas: self.rib.roas(),
            verifier: catalog.verifier().clone(),
        };
        let instant = monitor::Instant {
            now,
            settings,
            rpki: &rpki,
            most_ended: MOST_ENDED,
        };
        let mut tables = PresentTables {
            rib: &self.rib,
            views: &self.views,
            deadline: None,
        };
        let notices = monitor.look(&instant, &mut sites(catalog, counted), &mut tables);
        self.mark_seen();
        notices
    }

    /// Forgets what is new. [`show`](Self::show) does so too.
    pub fn mark_seen(&mut self) {
        self.views
            .values_mut()
            .for_each(|followed| followed.tally.mark_seen());
    }

    fn begin_census(&mut self) -> Option<Recount> {
        let due = self
            .views
            .iter_mut()
            .filter(|(_, followed)| followed.state != State::Current);
        let (&view, followed) = due.min_by_key(|(_, followed)| (followed.state, followed.turn))?;
        let plan = self.wanted.get(&view)?.clone();
        let renew = |sentry: &mut Sentry, catalog: &Catalog| {
            sentry.post(view)?;
            sentry.set_post(catalog, view, Some(plan.clone()))
        };
        let (old, snapshot) = self.subscription.as_ref()?.snapshot_with_tap(view, renew)?;
        followed.tally.apply(&old?.delta);
        self.censuses += 1;
        followed.turn = self.censuses;
        followed.state = State::Uncounted;
        followed.plan = plan.clone();
        Some(Recount {
            view,
            census: Census::new(snapshot, plan),
            since: Delta::default(),
            is_spoilt: false,
        })
    }

    fn end_census(&mut self, recount: Recount) {
        let Some(followed) = self
            .views
            .get_mut(&recount.view)
            .filter(|_| !recount.is_spoilt)
        else {
            return;
        };
        let mut tally = recount.census.tally;
        tally.apply(&recount.since);
        tally.has_route_news = true;
        tally.keep_news_of(&followed.tally);
        followed.tally = tally;
        let is_wanted = self
            .wanted
            .get(&recount.view)
            .is_some_and(|plan| plan.equals(&followed.plan));
        followed.state = if is_wanted {
            State::Current
        } else {
            State::Outdated
        };
    }

    /// Counts views anew until a deadline. Returns `false` if none was due.
    pub fn count_until(&mut self, deadline: Instant) -> bool {
        let mut has_counted = false;
        while Instant::now() < deadline {
            let Some(mut recount) = self.recount.take().or_else(|| self.begin_census()) else {
                break;
            };
            has_counted = true;
            match recount.census.step() {
                Ok(true) => self.recount = Some(recount),
                Ok(false) => self.end_census(recount),
                // The table has changed more than there was room to keep. The next census begins after the others.
                Err(_) => break,
            }
        }
        if let Some(recount) = &mut self.recount {
            recount.census.pause();
        }
        has_counted
    }

    /// Whether every view is counted by the present settings, roles and ASPAs.
    pub fn is_current(&self) -> bool {
        self.views
            .values()
            .all(|followed| followed.state == State::Current)
    }

    /// Those of each router that is counted by the present ASPAs.
    pub fn aspa_counts(&self) -> Vec<AspaCounts> {
        let is_known = |followed: &&Followed| {
            followed.state == State::Current
                && followed.plan.verifies()
                && followed.plan.verifier.aspas.is_some()
        };
        let counts = |followed: &Followed| AspaCounts {
            view: followed.plan.site.clone(),
            paths: PerAfi::from_fn(|afi| {
                AspaState::ALL.map(|state| followed.tally.paths_in(afi, state))
            }),
        };
        self.views.values().filter(is_known).map(counts).collect()
    }
}

impl Look {
    /// Its views and peers.
    pub fn catalog(&self) -> &Catalog {
        &self.0
    }
}
