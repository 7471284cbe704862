//! The HTTP routes besides their documents: errors, readiness and start-up.

use serde_json::json;

use crate::support::daemon::{Daemon, agent, header};
use crate::support::{assert_contains, ribstream, wire};

#[test]
fn a_bad_url_gets_a_json_error_that_names_the_cause() {
    let daemon = Daemon::edge();
    for (path, status, cause) in [
        ("/nowhere", 404, "nothing at /nowhere"),
        ("/bgp/ipv5", 404, "ipv4 or ipv6"),
        ("/bgp/%ff/detail", 400, "UTF-8"),
        ("/bgp/ipv4/route/", 404, "the routes are"),
        (
            "/bgp/ipv4/route/20.1.0.0/17",
            404,
            "no route for 20.1.0.0/17",
        ),
        ("/bgp/ipv4/route/20.1.0.0/33", 400, "from 0 to 32"),
        (
            "/bgp/ipv4/route/example.com",
            400,
            "not an IPv4 or IPv6 address",
        ),
        ("/bgp/ipv4/route/::1", 400, "/bgp/ipv6/route"),
        (
            "/bgp/ipv4?comunity=1:1",
            400,
            "unknown parameter \"comunity\"",
        ),
        ("/bgp/summary?view=red", 404, "no view named \"red\""),
        ("/bgp/summary?view=a&view=b", 400, "only once"),
        ("/healthz?x", 400, "takes none"),
        ("/show", 400, "cmd"),
        ("/show?cmd=configure+terminal", 400, "read-only"),
        (
            "/show?cmd=show+bgp+ipv4+20.1.0.0/17",
            404,
            "Network not in table",
        ),
    ] {
        let (got, body) = daemon.get(path);
        assert_eq!(got, status, "{path}: {body}");
        assert_contains(
            serde_json::from_str::<serde_json::Value>(&body).unwrap()["error"]
                .as_str()
                .unwrap(),
            cause,
        );
    }
    let mut refused = agent()
        .delete(format!("http://{}/bgp/ipv4", daemon.address))
        .call()
        .unwrap();
    assert_eq!(refused.status(), 405);
    assert_contains(
        &refused.body_mut().read_to_string().unwrap(),
        r#"{"error":"DELETE is not allowed"#,
    );
}

#[test]
fn an_empty_table_is_valid_json() {
    let daemon = Daemon::start(&[]);
    for path in ["/bgp/ipv4", "/bgp/ipv6/detail"] {
        let table = daemon.json(path);
        assert_eq!(
            (&table["routes"], &table["totalPaths"]),
            (&json!({}), &json!(0))
        );
    }
    assert_eq!(
        daemon.json("/bgp/summary")["ipv4Unicast"]["peers"],
        json!({})
    );
    assert_eq!(daemon.json("/bgp/neighbors"), json!({}));
    assert_eq!(
        daemon.json("/bgp/ipv6/statistics")["ipv6Unicast"][0]["averagePrefixLength"],
        0.0
    );
    let counts = json!({"ipv4": 0, "ipv6": 0, "ipv4-vpn": 0, "ipv6-vpn": 0, "ipv4-labeled": 0, "ipv6-labeled": 0, "evpn": 0});
    assert_eq!(daemon.json("/bgp/views")["views"][0]["paths"], counts);
    assert_eq!(
        daemon.vty().json("show bgp vrf all all json")["default"]["ipv4Unicast"]["totalRoutes"],
        0
    );
}

#[test]
fn the_daemon_is_healthy_at_once_and_ready_when_its_input_ends() {
    let mut daemon = Daemon::fed(&wire::dump(3), 3);
    assert_eq!(
        (daemon.get("/healthz").0, daemon.get("/readyz").0),
        (200, 503)
    );
    assert_eq!(daemon.json("/bgp/ipv4")["viewState"], "loading");
    assert_contains(
        &daemon.vty().ask("show bgp ipv4").1,
        "% This view is loading since",
    );
    daemon.process.0.stdin = None;
    daemon.wait_for_log("ribstream is ready");
    assert_eq!(daemon.get("/readyz").0, 200);
    assert_eq!(daemon.json("/bgp/ipv4")["viewState"], "synced");
}

#[test]
fn a_port_in_use_ends_the_program() {
    let daemon = Daemon::start(&[]);
    let second = ribstream(&["serve", "--http", &daemon.address]);
    assert_eq!(second.code, 1);
    assert_contains(
        &second.stderr,
        &format!(
            "cannot listen for HTTP on {}: Address already in use",
            daemon.address
        ),
    );
}

#[test]
fn the_demo_is_labelled_and_its_suggestions_work() {
    let daemon = Daemon::start(&["--demo"]);
    let view = daemon.json("/bgp/views")["views"][0].take();
    assert!(
        view["synthetic"] == true
            && view["prefixes"]["ipv4"] == 1_000_000
            && view["prefixes"]["ipv6"] == 230_001
    );
    let sets = daemon.vty().json("show memory json")["structures"]["attributeSets"]["items"]
        .as_u64()
        .unwrap();
    // Each has a head and a tail, and few share one.
    assert!((360_000..440_000).contains(&sets), "{sets}");
    assert!(["valid", "invalid", "not-found"].iter().all(|state| {
        daemon.json(&format!("/bgp/ipv4?count=true&rpki={state}"))["paths"].as_u64() > Some(100)
    }));
    crate::support::eventually("churn", || {
        (daemon.json("/bgp/views")["views"][0]["updates"].as_u64() > Some(0)).then_some(())
    });
    let log = daemon.log();
    let paths: Vec<_> = log
        .lines()
        .filter_map(|line| {
            line.split_once("curl ")?
                .1
                .split_once(&daemon.address)?
                .1
                .split([' ', '\''])
                .next()
        })
        .collect();
    assert!(
        paths.len() >= 2
            && paths
                .iter()
                .all(|path| daemon.request(path).status() == 200),
        "{log}"
    );
}

#[test]
fn a_304_varies_as_its_200_does() {
    let daemon = Daemon::edge();
    let whole = daemon.request("/bgp/ipv4");
    let tag = header(&whole, "etag").unwrap();
    let unchanged = agent()
        .get(daemon.url("/bgp/ipv4"))
        .header("If-None-Match", tag)
        .call()
        .unwrap();
    assert_eq!(unchanged.status(), 304);
    assert_eq!(
        [header(&whole, "vary"), header(&unchanged, "vary")],
        [(); 2].map(|()| Some("Accept-Encoding".into()))
    );
}
