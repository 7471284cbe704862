//! Turns rows of typed cells into Arrow's arrays.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, Int64Array, ListArray, ListViewArray,
    RecordBatch, StringArray, TimestampMicrosecondArray, UInt32Array, new_null_array,
};
use arrow_buffer::{BooleanBufferBuilder, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use arrow_select::take::take;
use query::cells::{Abridged, Field, Kind, Value};

const ZONE: &str = "UTC";
const ELEMENT: &str = "element";

fn element(kind: Kind) -> FieldRef {
    Arc::new(arrow_schema::Field::new(ELEMENT, data_type(kind), false))
}

fn data_type(kind: Kind) -> DataType {
    match kind {
        Kind::Flag => DataType::Boolean,
        Kind::Number => DataType::Int64,
        Kind::Time => DataType::Timestamp(TimeUnit::Microsecond, Some(ZONE.into())),
        Kind::Text => DataType::Utf8,
        Kind::Texts => DataType::List(element(Kind::Text)),
        Kind::Numbers => DataType::List(element(Kind::Number)),
    }
}

pub(super) fn schema(fields: &[Field]) -> SchemaRef {
    let typed = |field: &Field| arrow_schema::Field::new(field.name(), data_type(field.kind), true);
    Arc::new(Schema::new(Vec::from_iter(fields.iter().map(typed))))
}

/// The fields that have this schema.
pub(super) fn fields(schema: &Schema) -> Option<Vec<Field>> {
    let kinds = [
        Kind::Flag,
        Kind::Number,
        Kind::Time,
        Kind::Text,
        Kind::Texts,
        Kind::Numbers,
    ];
    let field = |typed: &FieldRef| {
        let kind = kinds
            .into_iter()
            .find(|&kind| data_type(kind) == *typed.data_type())?;
        Some(Field::new(typed.name(), kind))
    };
    schema.fields().iter().map(field).collect()
}

/// The values of one field. Texts are kept as bytes, so that all are checked to be UTF-8 in one pass.
struct Column {
    kind: Kind,
    /// How many rows it has been told of. Nulls are added only when a value follows, since most cells are null.
    rows: usize,
    present: NullBufferBuilder,
    flags: BooleanBufferBuilder,
    numbers: Vec<i64>,
    bytes: Vec<u8>,
    /// Where each text or list begins, and where the last ends.
    offsets: Vec<i32>,
    /// Those of all lists.
    items: Option<Box<Column>>,
}

impl Column {
    fn new(kind: Kind) -> Column {
        let item = match kind {
            Kind::Texts => Some(Kind::Text),
            Kind::Numbers => Some(Kind::Number),
            Kind::Flag | Kind::Number | Kind::Time | Kind::Text => None,
        };
        Column {
            kind,
            rows: 0,
            present: NullBufferBuilder::new(0),
            flags: BooleanBufferBuilder::new(0),
            numbers: Vec::new(),
            bytes: Vec::new(),
            offsets: vec![0],
            items: item.map(|item| Box::new(Column::new(item))),
        }
    }

    /// Adds nulls until it has this many rows.
    fn pad_to(&mut self, rows: usize) {
        if rows == self.rows {
            return;
        }
        self.present.append_n_nulls(rows - self.rows);
        self.rows = rows;
        match self.kind {
            Kind::Flag => self.flags.resize(rows),
            Kind::Number | Kind::Time => self.numbers.resize(rows, 0),
            Kind::Text | Kind::Texts | Kind::Numbers => {
                let end = self.offsets[self.offsets.len() - 1];
                self.offsets.resize(rows + 1, end);
            }
        }
    }

    #[inline(always)]
    fn open(&mut self, row: usize) {
        if row != self.rows {
            self.pad_to(row);
        }
        self.rows += 1;
        self.present.append_non_null();
    }

    #[inline(always)]
    fn set_single(&mut self, row: usize, value: Value<'_>) {
        match value {
            Value::Null | Value::List(_) => {}
            Value::Flag(flag) => {
                self.open(row);
                self.flags.append(flag);
            }
            Value::Number(number) | Value::Time(rib::Time(number)) => {
                self.open(row);
                self.numbers.push(number.cast_signed());
            }
            Value::Text(text) => {
                self.open(row);
                self.bytes.extend_from_slice(text);
                self.offsets.push(self.bytes.len() as i32);
            }
        }
    }

    #[inline(always)]
    fn set(&mut self, row: usize, value: Value<'_>) {
        let Value::List(list) = value else {
            return self.set_single(row, value);
        };
        self.open(row);
        if let Some(items) = &mut self.items {
            for item in Value::each(list) {
                items.set_single(items.rows, item);
            }
            self.offsets.push(items.rows as i32);
        }
    }

    fn finish(mut self, rows: usize) -> Result<ArrayRef, ArrowError> {
        self.pad_to(rows);
        let nulls = self.present.finish();
        let offsets = OffsetBuffer::new(self.offsets.into());
        Ok(match (self.items, self.kind) {
            (Some(items), _) => {
                let count = items.rows;
                Arc::new(ListArray::try_new(
                    element(items.kind),
                    offsets,
                    items.finish(count)?,
                    nulls,
                )?)
            }
            (None, Kind::Flag) => Arc::new(BooleanArray::new(self.flags.finish(), nulls)),
            (None, Kind::Number) => Arc::new(Int64Array::try_new(self.numbers.into(), nulls)?),
            (None, Kind::Time) => Arc::new(
                TimestampMicrosecondArray::try_new(self.numbers.into(), nulls)?.with_timezone(ZONE),
            ),
            (None, Kind::Text | Kind::Texts | Kind::Numbers) => {
                Arc::new(StringArray::try_new(offsets, self.bytes.into(), nulls)?)
            }
        })
    }
}

/// Some columns that rows repeat together.
struct Run {
    columns: Vec<Column>,
    /// How many times it was written out.
    written: usize,
    /// For each row, which of those it has.
    keys: Vec<u32>,
}

/// The value of each key. Texts become a dictionary and lists views of one, so that the writer looks at each once.
fn shared(values: ArrayRef, keys: &UInt32Array) -> Result<ArrayRef, ArrowError> {
    if values.data_type() == &DataType::Utf8 {
        return Ok(Arc::new(DictionaryArray::try_new(keys.clone(), values)?));
    }
    let Some(lists) = values.as_list_opt::<i32>() else {
        return take(&values, keys, None);
    };
    let mut items = lists.values().clone();
    if items.data_type() == &DataType::Utf8 {
        items = Arc::new(DictionaryArray::try_new(
            UInt32Array::from_iter_values(0..items.len() as u32),
            items,
        )?);
    }
    let offsets = lists.value_offsets();
    let starts = keys.values().iter().map(|&key| offsets[key as usize]);
    let sizes = keys
        .values()
        .iter()
        .map(|&key| lists.value_length(key as usize));
    let nulls = lists.nulls().map(|nulls| {
        keys.values()
            .iter()
            .map(|&key| nulls.is_valid(key as usize))
            .collect()
    });
    let element = Arc::new(arrow_schema::Field::new(
        ELEMENT,
        items.data_type().clone(),
        false,
    ));
    Ok(Arc::new(ListViewArray::try_new(
        element,
        starts.collect(),
        sizes.collect(),
        items,
        nulls,
    )?))
}

/// The rows of a batch that is being gathered.
pub(super) struct Arrays {
    runs: Vec<Run>,
    /// What they took as cells.
    cell_bytes: usize,
    /// What they would have taken more, with no run abridged.
    repeated_bytes: usize,
}

impl Arrays {
    pub fn new(fields: &[Field]) -> Arrays {
        let run = |fields: &[Field]| Run {
            columns: fields.iter().map(|field| Column::new(field.kind)).collect(),
            written: 0,
            keys: Vec::new(),
        };
        Arrays {
            runs: fields
                .chunk_by(|_, next| !next.begins_run)
                .map(run)
                .collect(),
            cell_bytes: 0,
            repeated_bytes: 0,
        }
    }

    pub fn cell_bytes(&self) -> usize {
        self.cell_bytes
    }

    pub fn unabridged_bytes(&self) -> usize {
        self.cell_bytes + self.repeated_bytes
    }

    /// Adds a chunk of [`Abridged`] rows.
    pub fn add(&mut self, mut cells: &[u8]) {
        self.cell_bytes += cells.len();
        while !cells.is_empty() {
            for run in &mut self.runs {
                if let Some(repeat) = Abridged::take_repeat(&mut cells) {
                    run.keys.push(run.keys[run.keys.len() - repeat.rows_above]);
                    self.repeated_bytes += repeat.bytes;
                    continue;
                }
                for column in &mut run.columns {
                    column.set(run.written, Value::take(&mut cells).unwrap_or(Value::Null));
                }
                run.keys.push(run.written as u32);
                run.written += 1;
            }
        }
    }

    pub fn into_batch(self, fields: &[Field]) -> Result<RecordBatch, ArrowError> {
        let mut arrays = Vec::new();
        let mut all_null = HashMap::new();
        for Run {
            columns,
            written,
            keys,
        } in self.runs
        {
            let keys = UInt32Array::from(keys);
            for column in columns {
                if column.rows == 0 {
                    let nulls = || new_null_array(&data_type(column.kind), keys.len());
                    arrays.push(all_null.entry(column.kind).or_insert_with(nulls).clone());
                    continue;
                }
                let values = column.finish(written)?;
                arrays.push(if written == keys.len() {
                    values
                } else {
                    shared(values, &keys)?
                });
            }
        }
        let named = fields
            .iter()
            .zip(arrays)
            .map(|(field, array)| (field.name(), array, true));
        RecordBatch::try_from_iter_with_nullable(named)
    }
}
