//! The vty socket: its file, its framing, and commands that the recordings leave out.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::support::daemon::Daemon;
use crate::support::wire::*;
use crate::support::{assert_contains, file_with, ribstream};

/// A pattern that is cheap on short paths, and a table whose last path is long enough to exhaust it.
pub const COSTLY: &str = r"^64501|^(.*)(.*)(.*)\1\2\3x";

pub fn table_with_a_long_last_path() -> Vec<u8> {
    [
        dump(20_000),
        rib(
            "200.0.0.0/8",
            &[(0, basic(&(1000..1250).collect::<Vec<_>>()))],
        ),
    ]
    .concat()
}

#[test]
fn commands_sent_ahead_and_in_pieces_are_answered_in_order() {
    let daemon = Daemon::edge();
    let mut vty = daemon.vty();
    let commands: String = (0..600)
        .map(|n| format!("show bgp ipv4 30.0.{}.1 json\0bogus {n}\0", n % 15 + 1))
        .collect();
    let mut sender = vty.0.get_ref().try_clone().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            commands
                .as_bytes()
                .chunks(37)
                .for_each(|piece| std::io::Write::write_all(&mut sender, piece).unwrap())
        });
        for n in 0..600 {
            assert_contains(
                &vty.receive().1,
                &format!(r#"{{"prefix":"30.0.{}.0/24""#, n % 15 + 1),
            );
            assert_eq!(
                vty.receive(),
                (2, format!("% [BGP] Unknown command: bogus {n}\n"))
            );
        }
    });
}

#[test]
fn mistakes_get_frrs_status_and_leave_the_connection_usable() {
    let daemon = Daemon::edge();
    let mut vty = daemon.vty();
    for (command, status, message) in [
        ("show bgp ipv4 c", 3, "% Ambiguous command.\n"),
        ("show", 4, "% Command incomplete.\n"),
        (
            "show bgp ipv4 2001:db8::/32",
            1,
            "% Cannot specify IPv6 address or prefix with IPv4 AFI\n",
        ),
        (
            "show bgp ipv4 community bad",
            1,
            "% Community malformed: bad\n",
        ),
        ("show bgp ipv4 community 65536:1", 1, "malformed"),
        ("show bgp ipv4 large-community 1:2", 1, "malformed"),
        ("show bgp ipv4 regexp ((1{99}){99}){99}", 1, "too costly"),
        (
            "show bgp ipv4 | exclude x",
            1,
            "% Unknown action 'exclude'\n",
        ),
        ("show bgp ipv4 | include (", 1, "Bad regexp"),
        ("show bgp neighbors 9.9.9.9 json", 0, "bgpNoSuchNeighbor"),
        ("conf t", 13, "read-only"),
        ("clear bgp *", 13, "read-only"),
        (&"x".repeat(8192), 1, "too long"),
        (&"x".repeat(100_000), 1, "too long"),
    ] {
        let reply = vty.ask(command);
        assert_eq!(reply.0, status, "{command:.50}: {}", reply.1);
        assert_contains(&reply.1, message);
    }
    vty.send(b"show \xff\0");
    assert_eq!(
        vty.receive(),
        (2, "% The command is not valid UTF-8\n".into())
    );
    for harmless in [
        "enable",
        "terminal length 0",
        "",
        "! a comment",
        "no terminal paginate",
        "end\n",
        "exit",
    ] {
        assert_eq!(vty.ask(harmless), (0, String::new()), "{harmless}");
    }
}

#[test]
fn commands_combine() {
    let daemon = Daemon::edge();
    let mut vty = daemon.vty();
    for (command, pointer, expected) in [
        ("show bgp 40.0.4.1 json", "/prefix", json!("40.0.4.0/24")),
        (
            "show bgp view all ipv4 40.0.4.1 json",
            "/default/pathCount",
            json!(2),
        ),
        (
            "show ip bgp summary json",
            "/ipv4Unicast/peers/127.1.0.1/pfxRcd",
            json!(24),
        ),
        (
            "show bgp summary failed json",
            "/ipv6Unicast/displayedPeers",
            json!(0),
        ),
        (
            "show bgp ipv4 community 100:1 0:5 detail json",
            "/totalRoutes",
            json!(1),
        ),
        (
            "show bgp ipv4 community 100:1 0:6 json",
            "/totalRoutes",
            json!(0),
        ),
        (
            "show bgp ipv4 community black json detail",
            "/routes/30.0.4.0~124/pathCount",
            json!(1),
        ),
        (
            "show bgp all large-community 100:1:1 exact-match json",
            "/ipv6Unicast/totalRoutes",
            json!(1),
        ),
        (
            "show bgp ipv4 regexp ^64501 100 200$ json",
            "/totalRoutes",
            json!(3),
        ),
        (
            "show bgp ipv4 regexp _(10|1000)_ json",
            "/totalRoutes",
            json!(2),
        ),
        (
            "show bgp ipv4 neighbors 127.1.0.6 received-routes detail json",
            "/receivedRoutes/50.0.1.0~124/paths/1/addpathRxId",
            json!(7),
        ),
        (
            "show bgp ipv6 neighbors 127.1.0.4 received-routes json",
            "/receivedRoutes/2001:db8:0:1::1~1128/nextHopGlobal",
            json!("2001:db8::10"),
        ),
        (
            "show bgp ipv4 statistics json",
            "/ipv4Unicast/0/addressSpaceAdvertised",
            json!(4_311_816_960.0),
        ),
        (
            "show bgp ipv4 statistics json",
            "/ipv4Unicast/0/unaggregateablePrefixes",
            json!(30),
        ),
        (
            "show bgp ipv4 summary remote-as 4200000005 json",
            "/ipv4Unicast/displayedPeers",
            json!(1),
        ),
        (
            "show bgp ipv4 summary neighbor 127.1.0.6 json",
            "/ipv4Unicast/peers/127.1.0.6/pfxRcd",
            json!(2),
        ),
        (
            "show bgp ipv4 neighbors 127.1.0.3 received-routes 40.0.4.0/24 json",
            "/totalPrefixCounter",
            json!(1),
        ),
        (
            "show bgp ipv4 40.0.4.0/24 multipath json",
            "/paths/0/bestpath/overall",
            json!(true),
        ),
        ("show bgp views json", "/views/0/paths/ipv6", json!(6)),
        ("show memory json", "/structures/ipv4Paths/items", json!(46)),
    ] {
        assert_eq!(
            vty.json(command).pointer(pointer),
            Some(&expected),
            "{command}"
        );
    }
    for (command, line) in [
        (
            "show bgp summary",
            "\n127.1.0.6       4 4200000005         0         0       55    0    0 00:00:00            2        0 N/A\n",
        ),
        (
            "show bgp all",
            "\nFor address family: IPv6 Unicast\nBGP table version",
        ),
        (
            "show bgp ipv4 neighbors 127.1.0.3 bestpath-routes",
            "\n *> 40.0.4.0/24      192.0.2.10              10             0 64502 100 i\n",
        ),
        (
            "show bgp ipv4 neighbors 127.1.0.2 prefix-counts",
            "\n PfxCt Best Selected: 6\n",
        ),
        (
            "show bgp ipv4 statistics",
            "\nLongest AS-Path (hops)        :          300\n",
        ),
        (
            "show bgp vrf all neighbors",
            "\nInstance default:\nBGP neighbor is 127.1.0.1, remote AS 64501",
        ),
        (
            "show bgp vrfs",
            "\nDFLT  0      192.0.2.1         6          6           default\n",
        ),
        ("show bgp ipv4 sum?", "  summary  The state"),
    ] {
        assert_contains(&vty.ask(command).1, line);
    }
}

#[test]
fn a_reply_that_cannot_be_finished_never_looks_whole() {
    let (_file, path) = file_with(&table_with_a_long_last_path());
    let daemon = Daemon::start(&["--mrt", &path]);
    let command = format!("show bgp ipv4 regexp {COSTLY} json");
    let (status, text) = daemon.vty().ask(&command);
    assert!(status == 13 && text.len() > 1 << 20 && !text.contains("totalRoutes"));
    assert!(text.ends_with("\n% The reply is cut short: the pattern is too costly to match\n"));
    let mut response = daemon.request(&format!(
        "/show?cmd={}",
        form_urlencoded::byte_serialize(command.as_bytes()).collect::<String>()
    ));
    assert!(response.status() == 200 && response.body_mut().with_config().read_to_vec().is_err());
}

#[test]
fn the_socket_is_private_and_only_a_stale_one_is_replaced() {
    let mut daemon = Daemon::edge();
    let socket = daemon.directory.path().join("bgpd.vty");
    assert_eq!(
        socket.metadata().unwrap().permissions().mode() & 0o777,
        0o660
    );
    let directory = daemon.vty_dir().to_owned();
    let args = ["serve", "--http", "127.0.0.1:0", "--vty-dir", &directory];

    let second = ribstream(&args);
    assert_eq!(second.code, 1);
    assert_contains(&second.stderr, "in use by another daemon");
    assert_eq!(daemon.vty().ask("enable").0, 0);

    daemon.signal(Signal::KILL);
    daemon.process.0.wait().unwrap();
    assert!(socket.exists());
    daemon.process.0 = std::process::Command::new(crate::support::BINARY)
        .args(args)
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(daemon.process.0.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    assert_eq!(daemon.vty().ask("enable").0, 0);
    daemon.signal(Signal::TERM);
    assert!(daemon.process.0.wait().unwrap().success() && !socket.exists());

    std::fs::write(&socket, "mine").unwrap();
    assert_contains(
        &ribstream(&args).stderr,
        "a file that is no socket is in the way",
    );
    assert_eq!(std::fs::read(&socket).unwrap(), b"mine");
}

#[test]
fn a_daemon_that_is_told_to_stop_lets_dumps_finish_and_fails_those_that_do_not() {
    let (_file, path) = file_with(&dump(100_000));
    let mut daemon = Daemon::start(&["--mrt", &path]);
    let ([mut prompt, mut late], _idle) = ([daemon.vty(), daemon.vty()], daemon.vty());
    for client in [&mut prompt, &mut late] {
        client.send(b"show bgp ipv4\0");
        std::io::BufRead::fill_buf(&mut client.0).unwrap();
    }
    daemon.signal(Signal::TERM);
    daemon.wait_for_log("stopping");
    assert_eq!(prompt.receive().0, 0);
    daemon.wait_for_log("cutting short the replies");
    let (status, text) = late.receive();
    assert!(status == 13 && text.ends_with("\n% The reply is cut short: the daemon is stopping\n"));
    assert!(daemon.process.0.wait().unwrap().success());
}

#[test]
fn lookups_that_arrive_together_get_the_replies_that_each_gets_alone() {
    // The first prefix has too many paths to be answered in a series.
    let crowded: Vec<_> = (0..200)
        .map(|peer| (peer, basic(&[64_501, peer.into()])))
        .collect();
    let others = (1..300).map(|n| rib(&nth_prefix(n), &crowded[..1 + n as usize % 3]));
    let table = [
        peer_index(&[64_501; 200]),
        rib(&nth_prefix(0), &crowded),
        others.flatten().collect(),
    ]
    .concat();
    let (_file, path) = file_with(&table);
    let daemon = Daemon::start(&["--mrt", &path]);
    let mut commands = Vec::new();
    for form in [
        "show bgp ipv4 unicast X json",
        "sh ip bgp X",
        "show bgp X bestpath",
        "show bgp vrf all X json",
    ] {
        let prefixes: Vec<String> = (1..340).chain([5, 0, 0, 7, 7]).map(nth_prefix).collect();
        let addresses = prefixes.iter().map(|prefix| prefix.replace("0/24", "9"));
        let odd = [
            "::/0",
            "20.0.1.9/24",
            "20.0.1.0/33",
            "20.0.1",
            "20.0.1.0/24 longer-prefixes",
        ]
        .map(String::from);
        let targets = prefixes
            .iter()
            .cloned()
            .chain(odd.clone())
            .chain(addresses)
            .chain(odd);
        commands.extend(targets.map(|target| form.replace('X', &target)));
    }
    // Ages move with the clock.
    let age = regex::Regex::new(r"\d+:\d\d:\d\d:\d\d").unwrap();
    let timeless =
        |(status, text): (u8, String)| (status, age.replace_all(&text, "AGE").into_owned());
    let (mut alone, mut together) = (daemon.vty(), daemon.vty());
    together.send((commands.join("\0") + "\0").as_bytes());
    for command in &commands {
        assert_eq!(
            timeless(together.receive()),
            timeless(alone.ask(command)),
            "{command}"
        );
    }
}

#[test]
fn what_a_file_does_not_say_was_advertised_is_not_shown_as_nothing() {
    let daemon = Daemon::edge();
    for command in ["advertised-routes", "advertised-routes json"] {
        let (status, text) = daemon
            .vty()
            .ask(&format!("show bgp ipv4 neighbors 127.1.0.1 {command}"));
        assert_eq!(status, 13);
        assert_contains(&text, "the advertised routes of 127.1.0.1 are not known");
    }
    assert_eq!(
        daemon
            .get("/show?cmd=show+bgp+ipv4+neighbors+127.1.0.1+advertised-routes")
            .0,
        409
    );
}
