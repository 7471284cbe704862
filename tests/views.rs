//! How requests reach the tables of several routers, and what they say of their peers.

use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, lines};
use crate::support::{assert_contains, eventually, fixture};

fn router(address: &str, name: &str, prefix: &str) -> Link {
    let mut link = Link::connect(address, "127.0.0.1");
    link.send(&[
        initiation(name),
        LOC_RIB.up(),
        POST_POLICY.up(),
        LOC_RIB.routes(announce("30.0.0.0/8", &[])),
    ]);
    for table in [POST_POLICY, LOC_RIB] {
        link.send(&[
            table.routes(announce(prefix, &[64_501])),
            table.routes(end_of_rib()),
        ]);
    }
    link
}

fn wait_for_routes(daemon: &Daemon, view: &str, count: u64) {
    let has_all =
        |(status, body): (u16, String)| status == 200 && body.lines().count() as u64 == count;
    eventually(view, || {
        has_all(daemon.get(&format!("/bgp/ipv4?view={view}&format=ndjson"))).then_some(())
    });
}

#[test]
fn a_second_router_makes_default_an_error_and_each_has_its_name() {
    let mut daemon = Daemon::start(&["--bmp-listen", "0"]);
    let address = daemon.listener("BMP");
    let _first = router(&address, "r1", "21.0.0.0/8");
    wait_for_routes(&daemon, "default", 2);
    let alone = daemon.json("/bgp/ipv4")["routes"].take();
    assert_eq!(
        daemon.vty().json("show bgp ipv4 self-originate json")["routes"],
        json!({"30.0.0.0/8": alone["30.0.0.0/8"]})
    );
    let _second = router(&address, "r2", "22.0.0.0/8");
    wait_for_routes(&daemon, "r2", 2);

    let (status, body) = daemon.get("/bgp/ipv4");
    assert_eq!(status, 409);
    assert_contains(&body, "several routers (r1, r2)");
    assert_eq!(daemon.vty().ask("show bgp ipv4 json").0, 13);
    assert_eq!(daemon.json("/bgp/ipv4?view=r1")["routes"], alone);
    assert_eq!(
        daemon.vty().json("show bgp view r1 ipv4 json")["routes"],
        alone
    );
    let everything =
        lines(&mut daemon.request("/bgp/ipv4?view=all&format=ndjson&fields=view,prefix"));
    assert_eq!(everything.len(), 6);
    assert_eq!(daemon.json("/bgp/ipv4?view=all").get("default"), None);
    assert!(everything.contains(&json!({"view": "r2/post-policy", "prefix": "22.0.0.0/8"})));

    let (status, body) = daemon.get("/show?cmd=show+bgp+view+r1+ipv4+json&view=r2");
    assert_eq!(status, 400);
    assert_contains(&body, "r1");
    assert_eq!(
        daemon.get("/show?cmd=show+bgp+view+r1+ipv4+json&view=r1").0,
        200
    );
}

#[test]
fn neighbors_has_what_a_peer_up_gives_and_summary_failed_the_reason() {
    let mut daemon = Daemon::start(&["--bmp-listen", "0"]);
    let mut link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    link.send(&[std::fs::read(fixture("cases/frr-twin-paths.bmp")).unwrap()]);
    wait_for_routes(&daemon, "default", 4);
    let peer = daemon.json("/show?cmd=show+bgp+neighbors+10.0.0.2+json")["10.0.0.2"].take();
    for (pointer, value) in [
        ("/hostLocal", json!("10.0.0.1")),
        ("/hostForeign", json!("10.0.0.2")),
        ("/portLocal", json!(31_279)),
        (
            "/neighborCapabilities/4byteAs",
            json!("advertisedAndReceived"),
        ),
        (
            "/neighborCapabilities/multiprotocolExtensions/ipv4Unicast/advertisedAndReceived",
            json!(true),
        ),
    ] {
        assert_eq!(peer.pointer(pointer), Some(&value), "{pointer} in {peer}");
    }
    assert!(peer["bgpTimerHoldTimeMsecs"].as_u64().unwrap() >= 3000);

    link.send(&[POST_POLICY.up(), POST_POLICY.down()]);
    let failed = eventually("a failed peer", || {
        Some(daemon.vty().ask("show bgp summary failed").1)
            .filter(|text| text.contains("192.0.2.1"))
    });
    assert_contains(&failed, "the peer closed the");
}

#[test]
fn peers_that_share_an_address_come_back_from_a_state_file() {
    let state = tempfile::tempdir().unwrap();
    let flags = [
        "--bmp-listen",
        "0",
        "--state-dir",
        state.path().to_str().unwrap(),
    ];
    let stream = [std::fs::read(fixture("cases/one-address-two-peers.bmp")).unwrap()];
    let paths = |daemon: &Daemon| {
        daemon
            .get("/show?cmd=show+bgp+all&format=csv&fields=prefix,peerAs,stale")
            .1
    };
    let mut seen = Vec::new();
    for _ in 0..2 {
        let mut daemon = Daemon::start(&flags);
        seen.push(paths(&daemon));
        let mut link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
        link.send(&stream);
        seen.push(eventually("four paths", || {
            Some(paths(&daemon)).filter(|rows| rows.matches("false").count() == 4)
        }));
        daemon.stop();
    }
    assert_eq!(seen[2], seen[1].replace("false", "true"));
    assert_eq!(seen[3], seen[1]);
}
