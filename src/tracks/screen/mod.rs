//! Screening a rung: for each cell, the line through it that has the highest sum.
//!
//! Powers are rounded to whole numbers after transforms whose order is fixed, so every screen gives
//! the very same sums, which need no margin. What is reported still comes from the exact routine.
//! A GPU also [glances](super::glance) at the seeds, within a margin.

mod cpu;
mod gpu;
mod reference;

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::ThreadPool;

use super::glance::{Glance, MARGIN};
use super::path::Path;
use super::plan::{RATE_STEP, Rung, Site};
use super::scan::Scan;
use super::voltages::Bands;
use crate::compute::device::{Compute, Device};
use crate::compute::pages::Pages;
use crate::compute::simd::Tier;
use crate::error::{ErrorKind, Result};
use crate::math::{Complex32, phase};

/// The best line through a cell: its sum in the upper half and its place among the totals in the
/// lower, so that the last of equal lines wins. It is 0 if none reaches the rung's level.
type Peak = u32;

/// What screens the sub-bands of one piece.
pub struct Screen {
    way: Way,
    pool: Arc<ThreadPool>,
    cells: Cells,
}

enum Way {
    Reference,
    Cpu(Tier),
    Gpu(Box<gpu::Screen>),
}

impl Screen {
    pub fn new(compute: &Compute) -> Result<Self> {
        let way = match &compute.device {
            Device::Reference => Way::Reference,
            Device::Cpu(tier) => Way::Cpu(*tier),
            Device::Gpu(gpu) => Way::Gpu(Box::new(gpu::Screen::new(gpu)?)),
        };
        Ok(Self { way, pool: Arc::clone(&compute.pool), cells: Cells::default() })
    }

    /// The sites of a rung. `edition` changes whenever the sub-bands do.
    pub fn sites(&mut self, bands: &Bands, edition: usize, rung: &Rung) -> Result<Vec<Site>> {
        let mut sites = Vec::new();
        let mut take = |rate, peaks: &[Peak]| sites.extend(self::sites(rung, rate, peaks));
        let cells = &mut self.cells;
        match &mut self.way {
            Way::Reference => self.pool.install(|| {
                for rate in rung.rates() {
                    reference::spectra(bands, rung, rate, cells);
                    take(rate, &reference::peaks(cells, rung, rate));
                }
            }),
            Way::Cpu(tier) => self.pool.install(|| {
                let lines = cpu::Lines::new(rung, *tier);
                for rate in rung.rates() {
                    cpu::spectra(bands, rung, rate, *tier, cells);
                    take(rate, &lines.peaks(cells, rate));
                }
            }),
            Way::Gpu(gpu) => gpu.screen(bands, edition, rung, &mut take)?,
        }
        Ok(sites)
    }

    /// Like [`sites`](Self::sites), but the processor meanwhile repeats one rate of a GPU's work, which the
    /// samples choose. A faulty card cannot plant a track, but it could hide one.
    pub fn audited_sites(
        &mut self,
        bands: &Bands,
        edition: usize,
        rung: &Rung,
    ) -> Result<Vec<Site>> {
        let Way::Gpu(_) = self.way else { return self.sites(bands, edition, rung) };
        let rate = rung.rates().start() + lot(bands, rung.rates().count()) as i32;
        let mut cells = Cells::default();
        let mut peaks = Vec::new();
        let first = Arc::clone(&self.pool).in_place_scope(|scope| {
            scope.spawn(|_| {
                cpu::spectra(bands, rung, rate, bands.tier(), &mut cells);
                peaks = cpu::Lines::new(rung, bands.tier()).peaks(&cells, rate);
            });
            self.sites(bands, edition, rung)
        });
        let agrees = |found: &Vec<Site>| {
            found.iter().copied().filter(|site| site.rate == rate).eq(sites(rung, rate, &peaks))
        };
        audited("sums along tracks", first?, || self.sites(bands, edition, rung), agrees)
    }

    /// The promises of some seeds. A GPU's may be short by the [`MARGIN`].
    pub fn promises(
        &mut self,
        bands: &Bands,
        edition: usize,
        glance: &Glance,
        paths: &[Path],
    ) -> Result<Vec<f32>> {
        match &mut self.way {
            Way::Gpu(gpu) if gpu::suits(glance) => {
                gpu.promises(bands, edition, glance, paths, &self.pool)
            }
            _ => Ok(paths.iter().map(|&path| glance.promise(bands, path)).collect()),
        }
    }

    /// The seeds that need no look, as a GPU finds them. The processor repeats the glance at one.
    /// By itself it names none, since a glance costs it as much as a look.
    pub fn hopeless(
        &mut self,
        bands: &Bands,
        edition: usize,
        glance: &Glance,
        paths: &[Path],
    ) -> Result<BTreeSet<usize>> {
        if !(matches!(self.way, Way::Gpu(_)) && gpu::suits(glance)) {
            return Ok(BTreeSet::new());
        }
        let lot = lot(bands, paths.len());
        let exact = glance.promise(bands, paths[lot]);
        let agrees = |promises: &Vec<f32>| (promises[lot] / exact - 1.0).abs() < MARGIN;
        let mut promises = || self.promises(bands, edition, glance, paths);
        let promises = audited("glances at seeds", promises()?, promises, agrees)?;
        // The kernel passes over a NaN, and so gives 0 for a seed that it knows nothing of.
        let is_hopeless = |&seed: &usize| 0.0 < promises[seed] && promises[seed] < 1.0 - MARGIN;
        Ok((0..paths.len()).filter(is_hopeless).collect())
    }
}

/// A number under `count`, which the samples choose.
fn lot(bands: &Bands, count: usize) -> usize {
    bands.samples[bands.samples.len() / 3].re.to_bits() as usize % count
}

/// A GPU's first answer if it agrees with the processor, or else its second.
fn audited<T>(
    what: &str,
    first: T,
    again: impl FnOnce() -> Result<T>,
    agrees: impl Fn(&T) -> bool,
) -> Result<T> {
    if agrees(&first) {
        return Ok(first);
    }
    tracing::warn!("the GPU's {what} differ from the processor's");
    Some(again()?).filter(agrees).ok_or_else(|| {
        ErrorKind::Fault.because(format_args!("the GPU's {what} were wrong twice in a row"))
    })
}

/// The sites among cells that are ready. Summing them is too little work for a GPU.
pub fn sites_of_cells(cells: &Cells, rung: &Rung, device: &Device, tier: Tier) -> Vec<Site> {
    let peaks = match device {
        Device::Reference => reference::peaks(cells, rung, 0),
        _ => cpu::Lines::new(rung, tier).peaks(cells, 0),
    };
    sites(rung, 0, &peaks).collect()
}

/// The peaks that are higher than those of the two cells to each side.
fn sites(rung: &Rung, rate: i32, peaks: &[Peak]) -> impl Iterator<Item = Site> {
    let site = move |(place, &peak): (usize, &Peak)| {
        let below = &peaks[place.saturating_sub(2)..place];
        let above = &peaks[place..(place + 3).min(peaks.len())];
        (below.iter().all(|&other| other < peak) && above.iter().all(|&other| other <= peak)).then(
            || Site {
                sum: (peak >> 16) as u16,
                rate,
                total: rung.total(peak & 0xffff),
                window: place / rung.cells,
                cell: place % rung.cells,
            },
        )
    };
    peaks.iter().enumerate().filter(|&(_, &peak)| peak != 0).filter_map(site)
}

/// The factors that de-chirp a row about its middle: for whole bins, and then for those between.
fn chirps(len: usize, rate: i32) -> Vec<Complex32> {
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
fn run_len(rung: &Rung) -> usize {
    3 * rung.len / 2
}

/// What turns the sum of a transform's squares over the polarisations into a cell.
fn power_scale(bands: &Bands, rung: &Rung) -> f32 {
    rung.quantiser.scale / (rung.len * bands.polarisations) as f32
}

/// The rounded powers of a rung at one rate: a *run* of cells for each row, of one sub-band after
/// another.
#[derive(Default)]
pub struct Cells {
    values: Option<Pages<u16>>,
    rows: usize,
    run_len: usize,
}

impl Cells {
    /// Makes room for the cells, which must all be set.
    pub fn lay_out(&mut self, rows: usize, run_len: usize, bands: usize) -> &mut [u16] {
        self.rows = rows;
        self.run_len = run_len;
        let len = rows * run_len * bands;
        self.values.take_if(|values| values.len() < len);
        &mut self.values.get_or_insert_with(|| Pages::zeros(len + len / 16))[..len]
    }

    /// Copies a row's cells from `first` on, round and round a circle of `cells`.
    #[inline(always)]
    fn copy(&self, row: usize, first: i64, cells: usize, mut to: &mut [u16]) {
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
