//! Collecting what a screen flags, when nobody knows how much that will be.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Buffer, Gpu, Plain, Queue};
use crate::error::Result;

/// Work that would write more than this is split, if it can be.
pub const MOST_OUTPUT_BYTES: usize = 64 << 20;

/// A list that kernels append to. They add one to the count, and write their entry if the place
/// that this gives them is under the capacity. So the count tells how much room was needed.
pub struct FlagBuffer<T> {
    /// One `u32`.
    pub count: Buffer,
    /// The flags, in any order.
    pub entries: Buffer,
    entry: PhantomData<T>,
}

impl<T: Plain> FlagBuffer<T> {
    /// A list with room for so many flags at first.
    pub fn new(gpu: &dyn Gpu, capacity: usize) -> Result<Self> {
        let count = gpu.allocate(size_of::<u32>())?;
        let entries = gpu.allocate(capacity * size_of::<T>())?;
        Ok(Self { count, entries, entry: PhantomData })
    }

    /// The flags that there is room for.
    pub fn capacity(&self) -> u32 {
        (self.entries.len() / size_of::<T>()) as u32
    }

    /// Empties the list, lets `launch` queue its kernels, and gives their flags. While those do not
    /// fit, it grows and calls `launch` again.
    ///
    /// Gives `None` if the work `can_split` and its flags pass [`MOST_OUTPUT_BYTES`]. If `launch`
    /// uses other queues too, it waits for this one before and for those after.
    pub fn gather(
        &mut self,
        gpu: &dyn Gpu,
        queue: &mut dyn Queue,
        can_split: bool,
        mut launch: impl FnMut(&mut dyn Queue, &Self) -> Result<()>,
    ) -> Result<Option<Vec<T>>> {
        loop {
            queue.zero(&self.count, size_of::<u32>())?;
            launch(queue, self)?;
            let count = queue.read::<u32>(&self.count, 0, 1)?[0];
            if count <= self.capacity() {
                return queue.read(&self.entries, 0, count as usize).map(Some);
            }
            tracing::debug!("screening again, for {count} flags");
            let bytes = (count as usize * size_of::<T>()).next_power_of_two();
            if can_split && bytes > MOST_OUTPUT_BYTES {
                return Ok(None);
            }
            self.entries.reserve(gpu, bytes)?;
        }
    }
}

/// Does some work whole or, where `attempt` answers false, in halves, from first to last. It must
/// not answer false for a single item.
pub fn in_parts(
    work: Range<usize>,
    attempt: &mut impl FnMut(Range<usize>) -> Result<bool>,
) -> Result<()> {
    if attempt(work.clone())? {
        return Ok(());
    }
    assert!(work.len() > 1, "a single item cannot be split");
    let middle = work.start + work.len() / 2;
    in_parts(work.start..middle, attempt)?;
    in_parts(middle..work.end, attempt)
}
