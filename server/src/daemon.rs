//! What every task of the daemon shares.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use ingest::bgp::Speaker;
use ingest::bmp::Station;
use ingest::{Action, Context, Now};
use parking_lot::{Condvar, Mutex, MutexGuard, RwLock};
use render::{Refusal, Request};
use rib::{Afi, Rib, Snapshot};
use tokio::sync::watch;

use crate::metrics::Counters;
use crate::replies::Replies;
use crate::settings::{Peer, Settings};

/// Seconds since 1970.
pub fn now() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as u32)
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

#[derive(Default)]
struct Core {
    rib: Rib,
    protocols: Protocols,
    /// What the protocols asked for, until the thread that has their sockets takes it.
    actions: Vec<Action>,
}

pub struct Daemon {
    /// Writers hold it for a millisecond or so, and readers for as long as it takes to clone a few pointers.
    core: Mutex<Core>,
    has_sweep: Condvar,
    /// Tells followers that some table has changed.
    pub changed: watch::Sender<()>,
    settings: RwLock<Arc<Settings>>,
    pub replies: Arc<Replies>,
    pub counters: Counters,
    pub rpki: Mutex<crate::rpki::Status>,
    pub upstream: Mutex<crate::upstream::Outline>,
    /// Tells this run's tokens from those of another.
    pub run_id: u32,
    started: Instant,
    ready: AtomicBool,
    phase: watch::Sender<Phase>,
}

impl Daemon {
    pub fn new(settings: Settings) -> Daemon {
        Daemon {
            core: Mutex::default(),
            has_sweep: Condvar::new(),
            changed: watch::Sender::default(),
            settings: RwLock::new(Arc::new(settings)),
            replies: Arc::default(),
            counters: Counters::default(),
            rpki: Mutex::default(),
            upstream: Mutex::default(),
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
    pub fn configure(&self, settings: Arc<Settings>) -> Result<(), rib::NoRoom> {
        let (speaker, station) = (settings.speaker(), settings.station());
        let old = std::mem::replace(&mut *self.settings.write(), settings.clone());
        let has_new_socket = |peer: &&Peer| match old.peers.iter().find(|before| before.address == peer.address) {
            Some(before) => !before.has_socket_of(peer),
            None => peer.password.is_some() || peer.ttl_security.is_some(),
        };
        let rewired: Vec<_> = settings.peers.iter().filter(has_new_socket).map(|peer| peer.address).collect();
        self.feed(|protocols, context| {
            context.rib.set_limits(settings.limits.of_table());
            context.rib.describe(rib::ViewId::DEFAULT, |info| {
                info.local_as = settings.table.local_as.unwrap_or(info.local_as);
                info.router_id = settings.table.router_id.unwrap_or(info.router_id);
            });
            rewired.into_iter().for_each(|address| protocols.speaker.reset(context, address));
            protocols.station.configure(context, station);
            protocols.speaker.configure(context, speaker)
        })
    }

    /// Does one short piece of work on the table, then hands it to whoever has waited longest.
    pub fn feed<T>(&self, work: impl FnOnce(&mut Protocols, &mut Context<'_>) -> T) -> T {
        let now = Now { uptime: self.started.elapsed(), epoch: now() };
        let mut core = self.core.lock();
        let Core { rib, protocols, actions } = &mut *core;
        let version = rib.version();
        rib.clock = now.epoch;
        let result = work(protocols, &mut Context { rib, now, actions });
        let (has_changed, needs_sweep) = (rib.version() != version, rib.needs_sweep());
        MutexGuard::unlock_fair(core);
        if needs_sweep {
            self.has_sweep.notify_one();
        }
        if has_changed && self.changed.receiver_count() > 0 {
            self.changed.send_replace(());
        }
        result
    }

    /// The same, for work that needs only the table.
    pub fn write<T>(&self, work: impl FnOnce(&mut Rib) -> T) -> T {
        self.feed(|_, context| work(context.rib))
    }

    /// Reads counters or takes snapshots. It must be brief, and change no table.
    pub fn read<T>(&self, look: impl FnOnce(&mut Rib) -> T) -> T {
        look(&mut self.core.lock().rib)
    }

    /// Removes dropped paths and validates paths again, for as long as the process lives.
    pub fn sweep_for_ever(&self) {
        loop {
            self.has_sweep.wait_while(&mut self.core.lock(), |core| !core.rib.needs_sweep());
            while self.write(Rib::sweep) {}
        }
    }

    /// The views of a request as they are now. With `token_of`, the change feed can go on from them.
    pub fn snapshots(&self, request: &Request, token_of: Option<Afi>) -> Result<Vec<Snapshot>, Refusal> {
        self.read(|rib| {
            if !request.query.filter.validities.is_empty() && rib.roas().is_none() {
                return Err(Refusal::NoRoas);
            }
            let snapshots = request.snapshots(rib)?;
            if let (Some(afi), [snapshot]) = (token_of, &snapshots[..]) {
                rib.issue_token(snapshot, afi);
            }
            Ok(snapshots)
        })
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
        tokio::time::timeout(patience, self.phase.closed()).await.is_ok()
    }
}
