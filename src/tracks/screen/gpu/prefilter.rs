//! The scores of triggers, on a GPU. `kernels/tracks/prefilter.cl` draws the steps.

use super::sums::{BLOCK_POINTS, Screen, THREADS, fill};
use crate::compute::gpu::{Buffer, Launch, Program, portable, shared};
use crate::error::Result;
use crate::math::{Complex32, phase};
use crate::tracks::plan::WindowedPath;
use crate::tracks::prefilter::Prefilter;
use crate::tracks::voltages::{Bands, RUN};

static PROGRAM: Program = portable!("tracks/prefilter", "strip.h", "tracks/block.h");

/// The limits of one launch, over all its triggers: the points of their trials' spectra, the runs of their
/// paths, and the triggers themselves.
const POINTS_AT_ONCE: usize = 1 << 23;
const RUNS_AT_ONCE: usize = 1 << 20;
const TRIGGERS_AT_ONCE: usize = 1 << 12;
/// A spectrum that outgrows a block of threads is made in parts, each of which reads the whole series. So the
/// work grows with the square of their number.
const MOST_PARTS: usize = 8;

shared! {
    struct Prefiltering {
        triggers, trials, len_bits, part_bits, boxcars, widths, polarisations, bands, decimation, time_bins, window, runs: u32;
    }
    struct Trigger {
        linear, quadratic, first: u64;
    }
    struct Trial {
        linear, quadratic, cubic: f32;
    }
    struct Boxcar {
        first, bins, width: u32;
    }
}

/// Whether a trial's spectrum is short enough for the kernels.
pub fn suits(prefilter: &Prefilter) -> bool {
    prefilter.sizes.points <= MOST_PARTS * BLOCK_POINTS
}

impl Screen {
    /// The prefilter's score of each trigger. The prefilter must be one that [`suits`]. `revision` changes
    /// whenever the sub-bands do.
    pub fn scores(
        &mut self,
        bands: &Bands,
        revision: usize,
        prefilter: &Prefilter,
        paths: &[WindowedPath],
    ) -> Result<Vec<f32>> {
        self.load_samples(bands, revision)?;
        let (all, weights) = self.load_prefilter(bands, prefilter)?;
        let points = prefilter.sizes.points;
        let runs = all.runs as usize;
        let trials = prefilter.trials.len();
        let fitting = (POINTS_AT_ONCE / (points * trials)).min(RUNS_AT_ONCE / runs);
        let at_once = fitting.clamp(1, TRIGGERS_AT_ONCE);

        // The sizes do not follow the number of triggers, so the next piece can have the same memory.
        let Self { gpu, queue, samples, chirps, turns, bins, boxcars, .. } = self;
        let triggers = gpu.allocate(at_once * size_of::<Trigger>())?;
        let courses = gpu.allocate(at_once * runs * size_of::<u32>())?;
        let series =
            gpu.allocate(at_once * points * bands.polarisations * size_of::<Complex32>())?;
        let powers = gpu.allocate(at_once * trials * points * size_of::<f32>())?;
        let highest = gpu.allocate(at_once * size_of::<f32>())?;
        let mut scores = Vec::new();
        for some in paths.chunks(at_once) {
            let all = Prefiltering { triggers: some.len() as u32, ..all };
            queue.write(
                &triggers,
                0,
                &Vec::from_iter(some.iter().map(|one| trigger(bands, one))),
            )?;
            queue.write(&courses, 0, &courses_of(bands, some, runs))?;
            queue.zero(&highest, some.len() * size_of::<f32>())?;
            let launch = |kernel, x, y| Launch::new(&PROGRAM, kernel, [x, y, 1], THREADS);
            let mixing = launch("mix_down", (some.len() * points).div_ceil(THREADS), 1);
            let transforming =
                launch("trial_spectra", (some.len() * trials * points).div_ceil(BLOCK_POINTS), 1);
            let judging =
                launch("judge", (trials * prefilter.boxcars.len()).div_ceil(THREADS), some.len());
            // SAFETY: the buffers hold `at_once` triggers, a course names only sub-bands that there
            // are, and the kernels keep to `all`.
            unsafe {
                queue.launch(&mixing, &[samples, &triggers, &courses, &series, &all])?;
                queue.launch(&transforming, &[&series, chirps, turns, bins, &powers, &all])?;
                queue.launch(&judging, &[&powers, boxcars, &weights, &highest, &all])?;
            }
            scores.extend(queue.read::<f32>(&highest, 0, some.len())?);
        }
        Ok(scores)
    }

    /// Sends the tables that all triggers share, and gives that of the boxcars' weights.
    fn load_prefilter(
        &mut self,
        bands: &Bands,
        prefilter: &Prefilter,
    ) -> Result<(Prefiltering, Buffer)> {
        let extent = &bands.extent;
        let points = prefilter.sizes.points;
        let part_len = points.min(BLOCK_POINTS);
        self.load_strip(bands.strip(part_len))?;
        let span_s = extent.span_s(&(0..prefilter.len));
        let trials = Vec::from_iter(prefilter.trials.iter().map(|trial| {
            let [linear, quadratic, cubic] = trial.phase_terms(span_s);
            Trial { linear, quadratic, cubic }
        }));
        fill(&mut self.chirps, &trials, &*self.gpu, &mut *self.queue)?;
        let boxcars = Vec::from_iter(prefilter.boxcars.iter().map(|(bins, width)| Boxcar {
            first: ((bins.start + points - prefilter.sizes.reach) % points) as u32,
            bins: bins.len() as u32,
            width: *width as u32,
        }));
        fill(&mut self.boxcars, &boxcars, &*self.gpu, &mut *self.queue)?;
        let noise = (points * bands.polarisations) as f32;
        let weights =
            Vec::from_iter(prefilter.weights.iter().flatten().map(|weight| weight / noise));
        let all = Prefiltering {
            triggers: 0,
            trials: prefilter.trials.len() as u32,
            len_bits: points.ilog2(),
            part_bits: part_len.ilog2(),
            boxcars: boxcars.len() as u32,
            widths: prefilter.weights[0].len() as u32,
            polarisations: bands.polarisations as u32,
            bands: bands.count as u32,
            decimation: bands.decimation as u32,
            time_bins: extent.time_bins as u32,
            window: prefilter.len as u32,
            runs: prefilter.len.div_ceil(RUN) as u32,
        };
        Ok((all, self.queue.upload(&*self.gpu, &weights)?))
    }
}

fn trigger(bands: &Bands, (path, window): &WindowedPath) -> Trigger {
    let time_bin_s = bands.extent.time_bin_s;
    Trigger {
        linear: phase::fixed(path.at(0.0) * time_bin_s),
        quadratic: phase::fixed(path.drift_hz_per_s * time_bin_s * time_bin_s / 2.0),
        first: window.start as u64,
    }
}

/// The sub-band of each run of each path. Triggers often lie just between two sub-bands, whose noise
/// differs, so this choice must be the matched filter's own.
fn courses_of(bands: &Bands, paths: &[WindowedPath], runs: usize) -> Vec<u32> {
    let mut courses = vec![0; paths.len() * runs];
    for (course, (path, window)) in courses.chunks_mut(runs).zip(paths) {
        bands.chart(path.about(bands.extent.middle_s(window)), window.start, course);
    }
    courses
}

#[cfg(test)]
#[test]
fn the_kernels_lay_out_their_structs_as_the_host_does() {
    let all = [Prefiltering::FIELDS, Trigger::FIELDS, Trial::FIELDS, Boxcar::FIELDS];
    crate::compute::gpu::check_layouts("tracks/prefilter_layouts.h", &all);
}
