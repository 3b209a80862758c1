//! Tells a table's metastore of the partitions that its commits fill.

use foldhash::HashSet;

use crate::meta::{Context, Message, Partition};

#[derive(Default)]
pub struct Registrar {
    /// Those that it has told of. `None` at first and after a failure, when any of the table's may be missing.
    known: Option<HashSet<Partition>>,
}

impl Registrar {
    /// The commit stands whatever happens here.
    pub fn after_commit(&mut self, table: &Context, messages: &[Message]) {
        let Some(metastore) = table.metastore.as_ref().filter(|_| !table.schema.partition_keys.is_empty()) else {
            return;
        };
        let (catch_up, mut known) = (self.known.is_none(), self.known.take().unwrap_or_default());
        let written = messages.iter().flat_map(|message| &message.changes).map(|change| &change.bucket.partition);
        let new = Vec::from_iter(written.filter(|partition| known.insert(Partition::clone(partition))).cloned());
        let added = if catch_up || !new.is_empty() { metastore.add_partitions(table, &new, catch_up) } else { Ok(()) };
        self.known = added.is_ok().then_some(known);
        table.tolerate("registering partitions", added);
    }
}
