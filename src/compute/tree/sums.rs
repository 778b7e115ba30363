//! Running a schedule on the processor.

use super::schedule::{Addition, GRAIN, Schedule};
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

/// One thread's memory for the tiles of a schedule from [`Tree::in_turn`](super::Tree::in_turn).
pub struct Sums<'a, T> {
    schedule: &'a Schedule,
    tier: Tier,
    memory: Vec<T>,
}

impl<'a, T: Summand> Sums<'a, T> {
    pub fn new(schedule: &'a Schedule, tier: Tier) -> Self {
        Self { schedule, tier, memory: vec![T::default(); schedule.cells + GRAIN] }
    }

    /// Sums one tile. Every tier gives the same bits.
    ///
    /// `fetch(row, first, cells)` fills in a row's cells from `first` on, counted from the tile's
    /// first cell, and so decides what lies past a row's ends. `take(line, sums)` gets each line's
    /// tile in turn. Both use the tier's instructions if they are marked `#[inline(always)]`.
    pub fn tile(
        &mut self,
        mut fetch: impl FnMut(usize, i32, &mut [T]),
        mut take: impl FnMut(usize, &[T]),
    ) {
        let unaligned = self.memory.as_ptr().align_offset(64).min(GRAIN);
        let memory = &mut self.memory[unaligned..];
        let schedule = self.schedule;
        self.tier.vectorise(
            #[inline(always)]
            || {
                for (index, row) in schedule.rows.iter().enumerate() {
                    fetch(index, row.first, &mut memory[row.to..][..row.len]);
                }
                for addition in &schedule.additions {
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
    for cell in (0..len / GRAIN).map(|grain| grain * GRAIN) {
        // SAFETY: the sum and its parts lie within the memory, and an array is aligned as its cells.
        let grain = |place: usize| unsafe { memory.add(place + cell).cast::<[T; GRAIN]>() };
        // SAFETY: as above.
        let (mut a, b, c, d) =
            unsafe { (*grain(from[0]), *grain(from[1]), *grain(from[2]), *grain(from[3])) };
        for i in 0..GRAIN {
            a[i] = a[i].plus(b[i]).plus(c[i].plus(d[i]));
        }
        // SAFETY: as above.
        unsafe { *grain(to) = a };
    }
}
