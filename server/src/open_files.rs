//! Shares out the process's limit on open files.
//!
//! Every connection is an open file. If clients could take them all, no peer could connect and no table be saved. So
//! the files of the daemon itself and of its configured peers are set aside, and the limits on connections are
//! lowered to fit what is left.

use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::warn;

use crate::settings::Settings;

/// What the two tokio runtimes poll and wake with.
const RUNTIME_FILES: usize = 10;
/// HTTP, vty, BMP, and BGP with its second handle.
const LISTENERS: usize = 5;
/// Connections that are accepted, and are about to be refused or given a place.
const ARRIVALS: usize = 3;
/// The state directory, a save, the spill, an MRT file, the source of ROAs, and what a reload or a DNS lookup reads.
const WORKING_FILES: usize = 7;
/// A socket for each of FRR's daemons, and the connection that checks our counts.
const UPSTREAM_FILES: usize = 24;
/// The netlink sockets of a mirror and of the installer, the FPM listener and zebra.vty.
const KERNEL_FILES: usize = 8;
/// Those of recording, a runtime and a few connections to an object store. Each reply has one more.
const ARCHIVE_FILES: usize = 16;
/// Both sides may connect at once (RFC 4271, 6.8).
const FILES_PER_PEER: usize = 2;
/// A client's protocol needs one ordinary place and one extra.
const FEWEST_PLACES: usize = 2;

/// The standard streams, and whatever else our parent left open. It is first read before we open anything.
static INHERITED: LazyLock<usize> =
    LazyLock::new(|| std::fs::read_dir("/proc/self/fd").map_or(3, Iterator::count));

/// Open files, by who may take them.
struct Demand {
    reserved: usize,
    /// BMP routers, zebras, and BGP peers that are not configured.
    feeds: usize,
    clients: usize,
}

/// The files that it takes to let HTTP, and the vty socket if there is one, each have one more client.
fn files_per_place(settings: &Settings) -> usize {
    match (&settings.vty_dir, &settings.upstream_vty) {
        (None, _) => 1,
        (Some(_), None) => 2,
        // A vty client has its own connection to FRR.
        (Some(_), Some(_)) => 3,
    }
}

impl Demand {
    fn of(settings: &Settings, inherited: usize) -> Demand {
        let limits = &settings.limits;
        let own = inherited + RUNTIME_FILES + LISTENERS + ARRIVALS + WORKING_FILES;
        let upstream = if settings.upstream_vty.is_some() {
            UPSTREAM_FILES
        } else {
            0
        };
        let kernel = if settings.mirrors_kernel() || settings.kernel_install.is_some() {
            KERNEL_FILES
        } else {
            0
        };
        let archive = if settings.archive.archive.is_some() {
            ARCHIVE_FILES + limits.max_past_replies
        } else {
            0
        };
        let listens_for_feeds = settings
            .bgp_listen
            .or(settings.bmp_listen)
            .or(settings.fpm_listen)
            .is_some();
        Demand {
            reserved: own + upstream + kernel + archive + FILES_PER_PEER * settings.peers.len(),
            feeds: if listens_for_feeds {
                limits.max_feed_connections
            } else {
                0
            },
            clients: (limits.max_connections + limits.extra_connections)
                * files_per_place(settings),
        }
    }

    fn total(&self) -> usize {
        self.reserved + self.feeds + self.clients
    }
}

/// Lowers the limits on clients, so that each protocol has at most `places` connections.
fn fit_clients(settings: &mut Settings, places: usize) {
    let limits = &mut settings.limits;
    // The extra places are where /healthz is answered, so even a small share has several.
    let fewest_extra = (places / 4)
        .max(8)
        .min(places / 2)
        .min(limits.extra_connections);
    limits.max_connections = limits.max_connections.min(places - fewest_extra);
    limits.extra_connections = limits
        .extra_connections
        .min(places - limits.max_connections);
}

/// Lowers the limits to fit `most` open files. Returns the warning, if that was necessary.
fn fit(settings: &mut Settings, most: usize, inherited: usize) -> Option<String> {
    let demand = Demand::of(settings, inherited);
    let needed = demand.total();
    if needed <= most {
        return None;
    }
    let left = most.saturating_sub(demand.reserved);
    // Feeds and clients each get half, and what the other has no use for.
    let for_feeds = demand
        .feeds
        .min((left / 2).max(left.saturating_sub(demand.clients)));
    let places = (left - for_feeds) / files_per_place(settings);
    fit_clients(settings, places.max(FEWEST_PLACES));
    let mut lowered = format!("--max-connections is {}", settings.limits.max_connections);
    if demand.feeds > 0 {
        // Configured peers count towards this limit, but their files are reserved.
        settings.limits.max_feed_connections =
            demand.feeds.min(for_feeds.max(1) + settings.peers.len());
        lowered += &format!(
            " and --max-feed-connections is {}",
            settings.limits.max_feed_connections
        );
    }
    let outlook = if places < FEWEST_PLACES {
        "even so, peers, /healthz and saves may run out of files"
    } else {
        "that keeps files free for peers, /healthz and saves"
    };
    Some(format!(
        "the limit on open files is {most}, and these settings need {needed}, so {lowered} for now; {outlook}. \
         Raise it with ulimit -n, or LimitNOFILE in systemd"
    ))
}

/// Raises the limit on open files as far as we may, and fits the limits on connections to it.
pub fn share_out(settings: &mut Settings) {
    // The usual soft limit of 1024 is below our default limits on connections.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    );
    let most = getrlimit(Resource::Nofile)
        .current
        .and_then(|most| most.try_into().ok())
        .unwrap_or(usize::MAX);
    if let Some(warning) = fit(settings, most, *INHERITED) {
        warn!("{warning}");
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn settings(flags: &str) -> Settings {
        Settings::parse_from(flags.split_whitespace())
    }

    #[test]
    fn the_lowered_limits_fit_and_leave_every_kind_a_place() {
        for flags in [
            "",
            "--vty-dir a",
            "--bmp-listen 1 --vty-dir a --upstream-vty b",
            "--max-connections 1",
        ] {
            let wanted = settings(flags);
            let needed = Demand::of(&wanted, 3).total();
            for most in (80..needed).step_by(7) {
                let mut fitted = wanted.clone();
                assert!(
                    fit(&mut fitted, most, 3)
                        .unwrap()
                        .contains("keeps files free")
                );
                assert!(Demand::of(&fitted, 3).total() <= most, "{flags} in {most}");
                let limits = fitted.limits;
                assert!(
                    limits
                        .max_connections
                        .min(limits.extra_connections)
                        .min(limits.max_feed_connections)
                        > 0
                );
            }
            let mut fitted = wanted.clone();
            assert!(fit(&mut fitted, needed, 3).is_none() && fitted == wanted);
        }
    }

    #[test]
    fn a_modest_limit_is_kept_and_the_other_gets_the_rest() {
        let mut few_feeds = settings("--bmp-listen 1 --max-feed-connections 10");
        fit(&mut few_feeds, 1024, 3);
        assert_eq!(few_feeds.limits.max_feed_connections, 10);
        assert_eq!(Demand::of(&few_feeds, 3).total(), 1024);

        let mut few_clients = settings("--bmp-listen 1 --max-connections 10");
        fit(&mut few_clients, 1024, 3);
        assert_eq!(few_clients.limits.max_connections, 10);
        assert_eq!(Demand::of(&few_clients, 3).total(), 1024);
    }

    #[test]
    fn a_limit_below_the_reserve_promises_nothing() {
        let mut fitted = settings("--bmp-listen 1");
        assert!(
            fit(&mut fitted, 20, 3)
                .unwrap()
                .contains("may run out of files")
        );
        assert_eq!(fitted.limits.max_connections, 1);
        assert_eq!(fitted.limits.max_feed_connections, 1);
    }
}
