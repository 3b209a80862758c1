//! `record-level.expire-time`: a compaction leaves out the versions whose own time has passed.

use crate::datafile::may_match;
use crate::error::Result;
use crate::expr::{Expr, Op, Test};
use crate::meta::{Context, DataFile};
use crate::runtime::millis;
use crate::types::text::NANOS_PER_SECOND;
use crate::types::{Datum, Kind, find_column};

/// A BIGINT counts seconds below this, and milliseconds from it on.
const FIRST_MILLIS: i128 = 1_000_000_000_000;

pub struct Lifetime {
    /// Passes the versions that stay.
    pub lasting: Expr,
    expired: Expr,
}

impl Lifetime {
    /// As of now.
    pub fn new(table: &Context) -> Result<Lifetime> {
        let (options, for_ever) = (&table.options, Lifetime { lasting: Expr::TRUE, expired: Expr::FALSE });
        let Some(name) = &options.record_time_field else {
            let needless = options.record_lifetime.is_none();
            ensure!(needless, Invalid, "option 'record-level.expire-time' needs 'record-level.time-field'");
            return Ok(for_ever);
        };
        let column =
            find_column(&table.schema.fields, name).map_err(|error| error.within("'record-level.time-field'"))?;
        let kind = table.schema.fields[column].kind();
        let test = |test| Expr::Test(column, kind.clone(), test);
        let compare = |op, value: i128| test(Test::Compare(op, Datum::Int(value)));
        let oldest = table.now().saturating_sub(options.record_lifetime.map_or(0, millis)) / 1000;
        let oldest = i128::from(oldest.clamp(i32::MIN.into(), i32::MAX.into()));
        let (before, after) = match kind {
            Kind::Int => (compare(Op::Lt, oldest), compare(Op::Ge, oldest)),
            Kind::Timestamp(_) | Kind::Instant(_) => {
                (compare(Op::Lt, oldest * NANOS_PER_SECOND), compare(Op::Ge, oldest * NANOS_PER_SECOND))
            }
            Kind::BigInt => {
                let between = |from, to| Expr::and([compare(Op::Ge, from), compare(Op::Lt, to)]);
                let oldest_millis = FIRST_MILLIS.max(oldest * 1000);
                (
                    Expr::or([compare(Op::Lt, oldest), between(FIRST_MILLIS, oldest_millis)]),
                    Expr::or([between(oldest, FIRST_MILLIS), compare(Op::Ge, oldest_millis)]),
                )
            }
            _ => return Err(err!(Invalid, "'record-level.time-field' is {kind}, not INT, BIGINT or a timestamp")),
        };
        let limited = options.record_lifetime.is_some() && table.shape.keyed();
        Ok(if limited {
            Lifetime { lasting: Expr::or([test(Test::IsNull), after]), expired: before }
        } else {
            for_ever
        })
    }

    pub fn may_have_passed(&self, table: &Context, file: &DataFile) -> bool {
        !self.expired.is_false() && may_match(table, file, &self.expired).unwrap_or(true)
    }
}
