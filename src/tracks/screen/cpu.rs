//! The screen on the processor. A lane holds one row of one sub-band, and a thread some rows or a
//! tile of cells.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::cells::{Cells, Peak, chirps, power_scale, run_len};
use crate::compute::fft::{Complexes, gather};
use crate::compute::simd::{
    Routine, Tier, Vector, flat, flat_mut, prefetch, store, transpose, vectorised,
};
use crate::compute::tree::{Schedule, Sums, Tree};
use crate::math::Complex32;
use crate::tracks::plan::Stage;
use crate::tracks::voltages::Bands;

/// About the cells in one task of transforms.
const TASK_CELLS: usize = 1 << 18;
/// The cells that are summed together. The live sums of a tile then stay in the second-level cache.
const TILE: usize = 1024;

/// Sets the cells that are needed by the lines of a rate which pass through some `part` of a row.
pub fn spectra(
    bands: &Bands,
    stage: &Stage,
    rate: i32,
    part: &Range<usize>,
    tier: Tier,
    cells: &mut Cells,
) {
    let chirps = chirps(stage.len, rate);
    let runs_at_once = (TASK_CELLS / stage.len).next_multiple_of(16).max(16);
    let rows = stage.rows * stage.windows;
    let is_needed = |(task, _): &(usize, &mut [u16])| {
        let [first, last] =
            [task * runs_at_once, (task + 1) * runs_at_once - 1].map(|run| run / rows);
        stage.reaches(rate, part, &(first * run_len(stage)..(last + 1) * run_len(stage)))
    };
    let values = cells.lay_out(rows, run_len(stage), bands.count);
    let tasks = Vec::from_iter(
        values.chunks_mut(runs_at_once * run_len(stage)).enumerate().filter(is_needed),
    );
    tasks.into_par_iter().for_each(|(task, cells)| {
        tier.run(Transforms {
            bands,
            stage,
            chirps: &chirps,
            first_run: task * runs_at_once,
            cells,
        });
    });
}

struct Transforms<'a> {
    bands: &'a Bands,
    stage: &'a Stage,
    chirps: &'a [Complex32],
    first_run: usize,
    cells: &'a mut [u16],
}

impl Routine for Transforms<'_> {
    type Output = ();

    fn run<V: Vector>(self) {
        let Self { bands, stage, chirps, first_run, cells } = self;
        let len = stage.len;
        let run_len = run_len(stage);
        let rows = stage.rows * stage.windows;
        let mut work = Work::<V> {
            samples: vec![Complexes::zero(); len],
            bins: vec![Complexes::zero(); len],
            powers: vec![V::zero(); 2 * len],
            runs: vec![V::zero(); 2 * len],
        };
        for (index, cells) in cells.chunks_mut(V::LANES * run_len).enumerate() {
            let last = cells.len() / run_len - 1;
            for polarisation in 0..bands.polarisations {
                let start = |run: usize| bands.start(polarisation, run / rows) + run % rows * len;
                let run = first_run + index * V::LANES;
                let first = |lane: usize| start(run + lane.min(last));
                // The next runs nearly always follow these.
                let next = bands.samples.as_ptr().wrapping_add(start(run + V::LANES));
                let samples = &mut work.samples;
                vectorised!(V, { gather(&bands.samples, first, samples) });
                for (half, chirps) in chirps.chunks(len).enumerate() {
                    let next = next.wrapping_add(half * V::LANES * len / 2);
                    work.transform(bands, chirps, half + run_len / 2, polarisation > 0, next);
                }
            }
            work.round(stage, power_scale(bands, stage), cells);
        }
    }
}

struct Work<V> {
    samples: Vec<Complexes<V>>,
    bins: Vec<Complexes<V>>,
    /// The powers by half bin, from the lowest that is kept.
    powers: Vec<V>,
    /// The same powers, by lane.
    runs: Vec<V>,
}

impl<V: Vector> Work<V> {
    /// Sets every other power, or adds to it. That of bin 0 lies at `first`. Meanwhile it fetches
    /// half as many samples as it transforms, from `next` on.
    fn transform(
        &mut self,
        bands: &Bands,
        chirps: &[Complex32],
        first: usize,
        add: bool,
        next: *const Complex32,
    ) {
        let strip = bands.strip(chirps.len());
        let mask = chirps.len() - 1;
        vectorised!(V, {
            let samples = &self.samples[..=mask];
            let chirps = &chirps[..=mask];
            let powers = &mut self.powers.as_chunks_mut::<2>().0[..=mask];
            strip.first_pass(
                &mut self.bins,
                #[inline(always)]
                |n| {
                    prefetch(next.wrapping_add(n.wrapping_mul(V::LANES / 2)));
                    samples[n & mask].times(Complexes::splat(chirps[n & mask]))
                },
            );
            strip.other_passes(
                &mut self.bins,
                #[inline(always)]
                |bin, z, _| {
                    let power = &mut powers[bin.wrapping_add(first / 2) & mask][first % 2];
                    *power = if add { *power + z.norm() } else { z.norm() };
                },
            );
        })
    }

    fn round(&mut self, stage: &Stage, scale: f32, cells: &mut [u16]) {
        let run_len = run_len(stage);
        let tiles = run_len.div_ceil(V::LANES);
        let quantiser = stage.quantiser;
        vectorised!(V, {
            let runs = flat_mut(&mut self.runs[..V::LANES * tiles]);
            for (tile, powers) in self.powers.chunks_exact(V::LANES).take(tiles).enumerate() {
                transpose::<V>(
                    #[inline(always)]
                    |half_bin| powers[half_bin],
                    #[inline(always)]
                    // SAFETY: each lane has so many tiles.
                    |lane, powers| unsafe { store(runs, (lane * tiles + tile) * V::LANES, powers) },
                );
            }
            for (cells, powers) in cells.chunks_mut(run_len).zip(self.runs.chunks(tiles)) {
                for (cell, power) in cells.iter_mut().zip(flat(powers)) {
                    *cell = quantiser.round(power * scale);
                }
            }
        })
    }
}

/// The Taylor tree that sums along a stage's lines.
pub struct Lines<'a> {
    stage: &'a Stage,
    schedule: Arc<Schedule>,
    tier: Tier,
}

impl<'a> Lines<'a> {
    pub fn new(stage: &'a Stage, tier: Tier) -> Self {
        Self { stage, schedule: stage.schedule(TILE.min(stage.cells), Tree::in_turn), tier }
    }

    /// The peak of each cell of each window. Those outside `part`, which is of whole tiles, are left at 0.
    pub fn peaks(&self, cells: &Cells, rate: i32, part: &Range<usize>) -> Vec<Peak> {
        let stage = self.stage;
        let tile = self.schedule.tile;
        let mut peaks = vec![0; stage.windows * stage.cells];
        let windows = peaks.chunks_mut(stage.cells).enumerate();
        let tiles = windows.flat_map(|(window, peaks)| {
            (0..)
                .step_by(tile)
                .zip(peaks.chunks_mut(tile))
                .map(move |(first, peaks)| (window, first, peaks))
        });
        let mut tiles = Vec::from_iter(tiles.filter(|(_, first, _)| part.contains(first)));
        let per_thread = tiles.len().div_ceil(rayon::current_num_threads());
        tiles.par_chunks_mut(per_thread).for_each(|tiles| {
            let mut sums = Sums::new(self.tier);
            for (window, start, peaks) in tiles {
                sums.tile(
                    &self.schedule,
                    #[inline(always)]
                    |row, first, to| {
                        let first = *start as i64 + stage.shift(rate, row) + i64::from(first);
                        cells.copy(*window * stage.rows + row, first, stage.cells, to);
                    },
                    #[inline(always)]
                    |line, sums| note(line as Peak, sums, stage.level, peaks),
                );
            }
        });
        peaks
    }
}

#[inline(always)]
fn note(line: Peak, sums: &[u16], level: u16, peaks: &mut [Peak]) {
    if sums.iter().copied().fold(0, u16::max) >= level {
        for (peak, &sum) in peaks.iter_mut().zip(sums) {
            *peak = if sum >= level { Peak::from(sum) << 16 | line } else { 0 }.max(*peak);
        }
    }
}

#[cfg(test)]
#[test]
fn a_part_of_the_band_gives_the_peaks_that_the_whole_has_there() {
    use crate::tracks::{Settings, voltages::prepare};
    let mut random = crate::math::random::Random::new(1);
    let polarisations = vec![Vec::from_iter((0..1 << 20).map(|_| random.noise()))];
    let voltages = crate::recording::Voltages { rate_hz: 9766.0, polarisations };
    let settings = Settings { max_drift_hz_per_s: 4.0, coherence_s: None, leniency: 1e5 };
    let tier = Tier::available()[0];
    let (plan, prepared) = prepare(std::borrow::Cow::Owned(voltages), &settings, tier).unwrap();
    let stage = plan.stages.last().unwrap();
    for rate in [*stage.rates().start(), 0, *stage.rates().end()] {
        let peaks = |part: &Range<usize>| {
            let mut cells = Cells::default();
            cells.lay_out(stage.rows, run_len(stage), prepared.bands.count).fill(0);
            spectra(&prepared.bands, stage, rate, part, tier, &mut cells);
            Lines::new(stage, tier).peaks(&cells, rate, part)
        };
        let whole = peaks(&(0..stage.cells));
        for part in (0..stage.cells).step_by(8 * TILE).map(|first| first..first + 8 * TILE) {
            let expected = &whole[part.clone()];
            assert!(peaks(&part)[part.clone()] == *expected, "{part:?} at rate {rate}");
            assert!(expected.iter().any(|&peak| peak != 0));
        }
    }
}
