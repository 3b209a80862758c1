//! Keeps a snapshot's list of manifests short. Merging is tiered, so that an entry is rewritten a logarithmic number
//! of times and a commit's cost does not grow with the table.

use foldhash::HashSet;

use crate::error::Result;
use crate::meta::{Context, Manifest, ManifestWriter, manifest};

/// Merges the end of `manifests` if it is due, and gives the manifests that it wrote.
pub fn merge(table: &Context, manifests: &mut Vec<Manifest>) -> Result<Vec<Manifest>> {
    let Some(start) = start_of_merge(table, manifests) else { return Ok(Vec::new()) };
    let merged = rewrite(table, &manifests[start..])?;
    manifests.splice(start.., merged.clone());
    Ok(merged)
}

fn start_of_merge(table: &Context, manifests: &[Manifest]) -> Option<usize> {
    let small = manifests.iter().rev().take_while(|manifest| ManifestWriter::is_small(table, manifest)).count();
    let (added, deleted) = manifests
        .iter()
        .fold((0, 0), |(added, deleted), manifest| (added + manifest.added, deleted + manifest.deleted));
    let due = small >= table.options.manifest_merge_count.max(2);
    // A merge of everything pays once a third of the files in the manifests are dead.
    if 3 * deleted > added && (due || manifests.len() - small > 1) {
        return Some(0);
    }
    due.then(|| {
        let (mut start, mut entries) = (manifests.len(), 0);
        while start > manifests.len() - small
            && (manifests.len() - start < 2 || manifests[start - 1].entries() <= 2 * entries)
        {
            start -= 1;
            entries += manifests[start].entries();
        }
        start
    })
}

/// Drops each addition together with its deletion. Only the deletions are held in memory.
fn rewrite(table: &Context, manifests: &[Manifest]) -> Result<Vec<Manifest>> {
    let mut deleted = foldhash::HashMap::default();
    manifest::visit_all(table, manifests.iter().filter(|manifest| manifest.deleted > 0), &mut |entry| {
        if !entry.is_add() {
            *deleted.entry(entry.key()).or_insert(0) += 1;
        }
        Ok(())
    })?;
    let (mut writer, mut cancelled) = (ManifestWriter::new(table), HashSet::default());
    manifest::visit_all(table, manifests, &mut |entry| {
        let key = entry.key();
        match deleted.get_mut(&key) {
            Some(1..) if entry.is_add() => drop(cancelled.insert(key)),
            Some(left) if !entry.is_add() => {
                *left -= 1;
                if !cancelled.remove(&key) {
                    writer.push(entry)?;
                }
            }
            _ => writer.push(entry)?,
        }
        Ok(())
    })?;
    writer.finish()
}
