//! The plain screen, which the others are held to: one spectrum, and one line, at a time.

use super::cells::{Cells, Peak, chirps, power_scale, run_len};
use crate::compute::tree::{self, Anchor};
use crate::tracks::plan::Stage;
use crate::tracks::scan::Scan;
use crate::tracks::voltages::Bands;

pub fn spectra(bands: &Bands, stage: &Stage, rate: i32, cells: &mut Cells) {
    let len = stage.len;
    let rows = stage.rows * stage.windows;
    let chirps = chirps(len, rate);
    let runs = cells.lay_out(rows, run_len(stage), bands.count).chunks_mut(run_len(stage));
    for (index, run) in runs.enumerate() {
        let mut powers = vec![0.0; 2 * len];
        for polarisation in 0..bands.polarisations {
            let samples =
                &bands.samples[bands.start(polarisation, index / rows) + index % rows * len..];
            let twice = samples[..len].iter().cycle();
            let mut bins = Vec::from_iter(twice.zip(&chirps).map(|(sample, chirp)| sample * chirp));
            bands.strip(len).each(bands.tier(), &mut bins);
            for (half_bin, power) in powers.iter_mut().enumerate() {
                *power += bins[half_bin % 2 * len + half_bin / 2].norm_sqr();
            }
        }
        powers.rotate_right(run.len() / 2);
        for (cell, power) in run.iter_mut().zip(powers) {
            *cell = stage.quantiser.round(power * power_scale(bands, stage));
        }
    }
}

pub fn peaks(cells: &Cells, stage: &Stage, rate: i32) -> Vec<Peak> {
    let mut peaks = vec![0; stage.windows * stage.cells];
    let mut shifted = vec![0; stage.cells];
    for (line, total) in (0..).zip(stage.totals()) {
        let shifts = tree::shifts(&stage.times(), total, Anchor::Middle);
        for (window, peaks) in peaks.chunks_mut(stage.cells).enumerate() {
            let mut sums = vec![0_u16; stage.cells];
            for (row, &shift) in shifts.iter().enumerate() {
                let first = stage.shift(rate, row) + i64::from(shift);
                cells.copy(window * stage.rows + row, first, stage.cells, &mut shifted);
                sums.iter_mut()
                    .zip(&shifted)
                    .for_each(|(sum, &cell)| *sum = sum.saturating_add(cell));
            }
            for (peak, sum) in peaks.iter_mut().zip(sums).filter(|&(_, sum)| sum >= stage.level) {
                *peak = (Peak::from(sum) << 16 | line).max(*peak);
            }
        }
    }
    peaks
}
