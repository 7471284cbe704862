//! A flat line, and two of its spellings. The third is in `parquet`.

use std::marker::PhantomData;

use columnar::Kind;
use rib::Time;

use super::parquet::Packed;
use crate::json::{Fragment, Json, Plain, Value, push_joined};
use crate::text::{push_decimal, push_first, push_time};

/// The type in Parquet of what a method of [`Line`] writes.
#[rustfmt::skip]
macro_rules! kind_of {
    (number) => { columnar::Kind::Number };
    (flag) => { columnar::Kind::Flag };
    (numbers) => { columnar::Kind::Numbers };
    (list) => { columnar::Kind::Texts };
    ($text:ident) => { columnar::Kind::Text };
}

/// How cells are written. Each ends with a comma, and the last one's is taken back.
pub(crate) trait Syntax: Copy + Send + 'static {
    const START: &str;
    const END: &str;
    /// Whether a cell can be left out.
    const HAS_KEYS: bool;
    const NULL: &str;

    /// Writes text that has no quote, backslash or control character.
    fn plain(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>));
    /// Writes text from a router, a file or a client.
    fn foreign(out: &mut Vec<u8>, text: &str);
    fn list<T>(out: &mut Vec<u8>, items: impl Iterator<Item = T>, push: impl Fn(&mut Vec<u8>, T));
    fn numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u32>);
}

#[derive(Clone, Copy)]
pub(crate) struct Ndjson;

impl Syntax for Ndjson {
    const START: &str = "{";
    const END: &str = "}\n";
    const HAS_KEYS: bool = true;
    const NULL: &str = "null";

    #[inline(always)]
    fn plain(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        Plain(write).write(out);
    }

    fn foreign(out: &mut Vec<u8>, text: &str) {
        text.write(out);
    }

    #[inline(always)]
    fn list<T>(out: &mut Vec<u8>, items: impl Iterator<Item = T>, push: impl Fn(&mut Vec<u8>, T)) {
        let push = &push;
        Json::new(out).array(items.map(|item| Plain(move |out| push(out, item))));
    }

    fn numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u32>) {
        Json::new(out).array(numbers);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Csv;

impl Syntax for Csv {
    const START: &str = "";
    const END: &str = "\r\n";
    const HAS_KEYS: bool = false;
    const NULL: &str = "";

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
        for &byte in text.as_bytes() {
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

/// The first cells of a line.
pub(crate) struct Cells {
    text: [u8; Cells::MOST_BYTES],
    length: usize,
}

impl Cells {
    const MOST_BYTES: usize = 48;
}

/// A line that is being written. It must get at least one cell.
pub(crate) struct Line<'a, S> {
    out: &'a mut Vec<u8>,
    start: usize,
    /// Whether empty cells are left out from here on, where the syntax allows.
    pub is_sparse: bool,
    syntax: PhantomData<S>,
}

impl<'a, S: Syntax> Line<'a, S> {
    #[inline(always)]
    pub fn begin(out: &'a mut Vec<u8>) -> Self {
        let start = out.len();
        out.extend_from_slice(S::START.as_bytes());
        Line {
            out,
            start,
            is_sparse: false,
            syntax: PhantomData,
        }
    }

    #[inline(always)]
    fn cell<T>(
        &mut self,
        Fragment(key): Fragment,
        value: Option<T>,
        write: impl FnOnce(&mut Vec<u8>, T),
    ) {
        if S::HAS_KEYS {
            if value.is_none() && self.is_sparse {
                return;
            }
            self.out.extend_from_slice(&key.as_bytes()[1..]);
        }
        match value {
            Some(value) => write(self.out, value),
            None => self.out.extend_from_slice(S::NULL.as_bytes()),
        }
        self.out.push(b',');
    }

    #[inline(always)]
    pub fn flag(&mut self, key: Fragment, value: Option<bool>) {
        self.number(key, value);
    }

    /// A time, in seconds with a fraction.
    pub fn time(&mut self, key: Fragment, time: Time) {
        self.cell(key, Some(time), push_time);
    }

    /// Cells that belong together: an object where there are keys. Without them, `cells` empty ones stand for none.
    pub fn group<T>(
        &mut self,
        key: Fragment,
        value: Option<T>,
        cells: usize,
        write: impl FnOnce(&mut Self, T),
    ) {
        self.is_sparse = false;
        match value {
            Some(value) if S::HAS_KEYS => {
                self.out.extend_from_slice(&key.0.as_bytes()[1..]);
                self.out.push(b'{');
                write(self, value);
                self.out.pop_if(|last| *last == b',');
                self.out.extend_from_slice(b"},");
            }
            Some(value) => write(self, value),
            None if S::HAS_KEYS => self.word(key, None),
            None => self.pad(cells),
        }
    }

    /// A number or a truth value.
    #[inline(always)]
    pub fn number(&mut self, key: Fragment, value: Option<impl Value>) {
        self.cell(key, value, |out, value| value.write(out));
    }

    #[inline(always)]
    pub fn text<T>(&mut self, key: Fragment, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        self.cell(
            key,
            value,
            #[inline(always)]
            |out, value| {
                S::plain(
                    out,
                    #[inline(always)]
                    |out| push(out, value),
                )
            },
        );
    }

    #[inline(always)]
    pub fn word(&mut self, key: Fragment, word: Option<&'static str>) {
        self.text(key, word, |out, word| {
            out.extend_from_slice(word.as_bytes())
        });
    }

    pub fn foreign(&mut self, key: Fragment, text: Option<&str>) {
        self.cell(key, text, S::foreign);
    }

    /// The same, under a name that is foreign too.
    pub fn foreign_under(&mut self, name: &str, text: Option<&str>) {
        if S::HAS_KEYS {
            S::foreign(self.out, name);
            self.out.push(b':');
        }
        match text {
            Some(text) => S::foreign(self.out, text),
            None => self.out.extend_from_slice(S::NULL.as_bytes()),
        }
        self.out.push(b',');
    }

    #[inline(always)]
    pub fn list<T>(
        &mut self,
        key: Fragment,
        items: impl Iterator<Item = T>,
        push: impl Fn(&mut Vec<u8>, T),
    ) {
        let mut items = items.peekable();
        let is_shown = !self.is_sparse || items.peek().is_some();
        self.cell(key, is_shown.then_some(items), |out, items| {
            S::list(out, items, push)
        });
    }

    pub fn numbers(&mut self, key: Fragment, numbers: impl Iterator<Item = u32>) {
        self.cell(key, Some(numbers), S::numbers);
    }

    /// A cell of this kind, and no list, that was written as [`Packed`].
    pub fn repack(&mut self, key: Fragment, kind: Kind, cell: &[u8]) {
        self.cell(key, Packed::content(cell), |out, content| match kind {
            Kind::Text => S::foreign(out, &String::from_utf8_lossy(content)),
            _ => out.extend_from_slice(content),
        });
    }

    /// What it has so far, if that is short. It lacks the start of the syntax.
    pub fn cells(&self) -> Option<Cells> {
        let (written, mut text) = (
            &self.out[self.start + S::START.len()..],
            [0; Cells::MOST_BYTES],
        );
        text.get_mut(..written.len())?.copy_from_slice(written);
        Some(Cells {
            text,
            length: written.len(),
        })
    }

    #[inline(always)]
    pub fn repeat(&mut self, cells: &Cells) {
        push_first(self.out, &cells.text, cells.length);
    }

    /// Cells that have nothing, where the syntax cannot leave them out.
    pub fn pad(&mut self, cells: usize) {
        self.out.extend(std::iter::repeat_n(
            b',',
            if S::HAS_KEYS { 0 } else { cells },
        ));
    }

    #[inline(always)]
    pub fn end(self) {
        self.out.pop();
        // Readers of CSV skip an empty line, and so would lose a row.
        if S::END == Csv::END && self.out.len() == self.start {
            self.out.extend_from_slice(b"\"\"");
        }
        self.out.extend_from_slice(S::END.as_bytes());
    }
}
