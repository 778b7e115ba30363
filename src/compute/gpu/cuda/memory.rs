//! Device memory, which is used again rather than given back.
//!
//! `cuMemFree` waits for all the work on the card, that of other streams too. With several pieces in
//! flight, each one's end would then stall the rest. Pieces are alike, so the next wants just the
//! blocks that the last has dropped.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, MutexGuard};

use super::Context;
use super::driver::call;
use crate::error::Result;

/// The spares take at most one part in so many of the memory that may be used.
const SPARE_SHARE: usize = 32;
/// So few are quick to look through.
const MOST_SPARES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Block {
    address: u64,
    len: usize,
}

/// The blocks that no buffer has.
#[derive(Default)]
pub struct Spares {
    /// The oldest first.
    blocks: VecDeque<Block>,
    /// The size of every block that has been dropped.
    dropped: HashSet<usize>,
    /// Those that were then asked for again. No other is kept, such as one that a buffer outgrew.
    recurring: HashSet<usize>,
}

impl Spares {
    fn take(&mut self, len: usize) -> Option<Block> {
        self.recurring.extend(self.dropped.get(&len));
        let newest = self.blocks.iter().rposition(|block| block.len == len)?;
        self.blocks.remove(newest)
    }

    /// Takes in a block, and gives those to free so that the rest take no more than `most_bytes`.
    fn put(&mut self, block: Block, most_bytes: usize) -> Vec<Block> {
        self.dropped.insert(block.len);
        if !self.recurring.contains(&block.len) || block.len > most_bytes {
            return vec![block];
        }
        self.blocks.push_back(block);
        let mut bytes = 0;
        let fits = |block: &&Block| {
            bytes += block.len;
            bytes <= most_bytes
        };
        let kept = self.blocks.iter().rev().take(MOST_SPARES).take_while(fits).count();
        self.blocks.drain(..self.blocks.len() - kept).collect()
    }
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

impl Context {
    /// The lock is never held over a call of the driver, which may wait long.
    fn spares(&self) -> MutexGuard<'_, Spares> {
        self.spares.lock().expect("no holder of the lock panics")
    }

    fn allocate(&self, len: usize) -> Result<Block> {
        self.enter()?;
        let mut address = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(cuMemAlloc_v2(&mut address, len)) }?;
        Ok(Block { address, len })
    }

    pub(super) fn free_spares(&self) {
        let blocks = std::mem::take(&mut self.spares().blocks);
        self.free(blocks.into());
    }

    fn free(&self, blocks: Vec<Block>) {
        for Block { address, .. } in blocks {
            // SAFETY: a stream holds each buffer that is an argument of its work, and `Queue::launch`
            // has its caller hold the others. A lost device may refuse, and then nothing can be done.
            let _ = self.enter().and_then(|()| unsafe { call!(cuMemFree_v2(address)) });
        }
    }
}

#[cfg(test)]
#[test]
fn only_sizes_that_recur_are_kept_and_the_oldest_go_first() {
    let block = |address, len| Block { address, len };
    let mut spares = Spares::default();
    for len in [40, 500] {
        assert_eq!(spares.take(len), None);
        assert_eq!(spares.put(block(0, len), 100), [block(0, len)]);
        assert_eq!(spares.take(len), None);
    }
    assert_eq!(spares.put(block(1, 40), 100), []);
    assert_eq!(spares.put(block(2, 40), 100), []);
    assert_eq!(spares.put(block(3, 500), 100), [block(3, 500)]);
    assert_eq!(spares.put(block(4, 40), 100), [block(1, 40)]);
    assert_eq!(spares.take(39), None);
    assert_eq!([(); 3].map(|()| spares.take(40)), [Some(block(4, 40)), Some(block(2, 40)), None]);
}
