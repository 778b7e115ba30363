//! MultiBeam's findings, and the tones that were notched out before it, as detections.

use super::period;
use crate::math::line::{Line, Point};
use crate::math::wrap;
use crate::multibeam::chance;
use crate::multibeam::exact::{Finding, Job};
use crate::multibeam::scene::Scene;
use crate::narrowband::detection::{Detection, Merged, SignalKind};
use crate::recording::Rectangle;
use crate::rfi::Ridge;
use crate::sah::signal::{Detail, Kind};
use crate::survey::PieceIndex;

/// A bright tone is reported in this many parts a unit, so that its track may curve.
const RIDGE_PARTS: usize = 8;
/// A Hann window widens a bin's noise by this.
const HANN_WIDTH: f64 = 1.5;

/// One polarisation of a piece.
pub struct Unit {
    pub rectangle: Rectangle,
    pub polarisation: usize,
    pub scene: Scene,
}

impl Unit {
    /// The findings of one site.
    pub fn at_site(&self, findings: &[Finding], job: &Job) -> Vec<Detection> {
        let all = Vec::from_iter(findings.iter().map(|finding| self.of_finding(finding, job)));
        let with_peer = |one: &Detection| {
            let peers = all.iter().filter(|other| other.power >= 0.25 * one.power);
            let gaps_hz = peers.map(|other| (other.frequency_hz - one.frequency_hz).abs());
            let peer_gap_hz = gaps_hz.filter(|&hz| hz > 2.5 * one.bin_hz).reduce(f64::min);
            Detection { peer_gap_hz, ..one.clone() }
        };
        all.iter().map(with_peer).collect()
    }

    fn of_finding(&self, finding: &Finding, job: &Job) -> Detection {
        let Finding { site, offset_s, signal, .. } = finding;
        let pair = job.pair(*site);
        let length = job.plan.length(pair);
        let noise = job.energies[usize::from(pair.length)] / length.spectra as f64;
        let spectrum_s = job.seconds(*site, 1.0);
        // Pulses and triplets are measured against a mean that they have raised themselves.
        let (peak, mean) = (signal.peak_power, signal.mean_power);
        let (power, span_s) = match signal.detail {
            Detail::Spike | Detail::Autocorr { .. } => (peak, spectrum_s),
            Detail::Gaussian { .. } => {
                (peak / mean, self.scene.beam_crossing_s.unwrap_or(spectrum_s))
            }
            Detail::Pulse { .. } => {
                (peak * mean / noise, length.segments().len as f64 * spectrum_s)
            }
            Detail::Triplet { period_s } => (peak * mean / noise, 2.0 * period_s + spectrum_s),
        };
        let line = Line {
            time_s: self.rectangle.times_s.low + offset_s,
            frequency_hz: if site.kind == Kind::Autocorr {
                0.0
            } else {
                signal.detection_frequency_hz
            },
            drift_hz_per_s: signal.drift_hz_per_s,
        };
        let mut detection = Detection {
            fft_len: signal.fft_len,
            power,
            excess: chance::excess(signal, &job.setup.settings),
            ..self.detection(site.kind.into(), line, span_s, spectrum_s.recip())
        };
        match signal.detail {
            Detail::Autocorr { delay_s } => detection.delay_s = Some(delay_s),
            Detail::Pulse { period_s, .. } | Detail::Triplet { period_s } => {
                // The spectra that it was found in, with one to spare at each end.
                let [first, end] = [-0.5, 0.5].map(|side| (offset_s + side * span_s) / spectrum_s);
                let spectra = (first - 1.0) as usize..length.spectra.min((end + 1.0) as usize);
                let powers = job.series(pair, site.index as usize, spectra);
                detection.period_s =
                    Some(period::shortest(&powers, period_s / spectrum_s) * spectrum_s);
            }
            _ => {}
        }
        // A short burst is as strong at any drift rate, and the one that found it means nothing.
        if detection.drift_error_hz_per_s() > signal.drift_hz_per_s.abs().max(1.0) {
            detection.drift_hz_per_s = 0.0;
        }
        detection
    }

    /// Spikes along a notched tone, with the power that the longest transform would have seen.
    pub fn along_ridge(&self, ridge: &Ridge, job: &Job) -> Vec<Detection> {
        let Rectangle { times_s, width_hz, .. } = self.rectangle;
        let settings = &job.setup.settings;
        let bin_hz = width_hz / ridge.frame_len as f64;
        let frame_s = 0.5 / bin_hz;
        let per_part = (times_s.width() / frame_s) as usize / RIDGE_PARTS;
        let parts = (ridge.peaks.len() / per_part.max(8)).max(1);
        let part = |index: usize| {
            let [from, to] = [index, index + 1].map(|index| index * ridge.peaks.len() / parts);
            let peaks = &ridge.peaks[from..to];
            let mut line = Line::through(peaks.array_windows().map(|&[peak, next]| {
                let (bin, by_phase) = peak.bin_towards(next);
                let time_s = times_s.low + 0.5 * (peak.frame + next.frame) as f64 * frame_s;
                let weight = if by_phase { 1.0 } else { 0.05 };
                Point { time_s, frequency_hz: bin * bin_hz, weight, drift: None }
            }));
            line.frequency_hz = wrap(line.frequency_hz, width_hz);
            let count = peaks.len() as f64;
            let mean = peaks.iter().map(|peak| f64::from(peak.power)).sum::<f64>() / count;
            let fft_len = settings.autocorr_fftlen;
            let power = (mean - 1.0) * HANN_WIDTH * fft_len as f64 / ridge.frame_len as f64;
            Detection {
                notched: true,
                fft_len,
                power,
                excess: (power - settings.spike_thresh).max(0.0),
                ..self.detection(SignalKind::Spike, line, count * frame_s, bin_hz)
            }
        };
        (0..parts).map(part).collect()
    }

    /// One with no power yet. The line's frequency is an offset from the middle of the band.
    fn detection(&self, kind: SignalKind, line: Line, span_s: f64, bin_hz: f64) -> Detection {
        Detection {
            piece: PieceIndex::default(),
            kind,
            notched: false,
            time_s: line.time_s,
            span_s,
            frequency_hz: self.rectangle.middle_hz + line.frequency_hz,
            drift_hz_per_s: line.drift_hz_per_s,
            fft_len: 0,
            bin_hz,
            power: 0.0,
            excess: 0.0,
            period_s: None,
            delay_s: None,
            peer_gap_hz: None,
            track: None,
            cutout: None,
            merged: Merged::one(kind, &[self.polarisation]),
        }
    }
}
