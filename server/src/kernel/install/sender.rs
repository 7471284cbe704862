//! Asks the kernel for what the ledger says is missing.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use ingest::host::Host;
use ingest::netlink::request::{self, Dump, Operation, Target};
use ingest::netlink::{self, Event, INSTALLER_PROTOCOL, Refusal};
use rib::Afi;
use rib::fib::{Change, Kind, Route};
use tracing::{info, warn};

use super::Installation;
use super::ledger::{Ledger, Step};
use super::watch::{Need, Watch, has_our_place};
use crate::daemon::Daemon;
use crate::kernel::socket::{DumpState, Netlink, Received};

/// The errors of so many requests fit the smallest usual socket buffer.
const STEPS_PER_BATCH: usize = 256;
/// How soon it notices what others have done, when it is idle.
const PATIENCE: Duration = Duration::from_millis(100);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

pub struct Sender {
    table: u32,
    socket: Netlink,
    watch: Watch,
    /// Two daemons would undo each other's work. A name in this network namespace keeps a second one out.
    _claim: UnixDatagram,
    requests: Vec<u8>,
    reading: Need,
    /// When the table may next be read. Readings take at most a quarter of the time.
    rested: Instant,
    last_warning: Option<Instant>,
}

fn targets(route: &Route) -> Vec<Target> {
    match route.kind {
        Kind::Blackhole => vec![Target::Blackhole],
        _ => route
            .own_hops()
            .iter()
            .filter_map(|hop| hop.gateway)
            .map(Target::Gateway)
            .collect(),
    }
}

impl Sender {
    /// It fails unless this process may change routes.
    pub fn open(table: u32) -> Result<Sender> {
        let socket = Netlink::open().context(
            "--kernel-install: cannot talk to the kernel; under systemd, RestrictAddressFamilies needs AF_NETLINK",
        )?;
        let name = SocketAddr::from_abstract_name(format!("ribstream-kernel-install-{table}"))?;
        let mut sender = Sender {
            table,
            watch: Watch::open(socket.port, table)
                .context("--kernel-install: cannot listen to the kernel")?,
            socket,
            _claim: UnixDatagram::bind_addr(&name).with_context(|| {
                format!("--kernel-install: another ribstream installs into table {table}")
            })?,
            requests: request::probe(),
            reading: Need::None,
            rested: Instant::now(),
            last_warning: None,
        };
        if sender
            .exchange()?
            .into_iter()
            .flatten()
            .any(|(_, refusal)| refusal.code == libc::EPERM)
        {
            bail!(
                "--kernel-install needs the capability CAP_NET_ADMIN; docs/kernel.md says how to grant it"
            );
        }
        Ok(sender)
    }

    /// Sends the requests, and returns the place and the cause of each that failed. `None` if that is not known.
    fn exchange(&mut self) -> io::Result<Option<Vec<(usize, Refusal)>>> {
        self.socket.send(&self.requests)?;
        self.requests.clear();
        let (mut refusals, mut are_all_known) = (Vec::new(), true);
        loop {
            let datagram = match self.socket.receive()? {
                Received::Datagram(datagram) => datagram,
                Received::Nothing => return Ok(are_all_known.then_some(refusals)),
                Received::Overrun => {
                    are_all_known = false;
                    continue;
                }
            };
            for message in netlink::messages(datagram).flatten() {
                if let Ok(Event::End(Err(refusal))) = message.decode() {
                    refusals.push((message.sequence as usize, refusal));
                }
            }
        }
    }

    /// Takes the routes that an earlier run has left for its own.
    pub fn adopt(&mut self, installation: &Installation) -> Result<()> {
        self.read(installation, true)
            .context("--kernel-install: cannot read the kernel's table")?;
        let kept = installation.write(|ledger| ledger.counts().kept);
        info!(
            "best paths go to kernel table {}, which has {kept} routes of an earlier run",
            self.table
        );
        Ok(())
    }

    fn read(&mut self, installation: &Installation, is_first: bool) -> io::Result<()> {
        let (started, mut socket, mut host) = (Instant::now(), Netlink::open()?, Host::default());
        let gives_hope = self.watch.news()?.gives_hope;
        // These also wait until the kernel has flushed the routes of an interface that it has announced as down.
        for dump in [Dump::Links, Dump::Addresses] {
            socket.dump(dump, |message| {
                host.learn(message.decode().unwrap_or(Event::Other))
            })?;
        }
        self.watch.host = host;
        installation.ledger.lock().begin_reading();
        for afi in Afi::ALL {
            socket.send(&request::dump(Dump::Routes(afi, Some(self.table))))?;
            while self.read_part(&mut socket, &mut installation.ledger.lock(), is_first)?
                == DumpState::Going
            {}
        }
        installation.write(|ledger| {
            ledger.end_reading();
            if gives_hope {
                ledger.schedule.hasten_retries();
            }
        });
        self.reading = Need::None;
        self.rested = Instant::now() + (3 * started.elapsed()).max(PATIENCE);
        Ok(())
    }

    fn read_part(
        &self,
        socket: &mut Netlink,
        ledger: &mut Ledger,
        is_first: bool,
    ) -> io::Result<DumpState> {
        socket.read_dump(|message| {
            if let Ok(Event::Change(Change::Add(table, prefix, route, _))) = message.decode()
                && table == self.table
                && has_our_place(&route)
            {
                ledger.found(
                    prefix,
                    &targets(&route),
                    route.protocol_number == INSTALLER_PROTOCOL,
                    is_first,
                );
            }
        })
    }

    fn report_refusal(&mut self, installation: &Installation, step: Step, refusal: &Refusal) {
        let route = match step.target {
            Target::Gateway(gateway) => format!("{} via {gateway}", step.prefix),
            Target::Blackhole => format!("the blackhole {}", step.prefix),
        };
        let cause = match refusal.code {
            libc::EEXIST => format!(
                "a foreign route has the same metric, {}",
                request::INSTALLER_METRIC
            ),
            _ => refusal.to_string(),
        };
        if !step.is_retry
            && self
                .last_warning
                .is_none_or(|last| last.elapsed() > WARNING_INTERVAL)
        {
            self.last_warning = Some(Instant::now());
            warn!(
                "the kernel refused {route}: {cause}. It is tried again; /kernel/status counts such routes"
            );
        }
        installation.report.lock().last_refusal = Some(format!("{route}: {cause}").into());
    }

    fn send(&mut self, installation: &Installation, steps: &[Step]) -> io::Result<()> {
        for (step, at) in steps.iter().zip(0..) {
            request::push_route(
                &mut self.requests,
                at,
                step.operation,
                self.table,
                step.prefix,
                step.target,
            );
        }
        installation.report.lock().changes += steps.len() as u64;
        let Some(refusals) = self.exchange()? else {
            installation.write(|ledger| {
                steps
                    .iter()
                    .for_each(|&step| ledger.put_back(step, Instant::now()))
            });
            return self.read(installation, false);
        };
        let mut is_refused = vec![false; steps.len()];
        let mut last = None;
        for (at, refusal) in refusals.into_iter().filter(|&(at, _)| at < steps.len()) {
            let is_gone_anyway =
                steps[at].operation == Operation::Delete && refusal.code == libc::ESRCH;
            // The route that is in the way may be one of ours that we took for deleted.
            if refusal.code == libc::EEXIST
                && !steps[at].is_retry
                && !installation.ledger.lock().is_shared(steps[at].prefix)
            {
                self.reading = self.reading.max(Need::Soon);
            }
            if !is_gone_anyway {
                is_refused[at] = true;
                last = Some((steps[at], refusal));
            }
        }
        last.into_iter()
            .for_each(|(step, refusal)| self.report_refusal(installation, step, &refusal));
        let now = Instant::now();
        installation.write(|ledger| {
            for (&step, is_refused) in steps.iter().zip(is_refused) {
                if is_refused {
                    ledger.refuse(step, now)
                } else {
                    ledger.settle(step, now)
                }
            }
        });
        Ok(())
    }

    /// Takes in what others have done.
    fn look_around(&mut self, installation: &Installation) -> io::Result<()> {
        let news = self.watch.news()?;
        self.reading = self.reading.max(news.reading);
        if news.gives_hope {
            installation.write(|ledger| {
                news.deleted
                    .into_iter()
                    .for_each(|prefix| ledger.lose(prefix));
                ledger.schedule.hasten_retries();
            });
        }
        match self.reading {
            Need::None => Ok(()),
            Need::Soon if Instant::now() < self.rested => Ok(()),
            Need::Soon | Need::BeforeSending => {
                std::thread::sleep(self.rested.saturating_duration_since(Instant::now()));
                self.read(installation, false)
            }
        }
    }

    /// Runs until the daemon stops. The routes then stay, for the next run to adopt.
    pub fn send_for_ever(mut self, daemon: &Daemon) -> Result<()> {
        let installation = &daemon.installation;
        loop {
            self.look_around(installation)
                .context("cannot read the kernel's table")?;
            if daemon.is_stopping() {
                return Ok(());
            }
            let (mut ledger, now) = (installation.ledger.lock(), Instant::now());
            let due = ledger.schedule.next_due(now).unwrap_or(now + PATIENCE);
            if due > now {
                installation
                    .has_work
                    .wait_until(&mut ledger, due.min(now + PATIENCE));
                continue;
            }
            let steps = ledger.take_steps(STEPS_PER_BATCH, now);
            drop(ledger);
            if !steps.is_empty() {
                self.send(installation, &steps)
                    .context("cannot send routes to the kernel")?;
            }
        }
    }
}
