//! Running a schedule on the processor.

use super::schedule::{ALIGNMENT, Addition, Schedule};
use crate::compute::pages;
use crate::compute::simd::Tier;

/// What a tree adds. Its default is zero.
pub trait Summand: Copy + Default + Send + Sync {
    fn plus(self, other: Self) -> Self;
}

/// Twice as quick as f32. A sum stops at 65535, whatever the order of its terms.
impl Summand for u16 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }
}

/// For sums of either sign. One that reaches an end of the range stops there.
impl Summand for i16 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }
}

impl Summand for f32 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }
}

/// One thread's memory for schedules whose additions run one by one.
pub struct Sums<T> {
    tier: Tier,
    memory: Vec<T>,
}

impl<T: Summand> Sums<T> {
    pub fn new(tier: Tier) -> Self {
        Self { tier, memory: Vec::new() }
    }

    /// Sums one tile. Every tier gives the same bits.
    ///
    /// `fetch(row, first, cells)` fills in a row's cells from `first` on, counted from the tile's
    /// first cell, and so decides what lies past a row's ends. `take(line, sums)` gets each line's
    /// tile in turn. Both use the tier's instructions if they are marked `#[inline(always)]`.
    pub fn tile(
        &mut self,
        schedule: &Schedule,
        mut fetch: impl FnMut(usize, i32, &mut [T]),
        mut take: impl FnMut(usize, &[T]),
    ) {
        if self.memory.len() < schedule.cells + ALIGNMENT {
            // A tenth more spares growing again for the next schedule, which is much the same.
            self.memory = vec![T::default(); schedule.cells + schedule.cells / 10 + ALIGNMENT];
            pages::advise(&mut self.memory);
        }
        let unaligned = self.memory.as_ptr().align_offset(64).min(ALIGNMENT);
        let memory = &mut self.memory[unaligned..];
        memory[..schedule.zeros].fill(T::default());
        self.tier.vectorise(
            #[inline(always)]
            || {
                let mut rows = schedule.rows.iter().enumerate().peekable();
                for (done, addition) in schedule.additions.iter().enumerate() {
                    while let Some((index, row)) = rows.next_if(|(_, row)| row.after == done) {
                        fetch(index, row.first, &mut memory[row.to..][..row.len]);
                    }
                    add(addition, memory);
                    if let Some(line) = addition.line {
                        take(line, &memory[addition.to..][..schedule.tile]);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn add<T: Summand>(addition: &Addition, memory: &mut [T]) {
    let &Addition { to, len, from, .. } = addition;
    assert!(from.iter().chain([&to]).all(|place| place + len <= memory.len()));
    let memory = memory.as_mut_ptr();
    for cell in (0..len / ALIGNMENT).map(|step| step * ALIGNMENT) {
        // SAFETY: the sum and its parts lie within the memory, and an array is aligned as its cells.
        let cells = |place: usize| unsafe { memory.add(place + cell).cast::<[T; ALIGNMENT]>() };
        // SAFETY: as above.
        let (mut a, b, c, d) =
            unsafe { (*cells(from[0]), *cells(from[1]), *cells(from[2]), *cells(from[3])) };
        for i in 0..ALIGNMENT {
            a[i] = a[i].plus(b[i]).plus(c[i].plus(d[i]));
        }
        // SAFETY: as above.
        unsafe { *cells(to) = a };
    }
}
