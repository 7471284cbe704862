//! The metrics of feeds, memory, clients and ROAs.

use ingest::Notes;
use ingest::bmp::RouterCounts;
use rib::Afi;

use super::Text;
use crate::daemon::{Daemon, now};
use crate::memory;

fn feeds(text: &mut Text, daemon: &Daemon) {
    let (routers, bgp_notes, rejected) = daemon.feed(|protocols, _| {
        let (speaker, station) = (&protocols.speaker, &protocols.station);
        (
            station.routers().cloned().collect::<Vec<_>>(),
            speaker.notes().clone(),
            [speaker.rejected(), station.rejected()],
        )
    });
    if let Some(is_up) = daemon.upstream.lock().is_up {
        text.metric("upstream_up", "Whether the router behind --upstream-vty answers.").sample(&[], u8::from(is_up));
    }
    text.metric("feed_connections_refused_total", "Connections from addresses that may not connect.");
    text.sample(&[("protocol", "bgp")], rejected[0]).sample(&[("protocol", "bmp")], rejected[1]);
    let mut by_router = |name, help, value: fn(&RouterCounts) -> u64| {
        text.metric(name, help);
        routers.iter().for_each(|router| _ = text.sample(&[("router", &router.name)], value(router)));
    };
    by_router("bmp_connections", "Open connections of a BMP router.", |router| router.connections);
    by_router("bmp_messages_total", "Its messages.", |router| router.messages);
    by_router("bmp_parse_errors_total", "Those that were skipped as malformed, or for lack of room.", |router| {
        router.malformed
    });
    by_router("bmp_other_messages_total", "Those of a type that is not read.", |router| router.other_types);

    let of_routers =
        routers.iter().map(|router| ([("protocol", "bmp"), ("router", router.name.as_str())], &router.notes));
    let sources: Vec<(_, &Notes)> =
        [([("protocol", "bgp"), ("router", "")], &bgp_notes)].into_iter().chain(of_routers).collect();
    text.metric("skipped_updates_total", "UPDATEs with routes of a family that is not stored.");
    for ([protocol, router], notes) in &sources {
        for (family, count) in &notes.other_families {
            text.sample(&[*protocol, *router, ("family", &family.to_string())], count);
        }
    }
    text.metric("mended_updates_total", "UPDATEs that were not as declared, or had an attribute dropped.");
    for ([protocol, router], notes) in &sources {
        for (fault, count) in [
            ("path-ids", notes.guessed_path_ids),
            ("as-width", notes.guessed_as_width),
            ("attribute", notes.dropped_attributes),
        ] {
            text.sample(&[*protocol, *router, ("fault", fault)], count);
        }
    }
}

fn table(text: &mut Text, daemon: &Daemon) {
    let (structures, pinned, lost, roas) =
        daemon.read(|rib| (memory::structures(rib), rib.pinned_bytes(), rib.lost_paths(), rib.roas().cloned()));
    text.metric("memory_bytes", "Memory by kind of structure.");
    structures.iter().for_each(|kind| _ = text.sample(&[("structure", kind.key)], kind.bytes));
    text.metric("memory_items", "How many there are of each.");
    structures.iter().for_each(|kind| _ = text.sample(&[("structure", kind.key)], kind.items));
    text.metric("allocator_bytes", "The allocator's own figures.");
    memory::allocator().into_iter().for_each(|(kind, bytes)| _ = text.sample(&[("kind", kind)], bytes));
    text.metric("snapshot_pinned_bytes", "Old pages that only readers still hold.").sample(&[], pinned);
    text.metric("snapshot_budget_bytes", "The most that they may hold.")
        .sample(&[], daemon.settings().limits.snapshot_budget);
    text.metric("lost_paths_total", "Announcements that were lost to the limit on paths.").sample(&[], lost);

    let status = daemon.rpki.lock().clone();
    text.metric("rpki_vrps", "Validated ROA payloads in use.");
    Afi::ALL
        .into_iter()
        .for_each(|afi| _ = text.sample(&[("afi", afi.keyword())], roas.as_ref().map_or(0, |roas| roas.count(afi))));
    text.metric("rpki_expired_vrps", "Entries of the file that are dropped as expired.").sample(&[], status.expired);
    text.metric("rpki_failures_total", "Attempts to read the file or follow the cache that failed.")
        .sample(&[], status.failures);
    if let Some(updated) = status.updated {
        text.metric("rpki_age_seconds", "The age of the last good file, or of the cache's last word.")
            .sample(&[], now().saturating_sub(updated));
    }
}

pub fn write(text: &mut Text, daemon: &Daemon) {
    feeds(text, daemon);
    table(text, daemon);
    let replies = &daemon.replies;
    text.metric("dumps_in_flight", "Long replies under way.").sample(&[], replies.dumps.get());
    text.metric("followers", "Clients that follow the change feed.").sample(&[], replies.followers.get());
    text.metric("connections", "Open connections of clients.");
    text.sample(&[("protocol", "http")], replies.http_connections.get())
        .sample(&[("protocol", "vty")], replies.vty_connections.get());
    text.metric("ready", "1 once all that was asked for at the start is loaded.")
        .sample(&[], u8::from(daemon.is_ready()));
    text.metric("uptime_seconds", "How long the daemon has run.").sample(&[], daemon.uptime().as_secs());
    text.metric("build_info", "The release.").sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);
}
