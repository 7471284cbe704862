//! Every doubt has a code, which each interface gives.

use rib::Caveat;
use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, header, lines};
use crate::support::wire::dump;
use crate::support::{assert_contains, eventually, repository, ribstream};

#[test]
fn the_docs_list_exactly_the_codes() {
    let docs = std::fs::read_to_string(repository().join("docs/caveats.md")).unwrap();
    let rows = regex::Regex::new(r"(?m)^\| `([a-z-]+)` \|").unwrap();
    let mut documented: Vec<&str> = rows
        .captures_iter(&docs)
        .map(|row| row.extract::<1>().1[0])
        .collect();
    let mut codes: Vec<&str> = Caveat::ALL.iter().map(|caveat| caveat.code()).collect();
    documented.sort_unstable();
    codes.sort_unstable();
    assert_eq!(documented, codes);
}

#[test]
fn a_synced_view_of_bird_says_everywhere_that_refused_routes_may_stay() {
    let archive = tempfile::tempdir().unwrap();
    let mut daemon = Daemon::start(&[
        "--bmp-listen",
        "127.0.0.1:0",
        "--archive",
        archive.path().to_str().unwrap(),
    ]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    let routes =
        [announce("20.0.0.0/8", &[1]), end_of_rib()].map(|update| POST_POLICY.routes(update));
    router.send(&[initiation_of("BIRD"), POST_POLICY.up()]);
    router.send(&routes);
    daemon.wait_until_synced();

    let codes = [
        "refused-routes-kept",
        "end-inferred",
        "best-paths-guessed",
        "own-routes-unknown",
    ];
    for path in ["/bgp/ipv4", "/bgp/ipv4/route/20.0.0.1", "/bgp/ipv4/detail"] {
        assert_eq!(daemon.json(path)["viewCaveats"], json!(codes), "{path}");
    }
    assert_eq!(
        daemon.json("/bgp/summary")["ipv4Unicast"]["viewCaveats"],
        json!(codes[..2])
    );
    assert_eq!(
        daemon.json("/bgp/views")["views"][0]["viewCaveats"],
        json!(codes)
    );
    for query in [
        "format=json",
        "format=text",
        "format=csv",
        "format=ndjson",
        "format=mrt",
        "count",
        "group-by=peer",
    ] {
        let response = daemon.request(&format!("/bgp/ipv4?{query}"));
        assert_eq!(
            header(&response, "ribstream-view-caveats"),
            Some(codes.join(", ")),
            "{query}"
        );
    }
    let token = header(&daemon.request("/bgp/ipv4"), "etag")
        .unwrap()
        .replace("W/", "")
        .replace('"', "");
    let feed = lines(&mut daemon.request(&format!("/bgp/ipv4/changes?since={token}")));
    assert_eq!(feed.last().unwrap()["viewCaveats"], json!(codes));

    for command in [
        "show bgp ipv4",
        "show bgp ipv4 20.0.0.0/8",
        "show bgp ipv4 detail",
        "show bgp ipv4 summary",
    ] {
        assert_contains(
            &daemon.vty().ask(command).1,
            "until its session or BMP restarts [refused-routes-kept]\n",
        );
    }
    assert_contains(
        &daemon.vty().ask("show bgp ipv4 30.0.0.0/8").1,
        "[own-routes-unknown]",
    );
    let listed = ribstream(&[
        "show",
        "bgp",
        "ipv4",
        "--format",
        "csv",
        "--http",
        &daemon.address,
    ]);
    assert_contains(&listed.stderr, &format!("[{}]", codes.join(", ")));
    for code in codes {
        assert_eq!(
            daemon.metric(&format!(
                r#"view_caveat{{view="r1/post-policy",code="{code}"}}"#
            )),
            1.0
        );
    }

    let past = daemon.json("/bgp/ipv4?at=now");
    assert_eq!(
        past["viewCaveats"],
        json!([&codes[..], &["from-archive"]].concat()),
        "{past}"
    );
    drop(router);
    eventually("the router to go", || {
        (daemon.json("/bgp/ipv4")["viewState"] == "stale").then_some(())
    });
    assert_eq!(
        daemon.json("/bgp/summary")["ipv4Unicast"]["viewCaveats"],
        json!(["source-away"])
    );
    assert_contains(
        &daemon.vty().ask("show bgp ipv4").1,
        "no BMP connection [source-away]\n",
    );
}

#[test]
fn the_peers_of_a_file_are_loading_until_it_is_read() {
    let daemon = Daemon::fed(&dump(3), 3);
    let summary = daemon.json("/bgp/summary")["ipv4Unicast"].take();
    assert_eq!(summary["viewCaveats"], json!(["files-loading"]));
    assert_eq!(summary["peers"]["192.0.2.1"]["tableState"], "loading");
}
