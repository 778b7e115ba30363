//! All that the searches are told about their samples, whether by a work unit or by a scene.

use crate::sah::workunit::{Header, Pointing, Settings};

/// The samples' size and rate, the beam's motion, and what to search for.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    /// The number of complex samples.
    pub sample_count: usize,
    /// Complex samples a second, which is also the band's width.
    pub sample_rate_hz: f64,
    /// The length of the beam's path over the sky. This, the beam's width and the settings' slews
    /// share a unit of angle, and only their ratios matter.
    pub angle_range: f64,
    /// The beam's half-power width in this band.
    pub beam_width: f64,
    /// The thresholds and sizes of the searches.
    pub settings: Settings,
    /// The habits of the stock app that are copied.
    pub quirks: Quirks,
    /// What the signals' frequencies, times and positions are counted from.
    pub frame: Frame,
}

/// Habits of the stock app that a result must copy to be validated, and that otherwise only lose
/// or misplace signals. `docs/symbols.md` describes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quirks {
    /// Bin 0 is left out of every search but the autocorrelation's.
    pub skips_bin_0: bool,
    /// The search ends at `max_signals`, so a segment gives its first triplets, not its best.
    pub stops_when_full: bool,
    /// The first Gaussian fit of a run sets a gate, and a series must then pass one quick trial.
    pub gates_gaussians: bool,
    /// An autocorrelation's delay is reported as twice what it is.
    pub doubles_delays: bool,
    /// The drift rate is rounded to f32 for de-chirping, and nowhere else.
    pub rounds_drift: bool,
    /// Samples past the last whole chunk of the smoothing are left as they are.
    pub leaves_tail_raw: bool,
}

impl Quirks {
    /// Those of a work unit.
    pub const STOCK: Self = Self::all(true);
    /// Those of a recording.
    pub const NONE: Self = Self::all(false);

    const fn all(on: bool) -> Self {
        Self {
            skips_bin_0: on,
            stops_when_full: on,
            gates_gaussians: on,
            doubles_delays: on,
            rounds_drift: on,
            leaves_tail_raw: on,
        }
    }
}

/// Where the samples lie in frequency, in time and on the sky.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// The frequency of bin 0.
    pub base_hz: f64,
    /// The middle of the band.
    pub center_hz: f64,
    /// The band starts 1 / (2·`ifft_len`) of its width below `base_hz`.
    pub ifft_len: usize,
    /// The time of the first sample, as a Julian date.
    pub start_jd: f64,
    /// Where the telescope pointed, in time order. Empty if that is not known.
    pub track: Vec<Pointing>,
}

impl Frame {
    /// Frequencies count from the middle of the band, and times from the first sample.
    pub const RELATIVE: Self =
        Self { base_hz: 0.0, center_hz: 0.0, ifft_len: 1, start_jd: 0.0, track: Vec::new() };
}

impl Setup {
    /// The time that the samples span.
    pub fn duration_s(&self) -> f64 {
        self.sample_count as f64 / self.sample_rate_hz
    }

    /// The lower edge of the band.
    pub fn lowest_hz(&self) -> f64 {
        self.frame.base_hz - 0.5 * self.sample_rate_hz * (1.0 / self.frame.ifft_len as f64)
    }
}

impl From<&Header> for Setup {
    fn from(header: &Header) -> Self {
        Self {
            sample_count: header.sample_count,
            sample_rate_hz: header.sample_rate_hz,
            angle_range: header.angle_range_degrees,
            beam_width: header.beam_in_band_degrees(),
            settings: header.settings.clone(),
            quirks: Quirks::STOCK,
            frame: Frame {
                base_hz: header.base_hz,
                center_hz: header.center_hz,
                ifft_len: header.ifft_len,
                start_jd: header.start_jd,
                track: header.track.clone(),
            },
        }
    }
}
