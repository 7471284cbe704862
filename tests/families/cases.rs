//! Small files whose routes are easy to misread.

use super::rows;
use crate::support::daemon::Daemon;
use crate::support::fixture;

fn serving(name: &str) -> Daemon {
    Daemon::start(&["--mrt", &fixture(&format!("cases/{name}.updates.mrt"))])
}

#[test]
fn a_transposed_sid_needs_no_bottom_bit() {
    let daemon = serving("srv6-label-without-bottom-bit");
    let routes = rows(&daemon, "/bgp/ipv4-vpn?fields=rd,prefix");
    assert_eq!(
        routes,
        ["64600:1,198.51.100.0/24", "65001:1,198.51.100.0/24"]
    );
}

#[test]
fn each_srv6_service_takes_its_own_label() {
    let daemon = serving("srv6-two-services");
    let of_mac = "2,fc00:0:1:e002::,fc00:0:2:e003::";
    let sids = rows(&daemon, "/bgp/evpn?fields=routeType,srv6Sid,srv6L3Sid");
    assert_eq!(sids, [of_mac, of_mac, "3,fc00:0:1:e004::,"]);
    let detail = daemon.get("/bgp/evpn/detail").1;
    assert_eq!(
        detail
            .matches(r#""remoteTransposedSid":"fc00:0:1:e002::""#)
            .count(),
        2,
        "{detail}"
    );
}

#[test]
fn the_bits_of_a_sid_are_no_vni() {
    let daemon = serving("srv6-evpn-has-no-vni");
    assert_eq!(
        rows(&daemon, "/bgp/evpn?fields=vni,nextHop"),
        [",192.0.2.21", ",192.0.2.22"]
    );
    assert_eq!(daemon.json("/bgp/evpn?vni=0-&count")["paths"], 0);
    for reply in ["detail?format=json", "detail?format=text"] {
        let text = daemon.get(&format!("/bgp/evpn/{reply}")).1;
        assert!(
            !text.contains("\"vni\"") && !text.contains("] VNI "),
            "{text}"
        );
    }
}

#[test]
fn distinguishers_of_both_widths_have_a_key_each() {
    let daemon = serving("distinguishers-of-both-widths");
    let table = crate::support::compare::strict_json(&daemon.get("/bgp/ipv4-vpn").1).unwrap();
    let by_distinguisher = &table["routes"]["routeDistinguishers"];
    assert!(
        by_distinguisher["64600:1"]["198.51.100.0/24"].is_array(),
        "{table}"
    );
    assert!(
        by_distinguisher["64600L:1"]["203.0.113.0/24"].is_array(),
        "{table}"
    );
    assert_eq!(
        rows(&daemon, "/bgp/ipv4-vpn?rd=64600:1&fields=rd"),
        ["64600:1", "64600L:1"]
    );
    assert_eq!(
        rows(&daemon, "/bgp/ipv4-vpn?rd=64600L:1&fields=prefix"),
        ["203.0.113.0/24"]
    );
}

#[test]
fn a_host_is_behind_every_router_of_its_segment() {
    let places =
        serving("locate-on-shared-segment").json("/bgp/evpn/locate/02:00:00:00:00:01")["locations"]
            .take();
    let vteps: Vec<_> = places
        .as_array()
        .unwrap()
        .iter()
        .map(|place| &place["vtep"])
        .collect();
    assert_eq!(vteps, ["192.0.2.21", "192.0.2.22"]);
}
