//! Backends screen pairs for the few sites that are worth an exact search.
//!
//! A backend may work in any order, and at any precision that its margin covers. It may flag too
//! much, never too little.

mod cpu;
mod criteria;
mod gpu;
mod limits;
mod margin;
mod reference;
mod sharing;
mod stages;

use std::ops::Range;
use std::time::Duration;

pub use cpu::Kernel;
pub use limits::Limits;
pub use stages::{Stage, StageTimes};

use crate::compute::device::{Compute, Device};
use crate::error::Result;
use crate::multibeam::exact::{Job, Site};

/// Asked between pieces of work. It blocks during a pause, and fails to stop the run.
pub type Proceed<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// A device, opened once for any number of units.
pub trait Backend: Send {
    /// Makes ready to screen one unit.
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>>;

    /// How long a batch should take: enough to fill the device, and little to lose at a stop.
    fn batch_time(&self) -> Duration;

    /// The fewest pairs in a run's first batch, in which most series are flagged for the Gaussian gate.
    fn first_pairs(&self) -> usize {
        1
    }

    /// How many screened batches may wait to be confirmed. With a backend that computes on the
    /// host's threads none may, or confirming would queue behind the next batch.
    fn most_waiting(&self) -> usize {
        0
    }
}

/// A backend with a unit loaded.
pub trait Screen: Send {
    /// Flags, once each and in any order, every site of `pairs` that may matter under `limits`.
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened>;
}

/// What a backend found in a batch of pairs.
#[derive(Debug, Default)]
pub struct Screened {
    /// The sites that may matter.
    pub flags: Vec<FlaggedSite>,
    /// The sites that a GPU was told to flag whatever they score, for the audit to check.
    pub spots: Vec<Site>,
    /// One for each pair, in order.
    pub receipts: Vec<Receipt>,
    /// The time spent, where the backend measures it.
    pub times: StageTimes,
}

/// A site that may hold a reportable or a best signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlaggedSite {
    /// The site.
    pub site: Site,
    /// No finding there that matters under the limits scores more. It may be infinite, never NaN.
    pub bound: f32,
}

/// Evidence that a pair was searched whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Receipt {
    /// The sum of every power of every spectrum, over the FFT length: the samples' energy.
    pub energy: f64,
    /// The sites examined by all searches, counted as [`crate::multibeam::plan::Plan::sites`] counts them.
    pub sites: u64,
}

/// Opens the backend of a device.
pub fn open(compute: &Compute) -> Result<Box<dyn Backend>> {
    match &compute.device {
        Device::Reference => Ok(Box::new(reference::Reference::new(&compute.pool))),
        Device::Cpu(tier) => Ok(cpu::open(*tier, &compute.pool)),
        Device::Gpu(device) => gpu::open(device),
    }
}

/// Every tuned device that this machine has: each SIMD tier, and each NVIDIA card that is new enough.
#[cfg(test)]
pub fn tuned_devices() -> Result<Vec<Device>> {
    use crate::compute::gpu::Card;
    use crate::compute::simd::Tier;

    let cards = Card::all().unwrap_or_default().into_iter().filter(Card::is_supported);
    let gpus = cards.map(|card| card.open(false).map(Device::Gpu));
    Tier::available().into_iter().map(|tier| Ok(Device::Cpu(tier))).chain(gpus).collect()
}
