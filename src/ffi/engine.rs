//! Engines and cancel tokens.

use std::sync::Arc;

use super::args::{self, forebay_option};
use super::error::{forebay_error, guard};
use super::handle::{Handle, Owned, free, get, handle};
use crate::error::Result;
use crate::{Cancel, Options, Runtime};

/// The version of this ABI. It changes only with the library's soname.
pub const FOREBAY_ABI_VERSION: u32 = 1;

/// Owns threads, a memory budget and a cache, which all catalogs opened with it share.
pub struct forebay_engine(Owned<Arc<Runtime>>);
handle!(forebay_engine, Arc<Runtime>, "engine");

/// Stops the work of the tables that carry it.
pub struct forebay_cancel(Owned<Cancel>);
handle!(forebay_cancel, Cancel, "cancel token");

fn start(options: &Options) -> Result<Arc<Runtime>> {
    Runtime::new(options).inspect(|runtime| super::call::uses(&runtime.log))
}

/// The engine, or for NULL this process's default one.
pub unsafe fn engine_or_default(engine: *const forebay_engine) -> Result<Arc<Runtime>> {
    static DEFAULT: std::sync::Mutex<Option<Owned<Arc<Runtime>>>> = std::sync::Mutex::new(None);
    if !engine.is_null() {
        return unsafe { get(engine) }.cloned();
    }
    let mut default = DEFAULT.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    match default.as_ref().and_then(|runtime| runtime.get("engine").ok()) {
        Some(runtime) => Ok(runtime.clone()),
        None => start(&Options::new()).inspect(|runtime| *default = Some(Owned::new(runtime.clone()))),
    }
}

/// The `FOREBAY_ABI_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn forebay_abi_version() -> u32 {
    FOREBAY_ABI_VERSION
}

/// Starts an engine.
///
/// Options: `threads`, the size of the pool for a host's calls and of the one for compaction (default: the cores);
/// `memory`, the budget for write buffers, the cache and work in flight (default: `1 gb`).
///
/// Errors: INVALID for an unknown option, with a suggestion; UNAVAILABLE if threads cannot be started.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_engine_new(
    options: *const forebay_option,
    n_options: usize,
    out: *mut *mut forebay_engine,
) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || start(&args::options(options, n_options)?)) })
}

/// Frees an engine, and turns off its log. Its threads end once nothing made from it is left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_engine_free(engine: *mut forebay_engine) {
    let _ = super::call::run(|| unsafe { get(engine) }.map(|runtime| runtime.log.listen(None)));
    unsafe { free(engine) }
}

/// Makes a cancel token for `forebay_table_with_cancel`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_cancel_new(out: *mut *mut forebay_cancel) -> *mut forebay_error {
    guard(|| unsafe { Handle::create(out, || Ok(Cancel::default())) })
}

/// Makes running and later work under this token fail with CANCELLED. It does not wait, and cannot be undone.
/// NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_cancel_trigger(cancel: *const forebay_cancel) {
    unsafe { get(cancel) }.into_iter().for_each(Cancel::trigger);
}

/// Frees a cancel token, without triggering it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_cancel_free(cancel: *mut forebay_cancel) {
    unsafe { free(cancel) }
}
