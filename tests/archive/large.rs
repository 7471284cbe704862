//! Events of any size cost the archive a bounded amount of memory, and no gap.

use std::sync::Arc;
use std::time::Duration;

use archive::past::{Archive, Clock, Identity, Location, Recording, Rules};
use query::{Families, PeerChoice, Request, Subject};
use rib::{Admission, Batch, Destination, Family, PathKey, Reach, Rib, Sink, ViewId};

use super::{Folder, brief, now, table_at};
use crate::support::bgp::{Link, announce, end_of_rib};
use crate::support::daemon::Daemon;
use crate::support::eventually;
use crate::support::wire::{attr, basic, nth_prefix, words};

const MOST_MEGABYTES: u64 = 128;

fn megabytes(daemon: &Daemon, field: &str) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", daemon.process.0.id())).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .unwrap();
    line.trim_matches(|letter: char| !letter.is_ascii_digit())
        .parse::<u64>()
        .unwrap()
        * 1024
        / 1_000_000
}

fn wait_until_filed(daemon: &Daemon, folder: &Folder) {
    daemon.wait_until_idle();
    let is_small = |log: &std::path::PathBuf| log.metadata().is_ok_and(|log| log.len() < 100_000);
    eventually("the logs to be filed", || {
        folder.files("log").iter().all(is_small).then_some(())
    });
}

fn table(prefixes: u32) -> Vec<Vec<u8>> {
    let some = |first: u32| {
        announce(
            &Vec::from_iter((first..first + 500).map(nth_prefix)).join(" "),
            &[first + 1],
        )
    };
    (0..prefixes)
        .step_by(500)
        .map(some)
        .chain([end_of_rib()])
        .collect()
}

#[test]
fn peers_that_go_down_together_cost_little_memory_and_no_gap() {
    const PREFIXES: u32 = 500_000;
    let folder = Folder::new();
    let (daemon, address) = folder.speaker(&["--archive-file-interval", "1s"]);
    let messages = table(PREFIXES);
    let mut peers = [2, 3, 4]
        .map(|number| Link::session(&address, &format!("127.0.0.{number}"), 64_500 + number));
    peers.iter_mut().for_each(|peer| peer.send(&messages));
    daemon.wait_for_paths(3 * u64::from(PREFIXES));
    wait_until_filed(&daemon, &folder);
    let time = now();

    let before = megabytes(&daemon, "VmRSS");
    std::fs::write(format!("/proc/{}/clear_refs", daemon.process.0.id()), "5").unwrap();
    drop(peers);
    daemon.wait_for_paths(0);
    eventually("the withdrawals", || {
        (daemon.metric("archive_changes_total") == f64::from(6 * PREFIXES)).then_some(())
    });
    wait_until_filed(&daemon, &folder);
    assert!(megabytes(&daemon, "VmHWM") < before + MOST_MEGABYTES);
    assert_eq!(daemon.metric("archive_gaps_total"), 0.0);
    assert_eq!(
        daemon.json(&format!("/bgp/ipv4?at={time}&count=true&origin-as=1"))["paths"],
        1500
    );
    assert_eq!(
        daemon.json("/bgp/ipv4?at=now&count=true&origin-as=!7")["paths"],
        0
    );
}

/// A log of format 1, in which each of some prefixes is withdrawn four times within one microsecond, before its only mark.
fn giant_log(prefixes: u32, time: u64) -> Vec<u8> {
    let frame =
        |bytes: Vec<u8>| [words(&[bytes.len() as u32, crc32fast::hash(&bytes)]), bytes].concat();
    let source = [
        &[9][..],
        &words(&[0, 64_501]),
        &[0, 0, 0, 4, 192, 0, 2, 1, 0, 7],
        b"default",
        &words(&[65_000]),
    ]
    .concat();
    let mut log = [&b"RIBCHLOG"[..], &words(&[1])].concat();
    for first in (0..4 * prefixes).step_by(10_000) {
        let mut block = [&[1][..], &time.to_be_bytes(), &source].concat();
        for number in first..first + 10_000 {
            block.extend([5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 24]);
            block.extend(&(0x14_0000 + number % prefixes).to_be_bytes()[1..]);
        }
        log.extend(frame(block));
    }
    log.extend(frame([&[0][..], &(time + 1).to_be_bytes()].concat()));
    log
}

#[test]
fn a_log_of_any_size_is_recovered_in_little_memory() {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::RowAccessor;
    let folder = Folder::new();
    std::fs::create_dir_all(folder.0.join("log/default")).unwrap();
    std::fs::write(
        folder
            .0
            .join("log/default/20200101T000000.000000Z_00000001.log"),
        giant_log(700_000, 1_577_836_800_000_000),
    )
    .unwrap();
    let (mut daemon, _) = folder.speaker(&["--archive-max-age", "36500d"]);
    wait_until_filed(&daemon, &folder);
    assert!(megabytes(&daemon, "VmHWM") < MOST_MEGABYTES + 32);
    daemon.stop();

    let reader =
        SerializedFileReader::new(std::fs::File::open(&folder.files("changes")[0]).unwrap())
            .unwrap();
    assert_eq!(reader.metadata().file_metadata().num_rows(), 2_800_000);
    let sequence = Vec::from_iter(
        reader
            .get_row_iter(None)
            .unwrap()
            .take(4)
            .map(|row| row.unwrap().get_long(1).unwrap()),
    );
    assert!(sequence.is_sorted_by(|a, b| a < b), "{sequence:?}");
}

#[test]
fn a_lookup_and_a_summary_are_right_while_a_long_backlog_waits() {
    const PREFIXES: u32 = 400_000;
    let folder = Folder::new();
    let archive = Arc::new(
        Archive::claim(
            &Location::Folder(folder.path().into()),
            &Identity::default(),
        )
        .unwrap(),
    );
    let hour = Duration::from_secs(3600);
    let rules = Rules {
        max_age: hour,
        max_bytes: u64::MAX,
        max_backlog: u64::MAX,
        file_interval: hour,
        table_interval: hour,
        grace_time: hour,
    };
    let rib = Rib::default();
    let (recording, mut workers) =
        Recording::start(archive.clone(), rib.clone(), rules, Clock::default()).unwrap();
    workers.filer.step();
    let peer = rib
        .add_peer(
            ViewId::DEFAULT,
            "192.0.2.1".parse().unwrap(),
            Admission::New,
        )
        .unwrap();
    let key = |number| PathKey {
        prefix: Destination::parse(Family::Ipv4, &nth_prefix(number)).unwrap(),
        peer,
        path_id: 0,
    };
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut batch = Batch::default();
        for _ in 0..500 {
            let set = batch
                .add_set(&[basic(&[rng.u32(1..)]), attr(0xc0, 8, &words(&[1; 50]))].concat())
                .unwrap();
            batch.announce(ViewId::DEFAULT, key(rng.u32(..PREFIXES)), set, 1);
        }
        batch.withdraw(ViewId::DEFAULT, key(rng.u32(..PREFIXES)));
        rib.apply(&batch);
        workers.logger.step();
    }
    let time = recording.now().unwrap();
    recording.stop();
    workers.logger.step();
    let logged: u64 = folder
        .files("log")
        .iter()
        .map(|log| log.metadata().unwrap().len())
        .sum();
    assert!(
        (32 << 20..64 << 20).contains(&logged),
        "the backlog is not compressed: {logged}"
    );

    let check = |request: &Request| {
        let past = archive
            .snapshots(request, time, Default::default())
            .unwrap();
        let live = request.snapshots(&rib).unwrap();
        let totals = |snapshots: &rib::Snapshots| {
            (
                snapshots.get(0).paths(),
                snapshots.get(0).table(Family::Ipv4).prefixes(),
            )
        };
        assert_eq!(totals(&past), totals(&live));
        let [past, live] = [past, live].map(|snapshots| {
            query::to_vec(render::respond(request, snapshots, 0).unwrap()).unwrap()
        });
        assert!(past == live || !request.walks());
        past.len()
    };
    check(&Request::new(
        Families::Bare(Family::Ipv4),
        Subject::Summary(PeerChoice::default()),
    ));
    let mut found = 0;
    for _ in 0..20 {
        let mut request = Request::from(query::Selection::new(Families::Bare(Family::Ipv4)));
        request.selection.query.prefixes =
            Some((Reach::Longest, vec![key(rng.u32(..PREFIXES)).prefix.ip()]));
        found += check(&request).min(1);
    }
    assert!(found > 5);
}

#[test]
fn a_warm_restart_without_a_routing_change_adds_nothing_to_the_history() {
    let folder = Folder::new();
    let state = tempfile::tempdir().unwrap();
    let flags = ["--state-dir", state.path().to_str().unwrap()];
    let (mut daemon, address) = folder.speaker(&flags);
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[announce("20.0.0.0/8 21.0.0.0/8", &[1]), end_of_rib()]);
    daemon.wait_until_synced();
    daemon.stop();

    let (mut daemon, address) = folder.speaker(&flags);
    let stale = |at: &str| {
        brief(
            &daemon,
            &format!("/bgp/ipv4?format=ndjson&fields=stale{at}"),
            &["stale"],
        )
    };
    let mut peer = Link::session(&address, "127.0.0.2", 64_501);
    peer.send(&[announce("20.0.0.0/8", &[1])]);
    eventually("the fresh path", || {
        (stale("") == ["false", "true"]).then_some(())
    });
    let halfway = now();
    peer.send(&[announce("21.0.0.0/8", &[1]), end_of_rib()]);
    daemon.wait_until_synced();
    assert_eq!(stale(&format!("&at={halfway}")), ["false", "true"]);
    assert_eq!(stale("&at=now"), ["false", "false"]);
    assert_eq!(table_at(&daemon, now()).0.len(), 2);
    assert_eq!(daemon.json("/bgp/ipv4/history?count=true")["changes"], 2);
    daemon.stop();
    assert_eq!(super::rows_in(&folder, "changes").len(), 2);
}
