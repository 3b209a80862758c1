//! Finds the stored versions of sorted keys in some files, by a sorted join with each. A file that fits is decoded
//! once into the cache. Of one that does not, only the pages that may hold the keys are read.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int64Type;

use crate::datafile::{Bucket, Column, Decoded, FileScan, decoded_bytes};
use crate::error::Result;
use crate::expr::{Expr, Test};
use crate::meta::DataFile;
use crate::types::{Batch, Batches, Cells, Values, take_rows};

pub struct Probe<'a> {
    pub bucket: &'a Bucket,
    /// The table's columns to fetch, in order, the key among them.
    pub fields: &'a [usize],
}

/// The rows of one batch of a file that match.
pub struct Found {
    /// A stored batch.
    pub rows: Batch,
    /// For each row, the index of its key, and its position in the file.
    pub matches: Vec<(u32, u64)>,
}

impl Probe<'_> {
    /// `keys` are the key columns of sorted, distinct keys, and `wanted` the indexes of those to look for, in order.
    /// Rows that are marked as deleted are not found.
    pub fn find(&self, file: &Arc<DataFile>, keys: &[ArrayRef], wanted: &[u32]) -> Result<Vec<Found>> {
        self.find_in(file, keys, wanted, |keys, wanted| self.candidates(file, keys, wanted))
    }

    /// The same, in the stored batches that `candidates` gives for the keys within the file's range: either all of its
    /// rows, or some, which then end with their positions.
    pub fn find_in(
        &self,
        file: &Arc<DataFile>,
        keys: &[ArrayRef],
        wanted: &[u32],
        candidates: impl FnOnce(&[Cells], &[u32]) -> Result<Batches>,
    ) -> Result<Vec<Found>> {
        let table = &self.bucket.table;
        let keys = Vec::from_iter(keys.iter().map(Cells::new));
        let (min, max) = file.key_range(table)?;
        let wanted = &wanted[wanted.partition_point(|key| Cells::compare(&keys, *key as usize, &min).is_lt())..];
        let mut wanted = &wanted[..wanted.partition_point(|key| Cells::compare(&keys, *key as usize, &max).is_le())];
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let deleted = self.bucket.deleted.get(&file.name).map(|deleted| deleted.read(table)).transpose()?;
        let key_columns =
            Vec::from_iter(table.shape.key.indexes.iter().map(|key| self.fields.partition_point(|field| field < key)));
        let (mut found, mut start) = (Vec::new(), 0);
        for batch in candidates(&keys, wanted)? {
            let mut batch = batch?;
            let positions = (batch.columns.len() > self.fields.len() + 2).then(|| batch.columns.pop()).flatten();
            let position = |row: u32| {
                positions
                    .as_ref()
                    .map_or(start + u64::from(row), |all| all.as_primitive::<Int64Type>().value(row as usize) as u64)
            };
            let mut pairs = join(&keys, &mut wanted, &batch.project(&key_columns));
            pairs.retain(|(_, row)| deleted.as_ref().is_none_or(|deleted| !deleted.contains(position(*row))));
            if !pairs.is_empty() {
                let matches = pairs.iter().map(|(key, row)| (*key, position(*row))).collect();
                found.push(Found { rows: take_rows(&batch.columns, pairs.iter().map(|(_, row)| *row))?, matches });
            }
            start += batch.rows as u64;
        }
        Ok(found)
    }

    /// All of the file's rows, those marked as deleted too.
    pub fn whole(&self, file: &Arc<DataFile>) -> Result<FileScan> {
        Ok(FileScan { deleted: None, ..self.bucket.scan(file, Column::stored(self.fields), &Arc::new(Expr::TRUE))? })
    }

    fn candidates(&self, file: &Arc<DataFile>, keys: &[Cells], wanted: &[u32]) -> Result<Batches> {
        let (table, scan) = (&self.bucket.table, self.whole(file)?);
        if Decoded::get(table, &scan.path, self.fields.iter().copied()).is_some() {
            return Ok(scan.batches());
        }
        if table.runtime.cache.admits(decoded_bytes(file) * self.fields.len() / table.schema.fields.len()) {
            // Rows that compress well may prove too many after all.
            let (path, mut rest, mut batches, mut bytes) = (scan.path.clone(), scan.batches(), Vec::new(), 0);
            while table.runtime.cache.admits(bytes) {
                let Some(batch) = rest.next().transpose()? else {
                    Decoded::put(table, &path, self.fields.to_vec(), batches.clone());
                    return Ok(Box::new(batches.into_iter().map(Ok)));
                };
                bytes += batch.bytes();
                batches.push(batch);
            }
            return Ok(Box::new(batches.into_iter().map(Ok).chain(rest)));
        }
        self.pages(file, keys, wanted)
    }

    /// The rows that may have the keys, with their positions. Only the pages that can hold them are read.
    pub fn pages(&self, file: &Arc<DataFile>, keys: &[Cells], wanted: &[u32]) -> Result<Batches> {
        let (key, mut scan) = (&self.bucket.table.shape.key, self.whole(file)?);
        let listed = key.indexes.iter().zip(&key.kinds).zip(keys).filter(|((_, kind), _)| !kind.is_float());
        scan.filter = Arc::new(Expr::and(listed.map(|((column, kind), cells)| {
            let mut values = Vec::from_iter(wanted.iter().map(|key| cells.get(*key as usize).into_owned()));
            values.sort();
            values.dedup();
            Expr::Test(*column, kind.clone(), Test::In(values, false))
        })));
        scan.columns.push(Column::Position);
        Ok(scan.batches())
    }
}

/// The pairs of a wanted key and a row of `stored` that are equal. The keys that it has passed leave `wanted`.
pub fn join(keys: &[Cells], wanted: &mut &[u32], stored: &Batch) -> Vec<(u32, u32)> {
    let columns = Vec::from_iter(stored.columns.iter().map(Cells::new));
    match (keys, &columns[..]) {
        ([Cells { values: Values::I64(a, _), .. }], [Cells { values: Values::I64(b, _), .. }]) => {
            gallop(wanted, stored.rows, |row, key| b[row].cmp(&a[key]))
        }
        ([Cells { values: Values::I32(a), .. }], [Cells { values: Values::I32(b), .. }]) => {
            gallop(wanted, stored.rows, |row, key| b[row].cmp(&a[key]))
        }
        _ => gallop(wanted, stored.rows, |row, key| {
            let mut orders = columns.iter().zip(keys).map(|(stored, keys)| stored.get(row).cmp(&keys.get(key)));
            orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
        }),
    }
}

fn gallop(wanted: &mut &[u32], rows: usize, compare: impl Fn(usize, usize) -> std::cmp::Ordering) -> Vec<(u32, u32)> {
    let (mut pairs, mut row) = (Vec::new(), 0);
    while let Some((key, rest)) = wanted.split_first() {
        let before = |row| compare(row, *key as usize).is_lt();
        let mut step = 1;
        while row + step <= rows && before(row + step - 1) {
            (row, step) = (row + step, step * 2);
        }
        row = Cells::partition_point(row..rows.min(row + step - 1), before);
        if row == rows {
            break;
        }
        pairs.extend(compare(row, *key as usize).is_eq().then_some((*key, row as u32)));
        *wanted = rest;
    }
    pairs
}
