//! Replies that skip tiles, or that several cores make, held against what the table was made from.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::daemon::{Daemon, lines};
use crate::support::wire::{attr, basic, nth_prefix, peer_index, rib, words};
use crate::support::{file_with, ribstream};

const PREFIXES: u32 = 50_000;
const PEERS: u16 = 3;

struct Route {
    network: u32,
    peer: u16,
    asns: Vec<u32>,
    community: u32,
}

/// The last peer has few routes, and now and then one has a foreign origin.
fn routes() -> Vec<Route> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut routes = Vec::new();
    for network in 0..PREFIXES {
        for peer in (0..PEERS).filter(|&peer| peer < 2 || network % 997 == 0) {
            let origin = match rng.u16(..2000) {
                0 => 666,
                _ => 100_000 + network / 5,
            };
            let mut asns = vec![64_501 + u32::from(peer), rng.u32(1..4)];
            asns.extend(vec![origin; rng.usize(1..4)]);
            let community = 1 << 16 | rng.u32(..5);
            routes.push(Route {
                network,
                peer,
                asns,
                community,
            });
        }
    }
    routes
}

fn mrt(routes: &[Route]) -> Vec<u8> {
    let mut bytes = peer_index(&[64_501, 64_502, 64_503]);
    for siblings in routes.chunk_by(|a, b| a.network == b.network) {
        let entry = |route: &Route| {
            let communities = attr(0xc0, 8, &words(&[route.community]));
            (route.peer, [basic(&route.asns), communities].concat())
        };
        let entries = Vec::from_iter(siblings.iter().map(entry));
        bytes.extend(rib(&nth_prefix(siblings[0].network), &entries));
    }
    bytes
}

#[test]
fn counts_and_searches_find_every_path_once() {
    let routes = routes();
    let (_file, path) = file_with(&mrt(&routes));
    let daemon = Daemon::start(&["--mrt", &path]);
    type Holds = fn(&Route) -> bool;
    let cases: [(&str, Holds); 7] = [
        ("origin-as=666", |route| route.asns[2] == 666),
        ("origin-as=!666", |route| route.asns[2] != 666),
        ("origin-as=666,104000", |route| {
            [666, 104_000].contains(&route.asns[2])
        }),
        ("origin-as=7", |_| false),
        ("peer=192.0.2.3", |route| route.peer == 2),
        ("community=1:3", |route| route.community == 1 << 16 | 3),
        ("as-path=_([0-9]%2B)_%5C2_%5C2$", |route| {
            route.asns.len() == 5
        }),
    ];
    for (filter, holds) in cases {
        let mut networks = Vec::from_iter(routes.iter().filter(|r| holds(r)).map(|r| r.network));
        let expected = Vec::from_iter(networks.iter().map(|&network| nth_prefix(network)));
        let listed = format!("/bgp/ipv4?{filter}&format=ndjson&fields=prefix");
        let listed = lines(&mut daemon.request(&listed));
        assert!(
            listed.iter().map(|line| &line["prefix"]).eq(&expected),
            "{filter}"
        );
        networks.dedup();
        let count = daemon.json(&format!("/bgp/ipv4?{filter}&count=true"));
        assert_eq!(
            json!([count["prefixes"], count["paths"]]),
            json!([networks.len(), expected.len()]),
            "{filter}"
        );
    }
}

#[test]
fn the_largest_of_too_many_groups_are_those_of_one_pass() {
    let routes = routes();
    let (_file, path) = file_with(&mrt(&routes));
    let groups = |most: &str| {
        let daemon = Daemon::start(&["--mrt", &path, "--max-groups", most]);
        // Only the first has one group that stands out, which a survey finds.
        let questions = [
            "originAs&limit=1",
            "asPath&limit=20",
            "originAs,peer&limit=2000",
        ];
        questions.map(|asked| lines(&mut daemon.request(&format!("/bgp/ipv4?group-by={asked}"))))
    };
    let in_passes = groups("5000");
    assert_eq!(in_passes, groups("1000000"));
    assert_eq!(in_passes[0][0]["originAs"], 666);

    let mut counts = BTreeMap::new();
    for route in &routes {
        *counts.entry(&route.asns).or_insert(0) += 1;
    }
    let mut counts = Vec::from_iter(counts.into_values());
    counts.sort_by(|a, b| b.cmp(a));
    let found = Value::from_iter(in_passes[1].iter().map(|line| line["paths"].clone()));
    assert_eq!(found, json!(counts[..20]));
}

#[test]
fn include_gives_the_matching_lines_of_the_whole_reply() {
    let (_file, path) = file_with(&mrt(&routes()));
    let daemon = Daemon::start(&["--mrt", &path]);
    let mut vty = daemon.vty();
    for command in [
        "show bgp ipv4",
        "show bgp ipv4 detail",
        "show bgp ipv4 json",
    ] {
        let whole = vty.ask(command).1;
        let expected = Vec::from_iter(whole.lines().filter(|line| line.contains(" 666")));
        let found = vty.ask(&format!("{command} | include [ ]666")).1;
        assert!(expected.len() > 20, "{command}");
        assert!(found.lines().eq(expected), "{command}");
    }
}

#[test]
fn a_lookup_in_a_file_is_that_of_a_daemon_with_all_of_it() {
    let covering = rib("20.0.0.0/7", &[(1, basic(&[64_502, 9]))]);
    let (_file, path) = file_with(&[mrt(&routes()[..3000]), covering].concat());
    let daemon = Daemon::start(&["--mrt", &path]);
    let targets = [
        ("20.0.7.9", true),
        ("20.0.7.0/24", true),
        ("21.0.0.1", true),
        ("21.0.0.0/8", false),
        ("99.0.0.1", false),
    ];
    for (target, is_found) in targets {
        let paths = |source: [&str; 2]| {
            let command = format!("bgp ipv4 {target} json");
            let shown = ribstream(&["show", source[0], source[1], &command]);
            let mut paths = serde_json::from_str::<Value>(&shown.stdout).unwrap()["paths"].take();
            // An age moves on between the two.
            for path in paths.as_array_mut().into_iter().flatten() {
                path["lastUpdateStr"].take();
            }
            paths
        };
        let in_file = paths(["--mrt", &path]);
        assert_eq!(in_file.is_array(), is_found, "{target}");
        assert_eq!(in_file, paths(["--http", &daemon.address]), "{target}");
    }
}
