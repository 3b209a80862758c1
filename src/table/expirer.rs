//! Expires tags and snapshots behind a committer's back. On a distant store that takes more round trips than the commit.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::contain;
use crate::maintain;
use crate::meta::{Context, snapshot};
use crate::runtime::Ahead;

/// Dropping it waits for the expiry that the last commit asked for.
#[derive(Default)]
pub struct Expirer {
    /// `None` while no expiry runs, and otherwise whether a commit has come since it began.
    again: Arc<Mutex<Option<bool>>>,
    running: Option<Ahead<()>>,
}

impl Expirer {
    /// The commit stands whatever happens here. The next one tries again, and an explicit expiry reports the cause.
    pub fn after_commit(&mut self, table: &Arc<Context>, latest: i64) {
        let mode = table.options.expire_mode.as_deref();
        if !table.is_remote() || mode.is_some_and(|mode| mode.trim().eq_ignore_ascii_case("sync")) {
            return expire(table, Some(latest));
        }
        let mut again = self.again.lock();
        *again = Some(again.is_some());
        if *again == Some(false) {
            let (own, again) = (table.clone(), self.again.clone());
            self.running = Some(table.runtime.network.ahead(move || {
                loop {
                    expire(&own, None);
                    let mut again = again.lock();
                    *again = (*again == Some(true)).then_some(false);
                    if again.is_none() {
                        return Ok(());
                    }
                }
            }));
        }
    }
}

/// `latest` is looked up if time has passed since the commit, in which the table may have been rolled back.
fn expire(table: &Context, latest: Option<i64>) {
    if table.options.expire_tags {
        table.tolerate("the expiry of tags", contain(|| maintain::tags::expire(table)));
    }
    let look_up = || snapshot::latest_id(table);
    table.tolerate("the expiry of snapshots", contain(|| maintain::expire(table, latest.map_or_else(look_up, Ok)?)));
}

impl Drop for Expirer {
    fn drop(&mut self) {
        self.running.iter().for_each(|running| drop(running.wait()));
    }
}
