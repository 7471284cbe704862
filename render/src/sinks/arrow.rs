//! Rows as an Arrow stream.

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use query::cells::{Field, Packed};
use query::{CHUNK_BYTES, Reply};

use super::arrays;
use super::batches::{Container, Outcome, push_exactly};

pub(super) struct Stream(SchemaRef);

impl Stream {
    /// One that is past the schema. No column has a dictionary, so no batch depends on another.
    fn writer(&self) -> Outcome<StreamWriter<Vec<u8>>> {
        let mut writer = StreamWriter::try_new(Vec::new(), &self.0)?;
        writer.get_mut().clear();
        Ok(writer)
    }
}

impl Container for Stream {
    type Cells = Packed;
    const ENCODED_BYTES: usize = CHUNK_BYTES;

    fn new(fields: &[Field]) -> Outcome<Stream> {
        Ok(Stream(arrays::schema(fields)))
    }

    fn head(&self, out: &mut Vec<u8>) -> Outcome {
        StreamWriter::try_new(out, &self.0)?;
        Ok(())
    }

    fn batch(&self, _: u64, batch: &RecordBatch, out: &mut Vec<u8>) -> Outcome {
        let mut writer = self.writer()?;
        writer.write(batch)?;
        push_exactly(out, writer.get_ref());
        Ok(())
    }

    fn tail(&self) -> Outcome<Box<dyn Reply>> {
        Ok(query::fixed(self.writer()?.into_inner()?))
    }
}
