//! `| include`: passes on the lines of a reply that match a pattern.

use query::reply::{Progress, Reply, ReplyError};
use regex::bytes::Regex;

/// Keeps only the lines of `reply` in which `pattern` is found.
pub fn include(reply: Box<dyn Reply>, pattern: Regex) -> Box<dyn Reply> {
    Box::new(Include {
        inner: reply,
        pattern,
        pending: Vec::new(),
    })
}

struct Include {
    inner: Box<dyn Reply>,
    pattern: Regex,
    /// The start of a line whose end is still to come.
    pending: Vec<u8>,
}

impl Reply for Include {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let start = out.len();
        let progress = self.inner.fill(out).inspect_err(|_| out.truncate(start))?;
        self.pending.extend_from_slice(&out[start..]);
        out.truncate(start);
        let whole = match progress {
            Progress::Done => self.pending.len(),
            Progress::More => self
                .pending
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |at| at + 1),
        };
        for line in self.pending[..whole].split_inclusive(|&byte| byte == b'\n') {
            if self
                .pattern
                .is_match(line.strip_suffix(b"\n").unwrap_or(line))
            {
                out.extend_from_slice(line);
            }
        }
        self.pending.drain(..whole);
        Ok(progress)
    }
}
