//! The filters that a random table does not reach.

use serde_json::{Value, json};

use super::{assert_refused, rows};
use crate::support::bgp::*;
use crate::support::daemon::{Daemon, header};
use crate::support::wire::TIME;
use crate::support::{assert_contains, eventually, ribstream};

fn prefixes(daemon: &Daemon, query: &str) -> Value {
    rows(daemon, &format!("/bgp/ipv4?format=ndjson&{query}"))
        .iter()
        .map(|row| row["prefix"].clone())
        .collect()
}

#[test]
fn stale_and_changed_since_follow_a_router_that_leaves_and_returns() {
    let mut daemon = Daemon::start(&["--bmp-listen", "0"]);
    let address = daemon.listener("BMP");
    let mut router = Link::connect(&address, "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("20.0.0.0/8 21.0.0.0/8", &[1])),
    ]);
    daemon.wait_for_paths(2);
    assert_eq!(prefixes(&daemon, "stale"), json!([]));
    drop(router);
    eventually("stale paths", || {
        (daemon.metric("peer_stale_paths") == 2.0).then_some(())
    });
    let mut router = Link::connect(&address, "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("21.0.0.0/8 22.0.0.0/8", &[1])),
    ]);
    daemon.wait_for_paths(3);
    assert_eq!(prefixes(&daemon, "stale=true"), json!(["20.0.0.0/8"]));
    for fresh in ["stale=false", "stale=!true"] {
        assert_eq!(
            prefixes(&daemon, fresh),
            json!(["21.0.0.0/8", "22.0.0.0/8"])
        );
        assert_eq!(daemon.json(&format!("/bgp/ipv4?count&{fresh}"))["paths"], 2);
    }
    let shown = ribstream(&[
        "show",
        "--http",
        &daemon.address,
        "--stale",
        "bgp",
        "ipv4",
        "--count",
    ]);
    assert_eq!(shown.stdout, "{\"prefixes\":1,\"paths\":1}\n");

    let updated = rows(&daemon, "/bgp/ipv4?format=ndjson&prefix=22.0.0.0/8")[0]["lastUpdate"]
        .as_u64()
        .unwrap();
    assert!(updated >= TIME.into());
    let count = |since: String| {
        daemon.json(&format!(
            "/bgp/ipv4?count&prefix=22.0.0.0/8&changed-since={since}"
        ))["paths"]
            .take()
    };
    assert_eq!(
        [
            format!("{updated}"),
            format!("{}", updated + 1),
            format!("!{}", updated + 1)
        ]
        .map(count),
        [1, 0, 1]
    );
    let link = header(
        &daemon.request("/bgp/ipv4?limit=1&changed-since=-900y"),
        "link",
    )
    .unwrap();
    assert_contains(&link, "changed-since=1970-01-01T00%3A00%3A00Z&");
}

#[test]
fn a_filter_of_a_family_and_its_opposite_divide_the_table() {
    let daemon = Daemon::families(&[]);
    let all = rows(&daemon, "/bgp/evpn?format=ndjson");
    let host = all
        .iter()
        .find(|row| !row["mac"].is_null() && !row["ip"].is_null())
        .unwrap();
    for (name, column) in [
        ("rd", "rd"),
        ("route-type", "routeType"),
        ("mac", "mac"),
        ("vni", "vni"),
        ("prefix", "ip"),
    ] {
        let value = host[column].to_string().replace('"', "");
        let [with, without] = ["", "!"].map(|sign| {
            rows(
                &daemon,
                &format!("/bgp/evpn?format=ndjson&{name}={sign}{value}"),
            )
        });
        assert!(with.contains(host) && !without.is_empty(), "{name}");
        assert_eq!(
            without,
            Vec::from_iter(all.iter().filter(|row| !with.contains(row)).cloned()),
            "{name}"
        );
    }
}

#[test]
fn a_filter_without_meaning_is_refused() {
    let daemon = Daemon::edge();
    assert_refused(
        &daemon,
        "/bgp/ipv4",
        &[
            ("origin-as=!1,2", "write !2"),
            ("origin-as=!", "origin-as: \\\"!\\\" is not accepted"),
            ("origin-as=!!1", "is not accepted"),
            ("as-path=!", "is not accepted"),
            ("as-path=!@patterns", "no list or file"),
            ("as-path=_1_,_2_", "repeat it"),
            ("length=32-25", "a range"),
            ("length=48", "has 48 bits"),
            ("med=-1", "or none"),
            ("peer-as=none", "an AS number"),
            ("extended-community=65000:1", "RT:65000:1"),
            ("prefix=!10.0.0.0/8&match=longest", "cannot be left out"),
            ("prefix=!10.0.0.0/8&match=more-specific", "without !"),
            ("prefix=!2001:db8::/32", "is IPv6"),
            ("rpki=!valid", "no ROAs"),
            ("stale=maybe", "true or false"),
            ("changed-since=1h", "ISO 8601"),
        ],
    );
    assert_refused(
        &daemon,
        "/bgp/ipv4/history",
        &[
            ("stale=true", "never stale"),
            ("changed-since=-1h", "from and until"),
        ],
    );
}

/// Neighbouring prefixes of one peer are stored together, and a search passes over such a run as a whole.
#[test]
fn stale_and_changed_since_find_a_few_paths_among_many_alike() {
    let all: Vec<String> = (0..=255)
        .map(|octet| format!("20.0.{octet}.0/24"))
        .collect();
    let mut daemon = Daemon::start(&["--bmp-listen", "0"]);
    let address = daemon.listener("BMP");
    let mut router = Link::connect(&address, "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce(&all.join(" "), &[1])),
    ]);
    daemon.wait_for_paths(256);
    let updated = rows(&daemon, "/bgp/ipv4?format=ndjson&limit=1")[0]["lastUpdate"]
        .as_u64()
        .unwrap();
    assert_eq!(
        prefixes(&daemon, &format!("changed-since={updated}")),
        json!(all)
    );
    assert_eq!(
        prefixes(&daemon, &format!("changed-since={}", updated + 1)),
        json!([])
    );
    assert_eq!(
        prefixes(&daemon, &format!("changed-since=!{}", updated + 1)),
        json!(all)
    );
    assert_eq!(prefixes(&daemon, "stale=false"), json!(all));

    drop(router);
    eventually("stale paths", || {
        (daemon.metric("peer_stale_paths") == 256.0).then_some(())
    });
    let mut router = Link::connect(&address, "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce(&all[3..].join(" "), &[1])),
    ]);
    eventually("fresh paths", || {
        (daemon.metric("peer_stale_paths") == 3.0).then_some(())
    });
    assert_eq!(prefixes(&daemon, "stale=true"), json!(all[..3]));
    assert_eq!(prefixes(&daemon, "stale=false"), json!(all[3..]));
}

#[test]
fn best_false_keeps_the_paths_that_are_not_the_best() {
    let daemon = Daemon::edge();
    let paths = |filter: &str| {
        daemon.json(&format!("/bgp/ipv4?count&{filter}"))["paths"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(
        ["", "best=true", "best=false", "best=!true", "best=!false"].map(paths),
        [46, 34, 12, 12, 34]
    );
}
