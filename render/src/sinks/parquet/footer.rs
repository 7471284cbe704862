//! The end of a Parquet file, in constant memory.
//!
//! The `parquet` crate keeps about 10 kB for each row group until a file ends. So it is asked for the footer of each
//! row group alone, and the descriptions are cut out, put aside and joined. A footer is Thrift's compact encoding:
//!
//! ```text
//! version and schema | number of rows | header of a list | row groups | other fields | length | magic
//! ```

use std::io::{Cursor, Read, Seek, Write};
use std::sync::Arc;

use integer_encoding::VarInt;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor};
use query::{CHUNK_BYTES, Progress, Reply, ReplyError};
use tempfile::SpooledTempFile;

use crate::sinks::batches::{Outcome, failed};

/// A file begins and ends with this.
pub const MAGIC: &[u8] = b"PAR1";
/// More than this goes to a temporary file.
const HELD_BYTES: usize = 256 << 10;
/// The next field is a list of structs, whose number follows.
const LONG_LIST_HEADER: [u8; 2] = [0x19, 0xfc];
/// A list of under 15 items has their number in its header.
const SHORT_LIST_HEADER_BYTES: usize = 2;
const WRITER: &str = concat!("ribstream version ", env!("CARGO_PKG_VERSION"));

/// The footer of a file of these row groups, without its length and the magic.
fn encoded(schema: &SchemaDescPtr, groups: Vec<RowGroupMetaData>) -> Outcome<Vec<u8>> {
    let rows = groups.iter().map(RowGroupMetaData::num_rows).sum();
    let file = FileMetaData::new(1, rows, Some(WRITER.into()), None, schema.clone(), None);
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(file, groups)).finish()?;
    bytes.truncate(bytes.len() - FOOTER_SIZE);
    Ok(bytes)
}

pub(super) struct Footer {
    schema: SchemaDescPtr,
    /// What comes before the number of rows.
    head: Vec<u8>,
    /// What comes after the row groups.
    tail: Vec<u8>,
    descriptions: SpooledTempFile,
    groups: u64,
    rows: i64,
    /// The size of all row groups.
    group_bytes: i64,
}

impl Footer {
    /// That of a file with no rows yet.
    pub fn new(schema: SchemaDescriptor) -> Outcome<Footer> {
        let schema = Arc::new(schema);
        let mut head = encoded(&schema, Vec::new())?;
        // Two footers first differ in their number of rows.
        let columns = schema
            .columns()
            .iter()
            .map(|column| ColumnChunkMetaData::builder(column.clone()).build());
        let one_row = RowGroupMetaData::builder(schema.clone())
            .set_num_rows(1)
            .set_column_metadata(columns.collect::<Result<_, _>>()?);
        let other = encoded(&schema, vec![one_row.build()?])?;
        let head_bytes = head
            .iter()
            .zip(&other)
            .take_while(|(one, other)| one == other)
            .count();
        let tail = head.split_off(head_bytes + 0_i64.required_space() + SHORT_LIST_HEADER_BYTES);
        head.truncate(head_bytes);
        let descriptions = SpooledTempFile::new(HELD_BYTES);
        Ok(Footer {
            schema,
            head,
            tail,
            descriptions,
            groups: 0,
            rows: 0,
            group_bytes: 0,
        })
    }

    /// Notes the next row group, which was written as the first of a file.
    pub fn add(&mut self, group: RowGroupMetaData) -> Outcome {
        let shift = self.group_bytes;
        let rows = group.num_rows();
        self.groups += 1;
        self.rows += rows;
        self.group_bytes += group.compressed_size();
        let moved = RowGroupMetaData::builder(self.schema.clone())
            .set_num_rows(rows)
            .set_total_byte_size(group.total_byte_size())
            .set_file_offset(MAGIC.len() as i64 + shift);
        let columns = group
            .into_builder()
            .take_columns()
            .into_iter()
            .map(|column| {
                let data = column.data_page_offset() + shift;
                let dictionary = column.dictionary_page_offset().map(|offset| offset + shift);
                column
                    .into_builder()
                    .set_data_page_offset(data)
                    .set_dictionary_page_offset(dictionary)
                    .build()
            });
        let moved = moved.set_column_metadata(columns.collect::<Result<_, _>>()?);
        let alone = encoded(&self.schema, vec![moved.build()?])?;
        let start = self.head.len() + rows.required_space() + SHORT_LIST_HEADER_BYTES;
        self.descriptions
            .write_all(&alone[start..alone.len() - self.tail.len()])
            .map_err(|error| {
                format!("cannot keep its footer in a temporary file: {error}; see --spill-dir")
                    .into()
            })
    }

    pub fn into_reply(self) -> Outcome<Box<dyn Reply>> {
        let Footer {
            mut head,
            mut tail,
            mut descriptions,
            groups,
            rows,
            ..
        } = self;
        head.extend(rows.encode_var_vec());
        head.extend(LONG_LIST_HEADER);
        head.extend(groups.encode_var_vec());
        let length = descriptions.stream_position()? + (head.len() + tail.len()) as u64;
        tail.extend(u32::try_from(length)?.to_le_bytes());
        tail.extend(MAGIC);
        descriptions.rewind()?;
        Ok(Box::new(Copied(
            Cursor::new(head)
                .chain(descriptions)
                .chain(Cursor::new(tail)),
        )))
    }
}

struct Copied<R>(R);

impl<R: Read + Send> Reply for Copied<R> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let copied = self
            .0
            .by_ref()
            .take(CHUNK_BYTES as u64)
            .read_to_end(out)
            .map_err(failed)?;
        Ok(if copied < CHUNK_BYTES {
            Progress::Done
        } else {
            Progress::More
        })
    }
}

#[cfg(test)]
mod tests {
    use parquet::file::metadata::ParquetMetaDataReader;
    use parquet::schema::parser::parse_message_type;

    use super::*;

    #[test]
    fn the_crate_reads_a_footer_of_any_number_of_row_groups() {
        let message = Arc::new(parse_message_type("message m { optional int64 a; }").unwrap());
        for count in [0, 1, 15, 20_000] {
            let mut footer = Footer::new(SchemaDescriptor::new(message.clone())).unwrap();
            for rows in 1..=count {
                let column = ColumnChunkMetaData::builder(footer.schema.column(0));
                let column = column
                    .set_data_page_offset(4)
                    .set_total_compressed_size(10)
                    .build()
                    .unwrap();
                let group = RowGroupMetaData::builder(footer.schema.clone()).set_num_rows(rows);
                footer
                    .add(group.add_column_metadata(column).build().unwrap())
                    .unwrap();
            }
            assert_eq!(footer.descriptions.is_rolled(), count == 20_000);
            let bytes = query::reply::to_vec(footer.into_reply().unwrap()).unwrap();
            let read = ParquetMetaDataReader::decode_metadata(&bytes[..bytes.len() - FOOTER_SIZE])
                .unwrap();
            let places = read
                .row_groups()
                .iter()
                .map(|group| (group.num_rows(), group.column(0).data_page_offset()));
            assert!(places.eq((1..=count).map(|rows| (rows, 10 * rows - 6))));
            assert_eq!(read.file_metadata().num_rows(), count * (count + 1) / 2);
        }
    }
}
