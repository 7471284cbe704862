//! `| include`: passes on the lines of a reply that match a pattern.

use std::sync::Arc;

use memchr::{memchr, memrchr};
use query::reply::{Progress, Reply, ReplyError};
use regex::bytes::Regex;

/// Keeps only the lines of `reply` in which `pattern` is found. In it, `^` and `$` must match at each line.
pub fn include(reply: Box<dyn Reply>, pattern: Regex) -> Box<dyn Reply> {
    Box::new(Include {
        inner: reply,
        pattern: Arc::new(pattern),
        pending: Vec::new(),
    })
}

struct Include {
    inner: Box<dyn Reply>,
    pattern: Arc<Regex>,
    /// The start of a line whose end is still to come.
    pending: Vec<u8>,
}

/// Moves the matching lines to the front, and returns their length. One search passes over many lines.
fn keep_matching(lines: &mut [u8], pattern: &Regex) -> usize {
    let mut kept = 0;
    let mut searched = 0;
    // No line before that in which the first match ends can have one.
    while let Some(found) = pattern
        .shortest_match(&lines[searched..])
        .map(|end| searched + end)
    {
        let start =
            memrchr(b'\n', &lines[searched..found]).map_or(searched, |at| searched + at + 1);
        if start == lines.len() {
            break;
        }
        let end = memchr(b'\n', &lines[found..]).map_or(lines.len(), |at| found + at);
        searched = lines.len().min(end + 1);
        // The match may have begun in an earlier line.
        if pattern.is_match(&lines[start..end]) {
            lines.copy_within(start..searched, kept);
            kept += searched - start;
        }
    }
    kept
}

impl Reply for Include {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let start = out.len();
        let progress = self.inner.fill(out).inspect_err(|_| out.truncate(start))?;
        let whole = match progress {
            Progress::Done => Some(out.len()),
            Progress::More => memrchr(b'\n', &out[start..]).map(|at| start + at + 1),
        };
        let Some(whole) = whole else {
            self.pending.extend(out.drain(start..));
            return Ok(progress);
        };
        let earlier = std::mem::replace(&mut self.pending, out[whole..].to_vec());
        out.truncate(whole);
        out.splice(start..start, earlier);
        let kept = keep_matching(&mut out[start..], &self.pattern);
        out.truncate(start + kept);
        Ok(progress)
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        let part = self.pending.is_empty().then(|| self.inner.split(bytes))??;
        Some(Box::new(Include {
            inner: part,
            pattern: self.pattern.clone(),
            pending: Vec::new(),
        }))
    }
}
