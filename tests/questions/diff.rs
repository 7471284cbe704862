//! Diffs, held against two dumps.

use std::collections::BTreeMap;
use std::io::Read;

use rib::Time;
use serde_json::{Value, json};

use super::{assert_refused, rows};
use crate::support::bgp::*;
use crate::support::daemon::{Daemon, lines, next_page};
use crate::support::wire::{basic, dump, peer_index, rib};
use crate::support::world::{World, filter, prefix_of};
use crate::support::{assert_contains, file_with, fixture, ribstream};

/// The lines of a diff between two dumps.
fn compared(dumps: [&[Value]; 2], fields: &[&str]) -> Vec<Value> {
    let mut firsts = BTreeMap::<_, [Option<&Value>; 2]>::new();
    for (side, dump) in dumps.into_iter().enumerate() {
        dump.iter()
            .for_each(|row| _ = firsts.entry(prefix_of(row)).or_default()[side].get_or_insert(row));
    }
    let shown = |row: &Value| {
        Value::from_iter(
            ["peer"]
                .iter()
                .chain(fields)
                .map(|&name| (name, row[name].clone())),
        )
    };
    let line = |(prefix, sides): (rib::Prefix, [Option<&Value>; 2])| {
        let op = match sides {
            [Some(here), Some(there)] if fields.iter().all(|&name| here[name] == there[name]) => {
                return None;
            }
            [Some(_), Some(_)] => "different",
            [Some(_), None] => "only-here",
            _ => "only-there",
        };
        Some(
            json!({"op": op, "prefix": prefix.to_string(), "here": sides[0].map(shown), "there": sides[1].map(shown)}),
        )
    };
    firsts.into_iter().filter_map(line).collect()
}

fn pages(daemon: &Daemon, first: String) -> Vec<Value> {
    let (mut next, mut joined) = (Some(first), Vec::new());
    while let Some(path) = next {
        let mut page = daemon.request(&path);
        next = next_page(&path, &page);
        let lines = lines(&mut page);
        assert!(!lines.is_empty() || joined.is_empty());
        joined.extend(lines);
    }
    joined
}

#[test]
fn a_diff_of_peers_views_or_times_equals_that_of_two_dumps() {
    let archive = tempfile::tempdir().unwrap();
    let mut world = World::with_flags(5, true, &["--archive", archive.path().to_str().unwrap()]);
    let views = world.daemon.json("/bgp/views")["views"].take();
    let loc_rib = views
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|view| view["name"].as_str())
        .find(|name| name.contains("loc-rib"));
    let (in_loc_rib, mut found) = (format!("view={}", loc_rib.unwrap()), 0);
    for round in 0..150 {
        let at = format!("at={}", Time::from(std::time::SystemTime::now()));
        world.churn(20);
        let (query, _) = filter(&mut world.rng);
        let (here, there) = [
            ("&peer=192.0.2.1", "peer=192.0.2.2"),
            ("", &in_loc_rib),
            ("", &at),
        ][round % 3];
        if !here.is_empty() && query.contains("&peer") {
            continue;
        }
        let fields = [
            &["asPath"][..],
            &["med", "communities"],
            &["originAs"],
            &["best"],
        ][world.rng.usize(..4)];
        let named = format!("&fields={}", fields.join(","));
        let path = format!("/bgp/ipv4/diff?against-{there}{here}{query}{named}");
        let (dumps, lines, paged, totals, some) =
            world.at_one_version(|World { daemon, .. }| {
                (
                    [here.into(), format!("&{there}")]
                        .map(|side: String| world.dump(&format!("{side}{query}"))),
                    rows(daemon, &path),
                    pages(daemon, format!("{path}&limit=17")),
                    daemon.json(&format!("{path}&count=true")),
                    rows(daemon, &format!("{path}&op=only-here,different")),
                )
            });
        let expected = compared([&dumps[0], &dumps[1]], fields);
        assert_eq!((&lines, &paged), (&expected, &expected), "{path}");
        let count = |op: &str| expected.iter().filter(|line| line["op"] == op).count();
        assert_eq!(
            totals,
            json!({"onlyHere": count("only-here"), "onlyThere": count("only-there"), "different": count("different")})
        );
        assert!(
            some.iter()
                .eq(expected.iter().filter(|line| line["op"] != "only-there")),
            "{path}"
        );
        found += expected.len();
    }
    assert!(found > 1000, "{found}");
}

#[test]
fn a_stalled_diff_shows_one_instant_although_both_peers_leave() {
    const PREFIXES: usize = 200_000;
    let (daemon, address) = Daemon::speaker(&[]);
    let prefixes: Vec<String> = (0..PREFIXES)
        .map(|n| format!("{}.{}.{}.0/24", 20 + (n >> 16), n >> 8 & 255, n & 255))
        .collect();
    let sessions = [2, 3].map(|number| {
        let mut session = Link::session(&address, &format!("127.0.0.{number}"), number);
        session.send(&Vec::from_iter(
            prefixes
                .chunks(500)
                .map(|some| announce(&some.join(" "), &[number, 9])),
        ));
        session
    });
    daemon.wait_for_paths(2 * PREFIXES as u64);
    let mut reply = daemon
        .request("/bgp/ipv4/diff?peer=127.0.0.2&against-peer=127.0.0.3&fields=asPath,nextHop");
    let (mut body, mut text) = (reply.body_mut().as_reader(), vec![0; 100]);
    body.read_exact(&mut text).unwrap();
    drop(sessions);
    daemon.wait_for_paths(0);
    body.read_to_end(&mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let is_whole = |(line, prefix): (&str, &String)| {
        line.starts_with(&format!("{{\"op\":\"different\",\"prefix\":\"{prefix}\""))
            && line.contains("\"2 9\"")
            && line.contains("\"3 9\"")
    };
    assert!(text.lines().count() == PREFIXES && text.lines().zip(&prefixes).all(is_whole));
}

#[test]
fn before_and_after_policy_are_two_views_and_a_doubtful_side_is_named() {
    let mut daemon = Daemon::start(&["--bmp-listen", "0"]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[
        initiation("r1"),
        PRE_POLICY.up(),
        PRE_POLICY.routes(announce("20.0.0.0/8 21.0.0.0/8 22.0.0.0/8", &[1])),
        POST_POLICY.routes(announce("20.0.0.0/8", &[1])),
        POST_POLICY.routes(announce("21.0.0.0/8", &[1, 1])),
    ]);
    daemon.wait_for_paths(2);
    let mut reply = daemon.request(
        "/bgp/ipv4/diff?view=r1/pre-policy&against-view=r1/post-policy&format=csv&fields=asPath",
    );
    assert_eq!(
        reply.body_mut().read_to_string().unwrap(),
        "op,prefix,herePeer,hereAsPath,therePeer,thereAsPath\r\ndifferent,21.0.0.0/8,192.0.2.1,1,192.0.2.1,1 1\r\n\
         only-here,22.0.0.0/8,192.0.2.1,1,,\r\n"
    );
    drop(router);
    crate::support::eventually("stale paths", || {
        (daemon.metric("peer_stale_paths") > 0.0).then_some(())
    });
    let shown = ribstream(&[
        "show",
        "--http",
        &daemon.address,
        "--against-view",
        "r1/pre-policy",
        "--count",
    ]);
    assert_eq!(
        shown.stdout,
        "{\"onlyHere\":0,\"onlyThere\":1,\"different\":1}\n"
    );
    assert_contains(&shown.stderr, "the view is stale: here: ");
}

#[test]
fn two_files_are_compared_with_the_exit_status_of_diff() {
    let table = |routes: &[(&str, &[u32])]| {
        let records = routes
            .iter()
            .map(|&(prefix, path)| rib(prefix, &[(0, basic(path))]));
        file_with(
            &[peer_index(&[1])]
                .into_iter()
                .chain(records)
                .flatten()
                .collect::<Vec<_>>(),
        )
    };
    let (_a, a) = table(&[
        ("20.0.0.0/8", &[1, 2]),
        ("21.0.0.0/8", &[1, 2]),
        ("22.0.0.0/8", &[1, 2]),
    ]);
    let (_b, b) = table(&[
        ("21.0.0.0/8", &[1, 2]),
        ("22.0.0.0/8", &[1, 3]),
        ("23.0.0.0/8", &[1]),
    ]);
    let diff = |args: &[&str]| {
        let ended = ribstream(&[&["diff"], args].concat());
        (ended.code, ended.stdout)
    };
    let expected = "< 20.0.0.0/8 from 192.0.2.1; asPath 1 2\n< 22.0.0.0/8 from 192.0.2.1; asPath 1 2\n\
                    > 22.0.0.0/8 from 192.0.2.1; asPath 1 3\n> 23.0.0.0/8 from 192.0.2.1; asPath 1\n";
    assert_eq!(diff(&[&a, &b]), (1, expected.into()));
    assert_eq!(
        diff(&[&a, &b, "--count"]),
        (
            1,
            "{\"onlyHere\":1,\"onlyThere\":1,\"different\":1}\n".into()
        )
    );
    assert_eq!(diff(&[&a, &b, "--family", "all"]), (1, expected.into()));
    assert_eq!(diff(&[&a, &a]), (0, String::new()));
    assert_eq!(
        diff(&[&a, &b, "--fields", "nextHop", "--op", "different"]),
        (0, String::new())
    );
    let (_cut, cut) = file_with(&dump(9)[..200]);
    let troubles: [&[&str]; 5] = [
        &[&cut, &cut],
        &[&a, "absent"],
        &[&a, &a, "--peer", "192.0.2.9"],
        &[&a, &a, "--med", "x"],
        &[&a],
    ];
    for args in troubles {
        assert_eq!(diff(args), (2, String::new()), "{args:?}");
    }
    let (code, csv) = diff(&[
        &a,
        &fixture("frr-families/table.mrt"),
        "--format",
        "csv",
        "--fields",
        "labels",
    ]);
    assert_eq!(code, 1);
    assert_contains(&csv, "\r\nonly-there,ipv4-vpn,10.1.0.0/16,65000:1,,,");
}

#[test]
fn a_diff_without_meaning_is_refused() {
    let daemon = Daemon::edge();
    assert_refused(
        &daemon,
        "/bgp/ipv4/diff",
        &[
            ("peer=127.1.0.1", "name the other side"),
            ("against-med=x", "against-med: "),
            ("against-view=default&fields=router", "nothing about a path"),
            (
                "against-view=default&format=mrt",
                "ndjson, csv, text, parquet",
            ),
            (
                "against-view=default&count=true&op=different",
                "three totals",
            ),
            ("against-view=default&group-by=time:5m", "is not accepted"),
            ("against-at=-1h", "--archive"),
            ("against-view=default&fields=rpki", "no ROAs"),
        ],
    );
    assert_refused(
        &daemon,
        "/show",
        &[
            (
                "cmd=show+bgp+summary&against-view=default",
                "plain lists of routes",
            ),
            ("cmd=show+bgp&op=different", "does not apply"),
        ],
    );
    for query in [
        "against-peer=192.0.2.99",
        "peer=192.0.2.99&against-peer=127.1.0.1",
        "against-view=r9",
    ] {
        assert_eq!(
            daemon.get(&format!("/bgp/ipv4/diff?{query}")).0,
            404,
            "{query}"
        );
    }
}

#[test]
fn a_policy_is_compared_path_by_path_and_two_peers_by_origin() {
    use crate::support::wire::{attr, nlri, update, words};
    let with = |code, value| {
        update(
            &[],
            &[basic(&[1, 7]), attr(0x80, code, &words(&[value]))].concat(),
            &nlri("21.0.0.0/8"),
        )
    };
    let mut daemon = Daemon::start(&["--bmp-listen", "0"]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    let second = Monitored {
        number: 2,
        ..PRE_POLICY
    };
    router.send(&[
        initiation("r1"),
        PRE_POLICY.up(),
        second.up(),
        PRE_POLICY.routes(announce("20.0.0.0/8 21.0.0.0/8", &[1, 7])),
        second.routes(announce("20.0.0.0/8", &[2, 3, 7])),
        second.routes(announce("21.0.0.0/8", &[2, 3, 8])),
        POST_POLICY.routes(announce("20.0.0.0/8", &[1, 7])),
        POST_POLICY.routes(with(4, 50)),
    ]);
    crate::support::eventually("all paths", || {
        daemon
            .get("/bgp/ipv4?view=r1/post-policy&med=50&format=ndjson")
            .1
            .contains("21.0")
            .then_some(())
    });
    assert_eq!(
        daemon
            .get("/bgp/ipv4/diff?view=r1/pre-policy&against-view=r1/post-policy&format=text")
            .1,
        "< 20.0.0.0/8 from 192.0.2.2; asPath 2 3 7\n\
         < 21.0.0.0/8 from 192.0.2.1; asPath 1 7; med none\n\
         > 21.0.0.0/8 from 192.0.2.1; asPath 1 7; med 50\n\
         < 21.0.0.0/8 from 192.0.2.2; asPath 2 3 8\n"
    );
    let of_peers = rows(
        &daemon,
        "/bgp/ipv4/diff?view=r1/pre-policy&peer=192.0.2.1&against-peer=192.0.2.2",
    );
    let side = |peer, path, origin| json!({"peer": peer, "asPath": path, "originAs": origin});
    let (here, there) = (side("192.0.2.1", "1 7", 7), side("192.0.2.2", "2 3 8", 8));
    assert_eq!(
        of_peers,
        [json!({"op": "different", "prefix": "21.0.0.0/8", "here": here, "there": there})]
    );
}
