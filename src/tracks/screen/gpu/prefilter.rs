//! The scores of triggers, on a GPU. `kernels/tracks/prefilter.cl` draws the steps.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::sums::{BLOCK_POINTS, Screen, THREADS, fill};
use crate::compute::gpu::{Launch, Program, portable, shared};
use crate::error::Result;
use crate::math::{Complex32, phase};
use crate::tracks::path::Path;
use crate::tracks::prefilter::Prefilter;
use crate::tracks::voltages::{Bands, RUN};

static PROGRAM: Program = portable!("tracks/prefilter", "strip.h", "tracks/block.h");

/// The limits of one launch, over all its triggers: the points of their mixed-down series, the runs of their
/// paths, and the triggers themselves.
const POINTS_AT_ONCE: usize = 1 << 21;
const RUNS_AT_ONCE: usize = 1 << 20;
const TRIGGERS_AT_ONCE: usize = 1 << 12;

shared! {
    struct Prefiltering {
        triggers, trials, len_bits, boxcars, polarisations, bands, decimation, time_bins, runs: u32;
    }
    struct Trigger {
        linear, quadratic: u64;
    }
    struct Boxcar {
        first, bins: u32;
        weight: f32;
    }
}

/// Whether a block of threads can hold a trial's spectrum.
pub fn suits(prefilter: &Prefilter) -> bool {
    prefilter.sizes.points <= BLOCK_POINTS
}

impl Screen {
    /// The prefilter's score of each trigger. The paths must be straight, and the prefilter one that
    /// [`suits`]. `revision` changes whenever the sub-bands do.
    pub fn scores(
        &mut self,
        bands: &Bands,
        revision: usize,
        prefilter: &Prefilter,
        paths: &[Path],
        pool: &ThreadPool,
    ) -> Result<Vec<f32>> {
        self.load_samples(bands, revision)?;
        let all = self.load_prefilter(bands, prefilter)?;
        let points = prefilter.sizes.points;
        let runs = all.runs as usize;
        let fitting = (POINTS_AT_ONCE / (points * bands.polarisations)).min(RUNS_AT_ONCE / runs);
        let at_once = fitting.clamp(1, TRIGGERS_AT_ONCE);

        // The sizes do not follow the number of triggers, so the next piece can have the same memory.
        let Self { gpu, queue, samples, chirps, turns, bins, boxcars, .. } = self;
        let triggers = gpu.allocate(at_once * size_of::<Trigger>())?;
        let courses = gpu.allocate(at_once * runs * size_of::<u32>())?;
        let series =
            gpu.allocate(at_once * points * bands.polarisations * size_of::<Complex32>())?;
        let highest = gpu.allocate(at_once * size_of::<f32>())?;
        let mut scores = Vec::new();
        for paths in paths.chunks(at_once) {
            let all = Prefiltering { triggers: paths.len() as u32, ..all };
            queue.write(
                &triggers,
                0,
                &Vec::from_iter(paths.iter().map(|&path| trigger(bands, path))),
            )?;
            queue.write(&courses, 0, &pool.install(|| courses_of(bands, paths, runs)))?;
            queue.zero(&highest, paths.len() * size_of::<f32>())?;
            let launch = |kernel, blocks| Launch::new(&PROGRAM, kernel, [blocks, 1, 1], THREADS);
            let mixing = launch("mix_down", (paths.len() * points).div_ceil(THREADS));
            let transformed = paths.len() * prefilter.trials.len() * points;
            let judging = launch("judge", transformed.div_ceil(BLOCK_POINTS));
            // SAFETY: the buffers hold `at_once` triggers, a course names only sub-bands that there
            // are, and the kernels keep to `all`.
            unsafe {
                queue.launch(&mixing, &[samples, &triggers, &courses, &series, &all])?;
                queue.launch(&judging, &[&series, chirps, turns, bins, boxcars, &highest, &all])?;
            }
            scores.extend(queue.read::<f32>(&highest, 0, paths.len())?);
        }
        Ok(scores)
    }

    /// Sends the tables that all triggers share.
    fn load_prefilter(&mut self, bands: &Bands, prefilter: &Prefilter) -> Result<Prefiltering> {
        let extent = &bands.extent;
        let points = prefilter.sizes.points;
        self.load_strip(bands.strip(points))?;
        let span_s = extent.span_s(&extent.all());
        let chirp = |trial: Path| {
            (0..points).map(move |point| {
                let from_middle = (point as f64 + 0.5) / points as f64 - 0.5;
                let turns = trial.turns_at(trial.time_s + from_middle * span_s);
                phase::cis_of_turns(turns)
            })
        };
        let chirps = Vec::from_iter(prefilter.trials.iter().copied().flat_map(chirp));
        fill(&mut self.chirps, &chirps, &*self.gpu, &mut *self.queue)?;
        let noise = (points * bands.polarisations) as f64;
        let boxcars = Vec::from_iter(prefilter.boxcars().map(|(bins, passing_sum)| Boxcar {
            first: ((bins.start + points - prefilter.sizes.reach) % points) as u32,
            bins: bins.len() as u32,
            weight: (noise * passing_sum).recip() as f32,
        }));
        fill(&mut self.boxcars, &boxcars, &*self.gpu, &mut *self.queue)?;
        Ok(Prefiltering {
            triggers: 0,
            trials: prefilter.trials.len() as u32,
            len_bits: points.ilog2(),
            boxcars: boxcars.len() as u32,
            polarisations: bands.polarisations as u32,
            bands: bands.count as u32,
            decimation: bands.decimation as u32,
            time_bins: extent.time_bins as u32,
            runs: extent.time_bins.div_ceil(RUN) as u32,
        })
    }
}

fn trigger(bands: &Bands, path: Path) -> Trigger {
    let time_bin_s = bands.extent.time_bin_s;
    Trigger {
        linear: phase::fixed(path.at(0.0) * time_bin_s),
        quadratic: phase::fixed(path.drift_hz_per_s * time_bin_s * time_bin_s / 2.0),
    }
}

/// The sub-band of each run of each path. Triggers often lie just between two sub-bands, whose noise
/// differs, so this choice must be the matched filter's own.
fn courses_of(bands: &Bands, paths: &[Path], runs: usize) -> Vec<u32> {
    let middle_s = bands.extent.middle_s(&bands.extent.all());
    let mut courses = vec![0; paths.len() * runs];
    courses.par_chunks_mut(runs).zip(paths).for_each(|(course, path)| {
        bands.chart(path.about(middle_s), course);
    });
    courses
}

#[cfg(test)]
#[test]
fn the_kernels_lay_out_their_structs_as_the_host_does() {
    let all = [Prefiltering::FIELDS, Trigger::FIELDS, Boxcar::FIELDS];
    crate::compute::gpu::check_layouts("tracks/prefilter_layouts.h", &all);
}
