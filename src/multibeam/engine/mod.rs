//! The batch loop: a backend screens ahead on one thread while flagged sites are confirmed behind.
//!
//! ```text
//! pairs -> backend.screen -> flags -> audit -> confirm -> collector
//!               ^------------------- limits ------------------'
//! ```

mod audit;
mod checkpoint;
mod collector;
mod confirm;
#[cfg(test)]
mod faults;
mod head_start;
mod screening;
mod shortlist;
mod spot_check;
mod tally;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};

use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

pub use checkpoint::Checkpoint;
pub use collector::{Collector, Interest};
pub use shortlist::Shortlist;
pub use tally::Tally;

use crate::compute::device::Compute;
use crate::error::{Error, ErrorKind, Result};
use crate::multibeam::exact::Job;
use crate::multibeam::screen::{Backend, Limits, Proceed, Screen, Screened, Stage, StageTimes};
use crate::sah::signal::PerKind;
use head_start::HeadStart;
use screening::{Batch, Pace};
use spot_check::SpotChecks;

/// A run between two pairs: all that a checkpoint needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress<C> {
    /// The pairs before this one are done.
    pub next_pair: usize,
    /// The Gaussian gate: 0 until the first fit.
    pub gate: f32,
    /// What has been found.
    pub collector: C,
    /// What the pairs so far were screened with. `None` until the run takes one.
    head_start: Option<HeadStart>,
}

impl<C: Collector> Progress<C> {
    /// The start of a run.
    pub fn new(collector: C) -> Self {
        Self { next_pair: 0, gate: 0.0, collector, head_start: None }
    }

    /// Whether nothing is left to search.
    pub fn is_finished(&self, job: &Job) -> bool {
        self.next_pair >= job.plan.pairs.len() || self.collector.is_full(job)
    }

    /// The share of the search's time that is behind it.
    pub fn fraction(&self, job: &Job) -> f64 {
        let all = job.plan.pairs.len();
        job.plan.cost_before(self.next_pair.min(all)) / job.plan.cost_before(all)
    }

    /// Whether work has been done since an earlier state. A run that starts over may be at any pair.
    pub fn has_moved_from(&self, earlier: &Self) -> bool {
        self.next_pair != earlier.next_pair
            || earlier.head_start.is_some_and(|taken| self.head_start != Some(taken))
    }

    /// Goes back to the first pair, if the run has ended short of its head start.
    fn start_over_if_short(&mut self, job: &Job) -> bool {
        let is_short = self.next_pair >= job.plan.pairs.len()
            && !self.collector.is_full(job)
            && self.head_start.is_some_and(|taken| !taken.has_held(job, &self.collector));
        if is_short {
            let reached = HeadStart::reached(job, &self.collector);
            tracing::info!("searching the unit again: a best signal is fainter than noise gives");
            tracing::debug!("{:?} fell to {reached:?}", self.head_start);
            *self = Self { head_start: Some(reached), ..Self::new(C::default()) };
        }
        is_short
    }

    fn limits(&self, job: &Job) -> Limits {
        let on_trust = |kind| self.head_start.map_or(f32::MIN, |taken| taken.floor(job, kind));
        let gate = job.plan.gaussian.as_ref().map_or(0.0, |model| model.gate());
        let reportable_peak = job.setup.settings.gauss_peak_power_thresh as f32;
        Limits {
            floor: PerKind::from_fn(|kind| self.collector.floor(job, kind).max(on_trust(kind))),
            gaussian_peak: if self.collector.wants_low_gaussians() {
                gate
            } else {
                reportable_peak
            },
            gate_pending: job.setup.quirks.gates_gaussians && self.gate != gate,
        }
    }
}

/// Follows a run, and can pause or stop it.
pub trait Observer<C>: Sync {
    /// Asked often, from any thread. It may block to pause the run; `false` stops it.
    fn proceed(&self) -> bool {
        true
    }

    /// Told after each batch, with the share of the run's time that has passed. An error ends it.
    fn advanced(&self, _progress: &Progress<C>, _fraction: f64) -> Result<()> {
        Ok(())
    }
}

impl<C> Observer<C> for () {}

/// How a run went, for benchmarks.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    /// The time by stage.
    pub times: StageTimes,
    /// The sites that the backend flagged.
    pub flagged: usize,
    /// The sites that were searched exactly.
    pub confirmed: usize,
    /// The narrowest gap between a confirmed score and its bound, over the larger of the score and 1.
    pub headroom: PerKind<f32>,
}

/// Searches from `progress` to the end, confirming on the threads of `compute`.
///
/// After an error, `progress` is that of the last whole batch. A batch that fails a check is
/// redone once.
pub fn run<C: Collector>(
    job: &Job,
    backend: &mut dyn Backend,
    compute: &Compute,
    progress: &mut Progress<C>,
    observer: &dyn Observer<C>,
) -> Result<Statistics> {
    let name = compute.to_string();
    let pool = &compute.pool;
    let pace = Pace::new::<C>(backend);
    if C::LIMITS_START_LOW {
        progress.head_start.get_or_insert_with(|| HeadStart::likely(job));
        tracing::debug!("taking {:?}", progress.head_start);
    }
    let headroom = PerKind([f32::INFINITY; 5]);
    let statistics =
        Statistics { times: StageTimes::default(), flagged: 0, confirmed: 0, headroom };
    let mut run = SearchInProgress { job, pool, observer, pace, statistics, settling_up_to: 0 };
    loop {
        let mut screen = backend.load(job).map_err(|error| error.about(&name))?;
        run.finish(&mut *screen, progress, &name)?;
        if !progress.start_over_if_short(job) {
            return Ok(run.statistics);
        }
    }
}

/// Screens a whole plan as one batch, for reportable signals alone, and audits it.
pub fn screen_at_once(job: &Job, backend: &mut dyn Backend) -> Result<Screened> {
    let limits = Limits {
        floor: job.plan.report_floor,
        gaussian_peak: job.setup.settings.gauss_peak_power_thresh as f32,
        gate_pending: false,
    };
    let pairs = 0..job.plan.pairs.len();
    let screened = backend.load(job)?.screen(pairs.clone(), &limits, &|| Ok(()))?;
    audit::check(job, pairs, &screened)?;
    SpotChecks::of(&screened).check_in_turn(job)?;
    Ok(screened)
}

struct SearchInProgress<'a, C> {
    job: &'a Job,
    pool: &'a ThreadPool,
    observer: &'a dyn Observer<C>,
    pace: Pace,
    statistics: Statistics,
    /// The end of the batch in hand.
    settling_up_to: usize,
}

impl<C: Collector> SearchInProgress<'_, C> {
    fn finish(
        &mut self,
        screen: &mut dyn Screen,
        progress: &mut Progress<C>,
        device: &str,
    ) -> Result<()> {
        let mut redoing_up_to = 0;
        while !progress.is_finished(self.job) {
            match self.pipeline(screen, progress) {
                Err(fault) if fault.kind() == ErrorKind::Fault => {
                    if progress.next_pair < redoing_up_to {
                        return Err(
                            fault.about(format_args!("{device} failed twice and may be faulty"))
                        );
                    }
                    tracing::warn!("{device}: {fault}; redoing the batch");
                    redoing_up_to = self.settling_up_to;
                }
                Err(loss) if loss.kind() == ErrorKind::DeviceLost => {
                    return Err(loss.about(format_args!("{device} was lost")));
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn pipeline(&mut self, screen: &mut dyn Screen, progress: &mut Progress<C>) -> Result<()> {
        let Self { job, observer, pace, .. } = *self;
        let over = AtomicBool::new(false);
        let proceed = || {
            (observer.proceed() && !over.load(Ordering::Relaxed))
                .then_some(())
                .ok_or_else(Error::stopped)
        };
        let (first_pair, first_limits) = (progress.next_pair, progress.limits(job));
        let total_cost = job.plan.cost_before(job.plan.pairs.len());
        let mut cost = job.plan.cost_before(first_pair);

        std::thread::scope(|scope| {
            let (send_batch, batches) = mpsc::channel();
            let (send_limits, limits) = mpsc::channel();
            let ahead =
                screening::Ahead { job, screen, pace, send_batch, limits, proceed: &proceed };
            scope.spawn(move || ahead.run(first_pair, first_limits));

            let settle_all = || {
                for batch in batches {
                    let pairs = batch.pairs.clone();
                    self.settle(batch, progress, &send_limits, &proceed)?;
                    cost +=
                        job.plan.pairs[pairs].iter().map(|&pair| job.plan.cost(pair)).sum::<f64>();
                    let finished = progress.is_finished(job);
                    observer.advanced(progress, if finished { 1.0 } else { cost / total_cost })?;
                    if finished {
                        break;
                    }
                }
                Ok(())
            };
            let outcome = settle_all();
            over.store(true, Ordering::Relaxed);
            outcome
        })
    }

    /// Checks and confirms a batch, and sends the new limits without waiting for the spot checks.
    /// `progress` moves only if all of that succeeds.
    fn settle(
        &mut self,
        batch: Batch,
        progress: &mut Progress<C>,
        send_limits: &Sender<Limits>,
        proceed: Proceed,
    ) -> Result<()> {
        let (job, statistics) = (self.job, &mut self.statistics);
        self.settling_up_to = batch.pairs.end;
        let screened = batch.screened?;
        audit::check(job, batch.pairs.clone(), &screened)?;
        let spots = SpotChecks::of(&screened);
        let Screened { mut flags, times, .. } = screened;
        flags.retain(|flag| batch.limits.call_for(flag));
        statistics.times += times;
        statistics.flagged += flags.len();
        if flags.is_empty() {
            _ = send_limits.send(progress.limits(job));
            // Waking the pool would cost more than the usual single check.
            spots.check_in_turn(job)?;
        } else {
            let mut next = progress.clone();
            let confirm = || {
                let start = std::time::Instant::now();
                let confirming =
                    confirm::Confirming { job, limits: &batch.limits, proceed, statistics };
                confirming.run(flags, &mut next)?;
                statistics.times[Stage::Confirming] += start.elapsed();
                _ = send_limits.send(next.limits(job));
                Ok::<_, Error>(())
            };
            let (confirmed, checked) = self.pool.join(confirm, || spots.check_at_once(job));
            checked.and(confirmed)?;
            *progress = next;
        }
        progress.next_pair = batch.pairs.end;
        Ok(())
    }
}
