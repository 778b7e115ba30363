//! Device memory, which is used again rather than given back.
//!
//! A driver frees memory only after waiting for all the work on the card, that of other queues too. With
//! several pieces in flight, each one's end would then stall the rest. Pieces are alike, so the next wants just
//! the blocks that the last has dropped.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard};

/// So few are quick to look through.
const MOST_SPARES: usize = 1024;
/// The spares take at most one part in so many of the memory that may be used.
const SPARE_SHARE: usize = 16;

/// The blocks that no buffer has. `B` is the driver's name for a block.
///
/// The caller frees the blocks that it is given, so the lock is never held while a driver waits.
pub struct Spares<B>(Mutex<Kept<B>>);

struct Kept<B> {
    /// Each with its size, the oldest first.
    blocks: VecDeque<(B, usize)>,
    /// Every size that has been asked for.
    asked: HashSet<usize>,
    /// The sizes that were asked for again. No other is kept, such as one that a buffer outgrew.
    recurring: HashSet<usize>,
}

impl<B> Spares<B> {
    pub fn new() -> Self {
        let [asked, recurring] = Default::default();
        Self(Mutex::new(Kept { blocks: VecDeque::new(), asked, recurring }))
    }

    pub fn take_all(&self) -> Vec<B> {
        self.kept().blocks.drain(..).map(|(block, _)| block).collect()
    }

    pub fn take(&self, len: usize) -> Option<B> {
        let Kept { blocks, asked, recurring } = &mut *self.kept();
        recurring.extend(asked.replace(len));
        let newest = blocks.iter().rposition(|&(_, own)| own == len)?;
        blocks.remove(newest).map(|(block, _)| block)
    }

    /// Takes in a block of `len` bytes, and gives the blocks to free. All buffers together may take `usable_bytes`.
    pub fn put(&self, block: B, len: usize, usable_bytes: usize) -> Vec<B> {
        let Kept { blocks, recurring, .. } = &mut *self.kept();
        let most_bytes = usable_bytes / SPARE_SHARE;
        if !recurring.contains(&len) || len > most_bytes {
            return vec![block];
        }
        blocks.push_back((block, len));
        let mut bytes = 0;
        let fits = |&&(_, len): &&(B, usize)| {
            bytes += len;
            bytes <= most_bytes
        };
        let kept = blocks.iter().rev().take(MOST_SPARES).take_while(fits).count();
        blocks.drain(..blocks.len() - kept).map(|(block, _)| block).collect()
    }

    fn kept(&self) -> MutexGuard<'_, Kept<B>> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

#[cfg(test)]
#[test]
fn only_sizes_that_recur_are_kept_and_the_oldest_go_first() {
    let spares = Spares::new();
    let put = |block: u8, len| spares.put(block, len, 100 * SPARE_SHARE);
    for len in [40, 500] {
        assert_eq!(spares.take(len), None);
        assert_eq!(put(0, len), [0]);
        assert_eq!(spares.take(len), None);
    }
    assert!(put(1, 40).is_empty() && put(2, 40).is_empty());
    assert_eq!(put(3, 500), [3]);
    assert_eq!(put(4, 40), [1]);
    assert_eq!(spares.take(39), None);
    assert_eq!([(); 3].map(|()| spares.take(40)), [Some(4), Some(2), None]);
}
