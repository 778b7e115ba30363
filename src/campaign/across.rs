//! Looking for an event's signal toward other targets, and in other beams.
//!
//! Real bands are crowded unevenly, so no formula gives the chance of a match. It is measured, by asking
//! the same of a thousand made-up signals around the event. A signal from the sky is no more likely to
//! have the best matches than any of those, however crowded the band is.

use std::collections::BTreeMap;

use super::cadence::Cadence;
use crate::math::Span;
use crate::math::random::Random;
use crate::narrowband::{Lead, Tone};

/// The most that the chance may be of flagging a signal from the sky.
pub const FALSE_FLAGS: f64 = 0.015;
/// Tones match within each of these, at any drift and at a like drift.
const WINDOWS_HZ: [f64; 3] = [10.0, 100.0, WIDEST_HZ];
const WIDEST_HZ: f64 = 1000.0;
const TESTS: usize = 2 * WINDOWS_HZ.len();
/// The made-up signals, and how far from the event they lie.
const SHIFTS: usize = 1000;
const REACH_HZ: f64 = 2e6;
/// Their drifts reach to twice the event's, and at least to what the Earth's turning gives at 1.4 GHz.
const LEAST_DRIFT_HZ_PER_S: f64 = 0.15;
/// A window with more tones than this is full, which bounds the time. Only a narrower one can tell then.
const MOST_IN_WINDOW: usize = 256;
/// The steps of two combs are the same within this share.
const SAME_COMB: f64 = 1e-3;
/// A signal from the target is at least so many times as strong in its own beam as in another.
const BEAM_RATIO: f64 = 4.0;

/// All the tones of a campaign.
pub struct Tones<'a> {
    cadences: &'a [Cadence],
    /// In order of frequency, each with the number of its cadence.
    all: Vec<(Tone, u32)>,
    /// For each scan of the campaign, a number that the scans of one pointing share.
    pointings: Vec<usize>,
    /// For each cadence, the place of its first scan among those.
    first_scans: Vec<usize>,
}

/// A signal that resembles an event, elsewhere on the sky.
#[derive(Clone, Copy)]
pub struct Twin {
    pub cadence: usize,
    pub scan: usize,
    pub frequency_hz: f64,
    /// That a signal from the sky would match as well. `None` for a comb, or in another beam.
    pub chance: Option<f64>,
}

impl<'a> Tones<'a> {
    pub fn new(cadences: &'a [Cadence], mut all: Vec<(Tone, u32)>) -> Self {
        all.sort_by(|a, b| a.0.frequency_hz.total_cmp(&b.0.frequency_hz));
        let mut numbers = BTreeMap::new();
        let (mut pointings, mut first_scans) = (Vec::new(), Vec::new());
        for cadence in cadences {
            let number = |scan: &crate::survey::Scan| {
                let (position, next) = (scan.observation.position.value, numbers.len());
                let tenths = [15.0 * position.ra_hours, position.dec_degrees]
                    .map(|d| (10.0 * d).round() as i64);
                *numbers.entry((tenths, scan.observation.target.to_uppercase())).or_insert(next)
            };
            first_scans.push(pointings.len());
            pointings.extend(cadence.digest.scans.iter().map(number));
        }
        Self { cadences, all, pointings, first_scans }
    }

    pub fn all(&self) -> &[(Tone, u32)] {
        &self.all
    }

    /// What shows that the event of a cadence is also there toward an unrelated target.
    pub fn toward_other_target(&self, own: usize, lead: &Lead) -> Option<Twin> {
        let (cadence, event) = (&self.cadences[own], &lead.event);
        let frequency_hz = event.scans[cadence.digest.first_on].frequency_hz;
        // For each scan of the campaign, once it has been asked: whether it is of an unrelated pointing.
        let mut known = vec![None; self.pointings.len()];
        let mut unrelated_pointing = |&(tone, other): &(Tone, u32)| {
            let (other, scan) = (other as usize, tone.scan as usize);
            let number = self.first_scans[other] + scan;
            let is_unrelated = known[number].get_or_insert_with(|| {
                other != own
                    && cadence.is_unrelated_to(&self.cadences[other].digest.scans[scan].observation)
            });
            is_unrelated.then(|| self.pointings[number])
        };
        let is_alike = |tone: &Tone, drift: f64| {
            let error = event.drift_error_hz_per_s + f64::from(tone.drift_error_hz_per_s);
            (f64::from(tone.drift_hz_per_s) - drift).abs() <= 2.0 * error + 0.05 * drift.abs()
        };
        // For each test, the unrelated pointings that have a match. Each pointing is stamped with the
        // last window that counted it, at any drift and at a like one.
        let (mut stamps, mut stamp) = (vec![[0; 2]; self.pointings.len()], 0);
        let mut counts = |frequency_hz: f64, drift: f64| {
            let mut counts = [0; TESTS];
            let widest = near(&self.all, frequency_hz, WIDEST_HZ);
            for (counts, window_hz) in counts.chunks_mut(2).zip(WINDOWS_HZ) {
                let within = near(widest, frequency_hz, window_hz);
                if within.len() > MOST_IN_WINDOW {
                    counts.fill(MOST_IN_WINDOW);
                    continue;
                }
                stamp += 1;
                for tone in within {
                    let Some(pointing) = unrelated_pointing(tone) else { continue };
                    for test in 0..1 + usize::from(is_alike(&tone.0, drift)) {
                        let last = std::mem::replace(&mut stamps[pointing][test], stamp);
                        counts[test] += usize::from(last != stamp);
                    }
                }
            }
            counts
        };
        let mut all = vec![counts(frequency_hz, event.drift_hz_per_s)];
        if all[0] != [0; TESTS] {
            let band_hz = Span::around(frequency_hz, REACH_HZ).within(cadence.digest.band_hz);
            let fastest = (2.0 * event.drift_hz_per_s.abs()).max(LEAST_DRIFT_HZ_PER_S);
            let mut random = Random::new(1);
            all.extend((0..SHIFTS).map(|shift| {
                let share = (shift as f64 + 0.5) / SHIFTS as f64;
                counts(band_hz.low + share * band_hz.width(), random.between(-fastest, fastest))
            }));
        }
        let chance = chance_of_first(&all);
        if chance > FALSE_FLAGS {
            return self.with_the_same_comb(own, lead);
        }
        let rank = |tone: &Tone| {
            (!is_alike(tone, event.drift_hz_per_s), (tone.frequency_hz - frequency_hz).abs() as u64)
        };
        let &(tone, other) = near(&self.all, frequency_hz, WIDEST_HZ)
            .iter()
            .filter(|tone| unrelated_pointing(tone).is_some())
            .min_by_key(|(tone, _)| rank(tone))?;
        Some(Twin {
            cadence: other as usize,
            scan: tone.scan as usize,
            frequency_hz: tone.frequency_hz,
            chance: Some(chance),
        })
    }

    fn with_the_same_comb(&self, own: usize, lead: &Lead) -> Option<Twin> {
        let spacing_hz = lead.comb_spacing_hz?;
        let has_it = |other: &Cadence| {
            other.digest.combs_hz.iter().any(|hz| (hz / spacing_hz - 1.0).abs() <= SAME_COMB)
                && self.cadences[own].is_unrelated_to(other.target())
        };
        let cadence = self.cadences.iter().position(has_it)?;
        let scan = self.cadences[cadence].digest.first_on;
        Some(Twin { cadence, scan, frequency_hz: lead.event.frequency_hz, chance: None })
    }

    /// The same signal at the same time in another beam, where it is not far weaker.
    pub fn in_other_beam(&self, own: usize, lead: &Lead) -> Option<Twin> {
        let (cadence, event) = (&self.cadences[own], &lead.event);
        let least = lead.strength? / BEAM_RATIO;
        let frequency_hz = event.scans[cadence.digest.first_on].frequency_hz;
        let is_it = |(tone, other): &&(Tone, u32)| {
            let scan = &self.cadences[*other as usize].digest.scans[tone.scan as usize].observation;
            f64::from(tone.strength) >= least
                && scan.is_simultaneous_with(cadence.target())
                && cadence.star != self.cadences[*other as usize].star
        };
        let &(tone, other) =
            near(&self.all, frequency_hz, WINDOWS_HZ[0] + event.width_hz).iter().find(is_it)?;
        Some(Twin {
            cadence: other as usize,
            scan: tone.scan as usize,
            frequency_hz: tone.frequency_hz,
            chance: None,
        })
    }
}

/// Those of some tones, which are in order, that lie within reach of a frequency.
fn near(tones: &[(Tone, u32)], frequency_hz: f64, reach_hz: f64) -> &[(Tone, u32)] {
    let place = |hz: f64| tones.partition_point(|(tone, _)| tone.frequency_hz < hz);
    &tones[place(frequency_hz - reach_hz)..place(frequency_hz + reach_hz)]
}

/// The share of all the signals whose matches are as rare as the first's. A signal's rarity is the number
/// that reach its count, in the test where that is least.
fn chance_of_first(counts: &[[usize; TESTS]]) -> f64 {
    let sorted: [Vec<usize>; TESTS] = std::array::from_fn(|test| {
        let mut column = Vec::from_iter(counts.iter().map(|counts| counts[test]));
        column.sort_unstable();
        column
    });
    let rarity = |own: &[usize; TESTS]| {
        let reach = |(column, own): (&Vec<usize>, &usize)| {
            column.len() - column.partition_point(|count| count < own)
        };
        sorted.iter().zip(own).map(reach).min()
    };
    let first = rarity(&counts[0]);
    counts.iter().filter(|own| rarity(own) <= first).count() as f64 / counts.len() as f64
}
