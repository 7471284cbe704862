//! Mirrors this host's tables over netlink.
//!
//! The kernel announces each change to a route, but not the routes that it flushes or revives with an interface, an
//! address or a next-hop object. Working those out would mean a copy of its rules. So after such an event, or a lost
//! notification, all tables are read again, and the old ones are served as `stale` meanwhile.

mod reading;
mod trust;

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ingest::host::Host;
use rib::{Caveat, Completeness, Reason};
use tracing::{info, warn};

use self::reading::Reading;
use self::trust::{Timing, Trust};
use super::mirrors::{Shared, Source};
use super::socket::Netlink;
use crate::clock::now;
use crate::daemon::Daemon;

/// Between two readings it rests for as long as the first took, within these bounds. So a storm takes half a core.
const REST: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(2)];

pub struct HostFollower {
    notifications: Netlink,
    mirror: Shared,
    host: Host,
    trust: Trust,
    /// When the tables may next be read.
    rested: Instant,
}

impl HostFollower {
    pub fn open(daemon: &Daemon) -> Result<HostFollower> {
        let notifications = Netlink::listen().context(
            "--kernel: cannot listen to the kernel; under systemd, RestrictAddressFamilies needs AF_NETLINK",
        )?;
        let mirror = daemon.mirrors.open(
            Source::Kernel,
            None,
            "the kernel's tables are being read",
            usize::MAX,
        );
        let mirror = mirror.context("there is no room for a mirror")?;
        Ok(HostFollower {
            notifications,
            mirror,
            host: Host::default(),
            trust: Trust::default(),
            rested: Instant::now(),
        })
    }

    /// Reads all tables, and serves them in place of the old ones.
    pub fn read(&mut self, daemon: &Daemon) {
        let started = Instant::now();
        let is_first = daemon.mirrors.reads.fetch_add(1, Relaxed) == 0;
        let previous = self.mirror.write(|state| state.writer.fib().clone());
        match Reading::take(
            &mut self.notifications,
            previous,
            daemon.settings().limits.kernel_routes(),
        ) {
            Ok(Reading {
                host,
                writer,
                trust,
            }) => {
                if is_first {
                    info!("the kernel has {} routes", writer.routes());
                }
                (self.host, self.trust) = (host, trust);
                let old = self.mirror.write(|state| {
                    state.is_read = true;
                    self.trust.publish(state);
                    writer.take_over(&mut state.writer)
                });
                drop(old);
                self.rested = Instant::now() + started.elapsed().clamp(REST[0], REST[1]);
            }
            Err(cause) => {
                let reason = format!("the kernel's tables cannot be read: {cause}");
                if self.trust.doubt.as_ref() != Some(&reason) {
                    warn!("{reason}");
                }
                self.mirror.write(|state| {
                    state.set_status(
                        Completeness::Incomplete,
                        Reason::doubt(Caveat::SourceAway, reason.clone()),
                    )
                });
                self.trust.doubt = Some(reason);
                self.rested = Instant::now() + REST[1];
            }
        }
    }

    /// Applies notifications until there is reason to read all again.
    fn follow(&mut self) -> io::Result<()> {
        let mut changes = Vec::new();
        while self.trust.doubt.is_none() {
            self.notifications.wait()?;
            let before = self.trust.clone();
            self.trust
                .take_notifications(&mut self.notifications, &self.host, &mut changes)?;
            self.mirror.write(|state| {
                let now = now();
                for change in changes.drain(..) {
                    self.trust
                        .apply(&mut state.writer, change, Timing::InOrder, now);
                }
                if self.trust != before {
                    self.trust.publish(state);
                }
            });
        }
        Ok(())
    }

    /// Goes on from a first [`read`](Self::read).
    pub fn follow_for_ever(mut self, daemon: &Daemon) -> Result<()> {
        loop {
            self.follow().context("cannot listen to the kernel")?;
            std::thread::sleep(self.rested.saturating_duration_since(Instant::now()));
            self.read(daemon);
        }
    }
}
