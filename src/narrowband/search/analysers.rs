//! The MultiBeam backends on one device.

use std::sync::{Condvar, Mutex};

use crate::compute::device::{Compute, Device};
use crate::error::Result;
use crate::multibeam::analyser::{self, Analyser};

/// The analysers on one GPU, and the free memory that it must have for each.
const MOST_ANALYSERS: usize = 8;
const ANALYSER_BYTES: usize = 1 << 30;

/// One analyser fills the processor by itself. A GPU has several, so that it screens one piece while
/// another is loaded or confirmed.
pub struct Analysers {
    pub compute: Compute,
    /// The analysers that no piece is using.
    idle: Mutex<Vec<Analyser>>,
    returned: Condvar,
}

impl Analysers {
    /// Requires a GPU to pass MultiBeam's start-up test.
    pub fn open(compute: &Compute) -> Result<Self> {
        analyser::check(compute)?;
        let count = match &compute.device {
            Device::Gpu(gpu) => gpu.resources().memory_bytes / ANALYSER_BYTES,
            _ => 1,
        };
        let idle = (0..count.clamp(1, MOST_ANALYSERS)).map(|_| Analyser::on(compute));
        let idle = Mutex::new(idle.collect::<Result<_>>()?);
        Ok(Self { compute: compute.clone(), idle, returned: Condvar::new() })
    }

    /// Waits for an idle analyser, and works with it.
    pub fn with_one<T>(&self, work: impl FnOnce(&mut Analyser) -> T) -> T {
        const UNPOISONED: &str = "no holder of the lock panics";
        let idle =
            self.returned.wait_while(self.idle.lock().expect(UNPOISONED), |idle| idle.is_empty());
        let mut analyser = idle.expect(UNPOISONED).pop().expect("one is idle");
        let outcome = work(&mut analyser);
        self.idle.lock().expect(UNPOISONED).push(analyser);
        self.returned.notify_one();
        outcome
    }
}
