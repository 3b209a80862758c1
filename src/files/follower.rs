//! Follows a directory. Files do not arrive in the order of their names or times, so it remembers each that it gave.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Directory, Split, list};
use crate::error::Result;
use crate::expr::Expr;
use crate::meta::Context;
use crate::meta::envelope::Sealed;

#[derive(Default, Serialize, Deserialize)]
pub struct Follower {
    /// How many times it has given files.
    rounds: i64,
    given: BTreeSet<String>,
}

impl Sealed for Follower {
    const TAG: [u8; 4] = *b"FBFF";
    const NAME: &str = "saved follower of a file table";
}

impl Follower {
    /// Hands the new files, if there are any, to `take` with their round's number. It moves only if that succeeds.
    pub fn poll<T>(
        &mut self,
        table: &Context,
        directory: &Directory,
        filter: &Expr,
        take: impl FnOnce(i64, Vec<Split>) -> Result<T>,
    ) -> Result<Option<(i64, T)>> {
        let mut files = list::files(table, directory, filter)?;
        files.retain(|file| !self.given.contains(&file.name));
        if files.is_empty() {
            return Ok(None);
        }
        let taken = take(self.rounds + 1, list::pack(table, files.clone(), true))?;
        self.rounds += 1;
        self.given.extend(files.into_iter().map(|file| file.name));
        Ok(Some((self.rounds, taken)))
    }
}
