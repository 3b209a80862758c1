//! Imports a host's schemas and batches through the Arrow C Data Interface.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use arrow::array::{Array, ArrayData, RecordBatch, RecordBatchOptions, StructArray, make_array};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};

use super::arrow_check;
use crate::error::{Code, Error, Result, contain};

#[repr(C)]
pub struct ArrowSchema {
    pub format: *const c_char,
    pub name: *const c_char,
    pub metadata: *const c_char,
    pub flags: i64,
    pub n_children: i64,
    pub children: *mut *mut ArrowSchema,
    pub dictionary: *mut ArrowSchema,
    pub release: Option<unsafe extern "C" fn(*mut ArrowSchema)>,
    pub private_data: *mut c_void,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ArrowArray {
    pub length: i64,
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    pub n_children: i64,
    pub buffers: *mut *const c_void,
    pub children: *mut *mut ArrowArray,
    pub dictionary: *mut ArrowArray,
    pub release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    pub private_data: *mut c_void,
}

/// arrow-rs asserts much of what it assumes, so a panic in here is the input's fault too.
pub fn malformed<T>(what: &str, import: impl FnOnce() -> Result<T>) -> Result<T> {
    contain(import)
        .map_err(|error: Error| error.within(format_args!("the Arrow {what} is malformed")).with_code(Code::Invalid))
}

unsafe fn spell(schema: *const ArrowSchema, spelling: &mut Vec<u8>) -> Result<()> {
    let raw = unsafe { schema.as_ref() }.ok_or_else(|| err!(Invalid, "the Arrow schema is NULL"))?;
    ensure!(raw.release.is_some(), Invalid, "the Arrow schema has been released");
    malformed("schema", || unsafe { arrow_check::schema(raw, 0, spelling) })
}

pub unsafe fn import_schema(schema: *const ArrowSchema) -> Result<Schema> {
    unsafe { spell(schema, &mut Vec::new())? };
    malformed("schema", || Ok(Schema::try_from(unsafe { &*schema.cast::<FFI_ArrowSchema>() })?))
}

/// The schema of a host's batches, which is imported again only when it changes.
#[derive(Default)]
pub struct Columns {
    /// Its spelling, its type as given, and the same with every column nullable.
    last: Option<(Vec<u8>, DataType, SchemaRef)>,
}

impl Columns {
    unsafe fn of(&mut self, schema: *const ArrowSchema) -> Result<(&DataType, &SchemaRef)> {
        let mut spelling = Vec::with_capacity(self.last.as_ref().map_or(0, |last| last.0.len()));
        unsafe { spell(schema, &mut spelling)? };
        let last = match self.last.take().filter(|last| last.0 == spelling) {
            Some(same) => same,
            None => {
                let fields = unsafe { import_schema(schema)? }.fields;
                // Whether a column may hold NULL is the table's to say.
                let nullable = Vec::from_iter(fields.iter().map(|field| field.as_ref().clone().with_nullable(true)));
                (spelling, DataType::Struct(fields), Arc::new(Schema::new(nullable)))
            }
        };
        let (_, given, nullable) = self.last.insert(last);
        Ok((given, nullable))
    }
}

/// Moves the offset of each struct and fixed-size list into its children. arrow-rs would apply it twice to a struct
/// inside one. The data must have been checked.
fn push_down_offsets(data: ArrayData) -> ArrayData {
    fn has_offset(data: &ArrayData) -> bool {
        data.offset() > 0 && !data.child_data().is_empty() || data.child_data().iter().any(has_offset)
    }
    if !has_offset(&data) {
        return data;
    }
    let width = match data.data_type() {
        DataType::Struct(_) => Some(1),
        DataType::FixedSizeList(_, size) => Some(*size as usize),
        _ => None,
    };
    let (offset, length, width) = (data.offset(), data.len(), width.filter(|_| data.offset() > 0));
    let children = Vec::from_iter(data.child_data().iter().cloned().map(push_down_offsets).map(|child| match width {
        Some(width) => make_array(child).slice(offset * width, length * width).to_data(),
        None => child,
    }));
    let builder = data.into_builder().offset(if width.is_some() { 0 } else { offset }).child_data(children);
    // SAFETY: the rows are the same as before.
    unsafe { builder.build_unchecked() }
}

/// Arrow's importer gives an empty slice of strings no bytes, and leaves its offset pointing past them.
fn without_empty_slices(data: ArrayData) -> ArrayData {
    fn has_empty(data: &ArrayData) -> bool {
        data.is_empty() || data.child_data().iter().any(has_empty)
    }
    if data.is_empty() {
        return ArrayData::new_empty(data.data_type());
    } else if !has_empty(&data) {
        return data;
    }
    let children = data.child_data().iter().cloned().map(without_empty_slices).collect();
    // SAFETY: it has yet to be checked.
    unsafe { data.into_builder().child_data(children).build_unchecked() }
}

/// A host's array, which is released when the last reference to this goes.
pub struct HostArray(ArrowArray);

// SAFETY: the array is only read, and whoever holds the first reference sees to it that theirs is the last.
unsafe impl Send for HostArray {}
unsafe impl Sync for HostArray {}

impl Drop for HostArray {
    fn drop(&mut self) {
        if let Some(release) = self.0.release {
            // SAFETY: the array was moved here, and has not been released.
            unsafe { release(&mut self.0) }
        }
    }
}

impl HostArray {
    unsafe fn copy(array: *const ArrowArray) -> Result<ArrowArray> {
        let raw = unsafe { array.as_ref() }.ok_or_else(|| err!(Invalid, "the batch is NULL"))?;
        ensure!(raw.release.is_some(), Invalid, "the batch has been released");
        Ok(*raw)
    }

    /// Moves the array out of the host's struct.
    pub unsafe fn take(array: *mut ArrowArray) -> Result<Arc<HostArray>> {
        let taken = unsafe { HostArray::copy(array)? };
        unsafe { (*array).release = None };
        Ok(Arc::new(HostArray(taken)))
    }

    /// Leaves the array the host's. Nothing imported from it may outlive the call.
    pub unsafe fn borrow(array: *const ArrowArray) -> Result<Arc<HostArray>> {
        Ok(Arc::new(HostArray(ArrowArray { release: None, ..unsafe { HostArray::copy(array)? } })))
    }

    /// The array as a checked and aligned batch, whose buffers hold a reference to `self`.
    pub unsafe fn import(self: &Arc<Self>, schema: *const ArrowSchema) -> Result<RecordBatch> {
        unsafe { self.import_next(schema, &mut Columns::default()) }
    }

    /// [`HostArray::import`] for one batch of many.
    pub unsafe fn import_next(self: &Arc<Self>, schema: *const ArrowSchema, last: &mut Columns) -> Result<RecordBatch> {
        unsafe extern "C" fn release(array: *mut ArrowArray) {
            unsafe {
                drop(Arc::from_raw((*array).private_data.cast::<HostArray>()));
                (*array).release = None;
            }
        }
        let (given, nullable) = unsafe { last.of(schema)? };
        malformed("batch", || unsafe {
            arrow_check::structure(&self.0, given)?;
            let mut lent = ArrowArray {
                release: Some(release),
                private_data: Arc::into_raw(self.clone()).cast_mut().cast(),
                ..self.0
            };
            let mut data = from_ffi_and_data_type(FFI_ArrowArray::from_raw((&raw mut lent).cast()), given.clone())?;
            data.align_buffers();
            let data = without_empty_slices(data);
            arrow_check::contents(&data)?;
            ensure!(data.null_count() == 0, Invalid, "a whole row is NULL");
            let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
            let columns = StructArray::from(push_down_offsets(data)).into_parts().1;
            Ok(RecordBatch::try_new_with_options(nullable.clone(), columns, &options)?)
        })
    }
}
