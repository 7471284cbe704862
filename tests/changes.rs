//! Versions over HTTP: ETags, tokens, followers and the bounds of the history.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, agent, header, lines};
use crate::support::follower::Follower;
use crate::support::wire::nth_prefix;
use crate::support::{assert_contains, eventually};

fn token(daemon: &Daemon) -> String {
    header(
        &agent().head(daemon.url("/bgp/ipv4")).call().unwrap(),
        "etag",
    )
    .unwrap()[2..]
        .replace('"', "")
}

fn started(flags: &[&str]) -> (Daemon, Link) {
    let (daemon, address) = Daemon::speaker(flags);
    let mut session = Link::session(&address, "127.0.0.2", 64_501);
    session.send(&[announce("10.0.0.0/8", &[64_501]), end_of_rib()]);
    daemon.wait_until_synced();
    (daemon, session)
}

#[test]
fn an_etag_holds_until_the_table_changes() {
    let (daemon, mut session) = started(&[]);
    let tag = header(&daemon.request("/bgp/ipv4/detail"), "etag").unwrap();
    let status = || {
        agent()
            .get(daemon.url("/bgp/ipv4/detail"))
            .header("If-None-Match", &tag)
            .call()
            .unwrap()
            .status()
    };
    assert_eq!(
        (status().as_u16(), format!("W/\"{}\"", token(&daemon))),
        (304, tag.clone())
    );
    session.send(&[announce("11.0.0.0/8", &[64_501])]);
    daemon.wait_for_paths(2);
    assert_eq!(status(), 200);
    for (query, expected) in [
        ("", 400),
        ("since=x", 400),
        (&format!("since={}", token(&started(&[]).0)), 410),
    ] {
        assert_eq!(
            daemon.get(&format!("/bgp/ipv4/changes?{query}")).0,
            expected,
            "{query}"
        );
    }
    assert_eq!(
        daemon
            .get(&format!("/bgp/ipv6/changes?since={}", token(&daemon)))
            .0,
        410
    );
}

#[test]
fn the_usual_history_holds_250000_changes_and_no_token_beyond_it() {
    let (daemon, mut session) = started(&[]);
    let mut change_all = |round: u32, count: u32| {
        session.send(
            &(0..count)
                .map(|n| announce(&nth_prefix(n), &[64_501, round, n]))
                .collect::<Vec<_>>(),
        );
        let last = format!(
            "/bgp/ipv4/route/{}?format=csv&fields=asPath",
            nth_prefix(count - 1)
        );
        eventually("the round", || {
            daemon
                .get(&last)
                .1
                .contains(&format!(" {round} "))
                .then_some(())
        });
    };
    change_all(1, 250_000);
    let first = token(&daemon);
    change_all(2, 250_000);
    let feed =
        lines(&mut daemon.request(&format!("/bgp/ipv4/changes?since={first}&fields=prefix")));
    assert_eq!(feed.len(), 250_001);
    assert!(
        (0..250_000)
            .zip(&feed)
            .all(|(n, line)| *line == json!({"op": "announce", "prefix": nth_prefix(n)}))
    );
    change_all(3, 200_000);
    let (status, body) = daemon.get(&format!("/bgp/ipv4/changes?since={first}"));
    assert!(
        status == 410 && daemon.metric("memory_bytes{structure=\"history\"") <= f64::from(32 << 20),
        "{status} {body}"
    );
}

#[test]
fn followers_get_changes_and_heartbeats() {
    let (daemon, mut session) = started(&[]);
    let follow = |query: &str| {
        BufReader::new(
            daemon
                .request(&format!(
                    "/bgp/ipv4/changes?follow=true&fields=prefix{query}"
                ))
                .into_body()
                .into_reader(),
        )
        .lines()
        .map(Result::unwrap)
    };
    let (mut plain, events) = (
        follow("&origin-as=7"),
        follow(&format!("&format=sse&since={}", token(&daemon))),
    );
    assert_contains(&plain.next().unwrap(), r#"{"op":"sync","token":"#);
    session.send(&[
        announce("11.0.0.0/8", &[64_501]),
        announce("12.0.0.0/8", &[64_501, 7]),
    ]);
    assert_eq!(
        plain.next().unwrap(),
        r#"{"op":"announce","prefix":"12.0.0.0/8"}"#
    );
    assert_eq!(
        plain.next().unwrap(),
        plain.next().unwrap(),
        "a heartbeat repeats the sync line"
    );

    let seen: Vec<String> = events.take(5).collect();
    assert_eq!(
        seen[2..],
        ["", r#"data: {"op":"announce","prefix":"11.0.0.0/8"}"#, ""]
    );
    let resumed = agent()
        .get(daemon.url("/bgp/ipv4/changes"))
        .header("Last-Event-ID", seen[0].strip_prefix("id: ").unwrap());
    assert_eq!(lines(&mut resumed.call().unwrap()).len(), 3);
}

#[test]
fn a_follower_goes_on_when_another_as_takes_over_an_address() {
    let (daemon, session) = started(&[]);
    let mut follower = Follower::start(&daemon, "fields=prefix,peerAs");
    let address = session.0.peer_addr().unwrap().to_string();
    drop(session);
    assert_eq!(
        follower.next_change(),
        json!({"op": "withdraw", "prefix": "10.0.0.0/8", "peerAs": 64_501})
    );
    let mut other = eventually("a new session", || {
        Link::try_session(&address, "127.0.0.2", 64_999)
    });
    other.send(&[announce("10.0.0.0/8", &[64_999])]);
    assert_eq!(
        follower.next_change(),
        json!({"op": "announce", "prefix": "10.0.0.0/8", "peerAs": 64_999})
    );
}

/// A daemon, and a router that has sent it one route of a peer and one of its own.
fn mirroring(stale_time: &str) -> (Daemon, Link) {
    let mut daemon = Daemon::start(&["--bmp-listen", "127.0.0.1:0", "--stale-time", stale_time]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[initiation("r1"), POST_POLICY.up(), LOC_RIB.up()]);
    router.send(&[
        POST_POLICY.routes(announce("10.0.0.0/8", &[64_501])),
        LOC_RIB.routes(announce("11.0.0.0/8", &[])),
    ]);
    let counted = || daemon.get("/bgp/ipv4?view=r1&count=true").1;
    eventually("both routes", || {
        (counted() == "{\"prefixes\":2,\"paths\":2}\n").then_some(())
    });
    (daemon, router)
}

#[test]
fn a_follower_that_asks_for_stale_hears_it_change() {
    let (mut daemon, router) = mirroring("1h");
    let mut follower = Follower::start(&daemon, "view=r1&fields=prefix,stale");
    drop(router);
    let change = |prefix, stale| json!({"op": "announce", "prefix": prefix, "stale": stale});
    let mut heard = [follower.next_change(), follower.next_change()];
    heard.sort_by_key(ToString::to_string);
    assert_eq!(
        heard,
        [change("10.0.0.0/8", true), change("11.0.0.0/8", true)]
    );

    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("10.0.0.0/8", &[64_501])),
    ]);
    assert_eq!(follower.next_change(), change("10.0.0.0/8", false));
}

#[test]
fn a_follower_is_told_to_start_again_when_its_router_expires() {
    let (daemon, router) = mirroring("1s");
    let followers =
        ["view=r1", "view=r1/loc-rib", "view=default"].map(|view| Follower::start(&daemon, view));
    drop(router);
    for mut follower in followers {
        let mut changes = std::iter::repeat_with(|| follower.next_change());
        assert_eq!(
            changes.find(|change| change["op"] != "withdraw").unwrap()["op"],
            "reset"
        );
    }
}
