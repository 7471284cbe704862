//! What the `parquet` crate alone needs for a whole table of an archive. `engines.py` sets it beside `columnar/`.
//!
//! Each figure is a floor: the crate gets dictionary arrays and every core, and no path is made into a row or of one.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

/// Those that a path is read back from.
const OF_PATHS: &str = "time op viewNumber family prefix rawKey peer peerNumber pathId lastUpdate stale rawLabel origin asPath \
    nextHop linkLocalNextHop med localPref communities largeCommunities rawAttributes";

fn as_dictionary(field: &Field) -> Field {
    let kind = match field.data_type() {
        DataType::Utf8 => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
        DataType::List(item) => DataType::List(Arc::new(as_dictionary(item))),
        other => other.clone(),
    };
    field.clone().with_data_type(kind)
}

struct Table {
    path: String,
    footer: ArrowReaderMetadata,
}

impl Table {
    fn open(path: &str) -> Table {
        let plain =
            ArrowReaderMetadata::load(&File::open(path).unwrap(), ArrowReaderOptions::new())
                .unwrap();
        let schema = Schema::new(Vec::from_iter(
            plain
                .schema()
                .fields()
                .iter()
                .map(|field| as_dictionary(field)),
        ));
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        Table {
            path: path.into(),
            footer: ArrowReaderMetadata::try_new(plain.metadata().clone(), options).unwrap(),
        }
    }

    /// Some columns of one row group, or without names all.
    fn read(&self, group: usize, names: Option<&str>) -> Vec<RecordBatch> {
        let columns = names.map_or(ProjectionMask::all(), |names| {
            ProjectionMask::columns(self.footer.parquet_schema(), names.split_whitespace())
        });
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            File::open(&self.path).unwrap(),
            self.footer.clone(),
        );
        let reader = builder
            .with_row_groups(vec![group])
            .with_projection(columns)
            .with_batch_size(1 << 15)
            .build()
            .unwrap();
        reader.map(Result::unwrap).collect()
    }

    /// The time that `work` gives for all row groups, shared among the cores.
    fn time_all(&self, work: impl Fn(usize) -> Duration + Sync) -> Duration {
        let cores = std::thread::available_parallelism().unwrap().get();
        let share = |core| {
            (core..self.footer.metadata().num_row_groups())
                .step_by(cores)
                .map(&work)
                .sum::<Duration>()
        };
        std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..cores).map(|core| scope.spawn(move || share(core))));
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .max()
                .unwrap()
        })
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed()
}

/// Returns the size of the row group.
fn write(batches: &[RecordBatch]) -> i64 {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::None);
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batches[0].schema(), Some(properties.build())).unwrap();
    batches
        .iter()
        .for_each(|batch| writer.write(batch).unwrap());
    writer.close().unwrap().row_group(0).compressed_size()
}

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() {
    let path = std::env::args()
        .nth(1)
        .expect("give a file of an archive's tables/");
    let table = Table::open(&path);
    let written = AtomicI64::new(0);
    let writing = table.time_all(|group| {
        let batches = table.read(group, None);
        timed(|| written.fetch_add(write(&batches), Ordering::Relaxed))
    });
    let figures = serde_json::json!({
        "footer": timed(|| Table::open(&path)).as_secs_f64(),
        "footerBytes": table.footer.metadata().memory_size(),
        "bytes": written.into_inner(),
        "write": writing.as_secs_f64(),
        "paths": table.time_all(|group| timed(|| table.read(group, Some(OF_PATHS)))).as_secs_f64(),
        "origins": table.time_all(|group| timed(|| table.read(group, Some("originAs")))).as_secs_f64(),
        "groups": table.footer.metadata().num_row_groups(),
    });
    println!("{figures}");
}
