//! `--upstream-vty`, before daemons that the test plays. The random week has the real ones.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::fpm::wait_for_state;
use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::vty::Vty;
use crate::support::{assert_contains, eventually, fixture, ribstream};

const LARGE_BYTES: usize = 200 << 20;

/// A daemon that repeats each command, but for a few that make it misbehave.
#[derive(Clone, Default)]
struct Played {
    heard: Arc<Mutex<Vec<String>>>,
    summary: Arc<Mutex<String>>,
}

impl Played {
    fn listen(path: &Path) -> Played {
        let (listener, played) = (UnixListener::bind(path).unwrap(), Played::default());
        let serving = played.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let played = serving.clone();
                std::thread::spawn(move || played.serve(stream));
            }
        });
        played
    }

    fn serve(&self, mut stream: UnixStream) -> std::io::Result<()> {
        let mut is_enabled = false;
        for command in BufReader::new(stream.try_clone()?).split(0) {
            let command = String::from_utf8(command?).unwrap();
            self.heard.lock().unwrap().push(command.clone());
            is_enabled |= command == "enable";
            match command.as_str() {
                "show zebra hang" => {}
                "show zebra crash" => return stream.write_all(b"half"),
                "show zebra and restart" => return stream.write_all(b"\0\0\0\0"),
                "show zebra large" => {
                    (0..LARGE_BYTES >> 20).try_for_each(|_| stream.write_all(&[b'x'; 1 << 20]))?;
                    stream.write_all(b"\0\0\0\0")?;
                }
                "enable" => {
                    stream.write_all(b"a reply in ")?;
                    std::thread::sleep(std::time::Duration::from_millis(20));
                    stream.write_all(b"two pieces\0\0\0\0")?;
                }
                "show zebra warning" => stream.write_all(b"% No\n\0\0\0\x01")?,
                "show route-map-unused" if !is_enabled => {
                    stream.write_all(b"% Unknown command\n\0\0\0\x02")?
                }
                "show event vni" => stream.write_all(b"% Unknown command\n\0\0\0\x02")?,
                ingest::summary::COMMAND => {
                    write!(stream, "{}\0\0\0\0", self.summary.lock().unwrap())?
                }
                _ => write!(stream, "router: {command}\0\0\0\0")?,
            }
        }
        Ok(())
    }
}

fn before_a_router(flags: &[&str]) -> (Daemon, Played, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let bgpd = Played::listen(&folder.path().join("bgpd.vty"));
    (
        Daemon::start(&[&["--upstream-vty", folder.path().to_str().unwrap()], flags].concat()),
        bgpd,
        folder,
    )
}

#[test]
fn table_commands_are_answered_here_and_other_shows_by_the_router() {
    let (daemon, bgpd, _folder) = before_a_router(&["--mrt", &fixture("frr/edge.mrt")]);
    let mut vty = daemon.vty();
    for command in [
        "show bgp ipv4 detail json",
        "sh bgp ipv4 40.0.4.0/24 json",
        "show bgp ipv4 99.0.0.0/8 json",
    ] {
        vty.json(command);
    }
    assert!(bgpd.heard.lock().unwrap().is_empty());
    for command in [
        "show bgp summary json",
        "show version",
        "show bgp ipv4 route-map X | include 20",
        "show bgp vrf red ipv4 json",
        "show bgp ipv4 neighbors 192.0.2.77 routes",
        "show bgp ipv4 neighbors 127.1.0.1 advertised-routes json",
        "show route-map-unused",
    ] {
        assert_eq!(vty.ask(command), (0, format!("router: {command}")));
    }
    assert_eq!(vty.ask("show zebra warning"), (1, "% No\n".into()));
    vty.send(b"show vrf\0show bgp ipv4 99.0.0.0/8 json\0do sh ev vni\0");
    assert_eq!(
        [(); 3].map(|()| vty.receive().1),
        ["router: show vrf", "{}\n", "router: show evpn vni"]
    );
    assert_eq!(
        ribstream(&["show", "--vty-dir", daemon.vty_dir(), "route-map"]).stdout,
        "router: show route-map"
    );
}

#[test]
fn nothing_but_show_is_passed_on_and_nothing_from_http() {
    let (daemon, bgpd, _folder) = before_a_router(&[]);
    let mut vty = daemon.vty();
    for command in [
        "conf t",
        "clear bgp *",
        "do write memory",
        "shutdown",
        "show x\nclear bgp *",
        "do do show x",
    ] {
        assert_ne!(vty.ask(command).0, 0, "{command}");
    }
    vty.send(&[&b"show "[..], &[b'x'; 9000], b"\0"].concat());
    assert_contains(&vty.receive().1, "too long");
    assert_eq!(vty.ask("enable").0, 0);
    assert_eq!(daemon.get("/show?cmd=show+running-config").0, 400);
    assert_eq!(daemon.get("/show?cmd=show+bgp+summary").0, 200);
    assert!(bgpd.heard.lock().unwrap().is_empty());
}

#[test]
fn a_command_that_may_print_a_password_never_reaches_the_router() {
    let (daemon, bgpd, _folder) = before_a_router(&[]);
    let mut vty = daemon.vty();
    for command in [
        "show running-config",
        "sh ru",
        "do write terminal",
        "show conf running",
        "show what-is-new",
    ] {
        let (status, text) = vty.ask(command);
        assert_eq!(status, 13, "{command}");
        assert_contains(&text, "ask FRR's own socket");
    }
    assert!(bgpd.heard.lock().unwrap().is_empty());
}

#[test]
fn other_daemons_have_their_sockets_for_as_long_as_they_run() {
    let (mut daemon, _bgpd, folder) = before_a_router(&[]);
    let (theirs, ours) = (
        folder.path().join("zebra.vty"),
        daemon.directory.path().join("zebra.vty"),
    );
    let zebra = Played::listen(&theirs);
    daemon.wait_for_log("zebra.vty");
    let mut vty = Vty::connect(&ours);
    assert_eq!([vty.ask("enable").0, vty.ask("configure").0], [0, 13]);
    assert_eq!(vty.ask("show ip route").1, "router: show ip route");
    assert_eq!(*zebra.heard.lock().unwrap(), ["show ip route"]);
    std::fs::remove_file(theirs).unwrap();
    eventually("the socket to go", || (!ours.exists()).then_some(()));
}

#[test]
fn a_router_that_hangs_or_restarts_holds_up_nobody() {
    let (daemon, bgpd, folder) = before_a_router(&[
        "--mrt",
        &fixture("frr/edge.mrt"),
        "--upstream-timeout",
        "3s",
    ]);
    let mut waiting = daemon.vty();
    waiting.send(b"show bgp ipv4 99.0.0.0/8 json\0show zebra hang\0");
    assert_eq!(waiting.receive().1, "{}\n");
    assert_eq!(daemon.vty().ask("show version").1, "router: show version");
    let (status, text) = waiting.receive();
    assert_eq!(status, 13);
    assert_contains(&text, "--upstream-timeout");
    assert_eq!(waiting.ask("show zebra and restart").0, 0);
    assert_eq!(waiting.ask("show version").1, "router: show version");
    assert_eq!(
        waiting.ask("show zebra crash"),
        (
            13,
            "half\n% The reply is cut short: the router closed the connection\n".into()
        )
    );
    assert_eq!(
        bgpd.heard
            .lock()
            .unwrap()
            .iter()
            .filter(|command| *command == "show zebra crash")
            .count(),
        1
    );
    std::fs::remove_file(folder.path().join("bgpd.vty")).unwrap();
    assert_contains(&waiting.ask("show version").1, "cannot reach the router at");
}

#[test]
fn a_large_reply_passes_in_constant_memory() {
    let (daemon, _bgpd, _folder) = before_a_router(&[]);
    let (mut vty, before) = (daemon.vty(), daemon.allocated());
    vty.send(b"show zebra large\0");
    std::io::copy(
        &mut vty.0.by_ref().take(LARGE_BYTES as u64 - 10),
        &mut std::io::sink(),
    )
    .unwrap();
    assert!(daemon.allocated() < before + (4 << 20));
    assert_eq!(vty.receive(), (0, "x".repeat(10)));
}

#[test]
fn a_summary_that_differs_for_long_makes_the_view_incomplete() {
    let (mut daemon, bgpd, _folder) = before_a_router(&["--bmp-listen", "0"]);
    let count = |routes: u32| {
        let peers = json!({"192.0.2.1": {"state": "Established", "pfxRcd": routes}});
        *bgpd.summary.lock().unwrap() =
            json!({"default": {"ipv4Unicast": {"routerId": "10.255.0.1", "peers": peers}}})
                .to_string();
    };
    count(2);
    let mut link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    link.send(&[
        POST_POLICY.up(),
        POST_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
        POST_POLICY.routes(end_of_rib()),
    ]);
    let reply = eventually("the difference", || {
        Some(daemon.json("/bgp/ipv4")).filter(|reply| reply["viewState"] == "incomplete")
    });
    assert_contains(
        reply["viewStateReason"].as_str().unwrap(),
        "counts 2 IPv4 paths of 192.0.2.1, and 1 are here",
    );
    assert_eq!(
        [
            daemon.metric("view_count_mismatches"),
            daemon.metric("upstream_up")
        ],
        [1.0; 2]
    );
    assert_eq!(
        daemon.vty().ask("show bgp ipv4 20.0.0.0/8").1,
        "router: show bgp ipv4 20.0.0.0/8"
    );
    count(1);
    daemon.wait_until_synced();
}

#[test]
fn what_the_summary_shows_that_the_mirror_lacks_is_asked_of_the_router() {
    let (mut daemon, bgpd, _folder) = before_a_router(&["--bmp-listen", "0"]);
    let summarise = |router_id: &str| {
        let unicast = json!({"routerId": router_id, "peers": {"192.0.2.1": {"state": "Established", "pfxRcd": 1}}});
        *bgpd.summary.lock().unwrap() =
            json!({"default": {"ipv4Unicast": unicast, "l2VpnEvpn": {}}, "red": {}}).to_string();
    };
    summarise("10.255.0.1");
    let mut link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    link.send(&[
        POST_POLICY.up(),
        POST_POLICY.routes(announce("20.0.0.0/8", &[64_501])),
        POST_POLICY.routes(end_of_rib()),
    ]);
    daemon.wait_for_log("checked against the router's summary");
    daemon.wait_for_paths(1);
    let is_passed_on = |command: &str| daemon.vty().ask(command).1.starts_with("router: ");
    assert_eq!(
        ["show bgp ipv4", "show bgp vrf all ipv4", "show bgp all"].map(is_passed_on),
        [false, true, true]
    );
    summarise("10.7.7.7");
    eventually("the mirror to be of another router", || {
        is_passed_on("show bgp ipv4").then_some(())
    });
}

#[test]
fn the_daemon_is_not_its_own_upstream() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let ended = ribstream(&[
        "serve",
        "--http",
        "127.0.0.1:0",
        "--vty-dir",
        path,
        "--upstream-vty",
        &format!("{path}/."),
    ]);
    assert_contains(&ended.stderr, "the same folder");
    let daemon = Daemon::start(&["--upstream-vty", path]);
    std::os::unix::fs::symlink(
        daemon.directory.path().join("bgpd.vty"),
        folder.path().join("bgpd.vty"),
    )
    .unwrap();
    assert_contains(
        &daemon.vty().ask("show version").1,
        "this daemon's own socket",
    );
}

#[test]
fn routes_are_answered_from_the_mirror_and_the_rest_by_zebra() {
    let folder = tempfile::tempdir().unwrap();
    let _zebra = Played::listen(&folder.path().join("zebra.vty"));
    let mut daemon = Daemon::start(&[
        "--upstream-vty",
        folder.path().to_str().unwrap(),
        "--fpm-listen",
        "0",
    ]);
    let mut vty = daemon.zebra();
    let mut passed_on = |commands: &[&str]| -> Vec<bool> {
        commands
            .iter()
            .map(|command| vty.ask(command).1 == format!("router: {command}"))
            .collect()
    };
    let of_routes = [
        "show ip route json",
        "show ip route summary",
        "show ip route 30.0.0.1",
        "show ip route 1.1.1.1",
    ];
    assert_eq!(passed_on(&of_routes), [true; 4]);
    let mut feed = Link::connect(&daemon.listener("FPM"), "127.0.0.1");
    feed.send(&[std::fs::read(fixture("cases/zebra.fpm")).unwrap()]);
    wait_for_state(&daemon, "synced");
    assert_eq!(passed_on(&of_routes), [false; 4]);
    let others = [
        "show version",
        "show interface",
        "show vrf",
        "show ip route vrf all json",
        "show ip route tag 5",
    ];
    assert_eq!(passed_on(&others), [true; 5]);
    drop(feed);
    wait_for_state(&daemon, "stale");
    assert_eq!(passed_on(&of_routes), [false, true, true, true]);
}
