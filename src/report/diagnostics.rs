//! Each signal's own picture, and the cut-out of its unit around it.

use super::axis::Axis;
use super::html::Html;
use super::plot::{Marker, Plot, Point};
use super::source::Source;
use super::source::{rectangle, whole_band};
use super::waterfall::{self, offset_label};
use crate::math::Span;
use crate::math::line::Line;
use crate::multibeam::exact::Job;
use crate::recording::{Cut, Pooling};
use crate::sah::signal::{Detail, Signal};
use crate::sah::workunit::Header;

/// The bins or lags shown on each side of a peak.
const REACH: usize = 64;

/// Draws one signal: from the samples if the unit is at hand, else from what a result holds.
pub struct Diagnostics<'a> {
    signal: &'a Signal,
    header: &'a Header,
    source: Option<Source<'a>>,
}

impl<'a> Diagnostics<'a> {
    pub fn new(signal: &'a Signal, header: &'a Header, job: Option<&'a Job>) -> Self {
        Self { signal, header, source: job.and_then(|job| Source::new(job, signal)) }
    }

    /// The values that the search saw.
    pub fn figure(&self) -> Html {
        match self.signal.detail {
            Detail::Spike => self.spike(),
            Detail::Autocorr { delay_s } => self.autocorr(delay_s),
            Detail::Gaussian { sigma, max_power, ref profile, .. } => {
                self.gaussian(sigma, max_power, profile)
            }
            Detail::Pulse { period_s, snr, threshold, profile_len, ref profile } => {
                let refold = || self.source.as_ref()?.pulse_profile(profile_len);
                let profile = Some(profile.clone()).filter(|kept| !kept.is_empty()).or_else(refold);
                self.pulse(period_s, threshold / snr, profile)
            }
            Detail::Triplet { period_s } => self.triplet(period_s),
        }
    }

    /// The waterfall around the signal, with its drift taken out.
    pub fn cut_out(&self) -> Option<Html> {
        let (source, header) = (self.source.as_ref()?, self.header);
        let Signal { drift_hz_per_s, frequency_hz: center_hz, .. } = *self.signal;
        let spectrum_s = source.spectrum_s();
        let within = |reach_s: f64| Span::around(self.time_s(), reach_s);
        let line = Line { time_s: 0.0, frequency_hz: center_hz, drift_hz_per_s };
        let band = whole_band(header);
        let cut = Cut { line, bin_hz: spectrum_s.recip(), bins: 65, rows: 64, ..band };
        let cut = match self.signal.detail {
            Detail::Spike => Cut { times_s: within(24.0 * spectrum_s), ..cut },
            Detail::Autocorr { .. } => Cut {
                line: Line { drift_hz_per_s, ..band.line },
                times_s: within(0.5 * spectrum_s),
                ..Cut::whole(&rectangle(header), band.bins.min(128), 64)
            },
            Detail::Gaussian { .. } => cut,
            Detail::Pulse { .. } => {
                let (_, spectra) = source.pulse_segment();
                Cut { times_s: within(0.5 * spectra.len() as f64 * spectrum_s), ..cut }
            }
            Detail::Triplet { period_s } => {
                Cut { times_s: within(1.5 * period_s), pooling: Pooling::Peak, ..cut }
            }
        };
        let place = match self.signal.detail {
            Detail::Autocorr { .. } => "An autocorrelation is spread over the whole band.",
            _ => "0 Hz is the signal's frequency at the first sample.",
        };
        let caption = format!("With a drift of {drift_hz_per_s:+.4} Hz/s taken out. {place}");
        let picture = cut.of_samples(&rectangle(header), &[&source.job.samples]);
        Some(waterfall::plot(&picture, &offset_label(cut.line.frequency_hz)).figure(&caption))
    }

    fn spike(&self) -> Html {
        let Signal { fft_len, detection_frequency_hz, peak_power, .. } = *self.signal;
        let bin_hz = self.header.sample_rate_hz / fft_len as f64;
        let reach = REACH.min(fft_len / 2);
        let reach_hz = reach as f64 * bin_hz;
        let series = self.source.as_ref().map(|source| {
            let powers = source.spectrum();
            let power = |step| powers[(source.bin + fft_len + step - reach) % fft_len];
            evenly(-reach_hz, bin_hz, (0..=2 * reach).map(power))
        });
        let across = Axis::new(offset_label(detection_frequency_hz), -reach_hz, reach_hz);
        let threshold = self.header.settings.spike_thresh;
        self.peaks(
            across,
            series,
            &[[0.0, peak_power]],
            threshold,
            "The spectrum around the spike.",
        )
    }

    fn autocorr(&self, delay_s: f64) -> Html {
        let rate = self.header.sample_rate_hz;
        let lag = (delay_s * rate).round() as usize;
        let (first, last) = (lag.saturating_sub(REACH).max(1), lag.saturating_add(REACH));
        let lags = self.source.as_ref().and_then(|source| source.lags(lag));
        let series = lags.map(|lags| {
            evenly(first as f64 / rate, 1.0 / rate, lags.into_iter().take(last + 1).skip(first))
        });
        let across = Axis::new("Delay (s)", first as f64 / rate, last as f64 / rate);
        let (peak, threshold) = (self.signal.peak_power, self.header.settings.autocorr_thresh);
        let caption =
            "The lags around the peak. The delay is twice the true lag, as in the result.";
        self.peaks(across, series, &[[delay_s, peak]], threshold, caption)
    }

    fn gaussian(&self, sigma: f64, max_power: f64, profile: &[u8]) -> Html {
        let (signal, duration_s) = (self.signal, self.header.duration_s());
        let point_s = duration_s / self.header.settings.gauss_pot_length as f64;
        let powers = profile.iter().map(|&byte| f64::from(byte) * max_power / 255.0);
        // The fit uses sigma as the half width at half maximum.
        let fitted = |step: u32| {
            let time_s = duration_s * f64::from(step) / 400.0;
            let widths = (time_s - self.time_s()) / (sigma * point_s);
            [time_s, signal.mean_power + signal.peak_power * (-widths * widths).exp2()]
        };
        let up = power_axis([max_power, signal.mean_power + signal.peak_power]);
        Plot::new(Axis::new("Time (s)", 0.0, duration_s), up)
            .trace(signal.kind(), &evenly(0.5 * point_s, point_s, powers))
            .model(&Vec::from_iter((0..=400).map(fitted)))
            .figure("The power at this frequency, and the beam's shape fitted to it.")
    }

    /// A profile's bytes have no scale, but their mean is the segment's and their top is the peak.
    fn pulse(&self, period_s: f64, threshold_share: f64, profile: Option<Vec<u8>>) -> Html {
        let height = self.signal.peak_power;
        let series = profile.map(|profile| {
            let bytes = || profile.iter().copied().map(f64::from);
            let mean = bytes().sum::<f64>() / profile.len() as f64;
            let scale = height / (bytes().fold(0.0, f64::max) - mean);
            let point_s = period_s / profile.len() as f64;
            evenly(0.5 * point_s, point_s, bytes().map(|byte| 1.0 + (byte - mean) * scale))
        });
        let top = series.iter().flatten().copied().max_by(|a, b| a[1].total_cmp(&b[1]));
        let peak = top.unwrap_or([0.5 * period_s, 1.0 + height]);
        let across = Axis::new("Time within the period (s)", 0.0, period_s);
        let threshold = 1.0 + height * threshold_share;
        self.peaks(
            across,
            series,
            &[peak],
            threshold,
            "The fold at the pulse's period. A pulse's power counts from the mean.",
        )
    }

    fn triplet(&self, period_s: f64) -> Html {
        let measure = |source: &Source| {
            let (spectra, powers, bursts) = source.triplet(period_s)?;
            let step_s = source.spectrum_s();
            let series = evenly((spectra.start as f64 + 0.5) * step_s, step_s, powers);
            let room = (bursts[2] - bursts[0]) / 2;
            let shown = bursts[0].saturating_sub(room)..series.len().min(bursts[2] + room + 1);
            Some((series[shown].to_vec(), bursts.map(|burst| series[burst])))
        };
        let (series, bursts) = self.source.as_ref().and_then(measure).unzip();
        let stated =
            [-1.0, 0.0, 1.0].map(|n| [self.time_s() + n * period_s, self.signal.peak_power]);
        let [from, to] = [-2.0, 2.0].map(|n| self.time_s() + n * period_s);
        let across = Axis::new("Time (s)", from.max(0.0), to.min(self.header.duration_s()));
        let threshold = self.header.settings.triplet_thresh;
        let caption = "The power at this frequency, with the three bursts.";
        self.peaks(across, series, &bursts.unwrap_or(stated), threshold, caption)
    }

    /// A series with its peaks and threshold. With no series, each peak stands on a stem.
    fn peaks(
        &self,
        across: Axis,
        series: Option<Vec<Point>>,
        peaks: &[Point],
        threshold: f64,
        caption: &str,
    ) -> Html {
        let kind = self.signal.kind();
        let heights = series.iter().flatten().chain(peaks).map(|&[_, power]| power);
        let plot = Plot::new(across, power_axis(heights.chain([threshold])));
        let stem = |plot: Plot, &[x, power]: &Point| plot.trace(kind, &[[x, 0.0], [x, power]]);
        let (plot, caption) = match &series {
            Some(series) => (plot.trace(kind, series), caption),
            None => (
                peaks.iter().fold(plot, stem),
                "The result holds only the highest power. The true values around it need the work unit.",
            ),
        };
        let markers = peaks.iter().map(|&peak| Marker::new(peak, kind));
        plot.level(threshold, "threshold").markers(markers).figure(caption)
    }

    fn time_s(&self) -> f64 {
        self.header.seconds_to(self.signal.time_jd)
    }
}

fn power_axis(powers: impl IntoIterator<Item = f64>) -> Axis {
    Axis::up_to("Power (× mean)", powers)
}

/// Values at even steps along the x axis.
fn evenly(first: f64, step: f64, values: impl IntoIterator<Item: Into<f64>>) -> Vec<Point> {
    let point = |(value, index): (f64, u32)| [first + f64::from(index) * step, value];
    values.into_iter().map(Into::into).zip(0..).map(point).collect()
}
