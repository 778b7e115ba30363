//! The screens that follow a bin through time.

use super::super::{Proceed, Stage, StageTimes};
use super::gaussian::Gaussians;
use super::matrix::Matrix;
use super::pulse::Pulses;
use super::segment::Segment;
use super::sites::Sites;
use crate::compute::simd::Vector;
use crate::error::Result;
use crate::multibeam::plan::Plan;
use crate::multibeam::screen::criteria::FitCriteria;
use crate::sah::signal::Kind;

/// About how many bytes of powers are cut into segments at a time.
const BLOCK_BYTES: usize = 32 << 10;

pub struct SeriesScreen<'a, V: Vector> {
    plan: &'a Plan,
    gaussians: Option<Gaussians<'a, V>>,
    /// A few columns of the matrix, one after another.
    block: Vec<V>,
    /// One for each of the plan's lengths, made when it is first needed.
    pulses: Vec<Option<Pulses<'a, V>>>,
}

impl<'a, V: Vector> SeriesScreen<'a, V> {
    pub fn new(plan: &'a Plan) -> Self {
        let gaussians = plan.gaussian.as_ref().map(Gaussians::new);
        Self {
            plan,
            gaussians,
            block: Vec::new(),
            pulses: plan.lengths.iter().map(|_| None).collect(),
        }
    }

    /// Screens every bin of a pair whose powers are in `matrix`.
    pub fn screen(
        &mut self,
        matrix: &Matrix<V>,
        criteria: &FitCriteria,
        sites: &mut Sites,
        proceed: Proceed,
        times: &mut StageTimes,
    ) -> Result<()> {
        let pair = self.plan.pairs[sites.pair];
        if let Some(gaussians) = &mut self.gaussians
            && pair.searches.has(Kind::Gaussian)
        {
            let least = sites.limits.gaussian_peak;
            gaussians.require_peaks(least, least.max(criteria.peaks[usize::from(pair.length)]));
            let screen = |column| gaussians.screen(column, criteria, sites);
            times
                .measure(Stage::Gaussians, || matrix.columns(self.plan.first_bin).for_each(screen));
        }
        if pair.searches.has(Kind::Triplet) || pair.searches.has(Kind::Pulse) {
            times.measure_rest(Stage::Triplets, |times| {
                self.segments(matrix, sites, proceed, times)
            })?;
        }
        Ok(())
    }

    fn segments(
        &mut self,
        matrix: &Matrix<V>,
        sites: &mut Sites,
        proceed: Proceed,
        times: &mut StageTimes,
    ) -> Result<()> {
        let (plan, pair) = (self.plan, self.plan.pairs[sites.pair]);
        let (length, runs) = (plan.length(pair), |kind| pair.searches.has(kind));
        let triplet_thresh = runs(Kind::Triplet).then_some(plan.report_floor[Kind::Triplet]);
        let mut pulses = runs(Kind::Pulse).then(|| {
            let new = || Pulses::new(length.folds(), length.segments().len);
            self.pulses[usize::from(pair.length)].get_or_insert_with(new)
        });
        let block_len = (BLOCK_BYTES / size_of::<V>()).next_multiple_of(length.spectra);
        if self.block.len() < block_len {
            self.block = vec![V::zero(); block_len];
        }
        let mut columns = matrix.columns(plan.first_bin).peekable();
        while columns.peek().is_some() {
            let block = self.block[..block_len].chunks_exact_mut(length.spectra).zip(&mut columns);
            let segments = Segment::cut(block, length.segments(), triplet_thresh, sites);
            if let Some(pulses) = &mut pulses {
                let screen = |segment| pulses.screen(segment, sites, proceed);
                times.measure(Stage::Pulses, || segments.iter().try_for_each(screen))?;
            }
        }
        pulses
            .map_or(Ok(()), |pulses| times.measure(Stage::Pulses, || pulses.finish(sites, proceed)))
    }
}
