//! The Avro schemas of manifests, manifest lists and index manifests.

use std::sync::LazyLock;

use serde_avro_fast::Schema;
use serde_json::{Value, json};

fn record(name: &str, fields: &[(&str, Value)]) -> Value {
    let field = |(name, of): &(&str, Value)| match of {
        Value::Array(_) => json!({"name": name, "type": of, "default": null}),
        _ => json!({"name": name, "type": of}),
    };
    json!({"type": "record", "name": name, "fields": Value::from_iter(fields.iter().map(field))})
}

fn optional(of: impl Into<Value>) -> Value {
    json!(["null", of.into()])
}

fn array(items: impl Into<Value>) -> Value {
    json!({"type": "array", "items": items.into()})
}

fn stats(name: &str) -> Value {
    record(
        name,
        &[
            ("_MIN_VALUES", json!("bytes")),
            ("_MAX_VALUES", json!("bytes")),
            ("_NULL_COUNTS", optional(array(optional("long")))),
        ],
    )
}

fn schema(fields: &[(&str, Value)]) -> Schema {
    let versioned = [&[("_VERSION", json!("int"))], fields].concat();
    record("record", &versioned).to_string().parse().expect("the schema is a constant")
}

pub static MANIFEST: LazyLock<Schema> = LazyLock::new(|| {
    let file = [
        ("_FILE_NAME", json!("string")),
        ("_FILE_SIZE", json!("long")),
        ("_ROW_COUNT", json!("long")),
        ("_MIN_KEY", json!("bytes")),
        ("_MAX_KEY", json!("bytes")),
        ("_KEY_STATS", stats("record__FILE__KEY_STATS")),
        ("_VALUE_STATS", stats("record__FILE__VALUE_STATS")),
        ("_MIN_SEQUENCE_NUMBER", json!("long")),
        ("_MAX_SEQUENCE_NUMBER", json!("long")),
        ("_SCHEMA_ID", json!("long")),
        ("_LEVEL", json!("int")),
        ("_EXTRA_FILES", array("string")),
        ("_CREATION_TIME", optional(json!({"type": "long", "logicalType": "timestamp-millis"}))),
        ("_DELETE_ROW_COUNT", optional("long")),
        ("_EMBEDDED_FILE_INDEX", optional("bytes")),
        ("_FILE_SOURCE", optional("int")),
        ("_VALUE_STATS_COLS", optional(array("string"))),
        ("_EXTERNAL_PATH", optional("string")),
        ("_FIRST_ROW_ID", optional("long")),
        ("_WRITE_COLS", optional(array("string"))),
    ];
    schema(&[
        ("_KIND", json!("int")),
        ("_PARTITION", json!("bytes")),
        ("_BUCKET", json!("int")),
        ("_TOTAL_BUCKETS", json!("int")),
        ("_FILE", record("record__FILE", &file)),
    ])
});

pub static MANIFEST_LIST: LazyLock<Schema> = LazyLock::new(|| {
    schema(&[
        ("_FILE_NAME", json!("string")),
        ("_FILE_SIZE", json!("long")),
        ("_NUM_ADDED_FILES", json!("long")),
        ("_NUM_DELETED_FILES", json!("long")),
        ("_PARTITION_STATS", stats("record__PARTITION_STATS")),
        ("_SCHEMA_ID", json!("long")),
        ("_MIN_BUCKET", optional("int")),
        ("_MAX_BUCKET", optional("int")),
        ("_MIN_LEVEL", optional("int")),
        ("_MAX_LEVEL", optional("int")),
    ])
});

pub static INDEX_MANIFEST: LazyLock<Schema> = LazyLock::new(|| {
    let range =
        [("f0", json!("string")), ("f1", json!("int")), ("f2", json!("int")), ("_CARDINALITY", optional("long"))];
    schema(&[
        ("_KIND", json!("int")),
        ("_PARTITION", json!("bytes")),
        ("_BUCKET", json!("int")),
        ("_INDEX_TYPE", json!("string")),
        ("_FILE_NAME", json!("string")),
        ("_FILE_SIZE", json!("long")),
        ("_ROW_COUNT", json!("long")),
        ("_DELETIONS_VECTORS_RANGES", optional(array(optional(record("record__DELETIONS_VECTORS_RANGES", &range))))),
        ("_EXTERNAL_PATH", optional("string")),
    ])
});
