//! The batches of a read, as a host gets them.

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;

use crate::error::{Code, Error, Result};
use crate::runtime::Cancel;
use crate::types::Batches;

/// Yields no empty batch. After an error it yields that error again, so that none is taken for the end.
pub struct Stream {
    schema: SchemaRef,
    batches: Result<Batches>,
    left: u64,
    cancel: Cancel,
}

impl Stream {
    pub(crate) fn new(schema: SchemaRef, batches: Batches, limit: Option<u64>, cancel: Cancel) -> Stream {
        Stream { schema, batches: Ok(batches), left: limit.unwrap_or(u64::MAX), cancel }
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let batches = self.batches.as_mut().map_err(|error| error.clone())?;
        self.cancel.check()?;
        if self.left == 0 {
            *batches = Box::new(std::iter::empty());
        }
        let Some(batch) = batches.find(|batch| !matches!(batch, Ok(batch) if batch.rows == 0)).transpose()? else {
            return Ok(None);
        };
        let batch = batch.slice(0, self.left.min(batch.rows as u64) as usize);
        self.left -= batch.rows as u64;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), batch.columns, &options);
        batch.map(Some).map_err(|error| {
            Error::from(error).within("the stored rows do not fit the schema").with_code(Code::Corrupt)
        })
    }
}

impl Iterator for Stream {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        self.next_batch().inspect_err(|error| self.batches = Err(error.clone())).transpose()
    }
}
