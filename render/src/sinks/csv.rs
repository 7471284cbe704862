//! Rows of RFC 4180, under a heading.

use query::cells::{Field, Syntax};
use query::reply::written;
use query::text::{push_decimal, push_joined};
use query::{Progress, Reply, ReplyError};

pub(crate) struct Csv;

impl Syntax for Csv {
    const START: &str = "";
    const SEPARATOR: &str = ",";
    const HAS_KEYS: bool = false;
    const NULL: &str = "";

    #[inline(always)]
    fn end(out: &mut Vec<u8>, start: usize) {
        // Readers of CSV skip an empty line, and so would lose a row.
        if out.len() == start {
            out.extend_from_slice(b"\"\"");
        }
        out.extend_from_slice(b"\r\n");
    }

    #[inline(always)]
    fn plain(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        write(out);
        if out[start..].contains(&b',') {
            out.insert(start, b'"');
            out.push(b'"');
        }
    }

    fn foreign(out: &mut Vec<u8>, text: &str) {
        Csv::raw(out, text.as_bytes());
    }

    fn raw(out: &mut Vec<u8>, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        // An apostrophe keeps a spreadsheet from running it.
        let is_formula = text.starts_with(['\t', '\r', '\n'])
            || text.trim_start().starts_with(['=', '+', '-', '@']);
        let guard = if is_formula { "'" } else { "" };
        // Some spreadsheets split at a semicolon or a tab.
        let quote = if text.contains([',', '"', '\r', '\n', ';', '\t']) {
            "\""
        } else {
            ""
        };
        out.extend_from_slice(quote.as_bytes());
        out.extend_from_slice(guard.as_bytes());
        for &byte in bytes {
            out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
        }
        out.extend_from_slice(quote.as_bytes());
    }

    #[inline(always)]
    fn list<T>(out: &mut Vec<u8>, items: impl Iterator<Item = T>, push: impl Fn(&mut Vec<u8>, T)) {
        Csv::plain(out, |out| push_joined(out, items, b' ', push));
    }

    fn numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u32>) {
        push_joined(out, numbers, b' ', push_decimal);
    }
}

/// The heading waits for the first row, since a reply that has sent nothing can still be refused.
struct Headed {
    /// `None` once it is sent.
    heading: Option<Vec<u8>>,
    rows: Box<dyn Reply>,
}

impl Reply for Headed {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let start = out.len();
        let progress = self.rows.fill(out)?;
        if let Some(heading) = self
            .heading
            .take_if(|_| out.len() > start || progress == Progress::Done)
        {
            out.splice(start..start, heading);
        }
        Ok(progress)
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        if self.heading.is_some() {
            None
        } else {
            self.rows.split(bytes)
        }
    }
}

pub(super) fn with_heading(fields: &[Field], rows: Box<dyn Reply>) -> Box<dyn Reply> {
    let heading = written(|out| {
        push_joined(out, fields, b',', |out, field| {
            Csv::raw(out, &field.heading)
        });
        Csv::end(out, 0);
    });
    Box::new(Headed {
        heading: Some(heading),
        rows,
    })
}
