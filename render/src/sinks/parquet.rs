//! Rows as one Parquet file. They come as typed cells, and are turned into columns as they pass.

use columnar::{Cell, Column, Footer, MAGIC, RowGroup};
use query::cells::{Field, Kind, Value};
use query::{CHUNK_BYTES, Progress, Reply, ReplyError};

/// A row group ends with the chunk in which its columns come to hold this much.
const GROUP_BYTES: usize = 4 << 20;

fn stored(Field { name, kind }: Field) -> columnar::Field {
    let has_bounds = matches!(kind, Kind::Number | Kind::Time);
    let kind = match kind {
        Kind::Flag => columnar::Kind::Flag,
        Kind::Number => columnar::Kind::Number,
        Kind::Time => columnar::Kind::Time,
        Kind::Text => columnar::Kind::Text,
        Kind::Texts => columnar::Kind::Texts,
        Kind::Numbers => columnar::Kind::Numbers,
    };
    columnar::Field {
        name,
        kind,
        has_bounds,
    }
}

#[inline(always)]
fn single_cell(column: &mut Column, value: Value<'_>) -> Cell {
    match value {
        Value::Null | Value::List(_) => Cell::NULL,
        Value::Flag(flag) => Cell::flag(flag),
        Value::Number(number) => column.number(number),
        Value::Time(time) => column.number(time.0),
        Value::Text(text) => column.text(|out| out.extend_from_slice(text)),
    }
}

#[inline(always)]
fn cell(column: &mut Column, value: Value<'_>) -> Cell {
    match value {
        Value::List(items) => column.list_of(Value::each(items), single_cell),
        single => single_cell(column, single),
    }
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
        let is_done = lines.fill(&mut self.chunk)? == Progress::Done;
        let mut rest = &self.chunk[..];
        while !rest.is_empty() {
            for column in &mut self.columns {
                let cell = cell(column, Value::take(&mut rest).unwrap_or(Value::Null));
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

/// The file of rows that are [`Packed`](query::cells::Packed).
pub(super) fn file(fields: Vec<Field>, lines: Box<dyn Reply>) -> Box<dyn Reply> {
    let fields: Vec<columnar::Field> = fields.into_iter().map(stored).collect();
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
