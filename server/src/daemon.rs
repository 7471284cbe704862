//! What every task of the daemon shares.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use archive::SpillFile;
use ingest::bgp::Speaker;
use ingest::bmp::Station;
use ingest::{Action, Context, Now};
use parking_lot::{Mutex, RwLock};
use query::{Refusal, Request, Subject, Views};
use rib::{Batch, Catalog, Outlet, Rib, Roles, Snapshots, ViewEvent, ViewId, Wanted};
use tokio::sync::watch;

use crate::alerting::Board;
use crate::clock::now;
use crate::counters::Counters;
use crate::kernel::Mirrors;
use crate::kernel::install::Installation;
use crate::outline::Outline;
use crate::past::Past;
use crate::replies::Replies;
use crate::roa_status::RoaStatus;
use crate::settings::{Peer, Settings};
use crate::watches::{Reading, Watches};

thread_local! {
    /// Its memory serves all that the thread feeds.
    static BATCH: RefCell<Batch> = RefCell::default();
}

/// How far the daemon is from its exit.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    #[default]
    Running,
    /// Replies that are under way may finish.
    Draining,
    /// They are cut short.
    Cutting,
}

/// Keeps the daemon from exiting for a few seconds.
pub struct StopSignal(watch::Receiver<Phase>);

impl StopSignal {
    pub async fn reached(&mut self, phase: Phase) {
        let _ = self.0.wait_for(|&present| present >= phase).await;
    }
}

/// The live protocols.
#[derive(Default)]
pub struct Protocols {
    pub speaker: Speaker,
    pub station: Station,
}

pub struct Daemon {
    pub rib: Rib,
    /// Reading routes shares it. All else that happens to a feed has it alone, for a turn.
    protocols: RwLock<Protocols>,
    /// What the protocols asked for, until a thread that has their sockets takes it.
    actions: Mutex<Vec<Action>>,
    /// Empty if there is no folder for it.
    pub spill: OnceLock<SpillFile>,
    /// Empty if it has no archive.
    pub past: OnceLock<Past>,
    settings: RwLock<Arc<Settings>>,
    pub replies: Arc<Replies>,
    pub counters: Counters,
    pub rpki: Mutex<RoaStatus>,
    pub upstream: Mutex<Outline>,
    pub mirrors: Mirrors,
    pub installation: Installation,
    watches: Watches,
    pub alerts: Board,
    /// Those of the settings. The lock keeps a reload from being undone by what was learned with the old ones.
    roles: Mutex<Roles>,
    /// Tells this run's tokens from those of another.
    pub run_id: u32,
    started: Instant,
    ready: AtomicBool,
    phase: watch::Sender<Phase>,
}

impl Daemon {
    pub fn new(settings: Settings) -> Daemon {
        let rib = Rib::default();
        rib.set_limits(settings.limits.of_table());
        Daemon {
            rib,
            protocols: RwLock::default(),
            actions: Mutex::default(),
            spill: OnceLock::new(),
            past: OnceLock::new(),
            settings: RwLock::new(Arc::new(settings)),
            replies: Arc::default(),
            counters: Counters::default(),
            rpki: Mutex::default(),
            upstream: Mutex::default(),
            mirrors: Mirrors::default(),
            installation: Installation::default(),
            watches: Watches::default(),
            alerts: Board::default(),
            roles: Mutex::default(),
            run_id: fastrand::u32(..),
            started: Instant::now(),
            ready: AtomicBool::new(false),
            phase: watch::Sender::default(),
        }
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.read().clone()
    }

    /// Hands the table and the protocols their part of the settings, and lets all else see them.
    pub fn configure(&self, settings: Arc<Settings>) -> anyhow::Result<()> {
        let (speaker, station) = (settings.speaker(), settings.station());
        *self.roles.lock() = settings.roles();
        self.learn_roles();
        let old = std::mem::replace(&mut *self.settings.write(), settings.clone());
        let has_new_socket = |peer: &&Peer| match old
            .peers
            .iter()
            .find(|before| before.address == peer.address)
        {
            Some(before) => !before.has_socket_of(peer),
            None => peer.password.is_some() || peer.ttl_security.is_some(),
        };
        let rewired: Vec<_> = settings
            .peers
            .iter()
            .filter(has_new_socket)
            .map(|peer| peer.address)
            .collect();
        self.rib.set_limits(settings.limits.of_table());
        self.past
            .get()
            .into_iter()
            .for_each(|past| past.set_rules(settings.archive_rules.rules()));
        let configured = self.feed(|protocols, context| {
            let (local_as, router_id) = (settings.table.local_as, settings.table.router_id);
            context.out.batch().view(
                ViewId::DEFAULT,
                ViewEvent::Identify {
                    local_as,
                    router_id,
                },
            );
            rewired
                .into_iter()
                .for_each(|address| protocols.speaker.reset(context, address));
            protocols.station.configure(context, station);
            protocols.speaker.configure(context, speaker)
        });
        configured.map_err(|full| anyhow::anyhow!(ingest::explain_limit(full)))?;
        self.watches.configure(&self.rib, &settings.watches);
        Ok(())
    }

    /// Gives the table the roles of the settings and of the present sessions, if those have changed.
    pub fn learn_roles(&self) {
        let configured = self.roles.lock();
        let catalog = self.catalog();
        let earlier = &catalog.verifier().roles;
        let roles = configured.learning_from(&catalog, earlier);
        if roles != **earlier {
            self.rib.set_roles(Arc::new(roles));
        }
    }

    /// Does one short piece of work whose changes go to the table.
    pub fn write<T>(&self, work: impl FnOnce(&mut Outlet<'_>) -> T) -> T {
        BATCH.with_borrow_mut(|batch| work(&mut Outlet::new(&self.rib, batch, now())))
    }

    fn in_context<T>(
        &self,
        actions: &mut Vec<Action>,
        work: impl FnOnce(&mut Context<'_>) -> T,
    ) -> T {
        let now = Now {
            uptime: self.started.elapsed(),
            epoch: now(),
        };
        BATCH.with_borrow_mut(|batch| {
            work(&mut Context {
                out: Outlet::new(&self.rib, batch, now.epoch),
                now,
                actions,
            })
        })
    }

    /// Gives the protocols one short turn. The context has what they have asked for and nobody has taken.
    pub fn feed<T>(&self, work: impl FnOnce(&mut Protocols, &mut Context<'_>) -> T) -> T {
        let mut protocols = self.protocols.write();
        self.rib.turn(|| {
            self.in_context(&mut self.actions.lock(), |context| {
                work(&mut protocols, context)
            })
        })
    }

    /// The same for work whose batches readers may see one by one, which is quicker.
    pub fn feed_openly<T>(&self, work: impl FnOnce(&mut Protocols, &mut Context<'_>) -> T) -> T {
        let mut protocols = self.protocols.write();
        self.in_context(&mut self.actions.lock(), |context| {
            work(&mut protocols, context)
        })
    }

    /// Lets the protocols read routes, beside other threads that do.
    pub fn feed_shared<T>(
        &self,
        actions: &mut Vec<Action>,
        work: impl FnOnce(&Protocols, &mut Context<'_>) -> T,
    ) -> T {
        let protocols = self.protocols.read();
        self.in_context(actions, |context| work(&protocols, context))
    }

    /// Reads the protocols' counters. It waits for any turn, and until the table has all that they count.
    pub fn inspect<T>(&self, look: impl FnOnce(&Protocols) -> T) -> T {
        let seen = look(&self.protocols.read());
        self.rib.turn(|| seen)
    }

    /// Every view with its counters, as it is now.
    pub fn catalog(&self) -> Catalog {
        self.rib.shown()
    }

    /// As [`snapshots`](Self::snapshots). But a summary is then of all routers, if there are several and none is the default.
    pub fn snapshots_for_document(&self, request: &mut Request) -> Result<Snapshots, Refusal> {
        let is_open = request.selection.views == Views::Default
            && matches!(request.subject(), Some(Subject::Summary(_)));
        match self.snapshots(request) {
            Err(Refusal::SeveralRouters(_)) if is_open => {
                request.selection.views = Views::parse("routers");
                self.snapshots(request)
            }
            outcome => outcome,
        }
    }

    /// The views of a request as they are now, or were at its time. Only that may wait.
    pub fn snapshots(&self, request: &Request) -> Result<Snapshots, Refusal> {
        let snapshots = match request.selection.at {
            None => request.snapshots(&self.rib)?,
            Some(time) => self.past.get().ok_or(Refusal::NoArchive)?.snapshots(
                request,
                time,
                self.rib.rpki(),
            )?,
        };
        request
            .selection
            .check_filter(snapshots.catalog())
            .map(|()| snapshots)
    }

    /// The same with what is `wanted` of the present, such as a token that the change feed can go on from.
    pub fn versioned_snapshots(
        &self,
        request: &Request,
        wanted: Wanted,
    ) -> Result<Snapshots, Refusal> {
        if request.selection.at.is_some() {
            return self.snapshots(request);
        }
        let snapshots = request.snapshots_with(&self.rib, wanted)?;
        request
            .selection
            .check_filter(snapshots.catalog())
            .map(|()| snapshots)
    }

    /// Each watch, as it is now.
    pub fn watches(&self) -> Vec<Reading> {
        self.watches.read(&self.rib)
    }

    pub fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    /// Whether everything that was asked for at the start is loaded.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Release);
    }

    pub fn is_stopping(&self) -> bool {
        *self.phase.borrow() != Phase::Running
    }

    /// For a task that has something to finish before the daemon exits.
    pub fn stop_signal(&self) -> StopSignal {
        StopSignal(self.phase.subscribe())
    }

    /// Moves on to `phase`, and waits a while for every [`StopSignal`] to be dropped. Says whether all were.
    pub async fn wind_down(&self, phase: Phase, patience: Duration) -> bool {
        self.phase.send_replace(phase);
        tokio::time::timeout(patience, self.phase.closed())
            .await
            .is_ok()
    }
}
