//! Taking a train of pulses that has been found out of a series, so that it gives no further folds.

use crate::math::Span;

/// Where and when a periodic signal peaks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ephemeris {
    pub period_s: f64,
    pub dm: f64,
    /// When one of its peaks passes the top of the band.
    pub epoch_s: f64,
    /// The width of the boxcar that fits it best.
    pub width_s: f64,
}

/// A train whose on-pulse windows fill more than this share of a turn is subtracted, and not masked. Masking
/// would cost any other fold over 1 − √(2/3) = 18% of its S/N.
const MOST_MASKED: f64 = 1.0 / 3.0;
/// A mean profile is that of at least so many turns, and of so many bins in each phase. It then follows
/// a train that fades or wanders, and takes under 2% of the variance with it.
const PROFILE_TURNS: f64 = 32.0;
const PROFILE_BINS: f64 = 64.0;

/// A pulsar, or periodic interference.
#[derive(Clone, Debug)]
pub struct Train {
    pub ephemeris: Ephemeris,
    /// The on-pulse windows, in seconds from a peak.
    pub windows_s: Vec<Span>,
    /// The length of the bins in which the windows were measured.
    pub bin_s: f64,
}

impl Train {
    /// Takes the train out of a series, by masking its windows or by subtracting its mean profile.
    ///
    /// `delay_s` is the time by which the train lags the top of the band in this series, and `smear_s`
    /// the time by which it is wider there.
    pub fn remove(&self, series: &mut [f32], bin_s: f64, delay_s: f64, smear_s: f64) {
        let Ephemeris { period_s, epoch_s, .. } = self.ephemeris;
        // A bin is masked if its middle lies in a window. Longer bins than those of the measurement blur
        // the train further, and a delay was rounded by up to a quarter of a bin.
        let margin_s = 0.5 * (smear_s + (bin_s - self.bin_s).max(0.0)) + 0.25 * bin_s;
        let windows_s = || self.windows_s.iter().map(|window| window.widened(margin_s));
        if windows_s().map(Span::width).sum::<f64>() > MOST_MASKED * period_s {
            return self.subtract(series, bin_s);
        }
        let first_s = (epoch_s + delay_s).rem_euclid(period_s) - period_s;
        for turn in 0..(series.len() as f64 * bin_s / period_s) as usize + 3 {
            for Span { low, high } in windows_s() {
                let in_bins =
                    |time_s: f64| (first_s + turn as f64 * period_s + time_s) / bin_s + 0.5;
                let end = (in_bins(high) as usize).min(series.len());
                series[(in_bins(low) as usize).min(end)..end].fill(0.0);
            }
        }
    }

    /// Subtracts from each part of a series its own mean profile.
    fn subtract(&self, series: &mut [f32], bin_s: f64) {
        let Ephemeris { period_s, width_s, .. } = self.ephemeris;
        // With 8 phases in a width, a step of the profile leaves a few percent of a pulse.
        let phases = (8.0 * period_s / width_s.max(bin_s)).clamp(32.0, 1024.0) as usize;
        let least = (PROFILE_TURNS * period_s / bin_s).max(PROFILE_BINS * phases as f64);
        let len = series.len().div_ceil((series.len() / least as usize).max(1));
        let phase_of =
            |bin: usize| (bin as f64 * (bin_s / period_s) * phases as f64) as usize % phases;
        for part in series.chunks_mut(len.max(1)) {
            let mut sums = vec![(0.0, 0.0f32); phases];
            for (bin, &value) in part.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                let (sum, count) = &mut sums[phase_of(bin)];
                (*sum, *count) = (*sum + value, *count + 1.0);
            }
            for (bin, value) in part.iter_mut().enumerate().filter(|(_, value)| **value != 0.0) {
                let (sum, count) = sums[phase_of(bin)];
                *value -= sum / count;
            }
        }
    }
}
