//! Makes the keys and options that name a column follow its rename.

use super::alter::ELEMENT;
use crate::meta::Schema;

/// Options whose value lists columns.
const LISTS: &[&str] = &[
    "bucket-key",
    "sequence.field",
    "rowkind.field",
    "record-level.time-field",
    "changelog-producer.row-deduplicate-ignore-fields",
    "partial-update.remove-record-on-sequence-group",
    "clustering.columns",
];

/// `parents` is the path to the ROW that holds it, if it is no column of the table.
pub fn follow(schema: &mut Schema, parents: &[String], old: &str, new: &str) {
    let renamed =
        |list: &str| Vec::from_iter(list.split(',').map(|name| if name.trim() == old { new } else { name })).join(",");
    if let [column, element] = parents
        && element == ELEMENT
    {
        for option in ["nested-key", "nested-sequence-field"] {
            schema.options.entry(format!("fields.{column}.{option}")).and_modify(|list| *list = renamed(list));
        }
    }
    if !parents.is_empty() {
        return;
    }
    schema.primary_keys.iter_mut().filter(|key| *key == old).for_each(|key| *key = new.into());
    // With columns `a` and `a.b`, the option `fields.a.b.distinct` is the second's.
    let own = |rest: &str| {
        let longer = schema.fields.iter().filter(|field| field.name.len() > old.len() && field.name != new);
        let taken = longer.into_iter().any(|field| rest.starts_with(&format!("{}.", field.name)));
        rest.strip_prefix(&format!("{old}.")).filter(|_| !taken).map(|option| format!("{new}.{option}"))
    };
    let follow = |(key, value): (String, String)| {
        let field = key.strip_prefix("fields.");
        let index = key.strip_prefix("file-index.").and_then(|rest| rest.split_once('.'));
        if let Some(sequences) = field.and_then(|rest| rest.strip_suffix(".sequence-group")) {
            (format!("fields.{}.sequence-group", renamed(sequences)), renamed(&value))
        } else if LISTS.contains(&key.as_str()) || index.is_some_and(|(_, rest)| rest == "columns") {
            (key, renamed(&value))
        } else {
            let of_field = field.and_then(own).map(|rest| format!("fields.{rest}"));
            let of_index = index.and_then(|(kind, rest)| Some(format!("file-index.{kind}.{}", own(rest)?)));
            (of_field.or(of_index).unwrap_or(key), value)
        }
    };
    schema.options = std::mem::take(&mut schema.options).into_iter().map(follow).collect();
}
