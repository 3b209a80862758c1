//! Bytes and lists of names that calls give to the host.

use std::ffi::{CString, c_char};

use super::args::{c_string, forebay_bytes, give};
use super::handle::free;
use crate::error::Result;

/// Owns bytes that Forebay made. It never changes, so any thread may read it.
pub struct forebay_buffer(Vec<u8>);

/// Owns a list of names. It never changes, so any thread may read it.
pub struct forebay_names(Vec<CString>);

pub unsafe fn give_buffer(out: *mut *mut forebay_buffer, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
    unsafe { give(out, || Ok(Box::into_raw(Box::new(forebay_buffer(make()?))))) }
}

pub unsafe fn give_names(out: *mut *mut forebay_names, make: impl FnOnce() -> Result<Vec<String>>) -> Result<()> {
    let list = |names: Vec<String>| forebay_names(names.iter().map(|name| c_string(name)).collect());
    unsafe { give(out, || Ok(Box::into_raw(Box::new(list(make()?))))) }
}

/// The bytes, valid until the buffer is freed. None for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_buffer_bytes(buffer: *const forebay_buffer) -> forebay_bytes {
    unsafe { buffer.as_ref() }
        .map_or(forebay_bytes { data: std::ptr::null(), len: 0 }, |buffer| forebay_bytes::of(&buffer.0))
}

/// Frees a buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_buffer_free(buffer: *mut forebay_buffer) {
    unsafe { free(buffer) }
}

/// The number of names, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_names_count(names: *const forebay_names) -> usize {
    unsafe { names.as_ref() }.map_or(0, |names| names.0.len())
}

/// One name, valid until the list is freed. NULL past the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_names_get(names: *const forebay_names, index: usize) -> *const c_char {
    unsafe { names.as_ref() }.and_then(|names| names.0.get(index)).map_or(std::ptr::null(), |name| name.as_ptr())
}

/// Frees a list of names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_names_free(names: *mut forebay_names) {
    unsafe { free(names) }
}
