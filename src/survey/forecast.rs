//! About how long the remaining pieces will take on this machine.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::search::{MultiBeamSettings, Search};
use super::{Searcher, Survey};
use crate::error::{Error, ErrorKind, Result};
use crate::math::random::Random;
use crate::multibeam::engine::{Observer, Progress, Shortlist};
use crate::multibeam::exact::Job;
use crate::recording::Slot;

const TRIAL: Duration = Duration::from_millis(700);
/// A processor's batches soon last ten seconds, so one thread tries no more pairs than this.
const TRIAL_PAIRS: usize = 1280;
/// The share of a piece's nominal cost that stays on the processor when a GPU screens tracks.
const HOST_SHARE: f64 = 0.45;

impl Survey {
    /// MultiBeam's pace differs a thousandfold between devices, so it is measured, by a trial of a
    /// second or so. The rest goes by its nominal cost.
    pub fn forecast(&self, searchers: &[Searcher]) -> Result<Duration> {
        let searcher = &searchers[0];
        let threads = searcher.compute().pool.current_num_threads() as f64;
        let host_share = if searcher.is_gpu() { HOST_SHARE } else { 1.0 };
        let mut multibeam_pace = None;
        let mut seconds = 0.0;
        for piece in &self.remaining {
            let pass = &self.plan.passes[piece.pass];
            seconds += match (&pass.search, multibeam_pace) {
                (Search::MultiBeam(_), Some(pace)) => pace * pass.piece_cost_s(),
                (Search::MultiBeam(settings), None) => {
                    let piece_s = trial(settings, &pass.slot, searcher)? / searchers.len() as f64;
                    multibeam_pace = Some(piece_s / pass.piece_cost_s());
                    piece_s
                }
                (Search::Pulses(search), _) if searcher.is_gpu() => {
                    let cost = search.cost(&pass.slot);
                    cost.host_s / threads + cost.gpu_s / searchers.len() as f64
                }
                _ => host_share * pass.piece_cost_s() / threads,
            };
        }
        Ok(Duration::from_secs_f64(seconds))
    }
}

/// The seconds that MultiBeam takes for one piece of noise.
fn trial(settings: &MultiBeamSettings, slot: &Slot, searcher: &Searcher) -> Result<f64> {
    let mut random = Random::new(0);
    let noise = Vec::from_iter((0..slot.row_count()).map(|_| random.noise()));
    let mut job =
        searcher.compute().pool.install(|| Job::of_scene(&settings.scene(slot), &noise))?;

    // The first drift rates hold every slow search, so they are no fair sample.
    let first_pair = job.plan.pairs.len() / 3;
    let whole_cost = job.plan.cost_before(job.plan.pairs.len());
    if searcher.is_gpu() {
        // A GPU's first search also loads its kernels and checks each of them.
        seconds_per_cost(&job, first_pair, searcher)?;
    } else {
        let threads = searcher.compute().pool.current_num_threads();
        job.plan.pairs.truncate(first_pair + TRIAL_PAIRS * threads.isqrt());
    }
    let pace = seconds_per_cost(&job, first_pair, searcher)?;
    Ok(pace * whole_cost * slot.polarisations.len() as f64)
}

fn seconds_per_cost(job: &Job, first_pair: usize, searcher: &Searcher) -> Result<f64> {
    let mut progress = Progress::new(Shortlist::default());
    progress.next_pair = first_pair;
    let trial = Trial { start: Instant::now(), elapsed: Mutex::default() };
    match searcher.with_analyser(|analyser| analyser.run(job, &mut progress, &trial)) {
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
