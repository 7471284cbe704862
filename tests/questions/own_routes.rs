//! A router's own routes, which have an empty AS path and come only in its Loc-RIB.

use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;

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
        let count = |origin| daemon.json(&format!("/bgp/ipv4?view={view}&count&origin-as={origin}"))["paths"].take();
        assert_eq!(["65000", "!65000", "none"].map(count), [paths, 0, 0], "{view}");
        let groups = daemon.json(&format!("/bgp/ipv4?view={view}&group-by=originAs&format=ndjson"));
        assert_eq!(groups, json!({"originAs": 65_000, "prefixes": 2, "paths": paths}), "{view}");
    }
}
