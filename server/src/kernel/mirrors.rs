//! The mirrors that there are, each with its tables and its state.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use render::kernel::{Mirror, Refusal, Request, TableChoice, VrfChoice};
use rib::fib::{MAIN_TABLE, Writer};
use rib::{Caveat, Completeness, Reason, Status};

use crate::clock::now;
use crate::settings::Settings;

/// Whose tables a mirror has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// This host's.
    Kernel,
    /// Those of the zebra that connects from here.
    Zebra(IpAddr),
    /// Those of whichever zebra connects first. Nothing is known of them.
    Awaited,
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Source::Kernel => f.write_str("kernel"),
            Source::Zebra(address) => address.fmt(f),
            Source::Awaited => f.write_str("fpm"),
        }
    }
}

/// Who keeps a zebra's mirror current.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Feeder {
    /// The connection of this number.
    Connection(u64),
    /// Nobody has, since then.
    Gone(Instant),
}

pub(super) struct State {
    pub writer: Writer,
    pub status: Status,
    /// `false` while nothing at all is known.
    pub is_read: bool,
    /// `None` for this host's.
    pub feeder: Option<Feeder>,
}

impl State {
    fn unread(reason: &'static str) -> State {
        let status = Status::new(
            Completeness::Loading,
            now(),
            Reason::doubt(Caveat::Loading, reason),
        );
        State {
            writer: Writer::default(),
            status,
            is_read: false,
            feeder: None,
        }
    }

    pub fn set_status(&mut self, state: Completeness, reason: Reason) {
        let since = if state == self.status.state {
            self.status.since
        } else {
            now()
        };
        self.status = Status::new(state, since, reason);
    }

    fn snapshot(&self, source: Source) -> Mirror {
        let (fib, status) = (self.writer.fib().clone(), self.status.clone());
        Mirror {
            fib,
            status,
            is_read: self.is_read,
            misses_deletions: source != Source::Kernel,
        }
    }
}

/// One mirror. A clone is another handle of the same.
#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<State>>);

impl Shared {
    /// Does one short piece of work, and then lets the readers in that have waited.
    pub fn write<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.lock();
        let outcome = work(&mut state);
        MutexGuard::unlock_fair(state);
        outcome
    }
}

#[derive(Default)]
pub struct Mirrors {
    all: Mutex<BTreeMap<Source, Shared>>,
    /// The zebras that have expired and not come back, so that an alert about one does not end with its mirror.
    departed: Mutex<VecDeque<Source>>,
    /// How often this host's tables were read from the start.
    pub reads: AtomicU64,
    /// FPM connections from addresses that may not connect.
    pub refused: AtomicU64,
    /// Those that were closed for a malformed or cut message.
    pub malformed: AtomicU64,
}

/// What FPM leaves out of the tables that a request is about, if anything.
fn gap(request: &Request, mirror: &Mirror) -> Option<&'static str> {
    match (&request.vrf, request.table) {
        (_, TableChoice::Number(MAIN_TABLE)) => None,
        (_, TableChoice::Number(_) | TableChoice::All) => Some(
            "zebra's first dump over FPM has only the tables of VRFs, and which those are is not known",
        ),
        (VrfChoice::All, _) if mirror.fib.tables().any(|(id, _)| id != MAIN_TABLE) => {
            Some("other tables have routes, and FPM does not say which of them are VRFs")
        }
        _ => None,
    }
}

impl Mirrors {
    /// Gives the mirror of a source to a feeder. It is made if there are fewer than `most`.
    pub(super) fn open(
        &self,
        source: Source,
        feeder: Option<Feeder>,
        reason: &'static str,
        most: usize,
    ) -> Option<Shared> {
        let mut all = self.all.lock();
        let has_room = all.len() < most || all.contains_key(&source);
        let new = || Shared(Arc::new(Mutex::new(State::unread(reason))));
        let shared = has_room.then(|| all.entry(source).or_insert_with(new).clone())?;
        // Under both locks, so that it cannot expire in between.
        shared.0.lock().feeder = feeder;
        let mut departed = self.departed.lock();
        departed.retain(|&gone| gone != source);
        departed.truncate(most);
        Some(shared)
    }

    /// Forgets the zebras that have been gone for longer than `patience`, and returns them.
    pub fn expire(&self, patience: Duration) -> Vec<Source> {
        let has_expired = |_: &Source, shared: &mut Shared| matches!(shared.0.lock().feeder, Some(Feeder::Gone(since)) if since.elapsed() > patience);
        let mut all = self.all.lock();
        let expired: Vec<(Source, Shared)> = all.extract_if(.., has_expired).collect();
        expired
            .iter()
            .for_each(|&(source, _)| self.departed.lock().push_front(source));
        // Their tables are freed outside the lock.
        drop(all);
        expired.into_iter().map(|(source, _)| source).collect()
    }

    /// The state of each, and of the zebras that have expired.
    pub fn states(&self, settings: &Settings) -> BTreeMap<Source, Completeness> {
        let departed: Vec<_> = self
            .departed
            .lock()
            .iter()
            .map(|&source| (source, Completeness::Stale))
            .collect();
        let present = self
            .snapshots(settings)
            .into_iter()
            .map(|(source, mirror)| (source, mirror.status.state));
        departed.into_iter().chain(present).collect()
    }

    /// Each as it is now.
    pub fn snapshots(&self, settings: &Settings) -> Vec<(Source, Mirror)> {
        let all = self.all.lock().clone();
        let is_awaited =
            settings.fpm_listen.is_some() && all.keys().all(|&source| source == Source::Kernel);
        let known = all
            .into_iter()
            .map(|(source, shared)| (source, shared.0.lock().snapshot(source)));
        known
            .chain(is_awaited.then(|| (Source::Awaited, awaited())))
            .collect()
    }

    /// This host's, or else the only zebra's, or else that of the only zebra that is connected.
    fn usual(&self, settings: &Settings) -> Result<Option<(Source, Shared)>, Refusal> {
        const MOST_NAMED: usize = 10;
        let all = self.all.lock();
        let first = all
            .iter()
            .next()
            .map(|(&source, shared)| (source, shared.clone()));
        if settings.kernel || all.len() < 2 {
            return Ok(first);
        }
        let mut connected = all.iter().filter(|(_, shared)| is_connected(shared));
        match (connected.next(), connected.next()) {
            (Some((&source, shared)), None) => Ok(Some((source, shared.clone()))),
            _ => {
                let names: Vec<String> =
                    all.keys().take(MOST_NAMED).map(Source::to_string).collect();
                Err(Refusal::SeveralRouters(names.join(", ")))
            }
        }
    }

    /// Whether the router that requests are usually about is known to run.
    pub fn has_live_router(&self) -> bool {
        self.all
            .lock()
            .iter()
            .any(|(&source, shared)| source == Source::Kernel || is_connected(shared))
    }

    /// The one that a request is about, as it is now.
    pub fn snapshot(&self, request: &Request, settings: &Settings) -> Result<Mirror, Refusal> {
        if !settings.mirrors_kernel() {
            return Err(Refusal::NoMirror);
        }
        let found = match request.router {
            Some(address) => {
                let shared = self.all.lock().get(&Source::Zebra(address)).cloned();
                Some((
                    Source::Zebra(address),
                    shared.ok_or(Refusal::NoSuchRouter(address))?,
                ))
            }
            None => self.usual(settings)?,
        };
        let Some((source, shared)) = found else {
            return Ok(awaited());
        };
        let mut mirror = shared.0.lock().snapshot(source);
        let is_trusted = source != Source::Kernel && mirror.status.state == Completeness::Synced;
        if let Some(gap) = gap(request, &mirror).filter(|_| is_trusted) {
            let reason = Reason::doubt(mirror.status.reason.caveats | Caveat::TablesUnknown, gap);
            mirror.status = Status::new(Completeness::Incomplete, mirror.status.since, reason);
        }
        Ok(mirror)
    }
}

fn awaited() -> Mirror {
    State::unread("no zebra is connected over FPM").snapshot(Source::Awaited)
}

fn is_connected(shared: &Shared) -> bool {
    matches!(shared.0.lock().feeder, Some(Feeder::Connection(_)))
}
