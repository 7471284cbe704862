//! How the station finds out whether a session has path ids, and how wide its AS numbers are.

use ingest::bmp::Station;
use query::Column;

use crate::support::bgp::*;
use crate::support::driver::{Driver, router};
use crate::support::table::Table;
use crate::support::wire::*;

fn guesses(driver: &Driver<Station>) -> (u64, u64) {
    let counts = driver.feed.routers().next().unwrap();
    assert_eq!(counts.malformed, 0);
    (counts.notes.guessed_path_ids, counts.notes.guessed_as_width)
}

fn offer(mode: u8) -> Vec<u8> {
    if mode == 0 {
        vec![]
    } else {
        capability(69, &[0, 1, 1, mode])
    }
}

#[test]
fn each_pair_of_add_path_capabilities_is_read_without_a_guess() {
    for (ours, theirs) in (0..4).flat_map(|ours| (0..4).map(move |theirs| (ours, theirs))) {
        let (has_ids_in, has_ids_out) = (
            ours & 1 != 0 && theirs & 2 != 0,
            ours & 2 != 0 && theirs & 1 != 0,
        );
        let route = |has_ids| {
            announce(
                if has_ids {
                    "20.0.0.0/8#7"
                } else {
                    "20.0.0.0/8"
                },
                &[64_501],
            )
        };
        let driver = router(&[
            PRE_POLICY.up_with(&offer(ours), &offer(theirs), &[]),
            PRE_POLICY.routes(route(has_ids_in)),
            SENT.routes(route(has_ids_out)),
        ]);
        for (view, has_ids) in [
            ("r1/pre-policy", has_ids_in),
            ("r1/out-post-policy", has_ids_out),
        ] {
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
    let narrow = update(
        &[],
        &with_path(&[vec![SEQUENCE, 2], halves(&[64_501, 7])].concat()),
        &nlri("21.0.0.0/8#3"),
    );
    let driver = router(&[PRE_POLICY.up(), PRE_POLICY.routes(narrow)]);
    assert_eq!(
        driver.rows("default", &[Column::Prefix, Column::PathId, Column::AsPath]),
        ["21.0.0.0/8,3,64501 7"]
    );
    assert_eq!(guesses(&driver), (1, 1));
}

#[test]
fn a_message_that_parses_either_way_is_read_again_when_another_tells() {
    // With path ids, the first is 0.0.0.0/0. The second cannot have any.
    let (either, telling) = (
        announce("198.51.100.0/25", &[64_501]),
        announce("20.0.0.0/8", &[64_501]),
    );
    for messages in [[&either, &telling], [&telling, &either]] {
        let mut driver = router(&[PRE_POLICY.up_with(&offer(3), &offer(3), &[])]);
        driver.send(
            1,
            &messages.map(|message| PRE_POLICY.routes(message.clone())),
        );
        assert_eq!(driver.prefixes("default"), "20.0.0.0/8 198.51.100.0/25");
        let table = Table::load(&messages.map(|message| bgp4mp(9, 0, message)).concat());
        assert_eq!(table.prefixes(), ["20.0.0.0/8", "198.51.100.0/25"]);
    }
}

#[test]
fn a_damaged_message_is_not_read_in_another_way_than_its_session() {
    let mut driver = router(&[
        PRE_POLICY.up(),
        PRE_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
    ]);
    driver.send(
        1,
        &[
            PRE_POLICY.routes(announce("21.0.0.0/8#200", &[64_501])),
            PRE_POLICY.routes(end_of_rib()),
        ],
    );
    assert_eq!(
        (driver.prefixes("default").as_str(), driver.state("default")),
        ("20.0.0.0/8", "incomplete")
    );
}
