//! The rounded powers that a screen sums, and the arithmetic that every screen shares.

use crate::compute::reused::Reused;
use crate::math::{Complex32, phase};
use crate::tracks::plan::{RATE_STEP, Site, Stage};
use crate::tracks::voltages::Bands;

/// The best line through a cell. The upper 16 bits hold its sum and the lower 16 its number among the stage's
/// lines, so that the last of equal lines wins. A peak is 0 if no line reaches the stage's level.
pub type Peak = u32;

/// The trigger for a peak, at its place among those of all windows of one rate.
pub fn site(stage: &Stage, rate: i32, place: usize, peak: Peak) -> Site {
    Site {
        sum: (peak >> 16) as u16,
        rate,
        total: stage.total(peak & 0xffff),
        window: place / stage.cells,
        cell: place % stage.cells,
    }
}

/// The factors that de-chirp a row of `len` samples about its middle, twice over. The first `len` give the
/// whole bins. The second also shift the row by half a bin, and give the cells in between.
pub fn chirps(len: usize, rate: i32) -> Vec<Complex32> {
    let factor = |index: usize| {
        let n = (index % len) as f64;
        let u = (n + 0.5) / len as f64 - 0.5;
        let half_bin = (index / len) as f64 * n / (2 * len) as f64;
        let turns = f64::from(RATE_STEP * rate) / 4.0 * u * u + half_bin;
        phase::cis_of_turns(turns)
    };
    (0..2 * len).map(factor).collect()
}

/// The cells that a sub-band gives to each row: the middle three quarters of its half bins.
pub fn run_len(stage: &Stage) -> usize {
    3 * stage.len / 2
}

/// What turns the sum of a transform's squares over the polarisations into a cell.
pub fn power_scale(bands: &Bands, stage: &Stage) -> f32 {
    stage.quantiser.scale / (stage.len * bands.polarisations) as f32
}

/// The rounded powers of a stage at one rate: a *run* of cells for each row, of one sub-band after
/// another.
#[derive(Default)]
pub struct Cells {
    values: Option<Reused<u16>>,
    rows: usize,
    run_len: usize,
}

impl Cells {
    /// Makes room for the cells, which hold any values until they are set.
    pub fn lay_out(&mut self, rows: usize, run_len: usize, bands: usize) -> &mut [u16] {
        self.rows = rows;
        self.run_len = run_len;
        let len = rows * run_len * bands;
        self.values.take_if(|values| values.len() < len);
        &mut self.values.get_or_insert_with(|| Reused::new(len + len / 16))[..len]
    }

    /// Copies a row's cells from `first` on, round and round a circle of `cells`.
    #[inline(always)]
    pub fn copy(&self, row: usize, first: i64, cells: usize, mut to: &mut [u16]) {
        let values = self.values.as_deref().unwrap_or_default();
        let mut cell = first.rem_euclid(cells as i64) as usize;
        let mut band = cell / self.run_len;
        let mut skipped = cell % self.run_len;
        while !to.is_empty() {
            let count = to.len().min(self.run_len - skipped).min(cells - cell);
            let (part, rest) = to.split_at_mut(count);
            part.copy_from_slice(
                &values[(band * self.rows + row) * self.run_len + skipped..][..count],
            );
            to = rest;
            cell += count;
            band += 1;
            skipped = 0;
            if cell == cells {
                cell = 0;
                band = 0;
            }
        }
    }
}
