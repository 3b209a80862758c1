//! Errors, and the guard around every call.

use std::ffi::{CString, c_char};

use super::args::c_string;
use super::handle::free;
use crate::error::{Code, Error, Result};

/// The input is wrong: fix the call.
pub const FOREBAY_INVALID: i32 = 1;
/// A database, table, snapshot or file is missing.
pub const FOREBAY_NOT_FOUND: i32 = 2;
/// The name is taken.
pub const FOREBAY_EXISTS: i32 = 3;
/// The table or call needs a feature that Forebay lacks, which the message names.
pub const FOREBAY_UNSUPPORTED: i32 = 4;
/// Another writer changed the same data first: reopen the writer and write the rows again.
pub const FOREBAY_CONFLICT: i32 = 5;
/// The store failed, and may work later.
pub const FOREBAY_UNAVAILABLE: i32 = 6;
/// The store refused access.
pub const FOREBAY_DENIED: i32 = 7;
/// A stored file, which the message names, does not parse.
pub const FOREBAY_CORRUPT: i32 = 8;
/// A batch holds 2 GiB of strings, or a sort has 2^31 rows. Use smaller batches.
pub const FOREBAY_OVER_BUDGET: i32 = 9;
/// The table's cancel token was triggered.
pub const FOREBAY_CANCELLED: i32 = 10;
/// A commit may have landed wholly, in part or not at all: repeat it with the same arguments.
pub const FOREBAY_COMMIT_UNKNOWN: i32 = 11;
/// A bug in Forebay.
pub const FOREBAY_INTERNAL: i32 = 12;

/// Why a call failed. It never changes, so any thread may read it.
pub struct forebay_error {
    code: i32,
    message: CString,
}

pub fn new_error(error: &Error) -> *mut forebay_error {
    let code = match error.code {
        Code::Invalid => FOREBAY_INVALID,
        Code::NotFound => FOREBAY_NOT_FOUND,
        Code::Exists => FOREBAY_EXISTS,
        Code::Unsupported => FOREBAY_UNSUPPORTED,
        Code::Conflict => FOREBAY_CONFLICT,
        Code::Unavailable => FOREBAY_UNAVAILABLE,
        Code::Denied => FOREBAY_DENIED,
        Code::Corrupt => FOREBAY_CORRUPT,
        Code::OverBudget => FOREBAY_OVER_BUDGET,
        Code::Cancelled => FOREBAY_CANCELLED,
        Code::CommitUnknown => FOREBAY_COMMIT_UNKNOWN,
        Code::Internal => FOREBAY_INTERNAL,
    };
    Box::into_raw(Box::new(forebay_error { code, message: c_string(&error.message) }))
}

/// Runs a call's body, so that no panic crosses the boundary.
pub fn guard(body: impl FnOnce() -> Result<()>) -> *mut forebay_error {
    super::call::run(body).map_or_else(|error| new_error(&error), |()| std::ptr::null_mut())
}

/// One of the `FOREBAY_` error codes, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_error_code(error: *const forebay_error) -> i32 {
    unsafe { error.as_ref() }.map_or(0, |error| error.code)
}

/// The cause, in UTF-8, valid until the error is freed. Empty for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_error_message(error: *const forebay_error) -> *const c_char {
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_error_free(error: *mut forebay_error) {
    unsafe { free(error) }
}
