//! The metrics of feeds, memory, clients and ROAs.

use std::sync::atomic::Ordering::Relaxed;

use archive::SpillFile;
use rib::{Afi, Rib};

use super::Text;
use crate::clock::now;
use crate::daemon::Daemon;
use crate::memory;

fn feeds(text: &mut Text, daemon: &Daemon) {
    let rejected =
        daemon.inspect(|protocols| [protocols.speaker.rejected(), protocols.station.rejected()]);
    if let Some(is_up) = daemon.upstream.lock().is_up {
        text.metric(
            "upstream_up",
            "Whether the router behind --upstream-vty answers.",
        )
        .sample(&[], u8::from(is_up));
    }
    text.metric(
        "reload_failed",
        "1 if the last SIGHUP found a bad configuration, and the old one is still in use.",
    )
    .sample(
        &[],
        u8::from(daemon.counters.has_reload_failed.load(Relaxed)),
    );
    text.metric(
        "feed_connections_refused_total",
        "Connections from addresses that may not connect.",
    );
    text.sample(&[("protocol", "bgp")], rejected[0])
        .sample(&[("protocol", "bmp")], rejected[1]);
    if daemon.settings().fpm_listen.is_some() {
        text.sample(&[("protocol", "fpm")], daemon.mirrors.refused.load(Relaxed));
    }
}

fn table(text: &mut Text, daemon: &Daemon) {
    let (structures, roas) = (memory::structures(daemon), daemon.rib.roas());
    let pinned = daemon.rib.pinned_change_bytes() + Rib::pinned_catalog_bytes();
    text.metric("memory_bytes", "Memory by kind of structure.");
    structures
        .iter()
        .for_each(|kind| _ = text.sample(&[("structure", kind.key)], kind.bytes));
    text.metric("memory_items", "How many there are of each.");
    structures
        .iter()
        .for_each(|kind| _ = text.sample(&[("structure", kind.key)], kind.items));
    text.metric("allocator_bytes", "The allocator's own figures.");
    memory::allocator()
        .into_iter()
        .for_each(|(kind, bytes)| _ = text.sample(&[("kind", kind)], bytes));
    text.metric(
        "snapshot_pinned_bytes",
        "The memory of what readers need to see the table as it was.",
    )
    .sample(&[], pinned);
    text.metric(
        "snapshot_budget_bytes",
        "How much of that may be beyond the history before it is spilled.",
    )
    .sample(&[], daemon.settings().limits.snapshot_budget);
    text.metric(
        "snapshot_spilled_bytes",
        "What of it is in the temporary file.",
    )
    .sample(&[], daemon.spill.get().map_or(0, SpillFile::bytes));
    text.metric(
        "lost_paths_total",
        "Announcements that were lost to the limit on paths or on their memory.",
    )
    .sample(&[], daemon.catalog().lost_paths());

    let status = daemon.rpki.lock().clone();
    text.metric("rpki_vrps", "Validated ROA payloads in use.");
    Afi::ALL.into_iter().for_each(|afi| {
        _ = text.sample(
            &[("afi", afi.keyword())],
            roas.as_ref().map_or(0, |roas| roas.count(afi)),
        )
    });
    if let Some(aspas) = &daemon.catalog().verifier().aspas {
        text.metric("rpki_aspas", "ASes whose ASPA is in use.")
            .sample(&[], aspas.customers());
    }
    text.metric(
        "rpki_expired_vrps",
        "Entries of the file that are dropped as expired.",
    )
    .sample(&[], status.expired);
    text.metric(
        "rpki_failures_total",
        "Attempts to read the file or follow the cache that failed.",
    )
    .sample(&[], status.failures);
    if let Some(updated) = status.updated {
        text.metric(
            "rpki_age_seconds",
            "The time since the last good file was made, or since the cache's last word.",
        )
        .sample(&[], now().saturating_sub(updated));
    }
}

pub fn write(text: &mut Text, daemon: &Daemon) {
    feeds(text, daemon);
    table(text, daemon);
    let replies = &daemon.replies;
    text.metric("dumps_in_flight", "Long replies under way.")
        .sample(&[], replies.dumps.get());
    text.metric("followers", "Clients that follow the change feed.")
        .sample(&[], replies.followers.get());
    text.metric("connections", "Open connections of clients.");
    text.sample(&[("protocol", "http")], replies.http_connections.get())
        .sample(&[("protocol", "vty")], replies.vty_connections.get());
    text.metric(
        "ready",
        "1 once all that was asked for at the start is loaded.",
    )
    .sample(&[], u8::from(daemon.is_ready()));
    text.metric("uptime_seconds", "How long the daemon has run.")
        .sample(&[], daemon.uptime().as_secs());
    text.metric("build_info", "The release.")
        .sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);
}
