//! `ribstream serve`: binds the listeners, loads the table and runs until it is told to stop.

use std::ffi::OsString;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use archive::past::Clock;
use ingest::demo::Hijack;
use rib::{Cursor, Family, Filter, Scope};
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info, warn};

use crate::alerting::{self, Receiver, Watcher};
use crate::daemon::{Daemon, Phase};
use crate::feeds::{Keyring, Listeners};
use crate::http::{self, Access};
use crate::kernel::{HostFollower, install};
use crate::past::{self, recording};
use crate::settings::Settings;
use crate::state::StateDir;
use crate::threads::Supervisor;
use crate::{load, logs, open_files, replies, rpki, upkeep, upstream, vty};

/// How long replies may go on after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);

/// `ribstream check-config`.
pub fn check(path: PathBuf, sends_test_page: bool) -> Result<()> {
    let settings = Settings::load(&["--config".into(), path.clone().into()])?;
    Access::load(&settings)?;
    load::check_files(&settings.table)?;
    Receiver::all_of(&settings.alerting.block)?;
    if let Some(crate::settings::RpkiSource::File(roas)) = &settings.rpki {
        roas.metadata()
            .with_context(|| format!("cannot load ROAs from {}", roas.display()))?;
    }
    let watches = match settings.watches.len() {
        0 => String::new(),
        count => format!(" and {count} watches"),
    };
    let alerting = &settings.alerting;
    let mut out = std::io::stdout();
    writeln!(
        out,
        "{} is valid, with {} BGP peers{watches}",
        path.display(),
        settings.peers.len()
    )?;
    if alerting.is_on {
        let prefixes = alerting.network.prefixes().len();
        let neighbors = alerting.neighbors.len();
        writeln!(
            out,
            "incidents are looked for, with own prefixes: {prefixes}, neighbors: {neighbors}"
        )?;
    }
    if sends_test_page {
        alerting::send_test_page(&alerting.block, &mut out)?;
    }
    Ok(())
}

/// `arguments` are those after `serve`. They are read again on SIGHUP.
pub fn run(arguments: Vec<OsString>) -> Result<()> {
    let mut settings = Settings::load(&arguments)?;
    logs::start(settings.log_format, true);
    open_files::share_out(&mut settings);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // The blocking pool is that of the render threads.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(cores)
        .build()?;
    runtime.block_on(serve(Arc::new(Daemon::new(settings)), &arguments))
}

/// Starts the daemon's threads.
#[derive(Clone)]
struct Threads(Arc<Daemon>, Supervisor);

impl Threads {
    fn spawn(
        &self,
        name: &'static str,
        work: impl FnOnce(Arc<Daemon>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let daemon = self.0.clone();
        self.1.spawn_thread(name, || work(daemon))
    }
}

/// The sockets to the kernel, which are opened before anything is loaded so that a lack of rights shows at once.
struct Kernel {
    follower: Option<HostFollower>,
    sender: Option<install::Sender>,
}

impl Kernel {
    fn open(daemon: &Daemon) -> Result<Kernel> {
        let settings = daemon.settings();
        Ok(Kernel {
            follower: settings
                .kernel
                .then(|| HostFollower::open(daemon))
                .transpose()?,
            sender: settings
                .kernel_install
                .map(install::Sender::open)
                .transpose()?,
        })
    }
}

/// Fills the table, and starts what keeps it current.
fn start(
    threads: &Threads,
    listeners: Listeners,
    kernel: Kernel,
    state: Option<Arc<StateDir>>,
    base_url: &str,
) -> Result<()> {
    let (daemon, settings) = (&threads.0, threads.0.settings());
    // First, so that paths are validated as they arrive.
    if let Some(source) = &settings.rpki {
        let follower = rpki::start(daemon, source)?;
        threads.spawn("rpki", move |daemon| follower.follow_for_ever(&daemon))?;
    }
    // A saved table is a better present than the archive's last.
    let shows_archive = !settings.has_feed() && state.is_none();
    if let Some(state) = state {
        state.restore(daemon)?;
        threads.spawn("save", move |daemon| {
            state.save_periodically(&daemon);
            Ok(())
        })?;
    }
    if settings.has_feed() && !settings.table.demo {
        recording::start(daemon, &threads.1, Clock::default())?;
    }
    let watch = || {
        let watcher = Watcher::new(daemon.clone())?;
        threads.spawn("alerts", |_| {
            watcher.run();
            Ok(())
        })
    };
    if !settings.table.demo {
        watch()?;
    }
    let supervisor = threads.1.clone();
    threads.spawn("feeds", |daemon| Ok(listeners.serve(daemon, supervisor)?))?;
    if let Some(mut follower) = kernel.follower {
        follower.read(daemon);
        threads.spawn("kernel", |daemon| follower.follow_for_ever(&daemon))?;
    }
    let mut demo = match daemon.past.get().filter(|_| shows_archive) {
        Some(past) => recording::show_last_table(daemon, past).map(|()| None)?,
        None => load::run(daemon, &settings.table)?,
    };
    let hijack = demo
        .as_mut()
        .map(|demo| past::demo::replay(daemon, &threads.1, demo))
        .transpose()?
        .flatten();
    if settings.table.demo {
        watch()?;
    }
    // Only now, since a view whose files are not loaded would pass for whole.
    if let Some(mut sender) = kernel.sender {
        sender.adopt(&daemon.installation)?;
        threads.spawn("install", |daemon| sender.send_for_ever(&daemon))?;
        threads.spawn("best-paths", |daemon| install::follow_for_ever(&daemon))?;
    }
    daemon.set_ready();
    let _ = sd_notify::notify(&[NotifyState::Ready]);
    // Nobody may be reading standard output, which is no reason to stop.
    let _ = std::io::stdout().write_all(greeting(daemon, base_url, hijack).as_bytes());
    demo.map_or(Ok(()), |demo| load::churn(daemon, demo))
}

async fn serve(daemon: Arc<Daemon>, arguments: &[OsString]) -> Result<()> {
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    // With SIGXFSZ caught, a limit on file sizes fails a save and not the daemon.
    let (mut hangup, _file_size) = (
        signal(SignalKind::hangup())?,
        signal(SignalKind::from_raw(libc::SIGXFSZ))?,
    );
    let settings = daemon.settings();
    let server = http::Server::new(daemon.clone(), Access::load(&settings)?);
    load::prepare(&daemon, &settings.table)?;
    daemon.configure(settings.clone())?;
    let state = settings
        .state_dir
        .as_deref()
        .map(StateDir::open)
        .transpose()?
        .map(Arc::new);
    if let Some(file) = upkeep::open_spill(&settings)? {
        daemon.spill.get_or_init(|| file);
    }
    if let Some(past) = recording::open(&settings)? {
        daemon.past.get_or_init(|| past);
    }
    let kernel = Kernel::open(&daemon)?;
    let listeners = Listeners::bind(&daemon)?;
    let listener = http::bind(settings.http)
        .with_context(|| format!("cannot listen for HTTP on {}", settings.http))?;
    let (address, keyring) = (listener.local_addr()?, listeners.keyring()?);
    let _socket_files = vty::listen_as_daemons(&daemon)?;
    if let Some(directory) = &settings.upstream_vty {
        stand_before(directory, &daemon);
    }
    tokio::spawn(server.clone().serve(listener));
    info!("HTTP listens on {address}");

    let (supervisor, mut failed) = Supervisor::new();
    let threads = Threads(daemon.clone(), supervisor);
    threads.spawn("upkeep", |daemon| {
        upkeep::run_for_ever(&daemon);
        Ok(())
    })?;
    threads.spawn("watch", |daemon| {
        replies::watch_for_ever(&daemon.replies, &daemon.counters, || daemon.settings());
        Ok(())
    })?;
    let (starting, saved, url) = (threads.clone(), state.clone(), base_url(&settings, address));
    daemon.alerts.base_url.get_or_init(|| url.clone());
    threads.spawn("load", move |_| {
        start(&starting, listeners, kernel, saved, &url)
    })?;
    loop {
        tokio::select! {
            Some(failure) = failed.recv() => return Err(failure),
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
            _ = hangup.recv() => report_reload(&daemon, reload(&daemon, &server, &keyring, arguments)),
        }
    }
    info!("stopping");
    let _ = sd_notify::notify(&[NotifyState::Stopping]);
    recording::stop(&daemon);
    if !daemon.wind_down(Phase::Draining, GRACE).await {
        warn!("cutting short the replies that are still under way");
        daemon
            .wind_down(Phase::Cutting, Duration::from_secs(1))
            .await;
    }
    let saved = state.map_or(Ok(()), |state| state.save(&daemon));
    recording::finish(&daemon);
    saved
}

/// Starts what has to do with the FRR whose sockets are in `directory`. It may come and go.
fn stand_before(directory: &Path, daemon: &Arc<Daemon>) {
    let (settings, bgpd) = (daemon.settings(), directory.join(vty::SOCKET_NAME));
    if !bgpd.exists() {
        warn!(
            "there is no {} yet; is FRR running, and may this user enter the folder?",
            bgpd.display()
        );
    }
    if let Some(ours) = &settings.vty_dir {
        tokio::spawn(vty::OtherSockets::open(ours, directory, daemon.clone()).follow_for_ever());
    }
    if settings.speaks_bgp() || settings.bmp_listen.is_some() {
        tokio::spawn(upstream::compare_for_ever(daemon.clone(), bgpd));
    }
}

/// Takes on the settings as they are now, if all of them are good.
fn reload(
    daemon: &Daemon,
    server: &http::Server,
    keyring: &Keyring,
    arguments: &[OsString],
) -> Result<()> {
    let (old, mut new) = (daemon.settings(), Settings::load(arguments)?);
    let fixed = new.keep_fixed(&old);
    ensure!(
        daemon.past.get().is_none() || old.has_feed() || !new.has_feed(),
        "it takes a restart to begin recording"
    );
    open_files::share_out(&mut new);
    Receiver::all_of(&new.alerting.block)?;
    let (access, new) = (Access::load(&new)?, Arc::new(new));
    let applied = keyring
        .change(&old.peers, &new.peers)
        .map_err(anyhow::Error::from)
        .and_then(|()| daemon.configure(new.clone()));
    if applied.is_err() {
        let _ = (
            keyring.change(&new.peers, &old.peers),
            daemon.configure(old),
        );
        return applied;
    }
    server.set_access(access);
    if !fixed.is_empty() {
        warn!("it takes a restart to change {}", fixed.join(", "));
    }
    Ok(())
}

fn report_reload(daemon: &Daemon, outcome: Result<()>) {
    daemon
        .counters
        .has_reload_failed
        .store(outcome.is_err(), Ordering::Relaxed);
    match outcome {
        Ok(()) => info!("reloaded the configuration"),
        Err(cause) => error!("kept the old configuration: {cause:#}"),
    }
}

fn base_url(settings: &Settings, mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!(
        "{}://{address}",
        if settings.tls_cert.is_some() {
            "https"
        } else {
            "http"
        }
    )
}

/// The daemon's address, and requests that work on this table.
fn greeting(daemon: &Daemon, base: &str, hijack: Option<Hijack>) -> String {
    let mut snapshot = daemon.rib.snapshot(daemon.catalog().default_view().id());
    let family = Family::ALL
        .into_iter()
        .rev()
        .max_by_key(|&family| snapshot.table(family).paths())
        .unwrap_or(Family::Ipv4);
    let mut cursor = Cursor::new(&snapshot, Scope::all(family), Filter::default());
    let reached = |row: &rib::Row| row.path.prefix.reached();
    let example = cursor
        .step(&mut snapshot)
        .ok()
        .and_then(|()| cursor.rows().iter().rev().find_map(reached));
    let (family, table) = (
        family.keyword(),
        if snapshot.info().synthetic {
            " with a synthetic table"
        } else {
            ""
        },
    );
    if daemon.settings().log_format == crate::settings::LogFormat::Json {
        info!("ribstream is ready at {base}{table}");
        return String::new();
    }
    let lookup = example.map_or_else(String::new, |prefix| {
        format!("  curl {base}/bgp/{family}/route/{prefix}\n")
    });
    let mut curls = format!(
        "  curl {base}/bgp/summary\n{lookup}  curl {base}/bgp/{family}/detail -o /dev/null\n"
    );
    if daemon.settings().mirrors_kernel() {
        curls += &format!("  curl {base}/kernel/ipv4?format=text\n");
    }
    if let Some(Hijack { prefix, during }) = hijack {
        curls += &format!(
            "Its made-up last hour has a flap, a leak and a hijack:\n  curl '{base}/incidents?format=text'\n  curl '{base}/bgp/ipv4/history?prefix={prefix}&format=text'\n"
        );
        curls += &format!("  curl '{base}/bgp/ipv4/route/{prefix}?at={during}&format=text'\n");
    }
    format!("ribstream is ready at {base}{table}. Open that in a browser, or try:\n{curls}")
}
