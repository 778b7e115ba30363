//! The launches that screen one chunk.

use super::super::kernels::Chunk;
use super::super::stream::Stream;
use super::super::wire::Fit;
use super::wire::{self, Chirps, Task};
use super::{FoldTables, Loaded, ROW_BITS, Tables, passes, sums_points};
use crate::compute::gpu::{Argument, Buffer, Launch, Program, portable};
use crate::error::Result;
use crate::math;
use crate::multibeam::plan::Length;
use crate::multibeam::screen::Stage;
use crate::sah::signal::Kind;

macro_rules! program {
    ($name:literal $(, $header:literal)*) => {
        portable!($name, "multibeam/portable/wire.h", "multibeam/portable/chunk.h" $(, $header)*)
    };
}

static SPECTRA: Program = program!("multibeam/portable/spectra", "multibeam/portable/fft.h");
static GAUSSIANS: Program = program!("multibeam/portable/gaussians");
static SEGMENTS: Program = program!("multibeam/portable/segments");
static FOLDS: Program = program!("multibeam/portable/folds", "multibeam/portable/folding.h");
static LONG_FOLDS: Program =
    program!("multibeam/portable/long_folds", "multibeam/portable/folding.h");

const THREADS: usize = 256;
const ROW: usize = 1 << ROW_BITS;
/// The length whose lags have kernels of their own, and their blocks for each spectrum.
const USUAL_AUTOCORR_LEN: usize = 32 * ROW;
const COSINE_BLOCKS: usize = 16;
const LAG_BLOCKS: usize = 9;
/// The spectra of a segment that one thread sweeps. Longer segments are shared out.
const SWEPT_BY_A_THREAD: usize = 128;

/// A kernel: what its time counts toward, its file and its name.
type Kernel<'a> = (Stage, &'static Program, &'a str);

/// A chunk, with all that its kernels are given.
pub struct Launches<'a> {
    loaded: &'a Loaded<'a>,
    chunk: &'a Chunk<'a>,
    stream: &'a mut Stream,
    length: &'a Length,
    tables: &'a Tables,
    work: Buffer,
    argument: wire::Chunk,
}

impl<'a> Launches<'a> {
    pub fn new(loaded: &'a Loaded<'a>, chunk: &'a Chunk<'a>, stream: &'a mut Stream) -> Self {
        let length = loaded.plan.length(chunk.pair);
        let tables = &loaded.tables[usize::from(chunk.pair.length)];
        let margin = chunk.precision.margin();
        let argument = wire::Chunk {
            spot: chunk.spot,
            first_slot: chunk.first_slot as u32,
            flag_capacity: chunk.flags.capacity(),
            fft_bits: length.fft_len.ilog2(),
            spectra: length.spectra as u32,
            point_terms: 1,
            first_bin: loaded.plan.first_bin as u32,
            largest_mean: math::largest(&tables.profile.means),
            relative: margin.relative,
            leakage: margin.leakage,
        };
        Self { loaded, chunk, work: stream.scratch.clone(), stream, length, tables, argument }
    }

    pub fn all(mut self) -> Result<()> {
        self.spectra()?;
        if let Some(fit) = self.chunk.fit {
            self.gaussians(fit)?;
        }
        if self.has(Kind::Triplet) || self.has(Kind::Pulse) {
            self.segments()?;
        }
        Ok(())
    }

    /// De-chirps and transforms, and screens for spikes and autocorrelations.
    fn spectra(&mut self) -> Result<()> {
        let &Length { fft_len, spectra, .. } = self.length;
        let Loaded { samples, power, summaries, .. } = self.loaded;
        let means = &self.tables.means;
        let work = &self.work.clone();
        let mut chirps = Chirps::default();
        chirps.of[..self.chunk.chirps.len()].copy_from_slice(&self.chunk.chirps);
        let quick_lags = self.has(Kind::Autocorr) && fft_len == USUAL_AUTOCORR_LEN;
        let plain_lags = self.has(Kind::Autocorr) && !quick_lags;
        let keeps = plain_lags || self.chunk.pair.searches.follow_bins();
        let task = if keeps { Task::KeepPowers } else { Task::MeasurePowers };

        let parts = if quick_lags {
            self.cut_into_rows(Stage::Spectra, chirps, samples, 0)?;
            let kernel = (Stage::Spectra, &SPECTRA, "rows_and_cosines");
            let arguments: [&dyn Argument; 5] = [means, work, &(task as u32), power, summaries];
            self.launch(kernel, spectra * COSINE_BLOCKS, &arguments)?;
            COSINE_BLOCKS
        } else {
            self.transform(Stage::Spectra, chirps, samples, 0, task)?
        };
        let floor = self.chunk.spike_floor;
        let kernel = (Stage::Spectra, &SPECTRA, "judge_spectra");
        self.answer(kernel, 1, &[means, summaries, &parts.ilog2(), &floor])?;

        let lags = |name| (Stage::Autocorrs, &SPECTRA, name);
        let parts = if quick_lags {
            self.launch(lags("last_lags"), spectra * LAG_BLOCKS, &[work, summaries])?;
            LAG_BLOCKS
        } else if plain_lags {
            let points = spectra * fft_len;
            self.launch(lags("interleave"), points.div_ceil(THREADS), &[means, power, work])?;
            self.transform(Stage::Autocorrs, Chirps::default(), work, points, Task::MeasureLags)?
        } else {
            return Ok(());
        };
        let first = self.chunk.first_lags as u32;
        let arguments: [&dyn Argument; 4] =
            [summaries, &(parts as u32), &self.chunk.outputs.lags, &first];
        self.launch(lags("join_lags"), spectra.div_ceil(THREADS), &arguments)
    }

    /// Transforms each pair's points, which lie `pitch` apart in `input`. Gives the summaries that
    /// this leaves for each spectrum.
    fn transform(
        &mut self,
        stage: Stage,
        chirps: Chirps,
        input: &Buffer,
        pitch: usize,
        task: Task,
    ) -> Result<usize> {
        let &Length { fft_len, spectra, .. } = self.length;
        let Loaded { power, summaries, .. } = self.loaded;
        let task = &(task as u32);
        if fft_len <= ROW {
            let blocks = spectra.div_ceil((ROW / fft_len).min(THREADS));
            let arguments: [&dyn Argument; 6] =
                [&chirps, input, &(pitch as u32), task, power, summaries];
            self.launch((stage, &SPECTRA, "short_spectra"), blocks, &arguments)?;
            return Ok(1);
        }
        self.cut_into_rows(stage, chirps, input, pitch)?;
        let rows = fft_len / ROW;
        let work = &self.work.clone();
        self.launch((stage, &SPECTRA, "rows"), spectra * rows, &[work, task, power, summaries])?;
        Ok(rows)
    }

    /// The first pass de-chirps the input into `work`, and any others stay there.
    fn cut_into_rows(
        &mut self,
        stage: Stage,
        chirps: Chirps,
        input: &Buffer,
        pitch: usize,
    ) -> Result<()> {
        let points = self.length.spectra * self.length.fft_len;
        let work = &self.work.clone();
        let mut source = (chirps, input, pitch as u32);
        for (bits, stride_bits) in passes(self.length.fft_len) {
            let (chirps, input, pitch) = source;
            let kernel = (stage, &SPECTRA, &*format!("pass_{}", 1 << bits));
            self.launch(
                kernel,
                (points >> bits) / THREADS,
                &[&chirps, input, &pitch, &stride_bits, work],
            )?;
            source = (Chirps::default(), work, points as u32);
        }
        Ok(())
    }

    fn gaussians(&mut self, fit: Fit) -> Result<()> {
        let &Length { fft_len, spectra, .. } = self.length;
        let Loaded { plan, power, beam_weights, .. } = self.loaded;
        let kernel = |name| (Stage::Gaussians, &GAUSSIANS, name);
        let terms = spectra as u32 / fit.points;
        let work = &self.work.clone();
        let series = if sums_points(plan, self.length) {
            let blocks = (fit.points as usize * fft_len).div_ceil(THREADS);
            self.launch(kernel("sum_points"), blocks, &[&fit.points, &terms, power, work])?;
            work
        } else {
            self.argument.point_terms = terms;
            power
        };
        self.answer(kernel("gaussians"), fft_len.div_ceil(THREADS), &[&fit, beam_weights, series])
    }

    /// Screens for triplets and pulses.
    fn segments(&mut self) -> Result<()> {
        let Loaded { power, site_means, site_scores, .. } = self.loaded;
        let cuts = self.length.segments();
        let sites = cuts.count * self.length.fft_len;
        let segments = &wire::Segments {
            len: cuts.len as u32,
            advance: cuts.advance as u32,
            count: cuts.count as u32,
        };
        let width = THREADS / (cuts.len / SWEPT_BY_A_THREAD).next_power_of_two().min(32);
        let floor = if self.has(Kind::Triplet) { self.chunk.triplet_floor } else { f32::INFINITY };
        self.answer(
            (Stage::Triplets, &SEGMENTS, "sweep_segments"),
            sites.div_ceil(width),
            &[segments, power, &width.ilog2(), &floor, site_means, site_scores],
        )?;
        if !self.has(Kind::Pulse) {
            return Ok(());
        }
        if let Some(tables) = &self.tables.folds {
            self.fold(segments, sites, tables)?;
        }
        let were_folded = u32::from(self.tables.folds.is_some());
        self.answer(
            (Stage::Pulses, &SEGMENTS, "judge_pulses"),
            sites.div_ceil(THREADS),
            &[segments, site_means, site_scores, &were_folded, &self.chunk.pulse_floor],
        )
    }

    fn fold(&mut self, segments: &wire::Segments, sites: usize, tables: &FoldTables) -> Result<()> {
        let Loaded { power, site_means, site_scores, .. } = self.loaded;
        let FoldTables { folding, batches, weights } = tables;
        let wire::Folds { width_bits, pitch, parts, .. } = folding.argument;
        let work = &self.work.clone();
        let (program, sources): (_, &[&dyn Argument]) = if folding.is_shared {
            (&FOLDS, &[power, site_means])
        } else {
            let kernel = (Stage::Pulses, &LONG_FOLDS, "centre");
            let blocks = (sites * pitch as usize).div_ceil(THREADS);
            self.launch(kernel, blocks, &[segments, &pitch, power, site_means, work])?;
            (&LONG_FOLDS, &[work])
        };
        let tasks = sites.div_ceil(1 << width_bits) * parts as usize;
        let least = self.loaded.filling_blocks.div_ceil(self.chunk.chirps.len());
        let in_a_slice = tasks.div_ceil(self.chunk.slices.max(1)).max(least);
        for first in (0..tasks).step_by(in_a_slice) {
            let folds = &wire::Folds { first_task: first as u32, ..folding.argument };
            let common: [&dyn Argument; 5] = [segments, folds, batches, weights, site_scores];
            let blocks = in_a_slice.min(tasks - first);
            self.launch((Stage::Pulses, program, "fold"), blocks, &[&common, sources].concat())?;
        }
        Ok(())
    }

    fn has(&self, kind: Kind) -> bool {
        self.chunk.pair.searches.has(kind)
    }

    /// Launches a kernel whose parameters are `ANSWERING`, and then `others`.
    fn answer(&mut self, kernel: Kernel, blocks: usize, others: &[&dyn Argument]) -> Result<()> {
        let Chunk { flags, outputs, .. } = self.chunk;
        let answers: [&dyn Argument; 3] = [&flags.entries, &flags.count, &outputs.receipts];
        self.launch(kernel, blocks, &[&answers, others].concat())
    }

    /// Launches so many blocks for each pair. Every kernel takes the chunk, and then `others`.
    fn launch(&mut self, kernel: Kernel, blocks: usize, others: &[&dyn Argument]) -> Result<()> {
        let (stage, program, name) = kernel;
        let launch = Launch::new(program, name, [blocks, self.chunk.chirps.len(), 1], THREADS);
        let arguments = [&[&self.argument as &dyn Argument], others].concat();
        // SAFETY: the callers above follow the kernels' declarations, and `Needs` sized the buffers.
        unsafe { self.stream.launch(stage, self.length.fft_len, &launch, &arguments) }
    }
}
