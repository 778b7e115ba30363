//! How one FFT length is screened on a given card, as plain data.

use super::route::Route;
use super::tables;
use super::tiling::Tiling;
use super::wire::{Address, COMPLEX_BYTES, Listed, MOST_GROUPS, STEP_BYTES, WORD_BYTES};
use crate::compute::gpu::Resources;
use crate::math;
use crate::multibeam::plan::{Length, Plan};
use crate::sah::signal::Kind;

/// The loudest spectrum's total power. No power or sum of powers then overflows f16.
const LOUDEST_TOTAL: f32 = 16_384.0;
/// Twiddles carry the gain, and must fit f16 too.
const MOST_GAIN: f32 = 256.0;
/// Under this mean power, too many of a spectrum's bins are subnormal in f16.
const FAINTEST_MEAN: f32 = 1.0 / 128.0;
/// The points in a chunk for each multiprocessor: enough to hide the cost of launching.
const POINTS_PER_MULTIPROCESSOR: usize = 1 << 17;
/// The Gaussian kernel sums up to this many spectra into a point by itself.
const MOST_TERMS: usize = 4;

#[derive(Clone, Debug)]
pub struct Scheme {
    pub route: Route,
    pub tiling: Option<Tiling>,
    /// Whether a kernel of its own sums the spectra into the points of Gaussians' series.
    pub sums_points: bool,
    /// The factor on amplitudes in the first pass.
    pub gain: f32,
    /// A kernel's powers over the exact ones.
    pub power_scale: f32,
    /// The mean power of each spectrum, as the kernels see it.
    pub means: Vec<f32>,
    pub largest_mean: f32,
    pub least_mean: f32,
    /// The groups in a chunk that fills the card.
    pub full_chunk: usize,
    /// A table's half bins and the steps of a chunk, or zeros if tables do not suit the length. A
    /// chunk that has a table keeps these at the start of the scratch space.
    pub table_bytes: [usize; 2],
    /// A group's bytes in each part of [`Scratch`].
    group_bytes: [usize; 4],
    least_work_bytes: usize,
}

/// Where a chunk keeps its work.
#[derive(Clone, Copy, Debug)]
pub struct Scratch {
    pub power: Address,
    pub triplets: Address,
    pub pulses: Address,
    /// It comes last, and has all that the others leave.
    pub work: Address,
    pub work_bytes: usize,
}

impl Scheme {
    /// `means` are the spectra's exact mean powers, and the samples are scaled by `sample_scale`.
    pub fn new(
        plan: &Plan,
        length: &Length,
        means: &[f32],
        sample_scale: f32,
        card: &Resources,
    ) -> Self {
        let route = Route::choose(length, card.shared_bytes);
        let tiling = (length.folds.as_ref())
            .map(|folds| Tiling::choose(length.segments().len, folds.levels, card.shared_bytes));

        let loudest_total = math::largest(means) * sample_scale.powi(2) * length.fft_len as f32;
        let gain = (LOUDEST_TOTAL / loudest_total).sqrt().min(MOST_GAIN);
        let power_scale = (gain * sample_scale).powi(2);
        let means: Vec<f32> = means.iter().map(|mean| mean * power_scale).collect();

        let (points, has) = (length.spectra * length.fft_len, |kind| length.searches.has(kind));
        let keeps_power =
            length.searches.follow_bins() || (route == Route::Passes && has(Kind::Autocorr));
        let list_bytes = |kind| match length.segments {
            Some(segments) if has(kind) => segments.count * length.fft_len * size_of::<Listed>(),
            _ => 0,
        };
        let sums_points =
            has(Kind::Gaussian) && length.spectra / plan.gaussian().points > MOST_TERMS;
        let group_bytes = [
            usize::from(keeps_power) * points * WORD_BYTES,
            list_bytes(Kind::Triplet),
            list_bytes(Kind::Pulse),
            match route {
                Route::Fused if sums_points => plan.gaussian().points * length.fft_len * WORD_BYTES,
                Route::Fused => 0,
                Route::Rows | Route::Passes => points * COMPLEX_BYTES,
            },
        ];
        let in_memory = tiling.filter(|tiling| !tiling.is_shared);
        let full_chunk =
            (card.multiprocessors * POINTS_PER_MULTIPROCESSOR / points).clamp(1, MOST_GROUPS);
        let table_bytes = [2 * points * COMPLEX_BYTES, MOST_GROUPS * length.spectra * STEP_BYTES];
        Self {
            table_bytes: if tables::suit(length) { table_bytes } else { [0; 2] },
            route,
            tiling,
            sums_points,
            gain,
            power_scale,
            largest_mean: math::largest(&means),
            least_mean: means.iter().copied().fold(f32::INFINITY, f32::min),
            means,
            full_chunk,
            group_bytes,
            least_work_bytes: in_memory.map_or(0, |tiling| card.multiprocessors * tiling.bytes()),
        }
    }

    /// Whether f16 has the range for every spectrum.
    pub fn suits_half(&self) -> bool {
        self.means.iter().all(|&mean| mean >= FAINTEST_MEAN)
    }

    /// The scratch space that a chunk of so many groups needs.
    pub fn scratch_bytes(&self, groups: usize) -> usize {
        let [power, triplets, pulses, work] = self.parts(groups);
        power + triplets + pulses + work.max(self.least_work_bytes)
    }

    /// The most groups in a chunk that has so much scratch space.
    pub fn groups_in(&self, bytes: usize) -> usize {
        (1..=self.full_chunk).filter(|&groups| self.scratch_bytes(groups) <= bytes).count()
    }

    /// Divides `bytes` of scratch space at `start` among the parts of a chunk.
    pub fn scratch(&self, groups: usize, start: Address, bytes: usize) -> Scratch {
        let mut used = 0;
        let [power, triplets, pulses, _] = self.parts(groups);
        let [power, triplets, pulses] = [power, triplets, pulses].map(|part| {
            used += part;
            if part == 0 { 0 } else { start + (used - part) as Address }
        });
        Scratch { power, triplets, pulses, work: start + used as Address, work_bytes: bytes - used }
    }

    fn parts(&self, groups: usize) -> [usize; 4] {
        self.group_bytes.map(|bytes| (groups * bytes).next_multiple_of(256))
    }
}
