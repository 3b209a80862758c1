//! Plain file tables: a directory of Parquet, ORC, Avro, CSV, JSON or raw files, laid out as Flink's filesystem
//! connector lays it out.
//!
//! Such a table has a [`Context`] too, whose schema is in memory only and leaves out the metadata columns.

mod commit;
mod constants;
mod encode;
mod follower;
mod list;
mod metadata;
mod partition;
mod read;
mod write;

use std::sync::Arc;

pub use commit::{Committer, remove_orphans};
pub use encode::FileEncoder;
pub use follower::Follower;
pub use list::{Split, plan};
use metadata::Metadata;
pub use read::read;
use regex::Regex;
pub use write::Writer;

use crate::error::Result;
use crate::expr::Expr;
use crate::meta::{Context, Paths, Schema};
use crate::options::{FileOptions, Options, PlainFormat};
use crate::runtime::Runtime;
use crate::storage::Store;
use crate::types::{Field, Kind, check_members};

/// Paimon's options that apply to files too.
const SHARED_OPTIONS: &[&str] = &[
    "avro.codec",
    "dynamic-partition-overwrite",
    "file.block-size",
    "file.compression",
    "file.compression.zstd-level",
    "ignore-delete",
    "parquet.block.size",
    "parquet.compression",
    "parquet.page.row.count.limit",
    "partition.default-name",
    "source.split.open-file-cost",
    "source.split.target-size",
    "write-buffer-size",
];

/// What a file table has beside its context.
#[derive(Clone)]
pub struct Directory {
    pub options: Arc<FileOptions>,
    pub format: PlainFormat,
    /// The context's columns, and then the metadata columns.
    pub fields: Vec<Field>,
    /// The order in which a host sees them.
    pub order: Vec<usize>,
    /// The columns that the files hold.
    stored: Vec<usize>,
    metadata: Vec<Metadata>,
    /// Whether the columns were taken from a file, so that another file's further columns would be lost unseen.
    inferred: bool,
    pattern: Option<Regex>,
}

/// Without `columns`, it takes them from the first file, and the partitions from that file's path.
pub fn open(
    runtime: Arc<Runtime>,
    store: Arc<dyn Store>,
    root: &str,
    columns: Option<Vec<Field>>,
    options: FileOptions,
) -> Result<(Context, Directory)> {
    let format = options.format.ok_or_else(|| err!(Invalid, "option 'format' is missing"))?;
    let pattern = options.path_pattern.as_ref().map(|pattern| Regex::new(&format!("^(?:{pattern})$"))).transpose();
    let mut directory = Directory {
        pattern: pattern.map_err(|error| err!(Invalid, "option 'source.path.regex-pattern': {error}"))?,
        options: Arc::new(options),
        format,
        fields: Vec::new(),
        order: Vec::new(),
        stored: Vec::new(),
        metadata: Vec::new(),
        inferred: columns.is_none(),
    };
    let options = directory.options.clone();
    let context = |fields, partition: Vec<String>| {
        let shown = |key: &str| SHARED_OPTIONS.contains(&key) || FileOptions::KEYS.contains(&key);
        let mut stored =
            Options::from([("connector".into(), "filesystem".into()), ("file.compression".into(), "snappy".into())]);
        stored.extend(options.all.clone().into_iter().filter(|(key, _)| shown(key)));
        let mut schema = Schema::first(fields, stored, 0)?;
        schema.partition_keys = partition;
        Context::new(runtime.clone(), store.clone(), Paths::new(root), Arc::new(schema), Options::new())
    };
    let (mut columns, partition) = match columns {
        Some(columns) => (columns, options.partition.0.clone()),
        None => infer(&context(Vec::new(), Vec::new())?, &directory)?,
    };
    let metadata = Metadata::declare(&options.metadata.0, &mut columns)?;
    check_members(&columns)?;
    let is_metadata = |field: &Field| metadata.iter().any(|(name, _)| *name == field.name);
    let table = context(columns.iter().filter(|field| !is_metadata(field)).cloned().collect(), partition)?;

    let named = |name: &str| columns.iter().find(|field| field.name == name).cloned();
    directory.fields =
        table.schema.fields.iter().cloned().chain(metadata.iter().filter_map(|(name, _)| named(name))).collect();
    let position = |column: &Field| directory.fields.iter().position(|field| field.name == column.name);
    directory.order = columns.iter().filter_map(position).collect();
    directory.stored =
        (0..table.schema.fields.len()).filter(|column| table.shape.partition.position(*column).is_none()).collect();
    directory.metadata = metadata.into_iter().map(|(_, metadata)| metadata).collect();
    directory.check(&table).map(|()| (table, directory))
}

fn infer(table: &Context, directory: &Directory) -> Result<(Vec<Field>, Vec<String>)> {
    for file in list::existing_files(table, directory, &Expr::TRUE)? {
        let mut fields = read::infer(table, directory, &file)?;
        if fields.is_empty() {
            continue;
        }
        let mut keys = directory.options.partition.0.clone();
        if keys.is_empty() {
            keys.extend(partition::pairs(file.dir()).map(|(key, _)| key));
        }
        for key in &keys {
            if !fields.iter().any(|field| field.name == *key) {
                fields.push(Field::new(0, key, Kind::STRING.nullable()));
            }
        }
        return Ok((fields, keys));
    }
    Err(err!(NotFound, "{} has no file with rows to take the columns from", table.paths.root))
}

impl Directory {
    /// The same table under more options, for one writer or committer.
    pub fn with(&self, table: &Context, options: &Options) -> Result<(Arc<Context>, Arc<Directory>)> {
        if let Some(key) =
            ["path", "format", "partition", "metadata-columns"].iter().find(|key| options.contains_key(**key))
        {
            return Err(err!(Invalid, "option '{key}' can be set only when the table is opened"));
        }
        let shared = options.clone().into_iter().filter(|(key, _)| SHARED_OPTIONS.contains(&key.as_str())).collect();
        let own = FileOptions::checked(self.options.all.clone().into_iter().chain(options.clone()).collect())?;
        Ok((
            table.derive(table.schema.clone(), &shared)?.into(),
            Directory { options: own.into(), ..self.clone() }.into(),
        ))
    }

    fn stored_fields(&self) -> Vec<Field> {
        self.stored.iter().map(|column| self.fields[*column].clone()).collect()
    }

    fn check(&self, table: &Context) -> Result<()> {
        let stored = self.stored_fields();
        ensure!(!stored.is_empty(), Invalid, "a file table needs a column that is neither a partition nor metadata");
        let binary = table.shape.partition.kinds.iter().any(Kind::is_binary);
        ensure!(!binary, Unsupported, "a file table cannot be partitioned by a column of bytes");
        if let Some(nested) = stored.iter().find(|field| field.kind().is_nested() && self.format == PlainFormat::Csv) {
            return Err(err!(
                Unsupported,
                "'format' = 'csv' cannot hold column '{}' of type {}",
                nested.name,
                nested.kind()
            ));
        }
        let is_line = matches!(&stored[..], [field] if field.kind().is_string() || field.kind().is_binary());
        ensure!(
            is_line || self.format != PlainFormat::Raw,
            Unsupported,
            "'format' = 'raw' needs one column, of a string or bytes"
        );
        Ok(())
    }
}
