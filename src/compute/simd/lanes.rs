//! What is done with vectors in the same way on every processor.

use super::{MOST_LANES, Vector};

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
