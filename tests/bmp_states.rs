//! What state a router's view is in, and on what evidence.

use std::time::Duration;

use ingest::bmp::{Config, Station};
use query::{Column, Families, PeerChoice, Request, Subject, Views};

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::driver::{Driver, router, station};
use crate::support::wire::*;
use crate::support::{assert_contains, eventually};

fn batch(from: u32, count: u32) -> Vec<Vec<u8>> {
    (from..from + count)
        .map(|n| POST_POLICY.routes(announce(&nth_prefix(n), &[64_501])))
        .collect()
}

/// A router that has sent two routes and their End-of-RIB.
fn synced() -> Driver<Station> {
    let mut driver = router(
        &[
            vec![POST_POLICY.up()],
            batch(0, 2),
            vec![POST_POLICY.routes(end_of_rib())],
        ]
        .concat(),
    );
    driver.wait(6);
    assert_eq!(driver.state("default"), "synced");
    driver
}

#[test]
fn a_table_without_end_of_rib_is_synced_once_its_burst_is_over() {
    let mut driver = synced();
    assert_contains(&driver.reason("default"), "every End-of-RIB");
    driver.send(1, &[POST_POLICY.down(), POST_POLICY.up()]);
    for second in 0..40 {
        driver.send(1, &batch(second * 500, 500));
        driver.wait(1);
        assert_eq!(driver.state("default"), "loading", "{second}");
    }
    assert_contains(&driver.reason("default"), "192.0.2.1");
    // A full feed never falls silent.
    for second in 0..15 {
        driver.send(
            1,
            &[batch(second * 50, 50), batch(20_000 + second * 3, 3)].concat(),
        );
        driver.wait(1);
    }
    assert_eq!(driver.state("default"), "synced");
    assert_contains(&driver.reason("default"), "stopped growing");
    driver.send(1, &batch(30_000, 5000));
    driver.wait(1);
    assert_eq!(
        driver.state("default"),
        "loading",
        "the sender had only paused"
    );
}

#[test]
fn a_setting_bounds_the_wait_for_a_table_that_keeps_growing() {
    let mut driver = router(&[POST_POLICY.up()]);
    let config = Config {
        load_time: Some(Duration::from_secs(60)),
        ..Config::default()
    };
    driver.event(|station, context| station.configure(context, config));
    for second in 0..66 {
        assert!(
            second >= 60 || driver.state("default") == "loading",
            "{second}"
        );
        driver.send(1, &batch(second * 100, 100));
        driver.wait(1);
    }
    assert_eq!(driver.state("default"), "synced");
}

#[test]
fn a_count_that_differs_for_long_makes_the_view_incomplete() {
    let mut driver = synced();
    driver.send(1, &[POST_POLICY.statistics(3)]);
    driver.wait(5);
    driver.send(1, &batch(2, 1));
    driver.wait(60);
    assert_eq!(
        driver.state("default"),
        "synced",
        "the route was on its way"
    );
    driver.send(1, &[POST_POLICY.statistics(5)]);
    driver.wait(11);
    assert_eq!(driver.state("default"), "incomplete");
    assert_contains(&driver.reason("default"), "192.0.2.1");
    driver.send(1, &[POST_POLICY.statistics(3)]);
    assert_eq!(driver.state("default"), "synced");
}

#[test]
fn a_report_decides_only_what_its_figures_say() {
    let reports: [(&[(u16, u32)], &str); 10] = [
        (&[(7, 5)], "synced"),
        (&[(7, 1)], "incomplete"),
        (&[(7, 5), (8, 3)], "incomplete"),
        (&[(0, 0), (7, 5)], "incomplete"),
        (&[(18, 5)], "synced"),
        (&[(18, 5), (20, 2)], "synced"),
        (&[(0, 9), (7, 5), (20, 3)], "incomplete"),
        (&[(9, 5), (20, 3)], "incomplete"),
        (&[(19, 5), (21, 2)], "synced"),
        (&[(19, 5), (21, 3)], "incomplete"),
    ];
    for (figures, state) in reports {
        let mut driver = synced();
        driver.send(1, &[POST_POLICY.report(figures)]);
        driver.wait(11);
        assert_eq!(driver.state("default"), state, "{figures:?}");
    }
}

#[test]
fn churn_does_not_hide_a_difference() {
    let mut driver = synced();
    for _ in 0..3 {
        driver.send(
            1,
            &[vec![POST_POLICY.statistics(900)], batch(0, 2)].concat(),
        );
        driver.wait(10);
    }
    assert_eq!(driver.state("default"), "incomplete");
}

#[test]
fn a_message_that_is_skipped_makes_the_view_incomplete_until_the_session_ends() {
    let mut driver = synced();
    driver.send(1, &[POST_POLICY.routes(update(&[24, 20], &[], &[]))]);
    assert_eq!(driver.state("default"), "incomplete");
    driver.send(
        1,
        &[
            POST_POLICY.down(),
            POST_POLICY.up(),
            POST_POLICY.routes(end_of_rib()),
        ],
    );
    driver.wait(6);
    assert_eq!(driver.state("default"), "synced");
}

#[test]
fn the_peer_down_of_one_family_leaves_the_other() {
    let name = |table: &str| [halves(&[3]), counted(table.as_bytes())].concat();
    let ipv6 = update(
        &[],
        &[
            basic(&[1]),
            mp_reach(2, 1, &ip("2001:db8::1"), &nlri("2001:db8::/32")),
        ]
        .concat(),
        &[],
    );
    let mut driver = router(&[
        LOC_RIB.up_with(&[], &[], &name("inet.0")),
        LOC_RIB.up_with(&[], &[], &name("inet6.0")),
        LOC_RIB.routes(announce("20.0.0.0/8", &[1])),
        LOC_RIB.routes(ipv6),
    ]);
    driver.send(
        1,
        &[LOC_RIB.message(2, &[vec![6], name("inet6.0")].concat())],
    );
    assert_eq!(driver.prefixes("r1/loc-rib"), "20.0.0.0/8");
    driver.wait(30);
    let states = |driver: &Driver<Station>| {
        rib::Family::UNICAST.map(|family| driver.snapshot("r1/loc-rib").state(family).name())
    };
    assert_eq!(
        states(&driver),
        ["synced", "incomplete"],
        "what is no longer sent is not known to be empty"
    );
}

#[test]
fn a_loc_rib_entry_goes_with_its_peer_in_both_families() {
    let ipv6 = update(
        &[],
        &[
            basic(&[64_501]),
            mp_reach(2, 1, &ip("2001:db8::1"), &nlri("2001:db8::/32")),
        ]
        .concat(),
        &[],
    );
    for tables in [
        &[LOC_RIB][..],
        &[LOC_RIB, POST_POLICY],
        &[POST_POLICY, LOC_RIB],
    ] {
        let mut driver = station(&[
            initiation_of("FRRouting 10.7.1"),
            LOC_RIB.up(),
            POST_POLICY.up(),
        ]);
        for table in tables {
            driver.send(
                1,
                &[
                    table.routes(announce("20.0.0.0/8", &[64_501])),
                    table.routes(ipv6.clone()),
                ],
            );
        }
        assert_eq!(driver.rows("default", &[Column::Peer]), ["192.0.2.1"; 2]);
        driver.send(1, &[POST_POLICY.down()]);
        assert_eq!(
            [driver.prefixes("default"), driver.prefixes("r1/loc-rib")],
            [""; 2]
        );
    }
}

#[test]
fn a_peer_that_frr_stamps_with_its_boot_time_came_up_just_now() {
    let mut driver = station(&[
        initiation_of("FRRouting 10.7.1"),
        LOC_RIB.up(),
        LOC_RIB.routes(end_of_rib()),
    ]);
    driver.wait(500);
    driver.send(1, &[POST_POLICY.up()]);
    let summary = driver.ask(Subject::Summary(PeerChoice::default())).unwrap();
    assert_eq!(
        summary["peers"]["192.0.2.1"]["peerUptimeEstablishedEpoch"],
        TIME + 500
    );
}

#[test]
fn frr_10_3_is_not_trusted_after_a_peer_down_until_it_sends_a_newer_route() {
    let second = Monitored {
        number: 2,
        ..POST_POLICY
    };
    let mut driver = station(&[
        initiation_of("FRRouting 10.3"),
        POST_POLICY.up(),
        second.up(),
    ]);
    driver.send(1, &[batch(0, 2), vec![second.down()], batch(2, 1)].concat());
    driver.wait(600);
    assert_eq!(driver.state("default"), "stale");
    assert_contains(&driver.reason("default"), "holds back changes");
    driver.send(
        1,
        &[
            second.up(),
            second.routes(announce("30.0.0.0/8", &[65_000, 64_502])),
        ],
    );
    driver.wait(15);
    assert_eq!(driver.state("default"), "synced");
}

#[test]
fn frr_10_3_holds_back_again_when_a_restart_time_is_up() {
    let (second, graceful) = (
        Monitored {
            number: 2,
            ..POST_POLICY
        },
        capability(64, &[0, 60, 0, 1, 1, 0x80]),
    );
    let mut driver = station(&[
        initiation_of("FRRouting 10.3"),
        POST_POLICY.up(),
        second.up_with(&graceful, &graceful, &[]),
    ]);
    let learned_after = |seconds: u32| {
        let mut message = POST_POLICY.routes(announce("20.0.0.0/8", &[64_501]));
        message[40..44].copy_from_slice(&(TIME + seconds).to_be_bytes());
        message
    };
    driver.send(1, &[second.down(), learned_after(5)]);
    driver.wait(90);
    assert_eq!(driver.state("default"), "stale");
    driver.send(1, &[learned_after(90)]);
    driver.wait(15);
    assert_eq!(driver.state("default"), "synced");
}

#[test]
fn frr_10_3_writes_loc_rib_entries_in_either_width() {
    let narrow = update(
        &[],
        &with_path(&[vec![SEQUENCE, 2], halves(&[65_000, 7])].concat()),
        &nlri("21.0.0.0/8"),
    );
    let [first, last] =
        ["20.0.0.0/8", "22.0.0.0/8"].map(|prefix| LOC_RIB.routes(announce(prefix, &[65_000, 8])));
    let mut driver = station(&[
        initiation_of("FRRouting 10.3"),
        LOC_RIB.up(),
        first,
        LOC_RIB.routes(narrow),
        last,
    ]);
    assert_eq!(driver.rows("default", &[Column::AsPath]), ["8", "7", "8"]);
    driver.wait(600);
    assert_eq!(
        driver.state("default"),
        "loading",
        "FRR pauses in the dump of a Loc-RIB"
    );
}

#[test]
fn a_loc_rib_dump_that_frr_goes_on_with_after_a_peer_down_may_have_that_peers_paths() {
    let second = Monitored {
        number: 2,
        ..PRE_POLICY
    };
    for (late_as, state) in [(64_502, "incomplete"), (64_501, "synced")] {
        let mut driver = station(&[
            initiation_of("FRRouting 10.7.1"),
            LOC_RIB.up(),
            PRE_POLICY.up(),
            second.up(),
        ]);
        driver.send(
            1,
            &[
                LOC_RIB.routes(announce("20.0.0.0/8", &[64_501])),
                second.down(),
            ],
        );
        driver.send(
            1,
            &[
                LOC_RIB.routes(announce("21.0.0.0/8", &[late_as])),
                LOC_RIB.routes(end_of_rib()),
            ],
        );
        driver.wait(600);
        assert_eq!(
            driver.state("r1/loc-rib"),
            state,
            "{}",
            driver.reason("r1/loc-rib")
        );
    }
}

#[test]
fn the_routes_that_frr_keeps_of_a_peer_that_is_down_are_stale_and_expire() {
    let mut driver = station(
        &[
            vec![initiation_of("FRRouting 10.7.1"), POST_POLICY.down()],
            batch(0, 2),
        ]
        .concat(),
    );
    driver.wait(30);
    assert_eq!(driver.rows("default", &[Column::Stale]), ["true"; 2]);
    assert_eq!(
        driver.ask(Subject::Summary(PeerChoice::default())).unwrap()["peers"]["192.0.2.1"]["state"],
        "Idle"
    );
    driver.wait(120);
    assert_eq!(
        (driver.prefixes("default").as_str(), driver.state("default")),
        ("", "synced")
    );
}

#[test]
fn bird_sends_only_what_has_changed_after_a_graceful_restart() {
    let graceful = capability(64, &[0, 60, 0, 1, 1, 0x80]);
    let up = || POST_POLICY.up_with(&graceful, &graceful, &[]);
    let mut driver = station(
        &[
            vec![initiation_of("BIRD"), up()],
            batch(0, 2),
            vec![POST_POLICY.down()],
        ]
        .concat(),
    );
    assert_eq!(driver.rows("default", &[Column::Stale]), ["true"; 2]);
    driver.send(
        1,
        &[
            up(),
            POST_POLICY.routes(end_of_rib()),
            POST_POLICY.routes(withdraw(&nth_prefix(0))),
        ],
    );
    driver.wait(100);
    assert_eq!(
        driver.rows("default", &[Column::Prefix, Column::Stale]),
        ["20.0.1.0/24,false"]
    );
    assert_eq!(driver.state("default"), "synced");
}

#[test]
fn a_peer_that_gobgp_dumps_without_a_peer_up_is_not_up() {
    let other = Monitored {
        number: 2,
        ..POST_POLICY
    };
    let mut driver = station(&[vec![initiation_of("GoBGP"), other.up()], batch(0, 2)].concat());
    driver.wait(30);
    assert_eq!(driver.rows("default", &[Column::Stale]), ["true"; 2]);
    assert_eq!(
        driver.ask(Subject::Summary(PeerChoice::default())).unwrap()["peers"]["192.0.2.1"]["state"],
        "Idle"
    );
}

#[test]
fn a_peer_whose_accepted_routes_are_not_monitored_has_no_count_and_no_refusals() {
    let mut driver = synced();
    let other = Monitored {
        number: 2,
        ..PRE_POLICY
    };
    driver.send(
        1,
        &[
            other.up(),
            other.routes(announce("22.0.0.0/8", &[64_502])),
            other.routes(end_of_rib()),
        ],
    );
    driver.wait(30);
    let summary = driver.ask(Subject::Summary(PeerChoice::default())).unwrap();
    assert_eq!(
        summary["peers"]["192.0.2.2"].get("pfxRcd"),
        Some(&serde_json::Value::Null)
    );
    assert_contains(
        &driver
            .exchanged("192.0.2.2", query::Direction::Filtered)
            .unwrap_err(),
        "post-policy",
    );
}

#[test]
fn the_view_is_loading_until_the_router_has_replaced_the_best_paths_of_a_peer() {
    let second = Monitored {
        number: 2,
        ..POST_POLICY
    };
    let (best, other) = (
        announce("20.0.0.0/8", &[64_501]),
        announce("20.0.0.0/8", &[64_502, 7]),
    );
    let mut driver = router(&[
        LOC_RIB.up(),
        POST_POLICY.up(),
        second.up(),
        second.routes(other.clone()),
    ]);
    driver.send(1, &[POST_POLICY.routes(best.clone()), LOC_RIB.routes(best)]);
    driver.wait(30);
    driver.send(1, &[POST_POLICY.down()]);
    driver.wait(3);
    assert_eq!(driver.state("default"), "loading");
    driver.send(1, &[LOC_RIB.routes(other)]);
    driver.wait(1);
    assert_eq!(
        (
            driver.state("default"),
            driver.rows("default", &[Column::Best])
        ),
        ("synced", vec!["true".into()])
    );
}

#[test]
fn a_name_that_two_routers_share_stands_for_neither() {
    let table = |prefix| {
        [
            initiation("frr"),
            POST_POLICY.up(),
            POST_POLICY.routes(announce(prefix, &[1])),
        ]
    };
    let routers = [(1, "127.0.0.2", "2.0.0.0/8"), (2, "127.0.0.3", "3.0.0.0/8")];
    for order in [routers, [routers[1], routers[0]]] {
        let mut driver = Driver::<Station>::default();
        for (link, address, prefix) in order {
            driver.connect(link, address, false);
            driver.send(link, &table(prefix));
            assert_eq!(driver.prefixes(&format!("frr@{address}")), prefix);
            assert_eq!(
                driver.prefixes(&format!("frr@{address}/post-policy")),
                prefix
            );
        }
        assert_eq!(
            ["frr@127.0.0.2", "frr@127.0.0.3"].map(|name| driver.prefixes(name)),
            ["2.0.0.0/8", "3.0.0.0/8"]
        );
        let routes = Request::new(Families::Every, Subject::ROUTES);
        let request = routes.in_views(Views::Named("frr".into()));
        let refusal = request
            .choose_views(&driver.catalog())
            .unwrap_err()
            .to_string();
        assert_contains(
            &refusal,
            "its address in its name: frr@127.0.0.2, frr@127.0.0.3",
        );

        // Nor does the name pass to one that comes back alone.
        (1..=2).for_each(|link| driver.disconnect(link));
        driver.wait(1300);
        driver.connect(3, "127.0.0.3", false);
        driver.send(3, &table("3.0.0.0/8"));
        assert_eq!(
            driver
                .catalog()
                .routers()
                .keys()
                .map(|name| &**name)
                .collect::<Vec<_>>(),
            ["frr@127.0.0.3"]
        );
    }
}

#[test]
fn no_router_stands_in_for_the_view_of_bgp_peers_that_are_away() {
    let mut driver = synced();
    let config = Config {
        has_own_view: true,
        ..Config::default()
    };
    driver.event(|station, context| station.configure(context, config.clone()));
    assert_eq!(
        [driver.prefixes("default"), driver.prefixes("r1")],
        ["", "20.0.0.0/24 20.0.1.0/24"]
    );
    let chosen = Config {
        default_view: Some("r1@127.0.0.1".into()),
        ..config
    };
    driver.event(|station, context| station.configure(context, chosen));
    assert_eq!(driver.prefixes("default"), "20.0.0.0/24 20.0.1.0/24");
}

#[test]
fn a_peer_that_flapped_while_bmp_was_down_has_its_new_uptime() {
    // The time in the header, and the peer's port.
    let up = |seconds: u32, port: u16| {
        let mut message = POST_POLICY.up();
        message.splice(40..44, words(&[TIME + seconds]));
        message.splice(64..68, halves(&[179, port]));
        message
    };
    let cases = [
        (up(0, 40_000), up(50, 40_001), (50, 1)),
        (up(0, 40_000), up(100, 40_000), (0, 0)),
        (up(0, 0), up(50, 0), (50, 1)),
        (up(0, 0), up(1, 0), (0, 0)),
        (up(0, 0), up(100, 0), (0, 0)),
    ];
    for (first, second, (seconds, flaps)) in cases {
        let mut driver = router(&[first]);
        driver.disconnect(1);
        driver.wait(100);
        driver.connect(2, "127.0.0.1", false);
        driver.send(2, &[initiation("r1"), second]);
        let snapshot = driver.snapshot("r1");
        let session = &snapshot.neighbors().next().unwrap().1.session;
        assert_eq!(
            (session.is_established(), session.since, session.dropped),
            (true, Some(TIME + seconds), flaps)
        );
    }
}

#[test]
fn what_a_router_has_filtered_is_counted_or_left_out() {
    let mut daemon = Daemon::start(&["--bmp-listen", "127.0.0.1:0"]);
    let mut link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    let of_peer = |name: &str| daemon.try_metric(&format!("{name}{{view=\"r1/post-policy\""));
    let table = |of: Monitored, prefixes| {
        [
            of.up(),
            of.routes(announce(prefixes, &[1])),
            of.routes(end_of_rib()),
        ]
    };
    link.send(&[initiation("r1")]);
    link.send(&table(POST_POLICY, "20.0.0.0/8"));
    daemon.wait_for_paths(1);
    assert_eq!(
        ["peer_paths", "peer_filtered_paths", "peer_refused_total"].map(of_peer),
        [Some(1.0), None, None]
    );
    link.send(&table(PRE_POLICY, "20.0.0.0/8 21.0.0.0/8 22.0.0.0/8"));
    link.send(&[POST_POLICY.report(&[(0, 7)])]);
    assert_eq!(
        eventually("the statistics", || of_peer("peer_refused_total")),
        7.0
    );
    assert_eq!(
        eventually("both tables", || of_peer("peer_filtered_paths")),
        2.0
    );
    assert_eq!(
        daemon.json("/bgp/summary")["ipv4Unicast"]["peers"]["192.0.2.1"]["pfxFiltered"],
        2
    );
}

#[test]
fn a_router_that_is_removed_keeps_its_count_of_connections() {
    let connections = |driver: &Driver<Station>| -> Vec<_> {
        driver
            .feed
            .routers()
            .map(|router| format!("{} {}", router.name, router.connections))
            .collect()
    };
    let mut driver = synced();
    driver.disconnect(1);
    driver.wait(1300);
    assert!(driver.catalog().select("r1").is_none());
    assert_eq!(connections(&driver), ["r1 0"]);
    driver.connect(2, "127.0.0.9", false);
    driver.send(2, &[initiation("r1")]);
    assert_eq!(connections(&driver), ["r1 1"]);
}
