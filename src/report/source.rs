//! Finding a result's signal again in its unit.
//!
//! A result gives times only to 1e-7 day, which is ten spectra of the shortest transform. So the
//! time narrows the choice, and the powers settle it.

use std::ops::Range;

use crate::math;
use crate::math::Span;
use crate::multibeam::exact::{Job, Site, autocorr, triplet};
use crate::multibeam::plan::{Length, Pair};
use crate::recording::{Cut, Rectangle};
use crate::sah::signal::{Detail, Kind, Signal};
use crate::sah::workunit::Header;

const TIME_ROUNDING_S: f64 = 0.005;
use crate::units::SECONDS_PER_DAY;

/// Where in a unit's plan a signal lies.
pub struct Source<'a> {
    pub job: &'a Job,
    signal: &'a Signal,
    pair_index: usize,
    pair: Pair,
    length: &'a Length,
    /// The signal's bin, in FFT order.
    pub bin: usize,
    /// The signal's time, in spectra from the first sample.
    time: f64,
}

impl<'a> Source<'a> {
    /// `None` if the unit's plan has no such search.
    pub fn new(job: &'a Job, signal: &'a Signal) -> Option<Self> {
        let (setup, plan) = (&job.setup, &job.plan);
        let steps = (signal.drift_hz_per_s / plan.step_hz_per_s).round() as i32;
        let (pair_index, &pair) = plan.pairs.iter().enumerate().find(|&(_, &pair)| {
            pair.steps == steps && plan.length(pair).fft_len == signal.fft_len
        })?;
        let (length, bin_hz) = (plan.length(pair), setup.sample_rate_hz / signal.fft_len as f64);
        let signed_bin = ((signal.frequency_hz - setup.frame.base_hz) / bin_hz).round() as i64;
        let bin = signed_bin.rem_euclid(signal.fft_len as i64) as usize;
        let time = (signal.time_jd - setup.frame.start_jd) * SECONDS_PER_DAY * bin_hz;
        (pair.searches.has(signal.kind()) && (0.0..=length.spectra as f64).contains(&time))
            .then_some(Self { job, signal, pair_index, pair, length, bin, time })
    }

    /// The time of one spectrum.
    pub fn spectrum_s(&self) -> f64 {
        self.length.fft_len as f64 / self.job.setup.sample_rate_hz
    }

    /// The powers of a spike's spectrum, over their mean.
    pub fn spectrum(&self) -> Vec<f32> {
        self.likeliest(self.bin, |powers| powers)
    }

    /// The powers at each lag of an autocorrelation, over their mean, if its delay is among them.
    pub fn lags(&self, lag: usize) -> Option<Vec<f32>> {
        let lags = |powers: Vec<f32>| autocorr::lag_powers(&powers);
        (lag < self.length.fft_len / 2).then(|| self.likeliest(lag, lags))
    }

    /// Of the spectra that the time may mean, the values of the one that peaks as the signal does.
    fn likeliest(&self, index: usize, values: impl Fn(Vec<f32>) -> Vec<f32>) -> Vec<f32> {
        let slack = (TIME_ROUNDING_S / self.spectrum_s()).min(64.0);
        let [first, last] = [-slack, slack]
            .map(|slack| ((self.time + slack) as usize).min(self.length.spectra - 1));
        let normalised = |spectrum| {
            let values = values(self.job.spectrum(self.pair, spectrum));
            let mean = math::sum(&values) / self.length.fft_len as f32;
            values.iter().map(|value| value / mean).collect::<Vec<_>>()
        };
        let miss = |values: &Vec<f32>| f64::from(values[index]) - self.signal.peak_power;
        nearest((first..=last).map(normalised), miss).expect("the range is not empty")
    }

    /// The spectra of the segment whose middle a pulse's time is.
    pub fn pulse_segment(&self) -> (usize, Range<usize>) {
        let miss = |(_, spectra): &(_, Range<usize>)| {
            spectra.start.midpoint(spectra.end) as f64 - self.time
        };
        nearest(self.segments(), miss).expect("there is at least one segment")
    }

    /// A pulse's profile, folded afresh.
    pub fn pulse_profile(&self, len: usize) -> Option<Vec<u8>> {
        let site = Site::new(self.pair_index, Kind::Pulse, self.bin, self.pulse_segment().0);
        let found = self.job.search(site, &mut 0.0).into_iter().map(|finding| finding.signal);
        match nearest(found, |found| found.peak_power - self.signal.peak_power)?.detail {
            Detail::Pulse { profile, .. } if profile.len() == len => Some(profile),
            _ => None,
        }
    }

    /// The segment that holds a triplet, its powers over their mean, and the bursts' places in it.
    pub fn triplet(&self, period_s: f64) -> Option<(Range<usize>, Vec<f32>, [usize; 3])> {
        let around = self.segments().filter(|(_, spectra)| spectra.contains(&(self.time as usize)));
        let series = around.map(|(_, at)| (at.clone(), self.job.series(self.pair, self.bin, at)));
        let (spectra, powers) =
            nearest(series, |(_, powers)| f64::from(math::mean(powers)) - self.signal.mean_power)?;
        let mean = math::mean(&powers);
        let powers: Vec<_> = powers.iter().map(|power| power / mean).collect();

        // Another app's rounding may have let in a burst that ours leaves just short.
        let level = self.job.setup.settings.triplet_thresh as f32;
        let candidates = triplet::triplets(&powers, 0.999 * level, 1.001 * level).take(1 << 16);
        let (middle, period) =
            (self.time - 0.5 - spectra.start as f64, period_s / self.spectrum_s());
        let miss = |found: &triplet::Triplet| {
            (found.first as f64 - (middle - period)).hypot(found.last as f64 - (middle + period))
        };
        let triplet::Triplet { first, last, .. } = nearest(candidates, miss)?;
        let [below, above] = [(first + last) / 2, (first + last).div_ceil(2)];
        let between = if powers[above] > powers[below] { above } else { below };
        Some((spectra, powers, [first, between, last]))
    }

    fn segments(&self) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let segments = self.length.segments();
        (0..segments.count).map(move |segment| (segment, segments.spectra(segment)))
    }
}

fn nearest<T>(items: impl Iterator<Item = T>, miss: impl Fn(&T) -> f64) -> Option<T> {
    items.min_by(|a, b| miss(a).abs().total_cmp(&miss(b).abs()))
}

/// Where a unit's samples lie. Its bin 0 is at its base, and times count from its first sample.
pub fn rectangle(header: &Header) -> Rectangle {
    let lowest_hz = header.lowest_hz();
    Rectangle {
        times_s: Span { low: 0.0, high: header.duration_s() },
        middle_hz: header.base_hz,
        width_hz: header.sample_rate_hz,
        own_hz: Span { low: lowest_hz, high: lowest_hz + header.sample_rate_hz },
    }
}

/// All of a unit, with no drift taken out.
pub fn whole_band(header: &Header) -> Cut {
    let rectangle = rectangle(header);
    let bins = 1 << (header.sample_count / 16).clamp(2, 1024).ilog2();
    Cut::whole(&Rectangle { middle_hz: rectangle.own_hz.middle(), ..rectangle }, bins, 128)
}
