//! Choosing the pulses to plant, and counting those that came back.

use serde::Serialize;

use crate::dispersed::{Plan, Planted, Track};
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::math::random::Random;
use crate::text::{counted, seconds};

/// What to plant in each unbroken stretch of a recording.
pub struct PulseInjection {
    /// The pulses at each S/N and width.
    pub count: usize,
    pub snrs: Vec<f64>,
    /// Without these, a few widths that the search tries.
    pub widths_s: Option<Vec<f64>>,
}

/// How many pulses of one S/N and width came back.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Recovery {
    pub snr: f64,
    pub width_s: f64,
    pub planted: usize,
    pub recovered: usize,
}

impl PulseInjection {
    /// Pulses at any DM in the range, spread over the times at which their whole sweep is recorded.
    pub(super) fn pulses(&self, plan: &Plan, times_s: Span) -> Result<Vec<Planted>> {
        let dm = plan.settings.dm;
        let sweep_s = plan.band.sweep_s();
        let times_s = Span {
            low: times_s.low - dm.low.min(0.0) * sweep_s,
            high: times_s.high - dm.high.max(0.0) * sweep_s,
        };
        let fits = |width_s: f64, widths: usize| {
            8.0 * width_s * (widths * self.snrs.len() * self.count) as f64 <= times_s.width()
        };
        let usual = [4.0, 64.0, 1024.0].map(|bins| bins * plan.finest().bin_s);
        let usual_count = (2..=3)
            .filter(|&n| usual[n - 1] <= plan.settings.max_width_s && fits(usual[n - 1], n))
            .count();
        let widths_s = self.widths_s.as_deref().unwrap_or(&usual[..=usual_count]);

        let kinds =
            widths_s.iter().flat_map(|&width_s| self.snrs.iter().map(move |&snr| (width_s, snr)));
        let total = kinds.clone().count() * self.count;
        let widest_s = widths_s.iter().copied().fold(0.0, f64::max);
        if !fits(widest_s, widths_s.len()) {
            return Err(ErrorKind::Input.because(format_args!(
                "it is too short for {} up to {} wide: lower --inject-count or --inject-widths",
                counted(total, "planted pulse"),
                seconds(widest_s)
            )));
        }
        let mut random = Random::new(total as u64);
        let pulse = |(place, (width_s, snr)): (usize, (f64, f64))| Planted {
            time_s: times_s.low
                + times_s.width() * (place as f64 + random.between(0.3, 0.7)) / total as f64,
            dm: random.between(dm.low, dm.high),
            width_s,
            snr,
            seed: random.bits(),
        };
        Ok(kinds.cycle().take(total).enumerate().map(pulse).collect())
    }
}

/// Whether a candidate's track lies along a planted pulse's through the band.
pub(super) fn came_back_as(planted: &Planted, found: &Track, sweep_s: f64) -> bool {
    let width_s = planted.width_s.max(found.width_s).max(2.0 * found.bin_s);
    let slant_s = (found.dm - planted.dm) * sweep_s;
    (found.time_s - planted.time_s + 0.5 * slant_s).abs() <= width_s
        && slant_s.abs() <= 3.0 * width_s
}

/// A cell for each width and S/N, in that order.
pub(super) fn tally(mut planted: Vec<(Planted, bool)>) -> Vec<Recovery> {
    planted.sort_by(|(a, _), (b, _)| a.width_s.total_cmp(&b.width_s).then(a.snr.total_cmp(&b.snr)));
    let cell = |alike: &[(Planted, bool)]| Recovery {
        snr: alike[0].0.snr,
        width_s: alike[0].0.width_s,
        planted: alike.len(),
        recovered: alike.iter().filter(|(_, came_back)| *came_back).count(),
    };
    planted.chunk_by(|(a, _), (b, _)| (a.width_s, a.snr) == (b.width_s, b.snr)).map(cell).collect()
}
