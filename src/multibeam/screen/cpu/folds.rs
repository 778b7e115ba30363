//! Folding in 16-bit integers, a bin to a lane.
//!
//! A family's thresholds hardly change with the period, so only the highest element of each level
//! is kept. A few sums that no fold has are among the candidates, which can only raise a bound.
//!
//! A family of A stretches has A - 1 periods for each length of level 0. Their stretches start
//! within three spectra of each other, so they are folded together and share their loads.

use std::ops::Range;

use crate::compute::simd::{Vector, Words, unroll, vectorised};

/// The largest input. Five of them fit in 16 bits, and so do four sums that are less than it.
pub const CEILING: u16 = u16::MAX / 5;

/// The zeros that must follow a segment.
pub const PADDING: usize = 16;

/// Levels up to this one hold sums of the inputs. Each later one is halved, rounding up.
pub const LAST_SUMMED_LEVEL: usize = 2;

/// Neighbouring lengths read nearly the same spectra. So many of them take turns, each for a tile
/// of elements, and all but the first find those spectra in the first-level cache.
pub const LENGTHS_AT_ONCE: usize = 4;
const TILE: usize = 16;

/// The work space that [`fold`] needs for a segment.
pub fn sums_len(segment_len: usize) -> usize {
    LENGTHS_AT_ONCE * (segment_len / 5 + 8)
}

/// Raises `highest[level]` by the folds of `A` stretches into each of `lens` elements.
pub fn fold<V: Vector, const A: usize>(
    segment: &[V::Words],
    lens: Range<usize>,
    sums: &mut [V::Words],
    highest: &mut [V::Words],
) {
    vectorised!(V, {
        let (summed, halved) = highest.split_first_chunk_mut().expect("there are three levels");
        let (longest, mut top) = (lens.end.div_ceil(4), *summed);
        let pitch = longest * (A - 1);
        let tile = if longest > 3 * TILE { TILE } else { longest };
        let mut first = 0;
        while first < longest {
            for (row, len) in lens.clone().enumerate() {
                let elements = first..len.div_ceil(4).min(first + tile);
                top = sum_levels::<_, A>(segment, len, elements, &mut sums[row * pitch..], top);
            }
            first += tile;
        }
        *summed = top;

        for (level, highest) in (LAST_SUMMED_LEVEL..).zip(halved) {
            let mut top = [*highest; 4];
            for (row, len) in lens.clone().enumerate() {
                let len = len >> level;
                let (front, back) =
                    sums[row * pitch..][..len * (A - 1)].split_at_mut(len.div_ceil(2) * (A - 1));
                for (front, back) in front.chunks_exact_mut(A - 1).zip(back.chunks_exact(A - 1)) {
                    unroll!(p in 0..4 => if p < A - 1 {
                        front[p] = front[p].average(back[p]);
                        top[p] = top[p].max(front[p]);
                    });
                }
            }
            *highest = top[0].max(top[1]).max(top[2].max(top[3]));
        }
    })
}

/// Finds some `elements` of level 2 for each period, with the levels below it in registers, and
/// gives the three levels' new tops.
///
/// An odd length loses its middle element to the next level, so one element past the end of level
/// 2 is needed to reach every element of the others.
#[inline(always)]
fn sum_levels<W: Words, const A: usize>(
    segment: &[W],
    len: usize,
    elements: Range<usize>,
    sums: &mut [W],
    mut top: [W; 3],
) -> [W; 3] {
    // Where the second half of level 0 starts, and that of level 1.
    let (half, quarter) = (len.div_ceil(2), (len / 2).div_ceil(2));
    assert!(elements.end + half + quarter + (A - 1) * len + A <= segment.len());
    let sums = sums[elements.start * (A - 1)..].chunks_exact_mut(A - 1);
    for (i, sums) in elements.zip(sums) {
        // SAFETY: the assertion covers the last stretch of the last element.
        let [a, b, c, d] = unsafe {
            [
                level_zero::<_, A>(segment, i, len),
                level_zero::<_, A>(segment, i + half, len),
                level_zero::<_, A>(segment, i + quarter, len),
                level_zero::<_, A>(segment, i + quarter + half, len),
            ]
        };
        unroll!(p in 0..4 => if p < A - 1 {
            let (front, back) = (a[p].plus(b[p]), c[p].plus(d[p]));
            sums[p] = front.plus(back);
            top[0] = top[0].max(a[p].max(b[p]).max(c[p].max(d[p])));
            top[1] = top[1].max(front.max(back));
            top[2] = top[2].max(sums[p]);
        });
    }
    top
}

/// Element `i` of level 0 for each of the A - 1 periods.
///
/// # Safety
///
/// `segment` is at least `i` + (A - 1)·`len` + A - 1 long.
#[inline(always)]
unsafe fn level_zero<W: Words, const A: usize>(segment: &[W], i: usize, len: usize) -> [W; 4] {
    // SAFETY: no stretch starts more than A - 2 past its multiple of `len`.
    let power = |index: usize| unsafe { *segment.get_unchecked(i + index) };
    let mut sums = [power(0); 4];
    unroll!(p in 0..4 => unroll!(gap in 0..4 => if p < A - 1 && gap < A - 1 {
        let late = (2 * (gap + 1) * p + A - 1) / (2 * (A - 1));
        sums[p] = sums[p].plus(power((gap + 1) * len + late));
    }));
    sums
}
