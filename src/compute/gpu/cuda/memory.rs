//! The device memory of a buffer.

use std::sync::Arc;

use super::context::Context;
use super::spares::Block;
use crate::error::Result;

/// The spares take at most one part in so many of the memory that may be used.
const SPARE_SHARE: usize = 32;
/// A block that a buffer has.
pub struct Memory {
    block: Block,
    most_spare_bytes: usize,
    context: Arc<Context>,
}

impl Memory {
    /// `len` bytes, of the `usable_bytes` that all buffers may take.
    pub(super) fn new(context: &Arc<Context>, len: usize, usable_bytes: usize) -> Result<Self> {
        let spare = context.spares().take(len);
        let block = match spare {
            Some(block) => block,
            None => context.allocate(len).or_else(|_| {
                context.free_spares();
                context.allocate(len)
            })?,
        };
        let most_spare_bytes = usable_bytes / SPARE_SHARE;
        Ok(Self { block, most_spare_bytes, context: Arc::clone(context) })
    }

    pub fn address(&self) -> &u64 {
        &self.block.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let unwanted = self.context.spares().put(self.block, self.most_spare_bytes);
        self.context.free(unwanted);
    }
}
