//! What all handles share: NULL checks, a check against `fork`, and a free that cannot unwind.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::args::give;
use super::call;
use crate::error::Result;
use crate::runtime::Log;

/// A value whose threads and locks exist only in the process that made it.
pub struct Owned<T> {
    process: u32,
    /// That of the engine which it was made from.
    log: Option<Arc<Log>>,
    value: ManuallyDrop<T>,
}

impl<T> Owned<T> {
    pub fn new(value: T) -> Owned<T> {
        Owned { process: std::process::id(), log: call::log(), value: ManuallyDrop::new(value) }
    }

    pub fn get(&self, name: &str) -> Result<&T> {
        ensure!(
            self.process == std::process::id(),
            Invalid,
            "the {name} was made before a fork, and cannot be used in the child"
        );
        self.log.iter().for_each(call::uses);
        Ok(&self.value)
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // In a forked child it is leaked: dropping it could wait for threads that are not there.
        if self.process == std::process::id() {
            // SAFETY: this is the only drop of the value, and nothing uses it afterwards.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

pub trait Handle: Sized {
    type Inner;
    const NAME: &str;

    fn wrap(inner: Owned<Self::Inner>) -> Self;
    fn owned(&self) -> &Owned<Self::Inner>;

    /// Checks `out`, and on success points it at a new handle of what `make` gives.
    unsafe fn create(out: *mut *mut Self, make: impl FnOnce() -> Result<Self::Inner>) -> Result<()> {
        unsafe { give(out, || Ok(Box::into_raw(Box::new(Self::wrap(Owned::new(make()?)))))) }
    }
}

macro_rules! handle {
    ($handle:ident, $inner:ty, $name:literal) => {
        impl $crate::ffi::handle::Handle for $handle {
            type Inner = $inner;
            const NAME: &str = $name;

            fn wrap(inner: $crate::ffi::handle::Owned<$inner>) -> Self {
                $handle(inner)
            }

            fn owned(&self) -> &$crate::ffi::handle::Owned<$inner> {
                &self.0
            }
        }
    };
}

pub(super) use handle;

pub unsafe fn get<'a, H: Handle + 'a>(handle: *const H) -> Result<&'a H::Inner> {
    unsafe { handle.as_ref() }.ok_or_else(|| err!(Invalid, "the {} is NULL", H::NAME))?.owned().get(H::NAME)
}

pub unsafe fn free<T>(pointer: *mut T) {
    if !pointer.is_null() {
        // A free has no way to report a failure.
        let _ = call::run(|| {
            drop(unsafe { Box::from_raw(pointer) });
            Ok(())
        });
    }
}
