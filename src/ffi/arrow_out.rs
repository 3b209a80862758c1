//! Exports schemas, batches and streams. arrow-rs's stream exporter has no guard against panics and loses error codes.

use std::ffi::{CString, c_char, c_int, c_void};

use arrow::array::{Array, ArrayData, MutableArrayData, RecordBatch, StructArray};
use arrow::datatypes::Schema;
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use parking_lot::Mutex;

use super::args::{c_string, give};
use super::arrow_in::{ArrowArray, ArrowSchema};
use super::error::{forebay_error, new_error};
use super::handle::{Owned, free};
use crate::Stream;
use crate::error::{Code, Error, Result};

#[repr(C)]
pub struct ArrowArrayStream {
    get_schema: Option<unsafe extern "C" fn(*mut ArrowArrayStream, *mut ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut ArrowArrayStream, *mut ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut ArrowArrayStream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut ArrowArrayStream)>,
    private_data: *mut c_void,
}

struct Exported {
    stream: Owned<Mutex<Stream>>,
    failure: Mutex<Option<(Error, CString)>>,
}

pub fn export_schema(schema: &Schema) -> Result<ArrowSchema> {
    // SAFETY: both structs are the C interface's.
    Ok(unsafe { std::mem::transmute::<FFI_ArrowSchema, ArrowSchema>(FFI_ArrowSchema::try_from(schema)?) })
}

/// Copies the arrays that start at an offset, as sliced booleans do. Arrow Java would read them from their buffers' start.
fn without_offsets(data: ArrayData) -> ArrayData {
    if data.offset() > 0 {
        let mut copy = MutableArrayData::new(vec![&data], false, data.len());
        copy.try_extend(0, 0, data.len()).expect("a copy is no larger than its source");
        return copy.freeze();
    }
    let children = data.child_data().iter().cloned().map(without_offsets).collect();
    // SAFETY: each child has the same rows as before.
    unsafe { data.into_builder().child_data(children).build_unchecked() }
}

/// `None` gives a released array.
pub fn export_batch(batch: Option<RecordBatch>) -> ArrowArray {
    let array = batch.map_or_else(FFI_ArrowArray::empty, |batch| {
        FFI_ArrowArray::new(&without_offsets(StructArray::from(batch).into_data()))
    });
    // SAFETY: both structs are the C interface's.
    unsafe { std::mem::transmute::<FFI_ArrowArray, ArrowArray>(array) }
}

impl ArrowArrayStream {
    pub const RELEASED: ArrowArrayStream = ArrowArrayStream {
        get_schema: None,
        get_next: None,
        get_last_error: None,
        release: None,
        private_data: std::ptr::null_mut(),
    };

    pub fn new(stream: Stream) -> ArrowArrayStream {
        let exported = Box::new(Exported { stream: Owned::new(Mutex::new(stream)), failure: Mutex::new(None) });
        ArrowArrayStream {
            get_schema: Some(get_schema),
            get_next: Some(get_next),
            get_last_error: Some(get_last_error),
            release: Some(RELEASE),
            private_data: Box::into_raw(exported).cast(),
        }
    }
}

pub unsafe fn give_stream(out: *mut ArrowArrayStream, make: impl FnOnce() -> Result<Stream>) -> Result<()> {
    unsafe { give(out, || make().map(ArrowArrayStream::new)) }
}

/// `None` unless the stream is live and ours.
unsafe fn exported<'a>(stream: *const ArrowArrayStream) -> Option<&'a Exported> {
    let ours = |stream: &&ArrowArrayStream| stream.release.is_some_and(|theirs| std::ptr::fn_addr_eq(theirs, RELEASE));
    unsafe { stream.as_ref().filter(ours)?.private_data.cast::<Exported>().as_ref() }
}

static RELEASE: unsafe extern "C" fn(*mut ArrowArrayStream) = release;

unsafe fn callback<T>(
    stream: *mut ArrowArrayStream,
    out: *mut T,
    make: impl FnOnce(&mut Stream) -> Result<T>,
) -> c_int {
    let Some(exported) =
        (unsafe { stream.as_ref().and_then(|stream| stream.private_data.cast::<Exported>().as_ref()) })
    else {
        return libc::EINVAL;
    };
    let call = || unsafe { give(out, || make(&mut exported.stream.get("stream")?.lock())) };
    let Err(error) = super::call::run(call) else { return 0 };
    let number = match error.code {
        Code::Invalid => libc::EINVAL,
        Code::NotFound => libc::ENOENT,
        Code::Unsupported => libc::ENOSYS,
        Code::Denied => libc::EACCES,
        Code::OverBudget => libc::ENOMEM,
        Code::Cancelled => libc::ECANCELED,
        _ => libc::EIO,
    };
    let message = c_string(&error.message);
    *exported.failure.lock() = Some((error, message));
    number
}

unsafe extern "C" fn get_schema(stream: *mut ArrowArrayStream, out: *mut ArrowSchema) -> c_int {
    unsafe { callback(stream, out, |stream| export_schema(&stream.schema())) }
}

unsafe extern "C" fn get_next(stream: *mut ArrowArrayStream, out: *mut ArrowArray) -> c_int {
    unsafe { callback(stream, out, |stream| stream.next().transpose().map(export_batch)) }
}

unsafe extern "C" fn get_last_error(stream: *mut ArrowArrayStream) -> *const c_char {
    let message = |exported: &Exported| exported.failure.lock().as_ref().map(|(_, message)| message.as_ptr());
    unsafe { exported(stream) }.and_then(message).unwrap_or(std::ptr::null())
}

unsafe extern "C" fn release(stream: *mut ArrowArrayStream) {
    if let Some(stream) = unsafe { stream.as_mut() } {
        unsafe { free(std::mem::replace(stream, ArrowArrayStream::RELEASED).private_data.cast::<Exported>()) }
    }
}

/// The coded error of a stream whose `get_next` or `get_schema` has failed, for the caller to free. NULL if it has not
/// failed, has been released, or is not Forebay's. A stream that has failed fails again, and never reports an end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forebay_stream_error(stream: *const ArrowArrayStream) -> *mut forebay_error {
    let error = |exported: &Exported| exported.failure.lock().as_ref().map(|(error, _)| new_error(error));
    unsafe { exported(stream) }.and_then(error).unwrap_or(std::ptr::null_mut())
}
