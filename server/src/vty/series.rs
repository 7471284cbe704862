//! Lookups that arrive together and differ only in their prefix. They share one parse and one snapshot.

use std::time::Instant;

use query::{Answer, CHUNK_BYTES, Request, Series};
use rib::{Prefix, WARM_BATCH};

use super::ending::end_reply;
use crate::clock::now;
use crate::command::{self, Command, Failure, Status};
use crate::daemon::Daemon;

/// So many take well under a millisecond.
const MOST_LOOKUPS: usize = 4 * WARM_BATCH;

/// A command with a gap where its prefix or address was.
struct Template<'a> {
    head: &'a [u8],
    tail: &'a [u8],
    first: Prefix,
    has_length: bool,
}

/// A word that the grammar takes as a prefix or an address, and whether it has a length.
fn target_in(word: &[u8]) -> Option<(Prefix, bool)> {
    Some((Prefix::from_ascii(word).ok()?, word.contains(&b'/')))
}

impl<'a> Template<'a> {
    /// Only keywords follow the target of a lookup, so it is the last word that can be one.
    fn of(line: &'a [u8]) -> Option<Template<'a>> {
        let mut end = line.len();
        for word in line.rsplit(|&byte| byte == b' ') {
            let start = end - word.len();
            if let Some((first, has_length)) = target_in(word) {
                return Some(Template {
                    head: &line[..start],
                    tail: &line[end..],
                    first,
                    has_length,
                });
            }
            end = start.saturating_sub(1);
        }
        None
    }

    fn target_of(&self, line: &[u8]) -> Option<Prefix> {
        let (prefix, has_length) =
            target_in(line.strip_prefix(self.head)?.strip_suffix(self.tail)?)?;
        (prefix.afi() == self.first.afi() && has_length == self.has_length).then_some(prefix)
    }
}

/// Commands at the start of some input that may be a series.
pub struct Candidates<'a> {
    first_line: &'a str,
    targets: Vec<Prefix>,
    /// Where each command ends in the input.
    ends: Vec<usize>,
}

impl<'a> Candidates<'a> {
    /// `None` unless there are two or more, each shorter than `too_long`.
    pub fn find(input: &'a [u8], too_long: usize) -> Option<Candidates<'a>> {
        let first_end = memchr::memchr(0, input).filter(|end| end + 1 < input.len())?;
        let first_line = str::from_utf8(&input[..first_end])
            .ok()
            .filter(|line| !line.contains('|'))?;
        let template = Template::of(first_line.as_bytes())?;
        let (mut targets, mut ends, mut start) = (Vec::new(), Vec::new(), 0);
        for end in memchr::memchr_iter(0, input).take(MOST_LOOKUPS) {
            let Some(target) = template
                .target_of(&input[start..end])
                .filter(|_| end - start < too_long)
            else {
                break;
            };
            start = end + 1;
            targets.push(target);
            ends.push(start);
        }
        (targets.len() > 1).then_some(Candidates {
            first_line,
            targets,
            ends,
        })
    }

    fn begin(&self, daemon: &Daemon) -> Option<(Box<Request>, Box<dyn Series>)> {
        let Ok(Command::Ask(request)) = command::parse(self.first_line) else {
            return None;
        };
        let (_, asked) = request.selection.query.prefixes.as_ref()?;
        let snapshots = daemon
            .snapshots(&request)
            .ok()
            .filter(|_| asked[..] == self.targets[..1])?;
        let series = render::respond_in_series(&request, snapshots, now())?;
        Some((request, series))
    }

    /// Appends the whole replies to the first of them, until `output` is due to be sent. Returns the length of those.
    pub fn answer(&self, daemon: &Daemon, output: &mut Vec<u8>) -> usize {
        let (started, waiting) = (Instant::now(), output.len());
        let statuses = self.write_replies(daemon, output);
        let Some(last) = statuses.len().checked_sub(1) else {
            return 0;
        };
        let bytes = (output.len() - waiting) as u64;
        daemon.counters.note_requests(
            "vty",
            statuses.into_iter().map(u16::from),
            bytes,
            started.elapsed(),
        );
        self.ends[last]
    }

    /// Returns the status of each.
    fn write_replies(&self, daemon: &Daemon, output: &mut Vec<u8>) -> Vec<u8> {
        let mut statuses = Vec::with_capacity(self.targets.len());
        let Some((request, mut series)) = self.begin(daemon) else {
            return statuses;
        };
        for targets in self.targets.chunks(WARM_BATCH) {
            series.warm(targets);
            for &target in targets {
                let outcome = match series.answer(target, output) {
                    Answer::Written => Ok(()),
                    Answer::Refused(refusal) => command::as_frr_refuses(refusal, &request)
                        .and_then(|mut reply| reply.fill(output).map(drop).map_err(Failure::cut)),
                    Answer::Declined => return statuses,
                };
                statuses.push(end_reply(output, outcome.map(|()| Status::Success as u8)));
                if output.len() >= CHUNK_BYTES {
                    return statuses;
                }
            }
        }
        statuses
    }
}
