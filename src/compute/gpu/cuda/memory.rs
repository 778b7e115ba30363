//! The device memory of a buffer.

use std::sync::Arc;

use super::context::Context;
use crate::error::Result;

/// A block that a buffer has.
pub struct Memory {
    address: u64,
    len: usize,
    usable_bytes: usize,
    context: Arc<Context>,
}

impl Memory {
    /// `len` bytes, of the `usable_bytes` that all buffers may take.
    pub(super) fn new(context: &Arc<Context>, len: usize, usable_bytes: usize) -> Result<Self> {
        let address = match context.spares.take(len) {
            Some(address) => address,
            None => context.allocate(len).or_else(|_| {
                context.free(context.spares.take_all());
                context.allocate(len)
            })?,
        };
        Ok(Self { address, len, usable_bytes, context: Arc::clone(context) })
    }

    pub fn address(&self) -> &u64 {
        &self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.context.free(self.context.spares.put(self.address, self.len, self.usable_bytes));
    }
}
