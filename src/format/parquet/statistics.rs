//! The bounds that a footer and a page index give for a top-level scalar column.

use arrow::array::{Array, ArrayRef, UInt64Array};
use arrow::datatypes::Field as ArrowField;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::Type as Physical;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use crate::error::Result;
use crate::expr::Bounds;
use crate::types::{Cells, Datum};

/// The statistics of consecutive ranges of rows: row groups or pages.
pub struct Ranges {
    mins: Cells,
    maxes: Cells,
    nulls: UInt64Array,
    pub rows: Vec<usize>,
}

impl Ranges {
    fn new(mins: ArrayRef, maxes: ArrayRef, nulls: UInt64Array, rows: Vec<usize>) -> Result<Ranges> {
        ensure!([mins.len(), maxes.len(), nulls.len()] == [rows.len(); 3], Corrupt, "its page indexes disagree");
        Ok(Ranges { mins: Cells::new(&mins), maxes: Cells::new(&maxes), nulls, rows })
    }

    pub fn bounds(&self, index: usize) -> Bounds<'_> {
        let nulls = self.nulls.is_valid(index).then(|| self.nulls.value(index) as i64);
        Bounds::new(self.mins.get(index), self.maxes.get(index), nulls, Some(self.rows[index] as i64))
    }
}

/// Writers before parquet-mr 1.10 compared bytes and unsigned integers as signed, so their bounds do not hold.
pub fn are_misordered(chunk: &ColumnChunkMetaData, field: &ArrowField) -> bool {
    let of_bytes = matches!(chunk.column_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    (of_bytes || field.data_type().is_unsigned_integer())
        && chunk.statistics().is_some_and(|it| it.is_min_max_deprecated() && it.min_bytes_opt().is_some())
}

fn converter<'a>(footer: &'a ParquetMetaData, leaf: usize, field: &'a ArrowField) -> Result<StatisticsConverter<'a>> {
    let converter = StatisticsConverter::from_column_index(leaf, field, footer.file_metadata().schema_descr())?;
    Ok(converter.with_missing_null_counts_as_zero(false))
}

pub fn of_groups(
    footer: &ParquetMetaData,
    groups: std::ops::Range<usize>,
    leaf: usize,
    field: &ArrowField,
) -> Result<Ranges> {
    let (converter, groups) = (converter(footer, leaf, field)?, &footer.row_groups()[groups]);
    let rows = groups.iter().map(|group| group.num_rows() as usize).collect();
    Ranges::new(
        converter.row_group_mins(groups)?,
        converter.row_group_maxes(groups)?,
        converter.row_group_null_counts(groups)?,
        rows,
    )
}

/// `None` if the file has no page index.
pub fn of_pages(footer: &ParquetMetaData, group: usize, leaf: usize, field: &ArrowField) -> Result<Option<Ranges>> {
    let (Some(values), Some(offsets)) = (footer.column_index(), footer.offset_index()) else { return Ok(None) };
    let (converter, groups) = (converter(footer, leaf, field)?, [group]);
    let starts = offsets[group][leaf].page_locations().iter().map(|page| page.first_row_index);
    let starts: Vec<i64> = starts.chain([footer.row_group(group).num_rows()]).collect();
    ensure!(starts[0] == 0 && starts.is_sorted(), Corrupt, "its pages are out of order");
    let rows = starts.windows(2).map(|pair| (pair[1] - pair[0]) as usize).collect();
    let (mins, maxes) =
        (converter.data_page_mins(values, offsets, &groups)?, converter.data_page_maxes(values, offsets, &groups)?);
    Ranges::new(mins, maxes, converter.data_page_null_counts(values, offsets, &groups)?, rows).map(Some)
}

pub fn of_file(footer: &ParquetMetaData, leaf: usize, field: &ArrowField) -> Result<(Datum<'static>, Datum<'static>)> {
    let ranges = of_groups(footer, 0..footer.num_row_groups(), leaf, field)?;
    let groups: Vec<usize> = (0..ranges.rows.len()).filter(|group| ranges.bounds(*group).may_have_values).collect();
    let known = groups.iter().all(|group| !ranges.mins.get(*group).is_null() && !ranges.maxes.get(*group).is_null());
    let (min, max) = (
        groups.iter().map(|group| ranges.mins.get(*group)).min(),
        groups.iter().map(|group| ranges.maxes.get(*group)).max(),
    );
    Ok(min
        .zip(max)
        .filter(|_| known)
        .map_or((Datum::Null, Datum::Null), |(min, max)| (min.into_owned(), max.into_owned())))
}
