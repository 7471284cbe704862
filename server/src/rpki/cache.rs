//! The connection to an RTR cache, and the time for which its ROAs stay good.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::time::Duration;

use ingest::rtr::{Client, RtrError, Timing, Transfer};
use rib::{Aspa, Aspas};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tracing::{info, warn};

use super::{install, install_aspas, note_failure};
use crate::clock::now;
use crate::daemon::Daemon;

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long a reply may take.
const REPLY_TIME: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("it closed the connection")]
    Closed,
    #[error("it does not answer")]
    Silent,
    #[error(transparent)]
    Socket(#[from] io::Error),
    #[error(transparent)]
    Protocol(#[from] RtrError),
}

struct Cache<'a> {
    daemon: &'a Daemon,
    address: &'a str,
    client: Client,
    timing: Timing,
    /// By customer. `None` if the cache gives none.
    aspas: Option<BTreeMap<u32, Aspa>>,
    /// When the present set ends, unless the cache confirms it. `None` if there is no set.
    expires: Option<Instant>,
    /// How long to wait after the next failure.
    pause: Duration,
}

impl Cache<'_> {
    fn apply(&mut self, mut transfer: Transfer) {
        self.timing = transfer.timing;
        self.expires = Some(Instant::now() + self.timing.expire);
        self.pause = SHORTEST_PAUSE;
        let manner = if transfer.is_reset {
            "a reset"
        } else {
            "a serial update"
        };
        if transfer.apply_aspas(&mut self.aspas) {
            let aspas = self.aspas.as_ref().map(|held| Aspas::new(held.values()));
            install_aspas(self.daemon, aspas);
        }
        let old = self.daemon.rib.roas();
        if let Some(roas) = transfer.applied_to(old.as_deref()) {
            let count = roas.vrps().len();
            install(self.daemon, Some(roas));
            info!(
                "loaded {count} VRPs from rtr://{}, by {manner}",
                self.address
            );
        }
        let mut status = self.daemon.rpki.lock();
        status.updated = Some(now());
        status.error = None;
        status.is_connected = true;
    }

    fn drop_roas(&mut self, why: &str) {
        self.client.forget();
        if self.expires.take().is_some() {
            self.aspas = None;
            install_aspas(self.daemon, None);
            install(self.daemon, None);
            warn!(
                "the ROAs from rtr://{} {why}, so paths have no RPKI state",
                self.address
            );
        }
    }

    /// Applies the whole replies in `input`, and sends what the client has to say.
    async fn exchange(
        &mut self,
        stream: &mut TcpStream,
        input: &mut Vec<u8>,
    ) -> Result<(), Failure> {
        let mut rest = &input[..];
        let outcome = loop {
            match self.client.receive(&mut rest) {
                Ok(Some(transfer)) => self.apply(transfer),
                other => break other,
            }
        };
        input.drain(..input.len() - rest.len());
        let sent = timeout(REPLY_TIME, stream.write_all(&self.client.output)).await;
        self.client.output.clear();
        outcome?;
        Ok(sent.map_err(|_| Failure::Silent)??)
    }

    /// Follows one connection. It ends when the ROAs do, since a reply may then build on what is gone.
    async fn follow(&mut self) -> Result<Infallible, Failure> {
        let mut stream = timeout(CONNECT_TIME, TcpStream::connect(self.address))
            .await
            .map_err(|_| Failure::Silent)??;
        let mut input = Vec::with_capacity(64 << 10);
        self.client.connected();
        let mut asked = Instant::now();
        loop {
            let (was_idle, expired_before) = (self.client.is_idle(), self.expires);
            self.exchange(&mut stream, &mut input).await?;
            if was_idle && !self.client.is_idle() || self.expires != expired_before {
                asked = Instant::now();
            }
            let patience = if self.client.is_idle() {
                self.timing.refresh
            } else {
                REPLY_TIME
            };
            let deadline = self
                .expires
                .map_or(asked + patience, |expires| expires.min(asked + patience));
            match timeout_at(deadline, stream.read_buf(&mut input)).await {
                Ok(Ok(1..)) => {}
                Ok(_) => {
                    self.client.disconnected()?;
                    return Err(Failure::Closed);
                }
                Err(_) if self.client.is_idle() && !self.has_expired() => {
                    self.client.ask();
                    asked = Instant::now();
                }
                Err(_) => return Err(Failure::Silent),
            }
        }
    }

    fn has_expired(&self) -> bool {
        self.expires
            .is_some_and(|expires| Instant::now() >= expires)
    }

    /// Waits before the next connection, during which the ROAs may end.
    async fn rest(&mut self) {
        let until = Instant::now() + self.pause;
        self.pause = (self.pause * 2).min(self.timing.retry.clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        if let Some(expires) = self.expires.filter(|&expires| expires <= until) {
            sleep_until(expires).await;
            self.drop_roas("have expired");
        }
        sleep_until(until).await;
    }
}

pub async fn follow_for_ever(daemon: &Daemon, address: &str) {
    let mut cache = Cache {
        daemon,
        address,
        client: Client::default(),
        timing: Timing::default(),
        aspas: None,
        expires: None,
        pause: SHORTEST_PAUSE,
    };
    loop {
        let Err(failure) = cache.follow().await;
        daemon.rpki.lock().is_connected = false;
        match failure {
            Failure::Protocol(cause @ (RtrError::VersionRefused(_) | RtrError::EarlyDraft)) => {
                info!("rtr://{address}: {cause}, so it is asked in an older one, without ASPAs");
                sleep(SHORTEST_PAUSE / 10).await;
                continue;
            }
            Failure::Protocol(RtrError::OtherSession) => {
                cache.drop_roas("are of a session that is over")
            }
            _ => {}
        }
        let rest = if cache.expires.is_some() {
            "; the last good set stays until it expires"
        } else {
            ""
        };
        note_failure(
            daemon,
            format!("cannot follow rtr://{address}: {failure}{rest}"),
        );
        cache.rest().await;
    }
}
