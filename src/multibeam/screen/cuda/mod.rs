//! The backend for NVIDIA GPUs.
//!
//! ```text
//! batch -> a round in f16, and one in f32 for the pairs that f16 would blur
//! round -> chunks, dealt to a few streams;  chunk -> launches over a few groups of one length
//! ```

mod answers;
mod card;
mod chunk;
mod gpu;
mod groups;
mod kernels;
mod layout;
mod memory;
mod precision;
mod resources;
mod round;
mod route;
mod stopwatch;
mod tiling;
mod unit;
mod wire;

use std::fmt;
use std::ops::Range;
use std::time::Duration;

pub use card::Card;

use super::demands::Demands;
use super::{Backend, Limits, Proceed, Screen, Screened};
use crate::error::Result;
use crate::multibeam::exact::Job;
use crate::sah::signal::Kind;
use answers::Outcome;
use gpu::Gpu;
use precision::Precision;
use round::{Round, Rounds};
use stopwatch::Stopwatch;
use unit::Unit;

/// After f16 has blurred most pairs of a length, it is not tried for this many batches.
const BATCHES_WITHOUT_HALF: usize = 3;

pub fn open(number: usize, time_stages: bool) -> Result<Box<dyn Backend>> {
    let card = Card::find(number)?;
    tracing::debug!("found {card}");
    let gpu = Gpu::open(&card, time_stages)?;
    tracing::debug!("opened it: {:?}", gpu.resources);
    Ok(Box::new(Cuda { card, rounds: Rounds::new(&gpu)?, gpu }))
}

struct Cuda {
    card: Card,
    rounds: Rounds,
    gpu: Gpu,
}

impl fmt::Display for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cuda ({})", self.card)
    }
}

impl Backend for Cuda {
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>> {
        let unit = Unit::upload(job, &mut self.gpu)?;
        let never_or_now = |suits_half| if suits_half { 0 } else { usize::MAX };
        let half_from =
            unit.lengths.iter().map(|tables| never_or_now(tables.layout.suits_half())).collect();
        tracing::debug!("loaded the unit");
        Ok(Box::new(Loaded {
            cuda: self,
            unit,
            demands: None,
            batches: 0,
            screened_up_to: 0,
            half_from,
        }))
    }

    fn batch_time(&self) -> Duration {
        Duration::from_millis(60)
    }

    /// A few slow confirmations then do not idle the card.
    fn most_waiting(&self) -> usize {
        8
    }
}

struct Loaded<'a> {
    cuda: &'a mut Cuda,
    unit: Unit<'a>,
    demands: Option<Demands>,
    batches: usize,
    screened_up_to: usize,
    /// For each length, the next batch in which to try f16.
    half_from: Vec<usize>,
}

impl Screen for Loaded<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened> {
        let plan = &self.unit.job.plan;
        let length_of = |pair: usize| usize::from(plan.pairs[pair].length);
        // A pair comes again only after a fault, which a failure of f16's margin would repeat.
        let suits_half = |&pair: &usize| {
            pair >= self.screened_up_to && self.half_from[length_of(pair)] <= self.batches
        };
        let (half, mut single): (Vec<_>, Vec<_>) = pairs.clone().partition(suits_half);
        self.screened_up_to = self.screened_up_to.max(pairs.end);
        self.batches += 1;

        let mut outcome = Outcome::default();
        self.run(half, Precision::Half, limits, proceed, &mut outcome)?;
        let mut blurred_over_sharp = vec![0; plan.lengths.len()];
        outcome.blurred.iter().for_each(|&pair| blurred_over_sharp[length_of(pair)] += 1);
        outcome.receipts.iter().for_each(|&(pair, _)| blurred_over_sharp[length_of(pair)] -= 1);
        for (half_from, _) in
            self.half_from.iter_mut().zip(blurred_over_sharp).filter(|(_, excess)| *excess > 1)
        {
            *half_from = self.batches + BATCHES_WITHOUT_HALF;
        }
        outcome.give_up_close_calls(plan.report_floor[Kind::Autocorr]);
        single.append(&mut outcome.blurred);
        single.sort_unstable();
        let in_single = single.len();
        self.run(single, Precision::Single, limits, proceed, &mut outcome)?;

        let Outcome { mut flags, mut receipts, .. } = outcome;
        flags.sort_unstable_by(|a, b| a.site.cmp(&b.site).then(b.bound.total_cmp(&a.bound)));
        flags.dedup_by_key(|flag| flag.site);
        receipts.sort_unstable_by_key(|&(pair, _)| pair);
        tracing::debug!("screened {pairs:?}, {in_single} in f32: {} flags", flags.len());
        let times = self.cuda.gpu.stopwatch.as_mut().map(Stopwatch::lap).transpose()?;
        let receipts = receipts.into_iter().map(|(_, receipt)| receipt).collect();
        Ok(Screened { flags, receipts, times: times.unwrap_or_default() })
    }
}

impl Loaded<'_> {
    fn run(
        &mut self,
        pairs: Vec<usize>,
        precision: Precision,
        limits: &Limits,
        proceed: Proceed,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if pairs.is_empty() {
            return Ok(());
        }
        let Cuda { gpu, rounds, .. } = self.cuda;
        self.unit.prepare(precision, gpu)?;
        let groups = &groups::group(&self.unit.job.plan, pairs, precision);
        let demands = Demands::kept_in(&mut self.demands, &self.unit.job.plan, limits);
        let round = Round { unit: &self.unit, groups, precision, limits, demands, proceed };
        rounds.run(gpu, round, &mut |part, answers| outcome.add(part, &answers))
    }
}

impl Drop for Loaded<'_> {
    fn drop(&mut self) {
        self.cuda.gpu.stopwatch.iter_mut().for_each(Stopwatch::log_profile);
    }
}
