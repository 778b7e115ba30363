//! Choosing a backend, and analysing units on it.

use std::fmt;
use std::sync::Arc;

use rayon::ThreadPool;

pub use crate::compute::device::{BackendKind, Options};
use crate::compute::simd::Tier;
use crate::error::{ErrorKind, Result};
use crate::multibeam::engine::{self, Collector, Observer, Progress, Statistics, Tally};
use crate::multibeam::exact::Job;
use crate::multibeam::scenario::Scenario;
use crate::multibeam::screen::{Backend, Device};
use crate::sah::result::Analysis;
use crate::sah::workunit::WorkUnit;

/// An open backend, which can analyse any number of units. It displays as the backend's name.
pub struct Analyser {
    backend: Box<dyn Backend>,
    pool: Arc<ThreadPool>,
}

impl Analyser {
    /// Opens a backend. If `Auto` passes over the GPU, a `tracing` event says why.
    pub fn new(options: &Options) -> Result<Self> {
        Self::with_pool(options, &options.pool()?)
    }

    /// Like [`new`](Self::new), on a pool that can already be preparing a unit.
    pub(crate) fn with_pool(options: &Options, pool: &Arc<ThreadPool>) -> Result<Self> {
        let cpu = || Self::on(Device::Cpu(Tier::chosen()?), pool);
        let cuda = || {
            let device = Device::Cuda { number: options.device, time_stages: options.time_stages };
            Self::tested(device, pool)
        };
        match options.backend {
            BackendKind::Auto => match cuda() {
                Err(cause) if cause.kind() != ErrorKind::Input => {
                    tracing::info!("using the CPU: {cause}");
                    cpu()
                }
                gpu => gpu,
            },
            BackendKind::Cuda => cuda(),
            BackendKind::Opencl => Err(ErrorKind::Unavailable.because("MultiBeam needs CUDA")), // WIRE
            BackendKind::Cpu => cpu(),
            BackendKind::Reference => Self::on(Device::Reference, pool),
        }
    }

    pub(crate) fn on(device: Device, pool: &Arc<ThreadPool>) -> Result<Self> {
        Ok(Self { backend: device.open(pool)?, pool: Arc::clone(pool) })
    }

    /// Opens a device that is not trusted until it has found some planted signals.
    fn tested(device: Device, pool: &Arc<ThreadPool>) -> Result<Self> {
        let mut scenario = None;
        let mut analyser = pool.in_place_scope(|scope| {
            scope.spawn(|_| scenario = Some(Scenario::quick()));
            Self::on(device, pool)
        })?;
        let scenario = scenario.expect("the scope has waited for it")?;
        scenario.search(&mut analyser).map_err(|error| error.about("the self-test failed"))?;
        Ok(analyser)
    }

    /// Runs all five searches on a unit.
    pub fn analyse(&mut self, unit: &WorkUnit) -> Result<Analysis> {
        let job = self.prepare(unit)?;
        let mut progress = Progress::new(Tally::default());
        self.run(&job, &mut progress, &())?;
        Ok(progress.collector.analysis(&job))
    }

    /// The threads that it computes on.
    pub(crate) fn pool(&self) -> &Arc<ThreadPool> {
        &self.pool
    }

    /// Plans and smooths a unit on this analyser's threads.
    pub(crate) fn prepare(&self, unit: &WorkUnit) -> Result<Job> {
        self.pool.install(|| Job::new(unit))
    }

    /// Searches from `progress` to the end: see [`engine::run`].
    pub(crate) fn run<C: Collector>(
        &mut self,
        job: &Job,
        progress: &mut Progress<C>,
        observer: &dyn Observer<C>,
    ) -> Result<Statistics> {
        engine::run(job, &mut *self.backend, &self.pool, progress, observer)
    }
}

impl fmt::Display for Analyser {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.backend.fmt(f)
    }
}
