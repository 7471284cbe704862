//! Warm restarts, and saves that go wrong.

use std::io::Read;
use std::path::PathBuf;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::wire::*;
use crate::support::{assert_contains, eventually, file_with, fixture, ribstream};

struct State(TempDir);

impl State {
    fn new() -> State {
        State(tempfile::tempdir().unwrap())
    }

    fn flags(&self) -> [&str; 2] {
        ["--state-dir", self.0.path().to_str().unwrap()]
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn start(&self, flags: &[&str]) -> Daemon {
        Daemon::start(&[&self.flags(), flags].concat())
    }

    /// One that holds `count` routes.
    fn with_routes(count: u32) -> State {
        let (state, (_file, path)) = (State::new(), file_with(&dump(count)));
        state.start(&["--mrt", &path]).stop();
        state
    }
}

fn everything(daemon: &Daemon) -> String {
    daemon
        .get("/show?cmd=show+bgp+view+all+all&format=ndjson")
        .1
}

#[test]
fn a_table_comes_back_whole_and_stale_until_its_file_is_read_again() {
    let state = State::new();
    let mut first = state.start(&["--mrt", &fixture("frr/edge.mrt"), "--local-as", "65000"]);
    assert_contains(
        &ribstream(&[&["serve", "--http", "0"], &state.flags()[..]].concat()).stderr,
        "another ribstream uses it",
    );
    let before = everything(&first);
    first.stop();
    let mut second = state.start(&["--stale-time", "0"]);
    assert_eq!((everything(&second), before.lines().count()), (before, 52));
    let table = second.json("/bgp/ipv4");
    assert!(table["viewState"] == "stale" && table["routes"]["20.1.0.0/16"][0]["stale"] == true);
    second.stop();
    let (_file, path) = file_with(&dump(3));
    let third = state.start(&["--mrt", &path]);
    assert_eq!(
        (
            everything(&third).lines().count(),
            third.get("/readyz?synced=true").0
        ),
        (3, 200)
    );
}

#[test]
fn routes_of_live_feeds_wait_for_their_sources() {
    let state = State::new();
    let start = |stale_time, routes: &str| {
        let (mut daemon, address) = Daemon::speaker(
            &[
                &state.flags()[..],
                &["--bmp-listen", "127.0.0.1:0", "--stale-time", stale_time],
            ]
            .concat(),
        );

        let mut links = (
            Link::session(&address, "127.0.0.2", 1),
            Link::connect(&daemon.listener("BMP"), "127.0.0.1"),
        );
        links.0.send(&[announce(routes, &[1])]);
        links.1.send(&[
            initiation("r1"),
            POST_POLICY.up(),
            POST_POLICY.routes(announce(routes, &[1])),
        ]);
        (daemon, links)
    };
    let (mut daemon, _links) = start("1h", "20.0.0.0/8 21.0.0.0/8");
    eventually("both feeds", || {
        (daemon.json("/bgp/views")["views"][1]["paths"]["ipv4"] == 2).then_some(())
    });
    daemon.wait_for_paths(2);
    daemon.stop();

    let (mut daemon, mut links) = start("1h", "21.0.0.0/8");
    let rows = |daemon: &Daemon| {
        ["default", "r1/post-policy"].map(|view| {
            daemon
                .get(&format!(
                    "/bgp/ipv4?view={view}&format=csv&fields=prefix,stale"
                ))
                .1
        })
    };
    eventually("one fresh route", || {
        (rows(&daemon) == ["prefix,stale\r\n20.0.0.0/8,true\r\n21.0.0.0/8,false\r\n"; 2])
            .then_some(())
    });
    assert_eq!(daemon.get("/readyz?synced=true").0, 503);
    links.0.send(&[end_of_rib()]);
    links.1.send(&[POST_POLICY.routes(end_of_rib())]);
    daemon.wait_until_synced();
    assert_eq!(rows(&daemon), ["prefix,stale\r\n21.0.0.0/8,false\r\n"; 2]);
    daemon.stop();

    let (daemon, _) = Daemon::speaker(
        &[
            &state.flags()[..],
            &["--bmp-listen", "127.0.0.1:0", "--stale-time", "1s"],
        ]
        .concat(),
    );
    eventually("the routes to expire", || {
        (rows(&daemon)[0] == "prefix,stale\r\n").then_some(())
    });
    eventually("the router to go", || {
        (daemon.get("/bgp/ipv4?view=r1/post-policy").0 == 404).then_some(())
    });
}

#[test]
fn instances_and_routers_that_are_named_alike_come_back_apart() {
    let state = State::new();
    let flags = ["--bmp-listen", "127.0.0.1:0"];
    let of_type = |peer_type| Monitored {
        peer_type,
        distinguisher: 5,
        ..POST_POLICY
    };
    let routes = |daemon: &Daemon| {
        daemon
            .get("/bgp/ipv4?view=all&format=csv&fields=view,prefix")
            .1
    };
    let mut daemon = state.start(&flags);
    let mut links =
        ["127.0.0.2", "127.0.0.3"].map(|source| Link::connect(&daemon.listener("BMP"), source));
    links[0].send(&[
        initiation("r1"),
        of_type(2).up(),
        of_type(2).routes(announce("20.0.0.0/8", &[1])),
    ]);
    links[0].send(&[
        of_type(1).up(),
        of_type(1).routes(announce("21.0.0.0/8", &[1])),
    ]);
    eventually("the first router", || {
        routes(&daemon).contains("21.0.0.0/8").then_some(())
    });
    links[1].send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("22.0.0.0/8", &[1])),
    ]);
    let expected = "view,prefix\r\nr1@127.0.0.2/local:5/post-policy,20.0.0.0/8\r\n\
        r1@127.0.0.2/0:5/post-policy,21.0.0.0/8\r\nr1@127.0.0.3/post-policy,22.0.0.0/8\r\n";
    eventually("both routers", || {
        routes(&daemon).contains("22.0.0.0/8").then_some(())
    });
    assert_eq!(routes(&daemon), expected);
    daemon.stop();
    assert_eq!(routes(&state.start(&flags)), expected);
}

#[test]
fn a_kill_during_a_save_leaves_the_last_one() {
    let state = State::with_routes(20_000);
    let (mut daemon, address) =
        Daemon::speaker(&[&state.flags()[..], &["--save-interval", "100ms"]].concat());
    // Nothing is saved until the table changes.

    // A pipe holds the save in the middle of its file.
    rustix::fs::mkfifoat(rustix::fs::CWD, state.file("table.partial"), 0o600.into()).unwrap();
    let mut session = Link::session(&address, "127.0.0.2", 1);
    session.send(&[announce("99.0.0.0/8", &[1])]);
    let mut pipe = std::fs::File::open(state.file("table.partial")).unwrap();
    pipe.read_exact(&mut [0; 1000]).unwrap();
    daemon.signal(Signal::KILL);
    daemon.process.0.wait().unwrap();
    state.start(&[]).wait_for_paths(20_000);
    assert!(!state.file("table.partial").exists());
}

#[test]
fn a_full_disk_leaves_the_last_save_and_the_next_one_works() {
    let (state, (_file, path)) = (State::with_routes(10), file_with(&dump(30)));
    let mut daemon = state.start(&["--mrt", &path]);
    std::os::unix::fs::symlink("/dev/full", state.file("table.partial")).unwrap();
    daemon.signal(Signal::TERM);
    assert_eq!(daemon.process.0.wait().unwrap().code(), Some(1));
    assert_contains(
        &daemon.log(),
        "which keeps what it held: No space left on device",
    );
    state.start(&[]).wait_for_paths(10);

    let mut daemon = state.start(&["--mrt", &path, "--save-interval", "100ms"]);
    daemon.wait_for_log("saved 30 paths");
    drop(daemon);
    state.start(&[]).wait_for_paths(30);
}

#[test]
fn a_damaged_or_newer_file_is_set_aside() {
    let state = State::with_routes(5000);
    let good = std::fs::read(state.file("table")).unwrap();
    let changed = |at: usize| [&good[..at], &[good[at] ^ 3], &good[at + 1..]].concat();
    let cases = [
        (changed(good.len() - 99), "checksum"),
        (good[..good.len() - 1].to_vec(), "cut short"),
        (changed(10), "format version 771"),
        (vec![], "cut short"),
    ];
    for (bytes, cause) in &cases {
        std::fs::write(state.file("table"), bytes).unwrap();
        let mut daemon = state.start(&[]);
        assert_contains(&daemon.wait_for_log("cannot restore"), cause);
        assert_eq!(everything(&daemon), "");
        daemon.stop();
    }
    let kept: Vec<Vec<u8>> = std::fs::read_dir(state.0.path())
        .unwrap()
        .map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
        .collect();
    assert!(cases.iter().all(|(bytes, _)| kept.contains(bytes)));
}

#[test]
fn a_file_of_format_1_opens_whole() {
    let state = State::new();
    std::fs::copy(fixture("state/v1"), state.file("table")).unwrap();
    let daemon = state.start(&[]);
    let views = daemon.json("/bgp/views")["views"].take();
    let mut found = Vec::new();
    for name in views
        .as_array()
        .unwrap()
        .iter()
        .map(|view| view["name"].as_str().unwrap())
    {
        let fields = "view,prefix,peer,peerAs,pathId,best,nextHop,asPath,med,localPref,communities,unknownAttributes,lastUpdate";
        found.extend(
            daemon
                .get(&format!(
                    "/show?cmd=show+bgp+all&view={name}&format=csv&fields={fields}"
                ))
                .1
                .lines()
                .skip(1)
                .map(String::from),
        );
    }
    assert_eq!(
        found,
        std::fs::read_to_string(fixture("state/v1.csv"))
            .unwrap()
            .lines()
            .collect::<Vec<_>>()
    );
    assert_contains(
        &daemon
            .vty()
            .ask("show bgp ipv4 neighbors 127.0.0.2 filtered-routes")
            .1,
        "10.0.0.0/8",
    );
}

#[test]
fn a_file_that_is_beyond_the_limits_is_kept() {
    let state = State::with_routes(30);
    let saved = std::fs::read(state.file("table")).unwrap();
    let mut daemon = state.start(&["--max-paths", "10"]);
    let said = daemon.wait_for_log("20 of its paths are beyond --max-paths; it is set aside as ");
    assert_eq!(std::fs::read(said).unwrap(), saved);
}
