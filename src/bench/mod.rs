//! Timing a backend on whole units, beside a baseline that is measured in the same run.

mod baseline;
mod case;
mod processor;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

pub use case::{Case, Check};
pub use processor::processor_name;

use crate::error::Result;
use crate::multibeam::analyser::{Analyser, Options};
use crate::multibeam::engine::{Observer, Progress, Statistics, Tally};
use crate::multibeam::exact::Job;
use crate::multibeam::screen::{Stage, StageTimes};
use crate::os::cpu_time;
use baseline::Baseline;

/// A backend under test.
pub struct Bench {
    options: Options,
    /// The backend.
    pub analyser: Analyser,
    /// The same backend timing its stages, for one that is slowed by doing so.
    timing_stages: Option<Analyser>,
}

/// The best of some runs of one unit.
#[derive(Debug)]
pub struct Measurement {
    /// The pairs that were searched: all of the plan's, unless the unit overflows.
    pub pairs: usize,
    /// From the unit's samples to its signals.
    pub time: Duration,
    /// The processor time of all the host's threads, which other programs disturb far less.
    pub cpu_time: Duration,
    /// What rustfft alone takes for the forward transforms of those pairs, on one thread.
    pub baseline: Duration,
    /// The time by stage, summed over threads.
    pub stages: StageTimes,
    /// The sites that were searched exactly.
    pub confirmed: usize,
    /// Whether the results are right.
    pub check: Check,
}

struct Repetition {
    job: Job,
    progress: Progress<Tally>,
    statistics: Statistics,
    time: Duration,
    cpu_time: Duration,
}

impl Bench {
    /// Opens the backend.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self { analyser: Analyser::new(&options)?, options, timing_stages: None })
    }

    /// Times the baseline and the analysis in turn, since a machine's speed drifts.
    pub fn measure(
        &mut self,
        case: &Case,
        repeats: NonZeroUsize,
        observer: &dyn Observer<Tally>,
    ) -> Result<Measurement> {
        let mut best = Repetition::new(&mut self.analyser, case, observer)?;
        let (mut baseline, mut repeatable) = (Baseline::new(&best.job), true);
        let mut cpu_time = best.cpu_time;
        baseline.improve(&best.job);
        for _ in 1..repeats.get() {
            let run = Repetition::new(&mut self.analyser, case, observer)?;
            baseline.improve(&run.job);
            repeatable &= run.progress.collector == best.progress.collector;
            cpu_time = cpu_time.min(run.cpu_time);
            best = std::cmp::min_by_key(best, run, |run| run.time);
        }
        let Repetition { job, progress, mut statistics, time, .. } = best;
        if statistics.times[Stage::Spectra].is_zero() {
            statistics.times =
                Repetition::new(self.timing_stages()?, case, observer)?.statistics.times;
        }
        let tally = &progress.collector;
        let last_signal = tally.reported.last().filter(|_| tally.analysis(&job).overflowed);
        let pairs = last_signal.map_or(job.plan.pairs.len(), |last| last.site.pair as usize + 1);
        Ok(Measurement {
            pairs,
            time,
            cpu_time,
            baseline: baseline.time(&job.plan.pairs[..pairs]),
            stages: statistics.times,
            confirmed: statistics.confirmed,
            check: if repeatable { case.check(&job, tally)? } else { Check::Unrepeatable },
        })
    }

    fn timing_stages(&mut self) -> Result<&mut Analyser> {
        let options = Options { time_stages: true, ..self.options.clone() };
        let analyser = self.timing_stages.take().map_or_else(|| Analyser::new(&options), Ok)?;
        Ok(self.timing_stages.insert(analyser))
    }
}

impl Repetition {
    fn new(analyser: &mut Analyser, case: &Case, observer: &dyn Observer<Tally>) -> Result<Self> {
        let (start, cpu_start) = (Instant::now(), cpu_time());
        let job = analyser.prepare(&case.unit)?;
        let mut progress = Progress::new(Tally::default());
        let statistics = analyser.run(&job, &mut progress, observer)?;
        let (time, cpu_time) = (start.elapsed(), cpu_time() - cpu_start);
        Ok(Self { job, progress, statistics, time, cpu_time })
    }
}
