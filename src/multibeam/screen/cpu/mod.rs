//! The tuned backend for the host's processor.

mod autocorr;
mod coarse_screen;
mod cosines;
mod folding;
mod folds;
mod four_step;
mod gaussian;
mod kernels;
mod matrix;
mod powers;
mod pulse;
mod samples;
mod segment;
mod series;
mod sites;
mod spectra;
mod table;
mod taps;
#[cfg(test)]
mod tests;
mod work;
mod worker;
mod zoom;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rayon::ThreadPool;
use rayon::prelude::*;

pub use kernels::Kernel;

use super::criteria::FitCriteria;
use super::sharing::coarse;
use super::{Backend, Limits, Proceed, Receipt, Screen, Screened, StageTimes};
use crate::compute::simd::{Routine, Tier, Vector};
use crate::error::Result;
use crate::multibeam::exact::Job;
use worker::{Shared, Terms, Worker};

pub fn open(tier: Tier, pool: &Arc<ThreadPool>) -> Box<dyn Backend> {
    Box::new(Cpu { tier, pool: Arc::clone(pool) })
}

struct Cpu {
    tier: Tier,
    pool: Arc<ThreadPool>,
}

impl Backend for Cpu {
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>> {
        Ok(self.tier.run(Load { job, pool: &self.pool }))
    }

    /// Each run pays for a stencil of coarse rates past its ends, so a batch should hold long ones.
    fn batch_time(&self) -> Duration {
        Duration::from_secs(10)
    }
}

struct Load<'a> {
    job: &'a Job,
    pool: &'a ThreadPool,
}

impl<'a> Routine for Load<'a> {
    type Output = Box<dyn Screen + 'a>;

    fn run<V: Vector>(self) -> Self::Output {
        let Self { job, pool } = self;
        let shared = Shared::<V>::new(job);
        Box::new(Loaded { job, pool, shared, criteria: None, idle: Mutex::default() })
    }
}

struct Loaded<'a, V: Vector> {
    job: &'a Job,
    pool: &'a ThreadPool,
    shared: Shared<'a, V>,
    /// Those of the last batch, since they take a while to find and seldom change.
    criteria: Option<FitCriteria>,
    idle: Mutex<Vec<Worker<'a, V>>>,
}

impl<V: Vector> Screen for Loaded<'_, V> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened> {
        let job = self.job;
        let criteria = FitCriteria::kept_in(&mut self.criteria, &job.plan, limits);
        let terms = Terms { limits, criteria, proceed };
        let receipts = vec![Receipt::default(); pairs.len()];
        let screened = Mutex::new(Screened { receipts, ..Screened::default() });

        // A worker that is stopped part of the way through is dropped.
        let screen = |item| -> Result<()> {
            let idle = lock(&self.idle).pop();
            let (mut worker, mut times) =
                (idle.unwrap_or_else(|| Worker::new(job)), StageTimes::default());
            let parts = worker.screen(item, &self.shared, terms, &mut times)?;
            lock(&self.idle).push(worker);
            let mut screened = lock(&screened);
            screened.times += times;
            for part in parts {
                screened.flags.extend(part.flags);
                let receipt = &mut screened.receipts[part.pair - pairs.start];
                receipt.energy += part.receipt.energy;
                receipt.sites += part.receipt.sites;
            }
            Ok(())
        };
        let sorted = work::sorted(&job.plan, pairs.clone());
        let (runs, others) = coarse::runs(&job.plan, &sorted, limits, work::LONGEST_RUN);
        let items = work::cut(&job.plan, &runs, &others);
        self.pool.install(|| items.into_iter().par_bridge().try_for_each(screen))?;
        Ok(std::mem::take(&mut lock(&screened)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
