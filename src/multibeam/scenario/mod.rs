//! Holding backends to the reference on signals planted just over their thresholds.

mod draw;
mod plant;

pub use draw::Scenario;
pub use plant::signal as signal_to_plant;

use crate::error::{ErrorKind, Result};
use crate::multibeam::analyser::Analyser;
use crate::multibeam::engine::{Progress, Statistics, Tally};

impl Scenario {
    /// Searches the scenario, and requires every planted signal to be reported.
    pub fn search(&self, analyser: &mut Analyser) -> Result<(Tally, Statistics)> {
        let mut progress = Progress::new(Tally::default());
        let statistics = analyser.run(&self.job, &mut progress, &())?;
        let tally = progress.collector;
        match self
            .planted
            .iter()
            .find(|&&site| !tally.reported.iter().any(|finding| finding.site == site))
        {
            None => Ok((tally, statistics)),
            Some(site) => {
                Err(ErrorKind::Fault
                    .because(format_args!("{analyser} missed the planted {site:?}")))
            }
        }
    }

    /// Requires a backend to find exactly what the reference found.
    pub fn check(&self, analyser: &mut Analyser, reference: &Tally) -> Result<Statistics> {
        let (tally, statistics) = self.search(analyser)?;
        let mut expected = reference.reported.iter().chain(reference.best.0.iter().flatten());
        let mut found = tally.reported.iter().chain(tally.best.0.iter().flatten());
        match expected.find(|&finding| found.next() != Some(finding)).or_else(|| found.next()) {
            None => Ok(statistics),
            Some(finding) => Err(ErrorKind::Fault.because(format_args!(
                "{analyser} differs from the reference at {:?}, which scores {}",
                finding.site, finding.score
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::multibeam::analyser::Options;
    use crate::multibeam::screen::Device;

    proptest! {
        #![proptest_config(Config {
            cases: 12,
            rng_seed: RngSeed::Fixed(1420),
            max_shrink_iters: 0,
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn no_screen_misses_a_signal_just_over_its_threshold(seed: u32) {
            let pool = Options::default().pool()?;
            let scenario = Scenario::new(u64::from(seed))?;
            let (reference, _) = scenario.search(&mut Analyser::on(Device::Reference, &pool)?)?;
            for device in Device::all_tuned() {
                scenario.check(&mut Analyser::on(device, &pool)?, &reference)?;
            }
        }
    }
}
