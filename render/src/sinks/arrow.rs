//! Rows as an Arrow stream, with a record batch for each chunk of them.

use std::io;
use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Int64Builder, ListBuilder, StringBuilder,
    TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Schema};
use query::cells::{Field, Kind, Value};

use super::encoded::Encoder;

enum Column {
    Flags(BooleanBuilder),
    Numbers(Int64Builder),
    Times(TimestampMicrosecondBuilder),
    Texts(StringBuilder),
    TextLists(ListBuilder<StringBuilder>),
    NumberLists(ListBuilder<Int64Builder>),
}

fn number(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Number(number) => Some(number.cast_signed()),
        Value::Time(time) => Some(time.0.cast_signed()),
        _ => None,
    }
}

fn text(value: Value<'_>) -> Option<&str> {
    if let Value::Text(text) = value {
        str::from_utf8(text).ok()
    } else {
        None
    }
}

fn items(value: Value<'_>) -> Option<impl Iterator<Item = Value<'_>>> {
    if let Value::List(items) = value {
        Some(Value::each(items))
    } else {
        None
    }
}

impl Column {
    fn new(kind: Kind) -> Column {
        match kind {
            Kind::Flag => Column::Flags(BooleanBuilder::new()),
            Kind::Number => Column::Numbers(Int64Builder::new()),
            Kind::Time => Column::Times(TimestampMicrosecondBuilder::new().with_timezone("UTC")),
            Kind::Text => Column::Texts(StringBuilder::new()),
            Kind::Texts => Column::TextLists(ListBuilder::new(StringBuilder::new())),
            Kind::Numbers => Column::NumberLists(ListBuilder::new(Int64Builder::new())),
        }
    }

    #[inline(always)]
    fn push(&mut self, value: Value<'_>) {
        match self {
            Column::Flags(flags) => {
                flags.append_option((value != Value::Null).then_some(value == Value::Flag(true)))
            }
            Column::Numbers(numbers) => numbers.append_option(number(value)),
            Column::Times(times) => times.append_option(number(value)),
            Column::Texts(texts) => texts.append_option(text(value)),
            Column::TextLists(lists) => {
                lists.append_option(items(value).map(|items| items.map(text)))
            }
            Column::NumberLists(lists) => {
                lists.append_option(items(value).map(|items| items.map(number)))
            }
        }
    }

    /// Gives up what it holds.
    fn finish(&mut self) -> ArrayRef {
        let builder: &mut dyn ArrayBuilder = match self {
            Column::Flags(flags) => flags,
            Column::Numbers(numbers) => numbers,
            Column::Times(times) => times,
            Column::Texts(texts) => texts,
            Column::TextLists(lists) => lists,
            Column::NumberLists(lists) => lists,
        };
        builder.finish()
    }
}

pub(super) struct Stream {
    schema: Arc<Schema>,
    columns: Vec<Column>,
    /// `None` until there is something to write.
    writer: Option<StreamWriter<Vec<u8>>>,
}

impl Stream {
    pub fn new(fields: Vec<Field>) -> Stream {
        let mut columns: Vec<Column> = fields.iter().map(|field| Column::new(field.kind)).collect();
        let typed = |(field, column): (Field, &mut Column)| {
            arrow_schema::Field::new(field.name, column.finish().data_type().clone(), true)
        };
        let schema = Schema::new(Vec::from_iter(
            fields.into_iter().zip(&mut columns).map(typed),
        ));
        Stream {
            schema: Arc::new(schema),
            columns,
            writer: None,
        }
    }

    /// Appends what `write` gives the writer, after the schema if that is the first.
    fn write(
        &mut self,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut StreamWriter<Vec<u8>>) -> Result<(), ArrowError>,
    ) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            missing => missing
                .insert(StreamWriter::try_new(Vec::new(), &self.schema).map_err(io::Error::other)?),
        };
        write(writer).map_err(io::Error::other)?;
        out.append(writer.get_mut());
        Ok(())
    }
}

impl Encoder for Stream {
    fn add(&mut self, mut rows: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        while !rows.is_empty() {
            for column in &mut self.columns {
                column.push(Value::take(&mut rows).unwrap_or(Value::Null));
            }
        }
        let arrays = self.columns.iter_mut().map(Column::finish).collect();
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(io::Error::other)?;
        self.write(out, |writer| writer.write(&batch))
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.write(out, StreamWriter::finish)
    }
}
