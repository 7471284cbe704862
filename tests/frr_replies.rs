//! Our replies against FRR's recorded ones.

use crate::support::compare::{Case, assert_answers_as_frr};
use crate::support::daemon::Daemon;
use crate::support::fixture;

fn case(command: &str) -> Case {
    Case::all()
        .into_iter()
        .find(|case| case.command == command)
        .unwrap()
}

#[test]
fn every_recorded_command_matches_on_the_vty_socket() {
    assert_answers_as_frr(&mut Daemon::edge().vty());
}

#[test]
fn every_recorded_command_matches_at_the_show_route() {
    let daemon = Daemon::edge();
    for case in Case::all() {
        let (status, body) = daemon.get(&format!(
            "/show?cmd={}",
            form_urlencoded::byte_serialize(case.command.as_bytes()).collect::<String>()
        ));
        if case.status == 0 {
            assert_eq!((status, case.judge(0, &body)), (200, vec![]));
        } else {
            assert!(
                matches!(status, 400 | 404) && body.starts_with(r#"{"error":"#),
                "{}: {status} {body}",
                case.command
            );
        }
    }
}

#[test]
fn each_http_route_matches_its_command() {
    let daemon = Daemon::edge();
    for (path, command) in [
        ("/bgp/ipv4", "show bgp ipv4 json"),
        ("/bgp/ipv6?view=default", "show bgp ipv6 json"),
        ("/bgp/ipv4/detail", "show bgp ipv4 detail json"),
        ("/bgp/ipv6/detail", "show bgp ipv6 detail json"),
        (
            "/bgp/ipv4/route/40.0.4.0/24",
            "show bgp ipv4 unicast 40.0.4.0/24 json",
        ),
        (
            "/bgp/ipv4/route/50.0.1.7%2F24",
            "show bgp ipv4 unicast 50.0.1.0/24 json",
        ),
        (
            "/bgp/ipv4/route/20.1.0.200",
            "show bgp ipv4 unicast 20.1.0.200 json",
        ),
        (
            "/bgp/ipv4/route/99.9.9.9",
            "show bgp ipv4 unicast 99.9.9.9 json",
        ),
        (
            "/bgp/ipv6/route/2001:db8:1::/48",
            "show bgp ipv6 unicast 2001:db8:1::/48 json",
        ),
        (
            "/bgp/ipv6/route/2001:DB8:0:1:0:0:0:1",
            "show bgp ipv6 unicast 2001:DB8:0:1:0:0:0:1 json",
        ),
        ("/bgp/summary", "show bgp summary json"),
        ("/bgp/neighbors", "show bgp neighbors json"),
        (
            "/bgp/ipv4/statistics",
            "show bgp ipv4 unicast statistics json",
        ),
    ] {
        let (status, body) = daemon.get(path);
        assert_eq!((status, case(command).judge(0, &body)), (200, vec![]));
    }
}

#[test]
fn link_local_next_hops_match() {
    let daemon = Daemon::start(&[
        "--mrt",
        &fixture("frr/link-local.mrt"),
        "--local-as",
        "65000",
    ]);
    // FRR keeps such a next hop only in a named view.
    let sample = std::fs::read_to_string(fixture("frr/link-local.sample")).unwrap();
    let sample = sample
        .replace("view lab ", "")
        .replace("vrf lab", "table default")
        .replace("\"lab\"", "\"default\"");
    let cases: Vec<_> = sample
        .split("# ")
        .filter_map(|part| part.split_once('\n'))
        .collect();
    assert_eq!(cases.len(), 4);
    for (command, text) in cases {
        let (status, reply) = daemon.vty().ask(command);
        assert_eq!(
            Case {
                command: command.into(),
                rule: String::new(),
                status: 0,
                text: text.into()
            }
            .judge(status, &reply),
            [""; 0]
        );
    }
}

#[test]
fn the_comparison_notices_differences() {
    for (command, from, to) in [
        ("show bgp ipv4 detail json", "\"otc\":64501,", ""),
        (
            "show bgp ipv4 detail json",
            "\"otc\":64501,",
            "\"otc\":1,\"otc\":64501,",
        ),
        ("show bgp ipv4 json", "\"metric\":20", "\"metric\":21"),
        ("show bgp summary json", "\"pfxRcd\":24", "\"pfxRcd\":2"),
        ("show bgp ipv4", "*>i", "*> "),
    ] {
        let case = case(command);
        assert_eq!(case.judge(0, &case.text), [""; 0]);
        assert_ne!(case.judge(0, &case.text.replace(from, to)), [""; 0]);
    }
}
