//! The plain screen, which the others are held to: one spectrum, and one line, at a time.

use super::{Cells, Peak, chirps, power_scale, run_len};
use crate::compute::tree::{self, Anchor};
use crate::tracks::plan::Rung;
use crate::tracks::scan::Scan;
use crate::tracks::voltages::Bands;

pub fn spectra(bands: &Bands, rung: &Rung, rate: i32, cells: &mut Cells) {
    let len = rung.len;
    let rows = rung.rows * rung.windows;
    let chirps = chirps(len, rate);
    let runs = cells.lay_out(rows, run_len(rung), bands.count).chunks_mut(run_len(rung));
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
            *cell = rung.quantiser.round(power * power_scale(bands, rung));
        }
    }
}

pub fn peaks(cells: &Cells, rung: &Rung, rate: i32) -> Vec<Peak> {
    let mut peaks = vec![0; rung.windows * rung.cells];
    let mut shifted = vec![0; rung.cells];
    for (line, total) in (0..).zip(rung.totals()) {
        let shifts = tree::shifts(&rung.times(), total, Anchor::Middle);
        for (window, peaks) in peaks.chunks_mut(rung.cells).enumerate() {
            let mut sums = vec![0_u16; rung.cells];
            for (row, &shift) in shifts.iter().enumerate() {
                let first = rung.shift(rate, row) + i64::from(shift);
                cells.copy(window * rung.rows + row, first, rung.cells, &mut shifted);
                sums.iter_mut()
                    .zip(&shifted)
                    .for_each(|(sum, &cell)| *sum = sum.saturating_add(cell));
            }
            for (peak, sum) in peaks.iter_mut().zip(sums).filter(|&(_, sum)| sum >= rung.level) {
                *peak = (Peak::from(sum) << 16 | line).max(*peak);
            }
        }
    }
    peaks
}
