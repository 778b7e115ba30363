//! The kernels that are tuned for CUDA, and a job's samples and tables as they need them.

mod coarse_screen;
mod launches;
mod programs;
mod route;
mod scheme;
mod tables;
mod tiling;
mod weights;
mod wire;

use std::collections::HashMap;

pub use coarse_screen::CoarseScreen;
pub use programs::Build;

use super::answers::Answers;
use super::groups::Group;
use super::kernels::{Chunk, Kernels, Loader, Profile};
use super::precision::Precision;
use super::stream::Stream;
use crate::compute::gpu::{Argument, Buffer, Gpu, Launch, MOST_OUTPUT_BYTES, Queue};
use crate::error::{ErrorKind, Result};
use crate::math::Complex32;
use crate::multibeam::exact::Job;
use crate::multibeam::plan::Length;
use crate::multibeam::screen::{Limits, Proceed, Stage};
use launches::{Launches, Shape};
use programs::Kernel;
use scheme::Scheme;
use tiling::Weights;
use weights::SharingWeights;
use wire::{Address, COMPLEX_BYTES};

/// The columns of each table of roots, which has 16 rows.
const ROOT_COLUMNS: [usize; 6] = [2, 4, 8, 16, 32, 256];
/// Larger chunks than this allows gain nothing, and other programs want the memory.
const MOST_SCRATCH_BYTES: usize = 288 << 20;

struct Tuned<'a> {
    job: &'a Job,
    gpu: &'a dyn Gpu,
    build: Build,
    /// One for each of the plan's lengths.
    lengths: Vec<LengthTables>,
    beam_weights: Buffer,
    streams: usize,
    sample_scale: f32,
    /// The tables of roots, then the samples.
    constants: HashMap<Precision, Buffer>,
    /// Uploaded when f16 is prepared.
    weights: Option<SharingWeights>,
    /// The scratch space that the coarse-rate screen's streams may take in all, or 0 if there is no room for them.
    coarse_screen_bytes: usize,
}

struct LengthTables {
    scheme: Scheme,
    profile: Profile,
    /// The most groups in a chunk that keeps its powers beside a table, or 0 if it can have none.
    groups_beside_table: usize,
    means: Buffer,
    folds: Option<FoldTables>,
}

struct FoldTables {
    argument: wire::Folds,
    per_deviation: f32,
    _weights: Buffer,
}

impl Loader for Build {
    fn load<'a>(
        &self,
        job: &'a Job,
        gpu: &'a dyn Gpu,
        streams: &mut [Stream],
    ) -> Result<Box<dyn Kernels + 'a>> {
        let largest = job.samples.iter().map(|z| z.norm_sqr()).fold(0.0, f32::max);
        let sample_scale = 1.0 / largest.sqrt();
        let scheme = |(length, means): (&Length, &Vec<f32>)| {
            Scheme::new(&job.plan, length, means, sample_scale, gpu.resources())
        };
        let schemes = Vec::from_iter(job.plan.lengths.iter().zip(&job.spectrum_means).map(scheme));
        let Room { used_streams, scratch_bytes, coarse_screen_bytes } =
            reserve_scratch(job, &schemes, gpu, streams)?;
        let queue = &mut *streams[0].queue;
        let upload = |(length, scheme)| {
            LengthTables::upload(length, scheme, *self, scratch_bytes, gpu, queue)
        };
        let lengths = job.plan.lengths.iter().zip(schemes).map(upload).collect::<Result<_>>()?;
        let beam = job.plan.gaussian.as_ref().map_or(&[0.0][..], |model| &model.weights);
        Ok(Box::new(Tuned {
            job,
            gpu,
            build: *self,
            lengths,
            beam_weights: queue.upload(gpu, beam)?,
            streams: used_streams,
            sample_scale,
            constants: HashMap::new(),
            weights: None,
            coarse_screen_bytes,
        }))
    }
}

impl Kernels for Tuned<'_> {
    fn profile(&self, length: usize) -> &Profile {
        &self.lengths[length].profile
    }

    fn bin(&self, length: usize, column: usize) -> usize {
        self.lengths[length].scheme.route.bin(column, self.job.plan.lengths[length].fft_len)
    }

    fn streams(&self) -> usize {
        self.streams
    }

    /// Rounds the roots and the samples to a precision, the first time that it is used.
    fn prepare(&mut self, precision: Precision, stream: &mut Stream) -> Result<()> {
        if self.constants.contains_key(&precision) {
            return Ok(());
        }
        if precision == Precision::Half {
            self.weights = Some(SharingWeights::upload(self.gpu, &mut *stream.queue)?);
        }
        let roots = roots();
        let count = roots.len() + self.job.samples.len();
        let rounded = self.gpu.allocate(count * precision.uniform_bytes())?;
        let mut target = rounded.address();
        self.constants.insert(precision, rounded);
        for (values, scale) in [(&roots, 1.0), (&self.job.samples, self.sample_scale)] {
            let exact = stream.queue.upload(self.gpu, values)?;
            let program = self.build.program(Kernel::Narrow, precision);
            let name = Kernel::Narrow.to_string();
            let launch = Launch::new(program, &name, [values.len().div_ceil(128), 1, 1], 128);
            let count = values.len() as u32;
            // SAFETY: `exact` and the rest of `rounded` both hold `count` values, and the wait follows.
            unsafe {
                stream.launch(Stage::Spectra, 0, &launch, &[&exact, &target, &count, &scale])
            }?;
            stream.queue.wait()?;
            target += (values.len() * precision.uniform_bytes()) as Address;
        }
        Ok(())
    }

    fn take_long(
        &self,
        pairs: &mut Vec<usize>,
        limits: &Limits,
        coarse_screen: &mut CoarseScreen,
    ) -> Vec<usize> {
        if self.coarse_screen_bytes == 0 {
            Vec::new()
        } else {
            coarse_screen.take(&self.job.plan, pairs, limits)
        }
    }

    fn screen_coarsely(
        &self,
        pairs: Vec<usize>,
        limits: &Limits,
        proceed: Proceed,
        coarse_screen: &mut CoarseScreen,
    ) -> Result<(Answers, Vec<usize>)> {
        coarse_screen.screen_coarsely(self, pairs, limits, proceed)
    }

    fn share(&self, groups: &mut [Group], limits: &Limits) {
        self.share_tables(groups, limits);
    }

    fn launch(&self, chunk: &Chunk, stream: &mut Stream) -> Result<()> {
        Launches::new(self, chunk, stream).run()
    }
}

impl Tuned<'_> {
    /// Queues a kernel in a precision. Its time counts toward a stage and an FFT length.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    unsafe fn queue(
        &self,
        stream: &mut Stream,
        (stage, fft_len): (Stage, usize),
        (kernel, precision): (Kernel, Precision),
        Shape { grid, block, shared_bytes }: Shape,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let program = self.build.program(kernel, precision);
        let launch = Launch { program, kernel: &kernel.to_string(), grid, block, shared_bytes };
        // SAFETY: the caller's promise.
        unsafe { stream.launch(stage, fft_len, &launch, arguments) }
    }

    fn weights(&self) -> &SharingWeights {
        self.weights.as_ref().expect("f16 is prepared before rates share their transforms")
    }

    /// The samples, in a precision that has been prepared.
    fn samples(&self, precision: Precision) -> Address {
        self.roots(precision, usize::MAX)
    }

    /// The table of roots with so many columns.
    fn roots(&self, precision: Precision, columns: usize) -> Address {
        let before: usize = ROOT_COLUMNS.iter().filter(|&&other| other < columns).sum();
        self.constants[&precision].address() + (16 * before * precision.uniform_bytes()) as Address
    }
}

impl LengthTables {
    fn upload(
        length: &Length,
        scheme: Scheme,
        build: Build,
        scratch_bytes: usize,
        gpu: &dyn Gpu,
        queue: &mut dyn Queue,
    ) -> Result<Self> {
        let upload_folds = |(folds, tiling)| -> Result<_> {
            let Weights { table, per_deviation, folds } = Weights::new(folds, tiling);
            let weights = queue.upload(gpu, &table)?;
            let argument = wire::Folds { weights: weights.address(), ..folds };
            Ok(FoldTables { argument, per_deviation, _weights: weights })
        };
        let folds = length.folds.as_ref().zip(scheme.tiling).map(upload_folds).transpose()?;
        let groups_beside_table = match scheme.table_bytes.iter().sum() {
            0 => 0,
            table_bytes => scheme.groups_in(scratch_bytes.saturating_sub(table_bytes)),
        };
        let fold_kernel = scheme.tiling.map(|tiling| tiling.kernel());
        let profile = Profile {
            most_groups: scheme.groups_in(scratch_bytes),
            power_scale: scheme.power_scale,
            means: scheme.means.clone(),
            suits_half: build.has_half() && scheme.suits_half(),
            series_kernels: format!("{:?}", (fold_kernel, scheme.sums_points)),
        };
        Ok(Self {
            means: queue.upload(gpu, &scheme.means)?,
            scheme,
            profile,
            groups_beside_table,
            folds,
        })
    }
}

/// How the card's memory is shared out.
struct Room {
    /// The streams that have room for a chunk, and that room.
    used_streams: usize,
    scratch_bytes: usize,
    coarse_screen_bytes: usize,
}

/// Gives as many streams as possible the room for a chunk, after setting aside the coarse-rate screen's.
fn reserve_scratch(
    job: &Job,
    schemes: &[Scheme],
    gpu: &dyn Gpu,
    streams: &mut [Stream],
) -> Result<Room> {
    let most = |bytes: fn(&Scheme) -> usize| schemes.iter().map(bytes).max().unwrap_or(0).max(1);
    let least = most(|scheme| scheme.scratch_bytes(1));
    let wanted = most(|scheme| {
        scheme.scratch_bytes(scheme.full_chunk) + scheme.table_bytes.iter().sum::<usize>()
    });
    // The samples in three forms, their tables, and the most lags and flags that a round writes.
    let others = 4 * COMPLEX_BYTES * job.samples.len() + 2 * MOST_OUTPUT_BYTES;
    let offered = gpu.resources().memory_bytes;
    let room = offered.saturating_sub(others);
    if room < least {
        let [needs, has] = [least + others, offered].map(|bytes| bytes.div_ceil(1 << 20));
        return Err(ErrorKind::Unavailable.because(format_args!(
            "this unit needs {needs} MiB of device memory, and {has} MiB may be used"
        )));
    }
    let coarse_screen_bytes = coarse_screen::scratch_bytes((room - least) / 3);
    let room = (room - coarse_screen_bytes).min(MOST_SCRATCH_BYTES).max(least);
    let used_streams = streams.len().min(room / least);
    let scratch_bytes = wanted.min(room / used_streams);
    for stream in &mut streams[..used_streams] {
        stream.scratch.reserve(gpu, scratch_bytes)?;
    }
    Ok(Room { used_streams, scratch_bytes, coarse_screen_bytes })
}

/// exp(2πi·row·column / (16·columns)) for each table.
fn roots() -> Vec<Complex32> {
    let table = |columns: usize| {
        (0..16 * columns).map(move |i| {
            let turns = (i / columns * (i % columns)) as f64 / (16 * columns) as f64;
            let (sine, cosine) = (std::f64::consts::TAU * turns).sin_cos();
            Complex32::new(cosine as f32, sine as f32)
        })
    };
    ROOT_COLUMNS.into_iter().flat_map(table).collect()
}
