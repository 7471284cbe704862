//! What goes out to MRT or to the saved table comes back the same.

use super::KEYWORDS;
use crate::support::daemon::Daemon;
use crate::support::labeled::*;
use crate::support::table::Table;
use crate::support::wire::*;
use crate::support::{file_with, fixture};

fn everything(daemon: &Daemon) -> String {
    KEYWORDS
        .map(|family| daemon.get(&format!("/bgp/{family}?format=ndjson")).1)
        .concat()
}

#[test]
fn a_dump_in_mrt_loads_to_the_same_paths() {
    let daemon = Daemon::families(&[]);
    let dump = daemon
        .request("/show?cmd=show+bgp+all&format=mrt")
        .body_mut()
        .read_to_vec()
        .unwrap();
    let (_file, path) = file_with(&dump);
    let copy = Daemon::start(&["--mrt", &path, "--local-as", "65000"]);
    assert_eq!(everything(&copy), everything(&daemon));
    assert!(everything(&copy).lines().count() > 40);
}

#[test]
fn a_generic_record_has_an_entry_for_each_peer_and_may_have_a_path_id() {
    let generic = |subtype, route: &[u8]| {
        let attrs = counted(&[attr(0x40, 1, &[0]), attr(0x40, 2, &[]), VPN4.reach(&[])].concat());
        let entries = [0, 1]
            .map(|peer| [halves(&[peer]), words(&[TIME]), attrs.clone()].concat())
            .concat();
        record(
            13,
            subtype,
            &[&[0, 0, 0, 0, 0, 1, 128], route, &halves(&[2]), &entries].concat(),
        )
    };
    let with_id = [words(&[7]), vpn(1, "11.0.0.0/8", 17)].concat();
    let table = Table::load(
        &[
            peer_index(&[1, 2]),
            generic(6, &vpn(1, "10.0.0.0/8", 16)),
            generic(12, &with_id),
        ]
        .concat(),
    );
    let found: Vec<_> = table
        .rows()
        .iter()
        .map(|row| (row.path.label.mpls(), row.path.path_id))
        .collect();
    assert_eq!(found, [(16, 0), (16, 0), (17, 7), (17, 7)]);
}

#[test]
fn a_saved_table_comes_back_whole() {
    let state = tempfile::tempdir().unwrap();
    let flags = ["--state-dir", state.path().to_str().unwrap()];
    let mut first = Daemon::families(&flags);
    let before = everything(&first);
    first.stop();
    let second = Daemon::start(&flags);
    assert_eq!(everything(&second), before);
    assert_eq!(second.json("/bgp/evpn")["viewState"], "stale");
}

#[test]
fn a_file_of_format_2_opens_whole() {
    let state = tempfile::tempdir().unwrap();
    std::fs::copy(fixture("state/v2"), state.path().join("table")).unwrap();
    let daemon = Daemon::start(&["--state-dir", state.path().to_str().unwrap()]);
    assert_eq!(everything(&daemon), everything(&Daemon::families(&[])));
}
