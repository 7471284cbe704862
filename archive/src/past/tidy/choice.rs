//! Which files are merged, and which have expired. Lists of files are in order of time.

use rib::Time;

use crate::past::store::Listed;

/// A merge holds a row group of each file.
const MOST_MERGED: usize = 8;
/// So many files that are about as large are merged, while their period lasts.
const LEAST_MERGED: usize = 4;
const MOST_MERGED_BYTES: u64 = 128 << 20;

pub fn bytes(files: &[Listed]) -> u64 {
    files.iter().map(|(_, bytes)| bytes).sum()
}

/// Changes that follow each other, with no whole table between them.
fn stretches(files: &[Listed]) -> impl Iterator<Item = &[Listed]> {
    let follows = |(a, _): &Listed, (b, _): &Listed| {
        !a.is_table() && !b.is_table() && (a.run, a.end()) == (b.run, b.start)
    };
    files.chunk_by(follows).filter(|stretch| stretch.len() > 1)
}

/// In a period that goes on, a change is rewritten each time that its file grows about fourfold. A period that is over becomes one file.
pub fn to_merge(files: &[Listed]) -> Option<&[Listed]> {
    let newest = files.last()?.0;
    stretches(files).find_map(|stretch| {
        let is_over = stretch[stretch.len() - 1].0 != newest;
        let is_worth = |some: &&[Listed]| {
            let largest = some.iter().map(|(_, bytes)| *bytes).max().unwrap_or(0);
            bytes(some) <= MOST_MERGED_BYTES
                && (is_over || some.len() >= LEAST_MERGED && 2 * largest <= bytes(some))
        };
        (2..=MOST_MERGED).rev().find_map(|count| {
            stretch
                .windows(count)
                .filter(is_worth)
                .min_by_key(|some| bytes(some))
        })
    })
}

/// What makes files expire.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Age,
    Size,
}

impl Limit {
    pub fn flag(self) -> &'static str {
        match self {
            Limit::Age => "--archive-max-age",
            Limit::Size => "--archive-max-size",
        }
    }
}

/// How many of the first files are to go, and by which limit. What stays begins with a whole table.
pub fn expired(files: &[Listed], oldest_kept: Time, most_bytes: u64) -> Option<(usize, Limit)> {
    let (mut found, mut start) = (None, 0);
    for next in (1..files.len()).filter(|&at| files[at].0.is_table()) {
        found = match files[next - 1].0.end() {
            end if end < oldest_kept => Some((next, Limit::Age)),
            _ if bytes(&files[start..]) > most_bytes => Some((next, Limit::Size)),
            _ => break,
        };
        start = next;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::past::name::{Content, FileName, RunId};

    #[test]
    fn a_day_of_files_stays_few_and_is_rewritten_seldom() {
        let (run, mut files, mut written) = (RunId::new(false), Vec::<Listed>::new(), 0);
        for minute in 0..1440 {
            files.push((
                FileName {
                    start: Time(minute),
                    content: Content::Changes(Time(minute + 1)),
                    run,
                },
                10_000,
            ));
            while let Some(chosen) = to_merge(&files).map(<[Listed]>::to_vec) {
                let merged = FileName {
                    content: Content::Changes(chosen[chosen.len() - 1].0.end()),
                    ..chosen[0].0
                };
                files.retain(|(name, _)| !merged.supersedes(name));
                files.push((merged, bytes(&chosen)));
                files.sort();
                written += bytes(&chosen);
            }
            assert!(files.len() <= 16, "{}", files.len());
        }
        assert!(written < 8 * bytes(&files), "{}", written / bytes(&files));
    }
}
