//! Cells as typed bytes, for whatever reads them back: groups, diffs, and the formats that have columns.
//!
//! A cell is a tag and its value. Numbers and lengths have their highest byte first, so cells of one type sort as their
//! values do, null first and a shorter text before a longer.

use std::ops::Range;

use rib::Time;

use super::{Syntax, Value};

const FALSE: u8 = 1;
const TRUE: u8 = 2;
const NUMBER: u8 = 3;
const TIME: u8 = 4;
const TEXT: u8 = 5;
const LIST: u8 = 6;
const REPEAT: u8 = 7;

/// The syntax whose cells are [`Value`]s.
pub struct Packed<const IS_ABRIDGED: bool = false>;

/// The same, where a run of cells may refer to an earlier row of its chunk. Half of a table's rows share their attributes so.
pub type Abridged = Packed<true>;

/// A run of cells that an earlier row has.
pub struct Repeat {
    /// How many rows above that is.
    pub rows_above: usize,
    /// What the cells take there.
    pub bytes: usize,
}

impl Abridged {
    /// Takes such a reference off the front of a run, if it is one.
    #[inline(always)]
    pub fn take_repeat(rest: &mut &[u8]) -> Option<Repeat> {
        let [REPEAT, bytes, a, b, c, d, ref after @ ..] = **rest else {
            return None;
        };
        *rest = after;
        Some(Repeat {
            rows_above: u32::from_le_bytes([a, b, c, d]) as usize,
            bytes: bytes.into(),
        })
    }
}

/// Writes a tag, and what `write` appends behind its length.
#[inline(always)]
fn push_sized(out: &mut Vec<u8>, tag: u8, write: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&[tag, 0, 0, 0, 0]);
    let start = out.len();
    write(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
}

#[inline(always)]
fn push_number(out: &mut Vec<u8>, tag: u8, number: u64) {
    let mut cell = [tag; 9];
    cell[1..].copy_from_slice(&number.to_be_bytes());
    out.extend_from_slice(&cell);
}

impl<const IS_ABRIDGED: bool> Syntax for Packed<IS_ABRIDGED> {
    const START: &str = "";
    const SEPARATOR: &str = "";
    const HAS_KEYS: bool = false;
    const NULL: &str = "\0";

    #[inline(always)]
    fn end(_: &mut Vec<u8>, _: usize) {}

    #[inline(always)]
    fn flag(out: &mut Vec<u8>, flag: bool) {
        out.push(if flag { TRUE } else { FALSE });
    }

    #[inline(always)]
    fn number(out: &mut Vec<u8>, number: u64) {
        push_number(out, NUMBER, number);
    }

    fn time(out: &mut Vec<u8>, time: Time) {
        push_number(out, TIME, time.0);
    }

    #[inline(always)]
    fn plain(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        push_sized(out, TEXT, write);
    }

    fn foreign(out: &mut Vec<u8>, text: &str) {
        Self::plain(out, |out| out.extend_from_slice(text.as_bytes()));
    }

    #[inline(always)]
    fn list<T>(out: &mut Vec<u8>, items: impl Iterator<Item = T>, push: impl Fn(&mut Vec<u8>, T)) {
        push_sized(out, LIST, |out| {
            items.for_each(|item| Self::plain(out, |out| push(out, item)))
        });
    }

    fn numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u32>) {
        push_sized(out, LIST, |out| {
            numbers.for_each(|number| Self::number(out, number.into()))
        });
    }

    #[inline(always)]
    fn repeat(out: &mut Vec<u8>, bytes: Range<usize>, lines_above: u32) {
        // A long run is copied, so that a chunk stands for a bounded number of cells.
        if IS_ABRIDGED && let Ok(length) = u8::try_from(bytes.len()) {
            let [a, b, c, d] = lines_above.to_le_bytes();
            out.extend_from_slice(&[REPEAT, length, a, b, c, d]);
        } else {
            out.extend_from_within(bytes);
        }
    }
}

#[inline(always)]
fn take_bytes<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    let (bytes, after) = rest.split_first_chunk()?;
    *rest = after;
    Some(*bytes)
}

#[inline(always)]
fn take_sized<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_be_bytes(take_bytes(rest)?);
    rest.split_off(..length as usize)
}

impl<'a> Value<'a> {
    /// Takes the first of some cells off their front. `None` at their end.
    #[inline(always)]
    pub fn take(rest: &mut &'a [u8]) -> Option<Value<'a>> {
        Some(match take_bytes(rest)? {
            [FALSE] => Value::Flag(false),
            [TRUE] => Value::Flag(true),
            [NUMBER] => Value::Number(u64::from_be_bytes(take_bytes(rest)?)),
            [TIME] => Value::Time(Time(u64::from_be_bytes(take_bytes(rest)?))),
            [TEXT] => Value::Text(take_sized(rest)?),
            [LIST] => Value::List(take_sized(rest)?),
            _ => Value::Null,
        })
    }

    /// That of one cell.
    pub fn of(mut cell: &'a [u8]) -> Value<'a> {
        Value::take(&mut cell).unwrap_or(Value::Null)
    }

    /// Each of some cells.
    #[inline(always)]
    pub fn each(mut cells: &'a [u8]) -> impl Iterator<Item = Value<'a>> {
        std::iter::from_fn(move || Value::take(&mut cells))
    }
}

impl Packed {
    /// The bytes of each of some cells.
    pub(crate) fn split(mut cells: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let before = cells;
            Value::take(&mut cells)?;
            Some(&before[..before.len() - cells.len()])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cells::Line;
    use crate::key;
    use crate::reply::written;

    #[test]
    fn each_cell_is_read_back_with_its_type() {
        let row = written(|out| {
            let mut line = Line::<Packed>::begin(out);
            line.number(key!("a"), Some(u64::MAX));
            line.foreign(key!("b"), Some("\0,é"));
            line.word(key!("c"), None);
            line.flag(key!("d"), Some(false));
            line.time(key!("e"), Time(7));
            line.numbers(key!("f"), [1, 256].into_iter());
            line.end();
        });
        let values: Vec<Value<'_>> = Value::each(&row).collect();
        let text = Value::Text("\0,é".as_bytes());
        assert_eq!(
            values[..5],
            [
                Value::Number(u64::MAX),
                text,
                Value::Null,
                Value::Flag(false),
                Value::Time(Time(7))
            ]
        );
        let [Value::List(items)] = values[5..] else {
            panic!("{values:?}")
        };
        assert_eq!(
            Vec::from_iter(Value::each(items)),
            [Value::Number(1), Value::Number(256)]
        );
    }

    #[test]
    fn numbers_sort_as_their_cells_do() {
        let cells = [None, Some(0_u32), Some(9), Some(10), Some(256)]
            .map(|number| written(|out| Line::<Packed>::begin(out).number(key!("a"), number)));
        assert!(cells.is_sorted());
    }
}
