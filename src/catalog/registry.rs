//! The steps that keep a metastore in line with the warehouse. Without a metastore none of them does anything.

use super::maxcompute::MaxCompute;
use super::{Catalog, Change, alter};
use crate::error::Result;
use crate::meta::{Paths, Schema};
use crate::options::Options;

impl Catalog {
    /// Branches are not registered.
    pub(super) fn metastore_of(&self, paths: &Paths) -> Option<&std::sync::Arc<MaxCompute>> {
        self.metastore.as_ref().filter(|_| paths.branch_root() == paths.root)
    }

    /// The metastore and the latest schema, if there are both.
    fn stored(&self, paths: &Paths) -> Result<Option<(&MaxCompute, Schema)>> {
        let Some(metastore) = self.metastore_of(paths) else { return Ok(None) };
        Ok(Schema::latest(&*self.store, paths)?.map(|schema| (&**metastore, schema)))
    }

    /// Gives whether any of the table was not yet registered.
    pub(super) fn register(&self, paths: &Paths) -> Result<bool> {
        let Some((metastore, schema)) = self.stored(paths)? else { return Ok(false) };
        metastore.register(&self.context(paths.clone(), schema.into(), Options::new())?)
    }

    pub(super) fn unregister(&self, paths: &Paths) -> Result<()> {
        self.metastore_of(paths).map_or(Ok(()), |metastore| metastore.unregister(paths))
    }

    /// Runs `create`, which gives whether it made the table. So does this, if it finished an earlier, equal call.
    pub(super) fn creating(
        &self,
        paths: &Paths,
        schema: &Schema,
        if_not_exists: bool,
        create: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let Some(metastore) = self.metastore_of(paths) else { return create() };
        let stored = self.stored(paths)?.map(|(_, stored)| stored);
        metastore.check(stored.as_ref().unwrap_or(schema), paths, None)?;
        match stored {
            Some(stored) => Ok((if_not_exists || stored.defines_same(schema)) && self.register(paths)?),
            // An external table may be left of one that was dropped through another catalog.
            None => Ok(metastore.unregister(paths).and_then(|()| create())? && self.register(paths).map(|_| true)?),
        }
    }

    /// Runs `update`, which must show each schema that it is about to publish, after the old one, to its argument.
    pub(super) fn altering(
        &self,
        paths: &Paths,
        changes: &[Change],
        update: impl FnOnce(&dyn Fn(&Schema, &Schema) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let Some((metastore, before)) = self.stored(paths)? else { return update(&|_, _| Ok(())) };
        let previous = (before.id > 0).then(|| Schema::read(&*self.store, paths, before.id - 1)).transpose()?;
        let repeated = previous.is_some_and(|it| alter::apply(&it, changes).is_ok_and(|it| it.defines_same(&before)));
        if repeated && self.register(paths)? {
            return Ok(());
        }
        // With no changes it makes the external table anew, for a schema that another engine has changed.
        let outdates = |old: &Schema, new: &Schema| changes.is_empty() || MaxCompute::differ(old, new);
        update(&|old, new| {
            metastore.check(new, paths, None)?;
            if outdates(old, new) { metastore.unregister(paths) } else { Ok(()) }
        })?;
        // Another call may have registered the old schema meanwhile.
        if self.stored(paths)?.is_some_and(|(_, now)| MaxCompute::differ(&before, &now)) {
            metastore.unregister(paths)?;
        }
        self.register(paths).map(drop)
    }

    /// Runs `rename`, which moves each table from the first of its two places to the second.
    pub(super) fn moving(&self, tables: &[(Paths, Paths)], rename: impl FnOnce() -> Result<()>) -> Result<()> {
        for (from, to) in tables {
            self.stored(from)?.map_or(Ok(()), |(metastore, schema)| metastore.check(&schema, to, Some(from)))?;
        }
        tables.iter().try_for_each(|(from, _)| self.unregister(from))?;
        rename()?;
        tables.iter().try_for_each(|(_, to)| self.register(to).map(drop))
    }

    /// Registers what a rename left unregistered in a database, and gives whether there was any.
    pub(super) fn register_database(&self, name: &str) -> Result<bool> {
        let tables = self.registered_tables(name)?;
        tables.iter().try_fold(false, |any, table| Ok(self.register(&self.table_paths(name, table)?)? || any))
    }

    /// The tables of a database that the metastore should have.
    pub(super) fn registered_tables(&self, database: &str) -> Result<Vec<String>> {
        if self.metastore.is_some() && self.has_database(database)? {
            self.list_tables(database)
        } else {
            Ok(Vec::new())
        }
    }
}
