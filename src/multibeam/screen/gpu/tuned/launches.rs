//! The launches that screen one chunk. `chunk.cuh` has a map of them.

use super::super::groups::Table;
use super::super::kernels::Chunk;
use super::super::stream::Stream;
use super::super::wire::{Fit, Lags, RawReceipt};
use super::programs::Kernel;
use super::route::{self, ROW, Route};
use super::scheme::Scratch;
use super::tables::{self, SWEPT_COLUMNS, SWEPT_GROUPS};
use super::wire::{self, Address, COMPLEX_BYTES, WORD_BYTES};
use super::{LengthTables, Tuned};
use crate::compute::gpu::{Argument, Buffer};
use crate::error::Result;
use crate::multibeam::plan::Length;
use crate::multibeam::screen::Stage;
use crate::multibeam::screen::sharing::taps::EMPHASIS;
use crate::sah::signal::Kind;

const WARP: usize = 32;
/// In a block of the Gaussian kernel, if shared memory allows.
const GAUSSIAN_WARPS: usize = 4;
/// The spectra of a segment that one thread sweeps. Longer segments are shared out.
const SWEPT_BY_A_THREAD: usize = 128;
/// The spectra whose powers one block takes from a table and keeps.
const KEPT_BY_A_BLOCK: usize = 32;
/// For each multiprocessor, in the kernels that stride over a list.
const TRIPLET_WARPS: usize = 16;
const FOLD_BLOCKS: usize = 32;

/// A chunk on its way to a stream.
pub struct Launches<'a> {
    tuned: &'a Tuned<'a>,
    chunk: &'a Chunk<'a>,
    stream: &'a mut Stream,
    length: &'a Length,
    tables: &'a LengthTables,
    groups: usize,
    scratch: Scratch,
    /// The first argument of every kernel.
    argument: wire::Chunk,
}

/// The threads of a launch.
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [usize; 3],
    pub block: [usize; 2],
    pub shared_bytes: usize,
}

impl Shape {
    pub fn new(grid: [usize; 3], block: usize) -> Self {
        Self { grid, block: [block, 1], shared_bytes: 0 }
    }

    /// At least `threads` threads for each of `groups`, in blocks of `block`.
    pub fn over(threads: usize, block: usize, groups: usize) -> Self {
        Self::new([threads.div_ceil(block), groups, 1], block)
    }

    fn sharing(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// Where an element of a buffer lies.
fn address_of<T>(buffer: &Buffer, index: usize) -> Address {
    buffer.address() + (index * size_of::<T>()) as Address
}

impl<'a> Launches<'a> {
    pub(super) fn new(tuned: &'a Tuned, chunk: &'a Chunk, stream: &'a mut Stream) -> Self {
        let plan = &tuned.job.plan;
        let length = plan.length(chunk.pair);
        let tables = &tuned.lengths[usize::from(chunk.pair.length)];
        let scheme = &tables.scheme;
        let groups = chunk.chirps.len();
        let table_bytes: usize = chunk.table.map_or(0, |_| scheme.table_bytes.iter().sum());
        let scratch = scheme.scratch(
            if chunk.table.is_some_and(|(table, _)| table.is_gated) { 0 } else { groups },
            stream.scratch.address() + table_bytes as Address,
            stream.scratch.len() - table_bytes,
        );
        let margin = chunk.precision.margin();
        let argument = wire::Chunk {
            chirps: std::array::from_fn(|group| chunk.chirps.get(group).copied().unwrap_or(0)),
            samples: tuned.samples(chunk.precision),
            roots: tuned.roots(chunk.precision, scheme.route.root_columns(length.fft_len)),
            means: tables.means.address(),
            work: scratch.work,
            power: scratch.power,
            receipts: address_of::<RawReceipt>(&chunk.outputs.receipts, chunk.first_slot),
            lags: address_of::<Lags>(&chunk.outputs.lags, chunk.first_lags),
            flags: chunk.flags.entries.address(),
            flagged: chunk.flags.count.address(),
            flag_capacity: chunk.flags.capacity(),
            first_slot: chunk.first_slot as u32,
            fft_len: length.fft_len as u32,
            spectra: length.spectra as u32,
            first_bin: plan.first_bin as u32,
            gain: scheme.gain,
            largest_mean: scheme.largest_mean,
            spike_floor: chunk.spike_floor,
            relative: margin.relative,
            leakage: margin.leakage,
            spot: chunk.spot,
            first_sample: 0,
            padding: 0,
        };
        Self { tuned, chunk, stream, length, tables, groups, scratch, argument }
    }

    pub fn run(mut self) -> Result<()> {
        match self.chunk.table {
            Some((table, made_at)) if table.is_gated => return self.sweep(table, made_at),
            Some((table, made_at)) => self.sweep(table, made_at)?,
            None => self.transform()?,
        }
        if let Some(fit) = self.chunk.fit {
            self.gaussians(fit)?;
        }
        if self.searches(Kind::Triplet) || self.searches(Kind::Pulse) {
            self.segments()?;
        }
        Ok(())
    }

    fn searches(&self, kind: Kind) -> bool {
        self.chunk.pair.searches.has(kind)
    }

    /// De-chirps and transforms, and screens for spikes and autocorrelations.
    fn transform(&mut self) -> Result<()> {
        let Length { fft_len, spectra, .. } = *self.length;
        let groups = self.groups;
        let points = spectra * fft_len;
        let over = |threads| Shape::over(threads, 128, groups);
        match self.tables.scheme.route {
            Route::Fused => {
                let shape = Shape::over(points / 32, fft_len / 32, groups);
                let shape = shape.sharing(fft_len * COMPLEX_BYTES);
                self.launch(Stage::Spectra, Kernel::Fused { fft_len }, shape, &[])
            }
            Route::Rows => {
                let rows = fft_len / ROW;
                let two_rows_each = Shape::new([rows / 2, spectra, groups], 256);
                self.pass(Stage::Spectra, (rows, ROW), true)?;
                if !self.searches(Kind::Autocorr) {
                    return self.launch(Stage::Spectra, Kernel::Rows, two_rows_each, &[]);
                }
                self.launch(Stage::Spectra, Kernel::RowsAndCosines, two_rows_each, &[])?;
                let shape = Shape::new([(ROW / 2 + 1).div_ceil(128), spectra, groups], 128);
                self.launch(Stage::Autocorrs, Kernel::RowLags, shape, &[])
            }
            Route::Passes => {
                for (number, pass) in route::passes(fft_len).enumerate() {
                    self.pass(Stage::Spectra, pass, number == 0)?;
                }
                self.launch(Stage::Spectra, Kernel::Powers, over(points / fft_len.min(16)), &[])?;
                if !self.searches(Kind::Autocorr) {
                    return Ok(());
                }
                self.launch(Stage::Autocorrs, Kernel::Interleave, over(points), &[])?;
                for pass in route::passes(fft_len) {
                    self.pass(Stage::Autocorrs, pass, false)?;
                }
                self.launch(Stage::Autocorrs, Kernel::Lags, over(points / 2), &[])
            }
        }
    }

    /// Takes the powers from a table, and screens for spikes. If the table is gated, that is all.
    fn sweep(&mut self, table: Table, made_at: usize) -> Result<()> {
        let Length { fft_len, spectra, .. } = *self.length;
        let (scheme, half_bins) = (&self.tables.scheme, self.stream.scratch.address());
        let piece = if table.is_gated { spectra } else { KEPT_BY_A_BLOCK };
        let argument = wire::Table {
            chirp: table.chirp,
            roots: self.tuned.roots(self.chunk.precision, ROW / 16),
            fit: self.tuned.weights().table_fit,
            half_bins,
            steps: half_bins + scheme.table_bytes[0] as Address,
            receipts: address_of::<RawReceipt>(&self.chunk.outputs.receipts, made_at),
            emphasis: EMPHASIS,
            least_mean: scheme.least_mean,
            piece: piece as u32,
        };
        if made_at == self.chunk.first_slot {
            let shape = Shape::new([fft_len.div_ceil(ROW), spectra, 1], 256);
            self.launch(Stage::Spectra, Kernel::MakeTable, shape, &[&argument])?;
        }
        let shape = Shape::over(spectra, 128, self.groups);
        self.launch(Stage::Spectra, Kernel::MakeSteps, shape, &[&argument])?;

        let blocks_of_groups = self.groups.div_ceil(SWEPT_GROUPS);
        let grid = [fft_len / SWEPT_COLUMNS, blocks_of_groups, spectra.div_ceil(piece)];
        let (shape, groups) = (Shape::new(grid, SWEPT_GROUPS * WARP), self.groups as u32);
        match self.chunk.fit.filter(|_| table.is_gated) {
            None => self.launch(Stage::Spectra, Kernel::SweepAndKeep, shape, &[&argument, &groups]),
            Some(fit) => {
                let crests = tables::crests(self.tuned.job.plan.gaussian(), &fit);
                let arguments: [&dyn Argument; 4] = [&argument, &groups, &self.beam(fit), &crests];
                self.launch(Stage::Gaussians, Kernel::SweepAndGate, shape, &arguments)
            }
        }
    }

    fn beam(&self, fit: Fit) -> wire::Beam {
        let Length { fft_len, spectra, .. } = *self.length;
        wire::Beam {
            series: self.scratch.power,
            weights: self.tuned.beam_weights.address(),
            group_len: (spectra * fft_len) as u32,
            terms: spectra as u32 / fit.points,
            fit,
        }
    }

    fn gaussians(&mut self, fit: Fit) -> Result<()> {
        let (fft_len, points) = (self.length.fft_len, fit.points as usize);
        let mut beam = self.beam(fit);
        if self.tables.scheme.sums_points {
            let shape = Shape::over(points * fft_len, 256, self.groups);
            self.launch(Stage::Gaussians, Kernel::SumPoints, shape, &[&fit.points, &beam.terms])?;
            let group_len = (points * fft_len) as u32;
            beam = wire::Beam { series: self.scratch.work, group_len, terms: 1, ..beam };
        }
        let series_bytes = (2 * points + 1) * WORD_BYTES;
        let fitting = self.tuned.gpu.resources().shared_bytes / series_bytes;
        let warps = fft_len.div_ceil(WARP).min(fitting).min(GAUSSIAN_WARPS);
        let shape = Shape::over(fft_len, warps * WARP, self.groups).sharing(warps * series_bytes);
        self.launch(Stage::Gaussians, Kernel::Gaussians, shape, &[&beam])
    }

    /// Screens for triplets and pulses.
    fn segments(&mut self) -> Result<()> {
        let cuts = self.length.segments();
        let list = |kind, entries, counter: usize| wire::List {
            entries: if self.searches(kind) { entries } else { 0 },
            count: address_of::<u32>(&self.chunk.outputs.counters, counter),
        };
        let segments = wire::Segments {
            triplets: list(Kind::Triplet, self.scratch.triplets, self.chunk.first_counter),
            pulses: list(Kind::Pulse, self.scratch.pulses, self.chunk.first_counter + 1),
            len: cuts.len as u32,
            advance: cuts.advance as u32,
            count: cuts.count as u32,
            triplet_floor: self.chunk.triplet_floor,
            pulse_floor: self.chunk.pulse_floor,
            pulse_per_deviation: self.tables.folds.as_ref().map_or(0.0, |f| f.per_deviation),
        };
        let sharing = (cuts.len / SWEPT_BY_A_THREAD).next_power_of_two().min(32);
        let sites = cuts.count * self.length.fft_len;
        let shape = Shape::over(sites, 256 / sharing, self.groups);
        let shape = Shape { block: [256 / sharing, sharing], ..shape };
        self.launch(Stage::Triplets, Kernel::SweepSegments, shape, &[&segments])?;

        if self.searches(Kind::Triplet) {
            let multiprocessors = self.tuned.gpu.resources().multiprocessors;
            let warps = (sites * self.groups).min(TRIPLET_WARPS * multiprocessors);
            let shape = Shape::over(warps * WARP, 128, 1);
            self.launch(Stage::Triplets, Kernel::Triplets, shape, &[&segments])?;
        }
        if self.searches(Kind::Pulse) { self.folds(&segments) } else { Ok(()) }
    }

    fn folds(&mut self, segments: &wire::Segments) -> Result<()> {
        let (tiling, tables) = (self.tables.scheme.tiling.zip(self.tables.folds.as_ref()))
            .expect("a length with a pulse search has a tiling and tables");
        let multiprocessors = self.tuned.gpu.resources().multiprocessors;
        let sites = self.groups * self.tuned.job.plan.sites(self.chunk.pair, Kind::Pulse);
        let tasks = sites.div_ceil(tiling.segments) * tiling.parts();
        let (most_blocks, shared_bytes) = if tiling.is_shared {
            (FOLD_BLOCKS * multiprocessors, tiling.bytes())
        } else {
            ((self.scratch.work_bytes / tiling.bytes()).min(multiprocessors), 0)
        };
        let per_slice = tasks.div_ceil(self.chunk.slices).max(4 * multiprocessors);
        for first in (0..tasks).step_by(per_slice) {
            let end = tasks.min(first + per_slice);
            let shape = Shape::new([most_blocks.min(end - first), 1, 1], tiling.warps * WARP);
            let shape = shape.sharing(shared_bytes);
            let folds =
                wire::Folds { first_task: first as u32, end_task: end as u32, ..tables.argument };
            self.launch(Stage::Pulses, tiling.kernel(), shape, &[segments, &folds])?;
        }
        Ok(())
    }

    fn pass(
        &mut self,
        stage: Stage,
        (points, stride): (usize, usize),
        from_samples: bool,
    ) -> Result<()> {
        let threads = self.length.spectra * self.length.fft_len / points;
        let shape = Shape::over(threads, 128, self.groups);
        let arguments: [&dyn Argument; 2] = [&(stride as u32), &u32::from(from_samples)];
        self.launch(stage, Kernel::Pass { points }, shape, &arguments)
    }

    /// Every kernel takes the chunk, and then `others`.
    fn launch(
        &mut self,
        stage: Stage,
        kernel: Kernel,
        shape: Shape,
        others: &[&dyn Argument],
    ) -> Result<()> {
        let (label, kernel) = ((stage, self.length.fft_len), (kernel, self.chunk.precision));
        let arguments = [&[&self.argument as &dyn Argument], others].concat();
        // SAFETY: the callers above follow the kernels' declarations, and `Scheme` sized the scratch.
        // A round waits for its streams before any buffer can be freed.
        unsafe { self.tuned.queue(self.stream, label, kernel, shape, &arguments) }
    }
}
