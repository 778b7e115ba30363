//! The threads and the devices on which this process searches pieces.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rayon::ThreadPool;

use super::listing::Listing;
use super::publish::{Outcome, publish};
use super::resume::Survey;
use super::science::{Progress, Science};
use super::searcher::Searcher;
use crate::compute::device::{BackendKind, Compute, Options, Recovery};
use crate::error::Result;

/// Unless the user sets a budget, the pieces in hand may take this much memory for each thread.
const BYTES_PER_THREAD: usize = 200 << 20;
/// The least of that budget keeps the whole process under 1 GiB, and the most under 4 GiB. The rest is
/// for pieces that must be cleaned of a transmitter, and for a GPU's driver.
const LEAST_BYTES: usize = 660 << 20;
const MOST_BYTES: usize = 3200 << 20;

/// Opening and testing a GPU takes about a second, so `auto` opens none to save less than this.
const LEAST_SAVING_S: f64 = 0.1;

/// The devices are opened only if there is work for them.
pub struct Machine<S: Science> {
    pub pool: Arc<ThreadPool>,
    /// What the pieces in hand may take together.
    pub memory_bytes: usize,
    workers: Vec<Options>,
    pub searchers: Vec<Searcher<S>>,
    /// The searches that those were made ready for, and whether a GPU was wanted.
    pub(super) opened_for: (BTreeSet<&'static str>, bool),
}

impl<S: Science> Machine<S> {
    /// `workers` has the options of each GPU, or those of the processor.
    pub fn new(workers: Vec<Options>) -> Result<Self> {
        let pool = workers[0].pool()?;
        let memory_bytes =
            (BYTES_PER_THREAD * pool.current_num_threads()).clamp(LEAST_BYTES, MOST_BYTES);
        Ok(Self {
            pool,
            memory_bytes,
            workers,
            searchers: Vec::new(),
            opened_for: Default::default(),
        })
    }

    /// Opens the devices for a survey's searches, unless that has been done.
    pub fn open(&mut self, survey: &Survey<S>) -> Result<()> {
        let mut searches = BTreeSet::new();
        let mut saving_s = 0.0;
        for pieces in survey.remaining.chunk_by(|a, b| a.pass == b.pass) {
            let pass = &survey.plan.passes[pieces[0].pass];
            searches.extend(pass.search.needs_start_up().then(|| pass.search.name()));
            saving_s += (pass.cost().core_s - pass.cost().host_s) * pieces.len() as f64;
        }
        let wants_gpu = self.workers[0].backend != BackendKind::Auto || saving_s > LEAST_SAVING_S;
        let (known, had_gpu) = &self.opened_for;
        if self.searchers.is_empty() || (wants_gpu && !had_gpu) || !searches.is_subset(known) {
            self.searchers.clear();
            let on_cpu = [Options { backend: BackendKind::Cpu, ..self.workers[0].clone() }];
            let workers = if wants_gpu { &self.workers } else { &on_cpu[..] };
            let start_up = |compute: &Compute| Self::searcher(compute, survey);
            self.searchers = Compute::choose_several(workers, &self.pool, start_up)?;
            self.opened_for = (searches, wants_gpu);
        }
        Ok(())
    }

    fn searcher(compute: &Compute, survey: &Survey<S>) -> Result<Searcher<S>> {
        let passes = survey.remaining.chunk_by(|a, b| a.pass == b.pass);
        Searcher::new(compute, passes.map(|pieces| &survey.plan.passes[pieces[0].pass].search))
    }

    /// About how long the remaining pieces will take on the open devices, with any merge.
    pub fn forecast(&self, survey: &Survey<S>) -> Result<Duration> {
        let searcher = &self.searchers[0];
        let threads = self.pool.current_num_threads() as f64;
        let devices = self.searchers.len() as f64;
        // For each search that has a trial, the seconds that a nominal second takes.
        let mut paces = BTreeMap::new();
        let mut seconds = survey.merge_s;
        for pieces in survey.remaining.chunk_by(|a, b| a.pass == b.pass) {
            let pass = &survey.plan.passes[pieces[0].pass];
            let (name, cost) = (pass.search.name(), pass.cost());
            if !paces.contains_key(name) {
                let trial_s = searcher.trial_s(&pass.search, &pass.slot)?;
                paces.insert(name, trial_s.map(|trial_s| trial_s / cost.core_s));
            }
            let piece_s = match paces[name] {
                Some(pace) => pace * cost.core_s / devices,
                None if searcher.is_gpu() => cost.host_s / threads + cost.gpu_s / devices,
                None => cost.core_s / threads,
            };
            seconds += piece_s * pieces.len() as f64;
        }
        Ok(Duration::from_secs_f64(seconds))
    }

    /// Searches the remaining pieces. A GPU that fails is dropped, where [`Compute::recovery`] allows.
    pub fn search(&mut self, survey: &mut Survey<S>, progress: &dyn Progress) -> Result<()> {
        while !survey.remaining.is_empty() {
            self.open(survey)?;
            progress.begin(survey.remaining_cost_s());
            let advanced = |cost_s| progress.advanced(cost_s);
            let failure = survey.run(&self.searchers, self.memory_bytes, &advanced);
            progress.end();
            let Some((number, error)) = failure else { break };
            let failed = &self.searchers[number];
            let has_others = self.searchers.len() > 1;
            match failed.compute().recovery(self.workers[0].backend, &error, has_others) {
                Recovery::None => return Err(error),
                Recovery::Others => {
                    tracing::warn!("going on without {failed}: {error}");
                    self.searchers.remove(number);
                }
                Recovery::Cpu => {
                    tracing::warn!("going on with the CPU: {error}");
                    self.searchers = vec![Self::searcher(&failed.compute().on_cpu()?, survey)?];
                }
            }
        }
        Ok(())
    }

    /// Merges the hits in the survey's folder, and writes the lists. If the merge calls for further
    /// passes, as a cadence calls for probes, those are searched first.
    pub fn conclude(&mut self, survey: &mut Survey<S>, progress: &dyn Progress) -> Result<Outcome> {
        self.conclude_and(survey, progress, |_| ()).map(|(outcome, ())| outcome)
    }

    /// Like [`conclude`](Self::conclude), and `take` is shown the listing that was written.
    pub fn conclude_and<T: Send>(
        &mut self,
        survey: &mut Survey<S>,
        progress: &dyn Progress,
        take: impl Fn(&S::Listing<'_>) -> T + Sync,
    ) -> Result<(Outcome, T)> {
        let finish = |listing: &S::Listing<'_>, survey: &Survey<S>| {
            Ok((publish(listing, &survey.plan, &survey.folder)?, take(listing)))
        };
        let mut further = Vec::new();
        let finished = self.pool.install(|| {
            survey.merged(progress, |listing| {
                further = listing.follow_up().to_vec();
                further.is_empty().then(|| finish(listing, survey)).transpose()
            })
        })?;
        if let Some(finished) = finished {
            return Ok(finished);
        }

        // The further passes are in the plan only while they are searched, since each merge derives them anew.
        let first = survey.plan.passes.len();
        survey.plan.passes.append(&mut further);
        survey.refresh_due = None.into();
        let pieces = Vec::from_iter(survey.plan.pieces_of(first..survey.plan.passes.len()));
        self.pool.install(|| survey.find_remaining(&pieces))?;
        self.search(survey, progress)?;
        survey.plan.passes.truncate(first);
        self.pool.install(|| survey.merged(progress, |listing| finish(listing, survey)))
    }
}
