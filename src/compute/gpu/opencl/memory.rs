//! The device memory of a buffer.

use std::ptr::null_mut;
use std::sync::Arc;

use opencl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use opencl3::types::cl_mem;

use super::context::Context;
use super::driver::Handle;
use crate::error::Result;

/// A block that a buffer has.
pub struct Memory {
    /// `None` only once it is dropped.
    handle: Option<Handle>,
    len: usize,
    usable_bytes: usize,
    context: Arc<Context>,
}

impl Memory {
    /// `len` bytes, of the `usable_bytes` that all buffers may take.
    pub fn new(context: &Arc<Context>, len: usize, usable_bytes: usize) -> Result<Self> {
        let allocate = || {
            // SAFETY: the context is live, and no memory of the host is lent.
            let made =
                unsafe { create_buffer(context.handle.raw, CL_MEM_READ_WRITE, len, null_mut()) };
            Handle::new(made, release_mem_object)
        };
        let handle = context.spares.take(len).map_or_else(allocate, Ok)?;
        Ok(Self { handle: Some(handle), len, usable_bytes, context: Arc::clone(context) })
    }

    pub fn raw(&self) -> &cl_mem {
        &self.handle.as_ref().expect("the memory has not been dropped").raw
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(handle) = self.handle.take() {
            drop(self.context.spares.put(handle, self.len, self.usable_bytes));
        }
    }
}
