//! Reads splits. Each file is a lane that the pool runs ahead of the host.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, Int8Array};

use super::constants::Constants;
use super::list::{File, Split};
use super::metadata::Metadata;
use super::{Directory, partition};
use crate::error::{Code, Error, Result, contain};
use crate::expr::Expr;
use crate::format::conform::Names;
use crate::format::plain::{PlainFile, Wanted};
use crate::meta::Context;
use crate::options::PlainFormat;
use crate::runtime::{Ahead, Counter, Prefetch};
use crate::storage::{Source, file_name};
use crate::types::{Batch, Batches, Datum, Field, deferred, row_kind};

struct Query {
    table: Arc<Context>,
    directory: Arc<Directory>,
    columns: Vec<usize>,
    filter: Arc<Expr>,
    /// The path of each file, and for a distant one its opening once that has begun.
    sources: Vec<(String, OnceLock<Opening>)>,
}

type Opening = Ahead<Arc<dyn Source>>;

/// How many distant files are opened ahead of the one whose turn has come.
const FILES_AHEAD: usize = 16;

/// The rows of the splits in order. Batches of a follower's split end with a column of kinds.
pub fn read(
    table: &Arc<Context>,
    directory: &Arc<Directory>,
    columns: &[usize],
    filter: &Arc<Expr>,
    splits: Vec<Split>,
) -> Batches {
    let files = splits.into_iter().flat_map(|split| split.files.into_iter().map(move |file| (file, split.followed)));
    let files = Vec::from_iter(files);
    let query = Arc::new(Query {
        table: table.clone(),
        directory: directory.clone(),
        columns: columns.into(),
        filter: filter.clone(),
        sources: files.iter().map(|(file, _)| (file.path(&table.paths.root), OnceLock::new())).collect(),
    });
    let lane = |(index, (file, followed)): (usize, (File, bool))| -> Batches {
        let (query, path) = (query.clone(), file.path(&table.paths.root));
        let mut batches = deferred(move || query.read(&file, index, followed));
        // Decoders panic on some corrupt input.
        Box::new(std::iter::from_fn(move || {
            contain(|| batches.next().transpose()).map_err(|error| blame(error, &path)).transpose()
        }))
    };
    let (lanes, counters) = (files.into_iter().enumerate().map(lane).collect(), table.runtime.counters.clone());
    let count = move |batch: &Result<Batch>| batch.iter().for_each(|batch| counters.add(Counter::RowsRead, batch.rows));
    Box::new(Prefetch::new(table.runtime.clone(), lanes, Batch::bytes).inspect(count))
}

pub fn infer(table: &Context, directory: &Directory, file: &File) -> Result<Vec<Field>> {
    let fields = table.runtime.enter(|| {
        contain(|| open(table, directory, file, table.store.open(&file.path(&table.paths.root))?, None)?.infer())
    });
    fields.map_err(|error| blame(error, &file.path(&table.paths.root)))
}

/// A store's errors name the file already.
fn blame(error: Error, path: &str) -> Error {
    match error.code {
        Code::Internal => error.with_code(Code::Corrupt).within(path),
        Code::Corrupt | Code::Invalid | Code::Unsupported => error.within(path),
        _ => error,
    }
}

fn open(
    table: &Context,
    directory: &Directory,
    file: &File,
    source: Arc<dyn Source>,
    columns: Option<&[Field]>,
) -> Result<PlainFile> {
    table.cancel.check()?;
    let path = file.path(&table.paths.root);
    ensure!(source.size() == file.size, Conflict, "{path} has changed since it was listed");
    let closed = directory.inferred || directory.options.refuses_extra;
    PlainFile::open(source, file_name(&path), &directory.options, columns, closed)
}

impl Query {
    fn source(&self, index: usize) -> Result<Arc<dyn Source>> {
        let table = &self.table;
        for (path, opening) in self.sources[index..].iter().take(if table.is_remote() { FILES_AHEAD } else { 0 }) {
            let (store, path) = (table.store.clone(), path.clone());
            // A footer lies in the last bytes, and a small file comes whole with them.
            let open =
                move || store.open(&path).and_then(|it| it.read(it.size().saturating_sub(1)..it.size()).map(|_| it));
            opening.get_or_init(|| table.runtime.network.ahead(open));
        }
        let (path, opening) = &self.sources[index];
        opening.get().map_or_else(|| table.store.open(path), Ahead::wait)
    }

    /// The name in a file of each stored column. One that it lacks becomes a constant.
    fn locate(&self, file: &File, names: &[String], constants: &mut Constants) -> Result<Vec<Wanted>> {
        let (directory, mut located) = (&self.directory, Vec::new());
        let (in_file, declared) = (Names::new(names), Names::new(directory.fields.iter().map(|field| &field.name)));
        let mut any_found = names.is_empty();
        for (column, field) in directory.stored.iter().map(|column| (*column, &directory.fields[*column])) {
            let found = in_file.find(&field.name).map(|index| &names[index]);
            let found = found.filter(|name| **name == field.name || !declared.contains(name));
            any_found |= found.is_some();
            let constant = if found.is_some() { None } else { partition::value(&self.table, file.dir(), field)? };
            ensure!(
                found.is_some() || !Metadata::is_key(&field.name),
                Invalid,
                "it lacks the column '{}'; to get the file's own, list it in 'metadata-columns'",
                field.name
            );
            // A later object may have a key that the first ones lack.
            if found.is_some() || constant.is_none() && directory.format == PlainFormat::Json {
                located.push(Wanted { name: found.unwrap_or(&field.name).clone(), field: field.clone(), column });
            } else {
                ensure!(
                    constant.is_some() || field.data_type.nullable && !directory.options.refuses_missing,
                    Invalid,
                    "it lacks the column '{}'",
                    field.name
                );
                constants.add(column, constant.or(Some(Datum::Null)));
            }
        }
        ensure!(any_found, Invalid, "it has none of the table's columns, but {:.200}", format!("{names:?}"));
        let unknown = |name: &&String| declared.find(name).is_none();
        if let Some(name) = names.iter().filter(|_| directory.options.refuses_extra).find(unknown) {
            return Err(err!(Invalid, "it has a column '{name:.100}' that the table lacks"));
        }
        if let Some(name) = names.iter().filter(|_| directory.inferred).find(unknown) {
            return Err(err!(
                Invalid,
                "it has a column '{name:.100}' that the first file lacks, so the columns must be given"
            ));
        }
        Ok(located)
    }

    fn read(self: Arc<Self>, file: &File, index: usize, followed: bool) -> Result<Batches> {
        let (table, directory) = (&self.table, &self.directory);
        let mut constants = Constants::of_file(table, directory, file)?;
        let filter = Arc::new(constants.narrow(directory, &self.filter)?);
        if filter.is_false() {
            return Ok(Box::new(std::iter::empty()));
        }
        let opened = open(table, directory, file, self.source(index)?, Some(&directory.stored_fields()))?;
        let mut wanted = self.locate(file, &opened.names()?, &mut constants)?;
        let mut needed = filter.columns();
        needed.extend(&self.columns);
        wanted.retain(|one| needed.contains(&one.column));
        let (needed, decoded) = (Vec::from_iter(needed), Vec::from_iter(wanted.iter().map(|one| one.column)));
        let batches = opened.read(wanted, filter.clone(), table.runtime.network.stream_bytes())?;
        Ok(Box::new(batches.filter(|batch| !matches!(batch, Ok(Batch { rows: 0, .. }))).map(move |batch| {
            let batch = batch?;
            let column = |column: &usize| match decoded.binary_search(column) {
                Ok(at) => Ok(batch.columns[at].clone()),
                Err(_) => constants.repeat(*column, &self.directory.fields[*column], batch.rows),
            };
            let held = needed.iter().map(column).collect::<Result<Vec<_>>>()?;
            let held = |column: usize| &held[needed.partition_point(|other| *other < column)];
            let kinds = followed.then(|| Arc::new(Int8Array::from_value(row_kind::INSERT, batch.rows)) as ArrayRef);
            let columns = self.columns.iter().map(|column| held(*column).clone()).chain(kinds).collect();
            Batch { columns, rows: batch.rows }.filter(filter.eval(batch.rows, &held)?)
        })))
    }
}
