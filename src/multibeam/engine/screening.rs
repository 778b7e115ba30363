//! Cutting the plan into batches, and screening them ahead of the confirmations.

use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use super::Collector;
use crate::error::Result;
use crate::multibeam::exact::Job;
use crate::multibeam::screen::{Backend, Limits, Proceed, Screen, Screened};

/// With more flags than this the limits are about to rise, so the next batch waits for them.
const CROWD: usize = 2000;
/// A batch is sized to give no more flags than this, which bounds memory under interference.
const MOST_FLAGS: f64 = 200_000.0;

/// How a run is cut into batches.
#[derive(Clone, Copy)]
pub struct Pace {
    first_pairs: usize,
    /// The most that one batch may outgrow the last, in cost and in pairs.
    growth: usize,
    batch_time: Duration,
    most_waiting: usize,
}

impl Pace {
    pub fn new<C: Collector>(backend: &dyn Backend) -> Self {
        let batch_time = backend.batch_time();
        let most_waiting = backend.most_waiting();
        if C::LIMITS_START_LOW {
            // Until the Gaussian gate is set, most series are flagged. And a unit that overflows
            // usually does so within its first pairs.
            Self { first_pairs: backend.first_pairs(), growth: 16, batch_time, most_waiting }
        } else {
            // The first batch only looks out for interference. The rest should be long, for rates
            // share transforms only within a batch, and other pieces take turns on the device.
            let batch_time = batch_time.max(Duration::from_secs(1));
            Self { first_pairs: 256, growth: 32, batch_time, most_waiting }
        }
    }
}

pub struct Batch {
    pub pairs: Range<usize>,
    pub limits: Limits,
    pub screened: Result<Screened>,
}

pub struct Ahead<'a> {
    pub job: &'a Job,
    pub screen: &'a mut dyn Screen,
    pub pace: Pace,
    pub send_batch: Sender<Batch>,
    /// Gives the new limits after each batch is confirmed.
    pub limits: Receiver<Limits>,
    pub proceed: Proceed<'a>,
}

impl Ahead<'_> {
    /// Screens to the end of the plan, the first error, or until no one listens.
    pub fn run(self, mut next_pair: usize, mut limits: Limits) -> Option<()> {
        let mut most_pairs = self.pace.first_pairs;
        let mut budget = f64::INFINITY;
        let mut waiting = 0;
        while next_pair < self.job.plan.pairs.len() {
            let (pairs, cost) = self.cut(next_pair, budget, most_pairs);
            (next_pair, most_pairs) = (pairs.end, self.pace.growth * pairs.len());
            let start = Instant::now();
            let screened = (self.proceed)()
                .and_then(|()| self.screen.screen(pairs.clone(), &limits, self.proceed));
            let flags = screened.as_ref().ok().map(|screened| screened.flags.len());
            let by_time = self.pace.batch_time.div_duration_f64(start.elapsed());
            self.send_batch.send(Batch { pairs, limits, screened }).ok()?;
            let flags = flags?;
            let growth = by_time.min(MOST_FLAGS / flags as f64).min(self.pace.growth as f64);
            budget = growth * cost;

            waiting += 1;
            let may_wait = if flags > CROWD { 0 } else { self.pace.most_waiting };
            while let Some(newer) = if waiting > may_wait {
                Some(self.limits.recv().ok()?)
            } else {
                self.limits.try_recv().ok()
            } {
                (limits, waiting) = (newer, waiting - 1);
            }
        }
        Some(())
    }

    /// The fewest pairs from `first` that cost `budget`, but at most `most`; and their cost.
    fn cut(&self, first: usize, budget: f64, most: usize) -> (Range<usize>, f64) {
        let plan = &self.job.plan;
        let (mut end, mut cost) = (first, 0.0);
        while end < plan.pairs.len().min(first + most) && cost <= budget {
            cost += plan.cost(plan.pairs[end]);
            end += 1;
        }
        (first..end, cost)
    }
}
