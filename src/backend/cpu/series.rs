//! The screens that follow a bin through time, on a few strips of bins at once.

use super::super::{Proceed, Stage, StageTimes};
use super::demands::Demands;
use super::gaussian::Gaussians;
use super::powers::Layout;
use super::pulse::Pulses;
use super::segment::Segment;
use super::simd::{Vector, prefetch, vectorised};
use super::sites::{Sites, Strip};
use crate::error::Result;
use crate::plan::Plan;
use crate::signal::Kind;

/// About how many bytes of powers are turned into series at a time.
const BLOCK_BYTES: usize = 16 << 10;
const CACHE_LINE: usize = 64;

/// A pair's powers, a row for each spectrum.
pub struct Matrix<V> {
    powers: Vec<V>,
    layout: Layout,
    rows: usize,
    pitch: usize,
}

impl<V> Default for Matrix<V> {
    fn default() -> Self {
        Self {
            powers: Vec::new(),
            layout: Layout { fft_len: 0, bin: |place| place },
            rows: 0,
            pitch: 0,
        }
    }
}

impl<V: Vector> Matrix<V> {
    pub fn reshape(&mut self, layout: Layout, rows: usize) {
        let vectors = layout.vectors::<V>();
        // A gap between long rows spreads a column over the cache's sets.
        let gap = if vectors >= 16 { CACHE_LINE / size_of::<V>() } else { 0 };
        (self.layout, self.rows, self.pitch) = (layout, rows, vectors + gap);
        grow(&mut self.powers, rows * self.pitch);
    }

    pub fn row(&mut self, row: usize) -> &mut [V] {
        &mut self.powers[row * self.pitch..][..self.pitch]
    }

    /// Copies the columns from `first` on, each to a run of `series`, and asks for the next ones.
    fn gather(&self, first: usize, series: &mut [V]) {
        vectorised!(V, {
            let ahead = (series.len() / self.rows).max(CACHE_LINE / size_of::<V>());
            for (column, series) in (first..).zip(series.chunks_exact_mut(self.rows)) {
                for (power, row) in series.iter_mut().zip(self.powers.chunks_exact(self.pitch)) {
                    prefetch(row.as_ptr().wrapping_add(column + ahead));
                    *power = row[column];
                }
            }
        })
    }
}

fn grow<V: Vector>(buffer: &mut Vec<V>, len: usize) {
    if buffer.len() < len {
        *buffer = vec![V::zero(); len];
    }
}

pub struct SeriesScreen<'a, V: Vector> {
    plan: &'a Plan,
    series: Vec<V>,
    gaussians: Option<Gaussians<'a, V>>,
    /// One for each of the plan's lengths, made when it is first needed.
    pulses: Vec<Option<Pulses<'a, V>>>,
}

impl<'a, V: Vector> SeriesScreen<'a, V> {
    pub fn new(plan: &'a Plan) -> Self {
        let gaussians = plan.gaussian.as_ref().map(Gaussians::new);
        Self {
            plan,
            series: Vec::new(),
            gaussians,
            pulses: plan.lengths.iter().map(|_| None).collect(),
        }
    }

    /// Screens every bin of the pair whose powers are in `matrix`.
    pub fn screen(
        &mut self,
        matrix: &Matrix<V>,
        demands: &Demands,
        sites: &mut Sites,
        proceed: Proceed,
        times: &mut StageTimes,
    ) -> Result<()> {
        let (plan, pair) = (self.plan, self.plan.pairs[sites.pair]);
        let (length, runs) = (plan.length(pair), |kind| pair.searches.has(kind));
        let mut gaussians = self.gaussians.as_mut().filter(|_| runs(Kind::Gaussian));
        if let Some(gaussians) = &mut gaussians {
            let least = sites.limits.gaussian_peak;
            gaussians.require_peaks(least, least.max(demands.peaks[usize::from(pair.length)]));
        }
        let triplet_thresh = runs(Kind::Triplet).then_some(plan.report_floor[Kind::Triplet]);
        let mut pulses = runs(Kind::Pulse).then(|| {
            self.pulses[usize::from(pair.length)]
                .get_or_insert_with(|| Pulses::new(length.folds(), length.segments().len))
        });
        let cuts = length.segments.filter(|_| runs(Kind::Triplet) || runs(Kind::Pulse));

        let strips = matrix.layout.vectors::<V>();
        let per_block = (BLOCK_BYTES / size_of::<V>() / matrix.rows).clamp(1, strips);
        grow(&mut self.series, per_block * matrix.rows);
        for first in (0..strips).step_by(per_block) {
            let series = &mut self.series[..per_block.min(strips - first) * matrix.rows];
            times.measure(Stage::Spectra, || matrix.gather(first, series));
            let strip = |vector| Strip::new::<V>(vector, matrix.layout);
            let columns = (first..).map(strip).zip(series.chunks(matrix.rows));
            if let Some(gaussians) = &mut gaussians {
                let screen = |(strip, powers)| gaussians.screen(strip, powers, demands, sites);
                times.measure(Stage::Gaussians, || columns.clone().for_each(screen));
            }
            let Some(cuts) = cuts else { continue };
            let segments = times
                .measure(Stage::Triplets, || Segment::cut(columns, cuts, triplet_thresh, sites));
            if let Some(pulses) = &mut pulses {
                let screen = |segment| pulses.screen(segment, sites, proceed);
                times.measure(Stage::Pulses, || segments.iter().try_for_each(screen))?;
            }
        }
        pulses
            .map_or(Ok(()), |pulses| times.measure(Stage::Pulses, || pulses.finish(sites, proceed)))
    }
}
