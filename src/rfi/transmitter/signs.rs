//! The signs by which a transmitter differs from noise, from a tone and from faint pulses.

use std::ops::Range;

use super::cells::Cells;
use crate::math;
use crate::rfi::runs::runs;

/// A patch is crowded if more than [`CROWDED_SHARE`] of its cells rise over its level. Counting
/// cells, and not adding their powers, keeps one bright tone or one click from filling it.
struct Patch {
    rows: usize,
    bins: usize,
    level: f32,
}

/// Noise passes these levels in 8% and 30% of its cells, give or take 4% and 3% in such patches.
const PATCHES: [Patch; 2] =
    [Patch { rows: 6, bins: 16, level: 2.5 }, Patch { rows: 16, bins: 32, level: 1.2 }];
const CROWDED_SHARE: f32 = 0.55;
/// A cell with this many times its expected power is loud. Such bursts would flood the searches, while
/// fainter ones are left for them to find.
const LOUD: f32 = 300.0;
/// A hump has this many times the power of the noise.
const HUMP: f32 = 3.0;
/// A narrower hump cannot be told from a tone.
const FEWEST_HUMP_BINS: usize = 8;

/// What a cell shows.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Sign {
    None,
    /// The cell is far brighter than any lasting tone makes it.
    Loud,
    /// Power is spread through the cells around it.
    Spread,
}

/// Whether some of a piece's rows show anything that may be a transmitter.
pub fn is_suspect(cells: &Cells) -> bool {
    /// Noise passes this in one cell of 24 million, and so in few pieces.
    const BRIGHT: f32 = 17.0;
    let is_hump = |hump: Range<usize>| hump.len() >= FEWEST_HUMP_BINS;
    let is_flooded = |&gain: &f32| gain > 2.0 * cells.quiet_gain;
    let rises = cells.rises();
    let mut signs = vec![Sign::None; rises.len()];
    PATCHES.iter().for_each(|patch| patch.mark_crowded(&rises, cells.bins, &mut signs));
    signs.contains(&Sign::Spread)
        || math::largest(&rises) > BRIGHT
        || humps(cells).any(is_hump)
        || cells.gains.iter().any(is_flooded)
}

/// The sign of each cell, row by row.
pub fn signs(cells: &Cells) -> Vec<Sign> {
    let rises = cells.rises();
    let mut signs =
        Vec::from_iter(rises.iter().map(|&rise| if rise > LOUD { Sign::Loud } else { Sign::None }));
    PATCHES.iter().for_each(|patch| patch.mark_crowded(&rises, cells.bins, &mut signs));
    cells.keyed.iter().for_each(|&cell| signs[cell] = Sign::Spread);
    for hump in humps(cells).filter(|hump| has_constant_envelope(cells, hump.clone())) {
        signs.chunks_mut(cells.bins).for_each(|row| row[hump.clone()].fill(Sign::Spread));
    }
    signs
}

impl Patch {
    /// Marks the cells of every crowded patch of this size. A patch is tried at every row, and at every
    /// quarter of its width.
    fn mark_crowded(&self, rises: &[f32], bins: usize, signs: &mut [Sign]) {
        let step = self.bins / 4;
        let count = |cells: &[f32]| cells.iter().map(|&rise| u32::from(rise > self.level)).sum();
        let counts: Vec<u32> = rises.chunks(step).map(count).collect();
        let rows = Vec::from_iter(counts.chunks(bins / step));
        let most = (CROWDED_SHARE * (self.rows * self.bins) as f32) as u32;
        let mut sums = vec![0; bins / step];
        for (last, row) in rows.iter().enumerate() {
            sums.iter_mut().zip(*row).for_each(|(sum, count)| *sum += count);
            let Some(first) = (last + 1).checked_sub(self.rows) else { continue };
            for (place, quarters) in sums.array_windows::<4>().enumerate() {
                if quarters.iter().sum::<u32>() > most {
                    let within = signs[first * bins..].chunks_mut(bins).take(self.rows);
                    within.for_each(|row| row[place * step..][..self.bins].fill(Sign::Spread));
                }
            }
            sums.iter_mut().zip(rows[first]).for_each(|(sum, count)| *sum -= count);
        }
    }
}

/// The runs of bins that are never as quiet as the noise around them.
pub fn humps(cells: &Cells) -> impl Iterator<Item = Range<usize>> + use<> {
    let is_high = |(standing, noise): (&f32, &f32)| *standing > HUMP * noise;
    runs(cells.standing.iter().zip(&cells.noise).map(is_high), 0).into_iter()
}

/// Whether a hump's power moves from bin to bin while its sum stays the same, as under modulation
/// of frequency or phase. In a hump of noise, such as a filter's or hydrogen's, the sum varies
/// twice as much as its parts would make it, because the window ties neighbouring bins.
fn has_constant_envelope(cells: &Cells, hump: Range<usize>) -> bool {
    if hump.len() < FEWEST_HUMP_BINS || cells.rows < 32 {
        return false;
    }
    let power = |row: usize| cells.powers(row, hump.clone()).iter().map(|&power| f64::from(power));
    // The squared changes from row to row: of the cells one by one, and of their sum.
    let mut of_parts = 0.0;
    let mut of_sum = 0.0;
    let mut square = 0.0;
    let mut total = 0.0;
    let mut unexplained = 0.0;
    for row in 1..cells.rows {
        let changes = || power(row).zip(power(row - 1)).map(|(now, before)| now - before);
        of_parts += changes().map(|change| change * change).sum::<f64>();
        of_sum += changes().sum::<f64>().powi(2);
        for (bin, power) in hump.clone().zip(power(row)) {
            square += power * power;
            total += power;
            unexplained += (power - f64::from(cells.of_tones(row, bin))).max(0.0);
        }
    }
    of_parts > 0.1 * square && of_sum < 0.8 * of_parts && unexplained > 0.25 * total
}
