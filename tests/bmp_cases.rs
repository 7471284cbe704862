//! The BMP station, on streams that are made for one case each.

use ingest::bmp::Station;
use query::{Column, Direction, Families, Request, Style, Subject};

use crate::support::bgp::*;
use crate::support::driver::{Driver, csv, router, station};
use crate::support::wire::*;

#[test]
fn two_connections_from_one_address_keep_their_own_routes() {
    let second = Monitored {
        number: 2,
        ..POST_POLICY
    };
    let mut driver = router(&[
        POST_POLICY.up(),
        POST_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
    ]);
    for (link, name) in [(2, "r1"), (3, "r2")] {
        driver.connect(link, "127.0.0.1", false);
        driver.send(
            link,
            &[
                initiation(name),
                second.up(),
                second.routes(announce("21.0.0.0/8", &[64_502])),
            ],
        );
    }
    driver.disconnect(1);
    assert_eq!(
        driver.rows("r1/post-policy", &[Column::Prefix, Column::Stale]),
        ["20.0.0.0/8,true", "21.0.0.0/8,false"]
    );
    driver.wait(600);
    assert_eq!(
        [
            driver.prefixes("r1/post-policy"),
            driver.prefixes("r2/post-policy")
        ],
        ["21.0.0.0/8"; 2]
    );
}

#[test]
fn a_router_that_comes_back_sweeps_what_it_no_longer_has() {
    let (table, gone) = (
        POST_POLICY,
        Monitored {
            number: 2,
            ..POST_POLICY
        },
    );
    let mut driver = router(&[
        table.up(),
        gone.up(),
        table.routes(announce("20.0.0.0/8 21.0.0.0/8", &[64_501])),
        gone.routes(announce("22.0.0.0/8", &[64_502])),
    ]);
    driver.wait(5);
    assert_eq!(driver.state("default"), "loading");
    driver.send(1, &[table.routes(end_of_rib()), gone.routes(end_of_rib())]);
    assert_eq!(driver.state("default"), "synced");
    driver.disconnect(1);
    driver.wait(300);
    assert_eq!(
        (driver.state("default"), driver.prefixes("default").len()),
        ("stale", 32)
    );
    driver.connect(2, "127.0.0.1", false);
    driver.send(
        2,
        &[
            initiation("r1"),
            table.up(),
            table.routes(announce("21.0.0.0/8", &[64_501])),
            table.routes(end_of_rib()),
        ],
    );
    driver.wait(6);
    assert_eq!(
        (driver.state("default"), driver.prefixes("default").as_str()),
        ("synced", "21.0.0.0/8")
    );
    driver.send(2, &[table.down()]);
    assert_eq!(driver.prefixes("default"), "");
}

#[test]
fn the_router_decides_the_best_path_and_its_other_views_answer_for_it() {
    let (second, red) = (
        Monitored {
            number: 2,
            ..POST_POLICY
        },
        Monitored {
            peer_type: 1,
            distinguisher: 9,
            ..POST_POLICY
        },
    );
    let (short, long) = (
        announce("20.0.0.0/8", &[64_501]),
        announce("20.0.0.0/8", &[64_502, 1, 2]),
    );
    let mut driver = router(&[
        POST_POLICY.up(),
        second.up(),
        POST_POLICY.routes(short),
        second.routes(long.clone()),
    ]);
    let best = |driver: &Driver<Station>| {
        driver.rows(
            "default",
            &[Column::Prefix, Column::Peer, Column::SelectionReason],
        )
    };
    assert_eq!(
        best(&driver),
        ["20.0.0.0/8,192.0.2.1,AS Path", "20.0.0.0/8,192.0.2.2,"]
    );
    driver.send(
        1,
        &[
            LOC_RIB.up(),
            LOC_RIB.routes(long),
            LOC_RIB.routes(announce("30.0.0.0/8", &[])),
        ],
    );
    assert_eq!(
        best(&driver),
        [
            "20.0.0.0/8,192.0.2.2,Chosen by the router",
            "20.0.0.0/8,192.0.2.1,",
            "30.0.0.0/8,0.0.0.0,First path received"
        ]
    );

    driver.send(
        1,
        &[
            red.up_with(&[], &[], &[halves(&[3]), counted(b"red")].concat()),
            red.routes(announce("40.0.0.0/8", &[64_501])),
        ],
    );
    driver.send(
        1,
        &[
            PRE_POLICY.routes(announce("20.0.0.0/8 50.0.0.0/8", &[64_501])),
            SENT.routes(announce("30.0.0.0/8", &[65_000])),
        ],
    );
    assert_eq!(
        [
            driver.prefixes("red"),
            driver.prefixes("r1/red/post-policy")
        ],
        ["40.0.0.0/8"; 2]
    );
    let exchanged = |direction| {
        let subject = Subject::Exchanged("192.0.2.1".parse().unwrap(), direction, Style::Plain);
        csv(
            &driver.rib,
            Request::new(Families::Every, subject),
            &[Column::Prefix, Column::FilteredReason],
        )
    };
    assert_eq!(
        exchanged(Direction::Received),
        ["20.0.0.0/8,", "50.0.0.0/8,the router's policy"]
    );
    assert_eq!(exchanged(Direction::Advertised), ["30.0.0.0/8,"]);
    assert_eq!(
        driver
            .catalog()
            .view(driver.catalog().default_view().id())
            .info()
            .local_as,
        65_000
    );
}

#[test]
fn a_bad_message_is_skipped_and_broken_framing_closes_one_connection() {
    let route = |prefix| POST_POLICY.routes(announce(prefix, &[64_501]));
    let mut driver = router(&[
        bmp(0, &[1, 2]),
        POST_POLICY.routes(update(&[], &[0x40], &[8, 1])),
        bmp(77, &[]),
        route("20.0.0.0/8"),
    ]);
    let counts = driver.feed.routers().next().unwrap();
    assert_eq!(
        (counts.malformed, counts.other_types, driver.is_closed(1)),
        (2, 1, false)
    );
    for (link, from, bytes) in [
        (2, "127.0.0.1", b"GET / HTTP/1.1".to_vec()),
        (3, "127.0.0.1", vec![3, 9, 0, 0, 0, 0]),
        (4, "192.0.2.9", route("22.0.0.0/8")),
    ] {
        driver.connect(link, from, false);
        driver.send(link, &[bytes]);
        assert!(driver.is_closed(link));
    }
    driver.send(1, &[route("21.0.0.0/8")]);
    assert_eq!(driver.prefixes("default"), "20.0.0.0/8 21.0.0.0/8");
}

#[test]
fn a_router_that_was_gone_for_good_gets_its_names_back_at_another_address() {
    let stream = [
        initiation("r1"),
        POST_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
    ];
    let mut driver = router(&stream);
    driver.disconnect(1);
    driver.wait(601);
    driver.connect(2, "127.0.0.2", false);
    driver.send(2, &stream);
    assert_eq!(
        (
            driver.prefixes("r1/post-policy").as_str(),
            driver.catalog().listed().count()
        ),
        ("20.0.0.0/8", 1)
    );
    driver.connect(3, "127.0.0.3", false);
    driver.send(3, &stream);
    assert!(
        driver
            .actions
            .iter()
            .any(|action| matches!(action, ingest::Action::Log { text, .. } if text.contains("--default-view")))
    );
}

#[test]
fn the_summary_of_a_router_that_sends_only_its_loc_rib_has_that_table_and_all_peers() {
    let mut driver = router(&[
        PRE_POLICY.up(),
        LOC_RIB.routes(announce("20.0.0.0/8", &[64_501])),
        LOC_RIB.routes(end_of_rib()),
    ]);
    driver.wait(6);
    let summary = driver
        .catalog()
        .snapshot_of(driver.catalog().default_view(), rib::Aspect::Peers);
    assert_eq!(
        (
            summary.table(rib::Family::Ipv4).paths(),
            summary.state(rib::Family::Ipv4).name()
        ),
        (1, "synced")
    );
    assert_eq!(
        summary
            .neighbors()
            .map(|(_, peer)| peer.name())
            .collect::<Vec<_>>(),
        ["192.0.2.1"]
    );
}

#[test]
fn the_list_of_views_says_whether_a_router_is_connected_and_sends_each() {
    let mut driver = router(&[
        initiation("r1"),
        POST_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
    ]);
    let flags = |driver: &Driver<_>| {
        let view = &driver.ask(Subject::Views).unwrap()["views"][0];
        [&view["sent"], &view["routerConnected"]].map(serde_json::Value::as_bool)
    };
    assert_eq!(flags(&driver), [Some(true), Some(true)]);
    driver.disconnect(1);
    assert_eq!(flags(&driver), [Some(true), Some(false)]);
}

/// GoBGP dumps its peers in any order, and says nothing when an own route goes that is not the best.
#[test]
fn only_the_loc_rib_speaks_for_own_routes_wherever_they_come_in_the_dump() {
    let own = Monitored {
        number: 0,
        ..POST_POLICY
    };
    let learned = announce("20.0.0.0/8", &[64_501]);
    let [received, of_peer] = [PRE_POLICY, POST_POLICY]
        .map(|table| [table.routes(learned.clone()), table.routes(end_of_rib())]);
    let of_router = [
        own.routes(announce("20.0.0.0/8 21.0.0.0/8", &[])),
        own.routes(end_of_rib()),
    ];
    let loc_rib = [
        LOC_RIB.routes(learned),
        LOC_RIB.routes(announce("21.0.0.0/8", &[])),
        LOC_RIB.routes(end_of_rib()),
    ];
    for dumps in [
        [&loc_rib[..], &of_peer, &of_router],
        [&loc_rib[..], &of_router, &of_peer],
        [&of_router[..], &of_peer, &loc_rib],
        [&of_router[..], &loc_rib, &of_peer],
    ] {
        let mut driver = station(&[initiation_of("GoBGP"), LOC_RIB.up(), POST_POLICY.up()]);
        driver.send(1, &received);
        driver.send(1, &dumps.concat());
        driver.wait(30);
        assert_eq!(
            driver.rows("default", &[Column::Prefix, Column::Peer, Column::Best]),
            ["20.0.0.0/8,192.0.2.1,true", "21.0.0.0/8,0.0.0.0,true"]
        );
        assert_eq!(
            driver.state("default"),
            "synced",
            "{}",
            driver.reason("default")
        );
    }
}
