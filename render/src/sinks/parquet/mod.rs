//! Rows as one Parquet file, with a row group for each batch.

mod footer;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use footer::{Footer, MAGIC};
use parking_lot::Mutex;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;
use query::Reply;
use query::cells::{Abridged, Field, Kind};

use super::arrays;
use super::batches::{Container, Outcome, push_exactly};

/// The row groups of a part that the footer does not have yet.
#[derive(Default)]
struct Waiting {
    groups: Vec<RowGroupMetaData>,
    is_whole: bool,
}

/// A row group's offset is known only once all before it are written.
struct Ledger {
    /// `None` once it is being sent.
    footer: Option<Footer>,
    /// The first part that is not whole in the footer.
    next: u64,
    waiting: BTreeMap<u64, Waiting>,
}

impl Ledger {
    fn settle(&mut self) -> Outcome {
        while let (Some(footer), Some(part)) = (&mut self.footer, self.waiting.remove(&self.next)) {
            for group in part.groups {
                footer.add(group)?;
            }
            self.next += u64::from(part.is_whole);
        }
        Ok(())
    }
}

pub(super) struct File {
    schema: TypePtr,
    properties: Arc<WriterProperties>,
    ledger: Mutex<Ledger>,
}

fn properties(fields: &[Field]) -> Outcome<WriterProperties> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_write_batch_size(8192)
        .set_data_page_row_count_limit(usize::MAX)
        // An index of pages would have offsets.
        .set_offset_index_disabled(true)
        .set_statistics_enabled(EnabledStatistics::None);
    // Engines skip row groups by these bounds. Those of a text, such as a prefix, would tell them little.
    for field in fields
        .iter()
        .filter(|field| matches!(field.kind, Kind::Number | Kind::Time))
    {
        properties =
            properties.set_column_statistics_enabled(field.name().into(), EnabledStatistics::Chunk);
    }
    Ok(properties.build())
}

impl Container for File {
    type Cells = Abridged;
    const ENCODED_BYTES: usize = 320 << 10;

    fn new(fields: &[Field]) -> Outcome<File> {
        let stored = ArrowSchemaConverter::new().convert(&arrays::schema(fields))?;
        let schema = stored.root_schema_ptr();
        let ledger = Ledger {
            footer: Some(Footer::new(stored)?),
            next: 0,
            waiting: BTreeMap::new(),
        };
        Ok(File {
            schema,
            properties: properties(fields)?.into(),
            ledger: Mutex::new(ledger),
        })
    }

    fn head(&self, out: &mut Vec<u8>) -> Outcome {
        out.extend_from_slice(MAGIC);
        Ok(())
    }

    fn batch(&self, part: u64, batch: &RecordBatch, out: &mut Vec<u8>) -> Outcome {
        // It is written as the only row group of a file, and cut out of that.
        let mut file =
            SerializedFileWriter::new(Vec::new(), self.schema.clone(), self.properties.clone())?;
        let writers =
            ArrowRowGroupWriterFactory::try_new(&file, batch.schema())?.create_column_writers(0)?;
        let mut group = file.next_row_group()?;
        // Column by column, since one that is open takes many times its size.
        for ((field, array), mut writer) in batch
            .schema_ref()
            .fields()
            .iter()
            .zip(batch.columns())
            .zip(writers)
        {
            for leaf in compute_leaves(field, array)? {
                writer.write(&leaf)?;
            }
            writer.close()?.append_to_row_group(&mut group)?;
        }
        let description = Arc::unwrap_or_clone(group.close()?);
        file.flush()?;
        push_exactly(out, &file.inner()[MAGIC.len()..]);
        let mut ledger = self.ledger.lock();
        ledger
            .waiting
            .entry(part)
            .or_default()
            .groups
            .push(description);
        ledger.settle()
    }

    fn end_part(&self, part: u64) -> Outcome {
        let mut ledger = self.ledger.lock();
        ledger.waiting.entry(part).or_default().is_whole = true;
        ledger.settle()
    }

    fn tail(&self) -> Outcome<Box<dyn Reply>> {
        self.ledger
            .lock()
            .footer
            .take()
            .ok_or("its footer was sent already")?
            .into_reply()
    }
}
