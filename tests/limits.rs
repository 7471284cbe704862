//! Each limit: the refusal is quick and clear, and the daemon goes on answering.

use std::io::{BufRead, Read, Write};
use std::net::TcpStream;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, agent, header, lines};
use crate::support::vty::Vty;
use crate::support::wire::*;
use crate::support::{assert_contains, eventually, file_with, ribstream};

fn large(flags: &[&str]) -> Daemon {
    let mut daemon = Daemon::spawn(&[&["--mrt", "-"], flags].concat());
    daemon.feed(&dump(100_000));
    daemon.wait_for_paths(100_000);
    daemon
}

fn stalled_vty(daemon: &Daemon) -> Vty {
    let mut vty = daemon.vty();
    vty.send(b"show bgp ipv4 detail json\0");
    vty.0.fill_buf().unwrap();
    vty
}

#[track_caller]
fn assert_busy(daemon: &Daemon, path: &str, flag: &str) {
    let mut response = daemon.request(path);
    assert_eq!(
        (
            response.status().as_u16(),
            header(&response, "retry-after").as_deref()
        ),
        (503, Some("1"))
    );
    assert_contains(&response.body_mut().read_to_string().unwrap(), flag);
    assert_eq!(
        ["/healthz", "/metrics", "/bgp/summary"].map(|path| daemon.get(path).0),
        [200; 3]
    );
    assert_eq!(daemon.vty().ask("show bgp summary json").0, 0);
}

#[test]
fn dumps_and_followers_are_counted() {
    let daemon = large(&["--max-dumps", "2", "--max-followers", "1"]);
    let held = (
        daemon.request("/bgp/ipv4/detail"),
        stalled_vty(&daemon),
        daemon.request("/bgp/ipv4/changes?follow=true"),
    );
    assert_busy(&daemon, "/bgp/ipv4", "--max-dumps");
    assert_busy(&daemon, "/bgp/ipv4/changes?follow=true", "--max-followers");
    let (status, text) = daemon.vty().ask("show bgp ipv4");
    assert!(
        status == 13 && text.starts_with("% there are 2 dumps under way"),
        "{text}"
    );
    assert_eq!(
        (
            daemon.get("/bgp/ipv4/route/20.0.0.1").0,
            daemon.metric("dumps_in_flight")
        ),
        (200, 2.0)
    );
    drop(held);
    eventually("the places", || {
        (daemon.metric("dumps_in_flight") + daemon.metric("followers") == 0.0).then_some(())
    });
}

#[test]
fn connections_beyond_the_limit_get_only_what_costs_nothing() {
    let daemon = Daemon::start(&["--max-connections", "2"]);
    let mut held = [(); 2].map(|()| (TcpStream::connect(&daemon.address).unwrap(), daemon.vty()));
    for (http, vty) in &mut held {
        http.write_all(b"GET /healthz HTTP/1.1\r\n\r\n")
            .and_then(|()| http.read_exact(&mut [0]))
            .unwrap();
        vty.ask("enable");
    }
    assert_busy(&daemon, "/bgp/ipv4", "--max-connections");
    assert_contains(&daemon.vty().ask("show bgp ipv4").1, "--max-connections");
}

#[test]
fn slow_clients_are_ended_visibly() {
    let mut daemon = large(&["--stall-timeout", "1s", "--header-timeout", "1s"]);
    let (mut http, mut vty) = (daemon.request("/bgp/ipv4/detail"), stalled_vty(&daemon));
    for (start, answer) in [
        ("GET /healthz HTTP/1.1\r\nHo", ""),
        (
            "POST /bgp/ipv4/lookup HTTP/1.1\r\nContent-Length: 9\r\n\r\n1",
            "HTTP/1.1 408",
        ),
    ] {
        let (mut link, mut text) = (Link::connect(&daemon.address, "127.0.0.1"), String::new());
        link.0.write_all(start.as_bytes()).unwrap();
        link.0.read_to_string(&mut text).unwrap();
        assert!(text.starts_with(answer), "{text}");
    }
    eventually("both aborts", || {
        (daemon.metric("replies_aborted_total{reason=\"stalled\"") == 2.0).then_some(())
    });
    daemon.wait_for_log("aborted the reply to the vty client with pid");
    assert!(http.body_mut().with_config().read_to_vec().is_err());
    let (status, text) = vty.receive();
    assert!(status == 13 && text.ends_with("--stall-timeout\n") && !text.contains("totalPaths"));
    assert_eq!(vty.ask("show version").0, 0);
}

#[test]
fn when_the_spill_is_full_the_oldest_reply_is_aborted_and_a_younger_one_is_not() {
    let mut daemon = large(&[
        "--snapshot-budget",
        "100kB",
        "--history-size",
        "100kB",
        "--max-spill",
        "4MB",
    ]);
    let mut changed = 10_000;
    let mut change = |daemon: &mut Daemon, count: u32| {
        let withdrawals =
            (changed..changed + count).flat_map(|n| bgp4mp(4, 0, &withdraw(&nth_prefix(n))));
        daemon.feed(&withdrawals.collect::<Vec<u8>>());
        changed += count;
        daemon.wait_for_paths((110_000 - changed).into());
    };
    let mut old = daemon.request("/bgp/ipv4/detail");
    change(&mut daemon, 55_000);
    let mut young = stalled_vty(&daemon);
    change(&mut daemon, 35_000);
    assert_contains(&daemon.wait_for_log("aborted the 1 oldest"), "--max-spill");
    assert!(old.body_mut().with_config().read_to_vec().is_err());
    assert_eq!(
        daemon.metric("replies_aborted_total{reason=\"snapshot-budget\""),
        1.0
    );
    assert!(
        young
            .receive()
            .1
            .ends_with("\"totalPaths\":45000,\"numRoutes\":45000}\n")
    );
}

#[test]
fn a_folder_for_the_spill_that_cannot_be_used_is_an_error() {
    let ended = ribstream(&["serve", "--http", "127.0.0.1:0", "--spill-dir", "/nowhere"]);
    assert_ne!(ended.code, 0);
    assert_contains(&ended.stderr, "cannot make a temporary file in /nowhere");
}

#[test]
fn oversized_requests_are_refused() {
    let daemon = Daemon::start(&[
        "--max-command",
        "100",
        "--max-pattern",
        "5",
        "--max-body",
        "100",
        "--max-lookups",
        "3",
    ]);
    assert_contains(
        &daemon.vty().ask(&"x".repeat(100)).1,
        "the limit is 99 bytes",
    );
    assert_contains(
        &daemon.vty().ask("show bgp regexp 123456").1,
        "--max-pattern",
    );
    assert_contains(
        &daemon.get("/bgp/ipv4?as-path=123&as-path=456").1,
        "--max-pattern",
    );
    assert_eq!(
        daemon
            .get(&format!("/bgp/ipv4?{}", "peer=::1&".repeat(20)))
            .0,
        414
    );
    for (body, status) in [
        ("#".repeat(101), 413),
        ("1.1.1.1\n".repeat(4), 413),
        ("1.1.1.1\n\n# x\n".repeat(3), 200),
    ] {
        assert_eq!(
            agent()
                .post(daemon.url("/bgp/ipv4/lookup"))
                .send(body)
                .unwrap()
                .status(),
            status
        );
    }
}

#[test]
fn the_limit_on_lookups_counts_exactly_the_lines_that_are_answered() {
    let daemon = Daemon::start(&["--max-lookups", "3"]);
    let ask = |body: String| {
        agent()
            .post(daemon.url("/bgp/ipv4/lookup"))
            .send(body)
            .unwrap()
    };
    for answered in [
        "1.1.1.1",
        "é",
        "\u{1}",
        "\u{b}",
        "é # why",
        "\u{feff}\u{feff}",
        " \u{feff}",
    ] {
        assert_eq!(
            lines(&mut ask([answered; 3].join("\n"))).len(),
            3,
            "{answered:?}"
        );
        assert_eq!(ask([answered; 4].join("\n")).status(), 413, "{answered:?}");
    }
    // Enough of them to arrive in many pieces, which end anywhere in a line.
    for skipped in ["\n", " \t\r\n", "\u{feff}\n", "\u{feff} # note\n"] {
        assert_eq!(
            lines(&mut ask(
                skipped.repeat(100_000) + "1.1.1.1\n".repeat(3).as_str()
            ))
            .len(),
            3,
            "{skipped:?}"
        );
    }
}

#[test]
fn a_table_at_its_limit_says_that_it_is_incomplete() {
    let (_file, path) =
        file_with(&[dump(20), rib("99.0.0.0/8", &vec![(0, basic(&[1])); 9])].concat());
    let daemon = Daemon::start(&[
        "--mrt",
        &path,
        "--max-paths",
        "10",
        "--max-mrt-record",
        "100",
    ]);
    assert_contains(&daemon.log(), "over --max-mrt-record");
    assert_contains(&daemon.log(), "skipped 10 paths beyond --max-paths");
    assert_eq!(
        (
            daemon.json("/bgp/ipv4")["viewState"].as_str(),
            daemon.metric("lost_paths_total")
        ),
        (Some("incomplete"), 10.0)
    );
    assert_contains(
        &daemon.get("/bgp/ipv4/route/20.0.15.0").1,
        "but the view is incomplete",
    );
    assert_eq!(daemon.get("/readyz?synced=true").0, 503);
}

#[test]
fn feeds_are_bounded() {
    let (_daemon, address) = Daemon::speaker(&["--max-peers", "1"]);
    let _first = Link::session(&address, "127.0.0.2", 1);
    assert_eq!(Link::connect(&address, "127.0.0.3").notification(), [6, 8]);
    let (_daemon, address) = Daemon::speaker(&["--max-feed-connections", "1"]);
    let _first = Link::session(&address, "127.0.0.2", 1);
    assert_eq!(Link::connect(&address, "127.0.0.3").notification(), [6, 8]);

    let mut daemon = Daemon::start(&[
        "--bmp-listen",
        "127.0.0.1:0",
        "--max-views",
        "1",
        "--max-bmp-message",
        "300",
    ]);
    let mut link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    link.send(&[
        POST_POLICY.routes(announce("20.0.0.0/8", &[1])),
        SENT.routes(announce("20.0.0.0/8", &[1])),
        bmp(0, &[0; 300]),
    ]);
    daemon.wait_for_log("the limit of --max-views");
    daemon.wait_for_log("--max-bmp-message");
    assert_eq!(
        (
            link.receive(),
            daemon.json("/bgp/ipv4")["totalPaths"].as_u64()
        ),
        (None, Some(1))
    );
}

#[test]
fn connections_that_are_cut_inside_a_message_lose_only_that() {
    let (mut daemon, bgp) = Daemon::speaker(&["--bmp-listen", "127.0.0.1:0"]);
    let (bmp, route) = (daemon.listener("BMP"), |n| {
        POST_POLICY.routes(announce(&nth_prefix(n), &[1]))
    });
    for cut in 1..40 {
        Link::connect(&bmp, "127.0.0.1")
            .send(&[route(cut), route(999)[..2 * cut as usize].to_vec()]);
        Link::session(&bgp, &format!("127.0.1.{cut}"), 1)
            .send(&[announce("20.0.0.0/8", &[1])[..cut as usize].to_vec()]);
    }
    let counted = || {
        daemon
            .get("/bgp/ipv4?view=127.0.0.1/post-policy&count=true")
            .1
    };
    eventually("the whole messages", || {
        (counted() == "{\"prefixes\":39,\"paths\":39}\n").then_some(())
    });
    assert_eq!(daemon.json("/bgp/ipv4")["totalPaths"], 0);
}

#[test]
fn running_out_of_file_descriptors_is_survived() {
    let (mut daemon, address) = Daemon::speaker(&[]);
    let mut session = Link::session(&address, "127.0.0.2", 1);
    prlimit(
        Some(Pid::from_child(&daemon.process.0)),
        Resource::Nofile,
        Rlimit {
            current: Some(64),
            maximum: Some(64),
        },
    )
    .unwrap();
    let crowd: Vec<TcpStream> = (0..100)
        .map(|_| TcpStream::connect(&daemon.address).unwrap())
        .collect();
    daemon.wait_for_log("Too many open files");
    session.send(&[announce("20.0.0.0/8", &[1])]);
    drop(crowd);
    daemon.wait_for_paths(1);
}

#[test]
fn memory_goes_back_to_the_system_when_a_table_is_withdrawn() {
    let (daemon, address) = Daemon::speaker(&[]);
    let resident = || {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", daemon.process.0.id())).unwrap();
        status
            .split("RssAnon:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    let (empty, mut session) = (resident(), Link::session(&address, "127.0.0.2", 1));
    session.send(
        &(0..500_000)
            .map(|n| announce(&nth_prefix(n), &[1, n]))
            .collect::<Vec<_>>(),
    );
    daemon.wait_for_paths(500_000);
    let full = resident();
    drop(session);
    eventually("the memory", || {
        (resident() < empty + (full - empty) / 4).then_some(())
    });
}

#[test]
fn a_cut_reply_without_chunks_ends_in_a_reset() {
    let mut daemon = large(&["--stall-timeout", "1s"]);
    let ask = |path: &str| {
        let mut link = Link::connect(&daemon.address, "127.0.0.1");
        link.send(&[format!("GET {path} HTTP/1.0\r\n\r\n").into()]);
        link
    };
    let (mut whole, mut stalled) = (ask("/bgp/ipv4?limit=5000"), ask("/bgp/ipv4/detail"));
    assert!(whole.0.read_to_end(&mut Vec::new()).unwrap() > 1_000_000);
    daemon.wait_for_log("aborted the reply");
    assert_eq!(
        stalled.0.read_to_end(&mut Vec::new()).unwrap_err().kind(),
        std::io::ErrorKind::ConnectionReset
    );
}

#[test]
fn a_client_that_is_still_sending_hears_why_its_body_is_refused() {
    let daemon = Daemon::start(&["--max-body", "1000"]);
    // Not even a batch of a few lines fits.
    let body = format!("192.0.2.1 # {}\n", "x".repeat(100)).repeat(300_000);
    let (_file, path) = crate::support::file_with(body.as_bytes());
    let ended = crate::support::ribstream(&["lookup", "--http", &daemon.address, &path]);
    assert_contains(&ended.stderr, "the 1000 bytes of --max-body");
    // This client reads nothing until it has sent all.
    for (route, status) in [("/bgp/lookup", 413), ("/bgp/lookup?colour=red", 400)] {
        assert_eq!(
            agent()
                .post(daemon.url(route))
                .send(&body)
                .unwrap()
                .status(),
            status
        );
    }
}
