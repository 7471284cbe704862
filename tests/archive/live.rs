//! Daemons that record, while peers leave and return and the process restarts.

use std::time::Duration;

use serde_json::json;

use super::{Folder, brief, now, rows_in, table_at};
use crate::support::bgp::*;
use crate::support::daemon::{Daemon, header, lines};
use crate::support::{assert_contains, eventually, ribstream};

const OP: [&str; 4] = ["op", "prefix", "asPath", "replaced/asPath"];

#[test]
fn a_hijack_and_the_loss_of_a_peer_leave_their_trace() {
    let folder = Folder::new();
    let (mut daemon, address) = folder.speaker(&[]);
    let (mut owner, mut other) = (
        Link::session(&address, "127.0.0.2", 64_501),
        Link::session(&address, "127.0.0.3", 64_502),
    );
    owner.send(&[
        announce("20.0.0.0/8 21.0.0.0/8", &[64_501, 7, 1]),
        end_of_rib(),
    ]);
    other.send(&[end_of_rib()]);
    daemon.wait_for_paths(2);
    daemon.wait_until_synced();
    let calm = now();
    other.send(&[
        announce("20.0.0.0/8", &[64_502, 5]),
        announce("20.0.0.0/8", &[64_502, 666]),
        announce("22.0.0.0/8", &[64_502]),
    ]);
    daemon.wait_for_paths(4);
    let hijacked = now();
    drop(other);
    daemon.wait_for_paths(2);

    assert_eq!(
        table_at(&daemon, calm).0,
        ["20.0.0.0/8 64501 7 1", "21.0.0.0/8 64501 7 1"]
    );
    assert!(table_at(&daemon, hijacked).1.starts_with("synced"));
    assert_eq!(
        brief(
            &daemon,
            &format!("/bgp/ipv4/route/20.1.2.3?at={hijacked}&format=ndjson"),
            &["originAs", "best"]
        ),
        ["666 true", "1 false"]
    );
    assert_eq!(
        daemon.get(&format!("/bgp/ipv4/route/22.0.0.1?at={calm}")).0,
        404
    );
    let peer =
        &daemon.json(&format!("/bgp/summary?at={hijacked}"))["ipv4Unicast"]["peers"]["127.0.0.3"];
    assert_eq!(
        json!([peer["state"], peer["pfxRcd"], peer["msgRcvd"]]),
        json!(["Established", 2, null])
    );
    let story = [
        "announce 20.0.0.0/8 64502 5 -",
        "announce 20.0.0.0/8 64502 666 64502 5",
        "withdraw 20.0.0.0/8 64502 666 -",
    ];
    assert_eq!(
        brief(
            &daemon,
            &format!("/bgp/ipv4/history?prefix=20.0.0.0/8&from={calm}"),
            &OP
        ),
        story
    );
    assert_eq!(
        brief(&daemon, "/bgp/ipv4/history?origin-as=666&best=true", &OP),
        story[1..]
    );
    assert_eq!(
        daemon.json("/bgp/ipv4/history?count=true"),
        json!({"changes": 7, "announcements": 5, "withdrawals": 2})
    );
    let told = ribstream(&[
        "history",
        "20.1.2.3",
        "--http",
        &daemon.address,
        "--from",
        "-1h",
    ])
    .stdout;
    assert_contains(
        &told,
        "changed    127.0.0.3 AS64502           64502 666, was 64502 5 (NEW ORIGIN)\n",
    );
    assert_contains(&told, "that is before the archive");

    daemon.stop();
    assert_eq!(
        rows_in(&folder, "changes").len(),
        7,
        "the sessions that end with the daemon withdraw nothing"
    );
    let of_other = rows_in(&folder, "events")
        .into_iter()
        .filter(|row| row["peer"] == "127.0.0.3");
    let events: Vec<_> = of_other
        .map(|row| json!([row["state"], row["reason"]]))
        .collect();
    assert!(
        rows_in(&folder, "events")
            .iter()
            .all(|row| row["peerAs"] != 0 && row["view"] != "")
    );
    assert_eq!(
        events[events.len() - 2..],
        [
            json!(["up", null]),
            json!(["down", "it closed the connection"])
        ]
    );
}

#[test]
fn a_kill_loses_nothing_that_is_a_second_old_and_the_time_after_it_is_a_gap() {
    let folder = Folder::new();
    let (daemon, address) = folder.speaker(&[]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[announce("20.0.0.0/8", &[1]), end_of_rib()]);
    daemon.wait_until_synced();
    let alive = now();
    // This asks the files, and so does not make the daemon write any sooner.
    eventually("the log", || {
        folder
            .run("show", &["--at", &alive.to_string(), "bgp ipv4 json"])
            .stdout
            .contains(r#""viewState":"synced""#)
            .then_some(())
    });
    drop(daemon);
    let dead = now();

    let (daemon, address) = folder.speaker(&[]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[announce("21.0.0.0/8", &[2]), end_of_rib()]);
    daemon.wait_until_synced();
    assert!(table_at(&daemon, alive).1.starts_with("synced"));
    let (paths, status) = table_at(&daemon, dead);
    assert_eq!(paths, ["20.0.0.0/8 1"]);
    assert!(
        status.starts_with("stale: there is a gap until")
            && status.contains("the daemon was not running"),
        "{status}"
    );
    assert_eq!(table_at(&daemon, now()).0, ["21.0.0.0/8 2"]);
    let mut history = daemon.request("/bgp/ipv4/history");
    assert_eq!(
        header(&history, "ribstream-view-state").unwrap(),
        "incomplete"
    );
    assert_contains(
        &header(&history, "ribstream-view-state-reason").unwrap(),
        "the daemon was not running",
    );
    assert_eq!(lines(&mut history).len(), 2);
    let (status, body) = daemon.get("/bgp/ipv4?at=-1h");
    assert!(
        status == 409 && body.contains("is before the archive, which begins at"),
        "{body}"
    );
    assert!(
        table_at(&daemon, now() + Duration::from_secs(60))
            .1
            .starts_with("stale")
    );
}

#[test]
fn a_router_that_is_away_is_stale_in_the_past_and_a_gap_in_the_history() {
    let folder = Folder::new();
    let mut daemon = Daemon::start(&["--archive", folder.path(), "--bmp-listen", "0"]);
    let (address, second) = (
        daemon.listener("BMP"),
        Monitored {
            number: 2,
            ..POST_POLICY
        },
    );
    let longer = announce("20.0.0.0/8", &[64_502, 2]);
    let mut table = vec![
        initiation("r1"),
        POST_POLICY.up(),
        second.up(),
        LOC_RIB.up(),
    ];
    table.extend([
        POST_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
        second.routes(longer.clone()),
        LOC_RIB.routes(longer),
    ]);
    table.extend([POST_POLICY, second, LOC_RIB].map(|table| table.routes(end_of_rib())));
    let mut times = Vec::new();
    for _ in 0..2 {
        let mut router = Link::connect(&address, "127.0.0.1");
        router.send(&table);
        daemon.wait_for_paths(2);
        daemon.wait_until_synced();
        times.push(now());
        drop(router);
        eventually("stale paths", || {
            (daemon.json("/bgp/ipv4")["viewState"] == "stale").then_some(())
        });
        times.push(now());
    }
    for (time, is_stale) in times.into_iter().zip([false, true, false, true]) {
        let path = format!(
            "/bgp/ipv4?view=r1&at={time}&format=ndjson&fields=peerAs,selectionReason,stale"
        );
        let expected = [
            format!("64502 Chosen by the router {is_stale}"),
            format!("64501 null {is_stale}"),
        ];
        assert_eq!(
            brief(&daemon, &path, &["peerAs", "selectionReason", "stale"]),
            expected
        );
        assert_eq!(table_at(&daemon, time).1.starts_with("stale"), is_stale);
    }
    let history = daemon.json("/bgp/ipv4/history?format=json");
    assert_eq!(history["changes"].as_array().unwrap().len(), 2);
    assert!(history["gaps"].as_array().unwrap().len() >= 2, "{history}");
    assert_eq!(
        daemon.json("/bgp/ipv4/history?view=all&count=true")["changes"],
        3
    );
}

#[test]
fn a_router_that_is_renamed_has_its_history_under_its_new_name() {
    let folder = Folder::new();
    let mut daemon = Daemon::start(&["--archive", folder.path(), "--bmp-listen", "127.0.0.1:0"]);
    let routers = [("127.0.0.3", "23.0.0.0/8"), ("127.0.0.2", "22.0.0.0/8")];
    let _links = routers.map(|(address, prefix)| {
        let mut link = Link::connect(&daemon.listener("BMP"), address);
        link.send(&[
            initiation("edge"),
            POST_POLICY.up(),
            POST_POLICY.routes(announce(prefix, &[1])),
        ]);
        eventually("its route", || {
            daemon
                .get(&format!("/bgp/ipv4?view=edge@{address}"))
                .1
                .contains(prefix)
                .then_some(())
        });
        link
    });
    for (address, prefix) in routers {
        for view in [
            format!("edge@{address}"),
            format!("edge@{address}/post-policy"),
        ] {
            assert_eq!(
                daemon.json(&format!("/bgp/ipv4/history?view={view}"))["prefix"],
                prefix
            );
        }
    }
    assert_eq!(daemon.get("/bgp/ipv4/history?view=edge").0, 409);
}

#[test]
fn a_second_writer_needs_a_name_of_its_own() {
    let folder = Folder::new();
    let _first = folder.speaker(&[]);
    let port = crate::support::free_port().to_string();
    let refused = ribstream(&[
        "serve",
        "--http",
        "0",
        "--bmp-listen",
        &port,
        "--archive",
        folder.path(),
    ]);
    assert_contains(&refused.stderr, "give each its own --archive-name");
    let second = Daemon::start(&[
        "--bmp-listen",
        "0",
        "--archive",
        folder.path(),
        "--archive-name",
        "second",
    ]);
    assert_eq!(second.json("/archive")["name"], "second");
    assert_contains(
        &folder
            .run("show", &["--archive-name", "x", "bgp summary"])
            .stderr,
        "no archive named \"x\", but default, second",
    );
}

#[test]
fn the_oldest_periods_expire_by_age_and_the_last_stays_whole() {
    let folder = Folder::new();
    let (daemon, address) = folder.speaker(&[
        "--archive-max-age",
        "2s",
        "--archive-file-interval",
        "200ms",
    ]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[announce("20.0.0.0/8", &[1]), end_of_rib()]);
    daemon.wait_until_synced();
    let early = now();
    eventually("it to expire", || {
        (daemon.get(&format!("/bgp/ipv4?at={early}")).0 == 409).then_some(())
    });
    assert_eq!(
        brief(&daemon, "/bgp/ipv4?at=now&format=ndjson", &["prefix"]),
        ["20.0.0.0/8"]
    );
    assert_contains(&daemon.log(), "by --archive-max-age");
}

#[test]
fn the_demo_has_a_last_hour_with_a_flap_and_a_hijack() {
    let mut daemon = Daemon::start(&["--demo"]);
    let folder = daemon
        .wait_for_log("the demo's archive is in ")
        .replace(", until it ends", "");
    let prefix = daemon
        .wait_for_log("history?prefix=")
        .replace("&format=text'", "");
    assert_contains(
        include_str!("../../README.md"),
        &format!("history?prefix={prefix}&"),
    );
    assert_eq!(
        daemon.json(&format!(
            "/bgp/ipv4/history?prefix={prefix}&origin-as=64511&count=true"
        ))["announcements"],
        3
    );
    assert_eq!(
        brief(
            &daemon,
            &format!("/bgp/ipv4/route/{prefix}?at=-19m&best&format=ndjson"),
            &["originAs"]
        ),
        ["64511"]
    );
    let down = |at: &str| {
        daemon.json(&format!("/bgp/summary?at={at}"))["ipv4Unicast"]["failedPeers"].clone()
    };
    assert_eq!([down("-45m"), down("-39m"), down("-30m")], [0, 1, 0]);
    assert_eq!(
        daemon.json("/bgp/ipv4/history?limit=1&format=json")["viewState"],
        "synced"
    );
    daemon.stop();
    assert!(!std::path::Path::new(&folder).exists());
}

#[test]
fn the_last_table_of_an_archive_keeps_its_stale_paths_apart() {
    let folder = Folder::new();
    let mut daemon = Daemon::start(&["--archive", folder.path(), "--bmp-listen", "0"]);
    let address = daemon.listener("BMP");
    let mut router = Link::connect(&address, "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("20.0.0.0/8", &[1])),
    ]);
    daemon.wait_for_paths(1);
    drop(router);
    eventually("the stale path", || {
        (daemon.metric("peer_stale_paths") == 1.0).then_some(())
    });
    let mut router = Link::connect(&address, "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("21.0.0.0/8", &[1])),
    ]);
    daemon.wait_for_paths(2);
    daemon.stop();
    let daemon = Daemon::start(&["--archive", folder.path()]);
    let paths = brief(
        &daemon,
        "/bgp/ipv4?format=ndjson&fields=prefix,stale",
        &["prefix", "stale"],
    );
    assert_eq!(paths, ["20.0.0.0/8 true", "21.0.0.0/8 false"]);
}

#[test]
fn the_first_rows_of_a_router_have_the_name_of_their_view() {
    let folder = Folder::new();
    let mut daemon = Daemon::start(&["--archive", folder.path(), "--bmp-listen", "0"]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    let mut messages = vec![initiation("r1"), POST_POLICY.up(), LOC_RIB.up()];
    for number in 0..3000 {
        messages.extend(
            [POST_POLICY, LOC_RIB].map(|table| {
                table.routes(announce(&crate::support::wire::nth_prefix(number), &[1]))
            }),
        );
    }
    router.send(&[messages.concat()]);
    eventually("its routes", || {
        (daemon
            .get("/bgp/ipv4?view=r1/loc-rib&count=true")
            .1
            .contains(r#""paths":3000"#))
        .then_some(())
    });
    daemon.stop();
    let views = std::collections::BTreeSet::from_iter(
        rows_in(&folder, "changes")
            .iter()
            .map(|row| row["view"].as_str().unwrap().to_owned()),
    );
    assert_eq!(Vec::from_iter(views), ["r1/loc-rib", "r1/post-policy"]);
}
