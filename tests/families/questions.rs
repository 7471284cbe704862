//! Filters, pages, counts and changes, on the table of FRR's recorded replies.

use serde_json::json;

use super::{KEYWORDS, rows};
use crate::support::bgp::*;
use crate::support::daemon::{Daemon, agent, lines, next_page};
use crate::support::labeled::*;
use crate::support::wire::{attr, bgp4mp};
use crate::support::{assert_contains, eventually, file_with, fixture, ribstream};

#[test]
fn each_question_has_one_request() {
    let daemon = Daemon::families(&[]);
    let cases: [(&str, &[&str]); 10] = [
        (
            "ipv6-vpn?next-hop=192.0.2.21&fields=prefix",
            &["2001:db8:2::/48"],
        ),
        (
            "ipv4-vpn/route/10.1.2.3?best&fields=rd,prefix,labels",
            &[
                "65000:1,10.1.0.0/16,101",
                "192.0.2.21:2,0.0.0.0/0,3",
                "4200000000:7,10.1.2.0/24,1048575",
            ],
        ),
        (
            "ipv4-vpn?route-target=65000:1&best&fields=prefix",
            &["10.0.0.0/8", "10.1.0.0/16", "0.0.0.0/0", "10.9.0.0/16"],
        ),
        ("ipv4-vpn?route-target=65000:9&fields=prefix", &[]),
        (
            "ipv4-vpn?rd=4200000000:7&fields=srv6Sid,labels",
            &[",1048575", "2001:db8:a:0:100::,4096"],
        ),
        (
            "ipv4-labeled?prefix=20.0.1.0/24&fields=labels",
            &["500 501"],
        ),
        (
            "evpn?route-type=3&vni=100&best&fields=ip",
            &["192.0.2.21", "192.0.2.22"],
        ),
        (
            "evpn?mac=0200.0000.0A03&fields=best,macSequence,esi,vni",
            &[
                "true,2,,112",
                "false,1,,111",
                "false,,00:11:22:33:44:55:66:77:88:99,113",
            ],
        ),
        (
            "evpn?vni=5000&route-type=macip&best&fields=mac,ip,labels",
            &["02:00:00:00:0a:01,10.1.0.1,100 5000"],
        ),
        (
            "evpn/route/10.1.0.1?best&fields=routeType,ip",
            &["2,10.1.0.1", "5,10.1.0.0/24"],
        ),
    ];
    for (request, expected) in cases {
        assert_eq!(
            rows(&daemon, &format!("/bgp/{request}")),
            expected,
            "{request}"
        );
    }
    assert_eq!(
        daemon.json("/bgp/evpn?vni=5000&route-type=5&count")["paths"],
        4
    );
}

#[test]
fn a_host_is_where_its_highest_sequence_says_whatever_the_distinguisher() {
    let daemon = Daemon::families(&[]);
    let vteps = |target: &str| {
        let places = daemon.json(&format!("/bgp/evpn/locate/{target}"))["locations"].take();
        places
            .as_array()
            .unwrap()
            .iter()
            .map(|place| place["vtep"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(vteps("02:00:00:00:0a:01"), ["192.0.2.22"]);
    assert_eq!(
        vteps("10.1.0.1"),
        ["192.0.2.22"],
        "only the route of its MAC has moved yet"
    );
    assert_eq!(vteps("10.77.0.1"), [""; 0]);
    assert_eq!(vteps("10.1.0.2"), ["192.0.2.21"]);
    assert_eq!(
        vteps("02:00:00:00:0a:04"),
        ["192.0.2.22"],
        "it is sticky there"
    );
    assert_eq!(vteps("02:00:00:00:0a:01?vni=7"), [""; 0]);
    assert_contains(
        &daemon
            .vty()
            .ask("show bgp l2vpn evpn locate 02:00:00:00:0a:01")
            .1,
        "192.0.2.22:2",
    );
}

#[test]
fn with_mpls_the_routes_that_share_a_target_compete() {
    let target = |number| [0, 2, 0, 1, 0, 0, 0, number];
    let old = EVPN.announce_with(&mac(1, 7, 0, 16 << 4), &attr(0xc0, 16, &target(100)));
    let communities = [target(1), target(100), [6, 0, 0, 0, 0, 0, 0, 1]].concat();
    let new = EVPN.announce_with(&mac(2, 7, 0, 17 << 4), &attr(0xc0, 16, &communities));
    let (_file, path) = file_with(&[bgp4mp(4, 0, &old), bgp4mp(4, 0, &new)].concat());
    let places =
        Daemon::start(&["--mrt", &path]).json("/bgp/evpn/locate/02:00:00:00:00:07")["locations"]
            .take();
    assert_eq!((&places[0]["rd"], places.get(1)), (&json!("65000:2"), None));
}

#[test]
fn a_flag_of_evpn_needs_no_command() {
    let table = fixture("frr-families/table.mrt");
    let ended = ribstream(&[
        "show", "--mrt", &table, "--vni", "200", "--format", "csv", "--fields", "ip",
    ]);
    assert_eq!(ended.stdout, "ip\r\n2001:db8::23\r\n", "{}", ended.stderr);
}

#[test]
fn a_family_that_is_lost_or_that_no_session_has_is_told() {
    let (daemon, address) = Daemon::speaker(&["--mrt", &fixture("frr/edge.mrt")]);
    let mut session = Link::connect(&address, "127.0.0.2");
    session.send(&[
        open(64_501, "10.0.0.1", &EVPN.offer()),
        keepalive(),
        EVPN.announce(&[2, 64, 0]),
        end_of_rib(),
    ]);
    let gap = eventually("the gap", || {
        daemon.json("/bgp/views")["views"][0]["gaps"]["evpn"]
            .as_str()
            .filter(|gap| gap.contains("ignored"))
            .map(String::from)
    });
    assert_contains(&gap, "127.0.0.2");
    daemon.wait_until_synced();
    assert_eq!(
        daemon.metric("view_family_gap{view=\"default\",afi=\"evpn\""),
        1.0
    );
    assert_contains(
        &daemon.get("/bgp/ipv4-vpn").1,
        "no session has the family VPNv4",
    );
}

#[test]
fn pages_add_up_to_the_table_and_counts_agree() {
    let daemon = Daemon::families(&[]);
    for family in KEYWORDS {
        let all = lines(&mut daemon.request(&format!("/bgp/{family}?format=ndjson")));
        let (mut paged, mut next) = (
            Vec::new(),
            Some(format!("/bgp/{family}?format=ndjson&limit=1")),
        );
        while let Some(path) = next {
            let mut response = daemon.request(&path);
            next = next_page(&path, &response);
            paged.extend(lines(&mut response));
        }
        assert!(all.len() > 1 && paged == all, "{family}");
        assert_eq!(
            daemon.json(&format!("/bgp/{family}?count"))["paths"],
            all.len()
        );
        assert_eq!(
            daemon.json("/bgp/views")["views"][0]["paths"][family],
            all.len()
        );
        assert_eq!(
            daemon.metric(&format!("paths{{view=\"default\",afi=\"{family}\"")),
            all.len() as f64
        );
    }
}

#[test]
fn a_bulk_lookup_answers_in_each_distinguisher() {
    let daemon = Daemon::families(&[]);
    let url = daemon.url("/bgp/ipv4-vpn/lookup?fields=rd&best&route-target=4200000000:7");
    let answers = lines(&mut agent().post(url).send("10.1.2.3\n10.5.0.1\n").unwrap());
    assert_eq!(
        (&answers[0]["rd"], answers.len(), answers[1].get("rd")),
        (&json!("4200000000:7"), 2, None)
    );
}

#[test]
fn a_question_without_a_meaning_is_refused() {
    let daemon = Daemon::families(&[]);
    for (request, cause) in [
        ("/bgp/ipv4?rd=65000:1", "applies only to"),
        ("/bgp/ipv4-vpn?vni=1", "applies only to evpn"),
        ("/bgp/ipv4-vpn?rd=65000", "65000:1"),
        ("/bgp/ipv4-vpn?rd=70000:70000", "65000:1"),
        ("/bgp/ipv4-vpn?after=10.0.0.0/8", "after its distinguisher"),
        ("/bgp/ipv4-vpn?rpki=valid", "only unicast"),
        ("/bgp/ipv4-vpn/route/::1", "/bgp/ipv6-vpn/route/"),
        ("/bgp/evpn?mac=02:00", "a MAC"),
        ("/bgp/evpn?vni=16777216", "16777215"),
        ("/bgp/evpn?route-type=6", "from 1 to 5"),
        ("/bgp/evpn/locate/there", "neither a MAC nor"),
        (
            "/bgp/evpn/changes?follow&prefix=10.0.0.1&match=longest",
            "use shorter",
        ),
    ] {
        let (status, body) = daemon.get(request);
        assert_eq!(status, 400, "{request}: {body}");
        assert_contains(&body, cause);
    }
    assert_eq!(daemon.get("/kernel/evpn").0, 404);
}

#[test]
fn the_change_feed_tells_of_a_new_label_and_of_a_lost_peer() {
    let (daemon, address) = Daemon::speaker(&[]);
    let mut session = Link::connect(&address, "127.0.0.2");
    session.send(&[open(64_501, "10.0.0.1", &VPN4.offer()), keepalive()]);
    session.send(&[VPN4.announce(&[vpn(1, "10.0.0.0/8", 16), vpn(2, "10.0.0.0/8", 17)].concat())]);
    session.send(&[VPN4.withdraw(&[]), end_of_rib()]);
    daemon.wait_until_synced();
    let mut follower =
        crate::support::follower::Follower::of(&daemon, "ipv4-vpn", "rd=65000:2&fields=rd,labels");

    session.send(&[VPN4.announce(&[vpn(1, "10.0.0.0/8", 26), vpn(2, "10.0.0.0/8", 27)].concat())]);
    assert_eq!(
        follower.next_change(),
        json!({"op": "announce", "rd": "65000:2", "labels": [27]})
    );
    drop(session);
    assert_eq!(
        follower.next_change(),
        json!({"op": "withdraw", "rd": "65000:2", "labels": [27]})
    );
}

#[test]
fn csv_of_all_families_has_every_path() {
    let daemon = Daemon::families(&[]);
    let all = |format: &str| {
        daemon
            .get(&format!("/show?cmd=show+bgp+all&format={format}"))
            .1
    };
    let csv = regex::Regex::new(r#""[^"]*""#)
        .unwrap()
        .replace_all(&all("csv"), "quoted")
        .into_owned();
    let mut table = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let heading = table.next().unwrap();
    let cells = |row: Vec<&str>| {
        assert_eq!(row.len(), heading.len(), "{row:?}");
        ["rd", "prefix"]
            .map(|name| row[heading.iter().position(|&column| column == name).unwrap()].to_owned())
    };
    let keys = |line: &str| {
        let path: serde_json::Value = serde_json::from_str(line).unwrap();
        ["rd", "prefix"].map(|name| path[name].as_str().unwrap_or_default().to_owned())
    };
    let expected: Vec<_> = all("ndjson").lines().map(keys).collect();
    assert!(
        expected.iter().any(|[rd, _]| rd.is_empty())
            && expected.iter().any(|[rd, _]| !rd.is_empty())
    );
    assert_eq!(table.map(cells).collect::<Vec<_>>(), expected);
}
