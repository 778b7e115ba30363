//! How often noise alone gives a detection. All of it has the same bits on every system.

use std::ops::Range;

use crate::math::gamma::Tail;
use crate::multibeam::plan::{Length, Plan};
use crate::sah::signal::{Detail, Kind, Signal};
use crate::sah::workunit::Settings;

/// In noise, a lag's power is this times a chi-square with one degree of freedom.
const LAG_SCALE: f64 = 0.4;

/// The nats by which a signal passes its threshold: noise gives one as good exp(-excess) times as
/// often as one that only just passes.
pub fn excess(signal: &Signal, settings: &Settings) -> f64 {
    let power = signal.peak_power;
    let excess = match signal.detail {
        Detail::Spike => power - settings.spike_thresh,
        Detail::Autocorr { .. } => log_lag_chance(settings.autocorr_thresh) - log_lag_chance(power),
        Detail::Gaussian { null_chisqr, .. } => {
            log_flat_chance(settings.gauss_null_chi_sq_thresh, settings)
                - log_flat_chance(null_chisqr, settings)
        }
        Detail::Pulse { snr, profile_len, .. } => {
            let terms = ((snr / power) * (snr / power)).round();
            let log_chance = log_tail(terms, terms * (1.0 + power)) + libm::log(profile_len as f64);
            -settings.pulse_thresh - log_chance
        }
        // Only the highest of the three bursts is known.
        Detail::Triplet { .. } => power - settings.triplet_thresh - libm::log(3.0),
    };
    excess.max(0.0)
}

/// Lowers every threshold, so that noise passes it about exp(`nats`) times as often.
pub fn lower_thresholds(settings: &mut Settings, nats: f64) {
    if nats == 0.0 {
        return;
    }
    let null_chi = settings.gauss_null_chi_sq_thresh;
    settings.spike_thresh = (settings.spike_thresh - nats).max(1.0);
    settings.autocorr_thresh = commoner_lag_power(settings.autocorr_thresh, nats);
    settings.gauss_null_chi_sq_thresh = rarer_null_chi(null_chi, -nats, settings);
    settings.pulse_thresh = (settings.pulse_thresh - nats).max(1.0);
    // Each of the three bursts must pass it.
    settings.triplet_thresh = (settings.triplet_thresh - nats / 3.0).max(1.0);
}

/// The power of a lag that noise passes exp(`nats`) times as often as `power`.
fn commoner_lag_power(power: f64, nats: f64) -> f64 {
    level_with(log_lag_chance(power) + nats, log_lag_chance, 1.0..100.0)
}

/// The flat line's chi-square that noise passes exp(-`nats`) times as often as `null_chi`.
pub fn rarer_null_chi(null_chi: f64, nats: f64, settings: &Settings) -> f64 {
    let log_chance = |chi| log_flat_chance(chi, settings);
    level_with(log_chance(null_chi) - nats, log_chance, 1.1..10.0)
}

/// The level at which a falling `log_chance` reaches `target`, by bisection.
fn level_with(target: f64, log_chance: impl Fn(f64) -> f64, mut levels: Range<f64>) -> f64 {
    for _ in 0..30 {
        let middle = 0.5 * (levels.start + levels.end);
        if log_chance(middle) > target { levels.start = middle } else { levels.end = middle }
    }
    levels.start
}

/// The candidates that a unit of noise gives, on average.
pub fn expected(plan: &Plan, settings: &Settings) -> f64 {
    let by_kind = Kind::ALL.map(|kind| expected_by_length(kind, plan, settings, usize::MAX));
    (0..plan.lengths.len()).map(|length| by_kind.iter().map(|all| all[length]).sum::<f64>()).sum()
}

/// A score that noise passes about so many times in a plan, or more often. Triplets, and kinds that
/// are not searched, get the lowest number there is.
pub fn score_passed(times: f64, kind: Kind, plan: &Plan, settings: &Settings) -> f32 {
    // The folds of higher levels only add to the count, and their chances are slow to sum.
    let expected: f64 = expected_by_length(kind, plan, settings, 1).iter().sum();
    let nats = libm::log(times / expected);
    let score = match kind {
        _ if !nats.is_finite() => return f32::MIN,
        Kind::Triplet => return f32::MIN,
        Kind::Spike => settings.spike_thresh - nats,
        Kind::Autocorr => commoner_lag_power(settings.autocorr_thresh, nats),
        // Its score is in nats.
        Kind::Gaussian => f64::from(plan.report_floor[kind]) - nats,
        // A fold's threshold is `pulse_thresh` nats or more, and its score is 1 there.
        Kind::Pulse => 1.0 - nats / settings.pulse_thresh,
    };
    score as f32
}

/// The candidates of one kind at each length, from folds of up to so many levels.
fn expected_by_length(kind: Kind, plan: &Plan, settings: &Settings, levels: usize) -> Vec<f64> {
    let mut sites = vec![0; plan.lengths.len()];
    plan.pairs.iter().for_each(|&pair| sites[usize::from(pair.length)] += plan.sites(pair, kind));
    let of_length = |(length, sites)| match sites {
        0 => 0.0,
        _ => sites as f64 * per_site(kind, length, settings, levels) * distinct_share(kind),
    };
    plan.lengths.iter().zip(sites).map(of_length).collect()
}

/// The share of passed trials that are separate candidates, since neighbouring drift rates, periods
/// and positions see the same noise. Measured on noise, with the steps of `search`.
fn distinct_share(kind: Kind) -> f64 {
    match kind {
        Kind::Spike => 0.65,
        Kind::Autocorr => 1.0,
        Kind::Gaussian => 0.02,
        Kind::Pulse => 0.3,
        Kind::Triplet => 0.3,
    }
}

/// The trials at one site, times the chance that each passes.
fn per_site(kind: Kind, length: &Length, settings: &Settings, most_levels: usize) -> f64 {
    let bins = length.fft_len;
    match kind {
        Kind::Spike => bins as f64 * sum_chance(1, bins, settings.spike_thresh),
        Kind::Autocorr => 0.5 * bins as f64 * libm::exp(log_lag_chance(settings.autocorr_thresh)),
        // Points that sum several spectra hardly ever reach the least peak.
        Kind::Gaussian if length.spectra > settings.gauss_pot_length => 0.0,
        Kind::Gaussian => libm::exp(log_flat_chance(settings.gauss_null_chi_sq_thresh, settings)),
        // Two outer points, with one or two middles. All three are high if, at three times the
        // threshold, one point would be.
        Kind::Triplet => {
            let points = length.segments().len;
            0.75 * (points * points) as f64 * sum_chance(1, points, 3.0 * settings.triplet_thresh)
        }
        Kind::Pulse => {
            let (folds, points) = (length.folds(), length.segments().len);
            let levels = 0..folds.levels.min(most_levels);
            let levels = folds.families().iter().flat_map(|f| levels.clone().map(move |j| (f, j)));
            let trials = levels.map(|(family, level)| {
                let len = family.lengths.start().midpoint(*family.lengths.end());
                let threshold = f64::from(family.threshold(len, level));
                let elements = family.periods.clone().count() * (len >> level);
                elements as f64 * sum_chance(family.terms(level), points, threshold)
            });
            trials.sum()
        }
    }
}

/// The chance that a sum of `terms` of `points` noise powers passes `level` times the mean of all.
///
/// The sum's share of the total follows a beta distribution, whose tail is the chance of fewer than
/// `terms` successes in `points` - 1 trials.
fn sum_chance(terms: usize, points: usize, level: f64) -> f64 {
    let (share, trials) = (level / points as f64, (points - 1) as f64);
    let log_factorial = |n: f64| libm::lgamma(n + 1.0);
    let binomial = |k: f64| {
        let log_ways = log_factorial(trials) - log_factorial(k) - log_factorial(trials - k);
        libm::exp(log_ways + k * libm::log(share) + (trials - k) * libm::log1p(-share))
    };
    if share < 1.0 { (0..terms).map(|k| binomial(k as f64)).sum() } else { 0.0 }
}

fn log_lag_chance(power: f64) -> f64 {
    log_tail(0.5, 0.5 * power / LAG_SCALE)
}

fn log_flat_chance(null_chi: f64, settings: &Settings) -> f64 {
    let half = 0.5 * settings.gauss_pot_length as f64;
    log_tail(half, half * null_chi)
}

fn log_tail(shape: f64, level: f64) -> f64 {
    f64::from(Tail::new(shape).log_chance(level))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn sums_of_noise_pass_a_level_as_often_as_the_formula_says() {
        let (mut random, trials) = (Random::new(1), 200_000);
        let mut passes = || {
            let powers: [f32; 16] = std::array::from_fn(|_| random.noise().norm_sqr());
            powers[..3].iter().sum::<f32>() > 7.0 * crate::math::mean(&powers)
        };
        let share = (0..trials).filter(|_| passes()).count() as f64 / f64::from(trials);
        assert!((share / sum_chance(3, 16, 7.0) - 1.0).abs() < 0.06, "{share}");
    }
}
