//! Guards a handle that was opened before a schema change against the files written after it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::Result;
use crate::meta::{Context, DataFile};
use crate::types::{DataType, Field, Kind, keeps_order};

/// Fails if a file may hold, in one of the columns, a value that the table's older type for it cannot.
pub fn check_newer_files<'a>(
    table: &Context,
    columns: impl Iterator<Item = usize>,
    files: impl Iterator<Item = &'a Arc<DataFile>>,
) -> Result<()> {
    let ids = files.map(|file| file.schema_id);
    let newer = BTreeSet::from_iter(ids.filter(|id| *id > table.schema.id));
    let newer = newer.into_iter().map(|id| table.schema_by_id(id)).collect::<Result<Vec<_>>>()?;
    for column in columns.map(|column| &table.schema.fields[column]) {
        ensure!(
            newer.iter().all(|schema| member_fits(&schema.fields, column)),
            Conflict,
            "column '{}' has changed since the schema that the table was opened with; open it again with the latest",
            column.name
        );
    }
    Ok(())
}

/// A member that has been dropped reads as NULL.
fn member_fits(new: &[Field], old: &Field) -> bool {
    let same = new.iter().find(|field| field.id == old.id);
    same.map_or(old.data_type.nullable, |new| fits(&new.data_type, &old.data_type))
}

fn fits(new: &DataType, old: &DataType) -> bool {
    let values_fit = match (&new.kind, &old.kind) {
        (Kind::Row(new), Kind::Row(old)) => old.iter().all(|old| member_fits(new, old)),
        (Kind::Array(new), Kind::Array(old)) | (Kind::Map(_, new), Kind::Map(_, old)) => fits(new, old),
        (new, old) => keeps_order(new, old),
    };
    values_fit && (old.nullable || !new.nullable)
}
