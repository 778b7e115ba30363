//! `waterhole selftest`

use std::sync::Arc;

use super::{Status, output};
use crate::compute::device::{BackendKind, Compute, Options};
use crate::error::Result;
use crate::selftest::{self, Entrants};

/// Hold every backend and SIMD tier of this machine to the reference, on planted signals
#[derive(clap::Args)]
pub struct Selftest {
    /// The seed of the first scenario
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// The number of scenarios
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    scenarios: u32,
    /// Test only this backend, and fail if it has no device [default: all]
    #[arg(long, value_parser = super::backend::backend_parser(), hide_possible_values = true, value_name = "cpu|cuda|opencl")]
    backend: Option<BackendKind>,
    /// Test only this GPU, as `waterhole devices` numbers them [default: all]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
}

struct Tested {
    compute: Compute,
    /// The scenarios in which every search agreed with the reference.
    passed: u32,
}

impl Selftest {
    pub(super) fn run(self) -> Result<Status> {
        let pool = Options::default().pool()?;
        let Entrants { devices, remarks } =
            Entrants::open(self.backend.unwrap_or_default(), self.device)?;
        let untested =
            |device| Tested { compute: Compute { device, pool: Arc::clone(&pool) }, passed: 0 };
        let mut tested: Vec<_> = devices.into_iter().map(untested).collect();
        for seed in (u64::from(self.seed)..).take(self.scenarios as usize) {
            let cases = selftest::cases(seed, &pool).collect::<Result<Vec<_>>>()?;
            cases.iter().for_each(|case| output::note(format_args!("{}", case.description)));
            for Tested { compute, passed } in &mut tested {
                let faults = cases.iter().filter_map(|case| (case.check)(compute).err());
                let faults: Vec<_> = faults.collect();
                faults.iter().for_each(|fault| output::say(format_args!("seed {seed}: {fault}")));
                *passed += u32::from(faults.is_empty());
            }
        }
        for Tested { compute, passed } in &tested {
            let outcome = if *passed == self.scenarios { "ok" } else { "FAILED" };
            output::say(format_args!(
                "{outcome:<6} {compute}: {passed} of {} scenarios",
                self.scenarios
            ));
        }
        remarks.iter().for_each(|remark| output::say(format_args!("{remark}")));
        Ok(Status::of_check(tested.iter().all(|tested| tested.passed == self.scenarios)))
    }
}
