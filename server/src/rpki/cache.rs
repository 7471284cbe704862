//! ROAs from an RTR cache (RFC 8210).

use std::cell::Cell;
use std::convert::Infallible;
use std::io;
use std::time::Duration;

use rib::{Prefix, Roas, Vrp};
use rpki::rtr::client::{Client, PayloadError, PayloadTarget, PayloadUpdate};
use rpki::rtr::{Action, Payload, State, Timing};
use tokio::io::BufStream;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};
use tracing::info;

use super::{install, note_failure};
use crate::daemon::{Daemon, now};

/// How long connecting may take, and a transfer.
const PATIENCE: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(60)];

struct Update {
    is_reset: bool,
    /// Each with whether it is announced, in the order that they came.
    entries: Vec<(Vrp, bool)>,
}

impl PayloadUpdate for Update {
    fn push_update(&mut self, action: Action, payload: Payload) -> Result<(), PayloadError> {
        /// Twenty times today's RPKI.
        const MOST_ENTRIES: usize = 15_000_000;
        let Some(origin) = payload.to_origin() else { return Ok(()) };
        let prefix = Prefix::host(origin.prefix.addr()).shortened(origin.prefix.prefix_len());
        let vrp = Vrp::new(prefix, origin.prefix.resolved_max_len(), origin.asn.into_u32(), None)
            .ok_or(PayloadError::Corrupt)?;
        self.entries.push((vrp, action.is_announce()));
        if self.entries.len() > MOST_ENTRIES { Err(PayloadError::Internal) } else { Ok(()) }
    }
}

/// What outlasts a connection.
struct Session<'a> {
    daemon: &'a Daemon,
    address: &'a str,
    state: Cell<Option<State>>,
    timing: Cell<Timing>,
    /// When the present set ends, unless the cache confirms it.
    expires: Cell<Option<Instant>>,
    updates: Cell<u64>,
}

impl PayloadTarget for &Session<'_> {
    type Update = Update;

    fn start(&mut self, is_reset: bool) -> Update {
        Update { is_reset, entries: Vec::new() }
    }

    fn apply(&mut self, Update { is_reset, mut entries }: Update, timing: Timing) -> Result<(), PayloadError> {
        let old = self.daemon.read(|rib| rib.roas().cloned()).filter(|_| !is_reset);
        if is_reset || !entries.is_empty() {
            // Of several words about one payload, the last counts.
            entries.reverse();
            entries.sort_by_key(|(vrp, _)| vrp.key());
            entries.dedup_by_key(|(vrp, _)| vrp.key());
            let is_untouched = |vrp: &&Vrp| entries.binary_search_by_key(&vrp.key(), |(other, _)| other.key()).is_err();
            let kept = old.iter().flat_map(|roas| roas.vrps()).filter(is_untouched);
            let vrps: Vec<Vrp> = kept
                .chain(entries.iter().filter(|(_, is_announced)| *is_announced).map(|(vrp, _)| vrp))
                .copied()
                .collect();
            let count = vrps.len();
            install(self.daemon, Some(Roas::new(vrps)));
            info!(
                "loaded {count} VRPs from rtr://{}, by {}",
                self.address,
                if is_reset { "a reset" } else { "a serial update" }
            );
        }
        self.timing.set(timing);
        self.expires.set(Some(Instant::now() + Duration::from_secs(timing.expire.into())));
        self.updates.set(self.updates.get() + 1);
        let mut status = self.daemon.rpki.lock();
        (status.updated, status.error) = (Some(now()), None);
        Ok(())
    }
}

impl Session<'_> {
    async fn connect(&self) -> io::Result<Infallible> {
        let stream = timeout(PATIENCE[0], TcpStream::connect(self.address)).await??;
        // A place that this connection cannot go on from is not tried again.
        let mut client = Client::with_initial_version(1, BufStream::new(stream), self, self.state.take());
        // After the first, an update begins by waiting for news.
        let mut refresh = Duration::ZERO;
        loop {
            let had_set = self.expires.get().is_some();
            let update = timeout(refresh + PATIENCE[1], client.update()).await??;
            if had_set && self.expires.get().is_none() && !update.is_reset {
                return Err(io::Error::other("its update is to a set that has expired"));
            }
            client.apply(update).await?;
            self.state.set(client.state());
            refresh = Duration::from_secs(self.timing.get().refresh.into());
            // A cache may name a refresh interval of 0.
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn keep_connected(&self) {
        let mut pause = Duration::ZERO;
        loop {
            let (updates, state) = (self.updates.get(), self.state.get());
            let Err(error) = self.connect().await;
            if error.kind() == io::ErrorKind::ConnectionRefused {
                self.state.set(state);
            }
            let cause = match error.kind() {
                io::ErrorKind::UnexpectedEof => "it closed the connection".into(),
                io::ErrorKind::TimedOut => "it does not answer".into(),
                _ if error.to_string().is_empty() => "it sent a malformed PDU".into(),
                _ => error.to_string(),
            };
            note_failure(
                self.daemon,
                format!("cannot follow rtr://{}: {cause}; the last good set stays until it expires", self.address),
            );
            let longest = Duration::from_secs(self.timing.get().retry.clamp(1, 60).into());
            pause = if self.updates.get() > updates { Duration::ZERO } else { pause * 2 }
                .clamp(Duration::from_secs(1), longest);
            sleep(pause).await;
        }
    }

    async fn expire(&self) {
        loop {
            sleep(Duration::from_millis(500)).await;
            if self.expires.get().is_some_and(|end| Instant::now() >= end) {
                self.expires.set(None);
                self.state.set(None);
                install(self.daemon, None);
                tracing::warn!("the ROAs from rtr://{} have expired, so paths have no RPKI state", self.address);
            }
        }
    }
}

pub async fn follow_for_ever(daemon: &Daemon, address: &str) {
    let (state, timing, expires, updates) = Default::default();
    let session = Session { daemon, address, state, timing, expires, updates };
    tokio::join!(session.keep_connected(), session.expire());
}
