//! Questions about several routers at once, held against what each router shows alone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{assert_refused, rows};
use crate::support::bgp::*;
use crate::support::daemon::{Daemon, header, lines, next_page};
use crate::support::wire::{basic, ip, mp_reach, nlri, update};
use crate::support::{assert_contains, eventually};

const ROUTERS: [&str; 3] = ["core", "edge1", "edge2"];

fn from(number: u8, table: Monitored) -> Monitored {
    Monitored { number, ..table }
}

/// Each edge has a transit, AS 64501 or 64502, and the core has copies of both. Each router has a route of its own.
pub fn network(flags: &[&str]) -> (Daemon, Vec<Link>) {
    let mut daemon = Daemon::start(&[&["--bmp-listen", "127.0.0.1:0"], flags].concat());
    let address = daemon.listener("BMP");
    let first = announce("20.0.0.0/8 21.0.0.0/8 22.0.0.0/8", &[64_501, 7]);
    let second = announce("21.0.0.0/8 23.0.0.0/8", &[64_502, 8, 7]);
    let ipv6 = [
        basic(&[64_501, 7]),
        mp_reach(2, 1, &ip("2001:db8::1"), &nlri("2001:db8::/32")),
    ]
    .concat();
    let heard = [
        vec![(1, first.clone()), (2, second.clone())],
        vec![(1, first), (1, update(&[], &ipv6, &[]))],
        vec![(2, second)],
    ];
    let mut links = Vec::new();
    for (place, (name, updates)) in ROUTERS.into_iter().zip(heard).enumerate() {
        let mut link = Link::connect(&address, &format!("127.0.0.{}", place + 1));
        link.send(&[
            initiation(name),
            LOC_RIB.up(),
            LOC_RIB.routes(announce(&format!("3{place}.0.0.0/8"), &[])),
        ]);
        for number in BTreeSet::from_iter(updates.iter().map(|&(number, _)| number)) {
            link.send(&[from(number, POST_POLICY).up()]);
        }
        for (number, update) in updates {
            link.send(&[from(number, POST_POLICY).routes(update)]);
        }
        links.push(link);
    }
    eventually("all paths", || {
        let (status, body) = daemon.get("/bgp/all?view=routers");
        (status == 200 && body.lines().count() == 14).then_some(())
    });
    (daemon, links)
}

fn column(lines: &[Value], name: &str) -> Vec<String> {
    lines
        .iter()
        .map(|line| line[name].as_str().unwrap_or("-").into())
        .collect()
}

#[test]
fn routers_lists_and_patterns_show_each_view_as_its_own_name_does() {
    let (daemon, _links) = network(&[]);
    let dump = |view: &str| {
        rows(
            &daemon,
            &format!("/bgp/all?view={view}&fields=view,router,family,prefix,peer,best"),
        )
    };
    let cases: [(&str, &[&str]); 6] = [
        ("routers", &ROUTERS),
        ("*", &ROUTERS),
        ("edge*", &["edge1", "edge2"]),
        ("edge2,core,edge?", &["edge2", "core", "edge1"]),
        (
            "*/loc-rib",
            &["core/loc-rib", "edge1/loc-rib", "edge2/loc-rib"],
        ),
        ("e*/default", &["edge1", "edge2"]),
    ];
    for (choice, views) in cases {
        assert_eq!(
            dump(choice),
            Vec::from_iter(views.iter().flat_map(|view| dump(view))),
            "{choice}"
        );
    }
    let usual = rows(&daemon, "/bgp/all?view=routers&prefix=2001:db8::/32");
    assert_eq!(
        json!([usual[0]["view"], usual[0]["router"], usual[0]["family"]]),
        json!(["edge1", "edge1", "ipv6"])
    );
    for choice in ["edge1,edge9", "leaf*", "edge1,"] {
        assert_eq!(
            daemon.get(&format!("/bgp/ipv4?view={choice}")).0,
            404,
            "{choice}"
        );
    }
    assert_eq!(Daemon::edge().get("/bgp/ipv4?view=routers").0, 409);
    assert_refused(
        &daemon,
        "/bgp/ipv4",
        &[
            ("view=routers&format=mrt", "of one view"),
            ("view=routers&limit=1", "pages"),
            ("view=core,all", "in no list"),
        ],
    );
    assert_refused(
        &daemon,
        "/bgp/all",
        &[
            ("view=routers&format=json", "ndjson"),
            ("view=core&limit=1", "one family"),
        ],
    );
}

#[test]
fn a_prefix_counts_once_across_routers() {
    let (daemon, _links) = network(&[]);
    for dimensions in [
        &["neighborAs"][..],
        &["router"],
        &["family", "originAs"],
        &["peer", "view"],
        &["best"],
    ] {
        let named = dimensions.join(",");
        let mut expected = BTreeMap::<String, (BTreeSet<String>, u64)>::new();
        let key = |line: &Value| {
            Value::from_iter(dimensions.iter().map(|&name| line[name].clone())).to_string()
        };
        for line in rows(
            &daemon,
            &format!("/bgp/all?view=routers&fields=prefix,{named}"),
        ) {
            let (prefixes, paths) = expected.entry(key(&line)).or_default();
            prefixes.insert(line["prefix"].to_string());
            *paths += 1;
        }
        let expected = expected
            .into_iter()
            .map(|(key, (prefixes, paths))| (key, json!([prefixes.len(), paths])));
        let groups = rows(&daemon, &format!("/bgp/all?view=routers&group-by={named}"));
        let found = groups
            .iter()
            .map(|line| (key(line), json!([line["prefixes"], line["paths"]])));
        assert_eq!(
            BTreeMap::from_iter(found),
            BTreeMap::from_iter(expected),
            "{named}"
        );
    }
}

#[test]
fn a_count_and_a_lookup_tell_which_routers_lack_a_prefix() {
    let (daemon, _links) = network(&[]);
    let counts = daemon.json("/bgp/ipv4?view=routers&prefix=20.0.0.0/8&count=true");
    assert_eq!(
        ROUTERS.map(|router| counts[router]["prefixes"].clone()),
        [1, 1, 0]
    );
    let url = daemon.url("/bgp/lookup?view=routers&fields=router,prefix&format=csv");
    let mut reply = crate::support::daemon::agent()
        .post(url)
        .send("23.1.1.1\n")
        .unwrap();
    assert_eq!(
        reply.body_mut().read_to_string().unwrap(),
        "line,query,error,router,prefix\r\n1,23.1.1.1,,core,23.0.0.0/8\r\n1,23.1.1.1,,edge1,\r\n1,23.1.1.1,,edge2,23.0.0.0/8\r\n"
    );
}

#[test]
fn a_page_has_each_of_its_prefixes_on_all_routers() {
    let (daemon, _links) = network(&[]);
    let mut expected = rows(&daemon, "/bgp/ipv4?view=routers&format=ndjson");
    expected.sort_by_key(|line| line["prefix"].to_string());
    let mut next = Some("/bgp/ipv4?view=routers&format=ndjson&limit=2".to_owned());
    let mut pages = Vec::new();
    while let Some(path) = next {
        let mut page = daemon.request(&path);
        next = next_page(&path, &page);
        pages.push(lines(&mut page));
    }
    let sizes = pages
        .iter()
        .map(|page| BTreeSet::from_iter(column(page, "prefix")).len());
    assert_eq!(Vec::from_iter(sizes), [2, 2, 2, 1]);
    assert_eq!(pages.concat(), expected);
}

#[test]
fn the_summary_of_several_routers_names_each() {
    let (daemon, _links) = network(&[]);
    let summary = daemon.json("/bgp/summary");
    assert_eq!(
        ROUTERS.map(|router| summary[router]["ipv4Unicast"]["totalPeers"].clone()),
        [2, 1, 1]
    );
    let (_, text) = daemon.get("/show?cmd=show+bgp+summary");
    assert_contains(&text, "Instance edge2:");
}

#[test]
fn the_feed_of_all_routers_turns_their_dump_into_a_later_one() {
    let (mut daemon, mut links) = network(&[]);
    let query = "view=routers&fields=router,prefix,peer";
    let token = header(&daemon.request(&format!("/bgp/all?{query}")), "etag")
        .unwrap()
        .replace("W/", "")
        .replace('"', "");
    links[1].send(&[from(1, POST_POLICY).down()]);
    links[2].send(&[LOC_RIB.routes(announce("33.0.0.0/8", &[]))]);
    eventually("the changes", || {
        (rows(&daemon, "/bgp/all?view=edge*").len() == 5).then_some(())
    });
    let changes = format!("/bgp/all/changes?{query}&since={token}");
    let told = rows(&daemon, &changes);
    let told = told.iter().map(|line| {
        format!("{} {} {}", line["op"], line["router"], line["prefix"]).replace('"', "")
    });
    let lost = ["20.0.0.0/8", "21.0.0.0/8", "22.0.0.0/8", "2001:db8::/32"]
        .map(|prefix| format!("withdraw edge1 {prefix}"));
    assert_eq!(
        Vec::from_iter(told),
        [
            &lost[..],
            &["announce edge2 33.0.0.0/8".into(), "sync null null".into()]
        ]
        .concat()
    );

    let mut fourth = Link::connect(&daemon.listener("BMP"), "127.0.0.4");
    fourth.send(&[
        initiation("edge3"),
        LOC_RIB.up(),
        LOC_RIB.routes(announce("34.0.0.0/8", &[])),
    ]);
    eventually("a fourth router", || {
        (daemon.get("/bgp/ipv4?view=edge3").0 == 200).then_some(())
    });
    assert_eq!(daemon.get(&changes).0, 410);
}

#[test]
fn the_loss_of_a_transit_is_as_a_diff_has_predicted() {
    let (daemon, mut links) = network(&[]);
    let diff = "/bgp/all/diff?view=routers&against-neighbor-as=!64501";
    let predicted = column(&rows(&daemon, &format!("{diff}&op=only-here")), "prefix");
    assert_eq!(predicted, ["20.0.0.0/8", "22.0.0.0/8", "2001:db8::/32"]);
    assert_eq!(
        rows(&daemon, &format!("{diff}&group-by=family")),
        [
            json!({"family": "ipv4", "onlyHere": 2, "onlyThere": 0, "different": 1}),
            json!({"family": "ipv6", "onlyHere": 1, "onlyThere": 0, "different": 0})
        ]
    );
    let prefixes =
        || BTreeSet::from_iter(column(&rows(&daemon, "/bgp/all?view=routers"), "prefix"));
    let before = prefixes();
    links[..2]
        .iter_mut()
        .for_each(|link| link.send(&[from(1, POST_POLICY).down()]));
    eventually("the loss", || {
        rows(&daemon, "/bgp/all?view=routers&peer=192.0.2.1")
            .is_empty()
            .then_some(())
    });
    assert_eq!(BTreeSet::from_iter(predicted), &before - &prefixes());
}

#[test]
fn the_history_of_a_router_has_its_own_routes() {
    let archive = tempfile::tempdir().unwrap();
    let (daemon, mut links) = network(&["--archive", archive.path().to_str().unwrap()]);
    let steps = [
        (LOC_RIB.routes(announce("23.0.0.0/8", &[])), 2),
        (from(2, POST_POLICY).routes(withdraw("23.0.0.0/8")), 1),
        (LOC_RIB.routes(withdraw("23.0.0.0/8")), 0),
    ];
    for (message, paths) in steps {
        links[2].send(&[message]);
        eventually("the change", || {
            (daemon.json("/bgp/ipv4?view=edge2&prefix=23.0.0.0/8&count")["paths"] == paths)
                .then_some(())
        });
    }
    let story = rows(&daemon, "/bgp/ipv4/history?view=edge2&prefix=23.0.0.0/8");
    assert_eq!(
        column(&story, "op"),
        ["announce", "announce", "withdraw", "withdraw"]
    );
    assert_eq!(
        column(&story, "peer"),
        ["192.0.2.2", "0.0.0.0", "192.0.2.2", "0.0.0.0"]
    );
    assert_eq!(
        rows(
            &daemon,
            "/bgp/ipv4/history?view=edge2/post-policy&prefix=23.0.0.0/8"
        )
        .len(),
        2
    );

    // The changes of all routers leave what they show now.
    let name = |line: &Value| format!("{} {} {}", line["router"], line["prefix"], line["peer"]);
    let mut replayed = BTreeSet::new();
    for change in rows(&daemon, "/bgp/all/history?view=routers") {
        let is_news = if change["op"] == "announce" {
            replayed.insert(name(&change))
        } else {
            replayed.remove(&name(&change))
        };
        assert!(is_news, "{change}");
    }
    assert_eq!(
        replayed,
        BTreeSet::from_iter(rows(&daemon, "/bgp/all?view=routers").iter().map(name))
    );
}

#[test]
fn a_watch_counts_a_prefix_once_while_routers_come_and_routes_move() {
    let (_config, config) = crate::support::file_with(
        b"[[watch]]\nname = 'all'\nfilter = 'view=routers&as-path-length=0-2'\n",
    );
    let (mut daemon, mut links) = network(&["--config", &config]);
    let mut rng = fastrand::Rng::with_seed(3);
    for round in 0..120_u8 {
        if round == 60 {
            links.push(Link::connect(&daemon.listener("BMP"), "127.0.0.4"));
            links[3].send(&[initiation("edge3"), LOC_RIB.up(), POST_POLICY.up()]);
        }
        let place = rng.usize(..links.len());
        let neighbor = from(if place == 2 { 2 } else { 1 }, POST_POLICY);
        let prefix = format!("2{}.0.0.0/8", rng.u8(..5));
        let change = match rng.u8(..6) {
            0 => LOC_RIB.routes(announce(&prefix, &[])),
            1 | 2 => LOC_RIB.routes(withdraw(&prefix)),
            3 => neighbor.routes(announce(&prefix, &[1, 2, 3][..rng.usize(2..4)])),
            _ => neighbor.routes(withdraw(&prefix)),
        };
        let marker = format!("40.0.{round}.0/24");
        links[place].send(&[change, neighbor.routes(announce(&marker, &[1, 2, 3]))]);
        eventually("the marker", || {
            (rows(&daemon, &format!("/bgp/all?view=routers&prefix={marker}")).len() == 1)
                .then_some(())
        });
        let paths = rows(
            &daemon,
            "/bgp/ipv4?view=routers&as-path-length=0-2&format=ndjson",
        );
        let watch = daemon.json("/bgp/watches")["watches"][0].take();
        let expected = json!([
            paths.len(),
            BTreeSet::from_iter(column(&paths, "prefix")).len()
        ]);
        assert_eq!(
            json!([watch["paths"], watch["prefixes"]]),
            expected,
            "{round}"
        );
    }
}

#[test]
fn a_session_has_one_series_and_its_history_tells_what_its_loss_cost() {
    let archive = tempfile::tempdir().unwrap();
    let (daemon, mut links) = network(&["--archive", archive.path().to_str().unwrap()]);
    links[1].send(&[
        from(1, PRE_POLICY).routes(announce("20.0.0.0/8", &[64_501, 7])),
        from(1, POST_POLICY).down(),
    ]);
    eventually("the loss", || {
        (rows(&daemon, "/bgp/all?view=edge1").len() == 1).then_some(())
    });
    let (_, metrics) = daemon.get("/metrics");
    let series = Vec::from_iter(
        metrics
            .lines()
            .filter(|line| line.starts_with("ribstream_peer_up{") && line.contains("edge1")),
    );
    assert_eq!(
        series,
        [r#"ribstream_peer_up{view="edge1",peer="192.0.2.1",peer_as="64501",router="edge1"} 0"#]
    );

    drop(links.remove(2));
    eventually("a lost router", || {
        (daemon.json("/bgp/ipv4?view=edge2")["viewState"] == "stale").then_some(())
    });
    let sessions = rows(&daemon, "/bgp/sessions");
    let brief = |line: &Value| {
        format!(
            "{} {} {} {}",
            line["router"], line["peerAs"], line["state"], line["paths"]
        )
        .replace('"', "")
    };
    let mut told = Vec::from_iter(sessions.iter().map(brief));
    told[..4].sort();
    assert_eq!(
        told,
        [
            "core 64501 up null",
            "core 64502 up null",
            "edge1 64501 up null",
            "edge2 64502 up null",
            "edge1 64501 down 4"
        ]
    );
    assert!(sessions[4]["reason"].is_string(), "{}", sessions[4]);
    assert_eq!(
        rows(
            &daemon,
            &format!("/bgp/sessions?from={}", sessions[4]["time"])
        ),
        sessions[4..]
    );
    assert_eq!(rows(&daemon, "/bgp/sessions?view=core").len(), 2);
}

#[test]
fn a_history_in_order_of_time_is_the_same_changes_as_they_happened() {
    let archive = tempfile::tempdir().unwrap();
    let (daemon, mut links) = network(&["--archive", archive.path().to_str().unwrap()]);
    // More than one pass holds.
    for round in 0..40_u32 {
        let prefixes = Vec::from_iter(
            (0..800).map(|number| format!("{}.{}.{}.0/24", 90 - round, number >> 8, number & 255)),
        );
        links[round as usize % 2].send(&[
            from(1, POST_POLICY).routes(announce(&prefixes.join(" "), &[64_501, round + 1]))
        ]);
    }
    eventually("all paths", || {
        (daemon.json("/bgp/ipv4?view=routers&group-by=family")["paths"] == 32_013).then_some(())
    });
    let path = "/bgp/all/history?view=routers";
    let mut expected = rows(&daemon, path);
    assert!(!expected.is_sorted_by_key(|line| line["time"].as_f64()));
    expected.sort_by(|a, b| a["time"].as_f64().partial_cmp(&b["time"].as_f64()).unwrap());
    assert!(rows(&daemon, &format!("{path}&order=time")) == expected);
    assert_eq!(
        daemon.json(&format!("{path}&order=time&limit=3&format=json"))["changes"],
        json!(expected[..3])
    );
    assert_contains(
        &daemon
            .get(&format!("{path}&order=time&limit=20&format=text"))
            .1,
        "announced  32.0.0.0/8 in edge2  0.0.0.0",
    );
    assert_refused(
        &daemon,
        "/bgp/ipv4/history",
        &[("view=core&order=time&after=1.0.0.0/8", "go on with from")],
    );
}

#[test]
fn neither_a_restart_nor_a_router_that_stays_away_passes_for_a_lost_session() {
    let [archive, state] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let flags = [
        "--archive",
        archive.path().to_str().unwrap(),
        "--stale-time",
        "1s",
        "--state-dir",
        state.path().to_str().unwrap(),
    ];
    for flags in [&flags[..], &flags[..], &flags[..4]] {
        let (mut daemon, _links) = network(flags);
        daemon.stop();
    }
    let (daemon, mut links) = network(&flags[..4]);
    drop(links.remove(2));
    eventually("the router to be forgotten", || {
        (!daemon.get("/bgp/all?view=routers").1.contains("edge2")).then_some(())
    });
    assert_eq!(column(&rows(&daemon, "/bgp/sessions"), "state"), ["up"; 4]);
    let own = rows(&daemon, "/bgp/ipv4/history?view=edge2&prefix=32.0.0.0/8");
    assert_eq!(
        column(&own, "op")[own.len() - 2..],
        ["announce", "withdraw"]
    );
    let restarted = Daemon::start(&["--bmp-listen", "0", "--state-dir", flags[5]]);
    let (_, metrics) = restarted.get("/metrics");
    assert!(
        metrics.contains("ribstream_peer_stale_paths{") && !metrics.contains("ribstream_peer_up{"),
        "{metrics}"
    );
}

#[test]
fn a_loss_counts_once_the_paths_that_it_has_made_stale() {
    let archive = tempfile::tempdir().unwrap();
    let (daemon, mut links) = network(&["--archive", archive.path().to_str().unwrap()]);
    let transit = from(2, POST_POLICY);
    links[2].send(&[
        LOC_RIB.routes(announce("21.0.0.0/8 23.0.0.0/8", &[64_502, 8, 7])),
        transit.down(),
    ]);
    eventually("the loss", || {
        rows(&daemon, "/bgp/all?view=edge2/post-policy")
            .is_empty()
            .then_some(())
    });
    let sessions = rows(&daemon, "/bgp/sessions?view=edge2/loc-rib");
    assert_eq!(sessions.last().unwrap()["paths"], 2, "{sessions:?}");
}
