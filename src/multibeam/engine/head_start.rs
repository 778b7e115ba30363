//! Starting a run with high limits, on trust.
//!
//! A signal that is not reportable matters only if it is the best of its kind. Limits that start at
//! nothing flag nearly every site of the first pairs, and allow no shared transforms. But noise alone
//! is all but sure to give each kind a good best somewhere in the plan, so the limits start there.
//! If the run then ends with a lower best, it may have missed the true one, and is made again.

use serde::{Deserialize, Serialize};

use super::Collector;
use crate::multibeam::chance;
use crate::multibeam::exact::Job;
use crate::sah::signal::{Kind, PerKind};

/// How often noise should pass each floor in a whole plan. It fails to once in exp(30) runs, and
/// once in 20,000 if the count is three times too high.
const PASSES: f64 = 30.0;

/// For each kind, a score that the best is taken to reach.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeadStart(PerKind<f32>);

impl HeadStart {
    /// One that holds unless interference drowns the noise, or an unusual header turns away nearly
    /// every Gaussian.
    pub fn likely(job: &Job) -> Self {
        let (plan, settings) = (&job.plan, &job.setup.settings);
        Self(PerKind::from_fn(|kind| chance::score_passed(PASSES, kind, plan, settings)))
    }

    /// One that is sure to hold, since a collector has had such scores.
    pub fn reached(job: &Job, collector: &impl Collector) -> Self {
        Self(PerKind::from_fn(|kind| collector.floor(job, kind)))
    }

    /// No reportable signal is ever skipped.
    pub fn floor(&self, job: &Job, kind: Kind) -> f32 {
        self.0[kind].min(job.plan.report_floor[kind])
    }

    /// Whether nothing that it let the screens skip could matter to the collector any more.
    pub fn has_held(&self, job: &Job, collector: &impl Collector) -> bool {
        Kind::ALL.into_iter().all(|kind| collector.floor(job, kind) >= self.floor(job, kind))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::compute::device::{BackendKind, Options};
    use crate::error::Result;
    use crate::multibeam::analyser::Analyser;
    use crate::multibeam::engine::{Observer, Progress, Tally};
    use crate::multibeam::synth::Recipe;
    use crate::sah::workunit::WorkUnit;

    /// Counts the times that a run reaches its last pair.
    struct Endings(AtomicUsize);

    impl Observer<Tally> for Endings {
        fn advanced(&self, _: &Progress<Tally>, fraction: f64) -> Result<()> {
            self.0.fetch_add(usize::from(fraction == 1.0), Ordering::Relaxed);
            Ok(())
        }
    }

    #[test]
    fn starting_over_is_worth_a_checkpoint_but_taking_a_head_start_is_not() {
        let at = |next_pair, score: Option<f32>| Progress {
            next_pair,
            head_start: score.map(|score| HeadStart(PerKind([score; 5]))),
            ..Progress::new(Tally::default())
        };
        assert!(!at(0, Some(9.0)).has_moved_from(&at(0, None)));
        assert!(at(3, Some(9.0)).has_moved_from(&at(0, None)));
        assert!(at(3, Some(8.0)).has_moved_from(&at(3, Some(9.0))));
    }

    #[test]
    fn the_likely_head_start_holds_in_noise_and_none_changes_a_result() {
        let options = Options { backend: BackendKind::Cpu, ..Options::default() };
        let mut analyser = Analyser::new(&options).unwrap();
        for seed in 0..4 {
            let recipe =
                format!(r#"{{"seed": {seed}, "samples": 262144, "chirps": [[0.05, 262136]]}}"#);
            let file = Recipe::parse(recipe.as_bytes()).unwrap().to_file().unwrap();
            let job = Job::new(&WorkUnit::parse(file.as_bytes()).unwrap()).unwrap();
            let mut search = |head_start| {
                let mut progress = Progress { head_start, ..Progress::new(Tally::default()) };
                let endings = Endings(AtomicUsize::new(0));
                analyser.run(&job, &mut progress, &endings).unwrap();
                (progress.collector, endings.0.into_inner())
            };
            let all_at = |score| Some(HeadStart(PerKind([score; 5])));
            let (plain, _) = search(all_at(f32::MIN));
            assert!(plain.best.0.iter().flatten().count() >= 3, "seed {seed}: {plain:?}");
            assert_eq!(search(None), (plain.clone(), 1), "seed {seed}");
            assert_eq!(search(all_at(f32::MAX)), (plain, 2), "seed {seed}");
        }
    }
}
