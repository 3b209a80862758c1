//! The MaxCompute metastore: each table of the warehouse has an external table of its bare name in one project.
//!
//! A change drops the external table first and registers it last. So whatever is cut short leaves a table that is not
//! wholly registered, by which a repeated call knows to finish it.

mod ddl;
mod rest;

use std::collections::BTreeSet;
use std::sync::Arc;

use rest::Rest;
use serde::Deserialize;

use crate::error::{Code, Error, Result, if_found};
use crate::meta::{Context, Metastore, Partition, Paths, Schema, snapshot};
use crate::options::Options;
use crate::runtime::Runtime;
use crate::storage::{self, Scope};

const CONNECTOR_JAR: &str = "paimon_maxcompute_connector.jar";
const SCHEMA_FEATURE: &str = "odps.schema.model.enabled";
const PARTITIONS_IN_A_STATEMENT: usize = 500;

pub struct MaxCompute {
    rest: Rest,
    /// The host by which MaxCompute reaches OSS, for a warehouse there.
    oss_host: Option<String>,
    role: Option<String>,
    jar: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Project {
    properties: Properties,
}

#[derive(Deserialize)]
struct Properties {
    #[serde(rename = "Property", default)]
    all: Vec<Property>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Property {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Described {
    #[serde(rename = "Schema")]
    json: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Partitions {
    marker: String,
    partition: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "Column", default)]
    columns: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "@Value")]
    value: String,
}

fn name_of(paths: &Paths) -> &str {
    storage::file_name(&paths.root)
}

impl MaxCompute {
    pub fn connect(runtime: &Arc<Runtime>, warehouse: &str, options: &Options) -> Result<MaxCompute> {
        let (rest, scope) = (Rest::new(runtime, options)?, Scope { prefix: "maxcompute.", options });
        let oss_host = match scope.find("oss.endpoint") {
            Some((key, endpoint)) if warehouse.starts_with("oss://") => Some(storage::http::endpoint(key, endpoint)?),
            _ => storage::oss_endpoint(warehouse, options)?,
        };
        let (name, project) = (&rest.project, if_found(rest.read::<Project>(&[], &[])));
        let project = project.map_err(|error| error.within(format_args!("MaxCompute project '{name}'")))?;
        let missing = || {
            err!(Invalid, "MaxCompute has no project '{name}': check 'maxcompute.project' and 'maxcompute.endpoint'")
        };
        let on = |property: &Property| property.name == SCHEMA_FEATURE && property.value.eq_ignore_ascii_case("true");
        ensure!(
            !project.ok_or_else(missing)?.properties.all.iter().any(on),
            Unsupported,
            "MaxCompute project '{name}' has the schema feature turned on ({SCHEMA_FEATURE})"
        );
        let (role, jar) = (scope.text("role-arn").map(String::from), scope.text("connector-jar").map(String::from));
        Ok(MaxCompute { rest, oss_host: oss_host.map(|url| url.authority().into()), role, jar })
    }

    /// MaxCompute's spelling of a directory on OSS has the endpoint before the bucket.
    fn location(&self, dir: &str) -> String {
        match (&self.oss_host, dir.strip_prefix("oss://").and_then(|rest| rest.split_once('/'))) {
            (Some(endpoint), Some((host, key))) => format!("oss://{endpoint}/{}/{key}/", storage::oss_host(host).0),
            _ if storage::is_remote(dir) => format!("{dir}/"),
            _ => format!("file://{dir}/"),
        }
    }

    /// Whether the project's table of this name is the one at `paths`, if there is one. Endpoints may differ.
    fn is_ours(&self, paths: &Paths) -> Result<Option<bool>> {
        let described = if_found(self.rest.read::<Described>(&["tables", name_of(paths)], &[("extended", "")]));
        let Some(Described { json }) = described.map_err(|error| self.about(paths, error))? else { return Ok(None) };
        let place = |location: &str| match location.strip_prefix("oss://").and_then(|rest| rest.split_once('/')) {
            Some((_, path)) => path.trim_end_matches('/').to_string(),
            None => location.trim_end_matches('/').into(),
        };
        let stored = serde_json::from_str::<serde_json::Value>(&json).unwrap_or_default();
        Ok(Some(stored["location"].as_str().map(place) == Some(place(&self.location(&paths.root)))))
    }

    fn about(&self, paths: &Paths, error: Error) -> Error {
        let error = if error.code == Code::NotFound { error.with_code(Code::Unavailable) } else { error };
        error.within(format_args!("MaxCompute table '{}.{}'", self.rest.project, name_of(paths)))
    }

    /// Fails if the table could not be registered at `paths`, once it has left `from`.
    pub fn check(&self, schema: &Schema, paths: &Paths, from: Option<&Paths>) -> Result<()> {
        ddl::name(name_of(paths)).and(ddl::definition(schema))?;
        let vacated = from.filter(|from| name_of(from).to_lowercase() == name_of(paths).to_lowercase());
        ensure!(
            self.is_ours(paths)? != Some(false)
                || vacated.map(|from| self.is_ours(from)).transpose()? == Some(Some(true)),
            Exists,
            "MaxCompute project '{}' has another table named '{}'; all databases share its names",
            self.rest.project,
            name_of(paths)
        );
        Ok(())
    }

    /// Whether the external table of one schema will not do for the other.
    pub fn differ(old: &Schema, new: &Schema) -> bool {
        ddl::definition(old).ok() != ddl::definition(new).ok()
    }

    /// Makes what is missing of the external table and its partitions, and gives whether anything was.
    pub fn register(&self, table: &Context) -> Result<bool> {
        let (paths, mut created) = (&table.paths, false);
        let mut work = || {
            if self.is_ours(paths)? != Some(true) {
                let uploaded = || if_found(self.rest.get(&["resources", CONNECTOR_JAR], &[("meta", "")]));
                let jar = if self.jar.is_some() { self.jar.as_deref() } else { uploaded()?.map(|_| CONNECTOR_JAR) };
                let sql =
                    ddl::create(name_of(paths), &table.schema, &self.location(&paths.root), self.role.as_deref(), jar)?;
                self.rest.run(&sql).map_err(|error| self.about(paths, error))?;
                // The name may have been taken meanwhile.
                self.check(&table.schema, paths, None)?;
                created = true;
            }
            self.add_missing(table, &[])
        };
        let added =
            work().map_err(|error| error.within("the table is stored, but not wholly registered; repeat the call"))?;
        Ok(created || added)
    }

    /// Drops the external table, unless it is another's. No file goes with it.
    pub fn unregister(&self, paths: &Paths) -> Result<()> {
        if self.is_ours(paths)? == Some(true) {
            self.rest.run(&ddl::drop_table(name_of(paths))?).map_err(|error| self.about(paths, error))?;
        }
        Ok(())
    }

    /// Registers those of the table's partitions, and of `more`, that MaxCompute does not list.
    fn add_missing(&self, table: &Context, more: &[Partition]) -> Result<bool> {
        if ddl::partition_keys(&table.schema).is_empty() {
            return Ok(false);
        }
        let mut stored = BTreeSet::from_iter(more.iter().cloned());
        if let Some(latest) = snapshot::latest(table)? {
            stored.extend(latest.files(table)?.into_iter().map(|entry| entry.partition));
        }
        let listed = if stored.is_empty() { BTreeSet::new() } else { self.partitions(&table.paths)? };
        stored.retain(|partition| !partition.texts(table).is_ok_and(|values| listed.contains(&values)));
        self.add(table, &Vec::from_iter(stored.iter().cloned())).map(|()| !stored.is_empty())
    }

    fn partitions(&self, paths: &Paths) -> Result<BTreeSet<Vec<String>>> {
        let (mut all, mut marker) = (BTreeSet::new(), String::new());
        loop {
            let query = [("partitions", ""), ("expectmarker", "true"), ("marker", &marker)];
            let page = self.rest.read(&["tables", name_of(paths)], &query[..2 + usize::from(!marker.is_empty())]);
            let page: Partitions = page.map_err(|error| self.about(paths, error))?;
            all.extend(
                page.partition.into_iter().map(|it| Vec::from_iter(it.columns.into_iter().map(|cell| cell.value))),
            );
            if page.marker.is_empty() || page.marker == marker {
                return Ok(all);
            }
            marker = page.marker;
        }
    }

    /// A partition whose value MaxCompute refuses does not keep the others out.
    fn add(&self, table: &Context, partitions: &[Partition]) -> Result<()> {
        let keys = ddl::partition_keys(&table.schema);
        if keys.is_empty() || partitions.is_empty() {
            return Ok(());
        }
        let clause =
            |it: &Partition| ddl::partition(&keys, &it.texts(table)?, &self.location(&table.partition_dir(it)?));
        let run = || {
            let clauses = partitions.iter().map(clause).collect::<Result<Vec<_>>>()?;
            self.rest.run(&ddl::add_partitions(name_of(&table.paths), &clauses)?)
        };
        match (partitions.len() <= PARTITIONS_IN_A_STATEMENT).then(run) {
            Some(Ok(())) => Ok(()),
            Some(Err(error)) if partitions.len() == 1 || ![Code::Invalid, Code::Unsupported].contains(&error.code) => {
                Err(self.about(&table.paths, error))
            }
            _ => {
                let (first, second) = partitions.split_at(partitions.len() / 2);
                self.add(table, first).and(self.add(table, second))
            }
        }
    }
}

impl Metastore for MaxCompute {
    fn add_partitions(&self, table: &Context, partitions: &[Partition], catch_up: bool) -> Result<()> {
        ensure!(
            self.is_ours(&table.paths)? == Some(true),
            NotFound,
            "MaxCompute has no external table for it; create it again with 'if not exists' to register it"
        );
        if catch_up { self.add_missing(table, partitions).map(drop) } else { self.add(table, partitions) }
    }
}
