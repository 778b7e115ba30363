//! `waterhole selftest`

use super::{Status, output};
use crate::compute::device::{Compute, Device};
use crate::compute::gpu::Card;
use crate::error::Result;
use crate::multibeam::analyser::{Analyser, Options};
use crate::multibeam::scenario::Scenario;
use crate::multibeam::screen;

/// Hold every backend and SIMD tier of this machine to the reference, on planted signals
#[derive(clap::Args)]
pub struct Selftest {
    /// The seed of the first scenario
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// The number of scenarios
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    scenarios: u32,
}

impl Selftest {
    pub(super) fn run(self) -> Result<Status> {
        let pool = Options::default().pool()?;
        let on = |device| Analyser::on(&Compute { device, pool: pool.clone() });
        let mut reference = on(Device::Reference)?;
        let open = |device| Ok((on(device)?, 0));
        let mut analysers: Vec<_> =
            screen::tuned_devices()?.into_iter().map(open).collect::<Result<_>>()?;
        for seed in (u64::from(self.seed)..).take(self.scenarios as usize) {
            let scenario = Scenario::new(seed)?;
            let (expected, _) = reference.search(&scenario)?;
            output::note(format_args!("{scenario}; {} signals", expected.reported.len()));
            for (analyser, failures) in &mut analysers {
                match analyser.check(&scenario, &expected) {
                    Ok(statistics) => tracing::debug!("{analyser}: {statistics:?}"),
                    Err(cause) => {
                        output::say(format_args!("seed {seed}: {cause}"));
                        *failures += 1;
                    }
                }
            }
        }
        for (analyser, failures) in &analysers {
            let outcome = if *failures == 0 { "ok" } else { "FAILED" };
            output::say(format_args!(
                "{outcome:<6} {analyser}: {} of {} scenarios",
                self.scenarios - failures,
                self.scenarios
            ));
        }
        match Card::all() {
            Ok(cards) => (cards.iter().filter(|card| !card.is_supported()))
                .for_each(|card| output::say(format_args!("Not tested: {card} is too old"))),
            Err(cause) => output::say(format_args!("No GPU was tested: {cause}")),
        }
        Ok(Status::of_check(analysers.iter().all(|(_, failures)| *failures == 0)))
    }
}
