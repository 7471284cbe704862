//! MRT files that are cut, damaged, or no MRT at all.

use ingest::{DecodeError, Fault};
use query::{Format, Style};

use crate::mrt_formats::compressed;
use crate::support::compare::strict_json;
use crate::support::daemon::Daemon;
use crate::support::table::Table;
use crate::support::wire::*;
use crate::support::{assert_contains, file_with, fixture, ribstream};

#[test]
fn a_file_cut_anywhere_keeps_its_whole_records() {
    let (whole, index, record) = (dump(5), dump(0).len(), dump(1).len() - dump(0).len());
    for length in index..whole.len() {
        let (table, kept) = (Table::load(&whole[..length]), (length - index) / record);
        assert_eq!(table.rows().len(), kept);
        let end = index + kept * record;
        assert_eq!(
            table.damage.map(|damage| damage.offset),
            (end < length).then_some(end as u64)
        );
    }
}

#[test]
fn a_compressed_file_keeps_all_that_precedes_a_cut_or_garbage() {
    let plain = dump(40_000);
    let record = dump(1).len() - dump(0).len();
    for (format, file) in compressed(&plain).into_iter().enumerate() {
        let table = Table::load(&file[..file.len() * 3 / 4]);
        let kept = table.rows().len();
        assert!(
            (25_000..40_000).contains(&kept),
            "format {format} kept {kept}"
        );
        assert_eq!(
            table.damage.unwrap().to_string(),
            format!("cut short at offset {}", dump(0).len() + kept * record)
        );

        let table = Table::load(&[&file[..], b"<html>what follows is no member</html>"].concat());
        assert!(table.damage.is_some(), "format {format}");
        assert_eq!(table.rows().len(), 40_000, "format {format}");
    }
}

#[test]
fn garbage_ends_the_load_and_an_unknown_record_does_not() {
    let after = rib("9.0.0.0/8", &[(0, basic(&[1]))]);
    for garbage in [
        &[0; 100][..],
        &[0xff; 100],
        b"this is not a record, and it goes on for a while",
    ] {
        let table = Table::load(&[&dump(2), garbage, &after].concat());
        assert_eq!(
            (table.rows().len(), table.damage.unwrap().offset),
            (2, dump(2).len() as u64)
        );
    }
    let table = Table::load(
        &[
            dump(2),
            record(99, 0, b"new"),
            record(32, 0, b"isis"),
            after,
        ]
        .concat(),
    );
    assert_eq!(
        (table.rows().len(), table.report.other_types, table.damage),
        (3, 2, None)
    );
}

#[test]
fn a_record_that_cannot_be_read_is_lost_and_the_view_says_so() {
    let good = || basic(&[64_501]);
    let withdrawing = |attrs: &[u8], announced: &[u8]| {
        bgp4mp(4, 0, &update(&nlri(&nth_prefix(0)), attrs, announced))
    };
    for (record, fault) in [
        (
            rib("9.0.0.0/8", &[(0, good()), (2, good())]),
            DecodeError::UnknownPeer(2),
        ),
        (
            record(13, 2, &[0, 0, 0, 0, 33, 9, 0, 0, 0, 0, 0, 0]),
            DecodeError::PrefixLength(33),
        ),
        (
            withdrawing(&good(), &[8, 9, 24, 10]),
            DecodeError::Cut("a prefix"),
        ),
    ] {
        let (table, offset) = between_two_routes(&record);
        assert_eq!(table.report.first_faults, [(offset, Fault::Lost(fault))]);
        assert_eq!(table.prefixes(), ["20.0.0.0/24", "30.0.0.0/8"]);
        assert_eq!((table.rib.memory().parts, &table.damage), (2, &None));
        let (_file, path) = file_with(&[dump(1), record].concat());
        assert_contains(
            &ribstream(&["show", "--mrt", &path, "bgp", "ipv4"]).stdout,
            "% This view is incomplete",
        );
    }
}

#[test]
fn a_path_with_a_malformed_attribute_counts_as_withdrawn() {
    let good = || basic(&[64_501]);
    for (attrs, fault) in [
        (
            [good(), attr(0xc0, 8, &[1, 2, 3])].concat(),
            DecodeError::Attribute(8),
        ),
        (
            with_path(&[2, 3, 0, 0, 0xfb, 0xf5]),
            DecodeError::Attribute(2),
        ),
        (attr(0x40, 1, &[3]), DecodeError::Attribute(1)),
        (
            [good(), vec![0xc0, 8, 4, 0]].concat(),
            DecodeError::Cut("an attribute"),
        ),
    ] {
        let (table, offset) =
            between_two_routes(&rib("9.0.0.0/8", &[(0, good()), (1, attrs.clone())]));
        assert_eq!(
            table.report.first_faults,
            [(offset, Fault::Withdrawn(fault))]
        );
        assert_eq!(table.prefixes(), ["9.0.0.0/8", "20.0.0.0/24", "30.0.0.0/8"]);

        // The UPDATE withdraws one route by name, and replaces another with the bad attributes.
        let announce = bgp4mp(
            4,
            0,
            &update(
                &[],
                &good(),
                &[nlri("8.0.0.0/8"), nlri("9.0.0.0/8")].concat(),
            ),
        );
        let spoil = bgp4mp(
            4,
            0,
            &update(&nlri("8.0.0.0/8"), &attrs, &nlri("9.0.0.0/8")),
        );
        let table = Table::load(&[&announce[..], &spoil].concat());
        assert_eq!(
            table.report.first_faults,
            [(announce.len() as u64, Fault::Withdrawn(fault))]
        );
        assert_eq!((table.prefixes().len(), table.rib.memory().parts), (0, 0));
    }
}

/// Loads `record` between two good ones, and returns its offset too.
fn between_two_routes(record: &[u8]) -> (Table, u64) {
    let before = [
        peer_index(&[1, 2]),
        rib(&nth_prefix(0), &[(0, basic(&[1]))]),
    ]
    .concat();
    let table =
        Table::load(&[&before[..], record, &rib("30.0.0.0/8", &[(0, basic(&[1]))])].concat());
    (table, before.len() as u64)
}

#[test]
fn the_last_line_and_the_warnings_name_what_was_skipped() {
    let flowspec = bgp4mp(
        4,
        0,
        &update(
            &[],
            &[basic(&[1]), mp_reach(1, 133, &[0; 12], &[1; 15])].concat(),
            &[],
        ),
    );
    let whole = [
        dump(1),
        record(13, 2, b"x"),
        flowspec,
        record(13, 5, &[0; 7]),
    ]
    .concat();
    let (_file, path) = file_with(&[&whole[..], b"\0\0"].concat());
    let ended = ribstream(&["show", "--mrt", &path, "bgp", "ipv4"]);
    assert_eq!(ended.code, 0);
    assert_contains(
        &ended.stderr,
        "skipped 1 IPv4 flowspec records, 1 IPv6 multicast records, 1 malformed records\n",
    );
    assert_contains(
        &ended.stderr,
        &format!(
            "skipped the record at offset {}: the record is cut short",
            dump(1).len()
        ),
    );
    assert_contains(
        &ended.stderr,
        &format!(
            "cut short at offset {}; kept the 5 whole records before it",
            whole.len()
        ),
    );
}

#[test]
fn what_is_no_mrt_ends_the_daemon_with_its_name() {
    let html = b"\n<!DOCTYPE html><title>404 Not Found</title>";
    for (content, cause) in [
        (&b""[..], "it is empty"),
        (&compressed(b"")[0], "it is empty"),
        (html, "an HTML page"),
        (&compressed(html)[0], "an HTML page"),
        (
            b"\xd4\xc3\xb2\xa1\x02\0\x04\0\0\0\0\0\0\0\0\0\xff\xff\0\0\x01\0\0\0",
            "pcap",
        ),
        (
            b"TABLE_DUMP2|1400824800|B|192.0.2.1|3356|1.0.0.0/24|3356 15169|IGP\n",
            "bgpdump's text",
        ),
        (b"hi", "it is text"),
        (&[0; 64], "does not begin with an MRT record"),
        (
            &compressed(&dump(100))[1][..200],
            "cut short before its first record",
        ),
    ] {
        let (_file, path) = file_with(content);
        let ended = ribstream(&["serve", "--http", "127.0.0.1:0", "--mrt", &path]);
        assert_eq!(ended.code, 1);
        assert_contains(&ended.stderr, &format!("cannot load {path}"));
        assert_contains(&ended.stderr, cause);
    }
    for (path, cause) in [
        ("/no/such.mrt", "No such file"),
        ("/", "a directory"),
        ("-", "standard input: it is empty"),
    ] {
        let ended = ribstream(&["serve", "--http", "127.0.0.1:0", "--mrt", path]);
        assert_eq!(ended.code, 1);
        assert_contains(&ended.stderr, cause);
    }
}

#[test]
fn no_damage_causes_a_panic_a_leak_or_broken_json() {
    let narrow = [
        with_path(&[2, 2, 0, 1, 0x5b, 0xa0]),
        attr(0xc0, 17, &segment(SEQUENCE, &[70_000])),
        mp_reach(2, 1, &[1; 32], &nlri("2001:db8::/32")),
    ];
    let updates = [
        bgp4mp(
            1,
            0,
            &update(&nlri("1.0.0.0/8"), &narrow.concat(), &nlri("2.0.0.0/8")),
        ),
        bgp4mp(5, 0, &halves(&[6, 1])),
    ]
    .concat();
    let plain = [updates, std::fs::read(fixture("frr/edge.mrt")).unwrap()].concat();
    let (mut rng, packed, mut malformed) = (fastrand::Rng::with_seed(1), compressed(&plain), 0);
    for round in 0..3000 {
        let mut bytes = packed.get(round % 16).unwrap_or(&plain).clone();
        for _ in 0..rng.usize(1..8) {
            let at = rng.usize(12..if round % 3 == 0 { 200 } else { bytes.len() });
            bytes[at] = [0, 1, 0xff, rng.u8(..)][rng.usize(..4)];
        }
        let Ok(table) = Table::try_load(&bytes) else {
            continue;
        };
        malformed += table.report.malformed;
        let used: std::collections::HashSet<_> = table
            .rows()
            .iter()
            .flat_map(|row| rib::Part::ALL.map(|part| (part as u8, row.path.attrs.number_of(part))))
            .collect();
        assert_eq!(table.rib.memory().parts, used.len());
        strict_json(&table.render(Format::Json, Style::Detail)).unwrap();
        table.render(Format::Text, [Style::Plain, Style::Detail][round % 2]);
    }
    assert!(malformed > 1000);
}

#[test]
fn the_peers_of_a_cut_file_are_not_fully_loaded() {
    let whole = dump(5);
    for (length, state) in [(whole.len(), "synced"), (whole.len() - 3, "incomplete")] {
        let (_file, path) = file_with(&whole[..length]);
        let daemon = Daemon::start(&["--mrt", &path]);
        assert_eq!(
            daemon.json("/bgp/neighbors")["192.0.2.1"]["tableState"],
            state
        );
        assert_eq!(
            daemon.json("/bgp/summary")["ipv4Unicast"]["peers"]["192.0.2.1"]["tableState"],
            state
        );
    }
}
