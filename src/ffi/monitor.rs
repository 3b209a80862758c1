//! An engine's log and counters.

use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::args::{Out, c_string};
use super::engine::{engine_or_default, forebay_engine};
use super::error::{forebay_error, guard};
use crate::{Level, Listener};

/// A bug in Forebay.
pub const FOREBAY_LOG_ERROR: i32 = 1;
/// A failure that no call reports, or that a call got past.
pub const FOREBAY_LOG_WARN: i32 = 2;
/// A change to a table, such as a snapshot or an expiry.
pub const FOREBAY_LOG_INFO: i32 = 3;
/// A step of the work, such as a flush, a compaction or a lost race.
pub const FOREBAY_LOG_DEBUG: i32 = 4;

/// Takes one line of a log, in UTF-8, which is valid until it returns. It must not throw, and may call Forebay.
pub type forebay_log_callback = Option<unsafe extern "C" fn(context: *mut c_void, level: i32, message: *const c_char)>;

/// A counter's value. `name` stays valid for as long as the process runs.
#[repr(C)]
pub struct forebay_counter {
    pub name: *const c_char,
    pub value: i64,
    /// Whether it is a present level, which can fall, and not a total since the engine started.
    pub is_gauge: bool,
}

/// Sends the log of an engine, or for NULL of the default one, to `callback`: the lines of `level`, one of the
/// `FOREBAY_LOG_` levels, and of those more severe. A NULL callback turns the log off, as does freeing the engine.
/// Once either has returned, the earlier callback is not called again.
///
/// The callback never runs on Forebay's threads. Lines wait until a call on the engine, or on anything made from it,
/// is about to return, and are then passed on that call's thread, in order and by one thread at a time.
///
/// Errors: INVALID for an unknown level.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_engine_set_log(
    engine: *const forebay_engine,
    level: i32,
    callback: forebay_log_callback,
    context: *mut c_void,
) -> *mut forebay_error {
    guard(|| {
        let listener = callback.map(|callback| {
            let level = match level {
                FOREBAY_LOG_ERROR => Level::Error,
                FOREBAY_LOG_WARN => Level::Warn,
                FOREBAY_LOG_INFO => Level::Info,
                FOREBAY_LOG_DEBUG => Level::Debug,
                _ => return Err(err!(Invalid, "{level} is not one of the FOREBAY_LOG_ levels")),
            };
            let context = AtomicPtr::new(context);
            let call = move |level: Level, line: &str| unsafe {
                callback(context.load(Relaxed), level as i32, c_string(line).as_ptr())
            };
            Ok((level, Arc::new(call) as Listener))
        });
        unsafe { engine_or_default(engine) }?.log.listen(listener.transpose()?);
        Ok(())
    })
}

/// Reads the counters of an engine, or for NULL of the default one. `out_count` gets how many there are, and `out` the
/// first `capacity` of them. Their order is the same on every call. Later versions may have more, so find them by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_engine_counters(
    engine: *const forebay_engine,
    out: *mut forebay_counter,
    capacity: usize,
    out_count: *mut usize,
) -> *mut forebay_error {
    guard(|| unsafe {
        let out_count = Out::new(out_count, "out_count")?;
        ensure!(capacity == 0 || !out.is_null(), Invalid, "'out' is NULL, but has a length of {capacity}");
        let readings = engine_or_default(engine)?.counters();
        for (index, reading) in readings.iter().take(capacity).enumerate() {
            let (name, value, is_gauge) = (reading.name.as_ptr(), reading.value, reading.is_gauge);
            out.add(index).write(forebay_counter { name, value, is_gauge });
        }
        out_count.set(readings.len());
        Ok(())
    })
}
