//! BGP over real sockets: who may connect, policy, reloads and the end.

use rustix::process::Signal;
use serde_json::json;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::{assert_contains, eventually, file_with};

fn config(peers: &str) -> String {
    format!("local_as = 65000\nbgp_listen = \"127.0.0.1:0\"\n{peers}")
}

fn peer(number: u8, more: &str) -> String {
    format!("[[peer]]\naddress = \"127.0.0.{number}\"\nas = 3356\npassive = true\n{more}\n")
}

#[test]
fn bogons_are_kept_out_and_stay_visible() {
    let (_file, path) = file_with(
        config(&peer(
            2,
            "import = \"internet\"\ndescription = '=cmd(\"x\")'",
        ))
        .as_bytes(),
    );
    let mut daemon = Daemon::start(&["--config", &path]);
    assert_eq!(
        (daemon.get("/readyz").0, daemon.get("/readyz?synced=true").0),
        (200, 503)
    );
    let mut session = Link::session(&daemon.listener("BGP"), "127.0.0.2", 3356);
    session.send(&[
        announce("10.0.0.0/8 20.0.0.0/8", &[3356]),
        announce("21.0.0.0/8", &[3356, 64_512]),
        end_of_rib(),
    ]);
    daemon.wait_until_synced();

    assert_eq!(
        daemon
            .get("/bgp/ipv4?format=csv&fields=prefix,peerDescription")
            .1,
        "prefix,peerDescription\r\n20.0.0.0/8,\"'=cmd(\"\"x\"\")\"\r\n"
    );
    let received = daemon
        .vty()
        .json("show bgp ipv4 neighbors 127.0.0.2 received-routes json");
    let reasons: Vec<_> = received["receivedRoutes"]
        .as_object()
        .unwrap()
        .values()
        .map(|path| &path["filteredReason"])
        .collect();
    assert_eq!(
        json!([reasons, received["filteredPrefixCounter"]]),
        json!([["bogon prefix", null, "bogon AS number"], 2])
    );
    let filtered = daemon
        .vty()
        .ask("show bgp ipv4 neighbors 127.0.0.2 filtered-routes")
        .1;
    assert!(
        filtered.contains("(filtered: bogon prefix)") && !filtered.contains("20.0.0.0/8"),
        "{filtered}"
    );
    for (name, value) in [
        ("peer_refused_total", 2.0),
        ("peer_filtered_paths", 2.0),
        ("peer_paths", 1.0),
        ("peer_updates_total", 3.0),
        ("peer_up", 1.0),
    ] {
        assert_eq!(
            daemon.metric(&format!("{name}{{view=\"default\",peer=\"127.0.0.2\"")),
            value,
            "{name}"
        );
    }
    drop(session);
    eventually("the flap", || {
        (daemon.metric("peer_flaps_total") == 1.0).then_some(())
    });
    assert_eq!(daemon.get("/readyz?synced=true").0, 503);
}

#[test]
fn strangers_far_senders_and_those_without_the_password_are_kept_out() {
    let (_file, path) = file_with(
        config(&(peer(2, "ttl_security = 1") + &peer(3, "password = \"s3cret\""))).as_bytes(),
    );
    let mut daemon = Daemon::start(&["--config", &path]);
    let address = daemon.listener("BGP");
    assert_eq!(Link::connect(&address, "127.0.0.9").notification(), [6, 5]);
    assert!(Link::try_connect(&address, "127.0.0.3", |_| ()).is_err());
    assert_eq!(Link::connect(&address, "127.0.0.2").receive(), None);
    daemon.wait_for_log("ttl_security asks for 255");
    let mut near = Link::try_connect(&address, "127.0.0.2", |socket| {
        socket.set_ttl_v4(255).unwrap()
    })
    .unwrap();
    assert_eq!(near.receive().unwrap().0, 1);
    let said = [
        "/bgp/neighbors",
        "/bgp/neighbors?format=text",
        "/bgp/summary",
        "/metrics",
    ]
    .map(|path| daemon.get(path).1)
    .concat();
    assert!(said.contains("127.0.0.3") && !(said + &daemon.log()).contains("s3cret"));
}

#[test]
fn a_reload_touches_only_the_peers_that_changed_and_the_end_is_a_cease() {
    let (_file, path) =
        file_with(config(&[peer(2, ""), peer(3, ""), peer(4, "")].concat()).as_bytes());
    let mut daemon = Daemon::start(&["--config", &path]);
    let address = daemon.listener("BGP");
    let [mut kept, mut changed, mut removed] =
        ["127.0.0.2", "127.0.0.3", "127.0.0.4"].map(|from| Link::session(&address, from, 3356));
    kept.send(&[announce("20.0.0.0/8", &[3356])]);
    daemon.wait_for_paths(1);

    std::fs::write(&path, config(&peer(2, "as = 1"))).unwrap();
    daemon.signal(Signal::HUP);
    assert_contains(
        &daemon.wait_for_log("kept the old configuration"),
        "line 7: duplicate key",
    );
    let peers = [
        peer(2, "description = \"new\""),
        peer(3, "hold_time = 9"),
        peer(5, ""),
    ]
    .concat();
    std::fs::write(&path, format!("bmp_listen = 1\n{}", config(&peers))).unwrap();
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("it takes a restart to change bmp_listen");
    assert_eq!(
        (changed.notification(), removed.notification()),
        (vec![6, 6], vec![6, 3])
    );
    Link::session(&address, "127.0.0.5", 3356);
    let peer = daemon.json("/bgp/summary")["ipv4Unicast"]["peers"]["127.0.0.2"].take();
    assert_eq!(
        json!([peer["desc"], peer["pfxRcd"], peer["connectionsDropped"]]),
        json!(["new", 1, 0])
    );

    daemon.signal(Signal::TERM);
    assert_eq!(kept.notification(), b"\x06\x02\x15ribstream is stopping");
    assert!(daemon.process.0.wait().unwrap().success());
}

#[test]
fn a_flood_of_faults_is_a_few_lines_of_json() {
    let (mut daemon, address) = Daemon::speaker(&["--log-format", "json"]);
    let mut session = Link::session(&address, "127.0.0.2", 3356);
    session.send(&vec![
        crate::support::wire::update(&[], &[], &[8, 20]);
        5000
    ]);
    eventually("all faults", || {
        (daemon.metric("peer_parse_errors_total") == 5000.0).then_some(())
    });
    daemon.wait_for_log(
        "BGP peer 127.0.0.2: withdrew the routes of an UPDATE, since ORIGIN or AS_PATH is missing",
    );
    let lines: Vec<serde_json::Value> = daemon
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines.len() < 60
            && lines
                .iter()
                .all(|line| line["level"].is_string() && line["message"].is_string())
    );
}
