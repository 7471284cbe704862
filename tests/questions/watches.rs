//! Watches in the configuration.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::world::{World, filter};
use crate::support::{assert_contains, eventually, file_with, ribstream};

fn block(name: &str, filter: &str) -> String {
    format!(
        "[[watch]]\nname = {}\nfilter = {}\n",
        json!(name),
        json!(filter)
    )
}

/// The paths and the prefixes of a watch, and how many have entered.
fn counts(daemon: &Daemon, name: &str) -> [Option<f64>; 3] {
    ["paths", "prefixes", "entered_total"]
        .map(|metric| daemon.try_metric(&format!("watch_{metric}{{name=\"{name}\"}}")))
}

fn reload(daemon: &Daemon, path: &str, text: &str) {
    let outcomes = || daemon.log().matches(" configuration").count();
    let before = outcomes();
    std::fs::write(path, text).unwrap();
    daemon.signal(Signal::HUP);
    eventually("the reload", || (outcomes() > before).then_some(()));
}

#[test]
fn watches_equal_a_count_under_churn_flaps_and_reloads() {
    let ((_file, path), mut matched) = (file_with(b""), 0);
    let (mut world, mut queries) = (
        World::with_flags(7, false, &["--config", &path]),
        Vec::<String>::new(),
    );
    for round in 0..40 {
        if round % 10 == 0 {
            let can_be_watched =
                |query: &String| !query.contains("best") && !query.contains("longest");
            queries.extend(
                (0..15)
                    .map(|_| filter(&mut world.rng).0)
                    .filter(can_be_watched),
            );
            queries.drain(..round / 10);
            let blocks = BTreeSet::from_iter(
                queries
                    .iter()
                    .map(|query| block(&format!("w{query}"), query) + "family = 'ipv4'\n"),
            );
            reload(&world.daemon, &path, &String::from_iter(blocks));
        }
        world.churn(40);
        let watches = world.daemon.json("/bgp/watches")["watches"].take();
        for watch in watches.as_array().unwrap() {
            let count = world.daemon.json(&format!(
                "/bgp/ipv4?count{}",
                watch["filter"].as_str().unwrap()
            ));
            assert_eq!(
                json!({"prefixes": watch["prefixes"], "paths": watch["paths"]}),
                count,
                "{watch}"
            );
            matched += count["paths"].as_u64().unwrap();
        }
    }
    assert!(matched > 10_000, "{matched}");
}

#[test]
fn a_reload_keeps_what_stays_and_a_bad_one_keeps_all() {
    let folder = tempfile::tempdir().unwrap();
    let (path, list) = (
        folder.path().join("config").to_str().unwrap().to_owned(),
        folder.path().join("ours.txt"),
    );
    let ours = block("ours", "prefix=@ours.txt&match=longer&origin-as=!1");
    std::fs::write(&list, "20.0.0.0/8\n").unwrap();
    std::fs::write(&path, &ours).unwrap();
    let (daemon, address) = Daemon::speaker(&["--config", &path]);
    assert_eq!(counts(&daemon, "ours"), [Some(0.0); 3]);
    let mut session = Link::session(&address, "127.0.0.2", 2);
    session.send(&[
        announce("20.1.0.0/16", &[2]),
        withdraw("20.1.0.0/16"),
        announce("20.2.0.0/16 21.0.0.0/8", &[2]),
    ]);
    session.send(&[
        announce("20.2.0.0/16", &[2, 2]),
        announce("20.0.0.0/8", &[2, 1]),
    ]);
    daemon.wait_for_paths(3);
    assert_eq!(counts(&daemon, "ours"), [1.0, 1.0, 2.0].map(Some));

    reload(
        &daemon,
        &path,
        &format!("{ours}{}", block("bad", "origin-as=x")),
    );
    assert_eq!(daemon.metric("reload_failed"), 1.0);
    assert_contains(
        &daemon.log(),
        "config, line 6: filter: origin-as: \"x\" is not accepted",
    );
    assert_eq!(
        [counts(&daemon, "ours"), counts(&daemon, "bad")],
        [[1.0, 1.0, 2.0].map(Some), [None; 3]]
    );

    std::fs::write(&list, "20.0.0.0/8\n21.0.0.0/8\n").unwrap();
    reload(
        &daemon,
        &path,
        &format!("{}{ours}", block("a\"b\\c\n{}", "")),
    );
    assert_eq!(counts(&daemon, "ours"), [Some(2.0); 3]);
    assert_eq!(counts(&daemon, r#"a\"b\\c\n{}"#), [3.0, 3.0, 0.0].map(Some));
    assert_eq!(daemon.metric("reload_failed"), 0.0);
    drop(session);
    daemon.wait_for_paths(0);
    assert_eq!(counts(&daemon, "ours"), [0.0, 0.0, 2.0].map(Some));
    reload(
        &daemon,
        &path,
        &block("listed", "prefix=@ours.txt&prefix=!21.0.0.0/8"),
    );
    assert_eq!(daemon.metric("watch_listed_prefixes"), 1.0);
    assert_eq!(counts(&daemon, "ours"), [None; 3]);
}

#[test]
fn a_watch_follows_its_router_and_has_no_count_where_none_is_known() {
    let blocks = [
        ("default", ""),
        ("second", "view=r2"),
        ("all", "view=all"),
        ("roas", "rpki=invalid"),
    ];
    let (_file, path) =
        file_with(String::from_iter(blocks.map(|(name, filter)| block(name, filter))).as_bytes());
    let mut daemon = Daemon::start(&["--config", &path, "--bmp-listen", "0"]);
    let address = daemon.listener("BMP");
    let paths = || blocks.map(|(name, _)| counts(&daemon, name)[0]);
    let connect = |name: &str, from: &str, prefixes: &str, all: f64| {
        let mut router = Link::connect(&address, from);
        router.send(&[
            initiation(name),
            POST_POLICY.up(),
            POST_POLICY.routes(announce(prefixes, &[1])),
        ]);
        eventually("the routes", || {
            (paths()[2] == Some(all)).then_some(router.0.try_clone().unwrap())
        })
    };
    let _first = connect("r1", "127.0.0.2", "20.0.0.0/8", 1.0);
    assert_eq!(paths(), [Some(1.0), None, Some(1.0), None]);
    let _second = connect("r2", "127.0.0.3", "20.0.0.0/8 21.0.0.0/8", 3.0);
    assert_eq!(paths(), [None, Some(2.0), Some(3.0), None]);
    assert_eq!(daemon.metric("watch_synced{name=\"default\"}"), 0.0);
    assert_contains(
        &daemon.json("/bgp/watches")["watches"][0]["viewStateReason"].to_string(),
        "several routers",
    );
}

#[test]
fn a_bad_watch_names_its_line() {
    for (text, cause) in [
        (
            "[[watch]]\nname = 'a'\nfilter = 'colour=red'",
            "line 3: filter: unknown parameter \"colour\"; a watch takes",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = 'best=true'",
            "line 3: filter: best: it depends on other paths",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = 'changed-since=-1h'",
            "line 3: filter: changed-since",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = 'prefix=1.1.1.1&match=longest'",
            "use shorter",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = 'as-path=(1)\\1'",
            "back-reference",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = 'prefix=@absent'",
            "line 3: filter: prefix: @absent: No such file",
        ),
        ("[[watch]]\nname = 'a'\nfilter = 'prefix=::/0'", "is IPv6"),
        (
            "[[watch]]\nname = 'a'\nfilter = 'route-target=1:1'",
            "line 3: filter: route-target: name the family",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = 'limit=1'",
            "unknown parameter",
        ),
        (
            "[[watch]]\nname = 'a'\nfamily = 'ip'\nfilter = ''",
            "line 3: family: expected one of",
        ),
        ("\n[[watch]]\nname = 'a'", "line 2: missing key `filter`"),
        ("[[watch]]\nname = ''\nfilter = ''", "line 2: name"),
        (
            "[[watch]]\nname = 'a'\nfilter = ''\nview = 'r1'",
            "line 4: unknown key",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = ''\n[[watch]]\nname = 'a'\nfilter = ''",
            "line 5: watch \"a\" is given twice",
        ),
        (
            "[watch]\nname = 'a'",
            "line 1: each watch is a block that begins with [[watch]]",
        ),
    ] {
        let (_file, path) = file_with(text.as_bytes());
        let checked = ribstream(&["check-config", &path]);
        assert_eq!(checked.code, 1, "{text}");
        assert_contains(&checked.stderr, cause);
    }
}
