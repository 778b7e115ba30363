//! The series of one unbroken recording, with what has been found so far taken out.

use rayon::prelude::*;

use super::archive::Archive;
use super::train::Train;
use crate::compute::simd::Tier;
use crate::dispersed::band::lag;
use crate::dispersed::periods::{FoldOctave, Subband};
use crate::dispersed::plan::Plan;
use crate::dispersed::settings::Settings;
use crate::error::{ErrorKind, Result};
use crate::math::round_half_up;
use crate::rfi::excision::bursts::{self, Burst};
use crate::rfi::excision::series::{Spread, add_shifted};
use crate::rfi::level::{Level, STEPS_IN_BASELINE};

/// The boxcars from which the red noise of a series is measured, to 1.3%.
const MEASURED: usize = 8192;
/// The sums that stay in the first-level cache while every sub-band is added to them.
const CACHED_BINS: usize = 4096;

/// One unbroken recording.
pub struct Stretch<'a> {
    pub plan: &'a Plan,
    pub samples: u64,
    pub archive: &'a Archive,
    pub tier: Tier,
}

/// The sub-band series of one group of trials.
#[derive(Clone)]
pub struct Subbands<'a> {
    pub octave: &'a FoldOctave,
    pub layout: &'a [Subband],
    /// The DM at which they are dedispersed.
    pub dm: f64,
    /// The time by which they all lag the top of the band.
    late_s: f64,
    /// The variance and the bins of each sub-band.
    pub all: Vec<(f32, Vec<f32>)>,
    pub tier: Tier,
}

impl<'a> Stretch<'a> {
    pub fn length_s(&self) -> f64 {
        self.samples as f64 * self.plan.band.sample_s
    }

    /// One group of one octave, without some trains.
    pub fn load(&self, place: [usize; 2], trains: &[Train]) -> Result<Subbands<'a>> {
        let Plan { band, settings, folds, .. } = self.plan;
        let octave = &folds.octaves[place[0]];
        let dm = octave.groups[place[1]].dm;
        let all = self.archive.load(folds, place, self.samples).map_err(|cause| {
            ErrorKind::Read.because(format_args!("cannot read back the series to fold: {cause}"))
        })?;
        // Method 1 kept a filterbank's series on the clock of the middle of its highest channel.
        let is_late = settings.subbands == 1 && !band.is_coherent();
        let late_s = if is_late { dm * lag(band.centres_hz[0], band.top_hz()) } else { 0.0 };
        let mut subbands =
            Subbands { octave, layout: &folds.subbands, dm, late_s, all, tier: self.tier };

        // The piece's baseline spares the longest period. Short periods bear a shorter one, which takes more red noise.
        let window_s = Settings::baseline_for(bursts::WIDEST_CLIPPED as f64 * octave.bin_s);
        let delays_s =
            Vec::from_iter(trains.iter().map(|train| subbands.delays_s(train.ephemeris.dm)));
        subbands.all.par_iter_mut().enumerate().for_each(|(number, (_, series))| {
            if 2.0 * window_s < settings.baseline_s {
                subtract_baseline(series, (window_s / octave.bin_s) as usize);
            }
            for (train, delays_s) in trains.iter().zip(&delays_s) {
                let smear_s = (train.ephemeris.dm - dm).abs() * folds.subbands[number].sweep_s;
                train.remove(series, octave.bin_s, delays_s[number], smear_s);
            }
        });
        Ok(subbands)
    }
}

fn subtract_baseline(series: &mut [f32], window: usize) {
    let step = (window / STEPS_IN_BASELINE).max(1);
    let mean = |bins: &[f32]| {
        let live = bins.iter().filter(|&&bin| bin != 0.0).count();
        (2 * live > step).then(|| bins.iter().sum::<f32>() / live as f32)
    };
    if let Some(level) = Level::new(&Vec::from_iter(series.chunks(step).map(mean)), step) {
        let live = series.iter_mut().enumerate().filter(|(_, bin)| **bin != 0.0);
        live.for_each(|(place, bin)| *bin -= level.at(place));
    }
}

impl Subbands<'_> {
    /// The bins in each.
    pub fn len(&self) -> usize {
        self.all[0].1.len()
    }

    /// The time by which a signal of some DM lags the top of the band in each series.
    pub fn delays_s(&self, dm: f64) -> Vec<f64> {
        self.layout.iter().map(|subband| (dm - self.dm) * subband.delay_s + self.late_s).collect()
    }

    fn shifts(&self, dm: f64) -> impl Iterator<Item = i64> + use<> {
        let bin_s = self.octave.bin_s;
        self.delays_s(dm).into_iter().map(move |delay_s| round_half_up(delay_s / bin_s) as i64)
    }

    /// The series of the whole band at a DM, with its bursts.
    pub fn dedisperse(&self, dm: f64) -> (Vec<f32>, Vec<Burst>) {
        let mut sums = vec![0.0; self.len()];
        let shifts = Vec::from_iter(self.shifts(dm));
        for (first, sums) in (0..).step_by(CACHED_BINS).zip(sums.chunks_mut(CACHED_BINS)) {
            for ((_, series), shift) in self.all.iter().zip(&shifts) {
                add_shifted(sums, series, first + shift, 1.0, self.tier);
            }
        }
        let bursts = bursts::find(&sums, bursts::WIDEST_CLIPPED, self.tier);
        (sums, bursts)
    }

    /// Multiplies a burst of the series at some DM by a gain, in each sub-band.
    pub fn scale(&mut self, dm: f64, burst: &Burst, gain: f32) {
        let shifts = self.shifts(dm);
        for ((_, series), shift) in self.all.iter_mut().zip(shifts) {
            let [start, end] = [burst.extent.start, burst.extent.end]
                .map(|bin| (bin as i64 + shift).clamp(0, series.len() as i64) as usize);
            series[start..end].iter_mut().for_each(|bin| *bin *= gain);
        }
    }
}

/// How many times wider than in white noise the boxcars of one width spread in a series, and at least 1.
pub fn red_noise(series: &[f32], width: usize) -> f64 {
    Spread::measure(series, width, MEASURED).red_noise.into()
}
