//! Which dumps replace an earlier one, and which add to it.

use crate::support::daemon::Daemon;
use crate::support::table::Table;
use crate::support::wire::*;
use crate::support::{assert_contains, file_with, fixture};

/// A record that is so many seconds later than the others.
fn later(seconds: u32, record: Vec<u8>) -> Vec<u8> {
    [&words(&[TIME + seconds]), &record[4..]].concat()
}

/// A dump of some prefixes, which are all from one of two peers.
fn table(seconds: u32, peer: u16, prefixes: &str) -> Vec<u8> {
    let next_hop = attr(0x80, 14, &[vec![16], ip("2001:db8::1")].concat());
    let route = |prefix| {
        rib(
            prefix,
            &[(peer, [basic(&[64_501]), next_hop.clone()].concat())],
        )
    };
    let routes = prefixes.split_whitespace().flat_map(route);
    later(seconds, peer_index(&[64_501, 64_501]))
        .into_iter()
        .chain(routes)
        .collect()
}

/// The prefixes that are left. None may be stale.
fn loaded(parts: &[Vec<u8>]) -> String {
    let table = Table::load(&parts.concat());
    assert!(table.rows().iter().all(|row| !row.path.is_stale));
    table.prefixes().join(" ")
}

#[test]
fn a_file_of_appended_dumps_has_its_last_table() {
    let read = |name| std::fs::read(fixture(&format!("cases/{name}.table.mrt"))).unwrap();
    assert_eq!(loaded(&[read("appended-tables")]), "198.51.100.0/24");
    assert_eq!(loaded(&[read("gobgp-3.10")]), "");
}

#[test]
fn a_later_dump_also_replaces_what_updates_and_other_families_had() {
    let announced = bgp4mp(4, 7, &update(&[], &basic(&[64_501]), &nlri("9.0.0.0/8")));
    let first = table(0, 0, "1.0.0.0/8 2.0.0.0/8 2001:db8::/32");
    assert_eq!(
        loaded(&[first, announced, table(60, 1, "2.0.0.0/8")]),
        "2.0.0.0/8"
    );
}

#[test]
fn dumps_of_one_family_each_replace_only_their_own() {
    let round = [table(0, 0, "1.0.0.0/8"), table(1, 0, "2001:db8::/32")].concat();
    assert_eq!(
        loaded(&[round.clone(), table(60, 0, "2.0.0.0/8")]),
        "2.0.0.0/8 2001:db8::/32"
    );
    assert_eq!(
        loaded(&[round, table(61, 0, "2001:db9::/32")]),
        "1.0.0.0/8 2001:db9::/32"
    );
}

#[test]
fn dumps_of_one_second_or_of_two_collectors_add_up() {
    let first = table(0, 0, "1.0.0.0/8");
    assert_eq!(
        loaded(&[first.clone(), table(0, 1, "2.0.0.0/8")]),
        "1.0.0.0/8 2.0.0.0/8"
    );
    let mut of_another = table(60, 0, "2.0.0.0/8");
    of_another[15] += 1;
    assert_eq!(loaded(&[first, of_another]), "1.0.0.0/8 2.0.0.0/8");
}

#[test]
fn a_later_dump_drops_no_route_of_another_collector() {
    let of_another = |peer| {
        let mut dump = table(30, peer, "2.0.0.0/8");
        dump[15] += 1;
        [table(0, 0, "1.0.0.0/8"), dump, table(60, 0, "3.0.0.0/8")]
    };
    assert_eq!(loaded(&of_another(1)), "2.0.0.0/8 3.0.0.0/8");
    // Nothing tells whose a route of their common peer is.
    assert_eq!(loaded(&of_another(0)), "1.0.0.0/8 2.0.0.0/8 3.0.0.0/8");
    let state = |peer| {
        Table::load(&of_another(peer).concat())
            .snapshot()
            .state(rib::Family::Ipv4)
            .name()
    };
    assert_eq!([0, 1].map(state), ["incomplete", "synced"]);
}

#[test]
fn dumps_without_an_index_are_told_apart_by_their_sequence_numbers() {
    let entry = |seconds, sequence, address, peer| {
        let attributes = [
            attr(0x40, 1, &[0]),
            attr(0x40, 2, &[]),
            attr(0x40, 3, &ip(peer)),
        ]
        .concat();
        let route = [
            halves(&[0, sequence]),
            ip(address),
            vec![8, 1],
            words(&[TIME]),
        ]
        .concat();
        later(
            seconds,
            record(
                12,
                1,
                &[route, ip(peer), halves(&[64_501]), counted(&attributes)].concat(),
            ),
        )
    };
    let first = [
        entry(0, 0, "1.0.0.0", "192.0.2.1"),
        entry(1, 1, "2.0.0.0", "192.0.2.1"),
    ]
    .concat();
    assert_eq!(
        loaded(&[first.clone(), entry(60, 0, "2.0.0.0", "192.0.2.1")]),
        "2.0.0.0/8"
    );
    assert_eq!(
        loaded(&[first, entry(60, 0, "3.0.0.0", "192.0.2.2")]),
        "1.0.0.0/8 2.0.0.0/8 3.0.0.0/8"
    );
    let wrapped = [
        entry(0, u16::MAX, "1.0.0.0", "192.0.2.1"),
        entry(1, 0, "2.0.0.0", "192.0.2.1"),
    ];
    assert_eq!(loaded(&wrapped), "1.0.0.0/8 2.0.0.0/8");
}

#[test]
fn a_dump_replaces_that_of_an_earlier_file() {
    let (_first, first) = file_with(&table(0, 0, "1.0.0.0/8 2.0.0.0/8"));
    let (_second, second) = file_with(&table(60, 0, "2.0.0.0/8"));
    let daemon = Daemon::start(&["--mrt", &first, "--mrt", &second]);
    assert_eq!(
        daemon.get("/bgp/ipv4?format=csv&fields=prefix").1,
        "prefix\r\n2.0.0.0/8\r\n"
    );
    assert_contains(&daemon.log(), "skipped 1 tables that a later dump replaces");
}
