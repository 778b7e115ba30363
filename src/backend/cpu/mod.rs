//! The tuned backend for the host's processor.

mod autocorr;
mod fft;
mod folds;
mod four_step;
mod gaussian;
mod pulse;
mod samples;
mod segment;
mod simd;
mod sites;
mod spectra;
mod worker;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rayon::ThreadPool;
use rayon::prelude::*;

pub use simd::Tier;

use super::{Backend, Limits, Proceed, Screen, Screened};
use crate::error::Result;
use crate::search::Job;
use crate::signal::Kind;
use gaussian::Demands;
use samples::Samples;
use simd::{Task, Vector};
use sites::Sites;
use worker::Worker;

pub fn open(tier: Tier, pool: &Arc<ThreadPool>) -> Result<Box<dyn Backend>> {
    Ok(Box::new(Cpu { tier, pool: Arc::clone(pool) }))
}

struct Cpu {
    tier: Tier,
    pool: Arc<ThreadPool>,
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let threads = self.pool.current_num_threads();
        write!(f, "cpu ({}, {threads} thread{})", self.tier, if threads == 1 { "" } else { "s" })
    }
}

impl Backend for Cpu {
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>> {
        Ok(self.tier.run(Load { job, pool: &self.pool }))
    }

    fn batch_time(&self) -> Duration {
        Duration::from_millis(250)
    }
}

struct Load<'a> {
    job: &'a Job,
    pool: &'a ThreadPool,
}

impl<'a> Task for Load<'a> {
    type Output = Box<dyn Screen + 'a>;

    fn run<V: Vector>(self) -> Self::Output {
        let Self { job, pool } = self;
        let samples = Samples::<V>::new(&job.samples);
        Box::new(Loaded { job, pool, samples, demands: None, idle: Mutex::default() })
    }
}

struct Loaded<'a, V: Vector> {
    job: &'a Job,
    pool: &'a ThreadPool,
    samples: Samples<'a, V>,
    demands: Option<Demands>,
    idle: Mutex<Vec<Worker<'a, V>>>,
}

impl<V: Vector> Screen for Loaded<'_, V> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened> {
        let (job, floor) = (self.job, limits.floor[Kind::Gaussian]);
        if self.demands.is_none_or(|demands| demands.floor != floor) {
            self.demands = job.plan.gaussian.as_ref().map(|model| Demands::new(model, floor));
        }
        // Short transforms have long segments to fold, and the longest tasks should start first.
        let mut order: Vec<usize> = pairs.collect();
        order.sort_by_key(|&index| job.plan.pairs[index].length);
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let screen_pair = |index| {
            proceed()?;
            let mut worker = idle().pop().unwrap_or_else(|| Worker::new(job));
            let mut sites = Sites::new(index, limits);
            worker.screen(&self.samples, self.demands, &mut sites, proceed)?;
            let times = std::mem::take(&mut worker.times);
            idle().push(worker);
            Ok((sites, times))
        };
        let done: Result<Vec<_>> =
            self.pool.install(|| order.into_iter().par_bridge().map(screen_pair).collect());
        let mut done = done?;
        done.sort_unstable_by_key(|(sites, _)| sites.pair);
        let mut screened = Screened::default();
        for (sites, times) in done {
            screened.flags.extend(sites.flags);
            screened.receipts.push(sites.receipt);
            screened.times += times;
        }
        Ok(screened)
    }
}
