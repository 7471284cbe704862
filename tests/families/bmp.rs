//! The other families over BMP.

use query::Column::{Best, Ip, Labels, Mac, Prefix, Rd, Stale, Vni};
use rib::Family;

use crate::support::bgp::*;
use crate::support::driver::{router, station};
use crate::support::labeled::*;
use crate::support::{assert_contains, fixture};

#[test]
fn a_stream_of_frr_gives_its_routes() {
    let mut driver = station(&[std::fs::read(fixture("cases/frr-families.bmp")).unwrap()]);
    driver.wait(30);
    assert_eq!(
        driver.rows_in(Family::Ipv4Vpn, &[Rd, Prefix, Labels]),
        ["65000:1,40.0.1.0/24,100", "65000:1,40.0.2.0/24,100"]
    );
    assert_eq!(
        driver.rows_in(Family::Ipv6Vpn, &[Prefix, Labels]),
        ["2001:c:1::/48,100", "2001:c:2::/48,100"]
    );
    assert_eq!(
        driver.rows_in(Family::Evpn, &[Mac, Ip, Vni]),
        [
            "02:00:00:00:00:01,,10",
            "02:00:00:00:00:02,,10",
            ",41.0.1.0/24,10",
            ",41.0.2.0/24,10"
        ]
    );
    assert_contains(
        &query::status(&driver.snapshot("default"), Family::Ipv4Labeled)
            .reason
            .text,
        "labelled routes as unicast",
    );
}

#[test]
fn a_family_that_the_router_does_not_monitor_is_not_shown_as_empty() {
    let up = POST_POLICY.up_with(&EVPN.offer(), &EVPN.offer(), &[]);
    let mut driver = router(&[
        up,
        POST_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
        POST_POLICY.routes(end_of_rib()),
    ]);
    let states = |driver: &crate::support::driver::Driver<_>| {
        [Family::Ipv4, Family::Evpn].map(|family| driver.snapshot("default").state(family).name())
    };
    assert_eq!(states(&driver), ["synced", "incomplete"]);
    driver.send(1, &[POST_POLICY.routes(EVPN.withdraw(&[]))]);
    assert_eq!(states(&driver), ["synced", "synced"]);

    driver.send(
        1,
        &[POST_POLICY.routes(EVPN.announce(&mac(1, 7, 0, 100)[..20]))],
    );
    assert_eq!(
        (states(&driver), driver.prefixes("default").as_str()),
        (["synced", "incomplete"], "20.0.0.0/8")
    );
}

#[test]
fn the_loc_rib_chooses_and_a_router_that_returns_sweeps() {
    let (other, route) = (
        Monitored {
            number: 2,
            ..POST_POLICY
        },
        |number| vpn(number, "10.0.0.0/8", 16),
    );
    let up = |table: Monitored| table.up_with(&VPN4.offer(), &VPN4.offer(), &[]);
    let dearer = VPN4.announce_with(
        &route(1),
        &crate::support::wire::attr(0x80, 4, &[0, 0, 0, 9]),
    );
    let mut driver = router(&[up(POST_POLICY), up(other), up(LOC_RIB)]);
    driver.send(
        1,
        &[
            POST_POLICY.routes(VPN4.announce(&route(1))),
            other.routes(dearer.clone()),
            LOC_RIB.routes(dearer),
        ],
    );
    assert_eq!(
        driver.rows_in(Family::Ipv4Vpn, &[query::Column::Peer, Best]),
        ["192.0.2.2,true", "192.0.2.1,false"]
    );

    driver.disconnect(1);
    assert_eq!(driver.rows_in(Family::Ipv4Vpn, &[Stale]), ["true"; 2]);
    driver.connect(2, "127.0.0.1", false);
    driver.send(2, &[initiation("r1"), up(POST_POLICY), up(LOC_RIB)]);
    for table in [POST_POLICY, LOC_RIB] {
        driver.send(
            2,
            &[VPN4.announce(&route(2)), VPN4.withdraw(&[]), end_of_rib()]
                .map(|update| table.routes(update)),
        );
    }
    driver.wait(60);
    assert_eq!(
        driver.rows_in(Family::Ipv4Vpn, &[Rd, Best, Stale]),
        ["65000:2,true,false"]
    );
}

#[test]
fn a_loc_rib_without_a_family_that_the_router_has_accepted_routes_in_is_incomplete() {
    let mut driver = router(&[
        POST_POLICY.up_with(&VPN4.offer(), &VPN4.offer(), &[]),
        LOC_RIB.up(),
    ]);
    let routes = [
        VPN4.announce(&vpn(1, "10.0.0.0/8", 16)),
        VPN4.withdraw(&[]),
        end_of_rib(),
    ];
    driver.send(1, &routes.map(|update| POST_POLICY.routes(update)));
    driver.send(
        1,
        &[LOC_RIB.routes(end_of_rib()), POST_POLICY.statistics(1)],
    );
    driver.wait(30);
    assert_contains(
        &query::status(&driver.snapshot("r1/loc-rib"), Family::Ipv4Vpn)
            .reason
            .text,
        "nothing of its VPNv4 loc-rib",
    );
}
