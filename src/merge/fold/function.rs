//! A column's aggregate function, from the options `fields.NAME.*`.

use std::cmp::Ordering;

use super::bitmaps::Width;
use super::collections::{Collection, Nested};
use super::listagg::Listagg;
use super::numbers::Operation;
use super::picks::Pick;
use crate::error::{Error, Result, suggestion};
use crate::options::{Names, TableOptions};
use crate::types::{Field, Kind, find_column};

const KNOWN: &str = "sum product min max first_value last_value first_non_null_value last_non_null_value listagg \
    bool_and bool_or collect merge_map nested_update rbm32 rbm64";

#[derive(Clone)]
pub enum Function {
    Pick(Pick),
    Extreme(Ordering),
    Arithmetic(Operation),
    Listagg(Listagg),
    Collection(Collection),
    Bitmap(Width),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Retraction {
    Applied,
    Ignored,
    Refused,
    /// A -U is refused. A -D is let in to remove the row, and ignored if it turns out to be behind.
    OnlyRemoving,
}

/// What becomes of a value whose sequence group is behind the row's.
#[derive(Clone, Copy, PartialEq)]
pub enum Late {
    Skipped,
    Prepended,
    Appended,
}

#[derive(Clone)]
pub struct Column {
    pub field: Field,
    pub function: Function,
    pub retraction: Retraction,
    pub late: Late,
    pub group: Option<usize>,
}

impl Column {
    /// A column that has no aggregate function.
    pub fn plain(field: &Field, pick: Pick, group: Option<usize>) -> Column {
        let (field, function) = (field.clone(), Function::Pick(pick));
        Column { field, function, retraction: Retraction::Applied, late: Late::Skipped, group }
    }

    pub fn aggregated(options: &TableOptions, field: &Field, name: &str, group: Option<usize>) -> Result<Column> {
        let function = Function::parse(options, field, name)
            .map_err(|error| error.within(format_args!("'fields.{}.aggregate-function' = '{name}'", field.name)))?;
        let retraction = match function {
            _ if options.of_column(&field.name, "ignore-retract")? == Some(true) => Retraction::Ignored,
            Function::Pick(Pick::Last | Pick::LastNonNull) | Function::Arithmetic(_) | Function::Collection(_) => {
                Retraction::Applied
            }
            _ => Retraction::Refused,
        };
        let collects = matches!(function, Function::Collection(Collection::Collect { .. }));
        let late = if collects && retraction == Retraction::Applied { Late::Appended } else { Late::Prepended };
        Ok(Column { field: field.clone(), function, retraction, late, group })
    }

    pub fn refusal(&self) -> Error {
        let name = &self.field.name;
        err!(
            Invalid,
            "its function takes no -U or -D rows; set 'fields.{name}.ignore-retract' = 'true' to pass them over"
        )
    }
}

impl Function {
    fn parse(options: &TableOptions, field: &Field, name: &str) -> Result<Function> {
        let (kind, column) = (field.kind(), field.name.as_str());
        let distinct = || options.of_column(column, "distinct").map(|distinct| distinct == Some(true));
        let (function, fits) = match name {
            "sum" => (Function::Arithmetic(Operation::Sum), kind.is_numeric()),
            "product" => (Function::Arithmetic(Operation::Product), kind.is_numeric()),
            "min" => (Function::Extreme(Ordering::Less), !kind.is_nested()),
            "max" => (Function::Extreme(Ordering::Greater), !kind.is_nested()),
            "bool_and" => (Function::Extreme(Ordering::Less), *kind == Kind::Boolean),
            "bool_or" => (Function::Extreme(Ordering::Greater), *kind == Kind::Boolean),
            "first_value" => (Function::Pick(Pick::First), true),
            "last_value" => (Function::Pick(Pick::Last), true),
            "first_non_null_value" | "first_not_null_value" => (Function::Pick(Pick::FirstNonNull), true),
            "last_non_null_value" => (Function::Pick(Pick::LastNonNull), true),
            "listagg" => {
                // Taken as it is, since spaces count.
                let delimiter = options.all.get(&format!("fields.{column}.list-agg-delimiter"));
                let listagg = Listagg { delimiter: delimiter.map_or(",", |text| text).into(), distinct: distinct()? };
                let splits = !(listagg.distinct && listagg.delimiter.is_empty());
                ensure!(splits, Unsupported, "Forebay lacks 'distinct' with an empty 'list-agg-delimiter'");
                (Function::Listagg(listagg), matches!(kind, Kind::VarChar(_)))
            }
            "collect" => {
                (Function::Collection(Collection::Collect { distinct: distinct()? }), matches!(kind, Kind::Array(_)))
            }
            "merge_map" => (Function::Collection(Collection::MergeMap), matches!(kind, Kind::Map(..))),
            "nested_update" => (Function::Collection(Collection::Nested(nested(options, field)?)), true),
            "rbm32" => (Function::Bitmap(Width::Bits32), matches!(kind, Kind::VarBinary(_))),
            "rbm64" => (Function::Bitmap(Width::Bits64), matches!(kind, Kind::VarBinary(_))),
            _ => return Err(err!(Unsupported, "Forebay lacks this function{}", suggestion(name, KNOWN.split(' ')))),
        };
        ensure!(fits, Invalid, "it does not apply to {kind}");
        Ok(function)
    }
}

fn nested(options: &TableOptions, field: &Field) -> Result<Nested> {
    let column = field.name.as_str();
    let members = match field.kind() {
        Kind::Array(element) => Some(&element.kind),
        _ => None,
    };
    let Some(Kind::Row(members)) = members else { return Err(err!(Invalid, "it does not apply to {}", field.kind())) };
    let named = |option: &str| -> Result<Vec<usize>> {
        let names = options.of_column::<Names>(column, option)?.unwrap_or_default().0;
        names
            .iter()
            .map(|name| find_column(members, name).map_err(|error| error.within(format!("'{option}'"))))
            .collect()
    };
    let (key, sequence) = (named("nested-key")?, named("nested-sequence-field")?);
    let strategy = options.of_column::<String>(column, "nested-key-null-strategy")?.map(|name| name.to_lowercase());
    ensure!(!key.is_empty() || sequence.is_empty(), Invalid, "'nested-sequence-field' needs 'nested-key'");
    ensure!(!key.is_empty() || strategy.is_none(), Invalid, "'nested-key-null-strategy' needs 'nested-key'");
    let drops_null_keys = match strategy.as_deref() {
        None | Some("merge") => false,
        Some("ignore") => true,
        Some(other) => return Err(err!(Unsupported, "Forebay lacks 'nested-key-null-strategy' = '{other}'")),
    };
    Ok(Nested {
        key,
        sequence,
        drops_null_keys,
        limit: options.of_column(column, "count-limit")?.unwrap_or(usize::MAX),
    })
}
