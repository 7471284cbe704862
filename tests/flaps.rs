//! Readers while a full peer leaves and returns.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use serde_json::Value;

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, agent, lines};
use crate::support::eventually;
use crate::support::follower::Follower;
use crate::support::wire::nth_prefix;

/// The dump of two such peers is over 30 MB, far more than sockets hold.
const PREFIXES: u32 = 60_000;

/// A peer at 127.0.0.`number`. The lower its number, the better its paths.
fn full_peer(address: &str, number: u32, round: u32) -> Link {
    let mut session = eventually("a session", || {
        Link::try_session(address, &format!("127.0.0.{number}"), number)
    });
    session.send(
        &(0..PREFIXES)
            .map(|n| announce(&nth_prefix(n), &[number, round, 100_000 + n]))
            .collect::<Vec<_>>(),
    );
    session.send(&[end_of_rib()]);
    session
}

fn with_two_peers(flags: &[&str]) -> (Daemon, String, [Link; 2]) {
    let (daemon, address) = Daemon::speaker(flags);
    let peers = [2, 3].map(|number| full_peer(&address, number, 1));
    daemon.wait_for_paths(u64::from(2 * PREFIXES));
    daemon.wait_until_synced();
    (daemon, address, peers)
}

#[track_caller]
fn assert_same_lines(found: &[u8], expected: &[u8]) {
    for (found, expected) in found.lines().zip(expected.lines()) {
        assert_eq!(found.unwrap(), expected.unwrap());
    }
    assert_eq!(found.len(), expected.len());
}

const SMALL_BUDGETS: [&str; 4] = ["--snapshot-budget", "100kB", "--history-size", "100kB"];

#[test]
fn paused_dumps_go_on_from_the_spill_and_show_the_table_as_it_was() {
    let (daemon, address, [leaving, _staying]) = with_two_peers(&SMALL_BUDGETS);
    let whole = |mut response: ureq::http::Response<ureq::Body>| {
        response.body_mut().with_config().read_to_vec().unwrap()
    };
    let expected = whole(daemon.request("/bgp/ipv4"));
    let plain = daemon.request("/bgp/ipv4");
    let compressed = agent()
        .get(daemon.url("/bgp/ipv4"))
        .header("Accept-Encoding", "zstd")
        .call()
        .unwrap();
    // This one is far enough to be rendered in parts.
    let (mut begun, mut start) = (daemon.request("/bgp/ipv4"), vec![0; 10 << 20]);
    begun.body_mut().as_reader().read_exact(&mut start).unwrap();
    let mut vty = daemon.vty();
    vty.send(b"show bgp ipv4 json\0");
    vty.0.fill_buf().unwrap();

    drop(leaving);
    daemon.wait_for_paths(PREFIXES.into());
    let _returned = full_peer(&address, 2, 2);
    daemon.wait_for_paths(u64::from(2 * PREFIXES));
    eventually("the spill", || {
        (daemon.metric("snapshot_spilled_bytes") > 1e6).then_some(())
    });

    assert_same_lines(&whole(plain), &expected);
    assert_same_lines(
        &zstd::decode_all(&whole(compressed)[..]).unwrap(),
        &expected,
    );
    assert_same_lines(&[start, whole(begun)].concat(), &expected);
    assert_same_lines(vty.receive().1.as_bytes(), &expected);
    eventually("the spill to be given back", || {
        (daemon.metric("snapshot_spilled_bytes") == 0.0).then_some(())
    });
}

#[test]
fn a_dump_and_the_changes_of_a_paused_follower_equal_the_table() {
    const FIELDS: &str = "fields=prefix,peer,asPath,best";
    let (daemon, address, [leaving, _staying]) = with_two_peers(&SMALL_BUDGETS);
    let key = |row: &Value| format!("{} {}", row["prefix"], row["peer"]);
    let table = || -> BTreeMap<String, Value> {
        let rows = lines(&mut daemon.request(&format!("/bgp/ipv4?format=ndjson&{FIELDS}")));
        rows.into_iter().map(|row| (key(&row), row)).collect()
    };
    let (mut copy, mut follower) = (table(), Follower::start(&daemon, FIELDS));

    drop(leaving);
    daemon.wait_for_paths(PREFIXES.into());
    let mut returned = full_peer(&address, 2, 2);
    let last = "99.0.0.0/8";
    returned.send(&[announce(last, &[2])]);
    daemon.wait_for_paths(u64::from(2 * PREFIXES + 1));

    while !copy.contains_key(&format!(r#""{last}" "127.0.0.2""#)) {
        let mut change = follower.next_change();
        match change
            .as_object_mut()
            .unwrap()
            .shift_remove("op")
            .unwrap()
            .as_str()
            .unwrap()
        {
            "announce" => _ = copy.insert(key(&change), change),
            "withdraw" => assert!(copy.remove(&key(&change)).is_some(), "{change}"),
            other => panic!("{other}: {change}"),
        }
    }
    assert!(copy == table());
}

#[test]
fn a_peer_that_the_summary_shows_as_down_is_in_no_reply() {
    let (daemon, _, [leaving, _staying]) = with_two_peers(&[]);
    let mut vty = daemon.vty();
    drop(leaving);
    // The lookup is sent with the summary, and so is answered right after it.
    let lookup = format!("show bgp ipv4 {} json", nth_prefix(PREFIXES - 1));
    let paths = eventually("the peer to be down", || {
        vty.send(format!("show bgp ipv4 summary json\0{lookup}\0").as_bytes());
        let [summary, route] =
            [(); 2].map(|()| serde_json::from_str::<Value>(&vty.receive().1).unwrap());
        (summary["ipv4Unicast"]["peers"]["127.0.0.2"]["pfxRcd"] == 0)
            .then(|| route["paths"].clone())
    });
    assert_eq!(
        (
            paths.as_array().unwrap().len(),
            paths[0]["peer"]["peerId"].as_str()
        ),
        (1, Some("127.0.0.3"))
    );
    assert_eq!(paths[0]["bestpath"]["overall"], true);
}
