//! The promises of seeds, on a GPU. `kernels/tracks/glance.cl` draws the steps.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::{BLOCK_POINTS, Screen, THREADS, fill};
use crate::compute::gpu::{Launch, Program, portable, shared};
use crate::error::Result;
use crate::math::{Complex32, phase};
use crate::tracks::glance::Glance;
use crate::tracks::path::Path;
use crate::tracks::voltages::{Bands, RUN};

static PROGRAM: Program = portable!("tracks/glance", "strip.h", "tracks/block.h");

/// What the seeds of one launch may have together: points of their series, and runs of their courses.
const POINTS_AT_ONCE: usize = 1 << 21;
const RUNS_AT_ONCE: usize = 1 << 20;
const SEEDS_AT_ONCE: usize = 1 << 12;

shared! {
    struct Glances {
        seeds, trials, len_bits, boxes, polarisations, bands, decimation, ticks, runs: u32;
    }
    struct Seed {
        linear, quadratic: u64;
    }
    struct WeightedBox {
        first, bins: u32;
        weight: f32;
    }
}

/// Whether a block of threads can hold a trial's spectrum.
pub fn suits(glance: &Glance) -> bool {
    glance.sizes.points <= BLOCK_POINTS
}

impl Screen {
    /// For straight paths, and a glance that [`suits`]. `edition` changes whenever the sub-bands do.
    pub fn promises(
        &mut self,
        bands: &Bands,
        edition: usize,
        glance: &Glance,
        paths: &[Path],
        pool: &ThreadPool,
    ) -> Result<Vec<f32>> {
        self.load_samples(bands, edition)?;
        let all = self.load_glance(bands, glance)?;
        let points = glance.sizes.points;
        let runs = all.runs as usize;
        let fitting = (POINTS_AT_ONCE / (points * bands.polarisations)).min(RUNS_AT_ONCE / runs);
        let at_once = fitting.clamp(1, SEEDS_AT_ONCE);

        // The sizes do not follow the number of seeds, so the next piece can have the same memory.
        let Self { gpu, queue, samples, chirps, turns, bins, boxes, .. } = self;
        let seeds = gpu.allocate(at_once * size_of::<Seed>())?;
        let courses = gpu.allocate(at_once * runs * size_of::<u32>())?;
        let series =
            gpu.allocate(at_once * points * bands.polarisations * size_of::<Complex32>())?;
        let highest = gpu.allocate(at_once * size_of::<f32>())?;
        let mut promises = Vec::new();
        for paths in paths.chunks(at_once) {
            let all = Glances { seeds: paths.len() as u32, ..all };
            queue.write(&seeds, 0, &Vec::from_iter(paths.iter().map(|&path| seed(bands, path))))?;
            queue.write(&courses, 0, &pool.install(|| courses_of(bands, paths, runs)))?;
            queue.zero(&highest, paths.len() * size_of::<f32>())?;
            let launch = |kernel, blocks| Launch::new(&PROGRAM, kernel, [blocks, 1, 1], THREADS);
            let mixing = launch("mix_down", (paths.len() * points).div_ceil(THREADS));
            let transformed = paths.len() * glance.trials.len() * points;
            let judging = launch("judge", transformed.div_ceil(BLOCK_POINTS));
            // SAFETY: the buffers hold `at_once` seeds, a course names only sub-bands that there
            // are, and the kernels keep to `all`.
            unsafe {
                queue.launch(&mixing, &[samples, &seeds, &courses, &series, &all])?;
                queue.launch(&judging, &[&series, chirps, turns, bins, boxes, &highest, &all])?;
            }
            promises.extend(queue.read::<f32>(&highest, 0, paths.len())?);
        }
        Ok(promises)
    }

    /// Sends the tables that all seeds share.
    fn load_glance(&mut self, bands: &Bands, glance: &Glance) -> Result<Glances> {
        let extent = &bands.extent;
        let points = glance.sizes.points;
        self.load_strip(bands.strip(points))?;
        let span_s = extent.span_s(&extent.all());
        let chirp = |trial: Path| {
            (0..points).map(move |point| {
                let from_middle = (point as f64 + 0.5) / points as f64 - 0.5;
                let turns = trial.turns_at(trial.time_s + from_middle * span_s);
                phase::cis_of_turns(turns)
            })
        };
        let chirps = Vec::from_iter(glance.trials.iter().copied().flat_map(chirp));
        fill(&mut self.chirps, &chirps, &*self.gpu, &mut *self.queue)?;
        let noise = (points * bands.polarisations) as f64;
        let boxes = Vec::from_iter(glance.boxes().map(|(bins, hopeful_sum)| WeightedBox {
            first: ((bins.start + points - glance.sizes.reach) % points) as u32,
            bins: bins.len() as u32,
            weight: (noise * hopeful_sum).recip() as f32,
        }));
        fill(&mut self.boxes, &boxes, &*self.gpu, &mut *self.queue)?;
        Ok(Glances {
            seeds: 0,
            trials: glance.trials.len() as u32,
            len_bits: points.ilog2(),
            boxes: boxes.len() as u32,
            polarisations: bands.polarisations as u32,
            bands: bands.count as u32,
            decimation: bands.decimation as u32,
            ticks: extent.ticks as u32,
            runs: extent.ticks.div_ceil(RUN) as u32,
        })
    }
}

fn seed(bands: &Bands, path: Path) -> Seed {
    let tick_s = bands.extent.tick_s;
    Seed {
        linear: phase::fixed(path.at(0.0) * tick_s),
        quadratic: phase::fixed(path.drift_hz_per_s * tick_s * tick_s / 2.0),
    }
}

/// The sub-band of each run of each path. Seeds often lie just between two sub-bands, whose noise
/// differs, so this choice must be the exact routine's own.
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
    let all = [Glances::FIELDS, Seed::FIELDS, WeightedBox::FIELDS];
    crate::compute::gpu::check_layouts("tracks/glance_layouts.h", &all);
}
