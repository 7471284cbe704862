//! Follows the best paths of the default view, as a client of the change feed would, and tells the ledger.

use std::time::{Duration, Instant};

use anyhow::Result;
use ingest::netlink::request::Target;
use query::{Families, Request, Subject};
use rib::attrs::community::BLACKHOLE;
use rib::{
    Afi, Change, Changes, Completeness, Cursor, Family, Filter, QueryError, Row, Scope, Snapshot,
};
use tracing::warn;

use super::ledger::{Ledger, Stretch, Urgency, Wish};
use crate::daemon::Daemon;

/// A view's state can change although no path does.
const PATIENCE: Duration = Duration::from_millis(200);
/// The least time between rounds, in which changes gather.
const PAUSE: Duration = Duration::from_millis(5);

/// A walk lets go of the present table this often.
const SLICE: Duration = Duration::from_millis(10);

/// How far a family has come since the start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// A kept route stays although its best path differs, since a better one may not have been sent yet.
    Sparing,
    /// It stays only while it has no best path.
    Filling,
    /// The view has been synced, and no route is kept.
    Whole,
}

/// One family of one view.
struct Follower<'a> {
    daemon: &'a Daemon,
    afi: Afi,
    started: Instant,
    phase: Phase,
    /// Whether the start found routes in the kernel. Those are newer than any saved path.
    has_adopted: bool,
    /// Whether those routes may be of peers that the settings do not name, so that the view cannot wait for them.
    awaits_unnamed_peers: bool,
    blackholes: bool,
    /// What the ledger has been told. `None` is nothing.
    told: Option<Snapshot>,
}

/// Why the ledger cannot be told the changes since the last round.
#[derive(Debug, thiserror::Error)]
enum Break {
    #[error("the default view is another one now")]
    OtherView,
    #[error(transparent)]
    Query(#[from] QueryError),
}

/// Whether walking all best paths is less work than finding those that changed, which costs ten times as much for each.
fn has_changed_much(old: &Snapshot, present: &Snapshot, afi: Afi) -> bool {
    let [old, present] = [old, present].map(|snapshot| snapshot.table(Family::unicast(afi)));
    old.paths().abs_diff(present.paths()) > present.prefixes().max(old.prefixes()) / 10
}

impl<'a> Follower<'a> {
    fn new(daemon: &'a Daemon, afi: Afi) -> Follower<'a> {
        Follower {
            daemon,
            afi,
            started: Instant::now(),
            phase: Phase::Sparing,
            has_adopted: daemon.installation.write(|ledger| ledger.counts().kept > 0),
            awaits_unnamed_peers: false,
            blackholes: daemon.settings().kernel_blackhole,
            told: None,
        }
    }

    fn family(&self) -> Family {
        Family::unicast(self.afi)
    }

    fn wish(&self, snapshot: &Snapshot, row: &Row) -> Wish {
        let has_rivals =
            snapshot.peer_count() > 1 || row.path.path_id != 0 || self.awaits_unnamed_peers;
        Wish {
            target: self.target(snapshot, row),
            may_be_old: row.path.is_stale && self.has_adopted && self.phase != Phase::Whole,
            may_improve: self.phase == Phase::Sparing && has_rivals,
        }
    }

    /// `None` if the path has no next hop.
    fn target(&self, snapshot: &Snapshot, row: &Row) -> Option<Target> {
        let attrs = snapshot.attrs(row.path.attrs);
        if self.blackholes && attrs.communities().any(|community| community == BLACKHOLE) {
            return Some(Target::Blackhole);
        }
        let address = attrs.next_hop(self.family()).address;
        let gateway = if self.afi == Afi::Ipv4 {
            address.to_canonical()
        } else {
            address
        };
        (!gateway.is_unspecified()).then_some(Target::Gateway(gateway))
    }

    fn tell(&self, work: impl FnOnce(&mut Ledger, Urgency)) {
        let delay = self.daemon.settings().kernel_install_delay;
        let urgency = Urgency {
            now: Instant::now(),
            delay,
            adds_at_once: self.phase != Phase::Whole,
        };
        self.daemon
            .installation
            .write(|ledger| work(ledger, urgency));
        self.daemon.installation.has_work.notify_one();
    }

    /// Tells every best path, and that there are no others.
    fn tell_all(&self, mut present: Snapshot) -> Result<(), Break> {
        let (mut cursor, mut slice) = (
            Cursor::new(&present, Scope::all(self.family()), Filter::best()),
            Instant::now(),
        );
        let (mut last, mut wishes) = (None, Vec::new());
        while !cursor.is_finished() {
            cursor.step(&mut present)?;
            wishes.extend(
                cursor
                    .rows()
                    .iter()
                    .map(|row| (row.path.prefix.ip(), self.wish(&present, row))),
            );
            cursor.consume(cursor.rows().len());
            let stretch = Stretch {
                afi: self.afi,
                after: last,
                wishes: &wishes,
                is_last: cursor.is_finished(),
            };
            self.tell(|ledger, urgency| ledger.want_only(stretch, urgency));
            last = wishes
                .drain(..)
                .next_back()
                .map(|(prefix, _)| prefix)
                .or(last);
            if slice.elapsed() > SLICE {
                cursor.pause(&mut present);
                slice = Instant::now();
            }
        }
        Ok(())
    }

    fn tell_changes(&self, mut old: Snapshot, mut present: Snapshot) -> Result<(), Break> {
        let changes = Changes::new([&old, &present], Scope::all(self.family()), Filter::best());
        let (mut changes, mut slice) = (changes.map_err(|_| Break::OtherView)?, Instant::now());
        changes.tells_stale = true;
        while !changes.is_finished() {
            changes.step([&mut old, &mut present])?;
            let wish = |change: &Change| match change {
                Change::Announce(row) => (row.path.prefix.ip(), self.wish(&present, row)),
                Change::Withdraw(row) => (row.path.prefix.ip(), Wish::default()),
            };
            if !changes.found().is_empty() {
                self.tell(|ledger, urgency| {
                    changes
                        .found()
                        .iter()
                        .map(wish)
                        .for_each(|(prefix, wish)| ledger.want(prefix, wish, urgency))
                });
            }
            changes.consume(changes.found().len());
            if slice.elapsed() > SLICE {
                changes.pause([&mut old, &mut present]);
                slice = Instant::now();
            }
        }
        Ok(())
    }

    fn have_peers_had_their_time(&self) -> bool {
        self.started.elapsed() > self.daemon.settings().stale_time
    }

    fn advance_phase(&mut self, present: &Snapshot) {
        let phase = match self.phase {
            _ if present.state(self.family()) == Completeness::Synced
                && !self.awaits_unnamed_peers =>
            {
                Phase::Whole
            }
            Phase::Sparing if self.have_peers_had_their_time() => Phase::Filling,
            same => same,
        };
        if std::mem::replace(&mut self.phase, phase) != phase && self.has_adopted {
            self.tell(|ledger, _| ledger.release_kept(self.afi, phase == Phase::Whole));
        }
    }

    fn round(&mut self, mut present: Snapshot) -> Result<(), Break> {
        let blackholes = self.daemon.settings().kernel_blackhole;
        let has_new_rule = std::mem::replace(&mut self.blackholes, blackholes) != blackholes;
        let takes_any_peer =
            present.kind().is_none() && !self.daemon.settings().bgp_allow.is_empty();
        self.awaits_unnamed_peers =
            self.has_adopted && takes_any_peer && !self.have_peers_had_their_time();
        present.keep_only(self.family());
        let old = self.told.replace(present.clone());
        if old.as_ref().is_some_and(|old| old.id() != present.id()) {
            return Err(Break::OtherView);
        }
        let outcome =
            match old.filter(|old| !has_new_rule && !has_changed_much(old, &present, self.afi)) {
                Some(old) => self.tell_changes(old, present.clone()),
                None => self.tell_all(present.clone()),
            };
        match outcome {
            Ok(()) => self.advance_phase(&present),
            // The next round tells all, which mends whatever this one has left out.
            Err(Break::Query(_)) => self.told = None,
            Err(other) => return Err(other),
        }
        Ok(())
    }
}

/// Runs until the daemon stops.
pub fn follow_for_ever(daemon: &Daemon) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let request = Request::new(Families::Unicast, Subject::ROUTES);
    let (mut changed, mut has_view) = (daemon.changed.subscribe(), true);
    let mut followers = Afi::ALL.map(|afi| Follower::new(daemon, afi));
    loop {
        let snapshots = daemon.snapshots(&request);
        // Sessions end as the daemon stops, and their routes must not go with them.
        if daemon.is_stopping() {
            return Ok(());
        }
        let had_view = std::mem::replace(&mut has_view, snapshots.is_ok());
        let outcome = match snapshots {
            Ok(snapshots) => {
                let present = snapshots.first();
                followers
                    .iter_mut()
                    .try_for_each(|follower| follower.round(present.clone()))
                    .map_err(|cause| cause.to_string())
            }
            Err(cause) if had_view => Err(cause.to_string()),
            Err(_) => Ok(()),
        };
        if let Err(cause) = outcome {
            let counts = daemon.installation.write(|ledger| ledger.counts());
            if counts.installed > counts.kept {
                warn!("the installed routes are kept until the best paths are read again: {cause}");
            }
            daemon.installation.write(Ledger::start_over);
            followers = Afi::ALL.map(|afi| Follower::new(daemon, afi));
            changed.mark_changed();
        }
        std::thread::sleep(PAUSE);
        let _ = runtime.block_on(async { tokio::time::timeout(PATIENCE, changed.changed()).await });
    }
}
