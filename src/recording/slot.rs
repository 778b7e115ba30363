//! The rectangles of frequency and time into which a recording is cut.
//!
//! Nothing here depends on which other parts of the recording were chosen, so a piece is the same
//! in every search that has it.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::cover::UNIT_SAMPLES;
use super::data::Coarse;
use super::filter_bank::Division;
use super::spectrometer::Spectrometer;
use crate::math::Span;

/// One channel through one span of time. Each of its sub-bands is a piece.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// The channel's place in the file.
    pub channel: usize,
    /// The polarisations that each piece holds. A filterbank has added its own together.
    pub polarisations: Vec<usize>,
    /// For each of those, an index into the recording's streams. A filterbank has none.
    pub streams: Vec<usize>,
    /// The time of row 0, from the recording's first sample.
    pub origin_s: f64,
    /// The instants that it covers: outputs of the filter bank, or a filterbank's spectra.
    pub rows: Range<u64>,
    /// The sky frequencies of the whole channel.
    pub band_hz: Span,
    /// How that band is divided.
    pub subbands: Subbands,
}

/// How a channel is divided in frequency. Neighbouring sub-bands overlap.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subbands {
    /// By the filter bank. Sub-band 0 lies at `center_hz`, and those below it are negative.
    Voltages {
        /// The sky frequency at which the channel's samples stand still.
        center_hz: f64,
        /// The channel's samples a second.
        rate_hz: f64,
        /// The filter bank's sizes.
        division: Division,
    },
    /// In runs of a filterbank's fine channels. Sub-band 0 is the lowest.
    Powers {
        /// The time from one spectrum to the next.
        row_s: f64,
        /// The step from one fine channel up to the next.
        channel_hz: f64,
        /// The fine channels in all.
        channels: usize,
        /// The fine channels from the start of one sub-band to that of the next.
        step: usize,
        /// The fine channels that a sub-band borrows from each neighbour.
        overlap: usize,
        /// How the stored numbers become powers.
        #[serde(default, skip_serializing_if = "Spectrometer::is_plain")]
        spectrometer: Spectrometer,
    },
    /// Not at all: sub-band 0 has every chosen channel, from the slot's own on, as it was recorded.
    Whole {
        /// The time from one sample or spectrum to the next.
        row_s: f64,
        /// The width of a channel.
        channel_hz: f64,
        /// The channels. For voltages, the slot has all their streams, from the highest down.
        channels: usize,
    },
}

/// Where a piece lies, on the recording's axes of time and sky frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle {
    /// The time that it covers, from the recording's first sample.
    pub times_s: Span,
    /// The frequency from which its data count their offsets.
    pub middle_hz: f64,
    /// The width of the band that its data hold.
    pub width_hz: f64,
    /// The frequencies that it answers for. Its neighbours see the rest of its band better.
    pub own_hz: Span,
}

impl Slot {
    /// The number of rows.
    pub fn row_count(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// Rows a second. For voltages that is also a sub-band's width.
    pub fn row_rate_hz(&self) -> f64 {
        match self.subbands {
            Subbands::Voltages { rate_hz, division, .. } => rate_hz / division.decimation as f64,
            Subbands::Powers { row_s, .. } | Subbands::Whole { row_s, .. } => row_s.recip(),
        }
    }

    /// The time that it covers, from the recording's first sample.
    pub fn times_s(&self) -> Span {
        let time_s = |row: u64| self.origin_s + row as f64 / self.row_rate_hz();
        Span { low: time_s(self.rows.start), high: time_s(self.rows.end) }
    }

    /// The samples or powers in its largest piece.
    pub fn piece_len(&self) -> usize {
        match self.subbands {
            Subbands::Voltages { .. } => self.row_count() * self.polarisations.len(),
            Subbands::Whole { channels, .. } => {
                self.row_count() * channels * self.polarisations.len()
            }
            Subbands::Powers { channels, step, overlap, .. } => {
                self.row_count() * channels.min(step + 2 * overlap)
            }
        }
    }

    /// The distance from one sub-band to the next.
    pub fn spacing_hz(&self) -> f64 {
        match self.subbands {
            Subbands::Voltages { rate_hz, division, .. } => rate_hz / division.subbands as f64,
            Subbands::Powers { channel_hz, step, .. } => channel_hz * step as f64,
            Subbands::Whole { .. } => self.band_hz.width(),
        }
    }

    /// The middle of the frequencies that sub-band 0 answers for, and the numbers of all sub-bands.
    fn grid(&self) -> (f64, RangeInclusive<isize>) {
        match self.subbands {
            Subbands::Voltages { center_hz, division, .. } => (center_hz, division.numbers()),
            Subbands::Whole { .. } => (self.band_hz.middle(), 0..=0),
            Subbands::Powers { channels, step, .. } => {
                let last = channels.div_ceil(step) as isize - 1;
                (self.band_hz.low + 0.5 * self.spacing_hz(), 0..=last)
            }
        }
    }

    /// The sub-bands that answer for any of these frequencies.
    pub fn subbands_in(&self, frequencies_hz: Span) -> Range<isize> {
        let wanted = self.band_hz.within(frequencies_hz);
        if wanted.width() <= 0.0 {
            return 0..0;
        }
        let (origin_hz, numbers) = self.grid();
        let place = |hz: f64| (hz - origin_hz) / self.spacing_hz();
        let first = ((place(wanted.low) + 0.5).floor() as isize).max(*numbers.start());
        let last = ((place(wanted.high) - 0.5).ceil() as isize).min(*numbers.end());
        first..last + 1
    }

    /// The fine channels that a sub-band of a filterbank holds. Voltages have none.
    pub fn fine_channels(&self, subband: isize) -> Range<usize> {
        let Subbands::Powers { channels, step, overlap, .. } = self.subbands else { return 0..0 };
        let first = subband as usize * step;
        first.saturating_sub(overlap)..channels.min(first + step + overlap)
    }

    /// The coarse channels in a sub-band of a filterbank, if they are known.
    pub fn coarse(&self, subband: isize) -> Option<Coarse> {
        let Subbands::Powers { spectrometer, .. } = self.subbands else { return None };
        Some(spectrometer.coarse?.from(self.fine_channels(subband).start))
    }

    /// Whether a layout could have made it. One from a file is trusted only if so.
    pub fn is_valid(&self) -> bool {
        let rows = self.rows.end.saturating_sub(self.rows.start);
        let has_shape = match self.subbands {
            Subbands::Voltages { center_hz, rate_hz, division } => {
                center_hz.abs() < 1e16
                    && super::Recording::RATES_HZ.contains(&rate_hz)
                    && division.is_valid_at(rate_hz)
                    && rows >= *UNIT_SAMPLES.start() as u64
            }
            Subbands::Powers { row_s, channel_hz, channels, step, overlap, spectrometer } => {
                (1e-12..1e9).contains(&row_s)
                    && (1e-9..1e12).contains(&channel_hz)
                    && (1..1 << 32).contains(&channels)
                    && (1..=1 << 24).contains(&step)
                    && overlap <= step
                    && spectrometer.is_valid()
                    && rows >= 2
            }
            Subbands::Whole { row_s, channel_hz, channels } => {
                (1e-12..1e9).contains(&row_s)
                    && (1e-9..1e12).contains(&channel_hz)
                    && (1..=1 << 24).contains(&channels)
                    && rows.saturating_mul(
                        (channels as u64).saturating_mul(self.polarisations.len() as u64),
                    ) <= 1 << 30
            }
        };
        has_shape
            && (rows <= 1 << 24 || matches!(self.subbands, Subbands::Whole { .. }))
            && (1..=1 << 16).contains(&self.polarisations.len())
            && self.origin_s.abs() < 1e12
            && Span::around(0.0, 1e16).holds(self.band_hz)
            && self.band_hz.width() > 0.0
    }

    /// The number and the size of the pieces that some slots have within these frequencies.
    pub fn describe<'a>(
        slots: impl Iterator<Item = &'a Self> + Clone,
        frequencies_hz: Span,
    ) -> String {
        let count: usize = slots.clone().map(|slot| slot.subbands_in(frequencies_hz).len()).sum();
        let Some(longest) = slots.clone().max_by_key(|slot| slot.row_count()) else {
            return "0".into();
        };
        let rows = longest.row_count();
        let up_to = if slots.clone().any(|slot| slot.row_count() < rows) { "up to " } else { "" };
        let noun = if longest.streams.is_empty() { "spectra" } else { "samples" };
        let Rectangle { times_s, width_hz, .. } = longest.rectangle(0);
        format!("{count}, of {up_to}{rows} {noun}: {:.1} s by {width_hz:.1} Hz", times_s.width())
    }

    /// Where one of its pieces lies.
    pub fn rectangle(&self, subband: isize) -> Rectangle {
        let nominal_hz = self.grid().0 + subband as f64 * self.spacing_hz();
        let own_hz = Span::around(nominal_hz, 0.5 * self.spacing_hz()).within(self.band_hz);
        let (middle_hz, width_hz) = match self.subbands {
            Subbands::Voltages { .. } => (nominal_hz, self.row_rate_hz()),
            Subbands::Whole { .. } => (nominal_hz, self.band_hz.width()),
            Subbands::Powers { channel_hz, .. } => {
                let held = self.fine_channels(subband);
                let middle = 0.5 * (held.start + held.end) as f64;
                (self.band_hz.low + middle * channel_hz, held.len() as f64 * channel_hz)
            }
        };
        Rectangle { times_s: self.times_s(), middle_hz, width_hz, own_hz }
    }
}
