//! Placing a detection in time, in frequency and on the sky.
//!
//! Validation compares these fields to their last printed digit, so the order of operations is
//! the stock app's.

use super::{Finding, Job, Site};
use crate::sah::signal::{Detail, Signal};
use crate::sah::workunit::Pointing;
use crate::units::SECONDS_PER_DAY;

/// What a search measured at a site.
pub(super) struct Measurement {
    pub score: f32,
    pub reportable: bool,
    pub offset_s: f64,
    pub frequency_hz: f64,
    pub peak_power: f32,
    pub mean_power: f32,
    pub detail: Detail,
}

impl Job {
    /// The time that a number of spectra span, or the offset of a fractional spectrum index.
    pub fn seconds(&self, site: Site, spectra: f64) -> f64 {
        spectra * self.plan.length(self.pair(site)).fft_len as f64 / self.setup.sample_rate_hz
    }

    /// The frequency of a bin at the unit's first sample.
    pub fn bin_hz(&self, site: Site, bin: usize) -> f64 {
        let frame = &self.setup.frame;
        let fft_len = self.plan.length(self.pair(site)).fft_len;
        let wraps = bin >= fft_len - fft_len / (2 * frame.ifft_len);
        let signed_bin = bin as f64 - if wraps { fft_len as f64 } else { 0.0 };
        frame.base_hz + self.setup.sample_rate_hz * signed_bin / fft_len as f64
    }

    pub(super) fn locate(&self, site: Site, measured: Measurement) -> Finding {
        let Measurement { score, reportable, offset_s, frequency_hz, .. } = measured;
        let drift_hz_per_s = self.plan.drift_hz_per_s(self.pair(site));
        let time_jd = self.setup.frame.start_jd + offset_s / SECONDS_PER_DAY;
        let Pointing { ra_hours, dec_degrees, .. } = pointing_at(&self.setup.frame.track, time_jd);
        let signal = Signal {
            peak_power: f64::from(measured.peak_power),
            mean_power: f64::from(measured.mean_power),
            time_jd,
            ra_hours,
            dec_degrees,
            frequency_hz,
            detection_frequency_hz: self.wrap_into_band(frequency_hz + drift_hz_per_s * offset_s),
            fft_len: self.plan.length(self.pair(site)).fft_len,
            drift_hz_per_s,
            detail: measured.detail,
        };
        Finding { site, score, reportable, offset_s, signal }
    }

    fn wrap_into_band(&self, hz: f64) -> f64 {
        let (lowest, width) = (self.setup.lowest_hz(), self.setup.sample_rate_hz);
        let bands_below = ((lowest - hz) / width).ceil().max(0.0);
        let bands_above = ((hz - (lowest + width)) / width).ceil().max(0.0);
        hz + (bands_below - bands_above) * width
    }
}

/// Interpolates along the track, and extrapolates beyond its ends. No track gives zeros.
fn pointing_at(track: &[Pointing], time_jd: f64) -> Pointing {
    if track.is_empty() {
        return Pointing { time_jd, ra_hours: 0.0, dec_degrees: 0.0 };
    }
    let next =
        track.partition_point(|pointing| pointing.time_jd < time_jd).clamp(1, track.len() - 1);
    let (a, b) = (track[next - 1], track[next]);
    if a.time_jd == b.time_jd {
        return Pointing { time_jd, ..a };
    }
    let between =
        |from: f64, to: f64| (to - from) / (b.time_jd - a.time_jd) * (time_jd - a.time_jd) + from;
    let next_ra = match b.ra_hours - a.ra_hours {
        gap if gap > 12.0 => b.ra_hours - 24.0,
        gap if gap < -12.0 => b.ra_hours + 24.0,
        _ => b.ra_hours,
    };
    let ra_hours = match between(a.ra_hours, next_ra) {
        ra if ra < 0.0 => ra + 24.0,
        ra if ra > 24.0 => ra - 24.0,
        ra => ra,
    };
    Pointing { time_jd, ra_hours, dec_degrees: between(a.dec_degrees, b.dec_degrees) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_through_midnight_takes_the_short_way() {
        let at = |time_jd, ra_hours| Pointing { time_jd, ra_hours, dec_degrees: time_jd };
        let track = [at(0.0, 23.5), at(1.0, 0.5)];
        assert_eq!(pointing_at(&track, 0.25), at(0.25, 23.75));
        assert_eq!(pointing_at(&track, 2.0), at(2.0, 1.5));
    }
}
