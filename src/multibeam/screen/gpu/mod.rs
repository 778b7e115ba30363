//! The backend for GPUs: all that the host does, whichever set of kernels runs.
//!
//! ```text
//! batch -> a round in f16, and beside it the coarse-rate screen: the long lengths from their coarse rates
//!       -> a round in f32, for the pairs that f16 would blur
//! round -> chunks, dealt to a few streams;  chunk -> launches over a few groups of one length
//! ```

mod answers;
mod groups;
mod kernels;
mod portable;
mod precision;
mod round;
mod spots;
mod stream;
#[cfg(test)]
mod tests;
mod tuned;
mod wire;

use std::ops::Range;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::criteria::FitCriteria;
use super::{Backend, Limits, Proceed, Screen, Screened, StageTimes};
use crate::compute::gpu::Gpu;
use crate::error::Result;
use crate::multibeam::exact::Job;
use crate::sah::signal::Kind;
use answers::Answers;
use kernels::{Kernels, Loader};
use precision::Precision;
use round::{Round, Rounds};
use stream::Stream;
use tuned::CoarseScreen;

/// After f16 has blurred most pairs of a length, it is not tried for this many batches.
const BATCHES_WITHOUT_HALF: usize = 3;

pub fn open(gpu: &Arc<dyn Gpu>) -> Result<Box<dyn Backend>> {
    match gpu.resources().cuda_architecture {
        Some(architecture) => open_with(gpu, Box::new(tuned::Build::for_card(architecture))),
        None => open_with(gpu, Box::new(portable::Portable)),
    }
}

fn open_with(gpu: &Arc<dyn Gpu>, loader: Box<dyn Loader>) -> Result<Box<dyn Backend>> {
    let (rounds, coarse_screen) = (Rounds::new(&**gpu)?, CoarseScreen::new(&**gpu)?);
    Ok(Box::new(GpuBackend { gpu: Arc::clone(gpu), loader, rounds, coarse_screen }))
}

struct GpuBackend {
    gpu: Arc<dyn Gpu>,
    loader: Box<dyn Loader>,
    rounds: Rounds,
    coarse_screen: CoarseScreen,
}

impl Backend for GpuBackend {
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>> {
        let kernels = self.loader.load(job, &*self.gpu, &mut self.rounds.streams)?;
        let now_or_never = |length| if kernels.profile(length).suits_half { 0 } else { usize::MAX };
        let half_from = (0..job.plan.lengths.len()).map(now_or_never).collect();
        self.coarse_screen.begin(&job.plan);
        tracing::debug!("loaded the unit");
        Ok(Box::new(GpuScreen {
            job,
            gpu: &*self.gpu,
            rounds: &mut self.rounds,
            coarse_screen: &mut self.coarse_screen,
            kernels,
            criteria: None,
            batches: 0,
            screened_up_to: 0,
            half_from,
        }))
    }

    fn batch_time(&self) -> Duration {
        Duration::from_millis(60)
    }

    /// Every length with no drift. The card then idles only once, while the gate is set.
    fn first_pairs(&self) -> usize {
        16
    }

    /// A few slow confirmations then do not idle the card.
    fn most_waiting(&self) -> usize {
        8
    }
}

struct GpuScreen<'a> {
    job: &'a Job,
    gpu: &'a dyn Gpu,
    rounds: &'a mut Rounds,
    coarse_screen: &'a mut CoarseScreen,
    kernels: Box<dyn Kernels + 'a>,
    criteria: Option<FitCriteria>,
    batches: usize,
    screened_up_to: usize,
    /// For each length, the next batch in which to try f16.
    half_from: Vec<usize>,
}

impl Screen for GpuScreen<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened> {
        // A pair comes again only after a fault. A failure of f16's margin would repeat it, and
        // the spot checks that came with it may never have been made.
        if pairs.start < self.screened_up_to {
            self.rounds.spots.forget();
        }
        let suits_half = |&pair: &usize| {
            pair >= self.screened_up_to && self.half_from[self.length_of(pair)] <= self.batches
        };
        let (half, mut single): (Vec<_>, Vec<_>) = pairs.clone().partition(suits_half);
        self.screened_up_to = self.screened_up_to.max(pairs.end);
        self.batches += 1;

        let mut answers = Answers::default();
        self.run(half, Precision::Half, limits, proceed, &mut answers)?;
        self.rest_half_where_it_blurs(&answers);
        answers.give_up_close_calls(self.job.plan.report_floor[Kind::Autocorr]);
        single.append(&mut answers.blurred);
        single.sort_unstable();
        let in_single = single.len();
        self.run(single, Precision::Single, limits, proceed, &mut answers)?;

        let mut times = StageTimes::default();
        for stream in self.streams() {
            times += stream.lap()?;
        }
        let screened = answers.into_screened(times);
        tracing::debug!("screened {pairs:?}, {in_single} in f32: {} flags", screened.flags.len());
        Ok(screened)
    }
}

impl GpuScreen<'_> {
    fn length_of(&self, pair: usize) -> usize {
        usize::from(self.job.plan.pairs[pair].length)
    }

    fn streams(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.rounds.streams.iter_mut().chain(&mut self.coarse_screen.streams)
    }

    fn run(
        &mut self,
        mut pairs: Vec<usize>,
        precision: Precision,
        limits: &Limits,
        proceed: Proceed,
        answers: &mut Answers,
    ) -> Result<()> {
        if pairs.is_empty() {
            return Ok(());
        }
        self.kernels.prepare(precision, &mut self.rounds.streams[0])?;
        let (plan, gpu, kernels) = (&self.job.plan, self.gpu, &*self.kernels);
        let criteria = FitCriteria::kept_in(&mut self.criteria, plan, limits);
        let mut round = |pairs: Vec<usize>, answers: &mut Answers| {
            let mut groups = groups::group(plan, pairs, precision);
            if groups.is_empty() {
                return Ok(());
            }
            if precision == Precision::Half {
                kernels.share(&mut groups, limits);
            }
            let groups = &groups;
            let round = Round { plan, kernels, groups, precision, limits, criteria, proceed };
            self.rounds.run(gpu, round, &mut |part, written| answers.add(part, &written))
        };
        let long = match precision {
            Precision::Half => kernels.take_long(&mut pairs, limits, self.coarse_screen),
            Precision::Single => Vec::new(),
        };
        if long.is_empty() {
            return round(pairs, answers);
        }

        // Launches that are timed must not overlap.
        let screen_coarsely = || kernels.screen_coarsely(long, limits, proceed, self.coarse_screen);
        let (outcome, screened) = if gpu.resources().time_launches {
            (round(pairs, answers), screen_coarsely())
        } else {
            thread::scope(|scope| {
                let beside = scope.spawn(screen_coarsely);
                (
                    round(pairs, answers),
                    beside.join().expect("the coarse-rate screen does not panic"),
                )
            })
        };
        let (screened, left_over) = outcome.and(screened)?;
        answers.append(screened);
        round(left_over, answers)
    }

    fn rest_half_where_it_blurs(&mut self, answers: &Answers) {
        if answers.blurred.is_empty() {
            return;
        }
        let mut blurred_over_sharp = vec![0; self.half_from.len()];
        for &pair in &answers.blurred {
            blurred_over_sharp[self.length_of(pair)] += 1;
        }
        for &(pair, _) in &answers.receipts {
            blurred_over_sharp[self.length_of(pair)] -= 1;
        }
        for (half_from, excess) in self.half_from.iter_mut().zip(blurred_over_sharp) {
            if excess > 1 {
                *half_from = self.batches + BATCHES_WITHOUT_HALF;
            }
        }
    }
}

impl Drop for GpuScreen<'_> {
    fn drop(&mut self) {
        self.streams().for_each(Stream::log_times);
    }
}
