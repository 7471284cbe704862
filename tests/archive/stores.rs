//! Object stores that are slow or fail in passing, and files that go while others read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::{Folder, brief, now, table_at};
use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::store::Store;
use crate::support::{assert_contains, eventually};

const LARGE: &str = "tables/one/20200101T000000.000000Z_import-00000001.parquet";

fn start(store: &Store, spool: &Folder, flags: &[&str]) -> Daemon {
    let variables = [
        ("AWS_ENDPOINT_URL", store.endpoint.as_str()),
        ("AWS_ACCESS_KEY_ID", "made-up"),
        ("AWS_SECRET_ACCESS_KEY", "made-up"),
        ("NO_PROXY", "*"),
    ];
    let place = [
        "--archive",
        "s3://past",
        "--archive-name",
        "one",
        "--archive-spool",
        spool.path(),
    ];
    Daemon::start_with_env(
        &variables.map(|(name, value)| (name, String::from(value))),
        &[&place, flags].concat(),
    )
}

/// A daemon whose spool begins with a file of two parts.
fn start_with_large_file(store: &Store, spool: &Folder) -> Daemon {
    let flags = ["--bmp-listen", "0", "--archive-file-interval", "300ms"];
    start(store, spool, &flags).stop();
    let inside = std::fs::read_dir(spool.path())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    std::fs::write(inside.join(LARGE), vec![7; 6 << 20]).unwrap();
    start(store, spool, &flags)
}

fn wait_for_large_file(store: &Store) {
    eventually("the upload", || {
        store.keys().contains(&LARGE.into()).then_some(())
    });
    assert_eq!(store.contents.lock().unwrap().objects[LARGE].len(), 6 << 20);
    eventually("the abort of each upload that has failed", || {
        store
            .contents
            .lock()
            .unwrap()
            .uploads
            .is_empty()
            .then_some(())
    });
}

#[test]
fn a_part_may_take_longer_than_a_small_request() {
    let (arrive, arrived) = std::sync::mpsc::channel();
    let store = Store::start(move |_, target| {
        if target.contains("partNumber=1") {
            std::thread::sleep(Duration::from_secs(32));
            arrive.send(()).unwrap();
        }
        None
    });
    let spool = Folder::new();
    let daemon = start_with_large_file(&store, &spool);
    arrived.recv_timeout(Duration::from_secs(120)).unwrap();
    wait_for_large_file(&store);
    assert_eq!(daemon.metric("archive_errors_total"), 0.0);
}

#[test]
fn an_upload_that_fails_holds_up_no_other_and_is_aborted() {
    let is_failing = Arc::new(AtomicBool::new(true));
    let fails = is_failing.clone();
    let store = Store::start(move |_, target| {
        (target.contains("uploadId") && fails.load(SeqCst)).then_some(403)
    });
    let spool = Folder::new();
    let daemon = start_with_large_file(&store, &spool);
    let tables = || {
        store
            .keys()
            .iter()
            .filter(|key| key.starts_with("tables/"))
            .count()
    };
    eventually("the table of the second run", || {
        (tables() == 2).then_some(())
    });
    assert!(daemon.metric("archive_errors_total") > 0.0);
    assert!(!store.contents.lock().unwrap().uploads.is_empty());
    is_failing.store(false, SeqCst);
    wait_for_large_file(&store);
}

#[test]
fn a_file_that_is_not_found_in_passing_is_not_damaged() {
    let refusals = Arc::new(AtomicUsize::new(0));
    let left = refusals.clone();
    let store = Store::start(move |method, target| {
        let refuses = method == "GET"
            && target.ends_with(".parquet")
            && left
                .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1))
                .is_ok();
        refuses.then_some(404)
    });
    let spool = Folder::new();
    let (_file, path) = crate::support::file_with(&crate::support::wire::dump(3));
    start(&store, &spool, &["--mrt", &path]).stop();
    let reader = start(&store, &spool, &[]);
    refusals.store(2, SeqCst);
    assert_eq!(brief(&reader, "/bgp/ipv4/history", &["op"]).len(), 3);
    refusals.store(1000, SeqCst);
    let (status, body) = reader.get("/bgp/ipv4?at=now");
    assert!(status == 503 && body.contains("ask again"), "{body}");
    refusals.store(0, SeqCst);
    assert_eq!(table_at(&reader, now()).0.len(), 3);
    assert_eq!(reader.metric("archive_damaged_files"), 0.0);
}

#[test]
fn a_second_daemon_reads_while_files_are_merged() {
    let folder = Folder::new();
    let (mut writer, address) = folder.speaker(&["--archive-file-interval", "20ms"]);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[announce("20.0.0.0/8", &[1]), end_of_rib()]);
    writer.wait_until_synced();
    let time = now();
    table_at(&writer, time);
    let first = eventually("a file", || folder.files("changes").first().cloned());
    let reader = Daemon::start(&["--archive", folder.path()]);
    let mut number = 1;
    eventually("merges", || {
        number += 1;
        peer.send(&[announce("21.0.0.0/8", &[number])]);
        let (paths, status) = table_at(&reader, time);
        assert!(
            paths == ["20.0.0.0/8 1"] && status.starts_with("synced"),
            "{status}"
        );
        (writer.metric("archive_files") + 8.0 < folder.files("changes").len() as f64).then_some(())
    });
    assert!(first.exists());
    writer.stop();
    assert!(!first.exists());
    assert_contains(&table_at(&reader, time).1, "synced");
    assert_eq!(reader.metric("archive_damaged_files"), 0.0);
}

#[test]
fn merged_files_go_after_their_grace_and_a_size_that_cuts_the_history_short_is_told() {
    let folder = Folder::new();
    let flags = [
        "--bmp-listen",
        "0",
        "--archive",
        folder.path(),
        "--archive-file-interval",
        "20ms",
    ];
    let mut daemon = Daemon::start(&[&flags[..], &["--archive-grace-time", "200ms"]].concat());
    let first = eventually("a file", || folder.files("changes").first().cloned());
    eventually("its removal", || (!first.exists()).then_some(()));
    assert_eq!(daemon.metric("archive_cut_short"), 0.0);
    daemon.stop();
    let daemon = Daemon::start(&[&flags[..], &["--archive-max-size", "10kB"]].concat());
    eventually("the limit", || {
        (daemon.metric("archive_cut_short") == 1.0).then_some(())
    });
}
