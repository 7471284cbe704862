//! A router's own routes, which have an empty AS path and come only in its Loc-RIB.

use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::{eventually, file_with};

/// A router in AS 65000 that announces two prefixes itself, and hears one of them from a neighbor too.
fn router(daemon: &mut Daemon) -> Link {
    let mut link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    link.send(&[
        initiation("r1"),
        LOC_RIB.up(),
        POST_POLICY.up(),
        LOC_RIB.routes(announce("198.51.100.0/24 203.0.113.0/24", &[])),
        LOC_RIB.routes(end_of_rib()),
        POST_POLICY.routes(announce("203.0.113.0/24", &[64_501, 65_000])),
        POST_POLICY.routes(end_of_rib()),
    ]);
    daemon.wait_until_synced();
    link
}

#[test]
fn their_origin_is_the_local_as() {
    let mut daemon = Daemon::start(&["--bmp-listen", "127.0.0.1:0"]);
    let _router = router(&mut daemon);
    for (view, paths) in [("r1", 3), ("r1/loc-rib", 2)] {
        let count = |origin| {
            daemon.json(&format!("/bgp/ipv4?view={view}&count&origin-as={origin}"))["paths"].take()
        };
        assert_eq!(
            ["65000", "!65000", "none"].map(count),
            [paths, 0, 0],
            "{view}"
        );
        let groups = daemon.json(&format!(
            "/bgp/ipv4?view={view}&group-by=originAs&format=ndjson"
        ));
        assert_eq!(
            groups,
            json!({"originAs": 65_000, "prefixes": 2, "paths": paths}),
            "{view}"
        );
    }
}

#[test]
fn watches_count_them_with_the_accepted_paths() {
    let own = "prefix=198.51.100.0/24,203.0.113.0/24";
    let filters = [
        format!("{own}&match=longer&origin-as=!65000"),
        format!("{own}&match=more-specific"),
        format!("{own}&origin-as=65000"),
        "origin-as=65000&rpki=invalid".into(),
    ];
    let watches =
        filters.map(|filter| format!("[[watch]]\nname = '{filter}'\nfilter = '{filter}'\n"));
    let (_config, config) = file_with(watches.concat().as_bytes());
    let (_roas, roas) =
        file_with(br#"{"roas":[{"prefix":"198.51.100.0/24","maxLength":24,"asn":1}]}"#);
    let mut daemon = Daemon::start(&[
        "--bmp-listen",
        "127.0.0.1:0",
        "--config",
        &config,
        "--rpki",
        &roas,
    ]);
    let mut link = router(&mut daemon);
    let counts = || {
        let watches = daemon.json("/bgp/watches")["watches"].take();
        let of_watch = |watch: &serde_json::Value| {
            format!(
                "{} {} {}",
                watch["paths"], watch["prefixes"], watch["entered"]
            )
        };
        watches
            .as_array()
            .unwrap()
            .iter()
            .map(of_watch)
            .collect::<Vec<_>>()
    };
    // Foreign origins, more specifics, what is announced, and what is invalid.
    assert_eq!(counts(), ["0 0 0", "0 0 0", "3 2 3", "1 1 1"]);
    link.send(&[LOC_RIB.routes(withdraw("198.51.100.0/24 203.0.113.0/24"))]);
    eventually("the withdrawal", || {
        (daemon.json("/bgp/ipv4?count")["paths"] == 1).then_some(())
    });
    assert_eq!(counts(), ["0 0 0", "0 0 0", "1 1 3", "0 0 1"]);
}
