//! Labelled, VPN and EVPN routes.

mod bmp;
mod cases;
mod independent;
mod parts;
mod questions;
mod replies;
mod sessions;
mod stored;

use crate::support::daemon::Daemon;

const KEYWORDS: [&str; 5] = [
    "ipv4-vpn",
    "ipv6-vpn",
    "ipv4-labeled",
    "ipv6-labeled",
    "evpn",
];

/// The rows of a list, as CSV without its heading.
#[track_caller]
fn rows(daemon: &Daemon, path_and_query: &str) -> Vec<String> {
    let (status, body) = daemon.get(&format!("{path_and_query}&format=csv"));
    assert_eq!(status, 200, "{path_and_query}: {body}");
    body.lines().skip(1).map(Into::into).collect()
}
