//! One rate on its way through a table's tiles.

use std::ops::Range;

use super::super::matrix::Matrix;
use super::super::sites::{PEAK_SLACK, Sites};
use super::{MARGIN, Step, Table};
use crate::compute::simd::{Vector, flat};
use crate::math;
use crate::multibeam::exact::Job;
use crate::multibeam::screen::Limits;
use crate::sah::signal::Kind;

pub struct Rate<'a> {
    pub sites: Sites<'a>,
    steps: Vec<Step>,
    /// No spike with less power than this matters, in any spectrum.
    spike_floor: f32,
    /// Each spectrum's highest power, in the tiles that reach that.
    highest: Vec<f32>,
}

impl<'a> Rate<'a> {
    pub fn new<V: Vector>(job: &Job, table: &Table<V>, index: usize, limits: &'a Limits) -> Self {
        let pair = job.plan.pairs[index];
        let means = &job.spectrum_means[usize::from(pair.length)];
        let least_mean = means.iter().copied().fold(f32::INFINITY, f32::min);
        Self {
            sites: Sites::with_margin(index, limits, MARGIN, table.loudest),
            steps: table.steps(job.plan.chirp(pair)),
            spike_floor: PEAK_SLACK.least_score(limits.floor[Kind::Spike]) * least_mean,
            highest: vec![0.0; means.len()],
        }
    }

    /// Sets a matrix to its powers in one tile, and takes note of their energy and their spikes.
    pub fn sweep<V: Vector>(
        &mut self,
        table: &Table<V>,
        tile: Range<usize>,
        matrix: &mut Matrix<V>,
    ) {
        let summary = table.sweep(&self.steps, tile.clone(), matrix);
        self.sites.receipt.energy += f64::from(summary.total) / table.fft_len as f64;
        if summary.highest >= self.spike_floor {
            for (spectrum, highest) in self.highest.iter_mut().enumerate() {
                *highest = highest.max(math::largest(flat(&matrix.row(spectrum)[..tile.len()])));
            }
        }
    }

    /// Flags its spikes, after the last tile.
    pub fn finish(mut self, job: &Job) -> Sites<'a> {
        let pair = job.plan.pairs[self.sites.pair];
        if pair.searches.has(Kind::Spike) {
            let means = &job.spectrum_means[usize::from(pair.length)];
            for (spectrum, (highest, mean)) in self.highest.iter().zip(means).enumerate() {
                self.sites.peak(Kind::Spike, spectrum, highest / mean);
            }
        }
        self.sites
    }
}
