//! An exact map from whole keys to numbers, as sorted runs that are merged as they pile up. Large runs leave the heap.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::UInt32Type;

use crate::error::Result;
use crate::merge::sort;
use crate::read::join;
use crate::types::{Batch, Cells, spill, take_rows};

pub struct KeyIndex {
    /// The key columns and then the numbers, in key order with no key twice. Of two runs, the later one counts.
    runs: Vec<Batch>,
    /// How many at the start of `runs` are too large to merge again.
    finished: usize,
    run_bytes: usize,
}

impl KeyIndex {
    /// It keeps about twice `run_bytes` on the heap.
    pub fn new(run_bytes: usize) -> KeyIndex {
        KeyIndex { runs: Vec::new(), finished: 0, run_bytes }
    }

    /// The keys may be in any order.
    pub fn insert(&mut self, mut keys: Vec<ArrayRef>, numbers: Vec<u32>) -> Result<()> {
        let (mut rows, mut start) = (numbers.len(), self.runs.len());
        if rows == 0 {
            return Ok(());
        }
        keys.push(Arc::new(UInt32Array::from(numbers)));
        self.runs.push(Batch { columns: keys, rows });
        while start > self.finished && self.runs[start - 1].rows < 2 * rows {
            start -= 1;
            rows += self.runs[start].rows;
        }
        let all = Batch::concat(&self.runs[start..])?;
        let groups = sort(&all.columns[..all.columns.len() - 1])?;
        let newest = take_rows(&all.columns, groups.iter().map(|group| group[group.len() - 1]))?;
        self.runs.splice(start.., [newest]);
        if self.runs[start].bytes() >= self.run_bytes {
            let spilt = spill(self.runs[self.finished..].iter().cloned().map(Ok))?;
            self.runs.splice(self.finished.., spilt);
            self.finished = self.runs.len();
        }
        Ok(())
    }

    /// The number of each key, where the keys are sorted and distinct.
    pub fn get(&self, keys: &[ArrayRef]) -> Vec<Option<u32>> {
        let (cells, mut numbers) = (Vec::from_iter(keys.iter().map(Cells::new)), vec![None; keys[0].len()]);
        let (key_columns, mut wanted) = (Vec::from_iter(0..keys.len()), Vec::from_iter(0..numbers.len() as u32));
        for run in self.runs.iter().rev() {
            let stored = run.columns[keys.len()].as_primitive::<UInt32Type>();
            for (key, row) in join(&cells, &mut &wanted[..], &run.project(&key_columns)) {
                numbers[key as usize] = Some(stored.value(row as usize));
            }
            wanted.retain(|key| numbers[*key as usize].is_none());
        }
        numbers
    }
}
