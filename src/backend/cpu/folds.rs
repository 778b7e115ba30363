//! Folding in 16-bit integers, a bin to a lane.
//!
//! A family's thresholds hardly change with the period, so only the highest element of each level
//! is kept. A few sums that no fold has are among the candidates, which can only raise a bound.

use super::simd::{Vector, Words, unroll, vectorised};

/// The largest input. Five of them fit in 16 bits, and so do four sums that are less than it.
pub const CEILING: u16 = u16::MAX / 5;

/// The zeros that must follow a segment.
pub const PADDING: usize = 16;

/// Levels up to this one hold sums of the inputs. Each later one is halved, rounding up.
pub const LAST_SUMMED_LEVEL: usize = 2;

/// Raises `highest[level]` by the folds of `A` stretches into `len` elements.
///
/// Those are the A - 1 periods from `len`·(A - 1) on, whose stretches start within three spectra
/// of each other and so share their loads. The first three levels stay in registers.
pub fn fold<V: Vector, const A: usize>(
    segment: &[V::Words],
    len: usize,
    sums: &mut [[V::Words; 4]],
    highest: &mut [V::Words],
) {
    vectorised!(V, {
        // Where the second half of level 0 starts, and that of level 1.
        let (half, quarter) = (len.div_ceil(2), (len / 2).div_ceil(2));
        let sums = &mut sums[..len.div_ceil(4)];
        assert!(sums.len() + half + quarter + (A - 1) * len + A <= segment.len());
        let (summed, halved) = highest.split_at_mut(LAST_SUMMED_LEVEL + 1);
        let mut top = [summed[0], summed[1], summed[2]];
        for (i, sums) in sums.iter_mut().enumerate() {
            // SAFETY: the assertion covers the last stretch of the last element.
            let [a, b, c, d] = unsafe {
                [
                    level_zero::<_, A>(segment, i, len),
                    level_zero::<_, A>(segment, i + half, len),
                    level_zero::<_, A>(segment, i + quarter, len),
                    level_zero::<_, A>(segment, i + quarter + half, len),
                ]
            };
            unroll!(p in 0..A - 1 => {
                let (front, back) = (a[p].plus(b[p]), c[p].plus(d[p]));
                sums[p] = front.plus(back);
                top[0] = top[0].max(a[p].max(b[p]).max(c[p].max(d[p])));
                top[1] = top[1].max(front.max(back));
                top[2] = top[2].max(sums[p]);
            });
        }
        summed.copy_from_slice(&top);

        let mut len = len / 4;
        for highest in halved {
            let (front, back) = sums[..len].split_at_mut(len.div_ceil(2));
            let mut top = *highest;
            for (front, back) in front.iter_mut().zip(back) {
                unroll!(p in 0..A - 1 => {
                    front[p] = front[p].average(back[p]);
                    top = top.max(front[p]);
                });
            }
            (*highest, len) = (top, len / 2);
        }
    })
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
    unroll!(p in 0..A - 1 => unroll!(gap in 0..A - 1 => {
        let late = (2 * (gap + 1) * p + A - 1) / (2 * (A - 1));
        sums[p] = sums[p].plus(power((gap + 1) * len + late));
    }));
    sums
}
