//! Device memory, which is used again rather than given back.
//!
//! `cuMemFree` waits for all the work on the card, that of other streams too. With several pieces in
//! flight, each one's end would then stall the rest. Pieces are alike, so the next wants just the
//! blocks that the last has dropped.

use std::collections::VecDeque;
use std::sync::{Arc, MutexGuard};

use super::Context;
use super::driver::call;
use crate::error::Result;

/// The blocks that no buffer has, the oldest first.
pub type Spares = VecDeque<Block>;

/// The spares take at most one part in so many of the memory that may be used.
const SPARE_SHARE: usize = 32;
/// So few are quick to look through.
const MOST_SPARES: usize = 1024;

#[derive(Clone, Copy)]
pub struct Block {
    address: u64,
    len: usize,
}

/// A block that a buffer has.
pub struct Memory {
    block: Block,
    most_spare_bytes: usize,
    context: Arc<Context>,
}

impl Memory {
    /// `len` bytes, of the `usable_bytes` that all buffers may take.
    pub(super) fn new(context: &Arc<Context>, len: usize, usable_bytes: usize) -> Result<Self> {
        let block = match context.take_spare(len) {
            Some(block) => block,
            None => context.allocate(len).or_else(|_| {
                context.free_spares_over(0);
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
        self.context.spares().push_back(self.block);
        self.context.free_spares_over(self.most_spare_bytes);
    }
}

impl Context {
    fn spares(&self) -> MutexGuard<'_, Spares> {
        self.spares.lock().expect("no holder of the lock panics")
    }

    fn take_spare(&self, len: usize) -> Option<Block> {
        let mut spares = self.spares();
        let newest = spares.iter().rposition(|block| block.len == len)?;
        spares.remove(newest)
    }

    fn allocate(&self, len: usize) -> Result<Block> {
        self.enter()?;
        let mut address = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(cuMemAlloc_v2(&mut address, len)) }?;
        Ok(Block { address, len })
    }

    /// Gives back the oldest spares, until the rest take no more than `most_bytes`.
    pub(super) fn free_spares_over(&self, most_bytes: usize) {
        let mut spares = self.spares();
        let mut bytes: usize = spares.iter().map(|block| block.len).sum();
        while (bytes > most_bytes || spares.len() > MOST_SPARES)
            && let Some(Block { address, len }) = spares.pop_front()
        {
            bytes -= len;
            // SAFETY: a stream holds each buffer that its work uses, so none uses a spare. A lost
            // device may refuse, and then there is nothing more to do.
            let _ = self.enter().and_then(|()| unsafe { call!(cuMemFree_v2(address)) });
        }
    }
}
