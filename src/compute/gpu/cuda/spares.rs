//! Device memory, which is used again rather than given back.
//!
//! `cuMemFree` waits for all the work on the card, that of other streams too. With several pieces in
//! flight, each one's end would then stall the rest. Pieces are alike, so the next wants just the
//! blocks that the last has dropped.

use std::collections::{HashSet, VecDeque};

/// So few are quick to look through.
const MOST_SPARES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    pub address: u64,
    pub len: usize,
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
    pub fn take_all(&mut self) -> Vec<Block> {
        self.blocks.drain(..).collect()
    }

    pub fn take(&mut self, len: usize) -> Option<Block> {
        self.recurring.extend(self.dropped.get(&len));
        let newest = self.blocks.iter().rposition(|block| block.len == len)?;
        self.blocks.remove(newest)
    }

    /// Takes in a block, and gives those to free so that the rest take no more than `most_bytes`.
    pub fn put(&mut self, block: Block, most_bytes: usize) -> Vec<Block> {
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
