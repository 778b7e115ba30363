//! The true period of a train of pulses. MultiBeam's searches may report any multiple of it.

/// A period is divided by each of these for as long as that makes the fold better.
const PRIMES: [u8; 18] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61];
/// A fold of fewer points shows no pulse.
const FEWEST_POINTS: f64 = 3.0;

/// The shortest period, in points of `powers`, of which `period` is a multiple.
///
/// If the train repeats k times as often, a fold at that period has the same peak with k times the
/// terms, and is √k times as significant. If it does not, the peak is k times lower, and the fold
/// is √k times less significant.
pub fn shortest(powers: &[f32], mut period: f64) -> f64 {
    let mut best = significance(powers, period);
    for prime in PRIMES.map(f64::from) {
        while period / prime >= FEWEST_POINTS {
            let divided = significance(powers, period / prime);
            if divided <= best {
                break;
            }
            period /= prime;
            best = divided;
        }
    }
    period
}

/// How far the fold's highest pair of points stands over the mean, on the scale of its noise. A
/// pair holds a pulse wherever that falls between points.
fn significance(powers: &[f32], period: f64) -> f64 {
    let len = (period.round() as usize).max(1);
    let mean = powers.iter().copied().map(f64::from).sum::<f64>() / powers.len() as f64;
    let mut sums = vec![0.0; len];
    let mut counts = vec![0.0; len];
    for (index, &power) in powers.iter().enumerate() {
        let point = ((index as f64 / period).fract() * len as f64) as usize % len;
        sums[point] += f64::from(power) - mean;
        counts[point] += 1.0;
    }
    let pair = |point: usize| {
        let next = (point + 1) % len;
        (sums[point] + sums[next]) / f64::sqrt(counts[point] + counts[next])
    };
    (0..len).map(pair).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn any_multiple_gives_the_true_period_and_the_true_one_stays() {
        const PERIOD: f64 = 11.56;
        let mut random = Random::new(1);
        let power = |n: u32| {
            random.noise().norm_sqr() + if f64::from(n) % PERIOD < 1.0 { 2.0 } else { 0.0 }
        };
        let powers = Vec::from_iter((0..2000).map(power));
        for multiple in [1.0, 2.0, 3.0, 4.0, 7.0, 12.0] {
            assert!((shortest(&powers, multiple * PERIOD) - PERIOD).abs() < 1e-9, "{multiple}");
        }
    }
}
