//! The typed filter builder.

use std::ffi::c_char;

use super::args::{forebay_bytes, slice, text};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use crate::error::Result;
use crate::{Filter, Literal, Op};

/// SQL's NULL.
pub const FOREBAY_VALUE_NULL: i32 = 0;
/// True unless `integer` is 0.
pub const FOREBAY_VALUE_BOOL: i32 = 1;
/// In `integer`.
pub const FOREBAY_VALUE_INT: i32 = 2;
/// In `real`.
pub const FOREBAY_VALUE_DOUBLE: i32 = 3;
/// UTF-8 in `bytes`: a string, or a decimal, date, time or timestamp as SQL spells it.
pub const FOREBAY_VALUE_TEXT: i32 = 4;
/// In `bytes`.
pub const FOREBAY_VALUE_BINARY: i32 = 5;

/// `=`
pub const FOREBAY_OP_EQ: i32 = 0;
/// `<>`
pub const FOREBAY_OP_NE: i32 = 1;
/// `<`
pub const FOREBAY_OP_LT: i32 = 2;
/// `<=`
pub const FOREBAY_OP_LE: i32 = 3;
/// `>`
pub const FOREBAY_OP_GT: i32 = 4;
/// `>=`
pub const FOREBAY_OP_GE: i32 = 5;
/// `LIKE`, where a backslash makes the next character plain.
pub const FOREBAY_OP_LIKE: i32 = 6;

/// A constant. `kind` is a `FOREBAY_VALUE_`, and says which other field is read.
#[repr(C)]
pub struct forebay_value {
    pub kind: i32,
    pub integer: i64,
    pub real: f64,
    pub bytes: forebay_bytes,
}

/// A condition with SQL's meaning, for any table. It never changes, and keeps nothing of what it was built from.
pub struct forebay_filter(Owned<Filter>);
handle!(forebay_filter, Filter, "filter");

unsafe fn literal(value: &forebay_value) -> Result<Literal> {
    let bytes = || unsafe { value.bytes.get("a value's bytes") }.map(<[u8]>::to_vec);
    Ok(match value.kind {
        FOREBAY_VALUE_NULL => Literal::Null,
        FOREBAY_VALUE_BOOL => Literal::Bool(value.integer != 0),
        FOREBAY_VALUE_INT => Literal::Number(value.integer.to_string()),
        FOREBAY_VALUE_DOUBLE => Literal::Double(value.real),
        FOREBAY_VALUE_TEXT => Literal::Text(
            String::from_utf8(bytes()?).map_err(|error| err!(Invalid, "a text value is not UTF-8: {error}"))?,
        ),
        FOREBAY_VALUE_BINARY => Literal::Binary(bytes()?),
        other => return Err(err!(Invalid, "{other} is no kind of value")),
    })
}

unsafe fn parts(filters: *const *const forebay_filter, n: usize) -> Result<Vec<Filter>> {
    unsafe { slice(filters, n, "filters")?.iter().map(|filter| get(*filter).cloned()).collect() }
}

/// Makes `column op value`, where `op` is a `FOREBAY_OP_`.
///
/// Errors: INVALID for an unknown operator or kind of value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_filter_compare(
    column: *const c_char,
    op: i32,
    value: *const forebay_value,
    out: *mut *mut forebay_filter,
) -> *mut forebay_error {
    let make = || unsafe {
        let (column, value) =
            (text(column, "column")?, literal(value.as_ref().ok_or_else(|| err!(Invalid, "'value' is NULL"))?)?);
        let op = match (op, &value) {
            (FOREBAY_OP_EQ, _) | (FOREBAY_OP_LIKE, Literal::Null) => Op::Eq,
            (FOREBAY_OP_NE, _) => Op::Ne,
            (FOREBAY_OP_LT, _) => Op::Lt,
            (FOREBAY_OP_LE, _) => Op::Le,
            (FOREBAY_OP_GT, _) => Op::Gt,
            (FOREBAY_OP_GE, _) => Op::Ge,
            (FOREBAY_OP_LIKE, Literal::Text(pattern)) => return Ok(Filter::like(column, pattern)),
            (FOREBAY_OP_LIKE, _) => return Err(err!(Invalid, "LIKE needs a text value")),
            _ => return Err(err!(Invalid, "{op} is no operator")),
        };
        Ok(Filter::compare(column, op, value))
    };
    guard(|| unsafe { Handle::create(out, make) })
}

/// Makes `column IN (values)`.
///
/// Errors: INVALID for an unknown kind of value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_filter_in(
    column: *const c_char,
    values: *const forebay_value,
    n: usize,
    out: *mut *mut forebay_filter,
) -> *mut forebay_error {
    guard(|| unsafe {
        let values = slice(values, n, "values")?.iter().map(|value| literal(value)).collect::<Result<_>>()?;
        Handle::create(out, || Ok(Filter::is_in(text(column, "column")?, values)))
    })
}

/// Makes `column IS NULL`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_filter_is_null(
    column: *const c_char,
    out: *mut *mut forebay_filter,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || text(column, "column").map(Filter::is_null)) })
}

/// Makes the AND of filters, which it borrows. That of none is true.
///
/// Errors: INVALID beyond 200 levels of nesting or 100,000 tests.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_filter_and(
    filters: *const *const forebay_filter,
    n: usize,
    out: *mut *mut forebay_filter,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || Filter::and(parts(filters, n)?)) })
}

/// Makes the OR of filters, which it borrows. That of none is false.
///
/// Errors: INVALID beyond 200 levels of nesting or 100,000 tests.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_filter_or(
    filters: *const *const forebay_filter,
    n: usize,
    out: *mut *mut forebay_filter,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || Filter::or(parts(filters, n)?)) })
}

/// Makes the NOT of a filter, which it borrows.
///
/// Errors: INVALID beyond 200 levels of nesting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_filter_not(
    filter: *const forebay_filter,
    out: *mut *mut forebay_filter,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || get(filter)?.clone().negate()) })
}

/// Frees a filter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_filter_free(filter: *mut forebay_filter) {
    unsafe { free(filter) }
}
