//! The Doppler drift of a modulated signal.
//!
//! Keying and modulation move a signal's mean frequency about, so a line through that says little.
//! But the signal's own spectrum stays the same. So its drift is the one whose removal makes the
//! summed spectrum sharpest, which is to say the sum of its squares highest.

use std::ops::Range;

use super::cells::Cells;

/// The rows are added into at most this many groups, which bounds the time of the search.
const GROUPS: usize = 64;
/// The last step of the search is an eighth of a bin over the whole time.
const FINENESS: usize = 8;
/// The error is estimated from the scatter of the drifts of this many interleaved subsets of the groups.
const SHARES: usize = 4;
/// A move counts if it is this many standard errors. Student's t, with the 3 degrees of freedom of four
/// subsets, passes that once in 65 times.
const CHANCE_ERRORS: f64 = 5.0;

/// Some rows' summed power above the noise, and their middle as a share of the time, from −½ to ½.
type Group = (f64, Vec<f32>);

/// The bins by which a signal in some cells moves from their first row to their last, and the
/// standard error of that. A move that chance could give is returned as 0.
pub fn moved_bins(cells: &Cells, rows: Range<usize>, band: Range<usize>) -> (f64, f64) {
    let len = rows.len().div_ceil(GROUPS);
    let group = |first: usize| {
        let members = first..rows.end.min(first + len);
        let mut rises = vec![0.0; band.len()];
        let (mut energy, mut moment) = (0.0, 0.0);
        for row in members.clone() {
            let levels = cells.powers(row, band.clone()).iter().zip(&cells.noise[band.clone()]);
            for (rise, (power, noise)) in rises.iter_mut().zip(levels) {
                *rise += power / noise - 1.0;
                energy += f64::from(power / noise);
                moment += f64::from(power / noise) * (row - rows.start) as f64;
            }
        }
        ((moment / energy.max(f64::MIN_POSITIVE) + 0.5) / rows.len() as f64 - 0.5, rises)
    };
    let groups = Vec::from_iter(rows.clone().step_by(len).map(group));
    if groups.len() < 2 * SHARES {
        return (0.0, band.len() as f64);
    }
    let fine = Vec::from_iter(groups.iter().map(|(time, rises)| (*time, interpolated(rises))));
    let moved = |share: usize, shares: usize| {
        let [groups, fine] =
            [&groups, &fine].map(|all| Vec::from_iter(all.iter().skip(share).step_by(shares)));
        let whole = sharpest(&groups, 0, band.len());
        sharpest(&fine, whole * FINENESS as i64, 2 * FINENESS) as f64 / FINENESS as f64
    };
    let of_all = moved(0, 1);
    let squares = (0..SHARES).map(|share| (moved(share, SHARES) - of_all).powi(2));
    let error = (squares.sum::<f64>() / (SHARES * (SHARES - 1)) as f64).sqrt();
    let step = 1.0 / FINENESS as f64;
    if of_all.abs() > (CHANCE_ERRORS * error).max(step) {
        (of_all, error.max(step / 2.0))
    } else {
        (0.0, error.max(of_all.abs()).max(step / 2.0))
    }
}

/// The move within `reach` of `middle` that gives the sharpest sum. The nearest wins a tie.
fn sharpest(groups: &[&Group], middle: i64, reach: usize) -> i64 {
    let sharpness = |moved: i64| {
        let margin = moved.unsigned_abs() as usize / 2 + 1;
        let mut sums = vec![0.0_f32; groups[0].1.len() + 2 * margin];
        for (time, rises) in groups {
            let first = (margin as f64 - time * moved as f64).round() as usize;
            sums[first..].iter_mut().zip(rises).for_each(|(sum, rise)| *sum += rise);
        }
        sums.iter().map(|&sum| f64::from(sum).powi(2)).sum::<f64>()
    };
    let moves = (0..=reach as i64).rev().flat_map(|step| [middle - step, middle + step]);
    let scored = moves.map(|moved| (moved, sharpness(moved)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(middle, |(moved, _)| moved)
}

/// The values at [`FINENESS`] times as many places, on straight lines between them.
fn interpolated(values: &[f32]) -> Vec<f32> {
    let padded = [&[0.0], values, &[0.0]].concat();
    let between = |&[from, to]: &[f32; 2]| {
        (0..FINENESS).map(move |step| from + (to - from) * step as f32 / FINENESS as f32)
    };
    padded.array_windows().flat_map(between).collect()
}
