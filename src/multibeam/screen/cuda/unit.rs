//! A unit's samples and tables, on the card.

use std::collections::HashMap;

use super::gpu::{Gpu, Launch};
use super::kernels::Kernel;
use super::layout::Layout;
use super::memory::Buffer;
use super::precision::Precision;
use super::stopwatch::Label;
use super::tiling::Weights;
use super::wire::{self, Address, COMPLEX_BYTES};
use crate::error::{ErrorKind, Result};
use crate::multibeam::exact::Job;
use crate::multibeam::plan::Length;
use crate::multibeam::screen::Stage;

/// The columns of each table of roots, which has 16 rows.
const ROOT_COLUMNS: [usize; 6] = [2, 4, 8, 16, 32, 256];
/// Larger chunks than this allows gain nothing, and other programs want the memory.
const MOST_SCRATCH_BYTES: usize = 216 << 20;

pub struct Unit<'a> {
    pub job: &'a Job,
    /// One for each of the plan's lengths.
    pub lengths: Vec<LengthTables>,
    pub beam_weights: Buffer,
    /// The queues that have scratch space.
    pub queues: usize,
    sample_scale: f32,
    /// The tables of roots, then the samples.
    constants: HashMap<Precision, Buffer>,
}

pub struct LengthTables {
    pub layout: Layout,
    /// The most groups in a chunk.
    pub most_groups: usize,
    pub means: Buffer,
    pub folds: Option<FoldTables>,
}

pub struct FoldTables {
    pub argument: wire::Folds,
    pub per_deviation: f32,
    _weights: Buffer,
}

impl<'a> Unit<'a> {
    pub fn upload(job: &'a Job, gpu: &mut Gpu) -> Result<Self> {
        let largest = job.samples.iter().map(|z| z.norm_sqr()).fold(0.0, f32::max);
        let sample_scale = 1.0 / largest.sqrt();
        let layouts: Vec<Layout> = (job.plan.lengths.iter().zip(&job.spectrum_means))
            .map(|(length, means)| {
                Layout::new(&job.plan, length, means, sample_scale, &gpu.resources)
            })
            .collect();
        let (queues, scratch_bytes) = reserve_scratch(job, &layouts, gpu)?;
        let lengths = (job.plan.lengths.iter().zip(layouts))
            .map(|(length, layout)| LengthTables::upload(length, layout, scratch_bytes, gpu))
            .collect::<Result<_>>()?;
        let beam = job.plan.gaussian.as_ref().map_or(&[0.0][..], |model| &model.weights);
        let beam_weights = Buffer::holding(&gpu.stream, beam)?;
        Ok(Self { job, lengths, beam_weights, queues, sample_scale, constants: HashMap::new() })
    }

    /// Rounds the samples and roots to a precision, the first time that it is used.
    pub fn prepare(&mut self, precision: Precision, gpu: &mut Gpu) -> Result<()> {
        if self.constants.contains_key(&precision) {
            return Ok(());
        }
        let (roots, samples) = (roots(), &self.job.samples);
        // SAFETY: a Complex32 is two f32, with C's layout.
        let samples = unsafe {
            std::slice::from_raw_parts(samples.as_ptr().cast::<f32>(), 2 * samples.len())
        };
        let exact = [Buffer::holding(&gpu.stream, &roots)?, Buffer::holding(&gpu.stream, samples)?];
        let counts = exact.each_ref().map(|buffer| buffer.len() / COMPLEX_BYTES);
        let rounded =
            Buffer::new(&gpu.stream, (counts[0] + counts[1]) * precision.uniform_bytes())?;
        gpu.with_queues(|gpu| {
            let mut target = rounded.address;
            for ((exact, count), scale) in exact.iter().zip(counts).zip([1.0, self.sample_scale]) {
                let label = Label { stage: Stage::Spectra, fft_len: 0 };
                let launch = Launch::over(Kernel::Narrow, count, 128, 1);
                // SAFETY: `exact` and the rest of `rounded` both hold `count` values.
                unsafe {
                    gpu.launch(
                        0,
                        (precision, label),
                        launch,
                        &[&exact.address, &target, &(count as u32), &scale],
                    )
                }?;
                target += (count * precision.uniform_bytes()) as Address;
            }
            Ok(())
        })?;
        self.constants.insert(precision, rounded);
        Ok(())
    }

    /// The samples, in a precision that has been prepared.
    pub fn samples(&self, precision: Precision) -> Address {
        self.roots(precision, usize::MAX)
    }

    /// The table of roots with so many columns.
    pub fn roots(&self, precision: Precision, columns: usize) -> Address {
        let before: usize = ROOT_COLUMNS.iter().filter(|&&other| other < columns).sum();
        self.constants[&precision].address + (16 * before * precision.uniform_bytes()) as Address
    }
}

impl LengthTables {
    fn upload(length: &Length, layout: Layout, scratch_bytes: usize, gpu: &Gpu) -> Result<Self> {
        let upload_folds = |(folds, tiling)| {
            let Weights { table, per_deviation, folds } = Weights::new(folds, tiling);
            let weights = Buffer::holding(&gpu.stream, &table)?;
            let argument = wire::Folds { weights: weights.address, ..folds };
            Ok::<_, crate::Error>(FoldTables { argument, per_deviation, _weights: weights })
        };
        let fitting = (1..=layout.full_chunk).filter(|&n| layout.scratch_bytes(n) <= scratch_bytes);
        Ok(Self {
            most_groups: fitting.count(),
            means: Buffer::holding(&gpu.stream, &layout.means)?,
            folds: length.folds.as_ref().zip(layout.tiling).map(upload_folds).transpose()?,
            layout,
        })
    }
}

/// Gives as many queues as possible the room for a chunk. Returns their number, and that room.
fn reserve_scratch(job: &Job, layouts: &[Layout], gpu: &mut Gpu) -> Result<(usize, usize)> {
    let most = |bytes: fn(&Layout) -> usize| layouts.iter().map(bytes).max().unwrap_or(0).max(1);
    let least = most(|layout| layout.scratch_bytes(1));
    let wanted = most(|layout| layout.scratch_bytes(layout.full_chunk));
    // The samples in three forms, their tables, and the most lags and flags that a round writes.
    let others = 4 * COMPLEX_BYTES * job.samples.len() + 2 * super::round::MOST_OUTPUT_BYTES;
    let room = gpu.resources.memory_bytes.saturating_sub(others);
    if room < least {
        let [needs, has] =
            [least + others, gpu.resources.memory_bytes].map(|bytes| bytes.div_ceil(1 << 20));
        return Err(ErrorKind::Unavailable.because(format_args!(
            "this unit needs {needs} MiB of device memory, and {has} MiB may be used"
        )));
    }
    let room = room.min(MOST_SCRATCH_BYTES).max(least);
    let queues = gpu.queues.len().min(room / least);
    let bytes = wanted.min(room / queues);
    gpu.queues[..queues].iter_mut().try_for_each(|queue| queue.scratch.reserve(bytes))?;
    Ok((queues, bytes))
}

/// exp(2πi·row·column / (16·columns)) for each table, as real and imaginary parts.
fn roots() -> Vec<f32> {
    let table = |columns: usize| {
        (0..16 * columns).flat_map(move |i| {
            let turns = (i / columns * (i % columns)) as f64 / (16 * columns) as f64;
            let (sine, cosine) = (std::f64::consts::TAU * turns).sin_cos();
            [cosine as f32, sine as f32]
        })
    };
    ROOT_COLUMNS.into_iter().flat_map(table).collect()
}
