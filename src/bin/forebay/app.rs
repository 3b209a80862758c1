//! What every command starts from: an engine, the user's options, and the way to a table.

use std::sync::Arc;

use forebay::{Cancel, Catalog, Code, Level, Options, Result, Runtime, Table};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::args::Common;
use crate::{exit_code, failure, output, settings};

pub struct App {
    pub runtime: Arc<Runtime>,
    /// Those of tables and their stores.
    options: Options,
    catalog_options: Options,
    format_options: Options,
    pub quiet: bool,
}

impl App {
    pub fn new(common: &Common) -> Result<App> {
        let mut options = settings::gather(common)?;
        let mut take = |names: &[&str]| -> Options {
            let is_named =
                |key: &str| names.iter().any(|name| key == *name || name.ends_with('.') && key.starts_with(name));
            options.extract_if(.., |key, _| is_named(key)).collect()
        };
        let runtime = Runtime::new(&take(&["threads", "memory"]))?;
        let catalog_options = take(&["type", "metastore", "warehouse", "table-default."]);
        let format_options = take(&["csv.", "json.", "source.path.regex-pattern", "parquet.utc-timezone"]);
        let level = if common.verbose { Level::Debug } else { Level::Warn };
        if !common.quiet {
            runtime.log.listen(Some((level, Arc::new(|_, line| output::complain(line)))));
        }
        Ok(App { runtime, options, catalog_options, format_options, quiet: common.quiet })
    }

    /// The user's options, under `more`.
    pub fn options(&self, more: Options) -> Options {
        self.options.clone().into_iter().chain(more).collect()
    }

    /// For files that are loaded or printed, whose timestamps must not depend on this process's time zone.
    pub fn file_options(&self, more: Options) -> Options {
        let mut options = Options::from([("parquet.utc-timezone".into(), "true".into())]);
        options.extend(self.options(self.format_options.clone()).into_iter().chain(more));
        options
    }

    pub fn open(&self, location: &str, more: Options) -> Result<Table> {
        Catalog::open_table_at(self.runtime.clone(), location, &self.options(more))
    }

    pub fn catalog(&self, warehouse: &str) -> Result<Catalog> {
        let mut options = self.options(self.catalog_options.clone());
        options.insert("warehouse".into(), warehouse.into());
        Catalog::open(self.runtime.clone(), &options)
    }

    /// The catalog, database and name of a table that lies in a warehouse.
    pub fn locate<'a>(&self, location: &'a str) -> Result<(Catalog, &'a str, &'a str)> {
        let parts = location.trim_end_matches('/').rsplit_once('/');
        let Some(((warehouse, database), name)) = parts.and_then(|(dir, name)| Some((split_database(dir)?, name)))
        else {
            let message =
                format!("'{location}' must be WAREHOUSE/DATABASE.db/TABLE, where other engines look for tables");
            return Err(failure(Code::Invalid, message));
        };
        Ok((self.catalog(warehouse)?, database, name))
    }

    /// Opens a table through its metastore, if the options name one, so that the metastore learns of the changes.
    pub fn open_to_change(&self, location: &str) -> Result<Table> {
        if !self.catalog_options.contains_key("metastore") {
            return self.open(location, Options::new());
        }
        self.locate(location).and_then(|(catalog, database, name)| catalog.open_table(database, name, &self.options))
    }

    /// Opens one of a table's system tables, such as `files`.
    pub fn open_system(&self, location: &str, name: &str, more: Options) -> Result<Table> {
        self.open(&format!("{}${name}", location.trim_end_matches('/')), more)
    }

    pub fn counter(&self, name: &std::ffi::CStr) -> u64 {
        self.runtime.counters().iter().find(|counter| counter.name == name).map_or(0, |counter| counter.value as u64)
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.runtime.log.deliver();
    }
}

/// The warehouse and the name of a database's directory.
pub fn split_database(location: &str) -> Option<(&str, &str)> {
    let path = location.trim_end_matches('/').strip_suffix(".db")?;
    Some(match path.rsplit_once('/') {
        None => (".", path),
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
    })
}

/// A table's schema, as Paimon stores it.
pub fn schema_of(table: &Table) -> Result<serde_json::Value> {
    Ok(serde_json::from_slice(&table.describe()?)?)
}

/// The first Ctrl-C cancels the table's work, which then removes the files that it has begun. The second ends it at once.
pub fn interruptible(table: &Table) -> Result<Table> {
    let (cancel, mut signals) = (Cancel::default(), Signals::new([SIGINT, SIGTERM])?);
    let table = table.with_cancel(&cancel);
    std::thread::spawn(move || {
        let mut signals = signals.forever();
        signals.next().inspect(|_| cancel.trigger());
        signals.next().inspect(|_| std::process::exit(exit_code(Code::Cancelled).into()));
    });
    Ok(table)
}
