//! Planting signals in the user's data, and counting those that come back.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::detection::Detection;
use crate::math::line::{Line, share_of_lorentzian};
use crate::math::phase::{self, Sweep};
use crate::math::random::Random;
use crate::math::{self, Complex32, Span};
use crate::recording::{Data, Powers, Rectangle, Slot};
use crate::rfi::Bandpass;

/// The signals to plant: so many at each width, strength and drift rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injection {
    pub count: usize,
    /// A signal's power over that of the noise in 1 Hz, in each polarisation.
    pub strengths: Vec<f64>,
    pub drifts_hz_per_s: Vec<f64>,
    /// The full width at half power. A clean tone has 0.
    pub widths_hz: Vec<f64>,
}

/// A signal on the sky, in every polarisation of one channel, through one stretch of time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Planted {
    channel: usize,
    /// The start of that stretch.
    origin_s: f64,
    pub line: Line,
    pub strength: f64,
    pub width_hz: f64,
    /// The drift rate that was asked for. The signal's is up to 1% slower, and of either sign.
    nominal_hz_per_s: f64,
}

/// How many signals of one width, strength and drift rate came back.
#[derive(Clone, Debug, Serialize)]
pub struct Recovery {
    pub strength: f64,
    pub drift_hz_per_s: f64,
    pub width_hz: f64,
    pub planted: usize,
    pub recovered: usize,
}

impl Injection {
    /// Spreads each width's signals evenly over the chosen band, in a shuffled but repeatable order.
    pub fn signals(&self, slots: &[Slot], frequencies_hz: Span) -> Vec<Planted> {
        let stretches = Vec::from_iter(slots.chunk_by(|a, b| a.streams == b.streams));
        let mut planted = Vec::new();
        for (order, &width_hz) in self.widths_hz.iter().enumerate() {
            // Broad lines lie between the clean tones, so that none hides another.
            let (from, to) = match order {
                0 => (0.25, 0.75),
                _ if order % 2 == 1 => (0.03, 0.1),
                _ => (0.9, 0.97),
            };
            let mut random = Random::new(width_hz.to_bits());
            let kinds = self.rows().flat_map(|row| std::iter::repeat_n(row, self.count));
            let mut kinds = Vec::from_iter(kinds.map(|row| (random.bits(), row)));
            kinds.sort_by_key(|&(order, _)| order);
            for (index, &(_, (strength, nominal_hz_per_s))) in kinds.iter().enumerate() {
                let stretch = stretches[index % stretches.len()];
                let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
                let subbands = first.subbands_in(frequencies_hz);
                let own_hz = |subband| first.rectangle(subband).own_hz.within(frequencies_hz);
                let band_hz = own_hz(subbands.start).join(own_hz(subbands.end - 1));
                let share = (index as f64 + random.between(from, to)) / kinds.len() as f64;
                let line = Line {
                    time_s: first.times_s().join(last.times_s()).middle(),
                    frequency_hz: band_hz.low + share * band_hz.width(),
                    drift_hz_per_s: nominal_hz_per_s
                        * random.between(0.99, 1.0)
                        * random.pick(&[-1.0, 1.0]),
                };
                let Slot { channel, origin_s, .. } = *first;
                planted.push(Planted {
                    channel,
                    origin_s,
                    line,
                    strength,
                    width_hz,
                    nominal_hz_per_s,
                });
            }
        }
        planted
    }

    fn rows(&self) -> impl Iterator<Item = (f64, f64)> {
        let drifts = &self.drifts_hz_per_s;
        self.strengths
            .iter()
            .flat_map(|&strength| drifts.iter().map(move |&drift| (strength, drift)))
    }

    /// The counts, given each signal and whether it came back.
    pub fn tally(&self, signals: &[(Planted, bool)]) -> Vec<Recovery> {
        let row = |width_hz: f64, (strength, drift_hz_per_s): (f64, f64)| {
            let alike = signals.iter().filter(|(signal, _)| {
                [signal.width_hz, signal.strength, signal.nominal_hz_per_s]
                    == [width_hz, strength, drift_hz_per_s]
            });
            let planted = alike.clone().count();
            let recovered = alike.filter(|(_, came_back)| *came_back).count();
            Recovery { strength, drift_hz_per_s, width_hz, planted, recovered }
        };
        self.widths_hz
            .iter()
            .flat_map(|&width| self.rows().map(move |kind| row(width, kind)))
            .collect()
    }
}

/// The distinct signals among those of several passes, which repeat each other.
pub fn each_once(signals: impl IntoIterator<Item = Planted>) -> Vec<Planted> {
    let mut seen = std::collections::BTreeSet::new();
    let key =
        |tone: &Planted| (tone.channel, [tone.origin_s, tone.line.frequency_hz].map(f64::to_bits));
    signals.into_iter().filter(|tone| seen.insert(key(tone))).collect()
}

/// Adds signals to the data of a piece. The seed decides the phase noise of broad lines.
pub fn plant(planted: &[Planted], rectangle: Rectangle, seed: u64, data: &mut Data) {
    let band_hz = Span::around(rectangle.middle_hz, 0.5 * rectangle.width_hz);
    let passes =
        |signal: &&Planted| signal.line.through_span(rectangle.times_s).gap_to(band_hz) == 0.0;
    let signals = Vec::from_iter(planted.iter().filter(passes));
    if signals.is_empty() {
        return;
    }
    let mut random = Random::new(!seed);
    match data {
        Data::Channels(_) => unreachable!("only the search for pulses takes a whole band"),
        Data::Powers(powers) => {
            signals.iter().for_each(|signal| signal.add_to_powers(&rectangle, powers))
        }
        Data::Voltages(voltages) => {
            let is_live =
                |samples: &&mut Vec<Complex32>| samples.iter().any(|&z| z != Complex32::ZERO);
            for samples in voltages.polarisations.iter_mut().filter(is_live) {
                let bandpass = Bandpass::of(samples);
                for signal in &signals {
                    signal.add_to_samples(&rectangle, &bandpass, &mut random, samples);
                }
            }
        }
    }
}

impl Planted {
    /// The same signal on the axis of a recording that starts so much later.
    pub fn later_by(self, delay_s: f64) -> Self {
        Self { line: Line { time_s: self.line.time_s - delay_s, ..self.line }, ..self }
    }

    /// Whether it lies in a slot's channel and stretch of time.
    pub fn is_in(&self, slot: &Slot) -> bool {
        self.channel == slot.channel && self.origin_s == slot.origin_s
    }

    /// Adds it for as long as it lies in the band. A random walk of its phase, with a variance of
    /// 2π·width each second, gives it a Lorentzian line of that width.
    fn add_to_samples(
        &self,
        rectangle: &Rectangle,
        bandpass: &Bandpass,
        random: &mut Random,
        samples: &mut [Complex32],
    ) {
        const BLOCK: usize = 32;
        let rate_hz = rectangle.width_hz;
        let turns = |n: usize| {
            (self.line.at(rectangle.times_s.low + n as f64 / rate_hz) - rectangle.middle_hz)
                / rate_hz
        };
        let sweep = Sweep {
            quadratic: phase::fixed(-0.5 * self.line.drift_hz_per_s / (rate_hz * rate_hz)),
            linear: phase::fixed(-turns(0)),
        };
        // The real part of the noise has a variance of a half.
        let step_turns = (2.0 * TAU * self.width_hz * BLOCK as f64 / rate_hz).sqrt() / TAU;
        let mut walked: u64 = 0;
        for (first, block) in (0..).step_by(BLOCK).zip(samples.chunks_mut(BLOCK)) {
            walked = walked.wrapping_add(phase::fixed(step_turns * f64::from(random.noise().re)));
            if turns(first).abs() < 0.5 {
                let power = bandpass.at(turns(first)) * (self.strength / rate_hz) as f32;
                let amplitude = phase::cis((walked >> 32) as u32) * power.sqrt();
                let mut signal = [Complex32::ZERO; BLOCK];
                sweep.rotate(&[amplitude; BLOCK], first, &mut signal);
                block.iter_mut().zip(signal).for_each(|(sample, signal)| *sample += signal);
            }
        }
    }

    /// Adds its mean power, spread over the channels that it sweeps through in each spectrum.
    fn add_to_powers(&self, rectangle: &Rectangle, powers: &mut Powers) {
        const MOMENTS: usize = 32;
        const NEIGHBOURS: f64 = 32.0;
        let lowest_hz = rectangle.middle_hz - 0.5 * rectangle.width_hz;
        let (channel_hz, channels) = (powers.channel_hz, powers.channels);
        for (index, row) in powers.values.chunks_mut(channels).enumerate() {
            let start_s = rectangle.times_s.low + index as f64 * powers.row_s;
            let swept_hz =
                self.line.through_span(Span { low: start_s, high: start_s + powers.row_s });
            let near_hz = swept_hz.widened(NEIGHBOURS * channel_hz).shifted(-lowest_hz);
            let [first, end] =
                [near_hz.low, near_hz.high].map(|hz| ((hz / channel_hz) as usize).min(channels));
            // A masked cell is zero, and stays so.
            let mut live =
                Vec::from_iter(row[first..end].iter().copied().filter(|&power| power > 0.0));
            if live.is_empty() {
                continue;
            }
            let noise = f64::from(math::median(&mut live));
            for (channel, power) in
                (first..end).zip(&mut row[first..end]).filter(|(_, power)| **power > 0.0)
            {
                let channel_span =
                    Span::around(lowest_hz + (channel as f64 + 0.5) * channel_hz, 0.5 * channel_hz);
                let share_at = |moment: usize| {
                    let hz =
                        swept_hz.low + swept_hz.width() * (moment as f64 + 0.5) / MOMENTS as f64;
                    share_of_lorentzian(self.width_hz, channel_span.shifted(-hz))
                };
                let share = (0..MOMENTS).map(share_at).sum::<f64>() / MOMENTS as f64;
                *power += (noise * share * self.strength / channel_hz) as f32;
            }
        }
    }

    /// Whether a detection has this signal's frequency and drift rate, within a few of its bins.
    pub fn came_back_as(&self, found: &Detection) -> bool {
        const BINS: f64 = 3.0;
        let slack_hz = BINS * found.bin_hz + 2.0 * self.width_hz;
        (found.frequency_hz - self.line.at(found.time_s)).abs() <= slack_hz
            && (found.drift_hz_per_s - self.line.drift_hz_per_s).abs() * found.span_s
                <= 2.0 * slack_hz
            && found.period_s.or(found.delay_s).is_none()
    }
}
