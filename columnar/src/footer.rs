//! The end of a file: its schema, and where its row groups are. The field numbers are those of parquet.thrift.

use crate::page::{PLAIN, RLE, RLE_DICTIONARY};
use crate::thrift::{Struct, push_struct};
use crate::write::Chunk;
use crate::{Field, Kind, RowGroup};

/// A file begins and ends with this.
pub const MAGIC: [u8; 4] = *b"PAR1";

const REQUIRED: usize = 0;
const OPTIONAL: usize = 1;
const REPEATED: usize = 2;
const ZSTD: usize = 6;

/// The older names of logical types, which some engines still go by.
mod converted {
    pub const UTF8: usize = 0;
    pub const LIST: usize = 3;
    pub const TIMESTAMP_MICROS: usize = 10;
}

fn physical_type(kind: Kind) -> usize {
    match kind {
        Kind::Flag => 0,
        Kind::Number | Kind::Time | Kind::Numbers => 2,
        Kind::Text | Kind::Bytes | Kind::Texts => 6,
    }
}

fn push_leaf(out: &mut Vec<u8>, name: &str, kind: Kind) {
    push_struct(out, |element| {
        element.i32(1, physical_type(kind));
        element.i32(3, if kind.is_list() { REQUIRED } else { OPTIONAL });
        element.binary(4, name.as_bytes());
        match kind {
            Kind::Text | Kind::Texts => {
                element.i32(6, converted::UTF8);
                element.nested(10, |logical| logical.nested(1, |_string| ()));
            }
            Kind::Time => {
                element.i32(6, converted::TIMESTAMP_MICROS);
                element.nested(10, |logical| logical.nested(8, microseconds_in_utc));
            }
            Kind::Flag | Kind::Number | Kind::Numbers | Kind::Bytes => {}
        }
    });
}

fn microseconds_in_utc(timestamp: &mut Struct<'_>) {
    timestamp.set_true(1);
    timestamp.nested(2, |unit| unit.nested(2, |_micros| ()));
}

/// A list is three elements of the schema, and any other field one.
fn push_field(out: &mut Vec<u8>, Field { name, kind, .. }: &Field) {
    if !kind.is_list() {
        return push_leaf(out, name, *kind);
    }
    push_struct(out, |outer| {
        outer.i32(3, OPTIONAL);
        outer.binary(4, name.as_bytes());
        outer.i32(5, 1);
        outer.i32(6, converted::LIST);
        outer.nested(10, |logical| logical.nested(3, |_list| ()));
    });
    push_struct(out, |middle| {
        middle.i32(3, REPEATED);
        middle.binary(4, b"list");
        middle.i32(5, 1);
    });
    push_leaf(out, "element", *kind);
}

fn describe_chunk(meta: &mut Struct<'_>, field: &Field, chunk: &Chunk, offset: u64) {
    let has_dictionary = chunk.data_start > chunk.start;
    meta.i32(1, physical_type(field.kind));
    meta.i32s(
        2,
        &[PLAIN, RLE, RLE_DICTIONARY][..2 + usize::from(has_dictionary)],
    );
    meta.texts(
        3,
        &[&field.name, "list", "element"][..if field.kind.is_list() { 3 } else { 1 }],
    );
    meta.i32(4, ZSTD);
    meta.i64(5, chunk.values as u64);
    meta.i64(6, chunk.plain_bytes as u64);
    meta.i64(7, chunk.bytes as u64);
    meta.i64(9, offset + chunk.data_start as u64);
    if has_dictionary {
        meta.i64(11, offset + chunk.start as u64);
    }
    if let Some([least, greatest]) = &chunk.bounds {
        meta.nested(12, |statistics| {
            statistics.i64(3, chunk.nulls as u64);
            statistics.binary(5, greatest);
            statistics.binary(6, least);
        });
    }
}

/// What is gathered for the end of a file: about 40 bytes for each column of each row group.
pub struct Footer {
    fields: Vec<Field>,
    /// Encoded.
    groups: Vec<u8>,
    group_count: usize,
    rows: u64,
}

impl Footer {
    /// That of a file with no rows yet.
    pub fn new(fields: Vec<Field>) -> Footer {
        Footer {
            fields,
            groups: Vec::new(),
            group_count: 0,
            rows: 0,
        }
    }

    /// The schema.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Notes a row group that is at this offset of the file.
    pub fn add(&mut self, group: &RowGroup, offset: u64) {
        let push_chunk = |out: &mut Vec<u8>, field, chunk| {
            push_struct(out, |column| {
                column.i64(2, 0);
                column.nested(3, |meta| describe_chunk(meta, field, chunk, offset));
            })
        };
        push_struct(&mut self.groups, |described| {
            described.structs(1, group.chunks.len(), |out| {
                self.fields
                    .iter()
                    .zip(&group.chunks)
                    .for_each(|(field, chunk)| push_chunk(out, field, chunk))
            });
            described.i64(
                2,
                group
                    .chunks
                    .iter()
                    .map(|chunk| chunk.plain_bytes as u64)
                    .sum(),
            );
            described.i64(3, group.rows as u64);
            described.i64(5, offset);
            described.i64(6, group.bytes().len() as u64);
        });
        self.group_count += 1;
        self.rows += group.rows as u64;
    }

    fn push_schema(&self, file: &mut Struct<'_>) {
        let lists = self
            .fields
            .iter()
            .filter(|field| field.kind.is_list())
            .count();
        file.structs(2, 1 + self.fields.len() + 2 * lists, |out| {
            push_struct(out, |root| {
                root.binary(4, b"schema");
                root.i32(5, self.fields.len());
            });
            self.fields.iter().for_each(|field| push_field(out, field));
        });
    }

    /// Appends the last bytes of the file, with these keys and values.
    pub fn write(&self, out: &mut Vec<u8>, metadata: &[(&str, &str)]) {
        let start = out.len();
        push_struct(out, |file| {
            file.i32(1, 1);
            self.push_schema(file);
            file.i64(3, self.rows);
            file.structs(4, self.group_count, |out| {
                out.extend_from_slice(&self.groups)
            });
            file.structs(5, metadata.len(), |out| {
                for (key, value) in metadata {
                    push_struct(out, |pair| {
                        pair.binary(1, key.as_bytes());
                        pair.binary(2, value.as_bytes());
                    });
                }
            });
            file.binary(
                6,
                concat!("ribstream version ", env!("CARGO_PKG_VERSION")).as_bytes(),
            );
            // Without these orders, engines do not believe the bounds.
            file.structs(7, self.fields.len(), |out| {
                self.fields
                    .iter()
                    .for_each(|_| push_struct(out, |order| order.nested(1, |_by_type| ())))
            });
        });
        out.extend_from_slice(&((out.len() - start) as u32).to_le_bytes());
        out.extend_from_slice(&MAGIC);
    }
}
