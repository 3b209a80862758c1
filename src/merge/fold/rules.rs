//! How a table folds: each column's function, the sequence groups, and what becomes of retractions.

use std::collections::BTreeSet;

use arrow::array::{Array, ArrayRef, AsArray};

use super::function::{Column, Function, Late, Retraction};
use super::numbers::{Operation, zero_factor};
use super::picks::Pick;
use crate::error::{Error, Result};
use crate::meta::Context;
use crate::options::MergeEngine;
use crate::types::row_kind::{DELETE, is_retraction};
use crate::types::{Cells, Datum, Kind, MAX_LENGTH, find_column};

const REMOVING_GROUPS: &str = "'partial-update.remove-record-on-sequence-group'";

#[derive(Clone, Copy, PartialEq)]
pub enum Deletes {
    Refuse,
    Ignore,
    /// A -D removes the row.
    Remove,
    /// Each column takes its value back.
    Retract,
}

#[derive(Clone)]
pub struct SequenceGroup {
    /// The columns that order the group's versions.
    pub fields: Vec<usize>,
    /// Whether a -D that is not behind removes the row.
    pub removes: bool,
}

pub struct Rules {
    pub(super) columns: Vec<Column>,
    pub(super) groups: Vec<SequenceGroup>,
    pub(super) deletes: Deletes,
    /// Whether the engine is `partial-update`, and not `aggregation`.
    pub(super) partial: bool,
}

impl Rules {
    /// The rules for whole rows.
    pub fn new(table: &Context) -> Result<Rules> {
        let (options, schema) = (&table.options, &table.schema);
        let partial = options.merge_engine == MergeEngine::PartialUpdate;
        let mut group_of = vec![None; schema.fields.len()];
        let groups = if partial { sequence_groups(table, &mut group_of)? } else { Vec::new() };
        let removes_by_group = groups.iter().any(|group| group.removes);
        let mut columns = Vec::new();
        for ((index, field), group) in schema.fields.iter().enumerate().zip(group_of) {
            let is_key = schema.primary_keys.contains(&field.name) || schema.partition_keys.contains(&field.name);
            let orders = group.is_some_and(|group| groups[group].fields.contains(&index));
            let own = options.of_column::<String>(&field.name, "aggregate-function")?;
            let mut column = match own.or_else(|| options.default_function.clone()) {
                _ if is_key || orders => Column::plain(field, Pick::Newest, group),
                _ if !partial && options.sequence_fields.0.contains(&field.name) => {
                    Column::aggregated(options, field, "last_value", None)?
                }
                Some(name) => Column::aggregated(options, field, &name, group)?,
                None if !partial => Column::aggregated(options, field, "last_non_null_value", None)?,
                None => Column::plain(field, if group.is_some() { Pick::Last } else { Pick::LastNonNull }, group),
            };
            if removes_by_group && column.retraction == Retraction::Refused {
                column.retraction = Retraction::OnlyRemoving;
            }
            columns.push(column);
        }
        let deletes = match partial {
            true if options.ignore_delete => Deletes::Ignore,
            true if !groups.is_empty() => Deletes::Retract,
            true if options.partial_update_removes => Deletes::Remove,
            true => Deletes::Refuse,
            false if options.aggregation_removes => Deletes::Remove,
            false => Deletes::Retract,
        };
        Ok(Rules { columns, groups, deletes, partial })
    }

    /// Refuses what Java refuses in a new table, though older releases made such tables and they can be read.
    pub fn validate(&self, table: &Context) -> Result<()> {
        let (options, grouped) = (&table.options, !self.groups.is_empty());
        let (removes, by_group) = (options.partial_update_removes, !options.removing_groups.0.is_empty());
        let on_delete = "'partial-update.remove-record-on-delete'";
        if self.partial {
            ensure!(!(removes && options.ignore_delete), Invalid, "{on_delete} cannot be used with 'ignore-delete'");
            ensure!(!(removes && grouped), Invalid, "{on_delete} cannot be used with a 'sequence-group'");
            ensure!(
                !(by_group && options.ignore_delete),
                Invalid,
                "{REMOVING_GROUPS} cannot be used with 'ignore-delete'"
            );
        }
        for Column { field, function, group, late, retraction } in &self.columns {
            let name = &field.name;
            let is_key = table.schema.primary_keys.contains(name);
            ensure!(!(is_key && group.is_some()), Invalid, "a 'sequence-group' cannot hold the key column '{name}'");
            let needs_group = *late != Late::Skipped && !matches!(function, Function::Pick(Pick::LastNonNull));
            ensure!(
                !(self.partial && needs_group && group.is_none()),
                Invalid,
                "column '{name}' must be in a 'sequence-group' to have an 'aggregate-function'"
            );
            ensure!(
                !(matches!(function, Function::Listagg(_)) && *field.kind() != Kind::VarChar(MAX_LENGTH)),
                Invalid,
                "'listagg' needs column '{name}' to be a STRING, not {}",
                field.kind()
            );
            ensure!(
                !(!self.partial && options.aggregation_removes && *retraction == Retraction::Ignored),
                Invalid,
                "'aggregation.remove-record-on-delete' cannot be used with 'fields.{name}.ignore-retract'"
            );
        }
        Ok(())
    }

    /// Adds to `fields` the columns that they depend on, and gives the rules for batches of just those.
    pub fn project(mut self, fields: &mut BTreeSet<usize>) -> Rules {
        let is_needed = |group: &usize| {
            self.groups[*group].removes || fields.iter().any(|field| self.columns[*field].group == Some(*group))
        };
        let needed = Vec::from_iter((0..self.groups.len()).filter(is_needed));
        self.groups = needed.iter().map(|group| self.groups[*group].clone()).collect();
        fields.extend(self.groups.iter().flat_map(|group| &group.fields));
        for field in self.groups.iter_mut().flat_map(|group| &mut group.fields) {
            *field = fields.range(..*field).count();
        }
        let kept = self.columns.into_iter().enumerate().filter(|(index, _)| fields.contains(index));
        let regroup = |group: usize| needed.partition_point(|other| *other < group);
        let columns = kept.map(|(_, column)| Column { group: column.group.map(regroup), ..column }).collect();
        Rules { columns, ..self }
    }

    /// Whether folding an insert by itself can give another row.
    pub(super) fn changes_lone_inserts(&self) -> bool {
        let tidies = |column: &Column| matches!(column.function, Function::Listagg(_) | Function::Collection(_));
        !self.groups.is_empty() || self.columns.iter().any(tidies)
    }

    pub(super) fn refusal(&self) -> Error {
        err!(
            Invalid,
            "a table with 'merge-engine' = 'partial-update' takes no -U or -D rows without 'ignore-delete', \
             'partial-update.remove-record-on-delete' or a 'sequence-group'"
        )
    }

    /// Refuses new rows on which a merge would fail, since that would leave the table unreadable.
    pub fn admit(&self, values: &[ArrayRef], kinds: &[i8]) -> Result<()> {
        let removes = |kind: i8| kind == DELETE && self.deletes == Deletes::Remove;
        let retracts = |row: &usize| is_retraction(kinds[*row]) && !removes(kinds[*row]);
        let retractions = Vec::from_iter((0..kinds.len()).filter(retracts));
        if self.deletes == Deletes::Refuse && !retractions.is_empty() {
            return Err(self.refusal());
        }
        for (column, array) in self.columns.iter().zip(values) {
            let reaches = |row: &usize| match column.group {
                Some(group) => self.groups[group].fields.iter().any(|field| values[*field].is_valid(*row)),
                None => !self.partial,
            };
            admit_column(column, array, kinds, retractions.iter().copied().filter(reaches))
                .map_err(|error| error.within(format_args!("column '{}'", column.field.name)))?;
        }
        Ok(())
    }
}

fn admit_column(
    column: &Column,
    array: &ArrayRef,
    kinds: &[i8],
    mut retractions: impl Iterator<Item = usize>,
) -> Result<()> {
    match (&column.function, column.retraction) {
        (_, Retraction::Refused) if retractions.next().is_some() => Err(column.refusal()),
        (_, Retraction::OnlyRemoving) if retractions.any(|row| kinds[row] != DELETE) => Err(column.refusal()),
        (Function::Arithmetic(Operation::Product), Retraction::Applied) if !column.field.kind().is_float() => {
            let cells = Cells::new(array);
            if retractions.any(|row| cells.get(row) == Datum::Int(0)) { Err(zero_factor()) } else { Ok(()) }
        }
        (Function::Bitmap(width), _) => {
            array.as_binary::<i32>().iter().flatten().try_for_each(|bytes| width.decode(bytes).map(drop))
        }
        _ => Ok(()),
    }
}

/// Reads the options `fields.A,B.sequence-group`, and notes each column's group.
fn sequence_groups(table: &Context, group_of: &mut [Option<usize>]) -> Result<Vec<SequenceGroup>> {
    let (fields, removing) = (&table.schema.fields, &table.options.removing_groups.0);
    let mut groups = Vec::new();
    for (key, guarded) in &table.options.all {
        let Some(names) = key.strip_prefix("fields.").and_then(|rest| rest.strip_suffix(".sequence-group")) else {
            continue;
        };
        let find = |names: &str| {
            let found = names.split(',').map(|name| find_column(fields, name.trim())).collect::<Result<Vec<_>>>();
            found.map_err(|error| error.within(format_args!("option '{key}'")))
        };
        let ordering = find(names)?;
        for column in find(guarded)?.into_iter().chain(ordering.iter().copied()) {
            let is_free = *group_of[column].get_or_insert(groups.len()) == groups.len();
            ensure!(is_free, Invalid, "column '{}' is in more than one 'sequence-group'", fields[column].name);
        }
        let removes = ordering.iter().any(|column| removing.contains(&fields[*column].name));
        groups.push(SequenceGroup { fields: ordering, removes });
    }
    for name in removing {
        let orders = groups.iter().flat_map(|group| &group.fields).any(|column| fields[*column].name == *name);
        ensure!(orders, Invalid, "{REMOVING_GROUPS} names '{name}', which orders no 'sequence-group'");
    }
    Ok(groups)
}
