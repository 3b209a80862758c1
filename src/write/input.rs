//! Checks a host's batch against the table.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int8Array, Int32Array, RecordBatch, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::is_null;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::{Int8Type, Int32Type};

use crate::error::{Error, Result};
use crate::expr::Literal;
use crate::meta::{Bucketing, Columns, Context};
use crate::types::row_kind::{self, DELETE, INSERT, UPDATE_BEFORE, is_retraction};
use crate::types::{BUCKET_COLUMN, Batch, DataType, Field, Kind, accept, find_column, to_array};

pub const UNASSIGNED: i32 = -1;

/// The table's columns, then each row's kind, and then, if buckets are dynamic, its bucket.
#[derive(Clone)]
pub struct Input {
    pub batch: Batch,
    width: usize,
}

impl Input {
    pub fn new(table: &Context, given: &RecordBatch) -> Result<Input> {
        let (fields, rows) = (&table.schema.fields, given.num_rows());
        let mut found: Vec<Option<&ArrayRef>> = vec![None; fields.len() + 2];
        for (index, (field, array)) in given.schema_ref().fields().iter().zip(given.columns()).enumerate() {
            let slot = match field.name().as_str() {
                name if fields.get(index).is_some_and(|field| field.name == name) => index,
                row_kind::COLUMN => fields.len(),
                BUCKET_COLUMN if table.shape.bucketing == Bucketing::Dynamic => fields.len() + 1,
                name => find_column(fields, name)?,
            };
            ensure!(found[slot].replace(array).is_none(), Invalid, "the batch has column '{}' twice", field.name());
        }
        let column = |(field, array): (&Field, &Option<&ArrayRef>)| {
            let array = array.ok_or_else(|| err!(Invalid, "the batch lacks column '{}'", field.name))?;
            named(&field.name, array, &field.data_type).and_then(|array| with_default(field, array))
        };
        let mut columns = fields.iter().zip(&found).map(column).collect::<Result<Vec<_>>>()?;
        columns.push(match (&table.options.row_kind_field, found[fields.len()]) {
            (Some(name), _) => parse_kinds(name, &columns[find_column(fields, name)?])?,
            (None, Some(kinds)) => named(row_kind::COLUMN, kinds, &Kind::TinyInt.not_null())?,
            (None, None) => Arc::new(Int8Array::from_value(INSERT, rows)),
        });
        if table.shape.bucketing == Bucketing::Dynamic {
            let given = found[fields.len() + 1]
                .map(|buckets| named(BUCKET_COLUMN, buckets, &Kind::Int.not_null()))
                .transpose()?;
            let in_range = |buckets: &ArrayRef| {
                buckets.as_primitive::<Int32Type>().values().iter().all(|bucket| (0..i16::MAX.into()).contains(bucket))
            };
            ensure!(
                given.as_ref().is_none_or(in_range),
                Invalid,
                "column '{BUCKET_COLUMN}' holds a bucket that no assigner gives"
            );
            columns.push(given.unwrap_or_else(|| Arc::new(Int32Array::from_value(UNASSIGNED, rows))));
        }
        let input = Input { batch: Batch { columns, rows }, width: fields.len() };
        let known = input.kinds().iter().fold(0, |all, kind| all | kind) & !DELETE == 0;
        ensure!(
            known,
            Invalid,
            "column '{}' holds a value other than 0 (+I), 1 (-U), 2 (+U) or 3 (-D)",
            row_kind::COLUMN
        );
        Ok(input)
    }

    /// Drops the retractions that the table ignores. Only a table with a primary key takes others.
    pub fn without_ignored(mut self, table: &Context) -> Result<Input> {
        let (options, kinds) = (&table.options, self.kinds());
        if !is_retraction(kinds.iter().fold(0, |all, kind| all | kind)) {
            return Ok(self);
        }
        let ignored = |kind: i8| {
            options.ignore_delete && is_retraction(kind) || options.ignore_update_before && kind == UPDATE_BEFORE
        };
        let keep = BooleanBuffer::collect_bool(kinds.len(), |row| !ignored(kinds[row]));
        ensure!(
            table.shape.keyed() || !keep.set_indices().any(|row| is_retraction(kinds[row])),
            Invalid,
            "a table without a primary key takes no -U or -D rows; set 'ignore-delete' = 'true' to drop them"
        );
        self.batch = self.batch.filter(keep)?;
        Ok(self)
    }

    pub fn concat(inputs: &[Input]) -> Result<Input> {
        Ok(Input {
            batch: Batch::concat(&Vec::from_iter(inputs.iter().map(|input| input.batch.clone())))?,
            width: inputs[0].width,
        })
    }

    /// Other rows of the same table.
    pub fn with_batch(&self, batch: Batch) -> Input {
        Input { batch, width: self.width }
    }

    pub fn values(&self) -> Batch {
        Batch { columns: self.batch.columns[..self.width].to_vec(), rows: self.batch.rows }
    }

    pub fn select(&self, columns: &Columns) -> Vec<ArrayRef> {
        self.batch.project(&columns.indexes).columns
    }

    pub fn kinds(&self) -> &[i8] {
        self.batch.columns[self.width].as_primitive::<Int8Type>().values()
    }

    /// Empty unless buckets are dynamic, or the rows have been placed across partitions.
    pub fn buckets(&self) -> &[i32] {
        self.batch.columns.get(self.width + 1).map_or(&[], |buckets| buckets.as_primitive::<Int32Type>().values())
    }
}

fn named(name: &str, array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    accept(array, data_type).map_err(|error| error.within(format_args!("column '{name}'")))
}

/// Puts a column's default value in the place of each NULL, as Java's writer does.
fn with_default(field: &Field, array: ArrayRef) -> Result<ArrayRef> {
    let Some(value) = (if array.null_count() > 0 { default_of(field)? } else { None }) else { return Ok(array) };
    Ok(zip(&is_null(&array)?, &Scalar::new(value), &array)?)
}

/// A column's default value, as an array of one.
pub fn default_of(field: &Field) -> Result<Option<ArrayRef>> {
    let Some(text) = field.default_value.as_deref() else { return Ok(None) };
    let text = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')).unwrap_or(text);
    let refuse =
        |error: Error| err!(Unsupported, "Forebay cannot apply the default value of column '{}': {error}", field.name);
    let value = Literal::Text(text.into()).to_datum(field.kind()).map_err(refuse)?;
    to_array(field.kind(), [value].into_iter()).map(Some)
}

fn parse_kinds(name: &str, array: &ArrayRef) -> Result<ArrayRef> {
    let texts = array
        .as_string_opt::<i32>()
        .ok_or_else(|| err!(Invalid, "'rowkind.field' names '{name}', which is no string"))?;
    let parse = |text: Option<&str>| {
        let kind = row_kind::NAMES.iter().position(|known| text.is_some_and(|text| text.eq_ignore_ascii_case(known)));
        kind.map(|kind| kind as i8).ok_or_else(|| {
            err!(Invalid, "column '{name}' holds '{:.20}', not +I, -U, +U or -D", text.unwrap_or("NULL"))
        })
    };
    Ok(Arc::new(Int8Array::from(texts.iter().map(parse).collect::<Result<Vec<_>>>()?)))
}
