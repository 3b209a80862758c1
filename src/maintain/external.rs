//! What a dropped table leaves outside its directory.

use crate::error::Result;
use crate::meta::{Context, index, manifest};

/// Deletes the files outside the table that any of its manifests names. Their directories stay, as other tables may
/// share them.
pub fn delete_external_files(table: &Context) -> Result<()> {
    for listed in table.store.list(&format!("{}/manifest", table.paths.root))? {
        if listed.name.starts_with("index-manifest-") {
            for file in index::read_named(table, &listed.name)?.iter().filter(|file| file.external_path.is_some()) {
                table.store.delete(&file.path(table)?)?;
            }
        } else if listed.name.starts_with("manifest-") && !listed.name.starts_with("manifest-list-") {
            manifest::visit_named(table, &listed.name, &mut |entry| {
                let outside =
                    entry.file.external_path.as_ref().map(|_| table.file_paths(&entry.bucket_id(), &entry.file));
                outside.transpose()?.iter().flatten().try_for_each(|path| table.store.delete(path))
            })?;
        }
    }
    Ok(())
}
