//! The BMP station, on streams that are made for one case each.

use ingest::bmp::Station;
use render::{Column, Direction, Families, Request, Style, Subject};

use crate::support::bgp::*;
use crate::support::driver::{Driver, csv};
use crate::support::wire::*;

fn router(messages: &[Vec<u8>]) -> Driver<Station> {
    let mut driver = Driver::default();
    driver.connect(1, "127.0.0.1", false);
    driver.send(1, &[&[initiation("r1")], messages].concat());
    driver
}

fn guesses(driver: &Driver<Station>) -> (u64, u64) {
    let counts = driver.feed.routers().next().unwrap();
    assert_eq!(counts.malformed, 0);
    (counts.notes.guessed_path_ids, counts.notes.guessed_as_width)
}

#[test]
fn each_pair_of_add_path_capabilities_is_read_without_a_guess() {
    let offer = |mode: u8| if mode == 0 { vec![] } else { capability(69, &[0, 1, 1, mode]) };
    for (ours, theirs) in (0..4).flat_map(|ours| (0..4).map(move |theirs| (ours, theirs))) {
        let (has_ids_in, has_ids_out) = (ours & 1 != 0 && theirs & 2 != 0, ours & 2 != 0 && theirs & 1 != 0);
        let route = |has_ids| announce(if has_ids { "20.0.0.0/8#7" } else { "20.0.0.0/8" }, &[64_501]);
        let driver = router(&[
            PRE_POLICY.up_with(&offer(ours), &offer(theirs), &[]),
            PRE_POLICY.routes(route(has_ids_in)),
            SENT.routes(route(has_ids_out)),
        ]);
        for (view, has_ids) in [("r1/pre-policy", has_ids_in), ("r1/out-post-policy", has_ids_out)] {
            assert_eq!(
                driver.rows(view, &[Column::Prefix, Column::PathId]),
                [format!("20.0.0.0/8,{}", 7 * u8::from(has_ids))]
            );
        }
        assert_eq!(guesses(&driver), (0, 0), "{ours} {theirs}");
    }
}

#[test]
fn undeclared_path_ids_and_narrow_numbers_are_read_and_counted() {
    let narrow = update(&[], &with_path(&[vec![SEQUENCE, 2], halves(&[64_501, 7])].concat()), &nlri("21.0.0.0/8"));
    let driver =
        router(&[PRE_POLICY.up(), PRE_POLICY.routes(announce("20.0.0.0/8#3", &[64_501])), PRE_POLICY.routes(narrow)]);
    assert_eq!(
        driver.rows("default", &[Column::Prefix, Column::PathId, Column::AsPath]),
        ["20.0.0.0/8,3,64501", "21.0.0.0/8,0,64501 7"]
    );
    assert_eq!(guesses(&driver), (1, 1));
}

#[test]
fn two_connections_from_one_address_keep_their_own_routes() {
    let second = Monitored { number: 2, ..POST_POLICY };
    let mut driver = router(&[POST_POLICY.up(), POST_POLICY.routes(announce("20.0.0.0/8", &[64_501]))]);
    for (link, name) in [(2, "r1"), (3, "r2")] {
        driver.connect(link, "127.0.0.1", false);
        driver.send(link, &[initiation(name), second.up(), second.routes(announce("21.0.0.0/8", &[64_502]))]);
    }
    driver.disconnect(1);
    assert_eq!(
        driver.rows("r1/post-policy", &[Column::Prefix, Column::Stale]),
        ["20.0.0.0/8,true", "21.0.0.0/8,false"]
    );
    driver.wait(600);
    assert_eq!(
        [driver.prefixes("r1/post-policy"), driver.prefixes("r2/post-policy"), driver.prefixes("default")],
        ["21.0.0.0/8", "21.0.0.0/8", ""]
    );
}

#[test]
fn a_router_that_comes_back_sweeps_what_it_no_longer_has() {
    let (table, gone) = (POST_POLICY, Monitored { number: 2, ..POST_POLICY });
    let mut driver = router(&[
        table.up(),
        gone.up(),
        table.routes(announce("20.0.0.0/8 21.0.0.0/8", &[64_501])),
        gone.routes(announce("22.0.0.0/8", &[64_502])),
    ]);
    driver.wait(60);
    assert_eq!(driver.state("default"), "loading");
    driver.send(1, &[table.routes(end_of_rib()), gone.routes(end_of_rib())]);
    assert_eq!(driver.state("default"), "synced");
    driver.disconnect(1);
    driver.wait(300);
    assert_eq!((driver.state("default"), driver.prefixes("default").len()), ("stale", 32));
    driver.connect(2, "127.0.0.1", false);
    driver.send(
        2,
        &[initiation("r1"), table.up(), table.routes(announce("21.0.0.0/8", &[64_501])), table.routes(end_of_rib())],
    );
    driver.wait(6);
    assert_eq!((driver.state("default"), driver.prefixes("default").as_str()), ("synced", "21.0.0.0/8"));
    driver.send(2, &[table.down()]);
    assert_eq!(driver.prefixes("default"), "");
}

#[test]
fn the_router_decides_the_best_path_and_its_other_views_answer_for_it() {
    let (second, red) =
        (Monitored { number: 2, ..POST_POLICY }, Monitored { peer_type: 1, distinguisher: 9, ..POST_POLICY });
    let (short, long) = (announce("20.0.0.0/8", &[64_501]), announce("20.0.0.0/8", &[64_502, 1, 2]));
    let mut driver = router(&[POST_POLICY.up(), second.up(), POST_POLICY.routes(short), second.routes(long.clone())]);
    let best =
        |driver: &Driver<Station>| driver.rows("default", &[Column::Prefix, Column::Peer, Column::SelectionReason]);
    assert_eq!(best(&driver), ["20.0.0.0/8,192.0.2.1,AS Path", "20.0.0.0/8,192.0.2.2,"]);
    driver.send(1, &[LOC_RIB.up(), LOC_RIB.routes(long), LOC_RIB.routes(announce("30.0.0.0/8", &[]))]);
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
    assert_eq!([driver.prefixes("red"), driver.prefixes("r1/red/post-policy")], ["40.0.0.0/8"; 2]);
    let exchanged = |direction| {
        let subject = Subject::Exchanged("192.0.2.1".parse().unwrap(), direction, Style::Plain);
        csv(&driver.rib, Request::new(Families::Both, subject), &[Column::Prefix, Column::FilteredReason])
    };
    assert_eq!(exchanged(Direction::Received), ["20.0.0.0/8,", "50.0.0.0/8,the router's policy"]);
    assert_eq!(exchanged(Direction::Advertised), ["30.0.0.0/8,"]);
    assert_eq!(driver.rib.view(driver.rib.default_view().id()).info().local_as, 65_000);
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
    assert_eq!((counts.malformed, counts.other_types, driver.is_closed(1)), (2, 1, false));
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
    let stream = [initiation("r1"), POST_POLICY.routes(announce("20.0.0.0/8", &[64_501]))];
    let mut driver = router(&stream);
    driver.disconnect(1);
    driver.wait(601);
    driver.connect(2, "127.0.0.2", false);
    driver.send(2, &stream);
    assert_eq!((driver.prefixes("r1/post-policy").as_str(), driver.rib.listed().count()), ("20.0.0.0/8", 1));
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
    let mut driver =
        router(&[PRE_POLICY.up(), LOC_RIB.routes(announce("20.0.0.0/8", &[64_501])), LOC_RIB.routes(end_of_rib())]);
    driver.wait(6);
    let summary = driver.rib.snapshot_of(driver.rib.default_view(), rib::Aspect::Peers);
    assert_eq!((summary.table(rib::Afi::Ipv4).paths(), summary.state(rib::Afi::Ipv4).0.name()), (1, "synced"));
    assert!(summary.find_peer("192.0.2.1".parse().unwrap()).is_some());
}

#[test]
fn a_table_without_end_of_rib_is_whole_only_by_a_setting() {
    let mut driver = router(&[POST_POLICY.up(), POST_POLICY.routes(announce("20.0.0.0/8", &[64_501]))]);
    driver.wait(1000);
    assert_eq!(driver.state("default"), "loading");
    let config = ingest::bmp::Config { load_time: Some(std::time::Duration::from_secs(60)), ..Default::default() };
    driver.event(|station, context| station.configure(context, config));
    driver.send(1, &[POST_POLICY.down(), POST_POLICY.up(), POST_POLICY.routes(announce("21.0.0.0/8", &[64_501]))]);
    driver.wait(59);
    assert_eq!(driver.state("default"), "loading");
    driver.wait(1);
    assert_eq!((driver.state("default"), driver.prefixes("default").as_str()), ("synced", "21.0.0.0/8"));
}
