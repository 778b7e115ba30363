//! Telling a pulsar's own bright pulses from bursts of interference.
//!
//! One burst of S/N s adds s/√turns to a fold at every period, so a few mimic a pulsar. But masking every
//! burst would delete a bright pulsar. What tells the two apart is that a pulsar's bursts share a phase.

use super::train::Ephemeris;
use crate::math;
use crate::rfi::excision::bursts::{Burst, LEAST_SNR};

/// Bursts at one phase *keep a rhythm*, and so count as a pulsar's own pulses, only if there are at least so many.
const FEWEST: usize = 4;
/// To keep a rhythm, bursts must also share their phase with a chance under 1 in 10,000. This is ln 10⁻⁴.
const LOG_CHANCE: f64 = -9.2;

/// The phases of the bursts in a series.
pub struct Rhythm<'a> {
    ephemeris: &'a Ephemeris,
    bin_s: f64,
    /// The time from a peak within which a burst is on it.
    reach_s: f64,
    /// The time of each burst after the nearest peak, in order.
    lates_s: Vec<f64>,
    /// ln of the chance that as many turns have a burst on the peak, if bursts come at random.
    pub log_chance: f64,
    /// The median S/N of the bursts on the peak, if they keep a rhythm.
    usual_snr: Option<f32>,
}

impl<'a> Rhythm<'a> {
    pub fn new(bursts: &[Burst], ephemeris: &'a Ephemeris, bin_s: f64) -> Self {
        let reach_s = 0.75 * ephemeris.width_s + bin_s;
        let mut rhythm = Self {
            ephemeris,
            bin_s,
            reach_s,
            lates_s: Vec::new(),
            log_chance: 0.0,
            usual_snr: None,
        };
        rhythm.lates_s = bursts.iter().map(|burst| rhythm.late_s(burst)).collect();
        // Interference comes in showers, so a turn counts once.
        let on_peak =
            bursts.iter().zip(&rhythm.lates_s).filter(|(_, late_s)| late_s.abs() <= reach_s);
        let turn = |(burst, _)| (rhythm.time_s(burst) / ephemeris.period_s).round() as i64;
        let mut snrs = Vec::from_iter(on_peak.clone().map(|(burst, _)| burst.snr));
        let mut turns = Vec::from_iter(on_peak.map(turn));
        let on_peak = turns.len();
        turns.sort_unstable();
        turns.dedup();
        rhythm.log_chance =
            rhythm.log_chance_of(turns.len(), bursts.len() - (on_peak - turns.len()));
        let is_kept = turns.len() >= FEWEST && rhythm.log_chance < LOG_CHANCE;
        rhythm.usual_snr = is_kept.then(|| math::median(&mut snrs));
        rhythm.lates_s.sort_by(f64::total_cmp);
        rhythm
    }

    /// What a burst is multiplied by, when the fold is measured.
    pub fn gain(&self, burst: &Burst) -> f32 {
        let late_s = self.late_s(burst);
        let [core_s, extent_s] =
            [&burst.core, &burst.extent].map(|bins| bins.len() as f64 * self.bin_s);
        let is_on_peak = late_s.abs() <= self.reach_s;
        // A pulse lies within the profile, and its boxcar may be a step too wide.
        let fits = core_s <= 2.5 * self.reach_s;
        let most_snr = match self.usual_snr {
            Some(_) if fits && is_on_peak => burst.snr,
            _ if fits && self.is_among_many(late_s) => burst.snr,
            // This is a pulse's tail, or interference on top of a pulse.
            Some(usual_snr) if late_s.abs() <= self.reach_s + 0.5 * extent_s => usual_snr,
            // A faint pulsar has a few pulses just over the threshold, which lose little by this.
            None if is_on_peak => LEAST_SNR,
            _ => 0.0,
        };
        (most_snr / burst.snr).min(1.0)
    }

    /// Whether too many other bursts for chance share a phase with one, as in an interpulse.
    fn is_among_many(&self, late_s: f64) -> bool {
        let before = |time_s: f64| self.lates_s.partition_point(|&other| other < time_s);
        let turns = [-1.0, 0.0, 1.0].map(|turn| late_s + turn * self.ephemeris.period_s);
        let near: usize =
            turns.iter().map(|at| before(at + self.reach_s) - before(at - self.reach_s)).sum();
        near >= FEWEST && self.log_chance_of(near - 1, self.lates_s.len() - 1) < LOG_CHANCE
    }

    /// Chernoff's bound on the binomial tail: k or more of n fall in a share p with a chance under
    /// exp(−k·ln(k/np) − (n−k)·ln((n−k)/(n−np))).
    fn log_chance_of(&self, k: usize, n: usize) -> f64 {
        let share = 2.0 * self.reach_s / self.ephemeris.period_s;
        let (k, n) = (k.min(n) as f64, n as f64);
        let term =
            |count: f64, mean: f64| if count > 0.0 { count * libm::log(count / mean) } else { 0.0 };
        if k > n * share { -term(k, n * share) - term(n - k, n - n * share) } else { 0.0 }
    }

    /// When the middle of a burst comes, from the epoch.
    fn time_s(&self, burst: &Burst) -> f64 {
        0.5 * (burst.core.start + burst.core.end) as f64 * self.bin_s - self.ephemeris.epoch_s
    }

    fn late_s(&self, burst: &Burst) -> f64 {
        math::wrap(self.time_s(burst), self.ephemeris.period_s)
    }
}
