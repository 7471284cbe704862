//! The commands of docs/questions.md.

use std::path::Path;
use std::process::Command;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::wire::dump;
use crate::support::{BINARY, assert_contains, eventually, finish, program};

/// The start of each question, a part of its answer, and what that must not have.
const ANSWERS: [(&str, &str, &str); 14] = [
    ("Is anyone else", "64502 666", "64500 i"),
    (
        "Is there a more specific",
        "198.51.100.128/25",
        "198.51.100.0/24",
    ),
    (
        "What has changed",
        "prefix,peer,asPath\r\n198.51.100.128/25,192.0.2.2,64502 666",
        "203.0.113.0",
    ),
    (
        "Who are the top",
        "{\"originAs\":64500,\"prefixes\":2,\"paths\":3}\n{\"originAs\":666,",
        "null",
    ),
    (
        "Who are the upstreams",
        "{\"upstreamAs\":64501,\"prefixes\":2,\"paths\":2}\n{\"upstreamAs\":64502,",
        "666",
    ),
    ("Who sends", "paths\r\n192.0.2.2,25,1,1\r\n", "24"),
    (
        "What does A send",
        "< 203.0.113.0/24 from 192.0.2.1",
        "198.51",
    ),
    (
        "How do these two",
        "\"only-here\",\"prefix\":\"198.51.100.128/25\"",
        "198.51.100.0/24",
    ),
    ("What does the policy", "< 10.0.0.0/8", "203.0.113.0"),
    (
        "How does the table",
        "{\"onlyHere\":1,\"onlyThere\":0,\"different\":0}",
        "error",
    ),
    (
        "Did the maintenance",
        "> 20.0.2.0/24 from 192.0.2.1; asPath 64501 100002; nextHop 192.0.2.10\nit did",
        "<",
    ),
    (
        "Which prefix flaps",
        "{\"prefix\":\"198.51.100.128/25\",\"changes\":3,",
        "203.0.113.0",
    ),
    ("When was it", "\"withdrawals\":1}", "prefix"),
    (
        "Whose are",
        "2,198.51.100.200,,anna,198.51.100.128/25,666",
        "64500",
    ),
];

#[test]
fn each_question_of_the_docs_gets_its_answer() {
    let Some(_) = program("curl") else { return };
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("archive");
    let mut daemon = Daemon::start(&[
        "--bmp-listen",
        "0",
        "--default-view",
        "r1",
        "--archive",
        archive.to_str().unwrap(),
    ]);
    let (address, second) = (
        daemon.listener("BMP"),
        Monitored {
            number: 2,
            ..POST_POLICY
        },
    );
    let [mut r1, mut r2] = ["127.0.0.2", "127.0.0.3"].map(|from| Link::connect(&address, from));
    let own = announce("198.51.100.0/24 203.0.113.0/24", &[64_501, 64_500, 64_500]);
    r1.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        second.up(),
        POST_POLICY.routes(own.clone()),
        PRE_POLICY.routes(own.clone()),
    ]);
    r1.send(&[
        PRE_POLICY.routes(announce("10.0.0.0/8", &[64_501])),
        second.routes(announce("198.51.100.0/24", &[64_502, 64_500])),
    ]);
    r2.send(&[initiation("r2"), POST_POLICY.up(), POST_POLICY.routes(own)]);
    let has = |paths: u64| {
        let all = || {
            daemon.json("/bgp/views")["views"]
                .as_array()
                .unwrap()
                .iter()
                .map(|view| view["paths"]["ipv4"].as_u64().unwrap())
                .sum::<u64>()
        };
        eventually("the routes", || (all() == paths).then_some(()));
    };
    has(8);
    // `changed-since` goes by whole seconds, so the test's hour ago is the start of the next one.
    let now = || rib::Time::from(std::time::SystemTime::now()).seconds();
    let earlier = now() + 1;
    eventually("the next second", || (now() >= earlier).then_some(()));
    let hijack = second.routes(announce("198.51.100.128/25", &[64_502, 666]));
    r1.send(
        &[
            hijack.clone(),
            second.routes(withdraw("198.51.100.128/25")),
            hijack,
        ]
        .map(|message| at_time(message, earlier)),
    );
    eventually("the flap", || {
        (daemon.json(&format!("/bgp/ipv4/history?count&from={earlier}"))["changes"] == 3)
            .then_some(())
    });

    let files = [
        ("ours.txt", &b"198.51.100.0/24\n2001:db8::/32\n"[..]),
        ("log.csv", b"user;client\nanna;198.51.100.200\n"),
        ("before.mrt", &dump(2)),
        ("after.mrt", &dump(3)),
    ];
    files
        .into_iter()
        .for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let block = include_str!("../../docs/questions.md")
        .split("```")
        .nth(1)
        .unwrap()
        .trim_start_matches("sh\n");
    let lines: Vec<&str> = block.lines().collect();
    assert_eq!(lines.len(), 2 * ANSWERS.len());
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    for (pair, (question, wanted, unwanted)) in lines.chunks(2).zip(ANSWERS) {
        assert_contains(pair[0], question);
        let script = pair[1]
            .replace("localhost:8179", &daemon.address)
            .replace("-1h", &earlier.to_string());
        let variables = [
            ("PATH", path.as_str()),
            ("RIBSTREAM_HTTP", &daemon.address),
            ("no_proxy", "*"),
        ];
        let ended = finish(
            Command::new("bash")
                .args(["-c", &script])
                .current_dir(&folder)
                .envs(variables),
        );
        assert!(
            ended.code == 0 && ended.stdout.contains(wanted) && !ended.stdout.contains(unwanted),
            "{script}: {ended:?}"
        );
    }
}

/// A BMP message about a peer, with another time in its header.
fn at_time(mut message: Vec<u8>, seconds: u32) -> Vec<u8> {
    message[40..44].copy_from_slice(&seconds.to_be_bytes());
    message
}
