//! Planting tones in the user's data, and counting those that come back.

use serde::Serialize;

use super::merge::Group;
use crate::math::Complex32;
use crate::math::Span;
use crate::math::line::Line;
use crate::math::phase::{self, Sweep};
use crate::math::random::Random;
use crate::recording::{Layout, Unit};
use crate::rfi::Bandpass;

/// The tones to plant: so many at each strength and drift rate.
#[derive(Clone, Debug)]
pub struct Injection {
    pub count: usize,
    /// The tone's power over that of the noise in 1 Hz.
    pub strengths: Vec<f64>,
    pub drifts_hz_per_s: Vec<f64>,
}

/// A tone on the sky, which lasts through one stream.
#[derive(Clone, Copy, Debug)]
pub struct Planted {
    stream: usize,
    pub line: Line,
    pub strength: f64,
    /// The drift rate that was asked for. The tone's is up to 1% slower, and of either sign.
    nominal_hz_per_s: f64,
}

/// How many tones of one strength and drift rate came back.
#[derive(Clone, Debug, Serialize)]
pub struct Recovery {
    pub strength: f64,
    pub drift_hz_per_s: f64,
    pub planted: usize,
    pub recovered: usize,
}

impl Injection {
    /// Spreads the tones evenly over the searched band, in a shuffled but repeatable order.
    pub fn tones(&self, layout: &Layout) -> Vec<Planted> {
        let mut random = Random::new(0);
        let kinds = self.rows().flat_map(|row| std::iter::repeat_n(row, self.count));
        let mut kinds = Vec::from_iter(kinds.map(|row| (random.bits(), row)));
        kinds.sort_by_key(|&(order, _)| order);

        let units = Vec::from_iter(layout.units());
        let stream_of = |unit: &Unit| layout.slots[unit.slot].stream;
        let streams = Vec::from_iter(units.chunk_by(|a, b| stream_of(a) == stream_of(b)));
        let extent = |units: &[Unit], of: fn(&Layout, Unit) -> Span| {
            of(layout, units[0]).join(of(layout, units[units.len() - 1]))
        };
        let tone = |(index, &(_, (strength, nominal_hz_per_s))): (usize, &(u64, (f64, f64)))| {
            let units = streams[index % streams.len()];
            let (band_hz, times_s) =
                (extent(units, Layout::own_band_hz), extent(units, Layout::times_s));
            let share = (index as f64 + random.between(0.25, 0.75)) / kinds.len() as f64;
            let line = Line {
                time_s: times_s.low.midpoint(times_s.high),
                frequency_hz: band_hz.low + share * band_hz.width(),
                drift_hz_per_s: nominal_hz_per_s
                    * random.between(0.99, 1.0)
                    * random.pick(&[-1.0, 1.0]),
            };
            Planted { stream: stream_of(&units[0]), line, strength, nominal_hz_per_s }
        };
        kinds.iter().enumerate().map(tone).collect()
    }

    fn rows(&self) -> impl Iterator<Item = (f64, f64)> {
        let drifts = &self.drifts_hz_per_s;
        self.strengths
            .iter()
            .flat_map(|&strength| drifts.iter().map(move |&drift| (strength, drift)))
    }

    /// The count for each strength and drift rate, given each tone and whether it came back.
    pub fn tally(&self, tones: &[(Planted, bool)]) -> Vec<Recovery> {
        let row = |(strength, drift_hz_per_s)| {
            let alike = tones.iter().filter(|(tone, _)| {
                (tone.strength, tone.nominal_hz_per_s) == (strength, drift_hz_per_s)
            });
            let (planted, recovered) = (alike.clone().count(), alike.filter(|tone| tone.1).count());
            Recovery { strength, drift_hz_per_s, planted, recovered }
        };
        self.rows().map(row).collect()
    }
}

impl Planted {
    /// Adds the tone to a unit, for as long as it lies in the unit's band.
    pub fn add_to(
        &self,
        layout: &Layout,
        unit: Unit,
        bandpass: &Bandpass,
        samples: &mut [Complex32],
    ) {
        const BLOCK: usize = 256;
        let (rate_hz, start_s) = (layout.unit_rate_hz(), layout.times_s(unit).low);
        let turns = |n: usize| {
            (self.line.at(start_s + n as f64 / rate_hz) - layout.base_hz(unit)) / rate_hz
        };
        let passed = Span::between(turns(0), turns(samples.len()));
        if layout.slots[unit.slot].stream != self.stream
            || passed.gap_to(Span::around(0.0, 0.5)) > 0.0
        {
            return;
        }
        let sweep = Sweep {
            quadratic: phase::fixed(-0.5 * self.line.drift_hz_per_s / (rate_hz * rate_hz)),
            linear: phase::fixed(-turns(0)),
        };
        for (first, block) in (0..).step_by(BLOCK).zip(samples.chunks_mut(BLOCK)) {
            if turns(first).abs() < 0.5 {
                let power = bandpass.at(turns(first)) * (self.strength / rate_hz) as f32;
                let mut tone = [Complex32::ZERO; BLOCK];
                sweep.rotate(&[power.sqrt().into(); BLOCK], first, &mut tone);
                block.iter_mut().zip(tone).for_each(|(sample, tone)| *sample += tone);
            }
        }
    }

    /// Whether a group has this tone's frequency and drift rate, within a few of its bins.
    pub fn came_back_as(&self, group: &Group, layout: &Layout) -> bool {
        const BINS: f64 = 3.0;
        let lead = &group.lead;
        (lead.frequency_hz - self.line.at(lead.time_s)).abs() <= BINS * lead.bin_hz
            && (lead.drift_hz_per_s - self.line.drift_hz_per_s).abs()
                <= BINS * lead.drift_error_hz_per_s()
            && lead.period_s.or(lead.delay_s).is_none()
            && layout.slots[lead.unit.slot].stream == self.stream
    }
}
