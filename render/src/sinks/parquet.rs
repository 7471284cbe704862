//! Rows as one Parquet file. They come as typed cells, and are turned into columns as they pass.

use std::io;

use columnar::{Cell, Column, Footer, MAGIC, RowGroup};
use query::cells::{Field, Kind, Value};

use super::encoded::Encoder;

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

pub(super) struct File {
    columns: Vec<Column>,
    /// How many those hold.
    rows: usize,
    footer: Footer,
    /// How many bytes are written.
    offset: u64,
}

impl File {
    pub fn new(fields: Vec<Field>) -> File {
        let fields: Vec<columnar::Field> = fields.into_iter().map(stored).collect();
        let columns = fields.iter().map(|field| Column::new(field.kind)).collect();
        File {
            columns,
            rows: 0,
            footer: Footer::new(fields),
            offset: 0,
        }
    }

    fn begin(&mut self, out: &mut Vec<u8>) {
        if self.offset == 0 {
            out.extend_from_slice(&MAGIC);
            self.offset = MAGIC.len() as u64;
        }
    }

    fn close_group(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        let mut group = RowGroup::new(std::mem::take(&mut self.rows));
        for (field, column) in self.footer.fields().iter().zip(&mut self.columns) {
            group.add(field, column, None)?;
        }
        self.footer.add(&group, self.offset);
        self.offset += group.bytes().len() as u64;
        out.extend_from_slice(group.bytes());
        Ok(())
    }
}

impl Encoder for File {
    fn add(&mut self, mut rows: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        self.begin(out);
        while !rows.is_empty() {
            for column in &mut self.columns {
                let cell = cell(column, Value::take(&mut rows).unwrap_or(Value::Null));
                column.push(cell);
            }
            self.rows += 1;
        }
        if self.columns.iter().map(Column::bytes).sum::<usize>() >= GROUP_BYTES {
            self.close_group(out)?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.begin(out);
        if self.rows > 0 {
            self.close_group(out)?;
        }
        self.footer.write(out, &[]);
        Ok(())
    }
}
