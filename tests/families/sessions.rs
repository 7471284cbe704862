//! What the speaker offers, and what it makes of good and malformed routes.

use ingest::bgp::Speaker;
use query::Column::{self, Best, Esi, Labels, Mac, PathId, Prefix, Rd, Stale};
use rib::{Family, PerFamily};

use crate::bgp_machine::{PEER, establish, notified, sent, speaker};
use crate::support::assert_contains;
use crate::support::bgp::*;
use crate::support::driver::Driver;
use crate::support::labeled::*;
use crate::support::wire::*;

const UNICAST: &str = "20.0.0.0/8";

fn every_offer() -> Vec<u8> {
    OTHERS.map(Codes::offer).concat()
}

/// A synced session with every family, and one unicast route.
fn session(more: &[u8]) -> Driver<Speaker> {
    let mut driver = speaker(|_| ());
    establish(&mut driver, 1, &[&every_offer(), more].concat());
    driver.send(1, &[announce(UNICAST, &[64_501]), end_of_rib()]);
    driver.send(1, &OTHERS.map(|family| family.withdraw(&[])));
    driver
}

fn offers(driver: &Driver<Speaker>, family: Codes) -> bool {
    sent(driver, 1, 1)[0]
        .windows(6)
        .any(|part| part == family.offer())
}

fn status(driver: &Driver<Speaker>, family: Family) -> String {
    let snapshot = driver.snapshot("default");
    format!(
        "{}: {}",
        snapshot.state(family).name(),
        query::status(&snapshot, family).reason.text
    )
}

#[test]
fn a_family_is_offered_only_to_a_peer_that_has_it_or_is_set_up_for_it() {
    let mut driver = speaker(|_| ());
    establish(&mut driver, 1, &EVPN.offer());
    assert_eq!(
        OTHERS.map(|family| offers(&driver, family)),
        OTHERS.map(|family| family == EVPN)
    );
    driver.send(1, &[end_of_rib(), EVPN.withdraw(&[])]);
    assert_contains(
        &status(&driver, Family::Ipv4Vpn),
        "incomplete: no session has the family VPNv4",
    );

    let mut driver = speaker(|peer| {
        peer.families = Some(PerFamily::from_fn(|family| family == Family::Ipv4Vpn))
    });
    driver.connect(1, PEER, false);
    assert_eq!(
        [VPN4, Codes(1, 1)].map(|family| offers(&driver, family)),
        [true, false]
    );
}

#[test]
fn a_peer_that_waits_for_our_open_gets_a_session_and_the_view_says_what_it_lacks() {
    let mut driver = speaker(|_| ());
    driver.connect(1, PEER, false);
    driver.wait(1);
    assert!(!offers(&driver, EVPN));
    driver.send(
        1,
        &[
            open(64_501, "10.0.0.1", &EVPN.offer()),
            keepalive(),
            end_of_rib(),
        ],
    );
    assert_eq!(driver.state("default"), "synced");
    assert_contains(
        &status(&driver, Family::Evpn),
        "incomplete: 192.0.2.1 offered EVPN only after our OPEN",
    );
}

#[test]
fn a_withdrawal_has_no_label_a_zero_or_the_stack_that_was_announced() {
    for (codes, family, distinguisher, prefix) in [
        (LABELED4, Family::Ipv4Labeled, vec![], "10.0.0.0/8"),
        (LABELED6, Family::Ipv6Labeled, vec![], "2001:db8::/32"),
        (VPN4, Family::Ipv4Vpn, rd(1), "0.0.0.0/0"),
        (VPN6, Family::Ipv6Vpn, rd(1), "2001:db8::1/128"),
    ] {
        for labels in [vec![0x80, 0, 0], vec![0; 3], stack(&[16]), stack(&[16, 17])] {
            let mut driver = session(&[]);
            driver.send(
                1,
                &[codes.announce(&route(&stack(&[16, 17]), &distinguisher, prefix))],
            );
            assert_eq!(
                driver.rows_in(family, &[Prefix, Labels]),
                [format!("{prefix},16 17")]
            );
            driver.send(
                1,
                &[codes.withdraw(&route(&labels, &distinguisher, prefix))],
            );
            assert_eq!(driver.rows_in(family, &[Prefix]), [""; 0]);
            assert_eq!(driver.prefixes("default"), UNICAST);
        }
    }
}

#[test]
fn a_label_without_its_bottom_bit_is_the_only_one() {
    // In each, a later byte of the route looks like the bottom of a stack.
    for (codes, family, distinguisher, prefix, default) in [
        (
            LABELED4,
            Family::Ipv4Labeled,
            vec![],
            "198.51.101.0/24",
            "0.0.0.0/0",
        ),
        (
            LABELED4,
            Family::Ipv4Labeled,
            vec![],
            "10.0.1.1/32",
            "0.0.0.0/0",
        ),
        (
            LABELED6,
            Family::Ipv6Labeled,
            vec![],
            "2001:d00::/24",
            "::/0",
        ),
        (
            LABELED6,
            Family::Ipv6Labeled,
            vec![],
            "2001:db8:a::/48",
            "::/0",
        ),
        (VPN4, Family::Ipv4Vpn, rd(1), "198.51.100.0/24", "0.0.0.0/0"),
        (
            VPN4,
            Family::Ipv4Vpn,
            vec![0, 1, 193, 0, 0, 1, 0, 7],
            "198.51.100.0/24",
            "0.0.0.0/0",
        ),
        (VPN6, Family::Ipv6Vpn, rd(1), "2001:db8::/32", "::/0"),
    ] {
        for field in [[0, 0x10, 0], [0xff, 0xff, 0xf0], [0x80, 0, 0], [0; 3]] {
            let mut driver = session(&[]);
            let routes = [
                route(&stack(&[16]), &distinguisher, default),
                route(&field, &distinguisher, prefix),
            ];
            driver.send(1, &[codes.announce(&routes.concat())]);
            assert_eq!(driver.rows_in(family, &[Prefix]), [default, prefix]);
            driver.send(1, &[codes.withdraw(&routes[1])]);
            assert_eq!(driver.rows_in(family, &[Prefix]), [default]);
        }
    }
}

#[test]
fn with_the_multiple_labels_capability_the_bottom_bit_ends_a_stack() {
    let mut driver = session(&capability(8, &[0, 1, 4, 3]));
    driver.send(
        1,
        &[LABELED4.announce(&route(&stack(&[16, 24_001]), &[], "10.0.0.0/8"))],
    );
    assert_eq!(
        driver.rows_in(Family::Ipv4Labeled, &[Prefix, Labels]),
        ["10.0.0.0/8,16 24001"]
    );
    driver.send(
        1,
        &[LABELED4.withdraw(&route(&[0x80, 0, 0], &[], "10.0.0.0/8"))],
    );
    assert_eq!(driver.rows_in(Family::Ipv4Labeled, &[Prefix]), [""; 0]);
}

#[test]
fn neither_the_label_nor_the_segment_is_in_the_key_of_a_mac() {
    let mut driver = session(&[]);
    driver.send(
        1,
        &[mac(1, 7, 0, 100), mac(1, 7, 1, 200)].map(|route| EVPN.announce_with(&route, &moved(0))),
    );
    assert_eq!(
        driver.rows_in(Family::Evpn, &[Mac, Esi, Labels]),
        ["02:00:00:00:00:07,01:01:01:01:01:01:01:01:01:01,200"]
    );
    driver.send(1, &[EVPN.withdraw(&mac(1, 7, 0, 0))]);
    assert_eq!(driver.rows_in(Family::Evpn, &[Mac]), [""; 0]);
}

#[test]
fn paths_with_ids_are_ranked_by_their_sequence() {
    let mut driver = session(&EVPN.offer_path_ids());
    let with_id = |id| [words(&[id]), mac(1, 7, 0, 100)].concat();
    driver.send(
        1,
        &[
            EVPN.announce_with(&with_id(1), &moved(3)),
            EVPN.announce_with(&with_id(2), &moved(4)),
        ],
    );
    assert_eq!(
        driver.rows_in(Family::Evpn, &[PathId, Best]),
        ["2,true", "1,false"]
    );
    driver.send(1, &[EVPN.withdraw(&with_id(2))]);
    assert_eq!(driver.rows_in(Family::Evpn, &[PathId, Best]), ["1,true"]);
}

#[test]
fn a_graceful_restart_keeps_only_the_families_that_it_names() {
    let restart = capability(64, &[0, 60, 0, 1, 128, 0x80]);
    let mut driver = session(&restart);
    let both = [vpn(1, "10.0.0.0/8", 16), vpn(2, "10.0.0.0/8", 16)];
    driver.send(
        1,
        &[
            VPN4.announce(&both.concat()),
            EVPN.announce(&mac(1, 7, 0, 100)),
        ],
    );
    driver.disconnect(1);
    assert_eq!(
        driver.rows_in(Family::Ipv4Vpn, &[Rd, Stale]),
        ["65000:1,true", "65000:2,true"]
    );
    assert_eq!(driver.rows_in(Family::Evpn, &[Mac]), [""; 0]);
    establish(&mut driver, 2, &[every_offer(), restart].concat());
    driver.send(2, &[VPN4.announce(&both[1]), VPN4.withdraw(&[])]);
    assert_eq!(
        driver.rows_in(Family::Ipv4Vpn, &[Rd, Stale]),
        ["65000:2,false"]
    );
}

fn malformed_count(driver: &Driver<Speaker>) -> u64 {
    driver
        .snapshot("default")
        .peers()
        .map(|(_, peer)| peer.session.malformed)
        .sum()
}

#[test]
fn a_route_with_a_malformed_field_or_attribute_is_withdrawn_alone() {
    let good = subnet(0, "0.0.0.0", 100);
    for bad in [
        EVPN.announce(&subnet(1, "10.0.0.1", 100)),
        EVPN.announce(&subnet(0, "0.0.0.0", 0)),
        EVPN.announce_with(&good, &attr(0xc0, 22, &[0, 6, 0])),
        EVPN.announce_with(&good, &attr(0xc0, 40, &[5, 0, 9, 0])),
        EVPN.announce_with(&good, &attr(0xc0, 16, &[0; 7])),
    ] {
        let mut driver = session(&[]);
        driver.send(
            1,
            &[
                EVPN.announce(&[good.clone(), mac(1, 7, 0, 100)].concat()),
                bad,
            ],
        );
        assert_eq!(driver.rows_in(Family::Evpn, &[Column::RouteType]), ["2"]);
        assert_eq!(
            (
                driver.prefixes("default").as_str(),
                malformed_count(&driver)
            ),
            (UNICAST, 1)
        );
    }
}

#[test]
fn another_type_or_a_malformed_key_costs_no_other_route() {
    let short_mac = evpn(2, &[rd(1), vec![0; 14], vec![40; 11]]);
    for (odd, malformed) in [(evpn(6, &[rd(1), vec![0; 9]]), 0), (short_mac, 1)] {
        let mut driver = session(&[]);
        driver.send(
            1,
            &[EVPN.announce(&[mac(1, 7, 0, 100), odd, mac(1, 8, 0, 100)].concat())],
        );
        assert_eq!(
            (
                driver.rows_in(Family::Evpn, &[Mac]).len(),
                malformed_count(&driver)
            ),
            (2, malformed)
        );
    }
}

#[test]
fn a_list_that_cannot_be_read_costs_its_family_and_not_the_session() {
    let (good, mut too_long) = (vpn(1, "10.0.0.0/8", 16), vpn(1, "10.0.0.0/32", 16));
    too_long[0] += 1;
    too_long.push(0);
    for reach in [
        VPN4.reach(&good[..9]),
        VPN4.reach(&too_long),
        VPN4.reach(&[8, 10]),
        mp_reach(1, 128, &[0; 5], &good),
    ] {
        let mut driver = session(&[]);
        driver.send(
            1,
            &[VPN4.announce(&good), EVPN.announce(&mac(1, 7, 0, 100))],
        );
        driver.send(
            1,
            &[
                update(
                    &[],
                    &[basic(&[64_501]), reach].concat(),
                    &nlri("21.0.0.0/8"),
                ),
                VPN4.announce(&good),
            ],
        );
        assert_eq!(driver.prefixes("default"), "20.0.0.0/8 21.0.0.0/8");
        assert_eq!(
            [Family::Ipv4Vpn, Family::Evpn].map(|family| driver.rows_in(family, &[Rd]).len()),
            [0, 1]
        );
        assert_eq!(
            (
                notified(&driver, 1),
                driver.state("default"),
                malformed_count(&driver)
            ),
            (None, "synced", 1)
        );
        assert_contains(
            &status(&driver, Family::Ipv4Vpn),
            "incomplete: 192.0.2.1: its VPNv4 routes are ignored",
        );

        driver.disconnect(1);
        establish(&mut driver, 2, &VPN4.offer());
        driver.send(2, &[VPN4.announce(&good), VPN4.withdraw(&[]), end_of_rib()]);
        assert_contains(&status(&driver, Family::Ipv4Vpn), "synced");
    }
}

#[test]
fn the_other_families_do_not_use_up_the_limit_of_unicast() {
    let mut driver = speaker(|peer| peer.max_prefixes = Some(2));
    establish(&mut driver, 1, &VPN4.offer());
    let routes = |count| {
        (0..count)
            .flat_map(|number| vpn(number, "10.0.0.0/8", 16))
            .collect::<Vec<_>>()
    };
    driver.send(
        1,
        &[
            VPN4.announce(&routes(2)),
            announce("20.0.0.0/8 21.0.0.0/8", &[64_501]),
            end_of_rib(),
        ],
    );
    assert_eq!(driver.rows_in(Family::Ipv4Vpn, &[Rd]).len(), 2);
    driver.send(1, &[VPN4.announce(&routes(3))]);
    assert_eq!(
        (notified(&driver, 1), driver.prefixes("default").as_str()),
        (None, "20.0.0.0/8 21.0.0.0/8")
    );
    assert_contains(&status(&driver, Family::Ipv4Vpn), "max_prefixes is 2");
}
