//! How often noise reaches an S/N. A sum of n powers of white noise follows Gamma(n).

use crate::math::Span;
use crate::math::gamma::Tail;

/// Noise passes a lower S/N so often that nothing under it is looked at.
const LEAST_SNR: f64 = 2.0;

/// ln of the chance that a sum of `noise` powers of mean 1 reaches an S/N.
pub fn log_chance(noise: f64, snr: f64) -> f64 {
    // A longer sum is as good as Gaussian, and f64 would lose its tail in rounding.
    let noise = noise.min(1e9);
    f64::from(Tail::new(noise).log_chance(noise + snr.max(LEAST_SNR) * noise.sqrt()))
}

/// The S/N that a sum of `noise` powers reaches with a chance, by bisection.
pub fn snr_with_chance(noise: f64, chance: f64) -> f64 {
    let mut snr = Span { low: LEAST_SNR, high: 256.0 };
    for _ in 0..28 {
        let middle = snr.low.midpoint(snr.high);
        let is_rare = log_chance(noise, middle) <= libm::log(chance);
        *if is_rare { &mut snr.high } else { &mut snr.low } = middle;
    }
    snr.high
}

/// −log₁₀ of the number of times that noise reaches an S/N in so many tries.
pub fn significance(noise: f64, snr: f64, tries: f64) -> f64 {
    -(log_chance(noise, snr) + libm::log(tries)) / std::f64::consts::LN_10
}
