//! A sighting of a signal, placed on the recording's own axes of time and sky frequency.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::math::Span;
use crate::math::line::{Line, Point};
use crate::math::wrap;
use crate::multibeam::chance;
use crate::multibeam::exact::{Finding, Job};
use crate::recording::{Layout, Unit};
use crate::rfi::Ridge;
use crate::sah::signal::{Detail, Kind};

/// A bright tone is reported in this many pieces a unit, so that its track may curve.
const RIDGE_PIECES: usize = 8;
/// A Hann window widens a bin's noise by this.
const HANN_WIDTH: f64 = 1.5;

/// One finding, or a piece of a notched tone, with what has been merged into it. Search folders
/// hold these, so a change needs a new format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    pub unit: Unit,
    pub kind: Kind,
    /// Whether the signal was taken out of the samples before the searches.
    pub notched: bool,
    /// The middle of the time that was examined, from the recording's first sample.
    pub time_s: f64,
    /// The length of that time.
    pub span_s: f64,
    /// On the sky, at `time_s`.
    pub frequency_hz: f64,
    pub drift_hz_per_s: f64,
    pub fft_len: usize,
    pub bin_hz: f64,
    /// The signal's peak over the noise in one bin.
    pub power: f64,
    /// The logarithm of how much rarer than its threshold it is in noise.
    pub rarity: f64,
    pub period_s: Option<f64>,
    pub delay_s: Option<f64>,
    /// How far from a spike the nearest of a like height lies, in the same spectrum.
    pub peer_gap_hz: Option<f64>,
    pub merged: Merged,
}

/// The detections that one stands for, itself included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub detections: usize,
    pub kinds: BTreeSet<Kind>,
    pub polarisations: BTreeSet<usize>,
}

impl Merged {
    fn one(kind: Kind, polarisation: usize) -> Self {
        Self { detections: 1, kinds: [kind].into(), polarisations: [polarisation].into() }
    }

    pub fn add(&mut self, other: &Self) {
        self.detections += other.detections;
        self.kinds.extend(&other.kinds);
        self.polarisations.extend(&other.polarisations);
    }
}

impl Detection {
    /// The findings of one site.
    pub fn of_site(findings: &[Finding], job: &Job, layout: &Layout, unit: Unit) -> Vec<Self> {
        let all = Vec::from_iter(findings.iter().map(|f| Self::of_finding(f, job, layout, unit)));
        let with_peer = |one: &Self| {
            let peers = all.iter().filter(|other| other.power >= 0.25 * one.power);
            let gaps_hz = peers.map(|other| (other.frequency_hz - one.frequency_hz).abs());
            let peer_gap_hz = gaps_hz.filter(|&hz| hz > 2.5 * one.bin_hz).reduce(f64::min);
            Self { peer_gap_hz, ..one.clone() }
        };
        all.iter().map(with_peer).collect()
    }

    fn of_finding(finding: &Finding, job: &Job, layout: &Layout, unit: Unit) -> Self {
        let Finding { site, offset_s, signal, .. } = finding;
        let (kind, pair) = (site.kind, job.pair(*site));
        let length = job.plan.length(pair);
        let noise = job.energies[usize::from(pair.length)] / length.spectra as f64;
        let spectrum_s = job.seconds(*site, 1.0);
        // Pulses and triplets are measured against a mean that they have raised themselves.
        let (peak, mean) = (signal.peak_power, signal.mean_power);
        let (power, span_s, period_s, delay_s) = match signal.detail {
            Detail::Spike => (peak, spectrum_s, None, None),
            Detail::Autocorr { delay_s } => (peak, spectrum_s, None, Some(delay_s)),
            Detail::Gaussian { .. } => (peak / mean, layout.crossing_s(), None, None),
            Detail::Pulse { period_s, .. } => {
                let span_s = length.segments().len as f64 * spectrum_s;
                (peak * mean / noise, span_s, Some(period_s), None)
            }
            Detail::Triplet { period_s } => {
                (peak * mean / noise, 2.0 * period_s + spectrum_s, Some(period_s), None)
            }
        };
        let offset_hz = signal.detection_frequency_hz;
        let mut detection = Self {
            unit,
            kind,
            notched: false,
            time_s: layout.times_s(unit).low + offset_s,
            span_s,
            frequency_hz: layout.base_hz(unit)
                + if kind == Kind::Autocorr { 0.0 } else { offset_hz },
            drift_hz_per_s: signal.drift_hz_per_s,
            fft_len: signal.fft_len,
            bin_hz: spectrum_s.recip(),
            power,
            rarity: chance::excess(signal, &job.setup.settings),
            period_s,
            delay_s,
            peer_gap_hz: None,
            merged: Merged::one(kind, layout.stream(unit).polarisation),
        };
        // A short burst is as strong at any drift rate, and the one that found it means nothing.
        if detection.drift_error_hz_per_s() > signal.drift_hz_per_s.abs().max(1.0) {
            detection.drift_hz_per_s = 0.0;
        }
        detection
    }

    /// Spikes along a notched tone, with the power that the longest transform would have seen.
    pub fn of_ridge(ridge: &Ridge, job: &Job, layout: &Layout, unit: Unit) -> Vec<Self> {
        let (header, fft_len) = (&job.setup, job.setup.settings.autocorr_fftlen);
        let bin_hz = header.sample_rate_hz / ridge.frame_len as f64;
        let frame_s = 0.5 / bin_hz;
        let per_piece = (header.duration_s() / frame_s) as usize / RIDGE_PIECES;
        let pieces = (ridge.peaks.len() / per_piece.max(8)).max(1);
        let piece = |index: usize| {
            let [from, to] = [index, index + 1].map(|index| index * ridge.peaks.len() / pieces);
            let peaks = &ridge.peaks[from..to];
            let time_s = |frame: f64| layout.times_s(unit).low + frame * frame_s;
            let line = Line::through(peaks.array_windows().map(|&[peak, next]| {
                let (bin, by_phase) = peak.bin_towards(next);
                let time_s = time_s(0.5 * (peak.frame + next.frame) as f64);
                let weight = if by_phase { 1.0 } else { 0.05 };
                Point { time_s, frequency_hz: bin * bin_hz, weight, drift: None }
            }));
            let mean =
                peaks.iter().map(|peak| f64::from(peak.power)).sum::<f64>() / peaks.len() as f64;
            let power = (mean - 1.0) * HANN_WIDTH * fft_len as f64 / ridge.frame_len as f64;
            Self {
                unit,
                kind: Kind::Spike,
                notched: true,
                time_s: line.time_s,
                span_s: peaks.len() as f64 * frame_s,
                frequency_hz: layout.base_hz(unit) + wrap(line.frequency_hz, header.sample_rate_hz),
                drift_hz_per_s: line.drift_hz_per_s,
                fft_len,
                bin_hz,
                power,
                rarity: (power - header.settings.spike_thresh).max(0.0),
                period_s: None,
                delay_s: None,
                peer_gap_hz: None,
                merged: Merged::one(Kind::Spike, layout.stream(unit).polarisation),
            }
        };
        (0..pieces).map(piece).collect()
    }

    pub fn line(&self) -> Line {
        let Self { time_s, frequency_hz, drift_hz_per_s, .. } = *self;
        Line { time_s, frequency_hz, drift_hz_per_s }
    }

    pub fn times_s(&self) -> Span {
        Span::around(self.time_s, 0.5 * self.span_s)
    }

    /// The frequencies that it passes through.
    pub fn frequencies_hz(&self) -> Span {
        let sweep_hz = self.drift_hz_per_s.abs() * self.span_s;
        Span::around(self.frequency_hz, 0.5 * (self.bin_hz + sweep_hz))
    }

    /// The change of drift rate that moves it by a bin.
    pub fn drift_error_hz_per_s(&self) -> f64 {
        self.bin_hz / self.span_s
    }
}
