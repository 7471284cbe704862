//! The steps of selection that the recorded table leaves out. The winners are those of FRR 10.7.

use crate::support::table::Table;
use crate::support::wire::*;

/// Peers 0 to 2 are external, the last two of them in one AS. Peers 3 and 4 are internal.
fn ranked(entries: &[(u16, Vec<u8>)]) -> (Vec<usize>, &'static str) {
    let table = Table::load(
        &[
            peer_index(&[64_501, 64_502, 64_502, 65_000, 65_000]),
            rib("10.0.0.0/8", entries),
        ]
        .concat(),
    );
    let rows = table.rows();
    (
        rows.iter().map(|row| row.path.peer.index()).collect(),
        query::spelling::selection_reason(rows[0].best.unwrap()),
    )
}

fn with(asns: &[u32], flags: u8, code: u8, value: u32) -> Vec<u8> {
    [basic(asns), attr(flags, code, &words(&[value]))].concat()
}

#[test]
fn communities_that_ask_to_lose_do() {
    let longer = (1, basic(&[64_502, 1, 2]));
    assert_eq!(
        ranked(&[(0, with(&[64_501], 0xc0, 8, 0xffff_0000)), longer.clone()]),
        (vec![1, 0], "Local Pref")
    );
    assert_eq!(
        ranked(&[(0, with(&[64_501], 0xc0, 8, 0xffff_0006)), longer]),
        (vec![1, 0], "Path Staleness")
    );
}

#[test]
fn med_compares_local_routes_but_not_paths_that_begin_with_a_set() {
    assert_eq!(
        ranked(&[(3, with(&[], 0x80, 4, 5)), (4, with(&[], 0x80, 4, 3))]),
        (vec![4, 3], "MED")
    );
    let set = |med| {
        [
            with_path(&segment(SET, &[8, 9])),
            attr(0x80, 4, &words(&[med])),
        ]
        .concat()
    };
    assert_eq!(
        ranked(&[(3, set(5)), (4, set(3))]),
        (vec![3, 4], "Router ID")
    );
}

#[test]
fn a_path_that_loses_by_med_cannot_win_by_router_id() {
    // Peer 0 beats 1 by router id, and 1 beats 2, but 2 beats 0 by MED. Deterministic MED settles that first.
    let entries = [
        (0, with(&[7], 0x80, 4, 20)),
        (1, with(&[8], 0x80, 4, 50)),
        (2, with(&[7], 0x80, 4, 10)),
    ];
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
        assert_eq!(
            ranked(&order.map(|index| entries[index].clone())),
            (vec![1, 2, 0], "Router ID")
        );
    }
}

#[test]
fn the_local_preference_of_a_dump_counts_on_external_paths_too() {
    assert_eq!(
        ranked(&[(0, basic(&[64_501])), (1, with(&[64_502, 1], 0x40, 5, 300))]),
        (vec![1, 0], "Local Pref")
    );
}

#[test]
fn a_confederation_is_ranked_as_frr_ranks_it() {
    const CONFED_SEQUENCE: u8 = 3;
    let via = |member: &[u32], asns: &[u32], med| {
        let segments = [(CONFED_SEQUENCE, member), (SEQUENCE, asns)]
            .into_iter()
            .filter(|(_, asns)| !asns.is_empty());
        let path: Vec<u8> = segments
            .flat_map(|(kind, asns)| segment(kind, asns))
            .collect();
        [with_path(&path), attr(0x80, 4, &words(&[med]))].concat()
    };
    for (first, second, expected) in [
        (
            (1, via(&[64_502], &[7], 9)),
            (2, via(&[64_502], &[8], 1)),
            (2, "MED"),
        ),
        (
            (3, via(&[64_502], &[7], 9)),
            (4, via(&[64_502], &[8], 1)),
            (4, "MED"),
        ),
        (
            (0, via(&[64_501], &[7], 9)),
            (1, via(&[64_502], &[7], 1)),
            (1, "MED"),
        ),
        (
            (0, via(&[64_501], &[], 9)),
            (3, via(&[], &[], 1)),
            (3, "MED"),
        ),
        (
            (0, via(&[64_501], &[7], 9)),
            (1, via(&[64_502], &[8], 1)),
            (0, "Router ID"),
        ),
        (
            (0, via(&[64_501], &[7], 0)),
            (1, via(&[], &[64_502], 0)),
            (1, "Peer Type"),
        ),
        (
            (0, via(&[64_501], &[8], 0)),
            (3, via(&[], &[7], 0)),
            (0, "Confed Peer Type"),
        ),
    ] {
        let (order, reason) = ranked(&[first, second]);
        assert_eq!((order[0], reason), expected);
    }
}
