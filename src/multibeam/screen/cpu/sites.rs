//! The record of one pair's sites: how many were examined, and which are flagged.

use super::super::margin::{Margin, Slack};
use super::super::{FlaggedSite, Limits, Receipt};
use super::powers::{BinOrder, Summary};
use crate::compute::simd::{Mask, Vector};
use crate::multibeam::exact::{Job, Site};
use crate::sah::signal::Kind;

/// How far the scores of these f32 transforms may lie from the exact ones.
pub const MARGIN: Margin = Margin { relative: 1e-3, leakage: 1e-6 };

/// The slack of spikes and autocorrelations, which also covers a zoom's ripple and the taps' ε.
pub const PEAK_SLACK: Slack = Slack(0.005);

/// The one slack of the tests that are made on whole vectors. A site that needs more is *faint*,
/// and skips them.
pub const VECTOR_SLACK: f32 = 0.01;

pub struct Sites<'a> {
    pub pair: usize,
    pub limits: &'a Limits,
    margin: Margin,
    /// The power that the margin's leakage is a share of.
    loudest: f32,
    pub receipt: Receipt,
    pub flags: Vec<FlaggedSite>,
}

/// The bins in one of a spectrum's vectors.
#[derive(Clone, Copy, Debug)]
pub struct Strip {
    first_place: usize,
    bin: fn(usize) -> usize,
    /// The lanes that hold a bin that is searched.
    pub searched: Mask,
}

impl Strip {
    pub fn new<V: Vector>(vector: usize, order: BinOrder, first_bin: usize) -> Self {
        let first_lane = if vector == 0 { first_bin } else { 0 };
        let searched = Mask::range(first_lane, V::LANES.min(order.fft_len));
        Self { first_place: vector * V::LANES, bin: order.bin, searched }
    }

    pub fn bin(self, lane: usize) -> usize {
        (self.bin)(self.first_place + lane)
    }
}

impl<'a> Sites<'a> {
    /// For a pair with transforms of its own. They leak a share of the largest total power of a spectrum.
    pub fn new(pair: usize, limits: &'a Limits) -> Self {
        Self::with_margin(pair, limits, MARGIN, 0.0)
    }

    pub fn with_margin(pair: usize, limits: &'a Limits, margin: Margin, loudest: f32) -> Self {
        Self { pair, limits, margin, loudest, receipt: Receipt::default(), flags: Vec::new() }
    }

    /// Takes note of a spectrum's energy, and screens it for spikes if the pair has that search.
    pub fn spikes(&mut self, job: &Job, spectrum: usize, Summary { highest, total }: Summary) {
        let pair = job.plan.pairs[self.pair];
        self.receipt.energy += f64::from(total) / job.plan.length(pair).fft_len as f64;
        self.loudest = self.loudest.max(total);
        if pair.searches.has(Kind::Spike) {
            let mean = job.spectrum_means[usize::from(pair.length)][spectrum];
            self.peak(Kind::Spike, spectrum, highest / mean);
        }
    }

    /// The slack of a site that is judged by its own mean power.
    pub fn slack(&self, mean: f32) -> Slack {
        self.margin.slack(mean, self.loudest)
    }

    /// The lanes whose mean power calls for more than [`VECTOR_SLACK`].
    #[inline(always)]
    pub fn faint<V: Vector>(&self, means: V) -> Mask {
        let amplitude = self.margin.leakage / (VECTOR_SLACK - self.margin.relative);
        V::splat(self.loudest * amplitude * amplitude).reaches(means)
    }

    /// Counts a site for each bin of a strip.
    #[inline(always)]
    pub fn count(&mut self, strip: Strip) {
        self.receipt.sites += strip.searched.count() as u64;
    }

    /// Counts a spectrum's spikes or autocorrelations, and flags them if `score` may matter.
    pub fn peak(&mut self, kind: Kind, spectrum: usize, score: f32) {
        self.receipt.sites += 1;
        self.flag_if_high(kind, spectrum, 0, PEAK_SLACK.bound(score));
    }

    pub fn flag_if_high(&mut self, kind: Kind, index: usize, segment: usize, bound: f32) {
        self.flag(kind, index, segment, (bound >= self.limits.floor[kind]).then_some(bound));
    }

    pub fn flag(&mut self, kind: Kind, index: usize, segment: usize, bound: Option<f32>) {
        let site = Site::new(self.pair, kind, index, segment);
        self.flags.extend(bound.map(|bound| FlaggedSite { site, bound }));
    }
}
