//! Long replies in the formats that have columns, and cells that a line repeats from an earlier one.

use std::io::Read;

use parquet::file::reader::{FileReader, SerializedFileReader};
use query::Column;

use super::rows;
use crate::support::daemon::Daemon;
use crate::support::tables::{of_arrow, of_csv, of_parquet};
use crate::support::wire::*;

/// Each of three peers gives some neighbouring prefixes the same attributes.
fn collector(prefixes: u32) -> Daemon {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut sets = [const { Vec::new() }; 3];
    let mut dump = peer_index(&[64_501; 3]);
    for n in 0..prefixes {
        for set in &mut sets {
            if set.is_empty() || rng.bool() {
                let communities = Vec::from_iter(
                    (0..rng.usize(1..9)).flat_map(|_| rng.u32(..1 << 30).to_be_bytes()),
                );
                *set = basic(&[64_501, rng.u32(1..), rng.u32(1..)]);
                if rng.bool() {
                    set.extend([&[0xc0, 8, communities.len() as u8], &communities[..]].concat());
                }
            }
        }
        dump.extend(rib(
            &nth_prefix(n),
            &Vec::from_iter((0..).zip(sets.clone())),
        ));
    }
    Daemon::fed(&dump, 3 * u64::from(prefixes))
}

fn bytes(daemon: &Daemon, path: &str) -> Vec<u8> {
    daemon
        .request(path)
        .body_mut()
        .with_config()
        .read_to_vec()
        .unwrap()
}

#[test]
fn a_reply_that_several_cores_write_has_every_row_in_order() {
    let daemon = collector(80_000);
    let expected = of_csv(&bytes(&daemon, "/bgp/ipv4?format=csv"));
    assert_eq!(expected.len(), 240_001);
    assert!(of_arrow(&bytes(&daemon, "/bgp/ipv4?format=arrow")) == expected);
    let file = bytes(&daemon, "/bgp/ipv4?format=parquet");
    assert!(of_parquet(&file) == expected);
    assert!(
        SerializedFileReader::new(bytes::Bytes::from(file))
            .unwrap()
            .num_row_groups()
            > 15
    );
}

#[test]
fn a_stalled_reply_of_columns_holds_two_megabytes() {
    const CLIENTS: u64 = 4;
    let daemon = collector(300_000);
    for format in ["parquet", "arrow"] {
        let path = format!("/bgp/ipv4?format={format}");
        assert!(
            bytes(&daemon, &path).len() > 20 << 20,
            "sockets must not hold all of it"
        );
        let before = daemon.allocated();
        let mut stalled = Vec::from_iter((0..CLIENTS).map(|_| daemon.request(&path)));
        for reply in &mut stalled {
            reply
                .body_mut()
                .as_reader()
                .read_exact(&mut vec![0; 5 << 20])
                .unwrap();
        }
        daemon.wait_until_idle();
        let each = daemon.allocated().saturating_sub(before) / CLIENTS;
        assert!(each < 2_000_000, "{format}: {each}");
    }
}

#[test]
fn a_repeated_cell_is_what_it_would_be_if_written_anew() {
    let fields = Column::NAMES.join(",");
    for (daemon, families) in [
        (
            Daemon::families(&[]),
            &["ipv4-vpn", "ipv6-vpn", "ipv4-labeled", "evpn"][..],
        ),
        (Daemon::edge(), &["ipv4", "ipv6"]),
        (collector(2000), &["ipv4"]),
    ] {
        for family in families {
            let path = format!("/bgp/{family}?view=all&format=ndjson&fields={fields}");
            // A page of several views repeats nothing.
            let anew = rows(&daemon, &format!("{path}&limit=10000"));
            assert!(!anew.is_empty() && rows(&daemon, &path) == anew, "{family}");
        }
    }
}
