//! The launches that screen one chunk. `kernels/chunk.cuh` has a map of them.

use super::gpu::{Argument, Gpu, Launch};
use super::kernels::Kernel;
use super::layout::Scratch;
use super::precision::Precision;
use super::route::{self, ROW, Route};
use super::stopwatch::Label;
use super::unit::LengthTables;
use super::wire::{self, Address, WORD_BYTES};
use crate::error::Result;
use crate::multibeam::plan::{Length, Searches};
use crate::multibeam::screen::Stage;
use crate::sah::signal::Kind;

const WARP: usize = 32;
/// In a block of the Gaussian kernel, if shared memory allows.
const GAUSSIAN_WARPS: usize = 4;
/// The spectra of a segment that one thread sweeps. Longer segments are shared out.
const SWEPT_BY_A_THREAD: usize = 128;
/// For each multiprocessor, in the kernels that stride over a list.
const TRIPLET_WARPS: usize = 16;
const FOLD_BLOCKS: usize = 32;

/// Some groups of one length and the same searches, with all that their kernels are given.
pub struct Chunk<'a> {
    pub gpu: &'a mut Gpu,
    pub queue: usize,
    pub precision: Precision,
    pub length: &'a Length,
    pub tables: &'a LengthTables,
    pub searches: Searches,
    pub groups: usize,
    pub scratch: Scratch,
    pub argument: wire::Chunk,
}

impl Chunk<'_> {
    /// De-chirps and transforms, and screens for spikes and autocorrelations.
    pub fn transform(&mut self) -> Result<()> {
        let (&Length { fft_len, spectra, .. }, groups) = (self.length, self.groups);
        let (points, autocorrs) = (spectra * fft_len, self.searches.has(Kind::Autocorr));
        let over = |kernel, threads| Launch::over(kernel, threads, 128, groups);
        let each_spectrum = |kernel, blocks, threads| Launch {
            kernel,
            grid: [blocks, spectra, groups],
            block: [threads, 1],
            shared_bytes: 0,
        };
        match self.tables.layout.route {
            Route::Fused => {
                let launch =
                    Launch::over(Kernel::Fused { fft_len }, points / 32, fft_len / 32, groups);
                let shared_bytes = fft_len * wire::COMPLEX_BYTES;
                self.launch(Stage::Spectra, Launch { shared_bytes, ..launch }, &[])
            }
            Route::Rows => {
                let rows = fft_len / ROW;
                self.pass(Stage::Spectra, (rows, ROW), true)?;
                if !autocorrs {
                    return self.launch(
                        Stage::Spectra,
                        each_spectrum(Kernel::Rows, rows / 2, 256),
                        &[],
                    );
                }
                self.launch(
                    Stage::Spectra,
                    each_spectrum(Kernel::RowsAndCosines, rows / 2, 256),
                    &[],
                )?;
                let blocks = (ROW / 2 + 1).div_ceil(128);
                self.launch(Stage::Autocorrs, each_spectrum(Kernel::RowLags, blocks, 128), &[])
            }
            Route::Passes => {
                for (number, pass) in route::passes(fft_len).enumerate() {
                    self.pass(Stage::Spectra, pass, number == 0)?;
                }
                self.launch(Stage::Spectra, over(Kernel::Powers, points / fft_len.min(16)), &[])?;
                if autocorrs {
                    self.launch(Stage::Autocorrs, over(Kernel::Interleave, points), &[])?;
                    route::passes(fft_len)
                        .try_for_each(|pass| self.pass(Stage::Autocorrs, pass, false))?;
                    self.launch(Stage::Autocorrs, over(Kernel::Lags, points / 2), &[])?;
                }
                Ok(())
            }
        }
    }

    /// Screens for Gaussians. `beam` lacks the fields that depend on the chunk.
    pub fn gaussians(&mut self, beam: wire::Beam) -> Result<()> {
        let (&Length { fft_len, spectra, .. }, points) = (self.length, beam.points as usize);
        let spectra_per_point = spectra / points;
        let (series, group_len, terms) = if self.tables.layout.sums_points {
            let launch = Launch::over(Kernel::SumPoints, points * fft_len, 256, self.groups);
            self.launch(Stage::Gaussians, launch, &[&beam.points, &(spectra_per_point as u32)])?;
            (self.scratch.work, points * fft_len, 1)
        } else {
            (self.scratch.power, spectra * fft_len, spectra_per_point as u32)
        };
        let (group_len, spectra_per_point) = (group_len as u32, spectra_per_point as f32);
        let series_bytes = (2 * points + 1) * WORD_BYTES;
        let warps = fft_len
            .div_ceil(WARP)
            .min(self.gpu.resources.shared_bytes / series_bytes)
            .min(GAUSSIAN_WARPS);
        let launch = Launch::over(Kernel::Gaussians, fft_len, warps * WARP, self.groups);
        let launch = Launch { shared_bytes: warps * series_bytes, ..launch };
        self.launch(
            Stage::Gaussians,
            launch,
            &[&wire::Beam { series, group_len, terms, spectra_per_point, ..beam }],
        )
    }

    /// Screens for triplets and pulses. `counts` is two zeroed words, and folding is cut into
    /// `slices` launches.
    pub fn segments(&mut self, floors: [f32; 2], counts: Address, slices: usize) -> Result<()> {
        let (cuts, multiprocessors) = (self.length.segments(), self.gpu.resources.multiprocessors);
        let list = |kind, entries, count| wire::List {
            entries: if self.searches.has(kind) { entries } else { 0 },
            count,
        };
        let segments = wire::Segments {
            triplets: list(Kind::Triplet, self.scratch.triplets, counts),
            pulses: list(Kind::Pulse, self.scratch.pulses, counts + WORD_BYTES as Address),
            triplet_floor: floors[0],
            pulse_floor: floors[1],
            len: cuts.len as u32,
            advance: cuts.advance as u32,
            count: cuts.count as u32,
            pulse_per_deviation: self
                .tables
                .folds
                .as_ref()
                .map_or(0.0, |folds| folds.per_deviation),
        };
        let sharing = (cuts.len / SWEPT_BY_A_THREAD).next_power_of_two().min(32);
        let sites = cuts.count * self.length.fft_len;
        let launch = Launch::over(Kernel::SweepSegments, sites, 256 / sharing, self.groups);
        self.launch(
            Stage::Triplets,
            Launch { block: [256 / sharing, sharing], ..launch },
            &[&segments],
        )?;

        if self.searches.has(Kind::Triplet) {
            let warps = (sites * self.groups).min(TRIPLET_WARPS * multiprocessors);
            self.launch(
                Stage::Triplets,
                Launch::over(Kernel::Triplets, warps * WARP, 128, 1),
                &[&segments],
            )?;
        }
        if self.searches.has(Kind::Pulse) { self.folds(&segments, slices) } else { Ok(()) }
    }

    fn folds(&mut self, segments: &wire::Segments, slices: usize) -> Result<()> {
        let (tiling, tables) = (self.tables.layout.tiling.zip(self.tables.folds.as_ref()))
            .expect("a length with a pulse search has a tiling and tables");
        let multiprocessors = self.gpu.resources.multiprocessors;
        let sites = self.groups
            * segments.count as usize
            * (self.length.fft_len - self.argument.first_bin as usize);
        let tasks = sites.div_ceil(tiling.segments) * tiling.parts();
        let (most_blocks, shared_bytes) = if tiling.is_shared {
            (FOLD_BLOCKS * multiprocessors, tiling.bytes())
        } else {
            ((self.scratch.work_bytes / tiling.bytes()).min(multiprocessors), 0)
        };
        let per_slice = tasks.div_ceil(slices).max(4 * multiprocessors);
        for first in (0..tasks).step_by(per_slice) {
            let end = tasks.min(first + per_slice);
            let launch = Launch {
                kernel: tiling.kernel(),
                grid: [most_blocks.min(end - first), 1, 1],
                block: [tiling.warps * WARP, 1],
                shared_bytes,
            };
            let folds =
                wire::Folds { first_task: first as u32, end_task: end as u32, ..tables.argument };
            self.launch(Stage::Pulses, launch, &[segments, &folds])?;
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
        let launch = Launch::over(Kernel::Pass { points }, threads, 128, self.groups);
        self.launch(stage, launch, &[&(stride as u32), &u32::from(from_samples)])
    }

    /// Every kernel takes the chunk, and then `others`.
    fn launch(&mut self, stage: Stage, launch: Launch, others: &[&dyn Argument]) -> Result<()> {
        let arguments = [&[&self.argument as &dyn Argument], others].concat();
        let label = Label { stage, fft_len: self.length.fft_len };
        // SAFETY: the callers above follow the kernels' declarations, and `Layout` sized the scratch.
        unsafe { self.gpu.launch(self.queue, (self.precision, label), launch, &arguments) }
    }
}
