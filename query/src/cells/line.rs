//! One row of cells, in any syntax.

use std::marker::PhantomData;
use std::ops::Range;

use rib::Time;

use super::{Fragment, Value};
use crate::text::{push_decimal, push_time};

/// How cells are written. Truth values, numbers and instants are text, unless it says otherwise.
pub trait Syntax: Send + 'static {
    /// What begins a row.
    const START: &str;
    /// What follows each cell. The last one's is taken back.
    const SEPARATOR: &str;
    /// Whether each cell has its key, as in JSON, and so can be left out.
    const HAS_KEYS: bool;
    /// A cell that has nothing.
    const NULL: &str;

    /// Ends a row that began at `start`.
    fn end(out: &mut Vec<u8>, start: usize);
    /// Writes a truth value.
    #[inline(always)]
    fn flag(out: &mut Vec<u8>, flag: bool) {
        out.extend_from_slice(if flag { b"true" } else { b"false" });
    }
    /// Writes a number.
    #[inline(always)]
    fn number(out: &mut Vec<u8>, number: u64) {
        push_decimal(out, number);
    }
    /// Writes an instant.
    fn time(out: &mut Vec<u8>, time: Time) {
        push_time(out, time);
    }
    /// Writes text that has no quote, backslash or control character.
    fn plain(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>));
    /// Writes text from a router, a file or a client.
    fn foreign(out: &mut Vec<u8>, text: &str);
    /// Writes a cell of a client's file, in whatever encoding that has.
    fn raw(out: &mut Vec<u8>, bytes: &[u8]) {
        Self::foreign(out, &String::from_utf8_lossy(bytes));
    }
    /// Writes a list of plain texts.
    fn list<T>(out: &mut Vec<u8>, items: impl Iterator<Item = T>, push: impl Fn(&mut Vec<u8>, T));
    /// Writes a list of numbers.
    fn numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u32>);
    /// Writes a run of cells again, which is at `bytes` and some lines above.
    #[inline(always)]
    fn repeat(out: &mut Vec<u8>, bytes: Range<usize>, _lines_above: u32) {
        out.extend_from_within(bytes);
    }
}

/// Where a line is among those of a reply.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    /// It changes whenever the buffer may have been emptied.
    pub chunk: u64,
    pub line: u32,
}

/// The cells that a run of columns had in an earlier line.
#[derive(Clone, Default)]
pub(crate) struct Earlier {
    /// Their chunk, and what they are about.
    key: Option<(u64, [u64; 2])>,
    line: u32,
    bytes: Range<u32>,
}

/// A line that is being written. It must get at least one cell.
pub struct Line<'a, S> {
    out: &'a mut Vec<u8>,
    start: usize,
    /// Whether empty cells are left out from here on, where the syntax allows.
    pub is_sparse: bool,
    syntax: PhantomData<S>,
}

impl<'a, S: Syntax> Line<'a, S> {
    /// One at the end of `out`.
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
        self.out.extend_from_slice(S::SEPARATOR.as_bytes());
    }

    /// A truth value.
    #[inline(always)]
    pub fn flag(&mut self, key: Fragment, value: Option<bool>) {
        self.cell(key, value, S::flag);
    }

    /// An instant.
    pub fn time(&mut self, key: Fragment, time: Time) {
        self.cell(key, Some(time), S::time);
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

    /// A number.
    #[inline(always)]
    pub fn number(&mut self, key: Fragment, value: Option<impl Into<u64>>) {
        self.cell(key, value, |out, value| S::number(out, value.into()));
    }

    /// Text that `push` appends, and that needs no escaping.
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

    /// A word of the program's own.
    #[inline(always)]
    pub fn word(&mut self, key: Fragment, word: Option<&'static str>) {
        self.text(key, word, |out, word| {
            out.extend_from_slice(word.as_bytes())
        });
    }

    /// Text from a router, a file or a client.
    pub fn foreign(&mut self, key: Fragment, text: Option<&str>) {
        self.cell(key, text, S::foreign);
    }

    /// A cell of a client's file, under a heading of that.
    pub fn raw(&mut self, heading: &[u8], text: Option<&[u8]>) {
        if S::HAS_KEYS {
            S::raw(self.out, heading);
            self.out.push(b':');
        }
        match text {
            Some(text) => S::raw(self.out, text),
            None => self.out.extend_from_slice(S::NULL.as_bytes()),
        }
        self.out.extend_from_slice(S::SEPARATOR.as_bytes());
    }

    /// A list of texts that need no escaping.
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

    /// A list of numbers.
    pub fn numbers(&mut self, key: Fragment, numbers: impl Iterator<Item = u32>) {
        self.cell(key, Some(numbers), S::numbers);
    }

    /// A cell that was written as [`Packed`](super::Packed). Of a list, it is one item.
    pub fn value(&mut self, key: Fragment, value: Value<'_>) {
        match value {
            Value::Null | Value::List(_) => self.word(key, None),
            Value::Flag(flag) => self.flag(key, Some(flag)),
            Value::Number(number) => self.number(key, Some(number)),
            Value::Time(time) => self.time(key, time),
            Value::Text(text) => self.foreign(key, Some(&String::from_utf8_lossy(text))),
        }
    }

    /// Repeats `earlier` and says so, if that is in the same chunk and has the same key.
    #[inline(always)]
    pub(crate) fn repeat(&mut self, earlier: &Earlier, at: Position, key: [u64; 2]) -> bool {
        let is_same = earlier.key == Some((at.chunk, key));
        if is_same {
            S::repeat(
                self.out,
                earlier.bytes.start as usize..earlier.bytes.end as usize,
                at.line.wrapping_sub(earlier.line),
            );
        }
        is_same
    }

    /// Where the next cell begins.
    #[inline(always)]
    pub(crate) fn mark(&self) -> u32 {
        self.out.len() as u32
    }

    /// The cells since a mark, for later lines to repeat.
    #[inline(always)]
    pub(crate) fn since(&self, mark: u32, at: Position, key: [u64; 2]) -> Earlier {
        Earlier {
            key: Some((at.chunk, key)),
            line: at.line,
            bytes: mark..self.mark(),
        }
    }

    /// Cells that have nothing, where the syntax cannot leave them out.
    pub fn pad(&mut self, cells: usize) {
        for _ in 0..if S::HAS_KEYS { 0 } else { cells } {
            self.out.extend_from_slice(S::NULL.as_bytes());
            self.out.extend_from_slice(S::SEPARATOR.as_bytes());
        }
    }

    /// Ends it.
    #[inline(always)]
    pub fn end(self) {
        self.out.truncate(self.out.len() - S::SEPARATOR.len());
        S::end(self.out, self.start);
    }
}
