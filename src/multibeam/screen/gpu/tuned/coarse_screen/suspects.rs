//! Transforming the single spectra whose lags the coarse rates could not rule out.
//!
//! That gives each a bound as tight as any other pair's. It also audits the coarse rates: the highest
//! lag must lie within the allowance of where they put it.

use super::super::super::answers::{Answers, autocorr_bound};
use super::super::super::precision::Precision;
use super::super::super::round::clear;
use super::super::super::stream::Stream;
use super::super::super::wire::{Lags, RawReceipt, Spot};
use super::super::Tuned;
use super::super::launches::Shape;
use super::super::programs::Kernel;
use super::super::route::ROW;
use super::super::wire::{self, Address, COMPLEX_BYTES, MOST_GROUPS, Rough};
use super::CoarseScreen;
use crate::compute::gpu::Argument;
use crate::error::{ErrorKind, Result};
use crate::multibeam::exact::Site;
use crate::multibeam::screen::sharing::lags::{FFT_LEN, STENCIL_ERROR};
use crate::multibeam::screen::{FlaggedSite, Limits, Proceed, Stage};
use crate::sah::signal::Kind;

/// A spectrum, and what the coarse rates showed of it. It takes lane 0 of a group.
pub struct Suspect {
    pub pair: usize,
    pub spectrum: usize,
    pub rough: Rough,
}

/// The |y| under which no lag matters, with f16's rounding allowed for.
pub fn lag_floor(limits: &Limits) -> f32 {
    Precision::Half.autocorr_slack().least_score(limits.floor[Kind::Autocorr]).max(0.0).sqrt()
}

/// Flags the autocorrelations of some suspects.
pub fn screen(
    tuned: &Tuned,
    mut suspects: Vec<Suspect>,
    limits: &Limits,
    proceed: Proceed,
    CoarseScreen { streams, notes, .. }: &mut CoarseScreen,
    answers: &mut Answers,
) -> Result<()> {
    let Some(first) = suspects.first() else { return Ok(()) };
    let length = usize::from(tuned.job.plan.pairs[first.pair].length);
    suspects.sort_by_key(|suspect| suspect.spectrum);
    let lanes = Precision::Half.lanes();
    let lags_bytes = suspects.len() * lanes * size_of::<Lags>();
    let receipts_bytes = MOST_GROUPS * lanes * size_of::<RawReceipt>();
    clear(tuned.gpu, &mut *streams[0].queue, notes, lags_bytes + receipts_bytes)?;
    streams[0].queue.wait()?;

    let most = MOST_GROUPS.min(streams[0].scratch.len() / (FFT_LEN * COMPLEX_BYTES));
    let chunks =
        suspects.chunk_by(|a, b| a.spectrum == b.spectrum).flat_map(|alike| alike.chunks(most));
    let (mut lags, unread_receipts) = (notes.address(), notes.address() + lags_bytes as Address);
    let launched: Result<()> = chunks.enumerate().try_for_each(|(number, chunk)| {
        proceed()?;
        let turn = number % streams.len();
        launch(tuned, length, chunk, [lags, unread_receipts], &mut streams[turn])?;
        lags += (chunk.len() * lanes * size_of::<Lags>()) as Address;
        Ok(())
    });
    // Kernels may be using the job's buffers, so they must end even after a failure.
    Stream::wait_for_all(streams)?;
    launched?;

    let lags: Vec<Lags> = streams[0].queue.read(notes, 0, suspects.len() * lanes)?;
    for (suspect, lags) in suspects.iter().zip(lags.iter().step_by(lanes)) {
        let mean = tuned.lengths[length].profile.means[suspect.spectrum];
        suspect.audit(lags, mean)?;
        let site = Site::new(suspect.pair, Kind::Autocorr, suspect.spectrum, 0);
        let flag =
            FlaggedSite { site, bound: autocorr_bound(lags, FFT_LEN, mean, Precision::Half) };
        answers.flags.extend(limits.call_for(&flag).then_some(flag));
    }
    Ok(())
}

impl Suspect {
    fn audit(&self, lags: &Lags, mean: f32) -> Result<()> {
        let Self { pair, spectrum, rough } = *self;
        let highest = (lags.top / FFT_LEN as f32).sqrt() / (2.0 * mean);
        let allowance = STENCIL_ERROR + rough.edges_allowance + rough.reversed_allowance;
        let rounding = Precision::Half.autocorr_slack().0 * highest;
        let lead = rough.lag - highest;
        tracing::trace!("pair {pair}, spectrum {spectrum}: {rough:?} leads by {lead}");
        if (-rounding..=2.0 * allowance + rounding).contains(&lead)
            && lags.count as usize == FFT_LEN / 2
        {
            return Ok(());
        }
        Err(ErrorKind::Fault.because(format_args!(
            "the highest of {} lags in pair {pair} is {highest}, but coarse rates gave {rough:?}",
            lags.count
        )))
    }
}

/// Queues the usual kernels, on a unit that is just the suspects' one spectrum.
fn launch(
    tuned: &Tuned,
    length: usize,
    suspects: &[Suspect],
    [lags, receipts]: [Address; 2],
    stream: &mut Stream,
) -> Result<()> {
    let (plan, tables, spectrum) = (&tuned.job.plan, &tuned.lengths[length], suspects[0].spectrum);
    let chirp = |suspect: &Suspect| plan.chirp(plan.pairs[suspect.pair]);
    let chunk = wire::Chunk {
        chirps: std::array::from_fn(|group| suspects.get(group).map_or(0, chirp)),
        samples: tuned.samples(Precision::Half),
        roots: tuned.roots(Precision::Half, ROW / 16),
        means: tables.means.address() + (spectrum * size_of::<f32>()) as Address,
        work: stream.scratch.address(),
        receipts,
        lags,
        fft_len: FFT_LEN as u32,
        spectra: 1,
        first_sample: (spectrum * FFT_LEN) as u32,
        gain: tables.scheme.gain,
        spike_floor: f32::INFINITY,
        spot: Spot::NONE,
        ..wire::Chunk::default()
    };
    let (rows, groups) = (FFT_LEN / ROW, suspects.len());
    let mut launch = |kernel, shape, arguments: &[&dyn Argument]| {
        // SAFETY: as in `Launches::transform`. Nothing is flagged, and the work fits the scratch.
        unsafe {
            tuned.queue(
                stream,
                (Stage::Autocorrs, FFT_LEN),
                (kernel, Precision::Half),
                shape,
                arguments,
            )
        }
    };
    launch(
        Kernel::Pass { points: rows },
        Shape::over(ROW, 128, groups),
        &[&chunk, &(ROW as u32), &1u32],
    )?;
    launch(Kernel::RowsAndCosines, Shape::new([rows / 2, 1, groups], 256), &[&chunk])?;
    launch(Kernel::RowLags, Shape::new([(ROW / 2 + 1).div_ceil(128), 1, groups], 128), &[&chunk])
}
