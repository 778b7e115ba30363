//! Device memory, which is used again rather than given back.
//!
//! `cuMemFree` waits for all the work on the card, that of other streams too. With several pieces in
//! flight, each one's end would then stall the rest. Pieces are alike, so the next wants just the
//! blocks that the last has dropped. A block is kept only if its size has been wanted again before,
//! so what a buffer has outgrown goes back.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, MutexGuard};

use super::Context;
use super::driver::call;
use crate::error::Result;

/// The spares take at most one part in so many of the memory that may be used.
const SPARE_SHARE: usize = 32;
/// So few are quick to look through.
const MOST_SPARES: usize = 1024;

#[derive(Default)]
pub struct Spares {
    /// Those that no buffer has, the oldest first.
    blocks: VecDeque<Block>,
    /// The size of every block that has been dropped.
    dropped: HashSet<usize>,
}

#[derive(Clone, Copy)]
struct Block {
    address: u64,
    len: usize,
}

/// A block that a buffer has.
pub struct Memory {
    block: Block,
    /// Whether a block of its size was dropped before it was asked for.
    recurs: bool,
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
        let recurs = context.spares().dropped.contains(&len);
        let most_spare_bytes = usable_bytes / SPARE_SHARE;
        Ok(Self { block, recurs, most_spare_bytes, context: Arc::clone(context) })
    }

    pub fn address(&self) -> &u64 {
        &self.block.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.context.spares().dropped.insert(self.block.len);
        if self.recurs {
            self.context.spares().blocks.push_back(self.block);
            self.context.free_spares_over(self.most_spare_bytes);
        } else {
            self.context.free(self.block);
        }
    }
}

impl Context {
    fn spares(&self) -> MutexGuard<'_, Spares> {
        self.spares.lock().expect("no holder of the lock panics")
    }

    fn take_spare(&self, len: usize) -> Option<Block> {
        let spares = &mut self.spares().blocks;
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
        let spares = &mut self.spares().blocks;
        let mut bytes: usize = spares.iter().map(|block| block.len).sum();
        while (bytes > most_bytes || spares.len() > MOST_SPARES)
            && let Some(block) = spares.pop_front()
        {
            bytes -= block.len;
            self.free(block);
        }
    }

    fn free(&self, block: Block) {
        // SAFETY: a stream holds each buffer that its work uses, so none uses this block. A lost
        // device may refuse, and then there is nothing more to do.
        let _ = self.enter().and_then(|()| unsafe { call!(cuMemFree_v2(block.address)) });
    }
}
