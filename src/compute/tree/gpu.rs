//! Running a schedule on a GPU, a level at a time.

use std::ops::Range;

use super::schedule::Schedule;
use crate::compute::gpu::{Buffer, Gpu, Launch, Program, Queue, portable, shared};
use crate::error::Result;

static PROGRAM: Program = portable!("tree", "tree.h");

/// The cells of one addition that a block of threads makes, as `kernels/tree.cl` has it.
const BLOCK_CELLS: usize = 4096;

shared! {
    /// An [`Addition`](super::schedule::Addition), as `kernels/tree.h` has it.
    struct PlacedAddition {
        to, len: u32;
        from: [u32; 4];
    }
}

/// The additions of a schedule from [`Tree::by_level`](super::Tree::by_level), on a device.
///
/// The sums over all rows are left to the caller's own kernel, which need not store them.
pub struct Levels {
    pub additions: Buffer,
    /// The places in `additions` of the sums along whole lines, in the order of the totals.
    pub lines: Range<usize>,
    /// The other additions, level by level, each with the length of its longest.
    parts: Vec<(Range<usize>, usize)>,
    cells: usize,
}

impl Levels {
    pub fn upload(schedule: &Schedule, gpu: &dyn Gpu, queue: &mut dyn Queue) -> Result<Self> {
        let placed = schedule.additions.iter().map(|addition| PlacedAddition {
            to: addition.to as u32,
            len: addition.len as u32,
            from: addition.from.map(|place| place as u32),
        });
        let first_line = schedule.additions.partition_point(|addition| addition.line.is_none());
        let levels = schedule.additions[..first_line].chunk_by(|a, b| a.level == b.level);
        let parts = levels.scan(0, |end, level| {
            *end += level.len();
            let longest = level.iter().map(|addition| addition.len).max()?;
            Some((*end - level.len()..*end, longest))
        });
        Ok(Self {
            additions: queue.upload(gpu, &Vec::from_iter(placed))?,
            lines: first_line..schedule.additions.len(),
            parts: parts.collect(),
            cells: schedule.cells,
        })
    }

    /// Queues all additions but the lines', in `count` copies of the schedule's memory, whose
    /// cells are pairs of u16.
    pub fn add_parts(&self, queue: &mut dyn Queue, copies: &Buffer, count: usize) -> Result<()> {
        assert!(count * self.cells * size_of::<[u16; 2]>() <= copies.len());
        self.launch("add_pairs", queue, copies, count)
    }

    /// Like [`add_parts`](Self::add_parts), for cells of f32.
    pub fn add_float_parts(
        &self,
        queue: &mut dyn Queue,
        copies: &Buffer,
        count: usize,
    ) -> Result<()> {
        assert!(count * self.cells * size_of::<f32>() <= copies.len());
        self.launch("add_floats", queue, copies, count)
    }

    fn launch(
        &self,
        kernel: &str,
        queue: &mut dyn Queue,
        copies: &Buffer,
        count: usize,
    ) -> Result<()> {
        for (level, longest) in &self.parts {
            let launch = Launch::new(
                &PROGRAM,
                kernel,
                [level.len(), longest.div_ceil(BLOCK_CELLS), count],
                256,
            );
            let [cells, first] = [self.cells, level.start].map(|number| number as u32);
            // SAFETY: every addition lies within its copy, and the buffer holds the copies.
            unsafe { queue.launch(&launch, &[copies, &cells, &self.additions, &first]) }?;
        }
        Ok(())
    }
}

#[cfg(test)]
#[test]
fn the_kernel_lays_out_an_addition_as_the_host_does() {
    crate::compute::gpu::check_layouts("tree_layouts.h", &[PlacedAddition::FIELDS]);
}
