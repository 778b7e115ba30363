//! The matched filter for a Gaussian pulse, and how often noise passes it.

use std::f64::consts::{PI, SQRT_2};

use super::parts::{BINS, Profile};

/// A Gaussian's full width at half height over its deviation: √(8 ln 2).
const WIDTH_IN_DEVIATIONS: f64 = 2.354_82;

/// A Gaussian pulse of one width.
pub struct Template {
    /// In bins.
    pub deviation: f64,
    /// The bins from one trial phase to the next. Midway between, a pulse loses under 2% of its S/N.
    pub stride: usize,
    /// Out to three deviations on each side.
    heights: Vec<f64>,
}

/// What a template gives at each trial phase: a sum, and its variance in white noise.
#[derive(Clone)]
pub struct Filtered(pub Vec<[f64; 2]>);

impl Template {
    pub fn new(deviation: f64) -> Self {
        let reach = (3.0 * deviation).ceil() as i32;
        let height = |bin: i32| libm::exp(-0.5 * (f64::from(bin) / deviation).powi(2));
        let stride = 1 << ((0.5 * deviation) as usize).max(1).ilog2();
        Self { deviation, stride, heights: (-reach..=reach).map(height).collect() }
    }

    /// The bins that it covers to each side.
    pub fn reach(&self) -> usize {
        self.heights.len() / 2
    }

    /// At half height, in turns.
    pub fn width(&self) -> f64 {
        WIDTH_IN_DEVIATIONS * self.deviation / BINS as f64
    }

    /// With the profile's mean taken out, the sum is Σ t·s − Σ t·w · Σ s / Σ w, and its variance is
    /// Σ t²·w − (Σ t·w)² / Σ w, for the heights t, the sums s and the weights w.
    pub fn filter(&self, profile: &Profile) -> Filtered {
        let weight = profile.weight().max(f64::MIN_POSITIVE);
        let mean = profile.sums.iter().copied().map(f64::from).sum::<f64>() / weight;
        let at = |middle: usize| {
            let [mut sum, mut once, mut twice] = [0.0; 3];
            for (bin, height) in (middle + BINS - self.reach()..).zip(&self.heights) {
                let weighted = height * f64::from(profile.weights[bin % BINS]);
                sum += height * f64::from(profile.sums[bin % BINS]);
                once += weighted;
                twice += height * weighted;
            }
            [sum - once * mean, twice - once * once / weight]
        };
        Filtered((0..BINS).step_by(self.stride).map(at).collect())
    }

    /// The S/N of a pulse in the middle of the turn.
    pub fn snr(&self, profile: &Profile) -> f64 {
        self.filter(profile).snrs().nth(BINS / 2 / self.stride).unwrap_or(0.0)
    }

    /// The best trial phase, as a bin, and its S/N.
    ///
    /// Interference that keeps time with a harmonic of the pulsar fills the whole turn with peaks. So if
    /// the rest of the turn spreads more widely than noise can, the S/N is taken against that spread.
    pub fn peak(&self, filtered: &Filtered) -> (usize, f64) {
        let snrs = Vec::from_iter(filtered.snrs());
        let best = (0..snrs.len()).max_by(|&a, &b| snrs[a].total_cmp(&snrs[b])).unwrap_or(0);
        let skipped = (2 * self.reach()).div_ceil(self.stride).min(snrs.len() / 4);
        let rest =
            Vec::from_iter((skipped..snrs.len() - skipped).map(|n| snrs[(best + n) % snrs.len()]));
        let mean = rest.iter().sum::<f64>() / rest.len() as f64;
        let variance = rest.iter().map(|snr| (snr - mean).powi(2)).sum::<f64>() / rest.len() as f64;
        // The deviation of n independent values is uncertain by 1/√(2n), and twice that is allowed.
        let independent = (rest.len() * self.stride) as f64 / ((2.0 * PI).sqrt() * self.deviation);
        let spread = (variance.sqrt() - 2.0 / (2.0 * independent).sqrt()).max(1.0);
        (best * self.stride, snrs[best] / spread)
    }

    /// The correlation in noise between two trials: exp(−d²/4σ²), where d² is the mean square of the bins between
    /// their pulses, and σ is the template's deviation.
    pub fn correlation(&self, apart_squared: f64) -> f64 {
        libm::exp(-apart_squared / (4.0 * self.deviation * self.deviation))
    }

    /// The trial phases that count as independent at an S/N.
    pub fn phases(&self, snr: f64) -> f64 {
        independent(BINS / self.stride, self.correlation((self.stride * self.stride) as f64), snr)
    }
}

impl Filtered {
    pub fn snrs(&self) -> impl Iterator<Item = f64> {
        self.0
            .iter()
            .map(|&[sum, variance]| if variance > 1e-6 { sum / variance.sqrt() } else { 0.0 })
    }

    /// Corrects the sums and the variances for a profile whose noise is `spread` times what its weights say.
    /// A weight is one over a variance, so both are divided by `spread`², and each S/N by `spread`.
    pub fn scaled(mut self, spread: f64) -> Self {
        self.0.iter_mut().flatten().for_each(|value| *value /= spread * spread);
        self
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.0
            .iter_mut()
            .flatten()
            .zip(other.0.iter().flatten())
            .for_each(|(sum, value)| *sum += value);
        self
    }
}

/// How many of some evenly spaced trials count as independent at an S/N z, if neighbours have the correlation ρ.
///
/// A trial counts if it passes z while the one before does not, which is so for the share
/// erf(z·√((1 − ρ)/(1 + ρ))/√2) of those that pass. This is Rice's formula, on a grid.
pub fn independent(trials: usize, correlation: f64, snr: f64) -> f64 {
    let apart = ((1.0 - correlation) / (1.0 + correlation)).sqrt();
    1.0 + (trials - 1) as f64 * libm::erf(snr.max(1.0) * apart / SQRT_2)
}

/// −ln of the chance that one of some independent trials of Gaussian noise reaches an S/N.
pub fn rarity(snr: f64, trials: f64) -> f64 {
    match snr {
        ..20.0 => -libm::log(-libm::expm1(-trials * 0.5 * libm::erfc(snr / SQRT_2))),
        _ => 0.5 * snr * snr + libm::log(snr * (2.0 * PI).sqrt() / trials),
    }
}
