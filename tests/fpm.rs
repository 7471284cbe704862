//! `--fpm-listen`, fed by a recording of zebra 10.7 and by streams that the test makes up.

use serde_json::{Value, json};

use crate::support::bgp::Link;
use crate::support::daemon::{Daemon, lines, next_page};
use crate::support::host::Host;
use crate::support::netlink::*;
use crate::support::wire::nth_prefix;
use crate::support::{assert_contains, eventually, fixture, ribstream};

fn recording() -> Vec<u8> {
    std::fs::read(fixture("cases/zebra.fpm")).unwrap()
}

fn listening(flags: &[&str]) -> (Daemon, String) {
    let mut daemon = Daemon::start(&[&["--fpm-listen", "0"], flags].concat());
    let address = daemon.listener("FPM");
    (daemon, address)
}

fn zebra(to: &str, from: &str, messages: &[Vec<u8>]) -> Link {
    let mut link = Link::connect(to, from);
    link.send(messages);
    link
}

/// Returns the summary.
#[track_caller]
pub fn wait_for_state(daemon: &Daemon, state: &str) -> Value {
    eventually(state, || {
        let summary: Value = serde_json::from_str(&daemon.get("/kernel/ipv4/summary").1).unwrap();
        (summary["viewState"] == state).then_some(summary)
    })
}

fn listed(daemon: &Daemon, query: &str) -> String {
    let (status, text) = daemon.get(&format!("/kernel/{query}&format=csv"));
    assert_eq!(status, 200, "{text}");
    text.lines().skip(1).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_recording_is_mirrored() {
    let (daemon, address) = listening(&[]);
    let _zebra = zebra(&address, "127.0.0.1", &[recording()]);
    let summary = wait_for_state(&daemon, "synced");
    assert_eq!(
        listed(&daemon, "ipv4?fields=prefix,protocol,type,nextHops"),
        "9.9.7.0/24,connected,unicast,; 10.0.0.0/24,connected,unicast,; 10.0.0.1/32,local,unicast,; \
         30.0.0.0/24,static,unicast,10.0.0.5; 31.0.0.0/24,static,blackhole,"
    );
    assert_eq!(
        listed(&daemon, "ipv6?protocol=bgp&fields=prefix,nextHops"),
        "2001:a::/48,2001:db8::2 2001:db8::3"
    );
    let counts = summary["routes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {}", row["type"], row["fib"]));
    assert_eq!(
        counts.collect::<Vec<_>>(),
        ["\"connected\" 2", "\"local\" 1", "\"static\" 2"]
    );

    let mut vty = daemon.zebra();
    assert_eq!(vty.json("show ip route json").as_object().unwrap().len(), 5);
    assert_eq!(
        vty.json("sh ipv6 ro vrf all 2001:a::1 j")["2001:a::/48"][0]["nexthops"][1]["ip"],
        "2001:db8::3"
    );
    assert_contains(
        &vty.ask("show ip route static").1,
        "\nS>* 30.0.0.0/24 [0/20] via 10.0.0.5, ifindex 2, weight 1, 00:",
    );
    assert_eq!(
        vty.ask("show ip route 20.0.0.0/24"),
        (1, "% Network not in table\n".into())
    );
    assert_eq!(
        vty.ask("show bgp summary"),
        (2, "% [ZEBRA] Unknown command: show bgp summary\n".into())
    );
    assert_contains(&vty.ask("show vrf").1, "FPM does not carry them");
    for source in [["--http", &daemon.address], ["--vty-dir", daemon.vty_dir()]] {
        let ended = ribstream(&[&["show", "ip", "route", "31.0.0.9"], &source[..]].concat());
        assert_contains(&ended.stdout, "  * unreachable (blackhole), weight 1\n");
    }
    let flags = "show ip route --protocol local --table main --format csv --fields prefix --http";
    assert_eq!(
        ribstream(&[flags.split(' ').collect(), vec![&*daemon.address]].concat()).stdout,
        "prefix\r\n10.0.0.1/32\r\n"
    );
}

#[test]
fn vrfs_that_are_namespaces_stay_out_of_the_main_table() {
    let (daemon, address) = listening(&[]);
    let _zebra = zebra(
        &address,
        "127.0.0.1",
        &[std::fs::read(fixture("cases/zebra-namespaces.fpm")).unwrap()],
    );
    let summary = wait_for_state(&daemon, "incomplete");
    assert_eq!(
        summary["viewCaveats"],
        json!([
            "end-inferred",
            "deletions-unreported",
            "namespaces-left-out"
        ])
    );
    // The VRF red has 20.0.0.0/8 too, through 10.1.0.2.
    let routed = ["20", "23", "30", "32"]
        .map(|first| format!("{first}.0.0.0/8,10.0.0.2"))
        .join("; ");
    assert_eq!(
        listed(&daemon, "ipv4?fields=prefix,nextHop"),
        format!("10.0.0.0/24,; 10.0.0.1/32,; {routed}")
    );
}

#[test]
fn what_is_not_known_never_passes_for_empty() {
    let (daemon, address) = listening(&["--stale-time", "0"]);
    assert_eq!(daemon.json("/kernel/ipv4")["viewState"], "loading");
    for path in [
        "/kernel/ipv4/summary",
        "/kernel/ipv4?count=true",
        "/kernel/ipv4/diff",
    ] {
        assert_eq!(daemon.get(path).0, 409, "{path}");
    }
    assert_eq!(
        (
            daemon.zebra().ask("show version").0,
            daemon.get("/readyz?synced=true").0
        ),
        (13, 503)
    );

    let mut link = zebra(&address, "127.0.0.1", &[recording()]);
    wait_for_state(&daemon, "synced");
    assert!(
        daemon
            .zebra()
            .ask("show version")
            .1
            .starts_with("FRRouting 10.7")
    );
    assert_eq!(
        daemon.json("/kernel/ipv4?table=100")["viewState"],
        "incomplete"
    );
    link.send(&[fpm(route(
        24,
        "20.0.0.0/8",
        186,
        &[number(15, 100), number(4, 2)],
    ))]);
    let found = eventually("the route", || {
        daemon
            .json("/kernel/ipv4?table=100")
            .get("20.0.0.0/8")
            .cloned()
    });
    assert_eq!(
        [
            found[0].get("vrfName"),
            found[0]["nexthops"][0].get("interfaceName")
        ],
        [None, None]
    );
    assert_contains(
        &daemon.get("/kernel/ipv4/diff?router=127.0.0.1").1,
        "there is no view named",
    );
    drop(link);
    eventually("its routes to expire", || {
        (daemon.get("/kernel/ipv4/summary").0 == 409).then_some(())
    });
    assert_eq!(
        daemon.metric(r#"kernel_state{source="127.0.0.1",state="synced"}"#),
        0.0
    );

    let plain = Daemon::start(&[]);
    assert_contains(
        &plain.get("/kernel/ipv4").1,
        "see --kernel and --fpm-listen",
    );
    assert!(!plain.directory.path().join("zebra.vty").exists());
}

#[test]
fn a_malformed_or_cut_message_closes_the_connection_and_leaves_the_routes_stale() {
    let good = fpm(bgp_route("20.0.0.0/8", "10.0.0.2"));
    let faults = [
        (vec![2, 1, 0, 4], "a message has version 2"),
        (vec![1, 2, 0, 4], "it sends protobuf"),
        (vec![1, 1, 0, 3], "a message has length 3"),
        (
            fpm(bgp_route("21.0.0.0/33", "10.0.0.2")),
            "a prefix has length 33",
        ),
        (
            fpm([route(25, "20.0.0.0/8", 186, &[]), vec![9; 20]].concat()),
            "a netlink message is cut short",
        ),
        (
            fpm(route(24, "21.0.0.0/8", 186, &[attribute(5, &[1; 3])])),
            "the length of an address is invalid",
        ),
        (good[..20].to_vec(), "its last message is cut short"),
    ];
    let (daemon, address) = listening(&[]);
    for (count, (bytes, cause)) in (1..).zip(faults) {
        let mut link = zebra(&address, "127.0.0.1", &[good.clone(), bytes]);
        if cause.starts_with("its last") {
            link.0.shutdown(std::net::Shutdown::Write).unwrap();
        }
        assert_eq!(link.receive(), None);
        let route = &daemon.zebra().json("show ip route json")["20.0.0.0/8"][0];
        assert_eq!(route["viewState"], "stale");
        assert_contains(route["viewStateReason"].as_str().unwrap(), cause);
        assert_eq!(daemon.metric("fpm_parse_errors_total"), f64::from(count));
    }
    assert!(
        daemon
            .zebra()
            .ask("show ip route")
            .1
            .starts_with("% This table is stale since ")
    );
}

#[test]
fn a_zebra_that_returns_replaces_its_table_and_a_silent_connection_does_not() {
    let (daemon, address) = listening(&[]);
    let mut first = zebra(&address, "127.0.0.1", &[recording()]);
    wait_for_state(&daemon, "synced");
    assert_eq!(
        zebra(&address, "127.0.0.1", &[b"GET / HTTP/1.1".into()]).receive(),
        None
    );
    assert_eq!(daemon.json("/kernel/ipv4/summary")["viewState"], "synced");

    let mut second = zebra(
        &address,
        "127.0.0.1",
        &[fpm(bgp_route("20.0.0.0/8", "10.0.0.2"))],
    );
    assert_eq!(first.receive(), None);
    assert_eq!(wait_for_state(&daemon, "synced")["routesTotal"], 1);
    second.send(&[fpm(route(24, "21.0.0.0/8", 186, &[number(30, 77)]))]);
    assert_contains(
        wait_for_state(&daemon, "incomplete")["viewStateReason"]
            .as_str()
            .unwrap(),
        "next-hop group",
    );
    // So zebra sends a hop that it cannot resolve.
    second.send(&[fpm(message(
        104,
        &[vec![0; 8], number(1, 76), attribute(6, &[10, 0, 0, 9])],
    ))]);
    second.send(&[fpm(message(
        104,
        &[vec![0; 8], number(1, 77), attribute(4, &[])],
    ))]);
    wait_for_state(&daemon, "synced");
    assert_eq!(
        listed(&daemon, "ipv4?fields=prefix,type"),
        "20.0.0.0/8,unicast; 21.0.0.0/8,blackhole"
    );

    let _other = zebra(&address, "127.0.0.2", &[recording()]);
    eventually("a second router", || {
        (daemon.get("/kernel/ipv4").0 == 409).then_some(())
    });
    assert_eq!(
        listed(&daemon, "ipv4?router=127.0.0.1&fields=prefix&limit=1"),
        "20.0.0.0/8"
    );
    assert_eq!(daemon.get("/kernel/ipv4?router=127.0.0.3").0, 404);
}

#[test]
fn only_the_allowed_may_connect() {
    let Some(_host) = Host::enter() else { return };
    let (daemon, address) = listening(&["--fpm-allow", "192.0.2.0/24"]);
    assert_eq!(Link::connect(&address, "203.0.113.1").receive(), None);
    let _zebra = zebra(&address, "192.0.2.1", &[recording()]);
    wait_for_state(&daemon, "synced");
    assert_eq!(
        daemon.metric("feed_connections_refused_total{protocol=\"fpm\"}"),
        1.0
    );
}

#[test]
fn pages_add_up_and_bad_parameters_are_named() {
    let (daemon, address) = listening(&[]);
    let routes: Vec<Vec<u8>> = (0..3000)
        .map(|n| fpm(bgp_route(&nth_prefix(n), "10.0.0.2")))
        .collect();
    let _zebra = zebra(&address, "127.0.0.1", &[recording(), routes.concat()]);
    wait_for_state(&daemon, "synced");
    let mut next =
        Some("/kernel/ipv4?protocol=bgp&format=ndjson&fields=prefix&limit=1000".to_owned());
    let (mut pages, mut prefixes) = (0, Vec::new());
    while let Some(path) = next.take() {
        let mut response = daemon.request(&path);
        next = next_page(&path, &response);
        prefixes.extend(lines(&mut response));
        pages += 1;
    }
    assert_eq!(
        (pages, prefixes),
        (
            3,
            (0..3000)
                .map(|n| json!({"prefix": nth_prefix(n)}))
                .collect()
        )
    );
    assert_eq!(daemon.json("/kernel/ipv4").as_object().unwrap().len(), 3005);
    assert_eq!(
        daemon.json("/kernel/ipv4?prefix=20.0.0.0/16&match=longer&count=true"),
        json!({"prefixes": 256, "paths": 256})
    );
    assert_eq!(
        listed(&daemon, "ipv4?prefix=10.0.0.1&match=shorter&fields=prefix"),
        "10.0.0.0/24; 10.0.0.1/32"
    );
    for (path, cause) in [
        ("/kernel/ipv4?table=0", "table: \\\"0\\\" is not accepted"),
        ("/kernel/ipv4?protocol=bpg", "protocol: "),
        (
            "/kernel/ipv4?format=mrt",
            "expected one of json, text, ndjson, csv",
        ),
        ("/kernel/ipv4?format=csv&fields=asPath", "fields: "),
        ("/kernel/ipv4?peer=10.0.0.1", "unknown parameter"),
        ("/kernel/ipv4/route/::1", "ask /kernel/ipv6/route/"),
        ("/kernel/ipv4/diff?table=all", "one table"),
        (
            "/show?cmd=show+ip+route+table+5&table=6",
            "the command has another",
        ),
        (
            "/show?cmd=show+ip+route&best=true",
            "best: it does not apply",
        ),
        (
            "/show?cmd=show+bgp+ipv4&table=5",
            "table: it does not apply",
        ),
    ] {
        let (status, body) = daemon.get(path);
        assert_eq!(status, 400, "{path}");
        assert_contains(&body, cause);
    }
}

#[test]
fn groups_are_those_of_the_lines() {
    use std::collections::{BTreeMap, BTreeSet};
    let (daemon, address) = listening(&[]);
    let _zebra = zebra(&address, "127.0.0.1", &[recording()]);
    wait_for_state(&daemon, "synced");
    let rows = |query| {
        crate::support::daemon::lines(
            &mut daemon.request(&format!("/kernel/ipv4?table=all&{query}")),
        )
    };
    let key = |line: &Value| format!("{} {}", line["table"], line["protocol"]);
    let mut expected = BTreeMap::<String, Vec<String>>::new();
    for line in rows("format=ndjson") {
        expected
            .entry(key(&line))
            .or_default()
            .push(line["prefix"].to_string());
    }
    let counts = |prefixes: &Vec<String>| {
        format!("{} {}", BTreeSet::from_iter(prefixes).len(), prefixes.len())
    };
    let expected = BTreeMap::from_iter(
        expected
            .iter()
            .map(|(key, prefixes)| (key.clone(), counts(prefixes))),
    );
    let groups = rows("group-by=table,protocol");
    let found = groups
        .iter()
        .map(|line| (key(line), format!("{} {}", line["prefixes"], line["paths"])));
    assert!(expected.len() > 1, "{expected:?}");
    assert_eq!(BTreeMap::from_iter(found), expected);
    assert_eq!(
        daemon.get("/kernel/ipv4?table=all&group-by=protocol").0,
        400
    );
}

#[test]
fn a_page_has_each_of_its_prefixes_in_all_tables() {
    let (daemon, address) = listening(&[]);
    let in_table = |table, n| {
        fpm(route(
            24,
            &nth_prefix(n),
            186,
            &[number(15, table), number(4, 2)],
        ))
    };
    let routes = [(100, 2), (200, 3), (300, 1400)]
        .map(|(table, step)| (0..3000).step_by(step).map(move |n| in_table(table, n)));
    let _zebra = zebra(
        &address,
        "127.0.0.1",
        &Vec::from_iter(routes.into_iter().flatten()),
    );
    wait_for_state(&daemon, "synced");
    let query = "/kernel/ipv4?table=all&format=ndjson&fields=prefix,table";
    let mut next = Some(format!("{query}&limit=500"));
    let mut pages = Vec::new();
    while let Some(path) = next.take() {
        let mut response = daemon.request(&path);
        next = next_page(&path, &response);
        pages.push(lines(&mut response));
    }
    let prefixes = |page: &Vec<Value>| {
        std::collections::BTreeSet::from_iter(page.iter().map(|line| line["prefix"].to_string()))
            .len()
    };
    assert_eq!(Vec::from_iter(pages.iter().map(prefixes)), [500; 4]);
    let mut paged = pages.concat();
    paged.sort_by_key(|line| line["table"].as_u64());
    assert_eq!(paged, lines(&mut daemon.request(query)));
}
