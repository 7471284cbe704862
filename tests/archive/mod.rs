//! The past: what is recorded and imported, what is answered from it, and what engines make of its files.

mod bucket;
mod collectors;
mod dumps;
mod engines;
mod faults;
mod import;
mod large;
mod live;
mod model;
mod mutations;
mod pushdown;
mod replies;
mod spoiling;
mod stores;
mod threads;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rib::Time;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::daemon::{Daemon, lines};
use crate::support::{Ended, ribstream};

/// A folder for an archive.
struct Folder(
    PathBuf,
    #[allow(dead_code, reason = "it removes the folder")] Option<TempDir>,
);

impl Folder {
    fn new() -> Folder {
        let temporary = tempfile::tempdir().unwrap();
        Folder(temporary.path().into(), Some(temporary))
    }

    fn path(&self) -> &str {
        self.0.to_str().unwrap()
    }

    /// Those of one of its parts, in order of time.
    fn files(&self, part: &str) -> Vec<PathBuf> {
        let inside = |folder: &Path| {
            Vec::from_iter(
                std::fs::read_dir(folder)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            )
        };
        let mut files: Vec<PathBuf> = inside(&self.0.join(part))
            .iter()
            .flat_map(|name| inside(name))
            .collect();
        files.sort();
        files
    }

    /// Runs a command of ribstream on it.
    fn run(&self, command: &str, args: &[&str]) -> Ended {
        ribstream(&[&[command, "--archive", self.path()], args].concat())
    }

    /// The output of one that must succeed.
    #[track_caller]
    fn ask(&self, command: &str, args: &[&str]) -> String {
        let ended = self.run(command, args);
        assert_eq!(ended.code, 0, "{}", ended.stderr);
        ended.stdout
    }

    fn speaker(&self, args: &[&str]) -> (Daemon, String) {
        Daemon::speaker(&[&["--archive", self.path()], args].concat())
    }
}

fn now() -> Time {
    SystemTime::now().into()
}

/// Some fields of each line of a reply, as text with spaces between them.
#[track_caller]
fn brief(daemon: &Daemon, path: &str, fields: &[&str]) -> Vec<String> {
    let text = |value: Option<&Value>| {
        value.map_or("-".into(), |value| {
            value.as_str().map_or(value.to_string(), Into::into)
        })
    };
    let line = |line: &Value| {
        fields
            .iter()
            .map(|field| text(line.pointer(&format!("/{field}"))))
            .collect::<Vec<_>>()
            .join(" ")
    };
    lines(&mut daemon.request(path)).iter().map(line).collect()
}

/// The IPv4 paths at a time, and the state and the reason that come with them.
#[track_caller]
fn table_at(daemon: &Daemon, time: Time) -> (Vec<String>, String) {
    let document = daemon.json(&format!("/bgp/ipv4?at={time}"));
    let status = format!(
        "{}: {}",
        document["viewState"].as_str().unwrap(),
        document["viewStateReason"].as_str().unwrap()
    );
    (
        brief(
            daemon,
            &format!("/bgp/ipv4?at={time}&format=ndjson"),
            &["prefix", "asPath"],
        ),
        status,
    )
}

/// Whether a reply about a time has no doubt that the archive has caused.
fn is_sure(daemon: &Daemon, time: Time) -> bool {
    let (_, status) = table_at(daemon, time);
    status.starts_with("synced") && !status.contains("being written")
}

/// The rows of a Parquet file as Apache's library reads them, spelled as in NDJSON. A time is its microseconds.
fn parquet_rows(bytes: Vec<u8>) -> Vec<Value> {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::Field;

    fn json(field: &Field) -> Value {
        match field {
            Field::Null => Value::Null,
            Field::Bool(flag) => (*flag).into(),
            Field::Long(number) | Field::TimestampMicros(number) => (*number).into(),
            Field::Str(text) => text.as_str().into(),
            Field::Bytes(bytes) => bytes.data().into(),
            Field::ListInternal(list) => list.elements().iter().map(json).collect(),
            other => panic!("{other}"),
        }
    }
    let reader = SerializedFileReader::new(bytes::Bytes::from(bytes)).unwrap();
    let object = |row: parquet::record::Row| {
        row.get_column_iter()
            .map(|(name, field)| (name.clone(), json(field)))
            .collect()
    };
    reader
        .get_row_iter(None)
        .unwrap()
        .map(|row| object(row.unwrap()))
        .collect()
}

/// Those of all files of a part of an archive.
fn rows_in(folder: &Folder, part: &str) -> Vec<Value> {
    folder
        .files(part)
        .iter()
        .flat_map(|file| parquet_rows(std::fs::read(file).unwrap()))
        .collect()
}
