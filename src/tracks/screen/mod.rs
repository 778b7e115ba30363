//! Screening a stage: for each cell, the Taylor tree finds the line through it with the highest sum.
//!
//! Powers are rounded to whole numbers after transforms whose order is fixed, so every screen gives
//! the very same sums, which need no margin. What is reported still comes from the matched filter.
//! A GPU also [prefilters](super::prefilter) the triggers, within a margin.

mod cells;
mod cpu;
mod gpu;
mod reference;

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::ThreadPool;

use super::plan::{Site, Stage, WindowedPath};
use super::prefilter::{MARGIN, Prefilter};
use super::scan::Scan;
use super::voltages::Bands;
use crate::compute::audit::audited;
use crate::compute::device::{Compute, Device};
use crate::compute::gpu::{Buffer, Gpu};
use crate::compute::simd::Tier;
use crate::compute::stop;
use crate::error::Result;
pub use cells::Cells;
use cells::Peak;

/// The cells of a row in which a GPU's sums are audited. In the usual deepest stage that is a quarter of the
/// band, where noise gives about ten triggers at each rate. It is a power of two, as a row's cells are.
const AUDITED_CELLS: usize = 1 << 14;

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
    /// `on_device` is the GPU's own copy of the sub-bands, if it made them.
    pub fn new(compute: &Compute, on_device: Option<Buffer>) -> Result<Self> {
        let way = match &compute.device {
            Device::Reference => Way::Reference,
            Device::Cpu(tier) => Way::Cpu(*tier),
            Device::Gpu(gpu) => {
                let mut screen = gpu::Screen::new(gpu)?;
                on_device.into_iter().for_each(|samples| screen.adopt(samples));
                Way::Gpu(Box::new(screen))
            }
        };
        Ok(Self { way, pool: Arc::clone(&compute.pool), cells: Cells::default() })
    }

    fn gpu(&self) -> Option<Arc<dyn Gpu>> {
        if let Way::Gpu(screen) = &self.way { Some(Arc::clone(&screen.gpu)) } else { None }
    }

    /// The triggers of a stage. `revision` changes whenever the sub-bands do.
    pub fn sites(&mut self, bands: &Bands, revision: usize, stage: &Stage) -> Result<Vec<Site>> {
        let mut sites = Vec::new();
        let mut take = |rate, peaks: &[Peak]| sites.extend(self::sites(stage, rate, peaks));
        let cells = &mut self.cells;
        match &mut self.way {
            Way::Reference => self.pool.install(|| {
                for rate in stage.rates().take_while(|_| !stop::is_requested()) {
                    reference::spectra(bands, stage, rate, cells);
                    take(rate, &reference::peaks(cells, stage, rate));
                }
            }),
            Way::Cpu(tier) => self.pool.install(|| {
                let (lines, all) = (cpu::Lines::new(stage, *tier), 0..stage.cells);
                for rate in stage.rates().take_while(|_| !stop::is_requested()) {
                    cpu::spectra(bands, stage, rate, &all, *tier, cells);
                    take(rate, &lines.peaks(cells, rate, &all));
                }
            }),
            Way::Gpu(gpu) => return gpu.sites(bands, revision, stage),
        }
        Ok(sites)
    }

    /// Like [`sites`](Self::sites), but the processor meanwhile repeats one rate of a GPU's work in a part of
    /// the band. The samples choose both. A faulty card cannot plant a track, but it could hide one.
    pub fn audited_sites(
        &mut self,
        bands: &Bands,
        revision: usize,
        stage: &Stage,
    ) -> Result<Vec<Site>> {
        let Some(gpu) = self.gpu() else { return self.sites(bands, revision, stage) };
        let (rates, parts) = (stage.rates().count(), (stage.cells / AUDITED_CELLS).max(1));
        let index = audit_index(bands, rates * parts);
        let rate = stage.rates().start() + (index % rates) as i32;
        let part = index / rates * stage.cells / parts..(index / rates + 1) * stage.cells / parts;
        let mut peaks = Vec::new();
        let first = Arc::clone(&self.pool).in_place_scope(|scope| {
            scope.spawn(|_| {
                let mut cells = Cells::default();
                cpu::spectra(bands, stage, rate, &part, bands.tier(), &mut cells);
                peaks = cpu::Lines::new(stage, bands.tier()).peaks(&cells, rate, &part);
            });
            self.sites(bands, revision, stage)
        });
        // A trigger is higher than the two cells to each side, so those must lie in the part too.
        let is_audited =
            |site: &Site| site.rate == rate && (part.start + 2..part.end - 2).contains(&site.cell);
        let agrees = |found: &Vec<Site>| {
            found
                .iter()
                .copied()
                .filter(is_audited)
                .eq(sites(stage, rate, &peaks).filter(is_audited))
        };
        let mut first = Some(first);
        audited(&gpu, "sums along tracks", || {
            let found = first.take().unwrap_or_else(|| self.sites(bands, revision, stage))?;
            Ok(Some(found).filter(agrees))
        })
    }

    /// The scores of some triggers, whose windows have the prefilter's length. A GPU's may be off by the [`MARGIN`].
    pub fn scores(
        &mut self,
        bands: &Bands,
        revision: usize,
        prefilter: &Prefilter,
        triggers: &[WindowedPath],
    ) -> Result<Vec<f32>> {
        match &mut self.way {
            Way::Gpu(gpu) if gpu::suits(prefilter) => {
                gpu.scores(bands, revision, prefilter, triggers)
            }
            _ => Ok(triggers.iter().map(|trigger| prefilter.score(bands, trigger)).collect()),
        }
    }

    /// Returns the triggers that the GPU's prefilter rejects, so that the follow-up can skip them. The CPU
    /// recomputes one score as an audit. With no GPU nothing is rejected, because the prefilter would
    /// cost as much as the follow-up.
    pub fn rejected(
        &mut self,
        bands: &Bands,
        revision: usize,
        prefilter: &Prefilter,
        triggers: &[WindowedPath],
    ) -> Result<BTreeSet<usize>> {
        let scored = triggers
            .iter()
            .cloned()
            .enumerate()
            .filter(|(_, (_, window))| window.len() == prefilter.len);
        let (numbers, triggers): (Vec<_>, Vec<_>) = scored.unzip();
        let Some(gpu) = self.gpu().filter(|_| gpu::suits(prefilter) && !triggers.is_empty()) else {
            return Ok(BTreeSet::new());
        };
        let audit_index = audit_index(bands, triggers.len());
        let exact = prefilter.score(bands, &triggers[audit_index]);
        let agrees = |scores: &Vec<f32>| (scores[audit_index] / exact - 1.0).abs() < MARGIN;
        let scores =
            || Ok(Some(self.scores(bands, revision, prefilter, &triggers)?).filter(agrees));
        let scores = audited(&gpu, "prefilter scores", scores)?;
        // The kernel passes over a NaN, and so gives 0 for a trigger that it knows nothing of.
        let rejected =
            |(number, score): (usize, f32)| (0.0 < score && score < 1.0 - MARGIN).then_some(number);
        Ok(numbers.into_iter().zip(scores).filter_map(rejected).collect())
    }
}

/// Which of `count` answers to audit. The samples choose it, so it varies from piece to piece.
fn audit_index(bands: &Bands, count: usize) -> usize {
    bands.samples[bands.samples.len() / 3].re.to_bits() as usize % count
}

/// The triggers of a filterbank's stage, whose cells have been filled. Summing them is too little work for a
/// GPU.
pub fn sites_of_cells(cells: &Cells, stage: &Stage, device: &Device, tier: Tier) -> Vec<Site> {
    let peaks = match device {
        Device::Reference => reference::peaks(cells, stage, 0),
        _ => cpu::Lines::new(stage, tier).peaks(cells, 0, &(0..stage.cells)),
    };
    sites(stage, 0, &peaks).collect()
}

/// The triggers of one rate: the peaks that are higher than those of the two cells to each side.
fn sites(stage: &Stage, rate: i32, peaks: &[Peak]) -> impl Iterator<Item = Site> {
    let site = move |(place, &peak): (usize, &Peak)| {
        let below = &peaks[place.saturating_sub(2)..place];
        let above = &peaks[place..(place + 3).min(peaks.len())];
        let is_highest =
            below.iter().all(|&other| other < peak) && above.iter().all(|&other| other <= peak);
        is_highest.then(|| cells::site(stage, rate, place, peak))
    };
    // Nearly all peaks are 0, which vectors see for a whole block at once.
    const BLOCK: usize = 64;
    let blocks = (0..).step_by(BLOCK).zip(peaks.chunks(BLOCK));
    let blocks = blocks.filter(|(_, block)| block.iter().fold(0, |all, peak| all | peak) != 0);
    blocks
        .flat_map(|(first, block)| (first..).zip(block))
        .filter(|&(_, &peak)| peak != 0)
        .filter_map(site)
}
