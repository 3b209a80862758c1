//! The values that a path gives to columns, which decide a filter for a directory or a file before it is opened.

use arrow::array::{ArrayRef, new_null_array};

use super::list::File;
use super::{Directory, partition};
use crate::error::Result;
use crate::expr::Expr;
use crate::meta::Context;
use crate::types::{Datum, Field, to_array};

/// Columns that are the same in all rows of a directory or a file.
#[derive(Default)]
pub struct Constants {
    columns: Vec<usize>,
    pub values: Vec<Datum<'static>>,
}

impl Constants {
    /// The partition columns that a path below the table gives a value.
    pub fn of_dir(table: &Context, dir: &str) -> Result<Constants> {
        let mut constants = Constants::default();
        for column in &table.shape.partition.indexes {
            constants.add(*column, partition::value(table, dir, &table.schema.fields[*column])?);
        }
        Ok(constants)
    }

    /// The partition columns and the metadata columns.
    pub fn of_file(table: &Context, directory: &Directory, file: &File) -> Result<Constants> {
        let (mut constants, root) = (Constants::of_dir(table, file.dir())?, &table.paths.root);
        ensure!(
            constants.columns == table.shape.partition.indexes,
            Invalid,
            "{} lies in no directory for each partition column of {:?}",
            file.path(root),
            table.schema.partition_keys
        );
        for (metadata, column) in directory.metadata.iter().zip(table.schema.fields.len()..) {
            constants.add(column, Some(metadata.of(root, file)));
        }
        Ok(constants)
    }

    pub fn add(&mut self, column: usize, value: Option<Datum<'static>>) {
        self.columns.extend(value.is_some().then_some(column));
        self.values.extend(value);
    }

    /// What is left of `filter` for rows with these values.
    pub fn narrow(&self, directory: &Directory, filter: &Expr) -> Result<Expr> {
        let kinds = Vec::from_iter(self.columns.iter().map(|column| directory.fields[*column].kind().clone()));
        filter.given(&self.columns, &self.values, &kinds)
    }

    /// A column of so many rows, which is NULL unless it has a value here.
    pub fn repeat(&self, column: usize, field: &Field, rows: usize) -> Result<ArrayRef> {
        match self.columns.iter().position(|other| *other == column).map(|at| &self.values[at]) {
            None | Some(Datum::Null) => Ok(new_null_array(&field.kind().to_arrow(), rows)),
            Some(Datum::Bytes(bytes)) => {
                to_array(field.kind(), std::iter::repeat_n(Datum::Bytes(bytes[..].into()), rows))
            }
            Some(value) => to_array(field.kind(), std::iter::repeat_n(value.clone(), rows)),
        }
    }
}
