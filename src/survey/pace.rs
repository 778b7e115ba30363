//! How long a unit takes on this machine, by a short trial on noise.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::Scan;
use super::examine::Prepared;
use crate::error::{Error, ErrorKind, Result};
use crate::math::random::Random;
use crate::multibeam::analyser::Analyser;
use crate::multibeam::engine::{Observer, Progress, Shortlist};
use crate::recording::{Subbands, Unit};

const TRIAL: Duration = Duration::from_millis(700);

/// The longer of a unit's search and its share of the preparing, which run side by side.
pub fn time_per_unit(scan: &Scan, unit: Unit, analyser: &mut Analyser) -> Result<Duration> {
    let (count, mut random) = (scan.layout.slots[unit.slot].samples, Random::new(0));
    let start = Instant::now();
    let noise = (0..count).map(|_| random.noise()).collect();
    let (prepared, at_once) = analyser
        .pool()
        .install(|| (Prepared::new(scan, unit, Some(noise)), Subbands::at_once(count)));
    let (prepared, preparing) = (prepared?, start.elapsed() / at_once as u32);
    let Some(job) = prepared.job() else { return Ok(preparing) };

    // The first drift rates hold every slow search, so they are no fair sample.
    let mut progress = Progress::new(Shortlist::default());
    progress.next_pair = job.plan.pairs.len() / 3;
    let trial = Trial { start: Instant::now(), elapsed: Mutex::default() };
    let cost_before = job.plan.cost_before(progress.next_pair);
    match analyser.run(job, &mut progress, &trial) {
        Err(error) if error.kind() != ErrorKind::Stopped => return Err(error),
        _ => {}
    }
    let cost = job.plan.cost_before(progress.next_pair) - cost_before;
    let elapsed = trial.elapsed.into_inner().expect("no holder of the lock panics");
    Ok(elapsed.mul_f64(job.plan.cost_before(job.plan.pairs.len()) / cost).max(preparing))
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
