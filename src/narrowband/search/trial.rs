//! Measuring MultiBeam's pace on a device, by a trial of a second or so.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::analysers::Analysers;
use crate::compute::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::math::random::Random;
use crate::multibeam::engine::{Observer, Progress, Shortlist};
use crate::multibeam::exact::Job;
use crate::narrowband::algorithm::MultiBeamSettings;
use crate::recording::Slot;

const TRIAL: Duration = Duration::from_millis(700);
/// A processor's batches soon last ten seconds, so one thread tries no more pairs than this.
const TRIAL_PAIRS: usize = 1280;

/// The seconds that MultiBeam takes for one piece of noise.
pub fn trial_s(settings: &MultiBeamSettings, slot: &Slot, analysers: &Analysers) -> Result<f64> {
    let mut random = Random::new(0);
    let noise = Vec::from_iter((0..slot.row_count()).map(|_| random.noise()));
    let mut job =
        analysers.compute.pool.install(|| Job::of_scene(&settings.scene(slot), &noise))?;

    // The first drift rates hold every slow search, so they are no fair sample.
    let first_pair = job.plan.pairs.len() / 3;
    let whole_cost = job.plan.cost_before(job.plan.pairs.len());
    if matches!(analysers.compute.device, Device::Gpu(_)) {
        // A GPU's first search also loads its kernels and checks each of them.
        seconds_per_cost(&job, first_pair, analysers)?;
    } else {
        let threads = analysers.compute.pool.current_num_threads();
        job.plan.pairs.truncate(first_pair + TRIAL_PAIRS * threads.isqrt());
    }
    let pace = seconds_per_cost(&job, first_pair, analysers)?;
    Ok(pace * whole_cost * slot.polarisations.len() as f64)
}

fn seconds_per_cost(job: &Job, first_pair: usize, analysers: &Analysers) -> Result<f64> {
    let mut progress = Progress::new(Shortlist::default());
    progress.next_pair = first_pair;
    let trial = Trial { start: Instant::now(), elapsed: Mutex::default() };
    match analysers.with_one(|analyser| analyser.run(job, &mut progress, &trial)) {
        Err(error) if error.kind() != ErrorKind::Stopped => return Err(error),
        _ => {}
    }
    let cost = job.plan.cost_before(progress.next_pair) - job.plan.cost_before(first_pair);
    let elapsed = trial.elapsed.into_inner().expect("no holder of the lock panics");
    Ok(elapsed.as_secs_f64() / cost)
}

struct Trial {
    start: Instant,
    /// At the end of the last batch.
    elapsed: Mutex<Duration>,
}

impl Observer<Shortlist> for Trial {
    fn advanced(&self, _: &Progress<Shortlist>, _: f64) -> Result<()> {
        let elapsed = self.start.elapsed();
        *self.elapsed.lock().expect("no holder of the lock panics") = elapsed;
        if elapsed < TRIAL { Ok(()) } else { Err(Error::stopped()) }
    }
}
