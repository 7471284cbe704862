//! Versions over HTTP: ETags, tokens, followers and the bounds of the history.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, agent, header, lines};
use crate::support::wire::nth_prefix;
use crate::support::{assert_contains, eventually};

fn token(daemon: &Daemon) -> String {
    header(&agent().head(daemon.url("/bgp/ipv4")).call().unwrap(), "etag").unwrap()[2..].replace('"', "")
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
    let status = || agent().get(daemon.url("/bgp/ipv4/detail")).header("If-None-Match", &tag).call().unwrap().status();
    assert_eq!((status().as_u16(), format!("W/\"{}\"", token(&daemon))), (304, tag.clone()));
    session.send(&[announce("11.0.0.0/8", &[64_501])]);
    daemon.wait_for_paths(2);
    assert_eq!(status(), 200);
    for (query, expected) in [("", 400), ("since=x", 400), (&format!("since={}", token(&started(&[]).0)), 410)] {
        assert_eq!(daemon.get(&format!("/bgp/ipv4/changes?{query}")).0, expected, "{query}");
    }
    assert_eq!(daemon.get(&format!("/bgp/ipv6/changes?since={}", token(&daemon))).0, 410);
}

#[test]
fn the_usual_history_holds_250000_changes_and_no_token_beyond_it() {
    let (daemon, mut session) = started(&[]);
    let mut change_all = |round: u32, count: u32| {
        session.send(&(0..count).map(|n| announce(&nth_prefix(n), &[64_501, round, n])).collect::<Vec<_>>());
        let last = format!("/bgp/ipv4/route/{}?format=csv&fields=asPath", nth_prefix(count - 1));
        eventually("the round", || daemon.get(&last).1.contains(&format!(" {round} ")).then_some(()));
    };
    change_all(1, 250_000);
    let first = token(&daemon);
    change_all(2, 250_000);
    let feed = lines(&mut daemon.request(&format!("/bgp/ipv4/changes?since={first}&fields=prefix")));
    assert_eq!(feed.len(), 250_001);
    assert!((0..250_000).zip(&feed).all(|(n, line)| *line == json!({"op": "announce", "prefix": nth_prefix(n)})));
    change_all(3, 200_000);
    let (status, body) = daemon.get(&format!("/bgp/ipv4/changes?since={first}"));
    assert!(
        status == 410 && daemon.metric("memory_bytes{structure=\"history\"") <= f64::from(32 << 20),
        "{status} {body}"
    );
}

#[test]
fn followers_get_changes_heartbeats_and_a_reset() {
    let (daemon, mut session) = started(&[]);
    let follow = |query: &str| {
        BufReader::new(
            daemon.request(&format!("/bgp/ipv4/changes?follow=true&fields=prefix{query}")).into_body().into_reader(),
        )
        .lines()
        .map(Result::unwrap)
    };
    let (mut plain, events) = (follow("&origin-as=7"), follow(&format!("&format=sse&since={}", token(&daemon))));
    assert_contains(&plain.next().unwrap(), r#"{"op":"sync","token":"#);
    session.send(&[announce("11.0.0.0/8", &[64_501]), announce("12.0.0.0/8", &[64_501, 7])]);
    assert_eq!(plain.next().unwrap(), r#"{"op":"announce","prefix":"12.0.0.0/8"}"#);
    assert_eq!(plain.next().unwrap(), plain.next().unwrap(), "a heartbeat repeats the sync line");

    let seen: Vec<String> = events.take(5).collect();
    assert_eq!(seen[2..], ["", r#"data: {"op":"announce","prefix":"11.0.0.0/8"}"#, ""]);
    let resumed =
        agent().get(daemon.url("/bgp/ipv4/changes")).header("Last-Event-ID", seen[0].strip_prefix("id: ").unwrap());
    assert_eq!(lines(&mut resumed.call().unwrap()).len(), 3);

    // Another AS at the same address may alter any row.
    let address = session.0.peer_addr().unwrap().to_string();
    drop(session);
    let _other = eventually("a new session", || Link::try_session(&address, "127.0.0.2", 64_999));
    assert_contains(&plain.last().unwrap(), r#"{"op":"reset","error":"since: the token is older"#);
}
