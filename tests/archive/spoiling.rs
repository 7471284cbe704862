//! Spoils a stored archive behind its checksums, and reads all of it. The fuzzer shares this.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use archive::past::{Archive, Identity, Location};
use query::{Families, Request, Selection, Views, history};
use rib::{Family, Numbers, OfAttrs, Time};

const INDEX_KEY: &[u8] = b"ribstream.index";

fn word(bytes: &[u8], at: usize) -> usize {
    u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()) as usize
}

/// Gives each frame of a log the checksum that it has now.
fn reseal_log(whole: &[u8], spoiled: &mut [u8]) {
    let mut at = 12;
    while at + 8 <= whole.len() {
        let frame = at + 8..whole.len().min(at + 8 + word(whole, at));
        let checksum = crc32fast::hash(&spoiled[frame.clone()]);
        spoiled[at + 4..at + 8].copy_from_slice(&checksum.to_be_bytes());
        at = frame.end;
    }
}

/// The same for each part that the index of a file names, and for the index.
fn reseal_file(whole: &[u8], spoiled: &mut Vec<u8>) {
    let value = whole
        .windows(INDEX_KEY.len())
        .rposition(|window| window == INDEX_KEY)
        .unwrap()
        + INDEX_KEY.len()
        + 2;
    let text = str::from_utf8(&whole[value..value + usize::from(whole[value - 1])]).unwrap();
    let numbers = Vec::from_iter(
        text.split(',')
            .map(|number| number.parse::<usize>().unwrap()),
    );
    let index = numbers[0]..numbers[0] + numbers[1];
    for at in index.start..index.end - 15 {
        let part = word(whole, at + 4)..word(whole, at + 4) + word(whole, at + 8);
        let is_part = whole
            .get(part.clone())
            .is_some_and(|bytes| crc32fast::hash(bytes) as usize == word(whole, at + 12));
        if is_part && word(whole, at) == 0 && !part.is_empty() {
            let checksum = crc32fast::hash(&spoiled[part]);
            spoiled[at + 12..at + 16].copy_from_slice(&checksum.to_be_bytes());
        }
    }
    let text = format!(
        "{},{},{}",
        index.start,
        index.len(),
        crc32fast::hash(&spoiled[index.clone()])
    );
    spoiled.extend([INDEX_KEY, &[0, text.len() as u8], text.as_bytes()].concat());
}

fn files_of(archive: &Path) -> Vec<PathBuf> {
    let in_part = |part: &str| {
        std::fs::read_dir(archive.join(part).join("default"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let mut files = Vec::from_iter(["tables", "changes", "log"].into_iter().flat_map(in_part));
    files.sort();
    files
}

/// Copies an archive. The first byte of `recipe` chooses a file, and each three after it a place there and its new byte.
pub fn spoiled_copy(archive: &Path, recipe: &[u8]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = files_of(archive);
    for (number, file) in files.iter().enumerate() {
        let whole = std::fs::read(file).unwrap();
        let mut bytes = whole.clone();
        if let Some((_, patches)) = recipe
            .split_first()
            .filter(|&(&chosen, _)| usize::from(chosen) % files.len() == number)
        {
            for &[high, low, byte] in patches.as_chunks().0 {
                bytes[usize::from(u16::from_be_bytes([high, low])) % whole.len()] = byte;
            }
            if file.extension().unwrap() == "log" {
                reseal_log(&whole, &mut bytes)
            } else {
                reseal_file(&whole, &mut bytes)
            }
        }
        let copy = folder.path().join(file.strip_prefix(archive).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::write(copy, bytes).unwrap();
    }
    folder
}

fn read_history(archive: &Archive, selection: &Selection) -> Option<Vec<u8>> {
    let changes = Arc::new(
        archive
            .changes(selection, (None, Time::LAST), None, Default::default())
            .ok()?,
    );
    let frame = history::Frame {
        times: changes.times,
        gaps: changes.gaps.clone(),
    };
    let sessions = query::to_vec(render::sinks::write(
        query::Sink::Ndjson,
        changes.sessions(),
    ))
    .ok()?;
    let asked = selection.clone();
    let open = Box::new(move || Box::new(changes.walks(&asked)) as history::ViewHistories);
    let source = history::Source {
        selection,
        order: history::Order::Prefix,
        open,
    };
    let question = history::Question::Lines(
        history::Cells {
            columns: None,
            shows_replaced: true,
        },
        query::Sink::Ndjson,
    );
    Some(
        [
            sessions,
            query::to_vec(render::history::respond(source, &question, frame)).ok()?,
        ]
        .concat(),
    )
}

/// The history, and a list and a count from each run. `None` is one that has failed.
pub fn read_all(folder: &Path) -> Vec<Option<Vec<u8>>> {
    let archive = Archive::open(&Location::Folder(folder.into()), &Identity::default()).unwrap();
    let all = Selection {
        views: Views::All,
        ..Selection::new(Families::Every)
    };
    let mut counted = Request::from(Selection::new(Families::Bare(Family::Ipv4)));
    counted
        .selection
        .query
        .filter
        .of_attrs
        .push(rib::Clause::not(OfAttrs::Origin(Numbers::only(1))));
    counted.question = query::Question::Count;

    let mut replies = vec![read_history(&archive, &all)];
    let first_run = archive.coverage().times.map_or(Time(0), |[first, _]| {
        first + std::time::Duration::from_secs(1)
    });
    for request in [all.into(), counted] {
        for time in [first_run, Time::LAST] {
            let reply = archive
                .snapshots(&request, time, Default::default())
                .ok()
                .and_then(|snapshots| render::respond(&request, snapshots, 0).ok());
            replies.push(reply.and_then(|reply| query::to_vec(reply).ok()));
        }
    }
    replies
}
