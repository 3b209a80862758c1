//! The filesystem catalog: a warehouse directory holds `NAME.db` directories, which hold tables.

mod alter;
mod maxcompute;
mod registry;
mod rename;
mod stored;
mod validate;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use alter::{Change, ColumnChange};
use maxcompute::MaxCompute;

use crate::error::{Error, Result};
use crate::maintain;
use crate::meta::{Context, MAIN_BRANCH, Paths, Schema, check_name};
use crate::options::Options;
use crate::runtime::Runtime;
use crate::storage::{self, Ask, Pipeline, Store};
use crate::table::{Kind, Table};
use crate::types::fields_from_arrow;

/// It exists without being created.
const DEFAULT_DATABASE: &str = "default";
const DATABASE_SUFFIX: &str = ".db";
const BRANCH_INFIX: &str = "$branch_";

#[derive(Clone)]
pub struct Catalog {
    runtime: Arc<Runtime>,
    store: Arc<dyn Store>,
    warehouse: String,
    /// Options that every new table starts from.
    table_defaults: Options,
    metastore: Option<Arc<MaxCompute>>,
}

impl Catalog {
    pub fn open(runtime: Arc<Runtime>, options: &Options) -> Result<Catalog> {
        for (key, known) in [("type", &["paimon", "forebay"][..]), ("metastore", &["filesystem", "maxcompute"])] {
            if let Some(value) =
                options.get(key).filter(|value| !known.iter().any(|known| value.trim().eq_ignore_ascii_case(known)))
            {
                return Err(err!(Unsupported, "Forebay has no catalog with '{key}' = '{value}'"));
            }
        }
        let warehouse = options.get("warehouse").filter(|warehouse| !warehouse.trim().is_empty());
        let warehouse = warehouse.ok_or_else(|| err!(Invalid, "option 'warehouse' is missing"))?;
        let (store, warehouse) = storage::resolve(&runtime, warehouse, options)?;
        Catalog::on_store(runtime, store, warehouse, options)
    }

    /// A catalog whose warehouse is a directory of the caller's own store.
    pub fn on_store(
        runtime: Arc<Runtime>,
        store: Arc<dyn Store>,
        warehouse: String,
        options: &Options,
    ) -> Result<Catalog> {
        let store = storage::metered(store, &runtime.counters);
        store.list(&format!("{warehouse}/"))?;
        let defaults =
            options.iter().filter_map(|(key, value)| Some((key.strip_prefix("table-default.")?.into(), value.clone())));
        let registers = options.get("metastore").is_some_and(|name| name.trim().eq_ignore_ascii_case("maxcompute"));
        let metastore =
            registers.then(|| MaxCompute::connect(&runtime, &warehouse, options)).transpose()?.map(Arc::new);
        Ok(Catalog { runtime, store, warehouse, table_defaults: defaults.collect(), metastore })
    }

    fn database_dir(&self, name: &str) -> Result<String> {
        check_name("database", name).map(|()| format!("{}/{name}{DATABASE_SUFFIX}", self.warehouse))
    }

    fn has_database(&self, name: &str) -> Result<bool> {
        Ok(name == DEFAULT_DATABASE || self.store.has_dir(&self.database_dir(name)?)?)
    }

    fn existing_database(&self, name: &str) -> Result<String> {
        ensure!(self.has_database(name)?, NotFound, "database '{name}' does not exist");
        self.database_dir(name)
    }

    fn table_paths(&self, database: &str, name: &str) -> Result<Paths> {
        check_name("table", name)?;
        Ok(Paths::new(&format!("{}/{name}", self.database_dir(database)?)))
    }

    fn has_table(&self, paths: &Paths) -> Result<bool> {
        Ok(!paths.list_ids(&*self.store, "schema")?.is_empty())
    }

    /// The place for a new table.
    fn new_table_paths(&self, database: &str, name: &str) -> Result<Paths> {
        ensure!(!name.contains('$'), Invalid, "'{name}' cannot name a table: $ marks a system table or a branch");
        self.existing_database(database).and_then(|_| self.table_paths(database, name))
    }

    pub fn list_databases(&self) -> Result<Vec<String>> {
        let dirs = self.store.list(&format!("{}/", self.warehouse))?;
        let names = dirs.iter().filter(|dir| dir.is_dir).filter_map(|dir| dir.name.strip_suffix(DATABASE_SUFFIX));
        Ok(BTreeSet::from_iter(names.chain([DEFAULT_DATABASE])).into_iter().map(String::from).collect())
    }

    pub fn create_database(&self, name: &str, if_not_exists: bool) -> Result<()> {
        ensure!(name != "sys", Invalid, "the database name 'sys' is reserved");
        ensure!(if_not_exists || !self.has_database(name)?, Exists, "database '{name}' already exists");
        self.store.make_dir(&self.database_dir(name)?)
    }

    pub fn drop_database(&self, name: &str, if_exists: bool, cascade: bool) -> Result<()> {
        if if_exists && !self.has_database(name)? {
            return Ok(());
        }
        let tables = self.list_tables(name)?;
        ensure!(
            cascade || tables.is_empty(),
            Invalid,
            "database '{name}' is not empty: drop its tables, or ask for cascade"
        );
        tables.iter().try_for_each(|table| self.drop_table(name, table, true))?;
        self.store.delete_dir(&self.database_dir(name)?)
    }

    pub fn rename_database(&self, name: &str, new_name: &str) -> Result<()> {
        if !self.has_database(name)? && self.register_database(new_name)? {
            return Ok(());
        }
        let dir = self.existing_database(name)?;
        ensure!(
            name != DEFAULT_DATABASE && new_name != "sys",
            Invalid,
            "database '{name}' cannot be renamed to '{new_name}'"
        );
        ensure!(!self.has_database(new_name)?, Exists, "database '{new_name}' already exists");
        let places = |table: &String| Ok((self.table_paths(name, table)?, self.table_paths(new_name, table)?));
        let tables = self.registered_tables(name)?.iter().map(places).collect::<Result<Vec<_>>>()?;
        self.moving(&tables, || self.store.rename_dir(&dir, &self.database_dir(new_name)?))
    }

    pub fn list_tables(&self, database: &str) -> Result<Vec<String>> {
        let (dir, mut names) = (self.existing_database(database)?, Vec::new());
        for entry in self.store.list(&dir)?.into_iter().filter(|entry| entry.is_dir) {
            names.extend(self.has_table(&Paths::new(&format!("{dir}/{}", entry.name)))?.then_some(entry.name));
        }
        names.sort();
        Ok(names)
    }

    /// The options `primary-key`, `partition` and `comment` go into the schema, and the rest are stored as options.
    pub fn create_table(
        &self,
        database: &str,
        name: &str,
        columns: &arrow::datatypes::Schema,
        options: &Options,
        if_not_exists: bool,
    ) -> Result<()> {
        let Context { paths, schema, .. } = self.draft(self.new_table_paths(database, name)?, columns, options)?;
        let create = || Ok(!self.has_table(&paths)? && schema.publish(&*self.store, &paths)?);
        let created = self.creating(&paths, &schema, if_not_exists, create)?;
        ensure!(created || if_not_exists, Exists, "table '{database}.{name}' already exists");
        Ok(())
    }

    /// The table that [`Catalog::create_table`] would make, so that its first rows can be written before it exists. Their
    /// messages are committed to the real one.
    pub fn draft_table(
        &self,
        database: &str,
        name: &str,
        columns: &arrow::datatypes::Schema,
        options: &Options,
    ) -> Result<Table> {
        Table::new(self.draft(self.table_paths(database, name)?, columns, options)?, Kind::Stored)
    }

    fn draft(&self, paths: Paths, columns: &arrow::datatypes::Schema, options: &Options) -> Result<Context> {
        let options = self.table_defaults.clone().into_iter().chain(options.clone()).collect();
        let options = storage::without_connection_options(&options);
        let schema = Schema::first(fields_from_arrow(columns.fields())?, options, self.runtime.env.now_millis())?;
        let table = self.context(paths, schema.into(), Options::new())?;
        validate::validate(&table).map(|()| table)
    }

    pub fn drop_table(&self, database: &str, name: &str, if_exists: bool) -> Result<()> {
        let paths = self.table_paths(database, name)?;
        self.unregister(&paths)?;
        if !self.has_table(&paths)? {
            ensure!(if_exists, NotFound, "table '{database}.{name}' does not exist");
            return Ok(());
        }
        // A table that cannot be read can still be dropped. Its files elsewhere then stay.
        let _ = self.delete_external_files(&paths);
        // If this is cut short, what remains must not give a new table of the same name a history.
        [
            paths.dir("snapshot"),
            paths.dir("changelog"),
            paths.dir("tag"),
            paths.dir("consumer"),
            paths.branches(),
            paths.root,
        ]
        .iter()
        .try_for_each(|dir| self.store.delete_dir(dir))
    }

    fn delete_external_files(&self, paths: &Paths) -> Result<()> {
        for id in paths.list_ids(&*self.store, "schema")?.into_iter().rev() {
            let schema = Schema::read(&*self.store, paths, id)?;
            if schema.options.contains_key("data-file.external-paths") {
                let table = self.context(paths.clone(), schema.into(), Options::new())?;
                return maintain::delete_external_files(&table);
            }
        }
        Ok(())
    }

    pub fn rename_table(&self, database: &str, name: &str, new_database: &str, new_name: &str) -> Result<()> {
        let (from, to) = (self.table_paths(database, name)?, self.new_table_paths(new_database, new_name)?);
        if !self.has_table(&from)? {
            ensure!(self.register(&to)?, NotFound, "table '{database}.{name}' does not exist");
            return Ok(());
        }
        ensure!(!self.has_table(&to)?, Exists, "table '{new_database}.{new_name}' already exists");
        self.moving(&[(from.clone(), to.clone())], || self.store.rename_dir(&from.root, &to.root))
    }

    /// `options` override the table's own for this handle, and are not stored.
    pub fn open_table(&self, database: &str, name: &str, options: &Options) -> Result<Table> {
        self.open_in(&self.database_dir(database)?, &format!("{database}."), name, options)
    }

    /// Opens the table in a directory or at a URL, with no catalog. `options` also say how to reach its store.
    pub fn open_table_at(runtime: Arc<Runtime>, location: &str, options: &Options) -> Result<Table> {
        let (store, root) = storage::resolve(&runtime, location, options)?;
        let (dir, name) = root.rsplit_once('/').unwrap_or_default();
        let store = storage::metered(store, &runtime.counters);
        let catalog =
            Catalog { runtime, store, warehouse: dir.into(), table_defaults: Options::new(), metastore: None };
        catalog.open_in(dir, &format!("{dir}/"), name, options)
    }

    /// Messages put `prefix` before the table's name.
    fn open_in(&self, dir: &str, prefix: &str, name: &str, options: &Options) -> Result<Table> {
        let system = name.rfind('$').filter(|at| !name[*at..].starts_with(BRANCH_INFIX));
        let (name, kind) = match system {
            Some(at) => (&name[..at], Kind::named(&name[at + 1..])?),
            None => (name, Kind::Stored),
        };
        let (paths, missing) = branch_paths(dir, prefix, name, options.get("branch").map(|branch| branch.trim()))?;
        // Most tables still have their first schema.
        let pipeline = Pipeline::new(&self.runtime, &self.store);
        let _first = pipeline.expect(storage::is_remote(&paths.root).then(|| Ask::Contents(paths.item("schema", 0))));
        let id = paths.list_ids(&*self.store, "schema")?.pop().ok_or(missing)?;
        let schema = Schema::read(&pipeline, &paths, id)?;
        schema.check_overrides(options)?;
        Table::new(self.context(paths, Arc::new(schema), storage::without_connection_options(options))?, kind)
    }

    /// Makes one new schema of all the changes, or none.
    pub fn alter_table(&self, database: &str, name: &str, changes: &[Change]) -> Result<()> {
        let (paths, missing) = branch_paths(&self.database_dir(database)?, &format!("{database}."), name, None)?;
        self.altering(&paths, changes, |announce| {
            let updated = Schema::update(&*self.store, &paths, self.runtime.env.now_millis(), |old| {
                let new = alter::apply(old, changes)?;
                let table = self.context(paths.clone(), Arc::new(new.clone()), Options::new())?;
                validate::validate(&table).and_then(|()| stored::check(old, &table))?;
                announce(old, &new).map(|()| new)
            });
            updated?.map(drop).ok_or(missing)
        })
    }

    fn context(&self, paths: Paths, schema: Arc<Schema>, options: Options) -> Result<Context> {
        let mut table = Context::new(self.runtime.clone(), self.store.clone(), paths, schema, options)?;
        table.metastore = self.metastore_of(&table.paths).map(|metastore| metastore.clone() as _);
        Ok(table)
    }
}

/// The place of the branch that a table's name or an option selects, and the error if there is nothing there.
fn branch_paths(dir: &str, prefix: &str, name: &str, option: Option<&str>) -> Result<(Paths, Error)> {
    let (name, suffix) = name.split_once(BRANCH_INFIX).map_or((name, None), |(name, branch)| (name, Some(branch)));
    let branch = suffix.or(option).unwrap_or(MAIN_BRANCH);
    ensure!(option.is_none_or(|other| other == branch), Invalid, "option 'branch' is not the name's '{branch}'");
    let missing = match branch {
        MAIN_BRANCH => err!(NotFound, "table '{prefix}{name}' does not exist"),
        _ => err!(NotFound, "table '{prefix}{name}' has no branch '{branch}'"),
    };
    check_name("table", name)?;
    Ok((Paths::new(&format!("{dir}/{name}")).on_branch(branch)?, missing))
}
