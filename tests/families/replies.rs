//! Our replies against FRR's recorded ones.

use crate::support::compare::Case;
use crate::support::daemon::Daemon;

#[test]
fn every_recorded_command_matches() {
    let (daemon, cases) = (Daemon::families(&[]), Case::of_families());
    let mut vty = daemon.vty();
    let judge = |case: &Case| {
        let (status, text) = vty.ask(&case.command);
        case.judge(status, &text)
    };
    let differences: Vec<String> = cases.iter().flat_map(judge).collect();
    assert!(
        differences.is_empty() && cases.len() > 75,
        "{}",
        differences.join("\n")
    );
}

#[test]
fn each_http_route_matches_its_command() {
    let (daemon, cases) = (Daemon::families(&[]), Case::of_families());
    for (path, command) in [
        ("/bgp/ipv4-vpn", "show bgp ipv4 vpn json"),
        (
            "/bgp/ipv6-vpn/detail",
            "show bgp ipv6 vpn detail-routes json",
        ),
        (
            "/bgp/ipv4-vpn/route/10.1.2.3",
            "show bgp ipv4 vpn 10.1.2.3 json",
        ),
        (
            "/bgp/ipv4-labeled/route/20.0.1.0/24",
            "show bgp ipv4 labeled-unicast 20.0.1.0/24 json",
        ),
        (
            "/bgp/ipv6-labeled?format=text",
            "show bgp ipv6 labeled-unicast",
        ),
        ("/bgp/evpn", "show bgp l2vpn evpn json"),
        ("/bgp/evpn/detail", "show bgp l2vpn evpn route detail json"),
        ("/bgp/summary", "show bgp summary json"),
    ] {
        let (case, (status, body)) = (
            cases.iter().find(|case| case.command == command).unwrap(),
            daemon.get(path),
        );
        assert_eq!((status, case.judge(0, &body)), (200, vec![]));
    }
}
