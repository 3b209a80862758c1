//! Reads the files of one bucket, singly or as the sorted runs of a merge.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::{Column, FileScan, batch_rows, in_turn, spill};
use crate::error::Result;
use crate::expr::Expr;
use crate::merge::{Merger, Origin, Run, Section, Windows};
use crate::meta::deletions::VectorLocation;
use crate::meta::{BucketId, Context, DataFile};
use crate::types::Batches;

const BATCH_BYTES: usize = 4 << 20;
const WINDOW_BYTES: usize = 16 << 20;
/// The batches of a table with many columns are larger, since each column of a batch costs a little.
const COLUMN_BYTES: usize = 64 << 10;

/// A file's deletion vector.
#[derive(Clone)]
pub enum Deleted {
    Stored(VectorLocation),
    Loaded(Arc<RoaringTreemap>),
}

impl Deleted {
    pub fn read(&self, table: &Context) -> Result<Arc<RoaringTreemap>> {
        match self {
            Deleted::Stored(location) => location.read(table).map(Arc::new),
            Deleted::Loaded(vector) => Ok(vector.clone()),
        }
    }
}

/// What a merge is to find out.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Versions as they are stored.
    Versions,
    /// Rows, for which sequence numbers need only be in order.
    Rows,
    /// Where in their files those lie. Each batch ends with that column.
    Positions,
}

pub struct Bucket {
    pub table: Arc<Context>,
    pub id: BucketId,
    /// By data file.
    pub deleted: BTreeMap<String, Deleted>,
}

impl Bucket {
    pub fn new(
        table: &Arc<Context>,
        id: &BucketId,
        vectors: impl IntoIterator<Item = (String, VectorLocation)>,
    ) -> Bucket {
        let deleted = vectors.into_iter().map(|(name, location)| (name, Deleted::Stored(location))).collect();
        Bucket { table: table.clone(), id: id.clone(), deleted }
    }

    fn share(&self, most: usize) -> usize {
        let most = most.max(COLUMN_BYTES * self.table.schema.fields.len());
        self.table.runtime.budget.for_task(self.table.runtime.threads + 1).min(most)
    }

    /// How many of the file's rows are neither retractions nor marked as deleted, if the metadata tells.
    pub fn known_rows(&self, file: &DataFile) -> Option<usize> {
        let deleted = match self.deleted.get(&file.name) {
            _ if self.table.shape.keyed() && file.may_hold_retractions() => None,
            Some(Deleted::Stored(location)) => location.range.deleted_rows,
            Some(Deleted::Loaded(vector)) => vector.len().try_into().ok(),
            None => Some(0),
        };
        file.rows.checked_sub(deleted?)?.try_into().ok()
    }

    /// A scan of the file's rows that are not marked as deleted, which the caller may narrow.
    pub fn scan(&self, file: &Arc<DataFile>, columns: Vec<Column>, filter: &Arc<Expr>) -> Result<FileScan> {
        Ok(FileScan {
            table: self.table.clone(),
            path: self.table.file_path(&self.id, file)?,
            file: file.clone(),
            columns,
            filter: filter.clone(),
            only: None,
            deleted: self.deleted.get(&file.name).cloned(),
            drop_retractions: false,
            batch_rows: batch_rows(file, self.share(BATCH_BYTES)),
            ahead_bytes: self.table.runtime.network.stream_bytes(),
        })
    }

    /// The windows of a section. `key_filter` may test only key columns: any other test could pass an old version of
    /// a key and fail the new one.
    pub fn windows(
        &self,
        section: &Section,
        merger: &Merger,
        key_filter: &Arc<Expr>,
        purpose: Purpose,
    ) -> Result<Windows> {
        let mut columns = Column::stored(&merger.fields);
        if purpose != Purpose::Versions && section.is_in_sequence() {
            columns[merger.fields.len()] = Column::LastSequence;
        }
        columns.extend((purpose == Purpose::Positions).then_some(Column::Position));
        let run_bytes =
            self.share(WINDOW_BYTES) / section.runs.len() * self.table.schema.fields.len() / merger.fields.len();
        let rows = section.files.iter().map(|file| batch_rows(file, run_bytes)).min().unwrap_or(1);
        let ahead_bytes = self.table.runtime.network.stream_bytes() / section.runs.len() as u64;
        let scan = |index: &usize| {
            Ok(FileScan {
                batch_rows: rows,
                ahead_bytes,
                ..self.scan(&section.files[*index], columns.clone(), key_filter)?
            })
        };
        let run = |files: &Vec<usize>| {
            let scans = files.iter().map(scan).collect::<Result<Vec<_>>>()?;
            scans
                .first()
                .filter(|first| first.is_remote())
                .cloned()
                .into_iter()
                .for_each(|first| first.fetch_ahead(true));
            let origins =
                Vec::from_iter(files.iter().map(|file| Origin { level: section.files[*file].level, file: *file }));
            let with_origin = |(batches, origin): (Batches, Origin)| batches.map(move |batch| Ok((batch?, origin)));
            Ok(Box::new(in_turn(scans).into_iter().zip(origins).flat_map(with_origin)) as Run)
        };
        let runs = section.runs.iter().map(run).collect::<Result<_>>()?;
        let (runs, decoders) = spill::within_budget(&self.table, section, runs, rows, columns.len())?;
        Ok(Windows::new(runs, merger, rows, 2 * self.share(WINDOW_BYTES) / section.runs.len()).holding(decoders))
    }
}
