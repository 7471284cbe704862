//! Public MRT files, against published counts and against bgpkit-parser.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::net::IpAddr;

use bgpkit_parser::models::{
    AsPathSegment, Bgp4MpEnum, BgpState, Community, ElemType, MetaCommunity, MrtMessage,
    TableDumpV2Message,
};
use bgpkit_parser::{BgpElem, BgpkitParser, Elementor};
use rib::{Family, Prefix};

use crate::support::real_data;
use crate::support::table::Table;

/// Paths, prefixes and peers, of IPv4 and of IPv6.
pub const FILES: [(&str, [[usize; 3]; 2]); 13] = [
    (
        "full-table-ipv4-2015.mrt.gz",
        [[577_703, 577_703, 1], [0; 3]],
    ),
    (
        "routeviews-rib-v1-2008-cut.mrt.bz2",
        [[139_291, 3507, 44], [0; 3]],
    ),
    (
        "routeviews-rib-ipv4-2014-cut.mrt.bz2",
        [[270_005, 9072, 35], [0; 3]],
    ),
    (
        "routeviews-rib-ipv6-2015-cut.mrt.bz2",
        [[0; 3], [149_578, 6870, 27]],
    ),
    (
        "routeviews-updates-2026.mrt.bz2",
        [[21_494, 7746, 20], [0; 3]],
    ),
    (
        "ris-updates-2024.mrt.gz",
        [[19_899, 2132, 47], [17_161, 1738, 44]],
    ),
    (
        "ris-updates-2010-as4-path.mrt.gz",
        [[2328, 701, 11], [9, 5, 3]],
    ),
    ("bird-updates-path-ids-unmarked.mrt", [[7, 4, 1], [0; 3]]),
    ("bird-updates-ipv6-addpath.mrt", [[0; 3], [6, 3, 1]]),
    ("bird-rib-ipv4-addpath.mrt", [[9, 6, 2], [0; 3]]),
    ("lab-rib-ipv6-addpath.mrt.gz", [[0; 3], [62, 31, 3]]),
    ("quagga-rib.mrt", [[3, 3, 1], [6, 3, 2]]),
    ("openbgpd-rib.mrt", [[11, 11, 1], [20, 10, 2]]),
];

type Paths = BTreeMap<(IpAddr, Prefix, u32), Reading>;

#[derive(Debug, PartialEq)]
struct Reading {
    peer_as: u32,
    as_path: String,
    origin: u8,
    next_hop: Option<IpAddr>,
    med: u32,
    local_pref: u32,
    communities: BTreeSet<u32>,
    large: BTreeSet<[u32; 3]>,
    has_extended: bool,
    atomic: bool,
    aggregator: Option<(u32, std::net::Ipv4Addr)>,
    only_to_customer: Option<u32>,
}

fn ours(table: &Table) -> Paths {
    let snapshot = table.snapshot();
    let read = |rib::Row { path, .. }| {
        let (attrs, peer, mut as_path) = (
            snapshot.attrs(path.attrs),
            snapshot.peer(path.peer),
            Vec::new(),
        );
        attrs.as_path().push_text(&mut as_path);
        let reading = Reading {
            peer_as: peer.asn(),
            as_path: String::from_utf8(as_path).unwrap(),
            origin: attrs.origin() as u8,
            next_hop: attrs
                .has_next_hop()
                .then(|| attrs.next_hop(path.prefix.family()).address),
            med: attrs.med().unwrap_or(0),
            local_pref: attrs.local_pref(true).unwrap_or(0),
            communities: attrs.communities().collect(),
            large: attrs.large_communities().collect(),
            has_extended: !attrs.extended_communities().is_empty(),
            atomic: attrs.is_atomic_aggregate(),
            aggregator: attrs.aggregator(),
            only_to_customer: attrs.only_to_customer(),
        };
        ((peer.address(), path.prefix.ip(), path.path_id), reading)
    };
    table
        .rows()
        .into_iter()
        .filter(|row| row.path.prefix.family().is_unicast())
        .map(read)
        .collect()
}

fn their_reading(elem: BgpElem) -> Reading {
    let segment = |segment: &AsPathSegment| match segment {
        AsPathSegment::AsSequence(asns) => asns
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(" "),
        AsPathSegment::AsSet(asns) => {
            let sorted: BTreeSet<u32> = asns.iter().map(|asn| asn.to_u32()).collect();
            format!(
                "{{{}}}",
                sorted
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }
        other => panic!("{other:?}"),
    };
    let mut reading = Reading {
        peer_as: elem.peer_asn.to_u32(),
        as_path: elem
            .as_path
            .iter()
            .flat_map(|path| path.iter_segments())
            .map(segment)
            .collect::<Vec<_>>()
            .join(" "),
        origin: elem.origin.map_or(2, u8::from),
        next_hop: elem.next_hop,
        med: elem.med.unwrap_or(0),
        local_pref: elem.local_pref.unwrap_or(0),
        communities: BTreeSet::new(),
        large: BTreeSet::new(),
        has_extended: false,
        atomic: elem.atomic,
        aggregator: elem.aggr_asn.map(|asn| asn.to_u32()).zip(elem.aggr_ip),
        only_to_customer: elem.only_to_customer.map(|asn| asn.to_u32()),
    };
    for community in elem.communities.into_iter().flatten() {
        match community {
            MetaCommunity::Plain(plain) => reading.communities.extend([match plain {
                Community::NoExport => 0xffff_ff01,
                Community::NoAdvertise => 0xffff_ff02,
                Community::NoExportSubConfed => 0xffff_ff03,
                Community::Custom(asn, value) => asn.to_u32() << 16 | u32::from(value),
            }]),
            MetaCommunity::Large(large) => reading.large.extend([[
                large.global_admin,
                large.local_data[0],
                large.local_data[1],
            ]]),
            MetaCommunity::Extended(_) => reading.has_extended = true,
            MetaCommunity::Ipv6Extended(_) => {}
        }
    }
    reading
}

fn theirs(file: &[u8]) -> Paths {
    let mut decoder: Box<dyn Read> = match file {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::GzDecoder::new(file)),
        [b'B', b'Z', ..] => Box::new(bzip2::read::BzDecoder::new(file)),
        _ => Box::new(file),
    };
    let mut plain = Vec::new();
    // Some of the files are cut short.
    let _ = decoder.read_to_end(&mut plain);
    let (mut paths, mut elementor) = (Paths::new(), Elementor::new());
    for record in BgpkitParser::from_reader(&plain[..]).into_record_iter() {
        if let MrtMessage::Bgp4Mp(Bgp4MpEnum::StateChange(change)) = &record.message
            && change.old_state == BgpState::Established
        {
            paths.retain(|(peer, ..), _| *peer != change.peer_ip);
        }
        // Its elements lack the path ids of RIB entries.
        let path_ids = match &record.message {
            MrtMessage::TableDumpV2Message(TableDumpV2Message::RibAfi(rib)) => {
                rib.rib_entries.iter().map(|entry| entry.path_id).collect()
            }
            _ => Vec::new(),
        };
        let mut elems = elementor.record_to_elems(record);
        elems
            .iter_mut()
            .zip(path_ids)
            .for_each(|(elem, path_id)| elem.prefix.path_id = path_id);
        elems.sort_by_key(|elem| elem.elem_type == ElemType::ANNOUNCE);
        for elem in elems {
            let key = (
                elem.peer_ip,
                elem.prefix.prefix.to_string().parse().unwrap(),
                elem.prefix.path_id.unwrap_or(0),
            );
            match elem.elem_type {
                ElemType::ANNOUNCE => paths.insert(key, their_reading(elem)),
                ElemType::WITHDRAW => paths.remove(&key),
            };
        }
    }
    paths
}

#[test]
fn every_file_loads_to_its_counts_and_as_another_parser_reads_it() {
    let Some(folder) = real_data("mrt") else {
        return;
    };
    for (name, counts) in FILES {
        let file = std::fs::read(folder.join(name)).unwrap();
        let table = Table::load(&file);
        let snapshot = table.snapshot();
        let count = |family| {
            let peers = snapshot
                .peers()
                .filter(|(_, peer)| peer.paths(family) > 0)
                .count();
            [
                snapshot.table(family).paths() as usize,
                snapshot.table(family).prefixes() as usize,
                peers,
            ]
        };
        assert_eq!(Family::UNICAST.map(count), counts, "{name}");
        assert_eq!(
            (table.report.malformed, table.damage.is_some()),
            (0, name.contains("-cut")),
            "{name}"
        );

        let (ours, theirs) = (ours(&table), theirs(&file));
        assert_eq!(
            ours.iter()
                .zip(&theirs)
                .find(|(ours, theirs)| ours != theirs),
            None,
            "{name}"
        );
        assert_eq!(ours.len(), theirs.len(), "{name}");
    }
}
