//! The metrics of kernel tables, mirrored and installed.

use std::sync::atomic::Ordering::Relaxed;

use render::kernel::spelling;
use rib::{Afi, Completeness};

use super::Text;
use crate::daemon::Daemon;

fn mirrors(text: &mut Text, daemon: &Daemon) {
    let mirrors = daemon.mirrors.snapshots(&daemon.settings());
    text.metric(
        "kernel_state",
        "1 for the state that a mirror of a kernel's tables is in.",
    );
    for (source, actual) in daemon.mirrors.states(&daemon.settings()) {
        for state in Completeness::ALL {
            let labels = [("source", &*source.to_string()), ("state", state.name())];
            text.sample(&labels, u8::from(actual == state));
        }
    }
    text.metric("kernel_caveat", "1 for each caveat that a mirror has.");
    for (source, mirror) in &mirrors {
        for caveat in mirror.status.reason.caveats.iter() {
            text.sample(
                &[("source", &source.to_string()), ("code", caveat.code())],
                1,
            );
        }
    }
    text.metric("kernel_routes", "Routes in a mirrored table.");
    for (source, mirror) in &mirrors {
        for (id, table) in mirror.fib.tables() {
            let (source, id) = (source.to_string(), id.to_string());
            for afi in Afi::ALL {
                for (protocol, count) in table.counts(afi) {
                    let of_table = [
                        ("source", &*source),
                        ("table", &*id),
                        ("afi", afi.keyword()),
                    ];
                    text.sample(
                        &[&of_table[..], &[("protocol", spelling::protocol(protocol))]].concat(),
                        count.routes,
                    );
                }
            }
        }
    }
}

fn installation(text: &mut Text, daemon: &Daemon) {
    let report = daemon.installation.report();
    text.metric(
        "kernel_route_changes_total",
        "Installs and removals asked of the kernel.",
    )
    .sample(&[], report.changes);
    let Some(counts) = report.counts else { return };
    text.metric("kernel_installed_routes", "Routes of ours in the kernel.")
        .sample(&[], counts.installed);
    text.metric(
        "kernel_blackhole_routes",
        "Those of them that are blackholes.",
    )
    .sample(&[], counts.blackhole);
    text.metric(
        "kernel_kept_routes",
        "Those that an earlier run left, and no best path has confirmed.",
    )
    .sample(&[], counts.kept);
    text.metric(
        "kernel_refused_routes",
        "Routes that the kernel has refused.",
    )
    .sample(&[], counts.refused);
    text.metric(
        "kernel_waiting_routes",
        "Changes that it has yet to be asked for.",
    )
    .sample(&[], counts.waiting);
}

pub fn write(text: &mut Text, daemon: &Daemon) {
    let settings = daemon.settings();
    if settings.mirrors_kernel() {
        mirrors(text, daemon);
    }
    if settings.kernel {
        text.metric(
            "kernel_reads_total",
            "How often this host's tables were read from the start.",
        )
        .sample(&[], daemon.mirrors.reads.load(Relaxed));
    }
    if settings.fpm_listen.is_some() {
        text.metric(
            "fpm_parse_errors_total",
            "FPM connections that ended in a malformed or cut message.",
        )
        .sample(&[], daemon.mirrors.malformed.load(Relaxed));
    }
    if settings.kernel_install.is_some() {
        installation(text, daemon);
    }
}
