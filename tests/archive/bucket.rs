//! An archive in a real object store, which stops and refuses, and in one that never answers.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Folder, brief, now, table_at};
use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::host::Host;
use crate::support::relay::Relay;
use crate::support::wire::nth_prefix;
use crate::support::{BINARY, Process, assert_contains, eventually, finish, program};

const KEY: &str = "the-access-key";
const SECRET: &str = "the-secret-key";
const BUCKET: &str = "s3://past/of/bgp";
const STORE: &str = "127.0.0.1:8333";
/// An outage closes this port. SeaweedFS itself cannot be restarted, since it may then lack what it had confirmed.
const ENDPOINT: &str = "127.0.0.1:8334";

/// SeaweedFS on its usual ports, which are free in a network namespace of the test's own.
fn start_store(weed: &PathBuf, data: &Folder) -> Process {
    let mut command = Command::new(weed);
    command.args([
        "server",
        "-ip=127.0.0.1",
        "-s3",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=100",
    ]);
    command
        .args(["-volume.preStopSeconds=0", "-volume.minFreeSpace=1MiB"])
        .arg(format!("-dir={}", data.path()))
        .current_dir(data.path());
    command
        .env("AWS_ACCESS_KEY_ID", KEY)
        .env("AWS_SECRET_ACCESS_KEY", SECRET);
    Process(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

fn make_bucket() {
    let mut curl = Command::new("curl");
    curl.args([
        "-sf",
        "--noproxy",
        "*",
        "-m",
        "5",
        "-X",
        "PUT",
        "--aws-sigv4",
        "aws:amz:us-east-1:s3",
        "-u",
        &format!("{KEY}:{SECRET}"),
    ]);
    curl.args([
        "-H",
        "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        "http://127.0.0.1:8333/past",
    ]);
    eventually("the store", || (finish(&mut curl).code == 0).then_some(()));
}

fn environment(secret: &str) -> [(&'static str, String); 4] {
    let endpoint = format!("http://{ENDPOINT}");
    [
        ("AWS_ENDPOINT_URL", endpoint.as_str()),
        ("AWS_ACCESS_KEY_ID", KEY),
        ("AWS_SECRET_ACCESS_KEY", secret),
        ("NO_PROXY", "*"),
    ]
    .map(|(name, value)| (name, value.into()))
}

fn recorder(secret: &str, name: &str, spool: &Folder, more: &[&str]) -> (Daemon, Link) {
    let archive = [
        "--archive",
        BUCKET,
        "--archive-name",
        name,
        "--archive-spool",
        spool.path(),
        "--archive-file-interval",
        "300ms",
    ];
    let feed = [
        "--local-as",
        "65000",
        "--bgp-listen",
        "0",
        "--bgp-allow",
        "127.0.0.0/8",
    ];
    let mut daemon =
        Daemon::start_with_env(&environment(secret), &[&archive[..], &feed, more].concat());
    let mut peer = Link::session(&daemon.listener("BGP"), "127.0.0.2", 64_501);
    peer.send(&[end_of_rib()]);
    daemon.wait_until_synced();
    (daemon, peer)
}

fn wait_for_upload(spool: &Folder, time: rib::Time) {
    let name = format!("{time:#}").replace(['-', ':'], "");
    let is_earlier = |file: &PathBuf| file.file_name().unwrap().to_str().unwrap() < name.as_str();
    eventually("the upload", || {
        (!["log", "changes", "tables"]
            .iter()
            .any(|part| spool.files(part).iter().any(is_earlier)))
        .then_some(())
    });
}

/// That of the one bucket.
fn inside(spool: &Folder) -> Folder {
    Folder(
        std::fs::read_dir(spool.path())
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path(),
        None,
    )
}

#[test]
fn two_daemons_share_a_bucket_that_comes_and_goes() {
    let Some(weed) = program("weed").filter(|_| program("curl").is_some()) else {
        return;
    };
    let Some(_host) = Host::enter() else { return };
    let (data, spools) = (Folder::new(), [(); 4].map(|()| Folder::new()));
    let _store = start_store(&weed, &data);
    make_bucket();
    let relay = Relay::start(ENDPOINT, STORE);
    let (mut east, mut east_peer) = recorder(SECRET, "east", &spools[0], &[]);
    let (mut west, mut west_peer) = recorder(
        SECRET,
        "west",
        &spools[1],
        &["--archive-max-backlog", "60kB"],
    );
    east_peer.send(&[announce("10.0.0.0/8", &[1])]);
    east.wait_for_paths(1);
    let first = now();
    spools[..2]
        .iter()
        .for_each(|spool| wait_for_upload(&inside(spool), first));

    // The one has room for what piles up, and the other has not.
    drop(relay);
    east_peer.send(&[announce("10.0.0.0/8", &[2]), announce("11.0.0.0/8", &[3])]);
    east.wait_for_paths(2);
    let down = now();
    west.wait_for_log("the archive has a gap from now on");
    west_peer.send(
        &(0..100)
            .map(|n| announce(&nth_prefix(n), &[4]))
            .collect::<Vec<_>>(),
    );
    west.wait_for_paths(100);
    let lost = now();
    eventually("a failed upload", || {
        (east.metric("archive_errors_total") > 0.0).then_some(())
    });
    assert_eq!(east.json("/bgp/ipv4?count=true")["paths"], 2);

    let _relay = Relay::start(ENDPOINT, STORE);
    wait_for_upload(&inside(&spools[0]), down);
    west.wait_for_log("the archive records again");
    let back = eventually("a whole table", || {
        Some(now()).filter(|&time| {
            west.get(&format!("/bgp/ipv4?at={time}"))
                .1
                .contains(r#""viewState":"synced""#)
        })
    });
    [&mut east, &mut west].into_iter().for_each(Daemon::stop);

    // These have nothing but the bucket.
    let reader = |name| {
        Daemon::start_with_env(
            &environment(SECRET),
            &[
                "--archive",
                BUCKET,
                "--archive-name",
                name,
                "--archive-spool",
                spools[2].path(),
            ],
        )
    };
    let (east_reader, west_reader) = (reader("east"), reader("west"));
    assert_eq!(table_at(&east_reader, first).0, ["10.0.0.0/8 1"]);
    let (paths, status) = table_at(&east_reader, down);
    assert!(
        paths == ["10.0.0.0/8 2", "11.0.0.0/8 3"] && status.starts_with("synced"),
        "{status}"
    );
    assert_eq!(
        brief(&east_reader, "/bgp/ipv4/history", &["asPath"]),
        ["1", "2", "3"]
    );
    assert_contains(
        &table_at(&west_reader, lost).1,
        "--archive-max-backlog is 60000",
    );
    assert_eq!(table_at(&west_reader, back).0.len(), 100);
    let unnamed = finish(Command::new(BINARY).envs(environment(SECRET)).args([
        "show",
        "--archive",
        BUCKET,
        "bgp summary",
    ]));
    assert_contains(&unnamed.stderr, "has several archives (east, west)");

    let (mut refused, _peer) = recorder("a-wrong-secret", "north", &spools[3], &[]);
    assert_contains(
        &refused.wait_for_log("the archive: cannot list"),
        "SignatureDoesNotMatch",
    );
    assert!(
        table_at(&refused, now()).1.starts_with("synced"),
        "its spool answers"
    );
    for said in [
        east.log(),
        west.log(),
        refused.log(),
        refused.get("/archive").1,
    ] {
        assert!(
            [KEY, SECRET, "a-wrong-secret"]
                .iter()
                .all(|secret| !said.contains(secret)),
            "{said}"
        );
    }
}

#[test]
fn a_store_that_never_answers_holds_up_neither_the_start_nor_the_feed() {
    let (silent, spool) = (
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
        Folder::new(),
    );
    let mut variables = environment(SECRET);
    variables[0].1 = format!("http://{}", silent.local_addr().unwrap());
    let mut daemon = Daemon::start_with_env(
        &variables,
        &[
            "--archive",
            BUCKET,
            "--archive-spool",
            spool.path(),
            "--bmp-listen",
            "0",
        ],
    );
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[
        initiation("r1"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("20.0.0.0/8", &[1])),
    ]);
    daemon.wait_for_paths(1);
    assert_eq!(table_at(&daemon, now()).0, ["20.0.0.0/8 1"]);
    assert_contains(&daemon.log(), "it is slow to list its files");
}
