//! The BGP state machine, with no socket and a clock of the test's.

use ingest::bgp::{Config, PeerConfig, Speaker};
use ingest::{Action, LinkId};
use query::Column;

use crate::support::bgp::*;
use crate::support::driver::Driver;
use crate::support::wire::*;

pub const PEER: &str = "192.0.2.1";

pub fn speaker(change: impl FnOnce(&mut PeerConfig)) -> Driver<Speaker> {
    let (mut driver, mut peer) = (
        Driver::<Speaker>::default(),
        PeerConfig {
            asn: Some(64_501),
            ..PeerConfig::any(PEER.parse().unwrap())
        },
    );
    change(&mut peer);
    let config = Config {
        local_as: 65_000,
        router_id: None,
        peers: vec![peer],
        allow: Vec::new(),
    };
    driver
        .event(|speaker, context| speaker.configure(context, config))
        .unwrap();
    driver
}

pub fn establish(driver: &mut Driver<Speaker>, link: u64, more: &[u8]) {
    driver.connect(link, PEER, false);
    driver.send(link, &[open(64_501, "10.0.0.1", more), keepalive()]);
}

fn established(more: &[u8]) -> Driver<Speaker> {
    let mut driver = speaker(|_| ());
    establish(&mut driver, 1, more);
    driver
}

/// The bodies of the messages of one type that were sent.
pub fn sent(driver: &Driver<Speaker>, link: u64, kind: u8) -> Vec<&[u8]> {
    let body = |action| match action {
        &Action::Send(LinkId(on), ref bytes) if on == link && bytes[18] == kind => {
            Some(&bytes[19..])
        }
        _ => None,
    };
    driver.actions.iter().filter_map(body).collect()
}

pub fn notified(driver: &Driver<Speaker>, link: u64) -> Option<[u8; 2]> {
    sent(driver, link, 3).first().map(|body| [body[0], body[1]])
}

#[test]
fn timers_keep_a_session_up_and_end_a_silent_one() {
    let mut driver = established(&[]);
    driver.send(1, &[announce("20.0.0.0/8", &[64_501])]);
    driver.wait(89);
    assert_eq!((sent(&driver, 1, 4).len(), driver.is_closed(1)), (3, false));
    driver.wait(1);
    assert_eq!(
        (notified(&driver, 1), driver.prefixes("default").as_str()),
        (Some([4, 0]), "")
    );
    assert!(sent(&driver, 1, 2).is_empty(), "it announces nothing");
}

#[test]
fn dialling_backs_off() {
    let (mut driver, mut times) = (speaker(|peer| peer.passive = false), Vec::new());
    for second in 0..200 {
        driver.wait(1);
        if driver
            .actions
            .drain(..)
            .any(|action| matches!(action, Action::Dial(_)))
        {
            times.push(second);
            driver.event(|speaker, context| {
                speaker.dial_failed(context, PEER.parse().unwrap(), "refused")
            });
        }
    }
    let pauses: Vec<u64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(
        pauses[0] == 1 && (22..=30).contains(pauses.last().unwrap()),
        "{pauses:?}"
    );
}

#[test]
fn a_collision_leaves_the_connection_of_the_higher_identifier() {
    for (their_id, loser) in [("10.0.0.1", 2), ("10.0.0.9", 1)] {
        let mut driver = speaker(|_| ());
        driver.connect(1, PEER, true);
        driver.connect(2, PEER, false);
        [1, 2]
            .into_iter()
            .for_each(|link| driver.send(link, &[open(64_501, their_id, &[])]));
        driver.send(3 - loser, &[keepalive(), end_of_rib()]);
        assert_eq!(
            (
                notified(&driver, loser),
                driver.is_closed(3 - loser),
                driver.state("default")
            ),
            (Some([6, 7]), false, "synced")
        );
    }
}

#[test]
fn a_bad_start_gets_its_notification() {
    let mut old_version = open(64_501, "10.0.0.1", &[]);
    old_version[19] = 3;
    for (bytes, expected) in [
        (vec![0; 19], [1, 1]),
        (message(4, &[0]), [1, 2]),
        (message(9, &[]), [1, 3]),
        (old_version, [2, 1]),
        (open(64_999, "10.0.0.1", &[]), [2, 2]),
        (open(64_501, "0.0.0.0", &[]), [2, 3]),
        (bare_open(64_501, 2, "10.0.0.1", &[]), [2, 6]),
        (bare_open(64_501, 90, "10.0.0.1", &[65, 9]), [2, 0]),
        (end_of_rib(), [5, 1]),
    ] {
        let mut driver = speaker(|_| ());
        driver.connect(1, PEER, false);
        driver.send(1, &[bytes]);
        assert_eq!(
            (notified(&driver, 1), driver.is_closed(1)),
            (Some(expected), true)
        );
    }
    let mut driver = speaker(|_| ());
    driver.connect(1, "192.0.2.99", false);
    assert_eq!(notified(&driver, 1), Some([6, 5]));
}

#[test]
fn malformed_updates_are_handled_as_rfc_7606_says() {
    let with = |extra: Vec<u8>| {
        update(
            &[],
            &[basic(&[64_501, 7]), extra].concat(),
            &nlri("20.0.0.0/8"),
        )
    };
    let reach = || mp_reach(2, 1, &ip("2001:db8::1"), &nlri("2001:db8::/32"));
    let (kept, withdrawn) = (Ok("20.0.0.0/8,64501 7"), Ok(""));
    for (name, bad, expected) in [
        ("short MED", with(attr(0x80, 4, &[1])), withdrawn),
        (
            "ragged communities",
            with(attr(0xc0, 8, &[1; 5])),
            withdrawn,
        ),
        ("wrong flags", with(attr(0x40, 8, &[1; 4])), withdrawn),
        ("cut attribute", with(vec![0xc0, 8, 9]), withdrawn),
        (
            "no next hop",
            update(&[], &basic(&[64_501])[..13], &nlri("20.0.0.0/8")),
            withdrawn,
        ),
        (
            "bad segment",
            update(&[], &with_path(&[9, 1, 0, 0, 0, 1]), &nlri("20.0.0.0/8")),
            withdrawn,
        ),
        ("short aggregator", with(attr(0xc0, 7, &[1])), kept),
        ("repeated origin", with(attr(0x40, 1, &[9])), kept),
        ("external LOCAL_PREF", with(attr(0x40, 5, &[1])), kept),
        (
            "unknown withdrawal",
            withdraw("99.0.0.0/8"),
            Ok("20.0.0.0/8,64501"),
        ),
        (
            "two MP_REACH",
            with([reach(), reach()].concat()),
            Err([3, 1]),
        ),
        (
            "bad next hop length",
            with(mp_reach(2, 1, &[1; 5], &[])),
            Err([3, 9]),
        ),
        (
            "long prefix",
            update(&[], &basic(&[64_501]), &[33, 1, 1, 1, 1, 1]),
            Err([3, 10]),
        ),
        ("lengths overrun", message(2, &[0, 9, 0, 0]), Err([3, 1])),
    ] {
        let mut driver = established(&[]);
        driver.send(1, &[announce("20.0.0.0/8", &[64_501]), bad]);
        let rows = driver
            .rows("default", &[Column::Prefix, Column::AsPath])
            .join(" ");
        assert_eq!(
            notified(&driver, 1).map_or(Ok(rows.as_str()), Err),
            expected,
            "{name}"
        );
    }
}

#[test]
fn capabilities_decide_how_updates_are_read() {
    let mut driver = established(&capability(69, &[0, 1, 1, 2]));
    let many: Vec<String> = (0..1000).map(|n| nth_prefix(n + 256) + "#1").collect();
    let over_ipv6 = [
        &basic(&[64_501])[..13],
        &mp_reach(1, 1, &ip("2001:db8::1"), &nlri("20.0.0.0/8#2"))[..],
    ]
    .concat();
    driver.send(
        1,
        &[
            announce("20.0.0.0/8#1", &[64_501]),
            update(&[], &over_ipv6, &[]),
            announce(&many.join(" "), &[64_501]),
        ],
    );
    let rows = driver.rows("default", &[Column::PathId, Column::NextHop]);
    assert_eq!(
        (&rows[..2], rows.len()),
        (
            &["1,192.0.2.10".to_owned(), "2,2001:db8::1".into()][..],
            1002
        )
    );

    let mut old = speaker(|_| ());
    old.connect(1, PEER, false);
    let narrow = [
        with_path(&[vec![SEQUENCE, 2], halves(&[64_501, 23_456])].concat()),
        attr(0xc0, 17, &segment(SEQUENCE, &[400_000])),
    ]
    .concat();
    old.send(
        1,
        &[
            bare_open(64_501, 0, "10.0.0.1", &[]),
            keepalive(),
            update(&[], &narrow, &nlri("20.0.0.0/8")),
        ],
    );
    old.wait(1000);
    assert_eq!(old.rows("default", &[Column::AsPath]), ["64501 400000"]);
}

#[test]
fn routes_stay_through_a_graceful_restart_and_no_longer() {
    let restart = capability(64, &[0, 120, 0, 1, 1, 0x80]);
    let mut driver = established(&restart);
    driver.send(
        1,
        &[announce("20.0.0.0/8 21.0.0.0/8", &[64_501]), end_of_rib()],
    );
    driver.disconnect(1);
    driver.wait(100);
    establish(&mut driver, 2, &restart);
    driver.send(2, &[announce("21.0.0.0/8", &[64_501])]);
    assert_eq!(
        driver.rows("default", &[Column::Prefix, Column::Stale]),
        ["20.0.0.0/8,true", "21.0.0.0/8,false"]
    );
    assert_eq!(driver.state("default"), "stale");
    driver.send(2, &[end_of_rib()]);
    assert_eq!(
        (driver.prefixes("default").as_str(), driver.state("default")),
        ("21.0.0.0/8", "synced")
    );
    driver.disconnect(2);
    driver.wait(120);
    assert_eq!(
        (driver.prefixes("default").as_str(), driver.state("default")),
        ("", "loading")
    );

    establish(&mut driver, 3, &restart);
    driver.send(
        3,
        &[
            announce("20.0.0.0/8", &[64_501]),
            message(3, b"\x06\x02\x07\x1b[2Jbye"),
        ],
    );
    let said = |action: &Action| matches!(action, Action::Log { text, .. } if text.ends_with("(administrative shutdown): \" [2Jbye\""));
    assert!(
        driver.prefixes("default").is_empty() && driver.actions.iter().any(said),
        "{:?}",
        driver.actions.last()
    );
}

#[test]
fn a_refresh_drops_what_it_does_not_repeat() {
    let (mut driver, marker) = (established(&capability(70, &[])), |subtype| {
        message(5, &[0, 1, subtype, 1])
    });
    driver.send(
        1,
        &[
            announce("20.0.0.0/8 21.0.0.0/8", &[64_501]),
            marker(0),
            marker(1),
            announce("21.0.0.0/8", &[64_501]),
            marker(2),
        ],
    );
    assert_eq!(
        (
            driver.prefixes("default").as_str(),
            sent(&driver, 1, 5).len()
        ),
        ("21.0.0.0/8", 2)
    );
}

#[test]
fn a_table_is_loading_until_it_has_ended_and_has_the_expected_routes() {
    let mut driver = speaker(|peer| (peer.expected_routes, peer.max_prefixes) = (Some(2), Some(3)));
    establish(&mut driver, 1, &[]);
    driver.send(1, &[announce("20.0.0.0/8", &[64_501]), end_of_rib()]);
    assert_eq!(driver.state("default"), "loading");
    driver.send(1, &[announce("21.0.0.0/8 22.0.0.0/8", &[64_501])]);
    assert_eq!(driver.state("default"), "synced");
    driver.send(1, &[announce("23.0.0.0/8", &[64_501])]);
    driver.connect(2, PEER, false);
    assert_eq!(
        (
            notified(&driver, 1),
            notified(&driver, 2),
            driver.state("default")
        ),
        (Some([6, 1]), Some([6, 5]), "loading")
    );
}

#[test]
fn a_refresh_before_the_end_of_rib_of_a_graceful_peer_is_ignored() {
    let offers = [
        capability(70, &[]),
        capability(64, &[0, 120, 0, 1, 1, 0x80]),
    ]
    .concat();
    let (mut driver, marker) = (established(&offers), |subtype| {
        message(5, &[0, 1, subtype, 1])
    });
    driver.send(
        1,
        &[announce("20.0.0.0/8 21.0.0.0/8", &[64_501]), end_of_rib()],
    );
    driver.disconnect(1);
    establish(&mut driver, 2, &offers);
    driver.send(
        2,
        &[announce("20.0.0.0/8", &[64_501]), marker(1), marker(2)],
    );
    assert_eq!(
        driver.rows("default", &[Column::Prefix, Column::Stale]),
        ["20.0.0.0/8,false", "21.0.0.0/8,true"]
    );
    driver.send(2, &[end_of_rib(), marker(1), marker(2)]);
    assert_eq!(driver.prefixes("default"), "");
}

#[test]
fn a_peer_without_end_of_rib_is_synced_once_its_burst_is_over() {
    let mut driver = established(&[]);
    let batch = |from: u32, count: u32| -> Vec<_> {
        (from..from + count)
            .map(|n| announce(&nth_prefix(n), &[64_501]))
            .collect()
    };
    for second in 0..40 {
        driver.send(1, &batch(second * 500, 500));
        driver.wait(1);
        assert_eq!(driver.state("default"), "loading", "{second}");
    }
    // A full feed never falls silent.
    for second in 0..15 {
        driver.send(
            1,
            &[batch(second * 50, 50), batch(20_000 + second * 3, 3)].concat(),
        );
        driver.wait(1);
    }
    assert_eq!(driver.state("default"), "synced");
    crate::support::assert_contains(&driver.reason("default"), "stopped growing");
}

#[test]
fn a_router_that_counts_more_sent_paths_than_are_here_makes_the_view_incomplete() {
    let mut driver = established(&[]);
    driver.send(1, &[announce("20.0.0.0/8", &[64_501]), end_of_rib()]);
    for (sent, state) in [(2, "incomplete"), (1, "synced")] {
        let peers = serde_json::json!({"10.0.0.5": {"state": "Established", "pfxSnt": sent}});
        let reply = serde_json::json!({"default": {"ipv4Unicast": {"routerId": "10.0.0.1", "peers": peers}}});
        let summaries = ingest::summary::parse(reply.to_string().as_bytes()).unwrap();
        driver.event(|speaker, context| speaker.compare(context, &summaries[0]));
        driver.wait(11);
        assert_eq!(driver.state("default"), state);
    }
}
