//! The threads and the devices on which this process searches pieces.

use std::sync::Arc;

use rayon::ThreadPool;

use super::outcome::{self, Strangers};
use super::output;
use crate::compute::device::{BackendKind, Compute, Options};
use crate::error::{ErrorKind, Result};
use crate::survey::{Searcher, Store, Survey};

/// The progress bar's steps in a nominal second of one core.
const STEPS_PER_S: f64 = 1e6;

/// The devices are opened only if there is work for them.
pub(super) struct Machine {
    pub pool: Arc<ThreadPool>,
    workers: Vec<Options>,
    pub searchers: Vec<Searcher>,
}

impl Machine {
    pub fn new(workers: Vec<Options>) -> Result<Self> {
        crate::os::keep_heaps_small();
        Ok(Self { pool: workers[0].pool()?, workers, searchers: Vec::new() })
    }

    /// Probes a cadence, and merges the hits in the survey's folder.
    pub fn conclude(&mut self, survey: &mut Survey) -> Result<()> {
        if survey.plan.is_cadence {
            survey.plan_probes(&self.pool)?;
            self.search(survey)?;
        }
        let store = Store::open([survey.folder.clone()])?;
        self.pool.install(|| outcome::merge(&store, &survey.folder, Strangers::Ignored))
    }

    pub fn open(&mut self, survey: &Survey) -> Result<()> {
        if self.searchers.is_empty() {
            let searches =
                survey.remaining.iter().map(|piece| &survey.plan.passes[piece.pass].search);
            let start_up = |compute: &Compute| Searcher::new(compute, searches.clone());
            self.searchers = Compute::choose_several(&self.workers, &self.pool, start_up)?;
        }
        Ok(())
    }

    /// Searches the remaining pieces. Under `auto`, the processor takes over from the last GPU to be lost.
    pub fn search(&mut self, survey: &mut Survey) -> Result<()> {
        while !survey.remaining.is_empty() {
            self.open(survey)?;
            let bar = output::progress_bar((survey.remaining_cost_s() * STEPS_PER_S) as u64);
            let searched = survey.run(&mut self.searchers, &|cost_s| {
                bar.inc((cost_s * STEPS_PER_S) as u64);
                Ok(())
            });
            bar.finish_and_clear();
            match searched {
                Err(lost)
                    if lost.kind() == ErrorKind::DeviceLost
                        && self.workers[0].backend == BackendKind::Auto =>
                {
                    output::note(format_args!("going on with the CPU: {lost}"));
                    self.workers.truncate(1);
                    self.workers[0].backend = BackendKind::Cpu;
                }
                searched => searched?,
            }
        }
        Ok(())
    }
}
