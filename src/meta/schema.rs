//! A table's columns, keys and options at one time: the file `schema/schema-N`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Paths;
use crate::error::Result;
use crate::options::{MergeEngine, Options, TableOptions};
use crate::storage::Store;
use crate::types::Field;

const VERSION: i32 = 3;

/// The options by which stored rows are found and merged, with their defaults.
const LAYOUT: &[(&str, &str)] = &[
    ("merge-engine", "deduplicate"),
    ("force-lookup", "false"),
    ("aggregation.remove-record-on-delete", "false"),
    ("partial-update.remove-record-on-delete", "false"),
    ("bucket-function.type", "default"),
    ("dynamic-bucket.initial-buckets", ""),
    ("data-file.path-directory", ""),
    ("index-file-in-data-file-dir", "false"),
    ("partition.default-name", "__DEFAULT_PARTITION__"),
    ("partition.legacy-name", "true"),
    ("row-tracking.enabled", "false"),
    ("data-evolution.enabled", "false"),
    ("sequence.snapshot-ordering", "false"),
    ("pk-clustering-override", "false"),
];
/// Those of them that name columns, and so follow a rename.
const LAYOUT_COLUMNS: &[&str] =
    &["bucket-key", "rowkind.field", "partial-update.remove-record-on-sequence-group", "blob-field"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema<F = Field> {
    #[serde(default = "first_version")]
    version: i32,
    pub id: i64,
    pub fields: Vec<F>,
    pub highest_field_id: i32,
    pub partition_keys: Vec<String>,
    pub primary_keys: Vec<String>,
    pub options: Options,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default)]
    pub time_millis: i64,
}

fn first_version() -> i32 {
    1
}

impl<F> Schema<F> {
    fn with_fields<G>(&self, fields: Vec<G>) -> Schema<G> {
        Schema {
            version: self.version,
            id: self.id,
            fields,
            highest_field_id: self.highest_field_id,
            partition_keys: self.partition_keys.clone(),
            primary_keys: self.primary_keys.clone(),
            options: self.options.clone(),
            comment: self.comment.clone(),
            time_millis: self.time_millis,
        }
    }
}

impl Schema {
    /// The first schema of a table. The options `primary-key`, `partition` and `comment` are taken out of `options`.
    pub fn first(mut fields: Vec<Field>, mut options: Options, time_millis: i64) -> Result<Schema> {
        let names = |key| {
            crate::options::get(&options, key)
                .map(|names| names.map_or(Vec::new(), |crate::options::Names(names)| names))
        };
        let (primary_keys, partition_keys) = (names("primary-key")?, names("partition")?);
        let comment = options.remove("comment");
        options.retain(|key, _| key != "primary-key" && key != "partition");
        let mut highest_field_id = -1;
        for field in &mut fields {
            field.assign_ids(&mut highest_field_id);
            field.data_type.nullable &= !primary_keys.contains(&field.name);
        }
        Ok(Schema {
            version: VERSION,
            id: 0,
            fields,
            highest_field_id,
            partition_keys,
            primary_keys,
            options,
            comment,
            time_millis,
        })
    }

    /// An option that cannot change once there are rows, and that is different in `other`.
    pub fn changed_layout(&self, other: &Schema) -> Option<&'static str> {
        let value = |schema: &Schema, key: &str, default: &str| {
            let value = schema.options.get(key).map_or(default, |value| value.trim());
            if value.eq_ignore_ascii_case(default) { default } else { value }.to_string()
        };
        let ids = |schema: &Schema, key: &str| {
            let id = |name: &str| schema.fields.iter().find(|field| field.name == name.trim()).map(|field| field.id);
            Vec::from_iter(value(schema, key, "").split(',').map(id))
        };
        let dynamic = |schema| value(schema, "bucket", "-1") == "-1";
        let changed = LAYOUT.iter().find(|(key, default)| value(self, key, default) != value(other, key, default));
        changed
            .map(|(key, _)| *key)
            .or_else(|| LAYOUT_COLUMNS.iter().copied().find(|key| ids(self, key) != ids(other, key)))
            .or((dynamic(self) != dynamic(other)).then_some("bucket"))
    }

    /// An option that is different in `other`, so that the same sorted runs would give other rows.
    pub fn changed_merging(&self, other: &Schema) -> Result<Option<&'static str>> {
        let (one, other) = (TableOptions::parse(self.options.clone())?, TableOptions::parse(other.options.clone())?);
        // Under lookup the lowest upper level holds a key's finished row, and otherwise only a part of it.
        let combines = one.merge_engine != MergeEngine::Deduplicate || !one.sequence_fields.0.is_empty();
        let lookup = (combines && one.uses_lookup() != other.uses_lookup()).then_some("changelog-producer");
        Ok((one.deletion_vectors != other.deletion_vectors).then_some("deletion-vectors.enabled").or(lookup))
    }

    /// Fails if options that are not stored would make a handle misplace or misread rows.
    pub fn check_overrides(&self, overrides: &Options) -> Result<()> {
        if overrides.is_empty() {
            return Ok(());
        }
        let mut overridden = self.clone();
        overridden.options.extend(overrides.clone());
        let changed = self.changed_layout(&overridden).or(self.changed_merging(&overridden)?);
        changed.map_or(Ok(()), |key| Err(err!(Invalid, "option '{key}' cannot differ from the table's stored one")))
    }

    /// Whether the two differ at most in when they were made.
    pub fn defines_same(&self, other: &Schema) -> bool {
        *self == Schema { version: self.version, id: self.id, time_millis: self.time_millis, ..other.clone() }
    }

    pub fn read(store: &dyn Store, paths: &Paths, id: i64) -> Result<Schema> {
        let path = paths.item("schema", id);
        Schema::from_json(&store.get(&path)?).map_err(|error| error.in_file(&path))
    }

    /// `None` if there is no table.
    pub fn latest(store: &dyn Store, paths: &Paths) -> Result<Option<Schema>> {
        paths.list_ids(store, "schema")?.pop().map(|id| Schema::read(store, paths, id)).transpose()
    }

    /// False if a schema with this id exists.
    pub fn publish(&self, store: &dyn Store, paths: &Paths) -> Result<bool> {
        store.put_if_absent(&paths.item("schema", self.id), &self.to_json()?)
    }

    /// Publishes the schema that `change` makes of the latest, again if another takes its id first. A change that
    /// leaves it as it was makes none. `None` if there is no table.
    pub fn update(
        store: &dyn Store,
        paths: &Paths,
        time_millis: i64,
        change: impl Fn(&Schema) -> Result<Schema>,
    ) -> Result<Option<Schema>> {
        while let Some(old) = Schema::latest(store, paths)? {
            let new = change(&old)?;
            if new == old {
                return Ok(Some(old));
            }
            let new = Schema { version: VERSION, id: old.id + 1, time_millis, ..new };
            // A store that retries may find the file of its own first try, whose reply was lost.
            if new.publish(store, paths)? || Schema::read(store, paths, new.id)? == new {
                return Ok(Some(new));
            }
        }
        Ok(None)
    }

    fn from_json(bytes: &[u8]) -> Result<Schema> {
        let stored: Schema<Value> = serde_json::from_slice(bytes)?;
        ensure!(stored.version <= VERSION, Unsupported, "Forebay cannot read schemas of version {}", stored.version);
        let mut schema = stored.with_fields(stored.fields.iter().map(Field::from_json).collect::<Result<_>>()?);
        // Two defaults have changed, and a table keeps those of the version that made it.
        for (last_version, key, default) in [(1, "bucket", "1"), (2, "file.format", "orc")] {
            if schema.version <= last_version {
                schema.options.entry(key.into()).or_insert(default.into());
            }
        }
        Ok(schema)
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec_pretty(&self.with_fields(self.fields.iter().map(Field::to_json).collect()))?)
    }
}
