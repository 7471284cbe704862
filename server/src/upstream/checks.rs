//! Asks the router for its summary now and then, and has the feeds hold their counts against it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ingest::summary::{self, Summary};
use tracing::{info, warn};

use super::{Link, Piece, SafeShow};
use crate::daemon::Daemon;

const INTERVAL: Duration = Duration::from_secs(5);
/// Enough for 65535 peers in both families.
const MOST_BYTES: usize = 128 << 20;

/// `socket` is that of the real bgpd.
pub async fn compare_for_ever(daemon: Arc<Daemon>, socket: PathBuf) {
    let mut link = Link::new(socket);
    loop {
        let outcome = ask_summaries(&mut link, daemon.settings().limits.upstream_timeout).await;
        let was_up = daemon.upstream.lock().is_up.replace(outcome.is_ok());
        match outcome {
            Ok(summaries) => {
                daemon.upstream.lock().update(&summaries);
                if was_up != Some(true) {
                    info!("the table is checked against the router's summary");
                }
                daemon.feed(|protocols, context| {
                    protocols.station.compare(context, &summaries);
                    summaries
                        .iter()
                        .for_each(|summary| protocols.speaker.compare(context, summary));
                });
            }
            Err(cause) if was_up != Some(false) => {
                warn!("cannot check the table against the router's summary: {cause:#}")
            }
            Err(_) => {}
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn ask_summaries(link: &mut Link, patience: Duration) -> Result<Vec<Summary>> {
    let mut text = Vec::new();
    let mut piece = link.ask(&SafeShow::summary(), &mut text, patience).await?;
    while piece == Piece::More {
        ensure!(text.len() < MOST_BYTES, "its reply has no end");
        piece = link.more(&mut text, patience).await?;
    }
    ensure!(piece == Piece::Last(0), "it refuses `{}`", summary::COMMAND);
    summary::parse(&text).context("its reply is not as FRR's")
}
