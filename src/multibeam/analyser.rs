//! Analysing units on a device, which is not trusted until it has found some planted signals.

use std::sync::{Arc, OnceLock};
use std::{fmt, slice, thread};

use rayon::ThreadPool;

pub use crate::compute::device::{BackendKind, Options};
use crate::compute::device::{Compute, Device, Recovery};
use crate::error::{Error, ErrorKind, Result};
use crate::multibeam::engine::{self, Collector, Observer, Progress, Statistics, Tally};
use crate::multibeam::exact::Job;
use crate::multibeam::scenario::Scenario;
use crate::multibeam::screen::{self, Backend};
use crate::sah::result::Analysis;
use crate::sah::workunit::WorkUnit;

/// An open backend, which can analyse any number of units. It displays as the backend's name.
pub struct Analyser {
    backend: Box<dyn Backend>,
    compute: Compute,
    /// Whether a search goes on on the CPU if the GPU fails.
    falls_back: bool,
}

/// The start-up test of a device. Only a GPU can fail it.
pub(crate) fn check(compute: &Compute) -> Result<()> {
    Analyser::tested(compute, &OnceLock::new()).map(drop)
}

impl Analyser {
    /// Opens a backend. If `Auto` passes over the GPU, or loses it later and goes on on the CPU, a
    /// `tracing` event says why.
    pub fn new(options: &Options) -> Result<Self> {
        Self::with_pool(options, &options.pool()?)
    }

    /// Like [`new`](Self::new), on a pool that can already be preparing a unit.
    pub(crate) fn with_pool(options: &Options, pool: &Arc<ThreadPool>) -> Result<Self> {
        let analyser = Self::several(slice::from_ref(options), pool)?.remove(0);
        Ok(if options.backend == BackendKind::Auto { analyser.or_on_cpu() } else { analyser })
    }

    /// Opens and tests the devices of some workers: see [`Compute::choose_several`].
    pub(crate) fn several(workers: &[Options], pool: &Arc<ThreadPool>) -> Result<Vec<Self>> {
        let scenario = OnceLock::new();
        thread::scope(|scope| {
            // The test is drawn up while the driver starts.
            if workers.iter().any(|options| options.backend.may_use_gpu()) {
                scope.spawn(|| scenario.get_or_init(|| pool.install(Scenario::quick)));
            }
            Compute::choose_several(workers, pool, |compute| Self::tested(compute, &scenario))
        })
    }

    /// Opens a backend on a device, with no start-up test. Several may share one GPU.
    pub(crate) fn on(compute: &Compute) -> Result<Self> {
        Ok(Self { backend: screen::open(compute)?, compute: compute.clone(), falls_back: false })
    }

    /// The same, but going on on the CPU if the GPU fails.
    pub(crate) fn or_on_cpu(self) -> Self {
        Self { falls_back: true, ..self }
    }

    fn tested(compute: &Compute, scenario: &OnceLock<Result<Scenario>>) -> Result<Self> {
        let mut analyser = Self::on(compute)?;
        if let Device::Gpu(_) = compute.device {
            let scenario = scenario.get_or_init(|| compute.pool.install(Scenario::quick));
            let scenario = scenario.as_ref().map_err(Error::clone)?;
            analyser.search(scenario).map_err(|error| error.about("the self-test failed"))?;
        }
        Ok(analyser)
    }

    /// Runs all five searches on a unit.
    pub fn analyse(&mut self, unit: &WorkUnit) -> Result<Analysis> {
        self.analyse_for(unit, &())
    }

    /// The same, for someone who follows the work.
    pub(crate) fn analyse_for(
        &mut self,
        unit: &WorkUnit,
        observer: &dyn Observer<Tally>,
    ) -> Result<Analysis> {
        let job = self.prepare(unit)?;
        let mut progress = Progress::new(Tally::default());
        self.run(&job, &mut progress, observer)?;
        Ok(progress.collector.analysis(&job))
    }

    /// The device that it computes on.
    pub(crate) fn compute(&self) -> &Compute {
        &self.compute
    }

    /// The threads that it computes on.
    pub(crate) fn pool(&self) -> &Arc<ThreadPool> {
        &self.compute.pool
    }

    /// Plans and smooths a unit on this analyser's threads.
    pub(crate) fn prepare(&self, unit: &WorkUnit) -> Result<Job> {
        self.pool().install(|| Job::new(unit))
    }

    /// Searches from `progress` to the end: see [`engine::run`].
    pub(crate) fn run<C: Collector>(
        &mut self,
        job: &Job,
        progress: &mut Progress<C>,
        observer: &dyn Observer<C>,
    ) -> Result<Statistics> {
        match engine::run(job, &mut *self.backend, &self.compute, progress, observer) {
            Err(loss)
                if self.falls_back
                    && self.compute.recovery(BackendKind::Auto, &loss, false) == Recovery::Cpu =>
            {
                tracing::warn!("{loss}; going on on the CPU");
                *self = self.on_cpu()?;
                self.run(job, progress, observer)
            }
            outcome => outcome,
        }
    }

    /// An analyser that screens on this one's threads.
    pub(crate) fn on_cpu(&self) -> Result<Self> {
        Self::on(&self.compute.on_cpu()?)
    }

    /// Searches a scenario, and requires every planted signal to be reported.
    pub(crate) fn search(&mut self, scenario: &Scenario) -> Result<(Tally, Statistics)> {
        let mut progress = Progress::new(Tally::default());
        let statistics = self.run(&scenario.job, &mut progress, &())?;
        let tally = progress.collector;
        let is_missed = |&&site: &&_| !tally.reported.iter().any(|finding| finding.site == site);
        match scenario.planted.iter().find(is_missed) {
            None => Ok((tally, statistics)),
            Some(site) => {
                Err(ErrorKind::Fault.because(format_args!("{self} missed the planted {site:?}")))
            }
        }
    }

    /// Requires a flag on every planted signal of a scenario, with a bound that holds. The whole plan is
    /// one batch, in which neighbouring rates share their transforms as they do late in a unit.
    pub(crate) fn check_screen(&mut self, Scenario { job, planted, .. }: &Scenario) -> Result<()> {
        let flags = engine::screen_at_once(job, &mut *self.backend)?.flags;
        for &site in planted {
            let bound = flags.iter().find(|flag| flag.site == site).map(|flag| flag.bound);
            let reported = job.search(site, &mut 0.0).into_iter().filter(|found| found.reportable);
            let score = reported.map(|found| found.score).reduce(f32::max);
            tracing::trace!("{site:?} scores {score:?}, under a bound of {bound:?}");
            if score.is_none() || bound < score {
                return Err(ErrorKind::Fault.because(format_args!(
                    "{self} bounds the planted {site:?} by {bound:?}, but it scores {score:?}"
                )));
            }
        }
        Ok(())
    }

    /// Requires exactly what the reference found in a scenario.
    pub(crate) fn check(&mut self, scenario: &Scenario, reference: &Tally) -> Result<Statistics> {
        let (tally, statistics) = self.search(scenario)?;
        let mut expected = reference.reported.iter().chain(reference.best.0.iter().flatten());
        let mut found = tally.reported.iter().chain(tally.best.0.iter().flatten());
        match expected.find(|&finding| found.next() != Some(finding)).or_else(|| found.next()) {
            None => Ok(statistics),
            Some(finding) => Err(ErrorKind::Fault.because(format_args!(
                "{self} differs from the reference at {:?}, which scores {}",
                finding.site, finding.score
            ))),
        }
    }
}

impl fmt::Display for Analyser {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.compute.fmt(f)
    }
}
