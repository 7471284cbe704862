//! Mirrors a zebra from one FPM connection.
//!
//! zebra sends its whole table on each connection, and does not say where that ends. The table is taken for whole once
//! it has stopped growing. Until then, the routes of an earlier connection are served as `stale`.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ingest::fpm::Stream;
use rib::fib::{Change, Outcome, Writer};
use rib::{Caveat, Completeness, Reason};
use tracing::info;

use super::mirrors::{Feeder, Shared, Source, State};
use crate::clock::now;
use crate::daemon::Daemon;

/// A dump is over when the table has grown by no more than a thousandth in this time.
const QUIET: Duration = Duration::from_secs(2);
/// If it grows fast again within this time after that, zebra had only paused.
const PROBATION: Duration = Duration::from_secs(60);
/// So many routes at once are a dump, in a table of any size.
const FEWEST_OF_A_DUMP: u64 = 100;

const LOADING: &str = "zebra is sending its table";
const SYNCED: &str = "zebra's table has stopped growing, and FPM has no other sign of its end";

#[derive(Clone, Copy)]
enum Stage {
    Loading,
    /// Since then.
    Whole(Instant),
}

pub struct ZebraSession {
    daemon: Arc<Daemon>,
    address: IpAddr,
    number: u64,
    stream: Stream,
    changes: Vec<Change>,
    /// `None` until its first change, so that a port scan takes nothing from the real zebra.
    mirror: Option<Shared>,
    /// Its tables, while those of an earlier connection are served.
    staged: Option<Writer>,
    stage: Stage,
    /// When the table last grew fast, and the routes that it had then.
    growth: (Instant, u64),
    is_within_message: bool,
    has_lost_routes: bool,
}

impl ZebraSession {
    /// `number` tells it from every other connection.
    pub fn new(daemon: Arc<Daemon>, address: IpAddr, number: u64) -> ZebraSession {
        ZebraSession {
            daemon,
            address,
            number,
            stream: Stream::default(),
            changes: Vec::new(),
            mirror: None,
            staged: None,
            stage: Stage::Loading,
            growth: (Instant::now(), 0),
            is_within_message: false,
            has_lost_routes: false,
        }
    }

    /// Makes the mirror of its address its own.
    fn claim(&mut self) -> Result<(), String> {
        let limits = &self.daemon.settings().limits;
        let feeder = Some(Feeder::Connection(self.number));
        let mirror = self.daemon.mirrors.open(
            Source::Zebra(self.address),
            feeder,
            LOADING,
            limits.max_views,
        );
        let mirror = mirror.ok_or("there are as many routers as --max-views allows")?;
        mirror.write(|state| {
            if state.is_read {
                self.staged = Some(Writer::new(
                    None,
                    Some(state.writer.fib().clone()),
                    limits.kernel_routes(),
                ));
                let reason = Reason::doubt(
                    Caveat::StaleRoutes,
                    "zebra has connected again, and is sending its table",
                );
                state.set_status(Completeness::Stale, reason);
            } else {
                state.writer = Writer::new(None, None, limits.kernel_routes());
            }
        });
        self.mirror = Some(mirror);
        Ok(())
    }

    /// Works on its mirror, if it has one. It fails if another connection has taken that.
    fn with_mirror(
        &mut self,
        work: impl FnOnce(&mut ZebraSession, &mut State),
    ) -> Result<(), String> {
        let Some(mirror) = self.mirror.clone() else {
            return Ok(());
        };
        mirror.write(|state| {
            let is_ours = state.feeder == Some(Feeder::Connection(self.number));
            is_ours
                .then(|| work(self, state))
                .ok_or_else(|| "it has connected again".into())
        })
    }

    fn apply(&mut self, state: &mut State) {
        let (writer, now) = (self.staged.as_mut().unwrap_or(&mut state.writer), now());
        for change in self.changes.drain(..) {
            self.has_lost_routes |= writer.apply(change, now) == Outcome::NoRoom;
        }
        let (routes, (since, before)) = (writer.routes(), self.growth);
        let grown = routes.saturating_sub(before);
        match self.stage {
            Stage::Loading if grown > before / 1000 => self.growth = (Instant::now(), routes),
            Stage::Whole(whole)
                if whole.elapsed() < PROBATION && grown > FEWEST_OF_A_DUMP.max(before / 100) =>
            {
                self.stage = Stage::Loading;
                self.growth = (Instant::now(), routes);
            }
            Stage::Whole(_) if since.elapsed() > QUIET => self.growth = (Instant::now(), routes),
            _ => {}
        }
        state.is_read |= routes > 0;
        self.publish(state);
    }

    fn publish(&self, state: &mut State) {
        let (completeness, reason) = match self.stage {
            _ if self.staged.is_some() => return,
            _ if self.has_lost_routes => (
                Completeness::Incomplete,
                Reason::doubt(Caveat::LimitReached, "routes were lost to --max-paths"),
            ),
            Stage::Loading => (
                Completeness::Loading,
                Reason::doubt(Caveat::Loading, LOADING),
            ),
            Stage::Whole(_) if state.writer.lacks_objects() => {
                (Completeness::Incomplete, Caveat::NextHopsMissing.into())
            }
            Stage::Whole(_) => (
                Completeness::Synced,
                Reason::doubt(Caveat::EndInferred, SYNCED),
            ),
        };
        let lacks_groups = matches!(self.stage, Stage::Whole(_)) && !self.stream.has_groups();
        let has_namespaces = self.stream.has_other_namespaces();
        let completeness = if has_namespaces && completeness == Completeness::Synced {
            Completeness::Incomplete
        } else {
            completeness
        };
        let standing = [
            (Caveat::NamespacesLeftOut, has_namespaces),
            (Caveat::DeletionsUnreported, true),
            (Caveat::HopChangesUnreported, lacks_groups),
        ];
        let standing = standing
            .into_iter()
            .filter_map(|(caveat, holds)| holds.then_some(caveat));
        state.set_status(completeness, standing.fold(reason, Reason::and));
    }

    /// Serves the staged tables. Returns the old ones, to be freed outside the lock.
    fn unstage(&mut self, state: &mut State) -> Option<Writer> {
        self.staged
            .take()
            .map(|staged| staged.take_over(&mut state.writer))
    }

    /// Takes the whole messages at the start of `bytes`, and returns their length, or why the connection must end.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<usize, String> {
        let mut taken = 0;
        let outcome = loop {
            match self.stream.read(&bytes[taken..], &mut self.changes) {
                Ok(Some(length)) => taken += length,
                Ok(None) => break Ok(taken),
                Err(cause) => break Err(cause),
            }
        };
        self.is_within_message = taken < bytes.len();
        if self.mirror.is_none() && !self.changes.is_empty() {
            self.claim()?;
        }
        self.with_mirror(ZebraSession::apply)?;
        if self.stream.size() as u64 > self.daemon.settings().limits.kernel_routes() {
            return Err("it has more next hops than --max-paths allows".into());
        }
        outcome.map_err(|cause| {
            self.daemon.mirrors.malformed.fetch_add(1, Relaxed);
            format!("it sent a malformed message: {cause}")
        })
    }

    /// Notices that the dump is over. It fails if the connection must end.
    pub fn tick(&mut self) -> Result<(), String> {
        let (since, routes) = self.growth;
        let is_over = matches!(self.stage, Stage::Loading) && routes > 0 && since.elapsed() > QUIET;
        let mut old = None;
        self.with_mirror(|session, state| {
            if is_over && !session.is_within_message {
                old = session.unstage(state);
                session.stage = Stage::Whole(Instant::now());
                session.publish(state);
            }
        })?;
        if is_over && !self.is_within_message {
            info!("the zebra at {} has sent {routes} routes", self.address);
        }
        Ok(())
    }

    /// Leaves its routes as stale.
    pub fn end(mut self, cause: &str) {
        let mut old = None;
        let _ = self.with_mirror(|session, state| {
            // Of two tables that may both be wrong, the smaller is more likely to lack routes.
            if session
                .staged
                .as_ref()
                .is_some_and(|staged| staged.routes() >= state.writer.routes())
            {
                old = session.unstage(state);
            }
            state.feeder = Some(Feeder::Gone(Instant::now()));
            let reason = Reason::doubt(
                Caveat::SourceAway,
                format!("the connection of zebra has ended: {cause}"),
            );
            state.set_status(Completeness::Stale, reason);
        });
    }
}
