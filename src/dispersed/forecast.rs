//! What can be said of a plan before it is run: its cost, its reach and its risks.

use std::time::Instant;

use super::band::POWER_NOISE;
use super::periods::{FoldOctave, Trial};
use super::plan::{Grouping, Octave, Plan};
use crate::compute::simd::Tier;
use crate::compute::tree::Cyclic;
use crate::math::Span;
use crate::rfi::radar::{FRAME, LONGEST_BURST};
use crate::text::seconds;

/// Nominal seconds of one core.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub all_s: f64,
    /// The part that stays on the processor when a GPU screens.
    pub host_s: f64,
    /// What a fast GPU takes for the rest, in its own seconds.
    pub gpu_s: f64,
    /// The host's memory, with the piece itself as floats.
    pub memory_bytes: usize,
    pub gpu_bytes: usize,
}

// The seconds that one core of 2020 takes for each sample or power, or for each bin of a series. They are read
// off profiles of whole searches, and need only keep a forecast within a factor of two.
const PREPARE_VOLTAGE_S: f64 = 25e-9;
const PREPARE_POWER_S: f64 = 9e-9;
const CUT_S: f64 = 12e-9;
const GROUP_S: f64 = 1.7e-9;
const BOXCARS_S: f64 = 0.3e-9;
const ADDITION_S: f64 = 0.15e-9;
/// An addition in a tree of so many rows waits for memory, and takes this long instead.
const UNCACHED: (f64, f64) = (257.0, 0.6e-9);
/// For each bin of a series and each base that it is folded at, in each level of the FFA's tree.
const FOLD_S: f64 = 0.16e-9;
/// The share of that which the tree itself takes. The rest goes into making the series, and into boxcars.
const TREE_SHARE: f64 = 0.6;
/// Folding is timed if it would take each thread more nominal seconds than this, in a series of up to so many bins.
const TIMED_S: f64 = 2.0;
const TIMED_BINS: usize = 1 << 23;
/// For each bin of the stored series: packing it into the hits, and unpacking it again.
const STORE_S: f64 = 15e-9;
/// The bytes for each voltage of a piece, on the host and on a GPU: the piece, its cleaned copy and
/// its rows in every octave, and on a GPU one octave's rows.
const VOLTAGE_BYTES: [usize; 2] = [32, 4];
/// The bytes for each power of a filterbank, on the host and on a GPU: the piece, and its plane.
const POWER_BYTES: [usize; 2] = [6, 2];
/// The bytes for each bin of the series to fold: its sums, its code, and its copies on the way into the hits.
const SERIES_BYTES: usize = 14;
/// The most that a piece's trees take of a GPU.
const TREE_BYTES: usize = 512 << 20;
/// How many cores a fast GPU screens as quickly as.
const GPU_CORES: f64 = 200.0;

impl Plan {
    /// For a piece that holds `held` samples of each channel, and makes its part of the series to fold.
    pub fn cost(&self, own: u64, held: u64) -> Cost {
        let band = &self.band;
        let streams = (band.centres_hz.len() * band.polarisations.max(1)) as f64;
        let values = own as f64 * streams;
        let prepare_s = if band.is_coherent() { PREPARE_VOLTAGE_S } else { PREPARE_POWER_S };
        let mut host_s = held as f64 * streams * prepare_s;
        let mut screen_s = 0.0;
        let whole_band = &self.octaves[..self.whole_band_octaves().count()];
        for octaves in whole_band.chunk_by(|a, b| a.stage == b.stage) {
            let stage = self.stage_of(&octaves[0]);
            let rows = stage.rows_hz.len() as f64;
            let mut groups_s = 0.0;
            match stage.grouping {
                Grouping::One { .. } if band.is_coherent() => host_s += values * CUT_S,
                Grouping::One { .. } => {}
                Grouping::Many { trials, groups } => {
                    host_s += values * CUT_S * octaves[0].trials.div_ceil(trials * groups) as f64;
                    groups_s = values * GROUP_S * octaves[0].trials.div_ceil(trials) as f64;
                }
            }
            for octave in octaves {
                let bins = (own >> octave.level) as f64 * octave.trials as f64;
                // A sum takes log₂ rows additions, and its share of copying the rows into a tree.
                let additions = libm::log2(rows) + rows / octave.trials.min(1024) as f64;
                let addition_s = if rows >= UNCACHED.0 { UNCACHED.1 } else { ADDITION_S };
                screen_s += groups_s + bins * (BOXCARS_S + additions * addition_s);
            }
        }
        // A quarter of the band adds four sums that the whole band has made already.
        for quarter in &self.octaves[whole_band.len()..] {
            screen_s += (own >> quarter.level) as f64
                * quarter.trials as f64
                * (BOXCARS_S + 4.0 * ADDITION_S);
        }
        for octave in &self.folds.octaves {
            let bins = (own >> octave.level) as f64;
            let rows = (band.centres_hz.len() * self.folds.cuts * octave.groups.len()) as f64;
            host_s += bins * 2.0 * rows * ADDITION_S;
        }
        host_s += self.folds.series_len(own) as f64 * STORE_S;
        let [host_bytes, gpu_bytes] = if band.is_coherent() { VOLTAGE_BYTES } else { POWER_BYTES };
        let held = (held as f64 * streams) as usize;
        Cost {
            all_s: host_s + screen_s,
            host_s,
            gpu_s: screen_s / GPU_CORES,
            memory_bytes: held
                .saturating_mul(host_bytes)
                .saturating_add(SERIES_BYTES * self.folds.series_len(own).min(1 << 32) as usize),
            gpu_bytes: held.saturating_mul(gpu_bytes).saturating_add(TREE_BYTES),
        }
    }

    /// The nominal seconds of one core that folding a stretch of so many samples takes. A fold of m turns has
    /// log₂m levels.
    pub fn folding_s(&self, samples: u64) -> f64 {
        let of_octave = |octave: &FoldOctave| {
            let bins = (samples >> octave.level) as f64;
            let of_trial = |trial: &Trial| {
                trial.bases.len() as f64 * libm::log2(bins / trial.bases.end as f64).max(1.0)
            };
            bins * octave.trials().map(of_trial).sum::<f64>() * FOLD_S
        };
        let unpacking_s = self.folds.series_len(samples) as f64 * STORE_S;
        unpacking_s + self.folds.octaves.iter().map(of_octave).sum::<f64>()
    }

    /// The seconds that the current thread pool takes for one nominal second of [`folding_s`](Self::folding_s).
    ///
    /// A long fold outgrows the caches, and processors differ in that by a factor of four. So where the
    /// folding takes a while, every thread times one fold of the finest octave.
    pub fn folding_pace(&self, samples: u64, tier: Tier) -> f64 {
        let threads = rayon::current_num_threads() as f64;
        let finest =
            self.folds.octaves.first().filter(|_| self.folding_s(samples) > TIMED_S * threads);
        let Some((octave, trial)) =
            finest.and_then(|octave| Some((octave, octave.trials().next()?)))
        else {
            return threads.recip();
        };
        let series = vec![1_i16; ((samples >> octave.level) as usize).min(TIMED_BINS)];
        let base = trial.bases.start.midpoint(trial.bases.end);
        let times_s = rayon::broadcast(|_| {
            let mut cyclic = Cyclic::new(tier);
            // The first fold also waits for its memory.
            let [_, time] = [(); 2].map(|()| {
                let start = Instant::now();
                cyclic.fold(&series, base, 0, |_, sums, _| _ = std::hint::black_box(sums));
                start.elapsed()
            });
            time.as_secs_f64()
        });
        let bins = series.len() as f64;
        let nominal_s = TREE_SHARE * bins * libm::log2(bins / base as f64) * FOLD_S;
        times_s.iter().sum::<f64>() / threads / nominal_s / threads
    }

    /// The share by which the power rises in a sum of `noise` powers with an S/N. A filterbank does
    /// not say how many powers each of its own holds.
    pub fn rise(&self, snr: f64, noise: f64) -> Option<f64> {
        self.band.is_coherent().then(|| snr / noise.sqrt())
    }

    /// The S/N that a boxcar of a filterbank needs if its noise is as skewed as the header allows, where that is
    /// over 5% more than `snr`, which it needs with the `terms` of Gaussian noise.
    pub fn skewed_snr(&self, octave: &Octave, terms: f64, samples: u64, snr: f64) -> Option<f64> {
        let terms = terms * self.band.least_terms() / POWER_NOISE;
        let skewed = (!self.band.is_coherent()).then(|| self.least_snr(octave, terms, samples));
        skewed.filter(|&skewed| skewed > 1.05 * snr)
    }

    /// What the user should know before the search.
    pub fn warnings(&self) -> Vec<String> {
        let Self { band, settings, .. } = self;
        let burst_s = (LONGEST_BURST * FRAME) as f64 * band.sample_s;
        let sweep_s = settings.farthest_dm() * band.sweep_s();
        let mut warnings = Vec::new();
        if settings.blank && band.is_coherent() && sweep_s < burst_s {
            warnings.push(format!(
                "these DMs sweep the band in {} at most, so a bright pulse under {} long may be blanked \
                 as radar: --no-blank keeps it",
                seconds(sweep_s),
                seconds(burst_s)
            ));
        }
        if let Some((asked_s, Span { low, high })) = settings.period_s.zip(self.folds.periods_s())
            && (low > asked_s.low * 1.001 || high < asked_s.high)
        {
            warnings.push(format!(
                    "only the periods from {} to {} of --period are folded: a turn needs 16 samples, and a \
                     fold 8 turns",
                    seconds(low.max(asked_s.low)),
                    seconds(high.min(asked_s.high))
                ));
        }
        warnings
    }
}
