//! How the beam's motion over the sky limits the searches.

use super::Segments;
use super::folds::level_for_false_alarm;
use crate::error::{ErrorKind, Result};
use crate::math::gamma::Tail;
use crate::math::round_half_up;
use crate::multibeam::setup::Setup;

/// The most segments that may cover one spectrum. Real units have two or three.
const MAX_SEGMENT_COVER: usize = 64;

pub struct Geometry<'a> {
    setup: &'a Setup,
    /// Whether the beam crosses a source at a pace that gives a Gaussian.
    pub drifting: bool,
    pub longest_for_gaussians: usize,
    pub shortest_for_pulses: usize,
    /// The longest FFT whose segments reach `pulse_min` points.
    longest_foldable: usize,
    /// The beam widths swept, and at least 1.
    beams: f64,
}

impl<'a> Geometry<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        let settings = &setup.settings;
        let samples = setup.sample_count as f64;
        let slew = setup.angle_range / setup.duration_s();
        let beams = (setup.angle_range / setup.beam_width).max(1.0);
        let shortest = samples / (settings.pulse_max as f64 * beams * settings.pulse_beams);
        let longest = samples / (settings.pulse_min as f64 * settings.pulse_beams * beams);
        Self {
            setup,
            drifting: (settings.pot_min_slew..=settings.pot_max_slew).contains(&slew),
            longest_for_gaussians: setup.sample_count / settings.gauss_pot_length,
            shortest_for_pulses: shortest.ceil() as usize,
            longest_foldable: (longest as usize).min(settings.pulse_fft_max),
            beams,
        }
    }

    /// The drift that moves a signal by `chirp_resolution` bins in the time that it is summed.
    pub fn chirp_step_hz_per_s(&self, fft_len: usize) -> f64 {
        let (setup, settings) = (self.setup, &self.setup.settings);
        let beam = setup.beam_width;
        let crossing_s = setup.duration_s() / setup.angle_range * beam;
        let spectrum_s = setup.duration_s() / (setup.sample_count as f64 / fft_len as f64);
        let summed_s = if self.drifting && fft_len <= self.longest_for_gaussians {
            2.0 * crossing_s
        } else if fft_len <= self.longest_foldable
            && fft_len <= setup.sample_count / settings.triplet_min
        {
            crossing_s.min(beam / settings.pot_min_slew)
        } else {
            spectrum_s
        };
        settings.chirp_resolution / (summed_s * spectrum_s)
    }

    /// The longest FFT at which a segment holds enough power to pass the pulse threshold; or 0.
    pub fn longest_for_pulses(&self) -> usize {
        let settings = &self.setup.settings;
        let can_pass = |&fft_len: &usize| {
            let spectra = (self.setup.sample_count / fft_len) as f64;
            let points = round_half_up(spectra / (settings.pulse_beams * self.beams)) as usize;
            let fold_len = (points / 2).div_ceil(2).max(1);
            level_for_false_alarm(settings.pulse_thresh, fold_len, 3, Tail::new(3.0))
                <= points as f32
        };
        settings
            .lengths()
            .filter(|&fft_len| fft_len <= self.longest_foldable)
            .filter(can_pass)
            .max()
            .unwrap_or(0)
    }

    /// The spectra in one beam crossing, or all of them if the beam hardly moves.
    fn crossing_spectra(&self, fft_len: usize) -> f64 {
        let setup = self.setup;
        let spectra = (setup.sample_count / fft_len) as f64;
        let duration_s = f64::from(setup.duration_s() as f32);
        let slew = f64::from((setup.angle_range / duration_s) as f32);
        let beams_per_s = f64::from((slew / setup.beam_width) as f32);
        if beams_per_s * duration_s < setup.settings.pulse_beams {
            spectra
        } else {
            spectra / duration_s / beams_per_s
        }
    }

    pub fn segment_len(&self, fft_len: usize) -> usize {
        let len = round_half_up(self.crossing_spectra(fft_len) * self.setup.settings.pulse_beams);
        (len as usize).min(self.setup.sample_count / fft_len)
    }

    pub fn segments(&self, fft_len: usize) -> Result<Segments> {
        let (len, spectra) = (self.segment_len(fft_len), self.setup.sample_count / fft_len);
        let factor = self.setup.settings.pot_overlap_factor;
        let overlap = round_half_up(self.crossing_spectra(fft_len) * factor) as usize;
        let advance = len.saturating_sub(overlap);
        if len < spectra && advance * MAX_SEGMENT_COVER < len {
            return Err(ErrorKind::Header.because(format_args!(
                "<pot_overlap_factor> is {factor}, so segments of {len} spectra would advance by \
                 {advance}, less than 1/{MAX_SEGMENT_COVER} of their length"
            )));
        }
        Ok(Segments::new(len, advance.max(1), spectra))
    }
}
