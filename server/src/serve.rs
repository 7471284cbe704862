//! `ribstream serve`: binds the listeners, loads the table and runs until it is told to stop.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rib::{Afi, Cursor, Filter, Scope, ViewId};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use crate::cli::ServeOptions;
use crate::daemon::Daemon;
use crate::{http, load, vty};

pub fn run(options: ServeOptions) -> Result<()> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // The blocking pool is that of the render threads.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(cores).build()?;
    runtime.block_on(serve(options))
}

async fn serve(options: ServeOptions) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let daemon = Arc::new(Daemon::default());
    load::prepare(&daemon, &options.table)?;

    let listener =
        TcpListener::bind(options.http).await.with_context(|| format!("cannot listen for HTTP on {}", options.http))?;
    let address = listener.local_addr()?;
    let _socket_file =
        options.vty_dir.as_deref().map(|directory| vty::listen(directory, daemon.clone())).transpose()?;
    tokio::spawn(http::serve(listener, daemon.clone()));
    info!("HTTP listens on {address}");

    let loaded = async {
        let (loading, (done, outcome)) = (daemon.clone(), tokio::sync::oneshot::channel());
        // A plain thread, since one that is blocked on standard input must not hold up the exit.
        std::thread::Builder::new()
            .name("load".into())
            .spawn(move || done.send(load::run(&loading, &options.table)))?;
        outcome.await??;
        // Nobody may be reading standard output, which is no reason to stop.
        let _ = std::io::stdout().write_all(greeting(&daemon, address).as_bytes());
        std::future::pending().await
    };
    let outcome = tokio::select! {
        failure = loaded => failure,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    };
    if outcome.is_ok() {
        daemon.stop().await;
    }
    outcome
}

/// Waits out a failure to accept, which is usually a lack of file descriptors.
pub async fn survive_accept_error(error: std::io::Error) {
    warn!("cannot accept a connection: {error}");
    tokio::time::sleep(Duration::from_millis(200)).await;
}

/// The daemon's address, and requests that work on this table.
fn greeting(daemon: &Daemon, mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let snapshot = daemon.read(|rib| rib.snapshot(ViewId::DEFAULT));
    let afi = if snapshot.table(Afi::Ipv6).paths() > snapshot.table(Afi::Ipv4).paths() { Afi::Ipv6 } else { Afi::Ipv4 };
    let mut cursor = Cursor::new(&snapshot, Scope::all(afi), Filter::default());
    let example = cursor.step(&snapshot).ok().and(cursor.rows().last()).map(|row| row.path.prefix);
    let (base, afi) = (format!("http://{address}"), afi.keyword());
    let table = if snapshot.info().synthetic { " with a synthetic table" } else { "" };
    let lookup = example.map_or_else(String::new, |prefix| format!("  curl {base}/bgp/{afi}/route/{prefix}\n"));
    format!(
        "ribstream is ready at {base}{table}. Try:\n  curl {base}/bgp/summary\n{lookup}  curl {base}/bgp/{afi}/detail -o /dev/null\n"
    )
}
