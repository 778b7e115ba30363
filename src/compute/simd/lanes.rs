//! What is done with vectors in the same way on every processor.

use std::ops::{BitAnd, BitOr, Not};

use super::{MOST_LANES, Vector};

/// A set of lanes. It iterates over their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub(super) u32);

impl Mask {
    /// The lanes from `first` up to `end`.
    pub fn range(first: usize, end: usize) -> Self {
        Self((1 << end) - (1 << first))
    }

    /// Whether the set has a lane.
    pub fn any(self) -> bool {
        self.0 != 0
    }
}

impl BitAnd for Mask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Mask {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl Iterator for Mask {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then_some(self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }

    fn count(self) -> usize {
        self.0.count_ones() as usize
    }
}

/// The lanes of some vectors, end to end.
#[inline(always)]
pub fn flat<V: Vector>(vectors: &[V]) -> &[f32] {
    // SAFETY: a vector is `LANES` values of f32.
    unsafe { std::slice::from_raw_parts(vectors.as_ptr().cast(), vectors.len() * V::LANES) }
}

/// Like [`flat`], to write.
#[inline(always)]
pub fn flat_mut<V: Vector>(vectors: &mut [V]) -> &mut [f32] {
    // SAFETY: a vector is `LANES` values of f32, with any bits.
    unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), vectors.len() * V::LANES) }
}

/// The vector at `place`, which need not be aligned.
///
/// # Safety
///
/// `values` must reach to the end of that vector.
#[inline(always)]
pub unsafe fn load<V: Vector>(values: &[f32], place: usize) -> V {
    // SAFETY: the caller's promise, and any bits are valid in a vector.
    unsafe { values.as_ptr().add(place).cast::<V>().read_unaligned() }
}

/// Writes a vector at `place`.
///
/// # Safety
///
/// As for [`load`].
#[inline(always)]
pub unsafe fn store<V: Vector>(values: &mut [f32], place: usize, vector: V) {
    // SAFETY: the caller's promise.
    unsafe { values.as_mut_ptr().add(place).cast::<V>().write_unaligned(vector) }
}

/// Takes the `LANES` rows of a square tile, and gives its columns.
#[inline(always)]
pub fn transpose<V: Vector>(row: impl Fn(usize) -> V, mut column: impl FnMut(usize, V)) {
    let mut tile = [V::zero(); MOST_LANES];
    unroll!(block in 0..4 => if 4 * block < V::LANES {
        let first = 4 * block;
        let ([a, b], [c, d]) = (row(first).unzip(row(first + 1)), row(first + 2).unzip(row(first + 3)));
        ([tile[first], tile[first + 2]], [tile[first + 1], tile[first + 3]]) = (a.unzip(c), b.unzip(d));
    });
    unroll!(i in 0..4 => {
        let [mut a, mut b, mut c, mut d] = [tile[i], tile[i + 4], tile[i + 8], tile[i + 12]];
        if const { V::LANES == 8 } {
            [a, b] = a.unzip_blocks(b);
        } else if const { V::LANES == 16 } {
            ([a, b], [c, d]) = (a.unzip_blocks(b), c.unzip_blocks(d));
            ([a, c], [b, d]) = (a.unzip_blocks(c), b.unzip_blocks(d));
        }
        unroll!(block in 0..4 => if 4 * block < V::LANES {
            column(4 * block + i, [a, b, c, d][block]);
        });
    });
}

/// Asks for the value at an address to be brought into the second-level cache, if there is one.
#[inline(always)]
pub fn prefetch<T>(value: *const T) {
    for line in 0..size_of::<T>().div_ceil(64) {
        let _address = value.cast::<i8>().wrapping_add(64 * line);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch reads nothing, and every x86-64 processor has it.
        unsafe {
            std::arch::x86_64::_mm_prefetch(_address, std::arch::x86_64::_MM_HINT_T1)
        };
    }
}
