//! Sessions, routers and tables that go, and all that must not pass for that.

use super::*;
use crate::support::assert_contains;

fn full_table(count: u32) -> Vec<Vec<u8>> {
    let route = |n| PROVIDER.routes(announce(&format!("40.0.{n}.0/24"), &[64_501, 400]));
    (0..count).map(route).collect()
}

#[test]
fn an_own_prefix_vanishes_from_some_routers_and_then_from_all() {
    let mut station = Station::with("", "");
    let mut east = station.connect_with_table("east", &[]);
    let mut west = station.connect_with_table("west", &[]);
    assert_eq!(
        station.daemon.json("/incidents")["unseenPrefixes"],
        json!(["29.0.0.0/8"])
    );
    let back = || CUSTOMER.routes(announce(OWN, &[64_502, 65_001]));
    east.send(&[CUSTOMER.routes(withdraw(OWN)), back()]);
    station.assert_after(&mut east, &[]);
    east.send(&[CUSTOMER.routes(withdraw(OWN))]);
    assert_eq!(
        station.expect(&["vanished 20.0.0.0/16"])[0]["routers"],
        json!(["east"])
    );
    west.send(
        &[
            withdraw(OWN),
            update(&[], &mp_unreach(2, &nlri(OWN_IPV6)), &[]),
        ]
        .map(|one| CUSTOMER.routes(one)),
    );
    let incident = &station.assert_after(&mut west, &["vanished 20.0.0.0/16"])[0];
    assert_eq!(
        members(incident, "routers prefixes"),
        json!([["east", "west"], [OWN, OWN_IPV6]])
    );
    west.send(&[
        back(),
        CUSTOMER.routes(announce_ipv6(OWN_IPV6, &[64_502, 65_001])),
    ]);
    station.assert_after(&mut west, &["vanished 20.0.0.0/16"]);
    east.send(&[back()]);
    station.expect(&["vanished 20.0.0.0/16, ended"]);
}

#[test]
fn a_neighbor_that_goes_on_two_routers_is_one_incident_with_the_prefixes_that_it_took() {
    let mut station = Station::with("", "");
    let mut east = station.connect_with_table("east", &[]);
    let mut west = station.connect_with_table("west", &[]);
    east.send(&[CUSTOMER.down()]);
    station.expect(&["session-down 192.0.2.2 at east"]);
    west.send(&[CUSTOMER.down()]);
    let incident = &station.assert_after(&mut west, &["session-down 192.0.2.2 at east"])[0];
    assert_eq!(
        members(incident, "routers peers prefixes"),
        json!([["east", "west"], ["192.0.2.2"], [OWN, OWN_IPV6]])
    );

    // It comes back without one of them, which is then an incident of its own.
    let ends =
        [end_of_rib(), update(&[], &mp_unreach(2, &[]), &[])].map(|end| CUSTOMER.routes(end));
    for router in [&mut east, &mut west] {
        router.send(&[
            CUSTOMER.up(),
            CUSTOMER.routes(announce(OWN, &[64_502, 65_001])),
        ]);
        router.send(&ends);
    }
    station.expect(&[
        "session-down 192.0.2.2 at east, ended",
        "vanished 2a00::/32",
    ]);
}

#[test]
fn a_session_that_flaps_faster_than_the_rules_look_is_one_incident() {
    let mut station = Station::with("", "");
    let mut router = station.connect_with_table("east", &[]);
    for recurrences in 0..2 {
        router.send(&[PEER.down(), PEER.up(), PEER.routes(end_of_rib())]);
        eventually("the flap", || {
            station
                .incidents()
                .pop()
                .filter(|last| last["recurrences"] == recurrences)
        });
        station.expect(&["session-down 192.0.2.3 at east, ended"]);
    }
}

#[test]
fn a_table_has_shrunk_once_it_has_lost_a_quarter() {
    let mut station = Station::with("", "");
    let mut router = station.connect_with_table("east", &full_table(199));
    let gone = |n| PROVIDER.routes(withdraw(&format!("40.0.{n}.0/24")));
    router.send(&Vec::from_iter((0..40).map(gone)));
    station.assert_after(&mut router, &[]);
    router.send(&Vec::from_iter((40..100).map(gone)));
    let incident = &station.expect(&["table-shrank ipv4 of 192.0.2.1 at east"])[0];
    assert_contains(incident["summary"].as_str().unwrap(), "went from 20");
    router.send(&full_table(199));
    station.expect(&["table-shrank ipv4 of 192.0.2.1 at east, ended"]);
}

#[test]
fn a_router_that_is_gone_is_one_incident_and_ends_no_other() {
    let mut station = Station::with("stale_time = 0", "router_gone_after = '100ms'");
    let hijack = [PEER.routes(announce("20.0.1.0/24", &[64_503, 666]))];
    let east = station.connect_with_table("east", &[&hijack[..], &full_table(100)].concat());
    let mut west = station.connect_with_table("west", &[]);
    drop(east);
    eventually("its views to go", || {
        (!station.daemon.get("/bgp/views").1.contains("east")).then_some(())
    });
    station.assert_after(
        &mut west,
        &["foreign-origin AS666", "session-down router east"],
    );

    let mut east = station.connect("east");
    station.assert_after(
        &mut east,
        &["foreign-origin AS666", "session-down router east, ended"],
    );
    drop(east);
    station.expect(&["foreign-origin AS666", "session-down router east"]);
    let mut east = station.connect_with_table("east", &full_table(100));
    let ended = [
        "foreign-origin AS666, ended",
        "session-down router east, ended",
    ];
    station.expect(&ended);
    station.assert_after(&mut east, &ended);
}

#[test]
fn a_restart_a_reload_and_a_router_that_loads_raise_nothing_and_end_nothing() {
    for keeps in ["archive = 'past'", "state_dir = 'state'"] {
        let mut station = Station::with(keeps, "");
        let wrongs = [
            PEER.routes(announce("20.0.1.0/24", &[64_503, 666])),
            PEER.routes(announce("41.0.0.0/8", &[64_503, 64_501, 410])),
        ];
        let mut router =
            station.connect_with_table("east", &[&wrongs[..1], &full_table(100)].concat());
        router.send(&wrongs[1..]);
        let open = ["foreign-origin AS666", "leak AS64503"];
        let before = station.assert_after(&mut router, &open);
        station.reload(keeps, "shrink_percent = 30");
        station.assert_after(&mut router, &open);
        station.restart();
        assert_eq!(briefly(&station.incidents()), open);

        let mut router = station.connect("east");
        station.assert_after(&mut router, &open);
        drop(router);
        // The leak has ended meanwhile.
        let mut router =
            station.connect_with_table("east", &[&wrongs[..1], &full_table(100)].concat());
        let later = ["foreign-origin AS666", "leak AS64503, ended"];
        station.expect(&later);
        let after = station.assert_after(&mut router, &later);
        let keys = "id start recurrences evidence";
        assert_eq!(members(&after[0], keys), members(&before[0], keys));
    }
}

#[test]
fn a_router_that_has_just_started_is_given_time_to_learn_its_routes() {
    let mut station = Station::with("", "settle_time = '1h'\nrouter_gone_after = '1h'");
    let hijack = PEER.routes(announce("20.0.1.0/24", &[64_503, 666]));
    drop(station.connect_with_table("east", &[hijack]));
    let mut east = station.connect("east");
    send_ends(&mut east);
    station.assert_after(&mut east, &["foreign-origin AS666"]);
}

#[test]
fn a_router_that_does_not_come_back_after_a_restart_is_missed() {
    let mut station = Station::with("archive = 'past'", "restart_time = '1s'");
    let _router = station.connect_with_table("east", &[]);
    station.restart();
    assert_contains(
        &station.expect(&["session-down router east"])[0].to_string(),
        "since ribstream started",
    );
}

#[test]
fn a_provider_that_does_not_come_back_after_a_restart_is_critical() {
    let mut station = Station::with("archive = 'past'", "restart_time = '5s'");
    let _router = station.connect_with_table("east", &[]);
    station.restart();
    let mut router = Link::connect(&station.daemon.listener("BMP"), "127.0.0.1");
    let own = [
        announce(OWN, &[64_502, 65_001]),
        announce_ipv6(OWN_IPV6, &[64_502, 65_001]),
    ];
    router.send(&[initiation("east"), CUSTOMER.up(), PEER.up()]);
    router.send(&own.map(|route| CUSTOMER.routes(route)));
    router.send(&[PEER.routes(announce("31.0.0.0/8", &[64_503]))]);
    let incident = &station.expect(&["session-down 192.0.2.1 at east"])[0];
    assert_eq!(incident["severity"], "critical");
}

#[test]
fn a_bgp_session_that_a_reload_resets_or_removes_is_no_incident() {
    let peer = |number: u8, more: &str| {
        format!("[[peer]]\naddress = '127.0.0.{number}'\nas = 64501\npassive = true\n{more}\n")
    };
    let top = "local_as = 65000\nbgp_listen = 0";
    let mut station = Station::with(top, &[2, 3, 4].map(|number| peer(number, "")).concat());
    let address = station.daemon.listener("BGP");
    let [_reset, _removed, lost] =
        [2, 3, 4].map(|number| Link::session(&address, &format!("127.0.0.{number}"), 64_501));
    let mut router = station.connect_with_table("east", &[]);
    station.reload(top, &[peer(2, "ttl_security = 5"), peer(4, "")].concat());
    station.assert_after(&mut router, &[]);
    drop(lost);
    let incident = &station.expect(&["session-down 127.0.0.4 at default"])[0];
    assert_eq!(
        members(incident, "peers severity"),
        json!([["127.0.0.4"], "critical"])
    );
}
