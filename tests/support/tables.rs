//! Replies in the formats that have cells, read back by other code than wrote them.
use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, RecordBatch};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::Value;

/// The heading, and then the rows. Each cell is as CSV would have it.
pub type Table = Vec<Vec<String>>;

fn time(micros: i64) -> String {
    format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
}

pub fn of_csv(bytes: &[u8]) -> Table {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(bytes);
    reader
        .records()
        .map(|record| record.unwrap().iter().map(String::from).collect())
        .collect()
}

fn parquet_cell(field: &Field) -> String {
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::TimestampMicros(micros) => time(*micros),
        Field::ListInternal(list) => {
            Vec::from_iter(list.elements().iter().map(parquet_cell)).join(" ")
        }
        other => other.to_string(),
    }
}

pub fn of_parquet(bytes: &[u8]) -> Table {
    let file = SerializedFileReader::new(bytes::Bytes::copy_from_slice(bytes)).unwrap();
    let heading = file
        .metadata()
        .file_metadata()
        .schema()
        .get_fields()
        .iter()
        .map(|field| field.name().into())
        .collect();
    let rows = file.get_row_iter(None).unwrap().map(|row| {
        row.unwrap()
            .get_column_iter()
            .map(|(_, field)| parquet_cell(field))
            .collect()
    });
    [heading].into_iter().chain(rows).collect()
}

fn arrow_cell(array: &dyn Array, row: usize) -> String {
    if array.is_null(row) {
        String::new()
    } else if let Some(lists) = array.as_list_opt::<i32>() {
        let items = lists.value(row);
        Vec::from_iter((0..items.len()).map(|item| arrow_cell(&items, item))).join(" ")
    } else if let Some(times) = array.as_primitive_opt::<TimestampMicrosecondType>() {
        time(times.value(row))
    } else if let Some(numbers) = array.as_primitive_opt::<Int64Type>() {
        numbers.value(row).to_string()
    } else if let Some(flags) = array.as_boolean_opt() {
        flags.value(row).to_string()
    } else {
        array.as_string::<i32>().value(row).into()
    }
}

pub fn of_arrow(bytes: &[u8]) -> Table {
    let reader = arrow_ipc::reader::StreamReader::try_new(bytes, None).unwrap();
    let mut table = vec![
        reader
            .schema()
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .collect(),
    ];
    for batch in reader {
        let batch: RecordBatch = batch.unwrap();
        table.extend((0..batch.num_rows()).map(|row| {
            batch
                .columns()
                .iter()
                .map(|array| arrow_cell(array, row))
                .collect()
        }));
    }
    table
}

fn json_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(json_cell)).join(" "),
        Value::Number(number) if number.is_f64() => {
            time((number.as_f64().unwrap() * 1e6).round() as i64)
        }
        other => other.to_string(),
    }
}

/// Lines of NDJSON under a heading, in which `hereAsPath` is `asPath` inside `here`.
pub fn of_lines(lines: &[Value], heading: &[String]) -> Table {
    let cell = |line: &Value, name: &str| {
        let inside = ["here", "there", "replaced"]
            .into_iter()
            .find_map(|object| Some((object, name.strip_prefix(object)?)));
        json_cell(inside.map_or(&line[name], |(object, rest)| {
            &line[object][rest[..1].to_lowercase() + &rest[1..]]
        }))
    };
    let rows = lines
        .iter()
        .map(|line| heading.iter().map(|name| cell(line, name)).collect());
    [heading.to_vec()].into_iter().chain(rows).collect()
}

pub type Reader = fn(&[u8]) -> Table;

pub const READERS: [(&str, Reader); 3] = [
    ("csv", of_csv),
    ("parquet", of_parquet),
    ("arrow", of_arrow),
];
