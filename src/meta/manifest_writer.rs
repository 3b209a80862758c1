//! Writes entries into as many manifests as they need.

use super::manifest::VERSION;
use super::records::write_cached;
use super::{Context, Entry, Manifest, Stats, avro};
use crate::error::Result;
use crate::types::{Datum, Row};

/// Dropping it unfinished removes what it wrote.
pub struct ManifestWriter<'a> {
    table: &'a Context,
    entries: Vec<Entry>,
    memory: usize,
    written: Vec<Manifest>,
}

impl<'a> ManifestWriter<'a> {
    pub fn new(table: &'a Context) -> ManifestWriter<'a> {
        ManifestWriter { table, entries: Vec::new(), memory: 0, written: Vec::new() }
    }

    /// The size in memory at which a manifest ends. Entries take about eight times as much there as in the file.
    fn full(table: &Context) -> usize {
        table.options.manifest_size.0.saturating_mul(8).min(table.runtime.budget.for_task(2))
    }

    /// Whether merging this manifest with others could give a larger one.
    pub fn is_small(table: &Context, manifest: &Manifest) -> bool {
        (manifest.size as usize) < table.options.manifest_size.0
            && (manifest.entries() as usize) < Self::full(table) / 2048
    }

    pub fn write_all(table: &'a Context, entries: &[Entry]) -> Result<Vec<Manifest>> {
        let mut writer = ManifestWriter::new(table);
        entries.iter().try_for_each(|entry| writer.push(entry))?;
        writer.finish()
    }

    pub fn push(&mut self, entry: &Entry) -> Result<()> {
        self.memory += entry.memory();
        self.entries.push(entry.clone());
        if self.memory >= Self::full(self.table) { self.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Vec<Manifest>> {
        self.flush().map(|()| std::mem::take(&mut self.written))
    }

    fn flush(&mut self) -> Result<()> {
        let entries = std::mem::take(&mut self.entries);
        if entries.is_empty() {
            return Ok(());
        }
        let added = entries.iter().filter(|entry| entry.is_add()).count() as i64;
        let (buckets, levels) =
            (entries.iter().map(|entry| entry.bucket), entries.iter().map(|entry| entry.file.level));
        let manifest = Manifest {
            version: VERSION,
            name: String::new(),
            size: 0,
            added,
            deleted: entries.len() as i64 - added,
            partition_stats: partition_stats(self.table, &entries)?,
            schema_id: entries.iter().map(|entry| entry.file.schema_id).fold(0, i64::max),
            min_bucket: buckets.clone().min(),
            max_bucket: buckets.max(),
            min_level: levels.clone().min(),
            max_level: levels.max(),
            sidecars: None,
        };
        let (name, size) =
            write_cached(self.table, "manifest-", &avro::MANIFEST, entries, std::mem::take(&mut self.memory))?;
        self.written.push(Manifest { name, size, ..manifest });
        Ok(())
    }
}

impl Drop for ManifestWriter<'_> {
    fn drop(&mut self) {
        self.table.discard(self.written.iter().map(|manifest| Ok(self.table.paths.manifest(&manifest.name))));
    }
}

fn partition_stats(table: &Context, entries: &[Entry]) -> Result<Stats> {
    let kinds = &table.shape.partition.kinds;
    let (mut min, mut max, mut nulls): (Row, Row, _) =
        (vec![Datum::Null; kinds.len()], vec![Datum::Null; kinds.len()], vec![0; kinds.len()]);
    for run in entries.chunk_by(|a, b| a.partition == b.partition) {
        for (index, value) in run[0].partition.values(table)?.into_iter().enumerate() {
            if value.is_null() {
                nulls[index] += run.len() as i64;
            } else if !kinds[index].is_binary() {
                if min[index].is_null() || value < min[index] {
                    min[index] = value.clone();
                }
                max[index] = value.max(max[index].clone());
            }
        }
    }
    Ok(Stats::new(kinds, &min, &max, nulls.into_iter().map(Some).collect()))
}
