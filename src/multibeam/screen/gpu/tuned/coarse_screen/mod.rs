//! Screening the long lengths from their coarse rates, in f16.
//!
//! ```text
//! runs -> spikes.cu -> the flags of spikes
//!             '-> lags.cu -> suspects, a spectrum each -> passes.cu, rows.cu -> the flags of autocorrelations
//! ```
//!
//! The coarse-rate screen has streams of its own, and runs beside the round of the other lengths. Each then keeps the
//! card busy while the host prepares or reads the other.

mod launches;
mod suspects;

use super::super::answers::Answers;
use super::super::precision::Precision;
use super::super::stream::Stream;
use super::Tuned;
use super::wire::{CoarseReceipt, Find};
use crate::compute::gpu::{Buffer, Gpu};
use crate::error::Result;
use crate::math::random::Random;
use crate::multibeam::exact::Site;
use crate::multibeam::plan::Plan;
use crate::multibeam::screen::sharing::coarse::{self, Run};
use crate::multibeam::screen::sharing::lags::{STENCIL, STENCIL_BEFORE};
use crate::multibeam::screen::{FlaggedSite, Limits, Proceed, Receipt};
use crate::sah::signal::Kind;
use suspects::Suspect;

/// With more than one suspect in so many spectra, a run had better be screened in the usual way.
const CROWDED: usize = 4;
/// Its length is then left alone for this many batches.
const BATCHES_AFTER_A_CROWD: usize = 3;

const STREAMS: usize = 2;
/// The scratch space of all the streams: with less their launches are too small, and more gains little.
const LEAST_SCRATCH_BYTES: usize = 32 << 20;
const MOST_SCRATCH_BYTES: usize = 96 << 20;

/// What the coarse-rate screen takes of some spare memory, or 0 if that is too little.
pub fn scratch_bytes(spare: usize) -> usize {
    if spare < LEAST_SCRATCH_BYTES { 0 } else { spare.min(MOST_SCRATCH_BYTES) }
}

/// What runs are screened on. It outlasts a job.
pub struct CoarseScreen {
    /// Opened when they are first needed.
    pub streams: Vec<Stream>,
    /// The runs' rates, and what the kernels write of them.
    notes: Buffer,
    /// One for each length of the job in hand.
    histories: Vec<History>,
    random: Random,
}

/// What is remembered of a length from one batch to the next.
#[derive(Clone, Copy, Default)]
struct History {
    resting: usize,
    is_checked: bool,
}

/// The site of a run that is scored under the floors, for the audit.
#[derive(Clone, Copy)]
struct Spot {
    rate: usize,
    spectrum: usize,
}

/// The score from which a spot's spikes are looked for. In noise, 99 spectra in 100 have one.
fn spot_floor(run: &Run) -> f32 {
    (run.length.fft_len as f32).ln() - 1.5
}

/// What the kernels wrote of a run.
struct Written<'a> {
    run: &'a Run<'a>,
    spot: Option<Spot>,
    /// Spectrum by spectrum.
    receipts: Vec<CoarseReceipt>,
    finds: Vec<Find>,
}

impl CoarseScreen {
    pub fn new(gpu: &dyn Gpu) -> Result<Self> {
        let notes = gpu.allocate(0)?;
        Ok(Self { streams: Vec::new(), notes, histories: Vec::new(), random: Random::new(0) })
    }

    /// Makes ready for another job.
    pub fn begin(&mut self, plan: &Plan) {
        self.histories = vec![History::default(); plan.lengths.len()];
    }

    /// Takes out of a batch the pairs whose lengths coarse rates can serve.
    pub(super) fn take(
        &mut self,
        plan: &Plan,
        pairs: &mut Vec<usize>,
        limits: &Limits,
    ) -> Vec<usize> {
        let mut suits = Vec::new();
        for (length, history) in plan.lengths.iter().zip(&mut self.histories) {
            history.resting = history.resting.saturating_sub(1);
            suits.push(history.resting == 0 && coarse::suits(length, limits));
        }
        pairs.extract_if(.., |pair| suits[usize::from(plan.pairs[*pair].length)]).collect()
    }

    /// Answers for those of them that pay, and gives back the others in order.
    pub(super) fn screen_coarsely(
        &mut self,
        tuned: &Tuned,
        mut pairs: Vec<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<(Answers, Vec<usize>)> {
        let (plan, mut answers) = (&tuned.job.plan, Answers::default());
        pairs.sort_by_cached_key(|&pair| (plan.pairs[pair].length, plan.pairs[pair].steps));
        let (runs, mut left_over) = coarse::runs(plan, &pairs, limits, usize::MAX);
        if !runs.is_empty() {
            self.open_streams(tuned)?;
            let spots = self.choose_spots(plan, &runs);
            let mut suspects = Vec::new();
            for written in launches::run(tuned, &runs, &spots, limits, proceed, self)? {
                let (run, own) = (written.run, written.suspects());
                let history = &mut self.histories[usize::from(plan.pairs[run.pairs[0]].length)];
                if own.len() * CROWDED > run.pairs.len() * run.length.spectra {
                    history.resting = 1 + BATCHES_AFTER_A_CROWD;
                    left_over.extend(run.pairs);
                } else {
                    history.is_checked |= written.answer(tuned, limits, &mut answers);
                    suspects.extend(own);
                }
            }
            tracing::debug!("{} runs from coarse rates: {} suspects", runs.len(), suspects.len());
            suspects::screen(tuned, suspects, limits, proceed, self, &mut answers)?;
        }
        left_over.sort_unstable();
        Ok((answers, left_over))
    }

    /// A device that times its launches gets one stream, so that no two kernels overlap.
    fn open_streams(&mut self, tuned: &Tuned) -> Result<()> {
        let wanted = if tuned.gpu.resources().time_launches { 1 } else { STREAMS };
        while self.streams.len() < wanted {
            self.streams.push(Stream::new(tuned.gpu)?);
        }
        let bytes = tuned.coarse_screen_bytes / STREAMS;
        self.streams.iter_mut().try_for_each(|stream| stream.scratch.reserve(tuned.gpu, bytes))
    }

    /// One run of each batch has a spot, and so has each run of a length that has had none.
    fn choose_spots(&mut self, plan: &Plan, runs: &[Run]) -> Vec<Option<Spot>> {
        let mut any = |count: usize| self.random.bits() as usize % count;
        let routine = any(runs.len());
        let mut checked = Vec::from_iter(self.histories.iter().map(|history| history.is_checked));
        let spot = |(number, run): (usize, &Run)| {
            let length = usize::from(plan.pairs[run.pairs[0]].length);
            let is_new = !std::mem::replace(&mut checked[length], true);
            (is_new || number == routine)
                .then(|| Spot { rate: any(run.pairs.len()), spectrum: any(run.length.spectra) })
        };
        runs.iter().enumerate().map(spot).collect()
    }
}

impl Written<'_> {
    /// The receipts of one coarse rate.
    fn receipts_of(&self, coarse: usize) -> impl Iterator<Item = &CoarseReceipt> {
        self.receipts[coarse..].iter().step_by(self.run.count)
    }

    /// For each rate, whether f16 has blurred a coarse rate that it depends on.
    fn blurred(&self) -> Vec<bool> {
        let run = self.run;
        let mut blurred = vec![false; run.pairs.len()];
        for coarse in
            (0..run.count).filter(|&coarse| self.receipts_of(coarse).any(|r| r.blurred != 0))
        {
            let first = (coarse + STENCIL_BEFORE + 1).saturating_sub(STENCIL);
            let intervals = first..run.count.min(coarse + STENCIL_BEFORE + 1);
            blurred[if run.has_lags() { run.within(intervals) } else { run.nearest(coarse) }]
                .fill(true);
        }
        blurred
    }

    /// The spectra that may have an autocorrelation that matters, and the spot's.
    fn suspects(&self) -> Vec<Suspect> {
        let blurred = self.blurred();
        let suspect = |find: &Find| Suspect {
            pair: self.run.pairs[find.rate as usize],
            spectrum: find.spectrum as usize,
            rough: find.rough,
        };
        let finds =
            self.finds.iter().filter(|find| find.rough.lag != 0.0 && !blurred[find.rate as usize]);
        finds.map(suspect).collect()
    }

    /// Gives the receipts and the spikes, and tells whether a spot went to the audit.
    ///
    /// A rate's energy is that of its nearest coarse rate. The sites of a run count only if every
    /// one of its lags was examined.
    fn answer(&self, tuned: &Tuned, limits: &Limits, answers: &mut Answers) -> bool {
        let (run, blurred) = (self.run, self.blurred());
        let plan = &tuned.job.plan;
        let profile = &tuned.lengths[usize::from(plan.pairs[run.pairs[0]].length)].profile;
        let lags: u64 = self.receipts.iter().map(|receipt| u64::from(receipt.lags)).sum();
        let spectra = run.length.spectra as u64;
        let all_lags = spectra * (run.completed_by(0..run.count).len() * launches::LAGS) as u64;
        let sites = if run.has_lags() && lags == all_lags { 2 * spectra } else { spectra };
        for coarse in 0..run.count {
            let total: f64 =
                self.receipts_of(coarse).map(|receipt| f64::from(receipt.energy)).sum();
            let energy = total / (f64::from(profile.power_scale) * (2 * run.length.fft_len) as f64);
            for rate in run.nearest(coarse) {
                match blurred[rate] {
                    true => answers.blurred.push(run.pairs[rate]),
                    false => answers.receipts.push((run.pairs[rate], Receipt { energy, sites })),
                }
            }
        }

        let site = |rate: usize, spectrum| Site::new(run.pairs[rate], Kind::Spike, spectrum, 0);
        let spot =
            self.spot.filter(|spot| !blurred[spot.rate]).map(|spot| site(spot.rate, spot.spectrum));
        let mut is_spot_found = false;
        for find in
            self.finds.iter().filter(|find| find.rough.spike != 0.0 && !blurred[find.rate as usize])
        {
            let site = site(find.rate as usize, find.spectrum as usize);
            let flag =
                FlaggedSite { site, bound: Precision::Half.spike_slack().bound(find.rough.spike) };
            is_spot_found |= spot == Some(site);
            if limits.call_for(&flag) || spot == Some(site) {
                answers.flags.push(flag);
            }
        }
        // A spot that is missing fails the audit, unless it really has no spike so high.
        let is_due = |&site: &Site| {
            let highest = tuned.job.search(site, &mut 0.0).first().map_or(0.0, |found| found.score);
            highest > Precision::Half.spike_slack().bound(spot_floor(run))
        };
        let spot = spot.filter(|spot| is_spot_found || is_due(spot));
        answers.spots.extend(spot);
        spot.is_some()
    }
}
