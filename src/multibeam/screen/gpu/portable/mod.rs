//! The kernels that any GPU runs, in f32 and on one stream. `chunk.h` has a map of them.

mod folding;
mod launches;
mod wire;

use super::kernels::{Chunk, Kernels, Loader, Profile};
use super::precision::Precision;
use super::stream::Stream;
use crate::compute::gpu::{Buffer, Gpu, MOST_OUTPUT_BYTES, Queue};
use crate::error::{ErrorKind, Result};
use crate::math::Complex32;
use crate::multibeam::exact::Job;
use crate::multibeam::plan::{Length, Plan};
use crate::sah::signal::Kind;
use folding::Folding;
use launches::Launches;

/// A block transforms a row of so many points, and a pass cuts a spectrum into up to so many parts.
const ROW_BITS: u32 = 12;
const PASS_BITS: u32 = 5;
/// The points in a chunk for each multiprocessor: enough to hide the gaps between launches.
const POINTS_PER_MULTIPROCESSOR: usize = 1 << 18;
const BLOCKS_PER_MULTIPROCESSOR: usize = 32;
/// Larger chunks than this allows gain nothing, and other programs want the memory.
const MOST_SCRATCH_BYTES: usize = 400 << 20;
/// The Gaussian kernel sums up to this many spectra into a point by itself.
const MOST_TERMS: usize = 4;

/// Loads the portable kernels.
pub struct Portable;

struct Loaded<'a> {
    plan: &'a Plan,
    /// Scaled so that none is larger than 1.
    samples: Buffer,
    beam_weights: Buffer,
    /// The blocks that a launch needs to keep the device busy.
    filling_blocks: usize,
    /// One for each of the plan's lengths.
    tables: Vec<Tables>,
    /// What a chunk needs besides `work`, which is the stream's own scratch space.
    power: Buffer,
    summaries: Buffer,
    site_means: Buffer,
    site_scores: Buffer,
}

/// What the kernels are given for one length.
struct Tables {
    profile: Profile,
    means: Buffer,
    folds: Option<FoldTables>,
}

struct FoldTables {
    folding: Folding,
    batches: Buffer,
    weights: Buffer,
}

/// The bytes that some pairs need in each buffer.
#[derive(Clone, Copy, Default)]
struct Needs {
    work: usize,
    power: usize,
    summaries: usize,
    /// For the means, and again for the scores.
    sites: usize,
}

impl Loader for Portable {
    fn load<'a>(
        &self,
        job: &'a Job,
        gpu: &'a dyn Gpu,
        streams: &mut [Stream],
    ) -> Result<Box<dyn Kernels + 'a>> {
        let Stream { queue, scratch, .. } = &mut streams[0];
        let resources = gpu.resources();
        let others = size_of_val(&job.samples[..]) + 2 * MOST_OUTPUT_BYTES;
        let room = resources.memory_bytes.saturating_sub(others);
        let largest = job.samples.iter().map(Complex32::norm_sqr).fold(0.0, f32::max);
        let power_scale = 1.0 / largest;

        let mut tables = Vec::new();
        let mut needs = Needs::default();
        for (length, means) in job.plan.lengths.iter().zip(&job.spectrum_means) {
            let folds = FoldTables::upload(length, gpu, &mut **queue)?;
            let one = Needs::of_one_pair(&job.plan, length, folds.as_ref());
            let points = length.spectra * length.fft_len;
            let filling = resources.multiprocessors * POINTS_PER_MULTIPROCESSOR / points;
            // Half is left over, since the lengths may each need the most of a different buffer.
            let fitting =
                (room / 2).min(resources.buffer_bytes).min(MOST_SCRATCH_BYTES) / one.total();
            let most_groups = filling.min(fitting).clamp(1, wire::MOST_PAIRS);
            needs.cover(one, most_groups);
            let means: Vec<f32> = means.iter().map(|mean| mean * power_scale).collect();
            tables.push(Tables {
                means: queue.upload(gpu, &means)?,
                profile: Profile {
                    most_groups,
                    power_scale,
                    means,
                    suits_half: false,
                    series_kernels: series_kernels(&job.plan, length, folds.as_ref()),
                },
                folds,
            });
        }
        if needs.total() > room || needs.work > resources.buffer_bytes {
            let needed = (needs.total() + others).div_ceil(1 << 20);
            let usable = resources.memory_bytes >> 20;
            let at_once = resources.buffer_bytes >> 20;
            return Err(ErrorKind::Unavailable.because(format_args!(
                "this unit needs {needed} MiB of device memory, and {usable} MiB may be used, \
                 {at_once} in one piece"
            )));
        }

        scratch.reserve(gpu, needs.work)?;
        let sample_scale = power_scale.sqrt();
        let samples: Vec<Complex32> = job.samples.iter().map(|z| z * sample_scale).collect();
        let beam_weights = job.plan.gaussian.as_ref().map_or(&[][..], |model| &model.weights);
        Ok(Box::new(Loaded {
            plan: &job.plan,
            samples: queue.upload(gpu, &samples)?,
            beam_weights: queue.upload(gpu, beam_weights)?,
            filling_blocks: BLOCKS_PER_MULTIPROCESSOR * resources.multiprocessors,
            tables,
            power: gpu.allocate(needs.power)?,
            summaries: gpu.allocate(needs.summaries)?,
            site_means: gpu.allocate(needs.sites)?,
            site_scores: gpu.allocate(needs.sites)?,
        }))
    }
}

impl Kernels for Loaded<'_> {
    fn profile(&self, length: usize) -> &Profile {
        &self.tables[length].profile
    }

    /// As `bin_of` in `spectra.cl`: the passes leave the digits of a row's number in reverse order.
    fn bin(&self, length: usize, column: usize) -> usize {
        let mut row = column >> ROW_BITS;
        let mut bin = column - (row << ROW_BITS);
        for (bits, _) in passes(self.plan.lengths[length].fft_len).rev() {
            bin = (bin << bits) + row % (1 << bits);
            row >>= bits;
        }
        bin
    }

    fn streams(&self) -> usize {
        1
    }

    fn prepare(&mut self, _: Precision, _: &mut Stream) -> Result<()> {
        Ok(())
    }

    fn launch(&self, chunk: &Chunk, stream: &mut Stream) -> Result<()> {
        Launches::new(self, chunk, stream).all()
    }
}

impl FoldTables {
    fn upload(length: &Length, gpu: &dyn Gpu, queue: &mut dyn Queue) -> Result<Option<Self>> {
        let plan = |folds| Folding::new(folds, length.segments().len);
        let Some(folding) = length.folds.as_ref().and_then(plan) else { return Ok(None) };
        let batches = queue.upload(gpu, &folding.batches)?;
        let weights = queue.upload(gpu, &folding.weights)?;
        Ok(Some(Self { folding, batches, weights }))
    }
}

impl Needs {
    fn of_one_pair(plan: &Plan, length: &Length, folds: Option<&FoldTables>) -> Self {
        let points = length.spectra * length.fft_len;
        let sites = length.segments.map_or(0, |segments| segments.count * length.fft_len);
        let rows = length.fft_len.div_ceil(1 << ROW_BITS);
        let uses_work =
            rows > 1 || length.searches.has(Kind::Autocorr) || sums_points(plan, length);
        let long_tiles = folds.map(|tables| &tables.folding).filter(|folding| !folding.is_shared);
        let tile_words = long_tiles.map_or(0, |folding| sites * folding.argument.pitch as usize);
        Self {
            work: size_of::<f32>() * tile_words.max(if uses_work { 2 * points } else { 0 }),
            power: size_of::<f32>() * points,
            summaries: size_of::<wire::Summary>() * length.spectra * rows,
            sites: size_of::<f32>() * sites,
        }
    }

    /// Grows to hold so many pairs like `one`.
    fn cover(&mut self, one: Self, pairs: usize) {
        self.work = self.work.max(pairs * one.work);
        self.power = self.power.max(pairs * one.power);
        self.summaries = self.summaries.max(pairs * one.summaries);
        self.sites = self.sites.max(pairs * one.sites);
    }

    fn total(self) -> usize {
        self.work + self.power + self.summaries + 2 * self.sites
    }
}

/// The log2 of the points, and of their stride, for each pass that cuts a spectrum into rows.
fn passes(fft_len: usize) -> impl DoubleEndedIterator<Item = (u32, u32)> {
    let fft_bits = fft_len.ilog2();
    let strides = (ROW_BITS..fft_bits).step_by(PASS_BITS as usize).rev();
    strides.map(move |stride_bits| ((fft_bits - stride_bits).min(PASS_BITS), stride_bits))
}

/// Whether a kernel of its own sums the spectra into the points of Gaussians' series.
fn sums_points(plan: &Plan, length: &Length) -> bool {
    length.searches.has(Kind::Gaussian) && length.spectra / plan.gaussian().points > MOST_TERMS
}

fn series_kernels(plan: &Plan, length: &Length, folds: Option<&FoldTables>) -> String {
    let summing = if sums_points(plan, length) { "sum_points " } else { "" };
    let folds = folds.map(|tables| (tables.folding.is_shared, tables.folding.argument.levels));
    match folds {
        Some((true, levels)) => format!("{summing}folds of {levels} levels"),
        Some((false, _)) => format!("{summing}long_folds"),
        None => summing.into(),
    }
}
