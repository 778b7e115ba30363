//! Screening one spectrum of a run of rates from its coarse rates.
//!
//! ```text
//! zoom -> half bins -> spikes
//!             |-> parts -> ring -> lags -> the rates whose autocorrelations need a closer look
//!             '-> edges ------------'
//! ```
//!
//! [`crate::multibeam::screen::sharing`] derives the bounds.

mod edges;
mod lags;
mod parts;
mod spikes;

use super::super::{Limits, Proceed, Stage, StageTimes};
use super::powers::Summary;
use super::sites::PEAK_SLACK;
use super::zoom::{COARSE_REACH, HalfBins, Zoom};
use crate::compute::simd::Vector;
use crate::error::Result;
use crate::multibeam::screen::sharing::Shift;
use crate::multibeam::screen::sharing::coarse::Run;
use crate::multibeam::screen::sharing::lags::Allowance;
use crate::sah::signal::Kind;
use lags::Lags;
use spikes::Spikes;

/// What the coarse rates show of one rate. A score under its floor may be left at 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rough {
    /// The total is that of the nearest coarse rate.
    pub powers: Summary,
    /// The highest |y| plus its allowance.
    pub lag: f32,
    pub allowance: Allowance,
}

/// One spectrum of a run, and the floors that it is screened under.
#[derive(Clone, Copy)]
pub struct CoarseTask<'a> {
    pub run: &'a Run<'a>,
    pub spectrum: usize,
    pub mean: f32,
    /// A power, and a value of |y|.
    pub spike_floor: f32,
    pub lag_floor: f32,
}

impl<'a> CoarseTask<'a> {
    pub fn new(run: &'a Run, spectrum: usize, mean: f32, limits: &Limits) -> Self {
        let floor = |kind| PEAK_SLACK.least_score(limits.floor[kind]);
        Self {
            run,
            spectrum,
            mean,
            spike_floor: floor(Kind::Spike) * mean,
            lag_floor: floor(Kind::Autocorr).sqrt(),
        }
    }

    /// A rate's shift, counted from the frequency `origin`, and so from -L/2 to L/2.
    fn shift_from(&self, origin: i64, chirp: u64) -> f64 {
        let fft_len = self.run.length.fft_len;
        let bins = Shift::new(chirp, fft_len, self.spectrum).bins() - origin as f64;
        bins - (bins / fft_len as f64).round() * fft_len as f64
    }
}

pub struct CoarseScreen<V: Vector> {
    half_bins: Box<HalfBins<V>>,
    /// Made when it is first needed.
    lags: Option<Lags<V>>,
}

impl<V: Vector> CoarseScreen<V> {
    pub fn new() -> Self {
        Self { half_bins: HalfBins::new(), lags: None }
    }

    /// What the coarse rates show of each rate. If most have a lag that may matter, as beside a strong
    /// signal, it gives up, and the list ends early. `aim` points the zoom at a chirp.
    pub fn screen_coarsely(
        &mut self,
        task: CoarseTask,
        zoom: &mut Zoom<V>,
        aim: impl Fn(&mut Zoom<V>, u64),
        proceed: Proceed,
        times: &mut StageTimes,
    ) -> Result<Vec<Rough>> {
        let Self { half_bins, lags } = self;
        let run = task.run;
        let mut lags = run.has_lags().then(|| lags.get_or_insert_with(Lags::new));
        let mut roughs = vec![Rough::default(); run.pairs.len()];
        let mut scanned = 0;
        for coarse in 0..run.count {
            proceed()?;
            if coarse % (2 * COARSE_REACH + 1) == 0 {
                aim(zoom, run.chirp(coarse + COARSE_REACH));
            }
            let origin = half_bins.set_chirp(zoom, run.chirp(coarse));
            let mut spikes = Spikes::new(task, coarse, origin);
            if let Some(lags) = &mut lags {
                lags.begin(task, coarse, origin);
            }
            for strip in 0..zoom.strips() {
                half_bins.transform(zoom, strip);
                spikes.scan(half_bins);
                if let Some(lags) = &mut lags {
                    lags.take(half_bins, strip);
                }
            }
            spikes.report(&mut roughs[run.nearest(coarse)]);

            let Some(lags) = &mut lags else { continue };
            times.measure(Stage::Autocorrs, || {
                lags.finish(&spikes, &mut roughs[run.nearest(coarse)])
            });
            let intervals = run.completed_by(scanned..coarse + 1);
            if intervals.len() == lags::INTERVALS || coarse + 1 == run.count {
                times.measure(Stage::Autocorrs, || lags.scan(task, intervals.clone(), &mut roughs));
                scanned = coarse + 1;
                let rates = run.within(intervals);
                if 2 * roughs[rates.clone()].iter().filter(|rough| rough.lag > 0.0).count()
                    > rates.len()
                {
                    roughs.truncate(rates.end);
                    break;
                }
            }
        }
        Ok(roughs)
    }
}
