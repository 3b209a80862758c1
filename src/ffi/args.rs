//! Checks and converts a call's arguments.

use std::ffi::{CStr, CString, c_char};

use crate::error::Result;
use crate::options::Options;

/// An option, in Paimon's spelling. Both strings are borrowed for the call. Of two with one key, the later counts.
#[repr(C)]
pub struct forebay_option {
    pub key: *const c_char,
    pub value: *const c_char,
}

/// Bytes that are always borrowed. `data` may be NULL if `len` is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct forebay_bytes {
    pub data: *const u8,
    pub len: usize,
}

impl forebay_bytes {
    pub fn of(bytes: &[u8]) -> forebay_bytes {
        forebay_bytes { data: bytes.as_ptr(), len: bytes.len() }
    }

    pub unsafe fn get<'a>(&self, name: &str) -> Result<&'a [u8]> {
        unsafe { slice(self.data, self.len, name) }
    }
}

/// An output that is known not to be NULL.
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub unsafe fn new(pointer: *mut T, name: &str) -> Result<Out<T>> {
        ensure!(!pointer.is_null(), Invalid, "'{name}' is NULL");
        Ok(Out(pointer))
    }

    pub fn set(self, value: T) {
        // SAFETY: `new` was given a pointer that is valid for writes.
        unsafe { self.0.write(value) }
    }
}

/// Checks `out` before any work is done, and writes it only if `make` succeeds.
pub unsafe fn give<T>(out: *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    let out = unsafe { Out::new(out, "out")? };
    make().map(|value| out.set(value))
}

/// Writes an output that may be NULL.
pub unsafe fn set_optional<T>(pointer: *mut T, value: T) {
    if !pointer.is_null() {
        unsafe { pointer.write(value) }
    }
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    ensure!(!pointer.is_null(), Invalid, "'{name}' is NULL");
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|error| err!(Invalid, "'{name}' is not UTF-8: {error}"))
}

pub unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    ensure!(!pointer.is_null(), Invalid, "'{name}' is NULL, but has a length of {count}");
    ensure!(count <= isize::MAX as usize / size_of::<T>(), Invalid, "'{name}' cannot have a length of {count}");
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

pub unsafe fn texts<'a>(pointer: *const *const c_char, count: usize, name: &str) -> Result<Vec<&'a str>> {
    unsafe { slice(pointer, count, name)?.iter().map(|item| text(*item, name)).collect() }
}

pub unsafe fn byte_strings<'a>(pointer: *const forebay_bytes, count: usize, name: &str) -> Result<Vec<&'a [u8]>> {
    unsafe { slice(pointer, count, name)?.iter().map(|bytes| bytes.get(name)).collect() }
}

pub unsafe fn options(pointer: *const forebay_option, count: usize) -> Result<Options> {
    let pair = |option: &forebay_option| unsafe {
        let key = text(option.key, "an option's key")?;
        Ok((key.into(), text(option.value, key)?.into()))
    };
    unsafe { slice(pointer, count, "options")? }.iter().map(pair).collect()
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
