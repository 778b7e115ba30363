//! Which units a recording gives, and the header of each.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::filter_bank::Division;
use super::{Motion, Origin, Recording, Stream, unusable};
use crate::error::Result;
use crate::math::Span;
use crate::multibeam::scene::{LONGEST_CROSSING_SHARE, Scene};
use crate::sah::workunit::{Depth, Header, Pointing, Settings};
use crate::text::{counted, general};
use crate::units::{SECONDS_PER_DAY, UNIX_EPOCH_JD};

const USUAL_SAMPLES: usize = 1 << 20;
/// A narrow band gets fewer samples, so that its units last no longer than this.
const LONGEST_USUAL_S: f64 = 160.0;
/// Units start at most this share of their length apart.
const LONGEST_ADVANCE: f64 = 0.8;
const SIDEREAL_DEGREES_PER_S: f64 = 360.0 / 86_164.090_5;

/// The part of a recording to use, and how to cut it.
#[derive(Clone, Debug)]
pub struct Choices {
    /// The channels. None means all.
    pub channels: Vec<RangeInclusive<usize>>,
    /// The polarisations. None means all.
    pub polarisations: Vec<RangeInclusive<usize>>,
    /// The sky frequencies.
    pub frequencies_hz: Span,
    /// The times, from the first sample.
    pub times_s: Span,
    /// The samples in a unit, in place of the usual number: one of [`Layout::UNIT_SAMPLES`].
    pub unit_samples: Option<usize>,
    /// The fastest drift to search.
    pub max_drift_hz_per_s: f64,
    /// Whether a stream's last unit may be shorter, in place of repeating most of the one before.
    pub short_last_unit: bool,
}

impl Default for Choices {
    /// Everything, searched as widely as Berkeley's units are.
    fn default() -> Self {
        Self {
            channels: Vec::new(),
            polarisations: Vec::new(),
            frequencies_hz: Span::ALL,
            times_s: Span::ALL,
            unit_samples: None,
            max_drift_hz_per_s: 100.0,
            short_last_unit: false,
        }
    }
}

/// One unit: a sub-band of a stream, through one span of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unit {
    /// An index into the layout's slots.
    pub slot: usize,
    /// The sub-bands from the middle of the stream's band up to this one.
    pub subband: isize,
}

/// The units that one pass of the filter bank gives.
#[derive(Clone, Debug)]
pub struct Slot {
    /// An index into the recording's streams.
    pub stream: usize,
    /// The filter bank's first output.
    first: u64,
    /// The samples in each unit.
    pub samples: usize,
    /// The sub-bands that are wanted.
    pub subbands: RangeInclusive<isize>,
}

impl Slot {
    /// The filter bank's outputs that make up each unit.
    pub(super) fn outputs(&self) -> Range<u64> {
        self.first..self.first + self.samples as u64
    }
}

/// A recording, and the units to make of it.
#[derive(Debug)]
pub struct Layout {
    /// The recording.
    pub recording: Recording,
    /// What was asked for.
    pub choices: Choices,
    /// The passes of the filter bank, by stream and then by time.
    pub slots: Vec<Slot>,
    /// What the user should know of the cut.
    pub warnings: Vec<String>,
    pub(super) division: Division,
    rate_hz: f64,
}

impl Layout {
    /// The samples in a unit are a power of two in this range.
    pub const UNIT_SAMPLES: RangeInclusive<usize> = 1 << 14..=1 << 23;

    /// Decides on the units, or says why there can be none.
    pub fn new(recording: Recording, choices: &Choices) -> Result<Self> {
        let path = recording.path.clone();
        let warnings = recording.warnings.clone();
        let cut = || {
            let rate_hz = recording.usable_rate_hz()?;
            let (choices, division) = (choices.clone(), Division::of(rate_hz));
            let (slots, warnings) = (Vec::new(), Vec::new());
            let mut layout = Self { recording, choices, slots, warnings, division, rate_hz };
            layout.cut()?;
            layout.check_beam()?;
            Ok(layout)
        };
        cut().map_err(|error: crate::Error| super::explained(error.in_file(&path), &warnings))
    }

    fn cut(&mut self) -> Result<()> {
        let shortest = *Self::UNIT_SAMPLES.start();
        let (mut longest_s, mut too_short) = (0.0f64, 0);
        for index in self.chosen_streams()? {
            let stream = &self.recording.streams[index];
            let (rate_hz, subbands) = (self.unit_rate_hz(), self.chosen_subbands(stream));
            let end = stream.sample_count() / self.division.decimation as u64;
            let output_at = |time_s: f64| (((time_s - stream.start_s) * rate_hz) as u64).min(end);
            let first = output_at(self.choices.times_s.low);
            let outputs = output_at(self.choices.times_s.high) - first;
            longest_s = longest_s.max(outputs as f64 / rate_hz);
            if outputs < shortest as u64 {
                too_short += usize::from(outputs > 0);
                continue;
            }
            let slot = |(start, samples)| Slot {
                stream: index,
                first: first + start,
                samples,
                subbands: subbands.clone(),
            };
            self.slots.extend(self.cover(outputs).into_iter().map(slot));
        }
        let least = format!("a unit needs {:.2} s", shortest as f64 / self.unit_rate_hz());
        if self.slots.is_empty() {
            let part = if self.choices.times_s == Span::ALL { "" } else { " within --time-span" };
            return Err(unusable(format_args!(
                "the recording is too short: it has {longest_s:.2} s of unbroken samples{part}, and {least}"
            )));
        }
        if too_short > 0 {
            self.warnings.push(format!("left out {}: {least}", counted(too_short, "short stream")));
        }
        Ok(())
    }

    /// The start and the length of each unit that it takes to cover so many outputs.
    fn cover(&self, outputs: u64) -> Vec<(u64, usize)> {
        let samples = self.preferred_samples().min(1 << outputs.ilog2());
        let (spare, advance) = (outputs - samples as u64, LONGEST_ADVANCE * samples as f64);
        let steps = (spare as f64 / advance).ceil() as u64;
        // A last unit keeps the usual overlap and the longest spectrum. A transit needs a whole one.
        let rest = spare.saturating_sub((steps.saturating_sub(1) as f64 * advance) as u64);
        let last = ((rest as f64 / LONGEST_ADVANCE) as usize).next_power_of_two();
        let last = last.max(Settings::default().autocorr_fftlen);
        let may_shorten = self.choices.short_last_unit && self.crossing_share(samples) > 1.0;
        if may_shorten && steps > 0 && last < samples {
            let whole = (0..steps).map(|step| ((step as f64 * advance) as u64, samples));
            return whole.chain([(outputs - last as u64, last)]).collect();
        }
        let start = |step| u128::from(spare) * u128::from(step) / u128::from(steps.max(1));
        (0..=steps).map(|step| (start(step) as u64, samples)).collect()
    }

    fn chosen_streams(&self) -> Result<Vec<usize>> {
        let (streams, choices) = (&self.recording.streams, &self.choices);
        let mut chosen = Vec::from_iter(0..streams.len());
        let mut narrow = |flag, ranges: &[RangeInclusive<usize>], number: fn(&Stream) -> usize| {
            let last = streams.iter().map(number).max().unwrap_or(0);
            if let Some(beyond) = ranges.iter().map(|range| *range.end()).find(|&end| end > last) {
                let cause = format!("--{flag} names {beyond}, but they run from 0 to {last}");
                return Err(unusable(cause));
            }
            let is_named = |stream| ranges.iter().any(|range| range.contains(&number(stream)));
            chosen.retain(|&index| ranges.is_empty() || is_named(&streams[index]));
            Ok(())
        };
        narrow("channels", &choices.channels, |stream| stream.channel)?;
        narrow("polarisations", &choices.polarisations, |stream| stream.polarisation)?;
        let band = chosen.iter().map(|&index| self.band_hz(&streams[index])).reduce(Span::join);
        chosen.retain(|&index| !self.chosen_subbands(&streams[index]).is_empty());
        match band {
            Some(Span { low, high }) if chosen.is_empty() => Err(unusable(format_args!(
                "--frequency-span misses the band, which runs from {low:.0} to {high:.0} Hz"
            ))),
            _ => Ok(chosen),
        }
    }

    fn chosen_subbands(&self, stream: &Stream) -> RangeInclusive<isize> {
        let wanted = self.band_hz(stream).within(self.choices.frequencies_hz);
        let place = |hz: f64| (hz - self.center_hz(stream)) / self.spacing_hz();
        let (lowest, highest) = self.division.numbers().into_inner();
        let first = ((place(wanted.low) + 0.5).floor() as isize).max(lowest);
        let last = ((place(wanted.high) - 0.5).ceil() as isize).min(highest);
        if wanted.width() > 0.0 { first..=last } else { RangeInclusive::new(1, 0) }
    }

    /// The usual number, or twice that if a beam crossing fits in it but leaves little baseline.
    fn preferred_samples(&self) -> usize {
        let fitting = ((LONGEST_USUAL_S * self.unit_rate_hz()) as usize).max(1);
        let usual = (1 << fitting.ilog2()).clamp(*Self::UNIT_SAMPLES.start(), USUAL_SAMPLES);
        let is_tight = (0.5..=1.0).contains(&self.crossing_share(usual));
        self.choices.unit_samples.unwrap_or(if is_tight { 2 * usual } else { usual })
    }

    fn check_beam(&mut self) -> Result<()> {
        if self.recording.motion.value == Motion::Tracking {
            return Ok(());
        }
        if self.recording.beam_width_degrees.origin == Origin::Assumed {
            return Err(unusable("a drift scan needs the width of its beam: set --beam-width"));
        }
        let samples = self.slots[0].samples;
        if self.crossing_share(samples) > LONGEST_CROSSING_SHARE {
            self.warnings.push(format!(
                "no Gaussians are sought: a source takes {} s to cross the beam, which is more than \
                 3/4 of a unit's {:.0} s (see --unit-samples)",
                general(self.crossing_s(), 4),
                samples as f64 / self.unit_rate_hz()
            ));
        }
        Ok(())
    }

    /// The beam's speed over the sky, and its right ascension's.
    fn degrees_per_s(&self) -> (f64, f64) {
        let is_still = self.recording.motion.value == Motion::DriftScan;
        let turning = if is_still { SIDEREAL_DEGREES_PER_S } else { 0.0 };
        (turning * self.recording.position.value.dec_degrees.to_radians().cos(), turning)
    }

    /// The time that a source takes to cross the beam: infinite when tracking.
    pub fn crossing_s(&self) -> f64 {
        self.recording.beam_width_degrees.value / self.degrees_per_s().0
    }

    fn crossing_share(&self, samples: usize) -> f64 {
        self.crossing_s() * self.unit_rate_hz() / samples as f64
    }

    /// Every unit, in the order of work.
    pub fn units(&self) -> impl Iterator<Item = Unit> {
        let slots = self.slots.iter().enumerate();
        slots.flat_map(|(slot, pass)| {
            pass.subbands.clone().map(move |subband| Unit { slot, subband })
        })
    }

    /// The sample rate of a unit, which is also its width.
    pub fn unit_rate_hz(&self) -> f64 {
        self.rate_hz / self.division.decimation as f64
    }

    /// The distance from one sub-band to the next.
    pub fn spacing_hz(&self) -> f64 {
        self.rate_hz / self.division.subbands as f64
    }

    /// The stream that a unit is cut from.
    pub fn stream(&self, unit: Unit) -> &Stream {
        &self.recording.streams[self.slots[unit.slot].stream]
    }

    /// The sky frequency at which a stream's samples stand still.
    pub fn center_hz(&self, stream: &Stream) -> f64 {
        self.recording.center_frequency_hz.value + stream.offset_hz
    }

    fn band_hz(&self, stream: &Stream) -> Span {
        stream.band_hz(self.recording.center_frequency_hz.value, self.rate_hz)
    }

    /// The sky frequency in the middle of a unit.
    pub fn base_hz(&self, unit: Unit) -> f64 {
        self.center_hz(self.stream(unit)) + unit.subband as f64 * self.spacing_hz()
    }

    /// The chosen frequencies that a unit answers for. Its neighbours see the rest of it better.
    pub fn own_band_hz(&self, unit: Unit) -> Span {
        let middle = Span::around(self.base_hz(unit), 0.5 * self.spacing_hz());
        middle.within(self.band_hz(self.stream(unit))).within(self.choices.frequencies_hz)
    }

    /// The time that a unit covers, from the recording's first sample.
    pub fn times_s(&self, unit: Unit) -> Span {
        let outputs = self.slots[unit.slot].outputs();
        let time_s = |output: u64| self.stream(unit).start_s + output as f64 / self.unit_rate_hz();
        Span { low: time_s(outputs.start), high: time_s(outputs.end) }
    }

    /// Where the telescope pointed, some time after the first sample.
    pub fn pointing(&self, time_s: f64) -> Pointing {
        let super::Observation { start_time, position, .. } = &self.recording.observation;
        let unix_s = start_time.value.as_duration().as_secs_f64() + time_s;
        let turned_hours = self.degrees_per_s().1 * time_s / 15.0;
        Pointing {
            time_jd: UNIX_EPOCH_JD + unix_s / SECONDS_PER_DAY,
            ra_hours: (position.value.ra_hours + turned_hours).rem_euclid(24.0),
            dec_degrees: position.value.dec_degrees,
        }
    }

    /// A unit's name: `RECORDING.cCHANNEL.pPOLARISATION.tMILLISECONDS.SUBBAND`.
    pub fn name(&self, unit: Unit) -> String {
        let Stream { channel, polarisation, .. } = self.stream(unit);
        let start_ms = (self.times_s(unit).low * 1e3).round();
        let (name, subband) = (&self.recording.name, self.division.place(unit.subband));
        format!("{name}.c{channel}.p{polarisation}.t{start_ms}.{subband}")
    }

    /// What the search of a unit depends on.
    pub fn scene(&self, unit: Unit) -> Scene {
        Scene {
            sample_count: self.slots[unit.slot].samples,
            sample_rate_hz: self.unit_rate_hz(),
            beam_crossing_s: Some(self.crossing_s()).filter(|crossing_s| crossing_s.is_finite()),
            max_drift_hz_per_s: self.choices.max_drift_hz_per_s,
            leniency: 1.0,
        }
    }

    /// A unit's header. The format has no frequencies below 1 Hz, so lower ones are raised to that.
    pub fn header(&self, unit: Unit) -> Header {
        let (recording, times_s) = (&self.recording, self.times_s(unit));
        let scene = self.scene(unit);
        let beam_width_degrees = recording.beam_width_degrees.value;
        let (track, base_hz) = ([times_s.low, times_s.high], self.base_hz(unit).max(1.0));
        let track = Vec::from(track.map(|time_s| self.pointing(time_s)));
        let start = jiff::SignedDuration::try_from_secs_f64(times_s.low)
            .and_then(|offset| recording.start_time.value.checked_add(offset));
        Header {
            name: self.name(unit),
            tape: recording.name.clone(),
            receiver: recording.telescope.clone(),
            recorded: start.map_or(String::new(), |t| t.strftime("%a %b %e %T %Y").to_string()),
            start_jd: track[0].time_jd,
            angle_range_degrees: scene.angle_range_degrees(beam_width_degrees),
            track,
            beam_width_degrees,
            receiver_center_mhz: base_hz / 1e6,
            sample_count: scene.sample_count,
            depth: Depth::Four,
            ifft_len: 1,
            subband: self.division.place(unit.subband),
            center_hz: base_hz,
            base_hz,
            sample_rate_hz: scene.sample_rate_hz,
            settings: scene.stock_settings(beam_width_degrees),
        }
    }
}
