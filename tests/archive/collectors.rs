//! Made-up collectors, whose files are imported in any order, with some missing, and by imports that are cut short.
//!
//! The table at one time plus the history must be the table at any later time, or a gap must be told.

use std::collections::BTreeMap;
use std::path::PathBuf;

use fastrand::Rng;
use rib::Time;
use tempfile::NamedTempFile;

use super::{Folder, brief, is_sure, rows_in};
use crate::support::bgp::withdraw;
use crate::support::daemon::Daemon;
use crate::support::file_with;
use crate::support::wire::*;

const FILE_SECONDS: u32 = 300;
const FILES: u32 = 6;
const PREFIXES: u32 = 12;

/// By the number of its prefix and its peer, the origin of each path.
type Paths = BTreeMap<(u32, u16), u32>;

/// Dumps and updates spell the same attributes differently.
fn attributes(origin: u32, is_of_dump: bool) -> Vec<u8> {
    let mut parts = [basic(&[64_501, origin]), attr(0xc0, 8, &words(&[origin]))];
    if is_of_dump {
        parts.reverse();
    }
    parts.concat()
}

struct Collector {
    /// Its table after each second.
    tables: Vec<Paths>,
    files: Vec<(NamedTempFile, String)>,
}

impl Collector {
    /// A dump takes a second for each prefix. One that `loses_updates` does not write all of them down.
    fn new(rng: &mut Rng, loses_updates: bool) -> Collector {
        let mut paths = Paths::new();
        let mut tables = Vec::new();
        let mut files = Vec::new();
        for start in (0..FILES).map(|number| number * FILE_SECONDS) {
            let mut dump = stamped(start, peer_index(&[64_501, 64_501]));
            let mut updates = Vec::new();
            for second in start..start + FILE_SECONDS {
                let is_busy = second - start <= PREFIXES || second % 10 == 0;
                for _ in 0..usize::from(is_busy && second > 20) {
                    let key @ (number, peer) = (rng.u32(..PREFIXES), rng.u16(..2));
                    let prefix = nth_prefix(number);
                    let origin = (rng.u8(..3) > 0).then(|| rng.u32(1..4));
                    let message = origin.map_or_else(
                        || withdraw(&prefix),
                        |origin| update(&[], &attributes(origin, false), &nlri(&prefix)),
                    );
                    paths.remove(&key);
                    paths.extend(origin.map(|origin| (key, origin)));
                    if !loses_updates || rng.u8(..4) > 0 {
                        updates.extend(stamped(second, bgp4mp(4, peer.into(), &message)));
                    }
                }
                let number = second - start;
                if number < PREFIXES {
                    let entries = paths
                        .range((number, 0)..(number, 2))
                        .map(|(&(_, peer), &origin)| (peer, attributes(origin, true)));
                    dump.extend(stamped(
                        second,
                        rib(&nth_prefix(number), &Vec::from_iter(entries)),
                    ));
                }
                tables.push(paths.clone());
            }
            files.extend((start % (2 * FILE_SECONDS) == 0).then(|| file_with(&dump)));
            files.push(file_with(&updates));
        }
        Collector { tables, files }
    }

    /// What `paths_at` should give.
    fn truth(&self, second: u32) -> BTreeMap<String, String> {
        let spelled = |(&(number, peer), origin): (&(u32, u16), &u32)| {
            (
                format!("{} 192.0.2.{}", nth_prefix(number), peer + 1),
                origin.to_string(),
            )
        };
        self.tables[second as usize].iter().map(spelled).collect()
    }

    fn names(&self) -> Vec<&str> {
        self.files.iter().map(|(_, name)| name.as_str()).collect()
    }
}

fn time(seconds: u32) -> Time {
    Time::of_seconds(TIME + seconds)
}

/// By prefix and peer, the origin of each path at a time.
fn paths_at(daemon: &Daemon, time: Time) -> BTreeMap<String, String> {
    let lines = brief(
        daemon,
        &format!("/bgp/ipv4?at={time}&format=ndjson"),
        &["prefix", "peer", "originAs"],
    );
    lines
        .iter()
        .filter_map(|line| line.rsplit_once(' '))
        .map(|(key, origin)| (key.into(), origin.into()))
        .collect()
}

/// Returns whether the history had no gap.
fn check_history(daemon: &Daemon, [from, until]: [Time; 2]) -> bool {
    let path = format!("/bgp/ipv4/history?from={}&until={until}", from + Time::TICK);
    if daemon.json(&format!("{path}&format=json"))["gaps"] != serde_json::json!([]) {
        return false;
    }
    let mut paths = paths_at(daemon, from);
    for line in brief(daemon, &path, &["op", "prefix", "peer", "originAs"]) {
        let (op, rest) = line.split_once(' ').unwrap();
        let (key, origin) = rest.rsplit_once(' ').unwrap();
        match op {
            "announce" => assert_ne!(
                paths.insert(key.into(), origin.into()).as_deref(),
                Some(origin),
                "{line}"
            ),
            _ => assert_eq!(paths.remove(key).as_deref(), Some(origin), "{line}"),
        }
    }
    assert_eq!(paths, paths_at(daemon, until), "{path}");
    true
}

#[test]
fn a_table_and_the_history_make_any_later_table_or_a_gap_is_told() {
    let mut whole_histories = 0;
    let mut sure_tables = 0;
    for seed in 0..std::env::var("RIBSTREAM_TEST_SEEDS").map_or(12, |count| count.parse().unwrap())
    {
        let rng = &mut Rng::with_seed(seed);
        let loses_updates = seed % 2 == 0;
        let collector = Collector::new(rng, loses_updates);
        let folder = Folder::new();
        let mut names = collector.names();
        if seed % 3 == 0 {
            rng.shuffle(&mut names[1..]);
        }
        let (sent, kept) = names.split_at(names.len() - seed as usize % 3);
        for turn in sent
            .chunks(rng.usize(1..=names.len()))
            .chain(kept.chunks(1).skip(1))
        {
            let ended = folder.run("import", turn);
            assert!(
                ended.code == 0 || ended.stderr.contains("left out"),
                "seed {seed}: {ended:?}"
            );
        }
        let daemon = Daemon::start(&["--archive", folder.path()]);
        for _ in 0..40 {
            let mut seconds = [(); 2].map(|()| {
                if rng.bool() {
                    rng.u32(..FILES * FILE_SECONDS)
                } else {
                    600 * rng.u32(..3) + rng.u32(..14)
                }
            });
            seconds.sort_unstable();
            if seconds[0] < seconds[1]
                && daemon
                    .get(&format!("/bgp/ipv4/history?from={}", time(seconds[0] + 1)))
                    .0
                    == 200
            {
                whole_histories += u32::from(check_history(&daemon, seconds.map(time)));
            }
            if !loses_updates && is_sure(&daemon, time(seconds[0])) {
                let truth = collector.truth(seconds[0]);
                assert_eq!(
                    paths_at(&daemon, time(seconds[0])),
                    truth,
                    "seed {seed} at {}",
                    seconds[0]
                );
                sure_tables += 1;
            }
        }
    }
    assert!(
        whole_histories > 100 && sure_tables > 50,
        "{whole_histories} {sure_tables}"
    );
}

#[test]
fn files_that_came_in_any_order_are_joined_up_by_importing_all_again() {
    let mut warnings = 0;
    for seed in 0..std::env::var("RIBSTREAM_TEST_SEEDS").map_or(16, |count| count.parse().unwrap())
    {
        let rng = &mut Rng::with_seed(seed);
        let collector = Collector::new(rng, false);
        let folder = Folder::new();
        let mut names = collector.names();
        rng.shuffle(&mut names);
        for turn in names[seed as usize % 2..].chunks(rng.usize(1..=3)) {
            let ended = folder.run("import", turn);
            assert!(
                ended.code == 0 || ended.stderr.contains("left out"),
                "seed {seed}: {ended:?}"
            );
            warnings += u32::from(ended.stderr.contains("import their files again"));
        }
        let ended = folder.run("import", &names);
        assert_eq!((ended.code, ended.stderr.as_str()), (0, ""), "seed {seed}");
        let files = folder.files("changes");
        folder.ask("import", &names);
        assert_eq!(folder.files("changes"), files, "seed {seed}");

        let daemon = Daemon::start(&["--archive", folder.path()]);
        // A dump that came without its updates stays unsettled for its first seconds.
        for second in (25..FILES * FILE_SECONDS).step_by(50) {
            assert!(is_sure(&daemon, time(second)), "seed {seed} at {second}");
            assert_eq!(
                paths_at(&daemon, time(second)),
                collector.truth(second),
                "seed {seed} at {second}"
            );
        }
        assert!(
            check_history(&daemon, [25, FILES * FILE_SECONDS - 20].map(time)),
            "seed {seed}"
        );
    }
    assert!(warnings > 0);
}

#[test]
fn a_short_copy_is_refused_before_the_updates_of_the_whole_one_are_removed() {
    let collector = Collector::new(&mut Rng::with_seed(1), false);
    let [dump, first, second, ..] = collector.names()[..] else {
        panic!("it has a dump and two files of updates");
    };
    let whole = std::fs::read(first).unwrap();
    let first_record = 12 + u32::from_be_bytes(whole[8..12].try_into().unwrap()) as usize;
    let whole_dump = std::fs::read(dump).unwrap();
    let (_file, short_dump) = file_with(&whole_dump[..whole_dump.len() - 5]);
    for earlier in [vec![first, second], vec![&short_dump, first, second]] {
        let folder = Folder::new();
        folder.run("import", &earlier);
        let files = folder.files("changes");
        for length in [first_record, whole.len() - 5] {
            let (_file, short) = file_with(&whole[..length]);
            let ended = folder.run("import", &[dump, &short, second]);
            assert_eq!(ended.code, 1, "{ended:?}");
            let cause = format!("{short} is cut short");
            assert!(ended.stderr.contains(&cause), "{ended:?}");
            assert_eq!(folder.files("changes"), files);
        }
        folder.ask("import", &[dump, first, second]);
        let daemon = Daemon::start(&["--archive", folder.path()]);
        assert!(is_sure(&daemon, time(295)));
        assert_eq!(paths_at(&daemon, time(295)), collector.truth(295));
    }
}

/// All that an archive has, but for the names of its runs.
fn contents(folder: &Folder) -> Vec<String> {
    let times = |file: PathBuf| {
        file.file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .rsplit_once('_')
            .unwrap()
            .0
            .to_owned()
    };
    let of_part = |part| {
        folder
            .files(part)
            .into_iter()
            .map(times)
            .chain(rows_in(folder, part).into_iter().map(|row| row.to_string()))
    };
    of_part("tables").chain(of_part("changes")).collect()
}

#[test]
fn an_import_that_is_cut_short_after_any_file_and_run_again_makes_the_same_archive() {
    for seed in 0..2 {
        let collector = Collector::new(&mut Rng::with_seed(seed), true);
        let names = &collector.names()[..if seed == 0 { 9 } else { 7 }];
        let whole = Folder::new();
        whole.ask("import", names);
        // A seam is written just after the table that follows it.
        let tables = whole.files("tables");
        let changes = whole.files("changes");
        let written = [
            &tables[0],
            &changes[0],
            &tables[1],
            &changes[1],
            &changes[2],
            &tables[2],
            &changes[3],
            &changes[4],
        ];
        for count in 1..=written.len() {
            let folder = Folder::new();
            for file in &written[..count] {
                let copy = folder.0.join(file.strip_prefix(&whole.0).unwrap());
                std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
                std::fs::copy(file, copy).unwrap();
            }
            folder.ask("import", names);
            let [found, expected] = [&folder, &whole].map(contents);
            assert_eq!(
                found
                    .iter()
                    .zip(&expected)
                    .find(|(one, other)| one != other),
                None,
                "seed {seed}, after {count} files"
            );
            assert_eq!(found.len(), expected.len());
        }
    }
}
