//! The SQL of the docs in the real engines, on an archive that two daemons wrote, against the daemons' own answers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use rib::Time;
use serde_json::{Value, json};

use super::{Folder, now};
use crate::support::bgp::*;
use crate::support::daemon::{Daemon, lines};
use crate::support::wire::{TIME, attr, basic, bgp4mp, nlri, nth_prefix, stamped, update, words};
use crate::support::{assert_contains, eventually, file_with, finish, program, repository, skip};

const NAMES: [&str; 2] = ["east", "west"];

/// Both daemons get updates, lose a peer, and write whole tables meanwhile. Returns the times after each of three rounds.
fn record(folder: &Folder) -> Vec<Time> {
    let (mut rng, mut times) = (fastrand::Rng::with_seed(1), Vec::new());
    let flags = |name| {
        [
            "--archive-name",
            name,
            "--archive-file-interval",
            "100ms",
            "--archive-table-interval",
            "500ms",
        ]
    };
    let mut daemons = NAMES.map(|name| folder.speaker(&flags(name)));
    let mut links = daemons.each_ref().map(|(_, address)| {
        [2, 3].map(|peer| {
            Some(Link::session(
                address,
                &format!("127.0.0.{peer}"),
                64_500 + peer,
            ))
        })
    });
    for round in 0..3 {
        for ((daemon, _), links) in daemons.iter().zip(&mut links) {
            for link in links.iter_mut().flatten() {
                for _ in 0..150 {
                    // An empty path has the local AS as its origin.
                    let path = if rng.u8(..5) == 0 {
                        vec![]
                    } else {
                        vec![64_501, rng.u32(1..4)]
                    };
                    let attrs = [
                        basic(&path),
                        attr(0xc0, 8, &words(&[rng.u32(1..3), 0xffff_ff01])),
                    ]
                    .concat();
                    let prefix = nth_prefix(rng.u32(..15).min(rng.u32(..15)));
                    link.send(&[if rng.u8(..4) == 0 {
                        withdraw(&prefix)
                    } else {
                        update(&[], &attrs, &nlri(&prefix))
                    }]);
                }
                link.send(&[announce(&format!("{}.0.0.0/8", 30 + round), &[9])]);
            }
            let has_paths = |count: usize| {
                daemon.json(&format!(
                    "/bgp/ipv4?prefix={}.0.0.0/8&count=true",
                    30 + round
                ))["paths"]
                    == count
            };
            eventually("the updates", || {
                has_paths(links.iter().flatten().count()).then_some(())
            });
            if round == 1 {
                links[1] = None;
                eventually("the peer to go", || has_paths(1).then_some(()));
            }
        }
        times.push(now());
        let tables = folder.files("tables").len();
        eventually("whole tables", || {
            (round > 0 || folder.files("tables").len() >= tables + 2).then_some(())
        });
    }
    daemons.iter_mut().for_each(|(daemon, _)| daemon.stop());
    times
}

fn sorted(rows: impl IntoIterator<Item = Value>, keys: &[&str]) -> Vec<String> {
    let mut rows: Vec<String> = rows
        .into_iter()
        .map(|row| Value::from_iter(keys.iter().map(|&key| row[key].clone())).to_string())
        .collect();
    rows.sort();
    rows
}

/// The lines that both daemons answer, each with its daemon.
fn answers(readers: &[Daemon; 2], path: &str) -> Vec<Value> {
    let named = |(reader, name): (&Daemon, &str)| {
        let mut lines = lines(&mut reader.request(path));
        lines
            .iter_mut()
            .for_each(|line| line["daemon"] = name.into());
        lines
    };
    readers.iter().zip(NAMES).flat_map(named).collect()
}

fn time_of(line: &Value) -> Time {
    Time((line["time"].as_f64().unwrap() * 1e6).round() as u64)
}

/// The announcements from a time on whose origin is not the last that their peer gave.
fn origin_changes(history: &[Value], from: Time) -> Vec<Value> {
    let (mut last, mut found) = (BTreeMap::new(), Vec::new());
    for line in history.iter().filter(|line| line["op"] == "announce") {
        let former = last.insert(
            json!([line["daemon"], line["prefix"], line["peer"]]).to_string(),
            line["originAs"].clone(),
        );
        if let Some(former) =
            former.filter(|former| *former != line["originAs"] && time_of(line) >= from)
        {
            found.push(line.clone());
            found.last_mut().unwrap()["formerOriginAs"] = former;
            found.last_mut().unwrap()["time"] = format!("{:#}", time_of(line)).into();
        }
    }
    found
}

/// The rows of each shipped query, by its name. The times are `at`, `from` and `until`.
fn run(
    python: &Path,
    engine: &str,
    archive: &str,
    times: [Time; 3],
) -> BTreeMap<String, Vec<Value>> {
    try_to_run(python, engine, archive, times).unwrap_or_else(|error| panic!("{error}"))
}

fn try_to_run(
    python: &Path,
    engine: &str,
    archive: &str,
    times: [Time; 3],
) -> Result<BTreeMap<String, Vec<Value>>, String> {
    let scratch = tempfile::tempdir().unwrap();
    let values = ["at", "from", "until"]
        .into_iter()
        .zip(times)
        .map(|(name, time)| format!("{name}={time}"));
    // Spark may need minutes on a slow machine.
    let mut command = Command::new("timeout");
    command
        .arg("600")
        .arg(python)
        .arg(repository().join("tests/archive/engine.py"))
        .arg(engine)
        .current_dir(scratch.path());
    let ended = command
        .arg(format!("archive={archive}"))
        .args(values)
        .output()
        .unwrap();
    if !ended.status.success() {
        return Err(String::from_utf8_lossy(&ended.stderr).into());
    }
    Ok(serde_json::from_slice(&ended.stdout).unwrap())
}

/// Its routers have rows without a view, and have swapped their numbers in its second run.
fn check_format_1(python: &Path, engine: &str) {
    let late = Time::of_seconds(4_000_000_000);
    let found = run(
        python,
        engine,
        &crate::support::fixture("archive/v1-routers"),
        [late, Time::of_seconds(86_400), late],
    );
    let paths = |view: &str| {
        found["table-at"]
            .iter()
            .filter(|row| row["view"] == view)
            .count()
    };
    assert_eq!(
        [
            paths("r1/post-policy"),
            paths("r2/post-policy"),
            found["table-at"].len()
        ],
        [20, 20, 40]
    );
    assert_eq!(
        sorted(
            found["origin-changes"].clone(),
            &["view", "formerOriginAs", "originAs"]
        ),
        [r#"["r1/post-policy",1,666]"#]
    );
}

/// One collector lacks its dump, and the other a file of changes.
fn check_that_doubts_are_told(python: &Path, engine: &str) {
    let folder = Folder::new();
    let update_at = |second: u32| {
        let record = bgp4mp(4, 0, &announce(&nth_prefix(second), &[1]));
        file_with(&stamped(second, record))
    };
    for name in NAMES {
        for second in 1..=3 {
            folder.ask("import", &["--archive-name", name, &update_at(second).1]);
        }
    }
    for part in ["changes", "events"] {
        let is_of_changes = |file: &PathBuf| {
            file.parent().unwrap().ends_with("west")
                && file
                    .file_name()
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .matches('_')
                    .count()
                    == 2
        };
        std::fs::remove_file(
            folder
                .files(part)
                .into_iter()
                .filter(is_of_changes)
                .nth(1)
                .unwrap(),
        )
        .unwrap();
    }
    let mut found = sorted(
        run(
            python,
            engine,
            folder.path(),
            [Time::of_seconds(TIME + 3); 3],
        )["table-at"]
            .clone(),
        &["daemon", "covered", "viewState"],
    );
    found.dedup();
    assert_eq!(
        found,
        [
            r#"["east",true,"incomplete"]"#,
            r#"["west",false,"incomplete"]"#
        ]
    );
    let too_early = try_to_run(python, engine, folder.path(), [Time::of_seconds(TIME); 3]);
    assert_contains(
        &too_early.unwrap_err(),
        "the archive has no table of that time",
    );
}

/// Each daemon's first changes are spoiled, which only a query that reads them can notice.
fn check_that_older_periods_stay_unread(
    python: &Path,
    engine: &str,
    folder: &Folder,
    time: Time,
    paths: usize,
) {
    for name in NAMES {
        let has_rows = |file: &PathBuf| {
            file.parent().unwrap().ends_with(name)
                && !super::parquet_rows(std::fs::read(file).unwrap()).is_empty()
        };
        let file = folder.files("changes").into_iter().find(has_rows).unwrap();
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[200..1200].fill(0xff);
        std::fs::write(file, bytes).unwrap();
    }
    assert_eq!(
        run(python, engine, folder.path(), [time; 3])["table-at"].len(),
        paths
    );
}

fn agrees(engine: &str, module: &str) {
    let Some(python) = program("python3") else {
        return;
    };
    let finds =
        format!("import importlib.util, sys; sys.exit(not importlib.util.find_spec('{module}'))");
    if finish(Command::new(&python).args(["-c", &finds])).code != 0 {
        return skip(&format!("Python's {module}")).unwrap_or(());
    }
    let folder = Folder::new();
    let from = now();
    let times = record(&folder);
    let found = run(&python, engine, folder.path(), [times[1], from, times[2]]);

    let readers =
        NAMES.map(|name| Daemon::start(&["--archive", folder.path(), "--archive-name", name]));
    let keys = [
        "daemon",
        "prefix",
        "peer",
        "peerAs",
        "pathId",
        "nextHop",
        "asPath",
        "originAs",
        "communities",
    ];
    let table = sorted(
        answers(
            &readers,
            &format!("/bgp/ipv4?at={}&format=ndjson", times[1]),
        ),
        &keys,
    );
    assert!(table.len() > 10 && found["table-at"].iter().all(|row| row["covered"] == true));
    assert_eq!(sorted(found["table-at"].clone(), &keys), table);

    let history = answers(&readers, &format!("/bgp/ipv4/history?until={}", times[2]));
    let mut counts = BTreeMap::<String, u64>::new();
    history.iter().for_each(|line| {
        *counts
            .entry(line["prefix"].as_str().unwrap().into())
            .or_default() += 1
    });
    let counted = counts
        .into_iter()
        .map(|(prefix, changes)| json!({"prefix": prefix, "changes": changes}));
    assert_eq!(
        sorted(found["noisiest"].clone(), &["prefix", "changes"]),
        sorted(counted, &["prefix", "changes"])
    );

    let keys = [
        "time",
        "daemon",
        "prefix",
        "peer",
        "formerOriginAs",
        "originAs",
    ];
    assert!(found["origin-changes"].len() > 100);
    assert_eq!(
        sorted(found["origin-changes"].clone(), &keys),
        sorted(origin_changes(&history, from), &keys)
    );

    check_format_1(&python, engine);
    check_that_doubts_are_told(&python, engine);
    if engine == "clickhouse" {
        check_that_older_periods_stay_unread(&python, engine, &folder, times[1], table.len());
    }
}

#[test]
fn duckdb_agrees() {
    agrees("duckdb", "duckdb");
}

#[test]
fn clickhouse_agrees() {
    agrees("clickhouse", "chdb");
}

#[test]
fn spark_agrees() {
    agrees("spark", "pyspark");
}
