//! Each kind of MRT record and of compression.

use std::io::Write;

use serde_json::json;

use crate::support::daemon::Daemon;
use crate::support::table::Table;
use crate::support::wire::*;
use crate::support::{assert_contains, file_with};

/// The bytes under gzip, bzip2, xz and zstd.
pub fn compressed(bytes: &[u8]) -> [Vec<u8>; 4] {
    fn fed<W: Write>(mut encoder: W, bytes: &[u8]) -> W {
        encoder.write_all(bytes).unwrap();
        encoder
    }
    [
        fed(
            flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()),
            bytes,
        )
        .finish()
        .unwrap(),
        fed(
            bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()),
            bytes,
        )
        .finish()
        .unwrap(),
        fed(
            lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap(),
            bytes,
        )
        .finish()
        .unwrap(),
        zstd::encode_all(bytes, 1).unwrap(),
    ]
}

#[test]
fn every_compression_is_told_by_content_and_may_have_several_members() {
    let plain = dump(5000);
    let (first, second) = plain.split_at(100_001);
    for (first, second) in compressed(first).into_iter().zip(compressed(second)) {
        let table = Table::load(&[first, second].concat());
        assert_eq!((table.rows().len(), table.damage), (5000, None));
    }
}

#[test]
fn a_dump_is_followed_by_its_updates() {
    let (_dump, dump) = file_with(&compressed(&dump(3))[1]);
    let updates = bgp4mp(
        4,
        0,
        &update(
            &nlri(&nth_prefix(0)),
            &basic(&[64_501, 7]),
            &nlri(&format!("{} 9.0.0.0/8", nth_prefix(1))),
        ),
    );
    let (_updates, updates) = file_with(&updates);
    let daemon = Daemon::start(&["--mrt", &dump, "--mrt", &updates]);
    let routes = daemon.json("/bgp/ipv4")["routes"].take();
    let paths: Vec<_> = routes
        .as_object()
        .unwrap()
        .iter()
        .map(|(prefix, paths)| format!("{prefix} {}", paths[0]["path"]))
        .collect();
    assert_eq!(
        paths,
        [
            r#"9.0.0.0/8 "64501 7""#,
            r#"20.0.1.0/24 "64501 7""#,
            r#"20.0.2.0/24 "64501 100002""#
        ]
    );
    assert_contains(
        &daemon.log(),
        "loaded 3 paths, 3 prefixes (3 IPv4, 0 IPv6) from 1 peer in ",
    );
}

#[test]
fn only_leaving_established_drops_a_peers_paths() {
    let announce = |peer, prefix| bgp4mp(4, peer, &update(&[], &basic(&[64_501]), &nlri(prefix)));
    let change = |peer, old, new| bgp4mp(5, peer, &halves(&[old, new]));
    let records = [
        announce(0, "1.0.0.0/8 2.0.0.0/8"),
        announce(1, "3.0.0.0/8"),
        change(0, 6, 1),
        change(1, 2, 1),
        announce(0, "2.0.0.0/8"),
    ];
    assert_eq!(
        Table::load(&records.concat()).prefixes(),
        ["2.0.0.0/8", "3.0.0.0/8"]
    );
}

#[test]
fn one_update_can_carry_both_families_each_with_its_next_hop() {
    let attrs = [
        basic(&[64_501]),
        mp_reach(
            2,
            1,
            &ip("2001:db8::1"),
            &nlri("2001:db8::/32#5 2001:db8::/32#6"),
        ),
    ]
    .concat();
    let withdrawal = update(&[], &mp_unreach(2, &nlri("2001:db8::/32#5")), &[]);
    let table = Table::load(
        &[
            bgp4mp(9, 0, &update(&[], &attrs, &nlri("1.0.0.0/8#1"))),
            bgp4mp(9, 0, &withdrawal),
        ]
        .concat(),
    );
    assert_eq!(table.prefixes(), ["1.0.0.0/8", "2001:db8::/32"]);
    assert_eq!(
        table.paths("1.0.0.0/8")[0]["nexthops"][0]["ip"],
        "192.0.2.10"
    );
    let ipv6 = &table.paths("2001:db8::/32")[0];
    assert_eq!(
        (&ipv6["nexthops"][0]["ip"], &ipv6["addpathRxId"]),
        (&json!("2001:db8::1"), &json!(6))
    );
}

#[test]
fn as4_path_is_merged_as_rfc_6793_says() {
    let merged = |narrow: &[u16], extra: &[Vec<u8>]| {
        let attrs = [
            with_path(&[vec![SEQUENCE, narrow.len() as u8], halves(narrow)].concat()),
            extra.concat(),
        ]
        .concat();
        Table::load(&bgp4mp(1, 0, &update(&[], &attrs, &nlri("1.0.0.0/8")))).paths("1.0.0.0/8")[0]
            .take()
    };
    let as4_path = || attr(0xc0, 17, &segment(SEQUENCE, &[70_000, 3]));
    let aggregators = |narrow| {
        [
            attr(0xc0, 7, &[halves(&[narrow]), ip("1.1.1.1")].concat()),
            attr(0xc0, 18, &words(&[80_000, 2])),
        ]
        .concat()
    };

    let path = merged(&[1, 23_456, 3], &[as4_path(), aggregators(23_456)]);
    assert_eq!(
        path["aspath"],
        json!({"string": "1 70000 3", "segments": [{"type": "as-sequence", "list": [1, 70_000, 3]}], "length": 3})
    );
    assert_eq!(
        (&path["aggregatorAs"], &path["aggregatorId"]),
        (&json!(80_000), &json!("0.0.0.2"))
    );
    assert_eq!(
        merged(&[23_456], &[as4_path()])["aspath"]["string"],
        "23456",
        "a longer AS4_PATH is ignored"
    );
    assert_eq!(
        merged(&[1, 23_456, 3], &[as4_path(), aggregators(9)])["aspath"]["string"],
        "1 23456 3"
    );
}

#[test]
fn paths_are_normalised_as_frr_does_and_unknown_attributes_are_kept() {
    let segments = [
        (3, &[65_001, 65_002][..]),
        (4, &[65_004, 65_003]),
        (2, &[1, 2]),
        (2, &[3]),
        (1, &[9, 8, 9]),
        (1, &[5]),
    ];
    let path: Vec<u8> = segments
        .iter()
        .flat_map(|(kind, asns)| segment(*kind, asns))
        .collect();
    let extra = [
        attr(0xc0, 240, b"abc"),
        attr(0x80, 26, &[1, 0, 11, 0, 0, 0, 0, 0, 0, 0, 77]),
    ];
    let table = Table::load(
        &[
            peer_index(&[65_000]),
            rib(
                "1.0.0.0/8",
                &[(0, [with_path(&path), extra.concat()].concat())],
            ),
        ]
        .concat(),
    );
    let shown = &table.paths("1.0.0.0/8")[0];
    assert_eq!(
        shown["aspath"]["string"],
        "(65001 65002) [65003,65004] 1 2 3 {8,9} {5}"
    );
    assert_eq!(
        (
            shown["aspath"]["segments"].as_array().unwrap().len(),
            &shown["aspath"]["length"],
            &shown["aigpMetric"]
        ),
        (5, &json!(5), &json!(77))
    );
    let snapshot = table.snapshot();
    let unknown: Vec<_> = snapshot
        .attrs(table.rows()[0].path.attrs)
        .unknown()
        .map(|attribute| (attribute.code, attribute.value))
        .collect();
    assert_eq!(unknown, [(240, &b"abc"[..])]);
}

#[test]
fn an_old_table_dump_has_ipv6_and_narrow_as_numbers() {
    let attrs = [
        attr(0x40, 1, &[1]),
        attr(0x40, 2, &[2, 2, 0, 1, 0, 2]),
        mp_reach(2, 1, &ip("2001:db8::1"), &[]),
    ]
    .concat();
    let body = [
        words(&[0]),
        ip("2001:db8:5::"),
        vec![48, 1],
        words(&[1000]),
        ip("2001:db8::1"),
        halves(&[1]),
        counted(&attrs),
    ];
    let path = Table::load(&record(12, 2, &body.concat())).paths("2001:db8:5::/48")[0].take();
    let shown = [
        &path["aspath"]["string"],
        &path["nexthops"][0]["ip"],
        &path["peer"]["peerId"],
        &path["lastUpdate"]["epoch"],
    ];
    assert_eq!(
        json!(shown),
        json!(["1 2", "2001:db8::1", "2001:db8::1", 1000])
    );
}

#[test]
fn thousands_of_peers_share_a_prefix() {
    let asns: Vec<u32> = (1..=5000).collect();
    let entries: Vec<_> = (0..5000)
        .map(|peer| (peer, basic(&[u32::from(peer) + 1])))
        .collect();
    let (_file, path) = file_with(&[peer_index(&asns), rib("1.0.0.0/8", &entries)].concat());
    let daemon = Daemon::start(&["--mrt", &path]);
    assert_eq!(
        daemon.json("/bgp/ipv4/route/1.2.3.4")["paths"]
            .as_array()
            .unwrap()
            .len(),
        5000
    );
    assert_eq!(
        daemon.json("/bgp/summary")["ipv4Unicast"]["peers"]
            .as_object()
            .unwrap()
            .len(),
        5000
    );
}

#[test]
fn a_collector_may_list_one_address_under_two_ases() {
    let peer = |asn| [vec![2], words(&[0x0a00_0001, 0xc000_0201, asn])].concat();
    let index = record(
        13,
        1,
        &[
            ip("10.255.0.1"),
            halves(&[0, 2]),
            peer(64_501),
            peer(64_502),
        ]
        .concat(),
    );
    let dump = [
        index,
        rib(
            "20.0.0.0/8",
            &[(0, basic(&[64_501])), (1, basic(&[64_502, 1]))],
        ),
    ]
    .concat();
    assert_eq!(Table::load(&dump).rows().len(), 2);
    let table = Table::load(&[dump, bgp4mp(4, 0, &update(&nlri("20.0.0.0/8"), &[], &[]))].concat());
    assert_eq!(
        (
            table.rows().len(),
            &table.paths("20.0.0.0/8")[0]["aspath"]["string"]
        ),
        (1, &json!("64502 1"))
    );
}

#[test]
fn the_updates_of_before_2001_are_read() {
    let ends = [
        halves(&[64_501]),
        ip("192.0.2.1"),
        halves(&[65_000]),
        ip("10.255.0.1"),
    ]
    .concat();
    let announcement = update(
        &[],
        &with_path(&[vec![SEQUENCE, 2], halves(&[64_501, 7])].concat()),
        &nlri("20.0.0.0/8"),
    );
    let table = Table::load(&record(5, 1, &[&ends, &announcement[19..]].concat()));
    assert_eq!(table.paths("20.0.0.0/8")[0]["aspath"]["string"], "64501 7");
}
