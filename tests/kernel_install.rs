//! `--kernel-install`, held against the real kernel while peers flap, others meddle and the daemon restarts.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::bgp::{Link, capability, end_of_rib, keepalive, open, withdraw};
use crate::support::daemon::{Daemon, lines};
use crate::support::host::Host;
use crate::support::wire::*;
use crate::support::{BINARY, assert_contains, eventually, file_with, finish};

fn route(prefixes: &str, next_hop: &str, asns: &[u32], more: &[u8]) -> Vec<u8> {
    let attrs = [
        attr(0x40, 1, &[0]),
        attr(0x40, 2, &segment(SEQUENCE, asns)),
        more.into(),
    ]
    .concat();
    if next_hop.contains(':') {
        let afi = 1 + u16::from(prefixes.contains(':'));
        return update(
            &[],
            &[attrs, mp_reach(afi, 1, &ip(next_hop), &nlri(prefixes))].concat(),
            &[],
        );
    }
    update(
        &[],
        &[attrs, attr(0x40, 3, &ip(next_hop))].concat(),
        &nlri(prefixes),
    )
}

fn via(prefixes: &str, next_hop: &str) -> Vec<u8> {
    route(prefixes, next_hop, &[64_501], &[])
}

fn installer(flags: &[&str]) -> (Daemon, String) {
    Daemon::speaker(&[&["--kernel-install", "100"], flags].concat())
}

/// One that takes no peers but those at 127.0.0.NUMBER, each with its AS.
fn installer_with_peers(peers: &[(u8, u32)], flags: &[&str]) -> (Daemon, String) {
    let block = |(number, asn): &(u8, u32)| {
        format!("[[peer]]\naddress = '127.0.0.{number}'\nas = {asn}\npassive = true\n")
    };
    let (_file, config) = file_with(String::from_iter(peers.iter().map(block)).as_bytes());
    let usual = [
        "--config",
        &config,
        "--local-as",
        "65000",
        "--bgp-listen",
        "0",
        "--kernel-install",
        "100",
    ];
    let mut daemon = Daemon::start(&[&usual, flags].concat());
    let address = daemon.listener("BGP");
    (daemon, address)
}

fn counts(daemon: &Daemon) -> Value {
    daemon.json("/kernel/status")["install"].clone()
}

/// Waits until these counts hold and nothing is waiting. The kernel must then have exactly these routes of ours.
#[track_caller]
fn assert_settles(host: &Host, daemon: &Daemon, expected: Value, routes: &[&str]) {
    eventually(&format!("the counts {expected}"), || {
        let counts = counts(daemon);
        let are_reached = expected
            .as_object()
            .unwrap()
            .iter()
            .all(|(name, count)| counts[name] == *count);
        (are_reached && counts["waiting"] == 0 && counts["installed"] == routes.len()).then_some(())
    });
    for (name, count) in expected
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| *name != "changes")
    {
        assert_eq!(
            Some(daemon.metric(&format!("kernel_{name}_routes"))),
            count.as_f64()
        );
    }
    assert_eq!(
        host.installed(),
        routes
            .iter()
            .map(|&route| route.into())
            .collect::<BTreeSet<String>>()
    );
}

#[test]
fn best_paths_are_installed_as_peers_come_and_go() {
    let Some(host) = Host::enter() else { return };
    let (daemon, address) = installer(&["--kernel-blackhole"]);
    let mut first = Link::connect(&address, "127.0.0.2");
    let families = [
        capability(1, &[0, 2, 0, 1]),
        capability(5, &[0, 1, 0, 1, 0, 2]),
    ]
    .concat();
    first.send(&[
        open(64_501, "10.0.0.2", &families),
        keepalive(),
        via("20.0.0.0/8 21.0.0.0/8", "192.0.2.7"),
    ]);
    first.send(&[
        via("2a00::/16", "2001:db8::7"),
        via("22.0.0.0/8", "2001:db8::7"),
    ]);
    first.send(&[route(
        "23.0.0.1/32",
        "9.9.9.9",
        &[64_501],
        &attr(0xc0, 8, &words(&[0xffff_029a])),
    )]);
    let mut second = Link::session(&address, "127.0.0.3", 64_502);
    second.send(&[
        route("20.0.0.0/8", "203.0.113.7", &[64_502, 1], &[]),
        end_of_rib(),
    ]);
    let of_first = [
        "21.0.0.0/8 192.0.2.7",
        "2a00::/16 2001:db8::7",
        "22.0.0.0/8 2001:db8::7",
        "23.0.0.1/32 blackhole",
    ];
    assert_settles(
        &host,
        &daemon,
        json!({"blackhole": 1}),
        &[&of_first[..], &["20.0.0.0/8 192.0.2.7"]].concat(),
    );
    let changes = daemon.metric("kernel_route_changes_total");
    drop(first);
    assert_settles(
        &host,
        &daemon,
        json!({"blackhole": 0, "changes": changes as u64 + 5}),
        &["20.0.0.0/8 203.0.113.7"],
    );
    assert!(host.routes("table main proto 179").is_empty());
}

#[test]
fn a_flap_that_ends_where_it_began_costs_nothing() {
    let Some(host) = Host::enter() else { return };
    let (daemon, address) = installer(&["--kernel-install-delay", "5s"]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[via("20.0.0.0/8 21.0.0.0/8", "192.0.2.7"), end_of_rib()]);
    let table = ["20.0.0.0/8 192.0.2.7", "21.0.0.0/8 192.0.2.7"];
    assert_settles(&host, &daemon, json!({"changes": 2}), &table);
    peer.send(&[
        withdraw("20.0.0.0/8"),
        via("21.0.0.0/8 22.0.0.0/8", "192.0.2.8"),
    ]);
    eventually("the changes to wait", || {
        (counts(&daemon)["waiting"] == 3).then_some(())
    });
    // A new AS path is nothing to the kernel either.
    peer.send(&[
        route("20.0.0.0/8 21.0.0.0/8", "192.0.2.7", &[64_501, 7], &[]),
        withdraw("22.0.0.0/8"),
    ]);
    peer.send(&[via("23.0.0.0/8", "192.0.2.7")]);
    assert_settles(
        &host,
        &daemon,
        json!({"changes": 3}),
        &[&table[..], &["23.0.0.0/8 192.0.2.7"]].concat(),
    );
}

#[test]
fn a_restart_changes_only_the_difference_and_removes_the_rest_once_synced() {
    let Some(host) = Host::enter() else { return };
    let (daemon, address) = installer(&[]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[
        via("20.0.0.0/8 21.0.0.0/8 22.0.0.0/8", "192.0.2.7"),
        end_of_rib(),
    ]);
    let [same, moved, gone] = [
        "20.0.0.0/8 192.0.2.7",
        "21.0.0.0/8 192.0.2.7",
        "22.0.0.0/8 192.0.2.7",
    ];
    assert_settles(&host, &daemon, json!({}), &[same, moved, gone]);
    drop(daemon);

    let (mut daemon, address) = installer_with_peers(&[(2, 64_501)], &[]);
    assert_settles(
        &host,
        &daemon,
        json!({"kept": 3, "changes": 0}),
        &[same, moved, gone],
    );
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[
        via("20.0.0.0/8", "192.0.2.7"),
        via("21.0.0.0/8 23.0.0.0/8", "192.0.2.8"),
    ]);
    let [moved, new] = ["21.0.0.0/8 192.0.2.8", "23.0.0.0/8 192.0.2.8"];
    assert_settles(
        &host,
        &daemon,
        json!({"kept": 1, "changes": 2}),
        &[same, moved, gone, new],
    );
    peer.send(&[end_of_rib()]);
    assert_settles(
        &host,
        &daemon,
        json!({"kept": 0, "changes": 3}),
        &[same, moved, new],
    );
    daemon.stop();
    assert_eq!(host.installed().len(), 3);
}

#[test]
fn a_restart_costs_nothing_although_the_worse_peer_returns_first_and_the_saved_table_is_old() {
    let Some(host) = Host::enter() else { return };
    let state = tempfile::tempdir().unwrap();
    let flags = [
        "--state-dir",
        state.path().to_str().unwrap(),
        "--kernel-install-delay",
        "0",
    ];
    let start = || installer_with_peers(&[(2, 64_502), (3, 64_503)], &flags);
    let send = |address: &str, number: u32, update| {
        let mut link = Link::session(address, &format!("127.0.0.{number}"), 64_500 + number);
        link.send(&[update, end_of_rib()]);
        link
    };
    let worse = || route("20.0.0.0/8", "203.0.113.7", &[64_503, 1], &[]);
    let (mut daemon, address) = start();
    let _links = [
        send(&address, 2, via("20.0.0.0/8 21.0.0.0/8", "192.0.2.7")),
        send(&address, 3, worse()),
    ];
    assert_settles(
        &host,
        &daemon,
        json!({}),
        &["20.0.0.0/8 192.0.2.7", "21.0.0.0/8 192.0.2.7"],
    );
    daemon.stop();

    for changes in [2, 0] {
        let (daemon, address) = start();
        let mut early = send(&address, 3, worse());
        // Once this is in the kernel, the worse path has been seen.
        early.send(&[via("30.0.0.0/8", "203.0.113.7")]);
        eventually("the new route", || {
            host.installed()
                .contains("30.0.0.0/8 203.0.113.7")
                .then_some(())
        });
        let _late = send(&address, 2, via("20.0.0.0/8", "192.0.2.8"));
        early.send(&[withdraw("30.0.0.0/8")]);
        assert_settles(
            &host,
            &daemon,
            json!({"kept": 0, "changes": 2 + changes}),
            &["20.0.0.0/8 192.0.2.8"],
        );
        // Before its peers, or it would install what is left as each of them goes.
        drop(daemon);
    }
}

#[test]
fn routes_of_peers_that_are_only_allowed_are_kept_for_the_stale_time() {
    let Some(host) = Host::enter() else { return };
    let send = |address: &str, number: u32, updates: &[Vec<u8>]| {
        let mut link = Link::session(address, &format!("127.0.0.{number}"), 64_500 + number);
        link.send(&[updates, &[end_of_rib()]].concat());
        link
    };
    let worse = || route("20.0.0.0/8 21.0.0.0/8", "203.0.113.7", &[64_502, 1], &[]);
    let better = || via("21.0.0.0/8 22.0.0.0/8", "192.0.2.7");
    let table = [
        "20.0.0.0/8 203.0.113.7",
        "21.0.0.0/8 192.0.2.7",
        "22.0.0.0/8 192.0.2.7",
    ];
    let (daemon, address) = installer(&[]);
    let _links = [
        send(&address, 2, &[worse()]),
        send(&address, 3, &[better()]),
    ];
    assert_settles(&host, &daemon, json!({}), &table);
    drop(daemon);

    let (daemon, address) = installer(&["--kernel-install-delay", "0"]);
    let mut early = send(&address, 2, &[worse()]);
    daemon.wait_until_synced();
    // Once this is in the kernel, the installer has seen the view synced.
    early.send(&[via("30.0.0.0/8", "203.0.113.7")]);
    let table = [&table[..], &["30.0.0.0/8 203.0.113.7"]].concat();
    assert_settles(&host, &daemon, json!({"kept": 2, "changes": 1}), &table);
    let _late = send(&address, 3, &[better()]);
    assert_settles(&host, &daemon, json!({"kept": 0, "changes": 1}), &table);
    drop(daemon);

    let (daemon, address) = installer(&["--stale-time", "2s"]);
    let _only = send(&address, 2, &[worse()]);
    assert_settles(
        &host,
        &daemon,
        json!({"kept": 0}),
        &["20.0.0.0/8 203.0.113.7", "21.0.0.0/8 203.0.113.7"],
    );
}

#[test]
fn what_is_refused_is_tried_again_and_what_is_lost_is_put_back() {
    let Some(host) = Host::enter() else { return };
    let (daemon, address) = installer(&["--kernel-install-delay", "0"]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[
        via("20.0.0.0/8", "203.0.113.7"),
        via("21.0.0.0/8", "10.7.0.7"),
        end_of_rib(),
    ]);
    let both = ["20.0.0.0/8 203.0.113.7", "21.0.0.0/8 10.7.0.7"];
    assert_settles(&host, &daemon, json!({"refused": 1}), &both[..1]);
    assert_contains(
        counts(&daemon)["lastRefusal"].as_str().unwrap(),
        "21.0.0.0/8 via 10.7.0.7: Nexthop has invalid gateway",
    );
    // This is in another table, so only the timer finds it.
    host.ip("route add 10.7.0.0/24 dev lan");
    assert_settles(&host, &daemon, json!({"refused": 0}), &both);
    let changes = counts(&daemon)["changes"].as_u64().unwrap();
    host.ip("route del 20.0.0.0/8 table 100");
    assert_settles(&host, &daemon, json!({"changes": changes + 1}), &both);
    host.ip("link set wan down");
    assert_settles(&host, &daemon, json!({"refused": 1}), &both[1..]);
    host.ip("link set wan up");
    assert_settles(&host, &daemon, json!({"refused": 0}), &both);
    // A route to where no best path leads must not stay.
    peer.send(&[via("21.0.0.0/8", "10.8.0.7")]);
    assert_settles(&host, &daemon, json!({"refused": 1}), &both[..1]);
    peer.send(&[withdraw("21.0.0.0/8")]);
    assert_settles(&host, &daemon, json!({"refused": 0}), &both[..1]);
}

#[test]
fn foreign_routes_are_never_touched() {
    let Some(host) = Host::enter() else { return };
    let foreign = || host.routes("table 100 proto static").len();
    host.ip("route add 20.0.0.0/8 via 192.0.2.99 table 100 proto static; route add 29.0.0.0/8 dev lan table 100 proto static");
    host.ip("route add 21.0.0.0/8 via 192.0.2.99 table 100 proto static metric 2000");
    let (daemon, address) = installer(&["--kernel-install-delay", "300ms"]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[
        via("20.0.0.0/8 21.0.0.0/8 22.0.0.0/8", "192.0.2.7"),
        end_of_rib(),
    ]);
    assert_settles(
        &host,
        &daemon,
        json!({"refused": 1}),
        &["20.0.0.0/8 192.0.2.7", "22.0.0.0/8 192.0.2.7"],
    );
    // A replacement would hit this one, which is now the first with our metric.
    host.ip("route prepend 22.0.0.0/8 via 192.0.2.99 table 100 proto static metric 2000");
    peer.send(&[via("20.0.0.0/8 22.0.0.0/8", "192.0.2.8")]);
    assert_settles(
        &host,
        &daemon,
        json!({"refused": 2}),
        &["20.0.0.0/8 192.0.2.8"],
    );
    assert_eq!(foreign(), 4);
    host.ip("route del 21.0.0.0/8 table 100 proto static");
    assert_settles(
        &host,
        &daemon,
        json!({"refused": 1}),
        &["20.0.0.0/8 192.0.2.8", "21.0.0.0/8 192.0.2.7"],
    );
    drop(peer);
    assert_settles(&host, &daemon, json!({"refused": 0}), &[]);
    assert_eq!(foreign(), 3);
}

#[test]
fn it_ends_at_the_start_without_the_capability_or_beside_another_installer() {
    let Some(_host) = Host::enter() else { return };
    let serve = |table| {
        [
            "--bounding-set=-net_admin",
            BINARY,
            "serve",
            "--http",
            "0",
            "--kernel-install",
            table,
        ]
    };
    let fails = |command: &mut Command, cause| {
        let ended = finish(command);
        assert_ne!(ended.code, 0);
        assert_contains(&ended.stderr, cause);
    };
    fails(
        Command::new("setpriv").args(serve("100")),
        "needs the capability CAP_NET_ADMIN",
    );
    fails(
        Command::new(BINARY).args(&serve("254")[2..]),
        "ask for it as 'main'",
    );
    let _first = Daemon::start(&["--kernel-install", "main"]);
    fails(
        Command::new(BINARY).args(&serve("main")[2..]),
        "another ribstream installs into table 254",
    );
}

#[test]
fn the_diff_lists_what_the_kernel_lacks_has_otherwise_and_has_beyond_bgp() {
    let Some(host) = Host::enter() else { return };
    host.ip("route add 10.0.0.0/8 via 192.0.2.7; route add 19.0.0.0/8 via 192.0.2.7 proto bgp
             route add 20.0.0.0/8 proto bgp nexthop via 192.0.2.8 nexthop via 192.0.2.7
             route add 21.0.0.0/8 via 192.0.2.8 proto bgp; route add blackhole 23.0.0.0/8 proto static
             route add 24.0.0.0/8 via 192.0.2.7 proto bgp; route add 25.0.0.0/8 via 192.0.2.8 proto bgp
             route add 26.0.0.0/8 via 192.0.2.7 proto bird");
    // More than one step of the merge takes, on each side.
    host.ip(&(0..1000)
        .map(|n| {
            format!(
                "route add {} dev lan proto bgp\n",
                nth_prefix(n + (20 << 16))
            )
        })
        .collect::<String>());
    let (daemon, address) = Daemon::speaker(&["--kernel"]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[
        via("20.0.0.0/8 21.0.0.0/8 22.0.0.0/8 23.0.0.0/8", "192.0.2.7"),
        via("24.0.0.0/8 25.0.0.0/8", "10.0.0.1"),
    ]);
    peer.send(
        &(0..1000)
            .map(|n| via(&nth_prefix(n + (30 << 16)), "192.0.2.7"))
            .collect::<Vec<_>>(),
    );
    daemon.wait_for_paths(1006);
    assert_eq!(
        daemon.json("/kernel/ipv4/diff?count=true")["viewState"],
        "loading"
    );
    peer.send(&[end_of_rib()]);
    daemon.wait_until_synced();
    let expected = "op,prefix,bgpNextHop,kernelNextHops,protocol,type
only-kernel,19.0.0.0/8,,192.0.2.7,bgp,unicast
different,21.0.0.0/8,192.0.2.7,192.0.2.8,bgp,unicast
only-bgp,22.0.0.0/8,192.0.2.7,,,
different,23.0.0.0/8,192.0.2.7,,kernel,blackhole
different,25.0.0.0/8,10.0.0.1,192.0.2.8,bgp,unicast
";
    assert_eq!(
        daemon
            .get("/kernel/ipv4/diff?format=csv&prefix=0.0.0.0/3&match=longer")
            .1
            .replace('\r', ""),
        expected
    );
    let whole = daemon.json("/kernel/ipv4/diff?format=json");
    assert_eq!(
        [&whole["onlyBgp"], &whole["onlyKernel"], &whole["different"]],
        [1001, 1001, 3]
    );
    assert_eq!(
        whole["differences"],
        json!(lines(&mut daemon.request("/kernel/ipv4/diff")))
    );
    assert_eq!(
        daemon.json("/kernel/ipv4/diff?count=true&protocol=12")["onlyKernel"],
        1
    );
    assert_contains(
        &daemon.zebra().ask("show ip route diff").1,
        "\n1001 only in BGP, 1001 only in the kernel, 3 different\n",
    );
}

#[test]
fn a_default_route_in_the_same_table_does_not_excuse_a_wrong_next_hop() {
    let Some(host) = Host::enter() else { return };
    host.ip("route add default via 192.0.2.8 table 100; route add 20.0.0.0/8 via 192.0.2.8 table 100 proto bgp");
    let (daemon, address) = Daemon::speaker(&["--kernel"]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[via("20.0.0.0/8", "192.0.2.7")]);
    daemon.wait_for_paths(1);
    assert_eq!(
        daemon.json("/kernel/ipv4/diff?table=100&count=true")["different"],
        1
    );
}

#[test]
fn a_graceful_restart_removes_nothing_although_the_view_was_never_synced() {
    let Some(host) = Host::enter() else { return };
    host.ip("route add 20.0.0.0/8 via 192.0.2.7 table 100 proto 179 metric 2000");
    let (daemon, address) = installer(&["--kernel-install-delay", "0"]);
    let mut graceful = Link::connect(&address, "127.0.0.2");
    graceful.send(&[
        open(
            64_501,
            "10.0.0.2",
            &capability(64, &[0, 200, 0, 1, 1, 0x80]),
        ),
        keepalive(),
    ]);
    graceful.send(&[via("20.0.0.0/8 21.0.0.0/8", "192.0.2.7")]);
    let both = ["20.0.0.0/8 192.0.2.7", "21.0.0.0/8 192.0.2.7"];
    assert_settles(&host, &daemon, json!({"kept": 0}), &both);
    drop(graceful);
    eventually("stale paths", || {
        (daemon.json("/bgp/ipv4")["viewState"] == "stale").then_some(())
    });
    let mut other = Link::session(&address, "127.0.0.3", 64_502);
    other.send(&[route("22.0.0.0/8", "192.0.2.8", &[64_502], &[])]);
    assert_settles(
        &host,
        &daemon,
        json!({"changes": 2}),
        &[&both[..], &["22.0.0.0/8 192.0.2.8"]].concat(),
    );
}

#[test]
fn the_documented_rules_send_packets_by_the_installed_table() {
    let Some(host) = Host::enter() else { return };
    host.ip("route add default via 203.0.113.9; route add default via 2001:db8:1::9");
    host.ip("route add 20.1.0.0/16 via 203.0.113.8; route add 2a00:1::/32 via 2001:db8:1::8");
    let (_, rules) = include_str!("../docs/kernel.md")
        .split_once("<!-- rules -->\n```sh\n")
        .unwrap();
    for rule in rules.lines().take_while(|&line| line != "```") {
        let words = rule.strip_prefix("sudo ip ").unwrap().split(' ');
        assert_eq!(finish(Command::new("ip").args(words)).code, 0, "{rule}");
    }
    let (daemon, address) = installer(&[]);
    let mut peer = Link::connect(&address, "127.0.0.2");
    peer.send(&[
        open(64_501, "10.0.0.2", &capability(1, &[0, 2, 0, 1])),
        keepalive(),
    ]);
    peer.send(&[
        via("20.0.0.0/8", "192.0.2.7"),
        via("2a00::/16", "2001:db8::7"),
    ]);
    assert_settles(
        &host,
        &daemon,
        json!({}),
        &["20.0.0.0/8 192.0.2.7", "2a00::/16 2001:db8::7"],
    );
    for (destination, gateway) in [
        ("20.0.0.1", "192.0.2.7"),
        ("20.1.0.1", "203.0.113.8"),
        ("21.0.0.1", "203.0.113.9"),
        ("2a00::1", "2001:db8::7"),
        ("2a00:1::1", "2001:db8:1::8"),
        ("2a01::1", "2001:db8:1::9"),
    ] {
        let chosen = finish(Command::new("ip").args(["route", "get", destination])).stdout;
        assert_contains(&chosen, &format!(" via {gateway} "));
    }
}
