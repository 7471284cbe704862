//! The small streams of fixtures/cases, each of which holds one thing that a sender does.

use ingest::bmp::Station;
use query::{Column, Direction, PeerChoice, Subject};
use serde_json::Value;

use crate::support::driver::{Driver, station};
use crate::support::table::Table;
use crate::support::{assert_contains, fixture};

fn read(name: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("cases/{name}"))).unwrap()
}

/// The station as it is when the promised 30 seconds have passed.
fn played(name: &str) -> Driver<Station> {
    let mut driver = station(&[read(&format!("{name}.bmp"))]);
    driver.wait(30);
    driver
}

/// The prefix, peer, AS path and best mark of each path in `show bgp ipv4 json`.
fn paths(table: &Value) -> Vec<String> {
    let all = table["routes"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|paths| paths.as_array().unwrap());
    let line = |path: &Value| {
        let peer = path["peerId"]
            .as_str()
            .unwrap()
            .replace("(unspec)", "0.0.0.0");
        format!(
            "{} {peer} {} {}",
            path["network"],
            path["path"],
            path["bestpath"] == true
        )
        .replace('"', "")
    };
    let mut lines: Vec<_> = all.map(line).collect();
    lines.sort();
    lines
}

fn ours(driver: &Driver<Station>) -> Vec<String> {
    paths(&driver.ask(Subject::ROUTES).unwrap())
}

#[test]
fn the_table_and_its_best_paths_are_frrs() {
    for name in [
        "peer-down",
        "flap",
        "own-route-without-loc-rib",
        "twin-paths",
        "pre-policy-of-one-peer",
    ] {
        let driver = played(&format!("frr-{name}"));
        let theirs = serde_json::from_slice(&read(&format!("frr-{name}.json"))).unwrap();
        assert_eq!(ours(&driver), paths(&theirs), "{name}");
        assert_eq!(
            driver.state("default"),
            "synced",
            "{name}: {}",
            driver.reason("default")
        );
    }
}

#[test]
fn frr_leaves_out_path_ids_and_no_prefix_is_invented() {
    let driver = played("frr-path-ids-left-out");
    assert_eq!(
        driver.rows("default", &[Column::Prefix, Column::Peer]),
        ["198.51.100.0/25,10.0.0.2"]
    );
}

#[test]
fn received_routes_that_frr_has_not_kept_are_not_known() {
    let driver = played("frr-pre-policy-of-one-peer");
    let known = driver.exchanged("10.0.0.2", Direction::Received).unwrap();
    assert_eq!(
        (&known["totalPrefixCounter"], &known["viewState"]),
        (&1.into(), &"synced".into())
    );
    let counts = driver
        .ask(Subject::PrefixCounts("10.0.0.3".parse().unwrap()))
        .unwrap();
    assert_eq!(
        counts["ribTableWalkCounters"].get("Adj-in"),
        Some(&Value::Null)
    );
    for direction in [Direction::Received, Direction::Filtered] {
        assert_contains(
            &driver.exchanged("10.0.0.3", direction).unwrap_err(),
            "10.0.0.3 soft-reconfiguration inbound",
        );
    }
    assert_contains(
        &driver
            .exchanged("10.0.0.2", Direction::Advertised)
            .unwrap_err(),
        "not known",
    );
    let summary = driver.ask(Subject::Summary(PeerChoice::default())).unwrap();
    assert_eq!(
        summary["peers"]["10.0.0.2"].get("pfxSnt"),
        Some(&Value::Null)
    );
}

#[test]
fn what_frr_does_not_report_is_said_in_the_reply() {
    let collapsed = played("frr-add-path-collapsed");
    assert_eq!(collapsed.state("default"), "incomplete");
    assert_contains(
        &collapsed.reason("default"),
        "paths of 10.0.0.2 may be missing",
    );
    assert_contains(
        &played("frr-local-pref-unsent").reason("default"),
        "best paths are our guess",
    );
}

#[test]
fn gobgp_has_its_own_route_and_one_entry_for_each_prefix() {
    let driver = played("gobgp-peer-down");
    let expected = [
        "100.64.0.0/24 10.0.0.2 64501 true",
        "198.51.100.0/25 10.0.0.2 64501 true",
        "20.0.0.0/24 10.0.0.3 64502 2 true",
        "203.0.113.0/24 0.0.0.0  true",
        "21.0.0.0/24 10.0.0.2 64501 true",
        "22.0.0.0/24 10.0.0.3 64502 true",
    ];
    assert_eq!(ours(&driver), expected);
    assert_eq!(
        driver.state("default"),
        "synced",
        "{}",
        driver.reason("default")
    );
}

#[test]
fn two_neighbors_share_an_address() {
    let driver = played("one-address-two-peers");
    let mut peers = driver.rows("default", &[Column::Peer, Column::PeerAs]);
    assert_eq!(peers.len(), 4);
    peers.sort();
    peers.dedup();
    assert_eq!(peers.len(), 2, "{peers:?}");
}

#[test]
fn a_malformed_attribute_withdraws() {
    assert_eq!(
        played("malformed-attribute").prefixes("default"),
        "203.0.113.128/25"
    );
}

#[test]
fn an_end_of_rib_alone_does_not_make_a_table_the_default() {
    assert_eq!(
        played("ends-of-unmonitored-tables").prefixes("default"),
        "198.51.100.0/24 2001:db8:1::/48"
    );
}

#[test]
fn a_vrf_has_both_families_under_two_distinguishers() {
    let prefixes = played("vrf-under-two-distinguishers").prefixes("blue");
    assert!(
        prefixes.contains('.') && prefixes.contains(':'),
        "{prefixes}"
    );
}

#[test]
fn a_local_instance_is_not_the_one_with_its_number_as_a_distinguisher() {
    let catalog = played("local-instance-beside-rd-instance").catalog();
    let of_router = catalog
        .views()
        .filter_map(|(_, view)| Some((view.info().monitored.as_ref()?.vrf.as_str(), view.paths())));
    assert_eq!(of_router.collect::<Vec<_>>(), [("0:5", 1), ("local:5", 1)]);
}

#[test]
fn a_generic_rib_record_has_its_path_id_in_the_prefix() {
    assert_eq!(Table::load(&read("generic-add-path.mrt")).rows().len(), 3);
}
