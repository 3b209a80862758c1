//! What a table should hold at each snapshot, in plain Rust.

/// The columns `p`, `k` and `v`.
pub type Row = (i32, i32, i64);
/// A row's kind, numbered as in `_ROW_KIND`, and the row.
pub type Change = (i8, Row);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Merge {
    Append,
    Last,
    Sum,
}

#[derive(Debug)]
pub struct Layout {
    pub name: &'static str,
    pub merge: Merge,
    /// Whether followers get each key's old row and its new one.
    pub full_changelog: bool,
    pub options: &'static [(&'static str, &'static str)],
}

const KEY: (&str, &str) = ("primary-key", "p,k");
const FIXED: (&str, &str) = ("bucket", "2");
const DYNAMIC: (&str, &str) = ("dynamic-bucket.target-row-num", "4");
const AGGREGATION: (&str, &str) = ("merge-engine", "aggregation");
const SUM: (&str, &str) = ("fields.v.aggregate-function", "sum");
const LOOKUP: (&str, &str) = ("changelog-producer", "lookup");
const VECTORS: (&str, &str) = ("deletion-vectors.enabled", "true");

const fn layout(name: &'static str, merge: Merge, full: bool, options: &'static [(&str, &str)]) -> Layout {
    Layout { name, merge, full_changelog: full, options }
}

pub static LAYOUTS: [Layout; 10] = [
    layout("append", Merge::Append, false, &[]),
    layout("append in buckets", Merge::Append, false, &[FIXED, ("bucket-key", "k")]),
    layout("fixed buckets", Merge::Last, false, &[KEY, FIXED]),
    layout("dynamic buckets, input changelog", Merge::Last, false, &[KEY, DYNAMIC, ("changelog-producer", "input")]),
    layout("sums", Merge::Sum, false, &[KEY, FIXED, AGGREGATION, SUM]),
    layout("dynamic buckets, lookup", Merge::Last, true, &[KEY, DYNAMIC, LOOKUP]),
    layout("sums, lookup", Merge::Sum, true, &[KEY, FIXED, AGGREGATION, SUM, LOOKUP]),
    layout("deletion vectors", Merge::Last, false, &[KEY, FIXED, VECTORS]),
    layout("sums, vectors, lookup", Merge::Sum, true, &[KEY, DYNAMIC, AGGREGATION, SUM, VECTORS, LOOKUP]),
    layout("full compaction", Merge::Last, true, &[KEY, FIXED, ("changelog-producer", "full-compaction")]),
];

impl Merge {
    /// `rows` stay sorted.
    pub fn apply(self, rows: &mut Vec<Row>, (kind, row): Change) {
        let at = rows.partition_point(|other| (other.0, other.1) < (row.0, row.1));
        let stored = rows.get(at).is_some_and(|other| (other.0, other.1) == (row.0, row.1));
        match self {
            Merge::Append => rows.insert(rows.partition_point(|other| *other < row), row),
            _ if kind % 2 == 1 => rows.retain(|other| (other.0, other.1) != (row.0, row.1)),
            _ if !stored => rows.insert(at, row),
            Merge::Last => rows[at] = row,
            Merge::Sum => rows[at].2 += row.2,
        }
    }
}

/// The rows of one commit message.
#[derive(Clone)]
struct Batch {
    changes: Vec<Change>,
    overwrites: bool,
    landed_in: Option<i64>,
}

#[derive(Clone)]
pub struct Model {
    pub layout: &'static Layout,
    /// By snapshot id, from the empty table on.
    pub states: Vec<Vec<Row>>,
    batches: Vec<Batch>,
    /// Whether the newest snapshot may be removed.
    pub rolls_back: bool,
    /// The first broken promise. A panic inside a store call would only become the engine's error.
    pub violation: Option<String>,
}

impl Model {
    pub fn new(layout: &'static Layout) -> Model {
        Model { layout, states: vec![Vec::new()], batches: Vec::new(), rolls_back: false, violation: None }
    }

    pub fn head(&self) -> i64 {
        self.states.len() as i64 - 1
    }

    pub fn add_batch(&mut self, changes: Vec<Change>, overwrites: bool) -> usize {
        self.batches.push(Batch { changes, overwrites, landed_in: None });
        self.batches.len() - 1
    }

    pub fn has_landed(&self, batch: usize) -> bool {
        self.batches[batch].landed_in.is_some()
    }

    pub fn landed_in(&self, batch: usize) -> Option<i64> {
        self.batches[batch].landed_in
    }

    /// A snapshot's file has been made by a process that was committing `intent`.
    pub(super) fn land(&mut self, id: i64, adds_rows: bool, intent: &[usize]) {
        // An id that has been made and has expired is free again, but what takes it is in no history.
        if id <= self.head() {
            return;
        }
        let mut rows = self.states[self.states.len() - 1].clone();
        let new = Vec::from_iter(intent.iter().filter(|batch| adds_rows && !self.has_landed(**batch)));
        if id > self.head() + 1 || adds_rows && new.is_empty() {
            self.violation.get_or_insert(format!("snapshot {id} leaves a gap, or commits {intent:?} a second time"));
        }
        for batch in new {
            let batch = &mut self.batches[*batch];
            batch.landed_in = Some(id);
            rows.retain(|row| !batch.overwrites || batch.changes.iter().all(|(_, new)| new.0 != row.0));
            batch.changes.iter().for_each(|change| self.layout.merge.apply(&mut rows, *change));
        }
        self.states.push(rows);
    }

    /// A snapshot's file has been deleted.
    pub(super) fn remove(&mut self, id: i64) {
        if id == self.head() && self.rolls_back {
            self.states.pop();
        } else if id == self.head() {
            self.violation.get_or_insert(format!("snapshot {id} was deleted while it was the latest"));
        }
    }
}
