//! The launches that screen some runs from their coarse rates.

use std::ops::Range;

use super::super::super::precision::Precision;
use super::super::super::stream::Stream;
use super::super::Tuned;
use super::super::launches::Shape;
use super::super::programs::Kernel;
use super::super::route::ROW;
use super::super::wire::{self, Address, COMPLEX_BYTES, CoarseReceipt, Find, Rough};
use super::{CoarseScreen, Spot, Written, spot_floor, suspects};
use crate::compute::gpu::Argument;
use crate::error::{ErrorKind, Result};
use crate::multibeam::screen::sharing::coarse::Run;
use crate::multibeam::screen::sharing::lags::{self, EDGE_BINS, STENCIL};
use crate::multibeam::screen::sharing::taps::SPIKE_GATE;
use crate::multibeam::screen::{Limits, Proceed, Stage};
use crate::sah::signal::Kind;

/// The lags that `lags.cu` examines for a coarse rate, in 16 lines. A few come twice.
pub const LAGS: usize = 16 * (ROW + 1);

const LINE_BLOCKS: usize = (ROW + 1).div_ceil(128);
const PARTS_BYTES: usize = 16 * LINE_BLOCKS * 128 * COMPLEX_BYTES;
const EDGES_BYTES: usize = 2 * EDGE_BINS * COMPLEX_BYTES;
/// Enough for a usual batch, so that the buffer need not grow with the first few.
const LEAST_NOTES_BYTES: usize = 8 << 20;
/// The points that one launch transforms: enough to hide the cost of launching.
const MOST_POINTS: usize = 32 * lags::FFT_LEN;

/// Lays arrays one after another in a buffer.
struct Layout {
    bytes: usize,
}

impl Layout {
    /// The offset of `count` more values.
    fn add<T>(&mut self, count: usize) -> usize {
        let offset = self.bytes.next_multiple_of(align_of::<T>());
        self.bytes = offset + count * size_of::<T>();
        offset
    }
}

/// Screens the runs on all the streams, and reads what the kernels wrote.
pub(super) fn run<'a>(
    tuned: &Tuned,
    runs: &'a [Run<'a>],
    spots: &[Option<Spot>],
    limits: &Limits,
    proceed: Proceed,
    CoarseScreen { streams, notes, .. }: &mut CoarseScreen,
) -> Result<Vec<Written<'a>>> {
    let receipts_of = |run: &Run| run.length.spectra * run.count;
    let sites_of = |run: &Run| run.length.spectra * run.pairs.len();
    let chirps = Vec::from_iter(runs.iter().flat_map(|run| &run.chirps).copied());
    let starts = Vec::from_iter(runs.iter().flat_map(|run| &run.starts).copied());
    let all_receipts = runs.iter().map(receipts_of).sum();
    let all_sites = runs.iter().map(sites_of).sum();
    let mut layout = Layout { bytes: 0 };
    let found_at = layout.add::<u32>(1);
    let receipts_at = layout.add::<CoarseReceipt>(all_receipts);
    let roughs_at = layout.add::<Rough>(all_sites);
    let chirps_at = layout.add::<u64>(chirps.len());
    let starts_at = layout.add::<u32>(starts.len());
    let finds_at = layout.add::<Find>(all_sites);
    let queue = &mut *streams[0].queue;
    notes.reserve(tuned.gpu, layout.bytes.next_power_of_two().max(LEAST_NOTES_BYTES))?;
    queue.zero(notes, chirps_at)?;
    queue.write(notes, chirps_at, &chirps)?;
    queue.write(notes, starts_at, &starts)?;

    let mut next = [receipts_at, roughs_at, chirps_at, starts_at].map(|bytes| Layout { bytes });
    let address = |offset: usize| notes.address() + offset as Address;
    let mut launches = runs.iter().zip(spots).zip(0..).map(|((run, &spot), number)| {
        let argument = wire::Run {
            number,
            receipts: address(next[0].add::<CoarseReceipt>(receipts_of(run))),
            roughs: address(next[1].add::<Rough>(sites_of(run))),
            chirps: address(next[2].add::<u64>(run.chirps.len())),
            starts: address(next[3].add::<u32>(run.starts.len())),
            finds: address(finds_at),
            found: address(found_at),
            ..argument(tuned, run, spot, limits)
        };
        Launches { tuned, run, argument, proceed }
    });
    let mut turn = 0;
    let launched = launches.try_for_each(|launches| launches.deal(streams, &mut turn));
    // Kernels may be using the job's buffers, so they must end even after a failure.
    Stream::wait_for_all(streams)?;
    launched?;

    let queue = &mut *streams[0].queue;
    let found = queue.read::<u32>(notes, found_at, 1)?[0] as usize;
    let finds: Vec<Find> = queue.read(notes, finds_at, found.min(all_sites))?;
    let mut receipts = queue.read(notes, receipts_at, all_receipts)?.into_iter();
    let written = |((run, &spot), number): ((&'a Run, _), u32)| {
        let finds = Vec::from_iter(finds.iter().filter(|find| find.run == number).copied());
        let is_outside = |find: &&Find| {
            find.rate as usize >= run.pairs.len() || find.spectrum as usize >= run.length.spectra
        };
        if let Some(find) = finds.iter().find(is_outside) {
            return Err(ErrorKind::Fault.because(format_args!("{find:?} lies outside the batch")));
        }
        Ok(Written {
            run,
            spot,
            receipts: receipts.by_ref().take(receipts_of(run)).collect(),
            finds,
        })
    };
    runs.iter().zip(spots).zip(0..).map(written).collect()
}

/// A run as its kernels take it, but for its memory and what is in hand.
fn argument(tuned: &Tuned, run: &Run, spot: Option<Spot>, limits: &Limits) -> wire::Run {
    let plan = &tuned.job.plan;
    let (tables, weights) =
        (&tuned.lengths[usize::from(plan.pairs[run.pairs[0]].length)], tuned.weights());
    wire::Run {
        first_chirp: run.first_chirp,
        spacing: run.spacing,
        samples: tuned.samples(Precision::Half),
        roots: tuned.roots(Precision::Half, ROW / 16),
        means: tables.means.address(),
        fit: weights.spike_fit,
        stencils: weights.stencils,
        smooth_edge: weights.smooth_edge,
        gate: SPIKE_GATE,
        fft_len: run.length.fft_len as u32,
        first_bin: plan.first_bin as u32,
        rates: run.pairs.len() as u32,
        coarse_rates: run.count as u32,
        spot_rate: spot.map_or(u32::MAX, |spot| spot.rate as u32),
        spot_spectrum: spot.map_or(u32::MAX, |spot| spot.spectrum as u32),
        spot_floor: spot_floor(run),
        gain: tables.scheme.gain,
        spike_floor: Precision::Half.spike_slack().least_score(limits.floor[Kind::Spike]),
        lag_floor: suspects::lag_floor(limits),
        stencil_error: lags::STENCIL_ERROR,
        chord: lags::CHORD,
        taper: lags::TAPER,
        ..wire::Run::default()
    }
}

struct Launches<'a> {
    tuned: &'a Tuned<'a>,
    run: &'a Run<'a>,
    argument: wire::Run,
    proceed: Proceed<'a>,
}

impl Launches<'_> {
    /// Deals the run's spectra to the streams. The lags of a spectrum pass through a ring, so they
    /// keep to one stream, and the streams take turns so that none runs dry.
    fn deal(&self, streams: &mut [Stream], turn: &mut usize) -> Result<()> {
        let (run, bytes) = (self.run, streams[0].scratch.len());
        let spectrum_bytes = run.length.fft_len * COMPLEX_BYTES;
        let fitting = match run.has_lags() {
            true => {
                let in_ring = PARTS_BYTES + EDGES_BYTES;
                (bytes - (STENCIL - 1) * in_ring) / (2 * spectrum_bytes + in_ring)
            }
            false => bytes / spectrum_bytes,
        };
        let most = fitting.min(MOST_POINTS / run.length.fft_len);
        let coarse_at_once = run.count.div_ceil(run.count.div_ceil(most));
        let spectra_at_once = if run.has_lags() { 1 } else { most / coarse_at_once };

        let shares = Vec::from_iter(pieces(run.length.spectra, spectra_at_once));
        for shares in shares.chunks(streams.len()) {
            for coarse in pieces(run.count, coarse_at_once) {
                (self.proceed)()?;
                for (number, spectra) in shares.iter().enumerate() {
                    let stream = &mut streams[(*turn + number) % streams.len()];
                    self.launch_all(stream, coarse.clone(), spectra.clone(), coarse_at_once)?;
                }
            }
            *turn += shares.len();
        }
        Ok(())
    }

    fn launch_all(
        &self,
        stream: &mut Stream,
        coarse: Range<usize>,
        spectra: Range<usize>,
        most_coarse: usize,
    ) -> Result<()> {
        let (run, fft_len) = (self.run, self.run.length.fft_len);
        let (ring, bins) = (most_coarse + STENCIL - 1, stream.scratch.address());
        let sums = bins + (most_coarse * fft_len * COMPLEX_BYTES) as Address;
        let parts = sums + (sums - bins);
        let argument = wire::Run {
            bins,
            sums,
            parts,
            edges: parts + (ring * PARTS_BYTES) as Address,
            ring: ring as u32,
            first_coarse: coarse.start as u32,
            first_spectrum: spectra.start as u32,
            ..self.argument
        };
        let mut launch = |stage, kernel, grid, threads, others: &[u32]| {
            let mut arguments = vec![&argument as &dyn Argument];
            arguments.extend(others.iter().map(|other| other as &dyn Argument));
            let shape = Shape::new(grid, threads);
            // SAFETY: the calls below follow the kernels' declarations, `deal` sized the scratch, and
            // `run` waits for the streams before any buffer can be freed.
            unsafe {
                self.tuned.queue(
                    stream,
                    (stage, fft_len),
                    (kernel, Precision::Half),
                    shape,
                    &arguments,
                )
            }
        };

        let rows = fft_len / ROW;
        let in_hand = |blocks| [blocks, coarse.len(), spectra.len()];
        let row_kernel =
            if run.has_lags() { Kernel::CoarseRowsAndLags } else { Kernel::CoarseRows };
        launch(Stage::Spectra, Kernel::FirstPass { rows }, in_hand(ROW / 128), 128, &[])?;
        launch(Stage::Spectra, row_kernel, in_hand(rows / 2), 256, &[])?;
        launch(Stage::Spectra, Kernel::Spikes { rows }, in_hand(ROW / 128), 128, &[])?;
        let mut intervals = 0..0;
        if run.has_lags() {
            launch(Stage::Autocorrs, Kernel::Parts, in_hand(LINE_BLOCKS), 128, &[])?;
            intervals = run.completed_by(coarse.clone());
        }
        let rates = run.within(intervals.clone());
        if !rates.is_empty() {
            let ends = [rates.start as u32, rates.end as u32];
            launch(
                Stage::Autocorrs,
                Kernel::Allowances,
                [rates.len().div_ceil(4), 1, 1],
                128,
                &ends,
            )?;
        }
        if !intervals.is_empty() {
            let intervals = [intervals.start as u32, intervals.len() as u32];
            launch(Stage::Autocorrs, Kernel::CoarseLags, [LINE_BLOCKS, 16, 1], 128, &intervals)?;
        }
        if coarse.end == run.count {
            let grid = [run.pairs.len().div_ceil(128), spectra.len(), 1];
            launch(Stage::Spectra, Kernel::ListFinds, grid, 128, &[])?;
        }
        Ok(())
    }
}

fn pieces(count: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(most).map(move |first| first..count.min(first + most))
}
