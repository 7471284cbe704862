//! Full disks, damaged files, kills at any moment, slow clients and bad questions.

use std::io::Write;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::{Folder, brief, now, rows_in, table_at};
use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::wire::{dump, nth_prefix};
use crate::support::{assert_contains, eventually, file_with, ribstream};

fn limit_files(daemon: &Daemon, bytes: Option<u64>) {
    prlimit(
        Some(Pid::from_child(&daemon.process.0)),
        Resource::Fsize,
        Rlimit {
            current: bytes,
            maximum: None,
        },
    )
    .unwrap();
}

#[test]
fn a_full_disk_becomes_a_gap_while_live_answers_go_on() {
    let folder = Folder::new();
    let (mut daemon, address) = folder.speaker(&[]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[announce("10.0.0.0/8", &[1]), end_of_rib()]);
    daemon.wait_until_synced();
    let before = now();
    table_at(&daemon, before);
    // The daemon's own log still fits.
    limit_files(&daemon, Some(20_000));
    peer.send(
        &(0..5000)
            .map(|n| announce(&nth_prefix(n), &[n + 1]))
            .collect::<Vec<_>>(),
    );
    daemon.wait_for_paths(5001);
    let during = now();
    daemon.wait_for_log("the archive has a gap from now on");
    let (paths, status) = table_at(&daemon, during);
    assert!(
        paths.len() < 5001 && status.starts_with("stale"),
        "{status}"
    );
    assert!(
        daemon.metric("archive_gaps_total") >= 1.0 && daemon.metric("archive_errors_total") >= 1.0
    );

    limit_files(&daemon, None);
    eventually("a whole table", || {
        table_at(&daemon, now())
            .1
            .starts_with("synced")
            .then_some(())
    });
    assert_eq!(table_at(&daemon, now()).0.len(), 5001);
    assert_eq!(table_at(&daemon, before).0, ["10.0.0.0/8 1"]);
    assert_contains(
        &daemon.json("/bgp/ipv4/history?format=json&limit=1")["gaps"].to_string(),
        "could not be written: File too large",
    );
    assert_eq!(daemon.metric("archive_recording"), 1.0);
}

#[test]
fn a_damaged_file_is_named_and_costs_only_its_own_time() {
    let (folder, mut times) = (Folder::new(), Vec::new());
    for number in 1..=3 {
        let (mut daemon, address) = folder.speaker(&[]);
        let mut peer = Link::session(&address, "127.0.0.2", 64_501);
        peer.send(&[announce("20.0.0.0/8", &[number]), end_of_rib()]);
        daemon.wait_until_synced();
        times.push(now());
        daemon.stop();
    }
    let file = &folder.files("changes")[1];
    let (whole, name) = (
        std::fs::read(file).unwrap(),
        file.file_name().unwrap().to_str().unwrap(),
    );
    let flipped = [&whole[..30], &[!whole[30]], &whole[31..]].concat();
    for damaged in [&whole[..whole.len() / 2], &[], &flipped] {
        std::fs::write(file, damaged).unwrap();
        let daemon = Daemon::start(&["--archive", folder.path()]);
        // Damage inside a row group shows only when that is read.
        let (status, body) = daemon.get(&format!("/bgp/ipv4?at={}", times[1]));
        assert!(
            body.contains(name) && (status == 503) == (damaged == flipped),
            "{body}"
        );
        let (paths, status) = table_at(&daemon, times[1]);
        assert!(
            paths.is_empty() && status.starts_with("incomplete") && status.contains(name),
            "{status}"
        );
        for (time, path) in [(times[0], "20.0.0.0/8 1"), (times[2], "20.0.0.0/8 3")] {
            let (paths, status) = table_at(&daemon, time);
            assert!(paths == [path] && status.starts_with("synced"), "{status}");
        }
        assert_eq!(brief(&daemon, "/bgp/ipv4/history", &["asPath"]), ["1", "3"]);
        assert_contains(
            &daemon.json("/bgp/ipv4/history?format=json")["gaps"].to_string(),
            name,
        );
        assert_eq!(daemon.metric("archive_damaged_files"), 1.0);
        for path in [
            format!("/bgp/ipv4?view=edge&at={}", times[1]),
            "/bgp/ipv4/history?view=edge".into(),
        ] {
            let (status, body) = daemon.get(&path);
            assert!(
                status == 409 && body.contains("it is not known whether"),
                "{body}"
            );
        }
        assert_eq!(
            daemon
                .get(&format!("/bgp/ipv4?view=edge&at={}", times[0]))
                .0,
            404
        );
    }
}

#[test]
fn kills_at_any_moment_leave_only_files_that_others_read_and_no_wrong_table() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    for _ in 0..6 {
        let (daemon, address) = folder.speaker(&[
            "--archive-file-interval",
            "20ms",
            "--archive-table-interval",
            "300ms",
        ]);
        let mut peer = Link::session(&address, "127.0.0.2", 64_501);
        let sending = std::thread::spawn(move || {
            for number in 0.. {
                let Ok(()) = peer.0.write_all(&announce(&nth_prefix(number), &[1])) else {
                    return;
                };
                std::thread::sleep(Duration::from_micros(500));
            }
        });
        eventually("some paths", || {
            (daemon.json("/bgp/ipv4?count=true")["paths"].as_u64() > Some(10)).then_some(())
        });
        std::thread::sleep(Duration::from_millis(rng.u64(..1200)));
        drop(daemon);
        sending.join().unwrap();
        assert!(["tables", "changes", "events"].map(|part| rows_in(&folder, part).len())[2] > 0);
        // Whatever time the archive ends at, it has all that was sent until then.
        let last = folder.ask("show", &["--format", "csv", "--fields", "prefix"]);
        assert!(
            last.lines()
                .skip(1)
                .zip(0..)
                .all(|(prefix, number)| prefix == nth_prefix(number)),
            "{last}"
        );
    }
    folder.speaker(&[]).0.stop();
    let rows = rows_in(&folder, "changes");
    let distinct: std::collections::BTreeSet<_> = rows
        .iter()
        .map(|row| (row["time"].as_u64(), row["prefix"].as_str()))
        .collect();
    assert_eq!(distinct.len(), rows.len());
    assert!(folder.files("log").is_empty());
}

#[test]
fn clients_that_stall_in_the_past_are_limited_and_hold_up_no_live_reply() {
    let (folder, (_file, path)) = (Folder::new(), file_with(&dump(100_000)));
    folder.ask("import", &[&path]);
    let daemon = Daemon::start(&["--archive", folder.path(), "--max-past-replies", "4"]);
    let mut stalled: Vec<_> = (0..3)
        .map(|_| daemon.request("/bgp/ipv4/detail?at=now"))
        .collect();
    let (status, body) = daemon.get("/bgp/ipv4/history");
    assert!(
        status == 503 && body.contains("--max-past-replies"),
        "{body}"
    );
    assert_eq!(daemon.json("/bgp/ipv4?count=true")["paths"], 100_000);
    let ask = |from| {
        let mut link = crate::support::bgp::Link::connect(&daemon.address, from);
        link.send(&[b"GET /bgp/ipv4/history HTTP/1.0\r\n\r\n".to_vec()]);
        link.0
    };
    let is_answered = |mut link: std::net::TcpStream| {
        let mut reply = String::new();
        std::io::Read::read_to_string(&mut link, &mut reply).unwrap();
        reply.starts_with("HTTP/1.0 200")
    };
    let waiting = ask("127.0.0.1");
    assert!(
        is_answered(ask("127.0.0.2")),
        "one client has taken all places"
    );
    let whole = stalled
        .pop()
        .unwrap()
        .body_mut()
        .with_config()
        .limit(u64::MAX)
        .read_to_string()
        .unwrap();
    assert_eq!(whole.matches("\"aspath\"").count(), 100_000);
    assert!(is_answered(waiting));
}

#[test]
fn bad_questions_and_settings_name_their_cause() {
    let folder = Folder::new();
    let (daemon, _) = folder.speaker(&[]);
    for (path, status, cause) in [
        (
            "/bgp/ipv4?at=tuesday",
            400,
            "expected a date or a time in ISO 8601",
        ),
        ("/bgp/ipv4/history?until=1h", 400, "a distance such as -1h"),
        (
            "/bgp/ipv4/history?from=-1m&until=-2m",
            400,
            "from: it is after until",
        ),
        ("/bgp/ipv4/history?at=-1m", 400, "unknown parameter"),
        (
            "/bgp/ipv4/history?after=3",
            400,
            "the end of the page before",
        ),
        (
            "/bgp/ipv4/history?after=1_2_3_ipv4_10.0.0.0/8",
            410,
            "no longer has",
        ),
        (
            "/bgp/ipv4/history?prefix=10.0.0.1&match=longest",
            400,
            "shorter has all",
        ),
        ("/bgp/ipv4/history?view=nowhere", 404, "no view named"),
        ("/bgp/ipv4/history?rpki=valid", 400, "no ROAs"),
        ("/bgp/ipv4/history?until=1000", 409, "before the archive"),
        ("/bgp/ipv4/changes?at=-1m&follow", 400, "unknown parameter"),
        (
            "/show?cmd=show+ip+route&at=-1m",
            400,
            "at: it does not apply",
        ),
    ] {
        let (found, body) = daemon.get(path);
        assert!(
            found == status && body.contains(cause),
            "{path}: {found} {body}"
        );
    }
    assert_contains(
        &Daemon::edge().get("/bgp/ipv4?at=-1m").1,
        "the past is not kept; see --archive",
    );
    for (flags, cause) in [
        (
            &["--archive", Folder::new().path()][..],
            "there is no archive at",
        ),
        (
            &["--archive", "gs://bucket"],
            "expected a folder, or s3://BUCKET/PATH",
        ),
        (
            &["--archive", "/proc/archive", "--bmp-listen", "0"],
            "cannot write to /proc/archive",
        ),
        (
            &["--archive", "a", "--archive-max-size", "10"],
            "as in 500MB",
        ),
        (
            &["--archive", "a", "--archive-max-age", "30"],
            "with its unit",
        ),
        (
            &["--archive", "a", "--archive-name", "../b"],
            "expected letters",
        ),
    ] {
        assert_contains(
            &ribstream(&[&["serve", "--http", "0"], flags].concat()).stderr,
            cause,
        );
    }
}

#[test]
fn a_log_or_a_folder_that_is_removed_is_told_and_mended() {
    for part in ["log/default", "tables", "events", ""] {
        let folder = Folder::new();
        let (daemon, address) = folder.speaker(&[]);
        let mut peer = Link::session(&address, "127.0.0.2", 64_501);
        peer.send(&[announce("20.0.0.0/8", &[1]), end_of_rib()]);
        daemon.wait_until_synced();
        table_at(&daemon, now());
        // The daemon may be making it again already.
        let _ = std::fs::remove_dir_all(folder.0.join(part));
        eventually("the error", || {
            (daemon.metric("archive_errors_total") > 0.0).then_some(())
        });
        peer.send(&[announce("21.0.0.0/8", &[2])]);
        daemon.wait_for_paths(2);
        let has_table = || {
            rows_in(&folder, "events")
                .iter()
                .any(|row| row["event"] == "table")
        };
        eventually("a new table", || {
            (daemon
                .get("/bgp/ipv4?at=now")
                .1
                .contains(r#""viewState":"synced""#)
                && folder.0.join("events/default").exists()
                && has_table())
            .then_some(())
        });
        assert_eq!(
            table_at(&daemon, now()).0,
            ["20.0.0.0/8 1", "21.0.0.0/8 2"],
            "{part}"
        );
        assert_eq!(
            daemon.metric("archive_gaps_total") > 0.0,
            matches!(part, "log/default" | ""),
            "{part}"
        );
        let second = ribstream(&[
            "serve",
            "--http",
            "0",
            "--bmp-listen",
            "0",
            "--archive",
            folder.path(),
        ]);
        assert_contains(&second.stderr, "another ribstream writes");
    }
}

#[test]
fn after_lost_changes_the_history_has_a_gap_until_the_next_whole_table() {
    let folder = Folder::new();
    let (mut daemon, address) = folder.speaker(&["--archive-file-interval", "100ms"]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    let mut announce_and_file = |prefix: &str| {
        peer.send(&[announce(prefix, &[1]), end_of_rib()]);
        eventually("its file", || {
            rows_in(&folder, "changes")
                .iter()
                .any(|row| row["prefix"] == prefix)
                .then_some(())
        });
    };
    announce_and_file("20.0.0.0/8");
    for file in folder.files("changes") {
        std::fs::remove_file(file).unwrap();
    }
    let after_loss = now();
    announce_and_file("21.0.0.0/8");
    eventually("a new table", || {
        (folder.files("tables").len() > 1).then_some(())
    });
    let history = daemon.json(&format!("/bgp/ipv4/history?from={after_loss}&format=json"));
    assert_contains(&history["gaps"].to_string(), "until the next whole one");
    let error = eventually("the error", || {
        daemon.json("/archive")["recording"]["lastError"]
            .as_str()
            .map(String::from)
    });
    assert_contains(&error, "the first changes/default/");

    // No twin is left to tell an engine that the lost time is covered.
    daemon.stop();
    assert_eq!(
        folder.files("events").len(),
        folder.files("tables").len() + folder.files("changes").len()
    );
}
