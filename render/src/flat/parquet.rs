//! Flat lines as Parquet. They are written in a spelling that is quick to read back, and turned into columns as they pass.
//!
//! So whatever has lines has Parquet too, in one file however many views and families it is about.

use columnar::{Cell, Column, Field, Footer, Kind, MAGIC, RowGroup};

use super::column::Columns;
use super::line::Syntax;
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError};
use crate::text::push_decimal;

/// A row group ends with the chunk in which its columns come to hold this much.
const GROUP_BYTES: usize = 4 << 20;

/// Each cell ends with a comma, and an empty one is null. A number is as in JSON. A text has a byte in front, and
/// [`END`] behind. A list has that byte in front of its items, each of which ends so.
#[derive(Clone, Copy)]
pub(crate) struct Packed;

/// No UTF-8 has these.
const BEGIN: u8 = 0xfe;
const END: u8 = 0xff;

impl Syntax for Packed {
    const START: &str = "";
    const END: &str = ",";
    const HAS_KEYS: bool = false;
    const NULL: &str = "";

    #[inline(always)]
    fn plain(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        out.push(BEGIN);
        write(out);
        out.push(END);
    }

    fn foreign(out: &mut Vec<u8>, text: &str) {
        Packed::plain(out, |out| out.extend_from_slice(text.as_bytes()));
    }

    fn list<T>(out: &mut Vec<u8>, items: impl Iterator<Item = T>, push: impl Fn(&mut Vec<u8>, T)) {
        out.push(BEGIN);
        items.for_each(|item| Packed::plain(out, |out| push(out, item)));
    }

    fn numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u32>) {
        Packed::list(out, numbers, push_decimal);
    }
}

impl Packed {
    /// The items of a cell that is a list, each as the cell of a text.
    pub fn items(cell: &[u8]) -> impl Iterator<Item = &[u8]> {
        cell.get(1..)
            .unwrap_or_default()
            .split_inclusive(|&byte| byte == END)
    }

    /// What a cell that is no list holds, as a text or as the digits of a number.
    pub fn content(mut cell: &[u8]) -> Option<&[u8]> {
        take_text(&mut cell).or(Some(cell).filter(|cell| !cell.is_empty()))
    }
}

/// Takes what is before a byte off the front, and that byte.
fn take_until<'a>(rest: &mut &'a [u8], end: u8) -> &'a [u8] {
    let (taken, after) = rest.split_at(
        rest.iter()
            .position(|&byte| byte == end)
            .unwrap_or(rest.len()),
    );
    *rest = after.get(1..).unwrap_or_default();
    taken
}

fn take_text<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    *rest = rest.strip_prefix(&[BEGIN])?;
    Some(take_until(rest, END))
}

/// Without its point, a time is in microseconds.
fn number(digits: &[u8]) -> u64 {
    digits
        .iter()
        .filter(|digit| digit.is_ascii_digit())
        .fold(0, |number, digit| number * 10 + u64::from(digit - b'0'))
}

fn take_cell(rest: &mut &[u8], kind: Kind, column: &mut Column) -> Cell {
    let text = |column: &mut Column, text: &[u8]| column.text(|out| out.extend_from_slice(text));
    let cell = match (kind, rest.first()) {
        (_, None | Some(b',')) => Cell::NULL,
        (Kind::Flag, first) => Cell::flag(first == Some(&b't')),
        (Kind::Number | Kind::Time, _) => return column.number(number(take_until(rest, b','))),
        (Kind::Text | Kind::Bytes, _) => text(column, take_text(rest).unwrap_or_default()),
        (Kind::Texts | Kind::Numbers, _) => {
            *rest = &rest[1..];
            let item = |column: &mut Column, item| {
                if kind == Kind::Texts {
                    text(column, item)
                } else {
                    column.number(number(item))
                }
            };
            column.list_of(std::iter::from_fn(|| take_text(rest)), item)
        }
    };
    take_until(rest, b',');
    cell
}

struct Parquet {
    /// `None` once they are all in the file.
    lines: Option<Box<dyn Reply>>,
    chunk: Vec<u8>,
    columns: Vec<Column>,
    rows: usize,
    footer: Footer,
    /// Bytes of the file that are not sent yet, from `sent` on.
    pending: Vec<u8>,
    sent: usize,
    /// Where the next row group begins.
    offset: u64,
}

impl Parquet {
    fn close_group(&mut self) -> std::io::Result<()> {
        let mut group = RowGroup::new(std::mem::take(&mut self.rows));
        self.footer
            .fields()
            .iter()
            .zip(&mut self.columns)
            .try_for_each(|(field, column)| group.add(field, column, None))?;
        self.footer.add(&group, self.offset);
        self.offset += group.bytes().len() as u64;
        self.pending.extend_from_slice(group.bytes());
        Ok(())
    }

    fn take_lines(&mut self) -> Result<(), ReplyError> {
        let Some(lines) = &mut self.lines else {
            return Ok(());
        };
        self.chunk.clear();
        let (is_done, mut rest) = (
            lines.fill(&mut self.chunk)? == Progress::Done,
            &self.chunk[..],
        );
        while !rest.is_empty() {
            for (field, column) in self.footer.fields().iter().zip(&mut self.columns) {
                let cell = take_cell(&mut rest, field.kind, column);
                column.push(cell);
            }
            self.rows += 1;
        }
        if self.rows > 0
            && (is_done || self.columns.iter().map(Column::bytes).sum::<usize>() >= GROUP_BYTES)
        {
            self.close_group()
                .map_err(|error| ReplyError::Compression(error.to_string()))?;
        }
        if is_done {
            self.footer.write(&mut self.pending, &[]);
            self.lines = None;
        }
        Ok(())
    }
}

impl Reply for Parquet {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if self.pending.len() - self.sent < CHUNK_BYTES / 2 {
            self.pending.drain(..std::mem::take(&mut self.sent));
            self.take_lines()?;
        }
        // While it has sent nothing, its lines may yet be refused.
        if self.lines.is_some() && self.rows == 0 && self.offset == MAGIC.len() as u64 {
            return Ok(Progress::More);
        }
        let end = self.pending.len().min(self.sent + CHUNK_BYTES);
        out.extend_from_slice(&self.pending[std::mem::replace(&mut self.sent, end)..end]);
        Ok(if self.lines.is_none() && end == self.pending.len() {
            Progress::Done
        } else {
            Progress::More
        })
    }
}

/// The name and type of each of some columns.
pub(crate) fn fields(columns: &Columns) -> impl Iterator<Item = (String, Kind)> {
    columns
        .list
        .iter()
        .map(|column| (column.name().into(), column.kind()))
}

/// The same, for columns that NDJSON has in an object of this name.
pub(crate) fn fields_of(object: &str, columns: &Columns) -> impl Iterator<Item = (String, Kind)> {
    fields(columns).map(move |(name, kind)| {
        (
            format!("{object}{}{}", name[..1].to_uppercase(), &name[1..]),
            kind,
        )
    })
}

/// The file of lines that are [`Packed`], and have these cells.
pub(crate) fn file(
    cells: impl Iterator<Item = (String, Kind)>,
    lines: Box<dyn Reply>,
) -> Box<dyn Reply> {
    let has_bounds = |kind| matches!(kind, Kind::Number | Kind::Time);
    let fields: Vec<Field> = cells
        .map(|(name, kind)| Field {
            name,
            kind,
            has_bounds: has_bounds(kind),
        })
        .collect();
    Box::new(Parquet {
        lines: Some(lines),
        chunk: Vec::new(),
        columns: fields.iter().map(|field| Column::new(field.kind)).collect(),
        rows: 0,
        footer: Footer::new(fields),
        pending: MAGIC.into(),
        sent: 0,
        offset: MAGIC.len() as u64,
    })
}
