//! Follows the best paths of the default view, and tells the ledger.

use std::time::{Duration, Instant};

use anyhow::Result;
use ingest::netlink::request::Target;
use query::{Families, Request, Subject};
use rib::attrs::community::BLACKHOLE;
use rib::{Afi, Change, Completeness, Family, Filter, FollowError, Follower, News, Row, Snapshot};
use tracing::warn;

use super::ledger::{Ledger, Stretch, Urgency, Wish};
use crate::daemon::Daemon;

/// A view's state can change although no path does.
const PATIENCE: Duration = Duration::from_millis(200);
/// The least time between rounds, in which changes gather.
const PAUSE: Duration = Duration::from_millis(5);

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

/// Turns the best paths of one family into what the ledger should want.
struct Wishes<'a> {
    daemon: &'a Daemon,
    afi: Afi,
    started: Instant,
    phase: Phase,
    /// Whether the start found routes in the kernel. Those are newer than any saved path.
    has_adopted: bool,
    /// Whether those routes may be of peers that the settings do not name, so that the view cannot wait for them.
    awaits_unnamed_peers: bool,
    blackholes: bool,
}

impl<'a> Wishes<'a> {
    fn new(daemon: &'a Daemon, afi: Afi) -> Wishes<'a> {
        Wishes {
            daemon,
            afi,
            started: Instant::now(),
            phase: Phase::Sparing,
            has_adopted: daemon.installation.write(|ledger| ledger.counts().kept > 0),
            awaits_unnamed_peers: false,
            blackholes: daemon.settings().kernel_blackhole,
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

    fn pass_on(&self, present: &Snapshot, news: News<'_>) {
        let of_row = |row: &Row| (row.path.prefix.ip(), self.wish(present, row));
        match news {
            News::Table(rib::Stretch {
                after,
                rows,
                is_last,
            }) => {
                let wishes = Vec::from_iter(rows.iter().map(of_row));
                let stretch = Stretch {
                    afi: self.afi,
                    after: after.map(|last| last.ip()),
                    wishes: &wishes,
                    is_last,
                };
                self.tell(|ledger, urgency| ledger.want_only(stretch, urgency));
            }
            News::Changes(changes) => self.tell(|ledger, urgency| {
                for change in changes {
                    let (prefix, wish) = match change {
                        Change::Announce(row) => of_row(row),
                        Change::Withdraw(row) => (row.path.prefix.ip(), Wish::default()),
                    };
                    ledger.want(prefix, wish, urgency);
                }
            }),
        }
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

    fn round(&mut self, follower: &mut Follower, present: &Snapshot) -> Result<(), FollowError> {
        let blackholes = self.daemon.settings().kernel_blackhole;
        if std::mem::replace(&mut self.blackholes, blackholes) != blackholes {
            follower.start_over();
        }
        let takes_any_peer =
            present.kind().is_none() && !self.daemon.settings().bgp_allow.is_empty();
        self.awaits_unnamed_peers =
            self.has_adopted && takes_any_peer && !self.have_peers_had_their_time();
        match follower.round(present, |present, news| self.pass_on(present, news)) {
            Ok(()) => self.advance_phase(present),
            Err(FollowError::Query(_)) => {}
            Err(other @ FollowError::OtherView) => return Err(other),
        }
        Ok(())
    }
}

/// Runs until the daemon stops.
pub fn follow_for_ever(daemon: &Daemon) -> Result<()> {
    let request = Request::new(Families::Unicast, Subject::ROUTES);
    let begin = |afi| {
        (
            Wishes::new(daemon, afi),
            Follower::new(Family::unicast(afi), Filter::best()),
        )
    };
    let mut subscription = daemon.rib.subscribe();
    let mut families = Afi::ALL.map(begin);
    let mut has_view = true;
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
                let outcome = families
                    .iter_mut()
                    .try_for_each(|(wishes, follower)| wishes.round(follower, &present));
                outcome.map_err(|_| "the default view is another one now".into())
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
            families = Afi::ALL.map(begin);
            continue;
        }
        std::thread::sleep(PAUSE);
        subscription.wait(PATIENCE);
    }
}
